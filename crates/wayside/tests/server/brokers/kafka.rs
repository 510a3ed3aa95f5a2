//! Feeds and outlets over Kafka. The broker is slow to start, so one test has it all.

use serde_json::{Value, json};

use super::cluster::Cluster;
use super::{
    RULES, assert_as_run, await_delivery, await_outlet_fault, cursors, kill_while_it_reads,
    put_outlet, traffic,
};
use crate::eventually;
use crate::feeds::SEEN;
use crate::process::Server;

#[test]
#[ignore = "needs PostgreSQL, Java and Kafka's jars"]
fn with_a_kafka_broker() {
    let mut cluster = Cluster::start();
    kills_of_the_server_and_a_restart_of_the_broker_lose_nothing(&mut cluster);
    super::kafka_cluster::all(&mut cluster);
    gaps_in_the_offsets_hold_nothing_up(&mut cluster);
    a_login_is_checked(&mut cluster);
}

pub fn feed(broker: &str, topic: &str, from: &str) -> Value {
    json!({"kind": "kafka", "broker": broker, "topic": topic, "from": from})
}

pub fn event(id: &str, time: u64) -> String {
    json!({"id": id, "time": time}).to_string()
}

fn kills_of_the_server_and_a_restart_of_the_broker_lose_nothing(cluster: &mut Cluster) {
    // The partitions differ in size, and are written one after another, so that neither offsets nor
    // the broker's timestamps tell the order. The larger take several fetches.
    let padding = format!(r#"{{"note":"{}","#, "x".repeat(200));
    let partitions = [0, 0, 0, 0, 0, 1, 1, 2].into_iter().cycle();
    let mut backlog =
        Vec::from_iter(partitions.zip(traffic(0..6000).iter().map(|it| it.replace('{', &padding))));
    backlog.sort_by_key(|it| it.0);
    cluster.order("create fleet 3");
    cluster.send("fleet", backlog);
    let mut server = Server::recorded(&cluster.settings());
    server.admin.subscribe("r", RULES);
    server.admin.add_feed(&feed("b", "fleet", "earliest"));
    kill_while_it_reads(&mut server);
    eventually(|| (server.admin.health()["newest"] == 599.9).then_some(()));

    outlet_outlasts(cluster, |cluster| {
        cluster.order("stop");
        server.admin.await_feed("state", "down");
    });
    cluster.send("fleet", traffic(6000..6100).into_iter().map(|it| (1, it)));
    eventually(|| (server.admin.health()["newest"] == 609.9).then_some(()));
    cluster.order("grow fleet 4");
    cluster.send("fleet", traffic(6100..6200).into_iter().map(|it| (3, it)));
    assert_as_run(&server, 6200);
}

/// `stop` stops the broker, which is running again afterwards.
fn outlet_outlasts(cluster: &mut Cluster, stop: impl FnOnce(&mut Cluster)) {
    cluster.order("create to.admin 5");
    let server = Server::recorded(&(cluster.settings() + "outlet_topics = 'to.{user}'"));
    // Their keys end at each place within a word of the hash.
    for name in ["a", "bb", "ccc", "dddd"] {
        server.admin.subscribe(name, SEEN);
    }
    put_outlet(&server, "to.admin").is(201);
    server.admin.play(&traffic(0..50).join("\n"));
    await_delivery(&server, 200);
    stop(cluster);
    server.admin.play(&traffic(50..100).join("\n"));
    await_outlet_fault(&server, "the broker");
    cluster.order("start");
    await_delivery(&server, 400);
    let mut delivered = cursors(&cluster.order("read to.admin"));
    delivered.sort_unstable();
    delivered.dedup();
    assert_eq!(delivered, Vec::from_iter(1..=400));
}

fn gaps_in_the_offsets_hold_nothing_up(cluster: &mut Cluster) {
    cluster.order("create gaps 2");
    cluster.send("gaps", [(0, event("before", 1))]);
    let mut server = Server::recorded(&cluster.settings());
    server.admin.subscribe("r", "rule seen each v when v(`topic.2` = \"key\")");
    server.admin.add_feed(&feed("b", "gaps", "latest"));
    // The mark that ends a transaction takes an offset, and gives no record.
    cluster.order(&format!("transact gaps 0 key {}", event("a", 2)));
    // The broker shows it only a moment after the commit, when a newer event would make it late.
    server.admin.await_feed("events", 1);
    cluster.send("gaps", [(1, "offline".into()), (1, event("b", 3))]);
    assert_eq!(server.admin.await_feed("events", 2)["rejected"], 1);
    cluster.send("gaps", [(0, event("c", 4))]);
    server.admin.await_feed("events", 3);

    server.kill();
    cluster.send("gaps", [(1, event("deleted", 5)), (1, event("deleted", 6))]);
    cluster.order("empty gaps 1");
    cluster.send("gaps", [(1, event("d", 7))]);
    server.start_again();
    eventually(|| (server.admin.health()["newest"] == 7).then_some(()));
    assert_eq!(server.admin.feed()["dropped"], 2);
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    assert_eq!(server.admin.found(""), ["seen a 2", "seen b 3", "seen c 4", "seen d 7"]);
}

fn a_login_is_checked(cluster: &mut Cluster) {
    let server = Server::recorded(&cluster.settings());
    server.admin.subscribe("r", SEEN);
    let put = |broker, topic| {
        let settings = feed(broker, topic, "earliest").to_string();
        assert!(server.admin.ask("PUT /v1/streams/s/feeds/f", settings).status < 300);
    };
    // This time the mark lies between records in one fetch.
    for broker in ["plain", "scram"] {
        put(broker, "gaps");
        server.admin.await_feed("events", 4);
    }
    put("mistaken", "gaps");
    server.admin.await_feed_fault("SaslAuthenticationFailed");
    put("b", "misspelt");
    server.admin.await_feed_fault("no such topic");
}
