//! Kafka feeds of a server on several processes. They share the broker of the other tests of Kafka.

use std::thread::sleep;
use std::time::Duration;

use super::cluster::Cluster;
use super::kafka::{event, feed};
use super::{RULES, assert_as_run, traffic};
use crate::cluster::Others;
use crate::crashes::meddle_until_gone;
use crate::eventually;
use crate::feeds::{SEEN, now};
use crate::postgres::Cluster as Postgres;
use crate::process::{ADMIN_TOKEN, Server, command, signal};

pub fn all(kafka: &mut Cluster) {
    a_cluster_shares_the_partitions_and_loses_nothing(kafka);
    retention_on_a_cluster_spares_the_events_that_wait(kafka);
    a_stalled_process_and_a_lost_database_make_nothing_late(kafka);
}

fn a_cluster_shares_the_partitions_and_loses_nothing(kafka: &mut Cluster) {
    let (postgres, padding) = (Postgres::new(), format!(r#"{{"note":"{}","#, "x".repeat(200)));
    let settings = postgres.add("w") + "[streams]\ncheckpoint_bytes = 300000\n" + &kafka.settings();
    let mut server = Server::on_cluster(Others::some(), &settings);
    server.admin.subscribe("r", RULES);
    let other = server.admin.add_user("other", &["subscribe"], &["s"]).token;
    kafka.order("create shared 5");
    for round in 0..6 {
        let messages = traffic(1500 * round..1500 * (round + 1))
            .into_iter()
            .map(|it| it.replace('{', &padding));
        kafka.send("shared", [0, 0, 0, 1, 1, 2, 3, 4].into_iter().cycle().zip(messages));
        match round {
            0 => drop(server.admin.add_feed(&feed("b", "shared", "earliest"))),
            _ => server.start_again(),
        }
        let meddler = server.admin.with_token(&other);
        std::thread::scope(|scope| {
            scope.spawn(|| meddle_until_gone(&meddler));
            eventually(|| (server.admin.feed()["events"] != 0).then_some(()));
            server.kill();
        });
    }
    server.start_again();
    assert_as_run(&server, 9000);
    let log = server.log();
    assert!(
        ["{0, 3}", "{1, 4}", "{2}"].iter().all(|it| log.contains(&format!("partitions={it}"))),
        "{log}"
    );

    kafka.send("shared", (0..2).map(|it| (it, event("tardy", it as u64))));
    let is_listed = |it: &Vec<String>| {
        it.iter().filter(|it| it.starts_with("late") && it.contains("tardy")).count() == 2
    };
    eventually(|| Some(server.admin.feed_rejects()).filter(is_listed));

    // One process on SQLite finds all the events that the others kept.
    let (folder, address) =
        (tempfile::tempdir().unwrap(), format!("http://{}", server.admin.address));
    for line in [&format!("backup --server {address} --output b.zip"), "restore b.zip --data data"]
    {
        let mut command = command(folder.path());
        assert!(
            command
                .args(line.split(' '))
                .env("WAYSIDE_TOKEN", ADMIN_TOKEN)
                .status()
                .unwrap()
                .success()
        );
    }
    let alone = Server::start_in(folder, &kafka.settings(), None);
    for admin in [&server.admin, &alone.admin] {
        assert_eq!(admin.ask("POST /v1/streams/s/backtest", SEEN).is(200)["total"], 9002);
        assert_eq!(admin.get("/v1/matches/1/events").is(200)["events"][0]["time"], 0);
    }
}

fn retention_on_a_cluster_spares_the_events_that_wait(kafka: &mut Cluster) {
    let postgres = Postgres::new();
    let settings = postgres.add("w") + "[keep]\nevents = '0.001 s'\n" + &kafka.settings();
    let mut server = Server::on_cluster(Others::some(), &settings);
    server.admin.subscribe("r", SEEN);
    kafka.order("create brief 1");
    server.admin.add_feed(&feed("b", "brief", "earliest"));
    kafka.send("brief", [(0, event("a", 1))]);
    server.admin.await_feed("events", 1);
    let restart = |server: &mut Server| {
        assert_eq!(server.signal("TERM"), Some(0));
        server.start_again();
        let files = server.path("data/streams/1/log").read_dir().unwrap();
        files.filter(|it| it.as_ref().unwrap().path().extension().unwrap() == "annex").count()
    };
    assert!(restart(&mut server) > 0 && restart(&mut server) > 0);
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    assert_eq!(server.admin.found(""), ["seen a 1"]);
    eventually(|| (restart(&mut server) == 0).then_some(()));
    assert!(!server.log().contains("panicked"), "{}", server.log());
}

fn a_stalled_process_and_a_lost_database_make_nothing_late(kafka: &mut Cluster) {
    let mut postgres = Postgres::new();
    let server = Server::start_with(
        Others::some(),
        tempfile::tempdir().unwrap(),
        &(postgres.add("w") + &kafka.settings()),
        Some(ADMIN_TOKEN),
    );
    let admin = &server.admin;
    admin.ask("PUT /v1/streams/s", r#"{"lateness": "3 s", "catch_up": "1 h"}"#).is(201);
    admin.subscribe("r", SEEN);
    kafka.order("create stalls 3");
    admin.add_feed(&feed("b", "stalls", "earliest"));
    let mut send = |name: &str| {
        kafka.send("stalls", (0..3).map(|it| (it, event(&format!("{name}{it}"), now()))))
    };
    send("before");
    admin.await_feed("events", 3);

    signal(&server.others.children[0], "STOP");
    send("stalled");
    sleep(Duration::from_secs(4));
    signal(&server.others.children[0], "CONT");
    admin.await_feed("events", 6);

    postgres.crash();
    for (name, events) in [("away", 9), ("still", 12)] {
        send(name);
        assert_eq!(admin.await_feed("events", events)["state"], "up");
    }
    postgres.start();
    let stored = |agent| {
        Some(admin.get(&format!("/v1/matches?agent={agent}"))).filter(|it| it.status == 200)
    };
    // Time follows the senders until they are up to date.
    eventually(|| {
        send("after");
        stored("still2")?.lines().pop()
    });
    assert_eq!(admin.found("").iter().filter(|it| !it.contains("after")).count(), 12);
    assert!(!server.log().contains("a feed is down"), "{}", server.log());
}
