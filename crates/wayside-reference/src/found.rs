//! A match of a pattern, which keeps every one of its events.

use std::collections::BTreeSet;

use wayside_lang::term::{Ending, StepId};
use wayside_model::location::Location;
use wayside_model::matches::{Binding, Turn};
use wayside_model::time::{Stamp, Time};

use crate::track::Sighting;

#[derive(Clone)]
pub struct Found<'a> {
    pub binding: Binding,
    pub stamp: Stamp,
    pub at: Time,
    pub location: Location,
    pub last: Turn,
    /// The last event of each part of a complex event, sorted.
    pub parts: Vec<Turn>,
    /// An event that serves two steps is here twice.
    pub events: Vec<(StepId, Sighting<'a>)>,
    /// Why each of its episodes ended.
    pub endings: Vec<(StepId, Ending)>,
    /// What it is made of, sorted.
    pub pieces: Vec<Piece>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Piece {
    Event(Turn),
    /// The parts of a complex event, in either order.
    Pair(BTreeSet<Identity>),
}

/// Equal for matches that are the same.
pub type Identity = (Binding, Stamp, Time, Vec<Piece>);

impl<'a> Found<'a> {
    pub fn of_event(step: StepId, event: Sighting<'a>, binding: Binding) -> Found<'a> {
        Found {
            binding,
            stamp: event.event().stamp,
            at: event.time(),
            location: event.event().location.clone(),
            last: event.turn(),
            parts: Vec::new(),
            events: vec![(step, event)],
            endings: Vec::new(),
            pieces: vec![Piece::Event(event.turn())],
        }
    }

    /// The event of a base event, or the last of a run.
    pub fn event(&self) -> Sighting<'a> {
        self.events[self.events.len() - 1].1
    }

    /// Whether they give the same id to each variable that both bind.
    pub fn agrees_with(&self, other: &Found) -> bool {
        self.binding.iter().zip(&other.binding).all(|(a, b)| a.is_none() || b.is_none() || a == b)
    }

    /// The match made of this one and the part written after it.
    pub fn joined(&self, next: &Found<'a>) -> Found<'a> {
        let ids = self.binding.iter().zip(&next.binding);
        let later = if next.last >= self.last { next } else { self };
        let mut pieces = [&self.pieces[..], &next.pieces].concat();
        pieces.sort();
        Found {
            binding: ids.map(|(a, b)| a.clone().or(b.clone())).collect(),
            stamp: self.stamp.hull(next.stamp),
            at: self.at.max(next.at),
            location: later.location.clone(),
            last: later.last,
            parts: Vec::new(),
            events: [&self.events[..], &next.events].concat(),
            endings: [&self.endings[..], &next.endings].concat(),
            pieces,
        }
    }

    pub fn identity(&self) -> Identity {
        (self.binding.clone(), self.stamp, self.at, self.pieces.clone())
    }
}
