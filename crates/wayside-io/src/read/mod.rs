//! From bytes to batches of events, zones and tables.
//!
//! `encoding` makes text of the bytes, and `cutter` cuts it. `csv` and `jsonl` split a chunk into
//! the same `records`, which `decoder` parses by a `plan`. The plan is made once, from a `sample`.
//!
//! Any other format is told by `recognise`, and has a `translator` that makes the records itself.

pub mod chunker;
pub mod counts;
pub mod decoder;
pub mod definitions;
pub mod input;
pub mod options;
pub mod packing;
pub mod reject;
pub mod table;
pub mod times;
pub mod zones;

mod archive;
mod cells;
mod clock_changes;
mod csv;
mod cutter;
mod dates;
mod decimal;
mod dialect;
mod encoding;
mod feed;
mod geojson;
mod gtfs;
mod jsonl;
mod meter;
mod names;

mod plan;
mod realtime;
mod recognise;
mod records;
mod roles;
mod sample;
mod sumo;
mod trackers;
mod translator;
mod v2x;
mod xml;
