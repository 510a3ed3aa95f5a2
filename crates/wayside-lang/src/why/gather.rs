//! Runs probes, and keeps the matches that are nearest the time in question.

use wayside_model::matches::{Binding, Match};
use wayside_model::time::{Duration, Stamp, Time};
use wayside_model::value::Value;
use wayside_model::vectors::Comparison;

use super::Inquiry;
use super::judge::{at_step, emits};
use super::look::Look;
use crate::expr::{Collation, Expr, Op};
use crate::probe::{Recording, Sink, plain_test};
use crate::program::{Condition, Pattern, Rule};
use crate::term::{Attribute, Term};

/// For each probe.
const MOST_KEPT: usize = 2_000;

type Keep<'a> = &'a (dyn Fn(usize, &Match) -> bool + Sync);

struct Nearest<'a> {
    first_probe: usize,
    span: Stamp,
    keep: Keep<'a>,
    kept: Vec<Vec<Match>>,
}

/// Zero if the span meets the time from the match's start until it was certain.
pub fn off(found: &Match, span: Stamp) -> Duration {
    Stamp { start: found.stamp.start, end: found.at }.gap_to(span).max(Duration::ZERO)
}

pub fn covers(found: &Match, span: Stamp) -> bool {
    off(found, span) == Duration::ZERO
}

fn trim(kept: &mut Vec<Match>, span: Stamp) {
    let key = |it: &Match| (off(it, span), it.stamp.gap_to(span).max(Duration::ZERO));
    kept.sort_by(|a, b| key(a).cmp(&key(b)).then_with(|| a.line_order(b)));
    kept.truncate(MOST_KEPT);
}

impl Sink for Nearest<'_> {
    fn take(&mut self, found: &Match) {
        let probe = (found.rule as usize).checked_sub(self.first_probe);
        if let Some(kept) = probe.filter(|&it| (self.keep)(it, found)).map(|it| &mut self.kept[it])
        {
            kept.push(found.clone());
            if kept.len() > 2 * MOST_KEPT {
                trim(kept, self.span);
            }
        }
    }

    fn restart(&mut self) {
        self.kept.iter_mut().for_each(Vec::clear);
    }
}

/// Whether the two bindings could be parts of one match.
pub fn agrees(rule: &Rule, a: &Binding, b: &Binding) -> bool {
    let id = |var: usize| a[var].as_ref().or(b[var].as_ref());
    a.iter().zip(b).all(|(a, b)| a.is_none() || b.is_none() || a == b)
        && rule.apart.iter().all(|&(x, y)| id(x).is_none() || id(x) != id(y))
}

pub fn united(a: &Binding, b: &Binding) -> Binding {
    a.iter().zip(b).map(|(a, b)| a.clone().or_else(|| b.clone())).collect()
}

pub fn compare(instant: Expr<Term>, how: Comparison, time: Time) -> Expr<Term> {
    Expr::Apply(Op::Compare(how, Collation::Numbers), vec![instant, Expr::number(time.0 as f64)])
}

/// The test that an event is this agent's.
pub fn is_of(id: &str) -> Condition {
    let sides = vec![Expr::attribute(Attribute::Id), Expr::text(id)];
    plain_test(Expr::Apply(Op::Compare(Comparison::Equal, Collation::Text), sides), "")
}

/// Spares the engine the events of other leads than those that are bound.
fn narrow(pattern: &mut Pattern, binding: &Binding) {
    match pattern {
        Pattern::Base(step) | Pattern::Run { step, .. } => {
            if let Some(id) = &binding[step.lead] {
                step.condition = Condition::Series(vec![is_of(id), step.condition.clone()]);
            }
        }
        Pattern::Sequence { parts, .. } => {
            parts.iter_mut().for_each(|it| narrow(&mut it.pattern, binding))
        }
        Pattern::Pair { sides, .. } | Pattern::Either(sides) => {
            sides.iter_mut().for_each(|side| narrow(side, binding))
        }
    }
}

/// From a match of [`Inquiry::probe`], when each step's last event ended, and the other values.
pub fn step_ends<'m>(pattern: &Pattern, found: &'m Match) -> (Vec<Option<Time>>, &'m [Value]) {
    let (ends, rest) = found.values.split_at(pattern.steps(false).len());
    let time =
        |it: &Value| if let Value::Number(millis) = it { Some(Time(*millis as i64)) } else { None };
    (ends.iter().map(time).collect(), rest)
}

impl<R: Recording> Inquiry<'_, R> {
    /// For each probe the matches to `keep`, the nearest to `span` first.
    pub(super) fn gather(
        &mut self,
        probes: Vec<Rule>,
        (span, keeps_jumps): (Stamp, bool),
        keep: Keep<'_>,
    ) -> Result<Vec<Vec<Match>>, R::Error> {
        let (first_probe, kept) = (self.program.rules.len(), vec![Vec::new(); probes.len()]);
        let mut nearest = Nearest { first_probe, span, keep, kept };
        self.events.run(&self.program.with_probes(probes), keeps_jumps, &mut nearest)?;
        nearest.kept.iter_mut().for_each(|kept| trim(kept, span));
        Ok(nearest.kept)
    }

    /// Those that agree with the binding.
    pub(super) fn agreeing(
        &mut self,
        probes: Vec<Rule>,
        binding: &Binding,
        span: Stamp,
    ) -> Result<Vec<Vec<Match>>, R::Error> {
        let rule = self.rule;
        self.gather(probes, (span, false), &|_, found| agrees(rule, binding, &found.binding))
    }

    /// Its matches say when each step's last event ended, and then give `values`.
    pub(super) fn probe(
        &self,
        pattern: &Pattern,
        binding: &Binding,
        values: Vec<Expr<Term>>,
    ) -> Rule {
        let end = Expr::attribute(Attribute::End);
        let ends = Vec::from_iter(pattern.steps(false).iter().map(|step| at_step(step.id, &end)));
        let mut pattern = pattern.clone();
        narrow(&mut pattern, binding);
        Rule { emits: emits(ends.into_iter().chain(values)), ..self.rule.probe(pattern) }
    }

    /// Notes the events of a probe's match, to be shown as steps that passed.
    pub(super) fn pass(&mut self, pattern: &Pattern, found: &Match) {
        for (step, end) in pattern.steps(false).into_iter().zip(step_ends(pattern, found).0) {
            let written = self.rule.pattern.steps(true).into_iter().find(|it| it.id == step.id);
            self.trail
                .passed
                .extend(written.zip(end).map(|(step, end)| Look::at(step, &found.binding, end)));
        }
    }
}
