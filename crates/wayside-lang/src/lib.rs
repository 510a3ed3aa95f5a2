//! Both notations to a checked [`program::Program`], and that to a coloured, timed [`net::Net`].
//!
//! Internal to Wayside: only the `wayside` crate is a stable interface.

pub mod calendar;
mod check;
pub mod diagnostic;
pub mod diagram;
pub mod expr;
mod layout;
pub mod library;
pub mod markup;
pub mod net;
pub mod probe;
pub mod program;
mod syntax;
pub mod table;
pub mod term;
pub mod why;
pub mod wording;

pub use check::{Files, NoFiles, atlas, compile, compile_worded, unparsed, words};

/// A hash that names a thing by its content, the same on every machine.
pub fn content_hash(content: &impl serde::Serialize) -> u128 {
    // Only a sequence of unknown length can fail, and no type here writes one.
    let bytes = postcard::to_extend(content, Vec::with_capacity(256));
    xxhash_rust::xxh3::xxh3_128(&bytes.unwrap_or_default())
}
