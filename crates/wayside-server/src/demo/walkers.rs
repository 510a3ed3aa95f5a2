//! People on foot: some stroll round the park, and one crosses Market Street without looking.

use super::path::{Path, Pose};
use super::plan::{CROSSING, LANE_WIDTH, MARKET_STREET, PARKS, STREETS, outline};
use super::traffic::TICK;

/// From the middle of the street to where the walker waits.
const KERB: f64 = 1.5 * LANE_WIDTH;
const HURRY: f64 = 1.5;

pub struct Walkers {
    round_the_park: Path,
    /// On the middle of the street, facing as its first lane goes.
    pub crossing: Pose,
    /// 0 while the walker waits beside the street's first lane, or has left it; else 1.
    pub side: usize,
    /// How far the walker has got, while crossing.
    pub crossed: Option<f64>,
}

impl Walkers {
    pub fn new() -> Walkers {
        let mut ring = outline(PARKS[0], 0.72);
        ring.push(ring[0]);
        let crossing = STREETS[MARKET_STREET].path().pose(CROSSING);
        Walkers { round_the_park: Path::new(ring), crossing, side: 0, crossed: None }
    }

    pub fn advance(&mut self) {
        let Some(crossed) = self.crossed.map(|it| it + HURRY * TICK) else { return };
        self.crossed = Some(crossed).filter(|it| *it < 2.0 * KERB);
        if self.crossed.is_none() {
            self.side = 1 - self.side;
        }
    }

    /// Each one's pose and speed. The first is the one who crosses.
    pub fn all(&self, clock: f64) -> impl Iterator<Item = (Pose, f64)> {
        let towards = if self.side == 0 { 1.0 } else { -1.0 };
        let spot = self.crossing.beside(0.0, towards * (self.crossed.unwrap_or(0.0) - KERB));
        let facing = self.crossing.beside(0.0, towards) - self.crossing.spot;
        let strollers = [(0.0, 1.1), (90.0, 1.4), (200.0, 1.25)].map(|(start, speed)| {
            let path = &self.round_the_park;
            (path.pose((start + speed * clock) % path.length()), speed)
        });
        [(Pose { spot, facing }, self.crossed.map_or(0.0, |_| HURRY))].into_iter().chain(strollers)
    }
}
