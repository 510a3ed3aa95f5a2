//! What the user may say about an input that it does not say itself.

use std::fmt;
use std::str::FromStr;

use encoding_rs::Encoding;
use jiff::tz::{Offset, TimeZone};
use wayside_model::schema::Measure;
use wayside_model::suggest::{list, quote};
use wayside_model::time::Time;
use wayside_model::unit::{Dimension, Unit};
use wayside_model::vectors::Vectors;

use super::times::TimeFormat;

/// How phones and many trackers say that they do not know their speed.
pub const UNKNOWN_SPEED: f64 = -1.0;

/// What a column means to the engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Id,
    Kind,
    Time,
    Start,
    End,
    Lon,
    Lat,
    X,
    Y,
    Row,
    Col,
    Cells,
    Speed,
    Heading,
    Accel,
    Length,
    Width,
}

impl Role {
    pub const ALL: [Role; 17] = {
        use Role::*;
        [
            Id, Kind, Time, Start, End, Lon, Lat, X, Y, Row, Col, Cells, Speed, Heading, Accel,
            Length, Width,
        ]
    };

    /// By [`Measure`].
    pub const MEASURES: [Role; 5] =
        [Role::Speed, Role::Heading, Role::Accel, Role::Length, Role::Width];

    pub fn name(self) -> &'static str {
        [
            "id", "kind", "time", "start", "end", "lon", "lat", "x", "y", "row", "col", "cells",
            "speed", "heading", "accel", "length", "width",
        ][self as usize]
    }

    pub(crate) fn measure(self) -> Option<Measure> {
        Role::MEASURES.iter().position(|&role| role == self).map(|index| Measure::ALL[index])
    }

    /// `None` for a role that takes no unit.
    pub fn dimension(self) -> Option<Dimension> {
        match self {
            Role::Time | Role::Start | Role::End => Some(Dimension::DURATION),
            Role::Lon | Role::Lat => Some(Dimension::ANGLE),
            Role::X | Role::Y => Some(Dimension::LENGTH),
            _ => self.measure().map(Measure::dimension),
        }
    }

    /// The unit that `text` names, if this role can have it.
    pub fn unit(self, text: &str) -> Result<Unit, String> {
        let dimension = self.dimension().ok_or_else(|| format!("`{self}` takes no unit"))?;
        let respelt = speed_unit(text).filter(|_| self == Role::Speed);
        Unit::loosely_named(respelt.unwrap_or(text))
            .filter(|unit| unit.dimension == dimension)
            .ok_or_else(|| {
                format!(
                    "{} is not a unit of `{self}`, which takes {}",
                    quote(text),
                    dimension.unit_names()
                )
            })
    }

    pub(crate) fn is_time(self) -> bool {
        matches!(self, Role::Time | Role::Start | Role::End)
    }

    pub(crate) fn is_place(self) -> bool {
        (Role::Lon..=Role::Cells).contains(&self)
    }

    pub(crate) fn is_coordinate(self) -> bool {
        self == Role::Id || self.is_time() || self.is_place()
    }
}

/// The usual spelling of a speed's unit, from one such as `kmhr` or `in miles per hour`.
fn speed_unit(text: &str) -> Option<&'static str> {
    let text = text.to_lowercase().replace("meter", "metre").replace("metres", "metre");
    let words = text.split([' ', '/', '_', '.']).filter(|word| !matches!(*word, "in" | "per"));
    match words.collect::<String>().as_str() {
        "kmh" | "kph" | "kmhr" | "kmhour" | "kmperh" | "kmperhour" | "kilometrehour" => {
            Some("km/h")
        }
        "mph" | "mih" | "mihr" | "milesh" | "mileshr" | "mileshour" => Some("mph"),
        "ms" | "msec" | "msecond" | "metres" | "metresec" | "metresecond" => Some("m/s"),
        "kn" | "knots" => Some("kn"),
        _ => None,
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Role, String> {
        Role::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(text)).ok_or_else(|| {
            format!(
                "{} is not a role; the roles are {}",
                quote(text),
                list(Role::ALL.map(Role::name))
            )
        })
    }
}

/// Of two settings for one role, the later holds.
#[derive(Clone, Debug)]
pub struct ReadOptions {
    /// A name, a number from 1, a dotted path in JSON, or two of those joined by `+`. Empty if
    /// the role is to have no column.
    pub columns: Vec<(Role, String)>,
    /// These override the units in a header.
    pub units: Vec<(Role, Unit)>,
    pub time_format: Option<TimeFormat>,
    /// For dates that give no offset, which are otherwise UTC.
    pub timezone: Option<TimeZone>,
    pub no_header: bool,
    pub encoding: Option<&'static Encoding>,
    /// When the first message came, for formats whose messages give only a part of their time.
    pub received: Option<Time>,
    pub vectors: Vectors,
}

impl Default for ReadOptions {
    fn default() -> ReadOptions {
        ReadOptions {
            columns: Vec::new(),
            units: Vec::new(),
            time_format: None,
            timezone: None,
            no_header: false,
            encoding: None,
            received: None,
            vectors: Vectors::fastest(),
        }
    }
}

impl ReadOptions {
    /// Parses the value of `--column`: `ROLE=NAME`, or `ROLE=` for no column.
    pub fn parse_column(text: &str) -> Result<(Role, String), String> {
        let (role, name) = text.split_once('=').ok_or("expected ROLE=NAME, such as `id=plate`")?;
        Ok((role.trim().parse()?, name.trim().into()))
    }

    /// Parses the value of `--unit`: `ROLE=UNIT`.
    pub fn parse_unit(text: &str) -> Result<(Role, Unit), String> {
        let (role, unit) =
            text.split_once('=').ok_or("expected ROLE=UNIT, such as `speed=km/h`")?;
        let role: Role = role.trim().parse()?;
        Ok((role, role.unit(unit.trim())?))
    }

    /// Parses the value of `--received`: a date, perhaps with a time. With no offset it is UTC.
    pub fn parse_received(text: &str) -> Result<Time, String> {
        let parse = |text: &str| TimeFormat::dates().parse(text, &TimeZone::UTC);
        parse(text)
            .or_else(|| parse(&format!("{text}T00:00:00")))
            .ok_or_else(|| format!("{} is not a time such as `2026-03-01T08:00:00Z`", quote(text)))
    }

    pub(crate) fn column(&self, role: Role) -> Option<&str> {
        self.said(role).filter(|name| !name.is_empty())
    }

    /// Half of a location is none, so unsetting one axis unsets the other.
    pub(crate) fn is_unset(&self, role: Role) -> bool {
        let pairs = [[Role::Lon, Role::Lat], [Role::X, Role::Y], [Role::Row, Role::Col]];
        let pair = pairs.into_iter().find(|pair| pair.contains(&role)).unwrap_or([role; 2]);
        pair.into_iter().any(|role| self.said(role) == Some(""))
    }

    fn said(&self, role: Role) -> Option<&str> {
        self.columns.iter().rfind(|(it, _)| *it == role).map(|(_, name)| name.as_str())
    }

    pub(crate) fn zone(&self) -> TimeZone {
        self.timezone.clone().unwrap_or(TimeZone::UTC)
    }

    /// The two axes share a unit unless each has its own, and so do the times.
    pub(crate) fn unit(&self, role: Role) -> Option<Unit> {
        let is_axis = |role| matches!(role, Role::X | Role::Y);
        let shares =
            |other: Role| (is_axis(role) && is_axis(other)) || (role.is_time() && other.is_time());
        let own = self.units.iter().rfind(|(it, _)| *it == role);
        own.or_else(|| self.units.iter().rfind(|(it, _)| shares(*it))).map(|(_, unit)| *unit)
    }
}

/// Parses the value of `--encoding`: a label of the WHATWG Encoding Standard.
pub fn parse_encoding(text: &str) -> Result<&'static Encoding, String> {
    Encoding::for_label_no_replacement(text.as_bytes()).ok_or_else(|| {
        format!(
            "{} is not an encoding; expected one such as `windows-1250` or `shift_jis`",
            quote(text)
        )
    })
}

/// Parses the value of `--input-timezone`: a name such as `Europe/Berlin`, or an offset.
pub fn parse_timezone(text: &str) -> Result<TimeZone, String> {
    let fixed = || {
        let parsed = jiff::fmt::strtime::parse("%:z", text)
            .or_else(|_| jiff::fmt::strtime::parse("%z", text));
        parsed.ok()?.offset().map(Offset::to_time_zone)
    };
    TimeZone::get(text).ok().or_else(fixed).ok_or_else(|| {
        format!(
            "{} is not a time zone; expected one such as `Europe/Berlin` or `+02:00`",
            quote(text)
        )
    })
}
