//! The events that made a match.

use serde_json::json;

use crate::process::Server;
use crate::{FAST, eventually};

const EVENTS: &str = "id,time,lon,lat,speed,line
a,0,13.4,52.5,10,<b>7</b>\nb,5,13.5,52.5,10,8\na,10,13.401,52.5,25,\na,20,13.402,52.5,10,7\n";

#[test]
fn only_its_owner_gets_the_events_of_a_match_and_they_outlast_the_log() {
    let server =
        Server::recorded("[keep]\nevents = '0.1 s'\n[streams]\ncheckpoint_every = '0.1 s'");
    let other = server.admin.add_user("other", &["subscribe"], &["s"]);
    server.admin.subscribe("r", FAST);
    server.admin.play(EVENTS);
    let event = |time, lon, speed, fields| json!({"id": "a", "time": time, "lon": lon, "lat": 52.5, "speed": speed, "fields": fields});
    let events =
        [event(0, 13.4, 10.0, json!({"line": "<b>7</b>"})), event(10, 13.401, 25.0, json!({}))];
    let expected = json!({"events": events, "left_out": 0});
    assert_eq!(server.admin.get("/v1/matches/1/events").is(200), expected);
    server.admin.get("/v1/matches/2/events").refuses(404, "no match");
    other.get("/v1/matches/1/events").refuses(404, "no match");

    let mut second = 100;
    eventually(|| {
        second += 1;
        server.admin.play(&format!("id,time,lon,lat\nc,{second},13,52\n"));
        let kept = server.admin.ask("POST /v1/streams/s/backtest", FAST).is(200);
        (kept["total"] == 0).then_some(())
    });
    assert_eq!(server.admin.get("/v1/matches/1/events").is(200), expected);
}
