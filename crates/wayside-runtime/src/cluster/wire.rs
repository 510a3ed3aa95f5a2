//! How values and events travel between processes of one version.

use std::fmt;
use std::sync::Arc;

use serde::de::{DeserializeOwned, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use wayside_model::batch::{Batch, Digests, Span};
use wayside_model::id::IdKey;
use wayside_model::location::{Location, Point};
use wayside_model::schema::Layout;
use wayside_model::time::Time;

use crate::RunError;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    // Only a sequence of unknown length can fail, and nothing here has one.
    postcard::to_stdvec(value).unwrap_or_default()
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, RunError> {
    postcard::from_bytes(bytes).map_err(|_| RunError::Cluster {
        status: 1,
        message: "another process sent what this one cannot read; run the same build on all".into(),
    })
}

/// They are copied at once, and not one by one.
#[derive(Clone, Default)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Bytes, D::Error> {
        from.deserialize_bytes(Bytes::default())
    }
}

impl Visitor<'_> for Bytes {
    type Value = Bytes;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("bytes")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Bytes, E> {
        Ok(Bytes(bytes.into()))
    }
}

/// Some rows of a batch, with only the columns that rules read.
#[derive(Default, Serialize, Deserialize)]
pub struct Packed {
    /// From each row to the next.
    steps: Vec<u32>,
    /// Each end, and how many rows in turn have it.
    ends: Vec<(Time, u32)>,
    /// The ids, the kinds and the fields, one column after another.
    text: String,
    lengths: Vec<u32>,
    /// The same for the digests, starts, points and measures, in eight bytes each.
    words: Bytes,
    cells: Vec<Location>,
}

impl Packed {
    /// `rows` are in order, and are numbered from `first`.
    pub fn of(batch: &Batch, first: u32, rows: &[u32]) -> Packed {
        let (mut packed, mut before) = (Packed::default(), first);
        let each = || rows.iter().map(|&row| row as usize);
        packed.steps.extend(rows.iter().map(|&row| row - std::mem::replace(&mut before, row)));
        for run in rows.chunk_by(|&a, &b| batch.ends[a as usize] == batch.ends[b as usize]) {
            packed.ends.push((batch.ends[run[0] as usize], run.len() as u32));
        }
        let texts = [&batch.ids, &batch.kinds].into_iter().chain(&batch.fields);
        for column in texts.filter(|it| !it.is_empty()) {
            packed.lengths.extend(each().map(|row| column[row].end - column[row].start));
            each().for_each(|row| packed.text.push_str(batch.str(column[row])));
        }
        let mut words = Vec::with_capacity(5 * rows.len());
        words.extend(each().map(|row| batch.digest(row).to_le_bytes()));
        if !batch.starts.is_empty() {
            words.extend(each().map(|row| batch.starts[row].0.to_le_bytes()));
        }
        if !batch.points.is_empty() {
            words.extend(each().map(|row| batch.points[row].x.to_le_bytes()));
            words.extend(each().map(|row| batch.points[row].y.to_le_bytes()));
        }
        for column in batch.measures.iter().filter(|it| !it.is_empty()) {
            words.extend(each().map(|row| column[row].to_le_bytes()));
        }
        packed.words = Bytes(words.into_flattened());
        if !batch.cells.is_empty() {
            packed.cells.extend(each().map(|row| batch.cells[row].clone()));
        }
        packed
    }

    /// `rank` is that of the row `first`.
    pub fn unpack(self, layout: &Arc<Layout>, mut rank: u64) -> Batch {
        let (mut batch, count) = (Batch::new(layout.clone()), self.steps.len());
        if count == 0 {
            return batch;
        }
        batch.ranks.extend(self.steps.iter().map(|&step| {
            rank += u64::from(step);
            rank
        }));
        for (end, run) in self.ends {
            batch.ends.extend(std::iter::repeat_n(end, run as usize));
        }
        let (mut lengths, mut end) = (self.lengths.chunks(count), 0);
        let kinds = layout.kinds.then_some(&mut batch.kinds);
        for column in [&mut batch.ids].into_iter().chain(kinds).chain(&mut batch.fields) {
            column.extend(lengths.next().unwrap_or_default().iter().map(|length| {
                end += length;
                Span { start: end - length, end }
            }));
        }
        (batch.id_hashes, batch.id_keys) = IdKey::of_column(self.text.as_bytes(), &batch.ids);
        (batch.text, batch.cells) = (self.text, self.cells);

        let mut columns = self.words.0.as_chunks::<8>().0.chunks(count);
        let mut next = || columns.next().unwrap_or_default().iter().copied();
        batch.digests = Digests::Listed(next().map(u64::from_le_bytes).collect());
        if layout.intervals {
            batch.starts.extend(next().map(|word| Time(i64::from_le_bytes(word))));
        }
        if layout.place.has_points() {
            let [xs, ys] = [next(), next()].map(|it| it.map(f64::from_le_bytes));
            batch.points.extend(xs.zip(ys).map(|(x, y)| Point { x, y }));
        }
        for (column, _) in batch.measures.iter_mut().zip(layout.measures).filter(|it| it.1) {
            column.extend(next().map(f64::from_le_bytes));
        }
        batch
    }
}
