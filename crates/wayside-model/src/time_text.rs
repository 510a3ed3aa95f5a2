//! Times as text: times of day, year-first dates, and the forms that matches are written in.

use std::io::Write;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};

use crate::time::{Duration, Time, TimeForm};

/// The part of a text that has not been read yet.
#[derive(Clone, Copy)]
pub struct Scanner<'a>(pub &'a [u8]);

impl Scanner<'_> {
    /// Reads between `fewest` and `most` digits.
    pub fn digits(&mut self, fewest: usize, most: usize) -> Option<i64> {
        let count = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.0.split_at(count);
        (count >= fewest).then(|| {
            self.0 = rest;
            digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))
        })
    }

    /// Reads one byte if it is among `choices`.
    pub fn one_of(&mut self, choices: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first().filter(|(first, _)| choices.contains(first))?;
        self.0 = rest;
        Some(first)
    }

    /// Reads `word` in any letter case.
    pub fn word(&mut self, word: &str) -> bool {
        match self.0.split_at_checked(word.len()) {
            Some((head, rest)) if head.eq_ignore_ascii_case(word.as_bytes()) => self.0 = rest,
            _ => return false,
        }
        true
    }

    pub fn skip_spaces(&mut self) {
        // Recent locale data puts a no-break space before AM and PM.
        while self.word(" ") || self.word("\u{a0}") || self.word("\u{202f}") {}
    }

    /// Reads `H:MM[:SS[.fff]] [AM|PM]`. Hours may pass 24; digits past the millisecond round.
    pub fn clock(&mut self) -> Option<Duration> {
        let mut hours = self.digits(1, 3)?;
        self.one_of(b":")?;
        let minutes = self.digits(2, 2).filter(|&minutes| minutes < 60)?;
        let mut millis = 0;
        if self.one_of(b":").is_some() {
            millis = self.digits(2, 2).filter(|&seconds| seconds <= 60)? * 1000;
            if self.one_of(b".,").is_some() {
                let mut tenths_of_ms = self.digits(1, 1)? * 1000;
                for weight in [100, 10, 1] {
                    tenths_of_ms += self.digits(0, 1)? * weight;
                }
                while self.digits(1, 1).is_some() {}
                millis += (tenths_of_ms + 5) / 10;
            }
        }
        self.skip_spaces();
        let afternoon = self.word("pm");
        if afternoon || self.word("am") {
            hours = (hours <= 12).then_some(hours % 12 + 12 * i64::from(afternoon))?;
        }
        Some(Duration((hours * 60 + minutes) * 60_000 + millis))
    }

    /// Reads all that follows a date: a time of day, then perhaps an offset from UTC. Without
    /// an offset the time is on the wall clock of `zone`.
    pub fn time_on(&mut self, date: Date, zone: &TimeZone) -> Option<Time> {
        let mut clock = Duration::ZERO;
        if !self.0.is_empty() {
            self.one_of(b"Tt _,")?;
            self.skip_spaces();
            clock = self.clock().filter(|&clock| clock <= Duration::DAY + Duration::SECOND)?;
        }
        let midnight = Offset::UTC.to_timestamp(DateTime::from(date)).ok()?;
        let wall = Time(midnight.as_millisecond()) + clock;
        self.skip_spaces();
        let time =
            if self.0.is_empty() { from_wall_clock(wall, zone) } else { wall - self.offset()? };
        time.is_supported().then_some(time)
    }

    fn offset(&mut self) -> Option<Duration> {
        let named = self.word("z") || self.word("utc") || self.word("gmt");
        if named && self.0.is_empty() {
            return Some(Duration::ZERO);
        }
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let hours = self.digits(1, 2).filter(|&hours| hours <= 23)?;
        self.one_of(b":");
        let minutes = self.digits(2, 2).unwrap_or(0);
        // Go prints "+0000 UTC".
        self.word(" utc");
        (self.0.is_empty() && minutes < 60)
            .then_some(Duration(sign * (hours * 60 + minutes) * 60_000))
    }
}

pub fn date(year: i64, month: i64, day: i64) -> Option<Date> {
    Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// A time of day, as the time since midnight.
pub fn parse_clock(text: &str) -> Option<Duration> {
    let mut scanner = Scanner(text.as_bytes());
    scanner.clock().filter(|_| scanner.0.is_empty())
}

/// RFC 3339 and its looser forms, all of which begin with the year.
pub fn parse_date_time(text: &str, zone: &TimeZone) -> Option<Time> {
    let mut scanner = Scanner(text.as_bytes());
    let year = scanner.digits(4, 4)?;
    let separator = scanner.one_of(b"-/.")?;
    let month = scanner.digits(1, 2)?;
    scanner.one_of(&[separator])?;
    let day = scanner.digits(1, 2)?;
    scanner.time_on(date(year, month, day)?, zone)
}

/// What the wall clock of `zone` shows at `time`, counted as if that were UTC.
pub fn to_wall_clock(time: Time, zone: &TimeZone) -> Time {
    // Whole seconds, because offsets change only on them.
    let offset = Timestamp::from_second(time.0.div_euclid(1000)).map(|at| zone.to_offset(at));
    time + Duration(offset.map_or(0, |offset| i64::from(offset.seconds()) * 1000))
}

/// The reverse of [`to_wall_clock`]. A repeated hour gives its first pass, a skipped one moves on.
pub fn from_wall_clock(wall: Time, zone: &TimeZone) -> Time {
    Timestamp::from_millisecond(wall.0)
        .and_then(|wall| zone.to_timestamp(Offset::UTC.to_datetime(wall)))
        .map_or(wall, |instant| Time(instant.as_millisecond()))
}

/// Appends `time` without quotes. Only the `Seconds` form is a number.
pub fn write_time(out: &mut Vec<u8>, time: Time, form: TimeForm) {
    if form != TimeForm::Calendar && time.0 < 0 {
        out.push(b'-');
    }
    let (seconds, millis) = (time.0.unsigned_abs() / 1000, time.0.unsigned_abs() % 1000);
    // Writing to a vector cannot fail.
    let _ = match (form, Timestamp::from_millisecond(time.0)) {
        (TimeForm::Calendar, Ok(instant)) => {
            let _ = write!(out, "{instant}");
            return;
        }
        (TimeForm::Clock, _) => {
            write!(out, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        _ => out.write_all(itoa::Buffer::new().format(seconds).as_bytes()),
    };
    if millis != 0 {
        let _ = write!(out, ".{millis:03}");
        while out.pop_if(|digit| *digit == b'0').is_some() {}
    }
}

pub fn time_to_string(time: Time, form: TimeForm) -> String {
    let mut text = Vec::new();
    write_time(&mut text, time, form);
    String::from_utf8_lossy(&text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loose_forms_name_the_same_instant() {
        for text in [
            "2026-03-25T08:00:00Z",
            "2026-03-25 08:00",
            "2026/3/25 8:00:00 AM",
            "2026-03-25T02:00:00-06:00",
            "2026-03-25 13:30:00.0004+0530",
            "2026-03-25 08:00:00 +0000 UTC",
            "2026-03-24 20:00:00-12",
        ] {
            assert_eq!(
                parse_date_time(text, &TimeZone::UTC),
                Some(Time(1_774_425_600_000)),
                "{text}"
            );
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        for text in ["2026-02-30", "2026-03-25 25:00", "2026-03-25 08:61", "2026-03-25 08:00 CET"] {
            assert_eq!(parse_date_time(text, &TimeZone::UTC), None, "{text}");
        }
    }

    #[test]
    fn times_are_written_in_their_form() {
        assert_eq!(
            time_to_string(Time(1_774_425_600_250), TimeForm::Calendar),
            "2026-03-25T08:00:00.25Z"
        );
        assert_eq!(time_to_string(Time(90_000_000), TimeForm::Clock), "25:00:00");
        assert_eq!(time_to_string(Time(-200), TimeForm::Seconds), "-0.2");
        assert_eq!(time_to_string(Time(10_000), TimeForm::Seconds), "10");
    }
}
