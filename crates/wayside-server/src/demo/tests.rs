use wayside_model::time::Time;
use wayside_runtime::live::{Clock, LiveStream, Subscription, Timing};

use super::incidents::{Incident, Staged};
use super::*;

const MINUTES: f64 = 10.0;

/// The rules that must find it, and within how many seconds.
fn finders(incident: Incident) -> (&'static [&'static str], f64) {
    match incident {
        Incident::HardBraking => (&["hard_braking"], 5.0),
        Incident::RedLight => (&["red_light"], 10.0),
        Incident::PedestrianAtRisk => (&["pedestrian_at_risk"], 5.0),
        Incident::NearCollision => (&["intersection_collision"], 20.0),
        Incident::Overtaking => (&["overtaking"], 20.0),
        Incident::SpeedingBySchool => (&["speeding_by_school"], 15.0),
        Incident::Racing => (&["racing"], 15.0),
        Incident::LostSignal => (&["signal_lost"], 10.0),
        Incident::LateBus => (&["late_bus"], 120.0),
        Incident::BusOvertaken => (&["a_overtakes_b", "b_overtakes_a"], 10.0),
    }
}

#[test]
fn the_engine_finds_each_staged_incident_and_little_else() {
    let (folder, mut town) = (tempfile::tempdir().unwrap(), Town::new(SEED));
    let (home, start) = (folder.path(), Time(1_800_000_000_000));
    let timing = Timing { clock: Clock::Recorded, lateness: Duration::ZERO, ..Timing::default() };
    let mut stream =
        LiveStream::open(&home.join("stream"), home, timing, Time::MIN, start).unwrap();
    let mut uploads = Vec::new();
    for (name, text) in maps::all(&town.traffic.ways) {
        std::fs::write(home.join(name), text).unwrap();
        uploads.push((name.to_string(), name.to_string()));
    }
    let put = |((_, source), number): ((&str, &str), u64)| {
        let it =
            Subscription { number, version: 1, source: source.into(), uploads: uploads.clone() };
        Work::Put(it.compile(home, None).unwrap())
    };
    let (mut work, mut staged) =
        (Vec::from_iter(SUBSCRIPTIONS.into_iter().zip(1..).map(put)), Vec::new());
    let first = town.traffic.clock;
    while town.traffic.clock < 60.0 * MINUTES {
        let mut body = String::from(HEADER);
        for _ in 0..300 {
            staged.extend(town.advance());
            town.report(start + Duration::from_seconds(town.traffic.clock), &mut body);
        }
        work.push(events(body).unwrap());
    }
    stream.commit(work, start + Duration::DAY).unwrap();
    let found = stream.fire(start + Duration::DAY).unwrap().unwrap().matches;
    assert_eq!(Vec::from_iter(stream.subscriptions().filter_map(|it| it.2)), [""; 0]);
    let found =
        Vec::from_iter(found.iter().map(|it| (&*it.rule, (it.at - start).seconds(), &it.subjects)));

    let explains = |it: &Staged, (rule, at, subjects): &(&str, f64, &Vec<wayside_model::Text>)| {
        let (rules, within) = finders(it.incident);
        rules.contains(rule)
            && (-10.0..within).contains(&(at - it.at))
            && subjects.iter().any(|id| *id == it.agent)
    };
    let is_over = |it: &&Staged| it.at + finders(it.incident).1 < town.traffic.clock;
    let missed =
        staged.iter().filter(is_over).filter(|it| !found.iter().any(|one| explains(it, one)));
    let unstaged = found.iter().filter(|one| !staged.iter().any(|it| explains(it, one)));
    // Cars do overtake a bus that stands in its bay.
    let unstaged = unstaged
        .filter(|it| !(it.0 == "overtaking" && it.2.iter().any(|id| id.starts_with("Bus"))));
    let (missed, unstaged) = (Vec::from_iter(missed), Vec::from_iter(unstaged));
    assert!(missed.is_empty() && unstaged.is_empty(), "missed {missed:?}\nunstaged {unstaged:?}");

    let kinds = std::collections::BTreeSet::from_iter(staged.iter().map(|it| it.incident as u8));
    assert_eq!(kinds.len(), 10, "{staged:?}");
    let overtakings = staged.iter().filter(|it| it.incident == Incident::Overtaking);
    assert!(overtakings.count() >= 3, "{staged:?}");
    assert!(found[0].1 < first + 5.0 && (40..200).contains(&found.len()), "{found:?}");
}

#[test]
fn drivers_seldom_brake_and_speed_up_by_turns() {
    let mut town = Town::new(SEED);
    let accels = Vec::from_iter((0..600).map(|_| {
        town.advance();
        Vec::from_iter(town.traffic.vehicles.iter().map(|it| it.accel))
    }));
    let jolts = accels.windows(3).flat_map(|ticks| {
        let is_jolt = |it: &usize| ticks[0][*it].min(ticks[2][*it]) > 1.0 && ticks[1][*it] < -1.0;
        (0..ticks[0].len()).filter(is_jolt)
    });
    let jolts = jolts.count();
    assert!(jolts < 10, "{jolts}");
}
