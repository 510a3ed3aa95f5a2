//! A match of a pattern, which keeps every one of its events.

use wayside_lang::term::StepId;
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
}

/// Equal for matches that are the same.
pub type Identity = (Binding, Stamp, Time, Vec<Turn>);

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
        Found {
            binding: ids.map(|(a, b)| a.clone().or(b.clone())).collect(),
            stamp: self.stamp.hull(next.stamp),
            at: self.at.max(next.at),
            location: later.location.clone(),
            last: later.last,
            parts: Vec::new(),
            events: [&self.events[..], &next.events].concat(),
        }
    }

    pub fn identity(&self) -> Identity {
        let mut turns: Vec<Turn> = self.events.iter().map(|(_, event)| event.turn()).collect();
        turns.sort();
        (self.binding.clone(), self.stamp, self.at, turns)
    }
}
