//! The events that are on time, but after the seal.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_model::batch::Batch;
use wayside_model::schema::Layout;
use wayside_model::time::Time;

use super::entry::Events;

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

    /// The events up to `seal`, by time and then as they came.
    pub fn take_due(&mut self, seal: Time, layout: &Arc<Layout>) -> Batch {
        let (mut due, mut sources) = (Vec::new(), Vec::new());
        for Events { rows, on_time, .. } in &mut self.0 {
            let first = on_time.start;
            if rows.ends[first] <= seal {
                on_time.start += rows.ends[on_time.clone()].partition_point(|&end| end <= seal);
                due.extend((first..on_time.start).map(|row| (rows.ends[row], sources.len(), row)));
                sources.push((&**rows, rows.columns(layout)));
            }
        }
        due.sort_by_key(|it| it.0);
        let (mut batch, mut cells) = (Batch::new(layout.clone()), Vec::new());
        for (_, source, row) in due {
            let (rows, columns) = &sources[source];
            rows.push_to(row, &mut batch, columns, &mut cells);
        }
        self.0.retain(|it| !it.on_time.is_empty());
        batch
    }
}
