//! The store in PostgreSQL.
//!
//! With `WAYSIDE_TEST_DATABASE=URL`, every test's server gets a schema of its own there.

mod cluster;

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;

use tempfile::TempDir;

pub use self::cluster::Cluster;
use self::cluster::psql;
use crate::crashes::{body, finish_and_compare, set_up};
use crate::process::{Server, fails, serve_command};
use crate::{FAST, TRAFFIC, eventually};

/// Between them, these use every query of the store.
const OTHER_TESTS: [&str; 13] = [
    "console::",
    "crashes::",
    "edge::follow::it_copies",
    "edge::intake::a_",
    "edge::a_forwarded",
    "event_base::",
    "evidence::",
    "feeds::only_the",
    "feeds::poll::only_new",
    "outlets::an_outlet_begins",
    "streams::",
    "subscriptions::",
    "users::",
];

pub fn imposed_on(folder: &Path) -> Option<String> {
    let (url, mut hasher) = (std::env::var("WAYSIDE_TEST_DATABASE").ok()?, DefaultHasher::new());
    folder.hash(&mut hasher);
    let schema = format!("test_{}", hasher.finish());
    psql(&url, &format!("CREATE SCHEMA IF NOT EXISTS {schema}"));
    let joint = if url.contains('?') { '&' } else { '?' };
    Some(format!("{url}{joint}options=-csearch_path%3D{schema}"))
}

/// Runs other tests on this database, with these variables set.
pub fn run_again(cluster: &Cluster, names: &[&str], variables: &[&str]) {
    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(names).args(["--test-threads", "4", "--skip", "does_not_read"]);
    tests.envs(variables.iter().map(|it| (it, "1")));
    let output = tests.env("WAYSIDE_TEST_DATABASE", cluster.url("postgres")).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
    assert!(names.iter().all(|it| report.contains(it)), "{report}");
}

#[track_caller]
fn refused(folder: &TempDir, settings: &str, status: i32, cause: &str) {
    fs::write(folder.path().join("wayside.toml"), settings).unwrap();
    assert!(!fails(&mut serve_command(folder.path()), status, cause).contains("secret"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_routes_and_the_kills_give_the_same_as_in_sqlite() {
    let cluster = Cluster::new();
    run_again(&cluster, &OTHER_TESTS, &[]);
    let sql = "SELECT count(*) > 20 FROM pg_tables WHERE tablename = 'matches'";
    assert_eq!(psql(&cluster.url("postgres"), sql), "t");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn crashes_of_postgresql_under_load_lose_and_repeat_nothing() {
    let mut cluster = Cluster::new();
    let server = Server::start(&(cluster.add("w") + "[streams]\ncheckpoint_bytes = 20000"));
    set_up(&server.admin);
    let (sent, refused) = (AtomicU64::new(0), AtomicU64::new(0));
    let grows = |count: &AtomicU64, by: u64| {
        let goal = count.load(Relaxed) + by;
        eventually(|| (count.load(Relaxed) >= goal).then_some(()));
    };
    thread::scope(|scope| {
        let crashing = scope.spawn(|| {
            for _ in 0..3 {
                grows(&sent, 10);
                cluster.crash();
                grows(&refused, 2);
                server.admin.get("/v1/matches").refuses(503, "PostgreSQL");
                assert_eq!(server.admin.health()["state"], "failing");
                cluster.start();
            }
        });
        while !crashing.is_finished() {
            eventually(|| {
                let reply =
                    server.admin.ask("POST /v1/streams/s/events", body(1, sent.load(Relaxed)));
                assert!([200, 503].contains(&reply.status), "{reply:?}");
                refused.fetch_add((reply.status == 503).into(), Relaxed);
                (reply.status == 200).then_some(())
            });
            sent.fetch_add(1, Relaxed);
        }
    });
    eventually(|| (server.admin.health()["state"] == "ok").then_some(()));
    finish_and_compare(&server, 1, sent.into_inner(), Vec::new());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_connection_that_gets_no_answer_is_replaced() {
    let cluster = Cluster::new();
    let server = Server::recorded(&cluster.add("w"));
    server.admin.subscribe("r", FAST);
    let writer = psql(&cluster.url("w"), "SELECT pid FROM pg_locks WHERE locktype = 'advisory'");
    let signal =
        |name: &str| Command::new("sh").args(["-c", &format!("kill -s {name} {writer}")]).status();
    assert!(signal("STOP").unwrap().success());
    let reply = server.admin.attempt("PUT /v1/uploads/z.csv", b"id,x,y\n");
    assert!(signal("CONT").unwrap().success());
    reply.unwrap().refuses(503, "another server is using it");
    server.admin.play(TRAFFIC);
    assert_eq!(server.admin.found("").len(), 3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_has_one_server_and_one_folder() {
    let cluster = Cluster::new();
    let (own, empty, stranger) =
        (cluster.add("own"), cluster.add("empty"), TempDir::new().unwrap());
    let mut server = Server::recorded(&own);
    refused(&stranger, &own, 1, "another server is using it");
    server.kill();
    refused(&stranger, &own, 1, "it belongs to another data folder");
    refused(&server.folder, &empty, 1, "it is empty, and the data folder belongs to another");
    assert_eq!(psql(&cluster.url("empty"), "SELECT to_regclass('users')"), "");
    refused(&server.folder, "", 1, "its database is in PostgreSQL");
    psql(&cluster.url("own"), "DELETE FROM streams");
    refused(&server.folder, &own, 1, "lacks the stream in `streams/1`");
    psql(&cluster.url("own"), "INSERT INTO wayside_format VALUES (1000)");
    refused(&server.folder, &own, 1, "a newer Wayside wrote it");

    let mut server = Server::start("");
    server.kill();
    refused(&server.folder, &empty, 1, "its database is SQLite");
    psql(&cluster.url("own"), "CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
    refused(&stranger, &own.replace("/own", "/latin"), 1, "its encoding must be UTF8");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_checked_as_the_url_says_and_any_text_is_kept() {
    let (cluster, folder) = (Cluster::new(), TempDir::new().unwrap());
    psql(&cluster.url("postgres"), "CREATE ROLE guarded LOGIN SUPERUSER PASSWORD 'secret'");
    let at = |host: &str, query: &str| {
        let port = cluster.port;
        format!(
            "database = \"postgres://guarded:secret@{host}/postgres?hostaddr=127.0.0.1&{query}\""
        )
        .replacen("/postgres?", &format!(":{port}/postgres?"), 1)
    };
    let root = format!("sslrootcert={}", cluster.path("server.crt").display());
    let other = rcgen::generate_simple_self_signed(["localhost".to_string()]).unwrap();
    fs::write(folder.path().join("other.pem"), other.cert.pem()).unwrap();
    refused(&folder, &at("localhost", "sslmode=disable"), 1, "no encryption");
    refused(&folder, &at("localhost", "sslrootcert=other.pem"), 1, "invalid peer certificate");
    let full = format!("sslmode=verify-full&{root}");
    refused(&folder, &at("127.0.0.1", &full), 1, "not valid for name");
    refused(&folder, &at("localhost", "").replace("secret", "secrets"), 1, "authentication failed");

    let mut server = Server::recorded(&at("localhost", &full));
    for query in ["sslmode=require", &format!("sslmode=verify-ca&{root}")] {
        server.kill();
        fs::write(server.path("wayside.toml"), at("127.0.0.1", query)).unwrap();
        server.start_again();
    }
    server.admin.subscribe("r", "rule any each v when v()");
    let event = |time| format!("{{\"id\": \"a\\u0000\\u0001\", \"time\": {time}}}\n");
    server.admin.play(&(event(5) + &event(6)));
    assert_eq!(server.admin.found("agent=a%00%01").len(), 2);
    assert!(server.admin.found("rule=%00").is_empty());
    let set_aside =
        server.admin.send(&format!("{}{{\"id\": \"\0\x01", event(7)))["set_aside"].take();
    let rejects = server.admin.get("/v1/streams/s/rejects").is(200);
    assert!(set_aside[0]["record"].is_string());
    assert_eq!(rejects["rejects"][0]["record"], set_aside[0]["record"]);
}

#[test]
fn a_mistaken_url_is_refused_and_its_password_is_not_shown() {
    let folder = TempDir::new().unwrap();
    refused(&folder, "database = \"mysql://a:secret@localhost\"", 2, "expected a URL such as");
    refused(&folder, "\ndatabse = \"postgres://a:secret@localhost\"", 2, "line 2: unknown field");
    if cfg!(feature = "postgres") {
        refused(&folder, "database = \"postgres://a:secret@localhost?sslmode=x\"", 2, "`sslmode`");
    }
}
