//! A stream that outlives its process: a log, checkpoints, and rules that change while it runs.
//!
//! The `judge` alone reads the time, and what it decides goes into the `log`. The `runner` obeys
//! the log and decides nothing, so a replay gives the matches of the live run. There is no thread
//! here: the caller brings the work and the time.

pub(crate) mod annex;
mod backtest;
pub(crate) mod blueprint;
mod checkpoint;
mod delivery;
pub(crate) mod durable;
mod entry;
mod evidence;
pub(crate) mod host;
mod judge;
mod kept;
mod log;
pub(crate) mod rows;
mod runner;
mod segment;
mod stream;
mod subscription;
pub(crate) mod waiting;
mod work;

pub use annex::{Annex, Spot, annex_segment};
pub use backtest::{Trial, audition, backtest, replay};
pub use blueprint::{Blueprint, Order};
pub use checkpoint::Draft;
pub use delivery::{Delivered, Delivery, Receipt, SetAside, Verdict};
pub use durable::sync_name;
pub use entry::{Form, Subscription};
pub use evidence::{Evidence, Keep, Occasion, evidence};
pub use judge::{Clock, Timing};
pub use runner::Stop;
pub use stream::{Fired, LiveStream, Status};
pub use subscription::{Compiled, Found};
pub use wayside_engine::Budget;
pub use work::Work;
