//! The thread that owns a stream's log and net.
//!
//! Invariant: the net takes no events while its subscriptions differ from those in the store, or
//! while too many of its matches are not yet stored. Until both are put right, work is refused, and
//! so nothing that was acknowledged is lost or matched by the wrong rules.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use tracing::{error, info, warn};
use wayside_model::time::Time;
use wayside_runtime::RunError;
use wayside_runtime::live::{LiveStream, Receipt, Subscription, Work};

use super::planner::Planner;
use super::storer::{Storer, Task, not_stored};
use super::watch::Watch;
use super::{Clock, Health, Job, State, Stream, Ticket, memory, receipts};
use crate::app::App;
use crate::lock;
use crate::refusal::{Answer, Refusal};
use crate::store::{Role, Wanted};
use crate::subscriptions::{budget, compile_for};
use crate::times::now;

/// How often a live clock seals, unless an event is due sooner.
const TICK: Duration = Duration::from_millis(5);
/// The same on a cluster, where each seal wakes every process.
const CLUSTER_TICK: Duration = Duration::from_millis(50);
/// How often an idle recorded stream wakes, and a failing one tries again.
const SLOW_TICK: Duration = Duration::from_millis(250);
const CHECKPOINT_RETRY: Duration = Duration::from_secs(5);
/// The matches that may wait in memory, so that a short outage of the database stops no sender.
const MOST_UNSTORED: usize = 50_000;
/// A recorded stream takes no more deliveries in one turn, so that it matches the next while these are
/// stored. A live one takes all, since those that it left could become late.
const ENOUGH_EVENTS: usize = 8192;

pub struct Worker {
    app: Arc<App>,
    stream: Arc<Stream>,
    live: LiveStream,
    is_live: bool,
    /// The store may hold a change that the net lacks.
    is_behind: bool,
    /// The subscriptions, or the form that they are compiled for, may have changed.
    has_changed: bool,
    /// A stop may cross with a change that its owner is making.
    has_stopped_some: bool,
    storer: Storer,
    planner: Planner,
    /// By subscription, why it could not be brought back from the store.
    broken: HashMap<u64, String>,
    /// The log and the net fail apart, and each fault lasts until that part works.
    log_fault: Option<String>,
    net_fault: Option<String>,
    last_checkpoint: Instant,
    watch: Watch,
    state: State,
}

impl Worker {
    pub fn new(app: Arc<App>, stream: Arc<Stream>, live: LiveStream) -> Result<Worker, RunError> {
        let is_live = stream.settings().clock == Clock::Live;
        let mut worker = Worker {
            storer: Storer::start(app.clone(), stream.clone())?,
            app,
            stream,
            live,
            is_live,
            is_behind: true,
            has_changed: true,
            has_stopped_some: false,
            planner: Planner::default(),
            broken: HashMap::new(),
            log_fault: None,
            net_fault: None,
            last_checkpoint: Instant::now(),
            watch: Watch::default(),
            state: State::Ok,
        };
        worker.advance();
        // A fault shows in its health.
        let _ = worker.stream.backlog.wait_for(0);
        Ok(worker)
    }

    pub fn run(mut self, jobs: &Receiver<Job>) -> Result<(), RunError> {
        let mut is_stopping = false;
        while !is_stopping {
            let (mut work, mut events) = (Vec::new(), 0);
            for job in jobs.recv_timeout(self.pause()).into_iter().chain(jobs.try_iter()) {
                match job {
                    Job::Commit(more) => {
                        events += more.iter().map(|it| it.0.events()).sum::<usize>();
                        work.extend(more);
                        if !self.is_live && events >= ENOUGH_EVENTS {
                            break;
                        }
                    }
                    Job::Vehicles(reply, _place) => {
                        let _ = reply.send(
                            self.live.vehicles().map_err(|it| Refusal::unavailable(it.to_string())),
                        );
                        // Its place is free again, so such jobs could come without end.
                        break;
                    }
                    Job::Reconcile => self.is_behind = true,
                    Job::Stop => is_stopping = true,
                }
            }
            self.handle(work);
            if self.is_checkpoint_due() {
                self.checkpoint();
            }
        }
        let fired = self.fire();
        self.checkpoint();
        let finished = fired.and(self.storer.finish());
        finished.map_err(|why| RunError::io("shut down")(std::io::Error::other(why)))
    }

    fn pause(&self) -> Duration {
        if !self.is_live || self.net_fault.is_some() {
            return SLOW_TICK;
        }
        let until_due = self.live.next_due().map(|due| (due - now()).0).filter(|&it| it >= 0);
        let tick =
            if self.app.crew.is_some() && !self.planner.is_busy() { CLUSTER_TICK } else { TICK };
        until_due.map_or(tick, |it| Duration::from_millis(it.max(1) as u64).min(tick))
    }

    /// For whatever may move the seal.
    fn now(&mut self) -> Time {
        self.watch.look(&self.stream, &mut self.live)
    }

    fn handle(&mut self, work: Vec<(Work, Ticket)>) {
        let (work, tickets): (Vec<Work>, Vec<Ticket>) = work.into_iter().unzip();
        let has_changes = tickets.iter().any(|it| it.place.is_none());
        let put =
            |it: &Work| if let Work::Put(compiled) = it { Some(compiled.number()) } else { None };
        let puts = Vec::from_iter(work.iter().map(put));
        let outcomes = match self.commit(work) {
            Ok(outcomes) => {
                Vec::from_iter(outcomes.into_iter().map(|it| it.map_err(Refusal::not_understood)))
            }
            Err(fault) => {
                self.is_behind |= has_changes;
                Vec::from_iter(tickets.iter().map(|it| Err(not_logged(it, &fault))))
            }
        };
        self.has_changed |= has_changes;
        self.is_behind |= has_changes && std::mem::take(&mut self.has_stopped_some);
        let (mut replies, lateness) = (Vec::new(), self.stream.settings().timing().lateness);
        for ((ticket, outcome), put) in tickets.into_iter().zip(outcomes).zip(puts) {
            match put.filter(|&it| outcome.is_ok() && self.live.awaits_net(it)) {
                Some(number) if !self.planner.is_quicker_than(lateness) => {
                    self.planner.held.push((number, ticket))
                }
                _ => replies.push((ticket, outcome)),
            }
        }
        if self.is_live && !replies.is_empty() {
            // Their events wait for their time anyway, so senders need not wait for the net.
            self.publish();
            replies.extract_if(.., |it| it.0.place.is_some()).for_each(|it| self.reply(it));
        }
        self.advance();
        let is_due =
            |it: &mut (u64, Ticket)| self.net_fault.is_some() || !self.live.awaits_net(it.0);
        for (_, ticket) in self.planner.held.extract_if(.., is_due) {
            let refusal = self.net_fault.as_ref().map(|fault| not_logged(&ticket, fault));
            replies.push((ticket, refusal.map_or(Ok(Receipt::default()), Err)));
        }
        replies.into_iter().for_each(|it| self.reply(it));
    }

    fn reply(&self, (ticket, mut outcome): (Ticket, Answer<Receipt>)) {
        match (outcome, &ticket.place, self.net_fault.as_ref().filter(|_| !self.is_live)) {
            (Ok(_), Some(_), Some(fault)) => outcome = Err(not_stored(fault)),
            (Ok(receipt), Some(_), _) if !self.is_live || !receipt.set_aside.is_empty() => {
                return self.storer.send(Task::Reply(ticket, receipt));
            }
            (Ok(receipt), Some(place), _) => {
                receipts::record(&self.app, &self.stream, place.user, &receipt);
                outcome = Ok(receipt);
            }
            (other, ..) => outcome = other,
        }
        // A sender that has hung up will send it again.
        let _ = ticket.reply.send(outcome);
    }

    fn commit(&mut self, work: Vec<Work>) -> Result<Vec<Result<Receipt, String>>, String> {
        if work.is_empty() {
            return Ok(Vec::new());
        }
        let unstored = self.stream.backlog.fault().filter(|_| !self.is_live);
        self.net_fault.clone().or(unstored).map_or(Ok(()), Err)?;
        let now = self.now();
        let outcomes = self.live.commit(work, now).map_err(|it| it.to_string());
        self.log_fault = outcomes.as_ref().err().cloned();
        outcomes
    }

    /// Moves time on, and tells how that went.
    fn advance(&mut self) {
        self.net_fault = self.fire().err();
        self.publish();
    }

    fn fire(&mut self) -> Result<(), String> {
        // To be brought in line with the store, the net's stops must be in it.
        self.stream.backlog.wait_for(if self.is_behind { 0 } else { MOST_UNSTORED })?;
        self.run_net().map_err(|it| it.to_string())
    }

    fn run_net(&mut self) -> Result<(), RunError> {
        self.app.crew.iter().try_for_each(|it| it.check())?;
        if self.net_fault.is_some() {
            // What was refused meanwhile must not be late when it comes again.
            self.live.catch_up(now());
        }
        if self.is_behind {
            self.reconcile()?;
        }
        let now = self.now();
        if let Some(fired) = self.live.fire(now)? {
            self.has_stopped_some |= !fired.stops.is_empty();
            self.storer.send(Task::Store(fired));
        }
        if self.live.sweep(now)? {
            memory::give_back();
        }
        self.planner.replace_net(&mut self.live)
    }

    /// Makes the net's subscriptions and timing those that are wanted.
    fn reconcile(&mut self) -> Result<(), RunError> {
        let (store, name) = (&self.app.store, &self.stream.name);
        let mut running: HashMap<u64, u32> =
            self.live.subscriptions().map(|(number, version, _)| (number, version)).collect();
        let mut work = vec![Work::Retime(self.stream.settings().timing())];
        // The store has yet to learn of the stops in a replay.
        running.extend(self.live.stops().iter().map(|it| (it.number, it.version)));
        for wanted in store.active_subscriptions(self.stream.number)? {
            let (number, version) = (wanted.number, wanted.version);
            let owner = self.app.accounts.with_number(wanted.owner);
            // The server may have died between a loss of rights and the pauses that follow it.
            if !owner.is_some_and(|it| it.user.rights.may(Role::Subscribe, name)) {
                store.want_subscription(number, Wanted::Paused)?;
            } else if running.get(&number) == Some(&version) {
                running.remove(&number);
                self.live.set_budget(number, budget(&self.app, wanted.owner));
            } else if let Some(text) = store.version(wanted.owner, number, version)? {
                let draft =
                    Subscription { number, version, source: text.source, uploads: text.uploads };
                match compile_for(&self.app, wanted.owner, draft, self.live.status().form) {
                    Ok(compiled) => {
                        running.remove(&number);
                        work.push(Work::Put(compiled));
                    }
                    Err(refusal) => drop(self.broken.insert(number, refusal.error)),
                }
            }
        }
        work.extend(running.into_keys().map(Work::Remove));
        self.live.commit(work, now())?;
        (self.is_behind, self.has_changed, self.log_fault) = (false, true, None);
        Ok(())
    }

    fn is_checkpoint_due(&self) -> bool {
        let (settings, age) = (&self.app.settings.streams, self.last_checkpoint.elapsed());
        let bytes = self.live.status().bytes_since_checkpoint;
        let every = Duration::from_millis(settings.checkpoint_every.0.0 as u64);
        match self.stream.backlog.checkpoint_fault() {
            _ if self.net_fault.is_some() => false,
            Some(_) => age >= CHECKPOINT_RETRY,
            // An idle stream has old log to delete too.
            None if bytes == 0 => age >= every.max(Duration::from_secs(3600)),
            None => age >= every || bytes >= settings.checkpoint_bytes,
        }
    }

    fn checkpoint(&mut self) {
        self.last_checkpoint = Instant::now();
        match self.live.checkpoint(self.app.settings.keep.events.0) {
            Ok(draft) => draft.into_iter().for_each(|it| self.storer.send(Task::Checkpoint(it))),
            Err(error) => self.stream.backlog.set_checkpoint_fault(Some(error.to_string())),
        }
    }

    fn publish(&mut self) {
        let (fault, status) =
            (self.net_fault.as_ref().or(self.log_fault.as_ref()), self.live.status());
        let mut report = lock(&self.stream.report);
        if std::mem::take(&mut self.has_changed) || report.status.form != status.form {
            let mut stopped = HashMap::new();
            for (number, _, why) in self.live.subscriptions() {
                self.broken.remove(&number);
                stopped.extend(why.map(|why| (number, why.to_owned())));
            }
            stopped.extend(self.broken.clone());
            report.stopped = stopped;
        }
        if report.columns.len() != self.live.columns().len() {
            report.columns = self.live.columns().iter().cloned().collect();
        }
        (report.status, report.fault) = (status, fault.cloned());
        drop(report);

        let (Health { state, fault, .. }, stream) = (self.stream.health(), &self.stream.name);
        match (std::mem::replace(&mut self.state, state), state) {
            (before, after) if before == after => {}
            (_, State::Failing) => error!(stream, fault, "the stream is failing"),
            (_, State::Silent) => warn!(stream, "the feed has gone silent"),
            (State::Failing | State::Silent, _) => info!(stream, "the stream is back"),
            _ => {}
        }
    }
}

fn not_logged(ticket: &Ticket, fault: &str) -> Refusal {
    Refusal::unavailable(match ticket.place {
        Some(_) => format!("nothing of this was taken: {fault}"),
        None => format!("the change is stored, and will hold once the stream works again: {fault}"),
    })
}
