//! The transitions that take tokens, and the places where those wait.
//!
//! Each gets all of an epoch's tokens at once, and takes them an instant at a time: first the
//! tokens, then the deadlines. So it does not matter where epochs are cut.

mod chain;
mod cooldown;
mod group;
mod instants;
mod keyed;
mod pair;
mod room;
mod search;
mod sequence;
mod stateless;

pub use stateless::{Ending, fire_at_once, to_events, to_match};
use wayside_lang::net::{Action, Transition};
use wayside_model::time::{Duration, Time};

use crate::meter::Tab;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::token::Token;

/// The end of an epoch.
#[derive(Clone, Copy)]
pub struct Moment {
    pub seal: Time,
    pub is_last: bool,
}

impl Moment {
    /// The earliest `at` still to come.
    pub fn next(self) -> Time {
        self.seal + Duration(1)
    }
}

/// What may have cost a match.
#[derive(Default)]
pub struct Losses {
    /// Waiting tokens, by `max_pending`.
    pub dropped: u64,
    /// Searches that were too long.
    pub abandoned: u64,
}

pub enum State {
    Chain(chain::Chains),
    Sequence(sequence::Sequences),
    Pair(pair::Pairs),
    Group(group::Groups),
    Cooldown(cooldown::Cooldowns),
}

impl State {
    pub fn new(action: &Action) -> Option<State> {
        Some(match action {
            Action::Sequence(sequence) if sequence.is_chain => State::Chain(Default::default()),
            Action::Sequence(sequence) => State::Sequence(sequence::Sequences::new(sequence)),
            Action::Pair(_) => State::Pair(Default::default()),
            Action::Group(_) => State::Group(Default::default()),
            Action::Cooldown(..) => State::Cooldown(Default::default()),
            _ => return None,
        })
    }

    /// Empties `inputs`. Gives the tokens made.
    pub fn fire(
        &mut self,
        action: &Action,
        inputs: &mut [Vec<Token>],
        moment: Moment,
        tab: &mut Tab<'_>,
    ) -> (Vec<Token>, Losses) {
        let (mut made, mut losses) = (Vec::new(), Losses::default());
        match (self, action) {
            (State::Chain(it), Action::Sequence(plan)) => it.fire(plan, inputs, moment, &mut made),
            (State::Sequence(it), Action::Sequence(plan)) => {
                losses = it.fire(plan, inputs, moment, tab, &mut made)
            }
            (State::Pair(it), Action::Pair(plan)) => {
                losses.dropped = it.fire(plan, inputs, moment, tab, &mut made)
            }
            (State::Group(it), Action::Group(plan)) => {
                it.fire(plan, &mut inputs[0], moment, &mut made)
            }
            (State::Cooldown(it), Action::Cooldown(plan)) => {
                made = it.fire(plan, &mut inputs[0], moment)
            }
            _ => {}
        }
        (made, losses)
    }

    /// Roughly what it holds.
    pub fn bytes(&self) -> usize {
        match self {
            State::Chain(it) => it.progress.bytes(chain::Progress::bytes),
            State::Sequence(it) => it.rooms.bytes(sequence::Candidates::bytes),
            State::Pair(it) => it.rooms.bytes(room::Room::bytes),
            State::Group(it) => it.bytes(),
            State::Cooldown(it) => it.reported.bytes(|_| 0),
        }
    }

    /// Makes its next firing drop all that it no longer needs.
    pub fn hasten_sweep(&mut self) {
        match self {
            State::Chain(it) => it.progress.hasten_sweep(),
            State::Sequence(it) => it.rooms.hasten_sweep(),
            State::Pair(it) => it.rooms.hasten_sweep(),
            State::Group(_) => {}
            State::Cooldown(it) => it.reported.hasten_sweep(),
        }
    }

    pub fn save(&self, transition: &Transition, snapshot: &mut Snapshot) {
        match self {
            State::Chain(it) => it.progress.save(transition, snapshot),
            State::Sequence(it) => it.rooms.save(transition, snapshot),
            State::Pair(it) => it.rooms.save(transition, snapshot),
            State::Group(it) => it.save(transition, snapshot),
            State::Cooldown(it) => it.reported.save(transition, snapshot),
        }
    }

    pub fn load(
        &mut self,
        transition: &Transition,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        match (self, &transition.action) {
            (State::Chain(it), Action::Sequence(plan)) => {
                it.progress.load(transition, from).map(|()| it.rearm(plan))
            }
            (State::Sequence(it), Action::Sequence(plan)) => {
                it.rooms.load(transition, from).map(|()| it.rearm(plan, from.seal))
            }
            (State::Pair(it), _) => it.rooms.load(transition, from),
            (State::Group(it), _) => it.load(transition, from),
            (State::Cooldown(it), _) => it.reported.load(transition, from),
            _ => Ok(()),
        }
    }
}
