//! How another agent lies and moves, as seen from a lead. Unknown numbers are NaN.

use std::cell::Cell;

use libm::{sin, sincos};
use wayside_model::location::Point;
use wayside_model::time::Duration;

use crate::space::{Space, wrap_longitude};

/// A partner's point is carried forward for at most this long, and this many metres.
pub const LONGEST_CARRY: Duration = Duration(2_000);
pub const FARTHEST_CARRY: f64 = 200.0;
/// In m/s. Below it, an agent with no heading stands still.
const STANDING: f64 = 0.5;

/// Metres, or metres a second, east and north.
type Vector = (f64, f64);

/// No sine is 2.
const NO_AXIS: Vector = (2.0, 0.0);

#[inline]
fn dot(a: Vector, b: Vector) -> f64 {
    a.0 * b.0 + a.1 * b.1
}

#[inline]
fn left_of((east, north): Vector) -> Vector {
    (-north, east)
}

#[inline]
fn scaled(vector: Vector, by: f64) -> Vector {
    (vector.0 * by, vector.1 * by)
}

/// A rectangle centred on its point, that moves along its heading.
#[derive(Clone, Debug)]
pub struct Body {
    pub point: Point,
    pub speed: f64,
    pub length: f64,
    pub width: f64,
    heading: f64,
    /// Worked out when it is first needed.
    axis: Cell<Vector>,
}

impl Body {
    #[inline]
    pub fn new(point: Point, speed: f64, heading: f64, (length, width): (f64, f64)) -> Body {
        Body { point, speed, length, width, heading, axis: Cell::new(NO_AXIS) }
    }

    pub fn heading(&self) -> f64 {
        self.heading
    }

    /// How fast it is carried forward.
    #[inline]
    pub fn carry_speed(&self) -> f64 {
        if self.speed.is_nan() || self.heading.is_nan() { 0.0 } else { self.speed }
    }

    #[inline]
    fn axis(&self) -> Vector {
        if self.axis.get().0 == NO_AXIS.0 {
            self.axis.set(sincos(self.heading.to_radians()));
        }
        self.axis.get()
    }

    #[inline]
    fn stands_unaligned(&self) -> bool {
        self.heading.is_nan() && self.speed.abs() < STANDING
    }
}

#[derive(Clone, Copy)]
pub struct Encounter<'a> {
    lead: &'a Body,
    other: &'a Body,
    offset: Vector,
    /// In degrees: how far the other's north is turned from the lead's, which matters near a pole.
    twist: f64,
}

impl<'a> Encounter<'a> {
    /// `age` is how much older the other's event is. `None` unless both have a point.
    #[inline]
    pub fn new(
        space: Space,
        lead: &'a Body,
        other: &'a Body,
        age: Duration,
    ) -> Option<Encounter<'a>> {
        let (from, to) = (lead.point.known()?, other.point.known()?);
        let across = if space == Space::Degrees { wrap_longitude(to.x - from.x) } else { 0.0 };
        // Below this, `offset` takes the two norths to be the same as well.
        let twist = if across.abs() < 0.1 { 0.0 } else { across * sin(from.y.to_radians()) };
        let mut encounter = Encounter { lead, other, offset: space.offset(from, to), twist };
        if age > Duration::ZERO && other.carry_speed() != 0.0 {
            let metres = (other.speed * age.min(LONGEST_CARRY).seconds())
                .clamp(-FARTHEST_CARRY, FARTHEST_CARRY);
            let (east, north) = scaled(encounter.other_axis(), metres);
            encounter.offset = (encounter.offset.0 + east, encounter.offset.1 + north);
        }
        Some(encounter)
    }

    #[inline]
    fn other_axis(&self) -> Vector {
        if self.twist == 0.0 {
            self.other.axis()
        } else {
            sincos((self.other.heading - self.twist).to_radians())
        }
    }

    /// The other's velocity less the lead's.
    #[inline]
    fn velocity(&self) -> Vector {
        let of = |body: &Body, axis| {
            if body.stands_unaligned() { (0.0, 0.0) } else { scaled(axis, body.speed) }
        };
        let (ours, theirs) = (of(self.lead, self.lead.axis()), of(self.other, self.other_axis()));
        (theirs.0 - ours.0, theirs.1 - ours.1)
    }

    #[inline]
    pub fn distance(&self) -> f64 {
        dot(self.offset, self.offset).sqrt()
    }

    /// Metres along the lead's heading and to its left, as they come.
    #[inline]
    pub fn rough_position(&self) -> (f64, f64) {
        (dot(self.offset, self.lead.axis()), dot(self.offset, left_of(self.lead.axis())))
    }

    /// The same to a micrometre, so that a car exactly abreast is not a hair behind.
    pub fn position(&self) -> (f64, f64) {
        // Adding this leaves no fraction, and costs less than the call that `round` would be.
        const WHOLE: f64 = 1.5 * (1_u64 << 52) as f64;
        let ((ahead, aside), rounded) =
            (self.rough_position(), |metres: f64| (metres * 1e6 + WHOLE - WHOLE) / 1e6);
        (rounded(ahead), rounded(aside))
    }

    /// How fast the distance shrinks.
    #[inline]
    pub fn closing(&self) -> f64 {
        -dot(self.offset, self.velocity()) / self.distance()
    }

    /// Never more than [`Encounter::time_to_collision`], and cheap: circles stand for footprints.
    #[inline]
    pub fn soonest(&self) -> f64 {
        let radii = (self.lead.length.abs()
            + self.lead.width.abs()
            + self.other.length.abs()
            + self.other.width.abs())
            / 2.0;
        let (distance, closing) = (self.distance(), self.closing());
        match distance - radii - 1e-6 {
            ..=0.0 => 0.0,
            gap if closing > 0.0 => gap / closing,
            _ => f64::INFINITY,
        }
    }

    /// The seconds until the footprints touch, if both keep their velocity. They touch when their
    /// shadows overlap on all four of their axes.
    pub fn time_to_collision(&self) -> Option<f64> {
        let (ours, theirs) = match (self.lead.stands_unaligned(), self.other.stands_unaligned()) {
            (true, true) => ((0.0, 1.0), (0.0, 1.0)),
            (true, false) => (self.other_axis(), self.other_axis()),
            (false, true) => (self.lead.axis(), self.lead.axis()),
            (false, false) => (self.lead.axis(), self.other_axis()),
        };
        let velocity = self.velocity();
        if dot(velocity, velocity).is_nan() {
            return None;
        }
        let (mut from, mut until) = (0.0_f64, f64::INFINITY);
        for axis in [ours, left_of(ours), theirs, left_of(theirs)] {
            let shadow = |body: &Body, own| {
                (body.length * dot(own, axis)).abs() + (body.width * dot(left_of(own), axis)).abs()
            };
            let reach = (shadow(self.lead, ours) + shadow(self.other, theirs)) / 2.0;
            let (apart, rate) = (dot(self.offset, axis), dot(velocity, axis));
            // Rounding must not make parallel lanes converge, or bumpers that touch part.
            if rate.abs() > 1e-9 {
                let (first, second) = ((-reach - apart) / rate, (reach - apart) / rate);
                (from, until) = (from.max(first.min(second)), until.min(first.max(second)));
            } else if apart.abs() > reach + 1e-9 {
                return None;
            }
        }
        (from <= until).then_some(from)
    }
}
