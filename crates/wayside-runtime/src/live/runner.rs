//! Obeys the log: runs all of a stream's subscriptions as one net, up to each seal.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use wayside_engine::{Ensemble, Epoch, Options, Plan, Slice};
use wayside_lang::net::{History, Net};
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::matches::Match;
use wayside_model::schema::Layout;
use wayside_model::time::Time;

use super::checkpoint::Checkpoint;
use super::durable::unusable;
use super::entry::{Entry, Form, Row, Subscription, columns_for};
use super::subscription::{Compiled, Found};
use crate::RunError;

struct Member {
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
}

/// The events of one delivery that are after the seal.
struct Waiting {
    names: Vec<String>,
    rows: Vec<Row>,
    taken: usize,
}

pub struct Runner {
    folder: PathBuf,
    uploads: PathBuf,
    form: Option<Form>,
    pub seal: Time,
    members: BTreeMap<u64, Member>,
    waiting: Vec<Waiting>,
    running: Option<Running>,
    /// What the net starts from, until there is one.
    snapshots: Vec<Vec<u8>>,
    /// The net is not that of the members. It is built anew before time moves.
    is_stale: bool,
}

impl Runner {
    pub fn new(folder: PathBuf, uploads: PathBuf, checkpoint: Checkpoint) -> Runner {
        let Checkpoint { past, subscriptions, waiting, snapshots, .. } = checkpoint;
        let member = |(it, activated): (Subscription, _)| {
            (it.number, Member { activated, state: State::Waiting(it) })
        };
        Runner {
            folder,
            uploads,
            form: past.form,
            seal: past.seal,
            members: subscriptions.into_iter().map(member).collect(),
            waiting: waiting
                .into_iter()
                .map(|(names, rows)| Waiting { names, rows, taken: 0 })
                .collect(),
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
            Entry::Events(it) => {
                self.waiting.push(Waiting { names: it.names, rows: it.on_time, taken: 0 })
            }
            Entry::Put(subscription) => {
                let number = subscription.number;
                let state = match compiled.filter(|it| it.form.is_some() && it.form == self.form) {
                    Some(compiled) => State::Running(Arc::new(compiled)),
                    None => self.compile(subscription),
                };
                self.members.insert(number, Member { activated: self.seal, state });
                self.is_stale = true;
            }
            Entry::Remove(number) => self.is_stale |= self.members.remove(&number).is_some(),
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
        for Member { activated, state } in self.members.values() {
            let State::Running(compiled) = state else { continue };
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
        let shards = match own.as_ref().unwrap_or(&self.snapshots) {
            none if none.is_empty() => Ensemble::new(plan, 1),
            snapshots => Ensemble::restore(plan, 1, snapshots)
                .map_err(|why| unusable(&self.folder, &why.to_string()))?,
        };
        (self.running, self.snapshots, self.is_stale) =
            (Some(Running { shards, layout, owners }), Vec::new(), false);
        Ok(())
    }

    pub fn run_to(&mut self, seal: Time) -> Result<Vec<Found>, RunError> {
        if seal <= self.seal {
            return Ok(Vec::new());
        }
        self.refresh()?;
        self.seal = seal;
        let Some(Running { shards, layout, owners }) = &mut self.running else {
            return Ok(Vec::new());
        };
        let batch = take_due(&mut self.waiting, seal, layout);
        let slices =
            (!batch.is_empty()).then(|| Slice { rows: 0..batch.len(), batch: Arc::new(batch) });
        let found = |found: Match| {
            let (compiled, rule) = &owners[found.rule as usize];
            compiled.found(&Match { rule: *rule, ..found })
        };
        let epoch = Epoch { slices: Vec::from_iter(slices), seal, is_last: false };
        Ok(shards.run(&epoch).into_iter().map(found).collect())
    }

    /// How many rules the next seal must build a net of. 0 if the net is up to date.
    pub fn stale_rules(&self) -> usize {
        if self.is_stale { self.running.as_ref().map_or(0, |it| it.owners.len()) } else { 0 }
    }

    /// The number of events after the seal.
    pub fn waiting(&self) -> usize {
        self.waiting.iter().map(|it| it.rows.len() - it.taken).sum()
    }

    pub fn subscriptions(&self) -> impl Iterator<Item = (u64, u32, Option<&str>)> {
        self.members.iter().map(|(&number, Member { state, .. })| {
            let failure = if let State::Failed(_, why) = state { Some(why.as_str()) } else { None };
            (number, state.subscription().version, failure)
        })
    }

    pub fn vehicles(&self) -> Vec<Event> {
        let (latest, oldest) = (
            self.running.iter().flat_map(|it| it.shards.latest()),
            self.seal - History::usual().forget,
        );
        let known = latest.filter(|event| event.stamp.end >= oldest);
        known.map(|event| Event { fields: Vec::new(), ..event.clone() }).collect()
    }

    /// All but its position and its past.
    pub fn checkpoint(&mut self) -> Result<Checkpoint, RunError> {
        self.refresh()?;
        let member = |it: &Member| (it.state.subscription().clone(), it.activated);
        Ok(Checkpoint {
            subscriptions: self.members.values().map(member).collect(),
            waiting: self
                .waiting
                .iter()
                .map(|it| (it.names.clone(), it.rows[it.taken..].to_vec()))
                .collect(),
            snapshots: self.running.as_ref().map_or(Vec::new(), |it| it.shards.snapshot()),
            ..Checkpoint::default()
        })
    }
}

/// The events up to `seal`, by time and then as they came.
fn take_due(waiting: &mut Vec<Waiting>, seal: Time, layout: &Arc<Layout>) -> Batch {
    let (mut due, mut columns) = (Vec::new(), Vec::new());
    for Waiting { names, rows, taken } in waiting.iter_mut() {
        let left = &rows[*taken..];
        if left.first().is_some_and(|row| row.end() <= seal) {
            let count = left.partition_point(|row| row.end() <= seal);
            due.extend(left[..count].iter().map(|row| (row.end(), columns.len(), row)));
            columns.push(columns_for(layout, names));
            *taken += count;
        }
    }
    due.sort_by_key(|it| it.0);
    let mut batch = Batch::new(layout.clone());
    due.into_iter().for_each(|(_, delivery, row)| row.push_to(&mut batch, &columns[delivery]));
    waiting.retain(|it| it.taken < it.rows.len());
    batch
}
