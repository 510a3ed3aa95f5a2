//! V2X messages: SAE J2735 and ETSI.
//!
//! A `source` cuts an input into records, and decodes each into a `message`: a `frame` from its
//! `bits`, and XML or JSON as a `tree`. Then `events` dates them by a `clock`, or `maps` gathers
//! their lanes for `stop_lines`.

mod binary;
mod bits;
mod bsm;
mod bsm_extras;
mod cam;
mod clock;
mod denm;
mod events;
mod frame;
mod map;
mod map_bits;
mod maps;
mod message;
mod source;
mod spat;
mod stop_lines;
mod text;
mod tree;
mod xer;

use self::frame::Family;
pub use self::maps::zones;
use self::source::Encoding;
use super::recognise::Open;

/// How many lines of hex may be a header, comments or damaged before the first frame.
const PATIENCE: usize = 20;

/// How to open an input that begins with these bytes, if it is in a binary format of this family.
pub fn of_bytes(head: &[u8]) -> Option<Open> {
    binary::family_of(head).map(|family| opener(Encoding::Binary(family)))
}

/// How to open a text that begins so, if it is in a format of this family.
pub fn of_text(head: &str) -> Option<Open> {
    encoding_of_text(head).map(opener)
}

/// How to open JSON with these first records, if it is in a format of this family.
pub fn of_json(records: &[&str]) -> Option<Open> {
    records.iter().any(|record| text::is_json(record)).then(|| opener(Encoding::Json))
}

fn encoding_of_text(head: &str) -> Option<Encoding> {
    let is_hex = || head.lines().take(PATIENCE).any(|line| text::is_hex(line.trim()));
    xer::is_in(head).then_some(Encoding::Xer).or_else(|| is_hex().then_some(Encoding::Hex))
}

fn opener(encoding: Encoding) -> Open {
    use Encoding::*;
    match encoding {
        Binary(Family::J2735) => |it, options| events::open(it, Binary(Family::J2735), options),
        Binary(Family::Etsi) => |it, options| events::open(it, Binary(Family::Etsi), options),
        Binary(_) => |it, options| events::open(it, Binary(Family::Networked), options),
        Hex => |it, options| events::open(it, Hex, options),
        Xer => |it, options| events::open(it, Xer, options),
        Json => |it, options| events::open(it, Json, options),
    }
}
