//! Feeds from real brokers, and outlets to them.

#[cfg(feature = "kafka")]
mod cluster;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "kafka")]
mod kafka_cluster;
mod mosquitto;
mod mqtt;

use std::net::TcpListener;
use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU16, Ordering};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::client::Reply;
use crate::eventually;
use crate::process::{Server, serve_command};

const RULES: &str = "
rule seen each v when v() emit speed = v.speed
rule braked each v when p: v() then v(speed < p.speed - 20 m/s) within 3 s
rule lost each v when v() then no v() within 2 s
";

/// Below those that the system hands out, so that it stays free while its broker restarts.
pub fn free_port() -> u16 {
    static TRIES: AtomicU16 = AtomicU16::new(0);
    let first = (std::process::id() % 500) as u16 * 20;
    let ports = std::iter::repeat_with(|| 20_000 + first + TRIES.fetch_add(1, Ordering::Relaxed));
    ports.take(1000).find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap()
}

/// Writes `cert.pem`, which vouches for itself, its `key.pem`, and `both.pem`.
fn write_certificate(folder: &Path) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
    let (certificate, key) = (made.cert.pem(), made.signing_key.serialize_pem());
    for (name, text) in [
        ("both.pem", &format!("{key}{certificate}")),
        ("cert.pem", &certificate),
        ("key.pem", &key),
    ] {
        std::fs::write(folder.join(name), text).unwrap();
    }
}

/// One message for each number, ten to a second.
fn traffic(numbers: Range<u64>) -> Vec<String> {
    let message = |number: u64| {
        let mut random = ChaCha8Rng::seed_from_u64(number);
        let (id, speed) = (format!("v{}", random.random_range(0..12)), random.random_range(0..30));
        json!({"id": id, "time": number as f64 / 10.0, "x": number, "y": 0, "speed": speed})
            .to_string()
    };
    numbers.map(message).collect()
}

/// Kills it once its feed has taken something, and starts it again.
fn kill_while_it_reads(server: &mut Server) {
    eventually(|| (server.admin.feed()["events"] != 0).then_some(()));
    server.kill();
    server.start_again();
}

/// The stream `s` has [`RULES`], and its feed has been sent so much [`traffic`].
fn assert_as_run(server: &Server, count: u64) {
    let last = (count - 1) as f64 / 10.0;
    eventually(|| (server.admin.health()["newest"].as_f64() == Some(last)).then_some(()));
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    let expected = server.run(RULES, &traffic(0..count).join("\n"));
    assert!(["braked", "lost"].iter().all(|rule| expected.iter().any(|it| it.contains(rule))));
    let found = server.admin.get("/v1/matches?limit=100000").lines();
    assert_eq!(found.iter().zip(&expected).find(|(ours, theirs)| ours != theirs), None);
    assert_eq!(found.len(), expected.len());
}

/// As the outlet `o`, to the broker `b`.
fn put_outlet(server: &Server, topic: &str) -> Reply {
    let settings = json!({"broker": "b", "topic": topic, "after": 0});
    server.admin.ask("PUT /v1/outlets/o", settings.to_string())
}

fn await_outlet(server: &Server, is_there: impl Fn(&Value) -> bool) -> Value {
    eventually(|| Some(server.admin.get("/v1/outlets/o").is(200)).filter(&is_there))
}

fn await_delivery(server: &Server, cursor: u64) {
    await_outlet(server, |it| it["cursor"] == cursor);
}

fn await_outlet_fault(server: &Server, cause: &str) -> Value {
    await_outlet(server, |it| it["fault"].to_string().contains(cause))
}

/// Of an outlet's messages.
fn cursors(messages: &[String]) -> Vec<u64> {
    let cursor = |it: &String| serde_json::from_str::<Value>(it).unwrap()["cursor"].as_u64();
    messages.iter().map(|it| cursor(it).unwrap()).collect()
}

#[test]
fn a_mistake_in_a_brokers_settings_stops_the_start() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("wayside.toml"), "[brokers.b]\nurl = 'mqtt://me:hidden@'")
        .unwrap();
    let ran = serve_command(folder.path()).output().unwrap();
    let told = String::from_utf8_lossy(&ran.stderr);
    assert_eq!(ran.status.code(), Some(2));
    assert!(
        told.contains("the broker `b`: `url` takes only") && !told.contains("hidden"),
        "{told}"
    );
}
