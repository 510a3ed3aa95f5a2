//! Readers and writers.
//!
//! Internal to Wayside: only the `wayside` crate is a stable interface.
//!
//! [`Input`] looks at the start of a file and settles how to read it. A [`Chunker`] then cuts it
//! into whole records on one thread, and a [`Decoder`] turns each chunk into columns on any
//! thread. A [`MatchWriter`] prints the results.

mod error;
pub mod limits;
mod read;
mod write;

pub use error::ReadError;
pub use read::chunker::{Chunk, Chunker};
pub use read::counts::{Notes, ReadCounts};
pub use read::decoder::{Decoded, Decoder, Origins};
pub use read::definitions::Definitions;
pub use read::input::{Content, Input, Pace, RoleColumn};
pub use read::options::{ReadOptions, Role, UNKNOWN_SPEED, parse_encoding, parse_timezone};
pub use read::piped::DECODING_THREAD;
pub use read::ranges::Ranges;
pub use read::reject::{Reject, RejectWriter};
pub use read::source::Source;
pub use read::table::read_table;
pub use read::times::TimeFormat;
pub use read::zones::read_zones;
pub use write::{Format, MatchWriter};
