//! Each ready rule for transit and fleets fires once for its incident, and not for a near miss.

use std::fmt::Write;

use serde_json::Value;

use crate::{Outcome, folder_with, wayside};

mod late_buses;
mod trackers;

/// Minutes after 8:00 on a Monday, and metres east and north.
type Waypoint = (f64, f64, f64);

/// It goes straight from each waypoint to the next.
struct Vehicle {
    id: &'static str,
    trip: &'static str,
    path: Vec<Waypoint>,
    seconds_between_reports: usize,
    ignition: &'static str,
}

fn bus(id: &'static str, trip: &'static str, path: &[Waypoint]) -> Vehicle {
    Vehicle { id, trip, path: path.into(), seconds_between_reports: 30, ignition: "on" }
}

fn van(path: &[Waypoint]) -> Vehicle {
    bus("v", "", path)
}

/// On the equator.
fn lon_lat(east: f64, north: f64) -> String {
    format!("{:.8},{:.8}", 10.0 + east / 111_319.5, north / 110_574.3)
}

fn events(vehicles: &[Vehicle]) -> String {
    let mut text = String::from("id,time,lon,lat,speed_mps,trip_id,route_id,start_time,ignition\n");
    for Vehicle { id, trip, path, seconds_between_reports, ignition } in vehicles {
        let [first, last] = [path[0], path[path.len() - 1]].map(|it| (it.0 * 60.0).round() as i64);
        for second in (first..=last).step_by(*seconds_between_reports) {
            let minute = second as f64 / 60.0;
            let leg = path.windows(2).find(|leg| minute <= leg[1].0 + 1e-9).unwrap();
            let (took, east, north) =
                (leg[1].0 - leg[0].0, leg[1].1 - leg[0].1, leg[1].2 - leg[0].2);
            let share = (minute - leg[0].0) / took;
            let place = lon_lat(leg[0].1 + share * east, leg[0].2 + share * north);
            let (time, speed) = (1_772_438_400 + second, east.hypot(north) / took / 60.0);
            writeln!(text, "{id},{time},{place},{speed:.3},{trip},1,08:30:00,{ignition}").unwrap();
        }
    }
    text
}

const STOPS: [(&str, f64, f64); 12] = [
    ("a", 0.0, 0.0),
    ("b", 1000.0, 0.0),
    ("c", 2000.0, 0.0),
    ("d", 3000.0, 0.0),
    ("e", 4000.0, 0.0),
    ("c_across", 2000.0, 20.0),
    ("b_across", 1000.0, 20.0),
    ("north_1", 2000.0, 1000.0),
    ("north_2", 1500.0, 1000.0),
    ("north_3", 1100.0, 500.0),
    ("later_1", 1350.0, 0.0),
    ("later_2", 1700.0, 0.0),
];

/// Each stop with its minute. `lasso` passes two stops long before it serves them.
const TRIPS: [(&str, &str); 7] = [
    ("line", "a 0, b 2, c 4, d 6, e 8"),
    ("shuttle", "a 0, b 2, c 4, d 6, e 8"),
    ("return", "a 0, b 2, c 4, d 6, c_across 8, b_across 10, a 12"),
    ("spur", "a 0, b 2, c 4, b 6, a 8"),
    ("ring", "a 0, b 2, c 4, north_1 6, north_3 8, a 10"),
    ("turn", "a 0, b 2, c 4, c_across 8, b_across 10"),
    ("lasso", "a 0, b 2, c 4, north_1 6, north_2 7, north_3 9, later_1 11, later_2 12, c 13, d 15"),
];

const DECLARATIONS: &str = r#"
    zones stops from "." buffer 50 m  zones routes from "shapes.txt"
    table timetable from "." key trip_id, stop_id, visit  table trips from "trips.txt" key trip_id
    zones places from "town.csv" buffer 500 m  zones speed_limits from "town.csv" buffer 500 m
"#;

fn run(uses: &str, vehicles: &[Vehicle]) -> Outcome {
    let mut stops = String::from("stop_id,stop_lon,stop_lat\n");
    for (id, east, north) in STOPS {
        writeln!(stops, "{id},{}", lon_lat(east, north)).unwrap();
    }
    let mut times = String::from("trip_id,stop_id,arrival_time,stop_sequence\n");
    for (trip, calls) in TRIPS {
        for (stop, minute) in calls.split(", ").map(|call| call.split_once(' ').unwrap()) {
            writeln!(times, "{trip},{stop},8:{minute:0>2}:00,{minute}").unwrap();
        }
    }
    let shapes = format!(
        "shape_id,shape_pt_lon,shape_pt_lat,shape_pt_sequence\nroad,{},1\nroad,{},2\n",
        lon_lat(0.0, 0.0),
        lon_lat(4000.0, 0.0)
    );
    let folder = folder_with([
        ("r", &*format!("{DECLARATIONS} {uses}")),
        ("in.csv", &events(vehicles)),
        ("stops.txt", &stops),
        ("stop_times.txt", &times),
        ("shapes.txt", &shapes),
        ("trips.txt", "trip_id,shape_id\nline,road\nshuttle,road\nreturn,road\nlasso,\n"),
        ("frequencies.txt", "trip_id,start_time,end_time,headway_secs\nshuttle,8:00,20:00,600\n"),
        ("town.csv", &format!("id,lon,lat,limit\ntown,{},50\n", lon_lat(2000.0, 0.0))),
    ]);
    wayside(&folder, &["run", "r", "in.csv"])
}

fn matches(uses: &str, vehicles: &[Vehicle]) -> Vec<Value> {
    let ran = run(uses, vehicles);
    assert_eq!(ran.status, 0, "{uses}: {}", ran.err);
    ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Its vehicles, and a value that the incident's match has.
fn scenario(rule: &str, is_incident: bool) -> (Vec<Vehicle>, &'static str, f64) {
    let pick = |incident: f64, near_miss: f64| if is_incident { incident } else { near_miss };
    let start = (0.0, 0.0, 0.0);
    match rule {
        "punctuality" => {
            let path = [(-10.0, 0.0, 0.0), (1.0, 0.0, 0.0), (4.0, pick(1200.0, 900.0), 0.0)];
            (vec![bus("v", "line", &path)], "delay", 90.0)
        }
        "early_departure" => {
            let leaves = pick(-3.0, -0.5);
            let path = [(-10.0, 0.0, 0.0), (leaves, 0.0, 0.0), (leaves + 8.0, 4000.0, 0.0)];
            (vec![bus("v", "line", &path)], "early_by", 150.0)
        }
        "bunching" => {
            let behind = pick(1.5, 2.5);
            let follower = bus("v", "line", &[(behind, 0.0, 0.0), (behind + 8.0, 4000.0, 0.0)]);
            (vec![bus("b", "line", &[start, (8.0, 4000.0, 0.0)]), follower], "headway", 90.0)
        }
        "off_route" => {
            let aside = pick(300.0, 120.0);
            let path = [start, (2.0, 1000.0, 0.0), (2.5, 1000.0, aside), (6.0, 3000.0, aside)];
            (vec![bus("v", "line", &path)], "off_by", 300.0)
        }
        "visit" => {
            // Half-way through, one position strays out of the zone.
            let stay = [(2.0, 1600.0, 0.0), (2.5, 1400.0, 0.0), (3.0, 1600.0, 0.0)];
            let end = pick(9.0, 3.4);
            let way_in = [start, (1.0, 1400.0, 0.0), (1.5, 1600.0, 0.0)];
            let path = [&way_in[..], &stay, &[(end, 1600.0, 0.0), (end + 1.0, 0.0, 0.0)]].concat();
            (vec![van(&path)], "stay_min", 7.5)
        }
        "idling" => {
            let ignition = if is_incident { "on" } else { "off" };
            let path = [start, (2.0, 1000.0, 0.0), (10.0, 1004.0, 0.0), (12.0, 2000.0, 0.0)];
            (vec![Vehicle { ignition, ..van(&path) }], "idle_min", 7.5)
        }
        "after_hours" => {
            let at = pick(13.0, 11.5) * 60.0;
            let halt = [(at + 5.0, 3000.0, 0.0), (at + 8.0, 3000.0, 0.0)];
            (
                vec![van(&[(at, 0.0, 0.0), halt[0], halt[1], (at + 13.0, 6000.0, 0.0)])],
                "distance_km",
                6.0,
            )
        }
        "speeding" => (vec![van(&[start, (4.0, pick(4000.0, 3600.0), 0.0)])], "top_kmh", 60.0),
        "harsh_driving" => {
            // From 20 m/s, for three seconds.
            let rate = pick(5.0, 3.0);
            let at = |t: f64| (0.5 + t / 60.0, 600.0 + 20.0 * t - rate * t * (t + 1.0) / 2.0, 0.0);
            let path = [start, at(0.0), at(1.0), at(2.0), at(3.0)];
            (vec![Vehicle { seconds_between_reports: 1, ..van(&path) }], "accel_g", -0.51)
        }
        "signal_lost" => {
            let path = [start, (2.0, 1000.0, 0.0), (3.0, pick(1500.0, 1000.0), 0.0)];
            (vec![van(&path), bus("b", "", &[start, (40.0, 0.0, 9000.0)])], "speed_kmh", 30.0)
        }
        "rendezvous" => {
            // In the near miss, the other has been parked there all along.
            let other = [(0.0, pick(4000.0, 2040.0), 0.0), (5.0, 2040.0, 0.0), (40.0, 2040.0, 0.0)];
            let ours = van(&[start, (4.0, 2000.0, 0.0), (40.0, 2000.0, 0.0)]);
            (vec![ours, bus("b", "", &other)], "apart", 40.0)
        }
        "daily_distance" => {
            let far = pick(5000.0, 10.0);
            (
                vec![van(&[start, (10.0, far, 0.0), (11.0, far + 15.0, 0.0), (12.0, far, 0.0)])],
                "distance_km",
                5.0,
            )
        }
        other => panic!("{other} has no scenario"),
    }
}

fn names() -> Vec<String> {
    let listed =
        ["transit", "fleets"].map(|heading| wayside(".", &["library", heading]).out).concat();
    listed.lines().map(|line| line.split(' ').next().unwrap().into()).collect()
}

#[test]
fn every_rule_fires_once_and_not_for_a_near_miss() {
    assert_eq!(names().len(), 12);
    for name in names() {
        let (vehicles, value, wanted) = scenario(&name, true);
        let shown = wayside(".", &["library", &name]).out;
        assert!(shown.lines().nth(1).unwrap().starts_with("# Needs"), "{name}");
        for rules in [format!("use {name}"), shown] {
            let found = matches(&rules, &vehicles);
            assert_eq!(found.len(), 1, "{name}: {found:?}");
            let found = found[0]["values"][value].as_f64().unwrap();
            assert!((found / wanted - 1.0).abs() < 0.02, "{name} has {value} = {found}");
        }
        let found = matches(&format!("use {name}"), &scenario(&name, false).0);
        assert!(found.is_empty(), "{name}: {found:?}");
    }
}

#[test]
fn the_library_is_listed_under_headings() {
    let listed = wayside(".", &["library"]).out;
    let headings: Vec<&str> = listed.lines().filter(|line| line.ends_with(':')).collect();
    assert_eq!(headings, ["V2X:", "Transit:", "Fleets:"]);
    assert_eq!(listed.lines().filter(|line| line.contains("  ")).count(), 21 + 12);
}

/// Each stop, and its delay in whole minutes.
fn arrivals(vehicle: Vehicle) -> String {
    let arrival = |it: &Value| {
        let minutes = (it["values"]["delay"].as_f64().unwrap() / 60.0).round() as i64;
        format!("{} {minutes}", it["subjects"]["z"].as_str().unwrap())
    };
    Vec::from_iter(matches("use punctuality", &[vehicle]).iter().map(arrival)).join(", ")
}

#[test]
fn a_later_stop_of_a_loop_is_no_arrival_until_its_turn() {
    let out = [(-5.0, 0.0, 0.0), (0.0, 0.0, 0.0), (4.0, 2000.0, 0.0)];
    let round = [(6.0, 2000.0, 1000.0), (7.0, 1500.0, 1000.0), (9.0, 1100.0, 500.0)];
    let again = [(10.5, 1100.0, 0.0), (13.0, 2000.0, 0.0), (15.0, 3000.0, 0.0)];
    for seconds_between_reports in [1, 30] {
        let path = [out, round, again].concat();
        assert_eq!(
            arrivals(Vehicle { seconds_between_reports, ..bus("v", "lasso", &path) }),
            "b 0, c 0, north_1 0, north_2 0, north_3 0, later_1 0, later_2 0, c 0, d 0"
        );
    }
}

#[test]
fn a_stop_across_the_road_is_served_on_the_way_back() {
    let path = [(-9.0, 0.0, 0.0), (1.0, 0.0, 0.0), (7.0, 3000.0, 0.0), (13.0, 0.0, 0.0)];
    let wanted = "b 1, c 1, d 1, c_across 1, b_across 1, a 1";
    assert_eq!(arrivals(bus("v", "return", &path)), wanted);
}

#[test]
fn the_way_to_the_first_stop_and_a_wait_there_are_not_early() {
    // It comes from the far end, and waits in a bay beside the stop.
    let before = [(-20.0, 4000.0, 0.0), (-12.0, 0.0, 0.0), (-11.0, 0.0, 0.0), (-10.0, 150.0, 0.0)];
    let path = [&before[..], &[(0.3, 150.0, 0.0), (8.0, 4000.0, 0.0)]].concat();
    assert_eq!(arrivals(bus("v", "line", &path)), "b 0, c 0, d 0, e 0");
    assert_eq!(run("use early_departure", &[bus("v", "line", &path)]).out, "");
}

#[test]
fn several_stops_between_two_reports_each_have_an_arrival() {
    let fast = bus("v", "line", &[(-4.0, 0.0, 0.0), (0.0, 0.0, 0.0), (8.0, 4400.0, 0.0)]);
    assert_eq!(arrivals(Vehicle { seconds_between_reports: 240, ..fast }), "b 0, c 0, d -1, e -1");
}

#[test]
fn a_trip_on_a_headway_counts_from_its_own_start() {
    let path = [(28.0, 0.0, 0.0), (32.0, 0.0, 0.0), (36.0, 2000.0, 0.0)];
    assert_eq!(arrivals(bus("v", "shuttle", &path)), "b 2, c 2");
}

#[test]
fn on_time_lies_between_the_two_thresholds() {
    let on_time = |settings: &str| {
        let vehicles = scenario("punctuality", true).0;
        matches(&format!("use punctuality with {settings}"), &vehicles)[0]["values"]["on_time"]
            .as_f64()
    };
    let found = ["late = 95 s", "late = 85 s", "early = -85 s", "early = -95 s"].map(on_time);
    assert_eq!(found, [1.0, 0.0, 1.0, 0.0].map(Some));
}

#[test]
fn buses_that_leapfrog_are_one_bunch_and_those_that_meet_are_none() {
    let steady = || bus("b", "line", &[(0.0, 0.0, 0.0), (8.0, 4000.0, 0.0)]);
    let passing = bus("v", "line", &[(1.0, 0.0, 0.0), (5.5, 2600.0, 0.0), (7.0, 4000.0, 0.0)]);
    assert_eq!(matches("use bunching", &[steady(), passing]).len(), 1);
    let oncoming = bus("v", "line", &[(0.0, 4000.0, 0.0), (8.0, 0.0, 0.0)]);
    assert_eq!(matches("use bunching with gap = 5 min", &[steady(), oncoming]).len(), 0);
}

#[test]
fn the_way_from_and_to_the_depot_is_not_off_route() {
    let path = [(-9.0, 0.0, 3000.0), (0.0, 0.0, 0.0), (8.0, 4000.0, 0.0), (20.0, 0.0, 3000.0)];
    assert_eq!(matches("use off_route", &[bus("v", "line", &path)]).len(), 0);
}

#[test]
fn traffic_that_stands_at_every_report_is_not_idling() {
    let hop =
        |it: i32| [0.0, 0.2].map(|wait| (f64::from(it) / 2.0 - wait, f64::from(it) * 60.0, 0.0));
    let path: Vec<Waypoint> = (0..30).flat_map(|it| hop(it).into_iter().rev()).skip(1).collect();
    assert_eq!(matches("use idling", &[van(&path)]).len(), 0);
    assert_eq!(matches("use idling with drift = 70 m", &[van(&path)]).len(), 1);
}

#[test]
fn a_place_can_be_excused() {
    for name in ["rendezvous", "signal_lost"] {
        let uses = format!("use {name} with is_excused = distance(places) < 100 m");
        assert_eq!(matches(&uses, &scenario(name, true).0).len(), 0, "{name}");
    }
}

#[test]
fn a_timetable_in_another_zone_or_with_too_short_a_key_warns() {
    let feed = crate::repository().join("examples/transit/feed").display().to_string();
    let rules =
        format!("table t from {feed:?} key trip_id rule r each v when v(t[trip_id].call = 1)");
    let warnings = wayside(folder_with([("r", &*rules)]), &["check", "r"]).err;
    assert!(warnings.contains("add `set timezone = \"America/Chicago\"`"), "{warnings}");
    assert!(warnings.contains("`key trip_id, stop_id, visit`"), "{warnings}");
}
