//! Gives each agent a slot, and cleans what needs the order of its events: repeats and jumps.
//!
//! Slots never leave the shard. One is reclaimed when its agent has been silent for longer than
//! any rule remembers, and whoever keeps state by slot starts afresh after such a silence.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashSet;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use wayside_geo::space::Space;
use wayside_model::Text;
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::hash::{KeyGroup, hash_bytes};
use wayside_model::location::Point;
use wayside_model::schema::{Layout, PlaceForm};
use wayside_model::time::{Duration, Time};

use super::Share;
use super::frame::{Block, Frame};
use crate::mask::{self, Mask};
use crate::plan::Plan;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::stats::Stats;

struct Agent {
    /// Empty for a free slot.
    id: Text,
    latest: Time,
    /// Of its first event at that instant.
    digest: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct GoodPoint {
    point: Point,
    at: Time,
    /// The point after it was dropped.
    has_jumped: bool,
}

const NO_POINT: GoodPoint = GoodPoint { point: Point::NONE, at: Time::MIN, has_jumped: false };

#[derive(Clone, Copy)]
pub struct Arrival {
    pub row: u32,
    pub slot: u32,
    /// Since the agent's previous event. `FOREVER` for its first.
    pub silence: Duration,
}

/// The rows of a block that this shard takes.
#[derive(Default)]
pub struct Arrivals {
    pub list: Vec<Arrival>,
    pub rows: Vec<u32>,
    pub mask: Mask,
    /// The block's points, copied only once one has to be dropped.
    cleaned: Vec<Point>,
}

impl Arrivals {
    pub fn points<'a>(&'a self, block: &Block<'a>) -> &'a [Point] {
        if self.cleaned.is_empty() { block.part(&block.batch.points) } else { &self.cleaned }
    }
}

#[derive(Default)]
pub struct Agents {
    table: HashTable<u32>,
    /// Ids have a fixed hash, so a secret is mixed in, lest chosen ids fill one bucket.
    secret: foldhash::fast::RandomState,
    agents: Vec<Agent>,
    good_points: Vec<GoodPoint>,
    previous: Vec<Option<Event>>,
    free: Vec<u32>,
    /// The events after an agent's first at the instant `crowded_at`.
    crowd: HashSet<(u32, u64)>,
    crowded_at: Time,
    added: usize,
}

impl Agents {
    pub fn slots(&self) -> usize {
        self.agents.len()
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        let hash = self.secret.hash_one(hash_bytes(id.as_bytes()));
        self.table
            .find(hash, |&slot| self.agents[slot as usize].id == id)
            .map(|&slot| slot as usize)
    }

    #[cold]
    fn add(&mut self, id: &str) -> u32 {
        let slot = self.free.pop().unwrap_or(self.agents.len() as u32);
        let agent = Agent { id: id.into(), latest: Time::MIN, digest: 0 };
        if slot as usize == self.agents.len() {
            self.agents.push(agent);
            self.good_points.push(NO_POINT);
        } else {
            (self.agents[slot as usize], self.good_points[slot as usize]) = (agent, NO_POINT);
        }
        let hash = |&slot: &u32| {
            self.secret.hash_one(hash_bytes(self.agents[slot as usize].id.as_bytes()))
        };
        self.table.insert_unique(hash(&slot), slot, hash);
        self.added += 1;
        slot
    }

    /// Only the input is cleaned, as `cleaning` says; the matches of a rule are not.
    pub fn admit(
        &mut self,
        block: &Block<'_>,
        share: Share,
        cleaning: Option<&Plan>,
        arrivals: &mut Arrivals,
        stats: &mut Stats,
    ) {
        let batch = block.batch;
        let (ids, hashes, digests) =
            (block.part(&batch.ids), block.part(&batch.id_hashes), block.part(&batch.digests));
        arrivals.list.clear();
        arrivals.cleaned.clear();
        mask::clear(&mut arrivals.mask, block.len());
        for (word, hashes) in arrivals.mask.iter_mut().zip(hashes.chunks(64)) {
            *word = match share.count {
                1 => u64::MAX >> (64 - hashes.len()),
                _ => hashes
                    .iter()
                    .rev()
                    .fold(0, |word, &hash| word << 1 | u64::from(share.owns(hash))),
            };
            stats.events += u64::from(word.count_ones());
        }
        mask::retain(&mut arrivals.mask, |row| {
            let (id, at) = (&batch.text.as_bytes()[ids[row].range()], block.ats[row]);
            let is_it = |&slot: &u32| same_bytes(self.agents[slot as usize].id.as_bytes(), id);
            let known = self.table.find(self.secret.hash_one(hashes[row]), is_it).copied();
            let slot = known.unwrap_or_else(|| self.add(batch.str(ids[row])));
            let agent = &mut self.agents[slot as usize];
            let silence = if known.is_some() { at - agent.latest } else { Duration::FOREVER };
            if silence != Duration::ZERO {
                (agent.latest, agent.digest) = (at, digests[row]);
            } else if cleaning.is_some() && self.is_repeat(slot, at, digests[row]) {
                stats.repeats += 1;
                return false;
            }
            arrivals.list.push(Arrival { row: row as u32, slot, silence });
            true
        });
        arrivals.rows.clear();
        arrivals.rows.extend(arrivals.list.iter().map(|arrival| arrival.row));
        if let Some(plan) = cleaning.filter(|_| batch.layout.place == PlaceForm::Degrees) {
            stats.jumps += self.drop_jumps(block, plan, arrivals);
        }
    }

    fn is_repeat(&mut self, slot: u32, at: Time, digest: u64) -> bool {
        if std::mem::replace(&mut self.crowded_at, at) != at {
            self.crowd.clear();
            self.crowd.shrink_to(1024);
        }
        self.agents[slot as usize].digest == digest || !self.crowd.insert((slot, digest))
    }

    fn drop_jumps(&mut self, block: &Block<'_>, plan: &Plan, arrivals: &mut Arrivals) -> u64 {
        let (points, mut jumps) = (block.part(&block.batch.points), 0);
        for &Arrival { row, slot, .. } in &arrivals.list {
            let Some(point) = points[row as usize].known() else { continue };
            let (good, at) = (&mut self.good_points[slot as usize], block.ats[row as usize]);
            let reach = plan.options.max_speed * (at - good.at).max(Duration::SECOND).seconds();
            let is_jump = Space::Degrees.distance_at_most(good.point, point) > reach
                && !good.has_jumped
                && at - good.at <= plan.forget
                && Space::Degrees.distance(good.point, point) > reach;
            if is_jump {
                if arrivals.cleaned.is_empty() {
                    arrivals.cleaned.extend_from_slice(points);
                }
                (arrivals.cleaned[row as usize], good.has_jumped) = (Point::NONE, true);
                jumps += 1;
            } else {
                *good = GoodPoint { point, at, has_jumped: false };
            }
        }
        jumps
    }

    /// Frees the agents last heard before `time`, but only as often as new ones pay for.
    pub fn reclaim(&mut self, time: Time) {
        if 2 * self.added <= self.agents.len() {
            return;
        }
        self.added = 0;
        self.table.retain(|&mut slot| {
            let is_kept = self.agents[slot as usize].latest >= time;
            if !is_kept {
                self.agents[slot as usize].id = Text::default();
                self.previous.get_mut(slot as usize).map(Option::take);
                self.free.push(slot);
            }
            is_kept
        });
    }

    pub fn keep_previous(&mut self, frame: &Frame<'_>, arrivals: &Arrivals) {
        self.previous.resize(self.agents.len(), None);
        let mut done = HashSet::default();
        for arrival in arrivals.list.iter().rev().filter(|arrival| done.insert(arrival.slot)) {
            let event = frame.block.batch.event(frame.block.offset + arrival.row as usize);
            self.previous[arrival.slot as usize] =
                Some(Event { location: frame.location(arrival.row as usize), ..event });
        }
    }

    /// The events that were kept, each as its agent's first, and when they took effect.
    pub fn replay_previous(
        &self,
        layout: &Arc<Layout>,
        arrivals: &mut Arrivals,
    ) -> (Batch, Vec<Time>) {
        let (mut batch, mut ats) = (Batch::new(layout.clone()), Vec::new());
        *arrivals = Arrivals::default();
        for (slot, event) in
            self.previous.iter().enumerate().filter_map(|(slot, it)| Some((slot, it.as_ref()?)))
        {
            arrivals.list.push(Arrival {
                row: batch.len() as u32,
                slot: slot as u32,
                silence: Duration::FOREVER,
            });
            arrivals.rows.push(batch.len() as u32);
            batch.push_event(event);
            ats.push(self.agents[slot].latest);
        }
        (batch, ats)
    }

    pub fn each(&self) -> impl Iterator<Item = (usize, &Text, KeyGroup)> {
        self.table.iter().map(|&slot| {
            let id = &self.agents[slot as usize].id;
            (slot as usize, id, KeyGroup::of(hash_bytes(id.as_bytes())))
        })
    }

    pub fn save(&self, owner: u128, snapshot: &mut Snapshot) {
        for (slot, id, group) in self.each() {
            let previous = self.previous.get(slot).and_then(Option::as_ref);
            snapshot.put(
                owner,
                group,
                &(id, self.agents[slot].latest, self.good_points[slot], previous),
            );
        }
    }

    pub fn load(&mut self, owner: u128, from: &Inheritance) -> Result<(), SnapshotError> {
        for (id, latest, good, previous) in
            from.of::<(Text, Time, GoodPoint, Option<Event>)>(owner)?
        {
            let slot = self.add(&id) as usize;
            (self.agents[slot].latest, self.good_points[slot]) = (latest, good);
            self.previous.push(previous);
        }
        Ok(())
    }
}

/// Most ids are so short that a call to `memcmp` would cost more than the comparison.
#[inline]
fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match a.len() {
            4..=8 => {
                a.first_chunk::<4>() == b.first_chunk() && a.last_chunk::<4>() == b.last_chunk()
            }
            9..=16 => {
                a.first_chunk::<8>() == b.first_chunk() && a.last_chunk::<8>() == b.last_chunk()
            }
            _ => a == b,
        }
}
