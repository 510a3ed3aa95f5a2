//! Feeds that need no broker: their routes, datagrams and polling.

mod poll;
mod udp;

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::client::Client;
use crate::eventually;
use crate::process::Server;

pub const SEEN: &str = "rule seen each v when v()";

/// In milliseconds.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64
}

/// Of the feed `f` of the stream `s`.
impl Client {
    /// Gives it once it is up.
    #[track_caller]
    pub fn add_feed(&self, settings: &Value) -> Value {
        self.ask("PUT /v1/streams/s/feeds/f", settings.to_string()).is(201);
        self.await_feed("state", "up")
    }

    pub fn feed(&self) -> Value {
        self.get("/v1/streams/s/feeds/f").is(200)
    }

    pub fn await_feed(&self, key: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        self.watch_feed(|it| it[key] == value)
    }

    pub fn await_feed_fault(&self, cause: &str) -> Value {
        self.watch_feed(|it| it["fault"].as_str().is_some_and(|it| it.contains(cause)))
    }

    /// A test that fails shows what was seen.
    fn watch_feed(&self, is_there: impl Fn(&Value) -> bool) -> Value {
        let mut last = Value::Null;
        eventually(|| {
            let feed = self.feed();
            if feed != std::mem::replace(&mut last, feed.clone()) {
                println!("{feed}");
            }
            is_there(&feed).then_some(feed)
        })
    }

    /// Each as its verdict, reason and record.
    pub fn feed_rejects(&self) -> Vec<String> {
        let rejects = self.get("/v1/streams/s/rejects").is(200);
        let brief = |it: &Value| {
            ["verdict", "reason", "record"].map(|key| it[key].as_str().unwrap()).join(" | ")
        };
        rejects["rejects"].as_array().unwrap().iter().map(brief).collect()
    }
}

#[test]
fn only_the_administrator_changes_a_feed_and_it_outlasts_a_restart() {
    let mut server = Server::recorded("");
    let (route, udp) = ("/v1/streams/s/feeds/f", json!({"kind": "udp", "port": 0}));
    let reader = server.admin.add_user("reader", &["subscribe", "send"], &["s"]);
    let stranger = server.admin.add_user("stranger", &["subscribe"], &[]);
    let listening = server.admin.add_feed(&udp)["listening"].take();
    assert!(listening.as_str().unwrap().starts_with("127.0.0.1:"));
    for method in ["PUT", "GET", "DELETE"] {
        reader.ask(&format!("{method} {route}"), udp.to_string()).refuses(403, "administer");
    }
    stranger.get("/v1/streams/s/feeds").refuses(404, "no stream");
    let listed = reader.get("/v1/streams/s/feeds").is(200)["feeds"][0].take();
    assert_eq!([&listed["name"], &listed["kind"], &listed["state"]], ["f", "udp", "up"]);
    assert!(listed.get("settings").is_none() && listed.get("listening").is_none());
    // The same settings leave it running.
    assert_eq!(
        server.admin.ask(&format!("PUT {route}"), udp.to_string()).is(200)["listening"],
        listening
    );

    assert_eq!(server.signal("TERM"), Some(0));
    server.start_again();
    server.admin.await_feed("state", "up");
    assert!(server.admin.get("/metrics").body.contains(r#"feed_up{stream="s",feed="f"} 1"#));
    server.admin.ask(&format!("DELETE {route}"), "").is(204);
    server.admin.ask(&format!("DELETE {route}"), "").refuses(404, "no feed");
    assert!(!server.admin.get("/metrics").body.contains("feed_up{"));
    server.kill();
    server.start_again();
    assert_eq!(server.admin.get("/v1/streams/s/feeds").is(200), json!({"feeds": []}));
}

#[test]
fn settings_that_cannot_work_are_refused() {
    // Its own port, though a feed that is refused never connects.
    let own = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = own.local_addr().unwrap();
    let server = Server::recorded(&format!("[brokers.m]\nurl = 'mqtt://{address}'"));
    for (settings, cause) in [
        (json!({"kind": "smoke"}), "unknown variant"),
        (json!({"kind": "udp", "port": 0, "host": "a"}), "unknown field `host`"),
        (json!({"kind": "mqtt", "broker": "x", "topics": ["a"]}), "name no broker `x`"),
        (json!({"kind": "mqtt", "broker": "m", "topics": []}), "from 1 to 100"),
        (json!({"kind": "mqtt", "broker": "m", "topics": ["a/#/b"]}), "not a topic filter"),
        (json!({"kind": "mqtt", "broker": "m", "topics": ["a"], "client_id": ""}), "client_id"),
        (json!({"kind": "kafka", "broker": "m", "topic": "a"}), "does not speak Kafka"),
        (json!({"kind": "poll", "url": format!("http://{address}/")}), "allow"),
        (
            json!({"kind": "poll", "url": format!("http://{address}/"), "interval": "0 s"}),
            "interval",
        ),
    ] {
        server.admin.ask("PUT /v1/streams/s/feeds/f", settings.to_string()).refuses(400, cause);
    }
    assert_eq!(server.admin.get("/v1/streams/s/feeds").is(200), json!({"feeds": []}));
}
