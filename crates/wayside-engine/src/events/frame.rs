//! A block of events with the columns derived for it. Rows count from the block's first.

use wayside_geo::footprint::Footprint;
use wayside_geo::space::Space;
use wayside_model::batch::Batch;
use wayside_model::hash::combine;
use wayside_model::location::{Location, Point};
use wayside_model::matches::Turn;
use wayside_model::schema::{Measure, usual_size};
use wayside_model::time::Time;
use wayside_model::value::Value;
use wayside_model::vectors::prefetch_at;

use super::arrivals::Arrivals;
use super::headcount::Totals;
use super::presence::Visits;
use super::scene::Scene;

#[derive(Clone, Copy)]
pub enum Ranks<'a> {
    From(u64),
    /// Of matches.
    Listed(&'a [u64]),
    /// Of some of the input's events, with how many the shard was given before them.
    Given(u64, &'a [u64]),
}

#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub batch: &'a Batch,
    /// The batch's row for the block's first.
    pub offset: usize,
    /// When each event takes effect.
    pub ats: &'a [Time],
    pub ranks: Ranks<'a>,
}

impl<'a> Block<'a> {
    pub fn len(&self) -> usize {
        self.ats.len()
    }

    /// The block's part of one of the batch's columns, which may be empty.
    #[inline]
    pub fn part<T>(&self, column: &'a [T]) -> &'a [T] {
        column.get(self.offset..self.offset + self.len()).unwrap_or_default()
    }

    /// For a row that may soon make a token.
    #[inline(always)]
    pub fn prefetch_id(&self, row: usize) {
        let Batch { text, ids, id_hashes, .. } = self.batch;
        prefetch_at(text.as_bytes(), ids[self.offset + row].start as usize);
        prefetch_at(id_hashes, self.offset + row);
        prefetch_at(ids, self.offset + row + 64);
    }

    pub fn reported(&self, measure: Measure) -> &'a [f64] {
        self.part(&self.batch.measures[measure as usize])
    }

    /// How many events the shard was given before these.
    pub fn arrived(&self) -> u64 {
        if let Ranks::Given(arrived, _) = self.ranks { arrived } else { self.turn(0).rank }
    }

    #[inline]
    pub fn turn(&self, row: usize) -> Turn {
        let rank = match self.ranks {
            Ranks::From(first) => first + row as u64,
            Ranks::Listed(ranks) | Ranks::Given(_, ranks) => ranks[row],
        };
        Turn { time: self.ats[row], rank }
    }
}

/// What one tracker gives. It fills only the members of its kind, and only this shard's rows.
#[derive(Default)]
pub struct Column {
    pub numbers: [Vec<f64>; 2],
    /// The agent's last point before this event, linked or not.
    pub seen: Vec<Point>,
    /// The point of its linked previous event.
    pub from: Vec<Point>,
    pub values: Vec<Value>,
    pub visits: Visits,
}

/// Names a column of numbers: a tracker, and which of its two.
pub type Numbers = (usize, usize);

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub block: Block<'a>,
    /// After cleaning. Empty if the input has no points.
    pub points: &'a [Point],
    pub space: Space,
    /// By tracker.
    pub columns: &'a [Column],
    /// Focused on the row at hand. Empty for steps with no partners.
    pub scenes: &'a [Scene],
    /// By headcount. Empty in the stream's own round.
    pub totals: &'a [Totals],
    pub seconds: &'a [(u32, u32)],
}

impl<'a> Frame<'a> {
    pub fn new(block: Block<'a>, arrivals: &'a Arrivals, space: Space) -> Frame<'a> {
        Frame {
            block,
            points: arrivals.points(&block),
            space,
            columns: &[],
            scenes: &[],
            totals: &[],
            seconds: &arrivals.seconds,
        }
    }

    pub fn with(self, columns: &'a [Column]) -> Frame<'a> {
        Frame { columns, ..self }
    }

    #[inline]
    pub fn point(&self, row: usize) -> Option<Point> {
        self.points.get(row)?.known()
    }

    #[inline]
    pub fn location(&self, row: usize) -> Location {
        match self.points.get(row) {
            Some(point) => point.known().map_or(Location::Missing, Location::Point),
            None => self.block.batch.location(self.block.offset + row),
        }
    }

    /// The length or the width, as reported or else as is usual for the kind.
    pub fn size(&self, row: usize, measure: Measure) -> f64 {
        let (length, width) = usual_size(self.block.batch.kind(self.block.offset + row));
        let reported = self.block.reported(measure).get(row).copied().filter(|it| !it.is_nan());
        reported.unwrap_or(if measure == Measure::Length { length } else { width })
    }

    pub fn footprint(&self, row: usize, headings: Numbers) -> Option<Footprint> {
        let heading = Some(self.numbers(headings)[row]).filter(|it| !it.is_nan())?;
        let [length, width] = [Measure::Length, Measure::Width].map(|it| self.size(row, it));
        Some(Footprint { centre: self.point(row)?, heading, length, width })
    }

    /// Names the event in the ids of matches. It does not depend on how the record was written.
    #[inline]
    pub fn digest(&self, row: usize) -> u64 {
        let (batch, index) = (self.block.batch, self.block.offset + row);
        if let Ranks::Listed(_) = self.block.ranks {
            return batch.digest(index);
        }
        let before = self
            .seconds
            .binary_search_by_key(&(row as u32), |it| it.0)
            .map_or(0, |it| self.seconds[it].1);
        combine(batch.id_hashes[index].wrapping_add(before.into()), batch.ends[index].0 as u64)
    }

    #[inline]
    pub fn numbers(&self, (tracker, which): Numbers) -> &'a [f64] {
        &self.columns[tracker].numbers[which]
    }
}
