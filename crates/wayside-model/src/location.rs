//! Where an event is: a point, or a set of raster cells.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// Longitude and latitude, or metres east and north.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

impl Point {
    /// No point. Columns hold this in place of an option.
    pub const NONE: Point = Point { x: f64::NAN, y: f64::NAN };

    #[inline]
    pub fn known(self) -> Option<Point> {
        (!self.x.is_nan()).then_some(self)
    }
}

/// Rows grow south and columns east.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cell {
    pub row: i32,
    pub column: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Location {
    #[default]
    Missing,
    Point(Point),
    /// Sorted, without repeats, and never empty.
    Cells(Arc<[Cell]>),
}

impl Location {
    pub fn of_cells(mut cells: Vec<Cell>) -> Location {
        cells.sort_unstable();
        cells.dedup();
        if cells.is_empty() { Location::Missing } else { Location::Cells(cells.into()) }
    }

    pub fn point(&self) -> Option<Point> {
        if let Location::Point(point) = self { Some(*point) } else { None }
    }
}
