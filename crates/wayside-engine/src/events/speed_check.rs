//! Compares reported speeds with what the positions give, over each agent's first moving steps.

use std::slice::Iter;

use serde::{Deserialize, Serialize};
use wayside_geo::space::Space;
use wayside_model::Text;
use wayside_model::hash::KeyGroup;
use wayside_model::location::Point;
use wayside_model::schema::Measure;
use wayside_model::time::{Duration, Time};

use super::agents::Agents;
use super::arrivals::{Arrival, Arrivals};
use super::frame::Block;
use crate::snapshot::{Inheritance, Snapshot, SnapshotError};
use crate::stats::Stats;

/// Enough for one vehicle alone to raise a doubt.
const STEPS_OF_EARLY_AGENTS: u8 = 250;
/// A large fleet needs few from each.
const STEPS_OF_LATER_AGENTS: u8 = 8;
/// An agent is early if its first event is among this many, which every shard sees alike.
pub const EARLY_EVENTS: u64 = 200;
/// Over a longer step a vehicle may have gone round a corner or two, or there and back.
const LONGEST_STEP: Duration = Duration(300_000);
/// In m/s. Below it, the noise of positions is much of the movement.
const MOVING: f64 = 2.0;

/// Names it in snapshots.
const OWNER: u128 = u128::from_le_bytes(*b"speed check     ");

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Fix {
    point: Point,
    at: Time,
    speed: f64,
}

#[derive(Default)]
pub struct SpeedCheck {
    /// By slot.
    steps_left: Vec<u8>,
    fixes: Vec<Fix>,
    /// The sum of `steps_left`.
    all_left: u64,
}

impl SpeedCheck {
    pub fn save(&self, slot: usize, id: &Text, group: KeyGroup, snapshot: &mut Snapshot) {
        if let Some(steps) = self.steps_left.get(slot).filter(|&&left| left > 0) {
            snapshot.put(OWNER, group, &(id, steps, self.fixes[slot]));
        }
    }

    pub fn load(&mut self, agents: &Agents, from: &Inheritance) -> Result<(), SnapshotError> {
        for (id, steps, fix) in from.of::<(Text, u8, Fix)>(OWNER)? {
            let slot = agents.find(&id).ok_or(SnapshotError::Damaged)?;
            self.steps_left.resize(agents.slots(), 0);
            self.fixes.resize(agents.slots(), fix);
            (self.steps_left[slot], self.fixes[slot]) = (steps, fix);
            self.all_left += u64::from(steps);
        }
        Ok(())
    }

    pub fn note(
        &mut self,
        block: &Block<'_>,
        arrivals: &Arrivals,
        space: Space,
        stats: &mut Stats,
    ) {
        let (points, speeds) = (arrivals.points(block), block.reported(Measure::Speed));
        if points.is_empty()
            || speeds.is_empty()
            || (self.all_left == 0 && arrivals.firsts.is_empty())
        {
            return;
        }
        let fix_of =
            |row: usize| Fix { point: points[row], at: block.ats[row], speed: speeds[row] };
        for row in arrivals.firsts.iter().map(|&row| row as usize) {
            let (slot, fix) = (arrivals.slot_of(row) as usize, fix_of(row));
            self.steps_left.resize(arrivals.slots, 0);
            self.fixes.resize(arrivals.slots, fix);
            let is_early = block.turn(row).rank < EARLY_EVENTS;
            let steps = if is_early { STEPS_OF_EARLY_AGENTS } else { STEPS_OF_LATER_AGENTS };
            self.all_left = self.all_left + u64::from(steps)
                - u64::from(std::mem::replace(&mut self.steps_left[slot], steps));
            self.fixes[slot] = fix;
        }
        let mut left = arrivals.list.iter();
        while let Some(&Arrival { row, slot, .. }) = next_to_check(&mut left, &self.steps_left) {
            let (slot, fix) = (slot as usize, fix_of(row as usize));
            let (before, took) = (self.fixes[slot], fix.at - self.fixes[slot].at);
            if took < Duration::SECOND {
                continue;
            }
            self.fixes[slot] = fix;
            let (measured, reported) = (
                space.distance(before.point, fix.point) / took.seconds(),
                (before.speed + fix.speed) / 2.0,
            );
            if took <= LONGEST_STEP && measured >= MOVING && reported >= 0.0 {
                stats.note_speeds(measured, reported);
                self.steps_left[slot] -= 1;
                self.all_left -= 1;
            }
        }
    }
}

#[inline(never)]
fn next_to_check<'a>(arrivals: &mut Iter<'a, Arrival>, steps_left: &[u8]) -> Option<&'a Arrival> {
    arrivals.find(|it| steps_left.get(it.slot as usize).is_some_and(|&left| left > 0))
}
