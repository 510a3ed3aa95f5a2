//! The ways that vehicles drive along: lanes, and the turns that join them through junctions.

use super::path::{Path, Spot};
use super::plan::{LANE_WIDTH, SIGNALLED, STREETS};

/// What drivers allow themselves in a bend, in m/s².
const SIDEWAYS: f64 = 2.0;
/// From the edge of the widest street at a junction to the ends of its lanes.
const SETBACK: f64 = 6.0;

// A signal's phases, in seconds. The other direction has its green in the second half.
const GREEN: f64 = 16.0;
const YELLOW: f64 = 4.0;
const CYCLE: f64 = 44.0;

pub struct Way {
    pub path: Path,
    /// The most that ordinary drivers go.
    pub speed: f64,
    /// Of a lane its turns, and of a turn its one lane.
    pub next: Vec<usize>,
    /// The junction that a lane leads to, or that a turn is in.
    pub junction: Spot,
    /// A lane's own number, and for a turn that of the lane before it.
    pub lane: usize,
    pub signal: Option<Signal>,
    /// The turns from other lanes that come too near this one to be driven at the same time.
    pub conflicts: Vec<usize>,
}

pub struct Signal {
    pub id: String,
    offset: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Light {
    Green,
    Yellow,
    Red,
}

impl Signal {
    /// With the seconds until it changes.
    pub fn light(&self, clock: f64) -> (Light, f64) {
        match (clock + self.offset) % CYCLE {
            phase if phase < GREEN => (Light::Green, GREEN - phase),
            phase if phase < GREEN + YELLOW => (Light::Yellow, GREEN + YELLOW - phase),
            phase => (Light::Red, CYCLE - phase),
        }
    }
}

/// Lanes come first in [`ways`]: each street's from its first guide, and then the one back.
pub const LANES: usize = 2 * STREETS.len();

pub const fn lanes_of(street: usize) -> [usize; 2] {
    [2 * street, 2 * street + 1]
}

pub fn ways() -> Vec<Way> {
    let mut ways = Vec::from_iter((0..LANES).map(lane));
    let starts_at = |lane: usize, ways: &[Way]| ways[lane ^ 1].junction;
    for from in 0..LANES {
        for to in (0..LANES).filter(|to| *to != from ^ 1) {
            if starts_at(to, &ways) == ways[from].junction {
                let number = ways.len();
                ways.push(turn(&ways[from], &ways[to]));
                ways[from].next.push(number);
            }
        }
    }
    for number in LANES..ways.len() {
        let conflicts = (LANES..ways.len()).filter(|it| conflict(&ways[number], &ways[*it]));
        ways[number].conflicts = conflicts.collect();
    }
    ways
}

fn setback(junction: Spot) -> f64 {
    let streets = STREETS.iter().filter(|it| it.guides.contains(&junction));
    streets.map(|it| it.width() / 2.0).fold(0.0, f64::max) + SETBACK
}

fn speed_on(path: &Path, limit: f64) -> f64 {
    limit.min((SIDEWAYS / path.curvature()).sqrt())
}

fn lane(number: usize) -> Way {
    let street = &STREETS[number / 2];
    let mut guides = street.guides.to_vec();
    if number % 2 == 1 {
        guides.reverse();
    }
    let (middle, junction) = (Path::curve(&guides), guides[guides.len() - 1]);
    let poses = middle.poses(setback(guides[0]), middle.length() - setback(junction), 2.0);
    let path =
        Path::new(poses.map(|it| it.beside(0.0, (LANE_WIDTH - street.width()) / 2.0)).collect());
    let quarter = (path.pose(path.length()).heading() / 90.0).round() as usize % 4;
    let signal =
        SIGNALLED.iter().zip(0..).find(|it| it.0.1 == junction).map(|((name, _), index)| {
            let bound = ["northbound", "eastbound", "southbound", "westbound"][quarter];
            let offset = f64::from(index) * 15.0 + (quarter % 2) as f64 * CYCLE / 2.0;
            Signal { id: format!("{name}/{bound}"), offset }
        });
    let (speed, next, conflicts) =
        (speed_on(&path, street.limit_kmh / 3.6), Vec::new(), Vec::new());
    Way { path, speed, next, junction, lane: number, signal, conflicts }
}

fn turn(from: &Way, to: &Way) -> Way {
    let path = Path::between(from.path.pose(from.path.length()), to.path.pose(0.0));
    Way {
        speed: speed_on(&path, from.speed.min(to.speed)),
        path,
        next: vec![to.lane],
        junction: from.junction,
        lane: from.lane,
        signal: None,
        conflicts: Vec::new(),
    }
}

fn conflict(one: &Way, other: &Way) -> bool {
    let is_near = |spot: Spot| other.path.every(1.0).any(|it| it.spot.distance(spot) < 2.8);
    one.junction == other.junction
        && one.lane != other.lane
        && one.path.every(1.0).any(|it| is_near(it.spot))
}
