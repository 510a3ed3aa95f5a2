//! Numbers the agents of a scene, whichever shard they belong to.
//!
//! A sighting comes with its agent's slot on that shard, so an id is looked up only when it is new.

use std::ops::Range;

use wayside_model::Text;
use wayside_model::vectors::LOOKAHEAD;

use super::roster::Roster;
use super::watch::Sightings;

const UNKNOWN: u32 = u32::MAX;

#[derive(Default)]
pub struct Register {
    roster: Roster<()>,
    /// By shard and slot.
    numbers: Vec<Vec<u32>>,
}

impl Register {
    /// Appends the number of each of these sightings' agents.
    pub fn number(&mut self, sightings: &Sightings, range: Range<usize>, found: &mut Vec<u32>) {
        self.numbers.resize_with(self.numbers.len().max(sightings.shard + 1), Vec::new);
        let (roster, numbers) = (&mut self.roster, &mut self.numbers[sightings.shard]);
        let Some(slots) = sightings.slots.get(range.clone()) else {
            return found.extend(range.map(|index| {
                sightings.keys.get(index + LOOKAHEAD).inspect(|&&later| roster.prefetch(later));
                roster.enrol_lazily(sightings.keys[index], || sightings.id(index)).0
            }));
        };
        let highest = slots.iter().fold(0, |highest, &slot| highest.max(slot & !Sightings::FIRST));
        numbers.resize(numbers.len().max(highest as usize + 1), UNKNOWN);
        let numbers = &mut numbers[..];
        found.extend(slots.iter().zip(range).map(|(&slot, index)| {
            let number = &mut numbers[(slot & !Sightings::FIRST) as usize];
            if *number == UNKNOWN || slot & Sightings::FIRST != 0 {
                *number = enrol(roster, sightings, index);
            }
            *number
        }));
    }

    /// Of an agent that has been sighted in this epoch.
    #[inline]
    pub fn of_slot(&self, (shard, slot): (usize, u32)) -> Option<u32> {
        self.numbers.get(shard)?.get(slot as usize).copied()
    }

    #[inline]
    pub fn of_sighting(&self, sightings: &Sightings, index: usize) -> Option<u32> {
        let key = sightings.keys[index];
        if key.is_whole() {
            self.roster.find_by_key(key, "")
        } else {
            self.find(&sightings.id(index))
        }
    }

    pub fn find(&self, id: &str) -> Option<u32> {
        self.roster.find(id)
    }

    #[inline]
    pub fn id(&self, number: u32) -> &Text {
        self.roster.id(number)
    }

    #[inline]
    pub fn prefetch_id(&self, number: u32) {
        self.roster.prefetch_id(number);
    }

    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.roster.each().map(|(number, ())| number)
    }

    pub fn len(&self) -> usize {
        self.roster.len()
    }

    pub fn hasten_sweep(&mut self) {
        self.roster.hasten_sweep();
    }

    /// Frees those that are no longer needed, but only as often as new ones pay for.
    pub fn reclaim(&mut self, is_needed: impl Fn(u32) -> bool) -> Vec<u32> {
        let freed = self.roster.reclaim(|number, ()| is_needed(number));
        if !freed.is_empty() {
            self.numbers.clear();
        }
        freed
    }
}

#[cold]
fn enrol(roster: &mut Roster<()>, sightings: &Sightings, index: usize) -> u32 {
    let id = sightings.id(index);
    roster.enrol(sightings.keys[index], &id).0
}
