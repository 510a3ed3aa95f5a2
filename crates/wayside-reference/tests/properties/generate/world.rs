//! What a case's rules and stream agree on: the schema, and the scales of time and place.

use wayside_model::location::Point;
use wayside_model::schema::{Column, PlaceForm, Schema};
use wayside_model::time::{Duration, Time, TimeForm};

use crate::dice::Dice;

/// Things lie on a lattice from 0 to this in each direction, mostly about 10 m apart.
pub const EDGE: i64 = 8;
const KINDS: [&str; 10] =
    ["car", "bus", "pedestrian", "tram", "van", "taxi", "truck", "ferry", "moped", "péniche"];
/// Of several lengths, which the engine compares in different ways.
const ID_STEMS: [&str; 5] = ["v", "v", "bus-", "vehicle-00", "a-rather-long-name-for-an-agent-"];
pub const COLUMNS: [&str; 5] = ["load", "route", "open", "stop", "peer"];
/// 2026-03-08T00:00:00Z, six hours before a local day that is short in Chicago.
const SOME_MIDNIGHT: Time = Time(1_772_928_000_000);

pub struct World {
    pub dice: Dice,
    pub schema: Schema,
    pub has_grid: bool,
    pub agents: usize,
    id_stem: &'static str,
    pub regions: usize,
    pub zones: usize,
    /// Many rules of a few forms, so that the engine indexes them.
    pub is_crowded: bool,
    /// Most rules have partners.
    pub is_social: bool,
    /// In m/s: a crawl, or enough to carry a partner a long way, even backwards.
    pub odd_speed: f64,
    pub first_time: Time,
    /// About the time between two events.
    pub tick: Duration,
    /// The lattice's step, in metres, roughly.
    step: f64,
    /// Where the lattice begins, and its step in each coordinate.
    lattice: (Point, Point),
}

impl World {
    /// Traffic is many agents with points, which all have partners.
    pub fn new(dice: Dice, is_traffic: bool) -> World {
        use PlaceForm::{Cells, Degrees, Metres, Nowhere};
        let places = [Metres, Metres, Metres, Degrees, Degrees, Cells, Nowhere];
        let place = dice.pick(&places[..if is_traffic { 5 } else { 7 }]);
        let time = dice.pick(&[TimeForm::Seconds, TimeForm::Calendar, TimeForm::Clock]);
        let column = |name: &str| Column { name: name.into(), is_coordinate: false };
        let schema = Schema {
            time,
            intervals: dice.percent(35),
            place,
            kinds: dice.percent(60),
            reports: std::array::from_fn(|_| dice.percent(if is_traffic { 85 } else { 50 })),
            columns: COLUMNS.map(column).into(),
            open: dice.percent(30),
        };
        let is_social = is_traffic || dice.percent(if place == Nowhere { 15 } else { 45 });
        let is_slow = time == TimeForm::Calendar && dice.percent(if is_social { 8 } else { 35 });
        let tick = if is_slow { Duration::HOUR } else { Duration::SECOND };
        let first_time = match time {
            TimeForm::Seconds => Time(dice.pick(&[0, 0, -10_000])),
            TimeForm::Clock => Time(Duration::DAY.0 - 15_000),
            TimeForm::Calendar => SOME_MIDNIGHT - Duration(15 * tick.0),
        };
        // Footprints touch on a fine lattice, and a coarse one spans several of the engine's tiles.
        let step = if is_social { dice.pick(&[2.5, 10.0, 10.0, 40.0]) } else { 10.0 };
        let lattice = match place {
            Degrees => {
                // Near a pole, north differs from one agent to the next.
                let (y, stretch) =
                    dice.pick(&[(30.2, 1.0), (30.2, 1.0), (-0.0002, 1.0), (89.9, 500.0)]);
                let step = Point { x: stretch * step / 1e5, y: step / 1e5 };
                (Point { x: dice.pick(&[-97.7, 11.0, 180.0 - 4.0 * step.x]), y }, step)
            }
            _ => {
                let corner = dice.pick(&[0.0, -4.0 * step]);
                (Point { x: corner, y: corner }, Point { x: step, y: step })
            }
        };
        let is_crowded = dice.percent(if is_social { 5 } else { 12 });
        World {
            has_grid: place != Nowhere && dice.percent(50),
            agents: dice.pick(if is_traffic {
                &[6, 9, 16][..]
            } else if is_crowded {
                &[3, 12, 12]
            } else if is_social {
                &[2, 3, 3, 4, 4, 6, 9, 24]
            } else {
                &[1, 2, 2, 2, 3, 3, 4, 9]
            }),
            id_stem: dice.pick(&ID_STEMS),
            regions: if is_crowded { 14 } else { 3 },
            zones: dice.pick(&[1, 2, 3, 3, 4, 10]),
            odd_speed: dice.pick(&[-40.0, -20.0, 0.25, 20.0, 40.0, 160.0]),
            dice,
            schema,
            is_crowded,
            is_social,
            step,
            first_time,
            tick,
            lattice,
        }
    }

    pub fn has_points(&self) -> bool {
        self.schema.place.has_points()
    }

    pub fn has_cells(&self) -> bool {
        self.has_grid || self.schema.place == PlaceForm::Cells
    }

    pub fn has_shapes(&self) -> bool {
        self.has_grid || self.has_points()
    }

    pub fn point(&self, east: f64, north: f64) -> Point {
        let (corner, step) = self.lattice;
        let x = corner.x + east * step.x;
        let wraps = self.schema.place == PlaceForm::Degrees && x > 180.0;
        Point { x: if wraps { x - 360.0 } else { x }, y: corner.y + north * step.y }
    }

    /// One of these numbers of ticks, as a rule writes it.
    pub fn ticks(&self, counts: &[i64]) -> String {
        Duration(self.dice.pick(counts) * self.tick.0).to_string()
    }

    /// One of these numbers of the lattice's steps, as a rule writes it.
    pub fn span(&self, steps: &[f64]) -> String {
        format!("{} m", self.dice.pick(steps) * self.step)
    }

    pub fn id(&self, agent: usize) -> String {
        format!("{}{agent}", self.id_stem)
    }

    pub fn agent(&self) -> String {
        self.id(self.dice.below(self.agents))
    }

    pub fn kind(&self, agent: usize) -> &'static str {
        KINDS[agent % if self.is_crowded { KINDS.len() } else { 3 }]
    }

    pub fn zone(&self) -> String {
        format!("z{}", self.dice.below(self.zones))
    }

    pub fn route(&self) -> String {
        format!("r{}", self.dice.below(if self.is_crowded { 14 } else { 2 }))
    }

    pub fn small_number(&self) -> i64 {
        self.dice.int(0..=if self.is_crowded { 14 } else { 3 })
    }
}
