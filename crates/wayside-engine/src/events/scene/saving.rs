//! A scene in a snapshot.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_model::Text;
use wayside_model::location::{Location, Point};
use wayside_model::time::{Duration, Time};
use wayside_model::value::Value;

use super::{Scene, ScenePlan, Seen, remembered};
use crate::events::watch::{Pose, Sighting, Sightings, WatchPlan};
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};

#[derive(Serialize, Deserialize)]
struct Saved {
    id: Text,
    at: Time,
    silence: Option<Duration>,
    pose: Pose,
    values: Vec<(u128, Value)>,
    cells: Option<Location>,
}

impl Scene {
    /// Each agent is saved by one shard, and offered to all.
    pub fn save(
        &self,
        owner: u128,
        watch: &WatchPlan,
        is_ours: impl Fn(&str, Point) -> bool,
        snapshot: &mut Snapshot,
    ) {
        for number in self.everyone() {
            let (id, Seen { at, silence, body }) =
                (self.id(number).clone(), &self.seen[number as usize]);
            if is_ours(&id, body.point) {
                let values = watch
                    .values
                    .iter()
                    .enumerate()
                    .map(|(index, it)| (it.0, self.value(number, index).to_value()));
                let cells = self.cells.get(number as usize).cloned();
                snapshot.put_for_all(
                    owner,
                    &Saved {
                        id,
                        at: *at,
                        silence: remembered(*silence, self.history),
                        pose: Pose::of(body),
                        values: values.collect(),
                        cells,
                    },
                );
            }
        }
    }

    pub fn load(
        &mut self,
        plan: &ScenePlan,
        (owner, watch): (u128, &WatchPlan),
        from: &Inheritance,
        mut is_wanted: impl FnMut(&str, Pose, Time) -> bool,
    ) -> Result<(), SnapshotError> {
        let mut all = from.of::<Saved>(owner)?;
        all.retain(|saved| is_wanted(&saved.id, saved.pose, saved.at));
        all.sort_by_key(|saved| saved.at);
        let mut sightings = Sightings::default();
        for Saved { id, at, silence, pose, values, cells } in all {
            let value = |wanted| {
                values.iter().find(|it| it.0 == wanted).map_or(Value::Missing, |it| it.1.clone())
            };
            sightings
                .push(&id, Sighting { at, silence: silence.unwrap_or(Duration::FOREVER), pose });
            sightings.values.extend(watch.values.iter().map(|it| value(it.0)));
            sightings.cells.extend(cells);
        }
        self.advance(plan, &[Arc::new(sightings)], from.seal);
        self.taken.clear();
        Ok(())
    }
}
