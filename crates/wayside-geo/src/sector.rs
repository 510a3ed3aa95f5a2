//! STEIM's 14 positions around a vehicle.

use serde::Serialize;

/// The lead's own lane from the back to the front, then the left side, then the right.
pub const SECTORS: [&str; 14] = [
    "far_behind",
    "back",
    "front",
    "far_ahead",
    "far_back_left",
    "left_rear",
    "left",
    "left_front",
    "far_front_left",
    "far_back_right",
    "right_rear",
    "right",
    "right_front",
    "far_front_right",
];

/// The sizes of the sectors, in metres.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Lanes {
    pub width: f64,
    pub alongside: f64,
    pub near: f64,
}

impl Lanes {
    /// A border belongs to the nearer sector, and abreast counts as ahead. `aside` is to the left.
    pub fn sector(self, ahead: f64, aside: f64) -> Option<&'static str> {
        let (is_ahead, is_far) = (ahead >= 0.0, ahead.abs() > self.near);
        let side = if aside > 0.0 { 6 } else { 11 };
        let (middle, steps) = match aside.abs() {
            _ if ahead.is_nan() => return None,
            across if across <= self.width / 2.0 => {
                return Some(
                    SECTORS
                        [if is_ahead { 2 + usize::from(is_far) } else { 1 - usize::from(is_far) }],
                );
            }
            across if across <= self.width * 1.5 && !is_far => {
                (side, usize::from(ahead.abs() > self.alongside))
            }
            across if across <= self.width * 2.5 => (side, 2),
            _ => return None,
        };
        Some(SECTORS[if is_ahead { middle + steps } else { middle - steps }])
    }

    /// The least and most `ahead`, and `aside`, of a sector.
    pub fn extent(self, sector: &str) -> Option<[(f64, f64); 2]> {
        const ANY: f64 = f64::INFINITY;
        let (index, near, half) =
            (SECTORS.iter().position(|it| *it == sector)?, self.near, self.width / 2.0);
        if let Some(&ahead) = [(-ANY, -near), (-near, 0.0), (0.0, near), (near, ANY)].get(index) {
            return Some([ahead, (-half, half)]);
        }
        let along = (index - 4) % 5;
        let ahead =
            [(-ANY, 0.0), (-near, 0.0), (-self.alongside, self.alongside), (0.0, near), (0.0, ANY)]
                [along];
        let outer = if along % 4 == 0 { 5.0 * half } else { 3.0 * half };
        Some([ahead, if index < 9 { (half, outer) } else { (-outer, -half) }])
    }
}
