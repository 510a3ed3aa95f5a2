//! Matches, as a program reads them.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use wayside_model::location::Location;
use wayside_model::matches::{self, Heading, ValueHeading};
use wayside_model::time::Time;
use wayside_model::value::{self, Type};

use crate::Rules;
use crate::time::to_system;

/// Something that a rule found. It displays as the line of JSON that `wayside run` prints.
#[derive(Clone)]
pub struct Match {
    found: matches::Match,
    rules: Rules,
}

/// A value that a rule emits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value<'a> {
    /// It could not be worked out, as when a field was empty.
    Missing,
    /// True or false.
    Bool(bool),
    /// In the unit that `as` gave, or else in metres, seconds and degrees.
    Number(f64),
    /// An instant.
    Time(SystemTime),
    /// An id, a kind, a word, or a field that was emitted as it is.
    Text(&'a str),
}

impl Match {
    pub(crate) fn new(found: matches::Match, rules: Rules) -> Match {
        Match { found, rules }
    }

    fn heading(&self) -> &Heading {
        &self.rules.0.headings[self.found.rule as usize]
    }

    /// The rule's name.
    pub fn rule(&self) -> &str {
        &self.heading().name
    }

    /// Differs for every match, and is the same whenever the same events are run again.
    pub fn id(&self) -> u64 {
        self.found.id(self.rule())
    }

    /// When it began.
    pub fn start(&self) -> SystemTime {
        instant(self.found.stamp.start)
    }

    /// When it ended.
    pub fn end(&self) -> SystemTime {
        instant(self.found.stamp.end)
    }

    /// The event time at which it became certain.
    pub fn at(&self) -> SystemTime {
        instant(self.found.at)
    }

    /// Each variable's name, and the id of its agent or zone.
    pub fn subjects(&self) -> impl Iterator<Item = (&str, &str)> {
        self.found.subjects().map(|(var, id)| (self.heading().variables[var].as_str(), id.as_str()))
    }

    /// The id that a variable took.
    pub fn subject(&self, variable: &str) -> Option<&str> {
        self.subjects().find(|(name, _)| *name == variable).map(|(_, id)| id)
    }

    /// Where its last event was, if that had a point.
    pub fn point(&self) -> Option<(f64, f64)> {
        self.found.location.point().map(|point| (point.x, point.y))
    }

    /// The row and column of each of its cells, if it has any.
    pub fn cells(&self) -> impl Iterator<Item = (i32, i32)> {
        let cells =
            if let Location::Cells(cells) = &self.found.location { &cells[..] } else { &[] };
        cells.iter().map(|cell| (cell.row, cell.column))
    }

    /// Each emitted name, and its value.
    pub fn values(&self) -> impl Iterator<Item = (&str, Value<'_>)> {
        self.heading()
            .values
            .iter()
            .zip(&self.found.values)
            .map(|(heading, value)| (heading.name.as_str(), shown(heading, value)))
    }

    /// `None` if the rule emits no such name.
    pub fn value(&self, name: &str) -> Option<Value<'_>> {
        self.values().find(|(it, _)| *it == name).map(|(_, value)| value)
    }
}

/// A match's times lie at or near those of events, which came as `SystemTime` and so fit one.
fn instant(time: Time) -> SystemTime {
    to_system(time).unwrap_or(UNIX_EPOCH)
}

fn shown<'a>(heading: &ValueHeading, value: &'a value::Value) -> Value<'a> {
    match value {
        value::Value::Missing => Value::Missing,
        value::Value::Truth(truth) => Value::Bool(*truth),
        value::Value::Number(millis) if heading.ty == Type::Instant => {
            to_system(Time(*millis as i64)).map_or(Value::Missing, Value::Time)
        }
        value::Value::Number(number) => {
            Value::Number(heading.unit.map_or(*number, |unit| unit.express(*number)))
        }
        value::Value::Text(text) => Value::Text(text),
    }
}

impl fmt::Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = Vec::new();
        let mut writer = self.rules.0.writers[self.found.rule as usize].clone();
        writer.write(&[&matches::Match { rule: 0, ..self.found.clone() }], &mut line);
        f.write_str(String::from_utf8_lossy(&line).trim_end())
    }
}

impl fmt::Debug for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
