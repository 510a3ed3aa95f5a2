//! Traces one step: its guards, and the terms that need its zones and partners.

use wayside_model::suggest::quote;

use super::findings::{Flow, Spot, gate};
use super::trace::Tracer;
use crate::probe::Pieces;
use crate::program::{Condition, Pattern, Rule, Step};
use crate::term::Var;

impl Tracer<'_> {
    pub(super) fn step(&mut self, step: &Step, node: usize, apart: &[(Var, Var)]) -> (Flow, usize) {
        let (rule, inputs, pieces) = (self.rule, &self.net[node].inputs, Pieces::of(step));
        let alone = |terms| rule.probe(Pattern::Base(step.alone(terms)));
        let is_one = matches!(rule.pattern, Pattern::Base(_) | Pattern::Run { .. });
        let at = if is_one { String::new() } else { format!(" in step {}", step.id + 1) };
        let never = |text: &str| format!("{}{at} never held", quote(text));

        let (place, mut flows) = (Spot::title(inputs[0]), Vec::new());
        let mut tried = self.count(place, || alone(Vec::new()));
        flows.push(gate(
            place,
            tried,
            match &step.source {
                Some(source) => format!("it reads rule {}, which has none", quote(&source.name)),
                None => "there were no events".into(),
            },
            None,
        ));
        if let Some(own) = &pieces.own {
            let mut terms = Vec::new();
            self.guard(own, inputs[1], &alone, Some(&mut terms));
            let all = Some((tried, "events tried"));
            flows.extend(terms.iter().map(|it| self.blame(it.0, it.1.node, &never, all)));
            // Each may hold by itself, and yet never with those before it.
            for (index, (term, _, own)) in terms.iter().enumerate() {
                let so_far = || alone(terms[..=index].iter().map(|it| it.0.clone()).collect());
                let passed = match index {
                    0 => *own,
                    _ if index + 1 == terms.len() => self.trace.shown[&Spot::title(inputs[1])],
                    _ => self.probe(so_far),
                };
                let words = format!("{} with the conditions before it", never(&term.to_text()));
                // The term's own count is not zero, but that of the transition that joins them is.
                let join = Spot::title(inputs[1]);
                flows.push(gate(join, passed, words, Some((tried, "events tried"))));
                tried = passed;
            }
        }
        let with = |tied| Rule {
            apart: apart.into(),
            ..rule.probe(Pattern::Base(pieces.step(step, tied, 0)))
        };
        let sights = step.ties.iter().filter_map(|tie| tie.sight_in_words(&rule.variables));
        let mut ties = Vec::from_iter(pieces.tying.iter().map(Condition::to_text).chain(sights));
        ties.extend((ties.is_empty() && !step.ties.is_empty()).then(|| "any zone".into()));
        let tied = pieces.tied.iter().map(Condition::to_text).zip(1..);
        let mut what = "events tried";
        self.rows.remove(&node);
        for (text, count) in
            (!ties.is_empty()).then(|| (ties.join(" and "), 0)).into_iter().chain(tied)
        {
            let words = never(&text);
            let (spot, passed) = self.row(node, text, || with(count));
            flows.push(gate(spot, passed, words, Some((tried, what))));
            (tried, what) = (passed, "candidates tried");
        }
        self.trace.shown.insert(Spot::title(node), tried);
        (Flow::All(flows), tried)
    }

    /// What keeps a guard from ever holding: of a choice, something in each of its branches.
    fn blame(
        &self,
        condition: &Condition,
        node: usize,
        never: &impl Fn(&str) -> String,
        tried: Option<(usize, &'static str)>,
    ) -> Flow {
        let spot = Spot::title(node);
        let whole = gate(spot, self.trace.shown[&spot], never(&condition.to_text()), tried);
        let of_parts = |parts: &[Condition]| {
            let parts = parts.iter().zip(&self.net[node].inputs);
            Vec::from_iter(parts.map(|(part, &input)| self.blame(part, input, never, tried)))
        };
        match condition {
            Condition::Test { .. } => whole,
            Condition::Choice(parts) => Flow::Any(of_parts(parts)),
            Condition::Series(parts) | Condition::Parallel(parts) => {
                Flow::All(of_parts(parts).into_iter().chain([whole]).collect())
            }
        }
    }

    /// Lists in `terms` the parts that must all hold, each with its probe.
    fn guard<'c>(
        &mut self,
        condition: &'c Condition,
        node: usize,
        alone: &impl Fn(Vec<Condition>) -> Rule,
        mut terms: Option<&mut Vec<(&'c Condition, Spot, usize)>>,
    ) {
        let spot = Spot::title(node);
        let passed = self.count(spot, || alone(vec![condition.clone()]));
        if let Condition::Test { .. } | Condition::Choice(_) = condition {
            terms.take().into_iter().for_each(|terms| terms.push((condition, spot, passed)));
        }
        if let Condition::Series(parts) | Condition::Parallel(parts) | Condition::Choice(parts) =
            condition
        {
            for (part, &input) in parts.iter().zip(&self.net[node].inputs) {
                self.guard(part, input, alone, terms.as_deref_mut());
            }
        }
    }
}
