//! Tells the format of an input from how it begins, never from its name.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs::Encoding;
use wayside_model::suggest::quote;

use super::cutter::{Cutter, too_long};
use super::definitions::Definitions;
use super::encoding::{Bytes, lossy, open_text, peek, put_back, read_some};
use super::input::Pace;
use super::json::{self, Shape};
use super::meter::Meter;
use super::options::{ReadOptions, Role};
use super::packing::{Packing, has_mark, unpack};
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
const ROOTS: [(&str, OpenXml); 6] = [
    ("gpx", trackers::open_gpx),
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
    pub sample: Sample,
    pub plan: Plan,
}

/// How an input was saved, apart from what it holds.
pub struct Saved {
    pub packings: Vec<Packing>,
    /// `None` for a binary format.
    pub encoding: Option<&'static Encoding>,
    /// What it was before it was respelt as CSV or JSON Lines.
    pub form: Option<&'static str>,
    pub meter: Meter,
}

/// `path` is the file on disk that holds it, if any does.
pub fn recognise(
    mut input: Opened,
    path: Option<&Path>,
    options: &ReadOptions,
) -> Result<(Found, Saved), ReadError> {
    let meter = Meter::default();
    let packings;
    (input.reader, packings) = unpack(&input.name, meter.count(input.reader))?;
    let mut saved = Saved { packings, encoding: None, form: None, meter };
    let head = input.peek(has_mark)?;
    let found = if head.starts_with(b"PAR1") && !head.get(4).is_some_and(u8::is_ascii_graphic) {
        saved.form = Some("Parquet");
        open_parquet(input, path, &saved.meter, options)?
    } else if let Some(open) = realtime::of_bytes(&head).or_else(|| v2x::of_bytes(&head)) {
        open(input, options)?
    } else {
        open_as_text(input, &mut saved, options)?
    };
    Ok((found, saved))
}

impl Opened {
    /// A sample of a stored input. Of a live one, only as much as `is_enough`.
    fn peek(&mut self, is_enough: impl Fn(&[u8]) -> bool) -> Result<Vec<u8>, ReadError> {
        let is_live = self.pace == Pace::Live;
        let is_enough = |head: &[u8]| {
            head.len() > LONGEST_RECORD
                || ((is_live || head.len() >= SAMPLE_SIZE) && is_enough(head))
        };
        let reader = std::mem::replace(&mut self.reader, Box::new(io::empty()));
        let head;
        (head, self.reader) =
            peek(reader, is_enough).map_err(|it| ReadError::io(&self.name, it))?;
        Ok(head)
    }
}

#[cfg(feature = "parquet")]
fn open_parquet(
    input: Opened,
    path: Option<&Path>,
    meter: &Meter,
    options: &ReadOptions,
) -> Result<Found, ReadError> {
    let Opened { name, reader, .. } = input;
    let reader = super::parquet::to_csv(&name, reader, path, meter.clone());
    let reader = reader.map_err(|error| ReadError::io(&name, error))?;
    let options = ReadOptions { no_header: false, ..options.clone() };
    open_plain(Opened { name, reader, pace: Pace::Stored }, false, &options)
}

#[cfg(not(feature = "parquet"))]
fn open_parquet(
    input: Opened,
    _: Option<&Path>,
    _: &Meter,
    _: &ReadOptions,
) -> Result<Found, ReadError> {
    let message = "it is Parquet, and this build lacks the feature `parquet`";
    Err(ReadError::not_understood(&input.name, message))
}

fn open_as_text(
    mut input: Opened,
    saved: &mut Saved,
    options: &ReadOptions,
) -> Result<Found, ReadError> {
    let encoding;
    (input.reader, encoding) = open_text(&input.name, input.reader, options.encoding)?;
    saved.encoding = Some(encoding);
    let head = input.peek(|it| it.trim_ascii_start().contains(&b'\n') && json::is_telling(it))?;
    match head.len() {
        _ if !head.trim_ascii().is_empty() => {}
        ..=LONGEST_RECORD => return Err(ReadError::Empty { input: input.name }),
        _ => {
            let message =
                format!("it begins with more than {} MiB of blank space", LONGEST_RECORD >> 20);
            return Err(ReadError::not_understood(&input.name, message));
        }
    }
    let text = lossy(&head);
    if let Some(open) =
        [realtime::of_text, v2x::of_text, trackers::of_text].iter().find_map(|of| of(&text))
    {
        return open(input, options);
    }
    if is_xml(&head) {
        return open_xml(Xml::open(&input.name, input.reader, input.pace)?, options);
    }
    let Some(shape) = Shape::of(&text, options) else { return open_plain(input, false, options) };
    let lines = shape.first_lines(&text);
    let is_whole = |line: &&str| line.starts_with('{') && line.ends_with('}');
    let records: Vec<&str> = lines.lines().map(str::trim).filter(is_whole).take(PATIENCE).collect();
    // These formats leave nothing to settle, so whoever names a column wants the keys as they are.
    let is_plain = options.columns.iter().any(|it| it.0 != Role::Kind) || !options.units.is_empty();
    let format = || v2x::of_json(&records).or_else(|| trackers::of_json(&records));
    if let Some(open) = (!is_plain).then(format).flatten() {
        return open(Opened { reader: shape.to_lines(input.reader), ..input }, options);
    }
    let shape = shape.unwrapped(&text, options);
    saved.form = Some(shape.name());
    let mut found =
        open_plain(Opened { reader: shape.to_lines(input.reader), ..input }, true, options)?;
    if let Found::Plain(plain) = &mut found {
        plain.plan.has_receipts = shape == Shape::Log;
    }
    Ok(found)
}

fn open_plain(input: Opened, is_json: bool, options: &ReadOptions) -> Result<Found, ReadError> {
    let Opened { name, mut reader, pace } = input;
    let (mut head, sample, plan) = take_sample(&name, &mut reader, pace, is_json, options)?;
    head.drain(..sample.body.offset.min(head.len()));
    // A terminal would wait for a second end of input.
    let reader = put_back(head, if sample.is_whole { Box::new(io::empty()) } else { reader });
    let cutter = Cutter::new(&name, reader, pace, sample.dialect, sample.body);
    match plan {
        Some(plan) => Ok(Found::Plain(Box::new(Plain { cutter, sample, plan }))),
        None => sumo::open_table(&name, cutter, &sample, options),
    }
}

/// A `<` alone is not enough, since some programs write a header such as `<id>,<time>`.
fn is_xml(head: &[u8]) -> bool {
    let Some(tag) = head.trim_ascii_start().strip_prefix(b"<") else { return false };
    let name = tag.split(|byte| byte.is_ascii_whitespace() || b"/>".contains(byte)).next();
    let mut roots = ROOTS.iter().map(|(root, _)| *root).chain(["?xml"]);
    tag.starts_with(b"!") || roots.any(|root| name == Some(root.as_bytes()))
}

fn open_xml(xml: Xml, options: &ReadOptions) -> Result<Found, ReadError> {
    match ROOTS.iter().find(|(root, _)| *root == xml.root()) {
        Some((_, open)) => open(xml, options),
        None => Err(xml.refuse(format!(
            "it is XML with the root {}; the XML that is read is GPX, J2735's XER, and SUMO's \
             `fcd-export`, `tlsStates`, `routes` and `additional`",
            quote(xml.root())
        ))),
    }
}

/// Reads until a plan can be made, and gives back all that it read. SUMO's CSV needs no plan.
fn take_sample(
    name: &str,
    reader: &mut Bytes,
    pace: Pace,
    is_json: bool,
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
        if has_ended && head.trim_ascii().is_empty() {
            return Err(ReadError::Empty { input: name.into() });
        }
        // A stream that is joined midway shows only on its second line that it is JSON.
        let is_json = is_json || Shape::of(&lossy(&ended), options) == Some(Shape::Lines);
        let (doubt, seen) = match Sample::of(&ended, is_json, has_ended, !is_last_try, options) {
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
