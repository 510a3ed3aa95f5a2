//! Runs the shards in several processes, on timely dataflow.
//!
//! Processes `join` over `link`s, and agree on their `terms`. Each thread is then a `worker` with one
//! shard. Its `source` gives it epochs of its own agents' events: `waves` of what every `reader` has
//! read, or a `merge` after a sort. All that workers send each other goes by `post`, which is
//! timely. Worker 0 is also the `scribe`, who writes the output and completes each `checkpoint`.
//!
//! A server's streams run on a `crew` instead, over the same links and posts.
//!
//! A failure anywhere ends the run everywhere. timely's threads are not stopped, so a process has one
//! cluster, and ends when it has left it.

mod checkpoint;
mod crew;
mod job;
mod join;
mod journal;
mod letter;
mod link;
mod merge;
mod post;
mod reader;
mod scribe;
mod source;
mod start;
mod terms;
mod waves;
mod wire;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::checkpoint::{Checkpoint, Keeper};
pub use self::crew::{Crew, Shared};
pub use self::job::{Load, Outline};
use self::link::{Board, Heard, Link, Verdict};
pub use self::start::{Share, Traffic, USUAL_PIECE};
pub use self::terms::Term;
use crate::RunError;

/// How long a process that leaves waits to hear that the others know why.
const PARTING: Duration = Duration::from_secs(2);

pub struct Membership {
    /// By process, as `HOST:PORT`. With fewer than two, nothing is linked.
    pub hosts: Vec<String>,
    pub process: usize,
    pub join_timeout: Duration,
    /// A process that is silent for this long is lost.
    pub peer_timeout: Duration,
}

pub struct Cluster {
    process: usize,
    /// To each of the others, in order.
    links: Vec<Arc<Link>>,
    board: Arc<Board>,
    /// Process 0's, with what it found in the folder.
    keeper: Option<Keeper>,
    checkpoint: Option<Checkpoint>,
}

impl Cluster {
    pub fn join(us: &Membership) -> Result<Cluster, RunError> {
        let (process, board) = (us.process, Arc::new(Board::new(us.hosts.len())));
        let mut cluster = Cluster { process, links: vec![], board, keeper: None, checkpoint: None };
        match (us.hosts.len() > 1).then(|| cluster.link_all(us)) {
            Some(Err(error)) => {
                cluster.fail(&error);
                cluster.part();
                Err(error)
            }
            _ => Ok(cluster),
        }
    }

    pub fn process(&self) -> usize {
        self.process
    }

    fn hear<T: DeserializeOwned>(&self, process: usize) -> Result<T, RunError> {
        wire::decode(&self.board.wait(|heard| heard.peers[process].notes.pop_front())?)
    }

    /// Gives every process the value that process 0 makes.
    pub fn announce<T: Serialize + DeserializeOwned>(
        &self,
        make: impl FnOnce() -> T,
    ) -> Result<T, RunError> {
        if self.process > 0 {
            return self.hear(0);
        }
        let value = make();
        self.links.iter().for_each(|link| link.send_note(&value));
        Ok(value)
    }

    /// Fails, in every process, unless all have the same.
    pub fn agree(&self, ours: &[Term]) -> Result<(), RunError> {
        self.links.iter().for_each(|link| link.send_note(&ours));
        let heard = self.links.iter().map(|link| self.hear(link.process));
        let mut all: Vec<Vec<Term>> = heard.collect::<Result<_, _>>()?;
        all.insert(self.process, ours.into());
        let differs = |process: usize| Some((process, terms::difference(&all[0], &all[process])?));
        (1..all.len()).find_map(differs).map_or(Ok(()), |(process, what)| {
            Err(RunError::NotUnderstood(format!("processes 0 and {process} differ in {what}")))
        })
    }

    /// Ends the run, unless it has ended already.
    pub fn fail(&self, error: &RunError) {
        let message = format!("process {} stopped: {error}", self.process);
        let verdict = Verdict { status: error.exit_status(), message };
        self.board.change(|heard| _ = heard.verdict.get_or_insert(verdict));
    }

    /// For process 0, once the output is in place. The checkpoints are removed.
    pub fn succeed(&mut self) -> Result<(), RunError> {
        self.keeper.take().map_or(Ok(()), Keeper::clear)?;
        self.board.change(|heard| heard.verdict = Some(Verdict::SUCCESS));
        Ok(())
    }

    /// For a server's process, with how it has ended. A failure that came first is the cause of all others.
    pub fn leave(&self, served: Result<(), RunError>) -> Result<(), RunError> {
        let is_first = self.board.check().is_ok();
        match &served {
            Ok(()) => self.board.change(|heard| _ = heard.verdict.get_or_insert(Verdict::SUCCESS)),
            Err(error) => self.fail(error),
        }
        match self.part() {
            Some(cause) if !is_first => Err(cause),
            _ => served,
        }
    }

    /// Why it has ended.
    fn ending(&self) -> RunError {
        match self.board.check() {
            Err(error) if error.exit_status() > 0 => error,
            _ => RunError::Cluster { status: 1, message: "the cluster has shut down".into() },
        }
    }

    /// Waits for the run to end, and tells the others how it did. Gives the cause if it failed.
    pub fn part(&self) -> Option<RunError> {
        let verdict = self.board.wait(|heard| heard.verdict.clone()).ok()?;
        // Each passes it on before its links close, so that no other takes that for the cause.
        self.links.iter().for_each(|link| link.send_verdict(&verdict));
        let is_known = |heard: &Heard| self.links.iter().all(|it| heard.peers[it.process].is_gone);
        self.board.wait_at_most(PARTING, is_known);
        (verdict.status > 0).then(|| verdict.into())
    }
}
