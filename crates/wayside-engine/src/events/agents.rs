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
use wayside_model::vectors::{LOOKAHEAD, Vectors};

use super::Share;
use super::arrivals::{Arrival, Arrivals};
use super::frame::{Block, Frame};
use super::roster::{Roster, key_of};
use crate::epoch::Ranked;
use crate::mask;
use crate::plan::Plan;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::stats::Stats;

/// Sets the entries of derived speeds and headings apart from those of their agents.
const MOTIONS: u128 = 1;

#[derive(Clone, Copy, Default)]
#[repr(Rust, packed(4))]
struct Latest {
    at: Time,
    /// The low bits of the rank of the agent's first event at that instant.
    first: u32,
}

impl Latest {
    /// Gives the silence before the row's event. One that is not the first at its instant goes to
    /// `again`. `first_rank` is that of row 0.
    #[inline(always)]
    fn advance(
        &mut self,
        row: u32,
        (at, first_rank): (Time, u32),
        again: &mut Vec<(u32, u32)>,
    ) -> Duration {
        // Supported times are far from the ends of their range.
        let silence = Duration(at.0.wrapping_sub(self.at.0));
        if silence == Duration::ZERO {
            std::hint::cold_path();
            again.push((row, self.first));
        } else {
            *self = Latest { at, first: first_rank.wrapping_add(row) };
        }
        silence
    }
}

/// What cleaning needs besides a block. Only the input is cleaned; the matches of a rule are not.
#[derive(Clone, Copy)]
pub struct Cleaning<'a> {
    pub plan: &'a Plan,
    pub events: &'a Ranked<'a>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[repr(align(32))]
struct GoodPoint {
    point: Point,
    at: Time,
    /// The point after it was dropped.
    has_jumped: bool,
}

const NO_POINT: GoodPoint = GoodPoint { point: Point::NONE, at: Time::MIN, has_jumped: false };

#[derive(Default)]
pub struct Agents {
    roster: Roster<Latest>,
    good_points: Vec<GoodPoint>,
    previous: Vec<Option<(Time, Event)>>,
    /// Only to be shown, so they are in no snapshot.
    motions: Vec<[f64; 2]>,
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
        self.roster.find(id).map(|slot| slot as usize)
    }

    pub fn admit(
        &mut self,
        block: &Block<'_>,
        (share, vectors): (Share, Vectors),
        cleaning: Option<Cleaning<'_>>,
        arrivals: &mut Arrivals,
        stats: &mut Stats,
    ) {
        arrivals.begin(block.part(&block.batch.id_hashes), share, vectors);
        stats.events += arrivals.rows.len() as u64;
        let again = self.enrol(block, arrivals);
        arrivals.slots = self.slots();
        let Some(Cleaning { plan, events }) = cleaning else { return };
        let repeats = stats.repeats;
        for (row, first) in again {
            let (slot, at) = (arrivals.slot_of(row as usize), block.ats[row as usize]);
            let digest = block.batch.digest(block.offset + row as usize);
            match (events.digest(first) != digest).then(|| self.crowded.add(slot, at, digest)) {
                Some(Some(before)) => arrivals.seconds.push((row, before)),
                _ => {
                    stats.repeats += 1;
                    arrivals.mask[row as usize / 64] ^= 1 << (row % 64);
                }
            }
        }
        if stats.repeats > repeats {
            vectors.list(&arrivals.mask, &mut arrivals.rows, 0);
            arrivals.list.retain(|it| mask::has(&arrivals.mask, it.row as usize));
        }
        if block.batch.layout.place == PlaceForm::Degrees {
            stats.jumps += self.drop_jumps(block, plan, arrivals);
        }
    }

    /// Finds the slots. Gives each row that is not its agent's first at its instant, with the rank
    /// of the one that is.
    #[inline(never)]
    fn enrol(&mut self, block: &Block<'_>, arrivals: &mut Arrivals) -> Vec<(u32, u32)> {
        let Arrivals { list, rows, slot_by_row, firsts, .. } = arrivals;
        let (keys, ats) = (&block.part(&block.batch.id_keys)[..block.len()], block.ats);
        let (slot_by_row, first_rank) = (&mut slot_by_row[..block.len()], block.arrived() as u32);
        let (mut again, mut missed) = (Vec::new(), Vec::new());
        list.resize(rows.len(), Arrival { row: 0, slot: 0, silence: Duration::ZERO });
        let (rows, list) = (&rows[..], &mut list[..]);
        // All of one agent's rows are found at once or all are missed, so they stay in order.
        self.roster.find_most(
            (keys, rows),
            &mut missed,
            #[inline(always)]
            |index, row, slot, latest| {
                let silence = latest.advance(row, (ats[row as usize], first_rank), &mut again);
                (list[index], slot_by_row[row as usize]) = (Arrival { row, slot, silence }, slot);
            },
        );
        for (position, index) in missed.iter().map(|&it| it as usize).enumerate() {
            if let Some(&later) = missed.get(position + LOOKAHEAD) {
                self.roster.prefetch(keys[rows[later as usize] as usize]);
            }
            let (row, at) = (rows[index], ats[rows[index] as usize]);
            let id = block.batch.id(block.offset + row as usize);
            let (slot, latest, is_new) = self.roster.enrol(keys[row as usize], id);
            let silence = if is_new {
                firsts.push(row);
                *latest = Latest { at, first: first_rank.wrapping_add(row) };
                Duration::FOREVER
            } else {
                latest.advance(row, (at, first_rank), &mut again)
            };
            (list[index], slot_by_row[row as usize]) = (Arrival { row, slot, silence }, slot);
        }
        again.sort_unstable();
        again
    }

    fn drop_jumps(&mut self, block: &Block<'_>, plan: &Plan, arrivals: &mut Arrivals) -> u64 {
        let (points, mut jumps) = (block.part(&block.batch.points), 0);
        self.good_points.resize(self.slots(), NO_POINT);
        let mut cleaned = std::mem::take(&mut arrivals.cleaned);
        arrivals.for_each(
            &mut self.good_points,
            #[inline(always)]
            |Arrival { row, .. }, good| {
                let Some(point) = points[row as usize].known() else { return };
                let at = block.ats[row as usize];
                // Most steps are shorter than even a second allows.
                if Space::Degrees.distance_at_most(good.point, point) <= plan.options.max_speed {
                    *good = GoodPoint { point, at, has_jumped: false };
                    return;
                }
                let reach = plan.options.max_speed * (at - good.at).max(Duration::SECOND).seconds();
                let is_jump = Space::Degrees.distance_at_most(good.point, point) > reach
                    && !good.has_jumped
                    && at - good.at <= plan.forget
                    && Space::Degrees.distance(good.point, point) > reach;
                if is_jump {
                    if cleaned.is_empty() {
                        cleaned.extend_from_slice(points);
                    }
                    (cleaned[row as usize], good.has_jumped) = (Point::NONE, true);
                    jumps += 1;
                } else {
                    *good = GoodPoint { point, at, has_jumped: false };
                }
            },
        );
        arrivals.cleaned = cleaned;
        jumps
    }

    /// Frees the agents last heard before `time`, but only as often as new ones pay for.
    pub fn reclaim(&mut self, time: Time) {
        for slot in self.roster.reclaim(|_, &Latest { at, .. }| at >= time) {
            self.previous.get_mut(slot as usize).map(Option::take);
        }
    }

    pub fn keep_previous(&mut self, frame: &Frame<'_>, arrivals: &Arrivals) {
        self.previous.resize(self.slots(), None);
        arrivals.for_each(&mut self.previous, |Arrival { row, .. }, previous| {
            let (block, row) = (&frame.block, row as usize);
            let event = block.batch.event(block.offset + row);
            *previous = Some((block.ats[row], Event { location: frame.location(row), ..event }));
        });
    }

    /// `motion` is the columns of speed and heading, as reported or else derived.
    pub fn keep_motion(&mut self, motion: [&[f64]; 2], arrivals: &Arrivals) {
        self.motions.resize(self.slots(), [f64::NAN; 2]);
        arrivals.for_each(&mut self.motions, |it, kept| {
            *kept = motion.map(|column| column[it.row as usize]);
        });
    }

    /// Without their fields, and with speed and heading derived where they were not reported.
    pub fn latest(&self) -> impl Iterator<Item = Event> {
        self.previous.iter().enumerate().filter_map(|(slot, previous)| {
            let Event { id, kind, stamp, location, mut measures, .. } = previous.clone()?.1;
            for (measure, derived) in
                measures.iter_mut().zip(self.motions.get(slot).into_iter().flatten())
            {
                *measure = measure.or(Some(*derived).filter(|it| !it.is_nan()));
            }
            Some(Event { id, kind, stamp, location, measures, fields: Vec::new() })
        })
    }

    pub fn len(&self) -> usize {
        self.roster.len()
    }

    pub fn hasten_sweep(&mut self) {
        self.roster.hasten_sweep();
    }

    /// The events that were kept, each as its agent's first, and when they took effect.
    pub fn replay_previous(
        &self,
        layout: &Arc<Layout>,
        arrivals: &mut Arrivals,
    ) -> (Batch, Vec<Time>) {
        let (mut batch, mut ats) = (Batch::new(layout.clone()), Vec::new());
        *arrivals = Arrivals::default();
        arrivals.slots = self.slots();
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
                &(id, { latest.at }, self.good_points.get(slot).unwrap_or(&NO_POINT), previous),
            );
            if let Some(motion) = self.motions.get(slot).filter(|_| previous.is_some()) {
                snapshot.put(owner ^ MOTIONS, group, &(id, motion));
            }
        }
    }

    pub fn load(&mut self, owner: u128, from: &Inheritance) -> Result<(), SnapshotError> {
        for (id, at, good, previous) in from.of::<(Text, Time, GoodPoint, Option<Event>)>(owner)? {
            self.roster.enrol(key_of(&id), &id).1.at = at;
            self.good_points.push(good);
            self.previous.push(previous.map(|event| (at, event)));
        }
        for (id, motion) in from.of::<(Text, [f64; 2])>(owner ^ MOTIONS)? {
            self.motions.resize(self.slots(), [f64::NAN; 2]);
            let slot = self.find(&id).ok_or(SnapshotError::Damaged)?;
            self.motions[slot] = motion;
        }
        Ok(())
    }
}
