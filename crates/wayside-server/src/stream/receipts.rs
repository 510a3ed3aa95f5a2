//! What became of a body's records: told to its sender, counted, and listed for later.

use serde::Serialize;
use tracing::warn;
use utoipa::ToSchema;
use wayside_runtime::live::{Receipt, SetAside, Verdict};

use super::Stream;
use crate::app::App;
use crate::store::Aside;
use crate::times::now;

const MOST_TOLD: usize = 20;
const MOST_CHARACTERS: usize = 1000;

#[derive(Serialize, ToSchema)]
pub struct Outcome {
    accepted: u64,
    /// The same events came lately, and nothing was added.
    repeat: bool,
    late: u64,
    future: u64,
    unreadable: u64,
    /// Values that could not be read, of events that were kept.
    garbled: u64,
    /// The first few of those four kinds.
    set_aside: Vec<Aside>,
}

impl Outcome {
    pub fn of(receipt: &Receipt) -> Outcome {
        Outcome {
            accepted: receipt.accepted,
            repeat: receipt.is_repeat,
            late: count(receipt, Verdict::Late),
            future: count(receipt, Verdict::Future),
            unreadable: count(receipt, Verdict::Unreadable),
            garbled: count(receipt, Verdict::Garbled),
            set_aside: receipt.set_aside.iter().take(MOST_TOLD).map(aside).collect(),
        }
    }
}

/// The sender is told in any case, so a failure to list records refuses nothing.
pub fn record(app: &App, stream: &Stream, sender: u64, receipt: &Receipt) {
    app.metrics.count_events(&stream.name, "accepted", receipt.accepted);
    // A feed fetches the records that are lacking, and then lists them.
    if receipt.set_aside.is_empty() || receipt.lacks_records {
        return;
    }
    for verdict in [Verdict::Late, Verdict::Future, Verdict::Unreadable, Verdict::Garbled] {
        app.metrics.count_events(&stream.name, name(verdict), count(receipt, verdict));
    }
    let keep = app.settings.keep.set_aside;
    let older = receipt.set_aside.len().saturating_sub(keep as usize);
    let records = Vec::from_iter(receipt.set_aside[older..].iter().map(aside));
    if let Err(error) = app.store.add_set_aside(stream.number, sender, now(), &records, keep) {
        warn!(stream = stream.name, %error, "cannot list what was set aside");
    }
}

fn count(receipt: &Receipt, verdict: Verdict) -> u64 {
    receipt.set_aside.iter().filter(|it| it.verdict == verdict).count() as u64
}

fn name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Late => "late",
        Verdict::Future => "future",
        Verdict::Unreadable => "unreadable",
        Verdict::Garbled => "garbled",
    }
}

fn aside(it: &SetAside) -> Aside {
    let record = it.record.chars().take(MOST_CHARACTERS).collect();
    Aside { line: it.line, verdict: name(it.verdict).into(), reason: it.reason.clone(), record }
}
