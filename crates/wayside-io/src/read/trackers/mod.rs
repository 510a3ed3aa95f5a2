//! What GPS receivers and tracking apps write.

use super::recognise::Open;

/// How to open a text that begins so, if it is in a format of this family.
pub fn of_text(_: &str) -> Option<Open> {
    None
}

/// How to open JSON with these first records, if it is in a format of this family.
pub fn of_json(_: &[&str]) -> Option<Open> {
    None
}
