//! Reads one worker's share of the inputs, and deals each piece's events to their agents' shards.
//!
//! The ranges of a plain file go to the workers in turn. Any other input goes whole to the worker
//! whose turn it is.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use wayside_io::{Chunk, Chunker, Decoded, Decoder, ReadError};
use wayside_model::batch::Batch;
use wayside_model::hash::KeyGroup;
use wayside_model::time::Time;
use wayside_model::vectors::Vectors;

use super::job::{Seat, Way};
use super::link::Verdict;
use super::source::{Account, Ending, Position};
use super::wire::Packed;
use crate::{Inputs, RunError};

/// What one worker is told of a piece of the input.
#[derive(Default, Serialize, Deserialize)]
pub struct Piece {
    pub heading: Heading,
    pub events: Packed,
    /// The reader may keep all its events instead, since a shard passes over those of others.
    #[serde(skip)]
    pub whole: Option<Box<Batch>>,
    /// For worker 0.
    pub account: Option<Box<Account>>,
}

/// What all of them are told.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Heading {
    pub input: usize,
    pub number: u64,
    /// Of its input.
    pub is_last: bool,
    pub reader: usize,
    pub events: u64,
    /// 0 unless it is a range.
    pub lines: u64,
    /// The ends of its first and last events.
    pub span: Option<(Time, Time)>,
    pub is_unsorted: bool,
    /// Set if it could not be read.
    pub ending: Option<Ending>,
}

pub fn failed(error: &RunError) -> Ending {
    Ending::Failed(Verdict { status: error.exit_status(), message: error.to_string() })
}

/// A piece for each worker. Worker `keeper` gets no events.
pub fn deal(
    (batch, rows): (&Batch, Range<usize>),
    heading: Heading,
    workers: usize,
    keeper: Option<usize>,
) -> Vec<Piece> {
    let ends = &batch.ends[rows.clone()];
    let heading = Heading {
        events: ends.len() as u64,
        span: ends.first().copied().zip(ends.last().copied()),
        is_unsorted: !ends.is_sorted(),
        ..heading
    };
    let (hashes, vectors) = (&batch.id_hashes[rows.clone()], Vectors::fastest());
    let owner = |hash: u64| KeyGroup::of(hash).owner(workers);
    // A search of these for each worker is quicker than putting each row on its worker's list.
    let mut low_bytes = vec![0; hashes.len()];
    vectors.run(
        #[inline(always)]
        || low_bytes.iter_mut().zip(hashes).for_each(|(byte, &hash)| *byte = owner(hash) as u8),
    );
    let (mut mask, mut own) = (Vec::new(), Vec::new());
    let piece = |worker: usize| {
        let mut piece = Piece { heading: heading.clone(), ..Piece::default() };
        if keeper != Some(worker) {
            vectors.find_either(&low_bytes, [worker as u8; 2], &mut mask);
            vectors.list(&mask, &mut own, 0);
            if workers > 256 {
                own.retain(|&row| owner(hashes[row as usize]) == worker);
            }
            own.iter_mut().for_each(|row| *row += rows.start as u32);
            piece.events = Packed::of(batch, rows.start as u32, &own);
        }
        piece
    };
    (0..workers).map(piece).collect()
}

enum Open {
    Ranges(Box<Decoder>),
    /// With the next chunk, which shows whether the one before is the last.
    Chunks(Box<(Chunker, Decoder)>, Result<Option<Chunk>, ReadError>),
}

pub struct Reader<'a> {
    seat: Seat<'a>,
    inputs: &'a Inputs,
    way: Way,
    /// The next piece that may be this worker's.
    input: usize,
    number: u64,
    /// How many turns the inputs before it took.
    turns: u64,
    open: Option<Open>,
}

impl<'a> Reader<'a> {
    pub fn new(seat: Seat<'a>, inputs: &'a Inputs, way: Way, from: Position) -> Reader<'a> {
        Reader { seat, inputs, way, input: from.input, number: from.piece, turns: 0, open: None }
    }

    /// How many ranges the input at hand has, if it is read so.
    fn ranges(&self) -> Option<u64> {
        let ranges = self.inputs.ranges[self.input].as_ref().filter(|_| self.way.is_split);
        ranges.map(|it| it.count(self.seat.job.piece_size)).filter(|&count| count > 1)
    }

    fn next_input(&mut self) {
        self.turns += self.ranges().unwrap_or(1);
        (self.input, self.number, self.open) = (self.input + 1, 0, None);
    }

    /// Moves to this worker's next piece, if there is one.
    fn find_own(&mut self) -> bool {
        let readers = if self.seat.job.outline.is_piped { 1 } else { self.seat.workers as u64 };
        let index = self.seat.index as u64;
        while self.input < self.inputs.sources.len() {
            let own = match self.ranges() {
                Some(count) => (self.number..count).find(|it| (self.turns + it) % readers == index),
                None => (self.turns % readers == index).then_some(self.number),
            };
            match own {
                Some(number) => {
                    self.number = number;
                    return true;
                }
                None => self.next_input(),
            }
        }
        false
    }

    /// Its next piece, as each worker gets it.
    pub fn next(&mut self) -> Option<Vec<Piece>> {
        if !self.find_own() {
            return None;
        }
        let Seat { index, workers, .. } = self.seat;
        let (input, number) = (self.input, self.number);
        let mut heading = Heading { input, number, reader: index, ..Heading::default() };
        let read = self.read(&mut heading);
        heading.ending = heading.ending.or(read.as_ref().err().map(failed));
        self.number += 1;
        if heading.ending.is_some() {
            self.input = self.inputs.sources.len();
        } else if heading.is_last {
            self.next_input();
        }
        let Ok(Some(Decoded { batch, bytes, rejects, counts, .. })) = read else {
            let piece = |_| Piece { heading: heading.clone(), ..Piece::default() };
            return Some((0..workers).map(piece).collect());
        };
        // Later rounds go over the events again, which is quicker without those of others among them.
        let keeper = (!self.way.is_sorted && self.seat.job.plan.rounds() == 1).then_some(index);
        let mut pieces = deal((&batch, 0..batch.len()), heading, workers, keeper);
        pieces[0].account = Some(Account { input, bytes, rejects, counts, lines: 0 }.into());
        pieces[index].whole = keeper.map(|_| batch.into());
        Some(pieces)
    }

    fn open(&self) -> Result<Open, RunError> {
        let job = self.seat.job;
        let (mut chunker, decoder) = self.inputs.start(self.input, &job.plan.layout())?;
        chunker.check()?;
        if self.ranges().is_some() {
            return Ok(Open::Ranges(decoder.into()));
        }
        chunker.set_chunk_size(job.piece_size);
        // A checkpoint has these.
        for _ in 0..self.number {
            chunker.next_chunk()?;
        }
        let next = chunker.next_chunk();
        Ok(Open::Chunks((chunker, decoder).into(), next))
    }

    fn read(&mut self, heading: &mut Heading) -> Result<Option<Decoded>, RunError> {
        let open = self.open.take().map_or_else(|| self.open(), Ok)?;
        heading.is_last = self.ranges() == Some(self.number + 1);
        match (self.open.insert(open), &self.inputs.ranges[self.input]) {
            (Open::Chunks(open, next), _) => {
                let (chunker, decoder) = &mut **open;
                let chunk = std::mem::replace(next, Ok(None))?;
                if chunk.is_some() {
                    *next = chunker.next_chunk();
                }
                heading.is_last = matches!(next, Ok(None));
                Ok(chunk.map(|chunk| decoder.decode(chunk)))
            }
            (Open::Ranges(decoder), ranges) => {
                let range = (self.number, self.seat.job.piece_size);
                let read = ranges.as_ref().map_or(Ok(None), |it| it.read(range, decoder))?;
                heading.ending = read.is_none().then_some(Ending::Ragged);
                heading.lines = read.as_ref().map_or(0, |it| it.1);
                Ok(read.map(|it| it.0))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use wayside_model::event::Event;
    use wayside_model::location::{Location, Point};
    use wayside_model::schema::{Layout, PlaceForm};
    use wayside_model::time::Stamp;

    use super::super::wire::{decode, encode};
    use super::*;

    #[test]
    fn each_event_reaches_its_owner_as_it_was() {
        let layout = Arc::new(Layout {
            place: PlaceForm::Metres,
            intervals: true,
            kinds: true,
            measures: [true, false, true, false, false],
            fields: vec!["note".into()],
        });
        let mut batch = Batch::new(layout.clone());
        for row in 0..1500 {
            let (number, end) = (f64::from(row), Time(i64::from(row) / 7 - 100));
            let point = Location::Point(Point { x: number / 4.0 - 9.0, y: number.sqrt() });
            batch.push_event(&Event {
                id: format!("{}{row}", "é".repeat(row as usize % 12)).into(),
                kind: ["", "bus"][row as usize % 2].into(),
                stamp: Stamp { start: Time(end.0 - 5), end },
                location: if row == 900 { Location::Missing } else { point },
                measures: [Some(number / 10.0), None, (row < 700).then_some(4.5), None, None],
                fields: vec![("note".into(), "n".repeat(row as usize % 300).into())],
            });
        }
        for workers in [1, 3, 700] {
            let mut ranks = Vec::new();
            let pieces = deal((&batch, 10..1500), Heading::default(), workers, None);
            for (worker, piece) in pieces.iter().enumerate() {
                let own = decode::<Piece>(&encode(piece)).unwrap().events.unpack(&layout, 10);
                for (row, &rank) in own.ranks.iter().enumerate() {
                    let told = |it: &Batch, row| (it.event(row), it.digest(row), it.id_keys[row]);
                    assert_eq!(told(&own, row), told(&batch, rank as usize));
                    assert_eq!(KeyGroup::of(own.id_hashes[row]).owner(workers), worker);
                }
                ranks.extend(own.ranks);
            }
            ranks.sort_unstable();
            assert_eq!(ranks, Vec::from_iter(10..1500));
        }
    }
}
