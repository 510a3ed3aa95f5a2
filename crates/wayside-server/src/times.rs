//! The wall clock, and times and durations as requests and replies spell them.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use wayside_io::ReadOptions;
use wayside_model::suggest::quote;
use wayside_model::time::{Duration, Time, TimeForm};
use wayside_model::time_text::{parse_clock, time_to_string};
use wayside_model::unit::{Dimension, parse_quantity};

pub fn now() -> Time {
    Time(SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |it| it.as_millis() as i64))
}

/// A duration, written with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(pub Duration);

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Period, String> {
        let seconds = parse_quantity(&text, Dimension::DURATION);
        Ok(Period(Duration::from_seconds(
            seconds.map_err(|why| format!("{}: {why}", quote(&text)))?,
        )))
    }
}

impl From<Period> for String {
    fn from(period: Period) -> String {
        period.0.to_string()
    }
}

/// A date, a time of day, or a number of seconds. If the `form` of a stream's times is given, only
/// that and seconds are taken.
pub fn parse_time(text: &str, form: Option<TimeForm>) -> Result<Time, String> {
    let allows = |wanted| form.is_none_or(|form| form == wanted);
    let seconds = text.parse().ok().filter(|it: &f64| it.is_finite()).map(Duration::from_seconds);
    let clock = || parse_clock(text).filter(|_| allows(TimeForm::Clock));
    let date = || ReadOptions::parse_received(text).ok().filter(|_| allows(TimeForm::Calendar));
    let time = seconds.or_else(clock).map(|since| Time(since.0)).or_else(date);
    time.filter(|time| time.is_supported()).ok_or_else(|| {
        let example = match form {
            Some(TimeForm::Calendar) | None => "`2026-03-01T08:00:00Z`, or a number of seconds",
            Some(TimeForm::Clock) => "this stream's, such as `08:00:00`",
            Some(TimeForm::Seconds) => "this stream's, which are numbers of seconds",
        };
        format!("{} is not a time like {example}", quote(text))
    })
}

/// As a match spells it. Null for a time that stands for "not yet".
pub fn time_value(time: Time, form: TimeForm) -> Value {
    let text = time_to_string(time, form);
    match form {
        _ if !time.is_supported() => Value::Null,
        TimeForm::Seconds => text.parse().unwrap_or_default(),
        _ => text.into(),
    }
}

pub fn date_text(time: Time) -> String {
    time_to_string(time, TimeForm::Calendar)
}
