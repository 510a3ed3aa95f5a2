//! What goes into a shard, and what comes out.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::matches::{Match, Turn};
use wayside_model::time::{Duration, Time};

use crate::events::{Change, Sightings};
use crate::token::Token;

/// An epoch of fewer is not worth cutting.
pub const FEW_EVENTS: usize = 1024;

#[derive(Clone, Debug)]
pub struct Slice {
    pub batch: Arc<Batch>,
    pub rows: Range<usize>,
}

/// Every event that ends after the previous epoch's seal and no later than this one's, in order.
/// If its batches have ranks, a shard needs only its own agents' events.
#[derive(Clone, Debug)]
pub struct Epoch {
    pub slices: Vec<Slice>,
    pub seal: Time,
    /// The input finishes at the seal. Shutting down is not finishing.
    pub is_last: bool,
}

impl Epoch {
    /// Cut so that each spans at most a second, unless it has few events. A meter bounds the
    /// work of each.
    pub fn into_pieces(self) -> Vec<Epoch> {
        let (mut pieces, mut slices) = (Vec::new(), Vec::new());
        let (mut count, mut first, mut last) = (0, Time::MIN, Time::MIN);
        for Slice { batch, mut rows } in self.slices {
            for row in rows.clone() {
                let end = batch.ends[row];
                if count >= FEW_EVENTS && end > last && end - first >= Duration::SECOND {
                    let before = rows.start..row;
                    slices.extend(
                        (row > rows.start).then(|| Slice { batch: batch.clone(), rows: before }),
                    );
                    pieces.push(Epoch {
                        slices: std::mem::take(&mut slices),
                        seal: last,
                        is_last: false,
                    });
                    (rows.start, count) = (row, 0);
                }
                first = if count == 0 { end } else { first };
                (count, last) = (count + 1, end);
            }
            slices.push(Slice { batch, rows });
        }
        pieces.push(Epoch { slices, ..self });
        pieces
    }
}

/// An epoch's slices, each with how many events came before it.
pub(crate) struct Ranked<'a> {
    pub slices: Vec<(&'a Slice, u64)>,
    /// How many events have come by its end.
    pub arrived: u64,
}

impl Ranked<'_> {
    pub fn new(epoch: &Epoch, mut arrived: u64) -> Ranked<'_> {
        let mut slices = Vec::with_capacity(epoch.slices.len());
        for slice in &epoch.slices {
            slices.push((slice, arrived));
            arrived += slice.rows.len() as u64;
        }
        Ranked { slices, arrived }
    }

    /// Of the epoch's event whose rank ends in these bits.
    pub fn digest(&self, low_bits: u32) -> u64 {
        let rank = self.arrived - u64::from((self.arrived as u32).wrapping_sub(low_bits));
        let before = self.slices.partition_point(|it| it.1 <= rank).checked_sub(1);
        // It is of an earlier epoch only if an instant was split, which no sequencer does.
        before.map_or(0, |index| {
            let (slice, first) = self.slices[index];
            slice.batch.digest(slice.rows.start + (rank - first) as usize)
        })
    }
}

/// A match that acts as an event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Relayed {
    pub event: Event,
    pub turn: Turn,
    pub digest: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Load {
    Tokens {
        port: usize,
        tokens: Vec<Token>,
    },
    Events(Vec<Relayed>),
    Sightings(Arc<Sightings>),
    Changes(Arc<Vec<Change>>),
    /// For the owner of their tiles.
    OnTiles(Arc<Sightings>),
}

/// Must reach its shard by its round of the same epoch, in any order.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parcel {
    pub shard: usize,
    pub round: usize,
    pub(crate) transition: usize,
    pub(crate) load: Load,
}

#[derive(Debug, Default)]
pub struct Output {
    pub parcels: Vec<Parcel>,
    /// In no order. Sorting all of an epoch's by [`Match::line_order`] gives the output.
    pub matches: Vec<Match>,
}
