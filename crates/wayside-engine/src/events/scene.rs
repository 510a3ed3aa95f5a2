//! Every agent of a stream as last seen, at the instant of the lead at hand.
//!
//! Each shard has the whole scene and only its own leads. So a lead stays with its runs and its
//! zones, a partner may be tied by id or by place at the same cost, and a jam in one spot still
//! spreads over all the shards.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use wayside_geo::encounter::{Body, Encounter};
use wayside_geo::grid::{Grid, with_cells};
use wayside_geo::space::Space;
use wayside_lang::net::History;
use wayside_lang::program::freshness;
use wayside_lang::term::Gauge;
use wayside_model::Text;
use wayside_model::hash::hash_bytes;
use wayside_model::location::{Cell, Location};
use wayside_model::time::{Duration, Time};
use wayside_model::value::{Value, ValueRef};

use super::Share;
use super::frame::Frame;
use super::roster::Roster;
use super::view::{Neighbour, View, ViewPlan};
use super::watch::{Motion, Pose, Sighting, Sightings, WatchPlan};
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};

pub struct ScenePlan {
    /// The watch's stream, and its position there.
    pub watch: (usize, usize),
    pub history: History,
    /// In the leads' stream.
    pub lead_motion: Motion,
    pub views: Vec<ViewPlan>,
    /// The longest that any rule takes an event for fresh.
    pub keep: Duration,
    /// Set if partners are looked up by their cells, with the grid that gives those.
    pub by_cell: Option<Option<Grid>>,
}

struct Seen {
    at: Time,
    silence: Option<Duration>,
    body: Body,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    sighting: Sighting,
    values: Vec<(u128, Value)>,
    cells: Option<Location>,
}

pub struct Scene {
    space: Space,
    max_gap: Duration,
    roster: Roster<()>,
    /// These three are by an agent's number in the roster.
    seen: Vec<Seen>,
    values: Vec<Value>,
    cells: Vec<Location>,
    values_each: usize,
    by_cell: HashMap<Cell, SmallVec<[u32; 4]>>,
    views: Vec<View>,
    /// How far each shard's sightings of this epoch have been taken.
    taken: Vec<usize>,
    now: Time,
    lead: Body,
    lead_number: Option<u32>,
}

impl Scene {
    pub fn new(plan: &ScenePlan, watch: &WatchPlan, space: Space) -> Scene {
        Scene {
            space,
            max_gap: plan.history.max_gap,
            roster: Roster::default(),
            seen: Vec::new(),
            values: Vec::new(),
            cells: Vec::new(),
            values_each: watch.values.len(),
            by_cell: HashMap::default(),
            views: plan.views.iter().map(|view| View::new(view, space)).collect(),
            taken: Vec::new(),
            now: Time::MIN,
            lead: Pose::NONE.body(),
            lead_number: None,
        }
    }

    /// Takes in the sightings up to `now`. No agent is in two of the lists.
    #[inline]
    pub fn advance(&mut self, plan: &ScenePlan, lists: &[Arc<Sightings>], now: Time) {
        if self.now == now && self.taken.len() == lists.len() {
            return;
        }
        self.now = now;
        self.taken.resize(lists.len(), 0);
        for (list, sightings) in lists.iter().enumerate() {
            let mut index = self.taken[list];
            while let Some(sighting) = sightings.list.get(index).filter(|it| it.at <= now) {
                let values = &sightings.values[index * self.values_each..][..self.values_each];
                self.see(plan, sighting, values, sightings.cells.get(index));
                index += 1;
            }
            self.taken[list] = index;
        }
    }

    #[inline]
    fn see(
        &mut self,
        plan: &ScenePlan,
        sighting: &Sighting,
        values: &[Value],
        cells: Option<&Location>,
    ) {
        let (number, ..) = self.roster.enrol(
            sighting.id_hash,
            sighting.id.as_bytes(),
            || sighting.id.clone(),
            || (),
        );
        let silence = Some(sighting.silence).filter(|&silence| silence <= plan.history.forget);
        let seen = Seen { at: sighting.at, silence, body: sighting.pose.body() };
        for (view, plan) in self.views.iter_mut().zip(&plan.views) {
            if seen.body.point.known().is_some()
                && plan.filter.is_none_or(|it| values[it] == Value::Truth(true))
            {
                view.place(
                    number,
                    &seen.body,
                    seen.at,
                    freshness(plan.fresh, silence, self.max_gap),
                );
            } else {
                view.remove(number);
            }
        }
        let index = number as usize;
        if index == self.seen.len() {
            self.seen.push(seen);
            self.values.extend_from_slice(values);
            self.cells.extend(cells.cloned());
        } else {
            self.file_by_cell(plan, number, false);
            self.seen[index] = seen;
            self.values[index * values.len()..][..values.len()].clone_from_slice(values);
            cells.into_iter().for_each(|cells| self.cells[index] = cells.clone());
        }
        self.file_by_cell(plan, number, true);
    }

    #[inline]
    fn file_by_cell(&mut self, plan: &ScenePlan, number: u32, is_there: bool) {
        let Some(grid) = &plan.by_cell else { return };
        with_cells(&self.location(number), grid.as_ref(), |cells| {
            for cell in cells.cells {
                let numbers = self.by_cell.entry(*cell).or_default();
                numbers.retain(|it| *it != number);
                numbers.extend(is_there.then_some(number));
                if numbers.is_empty() {
                    self.by_cell.remove(cell);
                }
            }
        });
    }

    /// Ends an epoch.
    pub fn seal(&mut self, plan: &ScenePlan, lists: &[Arc<Sightings>], seal: Time) {
        self.advance(plan, lists, seal);
        self.taken.clear();
        for number in
            self.roster.reclaim(|number, ()| self.seen[number as usize].at + plan.keep >= seal)
        {
            self.file_by_cell(plan, number, false);
            self.views.iter_mut().for_each(|view| view.remove(number));
        }
    }

    /// Makes this row the lead at hand.
    #[inline]
    pub fn focus(&mut self, plan: &ScenePlan, frame: &Frame<'_>, row: usize) {
        let (batch, index) = (frame.block.batch, frame.block.offset + row);
        self.lead = Pose::at(frame, row, plan.lead_motion).body();
        self.lead_number = self
            .roster
            .find(batch.id_hashes[index], &batch.text.as_bytes()[batch.ids[index].range()]);
        self.views.iter_mut().for_each(|view| view.has_looked = false);
    }

    #[inline]
    pub fn look(&mut self, plan: &ScenePlan, view: usize) {
        if !self.views[view].has_looked {
            let other = |number| {
                (Some(number) != self.lead_number).then(|| &self.seen[number as usize].body)
            };
            self.views[view].look(&plan.views[view], self.space, self.now, &self.lead, other);
        }
    }

    #[inline]
    pub fn near(&self, view: usize) -> &[Neighbour] {
        &self.views[view].near
    }

    /// Whether it can be the lead's partner.
    pub fn is_in_sight(&self, number: u32, fresh: Option<Duration>) -> bool {
        let Seen { at, silence, .. } = self.seen[number as usize];
        Some(number) != self.lead_number && self.now - at <= freshness(fresh, silence, self.max_gap)
    }

    pub fn find(&self, id: &str) -> Option<u32> {
        self.roster.find(hash_bytes(id.as_bytes()), id.as_bytes())
    }

    pub fn everyone(&self) -> impl Iterator<Item = u32> {
        self.roster.each().map(|(number, ())| number)
    }

    pub fn in_cell(&self, cell: &Cell) -> impl Iterator<Item = u32> {
        self.by_cell.get(cell).into_iter().flatten().copied()
    }

    pub fn id(&self, number: u32) -> &Text {
        self.roster.id(number)
    }

    pub fn body(&self, number: u32) -> &Body {
        &self.seen[number as usize].body
    }

    pub fn value(&self, number: u32, index: usize) -> ValueRef<'_> {
        self.values[number as usize * self.values_each + index].as_ref()
    }

    pub fn location(&self, number: u32) -> Location {
        let point = || self.body(number).point.known().map_or(Location::Missing, Location::Point);
        self.cells.get(number as usize).cloned().unwrap_or_else(point)
    }

    #[inline]
    pub fn gauge(
        &self,
        gauge: &Gauge,
        number: u32,
        frame: &Frame<'_>,
        row: usize,
    ) -> ValueRef<'static> {
        let seen = &self.seen[number as usize];
        ValueRef::number(
            match (gauge, Encounter::new(self.space, &self.lead, &seen.body, self.now - seen.at)) {
                (Gauge::Cells(relation, grid), _) => {
                    let (ours, theirs, grid) =
                        (frame.location(row), self.location(number), grid.as_ref());
                    return ValueRef::truth(
                        with_cells(&ours, grid, |a| {
                            with_cells(&theirs, grid, |b| relation.holds(a, b))
                        })
                        .flatten(),
                    );
                }
                (_, None) => f64::NAN,
                (Gauge::Distance, Some(it)) => it.distance(),
                (Gauge::Ahead, Some(it)) => it.position().0,
                (Gauge::Aside, Some(it)) => it.position().1,
                (Gauge::Closing, Some(it)) => it.closing(),
                (Gauge::TimeToCollision, Some(it)) => it.time_to_collision().unwrap_or(f64::NAN),
                (Gauge::Sector(lanes), Some(it)) => {
                    let (ahead, aside) = it.position();
                    return lanes.sector(ahead, aside).map_or(ValueRef::Missing, ValueRef::Text);
                }
            },
        )
    }

    /// Each shard saves its own agents, and loads them all.
    pub fn save(&self, owner: u128, watch: &WatchPlan, share: Share, snapshot: &mut Snapshot) {
        for number in self.everyone() {
            let (id, seen) = (self.id(number).clone(), &self.seen[number as usize]);
            let (id_hash, silence) =
                (hash_bytes(id.as_bytes()), seen.silence.unwrap_or(Duration::FOREVER));
            if share.owns(id_hash) {
                let sighting =
                    Sighting { id, id_hash, at: seen.at, silence, pose: Pose::of(&seen.body) };
                let values = watch
                    .values
                    .iter()
                    .enumerate()
                    .map(|(index, it)| (it.0, self.value(number, index).to_value()));
                let cells = self.cells.get(number as usize).cloned();
                snapshot.put_for_all(owner, &Saved { sighting, values: values.collect(), cells });
            }
        }
    }

    pub fn load(
        &mut self,
        plan: &ScenePlan,
        owner: u128,
        watch: &WatchPlan,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        let mut all = from.of::<Saved>(owner)?;
        all.sort_by_key(|saved| saved.sighting.at);
        for Saved { sighting, values, cells } in all {
            let value =
                |id| values.iter().find(|it| it.0 == id).map_or(Value::Missing, |it| it.1.clone());
            self.see(
                plan,
                &sighting,
                &Vec::from_iter(watch.values.iter().map(|it| value(it.0))),
                cells.as_ref(),
            );
        }
        Ok(())
    }
}
