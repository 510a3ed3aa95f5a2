//! Which zones of a layer each agent is in, and so which it enters and exits.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use wayside_geo::layer::{Candidate, Layer};
use wayside_lang::net::History;
use wayside_lang::term::Probe;
use wayside_model::time::Time;

use super::agents::{Arrival, Arrivals};
use super::frame::Frame;
use crate::mask::{self, Mask};

#[derive(Clone, Serialize, Deserialize)]
pub struct Presence {
    /// Sorted.
    zones: SmallVec<[u32; 4]>,
    located_at: Time,
}

impl Default for Presence {
    fn default() -> Presence {
        Presence { zones: SmallVec::new(), located_at: Time::MIN }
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
    /// By row, its part of `visits`.
    ranges: Vec<(u32, u32)>,
    visits: Vec<Visit>,
    /// The rows that are in some zone, that enter one, and that exit one.
    masks: [Mask; 3],
    candidates: Vec<Candidate>,
}

impl Visits {
    #[inline]
    pub fn of(&self, row: usize) -> &[Visit] {
        let (start, end) = self.ranges[row];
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
        history: History,
        layer: &Layer,
        memory: &mut [Presence],
        frame: &Frame<'_>,
        arrivals: &Arrivals,
    ) {
        let Visits { ranges, visits, masks, candidates } = self;
        layer.candidates(frame.points, &arrivals.rows, candidates);
        visits.clear();
        ranges.clear();
        ranges.resize(frame.block.len(), (0, 0));
        masks.iter_mut().for_each(|mask| mask::clear(mask, frame.block.len()));
        let mut candidates = candidates.iter().copied().peekable();
        for (index, &Arrival { row, slot, .. }) in arrivals.list.iter().enumerate() {
            arrivals.prefetch(index, memory);
            let Some(point) = frame.points[row as usize].known() else { continue };
            let (presence, at) = (&mut memory[slot as usize], frame.block.ats[row as usize]);
            let is_first = at - std::mem::replace(&mut presence.located_at, at) > history.forget;
            if presence.zones.is_empty() && candidates.peek().is_none_or(|it| it.row != row) {
                continue;
            }
            let start = visits.len();
            let mut before = presence.zones.iter().copied().filter(|_| !is_first).peekable();
            let stays =
                |zone| layer.margin > 0.0 && layer.shape(zone).is_within(point, layer.margin);
            let outside = |zone| Visit { zone, was_in: true, is_in: stays(zone) };
            while let Some(candidate) = candidates.next_if(|it| it.row == row) {
                if layer.confirms(candidate, frame.points) {
                    let zone = candidate.zone;
                    visits.extend(
                        std::iter::from_fn(|| before.next_if(|&it| it < zone)).map(outside),
                    );
                    visits.push(Visit {
                        zone,
                        was_in: before.next_if_eq(&zone).is_some() || is_first,
                        is_in: true,
                    });
                }
            }
            visits.extend(before.map(outside));
            presence.zones.clear();
            for visit in &visits[start..] {
                presence.zones.extend(visit.is_in.then_some(visit.zone));
                for (mask, is_set) in
                    masks.iter_mut().zip([visit.is_in, !visit.was_in, !visit.is_in])
                {
                    mask[row as usize / 64] |= u64::from(is_set) << (row % 64);
                }
            }
            ranges[row as usize] = (start as u32, visits.len() as u32);
        }
    }
}
