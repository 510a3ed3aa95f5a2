//! Runs and episodes. They are kept by agent, so an event costs only what its agent has open.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};
use wayside_lang::net::{Action, Run};
use wayside_model::Text;
use wayside_model::hash::KeyGroup;
use wayside_model::time::{Duration, Time};

use super::agents::{Agents, Arrival, Arrivals};
use super::frame::Frame;
use crate::places::Moment;
use crate::plan::Plan;
use crate::shard::Marking;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::token::{Signal, Token};

#[derive(Serialize, Deserialize)]
struct Open {
    #[serde(skip)]
    transition: usize,
    /// The run so far. Its `at` is that of its latest event.
    token: Token,
    has_matched: bool,
}

#[derive(Default)]
struct OfAgent {
    /// Sorted by transition and binding.
    open: Vec<Open>,
    /// The one deadline in the heap that counts. When it comes early, it is set again.
    armed: Option<Time>,
}

#[derive(Default)]
pub struct Runs {
    /// By slot.
    agents: Vec<OfAgent>,
    deadlines: BinaryHeap<Reverse<(Time, usize)>>,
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
    if let Action::Run(run) = &plan.net.transitions[transition].action { run } else { NONE }
}

impl Open {
    fn deadline(&self, plan: &Plan) -> Time {
        self.token.at + run_at(plan, self.transition).max_gap
    }

    fn has_lasted(&self, run: &Run) -> bool {
        self.token.stamp.end - self.token.stamp.start >= run.lasting
    }

    fn begin(plan: &Plan, transition: usize, token: Token, marking: &mut Marking) -> Open {
        if run_at(plan, transition).announces {
            marking.input(transition, 0).push(token.signal(Signal::Opened, token.at));
        }
        Open { transition, token, has_matched: false }.reviewed(plan, marking)
    }

    fn extended(mut self, plan: &Plan, token: &Token, marking: &mut Marking) -> Open {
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
            marking.input(self.transition, 0).push(std::mem::replace(&mut self.token, husk));
            self.has_matched = true;
        }
        self
    }

    /// Ends it at `at`, unless silence has ended it before.
    fn close(self, plan: &Plan, at: Time, marking: &mut Marking) {
        let (run, at) = (run_at(plan, self.transition), at.min(self.deadline(plan)));
        if run.announces {
            marking.input(self.transition, 0).push(self.token.signal(Signal::Closed, at));
        }
        if run.is_episode && self.has_lasted(run) {
            marking.input(self.transition, 0).push(Token { at, ..self.token });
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
        for (index, &Arrival { row, slot, .. }) in arrivals.list.iter().enumerate() {
            arrivals.prefetch(index, &self.agents);
            let (row, slot) = (row as usize, slot as usize);
            if self.agents[slot].open.is_empty() && hits.peek().is_none_or(|hit| hit.0 != row) {
                continue;
            }
            let (now, open) = (frame.block.ats[row], &mut self.agents[slot].open);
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
                    broken.close(plan, now, marking);
                }
                let run = match before.next_if(|it| order(it).is_eq()) {
                    Some(run) => run.extended(plan, &token, marking),
                    None => Open::begin(plan, transition, token, marking),
                };
                open.reserve_exact(usize::from(open.is_empty()));
                open.push(run);
            }
            before.for_each(|broken| broken.close(plan, now, marking));
            self.arm(plan, slot);
        }
        drop(hits);
        self.hits = all_hits;
    }

    fn arm(&mut self, plan: &Plan, slot: usize) {
        let agent = &mut self.agents[slot];
        let Some(deadline) = agent.open.iter().map(|open| open.deadline(plan)).min() else {
            return;
        };
        if agent.armed.is_none_or(|armed| deadline < armed) {
            agent.armed = Some(deadline);
            self.deadlines.push(Reverse((deadline, slot)));
        }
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
                silent.for_each(|open| open.close(plan, moment.seal, marking));
                agent.open.shrink_to_fit();
                self.arm(plan, slot);
            }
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
            snapshot.put(plan.net.transitions[open.transition].id, group, &(id, open));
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
            for (id, open) in from.of::<(Text, Open)>(plan.net.transitions[transition].id)? {
                self.agents[agents.find(&id).ok_or(SnapshotError::Damaged)?]
                    .open
                    .push(Open { transition, ..open });
            }
        }
        for slot in 0..self.agents.len() {
            self.agents[slot].open.sort_by(|a, b| {
                (a.transition, &a.token.binding).cmp(&(b.transition, &b.token.binding))
            });
            self.arm(plan, slot);
        }
        Ok(())
    }
}
