//! Dates: a fast path for the usual form, the forms that do not begin with the year and a
//! separator, and the order of day and month.

use jiff::tz::TimeZone;
use wayside_model::time::{Duration, Time};
use wayside_model::time_text::{Scanner, date, from_wall_clock, parse_date_time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// `2026-03-25T08:00:00`, perhaps with milliseconds and with `Z` or `+01:00`. Wherever it gives a
/// time, [`parse_date_time`] gives the same, but several times more slowly.
pub fn parse_usual(text: &str, zone: &TimeZone) -> Option<Time> {
    let (head, rest) = text.as_bytes().split_first_chunk::<19>()?;
    if !matches!(
        [head[4], head[7], head[10], head[13], head[16]],
        [b'-', b'-', b'T' | b' ', b':', b':']
    ) {
        return None;
    }
    let digit = |byte: u8| byte.is_ascii_digit().then(|| i64::from(byte - b'0'));
    let pair = |tens: u8, ones: u8, limit: i64| {
        Some(digit(tens)? * 10 + digit(ones)?).filter(|&it| it < limit)
    };
    let at = |index: usize, limit: i64| pair(head[index], head[index + 1], limit);
    let (year, month, day) = (at(0, 99)? * 100 + at(2, 100)?, at(5, 13)?, at(8, 32)?);
    date(year, month, day).filter(|_| year > 1)?;
    // Years that begin in March have their leap day last.
    let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
    let days =
        year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day - 719_469;
    let seconds = ((days * 24 + at(11, 24)?) * 60 + at(14, 60)?) * 60 + at(17, 60)?;
    let (millis, rest) = match *rest {
        [b'.', hundreds, tens, ones, ref rest @ ..] => {
            (digit(hundreds)? * 100 + pair(tens, ones, 100)?, rest)
        }
        _ => (0, rest),
    };
    let wall = Time(seconds * 1000 + millis);
    match *rest {
        [b'Z'] => Some(wall),
        [] if *zone == TimeZone::UTC => Some(wall),
        [] => Some(from_wall_clock(wall, zone)),
        [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2] => {
            let offset = Duration((pair(h1, h2, 24)? * 60 + pair(m1, m2, 60)?) * 60_000);
            Some(if sign == b'+' { wall - offset } else { wall + offset })
        }
        _ => None,
    }
}

/// `03/04/2026`, up to its time of day.
struct Numbers {
    first: i64,
    second: i64,
    year: i64,
    separator: u8,
}

/// A year of two digits could as well come first, so it is read only when the user gave the order.
fn numbers(scanner: &mut Scanner, takes_short_year: bool) -> Option<Numbers> {
    let first = scanner.digits(1, 2)?;
    let separator = scanner.one_of(b"/.-")?;
    let second = scanner.digits(1, 2)?;
    scanner.one_of(&[separator])?;
    let year = scanner.digits(4, 4).or_else(|| {
        // The pivot is that of POSIX.
        let year = scanner.digits(2, 2).filter(|_| takes_short_year)?;
        Some(year + if year < 69 { 2000 } else { 1900 })
    })?;
    Some(Numbers { first, second, year, separator })
}

pub fn parse_ordered(
    text: &str,
    order: DateOrder,
    takes_short_year: bool,
    zone: &TimeZone,
) -> Option<Time> {
    let mut scanner = Scanner(text.as_bytes());
    let Numbers { first, second, year, .. } = numbers(&mut scanner, takes_short_year)?;
    let (day, month) = if order == DateOrder::DayFirst { (first, second) } else { (second, first) };
    scanner.time_on(date(year, month, day)?, zone)
}

/// `25 Mar 2026`, `25-Mar-2026` or `Wed, March 25, 2026`, and a time of day.
pub fn parse_named_month(text: &str, zone: &TimeZone) -> Option<Time> {
    let mut scanner = Scanner(text.as_bytes());
    let skip_punctuation = |scanner: &mut Scanner| while scanner.one_of(b" ,.-/").is_some() {};
    let name = |scanner: &mut Scanner, names: &[&str]| {
        names.iter().position(|name| scanner.word(name) || scanner.word(&name[..3]))
    };
    name(
        &mut scanner,
        &["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"],
    );
    skip_punctuation(&mut scanner);
    let day = scanner.digits(1, 2);
    skip_punctuation(&mut scanner);
    let month = name(&mut scanner, &MONTHS)? as i64 + 1;
    skip_punctuation(&mut scanner);
    let day = day.or_else(|| scanner.digits(1, 2))?;
    skip_punctuation(&mut scanner);
    let year = scanner.digits(4, 4)?;
    scanner.time_on(date(year, month, day)?, zone)
}

/// `20260325T080000Z`, `20260325080000`, `202603250800` or `20260325 08:00:00`.
pub fn parse_compact(text: &str, zone: &TimeZone) -> Option<Time> {
    let mut scanner = Scanner(text.as_bytes());
    // Other centuries are more likely to be epoch numbers.
    let year = scanner.digits(4, 4).filter(|year| (1970..2100).contains(year))?;
    let (month, day) = (scanner.digits(2, 2)?, scanner.digits(2, 2)?);
    let mut after_date = scanner;
    scanner.one_of(b"Tt _");
    let Some(hours_and_minutes) = scanner.digits(4, 4) else {
        return after_date.time_on(date(year, month, day)?, zone).filter(|_| text.len() > 8);
    };
    let (hours, minutes) = (hours_and_minutes / 100, hours_and_minutes % 100);
    let seconds = scanner.digits(2, 2).unwrap_or(0);
    let rest = std::str::from_utf8(scanner.0).ok()?;
    parse_date_time(&format!("{year}-{month}-{day}T{hours}:{minutes:02}:{seconds:02}{rest}"), zone)
}

/// What the dates seen so far say about their order.
#[derive(Clone, Debug, Default)]
pub struct OrderEvidence {
    /// An example of each: a date that can only be day first, only month first, and either.
    pub day_first: Option<String>,
    pub month_first: Option<String>,
    pub either: Option<String>,
    /// One was written with points, which no country does with the month first.
    has_points: bool,
    /// One was seen whose day is its month.
    has_twin: bool,
}

impl OrderEvidence {
    pub fn add(&mut self, text: &str) {
        let Some(Numbers { first, second, separator, .. }) =
            numbers(&mut Scanner(text.as_bytes()), false)
        else {
            return;
        };
        self.has_points |= separator == b'.';
        self.has_twin |= first == second;
        let example = match (first, second) {
            (13..=31, 1..=12) => &mut self.day_first,
            (1..=12, 13..=31) => &mut self.month_first,
            (1..=12, 1..=12) if first != second => &mut self.either,
            _ => return,
        };
        example.get_or_insert_with(|| text.into());
    }

    /// Whether a date was seen, and none that settles the order.
    pub fn wants_more(&self) -> bool {
        (self.either.is_some() || self.has_twin)
            && self.order().is_none()
            && self.day_first.is_none()
    }

    pub fn order(&self) -> Option<DateOrder> {
        match (&self.day_first, &self.month_first) {
            (Some(_), None) => Some(DateOrder::DayFirst),
            (None, Some(_)) => Some(DateOrder::MonthFirst),
            (None, None) if self.has_points => Some(DateOrder::DayFirst),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn the_fast_path_agrees_with_the_full_parser() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let zones = [TimeZone::UTC, TimeZone::get("America/Chicago").unwrap()];
        let endings = ["", "Z", ".250", ".007Z", ".1239Z", "-06:00", "+05:30", "+24:00", "x"];
        let mut taken = 0;
        for _ in 0..100_000 {
            let [year, month, day, hour, minute, second] =
                [10_000, 14, 33, 26, 62, 62].map(|limit| random.random_range(0..limit));
            let ending = endings.choose(&mut random).unwrap();
            let text =
                format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{ending}");
            let zone = zones.choose(&mut random).unwrap();
            if let Some(time) = parse_usual(&text, zone) {
                assert_eq!(Some(time), parse_date_time(&text, zone), "{text}");
                taken += 1;
            }
        }
        assert!(taken > 40_000, "{taken}");
    }
}
