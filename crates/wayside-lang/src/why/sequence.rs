//! Finds the attempt at a sequence that got farthest, of those that were open at the time.

use wayside_model::matches::{Binding, Match};
use wayside_model::time::{Duration, Stamp, Time};
use wayside_model::vectors::Comparison;

use super::answer::Outcome;
use super::gather::{agrees, compare, off, step_ends, united};
use super::judge::{Checklist, at_step};
use super::{Attempt, Inquiry, Stop, failure};
use crate::expr::{Expr, Op};
use crate::probe::{Added, Recording, Rung, rungs};
use crate::program::{Part, Pattern, Rule};
use crate::term::{Attribute, Fold, Term};

/// Whether the first part starts by the end of the span, and ends no earlier than its start.
fn begins_in(first: &Pattern, span: Stamp) -> Expr<Term> {
    let over = |fold, attribute: Attribute| {
        let steps = first.steps(false).into_iter();
        Expr::Leaf(Term::Over(
            fold,
            steps.map(|it| (it.id, Expr::attribute(attribute.clone()))).collect(),
        ))
    };
    let starts = compare(over(Fold::Min, Attribute::Start), Comparison::AtMost, span.end);
    Expr::Apply(
        Op::And,
        vec![starts, compare(over(Fold::Max, Attribute::End), Comparison::AtLeast, span.start)],
    )
}

fn name(part: &Part) -> String {
    let steps = part.pattern.steps(true);
    match (steps[0].id + 1, steps[steps.len() - 1].id + 1) {
        (first, last) if first == last => format!("step {first}"),
        (first, last) => format!("steps {first} to {last}"),
    }
}

/// An attempt, as far as it got.
struct Partial<'a> {
    parts: &'a [Part],
    within: Duration,
    pattern: &'a Pattern,
    found: &'a Match,
}

impl Partial<'_> {
    /// When the last event of that part ended.
    fn end_of(&self, part: usize) -> Time {
        let (own, ends) =
            (self.parts[part].pattern.steps(false), step_ends(self.pattern, self.found).0);
        let steps = self.pattern.steps(false).into_iter().zip(ends);
        let ends =
            steps.filter(|(step, _)| own.iter().any(|it| it.id == step.id)).filter_map(|it| it.1);
        ends.max().unwrap_or(self.found.stamp.end)
    }

    fn deadline(&self) -> Time {
        self.end_of(0) + self.within
    }
}

impl<R: Recording> Inquiry<'_, R> {
    /// `complete` are the sequence's own matches, none of which is in the span.
    pub(super) fn sequence(
        &mut self,
        (parts, within): (&[Part], Duration),
        binding: &Binding,
        span: Stamp,
        complete: &[Match],
    ) -> Result<Attempt, R::Error> {
        let (first, mut binding) = (&parts[0].pattern, binding.clone());
        // An agent that comes in later says which attempts are its own.
        if let Some(own) =
            parts.iter().find(|it| !it.is_no && Self::binds_any(&it.pattern, &binding))
            && !Self::binds_any(first, &binding)
        {
            match self.follow(&own.pattern, &binding, span)? {
                Attempt::Complete(token) => {
                    self.trail.credit += 1;
                    binding = united(&binding, &token.binding);
                }
                stopped => return Ok(stopped),
            }
        }
        let (open, rungs) = (Stamp { start: span.start - within, ..span }, rungs(parts, within));
        let patterns =
            Vec::from_iter([first].into_iter().chain(rungs.iter().map(|it| &it.pattern)));
        let probe = |(index, pattern): (usize, &&Pattern)| {
            let values = match rungs.get(index).map(|it| &it.added) {
                Some(Added::Across(part, term)) => {
                    let step = parts[*part].pattern.steps(true)[0].id;
                    Checklist::of([term], false).exprs().map(|it| at_step(step, &it)).collect()
                }
                _ => Vec::new(),
            };
            Rule { filter: Some(begins_in(first, open)), ..self.probe(pattern, &binding, values) }
        };
        let probes = patterns.iter().enumerate().map(probe).collect();
        let mut found = self.agreeing(probes, &binding, span)?;
        for matches in &mut found {
            matches.retain(|found| !is_part_of(self.rule, found, complete, span));
        }
        let Some(height) = found.iter().rposition(|matches| !matches.is_empty()) else {
            return Ok(match self.follow(first, &binding, open)? {
                Attempt::Stopped(stop) => Attempt::Stopped(stop.after(&format!(
                    "nothing passed {} {}",
                    name(&parts[0]),
                    self.during(open)
                ))),
                // All that did is part of an earlier match.
                Attempt::Complete(_) => match self.follow(first, &binding, span)? {
                    Attempt::Stopped(stop) => Attempt::Stopped(stop.after("no attempt was open")),
                    Attempt::Complete(_) => Attempt::Stopped(Stop::superseded()),
                },
            });
        };
        let latest = |it: &&Match| (off(it, span), span.end - it.stamp.start);
        let found = found[height].iter().min_by_key(latest).unwrap_or(&found[height][0]);
        let Some(next) = rungs.get(height) else { return Ok(Attempt::Complete(found.clone())) };
        self.pass(patterns[height], found);
        let partial = Partial { parts, within, pattern: patterns[height], found };
        self.next_rung(&partial, next, &united(&binding, &found.binding)).map(Attempt::Stopped)
    }

    fn next_rung(
        &mut self,
        partial: &Partial<'_>,
        next: &Rung,
        binding: &Binding,
    ) -> Result<Stop, R::Error> {
        let (Added::Part(index) | Added::Across(index, _) | Added::Absence(index)) = next.added;
        let part = &partial.parts[index];
        let stop = match &next.added {
            Added::Part(_) => self.overdue(partial, part, binding)?,
            Added::Across(_, term) => {
                let values = step_ends(partial.pattern, partial.found).1;
                self.trail.conditions =
                    Checklist::of([term], false).judge(values, self.program.schema.time, true);
                match failure(&self.trail.conditions) {
                    Some(failed) => {
                        Stop::new(Outcome::Condition, format!("in {}, {failed}", name(part)))
                    }
                    None => Stop::superseded(),
                }
            }
            Added::Absence(_) => self.broken(partial, index, binding)?,
        };
        Ok(Stop { step: stop.step.or(Some(part.pattern.steps(true)[0].id)), ..stop })
    }

    fn overdue(
        &mut self,
        partial: &Partial<'_>,
        part: &Part,
        binding: &Binding,
    ) -> Result<Stop, R::Error> {
        let (reached, deadline) = (partial.found.stamp.end, partial.deadline());
        let window =
            Stamp { start: reached + Duration(1), end: deadline.max(reached + Duration(1)) };
        let (name, due) = (name(part), self.moment(deadline));
        let probe = self.probe(&part.pattern.by_itself(), binding, Vec::new());
        let later = self.agreeing(vec![probe], binding, window)?.concat();
        let late = later.iter().map(|it| it.stamp.start).filter(|start| *start > deadline).min();
        let (outcome, mut missed) = match self.input_end < deadline {
            true => (
                Outcome::Unfinished,
                format!("the input ended before {name} came, which had until {due}"),
            ),
            false => (
                Outcome::Window,
                format!("the {} ran out at {due} before {name} came", partial.within),
            ),
        };
        missed.extend(late.map(|it| format!(", which it did {} too late", it - deadline)));
        Ok(match self.follow(&part.pattern, binding, window)? {
            Attempt::Stopped(stop) => Stop { outcome, ..stop.after(&missed) },
            Attempt::Complete(early) => {
                let (held, reached) = (self.during(early.stamp), self.moment(reached));
                Stop::new(
                    outcome,
                    format!(
                        "{missed}: it matched {held}, but must start no earlier than {reached}, and end later"
                    ),
                )
            }
        })
    }

    /// Asks for the `no` as an ordinary step, to find what broke it.
    fn broken(
        &mut self,
        partial: &Partial<'_>,
        index: usize,
        binding: &Binding,
    ) -> Result<Stop, R::Error> {
        let Partial { parts, within, found, .. } = *partial;
        let wanted = Part { is_no: false, ..parts[index].clone() };
        let before = parts[..index].iter().filter(|it| !it.is_no).cloned();
        let pattern = Pattern::Sequence { parts: before.chain([wanted]).collect(), within };
        let begun = Stamp { start: partial.end_of(0), end: found.stamp.start };
        let bound = &partial.pattern.may_bind();
        let mut probe = Rule {
            filter: Some(begins_in(&parts[0].pattern, begun)),
            ..self.probe(&pattern, binding, Vec::new())
        };
        // What only a `no` uses may be anything.
        probe.apart.retain(|(a, b)| bound.contains(a) && bound.contains(b));
        let loose = probe.clone();
        let breakers = self.gather(vec![probe], (found.stamp, false), &|_, it| {
            agrees(&loose, binding, &it.binding)
        })?;
        let (name, due) = (name(&parts[index]), self.moment(partial.deadline()));
        Ok(match breakers.concat().into_iter().min_by_key(|it| it.at) {
            Some(breaker) => {
                // The steps before it are there already, and each is shown once.
                self.pass(&pattern, &breaker);
                Stop::new(
                    Outcome::Absence,
                    format!(
                        "{name} must not happen, but did at {}",
                        self.moment(breaker.stamp.end)
                    ),
                )
            }
            None if self.input_end < partial.deadline() => Stop::new(
                Outcome::Unfinished,
                format!("the input ended before {due}, until when {name} must not happen"),
            ),
            None => Stop::new(Outcome::Absence, format!("{name} must not happen, but did")),
        })
    }
}

/// Whether it began before the end of an earlier match, whose incident it so belongs to.
fn is_part_of(rule: &Rule, found: &Match, complete: &[Match], span: Stamp) -> bool {
    let earlier = |it: &&Match| it.at < span.start && agrees(rule, &it.binding, &found.binding);
    complete.iter().filter(earlier).any(|it| found.stamp.start <= it.stamp.end)
}
