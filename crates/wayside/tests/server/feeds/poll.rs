//! Polling, of a web server that the test runs.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::SEEN;
use crate::eventually;
use crate::process::Server;

/// Gives every request the same reply, until that is changed.
struct Source {
    address: SocketAddr,
    reply: Arc<Mutex<Vec<u8>>>,
    /// The head of each request, in lower case.
    heads: Arc<Mutex<Vec<String>>>,
}

impl Source {
    fn start() -> Source {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (reply, heads) = (Arc::<Mutex<Vec<u8>>>::default(), Arc::<Mutex<Vec<_>>>::default());
        let source = Source {
            address: listener.local_addr().unwrap(),
            reply: reply.clone(),
            heads: heads.clone(),
        };
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                let lines = BufReader::new(&socket).lines().map_while(Result::ok);
                let head = Vec::from_iter(lines.take_while(|it| !it.is_empty())).join("\n");
                heads.lock().unwrap().push(head.to_lowercase());
                let _ = socket.write_all(&reply.lock().unwrap());
            }
        });
        source
    }

    /// `head` is a status, and perhaps headers.
    fn answer(&self, head: &str, body: &[u8]) {
        let head = format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n");
        *self.reply.lock().unwrap() = [head.as_bytes(), body].concat();
    }

    /// The first request that has this in its head.
    fn await_request(&self, text: &str) -> String {
        eventually(|| self.heads.lock().unwrap().iter().find(|it| it.contains(text)).cloned())
    }

    fn feed(&self) -> Value {
        let url = format!("http://{}/vehicles?key=hidden", self.address);
        json!({"kind": "poll", "url": url, "interval": "0.1 s", "headers": {"X-Key": "hidden"}})
    }
}

/// It may reach these sources, and no others.
fn server(allowed: &[&Source]) -> Server {
    let allowed = Vec::from_iter(allowed.iter().map(|it| it.address.to_string()));
    Server::recorded(&format!("[outbound]\nallow = {allowed:?}"))
}

/// GTFS-Realtime in protobuf, with each vehicle's id and its seconds past 08:00.
fn snapshot(vehicles: &[(&str, u64)]) -> Vec<u8> {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let entities = vehicles.iter().flat_map(|(id, seconds)| {
        let position = [&[0x0d][..], &52.5_f32.to_le_bytes(), &[0x15], &13.4_f32.to_le_bytes()];
        let digit =
            |at: u64| ((1_772_352_000 + seconds) >> (7 * at)) as u8 & 0x7f | u8::from(at < 4) << 7;
        let time = Vec::from_iter([0x28].into_iter().chain((0..5).map(digit)));
        let vehicle = [field(2, &position.concat()), time, field(8, &field(1, id.as_bytes()))];
        field(2, &[field(1, id.as_bytes()), field(4, &vehicle.concat())].concat())
    });
    field(1, &field(1, b"2.0")).into_iter().chain(entities).collect()
}

#[test]
fn only_new_positions_are_taken_and_no_secret_is_shown() {
    let source = Source::start();
    let server = server(&[&source]);
    server.admin.subscribe("r", SEEN);
    let stamp = "Sun, 01 Mar 2026 08:00:10 GMT";
    let head = format!("200 OK\r\nETag: \"one\"\r\nLast-Modified: {stamp}");
    source.answer(&head, &snapshot(&[("parked", 0), ("bus", 10)]));
    assert_eq!(server.admin.add_feed(&source.feed())["events"], 2);
    let head = source.await_request("if-none-match: \"one\"");
    assert!(head.contains("x-key: hidden") && head.contains("?key=hidden"), "{head}");
    assert!(head.contains(&format!("if-modified-since: {}", stamp.to_lowercase())), "{head}");

    source.answer("503 Unavailable", b"");
    assert_eq!(server.admin.await_feed_fault("answered 503")["state"], "down");
    source.answer("304 Not Modified", b"");
    server.admin.await_feed("state", "up");
    source.answer("200 OK", &snapshot(&[("parked", 0), ("bus", 20)]));
    server.admin.await_feed("events", 3);
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    let seen = |id, second| format!("seen {id} 2026-03-01T08:00:{second}Z");
    assert_eq!(
        server.admin.found(""),
        [seen("parked", "00"), seen("bus", "10"), seen("bus", "20")]
    );
    assert_eq!(server.admin.feed_rejects(), [""; 0]);
    let log = std::fs::read_to_string(server.path("log")).unwrap();
    let shown = server.admin.get("/v1/streams/s/feeds").body;
    assert!(shown.contains("X-Key") && !(shown + &log).contains("hidden"));
}

#[test]
fn a_redirect_is_guarded_and_takes_no_header_elsewhere() {
    let [source, allowed, barred] = [(); 3].map(|()| Source::start());
    let server = server(&[&source, &allowed]);
    let redirect =
        |to: &Source| source.answer(&format!("302 Found\r\nLocation: http://{}/", to.address), b"");
    allowed.answer("200 OK", &snapshot(&[("bus", 0)]));
    redirect(&allowed);
    assert_eq!(server.admin.add_feed(&source.feed())["events"], 1);
    assert!(!allowed.await_request("get /").contains("hidden"));
    redirect(&barred);
    server.admin.await_feed_fault("its address is not allowed");
    assert!(barred.heads.lock().unwrap().is_empty());
    redirect(&source);
    server.admin.await_feed_fault("redirects more than 5 times");
}

#[test]
fn a_reply_that_is_too_large_or_no_events_is_an_outage() {
    let source = Source::start();
    let server = server(&[&source]);
    source.answer("200 OK\r\nContent-Length: 99999999999", b"");
    server.admin.ask("PUT /v1/streams/s/feeds/f", source.feed().to_string()).is(201);
    server.admin.await_feed_fault("more than 64 MiB");
    source.answer("200 OK", b"<!doctype html><html>Sign in</html>");
    server.admin.await_feed_fault("the reply cannot be read");
    // At night a feed may have no vehicles.
    source.answer("200 OK", &snapshot(&[]));
    assert_eq!(server.admin.await_feed("state", "up")["events"], 0);
}
