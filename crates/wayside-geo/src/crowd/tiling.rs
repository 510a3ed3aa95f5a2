//! Cuts the ground into tiles, and wraps them around a table so that empty land costs nothing.
//!
//! On WGS 84, a row has fewer tiles the nearer it is to a pole, and wraps at the antimeridian.

use wayside_model::location::Point;

use crate::space::Space;

/// A row and a column.
pub type Tile = (i32, i32);

/// A value for each tile, shared by those a whole table apart.
pub struct Torus {
    pub values: Vec<u32>,
    pub wrap: Wrap,
}

#[derive(Clone, Copy)]
pub struct Wrap {
    /// One more than the table is wide, so that a long, thin crowd fills it too.
    row_length: u32,
    last: u32,
}

impl Wrap {
    #[inline(always)]
    pub fn index(self, (row, column): Tile) -> usize {
        ((row as u32).wrapping_mul(self.row_length).wrapping_add(column as u32) & self.last)
            as usize
    }
}

impl Torus {
    pub const EMPTY: Torus = Torus { values: Vec::new(), wrap: Wrap { row_length: 0, last: 0 } };

    /// Gives it at least `size` values, all the same.
    pub fn reset(&mut self, size: usize, value: u32) {
        let size = size.next_power_of_two().max(64);
        self.values.clear();
        self.values.resize(size, value);
        let width = 1 << size.trailing_zeros().div_ceil(2);
        self.wrap = Wrap { row_length: width + 1, last: size as u32 - 1 };
    }

    #[inline(always)]
    pub fn get(&self, tile: Tile) -> &u32 {
        &self.values[self.wrap.index(tile)]
    }

    #[inline(always)]
    pub fn at(&mut self, tile: Tile) -> &mut u32 {
        let index = self.wrap.index(tile);
        &mut self.values[index]
    }
}

/// The standard `floor` is a call on x86-64 processors as old as builds must run on.
#[inline(always)]
pub fn floor(number: f64) -> i32 {
    const WHOLE: f64 = 1.5 * (1_u64 << 52) as f64;
    // Adding this rounds to a whole number, and leaves that in the low bits.
    let number = number.clamp(-1e9, 1e9);
    let shifted = number + WHOLE;
    (shifted.to_bits() as i32) - i32::from(shifted - WHOLE > number)
}

/// The same column, counted from the prime meridian the short way.
#[inline]
fn wrapped(column: i32, columns: i32) -> i32 {
    if column.abs() < columns / 2 {
        column
    } else {
        (column + columns / 2).rem_euclid(columns) - columns / 2
    }
}

#[derive(Clone, Copy)]
pub struct Tiling {
    pub space: Space,
    /// In a unit of y.
    pub rows_per_unit: f64,
}

impl Tiling {
    pub fn new(space: Space, tile_metres: f64) -> Tiling {
        Tiling { space, rows_per_unit: space.scale_at(0.0).1 / tile_metres.clamp(1.0, 1e6) }
    }

    /// Calls `work`, which is compiled once for each space if it is inlined.
    #[inline(always)]
    pub fn specialised<T>(self, work: impl FnOnce(Tiling) -> T) -> T {
        match self.space {
            Space::Metres => work(Tiling { space: Space::Metres, ..self }),
            Space::Degrees => work(Tiling { space: Space::Degrees, ..self }),
        }
    }

    /// The tiles around the Earth in a row.
    #[inline(always)]
    fn columns(self, row: i32) -> i32 {
        ((4.0 * (90.0 * self.rows_per_unit - f64::from(row).abs())) as i32).max(1)
    }

    #[inline(always)]
    pub fn columns_per_unit(self, row: i32) -> f64 {
        match self.space {
            Space::Metres => self.rows_per_unit,
            Space::Degrees => f64::from(self.columns(row)) * (1.0 / 360.0),
        }
    }

    #[inline(always)]
    pub fn row(self, y: f64) -> i32 {
        floor(y * self.rows_per_unit)
    }

    #[inline(always)]
    fn in_row(self, row: i32, column: i32) -> Tile {
        (row, if self.space == Space::Metres { column } else { wrapped(column, self.columns(row)) })
    }

    #[inline(always)]
    pub fn tile(self, point: Point) -> Tile {
        let row = self.row(point.y);
        self.in_row(row, floor(point.x * self.columns_per_unit(row)))
    }

    /// Each tile of a row that reaches within `across` of `x`, once.
    #[inline(always)]
    pub fn tiles_across(self, row: i32, x: f64, across: f64) -> impl Iterator<Item = Tile> {
        let per_unit = self.columns_per_unit(row);
        let [west, mut east] = [x - across, x + across].map(|x| floor(x * per_unit));
        if self.space == Space::Degrees {
            east = east.min(west + self.columns(row) - 1);
        }
        (west..east + 1).map(move |column| self.in_row(row, column))
    }

    /// How far `metres` go across and up, widened so that rounding leaves nobody out.
    #[inline(always)]
    pub fn reach(self, centre: Point, metres: f64) -> (f64, f64) {
        self.space.reach(metres * 1.000_001 + 1e-6, centre.y.abs())
    }
}
