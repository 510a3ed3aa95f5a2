//! A crowd sorted by tile, for when most of it moves at once and relinking would cost more.
//!
//! Each member has a *spot* on each axis: its place in 64ths of a tile, modulo 2^16. A short search
//! tests the spots of all its candidates at once, without a branch and without the members.

use wayside_model::location::Point;
use wayside_model::vectors::{Spots, in_square};

use super::tiling::{Tile, Tiling, Torus, Wrap, floor};
use crate::space::Space;

const SPOT_BITS: u32 = 6;
const STARTS_EACH: usize = 2;
/// The most members in two tiles that a short search takes.
const LANES: u32 = 4;

pub struct Packed {
    /// Where each tile's members begin.
    starts: Torus,
    numbers: Vec<u32>,
    /// With [`LANES`] more at the end, so that as many can be read from any start.
    spots: Vec<Spots>,
    /// Each member's place in `starts`, its number and its spots.
    unsorted: Vec<(u32, u32, Spots)>,
}

/// The members that a search may find, if it is short and they are few.
#[derive(Clone, Copy)]
pub struct Shortlist {
    /// In each of two rows.
    starts: [u32; 2],
    /// A bit for each lane of the first row, then for those of the second.
    lanes: u32,
}

impl Shortlist {
    /// The tiles have to be searched.
    pub const NONE: Shortlist = Shortlist { starts: [0; 2], lanes: u32::MAX };

    #[inline(always)]
    pub(super) fn is_none(self) -> bool {
        self.lanes == u32::MAX
    }

    /// It is 32 for [`Shortlist::NONE`].
    #[inline(always)]
    pub(super) fn len(self) -> usize {
        self.lanes.count_ones() as usize
    }
}

/// A reach that the four nearest tiles hold, in spots.
#[derive(Clone, Copy)]
pub struct ShortReach(i32);

impl ShortReach {
    pub fn of(tiling: Tiling, metres: f64) -> Option<ShortReach> {
        // On WGS 84 a tile is never narrower than it is high, but for the width of a few rows.
        let (slack, is_fine) = match tiling.space {
            Space::Metres => (1.0, true),
            Space::Degrees => (1.02, tiling.rows_per_unit > 50.0),
        };
        let tiles = tiling.reach(Point { x: 0.0, y: 0.0 }, metres).1 * tiling.rows_per_unit * slack;
        let spots = tiles * f64::from(1 << SPOT_BITS);
        (is_fine && tiles < 0.499).then(|| ShortReach(floor(spots + 0.001) + 1))
    }
}

/// The spot of a place that is given in tiles, but for rounding that a reach allows for.
#[inline(always)]
fn spot(place: f64) -> i32 {
    // Adding this leaves 22 bits of a tile's fraction.
    ((place + 1.5 * (1_u64 << 30) as f64).to_bits() >> (22 - SPOT_BITS)) as i32
}

#[inline(always)]
fn spots(x: i32, y: i32) -> Spots {
    u32::from(x as u16) | (y as u32) << 16
}

/// The first of the two tiles nearest a spot.
#[inline(always)]
fn first_tile(spot: i32) -> i32 {
    (spot - (1 << SPOT_BITS) / 2) >> SPOT_BITS
}

impl Packed {
    pub const EMPTY: Packed = Packed {
        starts: Torus::EMPTY,
        numbers: Vec::new(),
        spots: Vec::new(),
        unsorted: Vec::new(),
    };

    /// A counting sort of `count` members, each a number, a point and its tile.
    #[inline(always)]
    pub fn fill(
        &mut self,
        tiling: Tiling,
        count: usize,
        members: impl Iterator<Item = (u32, Point, Tile)>,
    ) {
        self.starts.reset(STARTS_EACH * count, 0);
        self.unsorted.resize(count, (0, 0, 0));
        self.numbers.resize(count, 0);
        self.spots.resize(count + LANES as usize, 0);
        let (wrap, starts) = (self.starts.wrap, &mut self.starts.values[..]);
        for (filed, (number, point, tile)) in self.unsorted.iter_mut().zip(members) {
            let (x, y) =
                (point.x * tiling.columns_per_unit(tile.0), point.y * tiling.rows_per_unit);
            *filed = (wrap.index(tile) as u32, number, spots(spot(x), spot(y)));
            starts[wrap.index(tile)] += 1;
        }
        let mut total = 0;
        for start in starts.iter_mut() {
            total += *start;
            *start = total;
        }
        let (numbers, all_spots) = (&mut self.numbers[..count], &mut self.spots[..count]);
        for &(index, number, spots) in &self.unsorted {
            let start = &mut starts[index as usize];
            *start -= 1;
            (numbers[*start as usize], all_spots[*start as usize]) = (number, spots);
        }
    }

    /// The members of this tile, and of those that share its place in the table.
    #[inline(always)]
    pub fn in_tile(&self, tile: Tile) -> &[u32] {
        let index = self.starts.wrap.index(tile);
        let end = self.starts.values.get(index + 1).map_or(self.numbers.len(), |&it| it as usize);
        &self.numbers[self.starts.values[index] as usize..end]
    }

    #[inline(always)]
    pub fn search(&self, tiling: Tiling, reach: ShortReach) -> ShortSearch<'_> {
        let (wrap, starts) = (self.starts.wrap, &self.starts.values);
        ShortSearch { tiling, wrap, starts, spots: &self.spots, reach: reach.0 }
    }

    #[inline(always)]
    pub fn members_of(
        &self,
        Shortlist { starts, mut lanes }: Shortlist,
    ) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let bit = (lanes != 0).then(|| lanes.trailing_zeros())?;
            lanes &= lanes - 1;
            let start = if bit < LANES { starts[0] } else { starts[1] };
            Some(self.numbers[(start + bit % LANES) as usize])
        })
    }
}

/// All that short searches read, small enough to stay in registers.
#[derive(Clone, Copy)]
pub struct ShortSearch<'a> {
    tiling: Tiling,
    wrap: Wrap,
    starts: &'a [u32],
    spots: &'a [Spots],
    reach: i32,
}

impl<'a> ShortSearch<'a> {
    /// `None` unless the four nearest tiles have few members, and do not wrap round the Earth or
    /// the table.
    #[inline(always)]
    pub fn around(self, centre: Point) -> Option<Shortlist> {
        let is_ordinary = match self.tiling.space {
            Space::Metres => (centre.x.abs() + centre.y.abs()) * self.tiling.rows_per_unit < 1e7,
            Space::Degrees => centre.x.abs() < 179.0 && centre.y.abs() < 85.0,
        };
        let y = is_ordinary.then(|| spot(centre.y * self.tiling.rows_per_unit))?;
        let (south, north) =
            (self.row(first_tile(y), centre.x, y)?, self.row(first_tile(y) + 1, centre.x, y)?);
        let near = in_square(
            [south.spots, north.spots],
            [south.corner, north.corner],
            2 * self.reach as u16,
        );
        let lanes = u32::from(near) & (south.lanes | north.lanes << LANES);
        Some(Shortlist { starts: [south.start, north.start], lanes })
    }

    #[inline(always)]
    fn row(self, row: i32, x: f64, y: i32) -> Option<Row<'a>> {
        let x = spot(x * self.tiling.columns_per_unit(row));
        let index = self.wrap.index((row, first_tile(x)));
        let (end, start) = (*self.starts.get(index + 2)?, self.starts[index]);
        let spots =
            self.spots.get(start as usize..start as usize + LANES as usize)?.try_into().ok()?;
        let count = Some(end - start).filter(|&count| count <= LANES)?;
        Some(Row {
            start,
            spots,
            corner: self::spots(x - self.reach, y - self.reach),
            lanes: (1 << count) - 1,
        })
    }
}

/// The members of two tiles side by side.
struct Row<'a> {
    start: u32,
    spots: &'a [Spots; LANES as usize],
    corner: Spots,
    lanes: u32,
}
