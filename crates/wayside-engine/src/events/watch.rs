//! Makes a sighting of each event, which every shard gets, so that any lead can see any agent.

use serde::{Deserialize, Serialize};
use wayside_geo::encounter::Body;
use wayside_lang::expr::Expr;
use wayside_model::Text;
use wayside_model::location::{Location, Point};
use wayside_model::schema::{Measure, usual_size};
use wayside_model::time::{Duration, Time};
use wayside_model::value::Value;

use super::agents::Arrivals;
use super::frame::{Frame, Numbers};
use super::reading::{Reading, evaluate};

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

    #[inline]
    pub fn at(frame: &Frame<'_>, row: usize, motion: Motion) -> Pose {
        let [speed, heading] =
            motion.map_or([f64::NAN; 2], |[a, b]| [frame.numbers(a)[row], frame.numbers(b)[row]]);
        let usual = usual_size(frame.block.batch.kind(frame.block.offset + row));
        let reported =
            |measure| frame.block.reported(measure).get(row).copied().filter(|it| !it.is_nan());
        let size = (
            reported(Measure::Length).unwrap_or(usual.0),
            reported(Measure::Width).unwrap_or(usual.1),
        );
        Pose { point: frame.points.get(row).copied().unwrap_or(Point::NONE), speed, heading, size }
    }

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub id: Text,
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
    /// The watch's values for each in turn.
    pub values: Vec<Value>,
    /// Empty unless the input is of cells.
    pub cells: Vec<Location>,
}

impl Sightings {
    pub fn add(&mut self, plan: &WatchPlan, frame: &Frame<'_>, arrivals: &Arrivals) {
        let (block, batch) = (&frame.block, frame.block.batch);
        self.list.extend(arrivals.list.iter().map(|arrival| {
            let (row, index) = (arrival.row as usize, block.offset + arrival.row as usize);
            let (id, pose) = (batch.id(index).into(), Pose::at(frame, row, plan.motion));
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
