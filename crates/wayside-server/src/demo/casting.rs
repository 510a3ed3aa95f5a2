//! Finds vehicles that can play an incident now, with no danger to anyone else.

use super::buses::lane_of;
use super::incidents::Incident;
use super::plan::{AVENUE, CROSSROADS, MARKET_STREET, SCHOOL_LANE};
use super::roads::{LANES, Light, lanes_of};
use super::traffic::{Traffic, Vehicle};
use super::walkers::Walkers;

/// The lead and the second of the scene, from among the `idle`. They are set on their way.
pub fn cast(
    incident: Incident,
    idle: &[usize],
    traffic: &mut Traffic,
    walkers: &mut Walkers,
) -> Option<(usize, usize)> {
    let alone = |suits: &dyn Fn(&Vehicle) -> bool| {
        idle.iter().find(|it| suits(&traffic.vehicles[**it])).map(|it| (*it, *it))
    };
    let is_clear =
        |it: &Vehicle, from, to| traffic.on(it.way, it.along + from, it.along + to).count() == 1;
    let is_cruising =
        |it: &Vehicle| it.speed > 10.0 && it.along > 45.0 && it.to_line(&traffic.ways) > 90.0;
    let is_on_avenue = |it: &Vehicle| AVENUE.contains(&(it.way / 2));
    match incident {
        Incident::HardBraking => alone(&|it| is_cruising(it) && is_clear(it, -45.0, 10.0)),
        Incident::LostSignal => alone(&|it| is_cruising(it) && it.kind == "van"),
        Incident::SpeedingBySchool => {
            alone(&|it| it.way / 2 == SCHOOL_LANE && it.along < 60.0 && is_clear(it, -1.0, 190.0))
        }
        Incident::Racing => {
            alone(&|it| is_on_avenue(it) && it.along < 50.0 && it.speed > 9.0 && traffic.leads(it))
        }
        Incident::RedLight => {
            let (lead, _) = alone(&|it| can_run_the_light(it, traffic))?;
            traffic.vehicles[lead].pass = Some(traffic.vehicles[lead].next);
            Some((lead, lead))
        }
        Incident::PedestrianAtRisk => {
            let scene = alone(&|it| can_endanger(it, traffic, walkers))?;
            walkers.crossed = Some(0.0);
            Some(scene)
        }
        Incident::Overtaking => pairs(idle).find(|(lead, second)| {
            let (lead, second) = (&traffic.vehicles[*lead], &traffic.vehicles[*second]);
            is_on_avenue(lead) && can_overtake(lead, second, traffic)
        }),
        Incident::NearCollision => {
            pairs(idle).find(|it| set_on_collision_course([it.0, it.1], traffic))
        }
        Incident::LateBus | Incident::BusOvertaken => None,
    }
}

fn pairs(idle: &[usize]) -> impl Iterator<Item = (usize, usize)> {
    idle.iter().flat_map(|lead| idle.iter().map(|second| (*lead, *second)))
}

/// Whether it can be past and back in lane before it must slow for the junction or its queue.
fn can_overtake(lead: &Vehicle, dawdler: &Vehicle, traffic: &Traffic) -> bool {
    let (lane, gap) = (lead.way, dawdler.along - lead.along);
    let queue = || 8.0 * traffic.on(lane, dawdler.along, f64::MAX).count() as f64;
    lane == dawdler.way
        // A dawdler there would upset the buses' timetable.
        && lane != lane_of(0)
        && (18.0..70.0).contains(&gap)
        && lead.speed > 6.0
        && dawdler.speed > 6.0
        && traffic.on(lane, lead.along, dawdler.along + 35.0).count() == 1
        && dawdler.to_line(&traffic.ways) > 140.0 + gap / 2.0 + queue()
}

fn can_run_the_light(vehicle: &Vehicle, traffic: &Traffic) -> bool {
    let light = traffic.ways[vehicle.way].signal.as_ref().map(|it| it.light(traffic.clock));
    light.is_some_and(|(light, remaining)| light == Light::Red && remaining > 9.0)
        && (15.0..45.0).contains(&vehicle.to_line(&traffic.ways))
        && vehicle.speed > 7.0
        && traffic.leads(vehicle)
        && traffic.is_free(vehicle.next)
}

/// How far along a lane of Market Street, which is straight, its crossing is.
pub fn crossing_on(lane: usize, traffic: &Traffic, walkers: &Walkers) -> f64 {
    traffic.ways[lane].path.pose(0.0).spot.distance(walkers.crossing.spot)
}

fn can_endanger(vehicle: &Vehicle, traffic: &Traffic, walkers: &Walkers) -> bool {
    let lanes = lanes_of(MARKET_STREET);
    let mark = |lane| crossing_on(lane, traffic, walkers);
    let near = |lane| traffic.on(lane, mark(lane) - 50.0, mark(lane) + 10.0).count();
    let seconds = || (mark(vehicle.way) - vehicle.along - vehicle.length / 2.0) / vehicle.speed;
    vehicle.way == lanes[walkers.side]
        && vehicle.speed > 9.4
        && vehicle.accel > -0.2
        && (2.3..2.55).contains(&seconds())
        && lanes.map(near).iter().sum::<usize>() == 1
}

/// How far each has to go to where the turns of their passes cross.
pub fn to_meeting(pair: [usize; 2], traffic: &Traffic) -> Option<[f64; 2]> {
    let [one, other] = pair.map(|it| &traffic.vehicles[it]);
    let remaining = |vehicle: &Vehicle, across: usize| {
        let (pose, line) = (vehicle.pose(&traffic.ways), traffic.ways[across].path.pose(8.0));
        let (offset, across) = (line.spot - pose.spot, line.facing);
        (offset.0 * across.1 - offset.1 * across.0)
            / (pose.facing.0 * across.1 - pose.facing.1 * across.0)
    };
    Some([remaining(one, other.pass?), remaining(other, one.pass?)])
}

/// Sends both straight on, if they come to an empty crossroads from its side and its front.
fn set_on_collision_course(pair: [usize; 2], traffic: &mut Traffic) -> bool {
    let (ways, [one, other]) = (&traffic.ways, pair.map(|it| &traffic.vehicles[it]));
    let junction = ways[one.way].junction;
    let is_coming = |it: &Vehicle| {
        (50.0..130.0).contains(&it.to_line(ways))
            && it.speed > 6.0
            && it.along > 10.0
            && traffic.leads(it)
    };
    let straight_on = |it: &Vehicle| {
        let bend = |turn: &&usize| (ways[**turn].path.curvature() * 1e3) as u32;
        ways[it.way].next.iter().min_by_key(bend).copied().unwrap_or(it.next)
    };
    let is_expected = |it: &Vehicle| {
        it.way < LANES && it.pass == Some(it.next) && ways[it.way].junction == junction
    };
    if one.way == other.way
        || junction != ways[other.way].junction
        || !CROSSROADS.contains(&junction)
        || !(is_coming(one) && is_coming(other))
        || (one.to_line(ways) - other.to_line(ways)).abs()
            > one.to_line(ways).min(other.to_line(ways)) - 45.0
        || traffic.vehicles.iter().any(is_expected)
    {
        return false;
    }
    let turns = [straight_on(one), straight_on(other)];
    if !ways[turns[0]].conflicts.contains(&turns[1]) {
        return false;
    }
    for (number, turn) in pair.into_iter().zip(turns) {
        (traffic.vehicles[number].next, traffic.vehicles[number].pass) = (turn, Some(turn));
    }
    true
}
