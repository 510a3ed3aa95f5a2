//! What an input offers, and which part of that the rules read.

use serde::{Deserialize, Serialize};

use crate::time::TimeForm;
use crate::unit::Dimension;

/// How the input says where an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlaceForm {
    Nowhere,
    Metres,
    Degrees,
    Cells,
}

impl PlaceForm {
    pub fn has_points(self) -> bool {
        matches!(self, PlaceForm::Metres | PlaceForm::Degrees)
    }
}

/// The built-in quantities that an event may report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    Speed,
    Heading,
    Accel,
    Length,
    Width,
}

impl Measure {
    pub const ALL: [Measure; 5] =
        [Measure::Speed, Measure::Heading, Measure::Accel, Measure::Length, Measure::Width];

    pub fn name(self) -> &'static str {
        ["speed", "heading", "accel", "length", "width"][self as usize]
    }

    pub fn dimension(self) -> Dimension {
        match self {
            Measure::Speed => Dimension::SPEED,
            Measure::Heading => Dimension::ANGLE,
            Measure::Accel => Dimension::ACCELERATION,
            Measure::Length | Measure::Width => Dimension::LENGTH,
        }
    }
}

/// The length and width, in metres, of an agent that does not report them.
#[inline]
pub fn usual_size(kind: &str) -> (f64, f64) {
    match kind {
        _ if kind.eq_ignore_ascii_case("pedestrian") => (0.5, 0.5),
        _ if kind.eq_ignore_ascii_case("bicycle") => (1.8, 0.6),
        _ => (4.5, 1.8),
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// It holds the id, the time or the location.
    pub is_coordinate: bool,
}

/// What rules are checked against.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    pub time: TimeForm,
    /// Events may last, rather than all being instants.
    pub intervals: bool,
    pub place: PlaceForm,
    pub kinds: bool,
    /// By [`Measure`].
    pub reports: [bool; 5],
    pub columns: Vec<Column>,
    /// There is no header, so fields other than `columns` may come.
    pub open: bool,
}

impl Schema {
    /// Instants that may carry anything.
    pub fn open(time: TimeForm, place: PlaceForm) -> Schema {
        let columns = Vec::new();
        Schema {
            time,
            intervals: false,
            place,
            kinds: true,
            reports: [true; 5],
            columns,
            open: true,
        }
    }
}

/// The columns that a batch holds besides id and end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    pub intervals: bool,
    pub place: PlaceForm,
    pub kinds: bool,
    /// By [`Measure`].
    pub measures: [bool; 5],
    /// In lower case.
    pub fields: Vec<String>,
}
