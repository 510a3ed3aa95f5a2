//! Streams whose time follows the wall clock.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

use crate::eventually;
use crate::process::Server;

const DAY: u128 = 86_400_000;

fn live(settings: &str, rules: &str) -> Server {
    let server = Server::start("");
    server.admin.ask("PUT /v1/streams/s", settings).is(201);
    server.admin.subscribe("r", rules);
    server
}

/// Sends an event of each id, so many milliseconds from now, until a stalled machine makes none late.
fn report(server: &Server, agents: &[(&str, u128)]) -> Value {
    eventually(|| {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
        let rows = agents.iter().map(|(id, ahead)| format!("{id},{}\n", now + ahead));
        Some(server.admin.send(&format!("id,time\n{}", String::from_iter(rows))))
            .filter(|it| it["late"] == 0)
    })
}

fn subject(event: Option<(u64, String)>) -> Value {
    serde_json::from_str::<Value>(&event.unwrap().1).unwrap()["subjects"]["v"].take()
}

#[test]
fn an_absence_fires_on_a_silent_feed_and_the_outage_shows() {
    let settings = r#"{"lateness": "0.3 s", "outage_after": "0.5 s"}"#;
    let server = live(settings, "rule lost each v when v() then no v() within 0.5 s");
    assert_eq!(server.admin.health()["state"], "empty");
    let mut follower = server.admin.follow("", "");
    report(&server, &[("a", 0)]);
    assert_eq!(subject(follower.event()), "a");
    eventually(|| (server.admin.health()["state"] == "silent").then_some(()));
    eventually(|| {
        report(&server, &[("a", 0)]);
        (server.admin.health()["state"] == "ok").then_some(())
    });
}

#[test]
fn a_tracker_that_is_a_day_ahead_affects_no_other() {
    let rules = "rule seen each v when v()\nrule lost each v when v() then no v() within 1 h";
    let server = live(r#"{"lateness": "0.3 s"}"#, rules);
    let mut follower = server.admin.follow("", "");
    let told = report(&server, &[("a", 0), ("ahead", DAY)]);
    assert_eq!([&told["accepted"], &told["future"]], [1, 1]);
    assert_eq!(report(&server, &[("b", 0)])["accepted"], 1);
    assert_eq!([follower.event(), follower.event()].map(subject), ["a", "b"]);
    assert_eq!(server.admin.found("").len(), 2);
    let rejects = server.admin.get("/v1/streams/s/rejects").body;
    assert!(rejects.contains("ahead of the server's clock"), "{rejects}");
}

#[test]
fn after_a_restart_time_waits_for_the_backlog() {
    let settings = r#"{"lateness": "0.3 s", "catch_up": "1 h"}"#;
    let mut server = live(settings, "rule seen each v when v()");
    report(&server, &[("a", 0)]);
    server.kill();
    let while_down = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
    std::thread::sleep(std::time::Duration::from_millis(600));
    server.start_again();
    assert_eq!(server.admin.health()["state"], "catching_up");
    assert_eq!(server.admin.send(&format!("id,time\nb,{while_down}\n"))["accepted"], 1);
    eventually(|| {
        report(&server, &[("c", 0)]);
        (server.admin.health()["state"] == "ok").then_some(())
    });
    eventually(|| server.admin.found("agent=b").pop());
    assert_eq!([server.admin.found("agent=a").len(), server.admin.found("agent=b").len()], [1, 1]);
}

#[test]
fn after_a_stall_time_waits_for_the_backlog() {
    let server = live(r#"{"lateness": "0.3 s", "catch_up": "1 h"}"#, "rule seen each v when v()");
    report(&server, &[("a", 0)]);
    server.send_signal("STOP");
    let meanwhile = crate::feeds::now() + 200;
    std::thread::sleep(std::time::Duration::from_millis(1500));
    server.send_signal("CONT");
    eventually(|| (server.admin.health()["state"] == "catching_up").then_some(()));
    assert_eq!(server.admin.send(&format!("id,time\nb,{meanwhile}\n"))["accepted"], 1);
}

#[test]
fn a_rule_that_joins_a_large_net_sees_what_is_sent_after_the_reply() {
    let many =
        String::from_iter((0..1000).map(|n| format!("rule r{n} each v when v(id = \"x{n}\")\n")));
    let server = live(r#"{"lateness": "0.02 s"}"#, &many);
    report(&server, &[("first", 0)]);
    server.admin.subscribe("new", "rule seen each v when v()");
    report(&server, &[("a", 0)]);
    eventually(|| server.admin.found("agent=a").pop());
}
