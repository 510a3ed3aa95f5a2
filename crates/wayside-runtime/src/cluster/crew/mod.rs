//! A cluster that runs a server's live streams.
//!
//! Process 0 keeps each stream's log and decides all, as a single server does. For each stream a
//! `conductor` there gives commands, which every `hand` obeys in the same order: a timely worker with
//! one shard of each stream. Whatever must not wait behind an epoch is one of the `calls` between
//! processes, as are the `plans` of new nets.

mod calls;
mod command;
mod conductor;
mod hand;
mod plans;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{Builder, Thread};

use serde::Serialize;
use serde::de::DeserializeOwned;
use wayside_model::time::Time;

use self::calls::{Calls, Question};
use self::command::{Answer, Command, Request};
use self::conductor::Conductor;
use self::plans::Plans;
use super::Cluster;
use super::start::{Farewell, timely_worker};
use super::wire::{Bytes, decode, encode};
use crate::RunError;
use crate::live::{LiveStream, Timing};

/// Compiling rules recurses as deep as they nest.
const STACK_BYTES: usize = 8 << 20;

/// Answers a server's own questions, each on a thread of its own.
type Attendant = Box<dyn Fn(&[u8]) -> Result<Vec<u8>, RunError> + Send + Sync>;

/// What every process has in the folder that they share.
pub struct Shared {
    /// Each stream's folder is in it, under its number.
    pub streams: PathBuf,
    pub uploads: PathBuf,
}

pub struct Crew {
    cluster: Arc<Cluster>,
    /// In each process.
    threads: usize,
    shared: Shared,
    plans: Plans,
    calls: Calls,
    attendant: Attendant,
    requests: mpsc::Sender<Request>,
    /// That of this process's first hand.
    first: OnceLock<Thread>,
}

impl Crew {
    /// `attend` answers [`Crew::ask`].
    pub fn start<Q: DeserializeOwned, A: Serialize>(
        cluster: Arc<Cluster>,
        threads: usize,
        shared: Shared,
        attend: impl Fn(Q) -> A + Send + Sync + 'static,
    ) -> Result<Arc<Crew>, RunError> {
        cluster.count_workers(threads)?;
        let builders = cluster.start_timely(threads)?;
        let attendant = Box::new(move |bytes: &[u8]| Ok(encode(&attend(decode(bytes)?))));
        let ((requests, queue), (plans, calls, first)) = (mpsc::channel(), Default::default());
        let crew =
            Arc::new(Crew { cluster, threads, shared, plans, calls, attendant, requests, first });
        let mut queue = (crew.process() == 0).then_some(queue);
        for builder in builders {
            let queue = queue.take();
            let thread = crew.spawn("shards", move |crew| {
                let mut timely = timely_worker(builder);
                let Err(error) = hand::work(crew, &mut timely, queue.as_ref());
                crew.cluster.fail(&error);
                // The other workers may still send to it.
                std::mem::forget(timely);
            })?;
            crew.first.get_or_init(|| thread);
        }
        crew.spawn("calls", Crew::take_calls)?;
        Ok(crew)
    }

    fn spawn(
        self: &Arc<Crew>,
        name: &str,
        work: impl FnOnce(&Arc<Crew>) + Send + 'static,
    ) -> Result<Thread, RunError> {
        let crew = self.clone();
        let spawned = Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(move || {
            let _farewell = Farewell(&crew.cluster);
            work(&crew);
        });
        spawned.map(|it| it.thread().clone()).map_err(RunError::io("start a thread"))
    }

    pub fn process(&self) -> usize {
        self.cluster.process
    }

    pub fn processes(&self) -> usize {
        self.cluster.links.len() + 1
    }

    fn workers(&self) -> usize {
        self.processes() * self.threads
    }

    fn folder(&self, stream: u64) -> PathBuf {
        self.shared.streams.join(stream.to_string())
    }

    /// As [`LiveStream::open`], for process 0.
    pub fn open(
        self: &Arc<Crew>,
        stream: u64,
        timing: Timing,
        stored: Time,
        now: Time,
    ) -> Result<LiveStream, RunError> {
        let paths: (&Path, &Path) = (&self.folder(stream), &self.shared.uploads);
        LiveStream::open_on(
            Box::new(Conductor::new(self.clone(), stream)),
            paths,
            timing,
            stored,
            now,
        )
    }

    /// Fails once the cluster has ended.
    pub fn check(&self) -> Result<(), RunError> {
        self.cluster.board.check().map_err(|_| self.cluster.ending())
    }

    /// Blocks until that process has answered, or the cluster has ended.
    pub fn ask<A: DeserializeOwned>(
        &self,
        process: usize,
        question: &impl Serialize,
    ) -> Result<A, RunError> {
        self.call(process, &Question::Server(Bytes(encode(question))))
    }

    /// Takes one for each hand, and blocks until all have obeyed.
    fn command(&self, commands: Vec<Command>) -> Result<Vec<Answer>, RunError> {
        let (reply, answers) = mpsc::channel();
        let _ = self.requests.send(Request { commands, reply });
        self.first.get().into_iter().for_each(Thread::unpark);
        answers.recv().map_err(|_| self.cluster.ending())
    }
}
