//! A look-up table.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use foldhash::quality::RandomState;
use serde::{Serialize, Serializer};
use wayside_model::Text;
use wayside_model::sheet::{Column, Sheet};
use xxhash_rust::xxh3::Xxh3;

use crate::content_hash;

const VACANT: u32 = u32::MAX;

#[derive(Debug)]
pub struct Table {
    pub columns: Vec<String>,
    pub key: Vec<usize>,
    cells: Vec<Column>,
    /// Row numbers, each at the first vacant slot from its key's hash. A map would hold the keys
    /// too, and so be many times as large. At least half are vacant.
    slots: Vec<u32>,
    hasher: RandomState,
    digest: u128,
    /// Only for a warning: whether any look-up has found a row, and the key of one that did not.
    was_found: AtomicBool,
    missed: OnceLock<String>,
}

/// A net names a table by its content.
impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.digest.serialize(serializer)
    }
}

/// Stored snapshots know a plain table by the hash of its header, key and rows.
fn digest_by_row(sheet: &Sheet, key: &[usize]) -> u128 {
    let mut hash = Xxh3::new();
    hash.update(&postcard::to_stdvec(&(sheet.header(), key, sheet.height())).unwrap_or_default());
    for row in 0..sheet.height() {
        hash.update(&postcard::to_stdvec(&sheet.row(row)).unwrap_or_default());
    }
    hash.digest128()
}

/// Far quicker where many columns share their picks, as those of a timetable do.
fn digest_by_column(sheet: &Sheet, key: &[usize]) -> u128 {
    let column = |(index, column): (usize, &Column)| {
        let twin =
            sheet.columns[..index].iter().position(|it| Arc::ptr_eq(&it.picks, &column.picks));
        let picks = twin.is_none().then_some(&*column.picks);
        content_hash(&(&column.name, &column.values, twin, picks))
    };
    content_hash(&(key, Vec::from_iter(sheet.columns.iter().enumerate().map(column))))
}

impl Table {
    /// Also gives the rows that repeat a key, of which the first row is kept.
    pub fn new(sheet: Sheet, key: Vec<usize>) -> (Table, Vec<usize>) {
        let height = sheet.height();
        let mut table = Table {
            digest: if sheet.is_derived { digest_by_column } else { digest_by_row }(&sheet, &key),
            columns: sheet.header(),
            key,
            cells: sheet.columns,
            slots: vec![VACANT; (2 * height).next_power_of_two()],
            hasher: RandomState::default(),
            was_found: AtomicBool::default(),
            missed: OnceLock::new(),
        };
        let mut repeated = Vec::new();
        for row in 0..height {
            let slot = table.slot(table.key_of(row));
            match table.slots[slot] {
                VACANT => table.slots[slot] = row as u32,
                _ => repeated.push(row),
            }
        }
        (table, repeated)
    }

    pub fn key_of(&self, row: usize) -> impl Iterator<Item = &Text> + Clone {
        self.key.iter().map(move |&column| self.cells[column].cell(row))
    }

    /// The one that has this key's row, or else a vacant one.
    fn slot<'a>(&'a self, key: impl Iterator<Item = &'a Text> + Clone) -> usize {
        let hash = key.clone().fold(0, |hash: u64, part| self.hasher.hash_one((hash, part)));
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        while self.slots[slot] != VACANT && !self.key_of(self.slots[slot] as usize).eq(key.clone())
        {
            slot = (slot + 1) & mask;
        }
        slot
    }

    pub fn cell(&self, key: &[Text], column: usize) -> Option<&Text> {
        let row = self.slots[self.slot(key.iter())];
        if row == VACANT {
            self.missed.get_or_init(|| key.join(", "));
            return None;
        }
        if !self.was_found.load(Relaxed) {
            self.was_found.store(true, Relaxed);
        }
        Some(self.cells[column].cell(row as usize))
    }

    /// A key that was looked up, if there were look-ups and none found a row.
    pub fn key_never_found(&self) -> Option<&str> {
        self.missed.get().filter(|_| !self.was_found.load(Relaxed)).map(String::as_str)
    }

    /// Whether a look-up has found a row, and a key that found none.
    pub fn look_ups(&self) -> (bool, Option<String>) {
        (self.was_found.load(Relaxed), self.missed.get().cloned())
    }

    /// Takes in the [`Table::look_ups`] of another process.
    pub fn note_look_ups(&self, (was_found, missed): (bool, Option<String>)) {
        self.was_found.fetch_or(was_found, Relaxed);
        missed.into_iter().for_each(|key| _ = self.missed.set(key));
    }

    /// Each value of a column, at least once.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &Text> {
        self.cells[column].values.iter()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_table_has_the_name_that_stored_snapshots_know() {
        let rows = [["a", "1"], ["b", ""]];
        let (table, _) = Table::new(Sheet::of(["id", "n"], &rows), vec![0]);
        let whole = (vec!["id", "n"], vec![0usize], Vec::from(rows.map(Vec::from)));
        assert_eq!(table.digest, content_hash(&whole));
    }

    #[test]
    fn every_key_finds_its_first_row() {
        let numbers = Vec::from_iter(
            (0..500).map(|it| [it % 20, it / 20 % 20, it].map(|it: u32| it.to_string())),
        );
        let rows = Vec::from_iter(numbers.iter().map(|row| row.each_ref().map(String::as_str)));
        let (table, repeated) = Table::new(Sheet::of(["a", "b", "n"], &rows), vec![0, 1]);
        assert_eq!(repeated, Vec::from_iter(400..500));
        for [a, b, n] in &rows[..400] {
            assert_eq!(table.cell(&[Text::new(a), Text::new(b)], 2), Some(&Text::new(n)));
        }
        assert_eq!(table.cell(&["20".into(), "0".into()], 2), None);
        let (empty, _) = Table::new(Sheet::of(["a"], &[]), vec![0]);
        assert_eq!(empty.cell(&["a".into()], 0), None);
    }
}
