//! A grid of moving points, to find those near another.
//!
//! Tiles wrap around a table that grows with the crowd, so empty land costs nothing. A tile's members
//! are a linked list, and a move within a tile touches nothing but the member. On WGS 84, a row has
//! fewer tiles the nearer it is to a pole, and wraps at the antimeridian.

use wayside_model::location::Point;
use wayside_model::vectors::prefetch;

use crate::space::{Space, wrap_longitude};

const NONE: u32 = u32::MAX;
const HEADS_EACH: usize = 4;
const COUNTS_FOR_EACH_HEAD: usize = 4;

/// A row and a column.
type Tile = (i32, i32);

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Member<T> {
    /// [`Point::NONE`] if it is absent.
    point: Point,
    tile: Tile,
    next: u32,
    previous: u32,
    tag: T,
}

/// A value for each tile, shared by those a whole table apart.
struct Torus<T> {
    values: Vec<T>,
    /// It is `2^shift` wide.
    shift: u32,
}

impl<T: Copy> Torus<T> {
    fn new(size: usize, value: T) -> Torus<T> {
        Torus { values: vec![value; size], shift: size.trailing_zeros().div_ceil(2) }
    }

    /// A row is one longer than the table is wide, so that a long, thin crowd fills it too.
    #[inline(always)]
    fn index(&self, (row, column): Tile) -> usize {
        ((row as usize) << self.shift).wrapping_add(row as usize).wrapping_add(column as usize)
            & (self.values.len() - 1)
    }

    #[inline(always)]
    fn get(&self, tile: Tile) -> &T {
        &self.values[self.index(tile)]
    }

    #[inline(always)]
    fn at(&mut self, tile: Tile) -> &mut T {
        let index = self.index(tile);
        &mut self.values[index]
    }
}

/// Each member has a tag, which is at hand as soon as its point is if it has at most 32 bytes.
pub struct Crowd<T> {
    space: Space,
    /// In a unit of y.
    rows_per_unit: f64,
    heads: Torus<u32>,
    /// Larger than the heads, so that a count is seldom of another tile. One that fills stays full.
    counts: Torus<u8>,
    members: Vec<Member<T>>,
    count: usize,
}

/// The standard `floor` is a call on x86-64 processors as old as builds must run on.
#[inline]
fn floor(number: f64) -> i32 {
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

impl<T: Copy> Crowd<T> {
    pub fn new(space: Space, tile_metres: f64) -> Crowd<T> {
        let rows_per_unit = space.scale_at(0.0).1 / tile_metres.clamp(1.0, 1e6);
        Crowd {
            space,
            rows_per_unit,
            heads: Torus::new(64, NONE),
            counts: Torus::new(64 * COUNTS_FOR_EACH_HEAD, 0),
            members: Vec::new(),
            count: 0,
        }
    }

    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Every member's number is less than this.
    pub fn numbers(&self) -> usize {
        self.members.len()
    }

    /// Fetches what a move of this member will touch.
    #[inline]
    pub fn prefetch(&self, number: u32) {
        prefetch(self.members.get(number as usize));
    }

    /// The western of the two tiles in each of the two rows whose tiles are nearest `centre`. Those
    /// four tiles hold all that is within half a tile of it.
    #[inline(always)]
    fn nearest_tiles(&self, centre: Point) -> [Tile; 2] {
        let south = floor(centre.y * self.rows_per_unit - 0.5);
        let west = |row| floor(centre.x * self.columns_per_unit(row) - 0.5);
        let first = west(south);
        [
            (south, first),
            (south + 1, if self.space == Space::Metres { first } else { west(south + 1) }),
        ]
    }

    #[inline(always)]
    fn columns_per_unit(&self, row: i32) -> f64 {
        if self.space == Space::Metres {
            self.rows_per_unit
        } else {
            f64::from(self.columns(row)) / 360.0
        }
    }

    /// How far `metres` go across and up, widened so that rounding leaves nobody out.
    #[inline(always)]
    fn reach(&self, centre: Point, metres: f64) -> (f64, f64) {
        self.space.reach(metres * 1.000_001 + 1e-6, centre.y.abs())
    }

    /// Whether the nearest tiles hold all within `metres`, and do not wrap round the Earth.
    #[inline(always)]
    fn is_within_nearest_tiles(&self, centre: Point, metres: f64) -> bool {
        let (across, up) = self.reach(centre, metres);
        if self.space == Space::Metres {
            return up * self.rows_per_unit < 0.49;
        }
        let most = self.columns_per_unit((floor(centre.y.abs() * self.rows_per_unit) - 2).max(0));
        up * self.rows_per_unit < 0.49
            && across * most < 0.49
            && centre.x.abs() < 179.0
            && centre.y.abs() < 85.0
            && most > 10.0
    }

    /// At least as many as are within `metres`. It looks at no member, and hardly branches.
    #[inline(always)]
    pub fn most_near(&self, centre: Point, metres: f64) -> usize {
        let count = |(row, west): Tile| {
            usize::from(*self.counts.get((row, west)))
                + usize::from(*self.counts.get((row, west + 1)))
        };
        let [south, north] = self.nearest_tiles(centre);
        let (south, north) = (count(south), count(north));
        if self.is_within_nearest_tiles(centre, metres) && south + north < u8::MAX.into() {
            south + north
        } else {
            self.count
        }
    }

    /// Fetches the tiles around `centre`, or if they have come their first members.
    #[inline(always)]
    pub fn prefetch_near(&self, centre: Point, has_tiles: bool) {
        for (row, west) in self.nearest_tiles(centre) {
            if !has_tiles {
                prefetch(Some(self.heads.get((row, west))));
                continue;
            }
            for column in [west, west + 1] {
                let first = *self.heads.get((row, column)) as usize;
                prefetch(self.members.get(first.min(self.members.len().wrapping_sub(1))));
            }
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        for number in 0..self.members.len() {
            if self.members[number].point.known().is_some() && !keep(&self.members[number].tag) {
                self.remove(number as u32);
            }
        }
    }

    /// The tiles around the Earth in a row.
    #[inline]
    fn columns(&self, row: i32) -> i32 {
        ((4.0 * (90.0 * self.rows_per_unit - f64::from(row).abs())) as i32).max(1)
    }

    #[inline]
    fn tile(&self, point: Point) -> Tile {
        let row = floor(point.y * self.rows_per_unit);
        if self.space == Space::Metres {
            return (row, floor(point.x * self.rows_per_unit));
        }
        let columns = self.columns(row);
        (row, wrapped(floor(point.x * (f64::from(columns) / 360.0)), columns))
    }

    /// Adds or moves the member with this number. Numbers should be small.
    #[inline]
    pub fn place(&mut self, number: u32, point: Point, tag: T) {
        let absent = Member { point: Point::NONE, tile: (0, 0), next: NONE, previous: NONE, tag };
        if self.members.len() <= number as usize {
            self.members.resize(number as usize + 1, absent);
        }
        let (tile, member) = (self.tile(point), &mut self.members[number as usize]);
        if member.point.known().is_some() && member.tile == tile {
            (member.point, member.tag) = (point, tag);
            return;
        }
        self.remove(number);
        self.members[number as usize] = Member { point, tile, ..absent };
        self.link(number);
        self.count += 1;
        if HEADS_EACH * self.count > self.heads.values.len() {
            self.grow();
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.heads = Torus::new(2 * self.heads.values.len(), NONE);
        self.counts = Torus::new(COUNTS_FOR_EACH_HEAD * self.heads.values.len(), 0);
        for number in 0..self.members.len() {
            if self.members[number].point.known().is_some() {
                self.link(number as u32);
            }
        }
    }

    #[inline]
    fn link(&mut self, number: u32) {
        let tile = self.members[number as usize].tile;
        let (next, count) = (std::mem::replace(self.heads.at(tile), number), self.counts.at(tile));
        *count = count.saturating_add(1);
        (self.members[number as usize].next, self.members[number as usize].previous) = (next, NONE);
        if let Some(next) = self.members.get_mut(next as usize) {
            next.previous = number;
        }
    }

    #[inline]
    pub fn remove(&mut self, number: u32) {
        let Some(member) =
            self.members.get_mut(number as usize).filter(|it| it.point.known().is_some())
        else {
            return;
        };
        let Member { tile, next, previous, .. } = *member;
        member.point = Point::NONE;

        *self.members.get_mut(previous as usize).map_or(self.heads.at(tile), |it| &mut it.next) =
            next;
        if let Some(next) = self.members.get_mut(next as usize) {
            next.previous = previous;
        }
        let count = self.counts.at(tile);
        *count -= u8::from(*count < u8::MAX);
        self.count -= 1;
    }

    /// Visits each member within `metres` of `centre` once, and some a little farther.
    #[inline]
    pub fn for_each_near(&self, centre: Point, metres: f64, mut visit: impl FnMut(u32, &T)) {
        let (across, up) = self.reach(centre, metres);
        let is_near = |point: Point| {
            let east = if self.space == Space::Degrees {
                wrap_longitude(point.x - centre.x)
            } else {
                point.x - centre.x
            };
            (east.abs() <= across) & ((point.y - centre.y).abs() <= up)
        };
        let [low, high] = [centre.y - up, centre.y + up].map(|y| floor(y * self.rows_per_unit));
        if (f64::from(high) - f64::from(low)).powi(2) > self.members.len() as f64 {
            return self
                .members
                .iter()
                .zip(0..)
                .filter(|it| is_near(it.0.point))
                .for_each(|it| visit(it.1, &it.0.tag));
        }
        for row in low..=high {
            let columns = if self.space == Space::Degrees { self.columns(row) } else { 0 };
            let per_unit =
                if columns == 0 { self.rows_per_unit } else { f64::from(columns) / 360.0 };
            let [west, mut east] =
                [centre.x - across, centre.x + across].map(|x| floor(x * per_unit));
            if columns > 0 {
                east = east.min(west + columns - 1);
            }
            for column in west..=east {
                let tile = (row, if columns == 0 { column } else { wrapped(column, columns) });
                let mut number = *self.heads.get(tile);
                while let Some(member) = self.members.get(number as usize) {
                    if (member.tile == tile) & is_near(member.point) {
                        visit(number, &member.tag);
                    }
                    number = member.next;
                }
            }
        }
    }
}
