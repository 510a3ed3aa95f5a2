//! Tells whether `x` and `y` are metres or degrees, since SUMO calls both the same.
//!
//! `--fcd-output.geo` does not settle it: CSV does not list the options, and a network with no
//! projection gives metres even so. A moving agent does, as a degree is about 100 km.

use foldhash::HashMap;
use wayside_model::number::parse_number;
use wayside_model::schema::PlaceForm;

use super::report::{Element, Report};
use crate::{ReadOptions, Role};

const HELP: &str =
    "say degrees with `--column lon=x --column lat=y`, or metres with `--column x=x --column y=y`";

/// Slower agents move too little for their rounded positions to show it.
const LEAST_SPEED: f64 = 0.5;

#[derive(Clone, Copy)]
struct Fix {
    time: f64,
    x: f64,
    y: f64,
    speed: f64,
}

#[derive(Default)]
pub struct Axes {
    /// By id and type, since a row of CSV does not tell a person from a vehicle with its id.
    last: HashMap<(String, String, bool), Fix>,
    /// The most decimals in a position, once there is one, and in a speed or an angle.
    position_decimals: Option<usize>,
    other_decimals: usize,
}

/// What `--column` says, if anything.
pub fn said(options: &ReadOptions) -> Result<Option<PlaceForm>, String> {
    let mut said = None;
    for (role, name) in options.columns.iter().filter(|(role, _)| role.is_place()) {
        let name = name.to_lowercase();
        let form = match (role, name.rsplit('_').next()) {
            (Role::Lon, Some("x")) | (Role::Lat, Some("y")) => Some(PlaceForm::Degrees),
            (Role::X, Some("x")) | (Role::Y, Some("y")) => Some(PlaceForm::Metres),
            _ => None,
        };
        if form.is_none() || (said.is_some() && said != form) {
            return Err(format!("SUMO's positions are always in `x` and `y`; {HELP}"));
        }
        said = form;
    }
    Ok(said)
}

impl Axes {
    /// The answer, if this report settles it.
    pub fn add(&mut self, report: &Report) -> Option<PlaceForm> {
        let (x, y) = (report.number("x")?, report.number("y")?);
        if x.abs() > 180.0 || y.abs() > 90.0 {
            return Some(PlaceForm::Metres);
        }
        let decimals = |name| report.get(name).split_once('.').map_or(0, |(_, it)| it.len());
        self.position_decimals = self.position_decimals.max(Some(decimals("x").max(decimals("y"))));
        self.other_decimals = self.other_decimals.max(decimals("speed")).max(decimals("angle"));

        let now = Fix { time: parse_number(&report.time), x, y, speed: report.number("speed")? };
        let is_person = report.element == Some(Element::Person);
        let key = (report.get("id").into(), report.get("type").into(), is_person);
        let before = self.last.insert(key, now)?;
        let expected = (now.time - before.time) * (now.speed + before.speed) / 2.0;
        let moved = (now.x - before.x).abs() + (now.y - before.y).abs();
        let form = if moved < expected / 100.0 { PlaceForm::Degrees } else { PlaceForm::Metres };
        (now.speed >= LEAST_SPEED && expected > 0.0 && moved > 0.0).then_some(form)
    }

    /// When no report settled it. SUMO gives degrees more decimals than its other numbers.
    pub fn conclude(&self, is_geo: Option<bool>) -> Result<Option<PlaceForm>, String> {
        let Some(decimals) = self.position_decimals else { return Ok(None) };
        if is_geo == Some(true) || (decimals >= 5 && (1..decimals).contains(&self.other_decimals)) {
            Ok(Some(PlaceForm::Degrees))
        } else if decimals <= 2 {
            Ok(Some(PlaceForm::Metres))
        } else {
            Err(format!("nothing shows whether `x` and `y` are metres or degrees; {HELP}"))
        }
    }
}
