//! Keeps the order that makes a stream safe: decide, log and sync, and only then act.
//!
//! Invariant: no match is released before the log has all the events and changes that led to it.
//! A seal is logged only with the next of those, since how time is cut into epochs changes no
//! result, and the event base has the seal of its matches.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use wayside_engine::Budget;
use wayside_model::event::Event;
use wayside_model::time::{Duration, Time};

use super::blueprint::{Blueprint, Order, Resident};
use super::checkpoint::{Checkpoint, Draft};
use super::delivery::Receipt;
use super::entry::{Entry, Form, Subscription};
use super::host::{Alone, Host};
use super::judge::{Clock, Judge, Recent, Timing};
use super::log::Log;
use super::runner::{Runner, Stop};
use super::subscription::{Compiled, Found};
use super::work::{Work, decide};
use crate::RunError;

/// Between sweeps there is this pause, and a millisecond more for so many bytes of state.
const SWEEP_PAUSE: Duration = Duration(5_000);
const SWEPT_BYTES: usize = 20_000;
const MOST_COLUMNS: usize = 1000;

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
    /// The log's.
    pub segment: u64,
}

pub struct LiveStream {
    folder: PathBuf,
    judge: Judge,
    log: Log,
    recent: Recent,
    columns: BTreeSet<String>,
    bytes_since_checkpoint: u64,
    /// Logged, but not yet obeyed.
    backlog: VecDeque<(Entry, Option<Arc<Compiled>>)>,
    runner: Runner,

    /// Matches up to here were stored before the stream was opened.
    stored: Time,
    /// By number, the subscriptions that wait for a new net, and those in the one being planned.
    deferred: BTreeMap<u64, Arc<Compiled>>,
    ordered: BTreeMap<u64, Resident>,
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
        let host = Box::new(Alone { folder: folder.into(), shards: None });
        LiveStream::open_on(host, (folder, uploads), timing, stored, now)
    }

    pub(crate) fn open_on(
        host: Box<dyn Host>,
        (folder, uploads): (&Path, &Path),
        timing: Timing,
        stored: Time,
        now: Time,
    ) -> Result<LiveStream, RunError> {
        let checkpoint = Checkpoint::read(folder)?;
        let (position, mut past, mut recent) =
            (checkpoint.position, checkpoint.past, checkpoint.recent.clone());
        let mut runner = Runner::new((folder.into(), uploads.into()), checkpoint, host)?;
        let (mut has_replayed, mut ready, mut columns) = (false, Vec::new(), BTreeSet::new());
        let mut replay = |entry: Entry| {
            has_replayed |= !matches!(entry, Entry::Begin(_) | Entry::Seal(_));
            past.note(&entry);
            recent.note(&entry);
            note_columns(&mut columns, &entry);
            runner.obey(entry, None)?;
            ready.extend(runner.found.drain(..).filter(|it| it.at > stored));
            Ok(())
        };
        let log = Log::open(folder, position, &mut replay)?;
        replay(Entry::Seal(stored))?;
        runner.refresh()?;
        runner.found = ready;
        Ok(LiveStream {
            folder: folder.into(),
            judge: Judge::new(timing, past, now),
            log,
            recent,
            columns,
            bytes_since_checkpoint: has_replayed.into(),
            backlog: VecDeque::new(),
            runner,
            stored,
            deferred: BTreeMap::new(),
            ordered: BTreeMap::new(),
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
        let (mut entries, mut changes, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        let defers = judge.timing.clock == Clock::Live && self.runner.is_large();
        for piece in work {
            let piece = match piece {
                Work::Put(compiled) if defers && compiled.form == judge.past.form => {
                    changes.push((compiled.subscription.number, Some(Arc::new(compiled))));
                    outcomes.push(Ok(Receipt::default()));
                    continue;
                }
                other => other,
            };
            let is_known = |digest| self.recent.has(digest) || coming.has(digest);
            outcomes.push(decide(&mut judge, piece, is_known, (self.log.end().segment, now)).map(
                |(decided, mut compiled, receipt)| {
                    for entry in decided {
                        judge.past.note(&entry);
                        coming.note(&entry);
                        if let Entry::Put(Subscription { number, .. }, ..) | Entry::Remove(number) =
                            entry
                        {
                            changes.push((number, None));
                        }
                        entries.push((entry, compiled.take().map(Arc::new)));
                    }
                    receipt
                },
            ));
        }
        // A replay then ends where this did, whatever `lateness` is by then.
        let has_events = entries.iter().any(|it| matches!(it.0, Entry::Events(_)));
        if let Some(seal) = has_events.then(|| judge.next_seal(now)).flatten() {
            judge.past.seal = seal;
            entries.push((Entry::Seal(seal), None));
        }
        // The senders keep what is refused, and it must not be late when they bring it again.
        self.append(entries).inspect_err(|_| self.judge.begin_catch_up(now))?;
        self.judge = judge;
        self.log.end_full_segment(judge.past);
        for (number, compiled) in changes {
            match compiled {
                Some(compiled) => drop(self.deferred.insert(number, compiled)),
                None => drop((self.deferred.remove(&number), self.ordered.remove(&number))),
            }
        }
        Ok(outcomes)
    }

    /// Each comes with the program of a [`Entry::Put`].
    fn append(&mut self, more: Vec<(Entry, Option<Arc<Compiled>>)>) -> Result<(), RunError> {
        if more.is_empty() {
            return Ok(());
        }
        let all = [(Entry::Seal(self.judge.past.seal), None)].into_iter().chain(more);
        let (entries, programs): (Vec<_>, Vec<_>) = all.unzip();
        self.bytes_since_checkpoint += self.log.append(&entries)?;
        for entry in &entries {
            self.recent.note(entry);
            note_columns(&mut self.columns, entry);
        }
        self.backlog.extend(entries.into_iter().zip(programs));
        Ok(())
    }

    /// What a new net should have, if a large one needs replacing. Plan it on another thread, and
    /// ask again only once that is adopted or has failed.
    pub fn order(&mut self) -> Option<Order> {
        let activated = self.judge.past.seal;
        for (number, resident) in std::mem::take(&mut self.ordered) {
            self.deferred.entry(number).or_insert(resident.compiled);
        }
        for (number, compiled) in std::mem::take(&mut self.deferred) {
            self.ordered.insert(number, Resident { budget: compiled.budget, compiled, activated });
        }
        let is_needed =
            !self.ordered.is_empty() || (self.runner.has_vacancies && self.runner.is_large());
        is_needed.then(|| self.runner.order(self.ordered.values().cloned()))?
    }

    /// Whether a version of the subscription waits for a new net.
    pub fn awaits_net(&self, number: u64) -> bool {
        self.deferred.contains_key(&number) || self.ordered.contains_key(&number)
    }

    /// Activates what was ordered. Gives the old net, which is slow to drop.
    pub fn adopt(&mut self, blueprint: Blueprint) -> Result<impl Send + use<>, RunError> {
        let put = |it: Resident| {
            (
                Entry::Put(it.compiled.subscription.clone(), it.activated, it.budget),
                Some(it.compiled),
            )
        };
        self.append(self.ordered.values().cloned().map(put).collect())?;
        self.ordered.clear();
        self.obey_backlog()?;
        self.runner.adopt(blueprint)
    }

    /// Runs the net over what is committed, and up to the seal that is due. After an error the
    /// matches are kept for the next call.
    pub fn fire(&mut self, now: Time) -> Result<Option<Fired>, RunError> {
        self.obey_backlog()?;
        if let Some(seal) = self.judge.next_seal(now) {
            let ran = self.runner.run_to(seal);
            self.judge.past.seal = self.judge.past.seal.max(self.runner.seal);
            ran?;
        }
        self.runner.found.retain(|found| found.at > self.stored);
        let (matches, stops) =
            (std::mem::take(&mut self.runner.found), std::mem::take(&mut self.runner.stops));
        let is_news = !(matches.is_empty() && stops.is_empty());
        Ok(is_news.then_some(Fired { matches, seal: self.runner.seal, stops }))
    }

    /// A live clock waits for a source that has delivered all that it had at this time, and no more.
    pub fn set_heard(&mut self, heard: Option<Time>) {
        self.judge.heard = heard;
    }

    /// As [`Work::CatchUp`].
    pub fn catch_up(&mut self, now: Time) {
        self.judge.begin_catch_up(now);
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
            // Only a seal can fail here, and it can be obeyed again.
            self.runner.obey(entry, compiled).inspect_err(|_| {
                seal.into_iter().for_each(|it| self.backlog.push_front((Entry::Seal(it), None)));
            })?;
        }
        Ok(())
    }

    /// None while [`LiveStream::fire`] has more to give. `keep` is how long events are kept.
    pub fn checkpoint(&mut self, keep: Duration) -> Result<Option<Draft>, RunError> {
        if !self.backlog.is_empty()
            || !self.runner.found.is_empty()
            || !self.runner.stops.is_empty()
        {
            return Ok(None);
        }
        let (past, recent) = (self.judge.past, self.recent.clone());
        self.log.end_old_segment(past, keep)?;
        let (position, rest) = (self.log.end(), self.runner.checkpoint()?);
        let checkpoint = Box::new(move || Checkpoint { position, past, recent, ..rest() });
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
            segment: self.log.end().segment,
        }
    }

    /// Each one's number and version, and why it does not run if it does not suit the stream's form.
    /// A version that waits to replace another comes after it.
    pub fn subscriptions(&self) -> impl Iterator<Item = (u64, u32, Option<&str>)> {
        let coming = self.ordered.values().map(|it| &it.compiled).chain(self.deferred.values());
        let coming = coming.map(|it| (it.subscription.number, it.subscription.version, None));
        self.runner.subscriptions().chain(coming)
    }

    /// The latest sealed event of each agent that is not yet forgotten, without its fields.
    pub fn vehicles(&mut self) -> Result<Vec<Event>, RunError> {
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
