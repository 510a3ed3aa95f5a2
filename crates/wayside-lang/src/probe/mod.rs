//! Probes: rules made of a part of another rule, which show how far events get.
//!
//! They run on the ordinary engine, beside the rules. Since unrelated rules never change a result,
//! what they find is true whatever shortcuts the engine takes, and ordinary runs pay nothing.

mod pieces;
mod rungs;

use std::collections::BTreeSet;
use std::sync::Arc;

use wayside_model::matches::Match;
use wayside_model::suggest::{list, nearest, quote};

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

    /// Drops all that it has got, because the run starts again.
    fn restart(&mut self);
}

impl Program {
    /// With just that rule, last, and those that it reads.
    pub fn only(&self, name: &str) -> Result<Program, String> {
        let Some(rule) = self.rules.iter().find(|rule| rule.name == name) else {
            let names = || self.rules.iter().map(|rule| rule.name.as_str());
            let hint = nearest(name, names())
                .map_or(format!("there are {}", list(names())), |it| {
                    format!("did you mean {}?", quote(it))
                });
            return Err(format!("no rule is named {}; {hint}", quote(name)));
        };
        let mut needed = BTreeSet::from([Arc::as_ptr(rule)]);
        for rule in self.rules.iter().rev() {
            if needed.contains(&Arc::as_ptr(rule)) {
                let steps = rule.pattern.steps(true);
                needed.extend(steps.iter().flat_map(|step| step.sources()).map(Arc::as_ptr));
            }
        }
        let rules = self.rules.iter().filter(|rule| needed.contains(&Arc::as_ptr(rule)));
        // What the others expect of the input is no longer looked for.
        let (expectations, tables, layers) = Default::default();
        Ok(Program {
            rules: rules.cloned().collect(),
            expectations,
            tables,
            layers,
            ..self.clone()
        })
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
