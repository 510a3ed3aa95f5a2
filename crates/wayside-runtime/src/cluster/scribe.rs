//! What only worker 0 does: it writes the matches and rejects, and makes each checkpoint whole.

use std::iter::repeat_n;

use wayside_engine::Stats;
use wayside_io::ReadCounts;
use wayside_model::batch::Batch;
use wayside_model::matches::Match;

use super::checkpoint::{Checkpoint, Keeper};
use super::job::{Job, Way};
use super::journal::Entry;
use super::source::{Account, Mark};
use super::worker::{Report, Tally};
use crate::feed::Piece;
use crate::intake::Intake;
use crate::{MatchSink, Phase, RunError};

pub struct Scribe<'a> {
    pub job: &'a Job<'a>,
    pub intake: Intake<'a>,
    pub sink: &'a mut dyn MatchSink,
    pub keeper: Option<&'a mut Keeper>,
    /// Up to the checkpoint that the run resumed from.
    pub earlier: Stats,
    /// With `earlier`, as of the last tallies.
    pub stats: Stats,
}

impl Scribe<'_> {
    /// Says again what was said up to the checkpoint.
    pub fn resume(&mut self, from: &Checkpoint) -> Result<(), RunError> {
        self.earlier = from.tally.stats.clone();
        self.note_look_ups(from.tally.clone());
        self.begin(from.way)?;
        let Some(keeper) = self.keeper.take() else { return Ok(()) };
        let replayed = keeper.journal.replay(from.output, |entry| match entry {
            Entry::Matches(matches) => self.sink.write(&Vec::from_iter(&matches)),
            Entry::Account(account) => self.take_account(account),
        });
        self.keeper = Some(keeper);
        replayed
    }

    /// Forgets all that came before.
    pub fn start(&mut self, way: Way, is_first: bool) -> Result<(), RunError> {
        if !is_first {
            self.sink.restart()?;
        }
        self.keeper.as_mut().map(|keeper| keeper.reset()).transpose()?;
        self.intake.counts.fill(ReadCounts::default());
        (self.earlier, self.intake.done) = Default::default();
        self.begin(way)
    }

    fn begin(&mut self, way: Way) -> Result<(), RunError> {
        let phase = if way.is_sorted { Phase::Sorting } else { Phase::Reading };
        self.intake.observer.begin(phase, self.job.inputs.as_ref().and_then(|it| it.size))
    }

    pub fn account(&mut self, account: Account, way: Way) -> Result<(), RunError> {
        // A run that sorts reads everything again when it resumes.
        if let Some(keeper) = self.keeper.as_mut().filter(|_| !way.is_sorted) {
            keeper.journal.append(&Entry::<(), _>::Account(&account))?;
        }
        self.take_account(account)
    }

    fn take_account(&mut self, account: Account) -> Result<(), RunError> {
        let input = account.input;
        let decoded = account.into_decoded(Batch::new(self.job.plan.layout())).into();
        self.intake.take(Piece::Read { input, decoded }).map(drop)
    }

    /// Fails if most of an input was lost.
    pub fn end_reading(&mut self, way: Way) -> Result<(), RunError> {
        if !self.job.outline.is_stream {
            self.intake.take(Piece::End)?;
        }
        let events = self.intake.counts.iter().map(ReadCounts::events).sum();
        if way.is_sorted {
            self.intake.observer.begin(Phase::Matching, Some(events))
        } else {
            Ok(())
        }
    }

    fn note_look_ups(&self, tally: Tally) {
        let tables = self.job.program.tables.iter().zip(tally.look_ups);
        tables.for_each(|((table, _), look_ups)| table.note_look_ups(look_ups));
    }

    /// One turn's, from all the workers.
    pub fn take(&mut self, mut reports: Vec<Report>) -> Result<(), RunError> {
        for (index, tally) in reports.iter_mut().filter_map(|it| it.tally.take()).enumerate() {
            if index == 0 {
                self.stats = self.earlier.clone();
            }
            self.stats.merge(&tally.stats);
            self.note_look_ups(*tally);
        }
        if let Some(doubt) = self.stats.speed_doubt().filter(|_| self.job.checks_as_it_goes()) {
            return Err(RunError::SpeedUnit(doubt));
        }
        let all = reports.iter().flat_map(|Report { matches, counted, .. }| {
            matches.iter().chain(counted.iter().flat_map(|(it, count)| repeat_n(it, *count)))
        });
        // The run that resumes may write another format.
        let needs_order = self.sink.needs_order() || self.keeper.is_some();
        let matches = if needs_order { Match::sorted(all) } else { all.collect() };
        if matches.is_empty() {
            return Ok(());
        }
        let entry = Entry::<_, ()>::Matches(&matches);
        self.keeper.as_mut().map(|keeper| keeper.journal.append(&entry)).transpose()?;
        self.sink.write(&matches)
    }

    /// Once every worker has written its part.
    pub fn commit(&mut self, number: u64, way: Way, mark: Mark) -> Result<(), RunError> {
        let look_ups = self.job.program.tables.iter().map(|it| it.0.look_ups()).collect();
        let (tally, workers) = (Tally { stats: self.stats.clone(), look_ups }, self.job.workers);
        let commit = |keeper: &mut Keeper| keeper.commit((number, workers), (way, mark), tally);
        self.keeper.as_deref_mut().map_or(Ok(()), commit)
    }
}
