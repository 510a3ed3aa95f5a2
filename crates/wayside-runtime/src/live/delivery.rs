//! One body of events, read with all its columns, since a later rule may want any of them.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::Arc;

use wayside_io::{Decoded, Input, Pace, ReadCounts, ReadOptions, Reject};
use wayside_model::hash::combine;
use wayside_model::schema::{Measure, Schema};

use super::entry::Form;
use super::rows::Rows;
use crate::RunError;

const NAME: &str = "the body";
/// A packed body could otherwise fill the memory.
const MOST_MEBIBYTES: usize = 512;

pub struct Delivery {
    pub form: Form,
    pub digest: u64,
    /// In the order of their ends.
    pub rows: Rows,
    pub origins: Origins,
    pub set_aside: Vec<SetAside>,
}

#[derive(Default)]
pub struct Origins {
    /// By row, its position as it came.
    pub order: Vec<usize>,
    /// By that position: its line, and where its record ends in the text.
    pub rows: Vec<(u64, usize)>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Late,
    Future,
    Unreadable,
    /// The event is kept without one of its values.
    Garbled,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SetAside {
    pub line: u64,
    pub verdict: Verdict,
    pub reason: String,
    pub record: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Receipt {
    pub accepted: u64,
    /// The same events came lately, and nothing was added.
    pub is_repeat: bool,
    /// In the order of their lines.
    pub set_aside: Vec<SetAside>,
}

impl Origins {
    pub fn set_aside(&self, row: usize, verdict: Verdict, reason: String) -> SetAside {
        let row = self.order[row];
        let (start, (line, end)) = (self.rows[..row].last().map_or(0, |it| it.1), self.rows[row]);
        SetAside { line, verdict, reason, record: self.text[start..end].into() }
    }
}

impl Delivery {
    /// Fails as a run would on the same file.
    pub fn read(body: Vec<u8>, options: &ReadOptions) -> Result<Delivery, RunError> {
        let input = Input::of_reader(NAME, Cursor::new(body), Pace::Stored, options)?;
        let Schema { time, place, intervals, .. } = *input.schema();
        let (form, names) = (Form { time, place, intervals }, field_names(input.schema()));
        let (mut chunker, decoder) = input.start(Arc::new(form.layout(names.clone())));
        let (rows, (origins, set_aside)) = (Rows::new(names), Default::default());
        let mut delivery = Delivery { form, digest: 0, rows, origins, set_aside };
        let (mut counts, mut rejected) = (ReadCounts::default(), 0);
        while let Some(chunk) = chunker.next_chunk()? {
            let decoded = decoder.decode(chunk);
            rejected +=
                decoded.rejects.iter().map(|it| size_of_val(it) + it.record.len()).sum::<usize>();
            counts.merge(&decoded.counts);
            delivery.add(decoded);
            let Delivery { rows, origins, .. } = &delivery;
            let size = rows.size() + 24 * rows.len() + origins.text.len() + rejected;
            if size > MOST_MEBIBYTES << 20 {
                return Err(RunError::NotUnderstood(format!(
                    "the body's events take more than {MOST_MEBIBYTES} MiB; send them in parts"
                )));
            }
        }
        counts.check(NAME)?;
        delivery.origins.order = delivery.rows.sort();
        Ok(delivery)
    }

    fn add(&mut self, Decoded { batch, origins, rejects, .. }: Decoded) {
        for row in 0..batch.len() {
            let digest = self.rows.push(&batch, row);
            // A record that gives only a part of its time may be another event when it comes again.
            self.digest = combine(self.digest ^ digest, batch.ends[row].0 as u64);
            self.origins.text.push_str(batch.str(batch.records[row]));
            self.origins.rows.push((origins.line(row), self.origins.text.len()));
        }
        self.set_aside.extend(rejects.into_iter().map(
            |Reject { line, reason, record, is_kept }| {
                let verdict = if is_kept { Verdict::Garbled } else { Verdict::Unreadable };
                SetAside { line, verdict, reason, record }
            },
        ));
    }

    /// The events that could be read.
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// In lower case. A name that is built in, or that several columns have, is no field to a rule.
fn field_names(schema: &Schema) -> Vec<String> {
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for column in schema.columns.iter().filter(|column| !column.is_coordinate) {
        *counts.entry(column.name.to_lowercase()).or_default() += 1;
    }
    let is_built_in = |name: &str| Measure::ALL.iter().any(|it| it.name() == name);
    counts.into_iter().filter(|it| it.1 == 1 && !is_built_in(&it.0)).map(|it| it.0).collect()
}
