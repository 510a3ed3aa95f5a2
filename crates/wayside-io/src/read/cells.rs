//! Sets of raster cells as text: `(998, 120)`, `(3,5) (3,6)`, `{(3, 5), (3, 6)}` or `[[3,5],[3,6]]`.

use wayside_model::location::{Cell, Location};

use super::decimal::means_missing;

/// `None` if it is garbled.
pub fn parse_cells(text: &str) -> Option<Location> {
    if means_missing(text) {
        return Some(Location::Missing);
    }
    let mut cells = Vec::new();
    for pair in text.split(['(', ')', '[', ']', '{', '}']) {
        let mut numbers = pair.split([',', ';', ' ']).filter(|it| !it.is_empty()).map(str::parse);
        match (numbers.next(), numbers.next(), numbers.next()) {
            (None, ..) => {}
            (Some(Ok(row)), Some(Ok(column)), None) => cells.push(Cell { row, column }),
            _ => return None,
        }
    }
    Some(Location::of_cells(cells))
}

/// `None` unless both are whole numbers.
pub fn cell_at(row: f64, column: f64) -> Option<Location> {
    let whole = |number: f64| Some(number as i32).filter(|&whole| f64::from(whole) == number);
    Some(Location::Cells([Cell { row: whole(row)?, column: whole(column)? }].into()))
}
