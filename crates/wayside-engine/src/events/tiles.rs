//! Finds near partners by tile, so that a sighting goes to a few shards however many there are.
//!
//! A sighting goes to the owners of the tiles from which a lead could see it. Any other that got its
//! agent's one before gets it with no place, or a stale copy would stay there. In a round of its own,
//! the owner of a tile searches for the leads on it, and sends each lead's shard the partners that
//! pass the cheap bounds. Those are that shard's whole scene, for one instant. So a lead stays with
//! its runs.
//!
//! Invariant: a sighting that has a place in some shard's scene is its agent's latest.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_geo::crowd::{Shortlist, Territory};
use wayside_geo::encounter::{FARTHEST_CARRY, LONGEST_CARRY};
use wayside_model::location::Point;
use wayside_model::time::Time;
use wayside_model::vectors::LOOKAHEAD;

use super::bind::Among;
use super::place::Zones;
use super::roster::Roster;
use super::scene::{Scene, ScenePlan};
use super::sight::{Bounds, Sight, find_near};
use super::watch::{Pose, Sightings, WatchPlan};
use super::{Share, StreamPlan};
use crate::meter::Meter;
use crate::plan::Plan;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};

/// In metres. With a shorter one, the halo is mostly how far partners are carried.
const SHORTEST_REACH: f64 = 64.0;

/// One scene of the input's stream that is searched by tile.
pub struct TilePlan {
    stage: usize,
    scene: usize,
    /// The watch's.
    pub transition: usize,
    reach: f64,
    side: f64,
    /// What the steps ask for: each one's transition, and a view, its filter and bounds.
    searches: Vec<(usize, usize, Option<usize>, Bounds)>,
}

impl TilePlan {
    fn parts<'a>(&self, plan: &'a Plan) -> (&'a ScenePlan, &'a WatchPlan) {
        let scene = &plan.streams[0].stages[self.stage].scenes[self.scene];
        (scene, &plan.streams[0].watches[scene.watch.1])
    }
}

/// Marks the scenes that need only partners within `longest`. A tile is `reaches` times the reach wide.
pub fn plan_tiles(streams: &mut [StreamPlan], reaches: f64, longest: f64) -> Vec<TilePlan> {
    let mut plans = Vec::new();
    for (index, watch) in streams[0].watches.iter().enumerate() {
        let is_user = |scene: &ScenePlan| scene.watch == (0, index);
        let scenes = streams.iter().flat_map(|it| &it.stages).flat_map(|it| &it.scenes);
        let mut stages = streams[0].stages.iter().enumerate();
        let own = stages.find_map(|(at, it)| Some((at, it.scenes.iter().position(is_user)?)));
        let Some((stage, scene)) = own.filter(|_| scenes.filter(|it| is_user(it)).count() == 1)
        else {
            continue;
        };
        let stage_plan = &streams[0].stages[stage];
        let sights = stage_plan.sites.iter().flat_map(|site| {
            let sights = site.ties.iter().flat_map(|tie| match &tie.among {
                Among::Partners(partners) if partners.scene == scene => &partners.sights[..],
                _ => &[],
            });
            sights.map(|sight| (site.transition, sight))
        });
        let near = |(step, sight): (usize, &Sight)| match *sight {
            Sight::Near(view, filter, bounds) => Some((step, view, filter, bounds)),
            _ => None,
        };
        let reach = stage_plan.scenes[scene].views.iter().map(|it| it.reach).fold(0.0, f64::max);
        let searches = sights.map(near).collect::<Option<_>>().filter(|_| reach <= longest);
        let (transition, side) = (watch.transition, reaches * reach.max(SHORTEST_REACH));
        plans.extend(searches.map(|searches| TilePlan {
            stage,
            scene,
            transition,
            reach,
            side,
            searches,
        }));
    }
    plans.iter().for_each(|it| streams[0].stages[it.stage].scenes[it.scene].is_by_tile = true);
    plans
}

/// What the search by tile has cost one shard.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct TileCounts {
    /// The sightings that its tiles got, those of the halo included.
    pub sightings: u64,
    /// Those that were on its own tiles.
    pub leads: u64,
    /// The partners that it sent to the leads' shards.
    pub partners: u64,
}

/// Makes `shards` the owners of the tiles from which an agent can be seen.
#[inline(always)]
fn find_viewers(plan: &TilePlan, territory: &Territory, pose: Pose, shards: &mut Vec<usize>) {
    shards.clear();
    if let Some(centre) = pose.point.known() {
        let carry = pose.body().carry_speed().abs() * LONGEST_CARRY.seconds();
        territory.add_owners(centre, plan.reach + carry.min(FARTHEST_CARRY), shards);
    }
}

/// Where an agent's latest sighting went.
#[derive(Clone, Copy, Default)]
struct Sent {
    at: Time,
    /// If it is more than `shards` holds, any shard may have it.
    count: u16,
    shards: [u16; 9],
}

impl Sent {
    #[inline(always)]
    fn to(shards: &[usize], at: Time) -> Sent {
        let mut sent = Sent { at, count: shards.len() as u16, ..Sent::default() };
        sent.shards.iter_mut().zip(shards).for_each(|(kept, &shard)| *kept = shard as u16);
        sent
    }

    #[inline(always)]
    fn for_each(&self, all: usize, visit: impl FnMut(usize)) {
        match self.shards.get(..self.count.into()) {
            Some(shards) => shards.iter().map(|&shard| shard.into()).for_each(visit),
            None => (0..all).for_each(visit),
        }
    }
}

pub struct Tiles {
    share: Share,
    territory: Territory,
    /// For this shard's own agents.
    sent: Roster<Sent>,
    /// The agents on this shard's tiles and in their halo.
    scene: Scene,
    /// What the shards have sent in this epoch.
    pub received: Vec<Arc<Sightings>>,
    /// By an agent's number in the scene, the last answer that named it.
    told: Vec<u64>,
    answers: u64,
    shortlists: Vec<Shortlist>,
    pub counts: TileCounts,
}

impl Tiles {
    pub fn new(tiles: &TilePlan, plan: &Plan, share: Share) -> Tiles {
        let ((scene, watch), space) = (tiles.parts(plan), plan.streams[0].space);
        Tiles {
            share,
            territory: Territory::new(space, tiles.side, share.count),
            sent: Roster::default(),
            scene: Scene::new(scene, watch, space),
            received: Vec::new(),
            told: Vec::new(),
            answers: 0,
            shortlists: Vec::new(),
            counts: TileCounts::default(),
        }
    }

    /// By shard, those of this shard's sightings that it needs.
    pub fn deal(&mut self, tiles: &TilePlan, all: &Sightings) -> Vec<Sightings> {
        let room = 3 * all.list.len() / (2 * self.share.count);
        let mut parts = Vec::from_iter((0..self.share.count).map(|_| all.part(room)));
        let mut viewers = Vec::new();
        for (index, sighting) in all.list.iter().enumerate() {
            if let Some(&later) = all.keys.get(index + LOOKAHEAD) {
                self.sent.prefetch(later);
            }
            find_viewers(tiles, &self.territory, sighting.pose, &mut viewers);
            viewers.iter().for_each(|&shard| parts[shard].copy(all, index, sighting.pose));
            let sent = self.sent.enrol_lazily(all.keys[index], || all.id(index)).1;
            sent.for_each(self.share.count, |shard| {
                if !viewers.contains(&shard) {
                    parts[shard].copy(all, index, Pose::NONE);
                }
            });
            *sent = Sent::to(&viewers, sighting.at);
        }
        parts
    }

    /// Ends an epoch. Gives shards the partners that their leads may have, for each instant.
    pub fn search(
        &mut self,
        tiles: &TilePlan,
        plan: &Plan,
        seal: Time,
        meter: &mut Meter,
    ) -> Vec<(usize, Sightings)> {
        let (scene_plan, lists) = (tiles.parts(plan).0, std::mem::take(&mut self.received));
        let (mut answers, mut leads) = (Vec::new(), Vec::new());
        let mut done = vec![0; lists.len()];
        let next = |done: &[usize]| {
            lists.iter().zip(done).filter_map(|(it, &done)| Some(it.list.get(done)?.at)).min()
        };
        while let Some(now) = next(&done) {
            self.scene.advance(scene_plan, &lists, now);
            for (from, done) in lists.iter().zip(&mut done) {
                let due = *done..*done + from.list[*done..].partition_point(|it| it.at <= now);
                *done = due.end;
                self.counts.sightings += due.len() as u64;
                leads.clear();
                leads.extend(due.filter(|&index| self.is_ours(from.list[index].pose.point)));
                self.counts.leads += leads.len() as u64;
                let found = self.partners(tiles, plan, from, &mut leads, meter);
                self.counts.partners += found.list.len() as u64;
                if !found.list.is_empty() {
                    answers.push((from.shard, found.only_for(now)));
                }
            }
        }
        self.scene.seal(scene_plan, &lists, seal);
        self.sent.reclaim(|_, sent| sent.at + scene_plan.keep >= seal);
        answers
    }

    #[inline]
    fn is_ours(&self, point: Point) -> bool {
        point.known().is_some_and(|point| self.territory.owner(point) == self.share.index)
    }

    /// `leads` are positions in `from`, of the scene's instant.
    fn partners(
        &mut self,
        tiles: &TilePlan,
        plan: &Plan,
        from: &Sightings,
        mut leads: &mut [usize],
        meter: &mut Meter,
    ) -> Sightings {
        let (scene, scene_plan) = (&mut self.scene, tiles.parts(plan).0);
        let has_shortlists = scene_plan.views.len() == 1 && !leads.is_empty();
        if has_shortlists {
            let point = |index: usize| from.list[index].pose.point;
            let lists = (&mut *leads, &mut self.shortlists);
            plan.options.vectors.run(
                #[inline(always)]
                || scene.keep_accompanied(scene_plan, 0, lists, point),
            );
            leads = &mut leads[..self.shortlists.len()];
        }
        let (mut answer, mut found) = (Sightings::default(), Zones::new());
        self.answers += 1;
        for (position, &index) in leads.iter().enumerate() {
            scene.focus_on_sighting(from, index);
            if has_shortlists {
                scene.use_shortlist(0, &self.shortlists[position..]);
            }
            for (step, view, filter, bounds) in &tiles.searches {
                if meter.spend(*step, 0) {
                    scene.look(scene_plan, *view);
                    meter.spend(*step, 2 * scene.near(*view).0.len());
                    find_near(scene, (*view, *filter, bounds), &mut found);
                }
            }
            for number in found.drain(..) {
                self.told.resize(self.told.len().max(number as usize + 1), 0);
                if std::mem::replace(&mut self.told[number as usize], self.answers) < self.answers {
                    scene.tell(number, &mut answer);
                }
            }
        }
        answer
    }

    pub fn bytes(&self) -> usize {
        self.scene.bytes() + self.sent.len() * 4 * size_of::<Sent>()
    }

    /// In the form that a whole scene has, so that either can be restored as the other.
    pub fn save(&self, tiles: &TilePlan, plan: &Plan, snapshot: &mut Snapshot) {
        let (owner, watch) = (plan.net.transitions[tiles.transition].id, tiles.parts(plan).1);
        self.scene.save(owner, watch, |_, point| self.is_ours(point), snapshot);
    }

    pub fn load(
        &mut self,
        tiles: &TilePlan,
        plan: &Plan,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        let (owner, (scene, watch)) =
            (plan.net.transitions[tiles.transition].id, tiles.parts(plan));
        let mut viewers = Vec::new();
        self.scene.load(scene, (owner, watch), from, |id, pose, at| {
            find_viewers(tiles, &self.territory, pose, &mut viewers);
            if self.share.owns_id(id) {
                *self.sent.enrol(super::roster::key_of(id), id).1 = Sent::to(&viewers, at);
            }
            viewers.contains(&self.share.index)
        })
    }
}
