//! Sequences in general: tokens wait in lists, and are searched when a combination may be complete.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wayside_lang::net::Sequence;
use wayside_model::matches::Binding;
use wayside_model::time::{Stamp, Time};

use super::instants::Instants;
use super::keyed::{Deadlines, Keyed};
use super::room::Room;
use super::search::{Route, best_combinations};
use super::{Losses, Moment};
use crate::meter::Tab;
use crate::token::{Signal, Token};

/// The match last reported for a binding, which later first steps must follow.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Floor {
    pub stamp: Stamp,
    pub at: Time,
}

#[derive(Serialize, Deserialize)]
pub struct Candidates {
    pub room: Room,
    pub floors: BTreeMap<Binding, Floor>,
}

pub struct Sequences {
    pub rooms: Keyed<Candidates>,
    route: Route,
    deadlines: Deadlines,
}

impl Sequences {
    pub fn new(plan: &Sequence) -> Sequences {
        Sequences {
            rooms: Keyed::default(),
            route: Route::new(plan),
            deadlines: Deadlines::default(),
        }
    }

    pub fn fire(
        &mut self,
        plan: &Sequence,
        inputs: &mut [Vec<Token>],
        moment: Moment,
        tab: &mut Tab<'_>,
        made: &mut Vec<Token>,
    ) -> Losses {
        let waiting = &plan.waiting;
        // Each key to search, and whether an old last step could do.
        let mut due: Vec<(Binding, bool)> = Vec::new();
        let (mut closed, mut losses) = (Vec::new(), Losses::default());
        let mut instants = Instants::new(inputs);
        while let Some(now) = instants
            .next()
            .into_iter()
            .chain(self.deadlines.next().filter(|&it| it <= moment.seal))
            .min()
        {
            for port in 0..plan.parts.len() {
                for token in instants.take(port, now) {
                    match token.signal {
                        Signal::Closed => closed.push(token),
                        _ => losses.dropped += self.admit(plan, port, token, &mut due),
                    }
                }
            }
            due.extend(
                std::iter::from_fn(|| self.deadlines.take_due(now)).map(|(_, key)| (key, true)),
            );
            due.sort_unstable_by(|a, b| b.cmp(a));
            due.dedup_by(|a, b| a.0 == b.0);
            for (key, is_wide) in due.drain(..) {
                if let Some(candidates) = self.rooms.map.get_mut(&key) {
                    let gave_up = candidates.report(plan, &self.route, now, is_wide, tab, made);
                    losses.abandoned += u64::from(gave_up);
                    if !tab.spend(1) {
                        return losses;
                    }
                }
            }
            for token in closed.drain(..) {
                self.rooms
                    .map
                    .entry(token.key(&waiting.key))
                    .and_modify(|it| it.room.close(token.stamp.start));
            }
        }
        self.rooms.sweep(instants.count, |candidates| candidates.tidy(plan, moment.next()));
        losses
    }

    fn admit(
        &mut self,
        plan: &Sequence,
        port: usize,
        token: Token,
        due: &mut Vec<(Binding, bool)>,
    ) -> u64 {
        let (waiting, now, key) = (&plan.waiting, token.at, token.key(&plan.waiting.key));
        // A prompt first step that this could follow would be here already.
        let needs_first = port > 0
            && plan.parts[0].is_prompt
            && token.signal == Signal::Match
            && token.stamp.end <= now;
        let room = match self.rooms.map.get_mut(&key) {
            Some(candidates) => &mut candidates.room,
            None if needs_first => return 0,
            None => {
                let fresh = Candidates { room: Room::new(waiting), floors: BTreeMap::new() };
                &mut self.rooms.map.entry(key.clone()).or_insert(fresh).room
            }
        };
        room.prune(waiting, now);
        if token.signal == Signal::Opened {
            room.open(token.stamp.start);
            return 0;
        }
        if needs_first && room.lists[0].is_empty() {
            return 0;
        }
        let deadline = token.stamp.end + plan.within;
        if port == 0 && self.route.ends_in_no && deadline >= now {
            self.deadlines.set(deadline, key.clone());
        }
        if port == self.route.last() || !(plan.parts[port].is_no || plan.parts[port].is_prompt) {
            due.push((key, port != self.route.last()));
        }
        room.insert(waiting, port, token)
    }

    pub fn rearm(&mut self, plan: &Sequence, seal: Time) {
        for (key, candidates) in self.rooms.map.iter().filter(|_| self.route.ends_in_no) {
            let deadlines =
                candidates.room.lists[0].iter().map(|first| first.stamp.end + plan.within);
            deadlines
                .filter(|&it| it > seal)
                .for_each(|deadline| self.deadlines.set(deadline, key.clone()));
        }
    }
}

impl Candidates {
    pub fn bytes(&self) -> usize {
        self.room.bytes() + self.floors.len() * size_of::<(Binding, Floor)>()
    }

    /// Says whether it gave up.
    fn report(
        &mut self,
        plan: &Sequence,
        route: &Route,
        now: Time,
        is_wide: bool,
        tab: &mut Tab<'_>,
        made: &mut Vec<Token>,
    ) -> bool {
        self.room.prune(&plan.waiting, now);
        loop {
            let (found, gave_up) = best_combinations(plan, route, self, now, is_wide, tab);
            // With late tokens, a second combination at this instant may follow the first.
            let is_done = found.is_empty() || route.is_prompt;
            for token in found {
                self.floors.insert(token.binding.clone(), Floor { stamp: token.stamp, at: now });
                made.push(token);
            }
            if is_done || gave_up {
                return gave_up;
            }
        }
    }

    fn tidy(&mut self, plan: &Sequence, now: Time) -> usize {
        self.room.prune(&plan.waiting, now);
        let starts = self.room.lists[0].iter().map(|first| first.stamp.start);
        let earliest = starts.chain([self.room.earliest_open(), now - plan.first_notice]).min();
        self.floors.retain(|_, floor| {
            now <= floor.at + plan.waiting.forget && earliest <= Some(floor.stamp.end)
        });
        self.room.size() + self.floors.len()
    }
}
