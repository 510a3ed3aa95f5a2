//! Time, units, events, column batches and matches.
//!
//! Internal to Wayside: only the `wayside` crate is a stable interface.

pub mod batch;
pub mod event;
pub mod hash;
pub mod id;
pub mod location;
pub mod matches;
pub mod number;
pub mod schema;
pub mod sheet;
pub mod suggest;
pub mod terse;
pub mod time;
pub mod time_text;
pub mod unit;
pub mod value;
pub mod vectors;

/// Text that is cheap to clone, and needs no allocation up to 23 bytes.
pub type Text = smol_str::SmolStr;
