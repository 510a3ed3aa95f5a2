//! How values and events travel between processes of one version.

use std::mem::replace;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wayside_model::batch::{Batch, Digests, Span};
use wayside_model::id::IdKey;
use wayside_model::location::{Location, Point};
use wayside_model::schema::Layout;
use wayside_model::terse::Terse;
use wayside_model::terse::Word::{self, Number, Whole};
use wayside_model::time::Time;

use crate::RunError;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_onto(value, &mut bytes);
    bytes
}

pub fn encode_onto(value: &impl Serialize, bytes: &mut Vec<u8>) {
    // Only a sequence of unknown length can fail, and nothing here has one.
    let _ = postcard::to_io(value, bytes);
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, RunError> {
    postcard::from_bytes(bytes).map_err(|_| RunError::Cluster {
        status: 1,
        message: "another process sent what this one cannot read; run the same build on all".into(),
    })
}

/// They are copied at once, and not one by one.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Bytes(#[serde(with = "serde_bytes")] pub Vec<u8>);

/// Appends the texts of these rows, and gives their lengths.
fn gather(text: &str, (column, rows): (&[Span], &[u32]), onto: &mut Vec<u8>) -> Terse<1> {
    // Most are short, and a copy of a fixed length needs no call.
    const WINDOW: usize = 16;
    let (text, mut end) = (text.as_bytes(), onto.len());
    let mut total = 0;
    let lengths = Terse::of(rows, [Whole], |&row| {
        let Span { start, end } = column[row as usize];
        total += (end - start) as usize;
        [(end - start).into()]
    });
    onto.resize(end + total + WINDOW, 0);
    let room = &mut onto[..];
    for span in rows.iter().map(|&row| column[row as usize].range()) {
        match text[span.start..].first_chunk::<WINDOW>().filter(|_| span.len() <= WINDOW) {
            Some(window) => room[end..][..WINDOW].copy_from_slice(window),
            None => room[end..][..span.len()].copy_from_slice(&text[span.clone()]),
        }
        end += span.len();
    }
    onto.truncate(end);
    lengths
}

/// These rows of a column, unless it is empty.
#[inline(always)]
fn pick<T: Copy, const N: usize>(
    (column, rows): (&[T], &[u32]),
    kind: Word,
    words: impl Fn(T) -> [u64; N],
) -> Terse<N> {
    let rows = if column.is_empty() { &[] } else { rows };
    Terse::of(rows, [kind; N], |&row| words(column[row as usize]))
}

/// Some rows of a batch, with only the columns that rules read.
#[derive(Default, Serialize, Deserialize)]
pub struct Packed {
    /// From each row to the next.
    steps: Terse<1>,
    /// The ids, the kinds and the fields, one column after another.
    text: String,
    lengths: Vec<Terse<1>>,
    digests: Terse<1>,
    starts: Terse<1>,
    ends: Terse<1>,
    points: Terse<2>,
    cells: Vec<Location>,
    measures: [Terse<1>; 5],
}

impl Packed {
    /// `rows` are in order, and are numbered from `first`.
    pub fn of(batch: &Batch, first: u32, rows: &[u32]) -> Packed {
        let (mut before, mut text) = (first, Vec::new());
        let texts = [&batch.ids, &batch.kinds].into_iter().chain(&batch.fields);
        let times = |column| pick((column, rows), Whole, |it: Time| [it.0 as u64]);
        let numbers = |column| pick((column, rows), Number, |it: f64| [it.to_bits()]);
        let cells = if batch.cells.is_empty() { &[] } else { rows };
        Packed {
            steps: Terse::of(rows, [Whole], |&row| [(row - replace(&mut before, row)).into()]),
            lengths: texts
                .filter(|it| !it.is_empty())
                .map(|it| gather(&batch.text, (it, rows), &mut text))
                .collect(),
            // Spans are of whole characters.
            text: String::from_utf8(text).unwrap_or_default(),
            digests: Terse::of(rows, [Whole], |&row| [batch.digest(row as usize)]),
            starts: times(&batch.starts),
            ends: times(&batch.ends),
            points: pick((&batch.points, rows), Number, |it| [it.x.to_bits(), it.y.to_bits()]),
            cells: cells.iter().map(|&row| batch.cells[row as usize].clone()).collect(),
            measures: batch.measures.each_ref().map(|it| numbers(it)),
        }
    }

    /// `rank` is that of the row `first`.
    pub fn unpack(self, layout: &Arc<Layout>, mut rank: u64) -> Batch {
        let (mut batch, mut end) = (Batch::new(layout.clone()), 0);
        batch.ranks = self.steps.to_vec(|[step]| {
            rank += step;
            rank
        });
        let kinds = layout.kinds.then_some(&mut batch.kinds);
        let texts = [&mut batch.ids].into_iter().chain(kinds).chain(&mut batch.fields);
        for (column, lengths) in texts.zip(&self.lengths) {
            *column = lengths.to_vec(|[length]| {
                end += length as u32;
                Span { start: end - length as u32, end }
            });
        }
        (batch.id_hashes, batch.id_keys) = IdKey::of_column(self.text.as_bytes(), &batch.ids);
        let times = |column: Terse<1>| column.to_vec(|[time]| Time(time as i64));
        Batch {
            text: self.text,
            digests: Digests::Listed(self.digests.to_vec(|[digest]| digest)),
            starts: times(self.starts),
            ends: times(self.ends),
            points: self
                .points
                .to_vec(|[x, y]| Point { x: f64::from_bits(x), y: f64::from_bits(y) }),
            cells: self.cells,
            measures: self.measures.map(|it| it.to_vec(|[bits]| f64::from_bits(bits))),
            ..batch
        }
    }
}
