//! The thread that stores what a stream's net gives, while that goes on to the next events.
//!
//! Invariant: tasks take effect in their order. So a checkpoint is never ahead of the event bases,
//! and a reply that promises matches comes after them.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use tracing::warn;
use wayside_runtime::RunError;
use wayside_runtime::live::{Draft, Fired, Keep, Receipt, Stop};

use super::{Clock, Stream, Ticket, receipts};
use crate::app::App;
use crate::courtesy::give_way;
use crate::lock;
use crate::refusal::Refusal;
use crate::times::now;

const RETRY: Duration = Duration::from_millis(250);

pub(super) enum Task {
    Store(Fired),
    Reply(Ticket, Receipt),
    Checkpoint(Draft),
}

/// How far behind the storer is, and why.
#[derive(Default)]
pub(super) struct Backlog {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Matches and stops.
    unstored: usize,
    fault: Option<String>,
    checkpoint_fault: Option<String>,
}

fn size(fired: &Fired) -> usize {
    fired.matches.len() + fired.stops.len()
}

impl Backlog {
    /// Waits until at most so many are unstored, unless the database fails.
    pub fn wait_for(&self, most: usize) -> Result<(), String> {
        let is_busy = |it: &mut State| it.unstored > most && it.fault.is_none();
        let state = self.changed.wait_while(lock(&self.state), is_busy);
        let state = state.unwrap_or_else(PoisonError::into_inner);
        state.fault.clone().filter(|_| state.unstored > most).map_or(Ok(()), Err)
    }

    pub fn fault(&self) -> Option<String> {
        lock(&self.state).fault.clone()
    }

    pub fn checkpoint_fault(&self) -> Option<String> {
        lock(&self.state).checkpoint_fault.clone()
    }

    pub fn set_checkpoint_fault(&self, fault: Option<String>) {
        lock(&self.state).checkpoint_fault = fault;
    }
}

/// The worker's end.
pub(super) struct Storer {
    stream: Arc<Stream>,
    tasks: mpsc::Sender<Task>,
    thread: JoinHandle<()>,
}

impl Storer {
    pub fn start(app: Arc<App>, stream: Arc<Stream>) -> Result<Storer, RunError> {
        let (tasks, queue) = mpsc::channel();
        let own = Storing { app, stream: stream.clone(), unstored: VecDeque::new(), writing: None };
        let thread = Builder::new().name(format!("storer {}", stream.number));
        let thread =
            thread.spawn(move || own.run(&queue)).map_err(RunError::io("start a thread"))?;
        Ok(Storer { stream, tasks, thread })
    }

    pub fn send(&self, task: Task) {
        let backlog = &self.stream.backlog;
        if let Task::Store(fired) = &task {
            lock(&backlog.state).unstored += size(fired);
        }
        if self.tasks.send(task).is_err() {
            lock(&backlog.state).fault = Some(self.stream.ended().error);
        }
    }

    /// Waits for all its tasks.
    pub fn finish(self) -> Result<(), String> {
        drop(self.tasks);
        self.thread.join().map_err(|_| self.stream.ended().error)?;
        let backlog = &self.stream.backlog;
        backlog.fault().or(backlog.checkpoint_fault()).map_or(Ok(()), Err)
    }
}

struct Storing {
    app: Arc<App>,
    stream: Arc<Stream>,
    /// One that has been tried is tried again as it was, since it may be stored after all.
    unstored: VecDeque<Fired>,
    /// A checkpoint is slow to write, and must not hold up alerts.
    writing: Option<JoinHandle<()>>,
}

impl Storing {
    fn run(mut self, queue: &Receiver<Task>) {
        let (mut draft, mut is_open) = (None, true);
        while is_open {
            let first = queue.recv_timeout(RETRY);
            is_open = !matches!(first, Err(RecvTimeoutError::Disconnected));
            let (tried, mut replies) = (self.unstored.len(), Vec::new());
            for task in first.into_iter().chain(queue.try_iter()) {
                match (task, self.unstored.len() > tried, self.unstored.back_mut()) {
                    (Task::Store(fired), true, Some(last)) => {
                        last.matches.extend(fired.matches);
                        last.stops.extend(fired.stops);
                        last.seal = fired.seal;
                    }
                    (Task::Store(fired), ..) => self.unstored.push_back(fired),
                    (Task::Reply(ticket, receipt), ..) => replies.push((ticket, receipt)),
                    (Task::Checkpoint(newer), ..) => draft = Some(newer),
                }
            }
            let fault = self.store().err().map(|it| it.to_string());
            lock(&self.stream.backlog.state).fault.clone_from(&fault);
            self.stream.backlog.changed.notify_all();
            replies.into_iter().for_each(|it| self.reply(it, fault.as_deref()));
            let is_free = !is_open || self.writing.as_ref().is_none_or(JoinHandle::is_finished);
            draft.take_if(|_| is_free && fault.is_none()).into_iter().for_each(|it| self.write(it));
        }
        self.writing.take().map(JoinHandle::join);
    }

    fn store(&mut self) -> Result<(), RunError> {
        let (app, stream) = (&self.app, &self.stream);
        while let Some(fired) = self.unstored.front() {
            for Stop { number, version, reason } in &fired.stops {
                app.store.stop_subscription(*number, *version, reason)?;
                warn!(
                    stream = stream.name,
                    subscription = number,
                    reason,
                    "stopped a subscription"
                );
            }
            let owners = app.store.add_matches(stream.number, fired, now())?;
            app.metrics.matches.of(&stream.name).inc_by(fired.matches.len() as u64);
            for owner in owners.into_iter().filter_map(|it| app.accounts.with_number(it)) {
                owner.account.news.send_replace(());
            }
            lock(&stream.backlog.state).unstored -= size(fired);
            self.unstored.pop_front();
        }
        Ok(())
    }

    fn reply(&self, (Ticket { reply, place }, receipt): (Ticket, Receipt), fault: Option<&str>) {
        if let Some(place) = &place {
            receipts::record(&self.app, &self.stream, place.user, &receipt);
        }
        let fault = fault.filter(|_| self.stream.settings().clock == Clock::Recorded);
        // A sender that has hung up will send it again.
        let _ = reply.send(fault.map_or(Ok(receipt), |fault| Err(not_stored(fault))));
    }

    fn write(&mut self, draft: Draft) {
        self.writing.take().map(JoinHandle::join);
        let (app, stream) = (self.app.clone(), self.stream.clone());
        let write = move || {
            give_way();
            let (events, mut matches) = (app.settings.keep.events.0, app.settings.keep.matches.0);
            let is_forwarded =
                |(owner, cursor)| app.store.last_cursor(owner).is_ok_and(|it| it <= cursor);
            if !app.edge.holds_back().is_none_or(is_forwarded) {
                // What an edge has yet to forward does not expire, so nor do its events.
                matches = wayside_model::time::Duration::FOREVER;
            }
            let occasions = |range| Ok(app.store.occasions(&stream.name, range)?);
            let written = draft.write(Keep { events, matches }, &occasions);
            app.metrics.checkpoints.of(&stream.name).inc_by(written.is_ok().into());
            stream.backlog.set_checkpoint_fault(written.err().map(|it| it.to_string()));
        };
        match Builder::new().spawn(write) {
            Ok(thread) => self.writing = Some(thread),
            Err(error) => self.stream.backlog.set_checkpoint_fault(Some(error.to_string())),
        }
    }
}

pub(super) fn not_stored(fault: &str) -> Refusal {
    Refusal::unavailable(format!("this is on disk, but its matches are not yet: {fault}"))
}
