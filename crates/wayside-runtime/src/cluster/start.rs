//! Starts timely on a cluster's links, with a thread for each worker, and sums up the run.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use timely::communication::allocator::ProcessBuilder;
use timely::communication::allocator::zero_copy::allocator::TcpBuilder;
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::{Allocator, Hooks};
use wayside_engine::{Options, Plan};
use wayside_lang::program::Program;
use wayside_model::hash::KEY_GROUPS;

use super::checkpoint::{Checkpoint, Folder, Keeper, Saved};
use super::job::{Job, Load, Outline, Seat, Way};
use super::link::Channel;
use super::scribe::Scribe;
use super::{Cluster, Term};
use crate::intake::{Intake, Lateness, Order};
use crate::run::summary;
use crate::{Inputs, MatchSink, Observer, RunError, Sequencer, Settings, Summary};

/// In bytes.
pub const USUAL_PIECE: usize = 512 << 10;
/// A tile is this many times as wide as rules look. Smaller ones share a dense centre more evenly,
/// and larger ones have less halo.
const TILE_REACHES: f64 = 8.0;

/// Two shards tell each other no more than tiles would, and spare a round.
pub fn tiles_for(workers: usize) -> Option<f64> {
    (workers > 2).then_some(TILE_REACHES)
}

pub fn timely_worker(builder: TcpBuilder) -> timely::worker::Worker {
    let (config, now) = (timely::WorkerConfig::default(), Some(Instant::now()));
    timely::worker::Worker::new(config, Allocator::Tcp(builder.build()), now)
}

/// What every process brings to a run.
pub struct Share<'a> {
    pub program: &'a Program,
    pub settings: &'a Settings,
    pub outline: Outline,
    /// Only process 0 needs them if they are piped.
    pub inputs: Option<Inputs>,
    /// A folder, and how often to write one.
    pub checkpoints: Option<(PathBuf, Duration)>,
}

/// What one process has had to do.
#[derive(Debug, Serialize, Deserialize)]
pub struct Traffic {
    pub bytes_received: u64,
    pub shards: Vec<Load>,
}

/// Ends the run for all if a worker leaves by a panic, which must not become a hang.
pub struct Farewell<'a>(pub &'a Cluster);

impl Drop for Farewell<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.fail(&RunError::Cluster { status: 1, message: "a worker failed".into() });
        }
    }
}

impl Cluster {
    /// For process 0, before [`Cluster::lead`]. Gives how many events the checkpoint there has had,
    /// if there is one. It must have been made on the same `terms`.
    pub fn keep_checkpoints(
        &mut self,
        folder: (PathBuf, Duration),
        terms: Vec<Term>,
    ) -> Result<Option<u64>, RunError> {
        let (keeper, checkpoint) = Keeper::open(folder, terms)?;
        (self.keeper, self.checkpoint) = (Some(keeper), checkpoint);
        Ok(self.checkpoint.as_ref().map(|it| it.tally.stats.events))
    }

    /// Process 0's part. It gives what [`crate::run`] does, and each process's traffic.
    pub fn lead(
        &mut self,
        share: Share<'_>,
        sink: &mut dyn MatchSink,
        observer: &mut dyn Observer,
    ) -> Result<(Summary, Vec<Traffic>), RunError> {
        let (mut keeper, checkpoint) = (self.keeper.take(), self.checkpoint.take());
        let from = (keeper.as_ref().map(|it| it.folder.run), checkpoint);
        let names = share.inputs.as_ref().map_or(Vec::new(), |it| it.names.clone());
        let job = self.job(share, self.announce(|| from)?)?;
        let order = match job.outline.is_stream {
            true => Order::Stream(Sequencer::new(job.settings.lateness)),
            false => Order::Assumed(Sequencer::new(wayside_model::time::Duration::ZERO)),
        };
        let intake = Intake {
            names: &names,
            observer,
            is_strict: job.settings.is_strict,
            order,
            counts: vec![Default::default(); names.len()],
            late: Lateness::default(),
            done: 0,
            was_stopped: false,
        };
        let (earlier, stats) = Default::default();
        let mut scribe =
            Scribe { job: &job, intake, sink, keeper: keeper.as_mut(), earlier, stats };
        let (own, way) = self.work(&job, Some(&mut scribe))?;
        let mut traffic = vec![own];
        for link in &self.links {
            traffic.push(self.hear(link.process)?);
        }
        if let Some(doubt) = scribe.stats.speed_doubt() {
            return Err(RunError::SpeedUnit(doubt));
        }
        let spent = job.plan.clone();
        let summary = summary(job.program, &scribe.intake, scribe.stats, way.is_sorted, spent);
        self.keeper = keeper;
        Ok((summary, traffic))
    }

    /// The part of any other process.
    pub fn follow(&self, share: Share<'_>) -> Result<(), RunError> {
        let job = self.job(share, self.hear(0)?)?;
        self.links[0].send_note(&self.work(&job, None)?.0);
        // The process is about to end, and a large plan is slow to free.
        std::mem::forget(job.plan);
        Ok(())
    }

    fn job<'a>(
        &'a self,
        Share { program, settings, outline, inputs, checkpoints }: Share<'a>,
        (run, checkpoint): (Option<u64>, Option<Checkpoint>),
    ) -> Result<Job<'a>, RunError> {
        let workers = self.count_workers(settings.threads)?;
        let folder =
            checkpoints.zip(run).map(|((path, interval), run)| Folder { path, interval, run });
        folder.iter().try_for_each(Folder::check_shared)?;
        let saved = folder.as_ref().zip(checkpoint).map(|(it, from)| it.load(from)).transpose()?;
        let saved: Option<Arc<Saved>> = saved.map(Arc::new);
        let options = Options {
            checks_speed_unit: outline.checks_speed_unit,
            tiles: tiles_for(workers),
            ..settings.engine
        };
        Ok(Job {
            program,
            plan: Plan::new(program, options),
            settings,
            outline,
            inputs,
            piece_size: settings.chunk_size.unwrap_or(USUAL_PIECE),
            workers,
            folder,
            saved: Mutex::new(saved.map_or(Vec::new(), |it| vec![it; settings.threads])),
            board: &self.board,
        })
    }

    pub(super) fn count_workers(&self, threads: usize) -> Result<usize, RunError> {
        match (self.links.len() + 1) * threads {
            workers @ ..=KEY_GROUPS => Ok(workers),
            workers => Err(RunError::NotUnderstood(format!(
                "a cluster has at most {KEY_GROUPS} threads in all, and this has {workers}; lower `--threads`"
            ))),
        }
    }

    pub(super) fn start_timely(&self, threads: usize) -> Result<Vec<TcpBuilder>, RunError> {
        self.links.iter().for_each(|link| link.send_start());
        for link in &self.links {
            self.board.wait(|heard| heard.peers[link.process].has_started.then_some(()))?;
        }
        let mut channels = Vec::from_iter(self.links.iter().map(|it| Some(Channel(it.clone()))));
        channels.insert(self.process, None);
        let hooks = Hooks::default();
        let local = ProcessBuilder::new_typed_vector(threads, hooks.refill.clone(), None);
        let (builders, network) =
            initialize_networking_from_sockets(local, channels, self.process, threads, hooks)
                .map_err(RunError::io("start a thread"))?;
        // Dropping it would wait for threads that last as long as the links do.
        std::mem::forget(network);
        Ok(builders)
    }

    fn work(
        &self,
        job: &Job<'_>,
        scribe: Option<&mut Scribe<'_>>,
    ) -> Result<(Traffic, Way), RunError> {
        let work = |builder: TcpBuilder, scribe: Option<&mut Scribe<'_>>| {
            let _farewell = Farewell(self);
            let mut timely = timely_worker(builder);
            let seat = Seat { job, index: timely.index(), workers: job.workers };
            let result = seat.work(&mut timely, scribe).inspect_err(|error| self.fail(error));
            // The other workers may still send to it.
            std::mem::forget(timely);
            result
        };
        let mut builders = self.start_timely(job.settings.threads)?;
        let first = builders.remove(0);
        let (shards, way) = std::thread::scope(|scope| {
            let others = builders.into_iter().map(|it| scope.spawn(move || work(it, None)));
            let others = Vec::from_iter(others);
            let (load, way) = work(first, scribe)?;
            let mut shards = vec![load];
            for other in others {
                shards.extend(other.join().ok().transpose()?.map(|it| it.0));
            }
            self.board.check().map(|()| (shards, way))
        })?;
        let bytes_received = self.links.iter().map(|it| it.received.load(Ordering::Relaxed)).sum();
        Ok((Traffic { bytes_received, shards }, way))
    }
}
