//! Finds every match of a pattern, by handing each form to the module that defines it.

use std::cell::Cell;
use std::collections::BTreeMap;

use wayside_geo::space::Space;
use wayside_lang::expr::Expr;
use wayside_lang::program::{Pattern, Rule, Vars};
use wayside_lang::term::{Term, Var};
use wayside_model::matches::Binding;
use wayside_model::time::Time;

use crate::found::Found;
use crate::track::Tracks;
use crate::value::Scope;

/// One rule and all that it can see. A search gives `None` when the budget runs out.
pub struct Search<'a> {
    pub rule: &'a Rule,
    pub position: u32,
    pub input: &'a Tracks,
    /// The matches of the earlier rules, by name.
    pub earlier: &'a BTreeMap<String, Tracks>,
    /// Where each partner's events are.
    pub partners: &'a BTreeMap<Var, &'a Tracks>,
    pub space: Space,
    pub input_end: Time,
    pub budget: &'a Cell<u64>,
    /// Its output depends on the order of two matches that only their digests tell apart.
    pub has_tie: Cell<bool>,
}

/// What the patterns around a pattern ask of it.
#[derive(Clone, Default)]
pub struct Demands<'a> {
    /// The rule's `where`, for its outermost pattern.
    pub filter: Option<&'a Expr<Term>>,
    /// Variables that only a `no` uses, and that may take the id of any other.
    pub any: Vars,
}

impl<'a> Demands<'a> {
    pub fn on_parts(&self) -> Demands<'a> {
        Demands { filter: None, any: self.any.clone() }
    }

    pub fn passes(&self, found: &Found) -> bool {
        self.filter.is_none_or(|filter| Scope::of_match(found).holds(filter))
    }
}

impl<'a> Search<'a> {
    pub fn matches(&self, pattern: &Pattern, demands: &Demands) -> Option<Vec<Found<'a>>> {
        let mut found = match pattern {
            // These two choose among the candidates that pass the filter.
            Pattern::Sequence { parts, within } => return self.sequence(parts, *within, demands),
            Pattern::Pair { sides, operator } => return self.pairs(sides, operator, demands),
            Pattern::Either(sides) => self.either(sides, demands)?,
            Pattern::Base(step) => self.base_events(step, demands)?,
            Pattern::Run { step, lasting, is_episode, allowing } => {
                self.runs(step, *lasting, *is_episode, *allowing, demands)?
            }
        };
        found.retain(|found| demands.passes(found));
        Some(found)
    }

    /// Whether the variables that must take different ids do.
    pub fn keeps_apart(&self, binding: &Binding, demands: &Demands) -> bool {
        self.rule.apart.iter().all(|(a, b)| {
            let is_free = demands.any.contains(a) || demands.any.contains(b);
            is_free || binding[*a].is_none() || binding[*a] != binding[*b]
        })
    }

    pub fn note_tie(&self, is_tie: bool) {
        self.has_tie.set(self.has_tie.get() || is_tie);
    }

    pub fn spend(&self, trials: usize) -> Option<()> {
        self.budget.get().checked_sub(trials as u64).map(|left| self.budget.set(left))
    }
}
