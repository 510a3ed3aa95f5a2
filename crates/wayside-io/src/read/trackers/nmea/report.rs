//! What one sentence says of a fix.
//!
//! Receivers differ in how many fields they write and how long a sentence may be, so only the
//! fields that are used must be right.

use wayside_model::number::parse_number;
use wayside_model::suggest::quote;
use wayside_model::time::{Duration, Time};
use wayside_model::time_text::{Scanner, date};

use super::line::Sentence;
use crate::read::feed::Fields;
use crate::read::trackers::{KILOMETRE, NAUTICAL_MILE, speed};

/// The types that are read, and the fewest fields that each has after its address.
pub const KINDS: [(&str, usize); 6] =
    [("RMC", 9), ("GGA", 9), ("GNS", 9), ("GLL", 4), ("VTG", 4), ("ZDA", 4)];

/// A time of day.
#[derive(Clone, Copy)]
pub struct Clock {
    pub since_midnight: Duration,
    pub has_fraction: bool,
}

impl Clock {
    pub fn parse(text: &str) -> Result<Option<Clock>, String> {
        let read = || {
            let mut scanner = Scanner(text.as_bytes());
            let minutes = scanner.digits(2, 2).filter(|&it| it < 24)? * 60
                + scanner.digits(2, 2).filter(|&it| it < 60)?;
            let seconds = Some(decimal(&text[4..], 2)?).filter(|&it| it < 61.0)?;
            let since_midnight = Duration(minutes * 60_000 + (seconds * 1000.0).round() as i64);
            Some(Clock { since_midnight, has_fraction: text.contains('.') })
        };
        unless_empty(text, read(), "a time of day")
    }

    /// Some receivers give fractions of a second in only some of their sentences.
    pub fn is_about(self, other: Clock) -> bool {
        let [ours, theirs] = [self, other].map(|it| it.since_midnight.0);
        ours == theirs || (self.has_fraction != other.has_fraction && ours / 1000 == theirs / 1000)
    }
}

pub enum Report {
    Position {
        clock: Option<Clock>,
        day: Option<Time>,
        point: [f64; 2],
        values: Fields,
    },
    /// The receiver has no fix.
    Void,
    Motion(Fields),
    Date {
        clock: Clock,
        day: Time,
    },
    Nothing,
}

impl Report {
    /// For a sentence of one of the [`KINDS`].
    pub fn of(sentence: &Sentence, fewest: usize) -> Result<Report, String> {
        let fields: Vec<&str> = sentence.body.split(',').map(str::trim).collect();
        if fields.len() <= fewest {
            return Err("it is cut short".into());
        }
        let field = |index: usize| fields.get(index).copied().unwrap_or_default();
        let mut values = Fields::default();
        let (clock, latitude, is_void) = match sentence.kind() {
            "RMC" => {
                values.set("speed", speed(field(7), NAUTICAL_MILE)).set("heading", field(8));
                (1, 3, field(2) == "V" || field(12) == "N")
            }
            "GLL" => (5, 1, field(6) == "V" || field(7) == "N"),
            "VTG" => return Ok(motion(field)),
            "ZDA" => {
                let [day, month, year] = [2, 3, 4].map(|it| field(it).parse().unwrap_or(0));
                let date = Clock::parse(field(1))?.zip(midnight(year, month, day));
                return Ok(date.map_or(Report::Nothing, |(clock, day)| Report::Date { clock, day }));
            }
            kind => {
                values.set_some("quality", (kind == "GGA").then(|| field(6)));
                for (name, index) in [("satellites", 7), ("hdop", 8), ("altitude", 9)] {
                    values
                        .set_some(name, Some(parse_number(field(index))).filter(|it| !it.is_nan()));
                }
                // GNS has a letter for each system of satellites.
                let mode = field(6);
                (1, 2, mode == "0" || (!mode.is_empty() && mode.bytes().all(|it| it == b'N')))
            }
        };
        if is_void || (field(latitude).is_empty() && field(latitude + 2).is_empty()) {
            return Ok(Report::Void);
        }
        let lat = degrees(field(latitude), field(latitude + 1), ["N", "S"], "a latitude")?;
        let lon = degrees(field(latitude + 2), field(latitude + 3), ["E", "W"], "a longitude")?;
        let day = if sentence.kind() == "RMC" { short_date(field(9))? } else { None };
        Ok(Report::Position { clock: Clock::parse(field(clock))?, day, point: [lon, lat], values })
    }
}

fn motion<'a>(field: impl Fn(usize) -> &'a str) -> Report {
    // The oldest form has no letters between its numbers.
    let is_old = field(5).is_empty() && field(6).is_empty() && field(2) != "T" && field(4) != "M";
    let (knots, kilometres) = if is_old { (field(3), field(4)) } else { (field(5), field(7)) };
    let mut values = Fields::default();
    values.set("heading", field(1));
    match knots {
        "" => values.set("speed", speed(kilometres, KILOMETRE)),
        _ => values.set("speed", speed(knots, NAUTICAL_MILE)),
    };
    if field(9) == "N" { Report::Nothing } else { Report::Motion(values) }
}

fn unless_empty<T>(text: &str, read: Option<T>, what: &str) -> Result<Option<T>, String> {
    match read {
        None if !text.is_empty() => Err(format!("{} is not {what}", quote(text))),
        _ => Ok(read),
    }
}

/// Digits, perhaps with a fraction, of which at least `fewest` come before the point.
fn decimal(text: &str, fewest: usize) -> Option<f64> {
    let is_plain = text.bytes().all(|it| it.is_ascii_digit() || it == b'.');
    text.parse().ok().filter(|_| is_plain && text.find('.').unwrap_or(text.len()) >= fewest)
}

/// From degrees and minutes run together, as in `4807.038`.
fn degrees(text: &str, side: &str, sides: [&str; 2], what: &str) -> Result<f64, String> {
    let read = || {
        let sign = [1.0, -1.0][sides.iter().position(|it| *it == side)?];
        // With fewer digits it may be in decimal degrees, which would be misread.
        let number = decimal(text, 3).filter(|it| it % 100.0 <= 60.0)?;
        let degrees = (number / 100.0).floor() + number % 100.0 / 60.0;
        Some(sign * (degrees * 1e9).round() / 1e9)
    };
    read().ok_or_else(|| format!("{} is not {what}", quote(&format!("{text},{side}"))))
}

fn short_date(text: &str) -> Result<Option<Time>, String> {
    let mut scanner = Scanner(text.as_bytes());
    let mut read = || {
        let (day, month) = (scanner.digits(2, 2)?, scanner.digits(2, 2)?);
        midnight(scanner.digits(2, 4)?, month, day).filter(|_| scanner.0.is_empty())
    };
    unless_empty(text, read(), "a date")
}

/// A year of two digits is no earlier than GPS, which began in 1980.
fn midnight(year: i64, month: i64, day: i64) -> Option<Time> {
    let year = match year {
        0..80 => year + 2000,
        80..100 => year + 1900,
        _ => Some(year).filter(|&it| it >= 1980)?,
    };
    Scanner(b"").time_on(date(year, month, day)?, &jiff::tz::TimeZone::UTC)
}
