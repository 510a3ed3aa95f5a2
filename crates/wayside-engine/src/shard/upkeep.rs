//! What is done with a shard between epochs: looking at it, sweeping it, saving and restoring it.

use std::sync::Arc;

use wayside_model::event::Event;

use super::Shard;
use crate::epoch::Epoch;
use crate::events::{Share, Stream, TileCounts};
use crate::places::State;
use crate::plan::Plan;
use crate::snapshot::{Head, Inheritance, Snapshot, SnapshotError};
use crate::stats::Stats;

impl Shard {
    pub fn stats(&self) -> &Stats {
        &self.stats
    }

    pub fn tile_counts(&self) -> impl Iterator<Item = TileCounts> {
        self.tiles.iter().map(|tiles| tiles.counts)
    }

    /// Each of its agents' latest event, if the plan keeps that.
    pub fn latest(&self) -> impl Iterator<Item = Event> {
        self.streams[0].latest()
    }

    /// Roughly the bytes that each transition holds, and then each tracker.
    pub(super) fn weigh(&self) -> Vec<usize> {
        let mut bytes =
            Vec::from_iter(self.states.iter().map(|it| it.as_deref().map_or(0, State::bytes)));
        bytes.resize(self.plan.nodes(), 0);
        for (stream, plan) in self.streams.iter().zip(&self.plan.streams) {
            stream.weigh(&self.plan, plan, &mut bytes);
        }
        for (tiles, plan) in self.tiles.iter().zip(&self.plan.tiles) {
            bytes[plan.transition] += tiles.bytes();
        }
        bytes
    }

    /// Roughly the bytes that it holds.
    pub fn held_bytes(&self) -> usize {
        self.weigh().iter().sum()
    }

    /// Roughly the bytes that only restoring a snapshot would give back.
    pub fn vacant_bytes(&self) -> usize {
        self.streams.iter().map(Stream::vacant_bytes).sum()
    }

    /// Gives an epoch that drops all that has expired, without waiting for new work to pay for the
    /// search. Time stands still in it, so it has no matches.
    pub fn prepare_sweep(&mut self) -> Epoch {
        self.streams.iter_mut().for_each(Stream::hasten_sweeps);
        self.states.iter_mut().flatten().for_each(|state| state.hasten_sweep());
        Epoch { slices: Vec::new(), seal: self.seal, is_last: false }
    }

    /// Only between epochs.
    pub fn snapshot(&self) -> Vec<u8> {
        self.save().to_bytes()
    }

    /// As restoring its snapshot to another plan would give, for a shard that is the only one.
    pub(crate) fn carry_over(&self, plan: Arc<Plan>) -> Result<Shard, SnapshotError> {
        Shard::inherit(plan, 0, 1, &self.save().bequeath()?)
    }

    pub(crate) fn save(&self) -> Snapshot {
        let Share { index: shard, count: shards } = self.share;
        let transitions = self.plan.net.transitions.iter().enumerate().skip(1);
        let left_out =
            transitions.filter(|it| self.meter.is_stopped(it.0)).map(|it| it.1.id).collect();
        let mut snapshot =
            Snapshot::new(Head { shard, shards, seal: self.seal, arrived: self.arrived }, left_out);
        for (stream, plan) in self.streams.iter().zip(&self.plan.streams) {
            stream.save(&self.plan, plan, self.share, &mut snapshot);
        }
        for (tiles, plan) in self.tiles.iter().zip(&self.plan.tiles) {
            tiles.save(plan, &self.plan, &mut snapshot);
        }
        for (state, transition) in self.states.iter().zip(&self.plan.net.transitions) {
            state.iter().for_each(|state| state.save(transition, &mut snapshot));
        }
        snapshot
    }

    /// From the snapshots of all the shards before, however many they were. The plan may have
    /// changed: what it shares with the old one carries on, and the rest starts afresh.
    pub fn restore(
        plan: Arc<Plan>,
        index: usize,
        count: usize,
        snapshots: &[Vec<u8>],
    ) -> Result<Shard, SnapshotError> {
        Shard::inherit(plan, index, count, &Inheritance::new(snapshots, index, count)?)
    }

    fn inherit(
        plan: Arc<Plan>,
        index: usize,
        count: usize,
        inheritance: &Inheritance,
    ) -> Result<Shard, SnapshotError> {
        let mut shard = Shard::new(plan.clone(), index, count);
        (shard.seal, shard.arrived) = (inheritance.seal, inheritance.arrived);
        for (stream, stream_plan) in shard.streams.iter_mut().zip(&plan.streams) {
            stream.load(&plan, stream_plan, inheritance)?;
        }
        for (tiles, tile_plan) in shard.tiles.iter_mut().zip(&plan.tiles) {
            tiles.load(tile_plan, &plan, inheritance)?;
        }
        for (state, transition) in shard.states.iter_mut().zip(&plan.net.transitions) {
            state.iter_mut().try_for_each(|state| state.load(transition, inheritance))?;
        }
        Ok(shard)
    }
}
