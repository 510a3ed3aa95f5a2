//! A look-up table.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde::{Serialize, Serializer};
use wayside_model::Text;

#[derive(Debug)]
pub struct Table {
    pub columns: Vec<String>,
    pub key: Vec<usize>,
    rows: HashMap<Vec<Text>, Vec<Text>>,
    digest: u128,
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
        let mut table = Table { columns, key, rows: HashMap::default(), digest };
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
        self.rows.get(key).map(Vec::as_slice)
    }
}
