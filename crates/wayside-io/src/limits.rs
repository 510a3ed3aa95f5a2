//! The limits on input. `docs/input.md` states them for users.

/// The most bytes in one record of events.
pub const LONGEST_RECORD: usize = 1 << 20;

/// The most lines in one CSV record of events. A quote that stays open for longer is a mistake.
pub const MOST_LINES_IN_RECORD: usize = 100;

/// The most lines that may come before a header.
pub const MOST_TITLE_LINES: usize = 100;

/// The most columns in a CSV file, or different keys in the sample of a JSON Lines file.
pub const MOST_COLUMNS: usize = 4096;

/// The most levels of JSON objects in a record.
pub const DEEPEST_JSON: usize = 32;

/// The most bytes in a file of zones or a table, which are read whole.
pub const LARGEST_WHOLE_FILE: usize = 1 << 30;

/// How many times its own size a compressed file may unpack to. Deflate cannot pass 1,032.
pub const GREATEST_PACKING_RATIO: u64 = 2000;

/// How much any compressed file may unpack to, however small it is.
pub const ALWAYS_UNPACKED: u64 = 64 << 20;

/// How many times over a file may be compressed.
pub const DEEPEST_PACKING: usize = 3;
