//! Makes events of the reports of floating-car data.
//!
//! SUMO gives the middle of the front, for persons as for vehicles, and an event has the centre.

use std::collections::VecDeque;
use std::sync::Arc;

use wayside_geo::space::Space;
use wayside_model::number::write_number;
use wayside_model::schema::PlaceForm;
use wayside_model::suggest::quote;

use super::axes::{self, Axes};
use super::identify::{Identifier, Identity};
use super::report::{Element, Header, Report, Reports, Step};
use crate::read::counts::Note;
use crate::read::recognise::Found;
use crate::read::translator::{Outline, Translated, Translator};
use crate::{Definitions, Notes, ReadError, ReadOptions, Role, TimeFormat};

/// How many bytes of records are held back to tell metres from degrees.
const MOST_AHEAD: usize = 4 << 20;

/// The fields that the bits of `signals` give.
const LIGHTS: [(&str, u32); 5] = [
    ("blinker_right", 1),
    ("blinker_left", 1 << 1),
    ("hazard_lights", 1 << 2),
    ("brake_light", 1 << 3),
    // Blue, red or yellow.
    ("emergency_light", 0b111 << 11),
];

/// Those of XML, unless SUMO is told otherwise.
const USUAL_ATTRIBUTES: [&str; 6] = ["angle", "type", "pos", "lane", "edge", "slope"];

const NO_ANGLE: Note = Note {
    noun: "position",
    fate: "left at the front of the agent, for want of an angle",
    advice: "add `angle` to SUMO's `--fcd-output.attributes`",
};

/// What fills a column.
#[derive(Clone, Debug, PartialEq)]
enum Cell {
    Id,
    Time,
    Kind,
    Class,
    Carrier,
    Length,
    Width,
    Axis(usize),
    Light(u32),
    Attribute(String),
}

impl Cell {
    fn named(name: &str) -> Cell {
        match name {
            "id" => Cell::Id,
            "time" => Cell::Time,
            "kind" => Cell::Kind,
            "vclass" => Cell::Class,
            "vehicle" => Cell::Carrier,
            "length" => Cell::Length,
            "width" => Cell::Width,
            "x" | "lon" => Cell::Axis(0),
            "y" | "lat" => Cell::Axis(1),
            "heading" => Cell::Attribute("angle".into()),
            "accel" => Cell::Attribute("acceleration".into()),
            _ => (LIGHTS.iter().find(|(light, _)| *light == name))
                .map_or_else(|| Cell::Attribute(name.into()), |(_, bits)| Cell::Light(*bits)),
        }
    }
}

struct Traffic {
    reports: Box<dyn Reports>,
    /// What was read to settle the place.
    ahead: VecDeque<(Step, Report)>,
    space: Space,
    identifier: Identifier,
    definitions: Arc<Definitions>,
    cells: Vec<Cell>,
    digits: Vec<u8>,
}

pub fn open(
    mut reports: Box<dyn Reports>,
    header: Header,
    options: &ReadOptions,
) -> Result<Found, ReadError> {
    let refuse = |message| ReadError::not_understood(&header.name, message);
    let has = |name: &str| {
        header.columns.as_ref().is_none_or(|all| all.iter().any(|it| it.eq_ignore_ascii_case(name)))
    };
    let mut place = (axes::said(options).map_err(refuse)?)
        .or((header.is_geo == Some(false)).then_some(PlaceForm::Metres))
        .or((!has("x") || !has("y")).then_some(PlaceForm::Nowhere));
    let (mut ahead, mut axes, mut held) = (VecDeque::new(), Axes::default(), 0);
    while place.is_none() && held < MOST_AHEAD {
        let mut report = Report::default();
        let step = reports.next(&mut report, true)?;
        match &step {
            Step::Report => (place, held) = (axes.add(&report), held + report.record.len()),
            Step::Skipped(reject) => held += reject.record.len() + reject.reason.len(),
            Step::Wait | Step::End => break,
        }
        ahead.push_back((step, report));
    }
    let usual = if header.is_geo == Some(true) { PlaceForm::Degrees } else { PlaceForm::Metres };
    let place = match place {
        Some(place) => place,
        None => axes.conclude(header.is_geo).map_err(refuse)?.unwrap_or(usual),
    };
    let traffic = Traffic {
        reports,
        ahead,
        space: Space::of(place),
        identifier: Identifier::new(&header),
        definitions: Arc::default(),
        cells: Vec::new(),
        digits: Vec::new(),
    };
    Ok(Found::Translated(Box::new(traffic), outline(&header, place, has)))
}

/// `has` says whether an attribute may come.
fn outline(header: &Header, place: PlaceForm, has: impl Fn(&str) -> bool) -> Outline {
    let mut roles = vec![Role::Id, Role::Kind, Role::Time, Role::Length, Role::Width];
    match place {
        PlaceForm::Degrees => roles.extend([Role::Lon, Role::Lat]),
        PlaceForm::Metres => roles.extend([Role::X, Role::Y]),
        _ => {}
    }
    let measures =
        [(Role::Speed, "speed"), (Role::Heading, "angle"), (Role::Accel, "acceleration")];
    roles.extend(measures.into_iter().filter(|(_, name)| has(name)).map(|(role, _)| role));
    let attributes = header.columns.clone().unwrap_or(USUAL_ATTRIBUTES.map(String::from).into());
    let lights = LIGHTS.iter().filter(|_| has("signals")).map(|(name, _)| *name);
    let mut fields: Vec<String> = Vec::new();
    for name in attributes.iter().map(String::as_str).chain(["vclass", "vehicle"]).chain(lights) {
        if name.parse::<Role>().is_err() && !fields.iter().any(|it| it == name) {
            fields.push(name.into());
        }
    }
    let (format, is_open) = (header.format, header.columns.is_none());
    Outline { format, place, roles, fields, is_open, time_format: TimeFormat::seconds() }
}

impl Traffic {
    /// `None` leaves the position as it is written, for the decoder to judge.
    fn centre(&self, report: &Report, length: f64, notes: &mut Notes) -> Option<[f64; 2]> {
        let (x, y) = (report.number("x")?, report.number("y")?);
        let is_degrees = self.space == Space::Degrees;
        if is_degrees && (x.abs() > 180.0 || y.abs() >= 90.0 || (x == 0.0 && y == 0.0)) {
            return None;
        }
        let Some(angle) = report.number("angle") else {
            notes.add(NO_ANGLE, "");
            return None;
        };
        let ((east, north), (per_x, per_y)) =
            (libm::sincos(angle.to_radians()), self.space.scale_at(y));
        let (mut x, y) = (x - east * length / 2.0 / per_x, y - north * length / 2.0 / per_y);
        if is_degrees && x.abs() > 180.0 {
            x -= 360f64.copysign(x);
        }
        // Far finer than SUMO writes, and keeps the noise of the sine out of what is printed.
        let steps = if is_degrees { 1e9 } else { 1e6 };
        Some([x, y].map(|it| (it * steps).round() / steps + 0.0))
    }

    fn add(&mut self, report: &mut Report, out: &mut Translated) {
        let Identity { element, class, carrier } = self.identifier.identify(
            report,
            &self.definitions.vehicle_types,
            &mut out.counts.notes,
        );
        let record = out.add_text(&report.record);
        out.add_row(report.line, record);
        // SUMO lets a person, a container and a vehicle have the same id.
        let (prefix, kind) = match element {
            Element::Vehicle => ("", class.kind),
            Element::Person if carrier.is_some() => ("person:", "passenger"),
            Element::Person => ("person:", "pedestrian"),
            Element::Container => ("container:", "container"),
        };
        let centre = (carrier.is_none() && self.cells.contains(&Cell::Axis(0)))
            .then(|| self.centre(report, class.length, &mut out.counts.notes))
            .flatten();
        let reads_lights = self.cells.iter().any(|cell| matches!(cell, Cell::Light(_)));
        let signals = if reads_lights { read_signals(report, out) } else { None };
        for (column, cell) in self.cells.iter().enumerate() {
            let digits = &mut self.digits;
            let text = match cell {
                Cell::Id => report.get("id"),
                Cell::Time => &report.time,
                Cell::Kind => kind,
                Cell::Class => class.name,
                Cell::Carrier => carrier.as_deref().unwrap_or(""),
                Cell::Length => spell(class.length, digits),
                Cell::Width => spell(class.width, digits),
                // With a location, a rider would always be in collision with its own vehicle.
                Cell::Axis(_) if carrier.is_some() => "",
                &Cell::Axis(axis) => match centre {
                    Some(centre) => spell(centre[axis], digits),
                    None => report.get(["x", "y"][axis]),
                },
                Cell::Light(bits) => {
                    signals.map_or("", |signals| if signals & bits == 0 { "false" } else { "true" })
                }
                Cell::Attribute(name) => report.get(name),
            };
            let prefix = if *cell == Cell::Id && !text.is_empty() { prefix } else { "" };
            out.add_cell(column, &[prefix, text]);
        }
    }
}

fn spell(number: f64, digits: &mut Vec<u8>) -> &str {
    digits.clear();
    write_number(digits, number);
    std::str::from_utf8(digits).unwrap_or("")
}

/// For the last row of `out`.
fn read_signals(report: &Report, out: &mut Translated) -> Option<u32> {
    let text = report.get("signals");
    let signals = text.parse().ok();
    if signals.is_none() && !text.is_empty() {
        let reason = format!("the signals {} are not a set of bits", quote(text));
        out.records.reject(out.records.len() - 1, reason, true);
    }
    signals
}

impl Translator for Traffic {
    fn uses_definitions(&self) -> bool {
        true
    }

    fn begin(&mut self, columns: &[String], definitions: Arc<Definitions>) {
        self.cells = columns.iter().map(|name| Cell::named(name)).collect();
        self.definitions = definitions;
    }

    fn next_chunk(&mut self, size: usize) -> Result<Option<Translated>, ReadError> {
        let (mut out, mut report) = (Translated::new(self.cells.len()), Report::default());
        while !out.is_full(size) {
            let step = match self.ahead.pop_front() {
                Some((step, held)) => {
                    report = held;
                    step
                }
                None => self.reports.next(&mut report, out.is_empty())?,
            };
            match step {
                Step::Report => self.add(&mut report, &mut out),
                Step::Skipped(reject) => out.skip(reject.line, &reject.record, reject.reason),
                Step::Wait | Step::End => break,
            }
        }
        out.counts.recoded = self.reports.take_recoded();
        Ok(out.finish())
    }
}
