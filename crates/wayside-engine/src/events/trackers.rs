//! What is remembered of each agent, one tracker for each thing that some rule derives.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wayside_geo::layer::{Hits, Layer};
use wayside_lang::net::History;
use wayside_model::Text;
use wayside_model::hash::KeyGroup;
use wayside_model::number::parse_number;
use wayside_model::time::{Duration, Time};
use wayside_model::value::Value;
use wayside_model::vectors::Vectors;

use super::agents::Agents;
use super::arrivals::{Arrival, Arrivals};
use super::frame::{Column, Frame};
use super::motion::{self, Course, Paces, Trail};
use super::presence::Presence;
use super::reading::Reading;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};

/// It may read the columns of the trackers before it.
pub struct Tracker {
    /// Names it in snapshots.
    pub id: u128,
    pub job: Job,
}

pub enum Job {
    Pace {
        history: History,
        wants_accel: bool,
    },
    Course(History),
    Trail(History),
    Presence(History, Arc<Layer>),
    /// What this was on the linked previous event.
    Lag(History, Reading),
    /// What it was on the latest linked event at least this old.
    Ago(History, Duration, Reading),
    /// This field as numbers, for the guards.
    Parse(usize),
}

impl Job {
    /// For each event.
    pub fn steps(&self) -> usize {
        match self {
            Job::Presence(..) | Job::Ago(..) => 4,
            _ => 2,
        }
    }
}

/// What a tracker remembers of each agent.
pub trait BySlot {
    type Saved: Serialize + DeserializeOwned;

    fn grow(&mut self, slots: usize);
    fn saved(&self, slot: usize) -> Option<Self::Saved>;
    fn restore(&mut self, slot: usize, saved: Self::Saved);
}

impl<T: Clone + Default + Serialize + DeserializeOwned> BySlot for Vec<T> {
    type Saved = T;

    fn grow(&mut self, slots: usize) {
        self.resize_with(slots, T::default);
    }

    fn saved(&self, slot: usize) -> Option<T> {
        self.get(slot).cloned()
    }

    fn restore(&mut self, slot: usize, saved: T) {
        self[slot] = saved;
    }
}

enum Memory {
    Pace(Paces),
    Course(Vec<Course>),
    Trail(Vec<Trail>),
    Presence(Vec<Presence>),
    Lag(Vec<Value>),
    Ago(Vec<Past>),
    None,
}

/// Evaluates `$body` with the memory's [`BySlot`] as `$slots`, whatever it holds.
macro_rules! with_slots {
    ($memory:expr, $slots:ident => $body:expr, $otherwise:expr) => {
        match $memory {
            Memory::Pace($slots) => $body,
            Memory::Course($slots) => $body,
            Memory::Trail($slots) => $body,
            Memory::Presence($slots) => $body,
            Memory::Lag($slots) => $body,
            Memory::Ago($slots) => $body,
            Memory::None => $otherwise,
        }
    };
}

pub struct Trackers {
    memories: Vec<Memory>,
    pub columns: Vec<Column>,
    hits: Hits,
}

impl Trackers {
    pub fn new(trackers: &[Tracker], vectors: Vectors) -> Trackers {
        let memory = |tracker: &Tracker| match tracker.job {
            Job::Pace { .. } => Memory::Pace(Paces::default()),
            Job::Course(_) => Memory::Course(Vec::new()),
            Job::Trail(_) => Memory::Trail(Vec::new()),
            Job::Presence(..) => Memory::Presence(Vec::new()),
            Job::Lag(..) => Memory::Lag(Vec::new()),
            Job::Ago(..) => Memory::Ago(Vec::new()),
            Job::Parse(_) => Memory::None,
        };
        Trackers {
            memories: trackers.iter().map(memory).collect(),
            columns: trackers.iter().map(|_| Column::default()).collect(),
            hits: Hits::new(vectors),
        }
    }

    pub fn advance(&mut self, trackers: &[Tracker], frame: Frame<'_>, arrivals: &Arrivals) {
        for (index, (tracker, memory)) in trackers.iter().zip(&mut self.memories).enumerate() {
            with_slots!(&mut *memory, it => it.grow(arrivals.slots), ());
            let (earlier, rest) = self.columns.split_at_mut(index);
            let (frame, column) = (&frame.with(earlier), &mut rest[0]);
            match (&tracker.job, memory) {
                (&Job::Pace { history, wants_accel }, Memory::Pace(it)) => {
                    motion::pace(history, wants_accel, it, frame, arrivals, column);
                }
                (&Job::Course(history), Memory::Course(it)) => {
                    motion::course(history, it, frame, arrivals, column)
                }
                (&Job::Trail(history), Memory::Trail(it)) => {
                    motion::trail(history, it, frame, arrivals, column)
                }
                (Job::Presence(history, layer), Memory::Presence(it)) => {
                    column.visits.advance((*history, layer), (it, &mut self.hits), frame, arrivals);
                }
                (Job::Lag(history, reading), Memory::Lag(it)) => {
                    lag(*history, reading, it, frame, arrivals, column)
                }
                (Job::Ago(history, age, reading), Memory::Ago(it)) => {
                    ago(*history, *age, reading, it, frame, arrivals, column)
                }
                (&Job::Parse(field), _) => parse(field, frame, arrivals, &mut column.numbers[0]),
                _ => {}
            }
        }
    }

    /// What each holds for so many agents.
    pub fn bytes(&self, agents: usize) -> impl Iterator<Item = usize> {
        self.memories.iter().map(move |memory| match memory {
            Memory::Ago(pasts) => {
                let values: usize = pasts.iter().map(VecDeque::len).sum();
                (agents + values) * size_of::<(Time, Value)>()
            }
            Memory::None => 0,
            _ => agents * 64,
        })
    }

    pub fn save(
        &self,
        trackers: &[Tracker],
        slot: usize,
        id: &Text,
        group: KeyGroup,
        snapshot: &mut Snapshot,
    ) {
        fn save(
            memory: Option<impl Serialize>,
            owner: u128,
            id: &Text,
            group: KeyGroup,
            snapshot: &mut Snapshot,
        ) {
            memory.iter().for_each(|memory| snapshot.put(owner, group, &(id, memory)));
        }
        for (tracker, memory) in trackers.iter().zip(&self.memories) {
            with_slots!(memory, it => save(it.saved(slot), tracker.id, id, group, snapshot), ());
        }
    }

    /// Says for each tracker whether the snapshots knew nothing of it.
    pub fn load(
        &mut self,
        trackers: &[Tracker],
        agents: &Agents,
        from: &Inheritance,
    ) -> Result<Vec<bool>, SnapshotError> {
        let load_one = |(tracker, memory): (&Tracker, &mut Memory)| with_slots!(memory, it => load(it, tracker.id, agents, from), Ok(false));
        trackers.iter().zip(&mut self.memories).map(load_one).collect()
    }

    pub fn adopt(&mut self, other: Trackers, which: &[bool]) {
        for ((memory, adopted), _) in
            self.memories.iter_mut().zip(other.memories).zip(which).filter(|it| *it.1)
        {
            *memory = adopted;
        }
    }
}

fn load<T: BySlot>(
    slots: &mut T,
    owner: u128,
    agents: &Agents,
    from: &Inheritance,
) -> Result<bool, SnapshotError> {
    slots.grow(agents.slots());
    let saved = from.of::<(Text, T::Saved)>(owner)?;
    let is_new = saved.is_empty();
    for (id, memory) in saved {
        slots.restore(agents.find(&id).ok_or(SnapshotError::Damaged)?, memory);
    }
    Ok(is_new)
}

fn lag(
    history: History,
    reading: &Reading,
    memory: &mut [Value],
    frame: &Frame<'_>,
    arrivals: &Arrivals,
    column: &mut Column,
) {
    column.values.resize(frame.block.len(), Value::Missing);
    arrivals.for_each(memory, |Arrival { row, silence, .. }, last| {
        let before = std::mem::replace(last, reading.read(frame, row as usize, &[]).to_value());
        column.values[row as usize] =
            if silence <= history.max_gap { before } else { Value::Missing };
    });
}

/// An agent's values from the latest one that is old enough on.
type Past = VecDeque<(Time, Value)>;

fn ago(
    history: History,
    age: Duration,
    reading: &Reading,
    memory: &mut [Past],
    frame: &Frame<'_>,
    arrivals: &Arrivals,
    column: &mut Column,
) {
    column.values.resize(frame.block.len(), Value::Missing);
    arrivals.for_each(memory, |Arrival { row, silence, .. }, past| {
        let row = row as usize;
        let at = frame.block.ats[row];
        match silence {
            Duration::ZERO => drop(past.pop_back()),
            _ if silence > history.max_gap => past.clear(),
            _ => {}
        }
        past.push_back((at, reading.read(frame, row, &[]).to_value()));
        while past.get(1).is_some_and(|next| next.0 <= at - age) {
            past.pop_front();
        }
        column.values[row] = if past[0].0 <= at - age { past[0].1.clone() } else { Value::Missing };
    });
}

fn parse(field: usize, frame: &Frame<'_>, arrivals: &Arrivals, numbers: &mut Vec<f64>) {
    let (batch, spans) = (frame.block.batch, frame.block.part(&frame.block.batch.fields[field]));
    numbers.resize(frame.block.len(), f64::NAN);
    for &row in &arrivals.rows {
        numbers[row as usize] = parse_number(batch.str(spans[row as usize]));
    }
}
