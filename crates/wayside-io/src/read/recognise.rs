//! Tells the format of an input from how it begins, never from its name.

use std::io::{self, Read};

use encoding_rs::{Encoding, UTF_8};
use wayside_model::suggest::quote;

use super::cutter::{Cutter, too_long};
use super::definitions::Definitions;
use super::encoding::{Bytes, open_text, peek, put_back, read_some};
use super::input::Pace;
use super::options::ReadOptions;
use super::packing::{has_mark, unpack};
use super::plan::Plan;
use super::sample::Sample;
use super::translator::{Outline, Translator};
use super::xml::Xml;
use super::{realtime, sumo, trackers, v2x};
use crate::ReadError;
use crate::limits::LONGEST_RECORD;

/// How much of a stored input is looked at, unless its first records need more.
const SAMPLE_SIZE: usize = 256 << 10;
const LARGEST_SAMPLE: usize = 4 * LONGEST_RECORD;

/// How many unusable records a live stream may begin with.
const PATIENCE: usize = 20;

type OpenXml = fn(Xml, &ReadOptions) -> Result<Found, ReadError>;

/// The XML formats, by their root element.
const ROOTS: [(&str, OpenXml); 5] = [
    ("fcd-export", sumo::open_traffic),
    ("tlsStates", sumo::open_lights),
    ("routes", sumo::open_types),
    ("additional", sumo::open_types),
    ("add", sumo::open_types),
];

/// An input whose format is known, from its first byte.
pub struct Opened {
    /// What messages call it.
    pub name: String,
    /// Unpacked. In a format of text it is UTF-8 with `\n` line endings, and JSON has one object on
    /// each line if it was told by its records.
    pub reader: Bytes,
    pub pace: Pace,
}

pub type Open = fn(Opened, &ReadOptions) -> Result<Found, ReadError>;

pub enum Found {
    Plain(Box<Plain>),
    Translated(Box<dyn Translator>, Outline),
    Definitions(Definitions),
}

/// CSV or JSON Lines that means no more than it says.
pub struct Plain {
    pub cutter: Cutter,
    pub encoding: &'static Encoding,
    pub sample: Sample,
    pub plan: Plan,
}

pub fn recognise(
    name: &str,
    reader: Bytes,
    pace: Pace,
    options: &ReadOptions,
) -> Result<Found, ReadError> {
    let failed = |error| ReadError::io(name, error);
    let opened = |reader| Opened { name: name.into(), reader, pace };
    let is_enough =
        |head: &[u8], live: bool| head.len() >= SAMPLE_SIZE || (pace == Pace::Live && live);
    let (reader, _) = unpack(name, reader)?;
    let (head, reader) = peek(reader, |it| is_enough(it, has_mark(it))).map_err(failed)?;
    if let Some(open) = realtime::of_bytes(&head).or_else(|| v2x::of_bytes(&head)) {
        return open(opened(reader), options);
    }
    let (reader, encoding) = open_text(name, reader)?;
    let bytes_per_letter = if encoding == UTF_8 { 1 } else { 2 };
    let has_line = |head: &[u8]| head.trim_ascii_start().contains(&b'\n');
    let (head, mut reader) = peek(reader, |it| is_enough(it, has_line(it))).map_err(failed)?;
    if head.trim_ascii().is_empty() && head.len() < SAMPLE_SIZE {
        return Err(ReadError::Empty { input: name.into() });
    }
    let text = String::from_utf8_lossy(&head);
    if let Some(open) =
        [realtime::of_text, v2x::of_text, trackers::of_text].iter().find_map(|of| of(&text))
    {
        return open(opened(reader), options);
    }
    if is_xml(&head) {
        return open_xml(Xml::open(name, reader, pace, bytes_per_letter)?, options);
    }
    let records: Vec<&str> =
        text.lines().filter(|it| it.starts_with('{') && it.ends_with('}')).take(PATIENCE).collect();
    if let Some(open) = v2x::of_json(&records).or_else(|| trackers::of_json(&records)) {
        return open(opened(reader), options);
    }
    let (mut head, sample, plan) = take_sample(name, &mut reader, pace, options)?;
    head.drain(..sample.body.offset.min(head.len()));
    // A terminal would wait for a second end of input.
    let reader = put_back(head, if sample.is_whole { Box::new(io::empty()) } else { reader });
    let mut cutter = Cutter::new(name, reader, pace, sample.dialect, sample.body);
    cutter.bytes_per_letter = bytes_per_letter;
    match plan {
        Some(plan) => Ok(Found::Plain(Box::new(Plain { cutter, encoding, sample, plan }))),
        None => sumo::open_table(name, cutter, &sample, options),
    }
}

/// A `<` alone is not enough, since some programs write a header such as `<id>,<time>`.
fn is_xml(head: &[u8]) -> bool {
    let Some(tag) = head.trim_ascii_start().strip_prefix(b"<") else { return false };
    let name = tag.split(|byte| byte.is_ascii_whitespace() || b"/>".contains(byte)).next();
    let mut roots = ROOTS.iter().map(|(root, _)| *root).chain(["?xml", "gpx"]);
    tag.starts_with(b"!") || roots.any(|root| name == Some(root.as_bytes()))
}

fn open_xml(xml: Xml, options: &ReadOptions) -> Result<Found, ReadError> {
    match ROOTS.iter().find(|(root, _)| *root == xml.root()) {
        Some((_, open)) => open(xml, options),
        None => Err(xml.refuse(format!(
            "it is XML with the root {}; the XML that is read is SUMO's `fcd-export`, `tlsStates`, \
             `routes` and `additional`",
            quote(xml.root())
        ))),
    }
}

/// Reads until a plan can be made, and gives back all that it read. SUMO's CSV needs no plan.
fn take_sample(
    name: &str,
    reader: &mut Bytes,
    pace: Pace,
    options: &ReadOptions,
) -> Result<(Vec<u8>, Sample, Option<Plan>), ReadError> {
    let failed = |error| ReadError::io(name, error);
    let mut head = Vec::new();
    loop {
        let before = head.len();
        let has_ended = match pace {
            Pace::Live => !read_some(reader, &mut head).map_err(failed)?,
            Pace::Stored => {
                let more = before.max(SAMPLE_SIZE);
                reader.take(more as u64).read_to_end(&mut head).map_err(failed)? < more
            }
        };
        let mut lines = head.split(|&byte| byte == b'\n');
        if head.len() >= LONGEST_RECORD
            && let Some(index) = lines.position(|line| line.len() >= LONGEST_RECORD)
        {
            return Err(ReadError::not_understood(name, too_long(index as u64 + 1)));
        }
        if !has_ended && !head[before..].contains(&b'\n') {
            continue;
        }
        let is_last_try = has_ended || head.len() >= LARGEST_SAMPLE;
        let ended = [&head[..], if has_ended { b"\n" } else { b"" }].concat();
        let (doubt, seen) = match Sample::of(&ended, has_ended, !is_last_try, options) {
            Ok(sample) if sample.seen() == 0 && !is_last_try => continue,
            Ok(sample) if sumo::is_table(&sample) => return Ok((head, sample, None)),
            Ok(sample) => match Plan::make(&sample, options) {
                Ok(plan) => return Ok((head, sample, Some(plan))),
                Err(doubt) => (doubt, sample.seen()),
            },
            Err(doubt) => (doubt, memchr::memchr_iter(b'{', &head).count()),
        };
        if is_last_try || !doubt.may_pass || (pace == Pace::Live && seen >= PATIENCE) {
            return Err(ReadError::not_understood(name, doubt.message));
        }
    }
}
