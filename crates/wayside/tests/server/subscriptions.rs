//! Rules that change while a stream runs, and the uploads that they name.

use serde_json::{Value, json};

use crate::client::Client;
use crate::process::Server;
use crate::{FAST, TRAFFIC};

const ZONED: &str = "zones z from \"z.csv\" buffer 10 m\nrule visit each v when v(in z)";

fn play_at(client: &Client, time: u32) {
    client.play(&format!("id,time,x,y,speed (m/s)\na,{time},0,0,25\n"));
}

#[test]
fn a_subscription_is_edited_paused_and_removed_without_disturbing_another() {
    let server = Server::recorded("");
    let admin = &server.admin;
    let ask = |request: &str, body| admin.ask(&request.replace(' ', " /v1/streams/s/rules/"), body);
    let long = "rule long each v when v(speed > 0) for 40 s";
    admin.subscribe("other", long);
    let made = admin.subscribe("r", FAST);
    assert_eq!([&made["number"], &made["version"], &made["rules"]], [2, 1, 1]);
    play_at(admin, 0);
    let edited = "rule moving each v when v(speed > 0)";
    assert_eq!(ask("PUT r", edited).is(200)["version"], 2);
    play_at(admin, 10);
    assert_eq!(ask("POST r/pause", "").is(200)["state"], "paused");
    play_at(admin, 20);
    assert_eq!(ask("POST r/activate", "").is(200)["state"], "active");
    assert_eq!(ask("PUT other", long).is(200)["version"], 1);
    play_at(admin, 30);
    assert_eq!(ask("GET r", "").is(200)["text"], edited);
    ask("DELETE r", "").is(204);
    play_at(admin, 40);
    assert_eq!(admin.found(""), ["fast a 0", "moving a 10", "moving a 30", "long a 40"]);

    let page = admin.get("/v1/matches?envelope=true&subscription=r").is(200);
    let brief = |it: &Value| json!([it["cursor"], it["number"], it["version"], it["match"]["at"]]);
    let sources = Value::from_iter(page["matches"].as_array().unwrap().iter().map(brief));
    assert_eq!(sources, json!([[1, 2, 1, 0], [2, 2, 2, 10], [3, 2, 2, 30]]));
    assert_eq!(admin.get("/v1/subscriptions/2/versions/1").is(200)["text"], FAST);
    assert_eq!(
        admin.get("/v1/streams/s/rules").is(200)["subscriptions"].as_array().unwrap().len(),
        1
    );
    assert_eq!(admin.subscribe("r", FAST)["number"], 3);
}

#[test]
fn an_edit_that_does_not_compile_says_why_and_changes_nothing() {
    let server = Server::recorded("");
    server.admin.subscribe("r", &format!("\u{feff}{FAST}\r\n"));
    let put = |rules: &[u8]| server.admin.ask("PUT /v1/streams/s/rules/r", rules);
    let refusal =
        put(b"\nrule fast each v when v(speed > 50)").refuses(400, "line 2: `speed` is a speed");
    assert!(refusal["diagnostics"][0]["text"].as_str().unwrap().contains("km/h"));
    put(b"rule \xff").refuses(400, "not UTF-8");
    put(format!("rule deep each v when v({})", "(".repeat(100_000)).as_bytes()).is(400);
    server.admin.play(TRAFFIC);
    assert_eq!(server.admin.found("").len(), 3);
}

#[test]
fn rules_that_do_not_suit_the_first_events_show_as_stopped() {
    let server = Server::recorded("");
    let rules = "region r = circle((0, 0), 10 m)\nrule visit each v when v(in r)";
    assert_eq!(server.admin.subscribe("r", rules)["state"], "active");
    server.admin.send("id,time\na,0\n");
    let shown = server.admin.get("/v1/streams/s/rules/r").is(200);
    assert_eq!(shown["state"], "stopped");
    assert!(shown["reason"].as_str().unwrap().contains("needs positions"), "{shown}");
    assert_eq!(
        server.admin.ask("PUT /v1/streams/s/rules/r", FAST.replace("speed > 20 m/s", "")).is(200)["state"],
        "active"
    );
}

#[test]
fn a_subscription_keeps_its_uploads_until_it_is_put_again() {
    let mut server = Server::recorded("");
    let upload =
        |client: &Client, x: u32| client.ask("PUT /v1/uploads/z.csv", format!("id,x,y\nz,{x},0\n"));
    let files = |server: &Server| std::fs::read_dir(server.path("data/uploads")).unwrap().count();
    assert_eq!(upload(&server.admin, 0).is(201)["bytes"], 13);
    server.admin.subscribe("r", ZONED);
    upload(&server.admin, 400).is(200);
    upload(&server.admin, 500).is(200);
    assert_eq!(files(&server), 2);
    server.kill();
    server.start_again();
    let admin = &server.admin;
    play_at(admin, 0);
    assert_eq!(admin.ask("PUT /v1/streams/s/rules/r", ZONED).is(200)["version"], 2);
    admin.ask("DELETE /v1/uploads/z.csv", "").is(204);
    admin.ask("POST /v1/streams/s/rules/r/pause", "").is(200);
    admin.ask("POST /v1/streams/s/rules/r/activate", "").is(200);
    admin.play("id,time,x,y\na,10,0,0\nb,10,500,0\n");
    assert_eq!(admin.found(""), ["visit a 0", "visit b 10"]);
}

#[test]
fn rules_cannot_name_the_files_of_the_server() {
    let server = Server::recorded("");
    let zones = "id,x,y\nz,0,0\n";
    std::fs::write(server.path("private.csv"), zones).unwrap();
    let hash = server.admin.ask("PUT /v1/uploads/own.csv", zones).is(201)["sha256"].take();
    let (absolute, stored) = (server.path("private.csv"), format!("1-{}", hash.as_str().unwrap()));
    assert!(server.path("data/uploads").join(&stored).exists());
    let climbing = ["private.csv", "../../private.csv", "own.csv/../../../private.csv"];
    for path in climbing.into_iter().chain([absolute.to_str().unwrap(), &stored]) {
        for rules in
            [ZONED.replace("z.csv", path), format!("table t from \"{path}\" key id\n{FAST}")]
        {
            for request in ["PUT /v1/streams/s/rules/r", "POST /v1/streams/s/backtest"] {
                server.admin.ask(request, &rules).refuses(400, "no upload has that name");
            }
        }
    }
    server.admin.ask("PUT /v1/uploads/..%2Fz.csv", zones).refuses(400, "is not a name");
    server.admin.subscribe("r", &ZONED.replace("z.csv", "own.csv"));
}

#[test]
fn a_column_that_no_event_has_had_gets_a_warning() {
    let server = Server::recorded("");
    server.admin.play("id,time,route\na,0,7\n");
    assert_eq!(
        server.admin.subscribe("a", "rule r each v when v(route = 7)")["warnings"][0],
        serde_json::Value::Null
    );
    let put = server.admin.subscribe("b", "rule r each v when v(ruote = 7)");
    assert!(put["warnings"][0]["text"].as_str().unwrap().contains("`route`"), "{put}");
}
