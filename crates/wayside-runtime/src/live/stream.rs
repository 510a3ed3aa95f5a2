//! Keeps the order that makes a stream safe: decide, log and sync, and only then act.
//!
//! Invariant: no match is released before the log has all the events and changes that led to it.
//! A seal is logged only with the next of those, since how time is cut into epochs changes no
//! result, and the event base has the seal of its matches.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use wayside_engine::Budget;
use wayside_model::event::Event;
use wayside_model::time::{Duration, Time};

use super::checkpoint::{Checkpoint, Draft};
use super::delivery::{Delivery, Receipt};
use super::entry::{Entry, Form};
use super::judge::{Clock, Judge, Recent, Timing};
use super::log::Log;
use super::runner::{Runner, Stop};
use super::subscription::{Compiled, Found};
use crate::RunError;

/// A net of more rules takes milliseconds to build, so an idle clock waits for more changes: for
/// this long after the last one, and at most so long after the first.
const MANY_RULES: usize = 200;
const PAUSE: Duration = Duration(50);
const LONGEST_PAUSE: Duration = Duration::SECOND;
/// Between sweeps there is this pause, and a millisecond more for so many bytes of state.
const SWEEP_PAUSE: Duration = Duration(5_000);
const SWEPT_BYTES: usize = 20_000;
const MOST_COLUMNS: usize = 1000;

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
    pub stops: Vec<Stop>,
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
    recent: Recent,
    columns: BTreeSet<String>,
    bytes_since_checkpoint: u64,
    /// Logged, but not yet obeyed.
    backlog: VecDeque<(Entry, Option<Compiled>)>,
    runner: Runner,
    ready: Vec<Found>,
    /// Matches up to here were stored before the stream was opened.
    stored: Time,
    /// When the first and the last change came that the net lacks.
    changed: Option<(Time, Time)>,
    /// When the next sweep is due, and the seal at the last.
    sweep: (Time, Time),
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
        let (position, mut past, mut recent) =
            (checkpoint.position, checkpoint.past, checkpoint.recent.clone());
        let mut runner = Runner::new(folder.into(), uploads.into(), checkpoint);
        let (mut has_replayed, mut ready, mut columns) = (false, Vec::new(), BTreeSet::new());
        let mut replay = |entry: Entry| {
            has_replayed |= !matches!(entry, Entry::Begin(_) | Entry::Seal(_));
            past.note(&entry);
            recent.note(&entry);
            note_columns(&mut columns, &entry);
            ready.extend(runner.obey(entry, None)?.into_iter().filter(|it| it.at > stored));
            Ok(())
        };
        let log = Log::open(folder, position, &mut replay)?;
        replay(Entry::Seal(stored))?;
        runner.refresh()?;
        Ok(LiveStream {
            folder: folder.into(),
            judge: Judge::new(timing, past, now),
            log,
            recent,
            columns,
            bytes_since_checkpoint: has_replayed.into(),
            backlog: VecDeque::new(),
            runner,
            ready,
            stored,
            changed: None,
            sweep: (now, Time::MIN),
        })
    }

    /// Logs and syncs all the work together. After an error none of it has happened. Otherwise each
    /// piece has a receipt, or the reason why it alone was refused.
    pub fn commit(
        &mut self,
        work: Vec<Work>,
        now: Time,
    ) -> Result<Vec<Result<Receipt, String>>, RunError> {
        let (mut judge, mut coming) = (self.judge, Recent::default());
        let (mut entries, mut programs) = (vec![Entry::Seal(judge.past.seal)], vec![None]);
        let mut outcomes = Vec::new();
        for piece in work {
            let is_known = |digest| self.recent.has(digest) || coming.has(digest);
            outcomes.push(decide(&mut judge, piece, is_known, now).map(
                |(decided, mut compiled, receipt)| {
                    for entry in decided {
                        judge.past.note(&entry);
                        coming.note(&entry);
                        entries.push(entry);
                        programs.push(compiled.take());
                    }
                    receipt
                },
            ));
        }
        // A replay then ends where this did, whatever `lateness` is by then.
        let has_events = entries.iter().any(|it| matches!(it, Entry::Events(_)));
        if let Some(seal) = has_events.then(|| judge.next_seal(now)).flatten() {
            judge.past.seal = seal;
            entries.push(Entry::Seal(seal));
            programs.push(None);
        }
        if entries.len() > 1 {
            let appended = self.log.append(self.judge.past, &entries);
            // The senders keep what is refused, and it must not be late when they bring it again.
            self.bytes_since_checkpoint +=
                appended.inspect_err(|_| self.judge.begin_catch_up(now))?;
            if entries.iter().any(|it| matches!(it, Entry::Put(..) | Entry::Remove(_))) {
                self.changed = Some((self.changed.map_or(now, |it| it.0), now));
            }
            for entry in &entries {
                self.recent.note(entry);
                note_columns(&mut self.columns, entry);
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
        let (matches, stops) =
            (std::mem::take(&mut self.ready), std::mem::take(&mut self.runner.stops));
        let is_news = !(matches.is_empty() && stops.is_empty());
        Ok(is_news.then_some(Fired { matches, seal: self.runner.seal, stops }))
    }

    /// By a live clock, when the next event that waits can be sealed.
    pub fn next_due(&self) -> Option<Time> {
        Some(self.runner.waiting.earliest()? + self.judge.timing.lateness + Duration(1))
    }

    /// Now and then drops what has expired, even if no events come. Says whether that freed memory.
    pub fn sweep(&mut self, now: Time) -> Result<bool, RunError> {
        if now < self.sweep.0 || self.runner.seal == self.sweep.1 {
            return Ok(false);
        }
        let (held, has_freed) = self.runner.sweep()?;
        self.sweep = (now + SWEEP_PAUSE + Duration((held / SWEPT_BYTES) as i64), self.runner.seal);
        Ok(has_freed)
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

    /// None while [`LiveStream::fire`] has more to give. `keep` is how long events are kept.
    pub fn checkpoint(&mut self, keep: Duration) -> Result<Option<Draft>, RunError> {
        if !self.backlog.is_empty() || !self.ready.is_empty() || !self.runner.stops.is_empty() {
            return Ok(None);
        }
        let (past, recent) = (self.judge.past, self.recent.clone());
        self.log.end_old_segment(past, keep)?;
        let checkpoint =
            Checkpoint { position: self.log.end(), past, recent, ..self.runner.checkpoint()? };
        self.bytes_since_checkpoint = 0;
        Ok(Some(Draft { folder: self.folder.clone(), checkpoint }))
    }

    /// For when the settings have changed since the subscription was put.
    pub fn set_budget(&mut self, subscription: u64, budget: Budget) {
        self.runner.set_budget(subscription, budget);
    }

    /// Those that [`LiveStream::fire`] has yet to give.
    pub fn stops(&self) -> &[Stop] {
        &self.runner.stops
    }

    /// The fields that events have had since about when it was opened.
    pub fn columns(&self) -> &BTreeSet<String> {
        &self.columns
    }

    pub fn status(&self) -> Status {
        let Judge { past, last_arrival, .. } = &self.judge;
        Status {
            form: past.form,
            seal: past.seal,
            newest: past.newest,
            last_arrival: *last_arrival,
            is_catching_up: self.judge.is_catching_up(),
            waiting: self.runner.waiting.len(),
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

fn note_columns(columns: &mut BTreeSet<String>, entry: &Entry) {
    let Entry::Events(events) = entry else { return };
    for name in &events.rows.names {
        if columns.len() < MOST_COLUMNS && !columns.contains(name) {
            columns.insert(name.clone());
        }
    }
}

fn decide(
    judge: &mut Judge,
    work: Work,
    is_known: impl Fn(u64) -> bool,
    now: Time,
) -> Result<(Vec<Entry>, Option<Compiled>, Receipt), String> {
    let (entry, compiled) = match work {
        Work::Events(delivery) => {
            let is_repeat = is_known(delivery.digest);
            return judge
                .judge(delivery, is_repeat, now)
                .map(|(entries, receipt)| (entries, None, receipt));
        }
        Work::Put(compiled) => {
            (Some(Entry::Put(compiled.subscription.clone(), compiled.budget)), Some(compiled))
        }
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
