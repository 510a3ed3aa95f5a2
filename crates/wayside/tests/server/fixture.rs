//! A data folder of each stored format must open for good.
//!
//! `WAYSIDE_REMAKE_FIXTURE=1 cargo test --test server fixture` writes that of the present format.
//! Once a format has been released, its folder stays as it is and the next gets one beside it.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::process::Server;
use crate::{FAST, TRAFFIC};

/// However old the fixture gets, nothing in it expires.
const SETTINGS: &str = "[keep]\nmatches = \"1000000 d\"\nevents = \"1000000 d\"";
const RULES: &str = r#"zones z from "z.csv" buffer 10 m
rule visit each v when v(in z)
rule lost each v when v() then no v() within 100 s"#;

fn fixture() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/data-1")
}

/// Leaves out what a server makes again.
fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (path, name) = (entry.path(), entry.file_name());
        if path.is_dir() {
            copy(&path, &to.join(name));
        } else if name != "lock" && name != "wayside.db-shm" {
            fs::copy(path, to.join(name)).unwrap();
        }
    }
}

/// With a checkpoint, partial matches, waiting events, and log after the checkpoint.
fn remake() {
    let mut server = Server::start(SETTINGS);
    let admin = &server.admin;
    let settings = r#"{"clock": "recorded", "lateness": "5 s", "columns": {"kind": ""}}"#;
    admin.ask("PUT /v1/streams/s", settings).is(201);
    admin.add_user("feed", &["send"], &["s"]);
    admin.ask("PUT /v1/uploads/z.csv", "id,x,y\nhome,0,0\n").is(201);
    admin.subscribe("r", FAST);
    admin.ask("PUT /v1/streams/s/rules/r", RULES).is(200);
    admin.subscribe("paused", FAST);
    admin.ask("POST /v1/streams/s/rules/paused/pause", "").is(200);
    admin.send(TRAFFIC);
    admin.send("id,time,x,y\nlate,1,900,0\n");
    assert_eq!(server.signal("TERM"), Some(0));
    server.start_again();
    server.admin.send("id,time,x,y\nc,32,0,0\n");
    server.kill();
    let _ = fs::remove_dir_all(fixture());
    copy(&server.path("data"), &fixture());
}

#[test]
fn a_data_folder_of_the_first_format_goes_on_where_it_was() {
    if std::env::var_os("WAYSIDE_REMAKE_FIXTURE").is_some() {
        remake();
    }
    let folder = TempDir::new().unwrap();
    copy(&fixture(), &folder.path().join("data"));
    let server = Server::start_in(folder, SETTINGS, None);
    let admin = &server.admin;
    assert_eq!(admin.found(""), ["visit a 0"]);
    assert_eq!(admin.get("/v1/users/feed").is(200)["roles"][0], "send");
    assert_eq!(admin.get("/v1/streams/s").is(200)["settings"]["lateness"], "5 s");
    assert_eq!(admin.get("/v1/streams/s/rules/paused").is(200)["state"], "paused");
    assert_eq!(admin.get("/v1/subscriptions/1/versions/1").is(200)["text"], FAST);
    assert_eq!(admin.get("/v1/streams/s/rejects").is(200)["rejects"][0]["verdict"], "late");
    assert_eq!(admin.send(TRAFFIC)["repeat"], true);
    admin.ask("POST /v1/streams/s/seal", r#"{"time": 200}"#).is(200);
    assert_eq!(admin.found("after=1"), ["visit c 32", "lost b 120", "lost a 130", "lost c 132"]);
    assert_eq!(
        admin.ask("POST /v1/streams/s/backtest", "rule all each v when v()").is(200)["total"],
        6
    );
}
