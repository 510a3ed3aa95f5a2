//! The part of the net that works on columns of events: from an input place to the first tokens.
//!
//! For each block of rows it finds the agents, brings their trackers up to date, which gives the
//! derived columns, runs the guards, and makes tokens of what passed. Runs are here too, since
//! they must see the events that fail.

mod agents;
mod bind;
mod census;
mod frame;
mod guard;
mod index;
mod motion;
mod place;
mod plan;
mod presence;
mod reading;
mod runs;
mod speed_check;
mod trackers;

use wayside_model::batch::Batch;
use wayside_model::hash::KeyGroup;
use wayside_model::time::{Duration, Time};

use self::agents::{Agents, Arrivals};
use self::census::Census;
use self::frame::{Block, Frame, Ranks};
use self::guard::Sieve;
pub use self::plan::StreamPlan;
use self::runs::Runs;
use self::speed_check::SpeedCheck;
use self::trackers::Trackers;
use crate::epoch::{Relayed, Slice};
use crate::places::Moment;
use crate::plan::Plan;
use crate::shard::Marking;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::stats::Stats;

/// Few enough that a block's columns stay in the cache.
const BLOCK_ROWS: usize = 8192;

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
}

pub struct Stream {
    agents: Agents,
    arrivals: Arrivals,
    trackers: Trackers,
    sieve: Sieve,
    runs: Runs,
    census: Census,
    speed_check: SpeedCheck,
}

impl Stream {
    pub fn new(stream: &StreamPlan, plan: &Plan) -> Stream {
        Stream {
            agents: Agents::default(),
            arrivals: Arrivals::default(),
            trackers: Trackers::new(&stream.trackers),
            sieve: Sieve::new(&stream.guards, plan.options.vectors),
            runs: Runs::default(),
            census: Census::new(if stream.is_input() { &plan.expectations } else { &[] }),
            speed_check: SpeedCheck::default(),
        }
    }

    /// `first_rank` is how many events came before the slice.
    pub fn take_input(
        &mut self,
        plan: &Plan,
        slice: &Slice,
        first_rank: u64,
        share: Share,
        marking: &mut Marking,
        stats: &mut Stats,
    ) {
        let stream = &plan.streams[0];
        for start in slice.rows.clone().step_by(BLOCK_ROWS) {
            let rows = start..slice.rows.end.min(start + BLOCK_ROWS);
            let ranks = Ranks::From(first_rank + (start - slice.rows.start) as u64);
            let block =
                Block { batch: &slice.batch, ats: &slice.batch.ends[rows], offset: start, ranks };
            self.agents.admit(&block, share, Some(plan), &mut self.arrivals, stats);
            self.census.note(&block, &self.arrivals, &stream.linking_gaps, stats);
            if plan.options.checks_speed_unit {
                self.speed_check.note(&block, &self.arrivals, stream.space, stats);
            }
            self.run_block(plan, stream, block, marking);
        }
    }

    pub fn take_matches(
        &mut self,
        plan: &Plan,
        stream: &StreamPlan,
        mut relayed: Vec<Relayed>,
        marking: &mut Marking,
    ) {
        relayed.sort_unstable_by_key(|it| it.turn);
        for part in relayed.chunks(BLOCK_ROWS) {
            let mut batch = Batch::new(stream.layout.clone());
            part.iter().for_each(|it| batch.push_event(&it.event));
            batch.digests = part.iter().map(|it| it.digest).collect();
            let (ats, ranks): (Vec<Time>, Vec<u64>) =
                part.iter().map(|it| (it.turn.time, it.turn.rank)).unzip();
            let block = Block { batch: &batch, ats: &ats, offset: 0, ranks: Ranks::Listed(&ranks) };
            self.agents.admit(&block, Share::ALL, None, &mut self.arrivals, &mut Stats::default());
            self.run_block(plan, stream, block, marking);
        }
    }

    fn run_block(
        &mut self,
        plan: &Plan,
        stream: &StreamPlan,
        block: Block<'_>,
        marking: &mut Marking,
    ) {
        if self.arrivals.list.is_empty() {
            return;
        }
        let frame = Frame::new(block, &self.arrivals, stream.space);
        if plan.options.keeps_previous {
            self.agents.keep_previous(&frame, &self.arrivals);
        }
        self.trackers.advance(&stream.trackers, frame, &self.arrivals, self.agents.slots());
        let frame = frame.with(&self.trackers.columns);
        let runs = &mut self.runs;
        index::for_each_hit(stream, &frame, &self.arrivals.mask, &mut self.sieve, |site, row| {
            site.bind(&frame, row, &mut |token| {
                site.runs.iter().for_each(|&run| runs.note(row, run, token.clone()));
                if site.is_read {
                    marking.input(site.transition, 0).push(token);
                }
            });
        });
        if !stream.runs.is_empty() {
            self.runs.advance(plan, &frame, &self.arrivals, self.agents.slots(), marking);
        }
    }

    pub fn seal(
        &mut self,
        plan: &Plan,
        stream: &StreamPlan,
        moment: Moment,
        marking: &mut Marking,
    ) {
        self.runs.seal(plan, moment, marking);
        let remembered: Duration = stream.forget.max(plan.forget);
        self.agents.reclaim(moment.next() - remembered);
    }

    pub fn save(&self, plan: &Plan, stream: &StreamPlan, snapshot: &mut Snapshot) {
        self.agents.save(plan.net.transitions[stream.place].id, snapshot);
        for (slot, id, group) in self.agents.each() {
            self.trackers.save(&stream.trackers, slot, id, group, snapshot);
            self.runs.save(plan, slot, id, group, snapshot);
        }
    }

    pub fn load(
        &mut self,
        plan: &Plan,
        stream: &StreamPlan,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        self.agents.load(plan.net.transitions[stream.place].id, from)?;
        let is_new = self.trackers.load(&stream.trackers, &self.agents, from)?;
        if is_new.contains(&true) {
            // A rule that has just been activated starts from each agent's previous event.
            let (batch, ats) = self.agents.replay_previous(&stream.layout, &mut self.arrivals);
            let block = Block { batch: &batch, ats: &ats, offset: 0, ranks: Ranks::From(0) };
            let frame = Frame::new(block, &self.arrivals, stream.space);
            let mut seeded = Trackers::new(&stream.trackers);
            seeded.advance(&stream.trackers, frame, &self.arrivals, self.agents.slots());
            self.trackers.adopt(seeded, &is_new);
        }
        self.runs.load(plan, &stream.runs, &self.agents, from)
    }
}
