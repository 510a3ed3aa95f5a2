//! Sequences of instants with no condition across steps, which need only one token for each step.
//!
//! Before a last step, the latest token is best, since its first step is the latest too. Before a
//! final `no` the earliest is, since it is due first and its match then shuts out the others.
//! Inputs are taken from the last to the first, so a token never meets one of its own instant.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use wayside_lang::net::Sequence;
use wayside_model::time::Time;
use wayside_model::vectors::prefetch;

use super::Moment;
use super::instants::Instants;
use super::keyed::{Deadlines, Keyed};
use crate::token::Token;

/// With more keys than stay in the cache, it pays to look several up before changing any.
const CACHED_KEYS: usize = 1024;
const FETCHED_AT_ONCE: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct Progress {
    /// For each step that waits, the best match of the steps up to it.
    best: SmallVec<[Option<Token>; 1]>,
    matched_at: Option<Time>,
    /// One deadline is enough: when it comes early, it is set again.
    #[serde(skip)]
    is_armed: bool,
}

impl Progress {
    pub fn bytes(&self) -> usize {
        self.best.iter().flatten().map(Token::bytes).sum()
    }
}

#[derive(Default)]
pub struct Chains {
    pub progress: Keyed<Progress>,
    deadlines: Deadlines,
}

fn ends_in_no(plan: &Sequence) -> bool {
    plan.parts.last().is_some_and(|part| part.is_no)
}

impl Chains {
    pub fn fire(
        &mut self,
        plan: &Sequence,
        inputs: &mut [Vec<Token>],
        moment: Moment,
        made: &mut Vec<Token>,
    ) {
        let steps = plan.parts.iter().filter(|part| !part.is_no).count();
        let mut instants = Instants::new(inputs);
        while let Some(now) = instants.next() {
            self.expire(plan, now.just_before(), made);
            let mut before = steps;
            for (port, part) in plan.parts.iter().enumerate().rev() {
                before -= usize::from(!part.is_no);
                let first_made = made.len();
                for taken in 0.. {
                    if taken % FETCHED_AT_ONCE == 0 && self.progress.map.len() > CACHED_KEYS {
                        let coming = instants
                            .coming(port)
                            .iter()
                            .take(FETCHED_AT_ONCE)
                            .take_while(|it| it.at == now);
                        coming.for_each(|token| prefetch(self.progress.map.get(&token.binding)));
                    }
                    let Some(token) = instants.take(port, now).next() else { break };
                    if part.is_no {
                        if let Some(progress) =
                            self.progress.map.get_mut(&token.key(&plan.waiting.key))
                        {
                            progress.best[before - 1] = None;
                        }
                    } else if before == 0 {
                        self.begin(plan, token, steps);
                    } else if let Some(progress) = self.progress.map.get_mut(&token.binding) {
                        progress.extend(plan, before, &token, made);
                    }
                }
                self.conclude(now, first_made, made);
            }
        }
        self.expire(plan, moment.seal, made);
        self.progress.sweep(instants.count, |progress| {
            let is_alive = |best: &Token| best.stamp.start + plan.within >= moment.next();
            usize::from(progress.is_armed || progress.best.iter().flatten().any(is_alive))
        });
    }

    fn begin(&mut self, plan: &Sequence, token: Token, steps: usize) {
        let progress = match self.progress.map.get_mut(&token.binding) {
            Some(progress) => progress,
            None => {
                let best = std::iter::repeat_n(None, steps.max(2) - 1).collect();
                self.progress
                    .map
                    .entry(token.binding.clone())
                    .or_insert(Progress { best, ..Progress::default() })
            }
        };
        if ends_in_no(plan) {
            if progress.best[0].as_ref().is_some_and(|earlier| earlier.at < token.at) {
                return;
            }
            if !std::mem::replace(&mut progress.is_armed, true) {
                self.deadlines.set(token.at + plan.within, token.binding.clone());
            }
        }
        if progress.matched_at != Some(token.at) {
            progress.best[0] = Some(token);
        }
    }

    /// Keeps the last of this instant's matches for each key, and starts that key afresh.
    fn conclude(&mut self, now: Time, first: usize, made: &mut Vec<Token>) {
        for token in made.split_off(first).into_iter().rev() {
            if let Some(progress) = self.progress.map.get_mut(&token.binding)
                && progress.matched_at.replace(now) != Some(now)
            {
                progress.best.fill(None);
                made.push(token);
            }
        }
    }

    fn expire(&mut self, plan: &Sequence, until: Time, made: &mut Vec<Token>) {
        while let Some((time, key)) = self.deadlines.take_due(until) {
            let Some(progress) = self.progress.map.get_mut(&key) else { continue };
            if let Some(mut token) = progress.best[0].take_if(|it| it.at + plan.within == time) {
                (token.stamp.end, token.at, token.parts) = (time, time, Box::default());
                made.push(token);
            }
            match &progress.best[0] {
                Some(later) => self.deadlines.set(later.at + plan.within, key),
                None => progress.is_armed = false,
            }
        }
    }

    pub fn rearm(&mut self, plan: &Sequence) {
        for (key, progress) in self.progress.map.iter_mut().filter(|_| ends_in_no(plan)) {
            if let Some(token) = &progress.best[0] {
                self.deadlines.set(token.at + plan.within, key.clone());
                progress.is_armed = true;
            }
        }
    }
}

impl Progress {
    fn extend(&mut self, plan: &Sequence, step: usize, token: &Token, made: &mut Vec<Token>) {
        let is_in_time = |best: &&Token| best.stamp.start + plan.within >= token.at;
        let Some(mut longer) = self.best[step - 1].as_ref().filter(is_in_time).cloned() else {
            return;
        };
        longer.absorb(token);
        match self.best.get_mut(step) {
            Some(best) => *best = Some(longer),
            None => made.push(longer),
        }
    }
}
