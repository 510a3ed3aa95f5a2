//! A server on board, and the cloud that it forwards to.

mod follow;
mod intake;
mod link;

use std::ops::RangeInclusive;
use std::process::Command;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use self::link::Link;
use crate::client::Client;
use crate::process::Server;
use crate::{FAST, eventually};

struct Pair {
    cloud: Server,
    edge: Server,
    link: Link,
    /// Of the user `ann` in the cloud.
    token: String,
}

/// One match of [`FAST`] for each agent at each time.
fn traffic(agents: &[&str], times: RangeInclusive<u64>) -> String {
    let rows =
        times.flat_map(|time| agents.iter().map(move |id| format!("{id},{time},{time},7,25\n")));
    format!("id,time,x,y,speed (m/s)\n{}", String::from_iter(rows))
}

fn shell(server: &Server, line: &str) {
    let mut command = Command::new("sh");
    assert!(
        command.args(["-c", line]).current_dir(server.folder.path()).status().unwrap().success()
    );
}

impl Pair {
    /// The link is down. `on_board` goes on from within the table `[edge]`.
    fn start(in_cloud: &str, on_board: &str) -> Pair {
        let (cloud, link) = (Server::recorded(in_cloud), Link::start());
        let token = cloud.admin.add_user("ann", &["subscribe"], &["s"]).token;
        let edge = Server::start(&format!(
            "[edge]\ncloud = 'http://{}'\nname = 'bus-7'\ntoken = '{token}'\nevery = '0.1 s'\n{on_board}",
            link.address
        ));
        Pair { cloud, edge, link, token }
    }

    fn with_rules(in_cloud: &str, on_board: &str) -> Pair {
        let pair = Pair::start(in_cloud, on_board);
        pair.edge.admin.add_recorded_stream("s");
        pair.edge.admin.subscribe("r", FAST);
        pair
    }

    fn ann(&self) -> Client {
        self.cloud.admin.with_token(&self.token)
    }

    /// The edge's view of itself, once what `pointer` names in it has a value.
    fn once(&self, pointer: &str, value: impl Into<Value>) -> Value {
        let value = value.into();
        let view = || self.edge.admin.get("/v1/edge").is(200);
        eventually(|| Some(view()).filter(|it| it.pointer(pointer) == Some(&value)))
    }

    /// Waits until the cloud has the edge's last match, and gives all that it has.
    fn settled(&self) -> Vec<String> {
        let last = self.edge.admin.get("/v1/matches?after=now").is(200)["next"].take();
        eventually(|| {
            let edges = self.ann().get("/v1/edges").is(200)["edges"].take();
            (edges.as_array()?.last()?["cursor"] == last).then_some(())
        });
        self.ann().get("/v1/matches?limit=100000").lines()
    }

    /// Runs a line of the shell in the cloud's folder between a kill and a start.
    fn restart_cloud(&mut self, line: &str) {
        self.link.down();
        self.cloud.kill();
        shell(&self.cloud, line);
        self.cloud.start_again();
        self.link.up(&self.cloud);
    }

    fn restart_edge(&mut self, line: &str) {
        self.edge.kill();
        shell(&self.edge, line);
        self.edge.start_again();
    }
}

const BACK_UP: &str = "cp -R data backup";
const RESTORE: &str = "rm -r data && cp -R backup data";

#[test]
fn offline_and_then_killed_on_both_sides_the_cloud_has_what_run_gives() {
    let (mut pair, agents) = (Pair::with_rules("", ""), ["a", "b", "c", "d", "e"]);
    pair.edge.admin.play(&traffic(&agents, 1..=100));
    let view = pair.once("/state", "failing");
    assert_eq!((&view["behind"], &view["last_contact"]), (&json!(500), &json!(null)));
    assert!(view["fault"].is_string() && view["next_try"].is_string(), "{view}");

    pair.link.lose_replies(3);
    pair.link.up(&pair.cloud);
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for round in 1..=8 {
        pair.edge.admin.play(&traffic(&agents, round * 100 + 1..=round * 100 + 100));
        std::thread::sleep(Duration::from_micros(random.random_range(0..100_000)));
        if round % 2 == 0 { pair.restart_edge(":") } else { pair.restart_cloud(":") }
    }
    assert!(pair.settled() == pair.edge.run(FAST, &traffic(&agents, 1..=900)));
    assert_eq!(pair.link.lose_replies(0), 0);
    assert_eq!(pair.once("/state", "ok")["behind"], 0);
    let listed = pair.ann().get("/v1/edges").is(200)["edges"][0].take();
    assert_eq!(
        [&listed["name"], &listed["missed"], &listed["repeats"]],
        [&json!("bus-7"), &json!(0), &json!(0)]
    );
    assert_eq!(pair.cloud.admin.get("/v1/edges").is(200), json!({"edges": []}));
    assert!(pair.cloud.admin.found("").is_empty());
}

#[test]
fn a_forwarded_match_wakes_followers_and_can_be_queried() {
    let pair = Pair::with_rules("", "");
    let mut follower = pair.ann().follow("envelope=true", "");
    pair.link.up(&pair.cloud);
    pair.edge.admin.play(&traffic(&["a", "b"], 1..=3));
    let on_board = pair.edge.admin.get("/v1/matches?envelope=true").lines();
    let expected = on_board[0].replacen(',', r#","edge":"bus-7","#, 1);
    assert_eq!(follower.event(), Some((1, expected)));
    pair.settled();
    assert_eq!(pair.ann().found("rule=fast&agent=b&from=2&box=0,0,2,9"), ["fast b 2"]);

    let mut evidence = pair.edge.admin.get("/v1/matches/4/events").is(200);
    assert_eq!(evidence["events"][0]["id"], "b");
    evidence["rules"] = FAST.into();
    assert_eq!(pair.ann().get("/v1/matches/4/events").is(200), evidence);
}

#[test]
fn matches_expire_on_board_only_once_they_are_forwarded() {
    let mut pair = Pair::with_rules("", "[keep]\nmatches = '0.2 s'");
    let other = pair.edge.admin.add_user("other", &["subscribe"], &["s"]).token;
    pair.edge.admin.with_token(&other).subscribe("r", FAST);
    pair.edge.admin.play(&traffic(&["a"], 1..=3));
    pair.restart_edge(":");
    let await_expiry = |it: &Client| eventually(|| it.found("").is_empty().then_some(()));
    await_expiry(&pair.edge.admin.with_token(&other));
    pair.link.up(&pair.cloud);
    assert_eq!(pair.settled().len(), 3);
    await_expiry(&pair.edge.admin);
}

#[test]
fn the_events_of_old_matches_stay_on_board_until_they_are_forwarded() {
    let keep = "[keep]\nevents = '0.1 s'\nmatches = '0.1 s'\n[streams]\ncheckpoint_every = '0.1 s'";
    let pair = Pair::with_rules("", keep);
    // Each match's part of the log is thinned in turn, by when those before are past `matches`.
    let mut second = 0;
    for agent in ["a", "b", "c"] {
        second += 100;
        pair.edge.admin.play(&traffic(&[agent], second..=second));
        eventually(|| {
            second += 1;
            pair.edge.admin.play(&format!("id,time,x,y,speed (m/s)\nslow,{second},0,0,1\n"));
            let kept = pair.edge.admin.ask("POST /v1/streams/s/backtest", FAST).is(200);
            (kept["total"] == 0).then_some(())
        });
    }
    pair.link.up(&pair.cloud);
    assert_eq!(pair.settled().len(), 3);
    let evidence = pair.ann().get("/v1/matches/1/events").is(200);
    assert_eq!(evidence["events"][0]["id"], "a", "{evidence}");
}

#[test]
fn an_edge_that_is_restored_or_wiped_loses_and_repeats_nothing() {
    let mut pair = Pair::with_rules("", "");
    pair.link.up(&pair.cloud);
    pair.edge.admin.play(&traffic(&["a"], 1..=2));
    pair.restart_edge(BACK_UP);
    pair.edge.admin.play(&traffic(&["a"], 3..=4));
    assert_eq!(pair.settled().len(), 4);

    // The cursors 3 and 4 come again, and only one of them stands for the same match.
    pair.link.down();
    pair.restart_edge(RESTORE);
    pair.edge.admin.play(&(traffic(&["b"], 3..=3) + "a,4,4,7,25\nb,5,5,7,25\n"));
    pair.link.up(&pair.cloud);
    pair.settled();
    let mut expected = vec!["fast a 1", "fast a 2", "fast a 3", "fast a 4", "fast b 3", "fast b 5"];
    assert_eq!(pair.ann().found(""), expected);

    pair.restart_edge("rm -r data");
    pair.edge.admin.token =
        pair.edge.printed.split_whitespace().find(|it| it.starts_with("ws_")).unwrap()[..67].into();
    pair.edge.admin.add_recorded_stream("s");
    pair.edge.admin.subscribe("r", FAST);
    pair.edge.admin.play(&traffic(&["b"], 5..=6));
    pair.settled();
    expected.push("fast b 6");
    assert_eq!(pair.ann().found(""), expected);
    let edges = pair.ann().get("/v1/edges").is(200)["edges"].take();
    assert_eq!([&edges[0]["repeats"], &edges[1]["repeats"]], [3, 1]);
}

#[test]
fn a_cloud_that_is_restored_gets_what_it_has_lost() {
    let mut pair = Pair::with_rules("", "");
    pair.link.up(&pair.cloud);
    pair.edge.admin.play(&traffic(&["a"], 1..=2));
    pair.settled();
    pair.restart_cloud(BACK_UP);
    pair.edge.admin.play(&traffic(&["a"], 3..=5));
    let all = pair.settled();
    pair.restart_cloud(RESTORE);
    assert_eq!((all.len(), pair.settled()), (5, all));
}

#[test]
fn batches_and_evidence_that_are_too_large_for_the_cloud_hold_up_no_match() {
    let pair = Pair::with_rules("[limits]\nbody_bytes = 3000", "");
    pair.edge
        .admin
        .subscribe("long", &format!("rule long each v{:4000}when v(speed > 30 m/s)", ""));
    pair.edge.admin.play(&(traffic(&["a"], 1..=30) + "z,31,31,7,35\na,32,32,7,25\n"));
    pair.link.up(&pair.cloud);
    let on_board = pair.edge.admin.get("/v1/matches").lines();
    assert_eq!((on_board.len(), pair.settled()), (33, on_board));
    let lost = |cursor| {
        pair.ann().get(&format!("/v1/matches/{cursor}/events")).is(200)["lost"].is_string()
    };
    assert_eq!((1..=33).filter(|&it| lost(it)).count(), 1);
    let schemas = pair.ann().get("/openapi.json").is(200)["components"]["schemas"].take();
    for field in ["rules", "lost"] {
        assert_eq!(schemas["Evidence"]["properties"][field]["type"], "string");
    }
}
