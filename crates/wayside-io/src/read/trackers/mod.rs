//! What GPS receivers and tracking apps write.

mod gpx;
mod nmea;
mod owntracks;
mod traccar;

use std::path::Path;

use wayside_model::number::parse_number;
use wayside_model::schema::PlaceForm;

pub use self::gpx::of_xml as open_gpx;
use super::feed::Fields;
use super::jsonl::{cause, flatten};
use super::options::{Role, UNKNOWN_SPEED};
use super::recognise::Open;
use super::times::TimeFormat;
use super::translator::Outline;
use crate::limits::LONGEST_RECORD;

/// Metres in the units that are counted by the hour.
const NAUTICAL_MILE: f64 = 1852.0;
const KILOMETRE: f64 = 1000.0;

const PACKED_ENDINGS: [&str; 4] = ["gz", "zst", "bz2", "zip"];

/// How to open a text that begins so, if it is in a format of this family.
pub fn of_text(head: &str) -> Option<Open> {
    if gpx::is_gpx(head) {
        return Some(gpx::open);
    }
    nmea::is_log(head).then_some(nmea::open)
}

/// How to open JSON with these first records, if it is in a format of this family.
pub fn of_json(records: &[&str]) -> Option<Open> {
    let holds_for_most = |mark: &str, test: fn(&Fields) -> bool| {
        let marked = records.iter().filter(|record| record.contains(mark));
        marked.filter(|record| values(record).is_ok_and(|it| test(&it))).count() * 2 > records.len()
    };
    if holds_for_most("\"_type\"", owntracks::is_message) {
        return Some(owntracks::open);
    }
    holds_for_most("\"deviceId\"", traccar::is_message).then_some(traccar::open)
}

fn outline(format: &'static str, fields: &[&str]) -> Outline {
    Outline {
        format,
        place: PlaceForm::Degrees,
        roles: vec![Role::Id, Role::Time, Role::Lon, Role::Lat, Role::Speed, Role::Heading],
        fields: fields.iter().map(|name| name.to_string()).collect(),
        is_open: true,
        time_format: TimeFormat::dates(),
    }
}

/// The name of an input without its folders and endings, for an agent that has no other.
fn stem(input: &str) -> String {
    let mut path = Path::new(input);
    if path.extension().is_some_and(|it| PACKED_ENDINGS.iter().any(|packed| it == *packed)) {
        path = path.file_stem().map_or(path, Path::new);
    }
    // The end of `10.0.0.7` or `van.2` is a part of the name.
    let has_ending =
        path.extension().is_some_and(|it| it.to_string_lossy().parse::<u64>().is_err());
    let name = if has_ending { path.file_stem() } else { path.file_name() };
    name.map_or(input.into(), |name| name.to_string_lossy().into())
}

/// Each value of a JSON object, by its dotted path.
fn values(object: &str) -> Result<Fields, String> {
    let (mut values, mut size) = (Fields::default(), 0);
    flatten(object, &mut String::new(), &mut |path, value| {
        size += path.len();
        if size <= LONGEST_RECORD {
            values.set(path, value);
        }
    })
    .map_err(|error| format!("it is not a JSON object: {}", cause(&error)))?;
    match size <= LONGEST_RECORD {
        true => Ok(values),
        false => Err(format!("its paths add up to more than {} MiB", LONGEST_RECORD >> 20)),
    }
}

/// In metres a second. What is no speed stays as it is, for the decoder to count.
fn speed(an_hour: &str, metres: f64) -> String {
    match parse_number(an_hour) {
        number if number.is_nan() || number == UNKNOWN_SPEED => an_hour.into(),
        number => (number * metres / 3600.0).to_string(),
    }
}
