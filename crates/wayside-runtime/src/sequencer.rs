//! Puts events in order within a bound on their lateness, and cuts them into epochs.
//!
//! Invariant: whether an event is late depends only on the events before it, and not on how they
//! were batched. An instant is released only when no more of it can come.

use std::collections::BTreeMap;
use std::sync::Arc;

use wayside_engine::{Epoch, Slice};
use wayside_model::batch::Batch;
use wayside_model::time::{Duration, Time};

/// Slices shorter than this, on average, cost the engine more than copying them does.
const SHORT_SLICE: usize = 32;

pub struct Sequencer {
    lateness: Duration,
    newest: Time,
    /// Events that end before this are late.
    horizon: Time,
    released_before: Time,
    /// Each is sorted. By the end of its first event, then by arrival.
    waiting: BTreeMap<(Time, u64), Slice>,
    batches: u64,
}

impl Sequencer {
    pub fn new(lateness: Duration) -> Sequencer {
        let (newest, horizon, released_before) = (Time::MIN, Time::MIN, Time::MIN);
        Sequencer {
            lateness,
            newest,
            horizon,
            released_before,
            waiting: BTreeMap::new(),
            batches: 0,
        }
    }

    /// Notes an event that is about to be added. If it is late, gives how far behind the newest.
    #[inline]
    pub fn judge(&mut self, end: Time) -> Result<(), Duration> {
        if end > self.newest {
            self.newest = end;
            self.horizon = self.horizon.max(end - self.lateness);
        }
        if end < self.horizon { Err(self.newest - end) } else { Ok(()) }
    }

    /// Says that no more events will end before `time`.
    pub fn advance_to(&mut self, time: Time) {
        (self.newest, self.horizon) = (self.newest.max(time), self.horizon.max(time));
    }

    /// Adds the judged events of a batch, but for the `late` rows, which are in order.
    pub fn add(&mut self, mut batch: Batch, late: &[usize]) {
        if !late.is_empty() || !batch.ends.is_sorted() {
            let mut rows: Vec<usize> =
                (0..batch.len()).filter(|row| late.binary_search(row).is_err()).collect();
            rows.sort_by_key(|&row| batch.ends[row]);
            let mut sorted = Batch::new(batch.layout.clone());
            rows.into_iter().for_each(|row| sorted.push_row(&batch, row));
            batch = sorted;
        }
        if let Some(&first) = batch.ends.first() {
            self.waiting.insert(
                (first, self.batches),
                Slice { rows: 0..batch.len(), batch: Arc::new(batch) },
            );
            self.batches += 1;
        }
    }

    /// All that is now certain, if time has moved.
    pub fn release(&mut self) -> Option<Epoch> {
        let has_moved = std::mem::replace(&mut self.released_before, self.horizon) < self.horizon;
        has_moved.then(|| self.epoch(self.horizon.just_before(), false))
    }

    /// What has not been released.
    pub fn waiting(&self) -> Vec<Slice> {
        self.waiting.values().cloned().collect()
    }

    /// `None` if no time has been seen at all.
    pub fn finish(&mut self) -> Option<Epoch> {
        (self.newest > Time::MIN).then(|| self.epoch(self.newest, true))
    }

    fn epoch(&mut self, seal: Time, is_last: bool) -> Epoch {
        let mut slices = Vec::new();
        while let Some(first) = self.waiting.first_entry().filter(|first| first.key().0 <= seal) {
            let ((_, arrival), Slice { batch, rows }) = first.remove_entry();
            let rival = self.waiting.first_key_value().map(|(key, _)| *key);
            let goes_first =
                |&end: &Time| end <= seal && rival.is_none_or(|rival| (end, arrival) < rival);
            let cut = rows.start + batch.ends[rows.clone()].partition_point(goes_first);
            if cut < rows.end {
                self.waiting.insert(
                    (batch.ends[cut], arrival),
                    Slice { batch: batch.clone(), rows: cut..rows.end },
                );
            }
            slices.push(Slice { batch, rows: rows.start..cut });
        }
        if slices.len() > 2
            && slices.iter().map(|slice| slice.rows.len()).sum::<usize>()
                < SHORT_SLICE * slices.len()
        {
            slices = slices.chunks(4096).map(joined).collect();
        }
        Epoch { slices, seal, is_last }
    }
}

fn joined(slices: &[Slice]) -> Slice {
    let mut batch = Batch::new(slices[0].batch.layout.clone());
    for slice in slices {
        slice.rows.clone().for_each(|row| batch.push_row(&slice.batch, row));
    }
    Slice { rows: 0..batch.len(), batch: Arc::new(batch) }
}
