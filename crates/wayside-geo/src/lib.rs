//! Cells and their relations, zones and their index, and distances.
//!
//! Internal to Wayside: only the `wayside` crate is a stable interface.

mod bounds;
pub mod cells;
pub mod geometry;
pub mod grid;
pub mod layer;
mod path;
mod raster;
pub mod shape;
pub mod space;
