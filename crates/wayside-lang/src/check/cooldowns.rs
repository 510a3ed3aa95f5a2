//! `cooldown`, and which matches share one.

use wayside_model::suggest::quote;

use super::Checker;
use crate::diagnostic::{Checked, Diagnostic};
use crate::program::{Cooldown, Per, Rule};
use crate::syntax::{self, Name};

impl Checker<'_> {
    pub(super) fn cooldown(
        &mut self,
        written: &syntax::Cooldown,
        rule: &Rule,
    ) -> Checked<Cooldown> {
        let always = &rule.subjects() & &rule.pattern.must_bind();
        let subject = |name: &Name| {
            self.rule.variable(&name.text).filter(|var| always.contains(var)).ok_or_else(|| {
                Diagnostic::error(
                    name.span,
                    format!("{} is not a subject of every match", quote(&name.text)),
                )
                .suggest(
                    &name.text,
                    always.iter().map(|&it| rule.variables[it].as_str()),
                    "those are",
                )
            })
        };
        let per = match &written.per[..] {
            [] => Per::Binding,
            [word] if word.is("pair") && self.rule.variable(&word.text).is_none() => {
                let is_agent = |var| always.contains(var) && self.rule.layer_of(*var).is_none();
                match Vec::from_iter(rule.apart.iter().filter(|(a, b)| is_agent(a) && is_agent(b)))
                    [..]
                {
                    [&(a, b)] => Per::Pair(a, b),
                    _ => {
                        return Err(Diagnostic::error(
                            word.span,
                            "`per pair` is for matches of exactly two agents",
                        ));
                    }
                }
            }
            names => Per::Vars(names.iter().map(subject).collect::<Checked<_>>()?),
        };
        Ok(Cooldown {
            pause: self.duration(&written.pause)?,
            needs_quiet: written.needs_quiet,
            per,
            variables: rule.variables.len(),
        })
    }
}
