//! How many agents are in each zone, for `count(z)`.
//!
//! A shard knows where its own agents are, and tells every shard when one comes, goes or has been
//! silent too long. A round later each has all the changes of the epoch, and so the same totals at
//! any instant. Only the agents are saved: after a restore they are all announced again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use wayside_geo::layer::Layer;
use wayside_lang::expr::Expr;
use wayside_model::Text;
use wayside_model::time::{Duration, Time};

use super::agents::Agents;
use super::arrivals::{Arrival, Arrivals};
use super::bind::Way;
use super::frame::Frame;
use super::place::Zones;
use super::reading::{Reading, evaluate};
use crate::meter::{Meter, steps};
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};

pub struct HeadcountPlan {
    pub transition: usize,
    /// Names it in snapshots.
    pub id: u128,
    /// A hash of what it counts, by which steps find it.
    pub key: u128,
    /// Without them there is one total, as if of zone 0.
    pub zones: Option<(Arc<Layer>, Way)>,
    pub condition: Expr<Reading>,
    pub max_gap: Duration,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Change {
    zone: u32,
    at: Time,
    by: i64,
}

#[derive(Default, Serialize, Deserialize)]
struct Member {
    /// Sorted. Empty when it is not counted.
    zones: SmallVec<[u32; 4]>,
    /// The last instant at which its latest event counts.
    until: Time,
    /// It has its one entry in the heap, which may be early.
    #[serde(skip)]
    is_armed: bool,
}

/// One shard's agents.
#[derive(Default)]
pub struct Members {
    /// By slot.
    agents: Vec<Member>,
    deadlines: BinaryHeap<Reverse<(Time, usize)>>,
    /// Those that have not been sent yet.
    changes: Vec<Change>,
}

impl Members {
    pub fn advance(
        &mut self,
        plan: &HeadcountPlan,
        frame: &Frame<'_>,
        arrivals: &Arrivals,
        meter: &mut Meter,
    ) {
        let trial = steps(&plan.condition);
        self.agents.resize_with(arrivals.slots, Member::default);
        let mut zones = Zones::new();
        for &Arrival { row, slot, .. } in &arrivals.list {
            let (row, slot, now) = (row as usize, slot as usize, frame.block.ats[row as usize]);
            self.expire(now);
            zones.clear();
            match &plan.zones {
                Some((layer, way)) => way.find(layer, frame, row, &[], &mut zones),
                None => zones.push(0),
            }
            if !meter.spend(plan.transition, 4 + trial * zones.len()) {
                return;
            }
            zones.sort_unstable();
            zones.dedup();
            zones.retain(|zone| evaluate(&plan.condition, frame, row, &[*zone]).is_true());
            self.agents[slot].until = now + plan.max_gap;
            self.place(slot, &zones, now);
        }
    }

    fn place(&mut self, slot: usize, zones: &[u32], at: Time) {
        let member = &mut self.agents[slot];
        if member.zones[..] != *zones {
            self.changes.extend(member.zones.iter().map(|&zone| Change { zone, at, by: -1 }));
            self.changes.extend(zones.iter().map(|&zone| Change { zone, at, by: 1 }));
            member.zones = zones.into();
        }
        self.arm(slot);
    }

    fn arm(&mut self, slot: usize) {
        let member = &mut self.agents[slot];
        if !member.is_armed && !member.zones.is_empty() {
            member.is_armed = true;
            self.deadlines.push(Reverse((member.until, slot)));
        }
    }

    fn expire(&mut self, now: Time) {
        while let Some(&Reverse((_, slot))) = self.deadlines.peek().filter(|it| it.0.0 < now) {
            self.deadlines.pop();
            self.agents[slot].is_armed = false;
            match self.agents[slot].until {
                until if until < now => self.place(slot, &[], until + Duration(1)),
                _ => self.arm(slot),
            }
        }
    }

    /// All that has changed up to the seal, since this was last called.
    pub fn take_changes(&mut self, seal: Time) -> Vec<Change> {
        self.expire(seal);
        std::mem::take(&mut self.changes)
    }

    pub fn save(&self, plan: &HeadcountPlan, agents: &Agents, snapshot: &mut Snapshot) {
        for (slot, id, group) in agents.each() {
            if let Some(member) = self.agents.get(slot).filter(|it| !it.zones.is_empty()) {
                snapshot.put(plan.id, group, &(id, member));
            }
        }
    }

    pub fn load(
        &mut self,
        plan: &HeadcountPlan,
        agents: &Agents,
        from: &Inheritance,
    ) -> Result<(), SnapshotError> {
        self.agents.resize_with(agents.slots(), Member::default);
        for (id, Member { zones, until, .. }) in from.of::<(Text, Member)>(plan.id)? {
            let slot = agents.find(&id).ok_or(SnapshotError::Damaged)?;
            self.agents[slot].until = until;
            self.place(slot, &zones, Time::MIN);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.deadlines.is_empty()
    }
}

/// The counts over all shards.
pub struct Totals {
    /// By zone, before this epoch.
    earlier: Vec<i64>,
    /// This epoch's. Once they are added up they are sorted, and `by` is the sum so far.
    changes: Vec<Change>,
}

impl Totals {
    pub fn new(plan: &HeadcountPlan) -> Totals {
        let zones = plan.zones.as_ref().map_or(1, |(layer, _)| layer.zones.len());
        Totals { earlier: vec![0; zones], changes: Vec::new() }
    }

    pub fn receive(&mut self, changes: &[Change]) {
        self.changes.extend(changes);
    }

    /// Once every shard's changes have come.
    pub fn add_up(&mut self) {
        self.changes.sort_unstable_by_key(|it| (it.zone, it.at));
        for index in 1..self.changes.len() {
            if self.changes[index].zone == self.changes[index - 1].zone {
                self.changes[index].by += self.changes[index - 1].by;
            }
        }
    }

    pub fn at(&self, zone: u32, time: Time) -> i64 {
        let known = self.changes.partition_point(|it| (it.zone, it.at) <= (zone, time));
        let last = self.changes[..known].last().filter(|it| it.zone == zone);
        self.earlier[zone as usize] + last.map_or(0, |it| it.by)
    }

    pub fn end_epoch(&mut self) {
        for last in self.changes.chunk_by(|a, b| a.zone == b.zone).filter_map(<[_]>::last) {
            self.earlier[last.zone as usize] += last.by;
        }
        self.changes.clear();
    }
}
