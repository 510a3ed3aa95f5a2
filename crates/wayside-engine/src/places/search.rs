//! Finds, for each binding, the best combination that becomes certain at one instant.
//!
//! Steps are chosen from the last to the first, and each from its latest token back, so the first
//! combination found is the one that the language prefers among those with its end.

use std::collections::BTreeMap;

use foldhash::HashSet;
use wayside_lang::content_hash;
use wayside_lang::expr::Expr;
use wayside_lang::net::{Held, Sequence};
use wayside_model::matches::Binding;
use wayside_model::time::{Stamp, Time};

use super::sequence::Candidates;
use crate::meter::{TOKEN_STEPS, Tab};
use crate::tally::Tally;
use crate::token::{Token, agree, evaluate, unite};

/// A sum over many steps can make a search exponential, so one gives up after this many tries.
const TRIES_FOR_EACH_PENDING: usize = 10;
const FEWEST_TRIES: usize = 100_000;
const TRY_STEPS: usize = 40;

/// What the search needs to know about a sequence.
pub struct Route {
    /// The inputs that are not a `no`.
    steps: Vec<usize>,
    /// By input: the slots through which the steps from it on, the last aside, bear on those before
    /// it. A token need be tried only once for each of their values, which keeps most searches
    /// polynomial. `None` where a `no` looks across it.
    carried: Vec<Option<Vec<usize>>>,
    pub ends_in_no: bool,
    pub is_prompt: bool,
}

impl Route {
    pub fn new(plan: &Sequence) -> Route {
        let steps: Vec<usize> =
            (0..plan.parts.len()).filter(|&port| !plan.parts[port].is_no).collect();
        let last = steps[steps.len() - 1];
        let spans = |needs: &Vec<usize>, port| {
            needs.iter().any(|&it| it < port) && needs.iter().any(|&it| port < it && it < last)
        };
        let carried = |port: usize| {
            let conditions = plan
                .checks
                .iter()
                .filter(|check| spans(&check.needs, port))
                .map(|check| &check.condition);
            let slot =
                |leaf: &Held| if let Held::Slot(slot, _) = leaf { Some(*slot) } else { None };
            let is_crossed = plan.parts.iter().any(|part| spans(&part.needs, port));
            (!is_crossed).then(|| conditions.flat_map(Expr::leaves).filter_map(slot).collect())
        };
        Route {
            carried: (0..plan.parts.len()).map(carried).collect(),
            ends_in_no: last + 1 < plan.parts.len(),
            is_prompt: steps.iter().all(|&port| plan.parts[port].is_prompt),
            steps,
        }
    }

    pub fn last(&self) -> usize {
        self.steps[self.steps.len() - 1]
    }
}

struct Search<'a> {
    plan: &'a Sequence,
    route: &'a Route,
    candidates: &'a Candidates,
    now: Time,
    last: &'a Token,
    /// By input. Only those from the step at hand on are meaningful.
    chosen: Vec<Option<&'a Token>>,
    tried: HashSet<(usize, usize, Binding, bool, u128)>,
    /// How many more tokens it may try.
    budget: usize,
    /// With its end.
    best: BTreeMap<Binding, (Time, Vec<Option<&'a Token>>)>,
}

/// Unless `is_wide`, only a last step that has just come can complete one.
/// Also says whether it gave up before it had tried them all.
pub fn best_combinations(
    plan: &Sequence,
    route: &Route,
    candidates: &Candidates,
    now: Time,
    is_wide: bool,
    tab: &mut Tab<'_>,
) -> (Vec<Token>, bool) {
    let (port, lasts) = (route.last(), &candidates.room.lists[route.last()]);
    let Some(last) = lasts.back() else { return (Vec::new(), false) };
    let chosen = vec![None; plan.parts.len()];
    let mut search = Search {
        plan,
        route,
        candidates,
        now,
        last,
        chosen,
        tried: HashSet::default(),
        budget: plan.waiting.max_pending.saturating_mul(TRIES_FOR_EACH_PENDING).max(FEWEST_TRIES),
        best: BTreeMap::new(),
    };
    let budget = search.budget;
    let may_be_new =
        |token: &&Token| is_wide || !plan.parts[port].is_prompt || token.stamp.end >= now;
    for last in lasts.iter().rev().take_while(may_be_new).filter(|token| is_wide || token.at == now)
    {
        search.last = last;
        search.tried.clear();
        search.choose(route.steps.len() - 1, last, &last.binding, false);
    }
    tab.spend(TRY_STEPS * (budget - search.budget) + TOKEN_STEPS * search.best.len());
    let join = |(end, chosen): (Time, Vec<Option<&Token>>)| {
        let mut parts = chosen.into_iter().flatten();
        let mut whole = parts.next()?.clone();
        let start = whole.stamp.start;
        parts.for_each(|part| whole.absorb(part));
        (whole.stamp.start, whole.stamp.end, whole.at, whole.parts) =
            (start, end, now, Box::default());
        Some(whole)
    };
    (search.best.into_values().filter_map(join).collect(), search.budget == 0)
}

impl<'a> Search<'a> {
    /// Tries `token` for a step, given the binding that it makes with the steps after it.
    fn choose(&mut self, step: usize, token: &'a Token, binding: &Binding, has_new: bool) {
        let port = self.route.steps[step];
        let has_new = has_new || token.at == self.now;
        self.chosen[port] = Some(token);
        if self.now > token.at + self.plan.waiting.forget
            || self.is_settled(binding)
            || !self.passes(port, binding)
        {
            return;
        }
        match step {
            0 => self.complete(token, binding, has_new),
            _ => self.choose_before(step, token, binding, has_new),
        }
    }

    fn choose_before(&mut self, step: usize, next: &'a Token, binding: &Binding, has_new: bool) {
        let (port, next_port) = (self.route.steps[step - 1], self.route.steps[step]);
        let mut latest =
            if self.may_share(port, next_port) { next.stamp.end } else { next.stamp.start };
        let mut earliest = self.last.stamp.start - self.plan.within;
        if port == 0 && self.route.ends_in_no {
            latest = latest.min(self.now - self.plan.within);
            if !has_new && self.plan.parts[0].is_prompt {
                earliest = earliest.max(self.now - self.plan.within);
            }
        }
        if self.is_whole(binding) {
            earliest = earliest.max(self.floor(binding).map_or(Time::MIN, |floor| floor.end));
        }
        let list = &self.candidates.room.lists[port];
        for index in (0..list.partition_point(|it| it.stamp.end <= latest)).rev() {
            let token = &list[index];
            if token.stamp.end < earliest || self.is_settled(binding) || self.budget == 0 {
                break;
            }
            self.budget -= 1;
            if self.follows((next_port, next), (port, token))
                && let Some(united) = unite(binding, &token.binding, &self.plan.waiting.apart)
                && self.is_untried(port, index, &united, has_new, token)
            {
                self.choose(step - 1, token, &united, has_new);
            }
        }
    }

    /// A token counts as tried only once it has passed the tests against the steps after it.
    fn is_untried(
        &mut self,
        port: usize,
        index: usize,
        binding: &Binding,
        has_new: bool,
        token: &'a Token,
    ) -> bool {
        let Some(carried) = self.route.carried[port].as_ref().filter(|_| port > 0) else {
            return true;
        };
        self.chosen[port] = Some(token);
        let merged = |&slot: &usize| {
            let mut all = Tally::Empty;
            self.chosen[port..]
                .iter()
                .flatten()
                .filter_map(|it| it.slots.get(slot))
                .for_each(|it| all.merge(it));
            all.settle();
            all
        };
        let values = if carried.is_empty() {
            0
        } else {
            content_hash(&Vec::from_iter(carried.iter().map(merged)))
        };
        self.passes(port, binding)
            && self.tried.insert((port, index, binding.clone(), has_new, values))
    }

    fn complete(&mut self, first: &Token, binding: &Binding, has_new: bool) {
        let deadline = first.stamp.end + self.plan.within;
        let is_now = match self.route.ends_in_no {
            true => deadline == self.now || (has_new && deadline < self.now),
            false => has_new,
        };
        let end = self.end(first);
        if is_now
            && self.floor(binding).is_none_or(|floor| first.stamp.follows(floor))
            && self.best.get(binding).is_none_or(|(best, _)| end < *best)
        {
            self.best.insert(binding.clone(), (end, self.chosen.clone()));
        }
    }

    fn end(&self, first: &Token) -> Time {
        let deadline =
            if self.route.ends_in_no { first.stamp.end + self.plan.within } else { Time::MIN };
        self.last.stamp.end.max(deadline)
    }

    fn floor(&self, binding: &Binding) -> Option<Stamp> {
        let floor = self.candidates.floors.get(binding)?;
        (self.now <= floor.at + self.plan.waiting.forget).then_some(floor.stamp)
    }

    fn is_whole(&self, binding: &Binding) -> bool {
        binding.iter().flatten().count() == self.plan.variables
    }

    /// Whether nothing further back can beat what was found for this binding.
    fn is_settled(&self, binding: &Binding) -> bool {
        let least = if self.route.is_prompt {
            self.last.stamp.end.max(self.now)
        } else {
            self.last.stamp.end
        };
        self.best.get(binding).is_some_and(|(end, _)| *end <= least) && self.is_whole(binding)
    }

    fn may_share(&self, earlier: usize, later: usize) -> bool {
        self.plan.parts[earlier].leaves && self.plan.parts[later].arrives
    }

    fn follows(&self, later: (usize, &Token), earlier: (usize, &Token)) -> bool {
        later.1.stamp.follows(earlier.1.stamp)
            || (self.may_share(earlier.0, later.0) && later.1.last == earlier.1.last)
    }

    /// Judges the conditions and the `no` steps that have waited for this input.
    fn passes(&self, port: usize, binding: &Binding) -> bool {
        let mut checks = self.plan.checks.iter().filter(|check| check.needs[0] == port);
        let mut absences = (0..self.plan.parts.len())
            .filter(|&no| self.plan.parts[no].needs.first() == Some(&port));
        checks.all(|check| self.holds(&check.condition, port, binding, None))
            && !absences.any(|no| self.is_ruled_out(no, port, binding))
    }

    fn is_ruled_out(&self, no: usize, port: usize, binding: &Binding) -> bool {
        let step = |port: &usize| Some((*port, self.chosen[*port]?));
        let steps = &self.route.steps;
        let Some(before) = steps.iter().rfind(|&&it| it < no).and_then(step) else { return false };
        let after = steps.iter().find(|&&it| it > no).and_then(step);
        let list = &self.candidates.room.lists[no];
        let from = list.partition_point(|it| it.stamp.end < before.1.stamp.end);
        let mut tokens = list
            .range(from..)
            .take_while(|it| after.is_none_or(|after| it.stamp.end <= after.1.stamp.end));
        tokens.any(|token| {
            let is_in_time = match after {
                Some(after) => self.follows(after, (no, token)),
                None => self.chosen[0]
                    .is_some_and(|first| token.stamp.start <= first.stamp.end + self.plan.within),
            };
            is_in_time
                && self.follows((no, token), before)
                && self.now <= token.at + self.plan.waiting.forget
                && agree(binding, &token.binding)
                && self.plan.parts[no]
                    .condition
                    .as_ref()
                    .is_none_or(|it| self.holds(it, port, binding, Some(token)))
        })
    }

    fn holds(
        &self,
        condition: &Expr<Held>,
        port: usize,
        binding: &Binding,
        absent: Option<&Token>,
    ) -> bool {
        let tokens = || self.chosen[port..].iter().flatten().copied().chain(absent);
        // Only a condition that has waited for the first step reads the stamp.
        let first = tokens().next().unwrap_or(self.last);
        let stamp = Stamp { start: first.stamp.start, end: self.end(first) };
        let slot = |slot: usize, fold| {
            Tally::value_of_all(fold, tokens().filter_map(|it| it.slots.get(slot)))
        };
        evaluate(condition, binding, stamp, slot).is_true()
    }
}
