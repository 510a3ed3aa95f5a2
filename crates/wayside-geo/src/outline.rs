//! A prepared shape as plain geometry again, for drawing.

use crate::geometry::Geometry;
use crate::shape::{Part, Shape};

impl Shape {
    /// Rings are closed. On WGS 84, a path that crosses the antimeridian runs on past ±180°.
    pub fn outline(&self) -> impl Iterator<Item = Geometry> {
        self.parts.iter().map(|Part { paths, is_area, bounds }| {
            let mut chains = paths.iter().map(|path| path.points.clone());
            match is_area {
                true => Geometry::Polygon(chains.collect()),
                false if bounds.low == bounds.high => Geometry::Point(bounds.low),
                false => Geometry::Line(chains.next().unwrap_or_default()),
            }
        })
    }

    /// The shape is all that lies within this many metres of its outline.
    pub fn buffer(&self) -> f64 {
        self.buffer
    }

    /// How many points its outline has.
    pub fn corners(&self) -> usize {
        self.parts.iter().flat_map(|part| &part.paths).map(|path| path.points.len()).sum()
    }
}
