//! The live service: users, streams, subscriptions and event bases, over HTTP.
//!
//! Internal to Wayside: only the `wayside` crate is a stable interface.
//!
//! The `store` holds what is wanted, and the matches. Each `stream` has a thread that owns its log
//! and its net, and is brought in line with the store after any failure. `routes` only check who
//! asks, and translate.

mod accounts;
mod app;
mod backup;
mod brokers;
mod certificates;
mod cluster;
mod console;
mod courtesy;
mod demo;
mod edge;
mod evidence;
mod feeds;
mod folder;
mod listen;
mod metrics;
mod outbound;
mod outlets;
mod refusal;
mod rehearsal;
mod routes;
mod server;
mod settings;
mod store;
mod stream;
mod subscriptions;
mod times;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use backup::{back_up, download_backup, restore};
pub use cluster::Part;
pub use demo::demo;
pub use rehearsal::{Rehearsal, Script, rehearse};
pub use server::{Notice, serve};
pub use settings::Settings;

/// A request that panicked must not take all later ones with it. What lasts is in the store, whose
/// transactions roll back.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[allow(deprecated, reason = "the other provider needs a long build of C and assembly")]
fn cryptography() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Every TLS client and server of the process then uses it.
fn choose_cryptography() {
    // It fails only if one is chosen already, and that one will do.
    let _ = cryptography().install_default();
}

fn sha256(bytes: &[u8]) -> String {
    hex(&<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
