//! Where the sun is.

use libm::{asin, atan2, cos, sin};
use wayside_model::location::Point;
use wayside_model::time::Time;

/// Degrees above the horizon, without refraction, by the Astronomical Almanac's short formulas.
pub fn elevation(point: Point, time: Time) -> f64 {
    const NOON_OF_1_JANUARY_2000: f64 = 946_728_000_000.0;
    let days = (time.0 as f64 - NOON_OF_1_JANUARY_2000) / 86_400_000.0;
    let anomaly = (357.528 + 0.985_600_3 * days).to_radians();
    let longitude =
        (280.460 + 0.985_647_4 * days + 1.915 * sin(anomaly) + 0.020 * sin(2.0 * anomaly))
            .to_radians();
    let tilt = (23.439 - 4e-7 * days).to_radians();
    let (ascension, declination) =
        (atan2(cos(tilt) * sin(longitude), cos(longitude)), asin(sin(tilt) * sin(longitude)));
    let hour_angle = (280.460_618 + 360.985_647_366 * days + point.x).to_radians() - ascension;
    let latitude = point.y.to_radians();
    let height =
        sin(latitude) * sin(declination) + cos(latitude) * cos(declination) * cos(hour_angle);
    asin(height.clamp(-1.0, 1.0)).to_degrees()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn at_the_june_solstice_it_circles_at_the_tilt_of_the_earth() {
        const NOON_OF_21_JUNE_2026: i64 = 1_782_043_200_000;
        let at = |x, y, hours: i64| {
            elevation(Point { x, y }, Time(NOON_OF_21_JUNE_2026 + hours * 3_600_000))
        };
        for (found, wanted) in
            [(at(0.0, 90.0, 7), 23.44), (at(0.0, 51.5, 0), 61.94), (at(0.0, 51.5, 12), -15.06)]
        {
            assert!((found - wanted).abs() < 0.05, "{found} is not {wanted}");
        }
        assert!(at(-90.0, 0.0, 0).abs() < 0.5 && at(-90.0, 0.0, 1) > 10.0, "it rises in the east");
    }
}
