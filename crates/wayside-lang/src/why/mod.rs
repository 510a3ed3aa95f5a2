//! Why a rule did or did not match an agent at some time.
//!
//! Nothing here evaluates a rule. Each question goes to the engine as a [probe](crate::probe), in a
//! run of its own, and the next depends on the answer. Whether the rule matched is read from the
//! rule itself, so the answer cannot contradict a run.

mod answer;
mod attempt;
mod clauses;
mod gather;
mod judge;
mod look;
mod sequence;
mod words;

use std::sync::Arc;

use wayside_model::Text;
use wayside_model::matches::{Binding, Match};
use wayside_model::suggest::quote;
use wayside_model::time::{Duration, Stamp, Time};

pub use self::answer::{Answer, Outcome};
use self::answer::{Judged, StepSeen};
use self::gather::{covers, is_of, off};
use self::look::Look;
use self::words::failure;
use crate::probe::Recording;
use crate::program::{Among, Pattern, Program, Rule, Step};
use crate::term::Var;

/// An agent is tried as so many of a rule's leads at most.
const MOST_ROLES: usize = 4;
const MOST_MATCHES: usize = 20;
const CENTURY: Duration = Duration(36_500 * Duration::DAY.0);

#[derive(Clone)]
pub struct Question {
    pub agent: Text,
    /// A zone or a second agent that the attempt must be with.
    pub with: Option<Text>,
    pub at: Time,
}

impl Question {
    /// Refuses a `with` that no attempt of the program's last rule could have. `flag` is its name.
    pub fn check(&self, program: &Program, flag: &str) -> Result<(), String> {
        let (Some(with), Some(rule)) = (&self.with, program.rules.last()) else { return Ok(()) };
        let ties = rule.pattern.steps(true).into_iter().flat_map(|step| &step.ties);
        let layers = Vec::from_iter(ties.filter_map(|tie| match &tie.among {
            Among::Zones(layer, _) => Some((tie.var, layer)),
            Among::Partners(_) => None,
        }));
        let agents = (0..rule.variables.len()).filter(|&var| layers.iter().all(|it| it.0 != var));
        let why = match agents.count() {
            _ if layers.iter().any(|it| it.1.find(with).is_some()) => return Ok(()),
            2.. if *with != self.agent => return Ok(()),
            2.. => "needs another agent than the one asked about",
            _ if layers.is_empty() => "has no zone or second agent",
            _ => "has no zone with that id",
        };
        Err(format!("`{flag}` names {}, but rule {} {why}", quote(with), quote(&rule.name)))
    }
}

/// The question, with the variables that its agent could be.
#[derive(Clone)]
struct Asked {
    question: Question,
    agents: Vec<Var>,
}

impl Asked {
    fn concerns(&self, found: &Match) -> bool {
        let Question { agent, with, .. } = &self.question;
        // A zone may have the same id as the agent.
        let is_with = |own: Var| {
            with.as_ref().is_none_or(|with| found.subjects().any(|it| it.0 != own && it.1 == with))
        };
        self.agents.iter().any(|&var| found.binding[var].as_ref() == Some(agent) && is_with(var))
    }
}

struct Inquiry<'a, R> {
    program: &'a Program,
    rule: &'a Rule,
    events: &'a mut R,
    asked: Asked,
    /// The end of the agent's nearest event, or else the time asked about.
    now: Stamp,
    input_end: Time,
    trail: Trail,
}

/// What is shown of an attempt.
#[derive(Default)]
struct Trail {
    passed: Vec<Look>,
    /// Steps that passed, but are no part of it.
    credit: usize,
    seen: Vec<StepSeen>,
    conditions: Vec<Judged>,
}

enum Attempt {
    Complete(Match),
    Stopped(Stop),
}

struct Stop {
    outcome: Outcome,
    reason: String,
    step: Option<usize>,
    matches: Vec<Match>,
    /// The rule that gave no event, and of whom.
    source: Option<(Arc<Rule>, Text)>,
}

impl Stop {
    fn new(outcome: Outcome, reason: String) -> Stop {
        Stop { outcome, reason, step: None, matches: Vec::new(), source: None }
    }

    fn superseded() -> Stop {
        let reason = "one incident gives one match, and these events belong to another attempt";
        Stop::new(Outcome::Superseded, reason.into())
    }

    fn after(self, context: &str) -> Stop {
        Stop { reason: format!("{context}: {}", self.reason), ..self }
    }
}

/// Of the program's last rule, as [`Program::only`] leaves it. Runs over the events several times.
pub fn ask<R: Recording>(
    program: &Program,
    question: Question,
    events: &mut R,
) -> Result<Answer, R::Error> {
    ask_of(program, &program.rules[program.rules.len() - 1], question, events)
}

fn ask_of<R: Recording>(
    program: &Program,
    rule: &Rule,
    question: Question,
    events: &mut R,
) -> Result<Answer, R::Error> {
    let steps = rule.pattern.steps(true);
    let zones = steps
        .iter()
        .flat_map(|step| &step.ties)
        .filter(|tie| matches!(tie.among, Among::Zones(..)));
    let agents =
        (0..rule.variables.len()).filter(|&var| zones.clone().all(|it| it.var != var)).collect();
    let now = Stamp { start: question.at, end: question.at };
    let (asked, trail) = (Asked { question, agents }, Trail::default());
    Inquiry { program, rule, events, asked, now, input_end: Time::MAX, trail }.answer()
}

impl<R: Recording> Inquiry<'_, R> {
    fn answer(mut self) -> Result<Answer, R::Error> {
        let (rule, asked, then) = (self.rule, self.asked.clone(), self.now);
        let first = rule.pattern.steps(true)[0];
        let any = Step { source: None, ..first.alone(vec![is_of(&asked.question.agent)]) };
        // An episode that no silence ends is certain when the input ends, and so says when that is.
        let step = Step { max_gap: CENTURY, ..any.clone() };
        let whole =
            Pattern::Run { step, lasting: Duration::ZERO, is_episode: true, allowing: None };
        let probes = vec![rule.shown(), rule.probe(Pattern::Base(any)), rule.probe(whole)];
        let found =
            self.gather(probes, (then, false), &|probe, it| probe > 0 || asked.concerns(it))?;
        let (real, event) = (&found[0], found[1].first());
        self.input_end = found[2].iter().map(|it| it.at).max().unwrap_or(Time::MAX);
        let patience = match &rule.pattern {
            Pattern::Sequence { within, .. } => first.max_gap.max(*within),
            _ => first.max_gap,
        };
        let near = event.filter(|it| off(it, then) <= patience);
        near.inspect(|it| self.now = Stamp { start: it.stamp.end, end: it.stamp.end });

        let covering = real.iter().filter(|it| covers(it, then) || covers(it, self.now));
        let mut covering = Vec::from_iter(covering.take(MOST_MATCHES).cloned());
        let mut stop = if !covering.is_empty() {
            self.retrace(&mut covering, then)?;
            Stop { matches: covering, ..Stop::new(Outcome::Matched, String::new()) }
        } else if near.is_none() && rule.source_depth == 0 {
            Stop::new(Outcome::NoEvent, self.silence(event))
        } else {
            self.stop()?
        };
        if let Some(found) = stop.matches.first() {
            let more = stop.matches.len() - 1;
            let more = if more > 0 { format!(", and {more} more") } else { String::new() };
            stop.reason = format!("the match is {}{more}", self.found(found));
        }
        let steps = self.steps(near.is_some())?;
        let Question { agent, at, .. } = asked.question;
        let source = stop.source.map(|(rule, agent)| {
            ask_of(self.program, &rule, Question { agent, at, with: None }, self.events)
        });
        Ok(Answer {
            rule: rule.name.clone(),
            agent: agent.into(),
            at: self.moment(at),
            event: event.map(|it| self.moment(it.stamp.end)),
            outcome: stop.outcome,
            reason: stop.reason,
            step: stop.step.map(|id| id + 1),
            steps,
            matches: stop.matches.iter().map(|it| self.found(it)).collect(),
            nearest_match: real
                .first()
                .filter(|_| stop.matches.is_empty())
                .map(|it| self.found(it)),
            source: source.transpose()?.map(Box::new),
            conditions: self.trail.conditions,
        })
    }

    fn silence(&self, nearest: Option<&Match>) -> String {
        let agent = quote(&self.asked.question.agent);
        match nearest {
            Some(it) => format!(
                "{agent} has no event near that time; its nearest is {}",
                self.during(it.stamp)
            ),
            None => format!("no event has the id {agent}"),
        }
    }

    /// The agent as each of the rule's leads, with the zone or the agent that it must be with.
    fn roles(&self) -> Vec<Binding> {
        let (Question { agent, with, .. }, steps) =
            (&self.asked.question, self.rule.pattern.steps(false));
        let is_zone = |var: Var| {
            let mut ties = steps.iter().flat_map(|step| &step.ties).filter(|tie| tie.var == var);
            ties.any(|tie| matches!((&tie.among, with), (Among::Zones(layer, _), Some(id)) if layer.find(id).is_some()))
        };
        let mut roles: Vec<Binding> = Vec::new();
        for lead in steps.iter().map(|step| step.lead) {
            let others = || self.rule.pattern.may_bind().into_iter().filter(|&var| var != lead);
            let other = others()
                .find(|&var| is_zone(var))
                .or_else(|| others().find(|var| self.asked.agents.contains(var)));
            let mut binding = Binding::from_elem(None, self.rule.variables.len());
            binding[lead] = Some(agent.clone());
            other
                .or_else(|| others().next())
                .into_iter()
                .for_each(|var| binding[var] = with.clone());
            roles
                .extend((!roles.contains(&binding) && roles.len() < MOST_ROLES).then_some(binding));
        }
        roles
    }

    /// For a time that no match of the agent covers.
    fn stop(&mut self) -> Result<Stop, R::Error> {
        let anyone = Binding::from_elem(None, self.rule.variables.len());
        if let Some(stop) = self.clauses(&anyone, self.now)? {
            return Ok(stop);
        }
        let mut attempts = Vec::new();
        for binding in self.roles() {
            let stop = match self.follow(&self.rule.pattern, &binding, self.now)? {
                // Such as a run that had matched already, and went on.
                Attempt::Complete(token) => {
                    self.trail = Trail { credit: 1000, ..Trail::default() };
                    let certain = Stamp { start: token.at, end: token.at };
                    self.clauses(&token.binding, certain)?.unwrap_or_else(Stop::superseded)
                }
                Attempt::Stopped(stop) => stop,
            };
            attempts.push((stop, std::mem::take(&mut self.trail)));
        }
        let progress = |(stop, trail): &(Stop, Trail)| {
            let judged = trail.seen.iter().flat_map(|it| &it.conditions);
            let failed = judged.filter(|it| it.holds != Some(true)).count();
            (
                stop.outcome == Outcome::Matched,
                trail.passed.len() + trail.credit,
                usize::MAX - failed,
            )
        };
        let (stop, trail) = attempts
            .into_iter()
            .rev()
            .max_by_key(progress)
            .unwrap_or((Stop::superseded(), Trail::default()));
        self.trail = trail;
        Ok(stop)
    }

    /// Those of the attempt, and what the agent's other steps would have made of its event.
    fn steps(&mut self, has_event: bool) -> Result<Vec<StepSeen>, R::Error> {
        let mut looks: Vec<Look> = Vec::new();
        for look in std::mem::take(&mut self.trail.passed) {
            if looks.iter().all(|it| it.step.id != look.step.id) {
                looks.push(look);
            }
        }
        let (role, mut steps) = (self.roles().swap_remove(0), std::mem::take(&mut self.trail.seen));
        let binding = looks.first().map_or(role, |look| look.binding.clone());
        for step in self.rule.pattern.steps(false).into_iter().filter(|_| has_event) {
            let is_shown = looks.iter().any(|it| it.step.id == step.id)
                || steps.iter().any(|it| it.step == step.id + 1);
            if !is_shown && binding[step.lead].as_ref() == Some(&self.asked.question.agent) {
                looks.push(Look { reached: false, ..Look::at(step, &binding, self.now.end) });
            }
        }
        steps.extend(self.look(&looks)?.into_iter().flatten().map(|it| it.seen));
        steps.sort_by_key(|it| (it.step, it.time.0));
        steps.dedup_by_key(|it| (it.step, it.time.0));
        Ok(steps)
    }
}
