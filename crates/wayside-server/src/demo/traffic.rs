//! Ordinary driving: keeping a distance, taking turns at junctions, and stopping at signals.
//!
//! Invariant: a vehicle enters a junction only with a *pass* for its turn, and no two vehicles hold
//! passes for turns that conflict, unless an incident is staged.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::path::{Pose, Spot};
use super::plan::LANE_WIDTH;
use super::roads::{LANES, Light, Way};

/// The seconds from one report to the next.
pub const TICK: f64 = 0.2;

// In m/s². Even the firmest ordinary braking is less than `harsh_driving` reports.
const SPEEDING_UP: f64 = 1.8;
const GENTLE: f64 = 1.5;
pub const FIRM: f64 = 3.6;

pub struct Vehicle {
    pub id: String,
    pub kind: &'static str,
    pub length: f64,
    pub width: f64,
    /// The share of a way's speed that its driver likes.
    pub pace: f64,
    pub way: usize,
    pub next: usize,
    /// Of its middle.
    pub along: f64,
    pub speed: f64,
    pub accel: f64,
    pub pass: Option<usize>,
    /// Whether it is making for the lane beside its own, or as a bus for the bay.
    pub is_out: bool,
    /// How far it has got there, from 0 to 1.
    pub shift: f64,
    pub orders: Orders,
}

/// How a vehicle departs from ordinary driving, for one tick.
#[derive(Clone, Copy, Default)]
pub struct Orders {
    pub speed: Option<f64>,
    pub braking: Option<f64>,
    /// Where on its way its middle is to come to rest.
    pub halt: Option<f64>,
    /// A vehicle that it does not keep behind.
    pub passing: Option<usize>,
    pub keeps_pass: bool,
    pub is_silent: bool,
}

impl Vehicle {
    pub fn new(id: String, kind: &'static str, lane: usize, next: usize, along: f64) -> Vehicle {
        let (length, width) = match kind {
            "bus" => (12.0, 2.5),
            "van" => (5.8, 2.0),
            _ => (4.5, 1.8),
        };
        Vehicle {
            id,
            kind,
            length,
            width,
            pace: 0.9,
            way: lane,
            next,
            along,
            speed: 0.0,
            accel: 0.0,
            pass: None,
            is_out: false,
            shift: 0.0,
            orders: Orders::default(),
        }
    }

    /// How far to the left pulling out takes it, and over what distance.
    pub fn swerve(&self) -> (f64, f64) {
        if self.kind == "bus" { (-3.0, 24.0) } else { (LANE_WIDTH, 36.0) }
    }

    fn aside(&self) -> f64 {
        self.swerve().0 * self.shift * self.shift * (3.0 - 2.0 * self.shift)
    }

    pub fn pose(&self, ways: &[Way]) -> Pose {
        let (on_way, (left, over)) = (ways[self.way].path.pose(self.along), self.swerve());
        let slope = 6.0 * left / over * self.shift * (1.0 - self.shift);
        let step = on_way.beside(1.0, if self.is_out { slope } else { -slope }) - on_way.spot;
        let facing = step * (1.0 / step.distance(Spot(0.0, 0.0)));
        Pose { spot: on_way.beside(0.0, self.aside()), facing }
    }

    /// From its front to the end of its way.
    pub fn to_line(&self, ways: &[Way]) -> f64 {
        ways[self.way].path.length() - self.along - self.length / 2.0
    }

    /// The most that it may speed up, if it is to be down to `speed` after `distance`.
    fn slowing_to(&self, speed: f64, distance: f64) -> f64 {
        let needed = (self.speed.powi(2) - speed * speed) / (2.0 * distance);
        match distance {
            ..0.3 => (speed - self.speed) / TICK,
            _ if needed > GENTLE => -needed,
            // No faster than gentle braking can undo, or it would brake and speed up by turns.
            _ => {
                let left = (distance - self.speed * TICK).max(0.0);
                let most = (speed * speed + 2.0 * GENTLE * left).sqrt();
                ((most - self.speed) / TICK).clamp(-GENTLE, SPEEDING_UP)
            }
        }
    }
}

pub struct Traffic {
    pub ways: Vec<Way>,
    pub vehicles: Vec<Vehicle>,
    pub dice: ChaCha8Rng,
    /// Seconds since the simulation began.
    pub clock: f64,
}

impl Traffic {
    pub fn advance(&mut self) {
        (0..self.vehicles.len()).for_each(|number| self.settle_pass(number));
        let accels = Vec::from_iter((0..self.vehicles.len()).map(|number| self.accel(number)));
        for (vehicle, accel) in self.vehicles.iter_mut().zip(accels) {
            let speed = (vehicle.speed + accel * TICK).max(0.0);
            let moved = (vehicle.speed + speed) / 2.0 * TICK;
            (vehicle.accel, vehicle.speed) = ((speed - vehicle.speed) / TICK, speed);
            let shifted = if vehicle.is_out { moved } else { -moved } / vehicle.swerve().1;
            vehicle.shift = (vehicle.shift + shifted).clamp(0.0, 1.0);
            vehicle.along += moved;
            let length = self.ways[vehicle.way].path.length();
            if vehicle.along >= length {
                (vehicle.way, vehicle.along) = (vehicle.next, vehicle.along - length);
                let choices = &self.ways[vehicle.way].next;
                vehicle.next = choices[self.dice.random_range(0..choices.len())];
            }
        }
    }

    /// Those on `lane` whose middles are between two marks.
    pub fn on(&self, lane: usize, from: f64, to: f64) -> impl Iterator<Item = usize> {
        let is_there = move |it: &Vehicle| it.way == lane && from < it.along && it.along < to;
        (0..self.vehicles.len()).filter(move |it| is_there(&self.vehicles[*it]))
    }

    /// Whether nothing is ahead of it on its lane.
    pub fn leads(&self, vehicle: &Vehicle) -> bool {
        self.on(vehicle.way, vehicle.along, f64::MAX).next().is_none()
    }

    pub fn is_free(&self, turn: usize) -> bool {
        let conflicts = &self.ways[turn].conflicts;
        !self.vehicles.iter().any(|it| it.pass.is_some_and(|held| conflicts.contains(&held)))
    }

    fn settle_pass(&mut self, number: usize) {
        let vehicle = &self.vehicles[number];
        if vehicle.way >= LANES || vehicle.orders.keeps_pass {
            return;
        }
        let (to_line, signal) = (vehicle.to_line(&self.ways), &self.ways[vehicle.way].signal);
        let is_green = signal.as_ref().is_none_or(|it| it.light(self.clock).0 == Light::Green);
        let can_stop_at =
            |braking: f64, spare| vehicle.speed.powi(2) / (2.0 * braking) + spare < to_line;
        let others_go = || {
            let mut ahead =
                self.on(vehicle.way, vehicle.along, f64::MAX).map(|it| &self.vehicles[it]);
            ahead.all(|it| it.pass == Some(it.next) || it.is_out)
        };
        self.vehicles[number].pass = match vehicle.pass {
            // That of the junction behind it.
            Some(turn) if turn != vehicle.next => {
                (vehicle.along < vehicle.length / 2.0).then_some(turn)
            }
            Some(turn) => (is_green || !can_stop_at(2.5, 0.0)).then_some(turn),
            None if can_stop_at(GENTLE, 8.0) || vehicle.orders.halt.is_some() => None,
            None => (is_green && others_go() && self.is_free(vehicle.next)).then_some(vehicle.next),
        };
    }

    /// From middle to middle, if `other` is on the way that `vehicle` will take.
    fn distance(&self, vehicle: &Vehicle, other: &Vehicle) -> Option<f64> {
        let mut start = -vehicle.along;
        let after = self.ways[vehicle.next].next[0];
        let route = [vehicle.way, vehicle.next, after];
        for way in &route[..if vehicle.way < LANES { 3 } else { 2 }] {
            // The turns from one lane begin together.
            let is_fork =
                other.way.min(*way) >= LANES && self.ways[other.way].lane == self.ways[*way].lane;
            if other.way == *way || is_fork {
                return Some(start + other.along).filter(|it| *it > 0.0);
            }
            start += self.ways[*way].path.length();
        }
        None
    }

    /// The gap is kept as in Treiber's intelligent driver model.
    fn following(&self, vehicle: &Vehicle, other: &Vehicle) -> Option<f64> {
        let distance = self.distance(vehicle, other)?;
        let is_beside =
            (vehicle.is_out || other.is_out) && (vehicle.aside() - other.aside()).abs() > 2.4;
        let gap = (distance - (vehicle.length + other.length) / 2.0).max(0.1);
        let closing = (vehicle.speed - other.speed) / (2.0 * (SPEEDING_UP * GENTLE).sqrt());
        let wanted = 2.0 + (vehicle.speed * (1.3 + closing)).max(0.0);
        (!is_beside).then(|| SPEEDING_UP * (1.0 - (wanted / gap).powi(2)))
    }

    fn accel(&self, number: usize) -> f64 {
        let vehicle = &self.vehicles[number];
        let (orders, to_line) = (vehicle.orders, vehicle.to_line(&self.ways));
        let wanted = orders.speed.unwrap_or(self.ways[vehicle.way].speed * vehicle.pace);
        let mut accel = ((wanted - vehicle.speed) / 0.6).clamp(-2.0, SPEEDING_UP);
        let next_speed = self.ways[vehicle.next].speed;
        accel = accel.min(vehicle.slowing_to(next_speed, to_line.max(2.0)));
        if vehicle.way < LANES && vehicle.pass != Some(vehicle.next) {
            accel = accel.min(vehicle.slowing_to(0.0, to_line - 1.0));
        }
        if let Some(halt) = orders.halt {
            accel = accel.min(vehicle.slowing_to(0.0, halt - vehicle.along));
        }
        let others = self.vehicles.iter().enumerate().filter(|it| Some(it.0) != orders.passing);
        accel = others.filter_map(|it| self.following(vehicle, it.1)).fold(accel, f64::min);
        orders.braking.map_or(accel.max(-FIRM), |braking| -braking)
    }
}
