//! What is derived from an agent's earlier points: speed, acceleration, heading and the last step.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use wayside_lang::net::History;
use wayside_model::location::Point;
use wayside_model::schema::Measure;
use wayside_model::time::{Duration, Time};

use super::agents::{Arrival, Arrivals};
use super::frame::{Column, Frame};

/// A heading is derived anew each time the agent has moved this many metres.
const HEADING_STEP: f64 = 2.0;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Fix {
    at: Time,
    point: Point,
    speed: f64,
}

/// The fixes that speed and acceleration may yet be derived from.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pace {
    /// The latest that is at least a second older than `newest`.
    base: Fix,
    newest: Fix,
    /// Those between, which only a feed that reports more than once a second has.
    #[allow(clippy::box_collection, reason = "most agents have none, and should stay small")]
    between: Option<Box<VecDeque<Fix>>>,
}

impl Default for Pace {
    fn default() -> Pace {
        let none = Fix { at: Time::MIN, point: Point::NONE, speed: f64::NAN };
        Pace { base: none, newest: none, between: None }
    }
}

impl Pace {
    /// Moves the base up to a second before `at`, and makes room for the fix at `at`.
    #[inline]
    fn advance(&mut self, at: Time) {
        let limit = at - Duration::SECOND;
        if self.newest.at <= limit {
            self.base = self.newest;
            self.between.iter_mut().for_each(|between| between.clear());
        } else if self.newest.at < at {
            let between = self.between.get_or_insert_default();
            between.push_back(self.newest);
            while let Some(&fix) = between.front().filter(|fix| fix.at <= limit) {
                self.base = fix;
                between.pop_front();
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
pub fn pace(
    history: History,
    wants_accel: bool,
    memory: &mut [Pace],
    frame: &Frame<'_>,
    arrivals: &Arrivals,
    column: &mut Column,
) {
    let [speeds, accels] = &mut column.numbers;
    reported(frame, Measure::Speed, speeds);
    if wants_accel {
        reported(frame, Measure::Accel, accels);
    }
    for (index, &Arrival { row, slot, silence }) in arrivals.list.iter().enumerate() {
        arrivals.prefetch(index, memory);
        let (row, pace) = (row as usize, &mut memory[slot as usize]);
        let (at, point) =
            (frame.block.ats[row], frame.points.get(row).copied().unwrap_or(Point::NONE));
        if silence > history.max_gap {
            *pace = Pace::default();
        }
        pace.advance(at);
        let base = &pace.base;
        if speeds[row].is_nan() && base.point.known().and(point.known()).is_some() {
            speeds[row] =
                finite(frame.space.distance(base.point, point) / (at - base.at).seconds());
        }
        if wants_accel && accels[row].is_nan() {
            accels[row] = finite((speeds[row] - base.speed) / (at - base.at).seconds());
        }
        pace.newest = Fix { at, point, speed: speeds[row] };
    }
}

fn finite(number: f64) -> f64 {
    if number.is_finite() { number } else { f64::NAN }
}

/// The last two points at which the heading was derived. It is worked out only when none is reported.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Course {
    from: Point,
    to: Point,
}

impl Default for Course {
    fn default() -> Course {
        Course { from: Point::NONE, to: Point::NONE }
    }
}

pub fn course(
    history: History,
    memory: &mut [Course],
    frame: &Frame<'_>,
    arrivals: &Arrivals,
    column: &mut Column,
) {
    let headings = &mut column.numbers[0];
    reported(frame, Measure::Heading, headings);
    for (index, &Arrival { row, slot, silence }) in arrivals.list.iter().enumerate() {
        arrivals.prefetch(index, memory);
        let (row, course) = (row as usize, &mut memory[slot as usize]);
        if silence > history.max_gap {
            *course = Course::default();
        }
        let Some(point) = frame.point(row) else { continue };
        if course
            .to
            .known()
            .is_none_or(|anchor| frame.space.distance(anchor, point) >= HEADING_STEP)
        {
            *course = Course { from: course.to, to: point };
        }
        if headings[row].is_nan() && course.from.known().is_some() {
            headings[row] = frame.space.bearing(course.from, course.to);
        }
    }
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
    for (index, &Arrival { row, slot, silence }) in arrivals.list.iter().enumerate() {
        arrivals.prefetch(index, memory);
        let (row, trail) = (row as usize, &mut memory[slot as usize]);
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
    }
}
