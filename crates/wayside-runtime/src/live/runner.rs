//! Obeys the log: runs all of a stream's subscriptions as one net, up to each seal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use wayside_engine::{Budget, Ensemble, Epoch, Options, Plan, Slice, Tenant};
use wayside_lang::net::{History, Net};
use wayside_model::event::Event;
use wayside_model::matches::Match;
use wayside_model::schema::Layout;
use wayside_model::time::Time;

use super::checkpoint::Checkpoint;
use super::durable::unusable;
use super::entry::{Entry, Form, Subscription};
use super::subscription::{Compiled, Found};
use super::waiting::Waiting;
use crate::RunError;

const WORTH_FREEING: usize = 1 << 20;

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

struct Running {
    shards: Ensemble,
    layout: Arc<Layout>,
    /// By a rule's position in the net: its subscription, and its position there.
    owners: Vec<(Arc<Compiled>, u32)>,
    /// The numbers of its subscriptions, in order.
    tenants: Vec<u64>,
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
        }
    }

    /// `compiled` spares a [`Entry::Put`] a second compilation.
    pub fn obey(
        &mut self,
        entry: Entry,
        compiled: Option<Compiled>,
    ) -> Result<Vec<Found>, RunError> {
        match entry {
            Entry::Seal(seal) => return self.run_to(seal),
            Entry::Form(form) => {
                (self.form, self.is_stale) = (Some(form), true);
                self.compile_waiting();
            }
            Entry::Events(events) => self.waiting.add(events),
            Entry::Begin(_) => {}
            Entry::Put(subscription, budget) => {
                let number = subscription.number;
                let state = match compiled.filter(|it| it.form.is_some() && it.form == self.form) {
                    Some(compiled) => State::Running(Arc::new(compiled)),
                    None => self.compile(subscription),
                };
                self.stops.retain(|it| it.number != number);
                self.members.insert(number, Member { budget, activated: self.seal, state });
                self.is_stale = true;
            }
            Entry::Remove(number) => {
                self.stops.retain(|it| it.number != number);
                self.is_stale |= self.members.remove(&number).is_some();
            }
        }
        Ok(Vec::new())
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

    /// What the old net shares with the new one carries on.
    pub fn refresh(&mut self) -> Result<(), RunError> {
        let Some(form) = self.form.filter(|_| self.is_stale) else { return Ok(()) };
        self.compile_waiting();
        let (mut rules, mut owners, mut fields) = (Vec::new(), Vec::new(), BTreeSet::new());
        let (mut tenants, mut budgets) = (Vec::new(), Vec::new());
        for (&number, Member { budget, activated, state }) in &self.members {
            let State::Running(compiled) = state else { continue };
            tenants.push(number);
            budgets.push(Tenant { rules: compiled.rules(), budget: *budget });
            rules.extend(compiled.program.rules.iter().map(|rule| (rule.clone(), *activated)));
            owners
                .extend((0..compiled.rules() as u32).map(|position| (compiled.clone(), position)));
            fields.extend(compiled.program.layout().fields);
        }
        let usual = History::usual();
        let options = Options { keeps_previous: true, standing: Some(usual), ..Options::default() };
        let (net, layout) = (Net::new(&rules, form.intervals), form.layout(Vec::from_iter(fields)));
        let plan = Plan::shared(net, layout, usual.forget, options);
        let layout = plan.layout();
        let own = self.running.as_ref().map(|it| it.shards.snapshot());
        let mut shards = match own.as_ref().unwrap_or(&self.snapshots) {
            none if none.is_empty() => Ensemble::new(plan, 1),
            snapshots => Ensemble::restore(plan, 1, snapshots)
                .map_err(|why| unusable(&self.folder, &why.to_string()))?,
        };
        let before = self.running.as_mut().map(|it| std::mem::take(it.shards.meter()));
        shards.set_tenants(&budgets, &before.unwrap_or_default());
        (self.running, self.snapshots, self.is_stale) =
            (Some(Running { shards, layout, owners, tenants }), Vec::new(), false);
        Ok(())
    }

    pub fn run_to(&mut self, seal: Time) -> Result<Vec<Found>, RunError> {
        if seal <= self.seal {
            return Ok(Vec::new());
        }
        self.refresh()?;
        self.seal = seal;
        let Some(Running { shards, layout, owners, tenants }) = &mut self.running else {
            return Ok(Vec::new());
        };
        let batch = self.waiting.take_due(seal, layout);
        let slices =
            (!batch.is_empty()).then(|| Slice { rows: 0..batch.len(), batch: Arc::new(batch) });
        let found = |found: Match| {
            let (compiled, rule) = &owners[found.rule as usize];
            compiled.found(&Match { rule: *rule, ..found })
        };
        let epoch = Epoch { slices: Vec::from_iter(slices), seal, is_last: false };
        let all = epoch.into_pieces().iter().flat_map(|it| shards.run(it)).map(found).collect();
        for &(tenant, excess) in shards.meter().stopped() {
            if let Some(Member { state, budget, .. }) = self.members.remove(&tenants[tenant]) {
                let &Subscription { number, version, .. } = state.subscription();
                self.stops.push(Stop { number, version, reason: budget.complaint(excess) });
            }
            self.is_stale = true;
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

    /// How many rules the next seal must build a net of. 0 if the net is up to date.
    pub fn stale_rules(&self) -> usize {
        if self.is_stale { self.running.as_ref().map_or(0, |it| it.owners.len()) } else { 0 }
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
