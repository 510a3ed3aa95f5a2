//! The waiting places of one key of a sequence or a complex event.
//!
//! Invariant: each list is sorted by end, then start, then input order. A token is dropped early
//! only by `max_pending`, and only after every token that is of no more use has gone, so that
//! sweeps cannot change which.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use wayside_lang::net::{Stay, Waiting};
use wayside_model::time::Time;

use crate::token::Token;

#[derive(Serialize, Deserialize)]
pub struct Room {
    /// One for each input.
    pub lists: Vec<VecDeque<Token>>,
    /// The starts of the episodes under way, sorted.
    open: Vec<Time>,
}

impl Room {
    pub fn new(plan: &Waiting) -> Room {
        Room { lists: vec![VecDeque::new(); plan.stays.len()], open: Vec::new() }
    }

    pub fn size(&self) -> usize {
        self.open.len() + self.lists.iter().map(VecDeque::len).sum::<usize>()
    }

    pub fn bytes(&self) -> usize {
        let room: usize = self.lists.iter().map(|it| it.capacity() - it.len()).sum();
        room * size_of::<Token>() + self.lists.iter().flatten().map(Token::bytes).sum::<usize>()
    }

    pub fn earliest_open(&self) -> Time {
        self.open.first().copied().unwrap_or(Time::MAX)
    }

    pub fn open(&mut self, start: Time) {
        self.open.insert(self.open.partition_point(|&it| it <= start), start);
    }

    pub fn close(&mut self, start: Time) {
        if let Ok(index) = self.open.binary_search(&start) {
            self.open.remove(index);
        }
    }

    /// Drops the oldest tokens that nothing from `now` on can use.
    pub fn prune(&mut self, plan: &Waiting, now: Time) {
        let open = self.earliest_open();
        for (list, &stay) in self.lists.iter_mut().zip(&plan.stays) {
            while list.front().is_some_and(|token| !is_needed(token, plan, stay, open, now)) {
                list.pop_front();
            }
        }
    }

    /// Gives how many tokens had to make way.
    pub fn insert(&mut self, plan: &Waiting, port: usize, token: Token) -> u64 {
        let (now, open, list) = (token.at, self.earliest_open(), &mut self.lists[port]);
        let is_later = |it: &Token| {
            (it.stamp.end, it.stamp.start, it.last, &it.parts)
                > (token.stamp.end, token.stamp.start, token.last, &token.parts)
        };
        match list.back().is_some_and(is_later) {
            true => list.insert(list.partition_point(|it| !is_later(it)), token),
            false => list.push_back(token),
        }
        // Only a token that came late can hide forgotten ones behind it.
        if list.len() > plan.max_pending && list.front().is_some_and(|it| it.at > it.stamp.end) {
            list.retain(|it| is_needed(it, plan, plan.stays[port], open, now));
        }
        u64::from(list.len() > plan.max_pending && list.pop_front().is_some())
    }
}

fn is_needed(token: &Token, plan: &Waiting, stay: Stay, earliest_open: Time, now: Time) -> bool {
    let is_awaited = stay.for_episodes.is_some_and(|gap| earliest_open <= token.stamp.end + gap);
    // One that came late must still see out its own instant, at whose end it is searched.
    let stays_until = token.at.max(token.stamp.end + stay.at_least);
    now <= token.at + plan.forget && (now <= stays_until || is_awaited)
}
