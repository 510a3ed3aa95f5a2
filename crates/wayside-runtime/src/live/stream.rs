//! Keeps the order that makes a stream safe: decide, log and sync, and only then act.
//!
//! Invariant: no match is released before the log has all that led to it. A seal that gave no
//! match need not be logged, because how time is cut into epochs changes no result.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use wayside_model::event::Event;
use wayside_model::time::{Duration, Time};

use super::checkpoint::Checkpoint;
use super::delivery::{Delivery, Receipt};
use super::entry::{Entry, Form};
use super::judge::{Clock, Judge, Timing};
use super::log::Log;
use super::runner::Runner;
use super::subscription::{Compiled, Found};
use crate::RunError;

/// A net of more rules takes milliseconds to build, so an idle clock waits for more changes: for
/// this long after the last one, and at most so long after the first.
const MANY_RULES: usize = 200;
const PAUSE: Duration = Duration(50);
const LONGEST_PAUSE: Duration = Duration::SECOND;

pub enum Work {
    Events(Delivery),
    /// Activates it, in place of any with its number.
    Put(Compiled),
    Remove(u64),
    /// Seals a recorded stream up to and including this time.
    Advance(Time),
    Retime(Timing),
    /// A source has a backlog, or soon will. A live clock follows it, as after a restart.
    CatchUp,
}

/// Store the two in one transaction.
#[derive(Debug)]
pub struct Fired {
    /// In the order of the output.
    pub matches: Vec<Found>,
    /// Every match up to this time has now been given.
    pub seal: Time,
}

#[derive(Clone, Copy, Debug)]
pub struct Status {
    pub form: Option<Form>,
    pub seal: Time,
    pub newest: Time,
    /// By the wall clock, since the stream was opened.
    pub last_arrival: Option<Time>,
    pub is_catching_up: bool,
    /// The events after the seal.
    pub waiting: usize,
    pub bytes_since_checkpoint: u64,
}

pub struct LiveStream {
    folder: PathBuf,
    judge: Judge,
    log: Log,
    logged_seal: Time,
    bytes_since_checkpoint: u64,
    /// Logged, but not yet obeyed.
    backlog: VecDeque<(Entry, Option<Compiled>)>,
    runner: Runner,
    ready: Vec<Found>,
    /// Matches up to here were stored before the stream was opened.
    stored: Time,
    /// When the first and the last change came that the net lacks.
    changed: Option<(Time, Time)>,
}

impl LiveStream {
    /// `stored` is the seal of the last [`Fired`] that was stored. Later matches are given again.
    pub fn open(
        folder: &Path,
        uploads: &Path,
        timing: Timing,
        stored: Time,
        now: Time,
    ) -> Result<LiveStream, RunError> {
        let checkpoint = Checkpoint::read(folder)?;
        let (position, mut past, mut ready) =
            (checkpoint.position, checkpoint.past.clone(), Vec::new());
        let mut runner = Runner::new(folder.into(), uploads.into(), checkpoint);
        let mut has_replayed = false;
        let log = Log::open(folder, position, &mut |entry| {
            has_replayed = true;
            past.note(&entry);
            ready.extend(runner.obey(entry, None)?.into_iter().filter(|it| it.at > stored));
            Ok(())
        })?;
        runner.refresh()?;
        Ok(LiveStream {
            folder: folder.into(),
            logged_seal: past.seal,
            judge: Judge::new(timing, past, now),
            log,
            bytes_since_checkpoint: has_replayed.into(),
            backlog: VecDeque::new(),
            runner,
            ready,
            stored,
            changed: None,
        })
    }

    /// Logs and syncs all the work together. After an error none of it has happened. Otherwise each
    /// piece has a receipt, or the reason why it alone was refused.
    pub fn commit(
        &mut self,
        work: Vec<Work>,
        now: Time,
    ) -> Result<Vec<Result<Receipt, String>>, RunError> {
        let mut judge = self.judge.clone();
        let (mut entries, mut programs) = (vec![Entry::Seal(judge.past.seal)], vec![None]);
        let mut outcomes = Vec::new();
        for piece in work {
            outcomes.push(decide(&mut judge, piece, now).map(
                |(decided, mut compiled, receipt)| {
                    for entry in decided {
                        judge.past.note(&entry);
                        entries.push(entry);
                        programs.push(compiled.take());
                    }
                    receipt
                },
            ));
        }
        // Logging the next seal now spares its matches a second sync.
        let has_events = entries.iter().any(|it| matches!(it, Entry::Events(_)));
        if let Some(seal) = has_events.then(|| judge.next_seal(now)).flatten() {
            judge.past.seal = seal;
            entries.push(Entry::Seal(seal));
            programs.push(None);
        }
        if entries.len() > 1 {
            self.bytes_since_checkpoint += self.log.append(&entries)?;
            self.logged_seal = judge.past.seal;
            if entries.iter().any(|it| matches!(it, Entry::Put(_) | Entry::Remove(_))) {
                self.changed = Some((self.changed.map_or(now, |it| it.0), now));
            }
            self.backlog.extend(entries.into_iter().zip(programs));
        }
        self.judge = judge;
        Ok(outcomes)
    }

    /// Runs the net over what is committed, and up to the seal that is due. After an error the
    /// matches are kept for the next call.
    pub fn fire(&mut self, now: Time) -> Result<Option<Fired>, RunError> {
        self.obey_backlog()?;
        self.changed.take_if(|_| self.runner.stale_rules() < MANY_RULES);
        let is_pausing = self.changed.is_some_and(|(first, last)| {
            (last..last + PAUSE).contains(&now) && now < first + LONGEST_PAUSE
        });
        if let Some(seal) = self.judge.next_seal(now).filter(|_| !is_pausing) {
            self.ready.extend(self.runner.run_to(seal)?);
            (self.judge.past.seal, self.changed) = (seal, None);
        }
        self.ready.retain(|found| found.at > self.stored);
        if self.ready.is_empty() {
            return Ok(None);
        }
        let seal = self.runner.seal;
        if self.logged_seal < seal {
            self.bytes_since_checkpoint += self.log.append(&[Entry::Seal(seal)])?;
            self.logged_seal = seal;
        }
        Ok(Some(Fired { matches: std::mem::take(&mut self.ready), seal }))
    }

    fn obey_backlog(&mut self) -> Result<(), RunError> {
        while let Some((entry, compiled)) = self.backlog.pop_front() {
            let seal = if let Entry::Seal(seal) = entry { Some(seal) } else { None };
            match self.runner.obey(entry, compiled) {
                Ok(found) => self.ready.extend(found),
                // Only a seal can fail, and it then changes nothing.
                Err(error) => {
                    seal.into_iter()
                        .for_each(|it| self.backlog.push_front((Entry::Seal(it), None)));
                    return Err(error);
                }
            }
        }
        Ok(())
    }

    /// Call it only when all that [`LiveStream::fire`] gave is stored. It does nothing while more
    /// is to be given. It also deletes what of the log is older than `keep`.
    pub fn checkpoint(&mut self, keep: Duration) -> Result<(), RunError> {
        if !self.backlog.is_empty() || !self.ready.is_empty() {
            return Ok(());
        }
        self.log.end_old_segment(keep)?;
        let (position, past) = (self.log.end(), self.judge.past.clone());
        Checkpoint { position, past, ..self.runner.checkpoint()? }.write(&self.folder)?;
        self.bytes_since_checkpoint = 0;
        self.log.trim(keep)
    }

    pub fn status(&self) -> Status {
        let Judge { past, last_arrival, .. } = &self.judge;
        Status {
            form: past.form,
            seal: past.seal,
            newest: past.newest,
            last_arrival: *last_arrival,
            is_catching_up: self.judge.is_catching_up(),
            waiting: self.runner.waiting(),
            bytes_since_checkpoint: self.bytes_since_checkpoint,
        }
    }

    /// Each one's number and version, and why it does not run if it does not suit the stream's form.
    pub fn subscriptions(&self) -> impl Iterator<Item = (u64, u32, Option<&str>)> {
        self.runner.subscriptions()
    }

    /// The latest sealed event of each agent that is not yet forgotten, without its fields.
    pub fn vehicles(&self) -> Vec<Event> {
        self.runner.vehicles()
    }
}

fn decide(
    judge: &mut Judge,
    work: Work,
    now: Time,
) -> Result<(Vec<Entry>, Option<Compiled>, Receipt), String> {
    let (entry, compiled) = match work {
        Work::Events(delivery) => {
            return judge.judge(delivery, now).map(|(entries, receipt)| (entries, None, receipt));
        }
        Work::Put(compiled) => (Some(Entry::Put(compiled.subscription.clone())), Some(compiled)),
        Work::Remove(number) => (Some(Entry::Remove(number)), None),
        Work::Advance(_) if judge.timing.clock == Clock::Live => {
            return Err("only the wall clock moves a live stream's time".into());
        }
        Work::Advance(seal) if !seal.is_supported() => {
            return Err("that time is outside the years 1 to 9998".into());
        }
        Work::Advance(seal) => ((seal > judge.past.seal).then_some(Entry::Seal(seal)), None),
        Work::CatchUp => {
            judge.begin_catch_up(now);
            (None, None)
        }
        Work::Retime(timing) => {
            Judge::check(timing, judge.past.form)?;
            judge.timing = timing;
            (None, None)
        }
    };
    Ok((Vec::from_iter(entry), compiled, Receipt::default()))
}
