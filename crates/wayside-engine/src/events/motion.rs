//! What is derived from an agent's earlier points: speed, acceleration, heading and the last step.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use wayside_lang::net::History;
use wayside_model::location::Point;
use wayside_model::schema::Measure;
use wayside_model::time::{Duration, Time};

use super::arrivals::{Arrival, Arrivals};
use super::frame::{Column, Frame};
use super::trackers::BySlot;

/// A heading is derived anew each time the agent has moved this many metres.
const HEADING_STEP: f64 = 2.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Fix {
    at: Time,
    point: Point,
    speed: f64,
}

const NO_FIX: Fix = Fix { at: Time::MIN, point: Point::NONE, speed: f64::NAN };

/// The fixes that speed and acceleration may yet be derived from.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[repr(align(64))]
pub struct Pace {
    /// The latest that is at least a second older than `newest`.
    base: Fix,
    newest: Fix,
}

const NO_PACE: Pace = Pace { base: NO_FIX, newest: NO_FIX };

#[derive(Default)]
pub struct Paces {
    ends: Vec<Pace>,
    /// The fixes between the two, which only a feed that reports more than once a second has. Any
    /// that are no later than the base have yet to be dropped.
    between: Vec<VecDeque<Fix>>,
}

impl BySlot for Paces {
    type Saved = (Pace, Option<VecDeque<Fix>>);

    fn grow(&mut self, slots: usize) {
        self.ends.resize(slots, NO_PACE);
    }

    fn saved(&self, slot: usize) -> Option<Self::Saved> {
        let pace = *self.ends.get(slot)?;
        let later =
            |all: &VecDeque<Fix>| all.iter().copied().filter(|it| it.at > pace.base.at).collect();
        Some((pace, self.between.get(slot).map(later).filter(|it: &VecDeque<Fix>| !it.is_empty())))
    }

    fn restore(&mut self, slot: usize, (pace, between): Self::Saved) {
        self.ends[slot] = pace;
        between.into_iter().for_each(|it| *fixes_of(&mut self.between, slot) = it);
    }
}

fn fixes_of(between: &mut Vec<VecDeque<Fix>>, slot: usize) -> &mut VecDeque<Fix> {
    between.resize_with(between.len().max(slot + 1), VecDeque::new);
    &mut between[slot]
}

impl Pace {
    /// Makes room for a fix less than a second after the newest, and moves the base up to `limit`.
    #[inline(never)]
    fn advance_a_little(&mut self, limit: Time, between: &mut VecDeque<Fix>) {
        between.push_back(self.newest);
        while let Some(fix) = between.pop_front_if(|fix| fix.at <= limit) {
            if fix.at > self.base.at {
                self.base = fix;
            }
        }
    }
}

/// Starts a column from what was reported.
fn reported(frame: &Frame<'_>, measure: Measure, column: &mut Vec<f64>) {
    column.clear();
    column.extend_from_slice(frame.block.reported(measure));
    column.resize(frame.block.len(), f64::NAN);
}

/// Fills in speed, and acceleration if that is wanted.
#[inline(never)]
pub fn pace(
    history: History,
    wants_accel: bool,
    memory: &mut Paces,
    frame: &Frame<'_>,
    arrivals: &Arrivals,
    column: &mut Column,
) {
    let [speeds, accels] = &mut column.numbers;
    reported(frame, Measure::Speed, speeds);
    if wants_accel {
        reported(frame, Measure::Accel, accels);
    }
    let (ends, between) = (&mut memory.ends[..], &mut memory.between);
    let (ats, points, speeds) = (frame.block.ats, frame.points, &mut speeds[..frame.block.len()]);
    arrivals.for_each(
        ends,
        #[inline(always)]
        |Arrival { row, slot, silence }, pace| {
            let (row, slot) = (row as usize, slot as usize);
            let (at, point) = (ats[row], points.get(row).copied().unwrap_or(Point::NONE));
            let limit = Time(at.0.wrapping_sub(Duration::SECOND.0));
            if silence > history.max_gap {
                *pace = NO_PACE;
                between.get_mut(slot).into_iter().for_each(VecDeque::clear);
            } else if pace.newest.at <= limit {
                pace.base = pace.newest;
            } else if pace.newest.at < at {
                pace.advance_a_little(limit, fixes_of(between, slot));
            }
            let base = &pace.base;
            if speeds[row].is_nan() && base.point.known().and(point.known()).is_some() {
                speeds[row] =
                    finite(frame.space.distance(base.point, point) / (at - base.at).seconds());
            }
            if wants_accel && accels[row].is_nan() {
                accels[row] = finite((speeds[row] - base.speed) / (at - base.at).seconds());
            }
            pace.newest = Fix { at, point, speed: speeds[row] };
        },
    );
}

fn finite(number: f64) -> f64 {
    if number.is_finite() { number } else { f64::NAN }
}

/// The last two points at which the heading was derived. It is worked out only when none is reported.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[repr(align(32))]
pub struct Course {
    from: Point,
    to: Point,
}

impl Default for Course {
    fn default() -> Course {
        Course { from: Point::NONE, to: Point::NONE }
    }
}

#[inline(never)]
pub fn course(
    history: History,
    memory: &mut [Course],
    frame: &Frame<'_>,
    arrivals: &Arrivals,
    column: &mut Column,
) {
    let headings = &mut column.numbers[0];
    reported(frame, Measure::Heading, headings);
    let (headings, points, space) = (&mut headings[..], frame.points, frame.space);
    arrivals.for_each(
        memory,
        #[inline(always)]
        |Arrival { row, silence, .. }, course| {
            let row = row as usize;
            if silence > history.max_gap {
                *course = Course::default();
            }
            let Some(point) = points.get(row).and_then(|it| it.known()) else { return };
            if course.to.known().is_none_or(|anchor| space.is_at_least(anchor, point, HEADING_STEP))
            {
                *course = Course { from: course.to, to: point };
            }
            if headings[row].is_nan() && course.from.known().is_some() {
                headings[row] = space.bearing(course.from, course.to);
            }
        },
    );
}

/// The agent's last point.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Trail {
    last: Option<(Point, Time)>,
    /// No event without a point has come since.
    is_latest: bool,
}

pub fn trail(
    history: History,
    memory: &mut [Trail],
    frame: &Frame<'_>,
    arrivals: &Arrivals,
    column: &mut Column,
) {
    column.seen.resize(frame.block.len(), Point::NONE);
    column.from.resize(frame.block.len(), Point::NONE);
    arrivals.for_each(memory, |Arrival { row, silence, .. }, trail| {
        let row = row as usize;
        let at = frame.block.ats[row];
        let seen = trail
            .last
            .filter(|last| at - last.1 <= history.forget)
            .map_or(Point::NONE, |last| last.0);
        column.seen[row] = seen;
        column.from[row] =
            if trail.is_latest && silence <= history.max_gap { seen } else { Point::NONE };
        let point = frame.point(row);
        *trail = Trail {
            last: point.map(|point| (point, at)).or(trail.last),
            is_latest: point.is_some(),
        };
    });
}
