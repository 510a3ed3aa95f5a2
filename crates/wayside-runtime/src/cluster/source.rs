//! What a worker is told to do, by whatever brings it events.
//!
//! Invariant: every worker's source gives the same epochs, checkpoints and ending in the same order,
//! each epoch with that worker's own events. So the workers need agree on nothing else.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wayside_engine::{Epoch, Slice};
use wayside_io::{Decoded, Origins, ReadCounts, Reject};
use wayside_model::batch::Batch;
use wayside_model::time::Time;

use super::link::Verdict;
use crate::RunError;
use crate::intake::Intake;

pub enum Task {
    /// Only for worker 0, as is `Progress`.
    Account(Box<Account>),
    /// How many sorted events have been taken.
    Progress(u64),
    Epoch(Epoch),
    /// With the events that have been read, but are after the seal.
    Checkpoint(Mark, Vec<Slice>),
    End(Ending),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Ending {
    Finished,
    /// A stream was stopped.
    Stopped,
    /// The run must start again, and sort.
    OutOfOrder,
    /// The run must start again, and read each input from its start.
    Ragged,
    Failed(Verdict),
}

pub trait Source {
    /// Does some reading, if that is due, and says whether it did. An idle worker may read further
    /// ahead. Only worker 0 has an `intake`.
    fn read(&mut self, is_idle: bool, intake: Option<&mut Intake<'_>>) -> bool;

    /// `None` while it waits for other workers.
    fn next(&mut self) -> Result<Option<Task>, RunError>;
}

/// Where the next piece of the inputs begins. It is the same for any number of workers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Position {
    pub input: usize,
    pub piece: u64,
    /// Those of the input's earlier pieces, if it is read by ranges.
    pub lines: u64,
    /// Those of all earlier pieces.
    pub events: u64,
}

/// How far a source had come at a checkpoint.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub position: Position,
    /// The events that end before this have been matched, and no others.
    pub horizon: Time,
}

impl Default for Mark {
    fn default() -> Mark {
        Mark { position: Position::default(), horizon: Time::MIN }
    }
}

/// What a piece had besides events.
#[derive(Serialize, Deserialize)]
pub struct Account {
    pub input: usize,
    pub bytes: u64,
    pub rejects: Vec<Reject>,
    pub counts: ReadCounts,
    /// The lines before those that `rejects` and `counts` count from.
    pub lines: u64,
}

impl Account {
    /// `batch` is empty.
    pub fn into_decoded(self, batch: Batch) -> Decoded {
        let Account { bytes, rejects, counts, lines, .. } = self;
        let mut decoded = Decoded { batch, origins: Origins::default(), bytes, rejects, counts };
        decoded.move_down(lines);
        decoded
    }
}

/// Tells worker 0 when to ask for a checkpoint.
pub struct Timer {
    interval: Option<Duration>,
    since: Instant,
}

impl Timer {
    pub fn new(interval: Option<Duration>) -> Timer {
        Timer { interval, since: Instant::now() }
    }

    pub fn rings(&mut self) -> bool {
        let is_due = self.interval.is_some_and(|interval| self.since.elapsed() >= interval);
        if is_due {
            self.since = Instant::now();
        }
        is_due
    }
}
