//! One shard of a running net: events and time in, matches out.
//!
//! A pure state machine, with no clock, file or thread. Its driver cuts the ordered events into
//! [`Epoch`]s, and takes every [`Shard`] through each round of one epoch before the next, handing
//! over the [`Parcel`]s that they send each other. [`Ensemble`] is such a driver, on one thread.
//!
//! Internal to Wayside: only the `wayside` crate is a stable interface.

mod budget;
mod ensemble;
mod epoch;
mod events;
mod mask;
mod meter;
mod places;
mod plan;
mod shard;
mod snapshot;
mod stats;
mod tally;
mod token;

pub use budget::{Budget, Excess, Tenant};
pub use ensemble::Ensemble;
pub use epoch::{Epoch, FEW_EVENTS, Output, Parcel, Slice};
pub use events::{EARLY_EVENTS, TileCounts};
pub use meter::Meter;
pub use plan::{Options, Plan};
pub use shard::Shard;
pub use snapshot::{SnapshotError, deal_snapshot};
pub use stats::{SpeedDoubt, Stats};
