//! Runs and episodes. They are kept by agent, so an event costs only what its agent has open.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};
use wayside_lang::expr::Expr;
use wayside_lang::net::{Action, Run};
use wayside_lang::term::{Ending, Fold, OfRun, Term};
use wayside_model::Text;
use wayside_model::hash::KeyGroup;
use wayside_model::time::{Duration, Time};
use wayside_model::value::ValueRef;

use super::agents::Agents;
use super::arrivals::{Arrival, Arrivals};
use super::frame::Frame;
use crate::places::Moment;
use crate::plan::Plan;
use crate::shard::Marking;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::tally::Tally;
use crate::token::{Signal, Token};

#[derive(Serialize, Deserialize)]
struct Open {
    #[serde(skip)]
    transition: usize,
    /// The run so far. Its `at` is that of its latest event.
    token: Token,
    has_matched: bool,
    /// When the agent's latest event came, if that failed. Only a lenient run has and saves it.
    #[serde(skip)]
    failed_at: Option<Time>,
}

#[derive(Default)]
struct OfAgent {
    /// Sorted by transition and binding.
    open: Vec<Open>,
    /// The one deadline in the heap that counts. When it comes early, it is set again.
    armed: Option<Time>,
}

/// With their slots.
type Deadlines = BinaryHeap<Reverse<(Time, usize)>>;

#[derive(Default)]
pub struct Runs {
    /// By slot.
    agents: Vec<OfAgent>,
    deadlines: Deadlines,
    /// This block's tokens, with their rows and transitions.
    hits: Vec<(usize, usize, Token)>,
    spare: Vec<Open>,
}

fn run_at(plan: &Plan, transition: usize) -> &Run {
    const NONE: &Run = &Run {
        lasting: Duration::FOREVER,
        is_episode: false,
        announces: false,
        max_gap: Duration::ZERO,
    };
    plan.net.transitions[transition].action.run().map_or(NONE, |(run, _)| run)
}

fn allowing(plan: &Plan, transition: usize) -> Option<Duration> {
    plan.net.transitions[transition].action.run()?.1
}

/// Fills the slots that are about the whole run.
fn conclude(plan: &Plan, transition: usize, mut token: Token, ending: Option<Ending>) -> Token {
    let step = plan.net.transitions[transition].inputs[0];
    let Action::Bind(binder) = &plan.net.transitions[step].action else { return token };
    for capture in &binder.captures {
        if let Expr::Leaf(Term::OfRun(_, what)) = capture.value {
            let slot = &mut token.slots[capture.slot];
            let value = match what {
                OfRun::Strayed => slot.value(Fold::Max),
                OfRun::Ended => ValueRef::text(ending.map_or("", Ending::name)),
            };
            *slot = Tally::Last(token.last, value.to_value());
        }
    }
    token
}

impl Open {
    fn deadline(&self, plan: &Plan) -> Time {
        self.lapse(plan).0
    }

    /// When and why it ends if its agent sends no more.
    fn lapse(&self, plan: &Plan) -> (Time, Ending) {
        let max_gap = run_at(plan, self.transition).max_gap;
        let Some(failed_at) = self.failed_at else {
            return (self.token.at + max_gap, Ending::Silence);
        };
        match self.token.at + allowing(plan, self.transition).unwrap_or_default() {
            overdue if overdue <= failed_at + max_gap => (overdue, Ending::Condition),
            _ => (failed_at + max_gap, Ending::Silence),
        }
    }

    fn has_lasted(&self, run: &Run) -> bool {
        self.token.stamp.end - self.token.stamp.start >= run.lasting
    }

    fn begin(plan: &Plan, transition: usize, token: Token, marking: &mut Marking) -> Open {
        if run_at(plan, transition).announces {
            marking.input(transition, 0).push(token.signal(Signal::Opened, token.at));
        }
        Open { transition, token, has_matched: false, failed_at: None }.reviewed(plan, marking)
    }

    fn extended(mut self, plan: &Plan, token: &Token, marking: &mut Marking) -> Open {
        self.failed_at = None;
        if self.has_matched {
            self.token.at = token.at;
            return self;
        }
        let start = self.token.stamp.start;
        self.token.absorb(token);
        self.token.stamp.start = start;
        self.reviewed(plan, marking)
    }

    fn reviewed(mut self, plan: &Plan, marking: &mut Marking) -> Open {
        let run = run_at(plan, self.transition);
        if !run.is_episode && self.has_lasted(run) {
            let husk = self.token.signal(Signal::Match, self.token.at);
            let token = std::mem::replace(&mut self.token, husk);
            marking.input(self.transition, 0).push(conclude(plan, self.transition, token, None));
            self.has_matched = true;
        }
        self
    }

    /// After an event that is not part of it. `None` if that breaks it, or came too late.
    fn passed_over(self, plan: &Plan, now: Time, marking: &mut Marking) -> Option<Open> {
        let lapse = self.lapse(plan);
        if lapse.0 < now {
            self.close(plan, lapse, marking);
        } else if allowing(plan, self.transition).is_some_and(|it| now <= self.token.at + it) {
            return Some(Open { failed_at: Some(now), ..self });
        } else {
            self.close(plan, (now, Ending::Condition), marking);
        }
        None
    }

    fn close(self, plan: &Plan, (at, ending): (Time, Ending), marking: &mut Marking) {
        let run = run_at(plan, self.transition);
        if run.announces {
            marking.input(self.transition, 0).push(self.token.signal(Signal::Closed, at));
        }
        if run.is_episode && self.has_lasted(run) {
            marking.input(self.transition, 0).push(conclude(
                plan,
                self.transition,
                Token { at, ..self.token },
                Some(ending),
            ));
        }
    }
}

impl OfAgent {
    fn arm(&mut self, plan: &Plan, slot: usize, deadlines: &mut Deadlines) {
        let Some(deadline) = self.open.iter().map(|open| open.deadline(plan)).min() else { return };
        if self.armed.is_none_or(|armed| deadline < armed) {
            self.armed = Some(deadline);
            deadlines.push(Reverse((deadline, slot)));
        }
    }
}

impl Runs {
    pub fn note(&mut self, row: usize, transition: usize, token: Token) {
        self.hits.push((row, transition, token));
    }

    pub fn advance(
        &mut self,
        plan: &Plan,
        frame: &Frame<'_>,
        arrivals: &Arrivals,
        marking: &mut Marking,
    ) {
        self.agents.resize_with(arrivals.slots, OfAgent::default);
        let mut all_hits = std::mem::take(&mut self.hits);
        all_hits.sort_by(|a, b| {
            (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| a.2.binding.cmp(&b.2.binding))
        });
        let mut hits = all_hits.drain(..).peekable();
        arrivals.for_each(&mut self.agents, |Arrival { row, slot, .. }, agent| {
            let row = row as usize;
            if agent.open.is_empty() && hits.peek().is_none_or(|hit| hit.0 != row) {
                return;
            }
            let (now, open) = (frame.block.ats[row], &mut agent.open);
            self.spare.append(open);
            let mut before = self.spare.drain(..).peekable();
            while let Some((_, transition, token)) = hits.next_if(|hit| hit.0 == row) {
                let order = |it: &Open| {
                    (it.transition, &it.token.binding).cmp(&(transition, &token.binding))
                };
                let is_broken = |it: &Open| {
                    order(it)
                        .then(if it.deadline(plan) < now {
                            Ordering::Less
                        } else {
                            Ordering::Equal
                        })
                        .is_lt()
                };
                while let Some(broken) = before.next_if(is_broken) {
                    open.extend(broken.passed_over(plan, now, marking));
                }
                let run = match before.next_if(|it| order(it).is_eq()) {
                    Some(run) => run.extended(plan, &token, marking),
                    None => Open::begin(plan, transition, token, marking),
                };
                open.reserve_exact(usize::from(open.is_empty()));
                open.push(run);
            }
            open.extend(before.filter_map(|broken| broken.passed_over(plan, now, marking)));
            agent.arm(plan, slot as usize, &mut self.deadlines);
        });
        drop(hits);
        self.hits = all_hits;
    }

    pub fn seal(&mut self, plan: &Plan, moment: Moment, marking: &mut Marking) {
        let until = if moment.is_last { Time::MAX } else { moment.seal };
        while let Some(&Reverse((time, slot))) =
            self.deadlines.peek().filter(|first| first.0.0 <= until)
        {
            self.deadlines.pop();
            let agent = &mut self.agents[slot];
            if agent.armed.take_if(|armed| *armed == time).is_some() {
                let silent = agent.open.extract_if(.., |open| open.deadline(plan) <= until);
                for open in silent {
                    let lapse = Some(open.lapse(plan)).filter(|it| it.0 <= moment.seal);
                    open.close(plan, lapse.unwrap_or((moment.seal, Ending::Input)), marking);
                }
                agent.open.shrink_to_fit();
                self.agents[slot].arm(plan, slot, &mut self.deadlines);
            }
        }
    }

    pub fn weigh(&self, bytes: &mut [usize]) {
        for open in self.agents.iter().flat_map(|agent| &agent.open) {
            bytes[open.transition] += open.token.bytes();
        }
    }

    pub fn save(
        &self,
        plan: &Plan,
        slot: usize,
        id: &Text,
        group: KeyGroup,
        snapshot: &mut Snapshot,
    ) {
        for open in self.agents.get(slot).iter().flat_map(|agent| &agent.open) {
            let owner = plan.net.transitions[open.transition].id;
            match allowing(plan, open.transition) {
                Some(_) => snapshot.put(owner, group, &(id, open, open.failed_at)),
                None => snapshot.put(owner, group, &(id, open)),
            }
        }
    }

    pub fn load(
        &mut self,
        plan: &Plan,
        transitions: &[usize],
        agents: &Agents,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        self.agents.resize_with(agents.slots(), OfAgent::default);
        for &transition in transitions {
            let owner = plan.net.transitions[transition].id;
            let saved: Vec<(Text, Open, Option<Time>)> = match allowing(plan, transition) {
                Some(_) => from.of(owner)?,
                None => from.of(owner)?.into_iter().map(|(id, open)| (id, open, None)).collect(),
            };
            for (id, open, failed_at) in saved {
                self.agents[agents.find(&id).ok_or(SnapshotError::Damaged)?].open.push(Open {
                    transition,
                    failed_at,
                    ..open
                });
            }
        }
        for slot in 0..self.agents.len() {
            self.agents[slot].open.sort_by(|a, b| {
                (a.transition, &a.token.binding).cmp(&(b.transition, &b.token.binding))
            });
            self.agents[slot].arm(plan, slot, &mut self.deadlines);
        }
        Ok(())
    }
}
