//! A cluster whose other processes do not see the uploads as process 0 does.

use std::fs;
use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Others;
use crate::postgres::Cluster as Postgres;
use crate::process::Server;
use crate::{FAST, TRAFFIC, eventually};

const ZONES: &str = "id,x,y\nhome,200,200\n";
const HOME: &str = r#"zones z from "z.csv" buffer 9 m rule home each v, y: z when v(enters y)"#;

/// With an upload that only process 0 has.
fn apart(postgres: &Postgres) -> Server {
    let mut server = Server::on_cluster(Others::some(), &postgres.add("w"));
    server.admin.ask("PUT /v1/uploads/z.csv", ZONES).is(201);
    server.kill();
    fs::create_dir_all(server.path("apart/data/uploads")).unwrap();
    for name in ["wayside.toml", "data/cluster", "data/streams"] {
        symlink(server.path(name), server.path("apart").join(name)).unwrap();
    }
    server.others.home = "apart";
    server.start_again();
    server
}

/// One that opens, and is wrong, shows only once the net is planned.
fn give_the_others(server: &Server, content: &str) {
    let upload = fs::read_dir(server.path("data/uploads")).unwrap().next().unwrap().unwrap();
    fs::write(server.path("apart/data/uploads").join(upload.file_name()), content).unwrap();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_upload_that_one_process_cannot_read_loses_no_match() {
    let postgres = Postgres::new();
    let server = apart(&postgres);
    let admin = &server.admin;
    admin.subscribe("r", FAST);
    admin.ask("PUT /v1/streams/s/rules/home", HOME).refuses(503, "process 1 cannot read an upload");
    admin.get("/v1/streams/s/rules/home").is(404);

    give_the_others(&server, "");
    admin.subscribe("home", HOME);
    admin.ask("POST /v1/streams/s/events", TRAFFIC).refuses(503, "process 1 cannot compile");
    assert_eq!(admin.health()["state"], "failing");
    give_the_others(&server, ZONES);
    eventually(|| (admin.health()["state"] == "ok").then_some(()));
    admin.play(TRAFFIC);
    assert_eq!(admin.found(""), ["fast a 10", "fast b 20", "fast a 30"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_live_stream_takes_no_events_until_a_rule_that_one_process_cannot_compile_is_removed() {
    let postgres = Postgres::new();
    let server = apart(&postgres);
    let admin = &server.admin;
    admin.ask("PUT /v1/streams/live", r#"{"lateness": "0.5 s"}"#).is(201);
    admin.ask("PUT /v1/streams/live/rules/r", FAST).is(201);
    let report = |id: &str| {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
        let events = format!("id,time,x,y,speed (m/s)\n{id},{now},0,0,30\n");
        admin.ask("POST /v1/streams/live/events", events)
    };
    let is_alerted = |id: &str| {
        eventually(|| (report(id).is(200)["late"] == 0).then_some(()));
        eventually(|| admin.found(&format!("agent={id}")).pop());
    };
    let state = || admin.get("/v1/streams/live").is(200)["health"]["state"].take();
    is_alerted("before");

    give_the_others(&server, "");
    admin.ask("PUT /v1/streams/live/rules/home", HOME).refuses(503, "process 1 cannot compile");
    // The planning is tried again meanwhile, and the stream must not work while it lasts.
    for _ in 0..20 {
        report("during").refuses(503, "nothing of this was taken: process 1 cannot compile");
        std::thread::sleep(Duration::from_millis(50));
    }
    admin.ask("DELETE /v1/streams/live/rules/home", "");
    eventually(|| (state() != "failing").then_some(()));
    is_alerted("after");
    assert_eq!(admin.found("").len(), 2);
}
