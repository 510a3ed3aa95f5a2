//! What the programs in `examples/` share. Each takes `EVENTS [ZONES]`, and prints its count of
//! matches.
//!
//! They trust their input: six columns in a known order, small whole numbers as ids, and times
//! that never go back.

mod events;
mod zones;

pub use events::{Event, read_events};
pub use zones::{Grid, Zone, read_zones};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The command's argument at `position`, from 1.
pub fn argument(position: usize) -> Result<String> {
    Ok(std::env::args().nth(position).ok_or("usage: PROGRAM EVENTS [ZONES]")?)
}

/// A vehicle's entry in a table that is indexed by id.
pub fn entry<T: Default>(table: &mut Vec<T>, id: usize) -> &mut T {
    if id >= table.len() {
        table.resize_with(id + 1, T::default);
    }
    &mut table[id]
}
