//! GTFS-Realtime vehicle positions.
//!
//! `protobuf` and `json` each cut a series of snapshots into entities, and `entity` makes the same
//! events of both.

mod entity;
mod intake;
mod json;
mod messages;
mod protobuf;

use super::recognise::Open;
use crate::ReadError;

/// How to open an input that begins with these bytes, if it is in a binary format of this family.
pub fn of_bytes(head: &[u8]) -> Option<Open> {
    if protobuf::begins_snapshot(head) {
        return Some(protobuf::open);
    }
    // Text is not settled until a line ends, and a stream of JSON snapshots may never end one.
    json::is_feed(head).then_some(json::open)
}

/// How to open a text that begins so, if it is in a format of this family.
pub fn of_text(head: &str) -> Option<Open> {
    if json::is_feed(head.as_bytes()) {
        return Some(json::open);
    }
    let inside = head.trim_start().strip_prefix("header")?.trim_start().strip_prefix('{')?;
    inside.trim_start().starts_with("gtfs_realtime_version:").then_some(|input, _| {
        let message = "it is GTFS-Realtime printed as text; save the feed as protobuf or JSON";
        Err(ReadError::not_understood(&input.name, message))
    })
}
