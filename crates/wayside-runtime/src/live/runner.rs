//! Obeys the log: runs all of a stream's subscriptions as one net, up to each seal.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use wayside_engine::Budget;
use wayside_lang::net::History;
use wayside_model::event::Event;
use wayside_model::time::Time;

use super::annex;
use super::blueprint::{Blueprint, Order, Resident};
use super::checkpoint::Checkpoint;
use super::entry::{Entry, Form, Subscription};
use super::host::{Host, Later, Yield};
use super::subscription::{Compiled, Found};
use super::waiting::Waiting;
use crate::RunError;

const WORTH_FREEING: usize = 1 << 20;
/// A net of more rules takes milliseconds to plan.
const MANY_RULES: usize = 200;

#[derive(Clone)]
struct Member {
    budget: Budget,
    activated: Time,
    state: State,
}

#[derive(Clone)]
enum State {
    Waiting(Subscription),
    Running(Arc<Compiled>),
    Failed(Subscription, String),
}

impl State {
    fn subscription(&self) -> &Subscription {
        match self {
            State::Waiting(it) | State::Failed(it, _) => it,
            State::Running(compiled) => &compiled.subscription,
        }
    }
}

impl Member {
    fn resident(&self) -> Option<Resident> {
        let State::Running(compiled) = &self.state else { return None };
        Some(Resident {
            compiled: compiled.clone(),
            activated: self.activated,
            budget: self.budget,
        })
    }
}

/// A subscription that went past its owner's limits. It gave all its matches up to some time, and
/// gives no more.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    pub number: u64,
    pub version: u32,
    pub reason: String,
}

pub struct Runner {
    folder: PathBuf,
    uploads: PathBuf,
    form: Option<Form>,
    pub seal: Time,
    members: BTreeMap<u64, Member>,
    pub waiting: Waiting,
    /// These two stay until they are taken.
    pub found: Vec<Found>,
    pub stops: Vec<Stop>,
    /// The most bytes since the net last gave any back.
    most_held: usize,
    host: Box<dyn Host>,
    /// The net that the host runs.
    running: Option<Blueprint>,
    orders: u64,
    /// What the net starts from, until there is one.
    snapshots: Vec<Vec<u8>>,
    /// The net is not that of the members. It is built anew before time moves.
    is_stale: bool,
    /// The net still has, and pays a little for, subscriptions that have left.
    pub has_vacancies: bool,
}

impl Runner {
    pub fn new(
        (folder, uploads): (PathBuf, PathBuf),
        checkpoint: Checkpoint,
        host: Box<dyn Host>,
    ) -> Result<Runner, RunError> {
        let Checkpoint { past, subscriptions, mut waiting, snapshots, .. } = checkpoint;
        if host.partner().is_none() {
            waiting.fill(&folder)?;
        }
        let member = |(it, activated, budget): (Subscription, _, _)| {
            (it.number, Member { budget, activated, state: State::Waiting(it) })
        };
        Ok(Runner {
            folder,
            uploads,
            form: past.form,
            seal: past.seal,
            members: subscriptions.into_iter().map(member).collect(),
            waiting,
            found: Vec::new(),
            stops: Vec::new(),
            most_held: 0,
            host,
            running: None,
            orders: 0,
            snapshots,
            is_stale: true,
            has_vacancies: false,
        })
    }

    /// `compiled` spares a [`Entry::Put`] a second compilation.
    pub fn obey(&mut self, entry: Entry, compiled: Option<Arc<Compiled>>) -> Result<(), RunError> {
        match entry {
            Entry::Seal(seal) => self.run_to(seal)?,
            Entry::Form(form) => {
                (self.form, self.is_stale) = (Some(form), true);
                self.compile_waiting();
            }
            Entry::Events(mut events) => {
                if self.host.partner().is_none() {
                    annex::fill(&mut events.rows, &self.folder)?;
                }
                self.waiting.add(events);
            }
            Entry::Begin(_) => {}
            Entry::Put(subscription, activated, budget) => {
                let number = subscription.number;
                let state = match compiled.filter(|it| it.form.is_some() && it.form == self.form) {
                    Some(compiled) => State::Running(compiled),
                    None => self.compile(subscription),
                };
                self.stops.retain(|it| it.number != number);
                self.members.insert(number, Member { budget, activated, state });
                self.is_stale = true;
            }
            Entry::Remove(number) => {
                self.stops.retain(|it| it.number != number);
                self.remove(number);
            }
        }
        Ok(())
    }

    /// Such a net is not planned anew while events wait. On a cluster, rules must first be compiled in
    /// every process.
    pub fn is_large(&self) -> bool {
        !self.is_stale
            && self
                .running
                .as_ref()
                .is_some_and(|it| it.owners.len() >= MANY_RULES || self.host.partner().is_some())
    }

    fn remove(&mut self, number: u64) -> Option<Member> {
        let member = self.members.remove(&number)?;
        self.running.iter().flat_map(|it| it.position(number)).for_each(|it| self.host.evict(it));
        (self.is_stale, self.has_vacancies) = (!self.is_large(), true);
        Some(member)
    }

    fn compile(&self, subscription: Subscription) -> State {
        match self.form.map(|form| subscription.compile_for(&self.uploads, form)) {
            None => State::Waiting(subscription),
            Some(Ok(compiled)) => State::Running(compiled),
            Some(Err(why)) => State::Failed(subscription, why),
        }
    }

    fn compile_waiting(&mut self) {
        let mut members = std::mem::take(&mut self.members);
        for member in members.values_mut() {
            if let State::Waiting(subscription) = &member.state {
                member.state = self.compile(subscription.clone());
            }
        }
        self.members = members;
    }

    /// For the members, with `coming` in place of any that have their numbers.
    pub fn order(&mut self, coming: impl Iterator<Item = Resident>) -> Option<Order> {
        let all = self.members.values().filter_map(Member::resident).chain(coming);
        let by_number = BTreeMap::from_iter(all.map(|it| (it.number(), it)));
        self.orders += 1;
        let (number, partner) = (self.orders, self.host.partner());
        Some(Order {
            number,
            form: self.form?,
            residents: by_number.into_values().collect(),
            partner,
        })
    }

    pub fn refresh(&mut self) -> Result<(), RunError> {
        if self.is_stale {
            self.compile_waiting();
            self.order(std::iter::empty()).map(|it| self.adopt(it.plan()?)).transpose()?;
        }
        Ok(())
    }

    /// Goes over to the new net, unless that lacks a member or has been overtaken. What it shares with
    /// the old one carries on. Gives the old one.
    pub fn adopt(&mut self, blueprint: Blueprint) -> Result<Option<impl Send + use<>>, RunError> {
        let has = |it: Resident| {
            blueprint.position(it.number()).is_some_and(|at| blueprint.residents[at].is(&it))
        };
        let is_overtaken = self.running.as_ref().is_some_and(|it| it.number > blueprint.number);
        if is_overtaken || !self.members.values().filter_map(Member::resident).all(has) {
            return Ok(None);
        }
        let old = self.host.adopt(&blueprint, &self.snapshots)?;
        (self.snapshots, self.is_stale, self.has_vacancies) = (Vec::new(), false, false);
        for (position, resident) in blueprint.residents.iter().enumerate() {
            if self.members.get(&resident.number()).and_then(Member::resident).is_none() {
                self.host.evict(position);
                self.has_vacancies = true;
            }
        }
        Ok(Some((old, self.running.replace(blueprint))))
    }

    /// After an error, the seal is still that of the last matches.
    pub fn run_to(&mut self, seal: Time) -> Result<(), RunError> {
        while self.seal < seal {
            self.refresh()?;
            let cut = self.waiting.next_cut(seal);
            self.run_epoch(cut)?;
            self.seal = cut;
        }
        Ok(())
    }

    fn run_epoch(&mut self, seal: Time) -> Result<(), RunError> {
        let due = self.waiting.take_due(seal);
        let Some(blueprint) = &self.running else { return Ok(()) };
        let Yield { matches, stopped } = self.host.run(blueprint, due, seal)?;
        self.found.extend(matches.into_iter().map(|it| blueprint.found(it)));
        let stopped = stopped.into_iter().map(|it| (blueprint.residents[it.0].number(), it.1));
        for (number, excess) in Vec::from_iter(stopped) {
            if let Some(Member { state, budget, .. }) = self.remove(number) {
                let version = state.subscription().version;
                self.stops.push(Stop { number, version, reason: budget.complaint(excess) });
            }
        }
        Ok(())
    }

    /// It holds from the next seal on.
    pub fn set_budget(&mut self, number: u64, budget: Budget) {
        if let Some(member) = self.members.get_mut(&number).filter(|it| it.budget != budget) {
            (member.budget, self.is_stale) = (budget, true);
        }
    }

    /// Drops what has expired, and builds the net anew if most of its memory is then unused. Gives
    /// roughly the bytes that it holds, and whether it gave any back.
    pub fn sweep(&mut self) -> Result<(usize, bool), RunError> {
        if self.is_stale || self.running.is_none() {
            return Ok((0, false));
        }
        let (held, vacant) = self.host.sweep()?;
        self.most_held = self.most_held.max(held + vacant);
        let is_wasteful = self.most_held > 2 * held + WORTH_FREEING;
        if is_wasteful {
            (self.most_held, self.is_stale) = (held, true);
            self.refresh()?;
        }
        Ok((held, is_wasteful))
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = (u64, u32, Option<&str>)> {
        self.members.iter().map(|(&number, Member { state, .. })| {
            let failure = if let State::Failed(_, why) = state { Some(why.as_str()) } else { None };
            (number, state.subscription().version, failure)
        })
    }

    pub fn vehicles(&mut self) -> Result<Vec<Event>, RunError> {
        let mut latest = self.host.latest()?;
        latest.retain(|event| event.stamp.end >= self.seal - History::usual().forget);
        Ok(latest)
    }

    /// Only what the runner knows is filled in.
    pub fn checkpoint(&mut self) -> Result<Later<Checkpoint>, RunError> {
        self.refresh()?;
        let member = |it: &Member| (it.state.subscription().clone(), it.activated, it.budget);
        let members = Vec::from_iter(self.members.values().cloned());
        let (waiting, snapshots) = (self.waiting.clone(), self.host.snapshots()?);
        Ok(Box::new(move || Checkpoint {
            subscriptions: members.iter().map(member).collect(),
            waiting,
            snapshots: snapshots(),
            ..Checkpoint::default()
        }))
    }
}
