//! Probes: rules made of a part of another rule, which show how far events get.
//!
//! They run on the ordinary engine, beside the rules. Since unrelated rules never change a result,
//! what they find is true whatever shortcuts the engine takes, and ordinary runs pay nothing.

mod pieces;
mod rungs;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use wayside_model::matches::Match;
use wayside_model::suggest::{list, nearest, quote};
use wayside_model::time::Duration;

pub(crate) use self::pieces::{Pieces, all_of, plain_test};
pub(crate) use self::rungs::{Added, Rung, rungs};
use crate::program::{Condition, Pattern, Program, Rule};

/// Events that rules can be run over, again and again.
pub trait Recording {
    type Error;

    /// With `keeps_jumps`, no position is dropped for being too far from the one before.
    fn run(
        &mut self,
        program: &Program,
        keeps_jumps: bool,
        sink: &mut dyn Sink,
    ) -> Result<(), Self::Error>;
}

/// Takes matches in any order.
pub trait Sink: Send {
    fn take(&mut self, found: &Match);

    /// For a rule that is only counted, whose matches the engine does not make.
    fn count(&mut self, _rule: u32, _matches: u64) {}

    /// Drops all that it has got, because the run starts again.
    fn restart(&mut self);
}

impl Program {
    /// With just that rule, last, and those that it reads.
    pub fn only(&self, name: &str) -> Result<Program, String> {
        let Some(position) = self.rules.iter().position(|rule| rule.name == name) else {
            let names = || self.rules.iter().map(|rule| rule.name.as_str());
            let hint = nearest(name, names())
                .map_or(format!("there are {}", list(names())), |it| {
                    format!("did you mean {}?", quote(it))
                });
            return Err(format!("no rule is named {}; {hint}", quote(name)));
        };
        Ok(self.with_only(position..position + 1))
    }

    /// With the rules at these positions, and those that they read.
    pub fn with_only(&self, positions: Range<usize>) -> Program {
        let mut needed = BTreeSet::from_iter(self.rules[positions].iter().map(Arc::as_ptr));
        for rule in self.rules.iter().rev() {
            if needed.contains(&Arc::as_ptr(rule)) {
                let steps = rule.pattern.steps(true);
                needed.extend(steps.iter().flat_map(|step| step.sources()).map(Arc::as_ptr));
            }
        }
        let rules = self.rules.iter().filter(|rule| needed.contains(&Arc::as_ptr(rule)));
        // What the others expect of the input is no longer looked for.
        let (expectations, tables, layers) = Default::default();
        Program { rules: rules.cloned().collect(), expectations, tables, layers, ..self.clone() }
    }

    /// The same for the rule that is named, or else the only one. `flag` is how to name one.
    pub fn asked_about(&self, name: Option<&str>, flag: &str) -> Result<Program, String> {
        let shown = self.rules.iter().filter(|rule| !rule.is_hidden);
        match (name, &Vec::from_iter(shown.map(|rule| rule.name.as_str()))[..]) {
            (Some(name), _) | (None, &[name]) => self.only(name),
            (None, names) => Err(format!(
                "say with `{flag}` which rule is meant: {}",
                list(names.iter().copied())
            )),
        }
    }

    /// How far its rules' own windows, runs and cooldowns reach, one on top of another.
    pub fn memory(&self) -> Duration {
        let of_rule = |rule: &Arc<Rule>| {
            let window = rule.grouping.as_ref().map(|it| it.schedule.windows.every);
            let pause = rule.cooldown.as_ref().map(|it| it.pause);
            rule.pattern.reach() + window.unwrap_or_default() + pause.unwrap_or_default()
        };
        self.rules.iter().map(of_rule).fold(Duration::ZERO, |a, b| a + b)
    }

    /// The probes follow its rules, which keep their positions.
    pub(crate) fn with_probes(&self, probes: Vec<Rule>) -> Program {
        let named = |(probe, number): (Rule, usize)| {
            Arc::new(Rule { name: format!("{} (probe {number})", probe.name), ..probe })
        };
        let mut program = self.clone();
        program.rules.extend(probes.into_iter().zip(1..).map(named));
        program
    }
}

impl Pattern {
    fn reach(&self) -> Duration {
        let (own, inner) = match self {
            Pattern::Base(_) => (None, None),
            Pattern::Run { lasting, allowing, .. } => (Some(*lasting), *allowing),
            Pattern::Sequence { parts, within } => {
                (Some(*within), parts.iter().map(|it| it.pattern.reach()).max())
            }
            Pattern::Pair { sides, operator } => {
                (operator.within, sides.iter().map(Pattern::reach).max())
            }
            Pattern::Either(sides) => (None, sides.iter().map(Pattern::reach).max()),
        };
        own.unwrap_or_default() + inner.unwrap_or_default()
    }
}

impl Rule {
    /// With its variables and settings, and nothing after the pattern.
    pub(crate) fn probe(&self, pattern: Pattern) -> Rule {
        Rule {
            name: self.name.clone(),
            variables: self.variables.clone(),
            apart: self.apart.clone(),
            pattern,
            filter: None,
            grouping: None,
            emits: Vec::new(),
            having: None,
            cooldown: None,
            is_hidden: false,
            is_counted: false,
            clauses: None,
            ..*self
        }
    }

    pub(crate) fn shown(&self) -> Rule {
        Rule { is_hidden: false, ..self.clone() }
    }

    /// The terms of its `where`.
    pub(crate) fn filter_terms(&self) -> Vec<Condition> {
        let worded = self.clauses.as_ref().and_then(|it| it.filter.clone());
        let filter = worded.or_else(|| Some(plain_test(self.filter.clone()?, "...")));
        filter.iter().flat_map(Condition::terms).cloned().collect()
    }

    pub(crate) fn having_terms(&self) -> Vec<Condition> {
        let worded = self.clauses.as_ref().and_then(|it| it.having.clone());
        let having = worded.or_else(|| Some(plain_test(self.having.clone()?, "...")));
        having.iter().flat_map(Condition::terms).cloned().collect()
    }
}
