//! Feeds and outlets over MQTT.

use serde_json::{Value, json};

use super::mosquitto::{Mosquitto, PASSWORD};
use super::{
    RULES, assert_as_run, await_delivery, await_outlet_fault, cursors, kill_while_it_reads,
    put_outlet, traffic,
};
use crate::eventually;
use crate::feeds::{SEEN, now};
use crate::process::Server;

const VERSIONS: [&str; 2] = ["3.1.1", "5"];

fn feed(filter: &str) -> Value {
    json!({"kind": "mqtt", "broker": "b", "topics": [filter]})
}

fn event(id: &str, time: u64) -> [String; 1] {
    [json!({"id": id, "time": time}).to_string()]
}

#[test]
#[ignore = "needs Mosquitto"]
fn kills_of_the_server_and_a_restart_of_mosquitto_lose_nothing() {
    for version in VERSIONS {
        let mut broker = Mosquitto::start();
        let mut server = Server::recorded(&broker.settings(version));
        server.admin.subscribe("r", RULES);
        server.admin.add_feed(&feed("fleet/#"));
        for round in 0..3 {
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    broker.publish("fleet/all", &traffic(round * 1000..(round + 1) * 1000))
                });
                kill_while_it_reads(&mut server);
            });
        }
        // The broker stops with a backlog, of which the server has had a part.
        server.kill();
        broker.publish("fleet/all", &traffic(3000..5000));
        server.start_again();
        eventually(|| (server.admin.feed()["events"] != 0).then_some(()));
        broker.stop();
        server.admin.await_feed("state", "down");
        assert!(server.admin.get("/metrics").body.contains(r#"feed_up{stream="s",feed="f"} 0"#));
        broker.start_again();
        broker.publish("fleet/all", &traffic(5000..5100));
        assert_as_run(&server, 5100);
    }
}

#[test]
#[ignore = "needs Mosquitto"]
fn a_live_clock_waits_for_a_broker_that_is_away() {
    let mut broker = Mosquitto::start();
    let server = Server::start(&broker.settings("5"));
    server.admin.ask("PUT /v1/streams/s", r#"{"lateness": "0.2 s", "catch_up": "1 h"}"#).is(201);
    server.admin.subscribe("r", SEEN);
    server.admin.add_feed(&feed("fleet"));
    broker.publish("fleet", &event("first", now()));
    server.admin.await_feed("events", 1);
    assert_eq!(server.admin.health()["state"], "ok");

    broker.stop();
    eventually(|| (server.admin.health()["state"] == "catching_up").then_some(()));
    let (while_away, seal) = (now(), server.admin.health()["seal"].take());
    eventually(|| (now() > while_away + 600).then_some(()));
    assert_eq!(server.admin.health()["seal"], seal);
    broker.start_again();
    broker.publish("fleet", &event("kept", while_away));
    eventually(|| {
        broker.publish("fleet", &event("fresh", now()));
        (server.admin.health()["state"] == "ok").then_some(())
    });
    eventually(|| (server.admin.found("agent=kept").len() == 1).then_some(()));
}

#[test]
#[ignore = "needs Mosquitto"]
fn a_session_follows_its_feeds_topics_and_ends_with_it() {
    for version in VERSIONS {
        let broker = Mosquitto::start();
        let server = Server::start(&broker.settings(version));
        let stream = json!({"clock": "recorded", "lateness": "1 h", "columns": {"id": "topic.2"}});
        server.admin.ask("PUT /v1/streams/s", stream.to_string()).is(201);
        server.admin.subscribe("r", SEEN);
        let feed =
            |filter| json!({"kind": "mqtt", "broker": "b", "topics": [filter], "client_id": "c"});
        server.admin.add_feed(&feed("old/+"));
        server
            .admin
            .ask("PUT /v1/streams/s/feeds/twin", feed("old/+").to_string())
            .refuses(409, "client_id");
        broker.publish("old/a", &["offline", r#"{"time": 1}"#, r#"{"time": "soon"}"#]);
        assert_eq!(server.admin.await_feed("messages", 3)["rejected"], 2);
        server.admin.await_feed("events", 1);

        server.admin.ask("PUT /v1/streams/s/feeds/f", feed("new/+").to_string()).is(200);
        server.admin.await_feed("state", "up");
        broker.publish("old/b", &[r#"{"time": 2}"#]);
        broker.publish("new/c", &[r#"{"time": 3}"#]);
        eventually(|| (server.admin.health()["newest"] == 3).then_some(()));

        server.admin.ask("DELETE /v1/streams/s/feeds/f", "").is(204);
        broker.publish("new/d", &[r#"{"time": 4}"#]);
        server.admin.add_feed(&feed("new/+"));
        broker.publish("new/e", &[r#"{"time": 5}"#]);
        eventually(|| (server.admin.health()["newest"] == 5).then_some(()));
        server.admin.ask("POST /v1/streams/s/seal", "").is(200);
        assert_eq!(server.admin.found(""), ["seen a 1", "seen c 3", "seen e 5"]);
        assert!(server.admin.feed_rejects()[0].ends_with("| offline"));
    }
}

#[test]
#[ignore = "needs Mosquitto"]
fn tls_needs_the_authority_the_certificate_and_the_password() {
    let broker = Mosquitto::start();
    let (folder, port) = (broker.folder.path().display(), broker.secure_port);
    std::fs::write(broker.folder.path().join("password"), format!("{PASSWORD}\n")).unwrap();
    let authority = format!("ca_file = '{folder}/cert.pem'\n");
    let certificate =
        format!("certificate_file = '{folder}/cert.pem'\nkey_file = '{folder}/key.pem'\n");
    let password = format!("password_file = '{folder}/password'\n");
    let brokers = [
        ("doubting", format!("{certificate}{password}"), Some("invalid peer certificate")),
        ("unproven", format!("{authority}{password}"), Some("cannot connect")),
        ("mistaken", format!("{authority}{certificate}password = 'x'\n"), Some("NotAuthorized")),
        ("old", format!("{authority}{certificate}{password}"), None),
        ("new", format!("{authority}{certificate}{password}version = '5'\n"), None),
    ];
    let server = Server::recorded(&String::from_iter(brokers.iter().map(|(name, rest, _)| {
        format!("[brokers.{name}]\nurl = 'mqtts://127.0.0.1:{port}'\nuser = 'wayside'\n{rest}")
    })));
    for (time, (name, _, fault)) in (1..).zip(brokers) {
        let feed = json!({"kind": "mqtt", "broker": name, "topics": ["fleet"]});
        assert!(server.admin.ask("PUT /v1/streams/s/feeds/f", feed.to_string()).status < 300);
        if let Some(fault) = fault {
            server.admin.await_feed_fault(fault);
        } else {
            server.admin.await_feed("state", "up");
            broker.publish("fleet", &event("a", time));
            server.admin.await_feed("events", 1);
        }
    }
    assert!(!std::fs::read_to_string(server.path("log")).unwrap().contains(PASSWORD));
}

#[test]
#[ignore = "needs Mosquitto"]
fn an_outlet_outlasts_a_restart_of_mosquitto() {
    for version in VERSIONS {
        let mut broker = Mosquitto::start();
        let server =
            Server::recorded(&(broker.settings(version) + "outlet_topics = 'to/{user}/*'"));
        server.admin.subscribe("r", SEEN);
        broker.receive("to/#", 0);
        put_outlet(&server, "to/admin/all").is(201);
        server.admin.play(&traffic(0..300).join("\n"));
        await_delivery(&server, 300);
        broker.stop();
        server.admin.play(&traffic(300..600).join("\n"));
        await_outlet_fault(&server, "the broker");
        broker.start_again();
        assert_eq!(cursors(&broker.receive("to/#", 600)), Vec::from_iter(1..=600));
    }
}

#[test]
#[ignore = "needs Mosquitto"]
fn an_outlet_fails_when_the_broker_refuses_and_keeps_to_its_users_topics() {
    let broker = Mosquitto::read_only();
    put_outlet(&Server::recorded(&broker.settings("5")), "to/admin/a")
        .refuses(400, "no `outlet_topics`");
    let server = Server::recorded(&(broker.settings("5") + "outlet_topics = 'to/{user}/*'"));
    server.admin.subscribe("r", SEEN);
    put_outlet(&server, "to/administrator/a").refuses(400, "begin with `to/admin/`");
    put_outlet(&server, "to/admin/#").refuses(400, "is not a topic");
    put_outlet(&server, "to/admin/a").is(201);
    server.admin.play(&event("a", 1)[0]);
    assert_eq!(await_outlet_fault(&server, "NotAuthorized")["cursor"], 0);
}
