//! Runs all the stages at once, each on the threads that a server gives it, as fast as they go.
//!
//! Their times alone cannot tell this rate. A request keeps its place in the queue until its matches
//! are stored, and each stage takes all that waits. So requests bunch and pass the stages together,
//! and a core idles while the bunch is in a stage with one thread.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Builder};
use std::time::Instant;

use wayside_io::ReadOptions;
use wayside_runtime::RunError;
use wayside_runtime::live::{Delivery, Fired, LiveStream, Work};

use super::Bench;
use crate::server::STACK_BYTES;
use crate::store::Store;
use crate::times::now;

/// Its sender waits until it is dropped.
type Place = Sender<()>;
type Request = (Result<Delivery, RunError>, Place);
type Unstored = (Option<Fired>, Vec<Place>);

impl Bench {
    /// Gives the events a second, with a sender for each place in the `queue`.
    pub(super) fn together(
        &mut self,
        bodies: Vec<Vec<u8>>,
        options: &ReadOptions,
        queue: usize,
    ) -> Result<f64, RunError> {
        // Senders take turns, so that no body overtakes another and is late.
        let mut shares = vec![Vec::new(); queue];
        bodies.into_iter().enumerate().for_each(|(index, it)| shares[index % queue].push(it));
        let (Bench { live, store, stream }, began) = (self, Instant::now());
        let (store, stream) = (&*store, *stream);
        let events = thread::scope(|scope| {
            let (builder, mut turns) = (|| Builder::new().stack_size(STACK_BYTES), Vec::new());
            for share in shares {
                let (requests, turn) = mpsc::channel();
                let sender = move || send_all(share, options, &requests);
                builder().spawn_scoped(scope, sender).map_err(RunError::io("start a thread"))?;
                turns.push(turn);
            }
            let (fired, unstored) = mpsc::channel();
            let storer = builder().spawn_scoped(scope, move || store_all(store, stream, &unstored));
            let storer = storer.map_err(RunError::io("start a thread"))?;
            let events = log_and_fire(live, &turns, fired);
            storer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(events)
        })?;
        Ok(events as f64 / began.elapsed().as_secs_f64())
    }
}

fn send_all(bodies: Vec<Vec<u8>>, options: &ReadOptions, requests: &Sender<Request>) {
    for body in bodies {
        let (place, freed) = mpsc::channel();
        if requests.send((Delivery::read(body, options), place)).is_err() {
            return;
        }
        let _ = freed.recv();
    }
}

/// Takes all that waits with one sync. Gives the number of events.
fn log_and_fire(
    live: &mut LiveStream,
    turns: &[Receiver<Request>],
    storer: Sender<Unstored>,
) -> Result<u64, RunError> {
    let (mut taken, mut events) = (0, 0);
    while let Ok(first) = turns[taken % turns.len()].recv() {
        let more = (taken + 1..).map_while(|it| turns[it % turns.len()].try_recv().ok());
        let (reads, places): (Vec<_>, Vec<_>) = [first].into_iter().chain(more).unzip();
        taken += places.len();
        let work = reads.into_iter().map(|it| it.map(Work::Events)).collect::<Result<_, _>>()?;
        for receipt in live.commit(work, now())? {
            events += receipt.map_err(RunError::NotUnderstood)?.accepted;
        }
        // A storer that has gone has an error to tell.
        if storer.send((live.fire(now())?, places)).is_err() {
            break;
        }
    }
    Ok(events)
}

fn store_all(store: &Store, stream: u64, unstored: &Receiver<Unstored>) -> Result<(), RunError> {
    while let Ok(first) = unstored.recv() {
        let (fired, _places): (Vec<_>, Vec<_>) =
            [first].into_iter().chain(unstored.try_iter()).unzip();
        let all = fired.into_iter().flatten().reduce(|mut all, later| {
            all.matches.extend(later.matches);
            Fired { seal: later.seal, ..all }
        });
        all.map(|all| store.add_matches(stream, &all, now())).transpose()?;
    }
    Ok(())
}
