//! Makes a sighting of each event, which every shard gets, so that any lead can see any agent.

use serde::{Deserialize, Serialize};
use wayside_geo::encounter::Body;
use wayside_lang::expr::Expr;
use wayside_model::batch::Span;
use wayside_model::location::{Location, Point};
use wayside_model::schema::{Measure, usual_size};
use wayside_model::time::{Duration, Time};
use wayside_model::value::Value;

use super::agents::Arrivals;
use super::frame::{Frame, Numbers};
use super::reading::{Reading, evaluate};
use super::roster::Id;

/// The columns of speed and heading, where they are needed and can be had.
pub type Motion = Option<[Numbers; 2]>;

/// What the rules read from the partners of one stream.
pub struct WatchPlan {
    pub transition: usize,
    pub motion: Motion,
    /// Each with a hash that names it in snapshots.
    pub values: Vec<(u128, Expr<Reading>)>,
}

/// A [`Body`] as plain data.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pose {
    pub point: Point,
    speed: f64,
    heading: f64,
    size: (f64, f64),
}

impl Pose {
    pub const NONE: Pose =
        Pose { point: Point::NONE, speed: f64::NAN, heading: f64::NAN, size: (0.0, 0.0) };

    pub fn of(body: &Body) -> Pose {
        Pose {
            point: body.point,
            speed: body.speed,
            heading: body.heading(),
            size: (body.length, body.width),
        }
    }

    #[inline]
    pub fn body(self) -> Body {
        Body::new(self.point, self.speed, self.heading, self.size)
    }
}

/// The columns that poses are made of. Those that are not there are empty.
pub struct Poses<'a> {
    frame: &'a Frame<'a>,
    /// Speed, heading, length and width.
    numbers: [&'a [f64]; 4],
}

impl<'a> Poses<'a> {
    pub fn new(frame: &'a Frame<'a>, motion: Motion) -> Poses<'a> {
        let [speeds, headings] =
            motion.map_or([&[][..]; 2], |it| it.map(|numbers| frame.numbers(numbers)));
        let [lengths, widths] =
            [Measure::Length, Measure::Width].map(|it| frame.block.reported(it));
        Poses { frame, numbers: [speeds, headings, lengths, widths] }
    }

    #[inline(always)]
    pub fn at(&self, row: usize) -> Pose {
        let (block, number) = (&self.frame.block, |index: usize| {
            self.numbers[index].get(row).copied().unwrap_or(f64::NAN)
        });
        let usual = if block.batch.kinds.is_empty() {
            usual_size("")
        } else {
            usual_size(block.batch.kind(block.offset + row))
        };
        let or = |reported: f64, usual| if reported.is_nan() { usual } else { reported };
        let point = self.frame.points.get(row).copied().unwrap_or(Point::NONE);
        Pose {
            point,
            speed: number(0),
            heading: number(1),
            size: (or(number(2), usual.0), or(number(3), usual.1)),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    /// In [`Sightings::ids`].
    pub id: Span,
    pub id_hash: u64,
    pub at: Time,
    /// Before this event. `FOREVER` for the agent's first.
    pub silence: Duration,
    pub pose: Pose,
}

/// One shard's sightings in an epoch, in order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sightings {
    pub list: Vec<Sighting>,
    pub ids: Vec<u8>,
    /// The watch's values for each in turn.
    pub values: Vec<Value>,
    /// Empty unless the input is of cells.
    pub cells: Vec<Location>,
}

/// Copying a fixed length and cutting it back costs less than a call to copy a few bytes.
#[inline]
fn append(ids: &mut Vec<u8>, text: &[u8], span: Span) -> Span {
    let (start, length) = (ids.len(), span.range().len());
    match text[span.start as usize..].first_chunk::<16>() {
        Some(bytes) if length <= bytes.len() => ids.extend_from_slice(bytes),
        _ => ids.extend_from_slice(&text[span.range()]),
    }
    ids.truncate(start + length);
    Span { start: start as u32, end: ids.len() as u32 }
}

impl Sightings {
    #[inline]
    pub fn id(&self, sighting: &Sighting) -> Id<'_> {
        Id { hash: sighting.id_hash, bytes: &self.ids[sighting.id.range()] }
    }

    /// Empty, with room for as many.
    pub fn successor(&self) -> Sightings {
        let (list, ids) =
            (Vec::with_capacity(self.list.len()), Vec::with_capacity(self.ids.len() + 16));
        Sightings { list, ids, values: Vec::with_capacity(self.values.len()), cells: Vec::new() }
    }

    pub fn add(&mut self, plan: &WatchPlan, frame: &Frame<'_>, arrivals: &Arrivals) {
        let (block, batch) = (&frame.block, frame.block.batch);
        let poses = Poses::new(frame, plan.motion);
        self.list.extend(arrivals.list.iter().map(|arrival| {
            let (row, index) = (arrival.row as usize, block.offset + arrival.row as usize);
            let (id, pose) =
                (append(&mut self.ids, batch.text.as_bytes(), batch.ids[index]), poses.at(row));
            Sighting {
                id,
                id_hash: batch.id_hashes[index],
                at: block.ats[row],
                silence: arrival.silence,
                pose,
            }
        }));
        if !plan.values.is_empty() || !batch.cells.is_empty() {
            for row in arrivals.rows.iter().map(|&row| row as usize) {
                self.values.extend(
                    plan.values
                        .iter()
                        .map(|(_, value)| evaluate(value, frame, row, &[]).to_value()),
                );
                self.cells.extend(batch.cells.get(block.offset + row).cloned());
            }
        }
    }
}
