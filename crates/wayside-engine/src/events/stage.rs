//! The steps of one stream that fire in one round: at once, or when their partners have been seen.

use std::sync::Arc;

use wayside_geo::crowd::Shortlist;
use wayside_geo::space::Space;
use wayside_model::matches::Match;
use wayside_model::vectors::{LOOKAHEAD, prefetch_at};

use super::Share;
use super::agents::Agents;
use super::arrivals::Arrivals;
use super::bind::{Among, Outlet, Site};
use super::frame::Frame;
use super::guard::{Guard, Sieve};
use super::index::{self, Anchor};
use super::runs::Runs;
use super::scene::{Scene, ScenePlan};
use super::short_chain::{ShortChain, ShortChainPlan};
use super::sight::{Partners, Sight};
use super::watch::{Poses, Sightings, WatchPlan};
use crate::meter::Meter;
use crate::places::{self, Moment};
use crate::plan::Plan;
use crate::shard::Marking;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};

#[derive(Default)]
pub struct StagePlan {
    pub round: usize,
    pub sites: Vec<Site>,
    pub anchors: Vec<Anchor>,
    pub unanchored: Vec<usize>,
    pub runs: Vec<usize>,
    pub chains: Vec<ShortChainPlan>,
    pub scenes: Vec<ScenePlan>,
    /// The [`needed_view`] of every site.
    pub only_view: Option<(usize, usize)>,
}

pub struct Stage {
    takers: Takers,
    scenes: Vec<Scene>,
    /// Rows and sites.
    hits: Vec<(u32, u32)>,
    /// For the hits of one instant, if all the steps search one view.
    shortlists: Vec<Shortlist>,
}

/// The transitions that take a step's events within its stage.
struct Takers {
    runs: Runs,
    chains: Vec<ShortChain>,
}

impl Takers {
    #[inline]
    fn take(&mut self, site: &Site, frame: &Frame<'_>, row: usize, context: &mut Context<'_>) {
        site.chains.iter().for_each(|&(chain, step)| self.chains[chain].note(row, step));
        if site.outlet == Outlet::None && site.runs.is_empty() {
            return;
        }
        site.bind(frame, row, context.meter, &mut |token| {
            site.runs.iter().for_each(|&run| self.runs.note(row, run, token.clone()));
            match site.outlet {
                Outlet::None => {}
                Outlet::Place => context.marking.input(site.transition, 0).push(token),
                Outlet::Count => context.marking.counts[site.transition] += 1,
                Outlet::Rule(rule) => context.matches.push(places::to_match(rule, token)),
            }
        });
    }
}

/// What a stage works with, besides a block.
pub struct Context<'a> {
    pub plan: &'a Plan,
    pub share: Share,
    pub marking: &'a mut Marking,
    /// By transition, what each shard's watch has seen in this epoch.
    pub sightings: &'a [Vec<Arc<Sightings>>],
    pub matches: &'a mut Vec<Match>,
    pub meter: &'a mut Meter,
}

fn watch_of<'a>(plan: &'a Plan, scene: &ScenePlan) -> &'a WatchPlan {
    &plan.streams[scene.watch.0].watches[scene.watch.1]
}

impl Stage {
    pub fn new(stage: &StagePlan, plan: &Plan, space: Space) -> Stage {
        let scenes =
            stage.scenes.iter().map(|it| Scene::new(it, watch_of(plan, it), space)).collect();
        let chains = stage.chains.iter().map(|_| ShortChain::default()).collect();
        Stage {
            takers: Takers { runs: Runs::default(), chains },
            scenes,
            hits: Vec::new(),
            shortlists: Vec::new(),
        }
    }

    pub fn run(
        &mut self,
        stage: &StagePlan,
        guards: (&[Guard], &mut Sieve),
        frame: Frame<'_>,
        arrivals: &Arrivals,
        context: &mut Context<'_>,
    ) {
        let mut hits = std::mem::take(&mut self.hits);
        index::find_hits(stage, guards, &frame, &arrivals.mask, context.meter, &mut hits);
        if self.scenes.is_empty() {
            for (index, &(row, site)) in hits.iter().enumerate() {
                if let Some(&(row, other)) = hits.get(index + LOOKAHEAD / 2) {
                    frame.block.prefetch_id(row as usize);
                    if other != site {
                        prefetch_at(&stage.sites, other as usize);
                    }
                }
                self.takers.take(&stage.sites[site as usize], &frame, row as usize, context);
            }
        } else {
            self.run_with_partners(stage, &mut hits, frame, arrivals, context);
        }
        self.hits = hits;
        let Takers { runs, chains } = &mut self.takers;
        for (chain, &plan) in chains.iter_mut().zip(&stage.chains) {
            chain.advance(plan, &frame, arrivals, context.marking);
        }
        if !stage.runs.is_empty() {
            runs.advance(context.plan, &frame, arrivals, context.marking);
        }
    }

    /// The scenes move on with the rows, and all the steps of a row share its neighbours.
    #[inline(never)]
    fn run_with_partners(
        &mut self,
        stage: &StagePlan,
        mut hits: &mut [(u32, u32)],
        frame: Frame<'_>,
        arrivals: &Arrivals,
        context: &mut Context<'_>,
    ) {
        let (plan, sightings, ats) = (context.plan, context.sightings, frame.block.ats);
        let (scenes, points) = (&mut self.scenes[..], frame.points);
        if stage.sites.len() > 1 {
            hits.sort();
        }
        let poses =
            Vec::from_iter(stage.scenes.iter().map(|it| Poses::new(&frame, it.lead_motion)));
        while let Some(now) = hits.first().map(|first| ats[first.0 as usize]) {
            let mut of_instant;
            (of_instant, hits) =
                hits.split_at_mut(hits.partition_point(|it| ats[it.0 as usize] <= now));
            for (scene, scene_plan) in scenes.iter_mut().zip(&stage.scenes) {
                let watch = watch_of(plan, scene_plan);
                match scene_plan.is_by_tile {
                    true => scene.show_only((scene_plan, watch), &sightings[watch.transition], now),
                    false => scene.advance(scene_plan, &sightings[watch.transition], now),
                }
            }
            // Most vehicles have nobody near. Where all the steps search one view, a tight loop
            // drops those.
            if let Some((scene, view)) = stage.only_view {
                let point = |(row, _): (u32, u32)| points[row as usize];
                let leads = (&mut *of_instant, &mut self.shortlists);
                plan.options.vectors.run(
                    #[inline(always)]
                    || scenes[scene].keep_accompanied(&stage.scenes[scene], view, leads, point),
                );
                of_instant = &mut of_instant[..self.shortlists.len()];
            }
            let mut done = 0;
            for of_row in of_instant.chunk_by(|a, b| a.0 == b.0) {
                let row = of_row[0].0 as usize;
                if let Some(later) = of_instant.get(done + LOOKAHEAD / 3) {
                    frame.block.prefetch_id(later.0 as usize);
                    poses.iter().for_each(|it| it.prefetch(later.0 as usize));
                }
                let later =
                    |ahead: usize| points.get(of_instant.get(done + ahead)?.0 as usize).copied();
                let slot = (context.share.index, arrivals.slot_of(row));
                for (index, scene) in scenes.iter_mut().enumerate() {
                    scene.prefetch(later);
                    let id = || frame.block.batch.id(frame.block.offset + row);
                    scene.focus(&stage.scenes[index], poses[index].at(row), slot, id);
                }
                if let Some((scene, view)) = stage.only_view {
                    scenes[scene].use_shortlist(view, &self.shortlists[done..]);
                }
                done += of_row.len();
                for site in of_row.iter().map(|hit| &stage.sites[hit.1 as usize]) {
                    if context.meter.spend(site.transition, 4)
                        && look_around(site, stage, scenes, context.meter)
                    {
                        self.takers.take(site, &Frame { scenes, ..frame }, row, context);
                    }
                }
            }
        }
    }

    pub fn seal(&mut self, stage: &StagePlan, moment: Moment, context: &mut Context<'_>) {
        self.takers.runs.seal(context.plan, moment, context.marking);
        self.takers
            .chains
            .iter_mut()
            .zip(&stage.chains)
            .for_each(|(chain, &plan)| chain.seal(plan, moment.next()));
        for (scene, plan) in self.scenes.iter_mut().zip(&stage.scenes).filter(|it| !it.1.is_by_tile)
        {
            let watch = watch_of(context.plan, plan).transition;
            let seen: usize = context.sightings[watch].iter().map(|it| it.list.len()).sum();
            context.meter.spend(watch, seen * (2 + 3 * plan.views.len()));
            scene.seal(plan, &context.sightings[watch], moment.seal);
        }
    }

    /// Adds what each of its transitions holds.
    pub fn weigh(&self, stage: &StagePlan, plan: &Plan, bytes: &mut [usize]) {
        self.takers.runs.weigh(bytes);
        for (chain, it) in self.takers.chains.iter().zip(&stage.chains) {
            bytes[it.transition] += chain.bytes();
        }
        for (scene, it) in self.scenes.iter().zip(&stage.scenes) {
            bytes[watch_of(plan, it).transition] += scene.bytes();
        }
    }

    pub fn hasten_sweeps(&mut self) {
        self.takers.chains.iter_mut().for_each(ShortChain::hasten_sweep);
        self.scenes.iter_mut().for_each(Scene::hasten_sweep);
    }

    pub fn save(
        &self,
        stage: &StagePlan,
        plan: &Plan,
        agents: &Agents,
        share: Share,
        snapshot: &mut Snapshot,
    ) {
        for (slot, id, group) in agents.each() {
            self.takers.runs.save(plan, slot, id, group, snapshot);
            for (chain, it) in self.takers.chains.iter().zip(&stage.chains) {
                chain.save(plan.net.transitions[it.transition].id, slot, id, group, snapshot);
            }
        }
        for (scene, it) in self.scenes.iter().zip(&stage.scenes).filter(|it| !it.1.is_by_tile) {
            let (watch, is_ours) = (watch_of(plan, it), |id: &str, _| share.owns_id(id));
            scene.save(plan.net.transitions[watch.transition].id, watch, is_ours, snapshot);
        }
    }

    pub fn load(
        &mut self,
        stage: &StagePlan,
        plan: &Plan,
        agents: &Agents,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        for (scene, it) in self.scenes.iter_mut().zip(&stage.scenes).filter(|it| !it.1.is_by_tile) {
            let watch = watch_of(plan, it);
            let owner = plan.net.transitions[watch.transition].id;
            scene.load(it, (owner, watch), from, |_, _, _| true)?;
        }
        for (chain, it) in self.takers.chains.iter_mut().zip(&stage.chains) {
            chain.load(plan.net.transitions[it.transition].id, agents, from)?;
        }
        self.takers.runs.load(plan, &stage.runs, agents, from)
    }
}

/// The scene and view in which the step must find a partner, if there is one.
pub fn needed_view(site: &Site) -> Option<(usize, usize)> {
    site.ties.iter().find_map(|tie| match &tie.among {
        Among::Partners(Partners { scene, sights, .. })
            if let [Sight::Near(view, ..)] = sights[..] =>
        {
            Some((*scene, view))
        }
        _ => None,
    })
}

/// Says whether the step could have all its partners.
#[inline]
fn look_around(site: &Site, stage: &StagePlan, scenes: &mut [Scene], meter: &mut Meter) -> bool {
    site.ties.iter().all(|tie| {
        let Among::Partners(Partners { scene, sights, .. }) = &tie.among else { return true };
        let mut may_find = false;
        for sight in sights {
            may_find |= match sight {
                Sight::Near(view, ..) => {
                    scenes[*scene].look(&stage.scenes[*scene], *view);
                    let near = scenes[*scene].near(*view).0.len();
                    near > 0 && meter.spend(site.transition, 2 * near)
                }
                Sight::Id(_) => true,
                Sight::Cells(relation, _) if !relation.is_direction() => true,
                _ => meter.spend(site.transition, scenes[*scene].len()),
            };
        }
        may_find
    })
}
