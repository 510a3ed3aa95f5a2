//! What one user may have and do, and what a busy stream does.

use std::io::Write;

use crate::process::Server;
use crate::{FAST, TRAFFIC, eventually};

fn rules(count: u32) -> String {
    (0..count).map(|it| format!("rule r{it} each v when v()\n")).collect()
}

#[test]
fn quotas_are_for_each_user_and_name_themselves() {
    let server = Server::recorded(
        "[limits]\nsubscriptions = 2\nrules = 3\nuploads = 2\nupload_bytes = 10\nbody_bytes = 200\n\
        [limits_of.bob]\nrules = 5",
    );
    let [ann, bob] = ["ann", "bob"].map(|it| server.admin.add_user(it, &["subscribe"], &["s"]));
    let put = |name: &str, count| ann.ask(&format!("PUT /v1/streams/s/rules/{name}"), rules(count));
    put("a", 2).is(201);
    put("b", 2).refuses(413, "that would make 4, and your limit `rules` is 3");
    put("b", 1).is(201);
    put("c", 1).refuses(413, "`subscriptions` is 2");
    ann.ask("DELETE /v1/streams/s/rules/b", "").is(204);
    put("a", 3).is(200);
    bob.subscribe("a", &rules(5));
    assert_eq!(bob.get("/v1/me").is(200)["limits"]["subscriptions"], 2);

    ann.ask("PUT /v1/uploads/a", "123456").is(201);
    ann.ask("PUT /v1/uploads/b", "123456").refuses(413, "`upload_bytes` is 10");
    ann.ask("PUT /v1/uploads/b", "1").is(201);
    ann.ask("PUT /v1/uploads/c", "1").refuses(413, "`uploads` is 2");
    ann.ask("PUT /v1/uploads/a", "123456789").is(200);

    server
        .admin
        .ask("POST /v1/streams/s/events", TRAFFIC.repeat(1000))
        .refuses(413, "`body_bytes` is 200");
    assert_eq!(server.admin.health()["state"], "empty");
}

#[test]
fn too_many_requests_or_followers_are_told_to_wait() {
    let server =
        Server::recorded("[limits]\nfollowers = 1\n[limits_of.ann]\nrequests_per_second = 1");
    let ann = server.admin.add_user("ann", &[], &[]);
    let refused = eventually(|| Some(ann.get("/v1/me")).filter(|it| it.status != 200));
    assert!(refused.head.contains("retry-after: 1"));
    refused.refuses(429, "`requests_per_second` is 1");
    let follower = server.admin.follow("", "");
    server.admin.get("/v1/matches/live").refuses(429, "`followers` is 1");
    drop(follower);
    eventually(|| (ann.get("/v1/me").status == 200).then_some(()));
}

#[test]
fn a_full_queue_refuses_its_senders_events_but_no_other_work() {
    let server = Server::recorded("[streams]\nqueue = 1");
    let stall = |length| {
        let mut slow = server.admin.begin("POST /v1/streams/s/events", "", length).unwrap();
        slow.write_all(&TRAFFIC.as_bytes()[..40]).map(|()| slow).unwrap()
    };
    let (_small, slow) = (stall(TRAFFIC.len()), stall(100_000));
    eventually(|| (server.admin.health()["queued"] == 1).then_some(()));
    server.admin.ask("POST /v1/streams/s/events", TRAFFIC).refuses(503, "busy");
    server.admin.subscribe("r", FAST);
    let other = server.admin.add_user("other", &["send"], &["s"]);
    assert_eq!(other.send("id,time,x,y\nc,0,0,0\n")["accepted"], 1);
    drop(slow);
    assert_eq!(server.admin.send(TRAFFIC)["accepted"], 4);
}
