//! Follows a match of the pattern through `where`, its group, `having` and the cooldown.

use wayside_model::matches::{Binding, Match};
use wayside_model::time::Stamp;

use super::answer::Outcome;
use super::gather::{agrees, covers, step_ends};
use super::judge::{Checklist, emits};
use super::{Inquiry, Stop, failure};
use crate::expr::Expr;
use crate::probe::Recording;
use crate::program::Rule;
use crate::term::Term;

/// An agent may be in many matches at once, and only so many are followed.
const MOST_FOLLOWED: usize = 64;

/// Whether the rule's match is the one that a match of its pattern leads to.
fn leads_to(rule: &Rule, token: &Match, found: &Match) -> bool {
    let Some(grouping) = &rule.grouping else {
        return (&token.binding, token.stamp, token.at, token.digest)
            == (&found.binding, found.stamp, found.at, found.digest);
    };
    let values = step_ends(&rule.pattern, token).1.iter().map(|it| it.as_ref().to_text());
    found.stamp == grouping.schedule.window_of(token.stamp, token.at)
        && grouping.vars.iter().all(|&var| found.binding[var] == token.binding[var])
        && found.binding[rule.variables.len()..]
            .iter()
            .cloned()
            .eq(values.take(grouping.values.len()))
}

impl<R: Recording> Inquiry<'_, R> {
    /// Notes how one of the rule's matches came about, and puts that one first. They all cover the
    /// time asked about, or that of the agent's nearest event.
    pub(super) fn retrace(&mut self, matches: &mut [Match], then: Stamp) -> Result<(), R::Error> {
        let (rule, first) = (self.rule, &matches[0]);
        if rule.grouping.is_none() {
            let span = if covers(first, self.now) { self.now } else { then };
            return self.clauses(&first.binding[..rule.variables.len()].into(), span).map(drop);
        }
        // A group covers its whole window, though the pattern may have matched at another time.
        let is_member = |token: &Match| matches.iter().any(|it| leads_to(rule, token, it));
        let anyone = Binding::from_elem(None, rule.variables.len());
        let stop = self.clauses_among(&anyone, self.now, &is_member)?;
        if let Some(own) = stop.and_then(|mut it| it.matches.pop()) {
            matches.sort_by_key(|it| (&it.binding, it.stamp) != (&own.binding, own.stamp));
        }
        Ok(())
    }

    /// `None` if the pattern has no match in the span.
    pub(super) fn clauses(
        &mut self,
        binding: &Binding,
        span: Stamp,
    ) -> Result<Option<Stop>, R::Error> {
        self.clauses_among(binding, span, &|token| covers(token, span))
    }

    /// Of the pattern's matches that are `wanted`, it prefers those nearest the span.
    fn clauses_among(
        &mut self,
        binding: &Binding,
        span: Stamp,
        wanted: &(dyn Fn(&Match) -> bool + Sync),
    ) -> Result<Option<Stop>, R::Error> {
        let (rule, asked, form) = (self.rule, self.asked.clone(), self.program.schema.time);
        let terms = Checklist::of(&rule.filter_terms(), false);
        let grouped = rule.grouping.as_ref().map_or(Vec::new(), |it| it.values.clone());
        let values = Vec::from_iter(grouped.iter().cloned().chain(terms.exprs()));
        let unfiltered = self.probe(&rule.pattern, binding, values);
        let mut probes = vec![Rule { filter: rule.filter.clone(), ..unfiltered.clone() }];
        probes.extend(rule.filter.is_some().then_some(unfiltered));
        let keep =
            |_, it: &Match| asked.concerns(it) && agrees(rule, binding, &it.binding) && wanted(it);
        let mut found = self.gather(probes, (span, false), &keep)?;
        found[0].truncate(MOST_FOLLOWED);
        let (token, stop) = match (&found[0][..], found.get(1).and_then(|it| it.first())) {
            ([], None) => return Ok(None),
            ([], Some(token)) => (token, None),
            (tokens, _) => self.report(tokens, span).map(|(token, stop)| (token, Some(stop)))?,
        };
        self.pass(&rule.pattern, token);
        let judged = terms.judge(&step_ends(&rule.pattern, token).1[grouped.len()..], form, true);
        let stop = stop.unwrap_or_else(|| match failure(&judged) {
            Some(failed) => Stop::new(
                Outcome::Where,
                format!(
                    "the pattern matched {}, but in `where`, {failed}",
                    self.during(token.stamp)
                ),
            ),
            None => Stop::superseded(),
        });
        self.trail.conditions.splice(..0, judged);
        Ok(Some(stop))
    }

    /// What became of the token that got farthest.
    fn report<'m>(
        &mut self,
        tokens: &'m [Match],
        span: Stamp,
    ) -> Result<(&'m Match, Stop), R::Error> {
        let (rule, terms) = (self.rule, Checklist::of(&self.rule.having_terms(), false));
        let written_out = |expr: Expr<Term>| {
            expr.map_leaves(&mut |term| match term {
                Term::Emitted(index) => rule.emits[*index].1.clone(),
                _ => Expr::Leaf(term.clone()),
            })
        };
        let judging = Rule {
            emits: emits(terms.exprs().map(written_out)),
            having: None,
            cooldown: None,
            ..rule.shown()
        };
        let keep = |_, it: &Match| tokens.iter().any(|token| leads_to(rule, token, it));
        let found = self.gather(vec![judging, rule.shown()], (span, false), &keep)?;
        let of =
            |probe: usize, token: &Match| found[probe].iter().find(|it| leads_to(rule, token, it));
        let passes = |it: &Match| terms.verdicts(&it.values).all(|holds| holds == Some(true));
        let farthest = |token: &&Match| (of(1, token).is_none(), !of(0, token).is_some_and(passes));
        let token = tokens.iter().min_by_key(farthest).unwrap_or(&tokens[0]);
        let Some(judged) = of(0, token) else { return Ok((token, Stop::superseded())) };
        self.trail.conditions = terms.judge(&judged.values, self.program.schema.time, true);
        let matched = format!("the pattern matched {}", self.during(token.stamp));
        let stop = match (of(1, token), failure(&self.trail.conditions), &rule.cooldown) {
            (Some(found), ..) => {
                Stop { matches: vec![found.clone()], ..Stop::new(Outcome::Matched, String::new()) }
            }
            (_, Some(failed), _) => {
                Stop::new(Outcome::Having, format!("{matched}, but in `having`, {failed}"))
            }
            (.., Some(cooldown)) => {
                let key = cooldown.per.key(&judged.binding);
                let keep =
                    |_, it: &Match| it.at <= judged.at && cooldown.per.key(&it.binding) == key;
                let earlier = self.gather(vec![rule.shown()], (span, false), &keep)?.concat();
                let last = earlier.iter().max_by_key(|it| it.at);
                let since =
                    last.map_or(String::new(), |it| format!(" from the match {}", self.found(it)));
                let quiet =
                    if cooldown.needs_quiet { ", which each dropped match renews," } else { "" };
                Stop::new(
                    Outcome::Cooldown,
                    format!(
                        "{matched}, but the cooldown of {}{quiet} was running{since}",
                        cooldown.pause
                    ),
                )
            }
            _ => Stop::superseded(),
        };
        Ok((token, stop))
    }
}
