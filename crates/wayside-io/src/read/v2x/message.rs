//! What a message says, whatever its standard and encoding.

use std::ops::RangeInclusive;

use super::denm::Hazard;
use super::map::Junction;
use super::spat::Signals;
use super::tree::Tree;

pub enum Message {
    Vehicle(Box<Vehicle>),
    Hazard(Hazard),
    Spat(Vec<Signals>),
    Map(Vec<Junction>),
    /// One that is not read, and what to call it.
    Other(String),
}

/// The part of its time that a message gives.
#[derive(Clone, Copy, Debug, Default)]
pub enum Stamp {
    #[default]
    Unknown,
    /// Milliseconds in the minute.
    InMinute(i64),
    /// Milliseconds of ETSI's time, modulo 65,536.
    InCycle(i64),
    /// The minute of the year, and perhaps milliseconds in it.
    InYear(i64, Option<i64>),
}

impl Stamp {
    /// From J2735's codes, in which a leap second runs from 60,000, and the rest mean unknown.
    pub fn of_codes(minute: Option<i64>, millisecond: Option<i64>) -> Stamp {
        let millisecond = millisecond.filter(|&it| it < 61_000).map(|it| it.min(59_999));
        match minute.filter(|&it| it < LAST_MINUTE) {
            Some(minute) => Stamp::InYear(minute, millisecond),
            None => millisecond.map_or(Stamp::Unknown, Stamp::InMinute),
        }
    }
}

/// The code for an unknown minute of the year.
pub const LAST_MINUTE: i64 = 527_040;

/// How a column is coded as a whole number.
pub struct Code {
    pub column: &'static str,
    pub range: RangeInclusive<i64>,
    /// The codes that stand for no value.
    pub missing: &'static [i64],
    /// One step in base units, as a fraction, so that a decimal comes out as it would be written.
    pub step: (f64, f64),
}

pub const fn code(
    column: &'static str,
    range: RangeInclusive<i64>,
    missing: &'static [i64],
    step: (f64, f64),
) -> Code {
    Code { column, range, missing, step }
}

pub const LATITUDE: Code = code("lat", -900_000_000..=900_000_001, &[900_000_001], (1.0, 1e7));

/// ETSI's. That of J2735 begins one higher.
pub const LONGITUDE: Code =
    code("lon", -1_800_000_000..=1_800_000_001, &[1_800_000_001], (1.0, 1e7));

impl Code {
    pub fn value(&self, code: i64) -> Option<f64> {
        (!self.missing.contains(&code)).then(|| code as f64 * self.step.0 / self.step.1 + 0.0)
    }

    pub fn steps_in_unit(&self) -> f64 {
        self.step.1 / self.step.0.abs()
    }

    /// The code of a number that counts in `steps`. Tools that scale leave "unavailable" as it was.
    pub fn of_tree(&self, tree: Tree, steps: f64) -> Result<i64, String> {
        let number = tree.number()?;
        let is_code = self.missing.iter().any(|&code| code as f64 == number);
        let code = if is_code { number } else { (number * steps).round() } as i64;
        let is_whole = steps != 1.0 || number.fract() == 0.0;
        if is_whole && self.range.contains(&code) { Ok(code) } else { Err(tree.fault()) }
    }
}

pub type Words = Vec<(&'static str, &'static str)>;

/// A BSM or a CAM.
#[derive(Default)]
pub struct Vehicle {
    pub message: &'static str,
    pub id: String,
    pub stamp: Stamp,
    pub numbers: Vec<(&'static str, f64)>,
    pub words: Words,
    /// What only some of a vehicle's messages say. It overrides `words`.
    pub seldom: Words,
    /// For how many milliseconds that holds.
    pub holds_for: i64,
    pub unavailable: Vec<&'static str>,
    pub garbled: Vec<String>,
    /// Its point could not be moved to its centre.
    pub is_at_front: bool,
}

impl Vehicle {
    pub fn set(&mut self, coding: &Code, code: i64) {
        match coding.value(code) {
            Some(value) => self.numbers.push((coding.column, value)),
            None => self.unavailable.push(coding.column),
        }
    }

    /// As [`Code::of_tree`]. Some tools write nothing for "unavailable".
    pub fn set_from(&mut self, coding: &Code, tree: Tree, steps: f64) {
        match tree.there().map(|tree| coding.of_tree(tree, steps)) {
            Some(Ok(code)) => self.set(coding, code),
            Some(Err(reason)) => self.garbled.push(reason),
            None => self.unavailable.push(coding.column),
        }
    }

    pub fn number(&self, column: &str) -> Option<f64> {
        self.numbers.iter().find(|(name, _)| *name == column).map(|(_, value)| *value)
    }
}

pub fn truth(is_on: bool) -> &'static str {
    if is_on { "true" } else { "false" }
}

/// Both blinkers at once are the hazard lights, and signal no turn.
pub fn blinkers(left: bool, right: bool, hazard: bool) -> [(&'static str, &'static str); 3] {
    [
        ("blinker_left", truth(left && !right)),
        ("blinker_right", truth(right && !left)),
        ("hazard_lights", truth(hazard || (left && right))),
    ]
}
