//! Spells small messages as the lines of a log, so that many can be read as one body.

use serde_json::value::RawValue;
use wayside_model::hash::{combine, hash_bytes};
use wayside_model::time::Time;

use crate::hex;
use crate::times::date_text;

/// A V2X frame has up to 16 KiB, and its envelope some more.
const LONGEST_PACKET: usize = 20 << 10;
/// The reader looks at no longer prefix of an NMEA sentence than 200 bytes.
const LONGEST_SOURCE: usize = 150;
/// In one message. Each may cost a reading of its own.
const MOST_PIECES: usize = 1000;

pub struct Message {
    /// Where it came from, with `/` between levels.
    pub topic: String,
    pub payload: Vec<u8>,
    pub received: Time,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    Json,
    Frame,
    Sentence,
    /// Of CSV with no header.
    Row,
}

pub struct Piece<'a> {
    pub message: usize,
    pub sort: Sort,
    /// Only pieces that agree in this are read together, so that an odd one cannot change how the
    /// others are read.
    pub shape: u64,
    pub line: String,
    /// As it came.
    pub bytes: &'a [u8],
}

pub enum Cut<'a> {
    Pieces(Vec<Piece<'a>>),
    /// It must be read as an input of its own.
    Whole,
    Refused(String),
}

pub fn cut(index: usize, message: &Message, no_header: bool) -> Cut<'_> {
    let Message { topic, payload, received } = message;
    let piece = |sort, shape, line, bytes| Piece { message: index, sort, shape, line, bytes };
    let frame = |hex: &str| {
        let line = format!("{} {hex}", date_text(*received));
        Cut::Pieces(vec![piece(Sort::Frame, 0, line, &payload[..])])
    };
    // J2735, ETSI, IEEE 1609.2 and GeoNetworking begin so, and no text does.
    if let [0..=3 | 0x11 | 0x12, ..] = payload[..] {
        return if payload.len() > LONGEST_PACKET { Cut::Whole } else { frame(&hex(payload)) };
    }
    let Ok(text) = str::from_utf8(payload).map(str::trim) else { return Cut::Whole };
    if text.starts_with('{') {
        let prefix = format!("{} {}", date_text(*received), plain(topic, &['{', '"']));
        let objects = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
        let objects = objects.enumerate().map(|(count, object)| {
            let object = object.ok().map(RawValue::get).filter(|it| it.starts_with('{'))?;
            let line = format!("{prefix} {}", object.replace(['\n', '\r'], " "));
            (count < MOST_PIECES)
                .then(|| piece(Sort::Json, shape_of_json(object), line, object.as_bytes()))
        });
        objects.collect::<Option<_>>().map_or(Cut::Whole, Cut::Pieces)
    } else if text.starts_with(['$', '!', '\\']) {
        let source = plain(topic, &['{', '"', '<', '\\', ',', '*', '$', '!']);
        let lines = text.split(['\n', '\r']).map(str::trim).filter(|it| !it.is_empty());
        if source.len() > LONGEST_SOURCE || lines.clone().count() > MOST_PIECES {
            return Cut::Refused(format!(
                "NMEA may have {MOST_PIECES} lines in a message, and a topic of {LONGEST_SOURCE} bytes"
            ));
        }
        let shape = hash_bytes(topic.as_bytes());
        let sentences =
            lines.map(|it| piece(Sort::Sentence, shape, tagged(it, &source), it.as_bytes()));
        Cut::Pieces(sentences.collect())
    } else if text.len() <= 2 * LONGEST_PACKET && text.bytes().all(|it| it.is_ascii_hexdigit()) {
        frame(text)
    } else if no_header && !text.contains(['\n', '\r', '"', '<', '[']) {
        let separators = text.matches([',', ';', '\t', '|']).map(|it| hash_bytes(it.as_bytes()));
        let shape = separators.fold(0, combine);
        Cut::Pieces(vec![piece(Sort::Row, shape, text.into(), text.as_bytes())])
    } else {
        Cut::Whole
    }
}

/// A sentence with a tag block that names its source, unless it has one.
fn tagged(line: &str, source: &str) -> String {
    let (tags, sentence) = line.split_at(line.find(['$', '!']).unwrap_or(0));
    match tags.split([',', '\\']).any(|it| it.starts_with("s:")) {
        true => line.into(),
        false => format!("{tags}\\s:{source}\\{sentence}"),
    }
}

/// Without what would end it in a line.
fn plain(topic: &str, marks: &[char]) -> String {
    topic.replace(|it: char| it.is_control() || marks.contains(&it), "_")
}

/// A hash of the keys of sound JSON, each with its depth and whether its value is text.
fn shape_of_json(json: &str) -> u64 {
    let (mut keys, mut depth, mut rest) = (Vec::new(), 0_u64, json.as_bytes());
    while let Some((byte, after)) = rest.split_first() {
        rest = after;
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b'"' => {
                let mut length = 0;
                while let Some(&byte) = after.get(length).filter(|&&it| it != b'"') {
                    length += if byte == b'\\' { 2 } else { 1 };
                }
                rest = after.get(length + 1..).unwrap_or_default().trim_ascii_start();
                if let Some(value) = rest.strip_prefix(b":") {
                    let is_text = value.trim_ascii_start().starts_with(b"\"");
                    keys.push(combine(
                        hash_bytes(&after[..length]),
                        2 * depth + u64::from(is_text),
                    ));
                }
            }
            _ => {}
        }
    }
    keys.sort_unstable();
    keys.dedup();
    keys.into_iter().fold(0, combine)
}
