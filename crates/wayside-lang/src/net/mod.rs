//! The coloured, timed Petri net that all the rules of a program compile into.
//!
//! Each transition has one output place, which has its index. A token's colour is its binding and
//! its slots: the values that later transitions read, taken when its events came. Transitions are
//! in an order in which each comes after its inputs.

mod build;
mod joins;
mod slots;

use std::sync::Arc;

use serde::Serialize;
use wayside_model::time::{Duration, Time};

use crate::expr::Expr;
use crate::program::{Cooldown, Operator, Rule, Schedule, Tie};
use crate::term::{Counted, Fold, Property, Term, Var};

#[derive(Debug)]
pub struct Net {
    pub transitions: Vec<Transition>,
}

#[derive(Debug)]
pub struct Transition {
    /// A hash of what it does and of its inputs' ids. Equal transitions are built once.
    pub id: u128,
    pub action: Action,
    pub inputs: Vec<usize>,
    pub home: Home,
    /// How many times its tokens have moved between shards.
    pub round: usize,
    pub timing: Timing,
    /// In the rule author's words.
    pub label: String,
}

/// STEIM's four classes of transition.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Start,
    Mid,
    Parallel,
    End,
}

impl Class {
    pub const ALL: [Class; 4] = [Class::Start, Class::Mid, Class::Parallel, Class::End];

    pub fn name(self) -> &'static str {
        ["start", "mid", "parallel", "end"][self as usize]
    }
}

/// Which shard fires a transition for a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The owner of the id at this position of the binding.
    Key(usize),
    /// The owner of the lesser of two ids, whichever way round they are bound.
    Lesser(usize, usize),
    One,
}

/// Bounds on how late tokens come. They set how long others wait for them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// From a token's end to its `at`.
    pub delay: Duration,
    /// From its start to its `at`.
    pub span: Duration,
    /// From its start until something shows that it is under way. Less than `span` for an
    /// episode, which tells those who wait for it when it opens and closes.
    pub notice: Duration,
}

/// Which earlier events of an agent count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct History {
    pub max_gap: Duration,
    pub forget: Duration,
    pub activated: Time,
}

impl History {
    /// Of a rule that sets nothing, and has always been active.
    pub const fn usual() -> History {
        History {
            max_gap: Duration(10 * Duration::MINUTE.0),
            forget: Duration::DAY,
            activated: Time::MIN,
        }
    }
}

#[derive(Debug, Serialize)]
pub enum Action {
    /// An input place: the events, or with an input the matches that it relays.
    Arrive,
    /// Passes the events of its input place for which this is true.
    Test(Expr<Term>, Option<History>),
    Series,
    Parallel,
    Choice,
    /// Its inputs are an input place, perhaps a guard, a watch for each of its partners, and the
    /// headcounts that it reads.
    Bind(Box<Binder>),
    Run(Run),
    Sequence(Box<Sequence>),
    Pair(Box<Pair>),
    Either,
    /// Filters, then appends the text of a group's values to the binding.
    Select {
        filter: Option<Expr<Held>>,
        keys: Vec<Expr<Held>>,
    },
    Group(Box<Group>),
    /// Replaces the slots with the emitted values.
    Values {
        values: Vec<Expr<Held>>,
        having: Option<Expr<Held>>,
    },
    Cooldown(Cooldown),
    End(End),
    /// Turns the matches of its input, an end, into events.
    Relay,
    /// Keeps each agent's latest event, and shows it to every shard as a partner.
    Watch(History),
    /// A run that goes on past events that fail, if one matches again within this time.
    LenientRun(Run, Duration),
    /// Follows which agents are in each zone, and shows every shard how many they are.
    Headcount(Arc<Counted>, History),
}

/// What can be read from a token.
#[derive(Clone, Debug, Serialize)]
pub enum Held {
    Slot(usize, Fold),
    Subject(Var),
    Property(Property),
    Duration,
}

/// Makes a token of each event that passes, for each choice of zones and partners.
#[derive(Debug, Serialize)]
pub struct Binder {
    pub lead: Var,
    pub variables: usize,
    pub has_guard: bool,
    pub ties: Vec<Tie>,
    pub apart: Vec<(Var, Var)>,
    /// The part of the condition that needs them.
    pub condition: Option<Expr<Term>>,
    pub captures: Vec<Capture>,
    pub history: Option<History>,
}

#[derive(Debug, Serialize)]
pub struct Capture {
    pub slot: usize,
    pub fold: Fold,
    /// The event may come again through another step, so the slot lists what it has counted.
    pub may_repeat: bool,
    pub value: Expr<Term>,
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub lasting: Duration,
    pub is_episode: bool,
    /// Whether it says when an episode opens and closes.
    pub announces: bool,
    pub max_gap: Duration,
}

/// What sequences and complex events share: a waiting place for each input.
#[derive(Debug, Serialize)]
pub struct Waiting {
    /// Tokens meet only those with the same ids for these.
    pub key: Vec<Var>,
    pub apart: Vec<(Var, Var)>,
    pub stays: Vec<Stay>,
    pub forget: Duration,
    pub max_pending: usize,
}

/// How long after its end a token waits, though never longer than `forget` after its `at`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Stay {
    pub at_least: Duration,
    /// It also waits for any open episode that started no later than this.
    pub for_episodes: Option<Duration>,
}

#[derive(Debug, Serialize)]
pub struct Sequence {
    pub waiting: Waiting,
    pub within: Duration,
    /// How many variables a combination binds at most.
    pub variables: usize,
    /// How long after its start a first step may still be unheard of.
    pub first_notice: Duration,
    /// One for each input.
    pub parts: Vec<SequencePart>,
    /// Conditions across steps, and the `where`.
    pub checks: Vec<Check>,
    /// Every step is an instant that binds just the key, and nothing compares two steps. So only
    /// the best token of each step is kept.
    pub is_chain: bool,
}

#[derive(Debug, Serialize)]
pub struct SequencePart {
    pub is_no: bool,
    pub leaves: bool,
    pub arrives: bool,
    /// Its tokens come at their end.
    pub is_prompt: bool,
    /// For a `no`: what its token must also satisfy to rule a combination out.
    pub condition: Option<Expr<Held>>,
    /// For a `no`: the parts that must be chosen before it can be judged.
    pub needs: Vec<usize>,
}

#[derive(Debug, Serialize)]
pub struct Check {
    pub condition: Expr<Held>,
    /// The parts that must be chosen before it can be judged, in order.
    pub needs: Vec<usize>,
}

#[derive(Debug, Serialize)]
pub struct Pair {
    pub waiting: Waiting,
    pub operator: Operator,
    pub filter: Option<Expr<Held>>,
}

#[derive(Debug, Serialize)]
pub struct Group {
    /// Positions in the binding.
    pub key: Vec<usize>,
    pub schedule: Schedule,
    /// The slots of the token that it makes.
    pub items: Vec<Item>,
    /// How many of a binding's positions are variables, before the values of a group.
    #[serde(skip)]
    pub variables: usize,
}

#[derive(Debug, Serialize)]
pub enum Item {
    /// This slot of all the matches.
    Merged(usize),
    Across(Fold, Expr<Held>),
}

#[derive(Debug, Serialize)]
pub struct End {
    pub name: String,
    pub variables: usize,
    pub values: usize,
    pub is_hidden: bool,
    #[serde(skip)]
    pub is_counted: bool,
    #[serde(skip)]
    pub position: u32,
}

impl Net {
    /// Each rule comes with the time at which it was activated, and after any rule that it reads.
    pub fn new(rules: &[(Arc<Rule>, Time)], has_intervals: bool) -> Net {
        build::build(rules, has_intervals)
    }

    /// With every rule active from the beginning of time.
    pub fn of(program: &crate::program::Program) -> Net {
        let rules: Vec<_> = program.rules.iter().map(|rule| (rule.clone(), Time::MIN)).collect();
        Net::new(&rules, program.schema.intervals)
    }
}

impl Transition {
    /// The position of the probe that it ends, if that is only counted.
    pub fn counted(&self) -> Option<u32> {
        if let Action::End(end) = &self.action {
            end.is_counted.then_some(end.position)
        } else {
            None
        }
    }

    /// `None` for an input place.
    pub fn class(&self) -> Option<Class> {
        Some(match self.action {
            Action::Arrive => return None,
            Action::Test(..) => Class::Start,
            Action::Watch(_) | Action::Headcount(..) => Class::Start,
            Action::Bind(_) if self.inputs.len() == 1 => Class::Start,
            Action::Parallel | Action::Pair(_) => Class::Parallel,
            Action::End(_) => Class::End,
            _ => Class::Mid,
        })
    }
}

impl Action {
    /// With what it allows, if it is a run.
    #[inline]
    pub fn run(&self) -> Option<(&Run, Option<Duration>)> {
        match self {
            Action::Run(run) => Some((run, None)),
            Action::LenientRun(run, allowing) => Some((run, Some(*allowing))),
            _ => None,
        }
    }

    /// Whether it remembers tokens from one instant to the next.
    pub fn has_state(&self) -> bool {
        matches!(
            self,
            Action::Run(_)
                | Action::LenientRun(..)
                | Action::Sequence(_)
                | Action::Pair(_)
                | Action::Group(_)
                | Action::Cooldown(..)
        )
    }
}
