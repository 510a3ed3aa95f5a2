//! State for each key, and deadlines for it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use wayside_lang::net::Transition;
use wayside_model::matches::Binding;
use wayside_model::time::Time;

use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::token::key_group;

/// A sweep waits for this many tokens for each that it left.
const SWEEP_COST: usize = 4;

pub struct Keyed<S> {
    pub map: HashMap<Binding, S>,
    /// The tokens to take before the next sweep.
    credit: usize,
}

impl<S> Default for Keyed<S> {
    fn default() -> Self {
        Keyed { map: HashMap::default(), credit: 0 }
    }
}

impl<S: Serialize + DeserializeOwned> Keyed<S> {
    /// Frees what is no longer needed, but only as often as `taken` tokens pay for. `tidy` gives
    /// the size of what it left, and must remove nothing that could still affect a match.
    pub fn sweep(&mut self, taken: usize, mut tidy: impl FnMut(&mut S) -> usize) {
        self.credit = self.credit.saturating_sub(taken.max(1));
        if self.credit == 0 {
            self.map.retain(|_, state| {
                let size = tidy(state);
                self.credit += SWEEP_COST * size;
                size > 0
            });
            self.map.shrink_to(4 * self.map.len() + 16);
        }
    }

    pub fn hasten_sweep(&mut self) {
        self.credit = 0;
    }

    /// `beyond` gives what a state holds outside itself.
    pub fn bytes(&self, beyond: impl Fn(&S) -> usize) -> usize {
        self.map.values().map(|state| size_of::<(Binding, S)>() + beyond(state)).sum()
    }

    pub fn save(&self, transition: &Transition, snapshot: &mut Snapshot) {
        for (key, state) in &self.map {
            snapshot.put(transition.id, key_group(transition.home, key), &(key, state));
        }
    }

    pub fn load(
        &mut self,
        transition: &Transition,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        self.map.extend(from.of::<(Binding, S)>(transition.id)?);
        Ok(())
    }
}

#[derive(Default)]
pub struct Deadlines(BinaryHeap<Reverse<(Time, Binding)>>);

impl Deadlines {
    pub fn set(&mut self, time: Time, key: Binding) {
        self.0.push(Reverse((time, key)));
    }

    pub fn next(&self) -> Option<Time> {
        self.0.peek().map(|first| first.0.0)
    }

    /// The earliest, if it is no later than `time`.
    pub fn take_due(&mut self, time: Time) -> Option<(Time, Binding)> {
        self.next().filter(|&next| next <= time).and_then(|_| self.0.pop()).map(|first| first.0)
    }
}
