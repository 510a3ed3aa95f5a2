//! The server on several processes. Each restart is on another number of them.

mod others;
#[cfg(unix)]
mod uploads;

use std::fs;
use std::process::Stdio;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

pub use self::others::Others;
use self::others::hosts;
use crate::postgres::{Cluster as Postgres, run_again};
use crate::process::{ADMIN_TOKEN, Server, serve_command, signal};
use crate::{FAST, TRAFFIC};

/// Between them, these use all that a stream asks of its net.
const OTHER_TESTS: [&str; 6] =
    ["crashes::", "evidence::", "live::", "ruin::a_ruinous", "streams::", "subscriptions::"];

/// Each needs other shards in another way.
const SOCIAL: [&str; 6] = [
    "rule near each a, b when episode a(distance(b) < 60 m)",
    "rule far each a, b when a(n = 1 and distance(b) < 1500 m and b.n = 2)",
    "region yard = circle((500, 500), 300 m) rule crowd each v when v(enters yard) emit n = count(yard)",
    "rule relay each a, b when a(n = 3) then b(n = 4) within 2 s",
    "rule three each v when v(n = 3) rule again each v: three when v() then v() within 9 s",
    r#"zones z from "z.csv" buffer 200 m rule home each v, y: z when v(enters y) then no v(n = 5) within 3 s"#,
];

impl Server {
    /// With the stream `s`, as [`Server::recorded`].
    pub fn on_cluster(others: Others, settings: &str) -> Server {
        let server =
            Server::start_with(others, TempDir::new().unwrap(), settings, Some(ADMIN_TOKEN));
        server.admin.add_recorded_stream("s");
        server
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.path("log")).unwrap()
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_routes_and_the_kills_give_the_same_as_in_one_process() {
    run_again(&Postgres::new(), &OTHER_TESTS, &["WAYSIDE_TEST_CLUSTER"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn rules_that_change_while_it_runs_give_what_one_process_gives() {
    let postgres = Postgres::new();
    let settings = postgres.add("w") + "[streams]\ncheckpoint_bytes = 20000";
    let mut servers = [Server::recorded(""), Server::on_cluster(Others::some(), &settings)];
    for server in &mut servers {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        server.admin.ask("PUT /v1/uploads/z.csv", "id,x,y\nhome,200,200\n").is(201);
        let mut places =
            Vec::from_iter((0..80).map(|_| [(); 2].map(|()| random.random_range(0..1200))));
        for second in 0..60 {
            let mut rows = String::from("id,time,x,y,n\n");
            for (id, place) in places.iter_mut().enumerate() {
                *place = place.map(|it| it + random.random_range(-40..=40));
                if random.random_bool(0.6) {
                    rows += &format!(
                        "v{id},{second},{},{},{}\n",
                        place[0],
                        place[1],
                        random.random_range(0..20)
                    );
                }
            }
            server.admin.send(&rows);
            let index = random.random_range(0..SOCIAL.len());
            let route = format!("/v1/streams/s/rules/r{index}-{}", random.random_range(0..2));
            let method = if random.random_bool(0.8) { "PUT" } else { "DELETE" };
            let reply = server.admin.ask(&format!("{method} {route}"), SOCIAL[index]);
            assert!(reply.status < 300 || reply.status == 404, "{reply:?}");
            if second % 10 == 9 {
                server.kill();
                server.start_again();
            }
        }
    }
    let [alone, cluster] =
        servers.each_ref().map(|it| it.admin.get("/v1/matches?limit=100000").lines());
    for rule in ["near", "far", "crowd", "relay", "again", "home"] {
        assert!(alone.iter().any(|it| it.contains(&format!("\"{rule}\""))), "no match of {rule}");
    }
    assert_eq!(cluster.iter().zip(&alone).find(|(ours, theirs)| ours != theirs), None);
    assert_eq!(cluster.len(), alone.len());
    let [alone, cluster] = servers.map(|it| it.admin.get("/v1/streams/s/vehicles").is(200));
    assert_eq!(cluster, alone);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_signal_to_any_process_stops_all_and_a_silent_one_is_lost() {
    let postgres = Postgres::new();
    let mut server = Server::on_cluster(Others::some(), &postgres.add("w"));
    server.admin.subscribe("r", FAST);
    server.admin.send(TRAFFIC);
    signal(&server.others.children[1], "TERM");
    assert_eq!(server.wait(), [Some(0); 3]);
    assert!(server.path("data/streams/1/checkpoint").exists());

    server.others.peer_timeout = Some("3s");
    server.start_again();
    signal(&server.others.children[0], "STOP");
    server.admin.ask("POST /v1/streams/s/seal", "").refuses(503, "process 1 at");
    signal(&server.others.children[0], "CONT");
    assert_eq!(server.wait(), [Some(1); 2]);
    assert!(server.log().contains("is lost: nothing has come from it for 3 s"), "{}", server.log());

    server.others = Others::default();
    server.start_again();
    assert_eq!(server.admin.found(""), ["fast a 10", "fast b 20", "fast a 30"]);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_search_by_tile_is_paid_for() {
    let postgres = Postgres::new();
    let server = Server::on_cluster(
        Others::some(),
        &(postgres.add("w") + "[limits]\nwork_per_second = 200000"),
    );
    // Nobody is its lead, so only the tiles have work with it.
    server.admin.subscribe("r", "rule r each a, b when a(n = 1 and distance(b) < 200 m)");
    let rows = (0..1000).map(|it| format!("v{it},0,{},{},0\n", it % 40, it / 40));
    server.admin.play(&format!("id,time,x,y,n\n{}", String::from_iter(rows)));
    assert_eq!(server.admin.get("/v1/streams/s/rules/r").is(200)["state"], "stopped");
}

#[test]
fn processes_that_cannot_serve_together_all_say_why() {
    let remote = "database = 'postgres://127.0.0.1:1/none'\n";
    let broker = "[brokers.b]\nurl = 'kafka://127.0.0.1:1'";
    for (settings, threads, cause) in [
        (["", ""], "1", "keeps its event bases in PostgreSQL"),
        ([remote, ""], "2", "differ in `--threads` (1 and 2)"),
        ([remote, broker], "1", "differ in the names of their brokers (none and [b])"),
        ([remote, ""], "1", "is not the data folder that process 0 has"),
    ] {
        let (hosts, folders) = (hosts(2), [(); 2].map(|()| TempDir::new().unwrap()));
        let children = [0, 1].map(|process| {
            let folder = folders[process].path();
            fs::write(folder.join("wayside.toml"), settings[process]).unwrap();
            let mut command = serve_command(folder);
            command.args(["--hosts", &hosts, "--process", &process.to_string(), "--threads"]);
            command.arg(["1", threads][process]).stderr(Stdio::piped()).spawn().unwrap()
        });
        for output in children.map(|it| it.wait_with_output().unwrap()) {
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(output.status.code() == Some(2) && message.contains(cause), "{message}");
        }
    }
}
