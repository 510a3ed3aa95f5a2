//! Gives ids small numbers, which are used again once they have been reclaimed.
//!
//! It is a table with linear probing, since a look-up is the main cost of an event, and no
//! library's table lets the next ones be fetched into the cache meanwhile.

use std::hash::BuildHasher;

use wayside_model::Text;
use wayside_model::hash::hash_bytes;
use wayside_model::id::IdKey;
use wayside_model::vectors::prefetch_at;

const VACANT: u32 = u32::MAX;

pub fn key_of(id: &str) -> IdKey {
    IdKey::of(id.as_bytes(), hash_bytes(id.as_bytes()))
}

/// With a state of up to 12 bytes, it lies in one line of the cache.
#[derive(Clone, Copy)]
#[repr(align(32))]
struct Entry<T> {
    key: IdKey,
    number: u32,
    state: T,
}

pub struct Roster<T> {
    /// A power of two, and at most half full.
    table: Vec<Entry<T>>,
    /// Lest chosen ids fill one stretch.
    secrets: [u64; 2],
    ids: Vec<Text>,
    free: Vec<u32>,
    added: usize,
}

impl<T: Copy + Default> Default for Roster<T> {
    fn default() -> Self {
        let random = foldhash::quality::RandomState::default();
        let secrets = [0, 1].map(|it| random.hash_one(it));
        Roster { table: vacant(16), secrets, ids: Vec::new(), free: Vec::new(), added: 0 }
    }
}

#[inline(always)]
fn home(key: IdKey, secrets: [u64; 2], size: usize) -> usize {
    (key.mixed(secrets) >> 32) as usize & (size - 1)
}

#[cold]
fn miss(missed: &mut Vec<u32>, index: usize) {
    missed.push(index as u32);
}

fn vacant<T: Copy + Default>(size: usize) -> Vec<Entry<T>> {
    vec![Entry { key: IdKey::NONE, number: VACANT, state: T::default() }; size]
}

impl<T: Copy + Default> Roster<T> {
    /// Every number is less than this.
    pub fn numbers(&self) -> usize {
        self.ids.len()
    }

    pub fn id(&self, number: u32) -> &Text {
        &self.ids[number as usize]
    }

    #[inline(always)]
    fn home(&self, key: IdKey) -> usize {
        home(key, self.secrets, self.table.len())
    }

    #[inline(always)]
    pub fn prefetch(&self, key: IdKey) {
        prefetch_at(&self.table, self.home(key));
    }

    /// Gives `found` the position in `rows`, the row, the number and the state of each known id that is
    /// short and near its home. The others' positions are appended to `missed`.
    #[inline(always)]
    pub fn find_most(
        &mut self,
        (keys, rows): (&[IdKey], &[u32]),
        missed: &mut Vec<u32>,
        mut found: impl FnMut(usize, u32, u32, &mut T),
    ) {
        /// How far ahead entries are fetched.
        const RING: usize = 32;
        let (table, secrets, mut homes) = (&mut self.table[..], self.secrets, [0; RING]);
        let fetch = |table: &[Entry<T>], row: u32| {
            let home = home(keys[row as usize], secrets, table.len());
            prefetch_at(table, home);
            home
        };
        homes.iter_mut().zip(rows).for_each(|(home, &row)| *home = fetch(table, row));
        for (index, &row) in rows.iter().enumerate() {
            let (key, home) = (keys[row as usize], homes[index % RING]);
            if let Some(&later) = rows.get(index + RING) {
                homes[index % RING] = fetch(table, later);
            }
            // Looking one further without a branch settles most collisions.
            let position = home + usize::from(table[home].key != key);
            match table.get_mut(position) {
                Some(entry) if entry.key == key && key.is_whole() => {
                    found(index, row, entry.number, &mut entry.state)
                }
                _ => miss(missed, index),
            }
        }
    }

    #[inline]
    pub fn prefetch_id(&self, number: u32) {
        prefetch_at(&self.ids, number as usize);
    }

    /// Where the id is, or else where it would go.
    #[inline]
    fn position(&self, key: IdKey, id: &str) -> usize {
        let mut position = self.home(key);
        loop {
            let entry = &self.table[position];
            if entry.number == VACANT
                || (entry.key == key && (key.is_whole() || self.id(entry.number) == id))
            {
                return position;
            }
            position = (position + 1) & (self.table.len() - 1);
        }
    }

    #[inline]
    pub fn find(&self, id: &str) -> Option<u32> {
        self.find_by_key(key_of(id), id)
    }

    /// The id is not looked at if its key is whole.
    #[inline]
    pub fn find_by_key(&self, key: IdKey, id: &str) -> Option<u32> {
        Some(self.table[self.position(key, id)].number).filter(|&number| number != VACANT)
    }

    /// As [`Roster::enrol`], but most ids need not be spelt.
    #[inline]
    pub fn enrol_lazily(&mut self, key: IdKey, id: impl FnOnce() -> Text) -> (u32, &mut T) {
        let known = key.is_whole().then(|| self.position(key, ""));
        let known = known.filter(|&position| self.table[position].number != VACANT);
        let position = known.unwrap_or_else(|| self.find_or_add(key, &id()).0);
        let entry = &mut self.table[position];
        (entry.number, &mut entry.state)
    }

    /// The id's number and state, and whether it is new.
    #[inline]
    pub fn enrol(&mut self, key: IdKey, id: &str) -> (u32, &mut T, bool) {
        let (position, is_new) = self.find_or_add(key, id);
        let entry = &mut self.table[position];
        (entry.number, &mut entry.state, is_new)
    }

    #[inline]
    fn find_or_add(&mut self, key: IdKey, id: &str) -> (usize, bool) {
        let position = self.position(key, id);
        if self.table[position].number != VACANT {
            return (position, false);
        }
        let number = self.free.pop().unwrap_or(self.ids.len() as u32);
        self.ids.resize(self.ids.len().max(number as usize + 1), Text::default());
        self.ids[number as usize] = id.into();
        self.added += 1;
        if 2 * self.ids.len() > self.table.len() {
            self.rebuild(2 * self.table.len(), |_| true);
        }
        let position = self.position(key, id);
        self.table[position] = Entry { key, number, state: T::default() };
        (position, true)
    }

    fn rebuild(&mut self, size: usize, mut keep: impl FnMut(&Entry<T>) -> bool) {
        let old = std::mem::replace(&mut self.table, vacant(size));
        for entry in old.into_iter().filter(|entry| entry.number != VACANT && keep(entry)) {
            let mut position = self.home(entry.key);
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

    pub fn len(&self) -> usize {
        self.ids.len() - self.free.len()
    }

    /// Makes the next [`Roster::reclaim`] look.
    pub fn hasten_sweep(&mut self) {
        self.added = self.ids.len();
    }

    /// Frees those that are no longer needed, but only as often as new ones pay for.
    pub fn reclaim(&mut self, is_needed: impl Fn(u32, &T) -> bool) -> Vec<u32> {
        let mut freed = Vec::new();
        if 2 * self.added > self.ids.len() {
            self.added = 0;
            if self.each().all(|(number, state)| is_needed(number, state)) {
                return freed;
            }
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
