//! The transitions that put matches together, and how long each keeps a token waiting.

use std::collections::BTreeSet;

use wayside_model::time::{Duration, TimeRelation};

use super::build::Builder;
use super::{Action, Check, Held, Pair, Sequence, SequencePart, Stay, Timing, Waiting};
use crate::expr::{Expr, Op};
use crate::program::{Operator, Part, Pattern};
use crate::term::{Property, Var};

fn longest(durations: impl Iterator<Item = Duration>) -> Duration {
    durations.max().unwrap_or_default()
}

impl Builder<'_> {
    fn waiting(&self, pattern: &Pattern, apart: &[(Var, Var)], stays: Vec<Stay>) -> Waiting {
        let (forget, max_pending) = (self.rule.forget, self.rule.max_pending);
        Waiting {
            key: pattern.shared().into_iter().collect(),
            apart: apart.to_vec(),
            stays,
            forget,
            max_pending,
        }
    }

    fn keyed(&self, what: String, key: &[Var]) -> String {
        if key.is_empty() {
            what
        } else {
            format!("{what}, for each {}", self.names(key.iter().copied()))
        }
    }

    pub(super) fn either(
        &mut self,
        pattern: &Pattern,
        sides: &[Pattern; 2],
        apart: &[(Var, Var)],
    ) -> usize {
        let inputs = sides.each_ref().map(|side| self.pattern(side, apart, &mut None, false));
        let [a, b] = inputs.map(|input| self.at(input).timing);
        let span = a.span.max(b.span);
        let home = self.home_for(&Vec::from_iter(pattern.shared()), &inputs);
        let timing = Timing { delay: a.delay.max(b.delay), span, notice: span };
        self.add(inputs.into(), Action::Either, home, timing, "or".into())
    }

    pub(super) fn pair(
        &mut self,
        pattern: &Pattern,
        sides: &[Pattern; 2],
        operator: Operator,
        apart: &[(Var, Var)],
        filter: Option<Expr<Held>>,
    ) -> usize {
        use TimeRelation::{After, Before, During, Equal, Finishes, Meets, Starts};
        let inputs = sides.each_ref().map(|side| self.pattern(side, apart, &mut None, true));
        let [left, right] = inputs.map(|input| self.at(input).timing);
        let gap = operator.within.unwrap_or_default();
        // A token waits least when the other cannot end after it does.
        let stay = |other: Timing, ends_last: bool| match ends_last {
            true => Stay { at_least: other.delay, for_episodes: None },
            false => Stay { at_least: gap + other.notice, for_episodes: Some(gap) },
        };
        let stays = vec![
            stay(right, matches!(operator.time, Some(After | Equal | Finishes))),
            stay(
                left,
                matches!(operator.time, Some(Before | Equal | Finishes | Meets | During | Starts)),
            ),
        ];
        let waiting = self.waiting(pattern, apart, stays);
        let delay = left.delay.max(right.delay);
        let span = delay + left.span + right.span + gap;
        let label = operator.between("1", "2");
        let (home, label) = (self.home_for(&waiting.key, &inputs), self.keyed(label, &waiting.key));
        let action = Action::Pair(Box::new(Pair { waiting, operator, filter }));
        self.add(inputs.into(), action, home, Timing { delay, span, notice: span }, label)
    }

    pub(super) fn sequence(
        &mut self,
        pattern: &Pattern,
        parts: &[Part],
        within: Duration,
        apart: &[(Var, Var)],
        filter: Option<Expr<Held>>,
    ) -> usize {
        let bound = pattern.may_bind();
        // A variable that only a `no` uses means any, so it need not differ from the others.
        let apart_if_bound: Vec<_> =
            apart.iter().copied().filter(|(a, b)| bound.contains(a) && bound.contains(b)).collect();
        let inputs: Vec<usize> = parts
            .iter()
            .map(|part| {
                self.pattern(
                    &part.pattern,
                    if part.is_no { &apart_if_bound } else { apart },
                    &mut None,
                    !part.is_no,
                )
            })
            .collect();
        let timings: Vec<Timing> = inputs.iter().map(|&input| self.at(input).timing).collect();
        let needs =
            Needs { parts, steps: (0..parts.len()).filter(|&it| !parts[it].is_no).collect() };

        let mut conditions: Vec<Expr<Held>> =
            filter.iter().flat_map(Expr::conjuncts).cloned().collect();
        let mut compiled = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let step = if let Pattern::Base(step) = &part.pattern { Some(step) } else { None };
            let mut own = step.map_or(Vec::new(), |step| self.slots.across_steps(step));
            if !part.is_no {
                conditions.append(&mut own);
            }
            let condition = (!own.is_empty()).then_some(Expr::Apply(Op::And, own));
            compiled.push(SequencePart {
                is_no: part.is_no,
                leaves: step.is_some_and(|step| step.leaves),
                arrives: step.is_some_and(|step| step.arrives),
                is_prompt: timings[index].delay == Duration::ZERO,
                needs: if part.is_no {
                    needs.of_absence(self, index, condition.as_ref())
                } else {
                    Vec::new()
                },
                condition,
            });
        }
        let checks: Vec<Check> = conditions
            .into_iter()
            .map(|condition| Check {
                needs: needs.of(self, &condition).into_iter().collect(),
                condition,
            })
            .collect();

        let (first, last) = (0, needs.last());
        let ends_in_no = last + 1 < parts.len();
        let stay = |index: usize| {
            let later =
                needs.steps.iter().filter(|&&it| it > index).map(|&it| within + timings[it].notice);
            let earlier = needs.steps.iter().filter(|&&it| it < index).map(|&it| timings[it].delay);
            let at_least = longest(later.chain(earlier).chain(ends_in_no.then_some(within)));
            Stay { at_least, for_episodes: (index < last).then_some(within) }
        };
        let waiting = self.waiting(pattern, apart, (0..parts.len()).map(stay).collect());

        let binds_only_key = pattern.shared() == bound;
        let shares_events = compiled
            .iter()
            .enumerate()
            .any(|(index, it)| it.arrives && compiled[..index].iter().any(|it| it.leaves));
        let is_chain = binds_only_key
            && !shares_events
            && checks.is_empty()
            && compiled.iter().all(|part| part.condition.is_none())
            && timings.iter().all(|timing| timing.span == Duration::ZERO)
            && (!ends_in_no || last == first);
        let delay = longest(needs.steps.iter().map(|&it| timings[it].delay));
        let span = delay + timings[first].span + within + timings[last].span;
        let word =
            |(part, n): (&Part, usize)| format!("{}{n}", if part.is_no { "no " } else { "" });
        let words: Vec<String> = parts.iter().zip(1..).map(word).collect();
        let label = self.keyed(format!("{} within {within}", words.join(" then ")), &waiting.key);
        let home = self.home_for(&waiting.key, &inputs);
        let action = Action::Sequence(Box::new(Sequence {
            waiting,
            within,
            variables: bound.len(),
            first_notice: timings[first].notice,
            parts: compiled,
            checks,
            is_chain,
        }));
        self.add(inputs, action, home, Timing { delay, span, notice: span }, label)
    }
}

/// Says which parts a condition reads. They are chosen from the last to the first.
struct Needs<'a> {
    parts: &'a [Part],
    /// The parts that are not a `no`.
    steps: Vec<usize>,
}

impl Needs<'_> {
    fn last(&self) -> usize {
        self.steps[self.steps.len() - 1]
    }

    fn to_bind(&self, var: Var) -> usize {
        let binds = |index: &&usize| self.parts[**index].pattern.must_bind().contains(&var);
        self.steps.iter().rfind(binds).copied().unwrap_or(0)
    }

    fn of(&self, builder: &Builder<'_>, condition: &Expr<Held>) -> BTreeSet<usize> {
        let mut needs = BTreeSet::from([self.last()]);
        for leaf in condition.leaves() {
            match leaf {
                Held::Slot(slot, _) => needs.extend(self.steps.iter().filter(|&&index| {
                    let steps = self.parts[index].pattern.steps(false);
                    builder.slots.steps_of(*slot).any(|id| steps.iter().any(|step| step.id == id))
                })),
                Held::Subject(var) | Held::Property(Property { var, .. }) => {
                    needs.extend([self.to_bind(*var)])
                }
                Held::Duration => needs.extend([0]),
            }
        }
        needs
    }

    fn of_absence(
        &self,
        builder: &Builder<'_>,
        index: usize,
        condition: Option<&Expr<Held>>,
    ) -> Vec<usize> {
        let mut needs = condition.map(|it| self.of(builder, it)).unwrap_or_default();
        needs.extend(self.steps.iter().rfind(|&&it| it < index));
        // A final `no` needs the first step for its deadline.
        needs.insert(self.steps.iter().copied().find(|&it| it > index).unwrap_or(0));
        let is_bound = |var: &Var| {
            self.steps.iter().any(|&it| self.parts[it].pattern.may_bind().contains(var))
        };
        needs.extend(
            self.parts[index]
                .pattern
                .may_bind()
                .into_iter()
                .filter(is_bound)
                .map(|var| self.to_bind(var)),
        );
        needs.into_iter().collect()
    }
}
