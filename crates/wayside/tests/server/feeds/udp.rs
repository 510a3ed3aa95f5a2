//! Datagrams, from the test's own socket.

use std::io::Write;
use std::net::UdpSocket;

use serde_json::json;

use super::SEEN;
use crate::eventually;
use crate::process::Server;

/// Gives a socket that sends to the feed.
fn listen(server: &Server) -> UdpSocket {
    let feed = server.admin.add_feed(&json!({"kind": "udp", "port": 0}));
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.connect(feed["listening"].as_str().unwrap()).unwrap();
    socket
}

#[test]
fn a_raw_frame_is_dated_by_its_receipt_and_counts_once() {
    let frames = include_str!("../../../../wayside-io/tests/io/v2x/frames.txt");
    let hex = frames.lines().find_map(|it| it.strip_prefix("cam ")).unwrap();
    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    let cam = Vec::from_iter((0..hex.len()).step_by(2).map(byte));
    let server = Server::recorded("");
    server.admin.subscribe("r", SEEN);
    let socket = listen(&server);
    for datagram in [&cam[..], &cam[..20], &cam] {
        socket.send(datagram).unwrap();
    }
    assert_eq!(server.admin.await_feed("events", 2)["rejected"], 1);
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    // The second lies in the next cycle of its stamp if the clock has just passed the middle.
    let mut found = server.admin.found(&format!("from={}", super::now() / 1000 - 300));
    let count = found.len();
    found.dedup();
    assert!(count == found.len() && found[0].starts_with("seen 4711 "), "{found:?}");
    let rejects = server.admin.feed_rejects();
    assert!(rejects[0].starts_with("unreadable | from the feed `f`: "), "{rejects:?}");
    assert!(rejects[0].ends_with(&hex[..40]), "{rejects:?}");
}

#[test]
fn sentences_in_datagrams_of_their_own_make_fixes() {
    let server = Server::recorded("");
    server.admin.subscribe("r", SEEN);
    let socket = listen(&server);
    for second in 0..3 {
        let rmc = format!("$GPRMC,08000{second},A,5230.0,N,01324.0,E,10.0,90.0,010326,,\r\n");
        socket.send(rmc.as_bytes()).unwrap();
        socket.send(b"$GPGSV,1,1,00\r\n").unwrap();
    }
    assert_eq!(server.admin.await_feed("events", 3)["rejected"], 0);
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    let expected = [0, 1, 2].map(|it| format!("seen 127.0.0.1 2026-03-01T08:00:0{it}Z"));
    assert_eq!(server.admin.found(""), expected);
}

#[test]
fn a_message_that_does_not_suit_the_stream_is_listed_and_the_rest_go_on() {
    let server = Server::recorded("");
    server.admin.subscribe("r", SEEN);
    server.admin.send("id,time,x,y\na,1,0,0\n");
    let socket = listen(&server);
    socket.send(br#"{"id": "b", "time": 2, "lon": 1, "lat": 1}"#).unwrap();
    socket.send(br#"{"id": "c", "time": 3, "x": 1, "y": 1}"#).unwrap();
    server.admin.await_feed("rejected", 1);
    server.admin.await_feed("events", 1);
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    assert_eq!(server.admin.found(""), ["seen a 1", "seen c 3"]);
    let rejects = server.admin.feed_rejects();
    assert!(rejects[0].contains("from the feed `f`: these events have"), "{rejects:?}");
}

#[test]
fn a_datagram_that_unpacks_to_far_more_is_rejected() {
    let server = Server::recorded("");
    let socket = listen(&server);
    for rows in [20_000, 20] {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        write!(packer, "id,time\n{}", "a,1\n".repeat(rows)).unwrap();
        socket.send(&packer.finish().unwrap()).unwrap();
    }
    assert_eq!(server.admin.await_feed("events", 20)["rejected"], 1);
    assert!(server.admin.feed_rejects()[0].contains("200 times its size"));
}

#[test]
fn a_port_that_is_taken_is_an_outage_until_it_is_free() {
    let server = Server::recorded("");
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let settings = json!({"kind": "udp", "port": taken.local_addr().unwrap().port()});
    server.admin.ask("PUT /v1/streams/s/feeds/f", settings.to_string()).is(201);
    assert_eq!(server.admin.await_feed_fault("cannot listen: 127.0.0.1:")["state"], "down");
    let reader = server.admin.add_user("reader", &["subscribe"], &["s"]);
    assert_eq!(reader.get("/v1/streams/s/feeds").is(200)["feeds"][0]["fault"], "cannot listen");
    drop(taken);
    assert!(server.admin.await_feed("state", "up")["fault"].is_null());
    let log = || std::fs::read_to_string(server.path("log")).unwrap();
    eventually(|| log().contains("a feed is up").then_some(()));
    assert_eq!(log().matches("a feed is down").count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn events_wait_while_the_disk_is_full() {
    let server = Server::recorded("");
    server.admin.subscribe("r", SEEN);
    let socket = listen(&server);
    server.limit_files("0");
    socket.send(br#"{"id": "a", "time": 1}"#).unwrap();
    assert_eq!(server.admin.await_feed_fault("it waits for the stream")["events"], 0);
    server.limit_files("unlimited");
    assert!(server.admin.await_feed("events", 1)["fault"].is_null());
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    assert_eq!(server.admin.found(""), ["seen a 1"]);
}
