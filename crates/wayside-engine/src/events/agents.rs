//! Gives each agent a slot, and cleans what needs the order of its events: repeats and jumps.
//!
//! Slots never leave the shard. One is reclaimed when its agent has been silent for longer than
//! any rule remembers, and whoever keeps state by slot starts afresh after such a silence.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use wayside_geo::space::Space;
use wayside_model::Text;
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::hash::{KeyGroup, hash_bytes};
use wayside_model::location::Point;
use wayside_model::schema::{Layout, PlaceForm};
use wayside_model::time::{Duration, Time};
use wayside_model::vectors::{LOOKAHEAD, prefetch};

use super::Share;
use super::frame::{Block, Frame};
use super::roster::{Id, Roster};
use crate::mask::{self, Mask};
use crate::plan::Plan;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::stats::Stats;

#[derive(Clone, Copy, Default)]
struct Latest {
    at: Time,
    /// Of the agent's first event at that instant.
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
    slot_by_row: Vec<u32>,
    /// The rows that are their agent's first.
    pub firsts: Vec<u32>,
    /// The rows that are not their agent's first at their instant, and how many came before each.
    pub seconds: Vec<(u32, u32)>,
    /// Every slot is less than this.
    pub slots: usize,
    /// The block's points, copied only once one has to be dropped.
    cleaned: Vec<Point>,
}

impl Arrivals {
    #[inline]
    pub fn slot_of(&self, row: usize) -> u32 {
        self.slot_by_row[row]
    }

    /// Fetches what is remembered of an agent that comes a little after the one at `index`.
    #[inline]
    pub fn prefetch<T>(&self, index: usize, by_slot: &[T]) {
        prefetch(
            self.list.get(index + LOOKAHEAD).and_then(|later| by_slot.get(later.slot as usize)),
        );
    }

    pub fn points<'a>(&'a self, block: &Block<'a>) -> &'a [Point] {
        if self.cleaned.is_empty() { block.part(&block.batch.points) } else { &self.cleaned }
    }
}

#[derive(Default)]
pub struct Agents {
    roster: Roster<Latest>,
    good_points: Vec<GoodPoint>,
    previous: Vec<Option<(Time, Event)>>,
    crowded: Crowded,
}

/// The events after an agent's first at one instant.
#[derive(Default)]
struct Crowded {
    at: Time,
    digests: HashSet<(u32, u64)>,
    counts: HashMap<u32, u32>,
}

impl Crowded {
    /// How many of the agent's came before it, or `None` if it repeats one.
    #[cold]
    fn add(&mut self, slot: u32, at: Time, digest: u64) -> Option<u32> {
        if self.at != at {
            *self = Crowded { at, ..Crowded::default() };
        }
        self.digests
            .insert((slot, digest))
            .then(|| *self.counts.entry(slot).and_modify(|count| *count += 1).or_insert(1))
    }
}

impl Agents {
    pub fn slots(&self) -> usize {
        self.roster.numbers()
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.roster.find(Id::of(id)).map(|slot| slot as usize)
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
        arrivals.firsts.clear();
        arrivals.slot_by_row.resize(block.len(), 0);
        arrivals.seconds.clear();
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
        mask::list(&arrivals.mask, &mut arrivals.rows);
        let repeats = stats.repeats;
        for (index, row) in arrivals.rows.iter().map(|&row| row as usize).enumerate() {
            if let Some(&later) = arrivals.rows.get(index + LOOKAHEAD) {
                self.roster.prefetch(hashes[later as usize]);
            }
            let (bytes, at) = (&batch.text.as_bytes()[ids[row].range()], block.ats[row]);
            let (slot, latest, is_new) = self.roster.enrol(Id { hash: hashes[row], bytes });
            let silence = if is_new { Duration::FOREVER } else { at - latest.at };
            if is_new {
                arrivals.firsts.push(row as u32);
            }
            if silence != Duration::ZERO {
                *latest = Latest { at, digest: digests[row] };
            } else if cleaning.is_some() {
                let is_first_again = latest.digest == digests[row];
                let Some(before) =
                    (!is_first_again).then(|| self.crowded.add(slot, at, digests[row])).flatten()
                else {
                    stats.repeats += 1;
                    arrivals.mask[row / 64] ^= 1 << (row % 64);
                    continue;
                };
                arrivals.seconds.push((row as u32, before));
            }
            arrivals.list.push(Arrival { row: row as u32, slot, silence });
            arrivals.slot_by_row[row] = slot;
        }
        arrivals.slots = self.slots();
        if stats.repeats > repeats {
            mask::list(&arrivals.mask, &mut arrivals.rows);
        }
        if let Some(plan) = cleaning.filter(|_| batch.layout.place == PlaceForm::Degrees) {
            stats.jumps += self.drop_jumps(block, plan, arrivals);
        }
    }

    fn drop_jumps(&mut self, block: &Block<'_>, plan: &Plan, arrivals: &mut Arrivals) -> u64 {
        let (points, mut jumps) = (block.part(&block.batch.points), 0);
        self.good_points.resize(self.slots(), NO_POINT);
        for (index, &Arrival { row, slot, .. }) in arrivals.list.iter().enumerate() {
            arrivals.prefetch(index, &self.good_points);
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
        for slot in self.roster.reclaim(|_, latest| latest.at >= time) {
            self.previous.get_mut(slot as usize).map(Option::take);
        }
    }

    pub fn keep_previous(&mut self, frame: &Frame<'_>, arrivals: &Arrivals) {
        self.previous.resize(self.slots(), None);
        let mut done = HashSet::default();
        for arrival in arrivals.list.iter().rev().filter(|arrival| done.insert(arrival.slot)) {
            let event = frame.block.batch.event(frame.block.offset + arrival.row as usize);
            self.previous[arrival.slot as usize] = Some((
                frame.block.ats[arrival.row as usize],
                Event { location: frame.location(arrival.row as usize), ..event },
            ));
        }
    }

    /// The events that were kept, each as its agent's first, and when they took effect.
    pub fn replay_previous(
        &self,
        layout: &Arc<Layout>,
        arrivals: &mut Arrivals,
    ) -> (Batch, Vec<Time>) {
        let (mut batch, mut ats) = (Batch::new(layout.clone()), Vec::new());
        *arrivals = Arrivals { slots: self.slots(), ..Arrivals::default() };
        for (slot, (at, event)) in
            self.previous.iter().enumerate().filter_map(|(slot, it)| Some((slot, it.as_ref()?)))
        {
            arrivals.list.push(Arrival {
                row: batch.len() as u32,
                slot: slot as u32,
                silence: Duration::FOREVER,
            });
            arrivals.rows.push(batch.len() as u32);
            batch.push_event(event);
            ats.push(*at);
        }
        (batch, ats)
    }

    pub fn each(&self) -> impl Iterator<Item = (usize, &Text, KeyGroup)> {
        self.roster.each().map(|(slot, _)| {
            let id = self.roster.id(slot);
            (slot as usize, id, KeyGroup::of(hash_bytes(id.as_bytes())))
        })
    }

    pub fn save(&self, owner: u128, snapshot: &mut Snapshot) {
        for ((slot, id, group), (_, latest)) in self.each().zip(self.roster.each()) {
            let previous = self.previous.get(slot).and_then(|it| Some(&it.as_ref()?.1));
            snapshot.put(
                owner,
                group,
                &(id, latest.at, self.good_points.get(slot).unwrap_or(&NO_POINT), previous),
            );
        }
    }

    pub fn load(&mut self, owner: u128, from: &Inheritance) -> Result<(), SnapshotError> {
        for (id, at, good, previous) in from.of::<(Text, Time, GoodPoint, Option<Event>)>(owner)? {
            self.roster.enrol(Id::of(&id)).1.at = at;
            self.good_points.push(good);
            self.previous.push(previous.map(|event| (at, event)));
        }
        Ok(())
    }
}
