//! The thread that owns a stream's log and net.
//!
//! Invariant: the net does nothing while matches that it gave are not yet stored, and takes no
//! events while its subscriptions differ from those in the store. Until both are put right, work is
//! refused, and so nothing that was acknowledged is lost or matched by the wrong rules.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use tracing::{error, info, warn};
use wayside_runtime::RunError;
use wayside_runtime::live::{Fired, LiveStream, Receipt, Subscription, Work};

use super::{Clock, Job, State, Stream, Ticket, receipts};
use crate::app::App;
use crate::lock;
use crate::refusal::Refusal;
use crate::store::{Role, Wanted};
use crate::subscriptions::compile;
use crate::times::now;

/// How often a live clock seals.
const TICK: Duration = Duration::from_millis(5);
/// How often an idle recorded stream wakes, and a failing one tries again.
const SLOW_TICK: Duration = Duration::from_millis(250);
const CHECKPOINT_RETRY: Duration = Duration::from_secs(5);

pub struct Worker {
    app: Arc<App>,
    stream: Arc<Stream>,
    live: LiveStream,
    is_live: bool,
    /// The store may hold a change that the net lacks.
    is_behind: bool,
    /// The subscriptions, or the form that they are compiled for, may have changed.
    has_changed: bool,
    unstored: Option<Fired>,
    /// By subscription, why it could not be brought back from the store.
    broken: HashMap<u64, String>,
    /// The log, the net and checkpoints fail apart, and each fault lasts until that part works.
    log_fault: Option<String>,
    net_fault: Option<String>,
    checkpoint_fault: Option<String>,
    last_checkpoint: Instant,
    state: State,
}

impl Worker {
    pub fn new(app: Arc<App>, stream: Arc<Stream>, live: LiveStream) -> Worker {
        let is_live = stream.settings().clock == Clock::Live;
        let mut worker = Worker {
            app,
            stream,
            live,
            is_live,
            is_behind: true,
            has_changed: true,
            unstored: None,
            broken: HashMap::new(),
            log_fault: None,
            net_fault: None,
            checkpoint_fault: None,
            last_checkpoint: Instant::now(),
            state: State::Ok,
        };
        worker.advance();
        worker
    }

    pub fn run(mut self, jobs: &Receiver<Job>) -> Result<(), RunError> {
        let mut is_stopping = false;
        while !is_stopping {
            let pause = if self.is_live && self.net_fault.is_none() { TICK } else { SLOW_TICK };
            let (mut work, mut tickets) = (Vec::new(), Vec::new());
            for job in jobs.recv_timeout(pause).into_iter().chain(jobs.try_iter()) {
                match job {
                    Job::Commit(piece, ticket) => {
                        work.push(*piece);
                        tickets.push(ticket);
                    }
                    Job::Vehicles(reply, _place) => {
                        let _ = reply.send(self.live.vehicles());
                        // Its place is free again, so such jobs could come without end.
                        break;
                    }
                    Job::Stop => is_stopping = true,
                }
            }
            self.handle(work, tickets);
            if self.is_checkpoint_due() {
                self.checkpoint_fault = self.checkpoint().err().map(|it| it.to_string());
            }
        }
        self.fire()?;
        self.checkpoint()
    }

    fn handle(&mut self, work: Vec<Work>, tickets: Vec<Ticket>) {
        let has_changes = tickets.iter().any(|it| it.place.is_none());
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
        self.advance();
        for (Ticket { reply, place }, mut outcome) in tickets.into_iter().zip(outcomes) {
            if let (Ok(receipt), Some(place)) = (&outcome, &place) {
                receipts::record(&self.app, &self.stream, place.user, receipt);
                if let Some(fault) = self.net_fault.as_ref().filter(|_| !self.is_live) {
                    let error = format!("this is on disk, but its matches are not yet: {fault}");
                    outcome = Err(Refusal::unavailable(error));
                }
            }
            // A sender that has hung up will send it again.
            let _ = reply.send(outcome);
        }
    }

    fn commit(&mut self, work: Vec<Work>) -> Result<Vec<Result<Receipt, String>>, String> {
        if work.is_empty() {
            return Ok(Vec::new());
        }
        self.net_fault.clone().map_or(Ok(()), Err)?;
        let outcomes = self.live.commit(work, now()).map_err(|it| it.to_string());
        self.log_fault = outcomes.as_ref().err().cloned();
        outcomes
    }

    /// Moves time on, and tells how that went.
    fn advance(&mut self) {
        self.net_fault = self.fire().err().map(|it| it.to_string());
        self.publish();
    }

    fn fire(&mut self) -> Result<(), RunError> {
        self.store_matches()?;
        if self.is_behind {
            self.reconcile()?;
        }
        self.unstored = self.live.fire(now())?;
        self.store_matches()
    }

    fn store_matches(&mut self) -> Result<(), RunError> {
        let Some(fired) = &self.unstored else { return Ok(()) };
        let owners = self.app.store.add_matches(self.stream.number, fired, now())?;
        self.app.metrics.matches.of(&self.stream.name).inc_by(fired.matches.len() as u64);
        self.unstored = None;
        for owner in owners.into_iter().filter_map(|it| self.app.accounts.with_number(it)) {
            owner.account.news.send_replace(());
        }
        Ok(())
    }

    /// Makes the net's subscriptions and timing those that are wanted.
    fn reconcile(&mut self) -> Result<(), RunError> {
        let (store, name) = (&self.app.store, &self.stream.name);
        let mut running: HashMap<u64, u32> =
            self.live.subscriptions().map(|(number, version, _)| (number, version)).collect();
        let mut work = vec![Work::Retime(self.stream.settings().timing())];
        for wanted in store.active_subscriptions(self.stream.number)? {
            let (number, version) = (wanted.number, wanted.version);
            let owner = self.app.accounts.with_number(wanted.owner);
            // The server may have died between a loss of rights and the pauses that follow it.
            if !owner.is_some_and(|it| it.user.rights.may(Role::Subscribe, name)) {
                store.want_subscription(number, Wanted::Paused)?;
            } else if running.get(&number) == Some(&version) {
                running.remove(&number);
            } else if let Some(text) = store.version(wanted.owner, number, version)? {
                let draft =
                    Subscription { number, version, source: text.source, uploads: text.uploads };
                match compile(&self.app, draft, self.live.status().form) {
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
        match self.checkpoint_fault {
            _ if self.net_fault.is_some() => false,
            Some(_) => age >= CHECKPOINT_RETRY,
            // An idle stream has old log to delete too.
            None if bytes == 0 => age >= every.max(Duration::from_secs(3600)),
            None => age >= every || bytes >= settings.checkpoint_bytes,
        }
    }

    fn checkpoint(&mut self) -> Result<(), RunError> {
        self.last_checkpoint = Instant::now();
        self.live.checkpoint(self.app.settings.keep.events.0)?;
        self.app.metrics.checkpoints.of(&self.stream.name).inc();
        Ok(())
    }

    fn publish(&mut self) {
        let faults = [&self.net_fault, &self.log_fault, &self.checkpoint_fault];
        let (fault, status) = (faults.into_iter().flatten().next(), self.live.status());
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
        (report.status, report.fault) = (status, fault.cloned());
        drop(report);

        let (state, stream) = (self.stream.health().state, &self.stream.name);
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
