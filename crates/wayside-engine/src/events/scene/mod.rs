//! Every agent of a stream as last seen, at the instant of the lead at hand.
//!
//! Each shard has the whole scene and only its own leads. So a lead stays with its runs and its
//! zones, a partner may be tied by id or by place at the same cost, and a jam in one spot still
//! spreads over all the shards. On a cluster, [`super::tiles`] may stand between.

mod reading;
mod saving;

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use wayside_geo::crowd::Shortlist;
use wayside_geo::encounter::Body;
use wayside_geo::grid::{Grid, with_cells};
use wayside_geo::space::Space;
use wayside_lang::net::History;
use wayside_lang::program::freshness;
use wayside_model::location::{Cell, Location, Point};
use wayside_model::time::{Duration, Time};
use wayside_model::value::Value;
use wayside_model::vectors::{LOOKAHEAD, prefetch_at};

use super::register::Register;
use super::view::{Neighbour, View, ViewPlan};
use super::watch::{Motion, Pose, Sighting, Sightings, WatchPlan};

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
    /// The owners of tiles keep it, and a lead's shard has only what they send for each instant.
    pub is_by_tile: bool,
}

struct Seen {
    at: Time,
    /// As in its sighting.
    silence: Duration,
    body: Body,
}

impl Seen {
    #[inline(always)]
    fn of(&Sighting { at, silence, pose }: &Sighting) -> Seen {
        Seen { at, silence, body: pose.body() }
    }
}

/// Notes sightings until one is of a new agent, and counts them.
#[inline(never)]
fn overwrite(seen: &mut [Seen], numbers: &[u32], sightings: &[Sighting]) -> usize {
    for (index, (&number, sighting)) in numbers.iter().zip(sightings).enumerate() {
        if let Some(&later) = numbers.get(index + LOOKAHEAD) {
            prefetch_at(seen, later as usize);
        }
        let Some(seen) = seen.get_mut(number as usize) else { return index };
        *seen = Seen::of(sighting);
    }
    numbers.len()
}

/// The silence before an event, unless the agent was forgotten in it.
#[inline(always)]
fn remembered(silence: Duration, history: History) -> Option<Duration> {
    (silence <= history.forget).then_some(silence)
}

pub struct Scene {
    space: Space,
    history: History,
    register: Register,
    /// These three are by an agent's number in the register.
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
    /// The number of the lead at hand, if it is in the scene.
    itself: Option<u32>,
    /// By view: the one that the lead at hand searches in its place.
    searched: Vec<usize>,
    numbers: Vec<u32>,
    /// Some agent has more than one event at this instant.
    has_doubles: bool,
}

impl Scene {
    pub fn new(plan: &ScenePlan, watch: &WatchPlan, space: Space) -> Scene {
        Scene {
            space,
            history: plan.history,
            register: Register::default(),
            seen: Vec::new(),
            values: Vec::new(),
            cells: Vec::new(),
            values_each: watch.values.len(),
            by_cell: HashMap::default(),
            views: plan.views.iter().map(|view| View::new(view, space)).collect(),
            taken: Vec::new(),
            now: Time::MIN,
            lead: Pose::NONE.body(),
            itself: None,
            searched: (0..plan.views.len()).collect(),
            numbers: Vec::new(),
            has_doubles: false,
        }
    }

    /// Takes in the sightings up to `now`. No agent is in two of the lists.
    #[inline]
    pub fn advance(&mut self, plan: &ScenePlan, lists: &[Arc<Sightings>], now: Time) {
        if self.now != now || self.taken.len() != lists.len() {
            (self.now, self.has_doubles) = (now, false);
            self.taken.resize(lists.len(), 0);
            self.views.iter_mut().for_each(View::forget_reach);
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

    /// Starts afresh from the partners that were found for `now`. `lists` are in order of instants.
    pub fn show_only(
        &mut self,
        (plan, watch): (&ScenePlan, &WatchPlan),
        lists: &[Arc<Sightings>],
        now: Time,
    ) {
        if self.now != now {
            let lists = &lists[lists.partition_point(|it| it.instant < Some(now))..];
            *self = Scene::new(plan, watch, self.space);
            self.advance(plan, &lists[..lists.partition_point(|it| it.instant == Some(now))], now);
            // Nor need a lead be among them.
            self.has_doubles = true;
        }
    }

    /// Adds an agent's latest sighting to `told`.
    pub fn tell(&self, number: u32, told: &mut Sightings) {
        let (Seen { at, silence, body }, each) = (&self.seen[number as usize], self.values_each);
        told.push(self.id(number), Sighting { at: *at, silence: *silence, pose: Pose::of(body) });
        told.values.extend_from_slice(&self.values[number as usize * each..][..each]);
        told.cells.extend(self.cells.get(number as usize).cloned());
    }

    /// One pass for each table, so that each can fetch ahead what it will touch.
    #[inline(never)]
    fn catch_up(&mut self, plan: &ScenePlan, list: usize, sightings: &Sightings) {
        let (first, mut numbers) = (self.taken[list], std::mem::take(&mut self.numbers));
        let due = &sightings.list[first..];
        let due = &due[..due.partition_point(|it| it.at <= self.now)];
        self.register.number(sightings, first..first + due.len(), &mut numbers);
        let (history, each) = (self.history, self.values_each);
        let values = |index: usize| &sightings.values[(first + index) * each..][..each];
        for (view, &ViewPlan { filter, fresh, .. }) in self.views.iter_mut().zip(&plan.views) {
            // The other shards have about as many.
            view.crowd.expect(numbers.len() * self.taken.len());
            let fresh_for =
                |silence| freshness(fresh, remembered(silence, history), history.max_gap);
            match filter {
                Some(it) => view.update(
                    (&numbers, due),
                    |index| values(index)[it].as_ref().is_true(),
                    fresh_for,
                ),
                None => view.update((&numbers, due), |_| true, fresh_for),
            }
        }
        let is_plain = each == 0 && sightings.cells.is_empty() && plan.by_cell.is_none();
        let known = if is_plain { overwrite(&mut self.seen, &numbers, due) } else { 0 };
        for (index, (&number, sighting)) in numbers.iter().zip(due).enumerate().skip(known) {
            if let Some(&later) = numbers.get(index + LOOKAHEAD) {
                prefetch_at(&self.seen, later as usize);
            }
            self.record(
                plan,
                number,
                Seen::of(sighting),
                values(index),
                sightings.cells.get(first + index),
            );
        }
        self.has_doubles |= sightings.doubled.binary_search(&self.now).is_ok();
        self.taken[list] += numbers.len();
        numbers.clear();
        self.numbers = numbers;
    }

    #[inline]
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
            self.register.reclaim(|number| self.seen[number as usize].at + plan.keep >= seal)
        {
            self.file_by_cell(plan, number, false);
            self.views.iter_mut().for_each(|view| view.crowd.remove(number));
        }
    }

    pub fn hasten_sweep(&mut self) {
        self.register.hasten_sweep();
    }

    pub fn len(&self) -> usize {
        self.register.len()
    }

    pub fn bytes(&self) -> usize {
        let each = size_of::<Seen>() + self.values_each * size_of::<Value>();
        self.len() * (each + 64 * (1 + self.views.len()))
    }

    /// Makes this the lead at hand. `slot` is a shard and the lead's slot there.
    #[inline]
    pub fn focus<'a>(
        &mut self,
        plan: &ScenePlan,
        lead: Pose,
        slot: (usize, u32),
        id: impl FnOnce() -> &'a str,
    ) {
        let has_slots = plan.has_leads && !plan.is_by_tile;
        self.focus_on(lead, if has_slots { self.register.of_slot(slot) } else { self.find(id()) });
    }

    /// The same, for a lead that the scene has taken in.
    #[inline]
    pub fn focus_on_sighting(&mut self, sightings: &Sightings, index: usize) {
        self.focus_on(sightings.list[index].pose, self.register.of_sighting(sightings, index));
    }

    #[inline(always)]
    fn focus_on(&mut self, lead: Pose, itself: Option<u32>) {
        (self.lead, self.itself) = (lead.body(), itself);
        self.views.iter_mut().for_each(|view| (view.has_looked, view.shortlist) = (false, None));
    }

    /// Moves to the front the leads of this instant that could have a neighbour, and makes `lists`
    /// their shortlists.
    #[inline(always)]
    pub fn keep_accompanied<L: Copy>(
        &mut self,
        plan: &ScenePlan,
        view: usize,
        leads: (&mut [L], &mut Vec<Shortlist>),
        point: impl Fn(L) -> Point,
    ) {
        let (view_plan, view) = (&plan.views[view], &mut self.views[view]);
        let itself = plan.has_leads && view_plan.filter.is_none() && !self.has_doubles;
        let reach = view.reach(view_plan, self.now);
        view.crowd.keep_accompanied(leads, point, (reach, itself.into()));
    }

    /// The first of `lists` is that of the lead at hand. Also fetches the members of a later one.
    #[inline(always)]
    pub fn use_shortlist(&mut self, view: usize, lists: &[Shortlist]) {
        self.views[view].shortlist = lists.first().copied();
        if let Some(&later) = lists.get(LOOKAHEAD / 4) {
            self.views[view].crowd.prefetch_members(later, |number| {
                self.register.prefetch_id(number);
                prefetch_at(&self.seen, number as usize);
            });
        }
    }

    /// Fetches what a later lead will search, if that is too much to stay cached.
    #[inline(always)]
    pub fn prefetch(&self, later: impl Fn(usize) -> Option<Point>) {
        let is_large = |view: &&View| view.crowd.is_linked() && view.crowd.len() > CACHED_MEMBERS;
        for View { crowd, .. } in self.views.iter().filter(is_large) {
            later(LOOKAHEAD / 4).into_iter().for_each(|point| crowd.prefetch_lists(point, false));
            later(LOOKAHEAD / 8).into_iter().for_each(|point| crowd.prefetch_lists(point, true));
        }
    }

    #[inline]
    pub fn look(&mut self, plan: &ScenePlan, view: usize) {
        let view = self.searched[view];
        if !self.views[view].has_looked {
            let other =
                |number| (self.itself != Some(number)).then(|| &self.seen[number as usize].body);
            self.views[view].look(&plan.views[view], self.space, self.now, &self.lead, other);
        }
    }

    /// The lead's neighbours, and whether they have passed this view's filter.
    #[inline]
    pub fn near(&self, view: usize) -> (&[Neighbour], bool) {
        (&self.views[self.searched[view]].near, self.searched[view] == view)
    }

    /// Whether it can be a partner of the lead at hand.
    pub fn is_in_sight(&self, number: u32, fresh: Option<Duration>) -> bool {
        let Seen { at, silence, .. } = self.seen[number as usize];
        let longest = freshness(fresh, remembered(silence, self.history), self.history.max_gap);
        self.now - at <= longest && self.itself != Some(number)
    }

    pub fn find(&self, id: &str) -> Option<u32> {
        self.register.find(id)
    }

    pub fn everyone(&self) -> impl Iterator<Item = u32> {
        self.register.numbers()
    }

    pub fn in_cell(&self, cell: &Cell) -> impl Iterator<Item = u32> {
        self.by_cell.get(cell).into_iter().flatten().copied()
    }
}
