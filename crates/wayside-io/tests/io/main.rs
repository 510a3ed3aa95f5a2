//! Tests of reading and writing through the public interface.
#![allow(clippy::unwrap_used)]

mod columns;
mod common;
mod csv_properties;
mod files;
mod json_lines;
mod streams;
mod sumo;
mod times;
mod values;
mod writers;
mod zones;
