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

use wayside_model::location::{Cell, Location, Point};
use wayside_model::time::{Duration, Time};
use wayside_model::value::{Value, ValueRef};
use wayside_model::vectors::{LOOKAHEAD, prefetch};

use super::Share;
use super::frame::Frame;
use super::roster::{Id, Roster};
use super::view::{Neighbour, Tag, View, ViewPlan};
use super::watch::{Motion, Pose, Sightings, WatchPlan};
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};

/// A view with no more members than this stays in the cache.
const CACHED_MEMBERS: usize = 4096;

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
    id: Text,
    at: Time,
    silence: Option<Duration>,
    pose: Pose,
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
    /// By view: the one that the lead at hand searches in its place.
    searched: Vec<usize>,
    numbers: Vec<u32>,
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
            searched: (0..plan.views.len()).collect(),
            numbers: Vec::new(),
        }
    }

    /// Takes in the sightings up to `now`. No agent is in two of the lists.
    #[inline]
    pub fn advance(&mut self, plan: &ScenePlan, lists: &[Arc<Sightings>], now: Time) {
        if self.now != now || self.taken.len() != lists.len() {
            self.now = now;
            self.taken.resize(lists.len(), 0);
            lists
                .iter()
                .enumerate()
                .for_each(|(list, sightings)| self.catch_up(plan, list, sightings));
            for (index, view) in plan.views.iter().enumerate() {
                let is_worth_sharing = |common: &usize| {
                    4 * self.views[index].crowd.len() > self.views[*common].crowd.len()
                };
                self.searched[index] = view.common.filter(is_worth_sharing).unwrap_or(index);
            }
        }
    }

    /// In two passes, so that each can fetch ahead what it will touch.
    #[inline(never)]
    fn catch_up(&mut self, plan: &ScenePlan, list: usize, sightings: &Sightings) {
        let (first, mut numbers) = (self.taken[list], std::mem::take(&mut self.numbers));
        let due = &sightings.list[first..];
        for (index, sighting) in due.iter().enumerate().take_while(|it| it.1.at <= self.now) {
            due.get(index + LOOKAHEAD)
                .into_iter()
                .for_each(|later| self.roster.prefetch(later.id_hash));
            numbers.push(self.roster.enrol(sightings.id(sighting)).0);
        }
        for (index, (&number, sighting)) in numbers.iter().zip(due).enumerate() {
            if let Some(&later) = numbers.get(index + LOOKAHEAD) {
                prefetch(self.seen.get(later as usize));
                self.views.iter().for_each(|view| view.crowd.prefetch(later));
            }
            let values =
                &sightings.values[(first + index) * self.values_each..][..self.values_each];
            let silence = Some(sighting.silence).filter(|&silence| silence <= plan.history.forget);
            let seen = Seen { at: sighting.at, silence, body: sighting.pose.body() };
            self.see(
                plan,
                (number, sightings.id(sighting)),
                seen,
                values,
                sightings.cells.get(first + index),
            );
        }
        self.taken[list] += numbers.len();
        numbers.clear();
        self.numbers = numbers;
    }

    #[inline(always)]
    fn see(
        &mut self,
        plan: &ScenePlan,
        (number, id): (u32, Id<'_>),
        seen: Seen,
        values: &[Value],
        cells: Option<&Location>,
    ) {
        let speed = (seen.body.carry_speed().abs() * 1.000_001) as f32;
        for (view, plan) in self.views.iter_mut().zip(&plan.views) {
            if seen.body.point.known().is_some()
                && plan.filter.is_none_or(|it| values[it].as_ref().is_true())
            {
                let fresh_until = seen.at + freshness(plan.fresh, seen.silence, self.max_gap);
                let tag = Tag {
                    id_hash: id.hash,
                    id_length: id.bytes.len() as u32,
                    speed,
                    at: seen.at,
                    fresh_until,
                };
                view.place(number, seen.body.point, tag);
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

    #[inline(always)]
    fn file_by_cell(&mut self, plan: &ScenePlan, number: u32, is_there: bool) {
        plan.by_cell.iter().for_each(|grid| self.file_in_cells(grid, number, is_there));
    }

    fn file_in_cells(&mut self, grid: &Option<Grid>, number: u32, is_there: bool) {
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

    /// Makes this the lead at hand.
    #[inline]
    pub fn focus(&mut self, lead: Pose) {
        self.lead = lead.body();
        self.views.iter_mut().for_each(|view| view.has_looked = false);
    }

    /// Fetches what the leads a little after `row` will search, if that is too much to stay cached.
    #[inline]
    pub fn prefetch(&self, plan: &ScenePlan, points: &[Point], row: usize) {
        for (view, plan) in
            self.views.iter().zip(&plan.views).filter(|it| it.0.crowd.len() > CACHED_MEMBERS)
        {
            for (ahead, has_tiles) in [(LOOKAHEAD, false), (LOOKAHEAD / 2, true)] {
                points
                    .get(row + ahead)
                    .into_iter()
                    .for_each(|&point| view.crowd.prefetch_near(point, plan.reach, has_tiles));
            }
        }
    }

    #[inline]
    pub fn look(&mut self, plan: &ScenePlan, view: usize, lead: Id<'_>) {
        let view = self.searched[view];
        if !self.views[view].has_looked {
            let other = |number, tag: &Tag| {
                (!lead.is(tag.id_hash, tag.id_length, || self.roster.id(number)))
                    .then(|| &self.seen[number as usize].body)
            };
            self.views[view].look(&plan.views[view], self.space, self.now, &self.lead, other);
        }
    }

    /// The lead's neighbours, and whether they have passed this view's filter.
    #[inline]
    pub fn near(&self, view: usize) -> (&[Neighbour], bool) {
        (&self.views[self.searched[view]].near, self.searched[view] == view)
    }

    /// Whether it can be a partner of `lead`.
    pub fn is_in_sight(&self, number: u32, fresh: Option<Duration>, lead: &str) -> bool {
        let Seen { at, silence, .. } = self.seen[number as usize];
        self.now - at <= freshness(fresh, silence, self.max_gap) && self.id(number) != lead
    }

    pub fn find(&self, id: &str) -> Option<u32> {
        self.roster.find(Id::of(id))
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
            let (id, Seen { at, silence, body }) =
                (self.id(number).clone(), &self.seen[number as usize]);
            if share.owns(Id::of(&id).hash) {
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
                        silence: *silence,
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
        owner: u128,
        watch: &WatchPlan,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        let mut all = from.of::<Saved>(owner)?;
        all.sort_by_key(|saved| saved.at);
        for Saved { id, at, silence, pose, values, cells } in all {
            let value = |wanted| {
                values.iter().find(|it| it.0 == wanted).map_or(Value::Missing, |it| it.1.clone())
            };
            let (number, seen) =
                (self.roster.enrol(Id::of(&id)).0, Seen { at, silence, body: pose.body() });
            self.see(
                plan,
                (number, Id::of(&id)),
                seen,
                &Vec::from_iter(watch.values.iter().map(|it| value(it.0))),
                cells.as_ref(),
            );
        }
        Ok(())
    }
}
