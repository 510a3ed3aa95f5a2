//! The two buses of STeCEQL. On each round, the first to reach the avenue's stop is held up there
//! until it is late and the other has gone past.

use super::incidents::{Incident, Staged};
use super::plan::BUS_ROUTE;
use super::roads::{LANES, Way, lanes_of};
use super::traffic::{Traffic, Vehicle};

const DWELL: f64 = 10.0;
/// What the timetable gives from one stop to the next, in seconds.
const LEG: f64 = 85.0;
/// It is then at least a minute late at the next stop.
const HELD: f64 = LEG + 45.0;

pub struct Bus {
    pub vehicle: usize,
    /// In [`BUS_ROUTE`], the stop that it is making for or standing at.
    stop: usize,
    /// When it is due at the next stop that it has not reached.
    pub due: f64,
    /// Since when it stands at the stop.
    arrived: Option<f64>,
    is_held: bool,
}

pub fn lane_of(stop: usize) -> usize {
    lanes_of(BUS_ROUTE[stop].0)[0]
}

fn turn_from(lane: usize, ways: &[Way]) -> usize {
    let is_on_route =
        |turn: &usize| (0..BUS_ROUTE.len()).any(|it| ways[*turn].next == [lane_of(it)]);
    ways[lane].next.iter().copied().find(is_on_route).unwrap_or(ways[lane].next[0])
}

impl Bus {
    /// Puts it at the start of the lane of `stop`.
    pub fn new(id: &str, stop: usize, traffic: &mut Traffic) -> Bus {
        let (lane, vehicle) = (lane_of(stop), traffic.vehicles.len());
        let next = turn_from(lane, &traffic.ways);
        traffic.vehicles.push(Vehicle::new(id.into(), "bus", lane, next, 8.0));
        Bus { vehicle, stop, due: LEG, arrived: None, is_held: false }
    }

    pub fn drive(&mut self, other: usize, traffic: &mut Traffic, staged: &mut Vec<Staged>) {
        let (clock, lane, mark) = (traffic.clock, lane_of(self.stop), BUS_ROUTE[self.stop].2);
        let (other, is_clear) =
            (&traffic.vehicles[other], traffic.on(lane, mark - 55.0, mark + 16.0).count() == 1);
        let is_taken = other.way == lane && other.shift > 0.0;
        let has_passed = other.way == lane && other.along > mark + 10.0;
        let other_id = other.id.clone();
        let bus = &mut traffic.vehicles[self.vehicle];
        if bus.way < LANES {
            bus.next = turn_from(bus.way, &traffic.ways);
        }
        if bus.way != lane {
            return;
        }
        let mut stage = |incident, agent| staged.push(Staged { incident, agent, at: clock });
        let leaves = match self.arrived {
            // It goes past a bay that is taken.
            None if !bus.is_out && (is_taken || bus.along > mark - bus.swerve().1 + 4.0) => {
                let is_past = bus.along > mark;
                if is_past {
                    self.due = clock + LEG;
                }
                is_past
            }
            None => {
                bus.orders.halt = Some(mark);
                bus.is_out = bus.along > mark - bus.swerve().1 - 2.0;
                if bus.speed == 0.0 && bus.along > mark - 1.0 {
                    (self.arrived, self.due) = (Some(clock), clock + LEG);
                    self.is_held = self.stop == 0;
                }
                false
            }
            Some(arrived) => {
                bus.orders.halt = Some(mark);
                if self.is_held && has_passed {
                    stage(Incident::BusOvertaken, other_id);
                    self.is_held = false;
                }
                let dwell = if self.stop == 0 { HELD } else { DWELL };
                let leaves = !self.is_held && clock > arrived + dwell && is_clear;
                if leaves && self.stop == 0 {
                    stage(Incident::LateBus, bus.id.clone());
                }
                leaves
            }
        };
        if leaves {
            (self.stop, self.arrived, bus.is_out) =
                ((self.stop + 1) % BUS_ROUTE.len(), None, false);
        }
    }
}
