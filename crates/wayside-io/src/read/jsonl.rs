//! Splits JSON Lines into the same cells as CSV. Nested keys are named by their dotted paths.
//!
//! Values stay the text that they came as, so `1.50` and a 20-digit id lose nothing.

use std::borrow::Cow;
use std::fmt;

use foldhash::HashMap;
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, Visitor};
use serde_json::value::RawValue;
use wayside_model::batch::Span;
use wayside_model::number::{number_to_string, parse_number};
use wayside_model::suggest::{printable, quote};
use wayside_model::unit::{Dimension, Unit};

use super::names::{Name, Rank};
use super::options::{Role, UNKNOWN_SPEED};
use super::records::{Records, Respelt, span, without_ending};
use super::reject::Reject;
use crate::limits::DEEPEST_JSON;

/// Which key of a record fills a column.
#[derive(Clone, Debug)]
pub enum Key {
    /// In lower case.
    Path(String),
    /// Any usual name of a role that the sample did not show. If `converts`, a unit in that name
    /// is converted to the base unit.
    Late { role: Role, converts: bool },
}

#[derive(Deserialize)]
struct JsonText<'a>(#[serde(borrow)] Cow<'a, str>);

struct Members<'v, 'a> {
    path: &'v mut String,
    depth: usize,
    visit: &'v mut dyn FnMut(&str, Cow<'a, str>),
}

impl<'a> Visitor<'a> for Members<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut members: M) -> Result<(), M::Error> {
        let Members { path, depth, visit } = self;
        let parent = path.len();
        while let Some((JsonText(key), value)) = members.next_entry::<JsonText, &RawValue>()? {
            path.truncate(parent);
            path.push_str(&key);
            let value = value.get();
            match value.as_bytes().first() {
                Some(b'{') if depth == DEEPEST_JSON => {
                    return Err(Error::custom(format!(
                        "objects nest more than {DEEPEST_JSON} deep"
                    )));
                }
                Some(b'{') => {
                    path.push('.');
                    let inner = Members { path, depth: depth + 1, visit };
                    let mut parser = serde_json::Deserializer::from_str(value);
                    parser.deserialize_map(inner).map_err(|error| Error::custom(cause(&error)))?;
                }
                Some(b'"') if value.contains('\\') => {
                    let text = serde_json::from_str(value)
                        .map_err(|error| Error::custom(cause(&error)))?;
                    visit(path, Cow::Owned(text));
                }
                Some(b'"') => visit(path, Cow::Borrowed(&value[1..value.len() - 1])),
                Some(b'n') => visit(path, Cow::Borrowed(&value[..0])),
                // A GeoJSON position is the one array whose items have a known meaning.
                Some(b'[') if key == "coordinates" && !value[1..].contains(['[', '{', '"']) => {
                    for (item, name) in value[1..value.len() - 1].split(',').zip([".0", ".1", ".2"])
                    {
                        visit(&format!("{path}{name}"), Cow::Borrowed(item.trim()));
                    }
                }
                _ => visit(path, Cow::Borrowed(value)),
            }
        }
        Ok(())
    }
}

/// The message without its position, which counts from a piece of the input.
pub fn cause(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    printable(&cause.chars().take(120).collect::<String>())
}

/// Calls `visit` with the path and text of each value in `object`. A null is empty, and an array is
/// its JSON. Borrowed text is always a part of `object`. `path` is scratch space.
pub fn flatten<'a>(
    object: &'a str,
    path: &mut String,
    visit: &mut dyn FnMut(&str, Cow<'a, str>),
) -> Result<(), serde_json::Error> {
    path.clear();
    let mut parser = serde_json::Deserializer::from_str(object);
    parser.deserialize_map(Members { path, depth: 1, visit })?;
    parser.end()
}

/// A column that a path fills.
struct Target {
    column: usize,
    /// Of two keys in one record, the better name wins.
    rank: Rank,
    /// To convert from. One that is not known is kept as text, so that the value is reported.
    unit: Option<Result<Unit, String>>,
}

fn targets(path: &str, keys: &[Key]) -> Vec<Target> {
    let lower = path.to_lowercase();
    let has_late = keys.iter().any(|key| matches!(key, Key::Late { .. }));
    let name = Name::new(if has_late { path } else { "" });
    let target = |(column, key): (usize, &Key)| match *key {
        Key::Path(ref wanted) => {
            (*wanted == lower).then_some(Target { column, rank: Rank::Usual, unit: None })
        }
        Key::Late { role, converts } => {
            let fit = name.fit(role).filter(|fit| fit.rank < Rank::Foreign)?;
            let said = fit.unit.filter(|_| converts);
            let unit = said.map(|it| role.unit(&it).map_err(|_| it));
            Some(Target { column, rank: fit.rank, unit })
        }
    };
    keys.iter().enumerate().filter_map(target).collect()
}

/// Splits whole lines, with a column for each of `keys`.
pub fn split(mut chunk: String, first_line: u64, keys: &[Key]) -> Records {
    let text = chunk.as_bytes();
    let mut records = Records::new(keys.len(), memchr::memchr_iter(b'\n', text).count());
    let mut respelt = Respelt::after(&chunk);
    let mut known: HashMap<String, Vec<Target>> = HashMap::default();
    let (mut path, mut start) = (String::new(), 0);
    let mut row = vec![(Span::default(), Rank::Foreign); keys.len()];
    for (end, line) in memchr::memchr_iter(b'\n', text).zip(first_line..) {
        let record = without_ending(text, std::mem::replace(&mut start, end + 1), end);
        let object = &chunk[record.range()];
        if object.trim_ascii_start().is_empty() {
            continue;
        }
        row.fill((Span::default(), Rank::Foreign));
        let mut other_shape = None;
        let parsed = flatten(object, &mut path, &mut |path, value| {
            // This is GeoJSON's framing, not the kind of an agent.
            if path == "type" && value == "Feature" {
                return;
            }
            if path == "geometry.type" && value != "Point" {
                other_shape = Some(format!("its geometry is a {}, not a Point", quote(&value)));
            }
            let found = match known.get(path) {
                Some(found) => found,
                None => known.entry(path.into()).or_insert(targets(path, keys)),
            };
            for target in found {
                if value.is_empty() || target.rank > row[target.column].1 {
                    continue;
                }
                let cell = match (&target.unit, &value) {
                    (Some(Err(unit)), _) => respelt.add(&format!("{value} {unit}")),
                    (Some(Ok(unit)), _)
                        if unit.dimension == Dimension::SPEED
                            && parse_number(&value) == UNKNOWN_SPEED =>
                    {
                        respelt.add(&value)
                    }
                    (Some(Ok(unit)), _) => match unit.to_base(parse_number(&value)) {
                        number if number.is_finite() => respelt.add(&number_to_string(number)),
                        _ => respelt.add(&value),
                    },
                    (None, Cow::Owned(value)) => respelt.add(value),
                    (None, Cow::Borrowed(value)) => {
                        let offset = value.as_ptr().addr() - text.as_ptr().addr();
                        span(offset, offset + value.len())
                    }
                };
                row[target.column] = (cell, target.rank);
            }
        });
        match parsed {
            Ok(()) => {
                records
                    .columns
                    .iter_mut()
                    .zip(&row)
                    .for_each(|(cells, (cell, _))| cells.push(*cell));
                records.spans.push(record);
                records.lines.push(line);
                let reject = |reason| Reject { line, reason, record: object.into(), is_kept: true };
                records.rejects.extend(other_shape.map(reject));
            }
            Err(error) => {
                records.skip(line, object, format!("it is not a JSON object: {}", cause(&error)))
            }
        }
    }
    chunk.push_str(&respelt.text);
    records.text = chunk;
    records
}
