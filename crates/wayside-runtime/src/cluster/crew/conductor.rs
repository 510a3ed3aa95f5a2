//! Runs one stream's net on all the hands.

use std::sync::Arc;

use wayside_engine::{Meter, deal_snapshot};
use wayside_model::event::Event;
use wayside_model::hash::combine;
use wayside_model::matches::Match;
use wayside_model::time::Time;

use super::Crew;
use super::command::{Answer, Command, Lot, Source, Task};
use crate::RunError;
use crate::cluster::wire::Bytes;
use crate::live::Blueprint;
use crate::live::blueprint::Partner;
use crate::live::durable::unusable;
use crate::live::host::{Host, Later, Yield};
use crate::live::waiting::Due;

pub struct Conductor {
    crew: Arc<Crew>,
    stream: u64,
    partner: Partner,
    /// Each hand meters its own work and state. This one counts the matches of all.
    meter: Meter,
    seal: Time,
    evicted: Vec<usize>,
}

impl Conductor {
    pub fn new(crew: Arc<Crew>, stream: u64) -> Conductor {
        let own = crew.clone();
        let partner = Arc::new(move |order| own.plan_everywhere(stream, order));
        Conductor {
            crew,
            stream,
            partner,
            meter: Meter::default(),
            seal: Time::MIN,
            evicted: Vec::new(),
        }
    }

    /// Takes a task for each hand.
    fn give(&mut self, tasks: impl Iterator<Item = Task>) -> Result<Vec<Answer>, RunError> {
        let (stream, evicted) = (self.stream, std::mem::take(&mut self.evicted));
        let command = |task| Command { stream, evicted: evicted.clone(), task };
        self.crew.command(tasks.map(command).collect())
    }

    fn give_all(&mut self, task: fn() -> Task) -> Result<Vec<Answer>, RunError> {
        self.give(std::iter::repeat_with(task).take(self.crew.workers()))
    }
}

impl Host for Conductor {
    fn partner(&self) -> Option<Partner> {
        Some(self.partner.clone())
    }

    fn adopt(&mut self, net: &Blueprint, snapshots: &[Vec<u8>]) -> Result<Box<dyn Send>, RunError> {
        let mut shares = vec![Vec::new(); self.crew.workers()];
        for snapshot in snapshots {
            let parts = deal_snapshot(snapshot, shares.len())
                .map_err(|why| unusable(&self.crew.folder(self.stream), &why.to_string()))?;
            shares.iter_mut().zip(parts).for_each(|(share, part)| share.push(Bytes(part)));
        }
        self.give(shares.into_iter().map(|share| Task::Adopt(net.number, share)))?;
        let meter = net.meter.after(&self.meter);
        Ok(Box::new(std::mem::replace(&mut self.meter, meter)))
    }

    fn evict(&mut self, tenant: usize) {
        self.meter.evict(tenant);
        self.evicted.push(tenant);
    }

    fn run(&mut self, _: &Blueprint, due: Vec<Due>, seal: Time) -> Result<Yield, RunError> {
        let (threads, processes) = (self.crew.threads, self.crew.processes());
        let (mut lots, mut next) =
            (Vec::from_iter((0..self.crew.workers()).map(|_| Vec::new())), 0);
        let first = due.iter().map(|it| it.rows.ends[it.range.start]).min();
        for Due { rows, range, is_rest } in due {
            let (hand, source) = rows.annexed.map_or((0, Source::Log(rows)), |spot| {
                let thread = combine(spot.segment, spot.offset) as usize % threads;
                (spot.process % processes * threads + thread, Source::Annex(spot))
            });
            let rank = next;
            next += range.len() as u64;
            lots[hand].push(Lot { source, range, rank, is_rest });
        }
        let (mut matches, mut stopped) = (Vec::new(), Vec::new());
        for mut answer in self.give(lots.into_iter().map(|lots| Task::Run(lots, seal)))? {
            matches.append(&mut answer.matches);
            stopped.append(&mut answer.stopped);
        }
        // What one hand has stopped lacks some of this epoch's matches, so it gets none.
        stopped.iter().for_each(|it| self.meter.evict(it.0));
        self.meter.refill(std::mem::replace(&mut self.seal, seal), first, seal);
        self.meter.check_matches(&mut matches);
        stopped.extend(self.meter.take_stopped());
        Ok(Yield { matches: Match::sorted(matches.iter()).into_iter().cloned().collect(), stopped })
    }

    fn sweep(&mut self) -> Result<(usize, usize), RunError> {
        let add =
            |sum: (usize, usize), it: &Answer| (sum.0 + it.held_bytes, sum.1 + it.vacant_bytes);
        Ok(self.give_all(|| Task::Sweep)?.iter().fold((0, 0), add))
    }

    fn latest(&mut self) -> Result<Vec<Event>, RunError> {
        Ok(self.give_all(|| Task::Latest)?.into_iter().flat_map(|it| it.latest).collect())
    }

    fn snapshots(&mut self) -> Result<Later<Vec<Vec<u8>>>, RunError> {
        let all = self.give_all(|| Task::Snapshot)?.into_iter().map(|it| it.snapshot.0);
        Ok(Box::new(|| all.filter(|it| !it.is_empty()).collect()))
    }
}
