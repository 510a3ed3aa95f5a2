//! Takes decoded pieces in the order of the input: counts them, reports rejects, and orders events.

use wayside_engine::Epoch;
use wayside_io::{Decoded, ReadCounts};
use wayside_model::suggest::printable;
use wayside_model::time::Duration;

use crate::feed::Piece;
use crate::sort::Sorter;
use crate::{Observer, RunError, Sequencer};

/// Enough of a stream to tell that it is being misread.
const RECORDS_TO_JUDGE: u64 = 1000;

pub const WAIT_FOR_THEM: &str =
    "wait for such events with `--lateness`; a file, unlike a stream, may be in any order";

pub enum Order {
    /// Until a backward step shows otherwise.
    Assumed(Sequencer),
    Stream(Sequencer),
    Sorting(Sorter),
}

#[derive(Clone, Debug, Default)]
pub struct Lateness {
    pub events: u64,
    /// How far the worst was behind the newest.
    pub worst: Duration,
}

pub struct Intake<'a> {
    pub names: &'a [String],
    pub observer: &'a mut dyn Observer,
    pub is_strict: bool,
    pub order: Order,
    /// By input.
    pub counts: Vec<ReadCounts>,
    pub late: Lateness,
    /// Bytes, or after a sort events.
    pub done: u64,
    pub was_stopped: bool,
}

impl Intake<'_> {
    pub fn take(&mut self, piece: Piece) -> Result<Option<Epoch>, RunError> {
        let is_end = matches!(piece, Piece::End);
        match piece {
            Piece::Read { input, decoded } => self.take_read(input, *decoded)?,
            Piece::Sorted(batch) => {
                self.done += batch.len() as u64;
                self.observer.progress(self.done);
                if let (Order::Assumed(sequencer), Some(&last)) =
                    (&mut self.order, batch.ends.last())
                {
                    sequencer.advance_to(last);
                    sequencer.add(*batch, &[]);
                }
            }
            Piece::End => self.check()?,
            Piece::Stop => self.was_stopped = true,
        }
        Ok(match &mut self.order {
            Order::Assumed(sequencer) | Order::Stream(sequencer) if is_end => sequencer.finish(),
            Order::Assumed(sequencer) | Order::Stream(sequencer) => sequencer.release(),
            Order::Sorting(_) => None,
        })
    }

    /// Fails if most of an input was lost.
    fn check(&self) -> Result<(), RunError> {
        self.counts.iter().zip(self.names).try_for_each(|(counts, name)| counts.check(name))?;
        let events: u64 = self.counts.iter().map(ReadCounts::events).sum();
        let Lateness { events: late, worst } = self.late;
        if late * 2 > events {
            return Err(RunError::NotUnderstood(format!(
                "{late} of {events} events were late, by up to {worst}\n  {WAIT_FOR_THEM}"
            )));
        }
        Ok(())
    }

    fn take_read(&mut self, input: usize, decoded: Decoded) -> Result<(), RunError> {
        let Decoded { batch, origins, bytes, mut rejects, counts } = decoded;
        let name = &self.names[input];
        let was_judged = self.counts[input].records >= RECORDS_TO_JUDGE;
        self.counts[input].merge(&counts);
        self.done += bytes;
        match &mut self.order {
            Order::Sorting(sorter) => {
                self.observer.progress(self.done);
                sorter.add(batch)?;
            }
            Order::Assumed(sequencer) => {
                self.observer.progress(self.done);
                let mut ends = batch.ends.first().into_iter().chain(batch.ends.last());
                if !batch.ends.is_sorted() || ends.any(|&end| sequencer.judge(end).is_err()) {
                    return Err(RunError::OutOfOrder);
                }
                sequencer.add(batch, &[]);
            }
            Order::Stream(sequencer) => {
                let mut late = Vec::new();
                for (row, &end) in batch.ends.iter().enumerate() {
                    if let Err(behind) = sequencer.judge(end) {
                        late.push(row);
                        rejects.push(origins.reject(
                            &batch,
                            row,
                            format!("it is late: {behind} behind the newest event"),
                        ));
                        self.late = Lateness {
                            events: self.late.events + 1,
                            worst: self.late.worst.max(behind),
                        };
                    }
                }
                rejects.sort_by_key(|reject| reject.line);
                sequencer.add(batch, &late);
            }
        }
        if let Some(first) = rejects.first().filter(|_| self.is_strict) {
            self.observer.rejects(name, std::slice::from_ref(first))?;
            let message = format!(
                "{}: line {}: {}\n  `--strict` stops at the first such record",
                printable(name),
                first.line,
                first.reason
            );
            return Err(RunError::NotUnderstood(message));
        }
        if !rejects.is_empty() {
            self.observer.rejects(name, &rejects)?;
        }
        // A stream may never end, so it is judged once on its beginning too.
        let is_due = !was_judged && self.counts[input].records >= RECORDS_TO_JUDGE;
        if is_due && matches!(self.order, Order::Stream(_)) { self.check() } else { Ok(()) }
    }
}
