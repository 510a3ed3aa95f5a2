//! Turns rules into transitions, sharing those that are the same.

use std::sync::Arc;

use foldhash::HashMap;
use wayside_model::time::{Duration, Time};

use super::slots::Slots;
use super::{Action, Binder, End, Group, Held, History, Home, Net, Run, Timing, Transition};
use crate::content_hash;
use crate::expr::{Expr, Op};
use crate::program::{Condition, Grouping, Pattern, Per, Rule, Step};
use crate::term::{Term, Var};

#[derive(Default)]
struct Shared {
    transitions: Vec<Transition>,
    by_id: HashMap<u128, usize>,
    ends: HashMap<*const Rule, usize>,
}

/// Builds one rule.
pub(super) struct Builder<'a> {
    net: &'a mut Shared,
    pub rule: &'a Rule,
    pub slots: Slots,
    activated: Time,
}

/// The input place of the events.
const EVENTS: usize = 0;

pub fn build(rules: &[(Arc<Rule>, Time)], has_intervals: bool) -> Net {
    let span = if has_intervals { Duration::FOREVER } else { Duration::ZERO };
    let mut net = Shared::default();
    net.transitions.push(Transition {
        id: content_hash(&has_intervals),
        action: Action::Arrive,
        inputs: Vec::new(),
        home: Home::One,
        round: 0,
        timing: Timing { delay: Duration::ZERO, span, notice: span },
        label: "the events".into(),
    });
    for ((rule, activated), position) in rules.iter().zip(0..) {
        let end = Builder { net: &mut net, rule, slots: Slots::of(rule), activated: *activated }
            .rule(position);
        net.ends.insert(Arc::as_ptr(rule), end);
    }
    Net { transitions: net.transitions }
}

impl Builder<'_> {
    pub fn at(&self, index: usize) -> &Transition {
        &self.net.transitions[index]
    }

    /// Adds a transition that fires where its first input did, and as promptly.
    fn after(&mut self, inputs: Vec<usize>, action: Action, label: String) -> usize {
        let Transition { home, timing, .. } = *self.at(inputs[0]);
        self.add(inputs, action, home, timing, label)
    }

    pub fn add(
        &mut self,
        inputs: Vec<usize>,
        action: Action,
        home: Home,
        timing: Timing,
        label: String,
    ) -> usize {
        let input_ids: Vec<u128> = inputs.iter().map(|&input| self.at(input).id).collect();
        let id = content_hash(&(&action, input_ids, action.has_state().then_some(self.activated)));
        let next = self.net.transitions.len();
        // Two users may have the same rule, and each gets its matches.
        let index = if matches!(action, Action::End(_)) {
            next
        } else {
            *self.net.by_id.entry(id).or_insert(next)
        };
        if index == next {
            let moves = |from: &Transition| match action {
                Action::Arrive => true,
                Action::Bind(_) => matches!(from.action, Action::Watch(_) | Action::Headcount(..)),
                _ => from.home != home,
            };
            let rounds =
                inputs.iter().map(|&it| self.at(it).round + usize::from(moves(self.at(it))));
            let round = rounds.max().unwrap_or(0);
            self.net.transitions.push(Transition {
                id,
                action,
                inputs,
                home,
                round,
                timing,
                label,
            });
        }
        index
    }

    /// Stays with an input if that is already split by a part of the key.
    pub fn home_for(&self, key: &[usize], inputs: &[usize]) -> Home {
        let mut homes = inputs.iter().map(|&input| self.at(input).home);
        let kept = homes.find(|home| matches!(home, Home::Key(it) if key.contains(it)));
        kept.unwrap_or(key.first().map_or(Home::One, |&first| Home::Key(first)))
    }

    pub fn names(&self, vars: impl IntoIterator<Item = Var>) -> String {
        let name = |var: Var| self.rule.variables.get(var).map_or("a value", String::as_str);
        vars.into_iter().map(name).collect::<Vec<_>>().join(", ")
    }

    fn rule(&mut self, position: u32) -> usize {
        let rule = self.rule;
        let mut filter = rule.filter.as_ref().map(|it| self.slots.held(it));
        let mut last = self.pattern(&rule.pattern, &rule.apart, &mut filter, false);
        let grouped = rule.grouping.iter().flat_map(|grouping| &grouping.values);
        let keys: Vec<Expr<Held>> = grouped.map(|it| self.slots.held(it)).collect();
        if filter.is_some() || !keys.is_empty() {
            let label = if filter.is_some() { "where" } else { "work out the group" };
            last = self.after(vec![last], Action::Select { filter, keys }, label.into());
        }
        let mut key: Vec<usize> = rule.pattern.must_bind().into_iter().collect();
        let values = match &rule.grouping {
            Some(grouping) => {
                let extra = rule.variables.len()..rule.variables.len() + grouping.values.len();
                key = grouping.vars.iter().copied().chain(extra).collect();
                let (group, values) = self.group(last, grouping, key.clone());
                last = group;
                values
            }
            None => rule.emits.iter().map(|(_, value)| self.slots.held(value)).collect(),
        };
        if !values.is_empty() || rule.having.is_some() {
            let names: Vec<&str> = rule.emits.iter().map(|it| it.0.name.as_str()).collect();
            let having = rule.having.as_ref().map(|it| self.slots.held(it));
            let label = format!("emit {}", names.join(", "));
            last = self.after(vec![last], Action::Values { values, having }, label);
        }
        if let Some(cooldown) = &rule.cooldown {
            let (home, per) = match &cooldown.per {
                Per::Binding => (self.home_for(&key, &[last]), String::new()),
                Per::Pair(a, b) => (Home::Lesser(*a, *b), " per pair".into()),
                Per::Vars(vars) => (
                    self.home_for(vars, &[last]),
                    format!(" per {}", self.names(vars.iter().copied())),
                ),
            };
            let label = format!(
                "cooldown {}{}{per}",
                cooldown.pause,
                if cooldown.needs_quiet { " quiet" } else { "" }
            );
            last = self.add(
                vec![last],
                Action::Cooldown(cooldown.clone()),
                home,
                self.at(last).timing,
                label,
            );
        }
        let end = End {
            name: rule.name.clone(),
            variables: rule.variables.len(),
            values: rule.emits.len(),
            is_hidden: rule.is_hidden,
            is_counted: rule.is_counted,
            position,
        };
        self.after(vec![last], Action::End(end), format!("rule {}", rule.name))
    }

    fn group(
        &mut self,
        input: usize,
        grouping: &Grouping,
        key: Vec<usize>,
    ) -> (usize, Vec<Expr<Held>>) {
        let mut items = Vec::new();
        let values =
            self.rule.emits.iter().map(|(_, it)| self.slots.of_group(it, &mut items)).collect();
        let schedule = grouping.schedule.clone();
        let every = schedule.windows.every;
        let delay = if schedule.upstream.is_some() { Duration::FOREVER } else { Duration::ZERO };
        // A local day can be longer than 24 h.
        let span = delay
            + every
            + if schedule.windows.clock.is_some() { Duration::DAY } else { Duration::ZERO };
        let label = format!("group by {} every {every}", self.names(key.iter().copied()));
        let home = self.home_for(&key, &[input]);
        let action = Action::Group(Box::new(Group {
            key,
            schedule,
            items,
            variables: self.rule.variables.len(),
        }));
        (self.add(vec![input], action, home, Timing { delay, span, notice: span }, label), values)
    }

    /// A sequence or a pair takes the `filter`. `is_awaited` says that one reads this directly.
    pub fn pattern(
        &mut self,
        pattern: &Pattern,
        apart: &[(Var, Var)],
        filter: &mut Option<Expr<Held>>,
        is_awaited: bool,
    ) -> usize {
        match pattern {
            Pattern::Base(step) => self.step(step, apart),
            Pattern::Run { step, lasting, is_episode, allowing } => {
                let (lasting, is_episode, max_gap) = (*lasting, *is_episode, step.max_gap);
                let run = Run { lasting, is_episode, announces: is_episode && is_awaited, max_gap };
                let input = self.step(step, apart);
                self.run(input, run, *allowing)
            }
            Pattern::Sequence { parts, within } => {
                self.sequence(pattern, parts, *within, apart, filter.take())
            }
            Pattern::Pair { sides, operator } => {
                self.pair(pattern, sides, *operator, apart, filter.take())
            }
            Pattern::Either(sides) => self.either(pattern, sides, apart),
        }
    }

    fn run(&mut self, input: usize, run: Run, allowing: Option<Duration>) -> usize {
        let Run { lasting, is_episode, announces, max_gap } = run;
        let Transition { home, timing: event, .. } = *self.at(input);
        // The longest from one of its events to the next, or to its breaking.
        let pause = max_gap.max(allowing.unwrap_or_default());
        let timing = if is_episode {
            let notice = if announces { event.span } else { Duration::FOREVER };
            Timing { delay: event.delay + pause, span: Duration::FOREVER, notice }
        } else {
            let span = event.span + event.delay + lasting + pause;
            Timing { delay: event.delay, span, notice: span }
        };
        let (action, allows) = match allowing {
            Some(allowing) => (Action::LenientRun(run, allowing), format!(" allowing {allowing}")),
            None => (Action::Run(run), String::new()),
        };
        let label = match (is_episode, lasting) {
            (true, Duration::ZERO) => format!("episode{allows}; a silence over {max_gap} ends it"),
            (true, _) => format!("episode for {lasting}{allows}; a silence over {max_gap} ends it"),
            (false, _) => format!("for {lasting}{allows}; a silence over {max_gap} breaks it"),
        };
        self.add(vec![input], action, home, timing, label)
    }

    fn input_place(&mut self, source: Option<&Arc<Rule>>) -> usize {
        let source = source.and_then(|rule| Some((rule, *self.net.ends.get(&Arc::as_ptr(rule))?)));
        let Some((rule, end)) = source else { return EVENTS };
        let timing = self.at(end).timing;
        let relay = self.add(
            vec![end],
            Action::Relay,
            Home::One,
            timing,
            "make events of the matches".into(),
        );
        self.add(
            vec![relay],
            Action::Arrive,
            Home::One,
            timing,
            format!("the matches of {}", rule.name),
        )
    }

    fn step(&mut self, step: &Step, apart: &[(Var, Var)]) -> usize {
        let history =
            History { max_gap: step.max_gap, forget: self.rule.forget, activated: self.activated };
        let place = self.input_place(step.source.as_ref());
        let mut tied = Vec::new();
        let guard = self.guard(&step.condition, place, history, &mut tied);
        let vars = step.vars();
        let label = format!("each {}", self.names(vars.iter().copied()));
        let condition = (!tied.is_empty())
            .then(|| Expr::Apply(Op::And, tied.iter().map(|it| it.to_expr()).collect()));
        let captures = self.slots.captures(step);
        let read = condition.iter().chain(captures.iter().map(|it| &it.value));
        let headcounts: Vec<_> = read.flat_map(Expr::headcounts).cloned().collect();
        let has_memory = condition.is_some()
            || !step.ties.is_empty()
            || captures.iter().any(|it| has_memory(&it.value));
        let binder = Binder {
            lead: step.lead,
            variables: self.rule.variables.len(),
            has_guard: guard.is_some(),
            ties: step.ties.clone(),
            apart: apart
                .iter()
                .copied()
                .filter(|(a, b)| vars.contains(a) && vars.contains(b))
                .collect(),
            condition,
            captures,
            history: has_memory.then_some(history),
        };
        let (mut inputs, timing) =
            (Vec::from_iter([place].into_iter().chain(guard)), self.at(place).timing);
        for (_, partners) in step.partners() {
            let place = self.input_place(partners.source.as_ref());
            inputs.push(self.after(
                vec![place],
                Action::Watch(history),
                "each agent as last seen".into(),
            ));
        }
        for counted in headcounts {
            let label =
                format!("count the {} until silent for over {}", counted.text, step.max_gap);
            let input = self.after(vec![place], Action::Headcount(counted, history), label);
            inputs.extend((!inputs.contains(&input)).then_some(input));
        }
        self.add(inputs, Action::Bind(binder.into()), Home::Key(step.lead), timing, label)
    }

    /// The transitions for what the event alone decides. Terms that need zones or other agents go
    /// to `tied`, and those that read a label are left to the sequence.
    fn guard<'c>(
        &mut self,
        condition: &'c Condition,
        place: usize,
        history: History,
        tied: &mut Vec<&'c Condition>,
    ) -> Option<usize> {
        let (action, parts, label) = match condition {
            Condition::Series(parts) => (Action::Series, parts, "in series"),
            Condition::Parallel(parts) => (Action::Parallel, parts, "in parallel"),
            _ if condition.reads_other_steps() => return None,
            _ if condition.needs_others() => {
                tied.push(condition);
                return None;
            }
            Condition::Choice(parts) => (Action::Choice, parts, "a choice"),
            Condition::Test { expr, text, .. } => {
                let action = Action::Test(expr.clone(), has_memory(expr).then_some(history));
                return Some(self.after(vec![place], action, text.clone()));
            }
        };
        let inputs: Vec<usize> =
            parts.iter().filter_map(|it| self.guard(it, place, history, tied)).collect();
        if inputs.len() > 1 {
            Some(self.after(inputs, action, label.into()))
        } else {
            inputs.first().copied()
        }
    }
}

fn has_memory(expr: &Expr<Term>) -> bool {
    expr.leaves().into_iter().any(Term::has_memory)
}
