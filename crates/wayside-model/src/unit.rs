//! Units and dimensions. Inside the engine every quantity is in metres, seconds and degrees.

use std::fmt;

use serde::Serialize;

/// The powers of length, time and angle in a quantity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Dimension([i16; 3]);

impl Dimension {
    pub const PLAIN: Dimension = Dimension([0, 0, 0]);
    pub const LENGTH: Dimension = Dimension([1, 0, 0]);
    pub const DURATION: Dimension = Dimension([0, 1, 0]);
    pub const SPEED: Dimension = Dimension([1, -1, 0]);
    pub const ACCELERATION: Dimension = Dimension([1, -2, 0]);
    pub const ANGLE: Dimension = Dimension([0, 0, 1]);

    pub fn times(self, other: Dimension) -> Dimension {
        Dimension([0, 1, 2].map(|i| self.0[i].saturating_add(other.0[i])))
    }

    pub fn per(self, other: Dimension) -> Dimension {
        Dimension([0, 1, 2].map(|i| self.0[i].saturating_sub(other.0[i])))
    }

    /// Its units, the most usual first.
    pub fn units(self) -> impl Iterator<Item = Unit> {
        Unit::ALL.into_iter().filter(move |unit| unit.dimension == self)
    }

    /// Its units as a list for a message.
    pub fn unit_names(self) -> String {
        self.units().map(|unit| unit.name).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Dimension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Dimension::PLAIN => "a plain number",
            Dimension::LENGTH => "a length",
            Dimension::DURATION => "a duration",
            Dimension::SPEED => "a speed",
            Dimension::ACCELERATION => "an acceleration",
            Dimension::ANGLE => "an angle",
            Dimension(powers) => {
                f.write_str("a quantity in")?;
                let used =
                    ["m", "s", "deg"].into_iter().zip(powers).filter(|(_, power)| *power != 0);
                return used.into_iter().try_for_each(|(unit, power)| write!(f, " {unit}^{power}"));
            }
        })
    }
}

/// A unit, as a ratio of whole numbers: 50 mph is then the same double as `22.352`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Unit {
    pub name: &'static str,
    pub dimension: Dimension,
    numerator: f64,
    denominator: f64,
}

const fn unit(name: &'static str, dimension: Dimension, numerator: f64, denominator: f64) -> Unit {
    Unit { name, dimension, numerator, denominator }
}

impl Unit {
    pub const KM_PER_HOUR: Unit = unit("km/h", Dimension::SPEED, 5.0, 18.0);

    pub const ALL: [Unit; 17] = [
        unit("s", Dimension::DURATION, 1.0, 1.0),
        unit("min", Dimension::DURATION, 60.0, 1.0),
        unit("h", Dimension::DURATION, 3600.0, 1.0),
        unit("d", Dimension::DURATION, 86400.0, 1.0),
        unit("ms", Dimension::DURATION, 1.0, 1000.0),
        unit("m", Dimension::LENGTH, 1.0, 1.0),
        unit("km", Dimension::LENGTH, 1000.0, 1.0),
        unit("ft", Dimension::LENGTH, 381.0, 1250.0),
        unit("mi", Dimension::LENGTH, 201_168.0, 125.0),
        unit("nmi", Dimension::LENGTH, 1852.0, 1.0),
        Unit::KM_PER_HOUR,
        unit("mph", Dimension::SPEED, 1397.0, 3125.0),
        unit("m/s", Dimension::SPEED, 1.0, 1.0),
        unit("kn", Dimension::SPEED, 463.0, 900.0),
        unit("m/s2", Dimension::ACCELERATION, 1.0, 1.0),
        unit("g", Dimension::ACCELERATION, 196_133.0, 20_000.0),
        unit("deg", Dimension::ANGLE, 1.0, 1.0),
    ];

    /// The unit that rules spell this way.
    pub fn named(name: &str) -> Option<Unit> {
        Unit::ALL.into_iter().find(|unit| unit.name.eq_ignore_ascii_case(name))
    }

    /// The unit that a header, a flag or a mistaken rule may spell this way.
    pub fn loosely_named(name: &str) -> Option<Unit> {
        Unit::named(match name.to_lowercase().as_str() {
            "kmh" | "kph" | "kmph" | "km/hr" | "km_h" => "km/h",
            "mps" | "m_s" | "m/sec" => "m/s",
            "mi/h" => "mph",
            "kt" | "kts" | "knot" | "knots" => "kn",
            "m/s²" | "m/s^2" | "mps2" | "ms2" => "m/s2",
            "°" | "degree" | "degrees" => "deg",
            "meter" | "meters" | "metre" | "metres" => "m",
            "feet" | "foot" => "ft",
            "mile" | "miles" => "mi",
            "sec" | "secs" | "second" | "seconds" => "s",
            "mins" | "minute" | "minutes" => "min",
            "hr" | "hrs" | "hour" | "hours" => "h",
            "day" | "days" => "d",
            _ => name,
        })
    }

    /// Readers and rules both convert here, so equal numbers in one unit stay equal.
    #[inline]
    pub fn to_base(self, amount: f64) -> f64 {
        amount * self.numerator / self.denominator
    }

    /// For printing. Rounded to 14 digits, so that 62.5 km/h comes back as 62.5.
    pub fn express(self, base: f64) -> f64 {
        let amount = base * self.denominator / self.numerator;
        format!("{amount:.13e}").parse().unwrap_or(amount)
    }
}

/// Splits a flag's value such as `2s` or `120 km/h` into base units.
pub fn parse_quantity(text: &str, dimension: Dimension) -> Result<f64, String> {
    let split = text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len());
    let amount = text[..split].trim().parse::<f64>().ok().filter(|amount| *amount >= 0.0);
    let unit = Unit::loosely_named(text[split..].trim()).filter(|unit| unit.dimension == dimension);
    match (amount, unit) {
        (Some(amount), Some(unit)) => Ok(unit.to_base(amount)),
        (Some(0.0), None) if split == text.len() => Ok(0.0),
        _ => Err(format!("expected {dimension}: a number and one of {}", dimension.unit_names())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_amounts_convert_to_the_nearest_double() {
        for (amount, name, base) in [
            (72.0, "km/h", 20.0),
            (50.0, "mph", 22.352),
            (1.0, "g", 9.80665),
            (1.0, "mi", 1609.344),
        ] {
            assert_eq!(Unit::named(name).unwrap().to_base(amount), base);
        }
    }

    #[test]
    fn an_amount_prints_as_it_came() {
        for unit in Unit::ALL {
            for hundredths in 0..3000 {
                let amount = f64::from(hundredths) / 100.0;
                assert_eq!(unit.express(unit.to_base(amount)), amount);
            }
        }
    }
}
