//! A grid of moving points, to find those near another.
//!
//! Tiles hash into a table that grows with the crowd, so empty land costs nothing. A tile's members
//! are a linked list, and a move within a tile touches nothing but the member. On WGS 84, a row has
//! fewer tiles the nearer it is to a pole, and wraps at the antimeridian.

use wayside_model::location::Point;
use wayside_model::vectors::prefetch;

use crate::space::{Space, wrap_longitude};

const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Member<T> {
    /// [`Point::NONE`] if it is absent.
    point: Point,
    tile: (i32, i32),
    next: u32,
    previous: u32,
    tag: T,
}

/// Each member has a tag, which is at hand as soon as its point is if it has at most 32 bytes.
pub struct Crowd<T> {
    space: Space,
    /// In a unit of y.
    rows_per_unit: f64,
    heads: Vec<u32>,
    members: Vec<Member<T>>,
    count: usize,
}

/// The standard `floor` is a call on x86-64 processors as old as builds must run on.
#[inline]
fn floor(number: f64) -> i32 {
    let whole = number as i32;
    whole.saturating_sub(i32::from(f64::from(whole) > number))
}

impl<T: Copy> Crowd<T> {
    pub fn new(space: Space, tile_metres: f64) -> Crowd<T> {
        let rows_per_unit = space.scale_at(0.0).1 / tile_metres.clamp(1.0, 1e6);
        Crowd { space, rows_per_unit, heads: vec![NONE; 64], members: Vec::new(), count: 0 }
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

    /// Fetches the tiles around `centre`, or if they have come their first members.
    #[inline]
    pub fn prefetch_near(&self, centre: Point, metres: f64, has_tiles: bool) {
        let (across, up) = self.space.reach(metres, 45.0);
        for y in [centre.y - up, centre.y + up] {
            if !has_tiles {
                prefetch(self.heads.get(self.bucket(self.tile(Point { x: centre.x, y }))));
                continue;
            }
            for x in [centre.x - across, centre.x + across] {
                let first = self.heads[self.bucket(self.tile(Point { x, y }))] as usize;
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
        ((5.0 * (90.0 * self.rows_per_unit - f64::from(row).abs())) as i32).max(1)
    }

    #[inline]
    fn tile(&self, point: Point) -> (i32, i32) {
        let row = floor(point.y * self.rows_per_unit);
        if self.space == Space::Metres {
            return (row, floor(point.x * self.rows_per_unit));
        }
        let columns = self.columns(row);
        (row, floor(point.x * (f64::from(columns) / 360.0)).rem_euclid(columns))
    }

    #[inline]
    fn bucket(&self, (row, column): (i32, i32)) -> usize {
        ((row as u32).wrapping_mul(0x9e37_79b1) >> 7).wrapping_add(column as u32) as usize
            & (self.heads.len() - 1)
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
        if 4 * self.count > self.heads.len() {
            self.heads = vec![NONE; 2 * self.heads.len()];
            for number in 0..self.members.len() {
                if self.members[number].point.known().is_some() {
                    self.link(number as u32);
                }
            }
        }
    }

    fn link(&mut self, number: u32) {
        let bucket = self.bucket(self.members[number as usize].tile);
        let next = std::mem::replace(&mut self.heads[bucket], number);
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
        let bucket = self.bucket(tile);
        *self
            .members
            .get_mut(previous as usize)
            .map_or(&mut self.heads[bucket], |it| &mut it.next) = next;
        if let Some(next) = self.members.get_mut(next as usize) {
            next.previous = previous;
        }
        self.count -= 1;
    }

    /// Visits each member within `metres` of `centre` once, and some a little farther.
    #[inline]
    pub fn for_each_near(&self, centre: Point, metres: f64, mut visit: impl FnMut(u32, &T)) {
        let (across, up) = self.space.reach(metres * 1.000_001 + 1e-6, centre.y.abs());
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
                let tile = (row, if columns == 0 { column } else { column.rem_euclid(columns) });
                let mut number = self.heads[self.bucket(tile)];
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
