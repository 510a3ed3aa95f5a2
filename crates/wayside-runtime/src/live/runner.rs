//! Obeys the log: runs all of a stream's subscriptions as one net, up to each seal.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use wayside_engine::{Budget, Ensemble, Epoch, Slice, Tenant};
use wayside_lang::net::History;
use wayside_model::event::Event;
use wayside_model::time::Time;

use super::blueprint::{Blueprint, Order, Resident};
use super::checkpoint::Checkpoint;
use super::durable::unusable;
use super::entry::{Entry, Form, Subscription};
use super::subscription::{Compiled, Found};
use super::waiting::Waiting;
use crate::RunError;

const WORTH_FREEING: usize = 1 << 20;
/// A net of more rules takes milliseconds to plan.
const MANY_RULES: usize = 200;

struct Member {
    budget: Budget,
    activated: Time,
    state: State,
}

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

pub struct Running {
    shards: Ensemble,
    blueprint: Blueprint,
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
    /// Until they are taken.
    pub stops: Vec<Stop>,
    /// The most bytes since the net last gave any back.
    most_held: usize,
    running: Option<Running>,
    /// What the net starts from, until there is one.
    snapshots: Vec<Vec<u8>>,
    /// The net is not that of the members. It is built anew before time moves.
    is_stale: bool,
    /// The net still has, and pays a little for, subscriptions that have left.
    pub has_vacancies: bool,
}

impl Runner {
    pub fn new(folder: PathBuf, uploads: PathBuf, checkpoint: Checkpoint) -> Runner {
        let Checkpoint { past, subscriptions, waiting, snapshots, .. } = checkpoint;
        let member = |(it, activated, budget): (Subscription, _, _)| {
            (it.number, Member { budget, activated, state: State::Waiting(it) })
        };
        Runner {
            folder,
            uploads,
            form: past.form,
            seal: past.seal,
            members: subscriptions.into_iter().map(member).collect(),
            waiting,
            stops: Vec::new(),
            most_held: 0,
            running: None,
            snapshots,
            is_stale: true,
            has_vacancies: false,
        }
    }

    /// `compiled` spares a [`Entry::Put`] a second compilation.
    pub fn obey(
        &mut self,
        entry: Entry,
        compiled: Option<Arc<Compiled>>,
    ) -> Result<Vec<Found>, RunError> {
        match entry {
            Entry::Seal(seal) => return self.run_to(seal),
            Entry::Form(form) => {
                (self.form, self.is_stale) = (Some(form), true);
                self.compile_waiting();
            }
            Entry::Events(events) => self.waiting.add(events),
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
        Ok(Vec::new())
    }

    /// Such a net is not planned anew while events wait.
    pub fn is_large(&self) -> bool {
        !self.is_stale
            && self.running.as_ref().is_some_and(|it| it.blueprint.owners.len() >= MANY_RULES)
    }

    fn remove(&mut self, number: u64) -> Option<Member> {
        let member = self.members.remove(&number)?;
        if let Some(Running { shards, blueprint }) = &mut self.running {
            blueprint.position(number).into_iter().for_each(|it| shards.meter().evict(it));
        }
        (self.is_stale, self.has_vacancies) = (!self.is_large(), true);
        Some(member)
    }

    fn compile(&self, subscription: Subscription) -> State {
        if self.form.is_none() {
            return State::Waiting(subscription);
        }
        match subscription.clone().compile(&self.uploads, self.form) {
            Ok(compiled) => State::Running(Arc::new(compiled)),
            Err(diagnostics) => {
                let errors = diagnostics.iter().filter(|it| it.is_error);
                let texts = Vec::from_iter(
                    errors.map(|it| it.render(&subscription.source, "rules", false)),
                );
                State::Failed(subscription, texts.join("\n\n"))
            }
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
    pub fn order(&self, coming: impl Iterator<Item = Resident>) -> Option<Order> {
        let all = self.members.values().filter_map(Member::resident).chain(coming);
        let by_number = BTreeMap::from_iter(all.map(|it| (it.number(), it)));
        Some(Order { form: self.form?, residents: by_number.into_values().collect() })
    }

    pub fn refresh(&mut self) -> Result<(), RunError> {
        if self.is_stale {
            self.compile_waiting();
            self.order(std::iter::empty()).map(|it| self.adopt(it.plan())).transpose()?;
        }
        Ok(())
    }

    /// Goes over to the new net, unless that lacks a member. What it shares with the old one carries
    /// on. Gives the old one.
    pub fn adopt(&mut self, blueprint: Blueprint) -> Result<Option<Running>, RunError> {
        let has = |it: Resident| {
            blueprint.position(it.number()).is_some_and(|at| blueprint.residents[at].is(&it))
        };
        if !self.members.values().filter_map(Member::resident).all(has) {
            return Ok(None);
        }
        let (own, plan) =
            (self.running.as_ref().map(|it| it.shards.snapshot()), blueprint.plan.clone());
        let mut shards = match own.as_ref().unwrap_or(&self.snapshots) {
            none if none.is_empty() => Ensemble::new(plan, 1),
            snapshots => Ensemble::restore(plan, 1, snapshots)
                .map_err(|why| unusable(&self.folder, &why.to_string()))?,
        };
        let tenant = |it: &Resident| Tenant { rules: it.compiled.rules(), budget: it.budget };
        let before = self.running.as_mut().map(|it| std::mem::take(it.shards.meter()));
        shards.set_tenants(
            &Vec::from_iter(blueprint.residents.iter().map(tenant)),
            &before.unwrap_or_default(),
        );
        (self.snapshots, self.is_stale, self.has_vacancies) = (Vec::new(), false, false);
        for (position, resident) in blueprint.residents.iter().enumerate() {
            if self.members.get(&resident.number()).and_then(Member::resident).is_none() {
                shards.meter().evict(position);
                self.has_vacancies = true;
            }
        }
        Ok(self.running.replace(Running { shards, blueprint }))
    }

    pub fn run_to(&mut self, seal: Time) -> Result<Vec<Found>, RunError> {
        if seal <= self.seal {
            return Ok(Vec::new());
        }
        self.refresh()?;
        self.seal = seal;
        let Some(Running { shards, blueprint }) = &mut self.running else { return Ok(Vec::new()) };
        let batch = self.waiting.take_due(seal, &blueprint.plan.layout());
        let slices =
            (!batch.is_empty()).then(|| Slice { rows: 0..batch.len(), batch: Arc::new(batch) });
        let pieces = Epoch { slices: Vec::from_iter(slices), seal, is_last: false }.into_pieces();
        let all =
            pieces.iter().flat_map(|it| shards.run(it)).map(|it| blueprint.found(it)).collect();
        let stopped = shards.meter().take_stopped().into_iter();
        for (number, excess) in
            Vec::from_iter(stopped.map(|it| (blueprint.residents[it.0].number(), it.1)))
        {
            if let Some(Member { state, budget, .. }) = self.remove(number) {
                let version = state.subscription().version;
                self.stops.push(Stop { number, version, reason: budget.complaint(excess) });
            }
        }
        Ok(all)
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
        let Some(Running { shards, .. }) = self.running.as_mut().filter(|_| !self.is_stale) else {
            return Ok((0, false));
        };
        let held = shards.sweep();
        self.most_held = self.most_held.max(held + shards.vacant_bytes());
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

    pub fn vehicles(&self) -> Vec<Event> {
        let latest = self.running.iter().flat_map(|it| it.shards.latest());
        latest.filter(|event| event.stamp.end >= self.seal - History::usual().forget).collect()
    }

    /// Only what the runner knows is filled in.
    pub fn checkpoint(&mut self) -> Result<Checkpoint, RunError> {
        self.refresh()?;
        let member = |it: &Member| (it.state.subscription().clone(), it.activated, it.budget);
        Ok(Checkpoint {
            subscriptions: self.members.values().map(member).collect(),
            waiting: self.waiting.clone(),
            snapshots: self.running.as_ref().map_or(Vec::new(), |it| it.shards.snapshot()),
            ..Checkpoint::default()
        })
    }
}
