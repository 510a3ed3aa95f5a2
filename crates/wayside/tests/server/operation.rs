//! Starting, watching and stopping the server.

use std::fs;
use std::os::unix::fs::MetadataExt;

use serde_json::Value;
use tempfile::TempDir;

use crate::process::{ADMIN_TOKEN, Server, serve_command};
use crate::{FAST, TRAFFIC};

/// The exit status and the message of a server that does not start.
fn refused(folder: &TempDir) -> (Option<i32>, String) {
    let output = serve_command(folder.path()).output().unwrap();
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn the_first_token_is_shown_once_and_only_its_hash_is_kept() {
    let mut server = Server::start_in(TempDir::new().unwrap(), "[log]\nrequests = true", None);
    let token = server.printed.rsplit(' ').next().unwrap().to_owned();
    assert_eq!(server.admin.with_token(&token).get("/v1/me").is(200)["name"], "admin");
    server.kill();
    for file in ["log", "data/wayside.db", "data/wayside.db-wal"] {
        assert!(!String::from_utf8_lossy(&fs::read(server.path(file)).unwrap()).contains(&token));
    }
    server.start_again();
    assert_eq!(server.printed, "");
    server.admin.with_token(&token).get("/v1/me").is(200);

    server.kill();
    let folder = std::mem::replace(&mut server.folder, TempDir::new().unwrap());
    let server = Server::start_in(folder, "", Some(ADMIN_TOKEN));
    server.admin.get("/v1/me").is(200);
    server.admin.with_token(&token).get("/v1/me").refuses(401, "no user has this token");
}

#[test]
fn a_folder_has_one_server() {
    let server = Server::start("");
    let (status, message) = refused(&server.folder);
    assert!(status == Some(1) && message.contains("another server is using it"), "{message}");
    server.admin.with_token("").get("/healthz").is(200);
}

#[test]
fn a_folder_is_private_keeps_what_else_it_held_and_needs_its_database() {
    let folder = TempDir::new().unwrap();
    fs::create_dir_all(folder.path().join("data/uploads")).unwrap();
    fs::write(folder.path().join("data/uploads/1-photo.jpg"), "mine").unwrap();
    let mut server = Server::start_in(folder, "", Some(ADMIN_TOKEN));
    server.admin.add_recorded_stream("s");
    for name in ["data/wayside.db", "data/wayside.db-wal", "data/streams"] {
        assert_eq!(fs::metadata(server.path(name)).unwrap().mode() & 0o077, 0, "{name}");
    }
    assert!(server.path("data/uploads/1-photo.jpg").exists());
    server.kill();
    fs::remove_file(server.path("data/wayside.db")).unwrap();
    assert!(refused(&server.folder).1.contains("`wayside.db` is missing"));
}

#[test]
fn mistaken_settings_are_refused() {
    for (settings, cause) in [
        ("lisen = 1", "unknown field `lisen`"),
        ("[keep]\nmatches = \"30\"", "expected a duration"),
        ("[limits]\nrequests_per_second = 0", "nonzero"),
        ("[limits_of.ann]\nrule = 5", "in the limits of `ann`: unknown field `rule`"),
    ] {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("wayside.toml"), settings).unwrap();
        let (status, message) = refused(&folder);
        assert!(status == Some(2) && message.contains(cause), "{message}");
    }
}

#[test]
fn every_described_route_needs_a_token_and_is_in_the_manual() {
    let server = Server::start("");
    let stranger = server.admin.with_token("");
    let document = stranger.get("/openapi.json").is(200);
    let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs")).unwrap();
    let pages =
        pages.map(|it| it.unwrap().path()).filter(|it| it.extension().is_some_and(|it| it == "md"));
    let manual = String::from_iter(pages.map(|it| std::fs::read_to_string(it).unwrap()));
    let paths = document["paths"].as_object().unwrap();
    assert!(paths["/v1/streams/{stream}/events"]["post"].is_object());
    for (path, item) in paths.iter().filter(|it| it.0 != "/healthz") {
        assert!(['`', '?'].iter().any(|end| manual.contains(&format!("{path}{end}"))), "{path}");
        let path = path.split('/').map(|it| if it.starts_with('{') { "1" } else { it });
        let path = Vec::from_iter(path).join("/");
        for method in item.as_object().unwrap().keys().filter(|it| *it != "parameters") {
            let request = format!("{} {path}", method.to_uppercase());
            stranger.ask(&request, "").refuses(401, "Authorization: Bearer");
        }
    }
    for reference in document.to_string().split("\"$ref\":\"#").skip(1) {
        let pointer = reference.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer}");
    }
}

#[test]
fn every_refusal_is_json() {
    let server = Server::start("");
    server.admin.get("/v2").refuses(404, "`/v2` is no route");
    let reply = server.admin.ask("DELETE /v1/matches", "");
    assert!(reply.head.contains("allow: get"), "{}", reply.head);
    reply.refuses(405, "takes no DELETE");
    server.admin.get("/v1/matches?agnet=a").refuses(400, "unknown field `agnet`");
    server.admin.get("/v1/subscriptions/x/versions/1").refuses(400, "`x`");
    server.admin.ask("PUT /v1/streams/s", "{").refuses(400, "line 1");
}

#[test]
fn metrics_count_what_happens() {
    let server = Server::recorded("");
    server.admin.subscribe("r", FAST);
    server.admin.play(TRAFFIC);
    server.admin.send("id,time,x,y\nc,5,0,0\n");
    let text = server.admin.get("/metrics").body;
    for line in [
        r#"wayside_events_total{stream="s",verdict="accepted"} 4"#,
        r#"wayside_events_total{stream="s",verdict="late"} 1"#,
        r#"wayside_matches_total{stream="s"} 3"#,
        r#"wayside_requests_total{route="/v1/streams/{stream}/events",status="200"} 2"#,
        r#"wayside_stream_failing{stream="s"} 0"#,
    ] {
        assert!(text.lines().any(|it| it == line), "{line} is not in {text}");
    }
    server.admin.add_user("ann", &["send"], &["*"]).get("/metrics").refuses(403, "`administer`");
}

#[test]
fn a_signal_ends_followers_and_the_next_start_goes_on() {
    let mut server = Server::recorded("[log]\nformat = \"json\"");
    server.admin.subscribe("r", "rule gap each v when v() then no v() within 100 s");
    server.admin.send(TRAFFIC);
    for signal in ["TERM", "INT"] {
        let mut follower = server.admin.follow("", "");
        assert_eq!(server.signal(signal), Some(0));
        assert_eq!(follower.event(), None);
        server.start_again();
    }
    server.admin.ask("POST /v1/streams/s/seal", r#"{"time": 200}"#).is(200);
    assert_eq!(server.admin.found(""), ["gap b 120", "gap a 130"]);
    for line in fs::read_to_string(server.path("log")).unwrap().lines() {
        assert_eq!(serde_json::from_str::<Value>(line).unwrap()["level"], "INFO", "{line}");
    }
}
