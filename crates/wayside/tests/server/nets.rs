//! A subscription's net, and why it did or did not match.

use crate::process::Server;
use crate::{FAST, TRAFFIC};

const NET: &str = "/v1/streams/s/rules/r/net";
const WHY: &str = "/v1/streams/s/rules/r/why";

#[test]
fn the_net_counts_the_last_minutes_or_the_time_asked_for() {
    let server = Server::recorded("");
    let admin = &server.admin;
    admin.subscribe("r", &format!("{FAST} rule never each v when v(speed > 99 m/s)"));
    let text = |query: &str| admin.get(&format!("{NET}?format=text{query}")).body;
    assert!(text("").contains("rule fast") && !text("").contains("match"));
    admin.play(TRAFFIC);
    assert!(text("").contains("rule `fast` has 3 matches"), "{}", text(""));
    assert!(text("").contains("`speed > 99 m/s` never held (events tried: 4)"));
    assert!(text("&from=15&to=25").contains("rule `fast` has 1 match\n"));
    assert!(!text("&rule=fast").contains("never") && !text("&counts=false").contains("match"));
    admin.play("id,time,x,y,speed (m/s)\na,325,900,0,25\n");
    assert!(text("").contains("counted from 25 to 325\nrule `fast` has 2 matches"));
    for (query, kind, start) in [
        ("", "image/svg+xml", "<svg"),
        ("format=dot", "graphviz", "digraph"),
        ("format=pnml", "application/xml", "<?xml"),
    ] {
        let reply = admin.get(&format!("{NET}?{query}"));
        assert!(reply.head.contains(kind) && reply.body.starts_with(start), "{reply:?}");
    }
}

#[test]
fn why_looks_as_far_back_as_the_rule_does() {
    let server = Server::recorded("");
    let admin = &server.admin;
    admin.subscribe("r", &format!("{FAST} cooldown 1 h"));
    admin.get(&format!("{WHY}?agent=a")).refuses(409, "no events yet");
    admin.play(&format!("{TRAFFIC}a,3000,700,0,25\n"));
    let ask = |query: &str| admin.get(&format!("{WHY}?agent=a{query}")).is(200);
    assert_eq!(admin.found(""), ["fast a 10", "fast b 20"]);
    assert_eq!(ask("&at=10")["matches"][0]["at"], 10);
    assert_eq!(ask("")["outcome"], "cooldown");
    let speed = &ask("&at=0&rule=fast")["steps"][0]["conditions"][0]["values"][0];
    assert_eq!(*speed, serde_json::json!({"name": "speed", "value": 10.0, "unit": "m/s"}));
}

#[test]
fn only_the_owner_may_ask_and_a_bad_question_names_its_fault() {
    let server = Server::recorded("");
    let admin = &server.admin;
    admin.subscribe("r", FAST);
    admin.play(TRAFFIC);
    let (other, sender) =
        (admin.add_user("o", &["subscribe"], &["s"]), admin.add_user("p", &["send"], &["s"]));
    for path in [format!("{NET}?format=text"), format!("{WHY}?agent=a")] {
        other.get(&path).refuses(404, "s/r");
        sender.get(&path).refuses(403, "subscribe");
        admin.get(&format!("{path}&rule=fest")).refuses(400, "did you mean `fast`");
        admin.get(&format!("{path}&from=20&to=10")).refuses(400, "`from` is after `to`");
        admin.get(&format!("{path}&from=noon")).refuses(400, "is not a time");
        admin.get(&format!("{path}&colour=red")).refuses(400, "colour");
    }
    admin.get(&format!("{NET}?format=png")).refuses(400, "png");
    admin.get(WHY).refuses(400, "agent");
}

#[test]
fn a_deadline_that_passed_with_no_event_counts_as_it_did_on_the_stream() {
    let server = Server::recorded("");
    let admin = &server.admin;
    admin.subscribe("r", "rule lost each v when v() then no v() within 1 min");
    admin.play(TRAFFIC);
    let outcome = || admin.get(&format!("{WHY}?agent=a&at=30")).is(200)["outcome"].take();
    assert_eq!(outcome(), "unfinished");
    admin.ask("POST /v1/streams/s/seal", r#"{"time": 100}"#).is(200);
    assert_eq!(admin.found(""), ["lost b 80", "lost a 90"]);
    assert_eq!(outcome(), "matched");
    assert!(admin.get(&format!("{NET}?format=text")).body.contains("has 2 matches"));
}
