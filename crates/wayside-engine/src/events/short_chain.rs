//! The commonest sequence, run without tokens: plain events of one agent, with nothing emitted.
//!
//! Like any chain it keeps the latest match of the steps so far, but that is only a start and a
//! hash here, and is found by the agent's slot. Only a whole match becomes a token.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use wayside_lang::net::{Action, Net, Transition};
use wayside_lang::term::Var;
use wayside_model::Text;
use wayside_model::hash::KeyGroup;
use wayside_model::time::{Duration, Stamp, Time};

use super::agents::Agents;
use super::arrivals::Arrivals;
use super::frame::Frame;
use crate::shard::Marking;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::token::{Signal, Token};

#[derive(Clone, Copy)]
pub struct ShortChainPlan {
    pub transition: usize,
    steps: usize,
    pub within: Duration,
    lead: Var,
    variables: usize,
}

impl ShortChainPlan {
    /// Depends only on the transition's content, so that a snapshot has the form that is expected.
    pub fn of(net: &Net, index: usize) -> Option<ShortChainPlan> {
        let transition = &net.transitions[index];
        let Action::Sequence(sequence) = &transition.action else { return None };
        let plain = |&input: &usize| match &net.transitions[input] {
            Transition { action: Action::Bind(it), inputs, .. }
                if inputs[0] == 0
                    && it.ties.is_empty()
                    && it.condition.is_none()
                    && it.captures.is_empty() =>
            {
                Some(it)
            }
            _ => None,
        };
        let binders: Vec<_> = transition.inputs.iter().map(plain).collect::<Option<_>>()?;
        let (steps, lead, variables) = (binders.len(), binders[0].lead, binders[0].variables);
        let is_short = sequence.is_chain && sequence.parts.iter().all(|part| !part.is_no);
        is_short.then_some(ShortChainPlan {
            transition: index,
            steps,
            within: sequence.within,
            lead,
            variables,
        })
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Prefix {
    start: Time,
    digest: u64,
}

const NONE: Prefix = Prefix { start: Time::MIN, digest: 0 };

/// The best match of the steps up to one, and the best from before its instant.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Best {
    at: Time,
    latest: Prefix,
    earlier: Prefix,
}

const NO_BEST: Best = Best { at: Time::MIN, latest: NONE, earlier: NONE };

#[derive(Default)]
pub struct ShortChain {
    /// By slot, for each step but the last.
    progress: HashMap<u32, SmallVec<[Best; 1]>>,
    /// By slot, this epoch's last match: its instant, its earlier steps, and where its token is.
    matched: HashMap<u32, (Time, Prefix, usize)>,
    /// This block's rows and steps.
    hits: Vec<(u32, u32)>,
    credit: usize,
}

impl ShortChain {
    #[inline]
    pub fn note(&mut self, row: usize, step: usize) {
        self.hits.push((row as u32, step as u32));
    }

    pub fn advance(
        &mut self,
        plan: ShortChainPlan,
        frame: &Frame<'_>,
        arrivals: &Arrivals,
        marking: &mut Marking,
    ) {
        // One event may serve any one step, so only the order of instants matters across steps.
        let (mut hits, ats) = (std::mem::take(&mut self.hits), frame.block.ats);
        hits.sort_by_key(|hit| ats[hit.0 as usize]);
        self.credit = self.credit.saturating_sub(hits.len());
        for (row, step) in hits.drain(..).map(|(row, step)| (row as usize, step as usize)) {
            let (slot, now, is_last) = (arrivals.slot_of(row), ats[row], step + 1 == plan.steps);
            let prefix = match (self.matched.get(&slot).filter(|it| it.0 == now), step) {
                // Of several last steps at one instant, the latest counts. Nothing else there does.
                (Some(&(_, prefix, position)), _) => {
                    if is_last {
                        marking.input(plan.transition, 0)[position] =
                            token(plan, prefix, frame, row);
                    }
                    continue;
                }
                (None, 0) => Prefix { start: now, digest: 0 },
                (None, _) => {
                    let Some(best) = self.progress.get(&slot).map(|steps| steps[step - 1]) else {
                        continue;
                    };
                    if best.at < now { best.latest } else { best.earlier }
                }
            };
            if prefix.start + plan.within < now {
                continue;
            }
            if is_last {
                let tokens = marking.input(plan.transition, 0);
                self.matched.insert(slot, (now, prefix, tokens.len()));
                tokens.push(token(plan, prefix, frame, row));
                self.progress.remove(&slot);
            } else {
                let best = &mut self
                    .progress
                    .entry(slot)
                    .or_insert_with(|| SmallVec::from_elem(NO_BEST, plan.steps - 1))[step];
                let earlier = if best.at < now { best.latest } else { best.earlier };
                *best = Best {
                    at: now,
                    latest: Prefix {
                        digest: prefix.digest.wrapping_add(frame.digest(row)),
                        ..prefix
                    },
                    earlier,
                };
            }
        }
        self.hits = hits;
    }

    /// Ends an epoch. What is left under a slot that is reclaimed is too old to match by then.
    pub fn seal(&mut self, plan: ShortChainPlan, next: Time) {
        self.matched.clear();
        self.credit = self.credit.saturating_sub(1);
        if self.credit == 0 {
            self.progress.retain(|_, steps| {
                steps.iter().any(|best| best.latest.start + plan.within >= next)
            });
            self.credit = 8 * self.progress.len();
        }
    }

    pub fn hasten_sweep(&mut self) {
        self.credit = 0;
    }

    pub fn bytes(&self) -> usize {
        self.progress.len() * 2 * size_of::<Best>()
    }

    pub fn save(
        &self,
        owner: u128,
        slot: usize,
        id: &Text,
        group: KeyGroup,
        snapshot: &mut Snapshot,
    ) {
        self.progress
            .get(&(slot as u32))
            .iter()
            .for_each(|steps| snapshot.put(owner, group, &(id, steps)));
    }

    pub fn load(
        &mut self,
        owner: u128,
        agents: &Agents,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        for (id, steps) in from.of::<(Text, SmallVec<[Best; 1]>)>(owner)? {
            self.progress.insert(agents.find(&id).ok_or(SnapshotError::Damaged)? as u32, steps);
        }
        Ok(())
    }
}

fn token(plan: ShortChainPlan, prefix: Prefix, frame: &Frame<'_>, row: usize) -> Token {
    let (last, id) = (frame.block.turn(row), frame.block.batch.id(frame.block.offset + row));
    Token {
        signal: Signal::Match,
        stamp: Stamp { start: prefix.start, end: last.time },
        at: last.time,
        last,
        digest: prefix.digest.wrapping_add(frame.digest(row)),
        binding: (0..plan.variables).map(|var| (var == plan.lead).then(|| id.into())).collect(),
        location: frame.location(row),
        slots: Vec::new(),
        parts: Box::default(),
    }
}
