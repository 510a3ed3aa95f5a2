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

use wayside_model::batch::Span;
use wayside_model::location::{Cell, Location, Point};
use wayside_model::time::{Duration, Time};
use wayside_model::value::{Value, ValueRef};
use wayside_model::vectors::{LOOKAHEAD, prefetch};

use super::Share;
use super::frame::Frame;
use super::roster::{Id, QuarterLine, Roster};
use super::view::{Neighbour, Tag, View, ViewPlan};
use super::watch::{Motion, Pose, Sighting, Sightings, WatchPlan};
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};

/// A view with no more members than this stays in the cache.
const CACHED_MEMBERS: usize = 4096;

pub struct ScenePlan {
    /// The watch's stream, and its position there.
    pub watch: (usize, usize),
    pub history: History,
    /// The leads are among the partners.
    pub has_leads: bool,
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

impl Seen {
    #[inline(always)]
    fn of(sighting: &Sighting, silence: Option<Duration>) -> Seen {
        Seen { at: sighting.at, silence, body: sighting.pose.body() }
    }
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
    roster: Roster<(), QuarterLine>,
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
    /// The last instant at which some agent had more than one event.
    doubled_at: Time,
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
            doubled_at: Time::MIN,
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

    /// One pass for each table, so that each can fetch ahead what it will touch.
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
        let silence =
            |sighting: &Sighting| Some(sighting.silence).filter(|&it| it <= plan.history.forget);
        let values = |index: usize| {
            &sightings.values[(first + index) * self.values_each..][..self.values_each]
        };
        for (view, view_plan) in self.views.iter_mut().zip(&plan.views) {
            // The other shards have about as many.
            view.crowd.expect(numbers.len() * self.taken.len());
            for (index, (&number, sighting)) in numbers.iter().zip(due).enumerate() {
                if let Some(&later) = numbers.get(index + LOOKAHEAD) {
                    view.crowd.prefetch(later);
                }
                if sighting.pose.point.known().is_some()
                    && view_plan.filter.is_none_or(|it| values(index)[it].as_ref().is_true())
                {
                    let Sighting { id, id_hash, at, .. } = *sighting;
                    let fresh_until =
                        at + freshness(view_plan.fresh, silence(sighting), self.max_gap);
                    let speed = (sighting.pose.body().carry_speed().abs() * 1.000_001) as f32;
                    view.place(
                        number,
                        sighting.pose.point,
                        Tag { id_hash, id_length: id.end - id.start, speed, at, fresh_until },
                    );
                } else {
                    view.remove(number);
                }
            }
        }
        let is_plain =
            self.values_each == 0 && sightings.cells.is_empty() && plan.by_cell.is_none();
        for (index, (&number, sighting)) in numbers.iter().zip(due).enumerate() {
            prefetch(
                numbers.get(index + LOOKAHEAD).and_then(|&later| self.seen.get(later as usize)),
            );
            if sighting.silence == Duration::ZERO {
                self.doubled_at = self.doubled_at.max(sighting.at);
            }
            match self.seen.get_mut(number as usize) {
                Some(seen) if is_plain => *seen = Seen::of(sighting, silence(sighting)),
                _ => {
                    let values =
                        &sightings.values[(first + index) * self.values_each..][..self.values_each];
                    self.record(
                        plan,
                        number,
                        Seen::of(sighting, silence(sighting)),
                        values,
                        sightings.cells.get(first + index),
                    );
                }
            }
        }
        self.taken[list] += numbers.len();
        numbers.clear();
        self.numbers = numbers;
    }

    #[inline(never)]
    fn record(
        &mut self,
        plan: &ScenePlan,
        number: u32,
        seen: Seen,
        values: &[Value],
        cells: Option<&Location>,
    ) {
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

    /// A quick test, for this instant, of whether a lead at a point could have a neighbour.
    pub fn may_have_company(&mut self, plan: &ScenePlan, view: usize) -> impl Fn(Point) -> bool {
        let ViewPlan { reach, filter, .. } = plan.views[view];
        let reach = reach + self.views[view].halo(self.now);
        let itself = usize::from(plan.has_leads && filter.is_none() && self.doubled_at != self.now);
        let crowd = &self.views[view].crowd;
        #[inline(always)]
        move |point| crowd.most_near(point, reach) > itself
    }

    /// Fetches what a later lead will search, if that is too much to stay cached.
    #[inline]
    pub fn prefetch(&self, plan: &ScenePlan, later: impl Fn(usize) -> Option<Point>) {
        let large =
            self.views.iter().zip(&plan.views).filter(|it| it.0.crowd.len() > CACHED_MEMBERS);
        for (View { crowd, .. }, ViewPlan { reach, .. }) in large {
            if let Some(point) = later(LOOKAHEAD / 2) {
                crowd.prefetch_lists(point, false);
            }
            if let Some(point) = later(LOOKAHEAD / 4) {
                crowd.prefetch_lists(point, true);
                crowd.prefetch_members(point, *reach, |number| self.prefetch_agent(number));
            }
        }
    }

    #[inline(always)]
    fn prefetch_agent(&self, number: u32) {
        self.roster.prefetch_id(number);
        prefetch(self.seen.get(number as usize));
    }

    #[inline]
    pub fn look(&mut self, plan: &ScenePlan, view: usize, lead: Id<'_>) {
        let view = self.searched[view];
        if !self.views[view].has_looked {
            let other = |number, tag: &Tag| {
                self.roster.prefetch_id(number);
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
        let mut sightings = Sightings::default();
        for Saved { id, at, silence, pose, values, cells } in all {
            let span = Span {
                start: sightings.ids.len() as u32,
                end: (sightings.ids.len() + id.len()) as u32,
            };
            let (id_hash, silence) = (Id::of(&id).hash, silence.unwrap_or(Duration::FOREVER));
            let value = |wanted| {
                values.iter().find(|it| it.0 == wanted).map_or(Value::Missing, |it| it.1.clone())
            };
            sightings.ids.extend_from_slice(id.as_bytes());
            sightings.list.push(Sighting { id: span, id_hash, at, silence, pose });
            sightings.values.extend(watch.values.iter().map(|it| value(it.0)));
            sightings.cells.extend(cells);
        }
        self.advance(plan, &[Arc::new(sightings)], from.seal);
        self.taken.clear();
        Ok(())
    }
}
