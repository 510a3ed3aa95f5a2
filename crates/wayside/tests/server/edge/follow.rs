//! An edge that runs the rules which its user writes in the cloud.

use super::{Pair, traffic};
use crate::{FAST, eventually};

const HOME: &str = "zones yards from \"yards.csv\" buffer 0.5 m\nrule home each v when v(in yards)";

/// Waits until the subscriptions on board are these, each as its name, version and state.
fn await_copies(pair: &Pair, expected: &[&str]) {
    eventually(|| {
        let list = pair.edge.admin.get("/v1/subscriptions").is(200)["subscriptions"].take();
        let brief = list
            .as_array()?
            .iter()
            .map(|it| format!("{} {} {}", it["name"], it["version"], it["state"]));
        (Vec::from_iter(brief.map(|it| it.replace('"', ""))) == expected).then_some(())
    });
    pair.once("/follow/state", "ok");
}

#[test]
fn it_copies_rules_with_their_uploads_and_runs_them_offline() {
    let mut pair = Pair::start("", "follow = 's'");
    let ann = pair.ann();
    ann.subscribe("fast", FAST);
    // Two subscriptions hold different contents under one name, which by now stands for neither.
    for (name, x) in [("near", 1), ("far", 2)] {
        ann.ask("PUT /v1/uploads/yards.csv", format!("id,x,y\nyard,{x},7\n"));
        ann.subscribe(name, &HOME.replace("home", name));
    }
    ann.ask("DELETE /v1/uploads/yards.csv", "").is(204);
    pair.cloud.admin.subscribe("theirs", FAST);
    pair.link.up(&pair.cloud);
    await_copies(&pair, &["fast 1 active", "near 1 active", "far 1 active"]);

    pair.link.down();
    pair.restart_edge(":");
    pair.once("/follow/state", "failing");
    pair.edge.admin.play(&traffic(&["a"], 1..=2));
    ann.ask("PUT /v1/streams/s/rules/fast", FAST.replace("fast", "quick")).is(200);
    ann.ask("POST /v1/streams/s/rules/near/pause", "").is(200);
    pair.link.up(&pair.cloud);
    await_copies(&pair, &["fast 2 active", "near 1 paused", "far 1 active"]);
    ann.ask("DELETE /v1/streams/s/rules/far", "").is(204);
    ann.ask("POST /v1/streams/s/rules/near/activate", "").is(200);
    await_copies(&pair, &["fast 2 active", "near 1 active"]);
    pair.edge.admin.play(&traffic(&["a"], 3..=3));
    pair.settled();
    let mut found = ann.found("");
    found.sort();
    assert_eq!(found, ["far a 2", "fast a 1", "fast a 2", "near a 1", "quick a 3"]);
}

#[test]
fn a_subscription_that_is_stopped_in_the_cloud_runs_on() {
    let pair = Pair::start("[limits]\nmatches_per_second = 1", "follow = 's'");
    let ann = pair.ann();
    ann.subscribe("fast", FAST);
    pair.link.up(&pair.cloud);
    await_copies(&pair, &["fast 1 active"]);
    for times in [1..=1, 2..=10] {
        pair.cloud.admin.play(&traffic(&["a", "b", "c", "d"], times));
    }
    eventually(|| {
        (ann.get("/v1/streams/s/rules/fast").is(200)["state"] == "stopped").then_some(())
    });

    // Once this has come, the edge has seen the rules as they are since the stop.
    ann.subscribe("later", "rule later each v when v(speed > 99 m/s)");
    await_copies(&pair, &["fast 1 active", "later 1 active"]);
    pair.edge.admin.play(&traffic(&["z"], 20..=20));
    pair.settled();
    assert_eq!(ann.found("agent=z"), ["fast z 20"]);
}

#[test]
fn a_subscription_that_cannot_be_copied_is_named_and_spares_the_others() {
    let pair = Pair::start("", "follow = 's'\nuser = 'driver'\n[limits]\nrules = 1");
    pair.ann().subscribe("two", &format!("{FAST}\n{}", FAST.replace("fast", "also")));
    pair.ann().subscribe("one", FAST);
    pair.link.up(&pair.cloud);
    pair.once("/fault", "there is no user `driver` here");
    let driver = pair.edge.admin.add_user("driver", &["subscribe"], &["s"]);
    pair.once("/follow/fault", "cannot copy `two`: that would make 3, and your limit `rules` is 1");
    pair.edge.admin.subscribe("local", FAST);
    pair.edge.admin.play(&traffic(&["a"], 1..=1));
    eventually(|| (driver.get("/v1/edge").is(200)["cursor"] == 1).then_some(()));
    assert_eq!(pair.ann().found("subscription=one"), ["fast a 1"]);
    pair.edge
        .admin
        .add_user("other", &["subscribe"], &["s"])
        .get("/v1/edge")
        .refuses(403, "administer");
}
