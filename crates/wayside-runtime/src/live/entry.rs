//! What the log holds. These types are a stored format, in postcard: a new variant goes last, and
//! any other change needs a new version of the log and of the checkpoint.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_model::Text;
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::schema::{Layout, PlaceForm, Schema};
use wayside_model::time::{Time, TimeForm};

#[derive(Serialize, Deserialize)]
pub enum Entry {
    /// Nothing that is logged later, and ends by this time, reaches the live net.
    Seal(Time),
    Form(Form),
    Events(Events),
    /// It is activated at the seal, in place of any with its number.
    Put(Subscription),
    Remove(u64),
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

/// The events of one delivery, by their verdicts.
#[derive(Serialize, Deserialize)]
pub struct Events {
    /// The same if they are delivered again.
    pub digest: u64,
    /// Of each row's cells.
    pub names: Vec<String>,
    /// In the order of their ends.
    pub on_time: Vec<Row>,
    pub late: Vec<Row>,
    pub future: Vec<Row>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    /// Without its fields.
    pub event: Event,
    /// Of its record.
    pub digest: u64,
    pub cells: Vec<Text>,
}

impl Row {
    pub fn end(&self) -> Time {
        self.event.stamp.end
    }

    /// `columns` are those of [`columns_for`].
    pub fn push_to(&self, batch: &mut Batch, columns: &[Option<usize>]) {
        let cell = |column: &Option<usize>| self.cells.get((*column)?).map(Text::as_str);
        batch.push_with(&self.event, self.digest, columns.iter().map(|it| cell(it).unwrap_or("")));
    }
}

/// Where each of the layout's fields is among `names`.
pub fn columns_for(layout: &Arc<Layout>, names: &[String]) -> Vec<Option<usize>> {
    layout.fields.iter().map(|field| names.iter().position(|name| name == field)).collect()
}
