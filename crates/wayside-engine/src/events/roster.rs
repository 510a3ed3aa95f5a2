//! Gives ids small numbers, which are used again once they have been reclaimed.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use wayside_model::Text;

/// XXH3 gives different hashes to different texts of one length, up to this many bytes. So a short
/// id is known by its hash and length, and finding it touches one line of the cache.
const KNOWN_BY_HASH: usize = 8;

struct Entry<T> {
    hash: u64,
    number: u32,
    length: u32,
    state: T,
}

pub struct Roster<T> {
    table: HashTable<Entry<T>>,
    /// Ids have a fixed hash, so a secret is mixed in, lest chosen ids fill one bucket.
    secret: foldhash::fast::RandomState,
    ids: Vec<Text>,
    free: Vec<u32>,
    added: usize,
}

impl<T> Default for Roster<T> {
    fn default() -> Self {
        Roster {
            table: HashTable::new(),
            secret: Default::default(),
            ids: Vec::new(),
            free: Vec::new(),
            added: 0,
        }
    }
}

impl<T> Entry<T> {
    #[inline]
    fn is(&self, hash: u64, id: &[u8], ids: &[Text]) -> bool {
        (self.hash == hash) & (self.length as usize == id.len())
            && (id.len() <= KNOWN_BY_HASH || ids[self.number as usize].as_bytes() == id)
    }
}

impl<T> Roster<T> {
    /// Every number is less than this.
    pub fn numbers(&self) -> usize {
        self.ids.len()
    }

    pub fn id(&self, number: u32) -> &Text {
        &self.ids[number as usize]
    }

    /// `hash` is [`wayside_model::hash::hash_bytes`] of the id.
    #[inline]
    pub fn find(&self, hash: u64, id: &[u8]) -> Option<u32> {
        self.table
            .find(self.secret.hash_one(hash), |it| it.is(hash, id, &self.ids))
            .map(|it| it.number)
    }

    /// The id's number and state, and whether it is new.
    #[inline]
    pub fn enrol(
        &mut self,
        hash: u64,
        id: &[u8],
        text: impl FnOnce() -> Text,
        state: impl FnOnce() -> T,
    ) -> (u32, &mut T, bool) {
        let mixed = self.secret.hash_one(hash);
        let (entry, is_new) = match self.table.find_entry(mixed, |it| it.is(hash, id, &self.ids)) {
            Ok(known) => (known, false),
            Err(absent) => {
                let number = self.free.pop().unwrap_or(self.ids.len() as u32);
                self.ids.resize(self.ids.len().max(number as usize + 1), Text::default());
                self.ids[number as usize] = text();
                self.added += 1;
                let entry = Entry { hash, number, length: id.len() as u32, state: state() };
                (
                    absent
                        .into_table()
                        .insert_unique(mixed, entry, |it| self.secret.hash_one(it.hash)),
                    true,
                )
            }
        };
        let entry = entry.into_mut();
        (entry.number, &mut entry.state, is_new)
    }

    pub fn each(&self) -> impl Iterator<Item = (u32, &T)> {
        self.table.iter().map(|entry| (entry.number, &entry.state))
    }

    /// Frees those that are no longer needed, but only as often as new ones pay for.
    pub fn reclaim(&mut self, is_needed: impl Fn(u32, &T) -> bool) -> Vec<u32> {
        if 2 * self.added <= self.ids.len() {
            return Vec::new();
        }
        self.added = 0;
        let freed: Vec<u32> = self
            .table
            .extract_if(|it| !is_needed(it.number, &it.state))
            .map(|it| it.number)
            .collect();
        freed.iter().for_each(|&number| self.ids[number as usize] = Text::default());
        self.free.extend(&freed);
        freed
    }
}
