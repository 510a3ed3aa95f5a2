//! The part of the net that works on columns of events: from an input place to the first tokens.
//!
//! For each block of rows it finds the agents, brings their trackers up to date, which gives the
//! derived columns, runs the guards, and makes tokens of what passed. Runs are here too, since
//! they must see the events that fail. A block is kept for a later round if some step must first
//! see the other shards' agents.

mod agents;
mod arrivals;
mod bind;
mod census;
mod frame;
mod guard;
mod headcount;
mod index;
mod motion;
mod place;
mod plan;
mod presence;
mod reading;
mod register;
mod roster;
mod runs;
mod scene;
mod short_chain;
mod sight;
mod speed_check;
mod stage;
mod tiles;
mod trackers;
mod view;
mod watch;
mod wire;

use std::mem::replace;
use std::ops::Range;
use std::sync::Arc;

use wayside_model::batch::{Batch, Digests};
use wayside_model::event::Event;
use wayside_model::hash::{KeyGroup, hash_bytes};
use wayside_model::time::Time;

use self::agents::{Agents, Cleaning};
use self::arrivals::Arrivals;
use self::census::Census;
use self::frame::{Block, Column, Frame, Ranks};
use self::guard::Sieve;
pub use self::headcount::Change;
use self::headcount::{Members, Totals};
pub use self::plan::{StreamPlan, plan_streams};
pub use self::short_chain::ShortChainPlan;
pub use self::speed_check::EARLY_EVENTS;
use self::speed_check::SpeedCheck;
pub use self::stage::Context;
use self::stage::Stage;
pub use self::tiles::{TileCounts, TilePlan, Tiles, plan_tiles};
use self::trackers::Trackers;
pub use self::watch::Sightings;
use crate::epoch::{Ranked, Relayed, Slice};
use crate::meter::{Meter, steps};
use crate::places::Moment;
use crate::plan::Plan;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::stats::Stats;

/// Few enough that a block's columns stay in the cache.
const BLOCK_ROWS: usize = 8192;
const AGENT_BYTES: usize = 300;

/// Which shard this is.
#[derive(Clone, Copy)]
pub struct Share {
    pub index: usize,
    pub count: usize,
}

impl Share {
    const ALL: Share = Share { index: 0, count: 1 };

    #[inline]
    fn owns(self, hash: u64) -> bool {
        KeyGroup::of(hash).owner(self.count) == self.index
    }

    fn owns_id(self, id: &str) -> bool {
        self.owns(hash_bytes(id.as_bytes()))
    }
}

/// What a [`Block`] borrows.
struct Rows {
    batch: Arc<Batch>,
    range: Range<usize>,
    first_rank: u64,
    /// For matches, each one's `at` and rank.
    turns: Option<(Vec<Time>, Vec<u64>)>,
}

impl Rows {
    fn block(&self) -> Block<'_> {
        let (ats, ranks) = match &self.turns {
            Some((ats, ranks)) => (&ats[..], Ranks::Listed(ranks)),
            None => {
                let given = self.batch.ranks.get(self.range.clone());
                let ranks = given.map(|ranks| Ranks::Given(self.first_rank, ranks));
                (
                    &self.batch.ends[self.range.clone()],
                    ranks.unwrap_or(Ranks::From(self.first_rank)),
                )
            }
        };
        Block { batch: &self.batch, offset: self.range.start, ats, ranks }
    }
}

pub struct Stream {
    agents: Agents,
    arrivals: Arrivals,
    trackers: Trackers,
    sieve: Sieve,
    stages: Vec<Stage>,
    /// By watch, those of this epoch so far.
    sightings: Vec<Sightings>,
    /// These two are by headcount.
    members: Vec<Members>,
    totals: Vec<Totals>,
    /// This epoch's blocks, for the later stages.
    kept: Vec<(Rows, Arrivals, Vec<Column>)>,
    spare: Vec<(Arrivals, Vec<Column>)>,
    census: Census,
    speed_check: SpeedCheck,
}

impl Stream {
    pub fn new(stream: &StreamPlan, plan: &Plan) -> Stream {
        Stream {
            agents: Agents::default(),
            arrivals: Arrivals::default(),
            trackers: Trackers::new(&stream.trackers, plan.options.vectors),
            sieve: Sieve::new(&stream.guards, plan.options.vectors),
            stages: stream
                .stages
                .iter()
                .map(|stage| Stage::new(stage, plan, stream.space))
                .collect(),
            sightings: stream.watches.iter().map(|_| Sightings::default()).collect(),
            members: stream.headcounts.iter().map(|_| Members::default()).collect(),
            totals: stream.headcounts.iter().map(Totals::new).collect(),
            kept: Vec::new(),
            spare: Vec::new(),
            census: Census::new(if stream.is_input() { &plan.expectations } else { &[] }),
            speed_check: SpeedCheck::default(),
        }
    }

    pub(crate) fn take_input(
        &mut self,
        events: &Ranked<'_>,
        context: &mut Context<'_>,
        stats: &mut Stats,
    ) {
        let (plan, stream) = (context.plan, &context.plan.streams[0]);
        let blocks = events.slices.iter().flat_map(|&(Slice { batch, rows }, first_rank)| {
            rows.clone().step_by(BLOCK_ROWS).map(move |start| Rows {
                batch: batch.clone(),
                range: start..rows.end.min(start + BLOCK_ROWS),
                first_rank: first_rank + (start - rows.start) as u64,
                turns: None,
            })
        });
        for rows in blocks {
            let (block, cleaning) = (rows.block(), Some(Cleaning { plan, events }));
            self.agents.admit(
                &block,
                (context.share, plan.options.vectors),
                cleaning,
                &mut self.arrivals,
                stats,
            );
            self.census.note(&block, &self.arrivals, (stream, plan.forget), stats);
            if plan.options.checks_speed_unit {
                self.speed_check.note(&block, &self.arrivals, stream.space, stats);
            }
            self.run_block(stream, rows, context);
        }
    }

    pub fn take_matches(
        &mut self,
        stream: &StreamPlan,
        mut relayed: Vec<Relayed>,
        context: &mut Context<'_>,
    ) {
        relayed.sort_unstable_by_key(|it| it.turn);
        for part in relayed.chunks(BLOCK_ROWS) {
            let mut batch = Batch::new(stream.layout.clone());
            part.iter().for_each(|it| batch.push_event(&it.event));
            batch.digests = Digests::Listed(part.iter().map(|it| it.digest).collect());
            let turns = Some(part.iter().map(|it| (it.turn.time, it.turn.rank)).unzip());
            let rows = Rows { batch: Arc::new(batch), range: 0..part.len(), first_rank: 0, turns };
            self.agents.admit(
                &rows.block(),
                (Share::ALL, context.plan.options.vectors),
                None,
                &mut self.arrivals,
                &mut Stats::default(),
            );
            self.run_block(stream, rows, context);
        }
    }

    fn run_block(&mut self, stream: &StreamPlan, rows: Rows, context: &mut Context<'_>) {
        if self.arrivals.list.is_empty() {
            return;
        }
        let frame = Frame::new(rows.block(), &self.arrivals, stream.space);
        if context.plan.options.keeps_previous {
            self.agents.keep_previous(&frame, &self.arrivals);
        }
        self.trackers.advance(&stream.trackers, frame, &self.arrivals);
        let (frame, count) = (frame.with(&self.trackers.columns), self.arrivals.list.len());
        if let Some(motion) = stream.standing_motion {
            self.agents.keep_motion(motion.map(|it| frame.numbers(it)), &self.arrivals);
        }
        for (index, tracker) in stream.trackers.iter().enumerate() {
            context.meter.spend(stream.first_tracker + index, count * tracker.job.steps());
        }
        self.stages[0].run(
            &stream.stages[0],
            (&stream.guards, &mut self.sieve),
            frame,
            &self.arrivals,
            context,
        );
        for (sightings, watch) in self.sightings.iter_mut().zip(&stream.watches) {
            let values: usize = watch.values.iter().map(|it| steps(&it.1)).sum();
            if context.meter.spend(watch.transition, count * (2 + values)) {
                sightings.add(watch, &frame, &self.arrivals);
            }
        }
        for (members, headcount) in self.members.iter_mut().zip(&stream.headcounts) {
            members.advance(headcount, &frame, &self.arrivals, context.meter);
        }
        if self.stages.len() > 1 {
            let (arrivals, mut columns) = self.spare.pop().unwrap_or_default();
            columns.resize_with(stream.trackers.len(), Column::default);
            self.kept.push((
                rows,
                replace(&mut self.arrivals, arrivals),
                replace(&mut self.trackers.columns, columns),
            ));
        }
    }

    /// What each watch has seen in this epoch, with its transition.
    pub fn take_sightings(&mut self, stream: &StreamPlan, share: Share) -> Vec<(usize, Sightings)> {
        let seen =
            stream.watches.iter().zip(&mut self.sightings).filter(|it| !it.1.list.is_empty());
        seen.map(|(watch, sightings)| (watch.transition, sightings.take(share.index))).collect()
    }

    /// How each headcount has changed on this shard in this epoch, with its transition.
    pub fn take_changes(&mut self, stream: &StreamPlan, seal: Time) -> Vec<(usize, Vec<Change>)> {
        let all = stream.headcounts.iter().zip(&mut self.members);
        let changes = all.map(|(plan, members)| (plan.transition, members.take_changes(seal)));
        changes.filter(|it| !it.1.is_empty()).collect()
    }

    pub fn receive_changes(&mut self, stream: &StreamPlan, transition: usize, changes: &[Change]) {
        let all = stream.headcounts.iter().zip(&mut self.totals);
        all.filter(|it| it.0.transition == transition).for_each(|it| it.1.receive(changes));
    }

    /// Ends a round, in which the events have been taken if it is the stream's first.
    pub fn end_round(
        &mut self,
        stream: &StreamPlan,
        round: usize,
        moment: Moment,
        context: &mut Context<'_>,
    ) {
        let Some(index) = stream.stages.iter().position(|stage| stage.round == round) else {
            return;
        };
        let (stage, plan) = (&mut self.stages[index], &stream.stages[index]);
        if index == 1 {
            self.totals.iter_mut().for_each(Totals::add_up);
        }
        for (rows, arrivals, columns) in self.kept.iter().filter(|_| index > 0) {
            let frame = Frame::new(rows.block(), arrivals, stream.space).with(columns);
            let frame = Frame { totals: &self.totals, ..frame };
            stage.run(plan, (&stream.guards, &mut self.sieve), frame, arrivals, context);
        }
        stage.seal(plan, moment, context);
        if index + 1 == self.stages.len() {
            self.spare
                .extend(self.kept.drain(..).map(|(_, arrivals, columns)| (arrivals, columns)));
            self.totals.iter_mut().for_each(Totals::end_epoch);
            self.agents.reclaim(moment.next() - stream.forget.max(context.plan.forget));
        }
    }

    pub fn latest(&self) -> impl Iterator<Item = Event> {
        self.agents.latest()
    }

    /// Adds what each of its nodes holds.
    pub fn weigh(&self, plan: &Plan, stream: &StreamPlan, bytes: &mut [usize]) {
        let agents = self.agents.len();
        // Every rule needs the input's agents, so they are charged to none.
        if !stream.is_input() {
            bytes[stream.place] += agents * AGENT_BYTES;
        }
        for (index, held) in self.trackers.bytes(agents).enumerate() {
            bytes[stream.first_tracker + index] += held;
        }
        stream.headcounts.iter().for_each(|it| bytes[it.transition] += agents * 48);
        for (stage, stage_plan) in self.stages.iter().zip(&stream.stages) {
            stage.weigh(stage_plan, plan, bytes);
        }
    }

    /// Roughly the bytes that are still set aside for agents that have been forgotten.
    pub fn vacant_bytes(&self) -> usize {
        (self.agents.slots() - self.agents.len()) * AGENT_BYTES
    }

    pub fn hasten_sweeps(&mut self) {
        self.agents.hasten_sweep();
        self.stages.iter_mut().for_each(Stage::hasten_sweeps);
    }

    pub fn save(&self, plan: &Plan, stream: &StreamPlan, share: Share, snapshot: &mut Snapshot) {
        self.agents.save(plan.net.transitions[stream.place].id, snapshot);
        for (slot, id, group) in self.agents.each() {
            self.trackers.save(&stream.trackers, slot, id, group, snapshot);
            self.speed_check.save(slot, id, group, snapshot);
        }
        for (members, headcount) in self.members.iter().zip(&stream.headcounts) {
            members.save(headcount, &self.agents, snapshot);
        }
        for (stage, stage_plan) in self.stages.iter().zip(&stream.stages) {
            stage.save(stage_plan, plan, &self.agents, share, snapshot);
        }
    }

    pub fn load(
        &mut self,
        plan: &Plan,
        stream: &StreamPlan,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        self.agents.load(plan.net.transitions[stream.place].id, from)?;
        if stream.is_input() && plan.options.checks_speed_unit {
            self.speed_check.load(&self.agents, from)?;
        }
        let is_new = self.trackers.load(&stream.trackers, &self.agents, from)?;
        for (members, headcount) in self.members.iter_mut().zip(&stream.headcounts) {
            members.load(headcount, &self.agents, from)?;
        }
        if is_new.contains(&true) || self.members.iter().any(Members::is_empty) {
            // A rule that has just been activated starts from each agent's previous event.
            let (batch, ats) = self.agents.replay_previous(&stream.layout, &mut self.arrivals);
            let block = Block { batch: &batch, ats: &ats, offset: 0, ranks: Ranks::From(0) };
            let mut seeded = Trackers::new(&stream.trackers, plan.options.vectors);
            let frame = Frame::new(block, &self.arrivals, stream.space);
            seeded.advance(&stream.trackers, frame, &self.arrivals);
            for (members, headcount) in self.members.iter_mut().zip(&stream.headcounts) {
                if members.is_empty() {
                    members.advance(
                        headcount,
                        &frame.with(&seeded.columns),
                        &self.arrivals,
                        &mut Meter::default(),
                    );
                }
            }
            self.trackers.adopt(seeded, &is_new);
        }
        let mut stages = self.stages.iter_mut().zip(&stream.stages);
        stages.try_for_each(|(stage, stage_plan)| stage.load(stage_plan, plan, &self.agents, from))
    }
}
