//! Shows what a step made of an event: of all those in a span, the one that came closest to passing.
//!
//! Three probes see each event: one alone, one with the candidates that the step had, and one with
//! the partners that it did not see because they were too far or their news too old.

use std::cmp::Reverse;

use wayside_model::location::Location;
use wayside_model::matches::{Binding, Match};
use wayside_model::suggest::quote;
use wayside_model::time::{Duration, Stamp, Time};
use wayside_model::unit::Dimension;
use wayside_model::value::Value;
use wayside_model::vectors::Comparison;

use super::Inquiry;
use super::answer::{Judged, StepSeen};
use super::gather::{agrees, compare, is_of};
use super::judge::{Checklist, at_step, cells_seen, emits, quantity, seen};
use crate::expr::{Expr, Op};
use crate::probe::{Pieces, Recording, Sink, plain_test};
use crate::program::{Among, Pattern, Rule, Sight, Step, Tie, Way};
use crate::term::{Attribute, Gauge, Place, Probe, Term};
use crate::wording::Operand;

/// How far beyond those that the step finds zones are shown, in metres.
const ZONES_AROUND: f64 = 500.0;
/// Of a layer with no more zones than this, any may be shown.
const FEW_ZONES: usize = 16;

pub struct Look {
    pub step: Step,
    pub binding: Binding,
    /// Of the ends of the events.
    pub span: Stamp,
    pub reached: bool,
}

pub struct Sighting {
    pub seen: StepSeen,
    pub is_located: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lens {
    Alone,
    Wide,
    Usual,
}

/// One probe of a look.
struct View<'a> {
    index: usize,
    look: &'a Look,
    lens: Lens,
    checklist: Checklist,
    /// Which of those terms give the step its zones.
    tying: Vec<bool>,
    /// By tie, how far away the candidate is, and how old its event. They are emitted last.
    gauges: Vec<[Operand; 2]>,
}

/// The greater, the closer to passing: terms that tie, all terms, the lens, metres, and time.
type Score = (usize, usize, Lens, Reverse<u64>, Reverse<Duration>);

struct Closest<'a> {
    rule: &'a Rule,
    first_probe: usize,
    views: &'a [View<'a>],
    now: Stamp,
    /// By look, with its view.
    best: Vec<Option<(Score, usize, Match)>>,
}

impl Sink for Closest<'_> {
    fn take(&mut self, found: &Match) {
        let Some(number) = (found.rule as usize).checked_sub(self.first_probe) else { return };
        let view = &self.views[number];
        if !agrees(self.rule, &view.look.binding, &found.binding) {
            return;
        }
        let held = || view.checklist.verdicts(&found.values).map(|it| it == Some(true));
        let tying = held().zip(&view.tying).filter(|(holds, ties)| *holds && **ties).count();
        let passed = held().filter(|it| *it).count() + usize::from(view.lens == Lens::Usual);
        let metres: f64 = view.measured(found).map(|it| it[0].as_ref().as_number().min(1e9)).sum();
        let off = found.stamp.gap_to(self.now);
        let score = (tying, passed, view.lens, Reverse((metres * 1e3) as u64), Reverse(off));
        let best = &mut self.best[view.index];
        let is_better = |(least, _, other): &(Score, usize, Match)| {
            score.cmp(least).then_with(|| other.line_order(found)).is_gt()
        };
        if best.as_ref().is_none_or(is_better) {
            *best = Some((score, number, found.clone()));
        }
    }

    fn restart(&mut self) {
        self.best.fill(None);
    }
}

impl Look {
    pub fn at(step: &Step, binding: &Binding, end: Time) -> Look {
        Look {
            step: step.clone(),
            binding: binding.clone(),
            span: Stamp { start: end, end },
            reached: true,
        }
    }

    fn widened(&self, tie: &Tie, lens: Lens, has_points: bool) -> Tie {
        let (mut tie, id) = (tie.clone(), self.binding[tie.var].as_deref().map(Expr::text));
        match (&mut tie.among, id) {
            (Among::Zones(_, ways), Some(id)) => *ways = vec![Way::Id(id)],
            (Among::Zones(layer, ways), _) if layer.zones.len() <= FEW_ZONES => {
                *ways = vec![Way::Every]
            }
            (Among::Zones(_, ways), _) => {
                ways.extend(has_points.then(|| Way::Near(Expr::number(ZONES_AROUND))))
            }
            (Among::Partners(partners), id) if lens == Lens::Wide => {
                partners.fresh = partners.fresh.max(Some(self.step.max_gap));
                for sight in &mut partners.sights {
                    if let Sight::Within(metres) = sight {
                        *metres = widely(*metres);
                    }
                }
                id.into_iter().for_each(|id| partners.sights = vec![Sight::Id(id)]);
            }
            (Among::Partners(_), _) => {}
        }
        tie
    }
}

/// How far off partners are shown, for a step that sees so many metres.
fn widely(metres: f64) -> f64 {
    2.0 * metres + 100.0
}

fn gauges(tie: &Tie, name: &str, has_points: bool) -> [Operand; 2] {
    let (var, missing) = (tie.var, || Expr::Const(Value::Missing));
    let (distance, age) = match &tie.among {
        Among::Zones(layer, _) => {
            let place =
                Place::Shapes { probe: Probe::Distance, layer: layer.clone(), var: Some(var) };
            (Term::Place(place), missing())
        }
        Among::Partners(_) => {
            let theirs = Expr::Leaf(Term::Partner(var, Term::Attribute(Attribute::End).into()));
            let millis = Expr::Apply(Op::Subtract, vec![Expr::attribute(Attribute::End), theirs]);
            (
                Term::Gauge(var, Gauge::Distance),
                Expr::Apply(Op::Divide, vec![millis, Expr::number(1e3)]),
            )
        }
    };
    let distance = if has_points { Expr::Leaf(distance) } else { missing() };
    [
        quantity(format!("distance({name})"), distance, Dimension::LENGTH),
        quantity(format!("age of {name}'s event"), age, Dimension::DURATION),
    ]
}

impl<'a> View<'a> {
    fn new(
        (index, look): (usize, &'a Look),
        lens: Lens,
        rule: &Rule,
        has_points: bool,
    ) -> (View<'a>, Rule) {
        let Look { step, span, binding, .. } = look;
        let terms = step.condition.terms().into_iter().filter(|term| !term.reads_other_steps());
        let terms =
            Vec::from_iter(terms.filter(|term| lens != Lens::Alone || !term.needs_others()));
        let tying = Vec::from_iter(Pieces::of(step).tying.iter().map(|it| it.to_text()));
        let ties = if lens == Lens::Alone { &[] } else { &step.ties[..] };
        let view = View {
            index,
            look,
            lens,
            tying: terms.iter().map(|term| tying.contains(&term.to_text())).collect(),
            checklist: Checklist::of(terms, has_points),
            gauges: ties.iter().map(|it| gauges(it, &rule.variables[it.var], has_points)).collect(),
        };
        let ends = [(Comparison::AtLeast, span.start), (Comparison::AtMost, span.end)]
            .map(|(how, time)| plain_test(compare(Expr::attribute(Attribute::End), how, time), ""));
        let wanted = binding[step.lead].as_deref().map(is_of).into_iter().chain(ends).collect();
        let ties = ties.iter().map(|tie| look.widened(tie, lens, has_points)).collect();
        let values =
            view.checklist.exprs().chain(view.gauges.iter().flatten().map(|it| it.expr.clone()));
        let emits = emits(values.map(|it| at_step(step.id, &it)));
        (view, Rule { emits, ..rule.probe(Pattern::Base(Step { ties, ..step.alone(wanted) })) })
    }

    fn measured<'m>(&self, found: &'m Match) -> impl Iterator<Item = &'m [Value]> {
        found.values[found.values.len() - 2 * self.gauges.len()..].chunks(2)
    }
}

impl<R: Recording> Inquiry<'_, R> {
    /// `None` for a look at a span with no event.
    pub(super) fn look(&mut self, looks: &[Look]) -> Result<Vec<Option<Sighting>>, R::Error> {
        let (mut views, mut probes) = (Vec::new(), Vec::new());
        for (index, look) in looks.iter().enumerate() {
            let (has_ties, has_partners) =
                (!look.step.ties.is_empty(), look.step.partners().count() > 0);
            let lenses = [(Lens::Usual, true), (Lens::Alone, has_ties), (Lens::Wide, has_partners)];
            for (lens, _) in lenses.into_iter().filter(|it| it.1) {
                let (view, probe) = View::new((index, look), lens, self.rule, self.has_points());
                views.push(view);
                probes.push(probe);
            }
        }
        let (rule, first_probe, best) =
            (self.rule, self.program.rules.len(), vec![None; looks.len()]);
        let mut closest = Closest { rule, first_probe, views: &views, now: self.now, best };
        if !probes.is_empty() {
            self.events.run(&self.program.with_probes(probes), false, &mut closest)?;
        }
        let sighting =
            |(_, view, found): (Score, usize, Match)| self.sighting(&views[view], &found);
        Ok(closest.best.into_iter().map(|best| best.map(sighting)).collect())
    }

    fn sighting(&self, view: &View<'_>, found: &Match) -> Sighting {
        let (step, form) = (&view.look.step, self.program.schema.time);
        let is_located = found.location != Location::Missing;
        let mut conditions = view.checklist.judge(&found.values, form, is_located);
        for ((term, _), judged) in view.checklist.0.iter().zip(&mut conditions) {
            judged.values.extend(cells_seen(term, &found.location));
        }
        let mut measured = view.gauges.iter().zip(view.measured(found));
        let mut sights = Vec::new();
        for tie in &step.ties {
            let sight = tie.sight_in_words(&self.rule.variables);
            let Some((gauges, values)) = measured.next() else {
                sights.push(self.no_candidate(view.look, tie, sight, is_located));
                continue;
            };
            let is_far = tie.reach().is_some_and(|reach| values[0].as_ref().as_number() > reach);
            let note = (view.lens == Lens::Wide && !is_far).then(|| stale(tie));
            let known = gauges.iter().zip(values).filter(|it| *it.1 != Value::Missing);
            let values = known.map(|(operand, value)| seen(operand, value, form, true)).collect();
            sights.extend(sight.map(|text| Judged {
                text,
                holds: Some(view.lens == Lens::Usual),
                values,
                note,
            }));
        }
        // Before the first term that needs the partner.
        let position = view.checklist.0.iter().take_while(|it| !it.0.needs_others()).count();
        conditions.splice(position..position, sights);
        let (time, subjects) = (self.moment(found.stamp.end), self.subjects(found));
        let seen =
            StepSeen { step: step.id + 1, reached: view.look.reached, time, subjects, conditions };
        Sighting { seen, is_located }
    }

    fn no_candidate(
        &self,
        look: &Look,
        tie: &Tie,
        sight: Option<String>,
        is_located: bool,
    ) -> Judged {
        let name = &self.rule.variables[tie.var];
        let lately = "had reported within `max_gap`";
        let note = match (&sight, &look.binding[tie.var], tie.reach()) {
            _ if !is_located => super::judge::NO_LOCATION.into(),
            (None, ..) => "none was anywhere near".into(),
            (_, Some(id), _) => format!("no agent {} that could be it {lately}", quote(id)),
            (_, _, Some(metres)) => format!("none within even {} m {lately}", widely(metres)),
            _ => format!("no agent that could be it, by where it was or by its id, {lately}"),
        };
        let text = sight.unwrap_or(format!("there is a zone {name}"));
        Judged { text, holds: Some(false), values: Vec::new(), note: Some(note) }
    }
}

fn stale(tie: &Tie) -> String {
    match &tie.among {
        Among::Partners(it) if let Some(fresh) = it.fresh => {
            format!("stale, since `fresh` is {fresh}")
        }
        _ => {
            "stale: an event counts for three times the silence before it, or 2 s; see `set fresh`"
                .into()
        }
    }
}
