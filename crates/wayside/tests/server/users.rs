//! Roles, access by stream, and what users may learn of each other.

use serde_json::json;

use crate::process::Server;
use crate::{FAST, TRAFFIC};

#[test]
fn each_role_allows_only_its_own_work() {
    let server = Server::recorded("");
    let work = [
        ("administer", "PUT /v1/streams/t", ""),
        ("administer", "PUT /v1/users/new", r#"{"roles": []}"#),
        ("administer", "GET /v1/users", ""),
        ("administer", "GET /v1/users/new", ""),
        ("administer", "POST /v1/users/new/token", ""),
        ("administer", "DELETE /v1/users/new", ""),
        ("send", "POST /v1/streams/s/events", TRAFFIC),
        ("send", "POST /v1/streams/s/seal", ""),
        ("subscribe", "PUT /v1/streams/s/rules/r", FAST),
        ("subscribe", "POST /v1/streams/s/rules/r/activate", ""),
        ("subscribe", "POST /v1/streams/s/backtest", FAST),
        ("subscribe", "GET /v1/streams/s/vehicles", ""),
        ("subscribe", "PUT /v1/uploads/t.csv", "a\n1\n"),
    ];
    for role in ["administer", "send", "subscribe"] {
        let user = server.admin.add_user(role, &[role], &["s"]);
        for (needed, request, body) in work {
            let reply = user.ask(request, body);
            if needed == role {
                assert!(reply.status < 300, "{request}: {reply:?}");
            } else {
                reply.refuses(403, &format!("the role `{needed}`"));
            }
        }
    }
    server.admin.ask("DELETE /v1/users/admin", "").refuses(409, "first administrator");
    server.admin.ask("PUT /v1/users/x", r#"{"roles": ["read"]}"#).refuses(400, "`subscribe`");
}

#[test]
fn a_stream_that_is_not_granted_seems_not_to_be_there() {
    let server = Server::recorded("");
    server.admin.add_recorded_stream("t");
    let ann = server.admin.add_user("ann", &["send", "subscribe"], &["t"]);
    let listed = ann.get("/v1/streams").is(200)["streams"].take();
    assert_eq!((listed.as_array().unwrap().len(), &listed[0]["name"]), (1, &json!("t")));
    for request in
        ["GET ", "GET /vehicles", "GET /rejects", "POST /events", "PUT /rules/r", "POST /backtest"]
    {
        let request = request.replace(' ', " /v1/streams/s");
        ann.ask(&request, "").refuses(404, "you have no stream `s`");
    }
}

#[test]
fn nobody_sees_the_rules_uploads_or_matches_of_another() {
    let server = Server::recorded("");
    let [ann, bob] = ["ann", "bob"].map(|it| server.admin.add_user(it, &["subscribe"], &["s"]));
    ann.ask("PUT /v1/uploads/z.csv", "id,x,y\nhome,0,0\n").is(201);
    let zoned = "zones z from \"z.csv\" buffer 10 m\nrule home each v when v(in z)";
    let number = ann.subscribe("r", zoned)["number"].take();
    for other in [&bob, &server.admin] {
        assert_eq!(other.get("/v1/uploads").is(200), json!({"uploads": []}));
        assert_eq!(other.get("/v1/subscriptions").is(200), json!({"subscriptions": []}));
        other.get(&format!("/v1/subscriptions/{number}/versions/1")).is(404);
        other.get("/v1/streams/s/rules/r").is(404);
        other.ask("POST /v1/streams/s/rules/r/pause", "").is(404);
        other.ask("DELETE /v1/streams/s/rules/r", "").is(404);
        other.ask("DELETE /v1/uploads/z.csv", "").is(404);
        other.ask("PUT /v1/streams/s/rules/r", zoned).refuses(400, "no upload has that name");
    }
    bob.subscribe("r", FAST);
    server.admin.play(TRAFFIC);
    assert_eq!(ann.found(""), ["home a 0"]);
    assert_eq!(bob.found(""), ["fast a 10", "fast b 20", "fast a 30"]);
    assert_eq!(bob.follow("", "").event().unwrap().0, 1);
    assert_eq!(server.admin.get("/v1/matches").is(200), json!({"matches": [], "next": 0}));
}

#[test]
fn losing_a_stream_pauses_its_subscriptions() {
    let server = Server::recorded("");
    let ann = server.admin.add_user("ann", &["subscribe"], &["s"]);
    ann.subscribe("r", FAST);
    let changed = server.admin.ask("PUT /v1/users/ann", r#"{"roles": ["subscribe"]}"#).is(200);
    assert!(changed.get("token").is_none());
    server.admin.play(TRAFFIC);
    assert_eq!(ann.found(""), [""; 0]);
    assert_eq!(ann.get("/v1/streams/s/rules/r").is(200)["state"], "paused");
    ann.ask("POST /v1/streams/s/rules/r/activate", "").is(404);
    ann.ask("DELETE /v1/streams/s/rules/r", "").is(204);
}

#[test]
fn an_old_token_and_a_removed_user_get_nothing_more() {
    let mut server = Server::recorded("");
    let old = server.admin.add_user("ann", &["subscribe"], &["*"]);
    old.subscribe("r", FAST);
    let mut follower = old.follow("", "");
    let renewed = server.admin.ask("POST /v1/users/ann/token", "").is(200);
    let ann = old.with_token(renewed["token"].as_str().unwrap());
    server.admin.send(TRAFFIC);
    assert_eq!(follower.event(), None);
    old.get("/v1/matches").is(401);
    assert_eq!(ann.found(""), ["fast a 10", "fast b 20"]);

    server.admin.ask("DELETE /v1/users/ann", "").is(204);
    ann.get("/v1/matches").is(401);
    server.kill();
    server.start_again();
    let namesake = server.admin.add_user("ann", &["subscribe"], &["*"]);
    server.admin.play("id,time,x,y,speed\nc,40,0,0,50\n");
    assert_eq!(namesake.found(""), [""; 0]);
    assert_eq!(namesake.subscribe("r", FAST)["number"], 2);
}
