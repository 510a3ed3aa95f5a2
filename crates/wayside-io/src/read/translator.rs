//! How a format that is not a plain table plugs in.
//!
//! In such a format a record's meaning depends on those before it, so a translator runs on the one
//! thread that reads. It fills only the columns that the rules need, as text, in base units. From
//! there the decoder parses, checks and counts them as it does those of CSV, on any thread.
//!
//! A new format needs a [`Translator`], an [`Outline`], and a way for `recognise` to tell it.

use std::sync::Arc;

use wayside_model::batch::Span;
use wayside_model::schema::PlaceForm;

use super::counts::ReadCounts;
use super::definitions::Definitions;
use super::options::Role;
use super::records::{Records, span};
use super::times::TimeFormat;
use crate::ReadError;

/// What a translator offers. It is settled when the input is opened.
pub struct Outline {
    /// What messages call the format.
    pub format: &'static str,
    pub place: PlaceForm,
    /// Each is in the column that has its name.
    pub roles: Vec<Role>,
    pub fields: Vec<String>,
    /// Other fields may come.
    pub is_open: bool,
    pub time_format: TimeFormat,
}

pub trait Translator: Send {
    fn uses_definitions(&self) -> bool {
        false
    }

    /// Called once, before the first chunk, with the names of the columns to fill, in lower case.
    fn begin(&mut self, columns: &[String], definitions: Arc<Definitions>);

    /// About `size` bytes of records, or `None` at the end. On a live stream it must not wait for
    /// more once it has a record.
    fn next_chunk(&mut self, size: usize) -> Result<Option<Translated>, ReadError>;
}

#[derive(Clone, Debug)]
pub struct Translated {
    pub records: Records,
    /// What only the translator can count. The decoder counts the records and rejects.
    pub counts: ReadCounts,

    /// The size of the skipped records, so that a file of nothing else is still read in chunks.
    skipped: usize,
}

impl Translated {
    pub fn new(columns: usize) -> Translated {
        let (records, counts) = (Records::new(columns, 0), ReadCounts::default());
        Translated { records, counts, skipped: 0 }
    }

    pub fn add_text(&mut self, text: &str) -> Span {
        Span::append(&mut self.records.text, text)
    }

    /// `record` is the text that the row came from. Every column must then be given one cell.
    pub fn add_row(&mut self, line: u64, record: Span) {
        self.records.lines.push(line);
        self.records.spans.push(record);
    }

    pub fn add_cell(&mut self, column: usize, parts: &[&str]) {
        let start = self.records.text.len();
        self.records.text.extend(parts.iter().copied());
        self.records.columns[column].push(span(start, self.records.text.len()));
    }

    pub fn skip(&mut self, line: u64, record: &str, reason: String) {
        self.skipped += record.len() + reason.len();
        self.records.skip(line, record, reason);
    }

    pub fn is_empty(&self) -> bool {
        self.records.len() == 0 && self.records.rejects.is_empty()
    }

    pub fn is_full(&self, size: usize) -> bool {
        self.records.text.len() + self.skipped >= size
    }

    /// `None` if it has nothing to tell.
    pub fn finish(self) -> Option<Translated> {
        (!self.is_empty() || self.counts != ReadCounts::default()).then_some(self)
    }
}
