//! A timely worker with one shard of each stream. Hand 0 also passes on the conductors' commands.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wayside_engine::{Epoch, Parcel, Plan, Shard, Slice, SnapshotError, deal_snapshot};
use wayside_model::batch::Batch;
use wayside_model::hash::KeyGroup;
use wayside_model::matches::Match;
use wayside_model::schema::Layout;

use super::Crew;
use super::command::{Answer, Command, Lot, Request, Source, Task};
use crate::RunError;
use crate::cluster::post::Post;
use crate::cluster::wire::{Bytes, Packed};
use crate::live::annex::Spot;
use crate::live::durable::unusable;
use crate::live::rows::Rows;

/// How soon an idle hand notices that the cluster has ended.
const PATIENCE: Duration = Duration::from_millis(50);

struct Net {
    plan: Arc<Plan>,
    shard: Shard,
}

/// Lets timely work until something has come.
struct Waiter<'a> {
    crew: &'a Crew,
    timely: &'a mut timely::worker::Worker,
}

impl Waiter<'_> {
    fn until<T>(
        &mut self,
        mut find: impl FnMut() -> Result<Option<T>, RunError>,
    ) -> Result<T, RunError> {
        self.timely.step();
        loop {
            self.crew.cluster.board.check()?;
            match find()? {
                Some(found) => return Ok(found),
                None => drop(self.timely.step_or_park(Some(PATIENCE))),
            }
        }
    }

    /// Ends this hand's turn, and gives what all have sent it in that turn.
    fn exchange<T: Serialize + DeserializeOwned>(
        &mut self,
        post: &mut Post<T>,
    ) -> Result<Vec<T>, RunError> {
        post.end_turn();
        self.until(|| post.take())
    }
}

struct Hand<'a> {
    crew: &'a Crew,
    waiter: Waiter<'a>,
    /// Each with the rank that it counts from.
    events: Post<(u64, Packed)>,
    parcels: Post<Parcel>,
    states: Post<Bytes>,
    /// The annexed deliveries of which it has dealt only some events.
    begun: HashMap<Spot, Arc<Rows>>,
}

/// Only hand 0 has `requests`.
pub fn work(
    crew: &Crew,
    timely: &mut timely::worker::Worker,
    requests: Option<&Receiver<Request>>,
) -> Result<Infallible, RunError> {
    let index = timely.index();
    let (mut commands, mut answers, events, parcels, states) = timely.dataflow(|scope| {
        let (commands, answers) = (Post::<Command>::new(scope, index), Post::new(scope, index));
        (
            commands,
            answers,
            Post::new(scope, index),
            Post::new(scope, index),
            Post::new(scope, index),
        )
    });
    let waiter = Waiter { crew, timely };
    let mut hand = Hand { crew, waiter, events, parcels, states, begun: HashMap::new() };
    let mut nets = HashMap::new();
    loop {
        let request =
            requests.map(|it| hand.waiter.until(|| Ok(it.try_recv().ok()))).transpose()?;
        let reply = request.map(|request| {
            request.commands.into_iter().enumerate().for_each(|(to, it)| commands.send(to, it));
            request.reply
        });
        for command in hand.waiter.exchange(&mut commands)? {
            answers.send(0, hand.obey(command, &mut nets)?);
        }
        match reply {
            Some(reply) => drop(reply.send(hand.waiter.exchange(&mut answers)?)),
            None => answers.end_turn(),
        }
    }
}

impl Hand<'_> {
    fn obey(&mut self, command: Command, nets: &mut HashMap<u64, Net>) -> Result<Answer, RunError> {
        let (Command { stream, evicted, task }, mut answer) = (command, Answer::default());
        let mut net = nets.get_mut(&stream);
        net.iter_mut().for_each(|net| evicted.iter().for_each(|&it| net.shard.meter.evict(it)));
        match (task, net) {
            (Task::Adopt(number, snapshots), old) => {
                let new = self.adopt((stream, number), old.map(|it| &it.shard), snapshots)?;
                let old = nets.insert(stream, new);
                // A large one is slow to drop. If no thread can be had, it is dropped here.
                let _ =
                    std::thread::Builder::new().stack_size(super::STACK_BYTES).spawn(|| drop(old));
            }
            (_, None) => {}
            (Task::Run(lots, seal), Some(net)) => {
                let slices = self.exchange_events(stream, lots, &net.plan.layout())?;
                answer.matches = self.run(net, &Epoch { slices, seal, is_last: false })?;
                net.shard.meter.check_matches(&mut answer.matches);
                answer.stopped = net.shard.meter.take_stopped();
            }
            (Task::Sweep, Some(net)) => {
                let epoch = net.shard.prepare_sweep();
                self.run(net, &epoch)?;
                (answer.held_bytes, answer.vacant_bytes) =
                    (net.shard.held_bytes(), net.shard.vacant_bytes());
            }
            (Task::Latest, Some(net)) => answer.latest = net.shard.latest().collect(),
            (Task::Snapshot, Some(net)) => answer.snapshot = Bytes(net.shard.snapshot()),
        }
        Ok(answer)
    }

    fn adopt(
        &mut self,
        (stream, number): (u64, u64),
        old: Option<&Shard>,
        mut snapshots: Vec<Bytes>,
    ) -> Result<Net, RunError> {
        let (crew, index) = (self.crew, self.waiter.timely.index());
        let (folder, count) = (crew.folder(stream), crew.workers());
        let damaged = |why: SnapshotError| unusable(&folder, &why.to_string());
        if let Some(old) = old {
            // Nearly all of it comes back to this hand, but each needs the others' partners.
            let parts = deal_snapshot(&old.snapshot(), count).map_err(damaged)?;
            parts.into_iter().enumerate().for_each(|(to, part)| self.states.send(to, Bytes(part)));
            snapshots = self.waiter.exchange(&mut self.states)?;
        }
        let unplanned = || unusable(&folder, "its new net has not been planned");
        let blueprint = crew.plans.take_up(stream, number).ok_or_else(unplanned)?;
        let plan = blueprint.plan.clone();
        let mut shard = match &Vec::from_iter(snapshots.into_iter().map(|it| it.0))[..] {
            [] => Shard::new(plan.clone(), index, count),
            snapshots => Shard::restore(plan.clone(), index, count, snapshots).map_err(damaged)?,
        };
        shard.meter = blueprint.meter.after(old.map_or(&Default::default(), |it| &it.meter));
        Ok(Net { plan, shard })
    }

    fn rows(&mut self, stream: u64, source: Source, is_rest: bool) -> Result<Arc<Rows>, RunError> {
        Ok(match source {
            Source::Log(rows) => rows,
            Source::Annex(spot) => match self.begun.entry(spot) {
                Entry::Occupied(known) if is_rest => known.remove(),
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(_) if is_rest => spot.read(&self.crew.folder(stream))?.into(),
                Entry::Vacant(new) => {
                    new.insert(spot.read(&self.crew.folder(stream))?.into()).clone()
                }
            },
        })
    }

    /// Sends each event of its lots to its agent's hand, and gives those of its own agents.
    fn exchange_events(
        &mut self,
        stream: u64,
        lots: Vec<Lot>,
        layout: &Arc<Layout>,
    ) -> Result<Vec<Slice>, RunError> {
        let count = self.crew.workers();
        for Lot { source, range, rank, is_rest } in lots {
            let (rows, mut batch) =
                (self.rows(stream, source, is_rest)?, Batch::new(layout.clone()));
            let (columns, mut cells, mut owned) =
                (rows.columns(layout), Vec::new(), vec![Vec::new(); count]);
            range.for_each(|row| rows.push_to(row, &mut batch, &columns, &mut cells));
            for (&hash, row) in batch.id_hashes.iter().zip(0..) {
                owned[KeyGroup::of(hash).owner(count)].push(row);
            }
            for (to, own) in owned.iter().enumerate().filter(|it| !it.1.is_empty()) {
                self.events.send(to, (rank, Packed::of(&batch, 0, own)));
            }
        }
        let arrived = self.waiter.exchange(&mut self.events)?;
        let batch = merge(arrived.into_iter().map(|(rank, it)| it.unpack(layout, rank)).collect());
        Ok(Vec::from_iter(batch.map(|it| Slice { rows: 0..it.len(), batch: it.into() })))
    }

    fn run(&mut self, net: &mut Net, epoch: &Epoch) -> Result<Vec<Match>, RunError> {
        let Hand { waiter, parcels: post, .. } = self;
        net.shard.run(epoch, |parcels| {
            parcels.into_iter().for_each(|it| post.send(it.shard, it));
            waiter.exchange(post)
        })
    }
}

/// By time, and then by rank.
fn merge(mut batches: Vec<Batch>) -> Option<Batch> {
    if batches.len() <= 1 {
        return batches.pop();
    }
    batches.sort_by_key(|it| it.ranks[0]);
    let mut order =
        Vec::from_iter(batches.iter().flat_map(|it| (0..it.len()).map(move |row| (it, row))));
    order.sort_by_key(|(batch, row)| batch.ends[*row]);
    let mut merged = Batch::new(batches[0].layout.clone());
    order.into_iter().for_each(|(batch, row)| merged.push_row(batch, row));
    Some(merged)
}
