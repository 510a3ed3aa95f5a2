//! Gathers the MAPs of a file, which may repeat them among other messages, as zones.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use jiff::tz::TimeZone;
use wayside_geo::geometry::{Feature, Features};
use wayside_model::suggest::list;

use super::map::Junction;
use super::message::Message;
use super::source::{Encoding, Next, Source};
use super::{PATIENCE, binary, encoding_of_text, stop_lines, text};
use crate::limits::LONGEST_RECORD;
use crate::read::encoding::{Bytes, open_text};
use crate::read::json::Shape;
use crate::read::recognise::Opened;
use crate::{Pace, ReadError, ReadOptions};

/// The stop lines of a whole, unpacked file, if it holds V2X messages.
pub fn zones(file: &[u8]) -> Option<Result<Features, String>> {
    let (reader, encoding) = open(file)?;
    let input = Opened { name: String::new(), reader, pace: Pace::Stored };
    Some(read(Source::new(input, encoding, TimeZone::UTC)))
}

fn open(file: &[u8]) -> Option<(Bytes, Encoding)> {
    let bytes = |bytes: &[u8]| -> Bytes { Box::new(Cursor::new(bytes.to_vec())) };
    let text = |part| Some(open_text("", bytes(part), None).ok()?.0);
    let start = &file[..file.len().min(2 * LONGEST_RECORD)];
    if let Some(family) = binary::family_of(start) {
        return Some((bytes(file), Encoding::Binary(family)));
    }
    let mut head = Vec::new();
    text(start)?.read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    if let Some(encoding) = encoding_of_text(&head) {
        return Some((text(file)?, encoding));
    }
    let shape = Shape::of(&head, &ReadOptions::default()).filter(|_| text::may_be_json(&head))?;
    let is_ours = shape.first_lines(&head).lines().take(PATIENCE).any(text::is_json);
    is_ours.then(|| Some((shape.to_lines(text(file)?), Encoding::Json)))?
}

fn read(mut source: Source) -> Result<Features, String> {
    let mut latest: BTreeMap<String, BTreeMap<Option<i64>, Junction>> = BTreeMap::new();
    let (mut damage, mut has_repeats) = (None, false);
    while let Next::Record(record) = source.next(true).map_err(|error| match error {
        ReadError::NotUnderstood { message, .. } => message,
        other => other.to_string(),
    })? {
        match record.map(|received| received.message) {
            Ok(Message::Map(junctions)) => {
                for junction in junctions {
                    let layers = latest.entry(junction.name.clone()).or_default();
                    has_repeats |= layers.insert(junction.layer, junction).is_some();
                }
            }
            Ok(_) => {}
            Err(reason) => _ = damage.get_or_insert(format!("line {}: {reason}", source.line)),
        }
    }
    // What was damaged may have been a MAP, and only a log that repeats them has another.
    if let Some(damage) = damage.take_if(|_| !has_repeats) {
        return Err(damage);
    }
    if latest.is_empty() {
        return Err("it has V2X messages, and no MAP of an intersection to give stop lines".into());
    }
    let mut features = Vec::new();
    for layers in latest.values() {
        features.extend(stop_lines::of_layers(&layers.values().collect::<Vec<_>>())?);
    }
    if features.is_empty() {
        let lanes: usize =
            latest.values().flat_map(|it| it.values()).map(|it| it.lanes.len()).sum();
        return Err(format!(
            "its MAPs have no stop line: of the lanes of {} ({lanes} in all), none leads vehicles, \
             bicycles or trams inwards",
            list(latest.keys().map(String::as_str))
        ));
    }
    let passed_over =
        damage.map(|first| format!("damaged records are passed over; the first is on {first}"));
    let warnings = passed_over.into_iter().chain(unwatched(&features)).collect();
    Ok(Features { features, says_degrees: true, warnings })
}

fn unwatched(lines: &[Feature]) -> Option<String> {
    let has = |line: &Feature, name: &str| {
        line.properties.iter().any(|it| it.0 == name && !it.1.is_empty())
    };
    let unwatched = lines.iter().filter(|line| has(line, "signals") && !has(line, "signal"));
    let ids = list(unwatched.filter_map(|line| line.id.as_deref()));
    (!ids.is_empty()).then(|| {
        format!(
            "these lanes have several signal groups, or are not one-way lanes for vehicles, so they \
             have no `signal` for the ready rules to watch: {ids}"
        )
    })
}
