//! The raster that a rules file declares, which turns points and shapes into cells and back.

use serde::Serialize;
use wayside_model::location::{Cell, Location, Point};

use crate::cells::{self, CellSet, Cells};
use crate::geometry::Geometry;
use crate::shape::Shape;
use crate::space::{Space, wrap_longitude};

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Grid {
    /// The north-west corner of cell (0, 0).
    origin: Point,
    /// A cell's width and height, in the input's coordinates.
    step: (f64, f64),
    space: Space,
}

impl Grid {
    pub fn new(cell_metres: f64, origin: Point, space: Space) -> Grid {
        let (per_x, per_y) = space.scale_at(origin.y);
        Grid { origin, step: (cell_metres / per_x, cell_metres / per_y), space }
    }

    /// A cell holds its north and west borders.
    pub fn cell_of(&self, point: Point) -> Cell {
        let east = point.x - self.origin.x;
        self.cell_at(
            if self.space == Space::Degrees { wrap_longitude(east) } else { east },
            point.y,
        )
    }

    fn cell_at(&self, east: f64, y: f64) -> Cell {
        Cell {
            row: ((self.origin.y - y) / self.step.1).floor() as i32,
            column: (east / self.step.0).floor() as i32,
        }
    }

    fn point_at(&self, row: f64, column: f64) -> Point {
        Point { x: self.origin.x + column * self.step.0, y: self.origin.y - row * self.step.1 }
    }

    pub fn centre(&self, cell: Cell) -> Point {
        self.point_at(f64::from(cell.row) + 0.5, f64::from(cell.column) + 0.5)
    }

    /// The cells whose centres `shape` holds. `None` if finding them takes more than `budget`,
    /// which is lowered by what it took.
    pub fn cover(&self, shape: &Shape, budget: &mut u64) -> Option<CellSet> {
        let mut covered = Vec::new();
        let bounds = shape.bounds();
        let limit = if self.space == Space::Degrees { 180.0 } else { f64::INFINITY };
        for turn in self.space.turns() {
            let west = (bounds.low.x + turn - self.origin.x).max(-limit);
            let east = (bounds.high.x + turn - self.origin.x).min(limit);
            if west <= east {
                let (count, block) = cells::block(
                    self.cell_at(west, bounds.high.y),
                    self.cell_at(east, bounds.low.y),
                );
                *budget = budget.checked_sub(count)?;
                covered.extend(block.filter(|cell| shape.contains(self.centre(*cell))));
            }
        }
        Some(CellSet::new(covered))
    }

    /// The ground that the cells cover, as one rectangle for each unbroken stretch of a row.
    pub fn outline(&self, set: &CellSet) -> Vec<Geometry> {
        let stretches =
            set.view().cells.chunk_by(|a, b| a.row == b.row && a.column + 1 == b.column);
        let rectangle = |cells: &[Cell]| {
            let (top, west) = (f64::from(cells[0].row), f64::from(cells[0].column));
            let east = west + cells.len() as f64;
            let corners = [(top, west), (top, east), (top + 1.0, east), (top + 1.0, west)];
            Geometry::Polygon(vec![
                corners.map(|(row, column)| self.point_at(row, column)).to_vec(),
            ])
        };
        stretches.map(rectangle).collect()
    }
}

/// Calls `test` with the cells of a location, if it has or lies in any.
pub fn with_cells<T>(
    location: &Location,
    grid: Option<&Grid>,
    test: impl FnOnce(Cells<'_>) -> T,
) -> Option<T> {
    match location {
        Location::Missing => None,
        Location::Point(point) => Some(test(Cells::new(&[grid?.cell_of(*point)]))),
        Location::Cells(cells) => Some(test(Cells::new(cells))),
    }
}
