//! Events with all their columns, packed once by the thread that read them.
//!
//! The same bytes go into the log, wait for their seal, and are unpacked into the net's batches.
//! They are a stored format: for each event a [`Head`] and then its cells, in postcard.

use serde::{Deserialize, Serialize};
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::location::Location;
use wayside_model::schema::Layout;
use wayside_model::time::{Duration, Stamp, Time};

use super::annex::Spot;

#[derive(Default, Serialize, Deserialize)]
pub struct Rows {
    /// Of each row's cells, sorted.
    pub names: Vec<String>,
    #[serde(with = "runs")]
    pub ends: Vec<Time>,
    offsets: Vec<u32>,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
    /// Where they are, if these have only their names and ends.
    pub annexed: Option<Spot>,
}

/// Sorted times, as the step to each and how many in turn have it.
mod runs {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use wayside_model::time::Time;

    pub fn serialize<S: Serializer>(ends: &[Time], to: S) -> Result<S::Ok, S::Error> {
        let mut before = 0;
        let run =
            |run: &[Time]| (run[0].0 - std::mem::replace(&mut before, run[0].0), run.len() as u32);
        Vec::from_iter(ends.chunk_by(|a, b| a == b).map(run)).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Time>, D::Error> {
        let (mut ends, mut end) = (Vec::new(), 0_i64);
        for (step, count) in Vec::<(i64, u32)>::deserialize(from)? {
            end = end.wrapping_add(step);
            ends.extend(std::iter::repeat_n(Time(end), count as usize));
        }
        Ok(ends)
    }
}

#[derive(Serialize, Deserialize)]
struct Head<'a> {
    /// First, so that it can be read alone.
    id: &'a str,
    kind: &'a str,
    lasts: Duration,
    /// Of its record.
    #[serde(with = "postcard::fixint::le")]
    digest: u64,
    location: Location,
    measures: [Option<f64>; 5],
}

fn append(bytes: &mut Vec<u8>, value: &impl Serialize) {
    // Only a sequence of unknown length can fail.
    *bytes = postcard::to_extend(value, std::mem::take(bytes)).unwrap_or_default();
}

/// Takes a cell off the front of `bytes`.
fn cell<'a>(bytes: &mut &'a [u8]) -> &'a str {
    let text;
    (text, *bytes) = postcard::take_from_bytes(bytes).unwrap_or(("", &[]));
    text
}

impl Rows {
    pub fn new(names: Vec<String>) -> Rows {
        Rows { names, ..Rows::default() }
    }

    pub(super) fn outline(&self, spot: Spot) -> Rows {
        Rows { ends: self.ends.clone(), annexed: Some(spot), ..Rows::new(self.names.clone()) }
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn size(&self) -> usize {
        self.bytes.len() + 12 * self.len()
    }

    /// The batch's fields are these rows' names. Gives the event's digest.
    pub fn push(&mut self, batch: &Batch, row: usize) -> u64 {
        let (stamp, digest) = (batch.stamp(row), batch.digest(row));
        let measures = batch.measures.each_ref().map(|it| Some(it[row]).filter(|it| !it.is_nan()));
        let (id, kind, location) = (batch.id(row), batch.kind(row), batch.location(row));
        self.ends.push(stamp.end);
        self.offsets.push(self.bytes.len() as u32);
        let lasts = stamp.end - stamp.start;
        append(&mut self.bytes, &Head { id, kind, lasts, digest, location, measures });
        batch.fields.iter().for_each(|column| append(&mut self.bytes, &batch.str(column[row])));
        digest
    }

    /// Puts them in the order of their ends, and otherwise as they came. Gives where each had been.
    pub fn sort(&mut self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.len());
        if !self.ends.is_sorted() {
            order.sort_by_key(|&row| self.ends[row]);
            self.offsets = order.iter().map(|&row| self.offsets[row]).collect();
            self.ends.sort_unstable();
        }
        order
    }

    fn bytes_from(&self, row: usize) -> &[u8] {
        self.bytes.get(self.offsets[row] as usize..).unwrap_or_default()
    }

    pub fn id(&self, row: usize) -> &str {
        cell(&mut self.bytes_from(row))
    }

    /// The event without its fields, its digest, and the bytes from its cells on.
    fn head(&self, row: usize) -> Option<(Event, u64, &[u8])> {
        let (Head { id, kind, lasts, digest, location, measures }, cells) =
            postcard::take_from_bytes(self.bytes_from(row)).ok()?;
        let stamp = Stamp { start: self.ends[row] - lasts, end: self.ends[row] };
        let (id, kind, fields) = (id.into(), kind.into(), Vec::new());
        Some((Event { id, kind, stamp, location, measures, fields }, digest, cells))
    }

    /// With the fields that are not empty, and its digest.
    pub fn event(&self, row: usize) -> Option<(Event, u64)> {
        let (event, digest, mut cells) = self.head(row)?;
        let fields = self.names.iter().map(|name| (name, cell(&mut cells)));
        let fields = fields.filter(|it| !it.1.is_empty()).map(|it| (it.0.into(), it.1.into()));
        Some((Event { fields: fields.collect(), ..event }, digest))
    }

    /// Where each of the layout's fields is among the names.
    pub fn columns(&self, layout: &Layout) -> Vec<Option<usize>> {
        layout.fields.iter().map(|field| self.names.binary_search(field).ok()).collect()
    }

    /// `columns` are those of [`Rows::columns`], and `cells` is only working space.
    pub fn push_to<'a>(
        &'a self,
        row: usize,
        batch: &mut Batch,
        columns: &[Option<usize>],
        cells: &mut Vec<&'a str>,
    ) {
        let Some((event, digest, mut bytes)) = self.head(row) else { return };
        let needed = columns.iter().flatten().max().map_or(0, |last| last + 1);
        cells.clear();
        cells.extend((0..needed).map(|_| cell(&mut bytes)));
        batch.push_with(&event, digest, columns.iter().map(|it| it.map_or("", |it| cells[it])));
    }

    pub fn only(&self, rows: impl Iterator<Item = usize>) -> Rows {
        let mut kept = Rows::new(self.names.clone());
        for (row, (.., mut rest)) in rows.filter_map(|row| Some((row, self.head(row)?))) {
            self.names.iter().for_each(|_| _ = cell(&mut rest));
            kept.ends.push(self.ends[row]);
            kept.offsets.push(kept.bytes.len() as u32);
            kept.bytes.extend(&self.bytes_from(row)[..self.bytes_from(row).len() - rest.len()]);
        }
        kept
    }
}
