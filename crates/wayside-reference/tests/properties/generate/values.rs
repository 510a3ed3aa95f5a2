//! What a rule can read from an event, and comparisons that suit each sort of value.

use wayside_geo::sector::SECTORS;
use wayside_model::schema::{Measure, PlaceForm};
use wayside_model::time::TimeForm;

use super::world::{EDGE, World};

/// Says which constants a value is compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Plain,
    /// Text that mostly spells a small number.
    Load,
    Speed,
    Accel,
    Angle,
    Length,
    Duration,
    Instant,
    Coordinate,
    Agent,
    Route,
    Kind,
    Direction,
    Weekday,
    Sector,
    Truth,
    Ending,
}

impl Sort {
    pub fn is_numeric(self) -> bool {
        use Sort::{Accel, Angle, Coordinate, Duration, Length, Load, Plain, Speed};
        matches!(self, Plain | Load | Speed | Accel | Angle | Length | Duration | Coordinate)
    }
}

#[derive(Clone)]
pub struct Reading {
    pub text: String,
    pub sort: Sort,
}

impl Reading {
    pub fn new(text: impl Into<String>, sort: Sort) -> Reading {
        Reading { text: text.into(), sort }
    }

    pub fn of(&self, owner: &str) -> Reading {
        Reading::new(format!("{owner}.{}", self.text), self.sort)
    }

    pub fn inside(&self, function: &str) -> Reading {
        Reading::new(format!("{function}({})", self.text), self.sort)
    }
}

/// A variable over agents or over a rule, or a label.
#[derive(Clone)]
pub struct Owner {
    pub name: String,
    /// What can stand after its dot.
    pub attributes: Vec<Reading>,
    pub reads_input: bool,
}

impl Owner {
    pub fn is_named(&self) -> bool {
        self.name.starts_with(char::is_uppercase)
    }
}

impl World {
    /// The attributes of the input's events, or those that all matches have.
    pub fn attributes(&self, of_input: bool) -> Vec<Reading> {
        let schema = &self.schema;
        let has = |it: Measure| of_input && (self.has_points() || schema.reports[it as usize]);
        let all = [
            (true, "id", Sort::Agent),
            (true, "time.end", Sort::Instant),
            (schema.intervals || !of_input, "time.start", Sort::Instant),
            (schema.intervals || !of_input, "duration", Sort::Duration),
            (schema.time == TimeForm::Calendar, "weekday", Sort::Weekday),
            (schema.place == PlaceForm::Metres, "x", Sort::Coordinate),
            (schema.place == PlaceForm::Metres, "y", Sort::Coordinate),
            (schema.place == PlaceForm::Degrees, "lon", Sort::Coordinate),
            (has(Measure::Speed), "speed", Sort::Speed),
            (has(Measure::Speed), "speed", Sort::Speed),
            (has(Measure::Speed) || has(Measure::Accel), "accel", Sort::Accel),
            (has(Measure::Heading), "heading", Sort::Angle),
            (has(Measure::Heading), "direction", Sort::Direction),
            (of_input, self.dice.pick(&["length", "width"]), Sort::Length),
            (of_input && schema.kinds, "kind", Sort::Kind),
            (of_input, "load", Sort::Load),
            (of_input, "load", Sort::Load),
            (of_input, "load", Sort::Load),
            (of_input, "route", Sort::Route),
            (of_input, "route", Sort::Route),
            (of_input, "peer", Sort::Agent),
        ];
        all.into_iter().filter(|it| it.0).map(|(_, text, sort)| Reading::new(text, sort)).collect()
    }

    /// Something that a condition or an aggregate can read from the event at hand.
    pub fn reading(&self, lead: &Owner, zones: &[&str]) -> Reading {
        let dice = &self.dice;
        let attribute = dice.pick(&lead.attributes);
        let has_points = self.has_points();
        let moves = has_points && lead.reads_input;
        let ago = |it: Reading| {
            Reading::new(format!("ago({}, {})", it.text, self.ticks(&[1, 2, 5])), it.sort)
        };
        match dice.below(26) {
            22.. => self.fleet_reading(lead, zones).unwrap_or(attribute),
            0 | 1 => attribute.inside("prev"),
            2 if attribute.sort.is_numeric() && attribute.sort != Sort::Coordinate => {
                Reading::new(format!("abs({0} - prev({0}))", attribute.text), attribute.sort)
            }
            3 if has_points => Reading::new("moved()", Sort::Length),
            4 if has_points => {
                let distance =
                    Reading::new(format!("distance({})", self.area(zones)), Sort::Length);
                if dice.percent(20) { distance.inside("prev") } else { distance }
            }
            5 if moves => Reading::new("angle(heading, bearing(Mixed))", Sort::Angle),
            6 if lead.reads_input => Reading::new("T[route].most", Sort::Load),
            7 if lead.reads_input => Reading::new("load * 2 / load", Sort::Plain),
            8 if dice.percent(30) => attribute.inside("prev").inside("prev"),
            9 if has_points && zones.contains(&"w") => Reading::new("bearing(w)", Sort::Angle),
            10 => ago(attribute),
            11 if dice.percent(40) => ago(attribute).inside("prev"),
            11 => match self.reading(lead, &[]) {
                reading if reading.text.starts_with("count") => reading,
                reading => ago(reading),
            },
            12 if moves => {
                let place = dice.pick(&[zones, &["R0", "Areas", "Mixed"]].concat());
                Reading::new(place, Sort::Length).inside("ahead")
            }
            13 if moves => Reading::new("turn(prev(heading), heading)", Sort::Angle),
            14 if !matches!(attribute.sort, Sort::Instant | Sort::Load) => {
                let default = self.constant(attribute.sort);
                Reading::new(format!("given(prev({}), {default})", attribute.text), attribute.sort)
            }
            15..=20
                if (self.schema.place, self.schema.time)
                    == (PlaceForm::Degrees, TimeForm::Calendar) =>
            {
                Reading::new("sun()", Sort::Angle)
            }
            _ => attribute,
        }
    }

    /// A region, a layer or one of `zones`, for an input of points.
    pub fn area(&self, zones: &[&str]) -> String {
        let dice = &self.dice;
        match dice.below(if self.is_crowded { 16 } else { 6 }) {
            0 | 1 if !zones.is_empty() => dice.pick(zones).into(),
            0 | 1 => dice.pick(&["Areas", "Mixed"]).into(),
            2 | 6 | 7 if self.has_grid => format!("C{}", dice.below(self.regions)),
            _ => format!("R{}", dice.below(self.regions)),
        }
    }

    pub fn comparator(&self, sort: Sort) -> &'static str {
        if sort.is_numeric() || sort == Sort::Instant {
            self.dice.pick(&["<", "<=", ">", ">", ">=", ">=", "=", "!="])
        } else {
            self.dice.pick(&["=", "=", "!="])
        }
    }

    pub fn test(&self, Reading { text, sort }: &Reading) -> String {
        let dice = &self.dice;
        match dice.below(16) {
            _ if *sort == Sort::Instant => format!("{text} is not missing"),
            0 => format!("{text} is {}missing", dice.pick(&["", "not "])),
            1 if *sort != Sort::Truth => {
                format!("{text} in ({})", dice.join(2..=3, ", ", || self.constant(*sort)))
            }
            2 => format!("{} {} {text}", self.constant(*sort), self.comparator(*sort)),
            _ => format!("{text} {} {}", self.comparator(*sort), self.constant(*sort)),
        }
    }

    pub fn constant(&self, sort: Sort) -> String {
        let dice = &self.dice;
        match sort {
            Sort::Plain | Sort::Load | Sort::Instant => self.small_number().to_string(),
            Sort::Speed if dice.percent(20) => format!("{} km/h", 18 * self.small_number()),
            Sort::Speed => format!("{} m/s", 5 * self.small_number()),
            Sort::Accel => format!("{} m/s2", dice.int(-2..=2)),
            Sort::Angle => format!("{} deg", 45 * dice.int(0..=5)),
            Sort::Length if dice.percent(10) => dice.pick(&["2 m", "10 m"]).into(),
            Sort::Length => self.span(&[0.0, 0.2, 1.0, 1.0, 2.0, 3.0]),
            Sort::Sector => dice.pick(&SECTORS).into(),
            Sort::Duration => self.ticks(&[0, 1, 2, 4]),
            Sort::Coordinate => self.point(dice.int(1..=EDGE - 1) as f64, 0.0).x.to_string(),
            Sort::Agent => format!("\"{}\"", self.agent()),
            Sort::Route => format!("\"{}\"", self.route()),
            Sort::Kind => format!("\"{}\"", self.kind(dice.below(self.agents))),
            Sort::Direction => dice.pick(&["north", "east", "southwest", "northeast"]).into(),
            Sort::Weekday => dice.pick(&["sat", "sun"]).into(),
            Sort::Ending => dice.pick(&["\"condition\"", "\"silence\"", "\"input\""]).into(),
            Sort::Truth => dice.pick(&["true", "false"]).into(),
        }
    }
}
