//! A match of some part of a pattern, on its way through the net.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use wayside_lang::expr::Expr;
use wayside_lang::net::{Held, Home};
use wayside_lang::term::{Fold, Var};
use wayside_model::hash::{KeyGroup, hash_bytes};
use wayside_model::location::Location;
use wayside_model::matches::{Binding, Turn, identity};
use wayside_model::time::{Stamp, Time};
use wayside_model::value::ValueRef;

use crate::tally::Tally;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Signal {
    Match,
    /// An episode with this start is under way.
    Opened,
    /// It no longer is, whether or not it matched.
    Closed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    pub signal: Signal,
    pub stamp: Stamp,
    pub at: Time,
    pub last: Turn,
    /// A hash of its events.
    pub digest: u64,
    pub binding: Binding,
    pub location: Location,
    /// Those past the end are empty.
    pub slots: Vec<Tally>,
    /// For a complex event, the last event of each part.
    pub parts: Box<[Turn]>,
}

impl Token {
    /// Roughly.
    pub fn bytes(&self) -> usize {
        size_of::<Token>() + self.slots.iter().map(Tally::bytes).sum::<usize>()
    }

    /// Takes in a later part of the same match. Their bindings must agree.
    pub fn absorb(&mut self, later: &Token) {
        self.stamp = self.stamp.hull(later.stamp);
        self.at = self.at.max(later.at);
        self.digest = self.digest.wrapping_add(later.digest);
        if later.last >= self.last {
            (self.last, self.location) = (later.last, later.location.clone());
        }
        for (id, other) in self.binding.iter_mut().zip(&later.binding) {
            if id.is_none() {
                id.clone_from(other);
            }
        }
        if self.slots.len() < later.slots.len() {
            self.slots.resize(later.slots.len(), Tally::Empty);
        }
        self.slots.iter_mut().zip(&later.slots).for_each(|(slot, other)| slot.merge(other));
        self.parts = Box::default();
    }

    pub fn signal(&self, signal: Signal, at: Time) -> Token {
        let (binding, location) = (self.binding.clone(), Location::Missing);
        Token { signal, at, binding, location, slots: Vec::new(), parts: Box::default(), ..*self }
    }

    pub fn identity(&self) -> u64 {
        identity(&self.binding, self.stamp, self.at, self.digest)
    }

    pub fn parts_or_last(&self) -> &[Turn] {
        if self.parts.is_empty() { std::slice::from_ref(&self.last) } else { &self.parts }
    }

    /// The order in which tokens are taken, whichever shard made them.
    pub fn order(&self, other: &Token) -> Ordering {
        self.order_with(self.binding.len(), other)
    }

    /// The same, where only so many positions are variables and the rest are a group's values.
    pub fn order_with(&self, variables: usize, other: &Token) -> Ordering {
        let when = (self.at, self.last).cmp(&(other.at, other.last));
        when.then_with(|| self.line_order(variables, other))
    }

    /// The order of the output, among tokens with the same `at`.
    pub fn line_order(&self, variables: usize, other: &Token) -> Ordering {
        let [ours, theirs] = [self, other].map(|it| it.binding.iter().take(variables).flatten());
        ours.cmp(theirs).then_with(|| self.line_key().cmp(&other.line_key()))
    }

    /// The order of the output, among tokens with the same `at` and subjects.
    pub fn line_key(&self) -> impl Ord {
        (self.stamp, &self.binding, self.parts_or_last(), self.digest, self.signal as u8)
    }

    /// Its binding with only these positions filled.
    pub fn key(&self, positions: &[usize]) -> Binding {
        let keep = |(position, id): (usize, &Option<_>)| {
            if positions.contains(&position) { id.clone() } else { None }
        };
        self.binding.iter().enumerate().map(keep).collect()
    }

    pub fn evaluate<'a>(&'a self, expr: &'a Expr<Held>) -> ValueRef<'a> {
        evaluate(expr, &self.binding, self.stamp, |slot, fold| {
            self.slots.get(slot).unwrap_or(&Tally::Empty).value(fold)
        })
    }
}

pub fn evaluate<'a>(
    expr: &'a Expr<Held>,
    binding: &'a Binding,
    stamp: Stamp,
    slot: impl Fn(usize, Fold) -> ValueRef<'a>,
) -> ValueRef<'a> {
    expr.evaluate(&|held| match held {
        Held::Slot(index, fold) => slot(*index, *fold),
        Held::Subject(var) => binding[*var].as_deref().map_or(ValueRef::Missing, ValueRef::Text),
        Held::Property(property) => {
            let zone = binding[property.var].as_ref().and_then(|id| property.layer.find(id));
            zone.map_or(ValueRef::Missing, |zone| {
                ValueRef::text(&property.layer.zones[zone as usize].properties[property.index])
            })
        }
        Held::Duration => ValueRef::number((stamp.end - stamp.start).seconds()),
    })
}

pub fn agree(a: &Binding, b: &Binding) -> bool {
    a.iter().zip(b).all(|(a, b)| a.is_none() || b.is_none() || a == b)
}

/// The two bindings as one, if they agree and keep apart what must be.
pub fn unite(a: &Binding, b: &Binding, apart: &[(Var, Var)]) -> Option<Binding> {
    let id = |var: Var| a[var].as_ref().or(b[var].as_ref());
    let fits = agree(a, b) && apart.iter().all(|&(x, y)| id(x).is_none() || id(x) != id(y));
    fits.then(|| (0..a.len()).map(|var| id(var).cloned()).collect())
}

/// The same group as the agent's own state, when the key is an agent.
pub fn key_group(home: Home, binding: &Binding) -> KeyGroup {
    let id = match home {
        Home::Key(position) => binding[position].as_ref(),
        Home::Lesser(a, b) => binding[a].as_ref().min(binding[b].as_ref()),
        Home::One => None,
    };
    KeyGroup::of(id.map_or(0, |id| hash_bytes(id.as_bytes())))
}
