//! What the log holds. These types are a stored format, in postcard: a new variant goes last, and
//! any other change needs a new version of the log and of the checkpoint.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_engine::Budget;
use wayside_model::schema::{Layout, PlaceForm, Schema};
use wayside_model::time::{Time, TimeForm};

use super::annex::Spot;
use super::rows::Rows;

#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// Nothing that is logged later, and ends by this time, reaches the live net.
    Seal(Time),
    Form(Form),
    Events(Events),
    /// It is activated at the seal, in place of any with its number. It shares state with those that
    /// have the same time, which is the seal at which it was planned.
    Put(Subscription, Time, Budget),
    Remove(u64),
    /// The first of each segment, by which the events of some time are found.
    Begin(Past),
}

impl Entry {
    pub fn annexed(&self) -> Option<Spot> {
        if let Entry::Events(events) = self { events.rows.annexed } else { None }
    }
}

/// How a stream's events give their times and places. Its first events fix it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Form {
    pub time: TimeForm,
    pub place: PlaceForm,
    pub intervals: bool,
}

impl Form {
    /// Any column may come.
    pub(super) fn schema(self) -> Schema {
        Schema { intervals: self.intervals, ..Schema::open(self.time, self.place) }
    }

    /// With every built-in column.
    pub(super) fn layout(self, fields: Vec<String>) -> Layout {
        let Form { intervals, place, .. } = self;
        Layout { intervals, place, kinds: true, measures: [true; 5], fields }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subscription {
    pub number: u64,
    pub version: u32,
    pub source: String,
    /// Each name that rules may write, and its file in the folder of uploads, which never changes.
    pub uploads: Vec<(String, String)>,
}

/// The events of one delivery.
#[derive(Clone, Serialize, Deserialize)]
pub struct Events {
    /// The same if they are delivered again. With none, they may then be judged otherwise.
    pub digest: Option<u64>,
    pub rows: Arc<Rows>,
    /// Those before are late, and those after are from the future.
    pub on_time: Range<usize>,
}

impl Events {
    pub fn newest(&self) -> Option<Time> {
        self.rows.ends[self.on_time.clone()].last().copied()
    }
}

/// What the entries so far have settled.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Past {
    pub form: Option<Form>,
    pub seal: Time,
    /// The end of the newest event that was on time.
    pub newest: Time,
}

impl Default for Past {
    fn default() -> Past {
        Past { form: None, seal: Time::MIN, newest: Time::MIN }
    }
}

impl Past {
    pub fn note(&mut self, entry: &Entry) {
        match entry {
            Entry::Seal(seal) => self.seal = self.seal.max(*seal),
            Entry::Form(form) => self.form = Some(*form),
            Entry::Events(events) => {
                self.newest = self.newest.max(events.newest().unwrap_or(Time::MIN))
            }
            Entry::Put(..) | Entry::Remove(_) | Entry::Begin(_) => {}
        }
    }
}
