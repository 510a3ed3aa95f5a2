//! The values that rules compute with. Their types are known when a rule compiles.

use serde::{Deserialize, Serialize};

use crate::Text;
use crate::number::number_to_string;
use crate::unit::Dimension;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Type {
    Truth,
    Number(Dimension),
    /// Held as a number of milliseconds.
    Instant,
    /// Always text: an id or a string.
    Text,
    /// Text that ignores letter case.
    Kind,
    /// A column, property or table cell: text until it is used.
    Raw,
    Direction,
    Weekday,
    Sector,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Value {
    #[default]
    Missing,
    Truth(bool),
    /// Always finite.
    Number(f64),
    Text(Text),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueRef<'a> {
    Missing,
    Truth(bool),
    Number(f64),
    Text(&'a str),
}

impl Value {
    #[inline]
    pub fn as_ref(&self) -> ValueRef<'_> {
        match self {
            Value::Missing => ValueRef::Missing,
            Value::Truth(truth) => ValueRef::Truth(*truth),
            Value::Number(number) => ValueRef::Number(*number),
            Value::Text(text) => ValueRef::Text(text),
        }
    }
}

impl<'a> ValueRef<'a> {
    /// Missing unless finite. Adding zero turns -0 into 0, so that equal numbers print alike.
    #[inline]
    pub fn number(number: f64) -> Self {
        if number.is_finite() { ValueRef::Number(number + 0.0) } else { ValueRef::Missing }
    }

    /// Missing if empty.
    #[inline]
    pub fn text(text: &'a str) -> Self {
        if text.is_empty() { ValueRef::Missing } else { ValueRef::Text(text) }
    }

    #[inline]
    pub fn truth(truth: Option<bool>) -> Self {
        truth.map_or(ValueRef::Missing, ValueRef::Truth)
    }

    /// NaN unless it is a number.
    #[inline]
    pub fn as_number(self) -> f64 {
        if let ValueRef::Number(number) = self { number } else { f64::NAN }
    }

    #[inline]
    pub fn is_true(self) -> bool {
        matches!(self, ValueRef::Truth(true))
    }

    pub fn to_value(self) -> Value {
        match self {
            ValueRef::Missing => Value::Missing,
            ValueRef::Truth(truth) => Value::Truth(truth),
            ValueRef::Number(number) => Value::Number(number),
            ValueRef::Text(text) => Value::Text(text.into()),
        }
    }

    /// How it is spelt as a key.
    pub fn to_text(self) -> Option<Text> {
        match self {
            ValueRef::Missing => None,
            ValueRef::Truth(truth) => Some(if truth { "true" } else { "false" }.into()),
            ValueRef::Number(number) => Some(number_to_string(number).into()),
            ValueRef::Text(text) => Some(text.into()),
        }
    }
}

/// Equality that ignores letter case, in any script.
#[inline]
pub fn same_letters(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b) || (!a.is_ascii() && a.to_lowercase() == b.to_lowercase())
}
