//! The log or the database cannot be written for a while.

use crate::process::Server;
use crate::{FAST, TRAFFIC, eventually};

const MORE: &str = "id,time,x,y,speed (m/s)\nb,40,0,500,30\n";

fn recover(server: &Server) {
    assert_eq!(server.admin.health()["state"], "failing");
    server.limit_files("unlimited");
    eventually(|| (server.admin.health()["state"] == "ok").then_some(()));
}

#[test]
fn matches_wait_for_the_database_and_are_stored_once() {
    for is_killed in [false, true] {
        let mut server = Server::recorded("");
        server.admin.subscribe("r", FAST);
        // The stream's log is smaller than this, and the database's is larger.
        server.limit_files("20000");
        let post = |events| server.admin.ask("POST /v1/streams/s/events", events);
        post(TRAFFIC).refuses(503, "on disk, but its matches are not yet");
        post(MORE).refuses(503, "nothing of this was taken");
        server.admin.ask("PUT /v1/streams/s/rules/q", FAST).refuses(503, "the database");
        assert_eq!(server.admin.found(""), [""; 0]);
        if is_killed {
            server.kill();
            server.start_again();
        } else {
            recover(&server);
        }
        assert_eq!(server.admin.send(TRAFFIC)["repeat"], true);
        server.admin.play(MORE);
        assert_eq!(server.admin.found(""), ["fast a 10", "fast b 20", "fast a 30", "fast b 40"]);
    }
}

#[test]
fn a_change_that_the_log_cannot_take_holds_before_any_more_events() {
    for is_killed in [false, true] {
        let mut server = Server::recorded("");
        let admin = server.admin.clone();
        admin.subscribe("old", "rule old each v when v(speed > 0)");
        let bulk = (0..3000).map(|it| format!("c{it},1,0,0,{}\n", "x".repeat(500)));
        admin.play(&format!("id,time,x,y,note\n{}", String::from_iter(bulk)));
        // The stream's log is larger than this, and the database's is smaller.
        server.limit_files("1000000");
        admin.ask("POST /v1/streams/s/events", MORE).refuses(503, "nothing of this was taken");
        admin.ask("PUT /v1/streams/s/rules/new", FAST).refuses(503, "the change is stored");
        admin.ask("DELETE /v1/streams/s/rules/old", "").refuses(503, "the change is stored");
        if is_killed {
            server.kill();
            server.start_again();
        } else {
            recover(&server);
        }
        server.admin.play(MORE);
        assert_eq!(server.admin.found(""), ["fast b 40"]);
    }
}
