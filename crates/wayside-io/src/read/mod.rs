//! From bytes to batches of events, zones and tables.
//!
//! A `source` is unpacked by `packing`, and told by `recognise`. `encoding` makes text of it, `json`
//! and `parquet` respell it as JSON Lines and CSV, and `cutter` cuts it. `csv` and `jsonl` split a
//! chunk into the same `records`, which `decoder` parses by a `plan`, made once from a `sample`.
//!
//! A format that fixes what its values mean has a `translator` that makes the records itself, and
//! most of those are a `feed` of messages.

pub mod chunker;
pub mod counts;
pub mod decoder;
pub mod definitions;
pub mod input;
pub mod options;
pub mod packing;
pub mod piped;
pub mod ranges;
pub mod reject;
pub mod source;
pub mod table;
pub mod times;
pub mod zones;

mod archive;
mod cells;
mod clock_changes;
mod clues;
mod csv;
mod cutter;
mod dates;
mod decimal;
mod dialect;
mod encoding;
mod feed;
mod geojson;
mod gtfs;
mod json;
mod jsonl;
mod meter;
mod names;

#[cfg(feature = "parquet")]
mod parquet;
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
