//! Which zones of a layer each agent is in, and so which it enters and exits.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use wayside_geo::layer::{Hit, Hits, Layer};
use wayside_lang::net::History;
use wayside_lang::term::Probe;
use wayside_model::location::Point;
use wayside_model::time::Time;
use wayside_model::vectors::prefetch;

use super::arrivals::{Arrival, Arrivals};
use super::frame::Frame;
use crate::mask::{self, Mask};

type Zones = SmallVec<[u32; 4]>;

/// A few sorted zones in a word, each plus one, so that an agent that has stayed where it was
/// costs one comparison.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Few(u64);

impl Few {
    const BITS: u32 = 21;
    const MOST: u64 = (1 << Few::BITS) - 1;
    /// More zones, or higher numbers, than fit.
    const MANY: Few = Few(u64::MAX);

    #[inline(always)]
    fn and(self, zone: u32) -> Few {
        let fits = (self.0 >> (2 * Few::BITS) == 0) & (u64::from(zone) < Few::MOST);
        Few((self.0 << Few::BITS | (u64::from(zone) + 1)) | u64::from(fits).wrapping_sub(1))
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "Saved", into = "Saved")]
#[repr(align(32))]
pub struct Presence {
    few: Few,
    located_at: Time,
    /// Empty unless `few` is [`Few::MANY`].
    many: Box<[u32]>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    zones: Zones,
    located_at: Time,
}

impl Default for Presence {
    fn default() -> Presence {
        Presence { few: Few::default(), located_at: Time::MIN, many: Box::default() }
    }
}

impl Presence {
    /// Sorted.
    #[inline]
    fn zones(&self) -> Zones {
        if self.few == Few::MANY {
            return Zones::from_slice(&self.many);
        }
        let count = (64 - self.few.0.leading_zeros()).div_ceil(Few::BITS);
        let first = self.few.0 << ((3 - count) * Few::BITS);
        let zone =
            |index: u32| ((first >> ((2 - index) * Few::BITS) & Few::MOST) as u32).wrapping_sub(1);
        Zones::from_buf_and_len([zone(0), zone(1), zone(2), 0], count as usize)
    }

    #[inline]
    fn set_zones(&mut self, zones: impl Iterator<Item = u32> + Clone) {
        self.few = zones.clone().fold(Few::default(), Few::and);
        if self.few == Few::MANY || !self.many.is_empty() {
            self.many = zones.filter(|_| self.few == Few::MANY).collect();
        }
    }
}

impl From<Saved> for Presence {
    fn from(Saved { zones, located_at }: Saved) -> Presence {
        let mut presence = Presence { located_at, ..Presence::default() };
        presence.set_zones(zones.iter().copied());
        presence
    }
}

impl From<Presence> for Saved {
    fn from(presence: Presence) -> Saved {
        Saved { zones: presence.zones(), located_at: presence.located_at }
    }
}

/// A zone that an event is in, or that the last one with a location was.
#[derive(Clone, Copy)]
pub struct Visit {
    pub zone: u32,
    pub was_in: bool,
    pub is_in: bool,
}

impl Visit {
    #[inline]
    pub fn passes(self, probe: Probe) -> bool {
        match probe {
            Probe::Enters => !self.was_in,
            Probe::Exits => !self.is_in,
            _ => self.is_in,
        }
    }
}

#[derive(Default)]
pub struct Visits {
    /// By row: its part of `visits`, and the zones that hold its point.
    rows: Vec<(u32, u32, Few)>,
    visits: Vec<Visit>,
    /// The rows that are in some zone, that enter one, and that exit one.
    masks: [Mask; 3],
}

impl Visits {
    #[inline]
    pub fn of(&self, row: usize) -> &[Visit] {
        let (start, end, _) = self.rows[row];
        &self.visits[start as usize..end as usize]
    }

    pub fn find(&self, row: usize, zone: u32) -> Option<Visit> {
        let visits = self.of(row);
        visits.binary_search_by_key(&zone, |visit| visit.zone).ok().map(|index| visits[index])
    }

    /// The rows for which some zone passes `in`, `enters` or `exits`.
    pub fn mask(&self, probe: Probe) -> &[u64] {
        &self.masks[usize::from(probe == Probe::Enters) + 2 * usize::from(probe == Probe::Exits)]
    }

    pub fn advance(
        &mut self,
        (history, layer): (History, &Layer),
        (memory, hits): (&mut [Presence], &mut Hits),
        frame: &Frame<'_>,
        arrivals: &Arrivals,
    ) {
        let (points, ats) = (frame.points, frame.block.ats);
        self.assume_no_change(layer.holding(points, &arrivals.rows, hits), ats.len());
        arrivals.for_each(
            memory,
            #[inline(always)]
            |Arrival { row, .. }, presence| {
                let row = row as usize;
                let Some(point) = points[row].known() else { return };
                let now = self.rows[row].2;
                let located_at = std::mem::replace(&mut presence.located_at, ats[row]);
                if (presence.few != now) | (now == Few::MANY) {
                    self.change(
                        layer,
                        presence,
                        (row, point),
                        ats[row] - located_at > history.forget,
                    );
                }
            },
        );
    }

    /// Starts each row as if its agent had been in the same zones before.
    fn assume_no_change(&mut self, hits: &[Hit], length: usize) {
        self.visits.clear();
        self.visits.extend(hits.iter().map(|&Hit { zone, .. }| Visit {
            zone,
            was_in: true,
            is_in: true,
        }));
        self.rows.clear();
        self.rows.resize(length, (0, 0, Few::default()));
        self.masks.iter_mut().for_each(|mask| mask::clear(mask, length));
        let (mut last, mut start, mut few) = (u32::MAX, 0, Few::default());
        for (&Hit { row, zone }, index) in hits.iter().zip(0..) {
            (start, few) =
                std::hint::select_unpredictable(row == last, (start, few), (index, Few::default()));
            (last, few) = (row, few.and(zone));
            self.rows[row as usize] = (start, index + 1, few);
            mask::set(&mut self.masks[0], row as usize);
        }
    }

    #[inline(never)]
    fn change(
        &mut self,
        layer: &Layer,
        presence: &mut Presence,
        (row, point): (usize, Point),
        is_first: bool,
    ) {
        let Visits { rows, visits, masks } = self;
        let (start, zones) = (visits.len(), if is_first { Zones::new() } else { presence.zones() });
        let mut before = &zones[..];
        let stays = |zone| layer.margin > 0.0 && layer.shape(zone).is_within(point, layer.margin);
        let outside = |&zone: &u32| Visit { zone, was_in: true, is_in: stays(zone) };
        for index in rows[row].0..rows[row].1 {
            let zone = visits[index as usize].zone;
            while let Some((left, others)) = before.split_first().filter(|it| *it.0 < zone) {
                visits.push(outside(left));
                before = others;
            }
            let was_in = before.first() == Some(&zone);
            before = &before[was_in.into()..];
            visits.push(Visit { zone, was_in: was_in | is_first, is_in: true });
        }
        visits.extend(before.iter().map(outside));
        presence.set_zones(visits[start..].iter().filter(|it| it.is_in).map(|it| it.zone));
        // Its tokens will need the ids.
        visits[start..]
            .iter()
            .for_each(|visit| prefetch(layer.zones.get(visit.zone as usize).map(|it| &it.id)));
        let marks = visits[start..].iter().fold([false; 3], |[inside, enters, exits], visit| {
            [inside | visit.is_in, enters | !visit.was_in, exits | !visit.is_in]
        });
        for (mask, is_set) in masks.iter_mut().zip(marks) {
            mask[row / 64] |= u64::from(is_set) << (row % 64);
        }
        (rows[row].0, rows[row].1) = (start as u32, visits.len() as u32);
    }
}
