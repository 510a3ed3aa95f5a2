//! Where the input's events were, as the finest squares of which there is room for all.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::{Value, json};
use wayside_model::batch::Batch;
use wayside_model::location::Location;
use wayside_model::schema::PlaceForm;

const MOST_SQUARES: usize = 150_000;
/// Farther squares could not be numbered exactly in a browser.
const FARTHEST: f64 = (1u64 << 50) as f64;

pub struct Backdrop {
    /// The side of the finest squares, in the map's coordinates.
    finest: f64,
    doublings: u32,
    /// Events, by how many squares north and east.
    squares: HashMap<(i64, i64), u32>,
}

impl Backdrop {
    pub fn new(place: PlaceForm) -> Backdrop {
        let finest = match place {
            PlaceForm::Degrees => 1.0 / f64::from(1 << 18),
            PlaceForm::Metres => 0.25,
            PlaceForm::Cells | PlaceForm::Nowhere => 1.0,
        };
        Backdrop { finest, doublings: 0, squares: HashMap::new() }
    }

    pub fn add(&mut self, batch: &Batch, rows: Range<usize>) {
        for point in batch.points.get(rows.clone()).unwrap_or_default() {
            let (north, east) = ((point.y / self.finest).floor(), (point.x / self.finest).floor());
            if north.abs() < FARTHEST && east.abs() < FARTHEST {
                self.count(north as i64, east as i64);
            }
        }
        for location in batch.cells.get(rows).unwrap_or_default() {
            if let Location::Cells(cells) = location {
                cells.iter().for_each(|it| self.count(-1 - i64::from(it.row), it.column.into()));
            }
        }
    }

    fn count(&mut self, north: i64, east: i64) {
        self.merge((north >> self.doublings, east >> self.doublings), 1);
        while self.squares.len() > MOST_SQUARES {
            self.doublings += 1;
            for ((north, east), count) in std::mem::take(&mut self.squares) {
                self.merge((north >> 1, east >> 1), count);
            }
        }
    }

    fn merge(&mut self, square: (i64, i64), count: u32) {
        let total = self.squares.entry(square).or_default();
        *total = total.saturating_add(count);
    }

    /// Three numbers for each square: how far north and east of the one before, and its events.
    pub fn finish(self) -> Value {
        let mut squares = Vec::from_iter(self.squares);
        squares.sort_unstable();
        let mut last = (0, 0);
        let steps = squares.into_iter().flat_map(|(square, count)| {
            let before = std::mem::replace(&mut last, square);
            [square.0 - before.0, square.1 - before.1, count.into()]
        });
        let side = self.finest * (1u64 << self.doublings) as f64;
        json!({"side": side, "squares": Vec::from_iter(steps)})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squares_grow_to_fit_and_keep_every_event() {
        let mut backdrop = Backdrop::new(PlaceForm::Cells);
        (-200..200).for_each(|north| (-200..200).for_each(|east| backdrop.count(north, east)));
        assert_eq!((backdrop.doublings, backdrop.squares.len()), (1, 40_000));
        assert!(backdrop.squares.values().all(|&count| count == 4));
    }
}
