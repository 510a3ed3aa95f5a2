//! One body of events, read with all its columns, since a later rule may want any of them.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_io::{Decoded, Input, Pace, ReadCounts, ReadOptions, Reject};
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::hash::combine;
use wayside_model::schema::{Measure, Schema};

use super::annex::Spot;
use super::entry::Form;
use super::rows::Rows;
use crate::RunError;

const NAME: &str = "the body";
/// A packed body could otherwise fill the memory.
const MOST_MEBIBYTES: usize = 512;

#[derive(Serialize, Deserialize)]
pub struct Delivery {
    pub(super) form: Form,
    pub(super) digest: u64,
    /// In the order of their ends.
    pub(super) rows: Rows,
    /// Empty if the rows are in an annex.
    pub(super) origins: Origins,
    pub set_aside: Vec<SetAside>,
}

/// An event, with what its delivery knows of it.
pub struct Delivered {
    /// Its fields are in the order of their names, and none is empty.
    pub event: Event,
    /// The same for an exact repeat.
    pub digest: u64,
    pub line: u64,
    pub record: String,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Origins {
    /// By row, its position as it came.
    order: Vec<usize>,
    /// By that position: its line, and where its record ends in the text.
    rows: Vec<(u64, usize)>,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Late,
    Future,
    Unreadable,
    /// The event is kept without one of its values.
    Garbled,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
    /// Its events are in an annex, so those set aside lack what [`Delivery::complete`] gives them.
    pub lacks_records: bool,
    /// Nothing was taken, since its annex is that of a segment that has ended.
    pub is_misplaced: bool,
}

impl Origins {
    fn push(&mut self, line: u64, record: &str) {
        self.text.push_str(record);
        self.rows.push((line, self.text.len()));
    }

    /// A row's line and record. Without origins, it is known only by its number.
    fn of(&self, row: usize) -> (u64, String) {
        let Some(&row) = self.order.get(row) else { return (row as u64, String::new()) };
        let (start, (line, end)) = (self.rows[..row].last().map_or(0, |it| it.1), self.rows[row]);
        (line, self.text[start..end].into())
    }

    pub fn set_aside(&self, row: usize, verdict: Verdict, reason: String) -> SetAside {
        let (line, record) = self.of(row);
        SetAside { line, verdict, reason, record }
    }
}

impl Delivery {
    fn new(form: Form, names: Vec<String>) -> Delivery {
        let (rows, (origins, set_aside)) = (Rows::new(names), Default::default());
        Delivery { form, digest: 0, rows, origins, set_aside }
    }

    /// Of events that were read apart. `names` are those of all their fields, sorted.
    pub fn join<'a>(
        form: Form,
        names: Vec<String>,
        events: impl Iterator<Item = &'a Delivered>,
    ) -> Delivery {
        let layout = Arc::new(form.layout(names.clone()));
        let (mut delivery, mut batch) = (Delivery::new(form, names), Batch::new(layout.clone()));
        for (row, Delivered { event, digest, line, record }) in events.enumerate() {
            let mut fields = event.fields.iter().peekable();
            let cell =
                |name: &String| fields.next_if(|it| it.0 == *name).map_or("", |it| it.1.as_str());
            batch.push_with(event, *digest, layout.fields.iter().map(cell));
            delivery.push(&batch, row, *line, record);
        }
        delivery.origins.order = delivery.rows.sort();
        delivery
    }

    /// Fails as a run would on the same file.
    pub fn read(body: Vec<u8>, options: &ReadOptions) -> Result<Delivery, RunError> {
        let input = Input::of_reader(NAME, Cursor::new(body), Pace::Stored, options)?;
        let Schema { time, place, intervals, .. } = *input.schema();
        let (form, names) = (Form { time, place, intervals }, field_names(input.schema()));
        let (mut chunker, decoder) = input.start(Arc::new(form.layout(names.clone())));
        let mut delivery = Delivery::new(form, names);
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

    fn push(&mut self, batch: &Batch, row: usize, line: u64, record: &str) {
        let digest = self.rows.push(batch, row);
        // A record that gives only a part of its time may be another event when it comes again.
        self.digest = combine(self.digest ^ digest, batch.ends[row].0 as u64);
        self.origins.push(line, record);
    }

    fn add(&mut self, Decoded { batch, origins, rejects, .. }: Decoded) {
        for row in 0..batch.len() {
            self.push(&batch, row, origins.line(row), batch.str(batch.records[row]));
        }
        self.set_aside.extend(rejects.into_iter().map(
            |Reject { line, reason, record, is_kept }| {
                let verdict = if is_kept { Verdict::Garbled } else { Verdict::Unreadable };
                SetAside { line, verdict, reason, record }
            },
        ));
    }

    /// Has only what is needed to judge the events, and to find them at `spot`.
    pub fn outline(&self, spot: Spot) -> Delivery {
        Delivery {
            digest: self.digest,
            rows: self.rows.outline(spot),
            ..Delivery::new(self.form, Vec::new())
        }
    }

    /// Gives its line and record to one that was set aside from this delivery's outline.
    pub fn complete(&self, aside: &mut SetAside) {
        (aside.line, aside.record) = self.origins.of(aside.line as usize);
    }

    pub fn form(&self) -> Form {
        self.form
    }

    /// In the order of their ends.
    pub fn into_events(self) -> impl Iterator<Item = Delivered> {
        (0..self.len()).filter_map(move |row| {
            let ((event, digest), (line, record)) = (self.rows.event(row)?, self.origins.of(row));
            Some(Delivered { event, digest, line, record })
        })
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
