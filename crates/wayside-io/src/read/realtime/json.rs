//! Reads snapshots in JSON, whatever the style of their keys.
//!
//! A snapshot is held whole, because its header may come after its entities.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use memchr::{memchr_iter, memchr2};
use serde_json::value::RawValue;

use super::entity::{Entity, VALUES, Vehicles, letters, outline};
use super::intake::Intake;
use crate::ReadError;
use crate::read::encoding::to_text;
use crate::read::feed::{Events, Feed, Record, Step, of_feed};
use crate::read::jsonl::{cause, flatten};
use crate::read::options::ReadOptions;
use crate::read::recognise::{Found, Opened};

/// The most bytes in one snapshot. `docs/feeds.md` states it.
const LARGEST_SNAPSHOT: usize = 256 << 20;

/// How much of a snapshot is looked at to tell the format, or is kept in the rejects.
const OPENING: usize = 4096;

/// No standard path is this long, and only its start is looked at.
const LONGEST_PATH: usize = 100;

/// No object inside a snapshot begins with one of these.
const FIRST_KEYS: [&[u8]; 3] = [b"\"header\"", b"\"entity\"", b"\"entities\""];

/// Whether the text after a `{` is that of a snapshot. `None` until enough of it has arrived.
fn opens_snapshot(inside: &[u8]) -> Option<bool> {
    let key = inside.trim_ascii_start();
    let agrees = |wanted: &&[u8]| key.iter().zip(*wanted).all(|(a, b)| a.eq_ignore_ascii_case(b));
    match FIRST_KEYS.into_iter().find(agrees) {
        Some(wanted) if key.len() >= wanted.len() => Some(true),
        Some(_) if inside.len() < OPENING => None,
        _ => Some(false),
    }
}

/// JSON Lines with one entity in each record, rather than a list of them, is plain JSON.
pub fn is_feed(head: &[u8]) -> bool {
    let head = head.trim_ascii_start();
    let object = head.strip_prefix(b"[").unwrap_or(head).trim_ascii_start();
    if object.strip_prefix(b"{").and_then(opens_snapshot) != Some(true) {
        return false;
    }
    let opening = String::from_utf8_lossy(&object[..object.len().min(OPENING)]);
    let text: String = letters(&opening).filter(|it| !it.is_whitespace()).collect();
    let has = |part: &str| text.contains(part);
    let has_list = has("\"entity\":[") || has("\"entities\":[");
    match has("\"gtfsrealtimeversion\":") {
        true => has_list || !(has("\"entity") || has("\"vehicle")),
        false => {
            has_list && ["\"vehicle\":{", "\"tripupdate\":{", "\"alert\":{"].into_iter().any(has)
        }
    }
}

pub fn open(input: Opened, options: &ReadOptions) -> Result<Found, ReadError> {
    let feed = Snapshots {
        intake: Intake::new(input),
        vehicles: Vehicles::new(options),
        scan: Scan::default(),
        next_line: 1,
        text: String::new(),
        entities: VecDeque::new(),
    };
    Ok(of_feed(feed, outline("GTFS-Realtime in JSON")))
}

/// How far the search for the end of an object has come.
#[derive(Default)]
struct Scan {
    at: usize,
    depth: usize,
    is_in_string: bool,
}

impl Scan {
    /// The length of the object that `bytes` begin with. One that was cut off ends at the next.
    fn length(&mut self, bytes: &[u8]) -> Option<usize> {
        while let Some(&byte) = bytes.get(self.at) {
            match byte {
                b'{' if self.at > 0 && opens_snapshot(&bytes[self.at + 1..])? => {
                    return Some(self.at);
                }
                b'"' => self.is_in_string = !self.is_in_string,
                b'\\' if self.is_in_string => self.at += 1,
                b'{' if !self.is_in_string => self.depth += 1,
                b'}' if !self.is_in_string && self.depth == 1 => return Some(self.at + 1),
                b'}' if !self.is_in_string => self.depth -= 1,
                _ => {}
            }
            self.at += 1;
        }
        None
    }
}

struct Snapshots {
    intake: Intake,
    vehicles: Vehicles,
    scan: Scan,
    /// The line that the intake is at.
    next_line: u64,
    /// The snapshot that is being read, and the line and place of each entity that is left.
    text: String,
    entities: VecDeque<(u64, Range<usize>)>,
}

impl Feed for Snapshots {
    fn step(&mut self, events: &mut Events) -> Result<Step, ReadError> {
        if let Some((line, range)) = self.entities.pop_front() {
            let text = &self.text[range];
            match entity(text) {
                Ok(entity) => self.vehicles.add(&entity, line, events),
                Err(error) => {
                    let reason = format!("the entity cannot be read: {}", cause(&error));
                    events.skip(Record { line, text: opening(text) }, reason)
                }
            }
            return Ok(Step::More);
        }
        // A series may also be the items of an array.
        let is_between = |byte: &&u8| byte.is_ascii_whitespace() || b"[,]\x1e".contains(byte);
        self.take(self.intake.rest().iter().take_while(is_between).count());
        let (rest, has_ended) = (self.intake.rest(), self.intake.has_ended);
        let length = match rest.first() {
            None if has_ended => return self.vehicles.end(&self.intake.name),
            Some(b'{') => self.scan.length(rest),
            _ => memchr2(b'{', b'\n', &rest[..rest.len().min(OPENING)])
                .or((rest.len() >= OPENING).then_some(OPENING)),
        };
        if length.unwrap_or(rest.len()) > LARGEST_SNAPSHOT {
            let (line, limit) = (self.next_line, LARGEST_SNAPSHOT >> 20);
            let message =
                format!("the snapshot on line {line} is larger than the limit of {limit} MiB");
            return Err(ReadError::not_understood(&self.intake.name, message));
        }
        let Some(length) = length.or(has_ended.then_some(rest.len())) else {
            return self.intake.read_more(events);
        };
        let line = self.next_line;
        (self.text, self.scan) = (to_text(self.take(length)).0, Scan::default());
        if let Err(reason) = self.list_entities(line) {
            events.skip(Record { line, text: opening(&self.text) }, reason);
        }
        Ok(Step::More)
    }
}

impl Snapshots {
    fn take(&mut self, length: usize) -> Vec<u8> {
        let bytes = self.intake.rest()[..length].to_vec();
        self.next_line += memchr_iter(b'\n', &bytes).count() as u64;
        self.intake.advance(length);
        bytes
    }

    fn list_entities(&mut self, mut line: u64) -> Result<(), String> {
        let failed = |error: serde_json::Error| match error.is_eof() {
            true => "the snapshot is cut off".to_string(),
            false => format!("it is not a snapshot: {}", cause(&error)),
        };
        let members: BTreeMap<String, &RawValue> =
            serde_json::from_str(&self.text).map_err(failed)?;
        let member = |name: &str| {
            let found = members.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
            found.map(|(_, value)| value.get()).filter(|value| *value != "null")
        };
        let (header, list) = (member("header"), member("entity").or(member("entities")));
        if header.is_none() && list.is_none() {
            return Err("it is not a snapshot: it has no `header` and no `entity`".into());
        }
        self.vehicles.feed_time.clear();
        each_value(header.unwrap_or("{}"), |path, value| {
            if path == "timestamp" {
                self.vehicles.feed_time = value.into();
            }
        })
        .map_err(failed)?;
        let mut counted = 0;
        for entity in
            serde_json::from_str::<Vec<&RawValue>>(list.unwrap_or("[]")).map_err(failed)?
        {
            let start = entity.get().as_ptr().addr() - self.text.as_ptr().addr();
            line += memchr_iter(b'\n', &self.text.as_bytes()[counted..start]).count() as u64;
            counted = start;
            self.entities.push_back((line, start..start + entity.get().len()));
        }
        Ok(())
    }
}

fn opening(text: &str) -> &str {
    text[..text.floor_char_boundary(OPENING)].trim_end()
}

/// Visits each value that is not null, with its path as in [`VALUES`].
fn each_value(object: &str, mut visit: impl FnMut(&str, &str)) -> Result<(), serde_json::Error> {
    let mut plain = String::new();
    flatten(object, &mut String::new(), &mut |path, value| {
        plain.clear();
        plain.extend(letters(&path[..path.floor_char_boundary(LONGEST_PATH)]));
        // JavaScript's library writes a 64-bit number as two halves.
        if !value.is_empty() {
            visit(plain.strip_suffix(".low").unwrap_or(&plain), &value);
        }
    })
}

fn entity(text: &str) -> Result<Entity, serde_json::Error> {
    let mut entity = Entity::default();
    each_value(text, |path, value| {
        match path.split('.').next() {
            Some("id") => entity.id = value.into(),
            Some("isdeleted") => entity.is_deleted = value == "true",
            Some("vehicle") => entity.has_vehicle = true,
            Some("tripupdate") => entity.has_trip_update = true,
            Some("alert") => entity.has_alert = true,
            _ => {}
        }
        if let Some((name, _)) = VALUES.iter().find(|(_, it)| *it == path) {
            let is_float = matches!(*name, "lon" | "lat" | "speed" | "heading");
            match is_float.then(|| spelt_out_float(value)).flatten() {
                Some(float) => entity.values.set(name, float),
                None => entity.values.set(name, value),
            };
        }
    })?;
    Ok(entity)
}

/// The 32-bit float that `text` gives with needless digits, as `4.099999904632568` gives 4.1.
/// A number that is more exact than any such float is left alone.
fn spelt_out_float(text: &str) -> Option<f32> {
    let number: f64 = text.parse().ok()?;
    let float = number as f32;
    // Nine digits tell any such float, so that is how many some libraries print.
    let in_nine_digits = format!("{float:.8e}").parse();
    (number == f64::from(float) || in_nine_digits == Ok(number)).then_some(float)
}
