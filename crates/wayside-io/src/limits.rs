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
