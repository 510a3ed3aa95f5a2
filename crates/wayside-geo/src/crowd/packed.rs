//! A crowd sorted by tile, for when most of it moves at once and relinking would cost more.
//!
//! Each member has a *spot* on each axis: its place in 64ths of a tile, modulo 2^15. Four spots fit
//! a word, so a short search tests all its candidates without a branch, and without the members.

use wayside_model::location::Point;

use super::tiling::{Tile, Tiling, Torus, floor};
use crate::space::Space;

const SPOT_BITS: u32 = 6;
const SPOTS_ACROSS: f64 = (1 << SPOT_BITS) as f64;
const STARTS_EACH: usize = 2;
const LANES: usize = 4;
const ONES: u64 = 0x0001_0001_0001_0001;
/// The bit of each lane that takes a borrow.
const TOPS: u64 = ONES << 15;
const FIRST_LANES: [u64; LANES + 1] = [0, TOPS >> 48, TOPS >> 32, TOPS >> 16, TOPS];

pub struct Packed {
    /// Where each tile's members begin.
    starts: Torus,
    numbers: Vec<u32>,
    /// For x and y, with [`LANES`] more at the end so that a word can be read from any start.
    spots: [Vec<u16>; 2],
    /// Each member's place in `starts`, its number and its spots.
    unsorted: Vec<(u32, u32, [u16; 2])>,
}

/// The members that a short search may find.
#[derive(Clone, Copy)]
pub struct Shortlist {
    /// In each of two rows.
    starts: [u32; 2],
    /// The top bit of a lane for the first row, and the bit below it for the second.
    lanes: u64,
}

impl Shortlist {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.lanes.count_ones() as usize
    }
}

/// A search along one axis.
#[derive(Clone, Copy)]
struct Stretch {
    /// The first of the two tiles that hold all of it.
    first_tile: i32,
    /// In every lane.
    lowest: u64,
    length: u64,
}

impl Stretch {
    /// Both are in tiles. `None` if it may reach a third tile.
    #[inline(always)]
    fn around(place: f64, reach: f64) -> Option<Stretch> {
        let (spot, most) = (floor(place * SPOTS_ACROSS), floor(reach * SPOTS_ACROSS) + 1);
        (reach < 0.499).then(|| Stretch {
            first_tile: (spot - (1 << SPOT_BITS) / 2) >> SPOT_BITS,
            lowest: ONES * ((spot - most) as u64 & 0x7fff),
            length: ONES * ((2 * most as u64) & 0x7fff),
        })
    }

    /// The top bit of each lane whose spot is within it, among other bits.
    #[inline(always)]
    fn holds(self, spots: &[u16], start: u32) -> Option<u64> {
        let spots: &[u16; LANES] = spots.get(start as usize..)?.first_chunk()?;
        let word = spots.iter().rev().fold(0, |word, &spot| word << 16 | u64::from(spot));
        Some((self.length | TOPS) - (((word | TOPS) - self.lowest) & !TOPS))
    }
}

impl Packed {
    pub const EMPTY: Packed = Packed {
        starts: Torus::EMPTY,
        numbers: Vec::new(),
        spots: [Vec::new(), Vec::new()],
        unsorted: Vec::new(),
    };

    pub fn begin(&mut self, count: usize) {
        self.starts.reset(STARTS_EACH * count, 0);
        self.unsorted.clear();
    }

    #[inline(always)]
    pub fn add(&mut self, tiling: Tiling, number: u32, point: Point, tile: Tile) {
        let place = [point.x * tiling.columns_per_unit(tile.0), point.y * tiling.rows_per_unit];
        let index = self.starts.index(tile);
        self.unsorted.push((index as u32, number, place.map(|it| floor(it * SPOTS_ACROSS) as u16)));
        self.starts.values[index] += 1;
    }

    /// Ends a counting sort.
    pub fn finish(&mut self) {
        let Packed { starts, numbers, spots: [xs, ys], unsorted } = self;
        let mut total = 0;
        for start in &mut starts.values {
            total += *start;
            *start = total;
        }
        numbers.resize(unsorted.len(), 0);
        xs.resize(unsorted.len() + LANES, 0);
        ys.resize(unsorted.len() + LANES, 0);
        for &(index, number, [x, y]) in unsorted.iter() {
            starts.values[index as usize] -= 1;
            let place = starts.values[index as usize] as usize;
            (numbers[place], xs[place], ys[place]) = (number, x, y);
        }
    }

    /// The members of this tile, and of those that share its place in the table.
    #[inline(always)]
    pub fn in_tile(&self, tile: Tile) -> &[u32] {
        let index = self.starts.index(tile);
        let end = self.starts.values.get(index + 1).map_or(self.numbers.len(), |&it| it as usize);
        &self.numbers[self.starts.values[index] as usize..end]
    }

    /// All within `across` and `up` of `centre`. `None` unless the four nearest tiles hold that
    /// much, have few members, and do not wrap round the Earth or the table.
    #[inline(always)]
    pub fn shortlist(
        &self,
        tiling: Tiling,
        centre: Point,
        (across, up): (f64, f64),
    ) -> Option<Shortlist> {
        let per_y = tiling.rows_per_unit;
        let is_ordinary = match tiling.space {
            Space::Metres => (centre.x.abs() + centre.y.abs()) * per_y < 1e7,
            Space::Degrees => centre.x.abs() < 179.0 && centre.y.abs() < 85.0 && per_y > 50.0,
        };
        let rows = Stretch::around(centre.y * per_y, up * per_y).filter(|_| is_ordinary)?;
        let (south, southern) = self.in_row(tiling, rows.first_tile, rows, centre.x, across)?;
        let (north, northern) = self.in_row(tiling, rows.first_tile + 1, rows, centre.x, across)?;
        Some(Shortlist { starts: [south, north], lanes: southern | northern >> 1 })
    }

    /// Where the row's two tiles start, and the lanes from there that are near.
    #[inline(always)]
    fn in_row(
        &self,
        tiling: Tiling,
        row: i32,
        rows: Stretch,
        x: f64,
        across: f64,
    ) -> Option<(u32, u64)> {
        let per_x = tiling.columns_per_unit(row);
        let columns = Stretch::around(x * per_x, across * per_x)?;
        let index = self.starts.index((row, columns.first_tile));
        let &[start, _, end] = self.starts.values.get(index..)?.first_chunk()?;
        let near = columns.holds(&self.spots[0], start)? & rows.holds(&self.spots[1], start)?;
        Some((start, near & FIRST_LANES.get((end - start) as usize)?))
    }

    #[inline(always)]
    pub fn members_of(
        &self,
        Shortlist { starts, mut lanes }: Shortlist,
    ) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let bit = (lanes != 0).then(|| lanes.trailing_zeros() as usize)?;
            lanes &= lanes - 1;
            Some(self.numbers[starts[!bit & 1] as usize + bit / 16])
        })
    }
}
