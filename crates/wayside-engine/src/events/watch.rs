//! Makes a sighting of each event, which every shard gets, so that any lead can see any agent.

use serde::{Deserialize, Serialize};
use wayside_geo::encounter::Body;
use wayside_lang::expr::Expr;
use wayside_model::Text;
use wayside_model::batch::Span;
use wayside_model::id::IdKey;
use wayside_model::location::{Location, Point};
use wayside_model::schema::{Measure, usual_size};
use wayside_model::time::{Duration, Time};
use wayside_model::value::Value;
use wayside_model::vectors::prefetch_at;

use super::arrivals::{Arrival, Arrivals};
use super::frame::{Frame, Numbers};
use super::reading::{Reading, evaluate};
use super::wire;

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
    pub speed: f64,
    pub heading: f64,
    pub size: (f64, f64),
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
    /// The input says nothing of sizes or kinds.
    has_usual_sizes: bool,
}

impl<'a> Poses<'a> {
    pub fn new(frame: &'a Frame<'a>, motion: Motion) -> Poses<'a> {
        let [speeds, headings] =
            motion.map_or([&[][..]; 2], |it| it.map(|numbers| frame.numbers(numbers)));
        let [lengths, widths] =
            [Measure::Length, Measure::Width].map(|it| frame.block.reported(it));
        let has_usual_sizes =
            lengths.is_empty() && widths.is_empty() && frame.block.batch.kinds.is_empty();
        Poses { frame, numbers: [speeds, headings, lengths, widths], has_usual_sizes }
    }

    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        prefetch_at(self.frame.points, row);
        self.numbers[..2].iter().for_each(|column| prefetch_at(column, row));
    }

    #[inline(always)]
    pub fn at(&self, row: usize) -> Pose {
        let number = |index: usize| self.numbers[index].get(row).copied().unwrap_or(f64::NAN);
        let or = |reported: f64, usual| if reported.is_nan() { usual } else { reported };
        let size = if self.has_usual_sizes {
            usual_size("")
        } else {
            let usual = usual_size(self.frame.block.batch.kind(self.frame.block.offset + row));
            (or(number(2), usual.0), or(number(3), usual.1))
        };
        let point = self.frame.points.get(row).copied().unwrap_or(Point::NONE);
        Pose { point, speed: number(0), heading: number(1), size }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Sighting {
    pub at: Time,
    /// Before this event. `FOREVER` for the agent's first.
    pub silence: Duration,
    pub pose: Pose,
}

/// One shard's sightings in an epoch, in order.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Sightings {
    pub shard: usize,
    #[serde(serialize_with = "wire::put_list", deserialize_with = "wire::take_list")]
    pub list: Vec<Sighting>,
    /// On that shard, with [`Sightings::FIRST`] set where a slot gets a new agent.
    #[serde(serialize_with = "wire::put_slots", deserialize_with = "wire::take_slots")]
    pub slots: Vec<u32>,
    /// The instants at which some agent has more than one, in order.
    pub doubled: Vec<Time>,
    #[serde(serialize_with = "wire::put_keys", deserialize_with = "wire::take_keys")]
    pub keys: Vec<IdKey>,
    /// The ids that their keys do not hold, each after the position of its sighting.
    long_ids: Vec<(usize, Span)>,
    text: String,
    /// The watch's values for each in turn.
    pub values: Vec<Value>,
    /// Empty unless the input is of cells.
    pub cells: Vec<Location>,
    /// Set if they are instead some partners' latest as of this instant, and in no order.
    pub instant: Option<Time>,
}

impl Sightings {
    pub const FIRST: u32 = 1 << 31;

    pub fn id(&self, index: usize) -> Text {
        match self.long_ids.binary_search_by_key(&index, |it| it.0) {
            Ok(position) => self.text[self.long_ids[position].1.range()].into(),
            Err(_) => self.keys[index].to_text(),
        }
    }

    /// Leaves room for as many again, or up to twice that if it had so much, since epochs vary.
    pub fn take(&mut self, shard: usize) -> Sightings {
        fn room<T>(list: &Vec<T>) -> Vec<T> {
            Vec::with_capacity(list.capacity().min(2 * list.len()))
        }
        let next = Sightings {
            list: room(&self.list),
            slots: room(&self.slots),
            keys: room(&self.keys),
            values: room(&self.values),
            ..Sightings::default()
        };
        Sightings { shard, ..std::mem::replace(self, next) }
    }

    /// For one that has no slot.
    pub fn push(&mut self, id: &str, sighting: Sighting) {
        let key = super::roster::key_of(id);
        if !key.is_whole() {
            self.long_ids.push((self.list.len(), Span::append(&mut self.text, id)));
        }
        self.keys.push(key);
        self.list.push(sighting);
    }

    /// An empty one, to [`Sightings::copy`] about `room` of these to.
    pub fn part(&self, room: usize) -> Sightings {
        let (list, keys) = (Vec::with_capacity(room), Vec::with_capacity(room));
        let doubled = self.doubled.chunk_by(Time::eq).map(|it| it[0]).collect();
        Sightings { shard: self.shard, list, keys, doubled, ..Sightings::default() }
    }

    /// Appends one of another's, with this `pose`.
    #[inline(always)]
    pub fn copy(&mut self, from: &Sightings, index: usize, pose: Pose) {
        let sighting = Sighting { pose, ..from.list[index] };
        if from.keys[index].is_whole() {
            self.keys.push(from.keys[index]);
            self.list.push(sighting);
        } else {
            self.push(&from.id(index), sighting);
        }
        if !from.values.is_empty() {
            let each = from.values.len() / from.list.len();
            self.values.extend_from_slice(&from.values[index * each..][..each]);
        }
        self.cells.extend(from.cells.get(index).cloned());
    }

    pub fn only_for(self, instant: Time) -> Sightings {
        Sightings { instant: Some(instant), ..self }
    }

    #[inline(never)]
    pub fn add(&mut self, plan: &WatchPlan, frame: &Frame<'_>, arrivals: &Arrivals) {
        let (block, batch, first) = (&frame.block, frame.block.batch, self.list.len());
        let (poses, keys, ats) =
            (Poses::new(frame, plan.motion), block.part(&batch.id_keys), block.ats);
        self.list.extend(arrivals.list.iter().map(|&Arrival { row, silence, .. }| Sighting {
            at: ats[row as usize],
            silence,
            pose: poses.at(row as usize),
        }));
        self.slots.extend(arrivals.list.iter().map(|&Arrival { row, slot, silence }| {
            if silence == Duration::ZERO {
                self.doubled.push(ats[row as usize]);
            }
            if silence == Duration::FOREVER { slot | Sightings::FIRST } else { slot }
        }));
        let mut are_whole = true;
        self.keys.extend(arrivals.rows.iter().map(|&row| {
            are_whole &= keys[row as usize].is_whole();
            keys[row as usize]
        }));
        if !are_whole {
            for (index, &row) in
                arrivals.rows.iter().enumerate().filter(|it| !keys[*it.1 as usize].is_whole())
            {
                let id = batch.id(block.offset + row as usize);
                self.long_ids.push((first + index, Span::append(&mut self.text, id)));
            }
        }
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
