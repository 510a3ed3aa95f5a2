//! Walks each rule beside its transitions, to word them and to make the probes that count them.

use foldhash::{HashMap, HashSet};
use wayside_model::suggest::quote;
use wayside_model::time::Duration;

use super::findings::{Flow, RuleFlow, Spot, gate};
use super::{Input, Line, Node};
use crate::net::{Action, Net, Transition};
use crate::probe::{Added, all_of, rungs};
use crate::program::{Condition, Part, Pattern, Program, Rule};
use crate::term::Var;

#[derive(Default)]
pub struct Trace {
    pub nodes: Vec<Node>,
    pub probes: Vec<Rule>,
    /// Where each count is shown, with the position of its probe.
    pub shown: HashMap<Spot, usize>,
    pub flows: Vec<RuleFlow>,
}

/// Traces one rule.
pub struct Tracer<'a> {
    pub trace: &'a mut Trace,
    pub net: &'a [Transition],
    pub rule: &'a Rule,
    /// The position of the first probe.
    first_probe: usize,
    is_counted: bool,
    /// By node, how many of its rows this rule has passed. An earlier rule may have added them.
    pub rows: HashMap<usize, usize>,
}

impl Trace {
    pub fn of(program: &Program, is_counted: bool) -> Trace {
        let net = &Net::of(program).transitions[..];
        let mut trace = Trace { nodes: net.iter().map(node).collect(), ..Trace::default() };
        let ends = (0..net.len()).filter(|&it| matches!(net[it].action, Action::End(_)));
        for ((position, rule), end) in program.rules.iter().enumerate().zip(ends) {
            let (first_probe, rows) = (program.rules.len(), HashMap::default());
            Tracer { trace: &mut trace, net, rule, first_probe, is_counted, rows }
                .rule(position, end);
        }
        // These pass on all that they get.
        for (index, transition) in net.iter().enumerate().skip(1) {
            if let Action::Arrive | Action::Relay | Action::Watch(_) | Action::Headcount(..) =
                transition.action
                && let Some(&probe) = trace.shown.get(&Spot::title(transition.inputs[0]))
            {
                trace.shown.insert(Spot::title(index), probe);
            }
        }
        trace
    }
}

fn node(transition: &Transition) -> Node {
    let mut inputs = Vec::new();
    let mut known = HashSet::default();
    for (port, &from) in transition.inputs.iter().enumerate() {
        let (mark, is_no) = match &transition.action {
            // The guard's token is the event.
            Action::Bind(binder) if binder.has_guard && port == 0 => continue,
            Action::Sequence(it) if it.parts[port].is_no => (format!("no {}", port + 1), true),
            Action::Sequence(_) | Action::Pair(_) => ((port + 1).to_string(), false),
            _ if !known.insert(from) => continue,
            _ => (String::new(), false),
        };
        inputs.push(Input { from, mark, is_no });
    }
    let title = Line::new(transition.label.clone());
    Node { class: transition.class(), title, rows: Vec::new(), notes: waits(transition), inputs }
}

fn waits(transition: &Transition) -> Vec<String> {
    let waiting = match &transition.action {
        Action::Sequence(it) if it.is_chain => {
            return vec!["only the best token of each step waits".into()];
        }
        Action::Sequence(sequence) => &sequence.waiting,
        Action::Pair(pair) => &pair.waiting,
        _ => return Vec::new(),
    };
    let stays = transition.inputs.iter().zip(waiting.stays.iter().map(|it| it.at_least));
    let stays = stays.filter(|(_, stay)| *stay > Duration::ZERO);
    stays
        .map(|(input, stay)| format!("tokens of p{input} wait {}", stay.min(waiting.forget)))
        .collect()
}

impl Tracer<'_> {
    pub fn probe(&mut self, make: impl FnOnce() -> Rule) -> usize {
        self.trace.probes.extend(self.is_counted.then(|| Rule { is_counted: true, ..make() }));
        self.first_probe + self.trace.probes.len() - 1
    }

    /// The probe whose count is shown there.
    pub fn count(&mut self, spot: Spot, make: impl FnOnce() -> Rule) -> usize {
        let probe = self.trace.shown.get(&spot).copied().unwrap_or_else(|| self.probe(make));
        *self.trace.shown.entry(spot).or_insert(probe)
    }

    pub fn row(&mut self, node: usize, text: String, make: impl FnOnce() -> Rule) -> (Spot, usize) {
        let next = self.rows.entry(node).or_default();
        let (spot, rows) = (Spot { node, row: Some(*next) }, &mut self.trace.nodes[node].rows);
        rows.extend((*next == rows.len()).then(|| Line::new(text)));
        *next += 1;
        let probe = self.count(spot, make);
        (spot, probe)
    }

    /// A row for each term of a `where` or a `having`. `make` is given the terms so far.
    fn clause(
        &mut self,
        (node, word): (usize, &str),
        terms: &[Condition],
        (mut tried, flows): (usize, &mut Vec<Flow>),
        make: impl Fn(&[Condition]) -> Rule,
    ) -> usize {
        for (term, count) in terms.iter().zip(1..) {
            let text = format!("{} {}", if count == 1 { word } else { "and" }, term.to_text());
            let words = format!("{} in `{word}` never held", quote(&term.to_text()));
            let (spot, passed) = self.row(node, text, || make(&terms[..count]));
            flows.push(gate(spot, passed, words, Some((tried, "candidates tried"))));
            tried = passed;
        }
        tried
    }

    fn rule(&mut self, position: usize, end: usize) {
        let (rule, net) = (self.rule, self.net);
        let mut after = vec![net[end].inputs[0]];
        while let Some(Transition {
            action:
                Action::Cooldown(_) | Action::Values { .. } | Action::Group(_) | Action::Select { .. },
            inputs,
            ..
        }) = after.last().map(|&it| &net[it])
        {
            after.push(inputs[0]);
        }
        let top = after.pop().unwrap_or_default();
        let (flow, mut last) = self.pattern(&rule.pattern, top, &rule.apart, true);
        let mut flows = vec![flow];
        let matches = if rule.is_hidden { self.probe(|| rule.shown()) } else { position };
        for node in after.into_iter().rev() {
            let uncooled = |having| Rule { having, cooldown: None, ..rule.shown() };
            last = match &net[node].action {
                Action::Select { filter: Some(_), .. } => {
                    self.trace.nodes[node].title.text = "keep the matches".into();
                    self.filter(node, (last, &mut flows))
                }
                Action::Group(_) => self.count(Spot::title(node), || uncooled(None)),
                Action::Values { .. } => {
                    let make = |terms: &[Condition]| uncooled(all_of(terms));
                    self.clause((node, "having"), &rule.having_terms(), (last, &mut flows), make)
                }
                Action::Cooldown(_) => matches,
                _ => last,
            };
            self.trace.shown.insert(Spot::title(node), last);
        }
        self.trace.shown.insert(Spot::title(end), matches);
        self.trace.flows.push(RuleFlow {
            name: rule.name.clone(),
            matches,
            flow: Flow::All(flows),
        });
    }

    fn filter(&mut self, node: usize, so_far: (usize, &mut Vec<Flow>)) -> usize {
        let rule = self.rule;
        let make = |terms: &[Condition]| Rule {
            filter: all_of(terms),
            ..rule.probe(rule.pattern.clone())
        };
        self.clause((node, "where"), &rule.filter_terms(), so_far, make)
    }

    /// Gives the probe of its tokens too. A sequence or a pair that `is_top` applies the `where`.
    fn pattern(
        &mut self,
        pattern: &Pattern,
        node: usize,
        apart: &[(Var, Var)],
        is_top: bool,
    ) -> (Flow, usize) {
        let (rule, inputs, spot) = (self.rule, &self.net[node].inputs, Spot::title(node));
        let label = &self.net[node].label;
        let whole = || Rule { apart: apart.into(), ..rule.probe(pattern.clone()) };
        self.rows.remove(&node);
        let mut flows = Vec::new();
        let mut passed = match pattern {
            Pattern::Base(step) => return self.step(step, node, apart),
            Pattern::Run { step, lasting, .. } => {
                let (flow, tried) = self.step(step, inputs[0], apart);
                let (passed, words) = (self.count(spot, whole), format!("no run lasted {lasting}"));
                let run = gate(spot, passed, words, Some((tried, "events in runs")));
                return (Flow::All(vec![flow, run]), passed);
            }
            Pattern::Either(sides) => {
                let sides = [0, 1].map(|it| self.pattern(&sides[it], inputs[it], apart, false).0);
                return (Flow::Any(sides.into()), self.count(spot, whole));
            }
            Pattern::Pair { sides, .. } => {
                flows.extend([0, 1].map(|it| self.pattern(&sides[it], inputs[it], apart, false).0));
                let passed = self.probe(whole);
                let words = format!("both sides had matches, but no two were {}", quote(label));
                flows.push(gate(spot, passed, words, None));
                passed
            }
            Pattern::Sequence { parts, within } => {
                self.sequence((pattern, parts, *within), node, apart, &mut flows)
            }
        };
        if is_top {
            passed = self.filter(node, (passed, &mut flows));
        }
        self.trace.shown.insert(spot, passed);
        (Flow::All(flows), passed)
    }

    fn sequence(
        &mut self,
        (pattern, parts, within): (&Pattern, &[Part], Duration),
        node: usize,
        apart: &[(Var, Var)],
        flows: &mut Vec<Flow>,
    ) -> usize {
        let (rule, bound, mut tried) = (self.rule, pattern.may_bind(), None);
        let if_bound = Vec::from_iter(
            apart.iter().copied().filter(|(a, b)| bound.contains(a) && bound.contains(b)),
        );
        for (part, &input) in parts.iter().zip(&self.net[node].inputs) {
            let apart = if part.is_no { &if_bound } else { apart };
            let (flow, passed) = self.pattern(&part.pattern, input, apart, false);
            flows.extend((!part.is_no).then_some(flow));
            tried.get_or_insert(passed);
        }
        let (rungs, mut tried) = (rungs(parts, within), tried.unwrap_or_default());
        let is_alone = rungs.len() == 1;
        for rung in rungs {
            let (text, words) = match &rung.added {
                Added::Part(it) => (
                    format!("as far as {}", it + 1),
                    format!("part {} of the sequence never followed within {within}", it + 1),
                ),
                Added::Across(_, term) => {
                    (term.to_text(), format!("{} never held", quote(&term.to_text())))
                }
                Added::Absence(it) => (
                    format!("with no {}", it + 1),
                    format!(
                        "`no {}` was always broken, or the input ended before its deadline",
                        it + 1
                    ),
                ),
            };
            let make = || Rule { apart: apart.into(), ..rule.probe(rung.pattern) };
            // The title says as much, unless there are counts to tell apart.
            let (spot, passed) = match rung.added {
                Added::Part(_) | Added::Absence(_) if is_alone || !self.is_counted => {
                    (Spot::title(node), self.probe(make))
                }
                _ => self.row(node, text, make),
            };
            flows.push(gate(spot, passed, words, Some((tried, "attempts that got so far"))));
            tried = passed;
        }
        tried
    }
}
