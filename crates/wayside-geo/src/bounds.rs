//! Boxes aligned with the axes.

use wayside_model::location::Point;

use crate::space::Space;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub low: Point,
    pub high: Point,
}

impl Bounds {
    pub const EMPTY: Bounds = Bounds {
        low: Point { x: f64::INFINITY, y: f64::INFINITY },
        high: Point { x: f64::NEG_INFINITY, y: f64::NEG_INFINITY },
    };

    #[inline]
    pub fn around(points: &[Point]) -> Bounds {
        points
            .iter()
            .fold(Bounds::EMPTY, |all, &point| all.union(Bounds { low: point, high: point }))
    }

    /// Leaves out any NaN in `other`.
    #[inline]
    pub fn union(self, other: Bounds) -> Bounds {
        let (least, most) = (
            |a: f64, b: f64| if b < a { b } else { a },
            |a: f64, b: f64| if b > a { b } else { a },
        );
        Bounds {
            low: Point { x: least(self.low.x, other.low.x), y: least(self.low.y, other.low.y) },
            high: Point { x: most(self.high.x, other.high.x), y: most(self.high.y, other.high.y) },
        }
    }

    /// The steps of x and y that cover `metres` from anywhere in it.
    pub fn reach(self, metres: f64, space: Space) -> (f64, f64) {
        space.reach(metres, self.low.y.abs().max(self.high.y.abs()))
    }

    /// Large enough to hold all that is within `metres` of it.
    pub fn grown(self, metres: f64, space: Space) -> Bounds {
        let (across, up) = self.reach(metres, space);
        Bounds {
            low: Point { x: self.low.x - across, y: self.low.y - up },
            high: Point { x: self.high.x + across, y: self.high.y + up },
        }
    }

    pub fn shifted(mut self, east: f64) -> Bounds {
        self.low.x += east;
        self.high.x += east;
        self
    }

    #[inline]
    pub fn meets(&self, other: &Bounds) -> bool {
        (self.low.x <= other.high.x)
            & (other.low.x <= self.high.x)
            & (self.low.y <= other.high.y)
            & (other.low.y <= self.high.y)
    }

    pub fn longer_side(self) -> f64 {
        (self.high.x - self.low.x).max(self.high.y - self.low.y)
    }
}
