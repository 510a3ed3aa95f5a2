//! The events that are on time, but after the seal.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_engine::FEW_EVENTS;
use wayside_model::batch::Batch;
use wayside_model::schema::Layout;
use wayside_model::time::{Duration, Time};

use super::annex::{self, Spot};
use super::entry::Events;
use super::rows::Rows;
use crate::RunError;

/// As they came. Each one's `on_time` is what is left of it, and is never empty.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Waiting(Vec<Events>);

impl Waiting {
    pub fn add(&mut self, events: Events) {
        self.0.extend((!events.on_time.is_empty()).then_some(events));
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|it| it.on_time.len()).sum()
    }

    pub fn earliest(&self) -> Option<Time> {
        self.0.iter().map(|it| it.rows.ends[it.on_time.start]).min()
    }

    pub fn annexed(&self) -> impl Iterator<Item = Spot> {
        self.0.iter().filter_map(|it| it.rows.annexed)
    }

    /// Reads those that are in annexes.
    pub fn fill(&mut self, stream: &Path) -> Result<(), RunError> {
        self.0.iter_mut().try_for_each(|it| annex::fill(&mut it.rows, stream))
    }

    /// Where the next epoch on the way to `seal` ends. It spans at most a second, unless it has few
    /// events, so that a meter bounds its work.
    pub fn next_cut(&self, seal: Time) -> Time {
        let second = self.earliest().map(|it| (it + Duration::SECOND).just_before());
        let (mut low, mut high) = (second.unwrap_or(seal), seal);
        let count = |time| self.0.iter().map(|it| due_by(it, time).len()).sum::<usize>();
        if low < high && count(low) >= FEW_EVENTS {
            return low;
        }
        while low < high {
            let middle = Time(low.0 + (high.0 - low.0) / 2);
            (low, high) = if count(middle) < FEW_EVENTS {
                (middle + Duration(1), high)
            } else {
                (low, middle)
            };
        }
        high
    }

    /// The events up to `seal`, as they came.
    pub fn take_due(&mut self, seal: Time) -> Vec<Due> {
        let mut due = Vec::new();
        for events in self.0.iter_mut().filter(|it| it.rows.ends[it.on_time.start] <= seal) {
            let range = due_by(events, seal);
            events.on_time.start = range.end;
            due.push(Due { rows: events.rows.clone(), range, is_rest: events.on_time.is_empty() });
        }
        self.0.retain(|it| !it.on_time.is_empty());
        due
    }
}

fn due_by(Events { rows, on_time, .. }: &Events, time: Time) -> Range<usize> {
    on_time.start..on_time.start + rows.ends[on_time.clone()].partition_point(|&end| end <= time)
}

/// Some of one delivery's events.
pub struct Due {
    pub rows: Arc<Rows>,
    pub range: Range<usize>,
    /// No more of them wait.
    #[cfg_attr(not(feature = "cluster"), expect(dead_code))]
    pub is_rest: bool,
}

/// By time, and then as they came.
pub fn merge(due: &[Due], layout: &Arc<Layout>) -> Batch {
    let mut order = Vec::new();
    for (source, Due { rows, range, .. }) in due.iter().enumerate() {
        order.extend(range.clone().map(|row| (rows.ends[row], source, row)));
    }
    order.sort_by_key(|it| it.0);
    let columns = Vec::from_iter(due.iter().map(|it| it.rows.columns(layout)));
    let (mut batch, mut cells) = (Batch::new(layout.clone()), Vec::new());
    for (_, source, row) in order {
        due[source].rows.push_to(row, &mut batch, &columns[source], &mut cells);
    }
    batch
}
