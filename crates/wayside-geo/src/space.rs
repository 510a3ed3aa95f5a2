//! Distances and bearings, on a plane or on WGS 84.
//!
//! Trigonometry comes from `libm`, so that every machine gives the same bits.

use libm::{asin, atan2, cos, sincos};
use serde::{Deserialize, Serialize};
use wayside_model::location::Point;
use wayside_model::schema::PlaceForm;

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const ECCENTRICITY_SQUARED: f64 = 6.694_379_990_141_32e-3;
const MEAN_RADIUS: f64 = 6_371_008.8;
/// No degree of latitude, or of longitude on the equator, is outside these lengths.
const SHORTEST_DEGREE: f64 = 110_500.0;
const LONGEST_DEGREE: f64 = 111_700.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Space {
    /// `x` east and `y` north.
    Metres,
    /// Longitude and latitude on WGS 84.
    Degrees,
}

impl Space {
    pub fn of(place: PlaceForm) -> Space {
        if place == PlaceForm::Degrees { Space::Degrees } else { Space::Metres }
    }

    /// In metres. On WGS 84 it is within 0.1 % of the geodesic up to 100 km, and 1 % beyond.
    #[inline]
    pub fn distance(self, from: Point, to: Point) -> f64 {
        let (east, north) = self.offset(from, to);
        (east * east + north * north).sqrt()
    }

    /// Never less than [`Space::distance`], and needs no trigonometry.
    #[inline]
    pub fn distance_at_most(self, from: Point, to: Point) -> f64 {
        let steps = (to.x - from.x).abs() + (to.y - from.y).abs();
        if self == Space::Degrees { steps * LONGEST_DEGREE * 1.01 } else { steps }
    }

    /// Whether [`Space::distance`] is at least `metres`, which are few. Mostly bounds settle it.
    #[inline(always)]
    pub fn is_at_least(self, from: Point, to: Point, metres: f64) -> bool {
        let (across, up) = ((to.x - from.x).abs(), (to.y - from.y).abs());
        let least = match self {
            Space::Metres => across + up,
            _ if across < 0.1 && up < 0.1 => {
                // The cosine is never below this straight line.
                (across * (1.0 - (from.y.abs() + 0.1) / 90.0) + up) * SHORTEST_DEGREE
            }
            Space::Degrees => 0.0,
        };
        // Two sides of a right angle are at most 1.42 times the third.
        least >= 1.42 * metres || self.distance(from, to) >= metres
    }

    /// Degrees clockwise from north, from 0 up to 360.
    pub fn bearing(self, from: Point, to: Point) -> f64 {
        let (east, north) = self.offset(from, to);
        (atan2(east, north).to_degrees() + 360.0) % 360.0
    }

    /// The point `metres` along `heading`, on a line that is straight in these coordinates.
    pub fn along(self, from: Point, heading: f64, metres: f64) -> Point {
        let ((east, north), (per_x, per_y)) = (sincos(heading.to_radians()), self.scale_at(from.y));
        Point {
            x: from.x + (east * metres / per_x).clamp(-self.widest_step(), self.widest_step()),
            y: from.y + north * metres / per_y,
        }
    }

    fn widest_step(self) -> f64 {
        if self == Space::Degrees { 179.0 } else { f64::MAX }
    }

    /// Metres east and north from one point to the other.
    #[inline]
    pub fn offset(self, from: Point, to: Point) -> (f64, f64) {
        if self == Space::Metres {
            return (to.x - from.x, to.y - from.y);
        }
        let (across, up) = (wrap_longitude(to.x - from.x), to.y - from.y);
        if across.abs() < 0.1 && up.abs() < 0.1 {
            let (per_x, per_y) = self.scale_at((from.y + to.y) / 2.0);
            return (across * per_x, up * per_y);
        }
        offset_through_the_earth(from.y, across, to.y)
    }

    /// The metres in one unit of x, and of y, at this y.
    #[inline]
    pub fn scale_at(self, y: f64) -> (f64, f64) {
        if self == Space::Metres {
            return (1.0, 1.0);
        }
        let cosine = cos(y.to_radians());
        let flattening = 1.0 - ECCENTRICITY_SQUARED * (1.0 - cosine * cosine);
        let across = (EQUATORIAL_RADIUS / flattening.sqrt()).to_radians();
        (across * cosine.abs(), across * (1.0 - ECCENTRICITY_SQUARED) / flattening)
    }

    /// Steps of x and y that surely cover `metres` from any point whose |y| is at most `highest`.
    #[inline]
    pub(crate) fn reach(self, metres: f64, highest: f64) -> (f64, f64) {
        if self == Space::Metres || metres == 0.0 {
            return (metres, metres);
        }
        let up = (metres * 1.01 / SHORTEST_DEGREE).min(180.0);
        let narrowing = cos((highest + up).min(90.0).to_radians());
        ((up / narrowing.max(1e-12)).min(360.0), up)
    }

    /// The shifts of x that name the same place.
    pub(crate) fn turns(self) -> &'static [f64] {
        if self == Space::Degrees { &[0.0, -360.0, 360.0] } else { &[0.0] }
    }

    /// `to`, with the x that is reached from `from` the short way.
    pub(crate) fn beside(self, from: Point, to: Point) -> Point {
        let turns = if self == Space::Degrees { ((from.x - to.x) / 360.0).round() } else { 0.0 };
        Point { x: to.x + 360.0 * turns, y: to.y }
    }
}

/// Into the range from -180 to 180.
#[inline]
pub fn wrap_longitude(degrees: f64) -> f64 {
    if degrees.abs() <= 180.0 { degrees } else { degrees - 360.0 * (degrees / 360.0).round() }
}

/// Takes the chord between the points and bends it to the surface, which also holds at the poles.
fn offset_through_the_earth(from_latitude: f64, across: f64, to_latitude: f64) -> (f64, f64) {
    // The distance from the axis and the height above the equator.
    let in_meridian = |latitude: f64| {
        let (sine, cosine) = sincos(latitude.to_radians());
        let radius = EQUATORIAL_RADIUS / (1.0 - ECCENTRICITY_SQUARED * sine * sine).sqrt();
        (radius * cosine, radius * (1.0 - ECCENTRICITY_SQUARED) * sine)
    };
    let (from, to) = (in_meridian(from_latitude), in_meridian(to_latitude));
    let (turn_sine, turn_cosine) = sincos(across.to_radians());
    let (out, east, up) = (to.0 * turn_cosine - from.0, to.0 * turn_sine, to.1 - from.1);
    let (sine, cosine) = sincos(from_latitude.to_radians());
    let north = up * cosine - out * sine;

    let chord = (out * out + east * east + up * up).sqrt();
    let arc = if chord < 1.7 * MEAN_RADIUS {
        2.0 * MEAN_RADIUS * asin(chord / (2.0 * MEAN_RADIUS))
    } else {
        // Near the antipode the chord hardly changes with the arc, so use the sphere's angle.
        let (to_sine, to_cosine) = sincos(to_latitude.to_radians());
        MEAN_RADIUS * libm::acos((sine * to_sine + cosine * to_cosine * turn_cosine).max(-1.0))
    };
    match (east * east + north * north).sqrt() {
        0.0 => (0.0, arc),
        level => (east * arc / level, north * arc / level),
    }
}

#[cfg(test)]
mod tests {
    use geographiclib_rs::{DirectGeodesic, Geodesic};
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn distances_and_bearings_agree_with_geographiclib_everywhere() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(3);
        let earth = Geodesic::wgs84();
        for round in 0..20_000 {
            let polar = 90.0 - 10f64.powf(random.random_range(-4.0..1.0));
            let y = if round % 4 == 0 { polar } else { random.random_range(-90.0..90.0) };
            let from = Point { x: random.random_range(-180.0..180.0), y };
            let metres = 10f64.powf(random.random_range(-1.0..7.29));
            let bearing = random.random_range(0.0..360.0);
            let (y, x): (f64, f64) = earth.direct(from.y, from.x, bearing, metres);
            let to = Point { x, y };

            let found = Space::Degrees.distance(from, to);
            let allowed = if metres <= 100_000.0 { 0.001 } else { 0.01 };
            assert!(
                (found / metres - 1.0).abs() < allowed,
                "{from:?} {to:?}: {found} for {metres}"
            );
            assert!(Space::Degrees.distance_at_most(from, to) >= found);
            assert!(
                Space::Degrees.is_at_least(from, to, found)
                    && !Space::Degrees.is_at_least(from, to, found.next_up())
            );
            let (across, up) = Space::Degrees.reach(found, from.y.abs());
            assert!(wrap_longitude(to.x - from.x).abs() <= across && (to.y - from.y).abs() <= up);
            let turn = wrap_longitude(Space::Degrees.bearing(from, to) - bearing);
            assert!(metres > 100_000.0 || turn.abs() < 0.1, "{from:?} {to:?}: off by {turn}");
        }
    }
}
