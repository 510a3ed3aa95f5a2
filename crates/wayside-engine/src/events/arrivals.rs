//! The rows of a block that one shard takes, each with its agent's slot.

use wayside_model::location::Point;
use wayside_model::time::Duration;
use wayside_model::vectors::{LOOKAHEAD, Vectors, prefetch_at};

use super::Share;
use super::frame::Block;
use crate::mask::Mask;

#[derive(Clone, Copy)]
pub struct Arrival {
    pub row: u32,
    pub slot: u32,
    /// Since the agent's previous event. `FOREVER` for its first.
    pub silence: Duration,
}

#[derive(Default)]
pub struct Arrivals {
    pub list: Vec<Arrival>,
    pub rows: Vec<u32>,
    pub mask: Mask,
    pub slot_by_row: Vec<u32>,
    /// The rows that are their agent's first.
    pub firsts: Vec<u32>,
    /// The rows that are not their agent's first at their instant, and how many came before each.
    pub seconds: Vec<(u32, u32)>,
    /// Every slot is less than this.
    pub slots: usize,
    /// The block's points, copied only once one has to be dropped.
    pub cleaned: Vec<Point>,
    /// By row, 1 if this shard owns it.
    owned: Vec<u8>,
}

impl Arrivals {
    /// Starts from the rows that this shard owns.
    pub fn begin(&mut self, hashes: &[u64], share: Share, vectors: Vectors) {
        self.cleaned.clear();
        self.firsts.clear();
        self.seconds.clear();
        self.slot_by_row.resize(hashes.len(), 0);
        if share.count == 1 {
            self.mask.clear();
            self.mask.extend(hashes.chunks(64).map(|word| u64::MAX >> (64 - word.len())));
            self.rows.clear();
            self.rows.extend(0..hashes.len() as u32);
            return;
        }
        self.owned.resize(hashes.len(), 0);
        vectors.run(
            #[inline(always)]
            || {
                for (is_owned, &hash) in self.owned.iter_mut().zip(hashes) {
                    *is_owned = share.owns(hash).into();
                }
            },
        );
        vectors.find_either(&self.owned, [1, 1], &mut self.mask);
        vectors.list(&self.mask, &mut self.rows, 0);
    }

    #[inline]
    pub fn slot_of(&self, row: usize) -> u32 {
        self.slot_by_row[row]
    }

    /// Visits each with what is remembered of its agent, which is fetched a little ahead.
    #[inline(always)]
    pub fn for_each<T>(&self, by_slot: &mut [T], mut visit: impl FnMut(Arrival, &mut T)) {
        let list = &self.list[..];
        for (index, &arrival) in list.iter().enumerate() {
            if let Some(later) = list.get(index + LOOKAHEAD) {
                prefetch_at(by_slot, later.slot as usize);
            }
            visit(arrival, &mut by_slot[arrival.slot as usize]);
        }
    }

    pub fn points<'a>(&'a self, block: &Block<'a>) -> &'a [Point] {
        if self.cleaned.is_empty() { block.part(&block.batch.points) } else { &self.cleaned }
    }
}
