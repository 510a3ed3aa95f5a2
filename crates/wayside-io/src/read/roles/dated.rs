//! Finds the rest of a time whose column holds only its date, or only its time of day.

use jiff::tz::TimeZone;
use wayside_model::suggest::{list, quote};
use wayside_model::time::{Duration, TimeForm};

use super::{Choice, Chooser, LOOKED_AT};
use crate::read::dates::parse_compact;
use crate::read::decimal::any_number;
use crate::read::options::Role;
use crate::read::times::TimeFormat;

impl Chooser<'_> {
    pub(super) fn complete_time(&self, role: Role, choice: &mut Choice) {
        if role == Role::Time && self.holds_only_dates(choice.column) {
            return self.find_times(choice);
        }
        match self.time_form(choice.column, choice.unit.as_deref()) {
            Some(TimeForm::Clock) => self.join_date(role, choice),
            Some(TimeForm::Seconds) => self.date_numbers(role, choice),
            _ => {}
        }
    }

    fn first_values(&self, column: usize) -> impl Iterator<Item = &str> {
        self.sample.values(column).take(LOOKED_AT)
    }

    fn mostly(&self, column: usize, test: impl Fn(&str) -> bool) -> bool {
        self.first_values(column).filter(|value| test(value)).count() * 2
            > self.first_values(column).count()
    }

    pub fn holds_only_dates(&self, column: usize) -> bool {
        let is_named_date = self.parsed[column].is_date();
        let format = self.options.time_format.clone().unwrap_or(TimeFormat::dates());
        let is_midnight = |value: &str| {
            format.parse(value, &TimeZone::UTC).map(|time| time.0 % Duration::DAY.0 == 0)
        };
        let is_date = |value: &str| match value.contains(':') {
            // Spreadsheets pad a date with midnight.
            true => is_named_date && is_midnight(value) == Some(true),
            false if any_number(value, true).is_some() => is_named_date && is_compact_date(value),
            false => is_midnight(value).unwrap_or_else(|| has_three_numbers(value)),
        };
        self.mostly(column, is_date)
            && self.sample.values(column).all(|it| !it.contains(':') || is_date(it))
    }

    /// Dates alone put every event at midnight, so they never win over a column of times.
    fn find_times(&self, choice: &mut Choice) {
        let date = choice.column;
        let holds_times = |&column: &usize| {
            let is_spelt = self.mostly(column, |value| any_number(value, true).is_none());
            let is_time = match self.time_form(column, None) {
                Some(_) => is_spelt || self.parsed[column].is_about_time(),
                None => self.parsed[column].is_about_time() && self.mostly(column, has_digit),
            };
            column != date && is_time && !self.is_taken(column) && !self.holds_only_dates(column)
        };
        let others: Vec<usize> = (0..self.parsed.len()).filter(holds_times).collect();
        let own: Vec<usize> =
            others.iter().copied().filter(|&it| self.parsed[it].is_own_time()).collect();
        if let [column] = own[..] {
            let unit = self.parsed[column].unit(Role::Time);
            match self.time_form(column, unit.as_deref()) {
                Some(TimeForm::Calendar) => {
                    (choice.column, choice.unit, choice.doubt) = (column, unit, None);
                    return;
                }
                form if form == Some(TimeForm::Clock) || self.mostly(column, is_compact_clock) => {
                    choice.joined = Some(column);
                    return;
                }
                _ => {}
            }
        }
        let name = &self.names[date];
        if !others.is_empty() {
            choice.doubt = Some(format!(
                "{} holds only dates, and the time may be in {}; choose with `--column time=NAME`, \
                 or join two columns with `--column time=DATE+TIME`",
                quote(name),
                list(others.iter().map(|&column| self.names[column].as_str()))
            ));
        } else if self.options.time_format.is_none() && self.mostly(date, is_compact_date) {
            choice.doubt = Some(format!(
                "{} could hold dates or seconds; say which with `--time-format %Y%m%d` or \
                 `--time-format seconds`",
                quote(name)
            ));
        }
    }

    /// Beside a date, `083000` is a time of day, and `30600` could be one.
    fn date_numbers(&self, role: Role, choice: &mut Choice) {
        let mut dated = choice.clone();
        self.join_date(role, &mut dated);
        if dated.joined.is_none() || choice.unit.is_some() || self.options.unit(role).is_some() {
            return;
        }
        match &self.options.time_format {
            Some(format) if format.spells_dates() => *choice = dated,
            Some(_) => {}
            None if self.mostly(choice.column, is_compact_clock) => *choice = dated,
            None => {
                choice.doubt = Some(format!(
                    "{} could be plain seconds, or the time of day of {}; say which with \
                     `--time-format seconds`, or with a pattern for both such as \
                     `--time-format \"%Y%m%d %H%M\"`",
                    quote(&self.names[choice.column]),
                    quote(&self.names[dated.column])
                ));
            }
        }
    }

    /// Times of day take their date from a column of dates, if there is one.
    fn join_date(&self, role: Role, choice: &mut Choice) {
        let is_date = |&column: &usize| {
            let holds_date =
                |value: &str| value.len() >= 6 && !value.contains(':') && has_digit(value);
            column != choice.column
                && self.parsed[column].is_date()
                && self.first_values(column).any(holds_date)
        };
        let dates: Vec<usize> = (0..self.parsed.len()).filter(is_date).collect();
        let Some(&date) = dates.first() else { return };
        if dates.len() > 1 {
            let names = list(dates.iter().map(|&column| self.names[column].as_str()));
            choice.doubt = Some(format!(
                "the date could be any of {names}; choose one with `--column {role}=DATE+TIME`"
            ));
        }
        (choice.column, choice.joined) = (date, Some(choice.column));
    }
}

fn has_digit(value: &str) -> bool {
    value.contains(|letter: char| letter.is_ascii_digit())
}

/// `03/04/2026`, in whichever order.
fn has_three_numbers(value: &str) -> bool {
    value.split(['/', '.', '-']).filter(|part| part.parse::<u16>().is_ok()).count() == 3
}

/// `20260301`.
fn is_compact_date(value: &str) -> bool {
    value.len() == 8 && parse_compact(&format!("{value}0000"), &TimeZone::UTC).is_some()
}

/// `083000`, perhaps with a fraction.
fn is_compact_clock(value: &str) -> bool {
    value.split('.').next().is_some_and(|whole| whole.len() == 6)
        && parse_compact(&format!("20000101{value}"), &TimeZone::UTC).is_some()
}
