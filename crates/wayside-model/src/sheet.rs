//! A table of text, kept by column so that millions of rows take little memory.

use std::sync::Arc;

use crate::Text;

/// Invariant: every pick is the position of a value.
#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// In no order, and not always distinct.
    pub values: Vec<Text>,
    /// Which value each row has. Columns that depend on the same thing share these.
    pub picks: Arc<Vec<u32>>,
}

impl Column {
    #[inline]
    pub fn cell(&self, row: usize) -> &Text {
        &self.values[self.picks[row] as usize]
    }
}

/// Invariant: the columns are equally long.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub columns: Vec<Column>,
    /// Whether it has columns that its file does not.
    pub is_derived: bool,
    /// That of its times of day, if its source names one.
    pub timezone: Option<String>,
    /// What was assumed or left out. Each goes on from "in FILE, ".
    pub warnings: Vec<String>,
}

impl Sheet {
    /// For a small table that is at hand.
    pub fn of<const WIDTH: usize>(header: [&str; WIDTH], rows: &[[&str; WIDTH]]) -> Sheet {
        let picks = Arc::new(Vec::from_iter(0..rows.len() as u32));
        let column = |index: usize| Column {
            name: header[index].into(),
            values: rows.iter().map(|row| row[index].into()).collect(),
            picks: picks.clone(),
        };
        Sheet { columns: (0..WIDTH).map(column).collect(), ..Sheet::default() }
    }

    pub fn height(&self) -> usize {
        self.columns.first().map_or(0, |column| column.picks.len())
    }

    pub fn header(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.name.clone()).collect()
    }

    pub fn row(&self, row: usize) -> Vec<&str> {
        self.columns.iter().map(|column| column.cell(row).as_str()).collect()
    }

    /// In any letter case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(name))
    }
}
