//! The one place that executes: it orders events, runs the shards on threads, and merges matches.
//!
//! Internal to Wayside: only the `wayside` crate is a stable interface.

#[cfg(feature = "cluster")]
pub mod cluster;
mod columns;
mod error;
mod feed;
mod inputs;
mod inspect;
mod intake;
pub mod live;
mod pool;
mod reading;
mod rules_file;
mod run;
mod sample;
mod sequencer;
mod sort;
mod warnings;

pub use columns::Remarks;
pub use error::RunError;
pub use inputs::Inputs;
pub use inspect::{Inspection, inspect};
pub use reading::Reading;
pub use rules_file::{Folder, read_rules};
pub use run::{MatchSink, Observer, Phase, Settings, Summary, run};
pub use sample::Sample;
pub use sequencer::Sequencer;
pub use warnings::{Warning, counted, engine_warnings, grouped};
