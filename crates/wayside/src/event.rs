//! Events, as a program makes them.

use std::time::SystemTime;

use wayside_io::UNKNOWN_SPEED;
use wayside_model::event;
use wayside_model::location::{Cell, Location, Point};
use wayside_model::schema::{Measure, PlaceForm, Schema};
use wayside_model::time::{Stamp, TimeForm};

use crate::time::from_system;

/// How events say where and when they are. Rules are checked against it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventForm {
    place: PlaceForm,
    has_intervals: bool,
}

impl EventForm {
    /// Points are longitude and latitude on WGS 84.
    pub fn lon_lat() -> EventForm {
        EventForm { place: PlaceForm::Degrees, has_intervals: false }
    }

    /// Points are metres east and north.
    pub fn metres() -> EventForm {
        EventForm { place: PlaceForm::Metres, has_intervals: false }
    }

    /// Locations are sets of raster cells.
    pub fn cells() -> EventForm {
        EventForm { place: PlaceForm::Cells, has_intervals: false }
    }

    /// Events may last, through [`Event::since`]. Sequences then keep more in memory.
    pub fn with_intervals(self) -> EventForm {
        EventForm { has_intervals: true, ..self }
    }

    pub(crate) fn schema(self) -> Schema {
        Schema { intervals: self.has_intervals, ..Schema::open(TimeForm::Calendar, self.place) }
    }
}

/// One report of one agent. What is not given is missing, or derived from its earlier events.
#[derive(Clone, Debug)]
#[must_use]
pub struct Event(event::Event);

impl Event {
    /// The agent `id` at an instant.
    pub fn new(id: &str, time: SystemTime) -> Event {
        let end = from_system(time);
        Event(event::Event::new(id.into(), Stamp { start: end, end }))
    }

    /// Makes it an interval that began at `start`.
    pub fn since(mut self, start: SystemTime) -> Event {
        self.0.stamp.start = from_system(start);
        self
    }

    /// Such as `bus` or `pedestrian`.
    pub fn kind(mut self, kind: &str) -> Event {
        self.0.kind = kind.into();
        self
    }

    /// Longitude and latitude, or metres east and north.
    pub fn point(mut self, x: f64, y: f64) -> Event {
        self.0.location = Location::Point(Point { x, y });
        self
    }

    /// Each is a row and a column.
    pub fn cells(mut self, cells: impl IntoIterator<Item = (i32, i32)>) -> Event {
        self.0.location = Location::of_cells(
            cells.into_iter().map(|(row, column)| Cell { row, column }).collect(),
        );
        self
    }

    /// In m/s. Exactly -1 means unknown.
    pub fn speed(self, speed: f64) -> Event {
        self.measure(Measure::Speed, if speed == UNKNOWN_SPEED { f64::NAN } else { speed })
    }

    /// In degrees clockwise from north. Outside 0 to 360 it is missing.
    pub fn heading(self, heading: f64) -> Event {
        self.measure(
            Measure::Heading,
            if (0.0..=360.0).contains(&heading) { heading } else { f64::NAN },
        )
    }

    /// In m/s² along the path.
    pub fn accel(self, accel: f64) -> Event {
        self.measure(Measure::Accel, accel)
    }

    /// The footprint, in metres.
    pub fn size(self, length: f64, width: f64) -> Event {
        self.measure(Measure::Length, length).measure(Measure::Width, width)
    }

    /// Any other attribute. Like a column of a file, it is text until a rule uses it as a number.
    ///
    /// [`crate::Engine::push`] refuses a name that rules read as something else: `id`, `time`,
    /// `kind`, `speed`, `heading`, `accel`, `length`, `width`, and the coordinates of the form.
    pub fn field(mut self, name: &str, value: impl ToString) -> Event {
        let name = name.to_lowercase();
        self.0.fields.retain(|(it, _)| *it != name);
        self.0.fields.push((name.into(), value.to_string().into()));
        self
    }

    fn measure(mut self, measure: Measure, value: f64) -> Event {
        self.0.measures[measure as usize] = value.is_finite().then_some(value);
        self
    }

    /// Also says whether its position had to be dropped.
    pub(crate) fn checked(self, schema: &Schema) -> Result<(event::Event, bool), String> {
        let mut event = self.0;
        let mut names = event.fields.iter().map(|(name, _)| name);
        if let Some((name, method)) = names.find_map(|it| Some((it, setter(it, schema.place)?))) {
            return Err(format!(
                "`{name}` is built in, so give it with `Event::{method}` and not as a field"
            ));
        }
        let Stamp { start, end } = event.stamp;
        let is_bad = match (&event.location, schema.place) {
            _ if event.id.is_empty() => return Err("its id is empty".into()),
            _ if !start.is_supported() || !end.is_supported() => {
                return Err("its time is not in the years 1 to 9998".into());
            }
            _ if start > end => return Err("it ends before it starts".into()),
            _ if start < end && !schema.intervals => {
                return Err("it lasts, which needs `EventForm::with_intervals`".into());
            }
            (Location::Point(_), PlaceForm::Cells) => {
                return Err("it has a point, but the rules were compiled for cells".into());
            }
            (Location::Cells(_), PlaceForm::Degrees | PlaceForm::Metres) => {
                return Err("it has cells, but the rules were compiled for points".into());
            }
            (Location::Point(Point { x, y }), PlaceForm::Degrees) => {
                !(x.abs() <= 180.0 && y.abs() <= 90.0) || (*x, *y) == (0.0, 0.0)
            }
            (Location::Point(Point { x, y }), _) => !(x.is_finite() && y.is_finite()),
            _ => false,
        };
        if is_bad {
            event.location = Location::Missing;
        }
        Ok((event, is_bad))
    }
}

/// The method that gives what rules read under `name`, if that is not a field.
fn setter(name: &str, place: PlaceForm) -> Option<&str> {
    match (name, place) {
        ("id" | "time", _) => Some("new"),
        ("kind" | "speed" | "heading" | "accel", _) | ("cells", PlaceForm::Cells) => Some(name),
        ("length" | "width", _) => Some("size"),
        ("lon" | "lat", PlaceForm::Degrees) | ("x" | "y", PlaceForm::Metres) => Some("point"),
        _ => None,
    }
}
