//! A look-up table.

use std::collections::hash_map::Entry;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use foldhash::HashMap;
use serde::{Serialize, Serializer};
use wayside_model::Text;

#[derive(Debug)]
pub struct Table {
    pub columns: Vec<String>,
    pub key: Vec<usize>,
    rows: HashMap<Vec<Text>, Vec<Text>>,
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

impl Table {
    /// Also gives the keys that were repeated, of which the first row is kept.
    pub fn new(
        columns: Vec<String>,
        key: Vec<usize>,
        rows: Vec<Vec<String>>,
    ) -> (Table, Vec<Vec<Text>>) {
        let digest = crate::content_hash(&(&columns, &key, &rows));
        let (was_found, missed) = Default::default();
        let mut table = Table { columns, key, rows: HashMap::default(), digest, was_found, missed };
        let mut repeated = Vec::new();
        for row in rows {
            let mut cells: Vec<Text> = row.iter().map(Text::new).collect();
            cells.resize(table.columns.len(), Text::default());
            let key: Vec<Text> = table.key.iter().map(|&column| cells[column].clone()).collect();
            match table.rows.entry(key) {
                Entry::Occupied(first) => repeated.push(first.key().clone()),
                Entry::Vacant(place) => drop(place.insert(cells)),
            }
        }
        (table, repeated)
    }

    pub fn row(&self, key: &[Text]) -> Option<&[Text]> {
        let row = self.rows.get(key);
        match row {
            None => drop(self.missed.get_or_init(|| key.join(", "))),
            Some(_) if !self.was_found.load(Relaxed) => self.was_found.store(true, Relaxed),
            Some(_) => {}
        }
        row.map(Vec::as_slice)
    }

    /// A key that was looked up, if there were look-ups and none found a row.
    pub fn key_never_found(&self) -> Option<&str> {
        self.missed.get().filter(|_| !self.was_found.load(Relaxed)).map(String::as_str)
    }

    pub fn cells(&self, column: usize) -> impl Iterator<Item = &Text> {
        self.rows.values().map(move |row| &row[column])
    }
}
