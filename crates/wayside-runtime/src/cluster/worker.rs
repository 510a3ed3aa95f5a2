//! Takes one shard through its source's tasks.
//!
//! The dataflow is the same for all rules. Its exchange of parcels closes a loop through the shards:
//! what they send in one round is what they take in the next.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use wayside_engine::{Epoch, Parcel, Shard, Stats};
use wayside_model::matches::Match;

use super::job::{Seat, Way};
use super::post::Post;
use super::scribe::Scribe;
use super::source::{Ending, Source, Task};
use crate::RunError;

/// How soon an idle worker notices that the run has failed or must stop.
const PATIENCE: Duration = Duration::from_millis(50);

/// What worker 0 gets from each worker after an epoch, at a checkpoint and at the end.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub matches: Vec<Match>,
    /// If matches are only counted, one stands for so many of its rule's instead.
    pub counted: Vec<(Match, usize)>,
    pub tally: Option<Box<Tally>>,
}

/// What the summary needs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub stats: Stats,
    /// For each of the program's tables.
    pub look_ups: Vec<(bool, Option<String>)>,
}

pub struct Worker<'a, 'b, 'c> {
    pub seat: Seat<'a>,
    pub way: Way,
    pub timely: &'b mut timely::worker::Worker,
    pub parcels: Post<Parcel>,
    pub reports: Post<Report>,
    pub shard: Shard,
    /// Only worker 0 has one.
    pub scribe: Option<&'b mut Scribe<'c>>,
    /// How many this run has taken.
    pub checkpoints: &'b mut u64,
}

impl Worker<'_, '_, '_> {
    pub fn drive(&mut self, source: &mut dyn Source) -> Result<Ending, RunError> {
        loop {
            while self.read(source, false) {}
            match self.wait(source, |_, source| source.next())? {
                Task::Account(account) => {
                    self.scribe.as_mut().map(|it| it.account(*account, self.way)).transpose()?;
                }
                Task::Progress(events) => {
                    self.scribe.iter_mut().for_each(|it| it.intake.observer.progress(events));
                }
                Task::Epoch(epoch) => self.run_epoch(&epoch, source)?,
                Task::Checkpoint(mark, waiting) => {
                    *self.checkpoints += 1;
                    let (seat, number) = (self.seat, *self.checkpoints);
                    if let Some(folder) = &seat.job.folder {
                        folder.write_part(seat, number, self.shard.snapshot(), &waiting)?;
                    }
                    self.settle(source)?;
                    let commit = |it: &mut Scribe<'_>| it.commit(number, self.way, mark);
                    self.scribe.as_deref_mut().map(commit).transpose()?;
                }
                Task::End(ending) => return self.settle(source).map(|()| ending),
            }
        }
    }

    fn read(&mut self, source: &mut dyn Source, is_idle: bool) -> bool {
        let has_read = source.read(is_idle, self.scribe.as_mut().map(|it| &mut it.intake));
        if has_read {
            self.timely.step();
        }
        has_read
    }

    /// Writes and reads until `find` finds.
    fn wait<T>(
        &mut self,
        source: &mut dyn Source,
        mut find: impl FnMut(&mut Self, &mut dyn Source) -> Result<Option<T>, RunError>,
    ) -> Result<T, RunError> {
        // A step may wake the threads of the links, so none is taken for what has come already.
        let mut has_stepped = false;
        loop {
            self.seat.job.board.check()?;
            while let Some(scribe) = &mut self.scribe
                && let Some(reports) = self.reports.take()?
            {
                scribe.take(reports)?;
            }
            if let Some(found) = find(self, source)? {
                return Ok(found);
            }
            if !std::mem::replace(&mut has_stepped, true) {
                self.timely.step();
            } else if !self.read(source, true) {
                self.timely.step_or_park(Some(PATIENCE));
            }
        }
    }

    fn run_epoch(&mut self, epoch: &Epoch, source: &mut dyn Source) -> Result<(), RunError> {
        let (job, mut matches, mut parcels) = (self.seat.job, Vec::new(), Vec::new());
        // By round. A parcel may be for any later one.
        let mut later = Vec::from_iter((0..job.plan.rounds()).map(|_| Vec::new()));
        for round in 0..later.len() {
            if round > 0 {
                parcels.drain(..).for_each(|it: Parcel| self.parcels.send(it.shard, it));
                self.parcels.end_turn();
                let arrived = self.wait(source, |worker, _| worker.parcels.take())?;
                arrived.into_iter().for_each(|parcel| later[parcel.round].push(parcel));
            }
            let mut output = self.shard.step(epoch, round, std::mem::take(&mut later[round]));
            parcels = output.parcels;
            if matches.is_empty() {
                matches = output.matches;
            } else {
                matches.append(&mut output.matches);
            }
        }
        self.report(matches, job.checks_as_it_goes());
        Ok(())
    }

    fn report(&mut self, mut matches: Vec<Match>, has_tally: bool) {
        let tally = has_tally.then(|| {
            let look_ups = self.seat.job.program.tables.iter().map(|it| it.0.look_ups()).collect();
            Box::new(Tally { stats: self.shard.stats().clone(), look_ups })
        });
        if has_tally || !matches.is_empty() {
            let mut counted = Vec::new();
            if self.seat.job.outline.only_counts && self.scribe.is_none() {
                let runs = matches.chunk_by(|a, b| a.rule == b.rule);
                counted.extend(runs.map(|run| (run[0].clone(), run.len())));
                matches.clear();
            }
            self.reports.send(0, Report { matches, counted, tally });
        }
        self.reports.end_turn();
    }

    /// Worker 0 waits until every worker has come this far, and all their matches are written.
    fn settle(&mut self, source: &mut dyn Source) -> Result<(), RunError> {
        self.report(Vec::new(), true);
        self.wait(source, |it, _| Ok((it.scribe.is_none() || it.reports.lead() == 0).then_some(())))
    }
}

/// Until every worker has dropped its posts.
pub fn drain(timely: &mut timely::worker::Worker, seat: Seat<'_>) -> Result<(), RunError> {
    while timely.step_or_park(Some(PATIENCE)) {
        seat.job.board.check()?;
    }
    Ok(())
}
