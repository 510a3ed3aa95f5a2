//! GTFS-Realtime vehicle positions.

use super::recognise::Open;

/// How to open an input that begins with these bytes, if it is in a binary format of this family.
pub fn of_bytes(_: &[u8]) -> Option<Open> {
    None
}

/// How to open a text that begins so, if it is in a format of this family.
pub fn of_text(_: &str) -> Option<Open> {
    None
}
