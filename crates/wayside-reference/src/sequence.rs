//! Sequences: lists every combination, rules some out, and then selects for each binding.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wayside_lang::expr::Expr;
use wayside_lang::program::{Part, Pattern, Step, Vars};
use wayside_lang::term::Term;
use wayside_model::matches::Binding;
use wayside_model::time::{Duration, Stamp, Time};

use crate::found::Found;
use crate::pattern::{Demands, Search};
use crate::value::Scope;

/// A part of the sequence, and the matches that could fill it.
struct Slot<'p, 'a> {
    is_no: bool,
    /// For a plain base event.
    step: Option<&'p Step>,
    /// A condition that reads a label, and so can only be tried in a combination.
    pending: Option<Expr<Term>>,
    candidates: Vec<Found<'a>>,
}

/// A slot with one of its candidates.
#[derive(Clone, Copy)]
struct Choice<'s, 'a> {
    slot: &'s Slot<'s, 'a>,
    found: &'s Found<'a>,
}

struct Combination<'s, 'a> {
    /// One for each part that is not a `no`.
    choices: Vec<Choice<'s, 'a>>,
    whole: Found<'a>,
}

impl<'a> Search<'a> {
    pub fn sequence(
        &self,
        parts: &[Part],
        within: Duration,
        demands: &Demands,
    ) -> Option<Vec<Found<'a>>> {
        let slots = self.slots(parts, demands)?;
        let mut standing = Vec::new();
        for mut combination in self.combinations(&slots, within, demands)? {
            let deadline = combination.choices[0].found.stamp.end + within;
            if parts.last()?.is_no {
                if deadline > self.input_end {
                    continue;
                }
                let whole = &mut combination.whole;
                (whole.at, whole.stamp.end) =
                    (whole.at.max(deadline), whole.stamp.end.max(deadline));
            }
            let is_remembered = |it: &Choice| self.remembers(it.found.at, combination.whole.at);
            if combination.choices.iter().all(is_remembered)
                && demands.passes(&combination.whole)
                && !self.is_ruled_out(&combination, &slots, deadline)?
            {
                standing.push(combination);
            }
        }
        Some(self.select(standing))
    }

    fn remembers(&self, then: Time, now: Time) -> bool {
        now - then <= self.rule.forget
    }

    fn slots<'p>(&self, parts: &'p [Part], demands: &Demands) -> Option<Vec<Slot<'p, 'a>>> {
        let bound_by = |is_no: bool| -> Vars {
            let parts = parts.iter().filter(|part| part.is_no == is_no);
            parts.flat_map(|part| part.pattern.may_bind()).collect()
        };
        let slot = |Part { pattern, is_no }: &'p Part| {
            let mut demands = demands.on_parts();
            if *is_no {
                demands.any.extend(&bound_by(true) - &bound_by(false));
            }
            let step = if let Pattern::Base(step) = pattern { Some(step) } else { None };
            let pending = step.map(|it| it.condition.to_expr()).filter(Expr::reads_other_steps);
            let candidates = match step.filter(|_| pending.is_some()) {
                Some(step) => self.trials(step, &demands)?,
                None => self.matches(pattern, &demands)?,
            };
            Some(Slot { is_no: *is_no, step, pending, candidates })
        };
        parts.iter().map(slot).collect()
    }

    /// Every way to fill the parts that are not a `no`.
    fn combinations<'s>(
        &self,
        slots: &'s [Slot<'s, 'a>],
        within: Duration,
        demands: &Demands,
    ) -> Option<Vec<Combination<'s, 'a>>> {
        let begin = |first: Choice<'s, 'a>| Combination {
            choices: vec![first],
            whole: Found { parts: Vec::new(), ..first.found.clone() },
        };
        let mut combinations: Vec<_> = slots[0].choices().map(begin).collect();
        for slot in slots[1..].iter().filter(|slot| !slot.is_no) {
            let mut longer = Vec::new();
            for Combination { choices, whole } in &combinations {
                self.spend(slot.candidates.len())?;
                let (first, previous) = (*choices.first()?, *choices.last()?);
                // No step starts before the one it follows, so each must start in time.
                let is_in_time =
                    |it: &Choice| it.found.stamp.start - first.found.stamp.end <= within;
                for next in slot.choices().filter(is_in_time) {
                    if next.follows(previous) && next.suits(whole) {
                        let choices = [&choices[..], &[next]].concat();
                        longer.push(Combination { choices, whole: whole.joined(next.found) });
                    }
                }
            }
            longer.retain(|it| self.keeps_apart(&it.whole.binding, demands));
            combinations = longer;
        }
        Some(combinations)
    }

    fn is_ruled_out(&self, it: &Combination, slots: &[Slot], deadline: Time) -> Option<bool> {
        for (position, slot) in slots.iter().enumerate().filter(|(_, slot)| slot.is_no) {
            self.spend(slot.candidates.len())?;
            let steps_before = slots[..position].iter().filter(|slot| !slot.is_no).count();
            let (before, after) = (it.choices[steps_before - 1], it.choices.get(steps_before));
            let objects = |no: Choice| {
                no.found.at <= it.whole.at
                    && self.remembers(no.found.at, it.whole.at)
                    && no.follows(before)
                    && after.map_or(no.found.stamp.start <= deadline, |after| after.follows(no))
                    && no.suits(&it.whole)
            };
            if slot.choices().any(objects) {
                return Some(true);
            }
        }
        Some(false)
    }

    /// One incident gives one match.
    fn select(&self, mut combinations: Vec<Combination<'_, 'a>>) -> Vec<Found<'a>> {
        combinations.sort_by_cached_key(|it| it.preference());
        let mut floors: BTreeMap<&Binding, (Stamp, Time)> = BTreeMap::new();
        let mut reported = Vec::new();
        for equals in combinations.chunk_by(|a, b| a.preference() == b.preference()) {
            let Combination { choices, whole } = &equals[0];
            let floor = floors.get(&whole.binding).filter(|(_, at)| self.remembers(*at, whole.at));
            if floor.is_none_or(|(stamp, _)| choices[0].found.stamp.follows(*stamp)) {
                floors.insert(&whole.binding, (whole.stamp, whole.at));
                reported.push(whole.clone());
                self.note_tie(equals.len() > 1);
            }
        }
        reported
    }
}

impl<'s> Combination<'s, '_> {
    /// The least is reported. Past `parts`, the order only separates matches with the same last event.
    fn preference(&self) -> impl Ord + use<'s> {
        let lateness = |it: &Choice<'s, '_>| {
            let Found { stamp, last, parts, at, binding, .. } = it.found;
            let subjects: Vec<_> = binding.iter().flatten().collect();
            (stamp.end, stamp.start, *last, parts, *at, subjects, binding)
        };
        let steps: Vec<_> = self.choices.iter().rev().map(lateness).collect();
        (self.whole.at, self.whole.stamp.end, Reverse(steps))
    }
}

impl<'s, 'a> Slot<'s, 'a> {
    fn choices(&'s self) -> impl Iterator<Item = Choice<'s, 'a>> {
        self.candidates.iter().map(move |found| Choice { slot: self, found })
    }
}

impl Choice<'_, '_> {
    fn follows(self, earlier: Choice) -> bool {
        let is_one_move = earlier.slot.step.is_some_and(|step| step.leaves)
            && self.slot.step.is_some_and(|step| step.arrives)
            && earlier.found.last == self.found.last;
        is_one_move || self.found.stamp.follows(earlier.found.stamp)
    }

    /// Whether it agrees with the other parts, and its condition holds given their labels.
    fn suits(self, others: &Found) -> bool {
        others.agrees_with(self.found)
            && self.slot.pending.as_ref().is_none_or(|condition| {
                Scope::of_match(&others.joined(self.found)).at(self.found.event()).holds(condition)
            })
    }
}
