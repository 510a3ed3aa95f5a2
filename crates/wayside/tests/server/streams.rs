//! A stream's settings, and the events that it takes or sets aside.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::process::Server;
use crate::{FAST, TRAFFIC};

fn verdicts(list: &Value) -> Vec<String> {
    let brief = |it: &Value| format!("{} {} {}", it["line"], it["verdict"], it["record"]);
    list.as_array().unwrap().iter().map(|it| brief(it).replace('"', "")).collect()
}

#[test]
fn a_recorded_stream_gives_what_run_gives_as_soon_as_it_is_certain() {
    let server = Server::recorded("");
    let admin = &server.admin;
    admin.subscribe("r", FAST);
    assert_eq!(admin.send(TRAFFIC)["accepted"], 4);
    assert_eq!(admin.found(""), ["fast a 10", "fast b 20"]);
    let again = admin.send(TRAFFIC);
    assert_eq!((&again["accepted"], &again["repeat"]), (&json!(0), &json!(true)));
    assert_eq!(admin.ask("POST /v1/streams/s/seal", "").is(200)["health"]["seal"], 30);
    assert_eq!(admin.get("/v1/matches").lines(), server.run(FAST, TRAFFIC));
}

#[test]
fn settings_say_how_to_read_and_the_format_is_told_from_the_content() {
    let server = Server::start("");
    let admin = &server.admin;
    let settings = json!({
        "clock": "recorded", "columns": {"id": "who", "speed": "pace"}, "units": {"speed": "km/h"},
        "time_format": "day-first", "input_timezone": "Europe/Berlin",
    });
    admin.ask("PUT /v1/streams/s", settings.to_string()).is(201);
    admin.subscribe("r", FAST);
    admin.send("who;time;pace\na;02/03/2020 09:00:00;70\nb;02/03/2020 09:00:00;80\n");
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(br#"{"who": "c", "time": "02/03/2020 09:01:00", "pace": 90}"#).unwrap();
    admin.ask("POST /v1/streams/s/events", packed.finish().unwrap()).is(200);
    admin.ask("POST /v1/streams/s/seal", r#"{"time": "2020-03-02T08:01:00Z"}"#).is(200);
    assert_eq!(admin.found(""), ["fast b 2020-03-02T08:00:00Z", "fast c 2020-03-02T08:01:00Z"]);
    assert_eq!(admin.found("from=2020-03-02T08:00:30Z").len(), 1);
}

#[test]
fn settings_can_change_but_for_the_clock() {
    let server = Server::recorded("");
    let put = |settings: &str| server.admin.ask("PUT /v1/streams/s", settings);
    put(r#"{"clock": "recorded", "lateness": "15 s"}"#).is(200);
    server.admin.send(TRAFFIC);
    assert_eq!(server.admin.health()["seal"], 14.999);
    put(r#"{"clock": "live"}"#).refuses(409, "`clock` cannot change");
    put(r#"{"latenes": "1 s"}"#).refuses(400, "unknown field `latenes`");
    put(r#"{"lateness": "1 m"}"#).refuses(400, "expected a duration");
    put(r#"{"units": {"speed": "kg"}}"#).refuses(400, "`kg` is not a unit of `speed`");
    put(r#"{"input_timezone": "Mars"}"#).refuses(400, "`Mars` is not a time zone");
    server.admin.ask("PUT /v1/streams/a%2Fb", "").refuses(400, "`a/b` is not a name");
    assert_eq!(server.admin.get("/v1/streams/s").is(200)["settings"]["lateness"], "15 s");
}

#[test]
fn what_cannot_be_taken_is_refused_whole() {
    let server = Server::recorded("");
    let post =
        |route: &str, body: &str| server.admin.ask(&format!("POST /v1/streams/{route}"), body);
    post("s/seal", "").refuses(409, "no events yet");
    post("s/events", "").refuses(400, "empty");
    post("s/events", "colour,size\nred,big\n").refuses(400, "a setting of the stream");
    server.admin.send(TRAFFIC);
    post("s/events", "id,time\na,2020-01-01T00:00:00Z\n").refuses(400, "but the stream has");
    post("s/seal", r#"{"time": "2020-01-01T00:00:00Z"}"#).refuses(400, "numbers of seconds");
    assert_eq!(server.admin.health()["newest"], 30);
    server.admin.ask("PUT /v1/streams/t", "").is(201);
    post("t/events", TRAFFIC).refuses(400, "use a recorded clock");
    post("t/seal", "").refuses(409, "wall clock");
}

#[test]
fn the_latest_records_that_were_set_aside_are_listed() {
    let server = Server::recorded("[keep]\nset_aside = 3");
    let [ann, bob] = ["ann", "bob"].map(|it| server.admin.add_user(it, &["send"], &["s"]));
    ann.play(TRAFFIC);
    let told = ann.send("id,time,x,y\nc,1,0,0\nc,2,0,0\nc,40,0,0\nc,soon,0,0\nc,50,0,0\n");
    assert_eq!([&told["accepted"], &told["late"], &told["unreadable"]], [2, 2, 1]);
    assert_eq!(told["set_aside"][0]["reason"], "it is late by 29.001 s");
    bob.send("id,time,x,y\nd,3,0,0\n");
    let all = ["3 late c,2,0,0", "5 unreadable c,soon,0,0", "2 late d,3,0,0"];
    assert_eq!(verdicts(&server.admin.get("/v1/streams/s/rejects").is(200)["rejects"]), all);
    assert_eq!(verdicts(&bob.get("/v1/streams/s/rejects").is(200)["rejects"]), all[2..]);
}

#[test]
fn vehicles_are_as_last_reported() {
    let server = Server::recorded("");
    server.admin.play(TRAFFIC);
    let listed = server.admin.get("/v1/streams/s/vehicles").is(200)["vehicles"].take();
    let brief = |it: &Value| json!([it["id"], it["time"], it["location"], it["speed"]]);
    let listed = Value::from_iter(listed.as_array().unwrap().iter().map(brief));
    assert_eq!(listed, json!([["a", 30, [600.0, 0.0], 25.0], ["b", 20, [0.0, 500.0], 30.0]]));
}

#[test]
fn a_backtest_includes_late_events_and_stores_nothing() {
    let server = Server::recorded("");
    server.admin.play(TRAFFIC);
    let late = "c,5,0,0,40\n";
    assert_eq!(server.admin.send(&format!("id,time,x,y,speed (m/s)\n{late}"))["late"], 1);
    let test = |query: &str, rules| {
        server.admin.ask(&format!("POST /v1/streams/s/backtest?{query}"), rules)
    };
    assert_eq!(test("", FAST).lines(), server.run(FAST, &format!("{TRAFFIC}{late}")));
    let part = test("from=10&to=20&limit=1", FAST).is(200);
    assert_eq!((part["matches"].as_array().unwrap().len(), &part["total"]), (1, &json!(2)));
    test("", "rule").refuses(400, "do not compile");
    assert_eq!(server.admin.found(""), [""; 0]);
}
