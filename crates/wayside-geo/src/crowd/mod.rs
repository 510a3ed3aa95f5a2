//! A grid of moving points, to find those near another.
//!
//! While a few members move at a time, each tile's are a linked list, and a move within a tile
//! touches nothing but the member. When many move at once, as in a simulation or a poll, they are
//! set loose, and `packed` before the next search.

mod packed;
mod territory;
mod tiling;

use wayside_model::location::Point;
use wayside_model::vectors::{prefetch, prefetch_at};

pub use self::packed::Shortlist;
use self::packed::{Packed, ShortReach};
pub use self::territory::Territory;
use self::tiling::{Tile, Tiling, Torus};
use crate::space::{Space, wrap_longitude};

const NONE: u32 = u32::MAX;
const HEADS_EACH: usize = 4;
/// Packing everyone costs about as much as relinking this share of them.
const SHARE_WORTH_PACKING: usize = 3;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Member<T> {
    /// [`Point::NONE`] if it is absent.
    point: Point,
    /// Unless it is loose.
    tile: Tile,
    next: u32,
    previous: u32,
    tag: T,
}

impl<T> Member<T> {
    #[inline(always)]
    fn absent(tag: T) -> Member<T> {
        Member { point: Point::NONE, tile: (0, 0), next: NONE, previous: NONE, tag }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Linked,
    Loose,
    Packed,
}

/// How far a search goes.
#[derive(Clone, Copy)]
pub struct Reach {
    metres: f64,
    short: Option<ShortReach>,
}

/// Each member has a tag, which is at hand as soon as its point is if it has at most 32 bytes.
pub struct Crowd<T> {
    tiling: Tiling,
    order: Order,
    heads: Torus,
    packed: Packed,
    members: Vec<Member<T>>,
    count: usize,
}

impl<T: Copy> Crowd<T> {
    pub fn new(space: Space, tile_metres: f64) -> Crowd<T> {
        Crowd {
            tiling: Tiling::new(space, tile_metres),
            order: Order::Loose,
            heads: Torus::EMPTY,
            packed: Packed::EMPTY,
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

    pub fn is_linked(&self) -> bool {
        self.order == Order::Linked
    }

    /// Every member's number is less than this.
    pub fn numbers(&self) -> usize {
        self.members.len()
    }

    /// Says that about so many moves will come before the next search. It changes no result.
    #[inline]
    pub fn expect(&mut self, moves: usize) {
        if SHARE_WORTH_PACKING * moves > self.members.len().max(16) {
            self.order = Order::Loose;
        }
    }

    /// A search of a loose crowd tries every member, so this should come first.
    #[inline]
    pub fn settle(&mut self) {
        if self.order == Order::Loose {
            self.pack();
        }
    }

    #[inline(never)]
    fn pack(&mut self) {
        let Crowd { tiling, packed, members, count, .. } = self;
        tiling.specialised(
            #[inline(always)]
            |tiling| {
                let present = members.iter_mut().zip(0..).filter(|it| it.0.point.known().is_some());
                let placed = present.map(|(member, number)| {
                    member.tile = tiling.tile(member.point);
                    (number, member.point, member.tile)
                });
                packed.fill(tiling, *count, placed);
            },
        );
        self.order = Order::Packed;
    }

    /// Fetches what a move of this member will touch.
    #[inline]
    pub fn prefetch(&self, number: u32) {
        prefetch_at(&self.members, number as usize);
    }

    /// Prepares searches of this many metres.
    pub fn reach(&self, metres: f64) -> Reach {
        Reach { metres, short: ShortReach::of(self.tiling, metres) }
    }

    /// It holds until a member moves.
    #[inline(always)]
    pub fn shortlist(&self, centre: Point, reach: Reach) -> Shortlist {
        let short = reach.short.filter(|_| self.order == Order::Packed);
        short
            .and_then(|it| self.packed.search(self.tiling, it).around(centre))
            .unwrap_or(Shortlist::NONE)
    }

    /// Moves to the front the items that may have more than `known` members within reach of their
    /// point, and makes `lists` their shortlists. It looks at no member, and hardly branches.
    #[inline(always)]
    pub fn keep_accompanied<I: Copy>(
        &self,
        (items, lists): (&mut [I], &mut Vec<Shortlist>),
        point: impl Fn(I) -> Point,
        (reach, known): (Reach, usize),
    ) {
        let Some(short) = reach.short.filter(|_| self.order == Order::Packed && known < 32) else {
            lists.clear();
            return lists.resize(if self.count > known { items.len() } else { 0 }, Shortlist::NONE);
        };
        lists.resize(items.len(), Shortlist::NONE);
        let kept = self.tiling.specialised(
            #[inline(always)]
            |tiling| {
                let (search, lists, mut kept) =
                    (self.packed.search(tiling, short), &mut lists[..items.len()], 0);
                for index in 0..items.len() {
                    let item = items[index];
                    let list = search.around(point(item)).unwrap_or(Shortlist::NONE);
                    (items[kept], lists[kept]) = (item, list);
                    kept += usize::from(list.len() > known);
                }
                kept
            },
        );
        lists.truncate(kept);
    }

    /// Fetches the members on a shortlist, and names them.
    #[inline(always)]
    pub fn prefetch_members(&self, list: Shortlist, also: impl Fn(u32)) {
        if !list.is_none() {
            for number in self.packed.members_of(list) {
                self.prefetch(number);
                also(number);
            }
        }
    }

    /// Fetches the lists around `centre`, or if they have come their first members.
    #[inline(always)]
    pub fn prefetch_lists(&self, centre: Point, has_lists: bool) {
        if self.order != Order::Linked {
            return;
        }
        let half = 0.5 / self.tiling.rows_per_unit;
        for y in [centre.y - half, centre.y + half] {
            let (row, column) = self.tiling.tile(Point { x: centre.x - half, y });
            if !has_lists {
                prefetch(Some(self.heads.get((row, column))));
                continue;
            }
            for column in [column, column + 1] {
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

    /// Adds or moves the member with this number. Numbers should be small.
    #[inline(always)]
    pub fn place(&mut self, number: u32, point: Point, tag: T) {
        match self.members.get_mut(number as usize) {
            Some(member) if self.order == Order::Loose => {
                self.count += usize::from(member.point.known().is_none());
                (member.point, member.tag) = (point, tag);
            }
            // A copy, so that the common case need not put the tag in memory.
            _ => self.add_or_relink(number, &Member::absent(tag), point),
        }
    }

    #[inline(never)]
    fn add_or_relink(&mut self, number: u32, &absent: &Member<T>, point: Point) {
        if self.members.len() <= number as usize {
            self.members.resize(number as usize + 1, absent);
        }
        if self.order == Order::Packed {
            self.link_all();
        }
        let (tile, member) = (self.tiling.tile(point), &mut self.members[number as usize]);
        if member.point.known().is_some() && member.tile == tile {
            (member.point, member.tag) = (point, absent.tag);
            return;
        }
        self.remove(number);
        self.members[number as usize] = Member { point, tile, ..absent };
        self.count += 1;
        match self.order {
            Order::Linked if HEADS_EACH * self.count > self.heads.values.len() => self.link_all(),
            Order::Linked => self.link(number),
            _ => {}
        }
    }

    #[cold]
    fn link_all(&mut self) {
        self.heads.reset(HEADS_EACH * self.count, NONE);
        for number in 0..self.members.len() {
            if self.members[number].point.known().is_some() {
                self.link(number as u32);
            }
        }
        self.order = Order::Linked;
    }

    #[inline]
    fn link(&mut self, number: u32) {
        let next = std::mem::replace(self.heads.at(self.members[number as usize].tile), number);
        (self.members[number as usize].next, self.members[number as usize].previous) = (next, NONE);
        if let Some(next) = self.members.get_mut(next as usize) {
            next.previous = number;
        }
    }

    /// A packed member keeps its place, but is near nothing.
    #[inline]
    pub fn remove(&mut self, number: u32) {
        let Some(member) =
            self.members.get_mut(number as usize).filter(|it| it.point.known().is_some())
        else {
            return;
        };
        let Member { tile, next, previous, .. } = *member;
        member.point = Point::NONE;
        self.count -= 1;
        if self.order == Order::Linked {
            *self
                .members
                .get_mut(previous as usize)
                .map_or(self.heads.at(tile), |it| &mut it.next) = next;
            if let Some(next) = self.members.get_mut(next as usize) {
                next.previous = previous;
            }
        }
    }

    /// Visits each member within `reach` of `centre` once, and perhaps others.
    #[inline]
    pub fn for_each_near(
        &self,
        (centre, reach): (Point, Reach),
        list: Shortlist,
        mut visit: impl FnMut(u32, &T),
    ) {
        if !list.is_none() {
            for number in self.packed.members_of(list) {
                let member = &self.members[number as usize];
                if member.point.known().is_some() {
                    visit(number, &member.tag);
                }
            }
            return;
        }
        let (tiling, (across, up)) = (self.tiling, self.tiling.reach(centre, reach.metres));
        let is_near = |point: Point| {
            let east = point.x - centre.x;
            let east = if tiling.space == Space::Degrees { wrap_longitude(east) } else { east };
            (east.abs() <= across) & ((point.y - centre.y).abs() <= up)
        };
        let mut offer = |number: u32, tile: Option<Tile>| {
            let member = &self.members[number as usize];
            if tile.is_none_or(|it| member.tile == it) & is_near(member.point) {
                visit(number, &member.tag);
            }
            member.next
        };

        let [low, high] = [centre.y - up, centre.y + up].map(|y| tiling.row(y));
        let is_wide = (f64::from(high) - f64::from(low)).powi(2) > self.members.len() as f64;
        if is_wide || self.order == Order::Loose {
            return (0..self.members.len() as u32).for_each(|number| _ = offer(number, None));
        }
        for row in low..high + 1 {
            for tile in tiling.tiles_across(row, centre.x, across) {
                if self.order == Order::Packed {
                    self.packed.in_tile(tile).iter().for_each(|&it| _ = offer(it, Some(tile)));
                    continue;
                }
                let mut number = *self.heads.get(tile);
                while number != NONE {
                    number = offer(number, Some(tile));
                }
            }
        }
    }
}
