//! V2X messages: SAE J2735 and ETSI.

use wayside_geo::geometry::Features;

use super::recognise::Open;

/// How to open an input that begins with these bytes, if it is in a binary format of this family.
pub fn of_bytes(_: &[u8]) -> Option<Open> {
    None
}

/// How to open a text that begins so, if it is in a format of this family.
pub fn of_text(_: &str) -> Option<Open> {
    None
}

/// How to open JSON with these first records, if it is in a format of this family.
pub fn of_json(_: &[&str]) -> Option<Open> {
    None
}

/// The stop lines of a whole, unpacked file, if it holds V2X messages.
pub fn zones(_: &[u8]) -> Option<Result<Features, String>> {
    None
}
