//! Where a stream's net runs: on the stream's own thread, or on a cluster.

use std::path::PathBuf;
use std::sync::Arc;

use wayside_engine::{Ensemble, Epoch, Excess, Slice};
use wayside_model::event::Event;
use wayside_model::matches::Match;
use wayside_model::time::Time;

use super::blueprint::{Blueprint, Partner};
use super::durable::unusable;
use super::waiting::{Due, merge};
use crate::RunError;

/// Work that alerts need not wait for, and so is left to another thread.
pub type Later<T> = Box<dyn FnOnce() -> T + Send>;

/// What an epoch gave.
#[derive(Default)]
pub struct Yield {
    /// In the order of the output.
    pub matches: Vec<Match>,
    /// The tenants that went past their budgets, by their positions.
    pub stopped: Vec<(usize, Excess)>,
}

/// Once one has failed to run an epoch, it fails for good.
pub trait Host: Send {
    /// Only a cluster has one. It also reads annexes by itself.
    fn partner(&self) -> Option<Partner>;

    /// Goes over to a new net. The first starts from `snapshots`, and any other from the net before,
    /// which is given since it is slow to drop.
    fn adopt(&mut self, net: &Blueprint, snapshots: &[Vec<u8>]) -> Result<Box<dyn Send>, RunError>;

    /// The tenant at this position gives no more matches.
    fn evict(&mut self, tenant: usize);

    fn run(&mut self, net: &Blueprint, due: Vec<Due>, seal: Time) -> Result<Yield, RunError>;

    /// Drops what has expired. Gives roughly the bytes of what is left, and those that only adopting a
    /// net again would give back.
    fn sweep(&mut self) -> Result<(usize, usize), RunError>;

    fn latest(&mut self) -> Result<Vec<Event>, RunError>;

    fn snapshots(&mut self) -> Result<Later<Vec<Vec<u8>>>, RunError>;
}

/// One shard, on the caller's thread.
pub struct Alone {
    /// The stream's.
    pub folder: PathBuf,
    pub shards: Option<Ensemble>,
}

impl Host for Alone {
    fn partner(&self) -> Option<Partner> {
        None
    }

    fn adopt(&mut self, net: &Blueprint, snapshots: &[Vec<u8>]) -> Result<Box<dyn Send>, RunError> {
        let plan = net.plan.clone();
        let shards = match (&self.shards, snapshots) {
            (Some(old), _) => old.carry_over(plan),
            (None, []) => Ok(Ensemble::new(plan, 1)),
            (None, snapshots) => Ensemble::restore(plan, 1, snapshots),
        };
        let mut shards = shards.map_err(|why| unusable(&self.folder, &why.to_string()))?;
        *shards.meter() =
            net.meter.after(self.shards.as_mut().map_or(&Default::default(), |it| it.meter()));
        Ok(Box::new(self.shards.replace(shards)))
    }

    fn evict(&mut self, tenant: usize) {
        self.shards.iter_mut().for_each(|it| it.meter().evict(tenant));
    }

    fn run(&mut self, net: &Blueprint, due: Vec<Due>, seal: Time) -> Result<Yield, RunError> {
        let Some(shards) = &mut self.shards else { return Ok(Yield::default()) };
        let batch = Arc::new(merge(&due, &net.plan.layout()));
        let slices = (!batch.is_empty()).then(|| Slice { rows: 0..batch.len(), batch });
        let matches = shards.run(&Epoch { slices: Vec::from_iter(slices), seal, is_last: false });
        Ok(Yield { matches, stopped: shards.meter().take_stopped() })
    }

    fn sweep(&mut self) -> Result<(usize, usize), RunError> {
        Ok(self.shards.as_mut().map_or((0, 0), |it| (it.sweep(), it.vacant_bytes())))
    }

    fn latest(&mut self) -> Result<Vec<Event>, RunError> {
        Ok(self.shards.iter().flat_map(Ensemble::latest).collect())
    }

    fn snapshots(&mut self) -> Result<Later<Vec<Vec<u8>>>, RunError> {
        let begun = self.shards.as_ref().map(Ensemble::begin_snapshot);
        Ok(Box::new(|| begun.map_or(Vec::new(), |finish| finish())))
    }
}
