//! Reading matches: by page, by filter, and as they come.

use serde_json::json;

use crate::process::Server;
use crate::{FAST, TRAFFIC, eventually};

fn with_matches(settings: &str) -> Server {
    let server = Server::recorded(settings);
    server.admin.subscribe("r", FAST);
    server.admin.play(TRAFFIC);
    server
}

#[test]
fn pages_follow_the_cursor() {
    let server = with_matches("");
    let next =
        |query: &str| server.admin.get(&format!("/v1/matches?{query}")).is(200)["next"].take();
    assert_eq!(server.admin.found("limit=2"), ["fast a 10", "fast b 20"]);
    assert_eq!(server.admin.found("after=2&limit=2"), ["fast a 30"]);
    assert_eq!(
        ["limit=2", "after=2", "after=3", "after=now", "agent=z"].map(next),
        [2, 3, 3, 3, 3]
    );
    server.admin.get("/v1/matches?after=4").refuses(400, "from 0 to 3");
    server.admin.get("/v1/matches?limit=0").refuses(400, "at least 1");
}

#[test]
fn filters_narrow_the_matches() {
    let server = with_matches("");
    let admin = &server.admin;
    admin.add_recorded_stream("t");
    admin.ask("PUT /v1/streams/t/rules/q", "rule any each v when v()").is(201);
    admin.ask("POST /v1/streams/t/events", "id,time\nb,7\nb,8\n").is(200);
    for (query, expected) in [
        ("stream=t", "any b 7"),
        ("subscription=q", "any b 7"),
        ("rule=any", "any b 7"),
        ("agent=b", "fast b 20, any b 7"),
        ("agent=b&stream=s", "fast b 20"),
        ("from=10&to=20", "fast a 10, fast b 20"),
        ("box=50,-1,600,1", "fast a 10, fast a 30"),
        ("box=500,-1,50,500", "fast b 20, fast a 30"),
    ] {
        assert_eq!(admin.found(query).join(", "), expected, "{query}");
    }
    admin.get("/v1/matches?box=1,2,3").refuses(400, "WEST,SOUTH,EAST,NORTH");
    admin.get("/v1/matches?from=noon").refuses(400, "`noon` is not a time");
}

#[test]
fn a_follower_resumes_from_its_cursor_and_goes_on_live() {
    let server = with_matches("");
    let mut resumed = server.admin.follow("after=0&agent=a", "Last-Event-ID: 1\r\n");
    let mut fresh = server.admin.follow("after=now", "");
    server.admin.play("id,time,x,y,speed\nb,40,0,0,30\na,50,0,0,30\n");
    let lines = server.admin.get("/v1/matches").lines();
    let line = |cursor: u64| Some((cursor, lines[cursor as usize - 1].clone()));
    assert_eq!([resumed.event(), resumed.event()], [3, 5].map(line));
    assert_eq!([fresh.event(), fresh.event()], [4, 5].map(line));
}

#[test]
fn a_follower_that_does_not_read_holds_up_nobody_and_misses_nothing() {
    const EVENTS: u64 = 2000;
    let server = Server::recorded("");
    // Far more in all than the sockets hold.
    let rules = format!("rule wordy each v when v() emit padding = \"{}\"", "x".repeat(8000));
    server.admin.subscribe("r", &rules);
    let (mut slow, mut quick) = (server.admin.follow("", ""), server.admin.follow("", ""));
    server.admin.play(&String::from_iter(
        ["id,time\n".into()].into_iter().chain((0..EVENTS).map(|it| format!("a,{it}\n"))),
    ));
    for follower in [&mut quick, &mut slow] {
        (1..=EVENTS).for_each(|cursor| assert_eq!(follower.event().unwrap().0, cursor));
    }
}

#[test]
fn old_matches_expire_and_readers_are_told() {
    let server = with_matches("[keep]\nmatches = \"0.2 s\"");
    let expired = json!({"matches": [], "next": 3, "missed": 2});
    eventually(|| (server.admin.get("/v1/matches?after=1").is(200) == expired).then_some(()));
    assert_eq!(server.admin.follow("", "").event(), Some((3, "3".into())));
}
