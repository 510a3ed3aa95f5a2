//! One worker's part in a run over inputs: it assumes that they are in order and can be split, and
//! starts again with all the others if they are not.

use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use wayside_engine::{Plan, Shard, TileCounts};
use wayside_lang::program::Program;
use wayside_model::hash::KeyGroup;
use wayside_model::schema::Schema;

use super::checkpoint::{Folder, Saved};
use super::link::Board;
use super::merge::Merge;
use super::post::Post;
use super::reader::Reader;
use super::scribe::Scribe;
use super::source::{Ending, Mark, Timer};
use super::waves::{Supply, Waves};
use super::worker::{Worker, drain};
use crate::feed::Live;
use crate::sort::Sorter;
use crate::{Inputs, RunError, Settings};

/// What a process must know of the inputs, even if it reads none.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    pub schema: Schema,
    /// Process 0 looks at nothing of a match but its rule, and keeps no checkpoints.
    pub only_counts: bool,
    pub(super) inputs: usize,
    /// Some input can be read only once, and worker 0 reads them all.
    pub(super) is_piped: bool,
    pub(super) is_stream: bool,
    pub(super) checks_speed_unit: bool,
}

impl Outline {
    pub fn of(inputs: &Inputs, is_piped: bool) -> Outline {
        Outline {
            schema: inputs.schema().clone(),
            only_counts: false,
            inputs: inputs.sources.len(),
            is_piped,
            is_stream: inputs.is_stream(),
            checks_speed_unit: inputs.speed_unit_is_assumed,
        }
    }
}

/// How the inputs are read.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Way {
    pub is_split: bool,
    pub is_sorted: bool,
}

/// What the workers of one process share.
pub struct Job<'a> {
    pub program: &'a Program,
    pub plan: Arc<Plan>,
    pub settings: &'a Settings,
    pub outline: Outline,
    pub inputs: Option<Inputs>,
    /// In bytes.
    pub piece_size: usize,
    /// In all the processes.
    pub workers: usize,
    pub folder: Option<Folder>,
    /// By thread, until it has taken its share.
    pub saved: Mutex<Vec<Arc<Saved>>>,
    pub board: &'a Board,
}

impl Job<'_> {
    /// A stream has no end at which to check the unit of speed.
    pub fn checks_as_it_goes(&self) -> bool {
        self.outline.is_stream && self.outline.checks_speed_unit
    }
}

/// What one shard has had to do.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Load {
    pub events: u64,
    /// For each search by tile.
    pub tiles: Vec<TileCounts>,
}

/// Pieces and parcels come and go by the megabyte, and glibc would return their pages to the system
/// each time, only to ask for them again. It keeps up to twice the largest block that has been freed:
/// see `M_MMAP_THRESHOLD` in mallopt(3). This one is never touched.
fn keep_freed_memory() {
    drop(std::hint::black_box(Vec::<u8>::with_capacity(16 << 20)));
}

#[derive(Clone, Copy)]
pub struct Seat<'a> {
    pub job: &'a Job<'a>,
    pub index: usize,
    pub workers: usize,
}

impl<'a> Seat<'a> {
    pub fn owns(self, group: KeyGroup) -> bool {
        group.owner(self.workers) == self.index
    }

    pub fn timer(self) -> Timer {
        Timer::new(self.job.folder.as_ref().filter(|_| self.index == 0).map(|it| it.interval))
    }

    fn supply(self, way: Way, mark: Mark) -> Result<Supply<'a>, RunError> {
        let Job { inputs, outline, plan, settings, .. } = self.job;
        Ok(match inputs.as_ref().filter(|_| self.index == 0 || !outline.is_piped) {
            None => Supply::Nothing,
            Some(inputs) if outline.is_stream => {
                let (chunker, decoder) = inputs.start(0, &plan.layout())?;
                Supply::Stream(Live::new(chunker, decoder, settings.stop.clone())?.impatient(), 0)
            }
            Some(inputs) => Supply::Files(Reader::new(self, inputs, way, mark.position).into()),
        })
    }

    /// Also gives how the inputs had to be read.
    pub fn work(
        self,
        timely: &mut timely::worker::Worker,
        mut scribe: Option<&mut Scribe<'_>>,
    ) -> Result<(Load, Way), RunError> {
        keep_freed_memory();
        let mut saved = self.job.saved.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let Outline { is_piped, is_stream, .. } = self.job.outline;
        // A pipe cannot be read twice.
        let first = Way { is_split: !is_piped, is_sorted: is_piped && !is_stream };
        let mut way = saved.as_ref().map_or(first, |it| it.checkpoint.way);
        let (mut checkpoints, mut is_first) = (0, true);
        loop {
            match (&mut scribe, &saved) {
                (Some(scribe), Some(saved)) => scribe.resume(&saved.checkpoint)?,
                (Some(scribe), None) => scribe.start(way, is_first)?,
                (None, _) => {}
            }
            let from = (way, saved.take());
            let (ending, load) =
                self.attempt(timely, from, scribe.as_deref_mut(), &mut checkpoints)?;
            drain(timely, self)?;
            match ending {
                Ending::OutOfOrder => way.is_sorted = true,
                Ending::Ragged => way.is_split = false,
                // The others hear of it from process 0, once that has said all that came before.
                Ending::Failed(verdict) if scribe.is_some() => return Err(verdict.into()),
                _ => return Ok((load, way)),
            }
            is_first = false;
        }
    }

    fn attempt(
        self,
        timely: &mut timely::worker::Worker,
        (way, saved): (Way, Option<Arc<Saved>>),
        scribe: Option<&mut Scribe<'_>>,
        checkpoints: &mut u64,
    ) -> Result<(Ending, Load), RunError> {
        let (Seat { job, index, workers }, seat) = (self, self);
        let mark = saved.as_ref().map_or_else(Mark::default, |it| it.checkpoint.mark);
        let (shard, waiting) = match saved {
            Some(saved) => saved.share(self).map(|(shard, waiting)| (shard, Some(waiting)))?,
            None => (Shard::new(job.plan.clone(), index, workers), None),
        };
        let (waves, offers, parcels, reports) = timely.dataflow(|scope| {
            let waves = Post::new(scope, index);
            (waves, Post::new(scope, index), Post::new(scope, index), Post::new(scope, index))
        });
        let mut worker = Worker { seat, way, timely, parcels, reports, shard, scribe, checkpoints };
        let memory = job.settings.sort_memory / job.settings.threads;
        let sorter = way.is_sorted.then(|| Sorter::new(memory.max(job.settings.sort_memory / 8)));
        let from = if way.is_sorted { (Mark::default(), None) } else { (mark, waiting) };
        let mut waves = Waves::new(self, (waves, self.supply(way, from.0)?), from, sorter);
        let mut ending = worker.drive(&mut waves)?;
        if matches!(ending, Ending::Finished) {
            worker.scribe.as_mut().map(|scribe| scribe.end_reading(way)).transpose()?;
            if let Some(sorter) = waves.sorter.take() {
                ending =
                    worker.drive(&mut Merge::new(self, offers, sorter.finish()?, mark.horizon))?;
            }
        }
        let shard = &worker.shard;
        Ok((ending, Load { events: shard.stats().events, tiles: shard.tile_counts().collect() }))
    }
}
