//! Tests of reading and writing through the public interface.
#![allow(clippy::unwrap_used)]

mod clues;
mod columns;
mod common;
mod csv_properties;
mod files;
mod gtfs;
mod json_documents;
mod json_lines;
mod packing;
#[cfg(feature = "parquet")]
mod parquet;
mod realtime;
mod streams;
mod sumo;
mod times;
mod trackers;
mod v2x;
mod values;
mod writers;
mod zones;
