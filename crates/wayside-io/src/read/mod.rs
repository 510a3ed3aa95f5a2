//! From bytes to batches of events, zones and tables.
//!
//! `encoding` makes text of the bytes, and `chunker` cuts it. `csv` and `jsonl` split a chunk into
//! the same `records`, which `decoder` parses by a `plan`. The plan is made once, from a `sample`.

pub mod chunker;
pub mod counts;
pub mod decoder;
pub mod input;
pub mod options;
pub mod reject;
pub mod table;
pub mod times;
pub mod zones;

mod cells;
mod csv;
mod dates;
mod decimal;
mod dialect;
mod encoding;
mod geojson;
mod jsonl;
mod names;
mod plan;
mod records;
mod roles;
mod sample;
