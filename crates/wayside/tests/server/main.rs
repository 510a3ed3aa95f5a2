//! Runs `wayside serve` on loopback, and uses it as its clients would.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod backup;
mod brokers;
mod client;
mod cluster;
mod console;
mod crashes;
mod demo;
mod edge;
mod event_base;
mod evidence;
mod feeds;
mod fixture;
#[cfg(target_os = "linux")]
mod full_disk;
mod limits;
mod live;
mod nets;
mod operation;
mod outlets;
mod postgres;
mod process;
mod ruin;
mod streams;
mod subscriptions;
mod tls;
mod users;

use std::time::{Duration, Instant};

/// With [`TRAFFIC`], it matches `a` at 10, `b` at 20 and `a` at 30.
const FAST: &str = "rule fast each v when v(speed > 20 m/s)";
const TRAFFIC: &str =
    "id,time,x,y,speed (m/s)\na,0,0,0,10\na,10,100,0,25\nb,20,0,500,30\na,30,600,0,25\n";

/// Waits for what another thread or process must bring about. The deadline only ends a failing test.
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
