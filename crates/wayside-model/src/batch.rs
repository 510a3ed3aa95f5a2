//! Events as typed columns.
//!
//! Invariant: a column that the layout names has one entry for each event, and every other
//! column is empty. Missing numbers are NaN and missing text is empty.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::event::Event;
use crate::hash::hash_bytes;
use crate::id::IdKey;
use crate::location::{Location, Point};
use crate::schema::{Layout, PlaceForm};
use crate::time::{Stamp, Time};

/// A stretch of a batch's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Appends `piece` to `text`, and says where it went.
    pub fn append(text: &mut String, piece: &str) -> Span {
        let start = text.len() as u32;
        text.push_str(piece);
        Span { start, end: text.len() as u32 }
    }
}

/// A hash of each whole record, which finds exact repeats.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Digests {
    Listed(Vec<u64>),
    /// That of its text with this one of its header. Few events are ever asked for theirs.
    OfRecords(u64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    pub layout: Arc<Layout>,
    /// What the spans point into. Readers hand over the text that they read, without a copy.
    pub text: String,
    pub ids: Vec<Span>,
    pub id_hashes: Vec<u64>,
    pub id_keys: Vec<IdKey>,
    /// The text of each record, if the batch is as it was read.
    pub records: Vec<Span>,
    pub digests: Digests,
    pub starts: Vec<Time>,
    pub ends: Vec<Time>,
    pub points: Vec<Point>,
    pub cells: Vec<Location>,
    pub kinds: Vec<Span>,
    pub measures: [Vec<f64>; 5],
    pub fields: Vec<Vec<Span>>,
    /// Each event's place in the input, where a shard is given only its own. Otherwise empty.
    pub ranks: Vec<u64>,
}

impl Batch {
    pub fn new(layout: Arc<Layout>) -> Batch {
        Batch {
            text: String::new(),
            ids: Vec::new(),
            id_hashes: Vec::new(),
            id_keys: Vec::new(),
            records: Vec::new(),
            digests: Digests::Listed(Vec::new()),
            starts: Vec::new(),
            ends: Vec::new(),
            points: Vec::new(),
            cells: Vec::new(),
            kinds: Vec::new(),
            measures: Default::default(),
            fields: vec![Vec::new(); layout.fields.len()],
            ranks: Vec::new(),
            layout,
        }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// Roughly the bytes that it holds.
    pub fn size(&self) -> usize {
        let measures = self.layout.measures.iter().filter(|&&held| held).count();
        self.text.len() + self.len() * (80 + 8 * (measures + self.fields.len()))
    }

    #[inline]
    pub fn str(&self, span: Span) -> &str {
        &self.text[span.range()]
    }

    #[inline]
    pub fn id(&self, row: usize) -> &str {
        self.str(self.ids[row])
    }

    #[inline]
    pub fn kind(&self, row: usize) -> &str {
        self.kinds.get(row).map_or("", |&span| self.str(span))
    }

    #[inline]
    pub fn stamp(&self, row: usize) -> Stamp {
        let end = self.ends[row];
        Stamp { start: self.starts.get(row).copied().unwrap_or(end), end }
    }

    #[inline(always)]
    pub fn digest(&self, row: usize) -> u64 {
        match &self.digests {
            Digests::Listed(digests) => digests[row],
            Digests::OfRecords(header) => {
                hash_bytes(self.str(self.records[row]).as_bytes()) ^ header
            }
        }
    }

    pub fn location(&self, row: usize) -> Location {
        match self.points.get(row) {
            Some(point) => point.known().map_or(Location::Missing, Location::Point),
            None => self.cells.get(row).cloned().unwrap_or_default(),
        }
    }

    pub fn event(&self, row: usize) -> Event {
        let fields = self.layout.fields.iter().zip(&self.fields);
        Event {
            id: self.id(row).into(),
            kind: self.kind(row).into(),
            stamp: self.stamp(row),
            location: self.location(row),
            measures: self
                .measures
                .each_ref()
                .map(|it| it.get(row).copied().filter(|it| !it.is_nan())),
            fields: fields
                .map(|(name, spans)| (name.into(), self.str(spans[row]).into()))
                .collect(),
        }
    }

    /// Like [`Batch::push_row`], it is for a batch that began empty.
    pub fn push_event(&mut self, event: &Event) {
        let layout = self.layout.clone();
        self.push_with(event, event.digest(), layout.fields.iter().map(|name| event.field(name)));
    }

    /// The same, with its digest and a cell for each of the layout's fields.
    pub fn push_with<'a>(
        &mut self,
        event: &Event,
        digest: u64,
        cells: impl Iterator<Item = &'a str>,
    ) {
        self.push_core(&event.id, &event.kind, event.stamp, &event.location, digest);
        for (index, column) in self.measures.iter_mut().enumerate() {
            column.extend(
                self.layout.measures[index].then(|| event.measures[index].unwrap_or(f64::NAN)),
            );
        }
        for (cell, column) in cells.zip(&mut self.fields) {
            column.push(Span::append(&mut self.text, cell));
        }
    }

    /// Copies one event from a batch with the same layout.
    pub fn push_row(&mut self, from: &Batch, row: usize) {
        self.ranks.extend(from.ranks.get(row));
        let location = from.location(row);
        self.push_core(from.id(row), from.kind(row), from.stamp(row), &location, from.digest(row));
        for (column, source) in self.measures.iter_mut().zip(&from.measures) {
            column.extend(source.get(row));
        }
        for (column, source) in self.fields.iter_mut().zip(&from.fields) {
            column.push(Span::append(&mut self.text, from.str(source[row])));
        }
    }

    fn push_core(&mut self, id: &str, kind: &str, stamp: Stamp, location: &Location, digest: u64) {
        self.ids.push(Span::append(&mut self.text, id));
        let hash = hash_bytes(id.as_bytes());
        self.id_hashes.push(hash);
        self.id_keys.push(IdKey::of(id.as_bytes(), hash));
        if let Digests::Listed(digests) = &mut self.digests {
            digests.push(digest);
        }
        self.ends.push(stamp.end);
        if self.layout.intervals {
            self.starts.push(stamp.start);
        }
        if self.layout.kinds {
            self.kinds.push(Span::append(&mut self.text, kind));
        }
        match self.layout.place {
            PlaceForm::Nowhere => {}
            PlaceForm::Cells => self.cells.push(location.clone()),
            _ => self.points.push(location.point().unwrap_or(Point::NONE)),
        }
    }
}
