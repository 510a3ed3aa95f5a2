//! Kills the server under load. `WAYSIDE_KILLS` sets how often, and `WAYSIDE_SEED` the moments.

use std::thread;
use std::time::Duration;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::client::{Client, Reply};
use crate::process::Server;

const HEADER: &str = "id,time,x,y,speed (m/s)\n";
const ZONES: &str = "id,x,y\neast,100,0\nwest,-100,0\n";
const RULES: &str = r#"
zones yards from "yards.csv" buffer 60 m
rule fast each v when v(speed > 28 m/s) emit speed = v.speed
rule slow each v when v(speed < 10 m/s) for 2 s
rule braked each v when p: v() then v(speed < p.speed - 25 m/s) within 3 s
rule lost each v when v() then no v() within 3 s
rule arrived each v, y: yards when v(enters y)
"#;

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |it| it.parse().unwrap())
}

/// The rows of one second, of which some lag by a second, within the stream's lateness.
fn rows(seed: u64, second: u64) -> String {
    let mut random = ChaCha8Rng::seed_from_u64(seed << 32 | second);
    let mut rows = String::new();
    for agent in 0..40 {
        let time = 10 + second - agent % 2;
        let (x, speed) = (random.random_range(-200..200), random.random_range(0..30));
        if random.random_bool(0.7) {
            rows += &format!("v{agent},{time},{x},{agent},{speed}\n");
        }
    }
    rows
}

fn is_of_a_lost_cluster(reply: &Reply) -> bool {
    reply.status == 503 && reply.body.contains(" is lost")
}

/// Sends from `second` on until the server is gone, and gives the first that was not acknowledged.
pub fn send_until_gone(client: &Client, seed: u64, mut second: u64) -> u64 {
    while let Ok(reply) = client.attempt("POST /v1/streams/s/events", body(seed, second).as_bytes())
        && !is_of_a_lost_cluster(&reply)
    {
        assert_eq!(reply.is(200)["late"], 0);
        second += 1;
    }
    second
}

/// Another user, whose subscription is put, paused and activated until the server is gone.
pub fn meddle_until_gone(client: &Client) {
    for round in 0.. {
        let rules = format!("rule other each v when v(speed > {} m/s) for 2 s", 25 + round % 3);
        for (request, body) in [("PUT ", &*rules), ("POST /pause", ""), ("POST /activate", "")] {
            let request = request.replace(' ', " /v1/streams/s/rules/other");
            let Ok(reply) = client.attempt(&request, body.as_bytes()) else { return };
            assert!(reply.status < 300 || is_of_a_lost_cluster(&reply), "{reply:?}");
        }
    }
}

/// The request of one second.
pub fn body(seed: u64, second: u64) -> String {
    format!("{HEADER}{}", rows(seed, second))
}

/// Gives the stream `s` its rules. Returns the token of a user to meddle with.
pub fn set_up(admin: &Client) -> String {
    admin.ask("PUT /v1/streams/s", r#"{"clock": "recorded", "lateness": "2 s"}"#).is(201);
    admin.ask("PUT /v1/uploads/yards.csv", ZONES).is(201);
    admin.subscribe("r", RULES);
    admin.add_user("other", &["subscribe"], &["s"]).token
}

fn read_on(client: &Client, read: &mut Vec<String>) {
    loop {
        let lines = client.get(&format!("/v1/matches?after={}", read.len())).lines();
        if lines.is_empty() {
            return;
        }
        read.extend(lines);
    }
}

/// Sends on from `second`, and compares all matches, of which some are `read` already, with `run`.
pub fn finish_and_compare(server: &Server, seed: u64, second: u64, mut read: Vec<String>) {
    // However slow the machine, there is enough to compare.
    let last = second + 20;
    for second in second..=last {
        server.admin.send(&body(seed, second));
    }
    server.admin.ask("POST /v1/streams/s/seal", "").is(200);
    read_on(&server.admin, &mut read);

    std::fs::write(server.path("yards.csv"), ZONES).unwrap();
    let events = String::from_iter((0..=last).map(|second| rows(seed, second)));
    let expected = server.run(RULES, &format!("{HEADER}{events}"));
    for rule in ["fast", "slow", "braked", "lost", "arrived"] {
        assert!(expected.iter().any(|it| it.contains(rule)), "no match of {rule}");
    }
    assert_eq!(read.iter().zip(&expected).find(|(ours, theirs)| ours != theirs), None);
    assert_eq!(read.len(), expected.len());
    println!("{last} requests, {} matches", read.len());
}

#[test]
fn killed_at_random_moments_the_event_base_is_what_run_gives() {
    let (kills, seed) = (setting("WAYSIDE_KILLS", 10), setting("WAYSIDE_SEED", 1));
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut server = Server::start("[streams]\ncheckpoint_bytes = 20000");
    let other = set_up(&server.admin);
    let (mut second, mut read) = (0, Vec::new());
    for _ in 0..kills {
        let (sender, meddler) = (server.admin.clone(), server.admin.with_token(&other));
        thread::scope(|scope| {
            let sending = scope.spawn(move || send_until_gone(&sender, seed, second));
            scope.spawn(move || meddle_until_gone(&meddler));
            thread::sleep(Duration::from_micros(random.random_range(0..300_000)));
            server.kill();
            second = sending.join().unwrap();
        });
        server.start_again();
        read_on(&server.admin, &mut read);
    }
    finish_and_compare(&server, seed, second, read);
}
