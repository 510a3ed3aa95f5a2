//! Runs all the stages at once, each on the threads that a server gives it, as fast as they go.
//!
//! Their times alone cannot tell this rate. Threads share caches, memory, the disk and often the two
//! halves of one core, free what another has allocated, and wait for a core when they outnumber them.

use std::sync::mpsc::{self, Receiver};
use std::thread::{self, Builder};
use std::time::Instant;

use wayside_io::ReadOptions;
use wayside_model::time::Duration;
use wayside_runtime::RunError;
use wayside_runtime::live::{Delivery, Fired, LiveStream, Work};

use super::Bench;
use crate::server::STACK_BYTES;
use crate::store::Store;
use crate::times::now;

type Read = Result<Delivery, RunError>;

impl Bench {
    /// Gives the events a second. At most `queue` bodies have been read and wait for the log.
    pub(super) fn together(
        &mut self,
        bodies: Vec<Vec<u8>>,
        options: &ReadOptions,
        (cores, queue): (usize, usize),
    ) -> Result<f64, RunError> {
        // Readers take turns, so that no body overtakes another and is late.
        let mut shares = vec![Vec::new(); cores.min(queue)];
        let (readers, Bench { live, store, stream }) = (shares.len(), self);
        bodies.into_iter().enumerate().for_each(|(index, it)| shares[index % readers].push(it));
        let (store, stream, began) = (&*store, *stream, Instant::now());
        let events = thread::scope(|scope| {
            let builder = || Builder::new().stack_size(STACK_BYTES);
            let mut turns = Vec::new();
            for share in shares {
                let (read, turn) = mpsc::sync_channel(queue / readers);
                let reader = move || {
                    share.into_iter().all(|body| read.send(Delivery::read(body, options)).is_ok())
                };
                builder().spawn_scoped(scope, reader).map_err(RunError::io("start a thread"))?;
                turns.push(turn);
            }
            let (fired, unstored) = mpsc::sync_channel(queue);
            let storer = builder().spawn_scoped(scope, move || store_all(store, stream, &unstored));
            let storer = storer.map_err(RunError::io("start a thread"))?;
            let events = log_and_fire(live, &turns, queue, fired);
            storer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(events)
        })?;
        Ok(events as f64 / began.elapsed().as_secs_f64())
    }
}

/// Takes all that waits with one sync. Gives the number of events.
fn log_and_fire(
    live: &mut LiveStream,
    turns: &[Receiver<Read>],
    queue: usize,
    storer: mpsc::SyncSender<Fired>,
) -> Result<u64, RunError> {
    let (mut taken, mut events) = (0, 0);
    while let Ok(first) = turns[taken % turns.len()].recv() {
        let more =
            (taken + 1..taken + queue).map_while(|it| turns[it % turns.len()].try_recv().ok());
        let work = [first].into_iter().chain(more).map(|read| read.map(Work::Events));
        let work = work.collect::<Result<Vec<_>, _>>()?;
        taken += work.len();
        for receipt in live.commit(work, now())? {
            events += receipt.map_err(RunError::NotUnderstood)?.accepted;
        }
        // A storer that has gone has an error to tell.
        if live.fire(now() + Duration::HOUR)?.is_some_and(|fired| storer.send(fired).is_err()) {
            break;
        }
    }
    Ok(events)
}

fn store_all(store: &Store, stream: u64, unstored: &Receiver<Fired>) -> Result<(), RunError> {
    while let Ok(mut all) = unstored.recv() {
        for fired in unstored.try_iter() {
            all.matches.extend(fired.matches);
            all.seal = fired.seal;
        }
        store.add_matches(stream, &all, now())?;
    }
    Ok(())
}
