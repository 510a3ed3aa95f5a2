//! Drives any number of shards on one thread.

use std::sync::Arc;

use wayside_model::event::Event;
use wayside_model::hash::combine;
use wayside_model::matches::Match;

use crate::{Epoch, Meter, Parcel, Plan, Shard, SnapshotError, Stats};

pub struct Ensemble {
    shards: Vec<Shard>,
    rounds: usize,
    shuffle: Option<u64>,
}

impl Ensemble {
    pub fn new(plan: Arc<Plan>, shards: usize) -> Ensemble {
        let shards = (0..shards).map(|index| Shard::new(plan.clone(), index, shards)).collect();
        Ensemble { shards, rounds: plan.rounds(), shuffle: None }
    }

    pub fn restore(
        plan: Arc<Plan>,
        shards: usize,
        snapshots: &[Vec<u8>],
    ) -> Result<Ensemble, SnapshotError> {
        let shards =
            (0..shards).map(|index| Shard::restore(plan.clone(), index, shards, snapshots));
        Ok(Ensemble {
            shards: shards.collect::<Result<_, _>>()?,
            rounds: plan.rounds(),
            shuffle: None,
        })
    }

    /// Hands parcels over in a seeded disorder, as a network would.
    pub fn shuffle_parcels(&mut self, seed: u64) {
        self.shuffle = Some(seed);
    }

    /// The epoch's matches, in the order of the output.
    pub fn run(&mut self, epoch: &Epoch) -> Vec<Match> {
        let (mut matches, mut under_way) = (Vec::new(), Vec::new());
        for round in 0..self.rounds {
            for (index, shard) in self.shards.iter_mut().enumerate() {
                let is_due = |parcel: &mut Parcel| (parcel.shard, parcel.round) == (index, round);
                let mut parcels: Vec<Parcel> = under_way.extract_if(.., is_due).collect();
                if let Some(seed) = &mut self.shuffle {
                    parcels.sort_by_cached_key(|_| {
                        *seed = combine(*seed, 1);
                        *seed
                    });
                }
                let output = shard.step(epoch, round, parcels);
                under_way.extend(output.parcels);
                matches.extend(output.matches);
            }
        }
        self.shards[0].meter.check_matches(&mut matches);
        Match::sorted(matches.iter()).into_iter().cloned().collect()
    }

    pub fn snapshot(&self) -> Vec<Vec<u8>> {
        self.begin_snapshot()()
    }

    /// Copies the state, and gives the rest of the work, which any thread may do at any time.
    pub fn begin_snapshot(&self) -> impl FnOnce() -> Vec<Vec<u8>> + Send + use<> {
        let saved = Vec::from_iter(self.shards.iter().map(Shard::save));
        move || saved.into_iter().map(|it| it.to_bytes()).collect()
    }

    pub fn latest(&self) -> impl Iterator<Item = Event> {
        self.shards.iter().flat_map(Shard::latest)
    }

    /// As restoring its snapshot to another plan would give, but sooner. Only for an ensemble of one shard,
    /// as is a meter.
    pub fn carry_over(&self, plan: Arc<Plan>) -> Result<Ensemble, SnapshotError> {
        Ok(Ensemble {
            rounds: plan.rounds(),
            shards: vec![self.shards[0].carry_over(plan)?],
            shuffle: None,
        })
    }

    pub fn meter(&mut self) -> &mut Meter {
        &mut self.shards[0].meter
    }

    /// Drops all that has expired, and gives roughly the bytes of what is left.
    pub fn sweep(&mut self) -> usize {
        let epochs = Vec::from_iter(self.shards.iter_mut().map(Shard::prepare_sweep));
        self.run(&epochs[0]);
        self.shards.iter().map(Shard::held_bytes).sum()
    }

    /// Roughly the bytes that only restoring a snapshot would give back.
    pub fn vacant_bytes(&self) -> usize {
        self.shards.iter().map(Shard::vacant_bytes).sum()
    }

    pub fn stats(&self) -> Stats {
        let mut stats = Stats::default();
        self.shards.iter().for_each(|shard| stats.merge(shard.stats()));
        stats
    }
}
