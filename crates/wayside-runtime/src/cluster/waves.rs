//! Puts the pieces that all the workers read back in the order of the input.
//!
//! In each wave a worker sends at most one piece of a file. Every worker hears of every piece, so all
//! give an event the same rank, and find the same seals and the same faults.

use std::collections::{BTreeMap, VecDeque};

use serde::{Deserialize, Serialize};
use wayside_model::batch::Batch;
use wayside_model::time::{Duration, Time};

use super::job::Seat;
use super::post::Post;
use super::reader::{Heading, Piece, Reader, deal, failed};
use super::source::{Ending, Mark, Position, Source, Task, Timer};
use crate::feed::{self, Feed, Live, Pulled};
use crate::intake::Intake;
use crate::sort::Sorter;
use crate::{RunError, Sequencer};

/// How many waves a worker stays ahead, so that the others need not wait, and may go when it is idle.
const LEADS: (u64, u64) = (2, 4);
/// The most pieces of one reader that wait for earlier ones.
const MOST_EARLY: usize = 16;

/// What one worker sends another in a wave.
#[derive(Default, Serialize, Deserialize)]
pub struct Wave {
    pieces: Vec<Piece>,
    wants_checkpoint: bool,
    /// On a stream, no more events end before this.
    horizon: Option<Time>,
    /// A stream's.
    ending: Option<Ending>,
}

pub enum Supply<'a> {
    Files(Box<Reader<'a>>),
    /// With how many pieces it has given.
    Stream(Live, u64),
    /// Worker 0 reads all there is.
    Nothing,
    /// The stream has ended.
    Ended,
}

pub struct Waves<'a> {
    seat: Seat<'a>,
    post: Post<Wave>,
    supply: Supply<'a>,
    timer: Timer,
    /// By input and number.
    early: BTreeMap<(usize, u64), Piece>,
    /// How many of its own pieces have not been taken.
    under_way: usize,
    mark: Mark,
    sequencer: Sequencer,
    /// If there is one it gets the events, and there are no epochs.
    pub sorter: Option<Sorter>,
    tasks: VecDeque<Task>,
    has_ended: bool,
}

impl<'a> Waves<'a> {
    /// `waiting` are this worker's events from before the mark's position that are not yet matched.
    pub fn new(
        seat: Seat<'a>,
        (post, supply): (Post<Wave>, Supply<'a>),
        (mark, waiting): (Mark, Option<Batch>),
        sorter: Option<Sorter>,
    ) -> Waves<'a> {
        let mut sequencer = Sequencer::new(Duration::ZERO);
        sequencer.advance_to(mark.horizon);
        // The shard has had that seal.
        sequencer.release();
        waiting.into_iter().for_each(|batch| sequencer.add(batch, &[]));
        let timer = if sorter.is_some() { Timer::new(None) } else { seat.timer() };
        let (early, under_way, tasks, has_ended) = Default::default();
        Waves {
            seat,
            post,
            supply,
            timer,
            early,
            under_way,
            mark,
            sequencer,
            sorter,
            tasks,
            has_ended,
        }
    }

    /// Worker 0 judges the lateness of a stream as one process does, and deals what is certain.
    fn read_stream(&mut self, intake: &mut Intake<'_>, waves: &mut [Wave]) -> bool {
        let Supply::Stream(live, number) = &mut self.supply else { return false };
        let piece = match live.pull() {
            Ok(Pulled::NothingYet) => return false,
            pulled => pulled.map(Pulled::decode),
        };
        let mut ending = match piece {
            Ok(feed::Piece::End) => Some(Ending::Finished),
            Ok(feed::Piece::Stop) => Some(Ending::Stopped),
            _ => None,
        };
        let epoch = piece.and_then(|piece| intake.take(piece));
        let epoch = epoch.inspect_err(|error| ending = Some(failed(error))).ok().flatten();
        for slice in epoch.iter().flat_map(|epoch| &epoch.slices) {
            let heading = Heading { number: *number, ..Heading::default() };
            let pieces = deal((&slice.batch, slice.rows.clone()), heading, waves.len(), None);
            waves.iter_mut().zip(pieces).for_each(|(wave, piece)| wave.pieces.push(piece));
            (*number, self.under_way) = (*number + 1, self.under_way + 1);
        }
        let horizon = epoch.map(|it| it.seal + Duration((!it.is_last).into()));
        waves.iter_mut().for_each(|wave| (wave.horizon, wave.ending) = (horizon, ending.clone()));
        if ending.is_some() {
            self.supply = Supply::Ended;
        }
        true
    }

    fn take_wave(&mut self, waves: Vec<Wave>) -> Result<(), RunError> {
        let (mut wants_checkpoint, mut horizon, mut ending) = (false, None, None);
        for wave in waves {
            let keyed = |piece: Piece| ((piece.heading.input, piece.heading.number), piece);
            self.early.extend(wave.pieces.into_iter().map(keyed));
            wants_checkpoint |= wave.wants_checkpoint;
            (horizon, ending) = (horizon.or(wave.horizon), ending.or(wave.ending));
        }
        let mut fault = None;
        while fault.is_none()
            && let Some(piece) =
                self.early.remove(&(self.mark.position.input, self.mark.position.piece))
        {
            fault = self.take_piece(piece)?;
        }
        horizon.into_iter().for_each(|time| self.sequencer.advance_to(time));
        let is_all_read = self.mark.position.input == self.seat.job.outline.inputs;
        let ending = fault.or(ending).or(is_all_read.then_some(Ending::Finished));
        let epoch = match ending {
            Some(Ending::Finished) => self.sequencer.finish(),
            Some(Ending::OutOfOrder | Ending::Ragged) => None,
            _ => self.sequencer.release(),
        };
        self.tasks.extend(epoch.map(Task::Epoch));
        self.has_ended = ending.is_some();
        let checkpoint = || Task::Checkpoint(self.mark, self.sequencer.waiting());
        self.tasks.extend(ending.map(Task::End).or_else(|| wants_checkpoint.then(checkpoint)));
        Ok(())
    }

    fn take_piece(&mut self, piece: Piece) -> Result<Option<Ending>, RunError> {
        let (Piece { heading, events, whole, account }, at) = (piece, self.mark.position);
        self.under_way -= usize::from(heading.reader == self.seat.index);
        if heading.ending.is_some() {
            return Ok(heading.ending);
        }
        let batch = match whole {
            Some(batch) => {
                Batch { ranks: (at.events..at.events + heading.events).collect(), ..*batch }
            }
            None => events.unpack(&self.seat.job.plan.layout(), at.events),
        };
        if let Some(sorter) = &mut self.sorter {
            sorter.add(batch)?;
        } else if let Some((first, last)) = heading.span {
            if heading.is_unsorted || first < self.mark.horizon {
                return Ok(Some(Ending::OutOfOrder));
            }
            self.mark.horizon = last;
            self.sequencer.advance_to(last);
            self.sequencer.add(batch, &[]);
        }
        self.tasks.extend(account.map(|mut account| {
            account.lines = at.lines;
            Task::Account(account)
        }));
        let events = at.events + heading.events;
        self.mark.position = match heading.is_last {
            true => Position { input: at.input + 1, piece: 0, lines: 0, events },
            false => {
                Position { piece: at.piece + 1, lines: at.lines + heading.lines, events, ..at }
            }
        };
        Ok(None)
    }
}

impl Source for Waves<'_> {
    fn read(&mut self, is_idle: bool, intake: Option<&mut Intake<'_>>) -> bool {
        if self.has_ended || self.post.lead() >= if is_idle { LEADS.1 } else { LEADS.0 } {
            return false;
        }
        let mut waves = Vec::from_iter((0..self.seat.workers).map(|_| Wave::default()));
        if let (Supply::Stream(..) | Supply::Ended, Some(intake)) = (&self.supply, intake)
            && !self.read_stream(intake, &mut waves)
        {
            return false;
        }
        if let Supply::Files(reader) = &mut self.supply
            && self.under_way < MOST_EARLY
            && let Some(pieces) = reader.next()
        {
            waves.iter_mut().zip(pieces).for_each(|(wave, piece)| wave.pieces.push(piece));
            self.under_way += 1;
        }
        let wants_checkpoint = self.timer.rings();
        for (worker, wave) in waves.into_iter().enumerate() {
            let has_news = wave.horizon.is_some() || wave.ending.is_some();
            if wants_checkpoint || has_news || !wave.pieces.is_empty() {
                self.post.send(worker, Wave { wants_checkpoint, ..wave });
            }
        }
        self.post.end_turn();
        true
    }

    fn next(&mut self) -> Result<Option<Task>, RunError> {
        while self.tasks.is_empty()
            && let Some(waves) = self.post.take()?
        {
            self.take_wave(waves)?;
        }
        Ok(self.tasks.pop_front())
    }
}
