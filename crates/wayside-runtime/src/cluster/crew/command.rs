//! What a conductor tells the hands, and what they answer.

use std::ops::Range;
use std::sync::{Arc, mpsc};

use serde::{Deserialize, Serialize};
use wayside_engine::Excess;
use wayside_model::event::Event;
use wayside_model::matches::Match;
use wayside_model::time::Time;

use crate::cluster::wire::Bytes;
use crate::live::annex::Spot;
use crate::live::rows::Rows;

pub struct Request {
    /// By hand. They differ only in what their tasks bring.
    pub commands: Vec<Command>,
    pub reply: mpsc::Sender<Vec<Answer>>,
}

#[derive(Serialize, Deserialize)]
pub struct Command {
    pub stream: u64,
    /// The tenants that have left since the stream's last command, by their positions.
    pub evicted: Vec<usize>,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    /// The net with this number. A stream's first comes with the hand's part of each snapshot.
    Adopt(u64, Vec<Bytes>),
    /// Deal these out, and run to the seal.
    Run(Vec<Lot>, Time),
    Sweep,
    Latest,
    Snapshot,
}

/// Some of one delivery's events.
#[derive(Serialize, Deserialize)]
pub struct Lot {
    pub source: Source,
    pub range: Range<usize>,
    /// That of the first. Ranks order only events with one time, so each epoch counts from 0.
    pub rank: u64,
    /// No later lot has the same source.
    pub is_rest: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Source {
    /// Only hand 0 gets these, so they are never copied.
    Log(Arc<Rows>),
    Annex(Spot),
}

/// Each task fills in what it is for.
#[derive(Default, Serialize, Deserialize)]
pub struct Answer {
    pub matches: Vec<Match>,
    pub stopped: Vec<(usize, Excess)>,
    pub held_bytes: usize,
    pub vacant_bytes: usize,
    pub latest: Vec<Event>,
    pub snapshot: Bytes,
}
