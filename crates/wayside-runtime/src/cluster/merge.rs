//! Cuts epochs when each worker has sorted its own events: all say how far they have come, and the
//! least of those is sealed.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use wayside_engine::EARLY_EVENTS;
use wayside_model::batch::Batch;
use wayside_model::time::{Duration, Time};

use super::job::Seat;
use super::post::Post;
use super::source::{Ending, Mark, Source, Task, Timer};
use crate::intake::Intake;
use crate::sort::Sorted;
use crate::{RunError, Sequencer};

/// About how many events a worker has in an epoch.
const EVENTS_AT_A_TIME: u64 = 16_384;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Offer {
    /// Only in the first turn: the ends and ranks of its first events.
    first: Vec<(Time, u64)>,
    newest: Time,
    has_more: bool,
    /// So far.
    events: u64,
    wants_checkpoint: bool,
}

pub struct Merge<'a> {
    seat: Seat<'a>,
    post: Post<Offer>,
    sorted: Sorted,
    timer: Timer,
    /// Until the first turn has ranked them.
    unranked: Vec<Batch>,
    /// The first events of all the workers. The engine knows them by their low ranks.
    first: Option<Vec<(Time, u64)>>,
    own: Offer,
    /// How many of its events have been in an epoch.
    released: u64,
    horizon: Time,
    sequencer: Sequencer,
    tasks: VecDeque<Task>,
}

impl<'a> Merge<'a> {
    /// The events before `horizon` have been matched already.
    pub fn new(seat: Seat<'a>, post: Post<Offer>, sorted: Sorted, horizon: Time) -> Merge<'a> {
        let mut sequencer = Sequencer::new(Duration::ZERO);
        sequencer.advance_to(horizon);
        sequencer.release();
        let own = Offer { newest: Time::MIN, has_more: true, ..Offer::default() };
        let ((unranked, first, released, tasks), timer) = (Default::default(), seat.timer());
        Merge {
            seat,
            post,
            sorted,
            timer,
            unranked,
            first,
            own,
            released,
            horizon,
            sequencer,
            tasks,
        }
    }

    fn add(&mut self, mut batch: Batch) {
        let Some(first) = &self.first else { return self.unranked.push(batch) };
        for (rank, &end) in batch.ranks.iter_mut().zip(&batch.ends) {
            let early = first.last().filter(|last| end <= last.0);
            let early = early.and_then(|_| first.binary_search(&(end, *rank)).ok());
            *rank = early.map_or(*rank + EARLY_EVENTS, |index| index as u64);
        }
        let matched = Vec::from_iter(0..batch.ends.partition_point(|&end| end < self.horizon));
        self.released += matched.len() as u64;
        self.sequencer.add(batch, &matched);
    }

    fn offer(&mut self) -> Result<(), RunError> {
        let is_short = |it: &Merge<'_>| {
            let is_stuck = it.first.is_some() && it.own.newest <= it.horizon;
            is_stuck || it.own.events - it.released < EVENTS_AT_A_TIME
        };
        while self.own.has_more && is_short(self) {
            let batch = self.sorted.next_batch()?;
            self.own.has_more = batch.is_some();
            if let Some(batch) = batch {
                self.own.events += batch.len() as u64;
                self.own.newest = batch.ends.last().copied().unwrap_or(self.own.newest);
                self.add(batch);
            }
        }
        let turns = self.unranked.iter().flat_map(|it| it.ends.iter().zip(&it.ranks));
        let first = turns.take(EARLY_EVENTS as usize).map(|(end, rank)| (*end, *rank)).collect();
        let offer = Offer { first, wants_checkpoint: self.timer.rings(), ..self.own };
        (0..self.seat.workers).for_each(|worker| self.post.send(worker, offer.clone()));
        self.post.end_turn();
        Ok(())
    }

    fn take(&mut self, offers: &[Offer]) {
        if self.first.is_none() {
            let mut first = Vec::from_iter(offers.iter().flat_map(|it| it.first.iter().copied()));
            first.sort_unstable();
            first.truncate(EARLY_EVENTS as usize);
            self.first = Some(first);
            std::mem::take(&mut self.unranked).into_iter().for_each(|batch| self.add(batch));
        }
        let least = offers.iter().filter(|it| it.has_more).map(|it| it.newest).min();
        let newest = || offers.iter().map(|it| it.newest).fold(Time::MIN, Time::max);
        self.horizon = self.horizon.max(least.unwrap_or_else(newest));
        self.sequencer.advance_to(self.horizon);
        let epoch =
            if least.is_some() { self.sequencer.release() } else { self.sequencer.finish() };
        let slices = epoch.iter().flat_map(|epoch| &epoch.slices);
        self.released += slices.map(|it| it.rows.len() as u64).sum::<u64>();
        self.tasks.push_back(Task::Progress(offers.iter().map(|it| it.events).sum()));
        self.tasks.extend(epoch.map(Task::Epoch));
        if least.is_none() {
            self.tasks.push_back(Task::End(Ending::Finished));
        } else if offers.iter().any(|it| it.wants_checkpoint) {
            // A run that resumes reads and sorts again, so no events need be kept.
            let mark = Mark { horizon: self.horizon, ..Mark::default() };
            self.tasks.push_back(Task::Checkpoint(mark, Vec::new()));
        }
    }
}

impl Source for Merge<'_> {
    fn read(&mut self, _: bool, _: Option<&mut Intake<'_>>) -> bool {
        false
    }

    fn next(&mut self) -> Result<Option<Task>, RunError> {
        if self.tasks.is_empty() {
            if self.post.lead() == 0 {
                self.offer()?;
            }
            self.post.take()?.into_iter().for_each(|offers| self.take(&offers));
        }
        Ok(self.tasks.pop_front())
    }
}
