//! Receivers that fail, and a server that is stopped.

use std::collections::BTreeMap;

use serde_json::json;

use super::receiver::{OK, Reaction, Receiver};
use super::{once, put, server_for, speed};
use crate::{TRAFFIC, eventually};

#[test]
fn a_receiver_that_is_down_slow_or_failing_loses_nothing_and_delays_no_other() {
    let receivers = [(); 6].map(|()| Receiver::start());
    let [down, slow, failing, moved, stuck, flooding] = &receivers;
    down.behave(|_| Reaction::HangUp);
    slow.behave(|_| Reaction::Hang);
    failing.behave(|_| Reaction::Reply("500 Oops"));
    moved.behave(|_| Reaction::Reply("307 Moved\r\nLocation: /other"));
    stuck.behave(|_| Reaction::Hang);
    flooding.behave(|_| Reaction::Flood);
    let server = server_for(&receivers.each_ref(), "");
    let admin = &server.admin;
    let troubled = [
        ("down", down, json!({}), "the request failed"),
        ("slow", slow, json!({"timeout": "0.5 s"}), "in time"),
        (
            "failing",
            failing,
            json!({"headers": {"Authorization": "hush"}, "skip_after": 1}),
            "Error: ***",
        ),
        ("moved", moved, json!({}), "307"),
    ];
    for (name, receiver, settings, _) in &troubled {
        put(admin, name, receiver, settings.clone()).is(201);
    }
    put(admin, "stuck", stuck, json!({"timeout": "1 min"})).is(201);
    put(admin, "flooding", flooding, json!({})).is(201);
    admin.play(TRAFFIC);
    assert_eq!(flooding.taken(3), [1, 2, 3]);
    assert_eq!(stuck.await_requests(1).len(), 1);

    for (name, receiver, _, cause) in troubled {
        let view = once(admin, name, "state", "failing");
        assert!(view["fault"]["error"].as_str().unwrap().contains(cause), "{view}");
        assert_eq!([&view["cursor"], &view["behind"], &view["fault"]["cursor"]], [0, 3, 1]);
        assert!(view["next_try"].is_string());
        receiver.await_requests(1);
        receiver.behave(|_| OK);
    }
    for (name, receiver) in [("down", down), ("slow", slow), ("failing", failing), ("moved", moved)]
    {
        assert_eq!(once(admin, name, "cursor", 3)["state"], "active");
        let (requests, mut taken) = (receiver.requests(), receiver.taken(3));
        assert_eq!(requests[0].body, requests[1].body);
        // On a loaded machine, a reply may come after the short time-out.
        taken.dedup();
        assert_eq!(taken, [1, 2, 3]);
    }
}

#[test]
fn retry_after_is_obeyed_and_gone_pauses() {
    let receiver = Receiver::start();
    receiver.behave(|_| Reaction::Reply("429 Wait\r\nRetry-After: 3600"));
    let server = server_for(&[&receiver], "");
    let admin = &server.admin;
    put(admin, "o", &receiver, json!({"batch": 10})).is(201);
    speed(admin, 1..=1);
    let view = once(admin, "o", "state", "failing");
    let hour = |time: &serde_json::Value| time.as_str().unwrap()[11..13].parse::<u8>().unwrap();
    assert_ne!(hour(&view["next_try"]), hour(&view["fault"]["time"]));

    receiver.behave(|_| Reaction::Reply("410 Gone"));
    admin.ask("POST /v1/outlets/o/activate", "").is(200);
    assert_eq!(once(admin, "o", "state", "paused")["cursor"], 0);
    assert_eq!(receiver.requests().len(), 2);

    // A batch keeps its id from try to try, although more matches have come.
    receiver.behave(|_| Reaction::Reply("503 Busy"));
    admin.ask("POST /v1/outlets/o/activate", "").is(200);
    receiver.await_requests(3);
    speed(admin, 2..=3);
    receiver.behave(|_| OK);
    assert_eq!(receiver.taken(3), [1, 2, 3]);
    let mut ids =
        Vec::from_iter(receiver.requests().iter().map(|it| it.headers["webhook-id"].clone()));
    ids.dedup();
    assert_eq!(ids.len(), 2);
}

#[test]
fn a_match_that_is_always_rejected_is_skipped_only_when_the_owner_says_so() {
    let (patient, hasty) = (Receiver::start(), Receiver::start());
    for receiver in [&patient, &hasty] {
        receiver
            .behave(|it| if it.cursors().contains(&6) { Reaction::Reply("422 No") } else { OK });
    }
    let mut server = server_for(&[&patient, &hasty], "");
    speed(&server.admin, 1..=9);
    put(&server.admin, "patient", &patient, json!({"after": 0, "batch": 8})).is(201);
    put(&server.admin, "hasty", &hasty, json!({"after": 0, "batch": 8, "skip_after": 2})).is(201);
    once(&server.admin, "hasty", "cursor", 9);
    assert_eq!(hasty.requests().iter().filter(|it| it.cursors() == [6]).count(), 2);
    let view = once(&server.admin, "patient", "state", "failing");
    assert_eq!([&view["cursor"], &view["fault"]["cursor"], &view["skipped"]], [5, 6, 0]);
    server.admin.ask("POST /v1/outlets/patient/seek", r#"{"after": 6}"#).is(200);
    once(&server.admin, "patient", "cursor", 9);

    assert_eq!(server.signal("TERM"), Some(0));
    server.start_again();
    speed(&server.admin, 10..=10);
    for (name, receiver) in [("patient", patient), ("hasty", hasty)] {
        let view = once(&server.admin, name, "cursor", 10);
        assert_eq!((&view["skipped"], &view["skipped_cursors"]), (&json!(1), &json!([6])));
        assert_eq!(receiver.taken(9), [1, 2, 3, 4, 5, 7, 8, 9, 10]);
    }
}

#[test]
fn matches_that_expire_undelivered_are_counted() {
    let receiver = Receiver::start();
    receiver.behave(|_| Reaction::HangUp);
    let server = server_for(&[&receiver], "[keep]\nmatches = '0.3 s'");
    put(&server.admin, "o", &receiver, json!({})).is(201);
    server.admin.play(TRAFFIC);
    assert_eq!(once(&server.admin, "o", "missed", 3)["cursor"], 3);
}

#[test]
fn killed_between_a_delivery_and_its_cursor_it_sends_the_same_again() {
    let receiver = Receiver::start();
    let mut server = server_for(&[&receiver], "");
    let secret = put(&server.admin, "o", &receiver, json!({})).is(201)["secret"].take();
    for stop in [10, 20, 30] {
        receiver.behave(move |it| if it.cursors() == [stop] { Reaction::Hang } else { OK });
        if stop == 10 {
            speed(&server.admin, 1..=40);
        } else {
            server.start_again();
        }
        eventually(|| {
            receiver.requests().iter().find(|it| it.cursors() == [stop] && !it.is_taken).map(drop)
        });
        server.kill();
    }
    receiver.behave(|_| OK);
    server.start_again();
    once(&server.admin, "o", "cursor", 40);

    let (mut bodies, mut newest) = (BTreeMap::new(), 0);
    for request in receiver.requests() {
        let cursor = request.cursors()[0];
        assert!(cursor <= newest + 1 && request.is_signed_with(&secret));
        newest = if request.is_taken { newest.max(cursor) } else { newest };
        assert_eq!(*bodies.entry(cursor).or_insert(request.body.clone()), request.body);
    }
    assert_eq!(newest, 40);
}
