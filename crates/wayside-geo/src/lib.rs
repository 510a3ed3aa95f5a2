//! Cells and their relations, zones and their index, distances, footprints and neighbours.
//!
//! Internal to Wayside: only the `wayside` crate is a stable interface.

pub mod approach;
mod bounds;
pub mod cells;
pub mod crowd;
pub mod encounter;
pub mod footprint;
pub mod geometry;
pub mod grid;
pub mod layer;
mod outline;
mod path;
mod raster;
pub mod sector;
pub mod shape;
pub mod space;
pub mod sun;
