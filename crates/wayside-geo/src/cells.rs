//! Sets of raster cells, and the papers' eleven relations between them.

use serde::{Serialize, Serializer};
use wayside_model::hash::combine;
use wayside_model::location::Cell;

/// The most cells that a region, or all the zones of a layer, may cover.
pub const MOST_CELLS: u64 = 10_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum PlaceRelation {
    Same,
    Shares,
    In,
    North,
    South,
    East,
    West,
    Northeast,
    Northwest,
    Southeast,
    Southwest,
}

impl PlaceRelation {
    pub const NAMED: [(&str, PlaceRelation); 11] = [
        ("eq", PlaceRelation::Same),
        ("op", PlaceRelation::Shares),
        ("in", PlaceRelation::In),
        ("north", PlaceRelation::North),
        ("south", PlaceRelation::South),
        ("east", PlaceRelation::East),
        ("west", PlaceRelation::West),
        ("northeast", PlaceRelation::Northeast),
        ("northwest", PlaceRelation::Northwest),
        ("southeast", PlaceRelation::Southeast),
        ("southwest", PlaceRelation::Southwest),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED[self as usize].0
    }

    pub fn is_direction(self) -> bool {
        !matches!(self, PlaceRelation::Same | PlaceRelation::Shares | PlaceRelation::In)
    }

    /// False when either set is empty.
    pub fn holds(self, a: Cells<'_>, b: Cells<'_>) -> bool {
        let (Some((top, bottom)), Some((b_top, b_bottom))) = (a.rows(), b.rows()) else {
            return false;
        };
        let (above, below) = (bottom < b_top, top > b_bottom);
        let (left, right) = (a.east < b.west, a.west > b.east);
        let in_columns = a.west >= b.west && a.east <= b.east;
        let in_rows = top >= b_top && bottom <= b_bottom;
        let is_in_b = |cell: &Cell| b.cells.binary_search(cell).is_ok();
        match self {
            PlaceRelation::Same => a.cells == b.cells,
            PlaceRelation::Shares => a.cells.iter().any(is_in_b),
            PlaceRelation::In => in_columns && in_rows && a.cells.iter().all(is_in_b),
            PlaceRelation::North => above && in_columns,
            PlaceRelation::South => below && in_columns,
            PlaceRelation::East => right && in_rows,
            PlaceRelation::West => left && in_rows,
            PlaceRelation::Northeast => above && right,
            PlaceRelation::Northwest => above && left,
            PlaceRelation::Southeast => below && right,
            PlaceRelation::Southwest => below && left,
        }
    }
}

/// Sorted cells and the span of their columns.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'a> {
    pub cells: &'a [Cell],
    west: i32,
    east: i32,
}

impl<'a> Cells<'a> {
    pub fn new(sorted: &'a [Cell]) -> Self {
        let columns = || sorted.iter().map(|cell| cell.column);
        Cells {
            cells: sorted,
            west: columns().min().unwrap_or(0),
            east: columns().max().unwrap_or(0),
        }
    }

    fn rows(self) -> Option<(i32, i32)> {
        Some((self.cells.first()?.row, self.cells.last()?.row))
    }
}

#[derive(Debug)]
pub struct CellSet {
    cells: Vec<Cell>,
    west: i32,
    east: i32,
    digest: u64,
}

/// A net names a set by its content.
impl Serialize for CellSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.digest.serialize(serializer)
    }
}

impl CellSet {
    pub fn new(mut cells: Vec<Cell>) -> CellSet {
        cells.sort_unstable();
        cells.dedup();
        let Cells { west, east, .. } = Cells::new(&cells);
        let digest =
            cells.iter().flat_map(|cell| [cell.row as u64, cell.column as u64]).fold(0, combine);
        CellSet { cells, west, east, digest }
    }

    pub fn view(&self) -> Cells<'_> {
        Cells { cells: &self.cells, west: self.west, east: self.east }
    }
}

/// One cell for each step of the longer axis, with halves rounded up.
pub fn line(from: Cell, to: Cell) -> impl ExactSizeIterator<Item = Cell> {
    let steps = from.row.abs_diff(to.row).max(from.column.abs_diff(to.column)) as usize;
    (0..steps + 1).map(move |step| {
        let along = |from: i32, to: i32| {
            let (steps, run) = (steps.max(1) as i128, i128::from(to) - i128::from(from));
            (i128::from(from) + (2 * run * step as i128 + steps).div_euclid(2 * steps)) as i32
        };
        Cell { row: along(from.row, to.row), column: along(from.column, to.column) }
    })
}

/// The filled block between two opposite corners, and how many cells it has.
pub fn block(a: Cell, b: Cell) -> (u64, impl Iterator<Item = Cell>) {
    let count = (u64::from(a.row.abs_diff(b.row)) + 1)
        .saturating_mul(u64::from(a.column.abs_diff(b.column)) + 1);
    let columns = a.column.min(b.column)..=a.column.max(b.column);
    let rows = a.row.min(b.row)..=a.row.max(b.row);
    (count, rows.flat_map(move |row| columns.clone().map(move |column| Cell { row, column })))
}
