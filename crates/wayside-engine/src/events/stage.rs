//! The steps of one stream that fire in one round: at once, or when their partners have been seen.

use std::sync::Arc;

use wayside_geo::space::Space;
use wayside_model::location::Point;

use super::Share;
use super::agents::{Agents, Arrivals};
use super::bind::{Among, Site};
use super::frame::Frame;
use super::guard::{Guard, Sieve};
use super::index::{self, Anchor};
use super::roster::Id;
use super::runs::Runs;
use super::scene::{Scene, ScenePlan};
use super::short_chain::{ShortChain, ShortChainPlan};
use super::sight::{Partners, Sight};
use super::watch::{Poses, Sightings, WatchPlan};
use crate::places::Moment;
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
    runs: Runs,
    chains: Vec<ShortChain>,
    scenes: Vec<Scene>,
    /// Rows and sites.
    hits: Vec<(u32, u32)>,
}

/// What a stage works with, besides a block.
pub struct Context<'a> {
    pub plan: &'a Plan,
    pub marking: &'a mut Marking,
    /// By transition, what each shard's watch has seen in this epoch.
    pub sightings: &'a [Vec<Arc<Sightings>>],
}

fn watch_of<'a>(plan: &'a Plan, scene: &ScenePlan) -> &'a WatchPlan {
    &plan.streams[scene.watch.0].watches[scene.watch.1]
}

impl Stage {
    pub fn new(stage: &StagePlan, plan: &Plan, space: Space) -> Stage {
        let scenes =
            stage.scenes.iter().map(|it| Scene::new(it, watch_of(plan, it), space)).collect();
        let chains = stage.chains.iter().map(|_| ShortChain::default()).collect();
        Stage { runs: Runs::default(), chains, scenes, hits: Vec::new() }
    }

    pub fn run(
        &mut self,
        stage: &StagePlan,
        guards: (&[Guard], &mut Sieve),
        frame: Frame<'_>,
        arrivals: &Arrivals,
        context: &mut Context<'_>,
    ) {
        let Stage { runs, chains, scenes, hits } = self;
        let (plan, sightings) = (context.plan, context.sightings);
        let mut bind = |site: &Site, frame: &Frame<'_>, row| {
            site.chains.iter().for_each(|&(chain, step)| chains[chain].note(row, step));
            if !site.is_read && site.runs.is_empty() {
                return;
            }
            site.bind(frame, row, &mut |token| {
                site.runs.iter().for_each(|&run| runs.note(row, run, token.clone()));
                if site.is_read {
                    context.marking.input(site.transition, 0).push(token);
                }
            });
        };
        if scenes.is_empty() {
            index::for_each_hit(stage, guards, &frame, &arrivals.mask, |site, row| {
                bind(&stage.sites[site], &frame, row)
            });
        } else {
            // The scenes move on with the rows, and all the steps of a row share its neighbours.
            hits.clear();
            index::for_each_hit(stage, guards, &frame, &arrivals.mask, |site, row| {
                hits.push((row as u32, site as u32))
            });
            if stage.sites.len() > 1 {
                hits.sort();
            }
            let poses =
                Vec::from_iter(stage.scenes.iter().map(|it| Poses::new(&frame, it.lead_motion)));
            let lists = Vec::from_iter(
                stage.scenes.iter().map(|it| &sightings[watch_of(plan, it).transition]),
            );
            let ats = frame.block.ats;
            for of_instant in hits.chunk_by_mut(|a, b| ats[a.0 as usize] == ats[b.0 as usize]) {
                for (index, scene) in scenes.iter_mut().enumerate() {
                    scene.advance(
                        &stage.scenes[index],
                        lists[index],
                        ats[of_instant[0].0 as usize],
                    );
                }
                let of_instant = plan.options.vectors.run(
                    #[inline(always)]
                    || without_loners(of_instant, stage, scenes, frame.points),
                );
                let mut done = 0;
                for of_row in of_instant.chunk_by(|a, b| a.0 == b.0) {
                    let row = of_row[0].0 as usize;
                    done += of_row.len();
                    let later = |ahead: usize| {
                        frame.points.get(of_instant.get(done + ahead)?.0 as usize).copied()
                    };
                    for (index, scene) in scenes.iter_mut().enumerate() {
                        scene.prefetch(&stage.scenes[index], later);
                        scene.focus(poses[index].at(row));
                    }
                    for site in of_row.iter().map(|hit| &stage.sites[hit.1 as usize]) {
                        if look_around(site, stage, scenes, frame.block.id(row)) {
                            bind(site, &Frame { scenes, ..frame }, row);
                        }
                    }
                }
            }
        }
        chains
            .iter_mut()
            .zip(&stage.chains)
            .for_each(|(it, &plan)| it.advance(plan, &frame, arrivals, context.marking));
        if !stage.runs.is_empty() {
            runs.advance(plan, &frame, arrivals, context.marking);
        }
    }

    pub fn seal(&mut self, stage: &StagePlan, moment: Moment, context: &mut Context<'_>) {
        self.runs.seal(context.plan, moment, context.marking);
        self.chains
            .iter_mut()
            .zip(&stage.chains)
            .for_each(|(chain, &plan)| chain.seal(plan, moment.next()));
        for (scene, plan) in self.scenes.iter_mut().zip(&stage.scenes) {
            scene.seal(
                plan,
                &context.sightings[watch_of(context.plan, plan).transition],
                moment.seal,
            );
        }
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
            self.runs.save(plan, slot, id, group, snapshot);
            for (chain, it) in self.chains.iter().zip(&stage.chains) {
                chain.save(plan.net.transitions[it.transition].id, slot, id, group, snapshot);
            }
        }
        for (scene, watch) in
            self.scenes.iter().zip(stage.scenes.iter().map(|it| watch_of(plan, it)))
        {
            scene.save(plan.net.transitions[watch.transition].id, watch, share, snapshot);
        }
    }

    pub fn load(
        &mut self,
        stage: &StagePlan,
        plan: &Plan,
        agents: &Agents,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        for (scene, scene_plan) in self.scenes.iter_mut().zip(&stage.scenes) {
            let watch = watch_of(plan, scene_plan);
            scene.load(scene_plan, plan.net.transitions[watch.transition].id, watch, from)?;
        }
        for (chain, it) in self.chains.iter_mut().zip(&stage.chains) {
            chain.load(plan.net.transitions[it.transition].id, agents, from)?;
        }
        self.runs.load(plan, &stage.runs, agents, from)
    }
}

/// Most vehicles have nobody near. Where all the steps search one view, a tight loop drops those.
#[inline(always)]
fn without_loners<'a>(
    hits: &'a mut [(u32, u32)],
    stage: &StagePlan,
    scenes: &mut [Scene],
    points: &[Point],
) -> &'a [(u32, u32)] {
    let Some((scene, view)) = stage.only_view else { return hits };
    let (may_have_company, mut kept) =
        (scenes[scene].may_have_company(&stage.scenes[scene], view), 0);
    for index in 0..hits.len() {
        hits[kept] = hits[index];
        kept += usize::from(may_have_company(points[hits[kept].0 as usize]));
    }
    &hits[..kept]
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
fn look_around(site: &Site, stage: &StagePlan, scenes: &mut [Scene], lead: Id<'_>) -> bool {
    site.ties.iter().all(|tie| {
        let Among::Partners(Partners { scene, sights, .. }) = &tie.among else { return true };
        let mut may_find = false;
        for sight in sights {
            may_find |= match sight {
                Sight::Near(view, ..) => {
                    scenes[*scene].look(&stage.scenes[*scene], *view, lead);
                    !scenes[*scene].near(*view).0.is_empty()
                }
                _ => true,
            };
        }
        may_find
    })
}
