//! Whether the rectangle that an agent covers overlaps a shape.

use libm::{atan2, hypot, sincos};
use wayside_model::location::Point;

use crate::approach::HAIR;
use crate::layer::Layer;
use crate::shape::Shape;

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub centre: Point,
    pub heading: f64,
    pub length: f64,
    pub width: f64,
}

impl Footprint {
    /// The metres from its centre to a corner.
    fn radius(&self) -> f64 {
        hypot(self.length, self.width) / 2.0
    }

    /// Borders and the buffer count.
    pub fn touches(&self, shape: &Shape) -> bool {
        let spread = atan2(self.width, self.length).to_degrees();
        let corners = [spread, 180.0 - spread, 180.0 + spread, -spread]
            .map(|turn| shape.space.along(self.centre, self.heading + turn, self.radius()));
        let is_met = |side: usize| {
            shape
                .approach_within(corners[side], corners[(side + 1) % 4], shape.buffer + HAIR)
                .is_some()
        };
        (0..4).any(is_met) || self.hides_a_path(shape)
    }

    /// A path that meets no side is all outside or all inside, so one of its points tells.
    fn hides_a_path(&self, shape: &Shape) -> bool {
        let (per_x, per_y) = shape.space.scale_at(self.centre.y);
        let (sine, cosine) = sincos(self.heading.to_radians());
        shape.parts.iter().flat_map(|part| &part.paths).any(|path| {
            let point = shape.space.beside(self.centre, path.points[0]);
            let (east, north) =
                ((point.x - self.centre.x) * per_x, (point.y - self.centre.y) * per_y);
            (east * sine + north * cosine).abs() <= self.length.abs() / 2.0
                && (east * cosine - north * sine).abs() <= self.width.abs() / 2.0
        })
    }
}

impl Layer {
    /// Appends every zone that the footprint touches, and perhaps others, perhaps twice.
    pub fn near_footprint(&self, footprint: &Footprint, found: &mut impl Extend<u32>) {
        self.near_step(footprint.centre, footprint.centre, footprint.radius() + 2.0 * HAIR, found);
    }
}
