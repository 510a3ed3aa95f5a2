//! Reads times, and tells from a sample how an input writes them.
//!
//! One input has one way of counting. A number of another magnitude among epoch times is far more
//! often a cut-off record or a clock that was not set than a true time, so it is refused.

use std::str::FromStr;

use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};
use wayside_model::suggest::quote;
use wayside_model::time::{Duration, Time, TimeForm};
use wayside_model::time_text::{parse_clock, parse_date_time};
use wayside_model::unit::Unit;

use super::dates::{DateOrder, parse_compact, parse_named_month, parse_ordered, parse_usual};
use super::decimal::any_number;

/// Nanoseconds in each unit that numbers count in.
const SECOND: i64 = 1_000_000_000;
const MILLISECOND: i64 = 1_000_000;

/// A plain number of seconds below this is not a date: as one, it would lie before March 1973.
const FIRST_EPOCH_SECOND: f64 = 1e8;

/// The value of `--time-format`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimeFormat(Style);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Style {
    /// Counts of `tick` nanoseconds. If `is_guess`, they must keep to the magnitude that was seen.
    Number {
        tick: i64,
        is_epoch: bool,
        is_guess: bool,
    },
    Clock,
    /// Any date that can be read in only one way, and those in this order.
    Date {
        order: Option<DateOrder>,
        takes_short_year: bool,
    },
    Pattern {
        pattern: String,
        form: TimeForm,
    },
}

const DATE: Style = Style::Date { order: None, takes_short_year: false };

impl FromStr for TimeFormat {
    type Err = String;

    fn from_str(text: &str) -> Result<TimeFormat, String> {
        let number = |tick, is_epoch| Style::Number { tick, is_epoch, is_guess: false };
        let ordered = |order| Style::Date { order: Some(order), takes_short_year: true };
        Ok(TimeFormat(match text.to_lowercase().replace('_', "-").as_str() {
            "day-first" | "dmy" => ordered(DateOrder::DayFirst),
            "month-first" | "mdy" => ordered(DateOrder::MonthFirst),
            "rfc3339" | "iso" | "iso8601" => DATE,
            "epoch" | "epoch-s" | "unix" => number(SECOND, true),
            "epoch-ms" => number(MILLISECOND, true),
            "epoch-us" => number(1000, true),
            "epoch-ns" => number(1, true),
            "seconds" => number(SECOND, false),
            "milliseconds" => number(MILLISECOND, false),
            "clock" => Style::Clock,
            _ if text.contains('%') => {
                let has_date = text.split('%').skip(1).any(|it| {
                    it.trim_start_matches(['-', '_', '0', '^'])
                        .starts_with(['Y', 'y', 'F', 'D', 's', 'G', 'd', 'm'])
                });
                let form = if has_date { TimeForm::Calendar } else { TimeForm::Clock };
                Style::Pattern { pattern: text.into(), form }
            }
            _ => {
                return Err(format!(
                    "{} is not a time format; expected day-first, month-first, rfc3339, epoch-s, \
                     epoch-ms, epoch-us, epoch-ns, seconds, milliseconds, clock, or a pattern such as \
                     \"%d/%m/%Y %H:%M\"",
                    quote(text)
                ));
            }
        }))
    }
}

impl TimeFormat {
    pub(crate) fn form(&self) -> TimeForm {
        match self.0 {
            Style::Number { is_epoch: false, .. } => TimeForm::Seconds,
            Style::Clock => TimeForm::Clock,
            Style::Pattern { form, .. } => form,
            _ => TimeForm::Calendar,
        }
    }

    /// For an input that has no record to tell from.
    pub(crate) fn dates() -> TimeFormat {
        TimeFormat(DATE)
    }

    pub(crate) fn seconds() -> TimeFormat {
        TimeFormat(Style::Number { tick: SECOND, is_epoch: false, is_guess: false })
    }

    /// Whether it reads numbers whose meaning nobody stated.
    pub(crate) fn is_guess(&self) -> bool {
        matches!(self.0, Style::Number { is_guess: true, .. })
    }

    /// Whether it reads dates, and does not know the order of their day and month.
    pub(crate) fn lacks_order(&self) -> bool {
        self.0 == DATE
    }

    /// Whether it reads dates that are written out, rather than counted.
    pub(crate) fn spells_dates(&self) -> bool {
        self.form() == TimeForm::Calendar && !matches!(self.0, Style::Number { .. })
    }

    /// Whether `cell` is a date that gives no offset from UTC.
    pub(crate) fn lacks_zone(&self, cell: &str) -> bool {
        let format =
            if self.lacks_order() { &TimeFormat::ordered(DateOrder::DayFirst) } else { self };
        let other = TimeFormat::ordered(DateOrder::MonthFirst);
        let moves = |format: &TimeFormat| {
            format.parse(cell, &TimeZone::UTC)
                != format.parse(cell, &Offset::constant(1).to_time_zone())
        };
        moves(format) || (self.lacks_order() && moves(&other))
    }

    pub(crate) fn ordered(order: DateOrder) -> TimeFormat {
        TimeFormat(Style::Date { order: Some(order), takes_short_year: false })
    }

    /// The format of most of `cells`, if any is a time. `unit` is what their header says.
    pub(crate) fn guess<'a>(
        cells: impl Iterator<Item = &'a str>,
        unit: Option<&str>,
    ) -> Option<TimeFormat> {
        let tick = unit.and_then(tick_of);
        let mut votes: Vec<(Style, usize)> = Vec::new();
        for style in
            cells.filter_map(|cell| style_of(split_interval(cell).map_or(cell, |it| it.1), tick))
        {
            match votes.iter_mut().find(|(it, _)| *it == style) {
                Some((_, count)) => *count += 1,
                None => votes.push((style, 1)),
            }
        }
        // Of two with as many votes, dates win: an unset clock writes 0.
        let formats = votes.into_iter().map(|(style, count)| (TimeFormat(style), count));
        formats
            .max_by_key(|(format, count)| (*count, format.form() == TimeForm::Calendar))
            .map(|it| it.0)
    }

    pub(crate) fn parse(&self, cell: &str, zone: &TimeZone) -> Option<Time> {
        let cell = cell.trim();
        match &self.0 {
            Style::Number { tick, .. } => self.checked(count_ticks(cell, *tick)?),
            Style::Clock => parse_clock(cell).map(|clock| Time(clock.0)),
            Style::Date { order, takes_short_year } => parse_usual(cell, zone)
                .or_else(|| parse_date_time(cell, zone))
                .or_else(|| parse_ordered(cell, (*order)?, *takes_short_year, zone))
                .or_else(|| parse_named_month(cell, zone))
                .or_else(|| parse_compact(cell, zone))
                .or_else(|| {
                    // Either order gives the same date when the day is the month.
                    let read = |order| parse_ordered(cell, order, false, zone);
                    read(DateOrder::DayFirst)
                        .filter(|&time| Some(time) == read(DateOrder::MonthFirst))
                }),
            Style::Pattern { pattern, form } => parse_pattern(pattern, *form, cell, zone),
        }
    }

    /// For a number that is already parsed. `None` sends the cell to [`TimeFormat::parse`].
    #[inline]
    pub(crate) fn of_number(&self, number: impl FnOnce() -> Option<f64>) -> Option<Time> {
        let millis = match self.0 {
            Style::Number { tick: SECOND, .. } => number()? * 1000.0,
            Style::Number { tick: MILLISECOND, .. } => number()?,
            _ => return None,
        };
        self.checked(Some(Time(millis as i64)).filter(|time| time.0 as f64 == millis)?)
    }

    #[inline]
    fn checked(&self, time: Time) -> Option<Time> {
        let first = FIRST_EPOCH_SECOND as i64 * 1000;
        let is_like_the_rest = match self.0 {
            Style::Number { is_guess: true, is_epoch: true, .. } => {
                (first..first * 1000).contains(&time.0)
            }
            Style::Number { is_guess: true, .. } => time.0 < first,
            _ => true,
        };
        (is_like_the_rest && time.is_supported()).then_some(time)
    }

    /// What its times are, after "is not".
    pub(crate) fn describe(&self) -> String {
        match &self.0 {
            Style::Number { tick, is_epoch, .. } => {
                let unit = match *tick {
                    SECOND => "seconds".into(),
                    MILLISECOND => "milliseconds".into(),
                    1000 => "microseconds".into(),
                    1 => "nanoseconds".into(),
                    tick => format!("steps of {}", Duration(tick / MILLISECOND)),
                };
                format!("a time in {} {unit}", if *is_epoch { "epoch" } else { "plain" })
            }
            Style::Clock => "a time of day".into(),
            Style::Date { order: None, .. } => "a date and time".into(),
            Style::Date { order: Some(DateOrder::DayFirst), .. } => {
                "a date with the day first".into()
            }
            Style::Date { order: Some(DateOrder::MonthFirst), .. } => {
                "a date with the month first".into()
            }
            Style::Pattern { pattern, .. } => format!("a time in the format {}", quote(pattern)),
        }
    }
}

fn tick_of(unit: &str) -> Option<i64> {
    match unit.to_lowercase().as_str() {
        "ns" | "nanos" | "nanoseconds" => Some(1),
        "us" | "\u{b5}s" | "\u{3bc}s" | "micros" | "microseconds" => Some(1000),
        "millis" | "msec" | "milliseconds" => Some(MILLISECOND),
        _ => Unit::loosely_named(unit)
            .filter(|unit| unit.dimension == wayside_model::unit::Dimension::DURATION)
            .map(|unit| unit.to_base(SECOND as f64) as i64),
    }
}

fn style_of(cell: &str, tick: Option<i64>) -> Option<Style> {
    let (cell, utc) = (cell.trim(), &TimeZone::UTC);
    let is_ordered = |order| parse_ordered(cell, order, false, utc).is_some();
    if tick.is_none() && parse_compact(cell, utc).is_some() {
        return Some(DATE);
    }
    if let Some(number) = any_number(cell, true).filter(|number| !number.is_nan()) {
        let is_below = |tick: &i64| number * (*tick as f64 / 1e9) < FIRST_EPOCH_SECOND * 1000.0;
        let tick = tick.or([SECOND, MILLISECOND, 1000, 1].into_iter().find(is_below))?;
        let is_epoch = number * (tick as f64 / 1e9) >= FIRST_EPOCH_SECOND;
        return Some(Style::Number { tick, is_epoch, is_guess: true });
    }
    if parse_clock(cell).is_some() {
        return Some(Style::Clock);
    }
    let is_date = TimeFormat(DATE).parse(cell, utc).is_some();
    (is_date || is_ordered(DateOrder::DayFirst) || is_ordered(DateOrder::MonthFirst))
        .then_some(DATE)
}

/// Rounds to the nearest millisecond. Epoch nanoseconds have too many digits for a double.
fn count_ticks(cell: &str, tick: i64) -> Option<Time> {
    if let Ok(whole) = cell.parse::<i64>() {
        let nanos = i128::from(whole) * i128::from(tick);
        return (nanos + 500_000).div_euclid(1_000_000).try_into().ok().map(Time);
    }
    let number = any_number(cell, true).filter(|number| !number.is_nan())?;
    Some(Time((number * (tick as f64 / 1e6)).round() as i64))
}

fn parse_pattern(pattern: &str, form: TimeForm, cell: &str, zone: &TimeZone) -> Option<Time> {
    let parsed = strtime::parse(pattern, cell).ok()?;
    let nanos = match (form, parsed.to_timestamp()) {
        (TimeForm::Clock, _) => {
            parsed.to_time().ok()?.duration_since(jiff::civil::Time::midnight()).as_nanos()
        }
        (_, Ok(instant)) => instant.as_nanosecond(),
        _ => zone.to_timestamp(parsed.to_datetime().ok()?).ok()?.as_nanosecond(),
    };
    let time = Time((nanos + 500_000).div_euclid(1_000_000).try_into().ok()?);
    time.is_supported().then_some(time)
}

/// The two ends of `(20:20:20, 20:20:30)`, or of the same as a JSON array.
pub(crate) fn split_interval(cell: &str) -> Option<(&str, &str)> {
    let inside = cell.trim().strip_prefix(['(', '['])?.strip_suffix([')', ']'])?;
    let (start, end) = inside.split_once(',')?;
    Some((start.trim_matches([' ', '"']), end.trim_matches([' ', '"'])))
}
