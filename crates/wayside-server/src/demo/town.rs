//! The simulation as a whole, and the events that it reports. It has no clock but its ticks.

use std::fmt::Write;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_model::time::{Duration, Time, TimeForm};
use wayside_model::time_text::time_to_string;

use super::buses::Bus;
use super::incidents::{Director, Staged};
use super::path::Pose;
use super::roads::{self, LANES, Light};
use super::traffic::{Orders, TICK, Traffic, Vehicle};
use super::walkers::Walkers;

pub const HEADER: &str =
    "id,time,kind,lon,lat,speed (m/s),heading,accel,length,width,state,remaining,due\n";

const CARS_IN_A_LANE: [usize; 3] = [2, 2, 1];
/// Ticks before the first report, in which the traffic gets going.
const WARM_UP: u32 = 100;

pub struct Town {
    pub traffic: Traffic,
    buses: [Bus; 2],
    walkers: Walkers,
    director: Director,
    ticks: u32,
}

impl Town {
    pub fn new(seed: u64) -> Town {
        let (ways, dice) = (roads::ways(), ChaCha8Rng::seed_from_u64(seed));
        let mut traffic = Traffic { ways, vehicles: Vec::new(), dice, clock: 0.0 };
        for lane in 0..LANES {
            for place in 0..CARS_IN_A_LANE[lane % CARS_IN_A_LANE.len()] {
                let (way, dice, number) =
                    (&traffic.ways[lane], &mut traffic.dice, traffic.vehicles.len() + 1);
                let kind = if number % 6 == 0 { "van" } else { "car" };
                let along = way.path.length() * (0.4 * place as f64 + dice.random_range(0.2..0.5));
                let next = way.next[dice.random_range(0..way.next.len())];
                let vehicle = Vehicle::new(format!("{kind}-{number:02}"), kind, lane, next, along);
                traffic.vehicles.push(Vehicle { pace: dice.random_range(0.88..1.0), ..vehicle });
            }
        }
        let buses = [Bus::new("BusA", 0, &mut traffic), Bus::new("BusB", 2, &mut traffic)];
        let mut town =
            Town { traffic, buses, walkers: Walkers::new(), director: Director::new(), ticks: 0 };
        (0..WARM_UP).for_each(|_| drop(town.advance()));
        town
    }

    /// Moves everything on by a tick, and gives the incidents that began in it.
    pub fn advance(&mut self) -> Vec<Staged> {
        self.ticks += 1;
        self.traffic.clock = f64::from(self.ticks) * TICK;
        self.traffic.vehicles.iter_mut().for_each(|it| it.orders = Orders::default());
        let mut staged = Vec::new();
        if self.ticks > WARM_UP {
            staged.extend(self.director.direct(&mut self.traffic, &mut self.walkers));
        }
        let others = [self.buses[1].vehicle, self.buses[0].vehicle];
        for (bus, other) in self.buses.iter_mut().zip(others) {
            bus.drive(other, &mut self.traffic, &mut staged);
        }
        self.traffic.advance();
        self.walkers.advance();
        staged
    }

    /// Adds a line for each agent that reports now, to follow [`HEADER`].
    pub fn report(&self, now: Time, lines: &mut String) {
        let (Traffic { ways, vehicles, clock, .. }, time) =
            (&self.traffic, time_to_string(now, TimeForm::Calendar));
        let mut line = |id: &str, kind: &str, pose: Pose, rest: std::fmt::Arguments<'_>| {
            let [lon, lat] = pose.spot.degrees();
            let _ = writeln!(lines, "{id},{time},{kind},{lon},{lat},{rest}");
        };
        let heading = |pose: Pose| (pose.heading() * 10.0).round() % 3600.0 / 10.0;
        for (number, vehicle) in vehicles.iter().enumerate().filter(|it| !it.1.orders.is_silent) {
            let Vehicle { id, kind, speed, accel, length, width, .. } = vehicle;
            let due = self.buses.iter().find(|it| it.vehicle == number).map(|bus| {
                let due = now + Duration::from_seconds(bus.due - clock);
                time_to_string(Time((due.0 - due.0 % 1000) % Duration::DAY.0), TimeForm::Clock)
            });
            let (pose, due) = (vehicle.pose(ways), due.unwrap_or_default());
            let heading = heading(pose);
            line(
                id,
                kind,
                pose,
                format_args!("{speed:.2},{heading},{accel:.2},{length},{width},,,{due}"),
            );
        }
        for ((pose, speed), number) in self.walkers.all(*clock).zip(1..) {
            let (id, heading) = (format!("walker-{number}"), heading(pose));
            line(&id, "pedestrian", pose, format_args!("{speed},{heading},0,0.5,0.5,,,"));
        }
        // Lights change only on whole seconds.
        let is_second = self.ticks.is_multiple_of((1.0 / TICK).round() as u32);
        for way in ways.iter().filter(|_| is_second) {
            let Some(signal) = &way.signal else { continue };
            let (light, remaining) = signal.light(clock.round());
            let state = match light {
                Light::Green => "green",
                Light::Yellow => "yellow",
                Light::Red => "red",
            };
            let end = way.path.pose(way.path.length());
            let post = Pose { spot: end.beside(0.0, -4.0), ..end };
            line(&signal.id, "signal", post, format_args!(",,,,,{state},{remaining},"));
        }
    }
}
