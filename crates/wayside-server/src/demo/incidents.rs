//! Stages incidents, by giving orders to vehicles that happen to be in the right place.
//!
//! Nothing here tells the engine. It sees only the events.

use super::casting;
use super::plan::{MARKET_STREET, SCHOOL_ZONE};
use super::roads::{LANES, lanes_of};
use super::traffic::{FIRM, Traffic};
use super::walkers::Walkers;

/// The least seconds between any two incidents, and between two of a kind.
const PAUSE: f64 = 5.0;
const REST: f64 = 55.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Incident {
    HardBraking,
    RedLight,
    PedestrianAtRisk,
    NearCollision,
    Overtaking,
    SpeedingBySchool,
    Racing,
    LostSignal,
    LateBus,
    BusOvertaken,
}

/// What a test expects the rules to find.
#[cfg_attr(not(test), expect(dead_code))]
#[derive(Debug)]
pub struct Staged {
    pub incident: Incident,
    pub agent: String,
    pub at: f64,
}

/// An incident under way.
pub struct Scene {
    incident: Incident,
    lead: usize,
    /// The lead again, in a scene for one.
    second: usize,
    began: f64,
}

pub struct Director {
    /// With when each was last staged, the longest ago first.
    turns: Vec<(Incident, f64)>,
    scenes: Vec<Scene>,
}

impl Director {
    pub fn new() -> Director {
        use Incident::*;
        let turns = [
            HardBraking,
            RedLight,
            PedestrianAtRisk,
            NearCollision,
            Overtaking,
            SpeedingBySchool,
            Racing,
            LostSignal,
        ];
        Director { turns: turns.map(|it| (it, f64::MIN)).into(), scenes: Vec::new() }
    }

    pub fn direct(&mut self, traffic: &mut Traffic, walkers: &mut Walkers) -> Option<Staged> {
        let staged = self.begin_one(traffic, walkers);
        self.scenes.retain(|scene| scene.play(traffic, walkers));
        staged
    }

    fn begin_one(&mut self, traffic: &mut Traffic, walkers: &mut Walkers) -> Option<Staged> {
        let clock = traffic.clock;
        self.turns.last().filter(|latest| clock > latest.1 + PAUSE)?;
        let is_busy = |it| self.scenes.iter().any(|scene| [scene.lead, scene.second].contains(&it));
        let idle = (0..traffic.vehicles.len()).filter(|number| {
            let vehicle = &traffic.vehicles[*number];
            vehicle.kind != "bus" && vehicle.way < LANES && !is_busy(*number)
        });
        let idle = Vec::from_iter(idle);
        let mut rested = self.turns.iter().enumerate().filter(|it| clock > it.1.1 + REST);
        let (turn, (lead, second)) = rested
            .find_map(|(turn, it)| Some((turn, casting::cast(it.0, &idle, traffic, walkers)?)))?;
        let (incident, _) = self.turns.remove(turn);
        self.turns.push((incident, clock));
        self.scenes.push(Scene { incident, lead, second, began: clock });
        Some(Staged { incident, agent: traffic.vehicles[lead].id.clone(), at: clock })
    }
}

impl Scene {
    /// Gives this tick's orders, and tells whether the scene goes on.
    fn play(&self, traffic: &mut Traffic, walkers: &Walkers) -> bool {
        let (age, lead) = (traffic.clock - self.began, &mut traffic.vehicles[self.lead]);
        match self.incident {
            Incident::HardBraking => {
                lead.orders.braking = Some(6.5);
                lead.speed > 3.0
            }
            Incident::RedLight => {
                lead.orders.keeps_pass = true;
                lead.way < LANES
            }
            Incident::SpeedingBySchool => {
                lead.orders.speed = Some(14.5);
                lead.along < SCHOOL_ZONE.1 - 20.0
            }
            Incident::Racing => {
                lead.orders.speed = Some(22.0);
                lead.speed < 20.5 && age < 12.0
            }
            Incident::LostSignal => {
                lead.orders.is_silent = true;
                age < 15.0
            }
            Incident::PedestrianAtRisk => self.brake_for_walker(age, traffic, walkers),
            Incident::Overtaking => self.overtake(traffic),
            Incident::NearCollision => self.nearly_collide(traffic),
            Incident::LateBus | Incident::BusOvertaken => false,
        }
    }

    fn brake_for_walker(&self, age: f64, traffic: &mut Traffic, walkers: &Walkers) -> bool {
        for lane in lanes_of(MARKET_STREET) {
            let mark = casting::crossing_on(lane, traffic, walkers);
            for number in Vec::from_iter(traffic.on(lane, 0.0, mark)) {
                let is_unaware = number == self.lead && age < 0.7;
                let vehicle = &mut traffic.vehicles[number];
                vehicle.orders.halt = (!is_unaware).then_some(mark - vehicle.length / 2.0 - 2.0);
            }
        }
        walkers.crossed.is_some()
    }

    fn overtake(&self, traffic: &mut Traffic) -> bool {
        let dawdler = &mut traffic.vehicles[self.second];
        dawdler.orders.speed = Some(5.0);
        let (mark, pace) = (dawdler.along, dawdler.speed);
        let lead = &mut traffic.vehicles[self.lead];
        (lead.orders.speed, lead.orders.passing) = (Some(14.0), Some(self.second));
        // As soon as it steers out, the other is no longer in front, so it must be gaining by then.
        lead.is_out = lead.speed > pace + 2.5 && (-30.0..9.0).contains(&(lead.along - mark));
        lead.along < mark || lead.shift > 0.0
    }

    /// Each keeps as far from where their paths cross as the other, until the lead brakes.
    fn nearly_collide(&self, traffic: &mut Traffic) -> bool {
        let pair = [self.lead, self.second];
        let Some([near, other]) = casting::to_meeting(pair, traffic) else { return false };
        for (number, behind_by) in pair.into_iter().zip([near - other, other - near]) {
            let orders = &mut traffic.vehicles[number].orders;
            orders.keeps_pass = true;
            if near > 17.0 {
                orders.speed = Some((8.2 + 0.3 * behind_by).clamp(3.0, 9.5));
            } else if number == self.lead {
                orders.braking = Some(FIRM);
            }
        }
        other > -6.0
    }
}
