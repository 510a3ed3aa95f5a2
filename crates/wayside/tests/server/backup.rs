//! Backups, and a backup of each stored format, which must restore for good.
//!
//! `WAYSIDE_REMAKE_FIXTURE=1 cargo test --test server fixture` writes that of the present format.

use std::fs::{self, File};
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::crashes::{body, finish_and_compare, meddle_until_gone, send_until_gone, set_up};
use crate::postgres::Cluster;
use crate::process::{ADMIN_TOKEN, Server, command, fails, serve_command};
use crate::{FAST, TRAFFIC, eventually, tls};

/// However old the fixture gets, nothing in it expires.
const FOR_EVER: &str = "[keep]\nmatches = \"1000000 d\"\nevents = \"1000000 d\"";
/// Checkpoints and retention go on during every backup.
const RESTLESS: &str = "[streams]\ncheckpoint_bytes = 5000\n[keep]\nevents = \"0.05 s\"";
const RULES: &str = r#"zones z from "z.csv" buffer 10 m
rule visit each v when v(in z)
rule lost each v when v() then no v() within 100 s"#;

fn wayside(folder: &Path, line: &str) -> Command {
    let mut command = command(folder);
    command.args(line.split(' '));
    command
}

#[track_caller]
fn succeeds(command: &mut Command) {
    assert_eq!(fails(command, 0, ""), "");
}

fn download(server: &Server, name: &str) -> PathBuf {
    let line = format!("backup --server http://{} --output {name}", server.admin.address);
    succeeds(wayside(server.folder.path(), &line).env("WAYSIDE_TOKEN", ADMIN_TOKEN));
    server.path(name)
}

fn restore_command(folder: &TempDir, backup: &Path, settings: &str) -> Command {
    fs::write(folder.path().join("wayside.toml"), settings).unwrap();
    let mut command = wayside(folder.path(), "restore --data data --config wayside.toml");
    command.arg(backup);
    command
}

fn restored(backup: &Path, settings: &str) -> Server {
    let folder = TempDir::new().unwrap();
    succeeds(&mut restore_command(&folder, backup, settings));
    Server::start_in(folder, settings, None)
}

/// The events of some early matches.
fn evidence(server: &Server) -> Vec<Value> {
    let of = |cursor| server.admin.get(&format!("/v1/matches/{cursor}/events")).is(200);
    (1..400).step_by(20).flat_map(|it| of(it)["events"].as_array().unwrap().clone()).collect()
}

/// Each of `targets` gets a backup of its own.
fn back_up_under_load(source: &str, targets: &[String]) {
    let mut server = Server::start(&format!("{source}{RESTLESS}"));
    let (sender, other) = (server.admin.clone(), set_up(&server.admin));
    let meddler = sender.with_token(&other);
    let sending = thread::spawn(move || send_until_gone(&sender, 1, 0));
    let meddling = thread::spawn(move || meddle_until_gone(&meddler));
    let backups = Vec::from_iter((1..=targets.len()).map(|round| {
        let after = format!("/v1/matches?after={}&limit=1", round * 400);
        eventually(|| (server.admin.get(&after).status == 200).then_some(()));
        let backup = download(&server, &format!("{round}.zip"));
        (server.admin.get("/v1/matches?limit=400").lines(), evidence(&server), backup)
    }));
    assert!(!server.path("data/unfinished-backup").exists());
    server.kill();
    let (sent, ()) = (sending.join().unwrap(), meddling.join().unwrap());

    for ((read, events, backup), target) in backups.into_iter().zip(targets) {
        let server = restored(&backup, target);
        assert_eq!(server.admin.get("/v1/matches?limit=400").lines(), read);
        let kept = evidence(&server);
        assert!(!events.is_empty() && events.iter().all(|it| kept.contains(it)));
        (0..sent).for_each(|second| drop(server.admin.send(&body(1, second))));
        finish_and_compare(&server, 1, sent, Vec::new());

        let other = server.admin.with_token(&other);
        let page = other.get("/v1/matches?envelope=true&limit=100000").is(200);
        let versions = page["matches"].as_array().unwrap().iter().map(|it| it["version"].as_u64());
        let stored = other.get("/v1/streams/s/rules/other").is(200)["version"].as_u64();
        assert!(versions.max().flatten() <= stored);
    }
}

#[test]
fn a_backup_under_load_goes_on_to_what_run_gives() {
    back_up_under_load("", &[String::new(), String::new(), String::new()]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_of_postgresql_under_load_goes_into_either_database() {
    let cluster = Cluster::new();
    back_up_under_load(&cluster.add("source"), &[cluster.add("target"), String::new()]);
}

/// With a checkpoint, partial matches, log after the checkpoint, and numbers that are used up.
fn furnished() -> Server {
    let mut server = Server::start(FOR_EVER);
    let admin = &server.admin;
    admin.ask("PUT /v1/streams/s", r#"{"clock": "recorded", "lateness": "5 s"}"#).is(201);
    admin.ask("PUT /v1/uploads/z.csv", "id,x,y\nhome,0,0\n").is(201);
    admin.subscribe("r", RULES);
    admin.add_user("gone", &["subscribe"], &["s"]).subscribe("r", FAST);
    admin.ask("DELETE /v1/users/gone", "").is(204);
    admin.send(TRAFFIC);
    assert_eq!(server.signal("TERM"), Some(0));
    server.start_again();
    server.admin.send("id,time,x,y\nc,32,0,0\nlate,1,900,0\n");
    server
}

fn goes_on(server: &Server) {
    let admin = &server.admin;
    assert_eq!(admin.found("box=-1,-1,1,1&agent=a"), ["visit a 0"]);
    assert_eq!(admin.get("/v1/matches/1/events").is(200)["events"][0]["id"], "a");
    assert_eq!(admin.get("/v1/streams/s/rejects").is(200)["rejects"][0]["verdict"], "late");
    assert_eq!(admin.get("/v1/uploads/z.csv").body, "id,x,y\nhome,0,0\n");
    admin.ask("POST /v1/streams/s/seal", r#"{"time": 200}"#).is(200);
    assert_eq!(admin.found("after=1"), ["visit c 32", "lost b 120", "lost a 130", "lost c 132"]);
    admin.add_recorded_stream("t");
    let new = admin.add_user("new", &["subscribe"], &["s"]);
    assert_eq!(new.subscribe("r", FAST)["number"], 3);
    // The file of an upload begins with its owner's number.
    let upload = new.ask("PUT /v1/uploads/u.csv", "id\n").is(201);
    assert!(
        server.path(&format!("data/uploads/3-{}", upload["sha256"].as_str().unwrap())).exists()
    );
}

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/backup-1.zip")
}

#[test]
fn the_fixture_of_the_first_format_restores() {
    if std::env::var_os("WAYSIDE_REMAKE_FIXTURE").is_some() {
        let server = furnished();
        fs::write(fixture(), fs::read(download(&server, "backup.zip")).unwrap()).unwrap();
    }
    goes_on(&restored(&fixture(), FOR_EVER));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_first_format_restores_into_an_empty_postgresql_and_comes_out_again() {
    let (cluster, folder) = (Cluster::new(), TempDir::new().unwrap());
    let settings = cluster.add("first") + FOR_EVER;
    let mut server = restored(&fixture(), &settings);
    server.kill();
    succeeds(&mut wayside(
        server.folder.path(),
        "backup --data data --config wayside.toml -o b.zip",
    ));
    goes_on(&restored(&server.path("b.zip"), FOR_EVER));

    fails(&mut restore_command(&folder, &fixture(), &settings), 1, "the database is not empty");
    let second = cluster.add("second");
    succeeds(&mut restore_command(&folder, &server.path("b.zip"), &second));
    fs::write(folder.path().join("wayside.toml"), &settings).unwrap();
    fails(&mut serve_command(folder.path()), 1, "it belongs to another data folder");
    server.start_again();
    goes_on(&server);
}

#[test]
fn a_stopped_server_is_backed_up_with_the_ages_of_its_files() {
    let mut server = furnished();
    let mut backup = wayside(server.folder.path(), "backup --data data --output b.zip");
    fails(&mut backup, 1, "another server is using it");
    fails(
        &mut wayside(server.folder.path(), "backup --data typo -o b.zip"),
        1,
        "no server has used it",
    );
    assert!(!server.path("b.zip").exists() && !server.path("typo").exists());
    server.kill();
    let (log, long_ago) =
        ("data/streams/1/log/0000000000.log", UNIX_EPOCH + Duration::from_secs(1 << 30));
    File::open(server.path(log)).unwrap().set_modified(long_ago).unwrap();
    succeeds(&mut backup);

    let folder = TempDir::new().unwrap();
    succeeds(&mut restore_command(&folder, &server.path("b.zip"), ""));
    assert_eq!(folder.path().join(log).metadata().unwrap().modified().unwrap(), long_ago);
    fails(&mut restore_command(&folder, &server.path("b.zip"), ""), 1, "it is not empty");
    goes_on(&Server::start_in(folder, FOR_EVER, None));
}

#[test]
fn only_an_administrator_gets_one_and_a_failure_leaves_the_old_file() {
    let server = Server::start("");
    let ann = server.admin.add_user("ann", &["send", "subscribe"], &["*"]);
    let line = format!("backup --server http://{} --output b.zip", server.admin.address);
    fs::write(server.path("b.zip"), "old").unwrap();
    let mut backup = wayside(server.folder.path(), &line);
    fails(&mut backup, 2, "set WAYSIDE_TOKEN");
    fails(backup.env("WAYSIDE_TOKEN", &ann.token), 1, "403 Forbidden: this needs the role");
    assert_eq!(fs::read(server.path("b.zip")).unwrap(), b"old");

    let folder = TempDir::new().unwrap();
    tls::certify(folder.path());
    let server = Server::start_in(folder, tls::TLS, Some(ADMIN_TOKEN));
    let line = format!("backup --server https://{} --output b.zip", server.admin.address);
    let mut backup = wayside(server.folder.path(), &line);
    fails(backup.env("WAYSIDE_ADMIN_TOKEN", ADMIN_TOKEN), 1, "certificate");
    succeeds(backup.args(["--ca-file", "cert.pem"]));
    restored(&server.path("b.zip"), "").admin.get("/v1/me").is(200);
}

#[test]
fn a_server_that_shows_an_authoritys_certificate_is_told_what_it_needs() {
    let (folder, key) = (TempDir::new().unwrap(), rcgen::KeyPair::generate().unwrap());
    let mut authority = rcgen::CertificateParams::new(["127.0.0.1".to_string()]).unwrap();
    authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    fs::write(folder.path().join("cert.pem"), authority.self_signed(&key).unwrap().pem()).unwrap();
    fs::write(folder.path().join("key.pem"), key.serialize_pem()).unwrap();
    let server = Server::start_in(folder, tls::TLS, Some(ADMIN_TOKEN));
    let line = format!("backup --server https://{} --ca-file cert.pem -o b", server.admin.address);
    let mut backup = wayside(server.folder.path(), &line);
    fails(backup.env("WAYSIDE_TOKEN", ADMIN_TOKEN), 1, "with `basicConstraints=CA:FALSE`");
}

/// The fixture with another manifest.
fn edited(edit: impl Fn(&mut Value)) -> Vec<u8> {
    let mut old = ZipArchive::new(File::open(fixture()).unwrap()).unwrap();
    let (mut new, mut text) = (ZipWriter::new(Cursor::new(Vec::new())), String::new());
    (0..old.len() - 1).for_each(|it| new.raw_copy_file(old.by_index(it).unwrap()).unwrap());
    old.by_name("manifest.json").unwrap().read_to_string(&mut text).unwrap();
    let mut manifest = serde_json::from_str(&text).unwrap();
    edit(&mut manifest);
    new.start_file("manifest.json", SimpleFileOptions::default()).unwrap();
    new.write_all(manifest.to_string().as_bytes()).unwrap();
    new.finish().unwrap().into_inner()
}

#[test]
fn a_backup_that_is_not_sound_is_refused_and_leaves_nothing() {
    let whole = fs::read(fixture()).unwrap();
    let mut archive = ZipArchive::new(Cursor::new(&whole)).unwrap();
    let log = archive.by_name("streams/1/log/0000000000.log").unwrap();
    let mut flipped = whole.clone();
    flipped[(log.data_start().unwrap() + log.compressed_size() / 2) as usize] ^= 1;
    let moved = |path: &'static str| edited(move |it| it["files"][0]["path"] = path.into());
    for (bytes, status, cause) in [
        (whole[..whole.len() - 30].to_vec(), 2, "it is cut short"),
        (Vec::new(), 2, "it is cut short"),
        (flipped, 2, "it is damaged in `streams/1/log/"),
        (edited(|it| *it = json!({"format": 2, "database_format": 1})), 2, "a newer Wayside"),
        (edited(|it| it["database_format"] = 1000.into()), 2, "a newer Wayside"),
        (moved("../outside"), 2, "`../outside` is not a file of a data folder"),
        (moved("streams/../checkpoint"), 2, "is not a file of a data folder"),
        (moved("streams/9/checkpoint"), 2, "it is damaged in `streams/9/checkpoint`"),
        (edited(|it| it["files"][0]["bytes"] = 1.into()), 2, "not as the manifest says"),
        (edited(|it| it["files"] = json!([])), 2, "files that it does not list"),
        (edited(|it| it["tables"][1]["rows"] = 9.into()), 1, "does not fit"),
        (edited(|it| it["tables"][1]["columns"][0] = "other".into()), 1, "does not fit"),
    ] {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("b.zip"), bytes).unwrap();
        fails(&mut restore_command(&folder, Path::new("b.zip"), ""), status, cause);
        assert_eq!(fs::read_dir(folder.path().join("data")).into_iter().flatten().count(), 0);
        succeeds(&mut restore_command(&folder, &fixture(), ""));
    }
}
