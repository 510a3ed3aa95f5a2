//! Gives ids small numbers, which are used again once they have been reclaimed.
//!
//! It is a table with linear probing, since a look-up is the main cost of an event, and no
//! library's table lets the next ones be fetched into the cache meanwhile.

use std::hash::BuildHasher;

use wayside_model::Text;
use wayside_model::vectors::prefetch;

/// XXH3 gives different hashes to different texts of one length, up to this many bytes. So a short
/// id is known by its hash and length, and finding it touches one line of the cache.
const KNOWN_BY_HASH: usize = 8;
const VACANT: u32 = u32::MAX;

/// An id, with its [`wayside_model::hash::hash_bytes`].
#[derive(Clone, Copy)]
pub struct Id<'a> {
    pub hash: u64,
    pub bytes: &'a [u8],
}

impl Id<'_> {
    pub fn of(text: &str) -> Id<'_> {
        Id { hash: wayside_model::hash::hash_bytes(text.as_bytes()), bytes: text.as_bytes() }
    }

    /// `text` is asked for only if the hash and length do not settle it.
    #[inline]
    pub fn is<'t>(self, hash: u64, length: u32, text: impl FnOnce() -> &'t Text) -> bool {
        (self.hash == hash) & (self.bytes.len() == length as usize)
            && (self.bytes.len() <= KNOWN_BY_HASH || text().as_bytes() == self.bytes)
    }
}

/// The size of an entry, to which it is aligned so that none lies in two lines of the cache.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct HalfLine;

#[derive(Clone, Copy)]
#[repr(align(16))]
pub struct QuarterLine;

#[derive(Clone, Copy)]
struct Entry<T, Size> {
    _size: [Size; 0],
    hash: u64,
    number: u32,
    length: u32,
    state: T,
}

pub struct Roster<T, Size = HalfLine> {
    /// A power of two, and at most half full.
    table: Vec<Entry<T, Size>>,
    /// Ids have a fixed hash, so a secret is mixed in, lest chosen ids fill one stretch.
    secret: u64,
    ids: Vec<Text>,
    free: Vec<u32>,
    added: usize,
}

impl<T: Copy + Default, Size: Copy> Default for Roster<T, Size> {
    fn default() -> Self {
        let secret = foldhash::quality::RandomState::default().hash_one(0) | 1;
        Roster { table: vacant(16), secret, ids: Vec::new(), free: Vec::new(), added: 0 }
    }
}

fn vacant<T: Copy + Default, Size: Copy>(size: usize) -> Vec<Entry<T, Size>> {
    vec![Entry { _size: [], hash: 0, number: VACANT, length: 0, state: T::default() }; size]
}

impl<T: Copy + Default, Size: Copy> Roster<T, Size> {
    /// Every number is less than this.
    pub fn numbers(&self) -> usize {
        self.ids.len()
    }

    pub fn id(&self, number: u32) -> &Text {
        &self.ids[number as usize]
    }

    #[inline]
    fn home(&self, hash: u64) -> usize {
        (hash.wrapping_mul(self.secret) >> (64 - self.table.len().trailing_zeros())) as usize
    }

    #[inline]
    pub fn prefetch(&self, hash: u64) {
        prefetch(self.table.get(self.home(hash)));
    }

    #[inline]
    pub fn prefetch_id(&self, number: u32) {
        prefetch(self.ids.get(number as usize));
    }

    /// Where the id is, or else where it would go.
    #[inline(always)]
    fn position(&self, id: Id<'_>) -> usize {
        let mut position = self.home(id.hash);
        loop {
            let entry = &self.table[position];
            if entry.number == VACANT || id.is(entry.hash, entry.length, || self.id(entry.number)) {
                return position;
            }
            position = (position + 1) & (self.table.len() - 1);
        }
    }

    #[inline]
    pub fn find(&self, id: Id<'_>) -> Option<u32> {
        Some(self.table[self.position(id)].number).filter(|&number| number != VACANT)
    }

    /// The id's number and state, and whether it is new.
    #[inline]
    pub fn enrol(&mut self, id: Id<'_>) -> (u32, &mut T, bool) {
        let mut position = self.position(id);
        let is_new = self.table[position].number == VACANT;
        if is_new {
            position = self.add(id);
        }
        let entry = &mut self.table[position];
        (entry.number, &mut entry.state, is_new)
    }

    #[cold]
    fn add(&mut self, id: Id<'_>) -> usize {
        let number = self.free.pop().unwrap_or(self.ids.len() as u32);
        self.ids.resize(self.ids.len().max(number as usize + 1), Text::default());
        self.ids[number as usize] = String::from_utf8_lossy(id.bytes).into();
        self.added += 1;
        if 2 * self.ids.len() > self.table.len() {
            self.rebuild(2 * self.table.len(), |_| true);
        }
        let position = self.position(id);
        self.table[position] = Entry {
            _size: [],
            hash: id.hash,
            number,
            length: id.bytes.len() as u32,
            state: T::default(),
        };
        position
    }

    fn rebuild(&mut self, size: usize, mut keep: impl FnMut(&Entry<T, Size>) -> bool) {
        let old = std::mem::replace(&mut self.table, vacant(size));
        for entry in old.into_iter().filter(|entry| entry.number != VACANT && keep(entry)) {
            let mut position = self.home(entry.hash);
            while self.table[position].number != VACANT {
                position = (position + 1) & (size - 1);
            }
            self.table[position] = entry;
        }
    }

    pub fn each(&self) -> impl Iterator<Item = (u32, &T)> {
        self.table
            .iter()
            .filter(|entry| entry.number != VACANT)
            .map(|entry| (entry.number, &entry.state))
    }

    /// Frees those that are no longer needed, but only as often as new ones pay for.
    pub fn reclaim(&mut self, is_needed: impl Fn(u32, &T) -> bool) -> Vec<u32> {
        let mut freed = Vec::new();
        if 2 * self.added > self.ids.len() {
            self.added = 0;
            self.rebuild(self.table.len(), |entry| {
                let is_needed = is_needed(entry.number, &entry.state);
                freed.extend((!is_needed).then_some(entry.number));
                is_needed
            });
            freed.iter().for_each(|&number| self.ids[number as usize] = Text::default());
            self.free.extend(&freed);
        }
        freed
    }
}
