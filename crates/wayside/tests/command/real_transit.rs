//! Real GTFS feeds and timetables, and the punctuality of a day of Austin's buses.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;

use serde_json::Value;
use wayside_io::{read_table, read_zones};

use crate::{folder_with, repository, wayside};

const AUSTIN_TIMES: &str = "gtfs/austin/schedule_20160821_20170121.csv.gz";
const AUSTIN_STOPS: &str = "gtfs/austin/stops_20160821_20170121.csv.gz";
const AUSTIN_DAY: &str = "gps/austin_capmetro_2016-12-16.csv";

fn data(name: &str) -> PathBuf {
    repository().join("../shared/data").join(name)
}

fn zones(name: &str) -> usize {
    read_zones(&data(name)).unwrap().features.len()
}

#[test]
#[ignore = "needs ../shared"]
fn every_feed_has_its_known_counts() {
    let feeds = [
        ("gtfs/wmata_5A", [372, 2046, 7, 7795], 0, "America/New_York"),
        ("gtfs/raba.zip", [282, 7346, 375, 10_597], 0, "America/Los_Angeles"),
        ("gtfs/bullrunner-gtfs.zip", [15, 473, 125, 1522], 473, "America/New_York"),
    ];
    for (feed, counts, on_headways, timezone) in feeds {
        let table = |name: &str| read_table(&data(feed).join(name)).unwrap();
        let (times, points) = (read_table(&data(feed)).unwrap(), table("shapes.txt"));
        let stops = zones(&format!("{feed}/stops.txt"));
        assert_eq!([table("trips.txt").height(), times.height(), stops, points.height()], counts);
        assert!((1..=stops).contains(&zones(feed)));
        let shapes = points.column("shape_id").unwrap().values.len();
        assert_eq!(zones(&format!("{feed}/shapes.txt")), shapes);

        let filled = |name: &str| {
            let column = times.column(name).unwrap();
            (0..times.height()).filter(|&row| !column.cell(row).is_empty()).count()
        };
        assert_eq!(filled("route_id"), times.height());
        assert_eq!(
            [filled("arrival"), filled("arrival_offset")],
            [counts[1] - on_headways, on_headways],
            "{feed}"
        );
        assert_eq!(times.timezone.as_deref(), Some(timezone));
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_flattened_timetables_have_their_known_counts() {
    let times = read_table(&data(AUSTIN_TIMES)).unwrap();
    let count = |name: &str, is_counted: fn(&str) -> bool| {
        let column = times.column(name).unwrap();
        (0..times.height()).filter(|&row| is_counted(column.cell(row))).count()
    };
    assert_eq!((times.height(), zones(AUSTIN_STOPS)), (413_117, 2657));
    assert_eq!(count("is_first", |cell| cell == "true"), 14_637);
    assert_eq!(count("arrival", |cell| cell >= "24"), 12_713);

    let older = read_table(&data("gtfs/austin/schedule_20140824_20150606.csv.gz")).unwrap();
    assert_eq!(
        (older.height(), zones("gtfs/austin/stops_20140824_20150606.csv.gz")),
        (693_633, 2686)
    );
    assert!(older.column("visit").is_some() && older.warnings.is_empty());
}

fn run(rules: &str, input: &str, flags: &[&str]) -> Vec<Value> {
    let input = data(input);
    let arguments = [&["run", "r", input.to_str().unwrap()], flags].concat();
    let ran = wayside(folder_with([("r", rules)]), &arguments);
    assert!(ran.status == 0 && !ran.err.contains("warning"), "{}", ran.err);
    ran.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The rows under the header. No column that is read here is quoted.
fn rows(name: &str) -> Vec<Vec<String>> {
    let (bytes, mut text) = (std::fs::read(data(name)).unwrap(), String::new());
    match name.ends_with(".gz") {
        true => flate2::read::GzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap(),
        false => (&bytes[..]).read_to_string(&mut text).unwrap(),
    };
    text.lines().skip(1).map(|line| line.split(',').map(String::from).collect()).collect()
}

fn seconds(clock: &str) -> f64 {
    clock.split(':').fold(0.0, |sum, part| 60.0 * sum + part.parse::<f64>().unwrap())
}

/// East and north, on a plane that fits Austin.
fn metres(lat: &str, lon: &str) -> [f64; 2] {
    [lon.parse::<f64>().unwrap() * 96_230.0, lat.parse::<f64>().unwrap() * 110_857.0]
}

/// When the track is nearest the stop, if one step comes close and no other comes near.
fn only_pass(track: &[(f64, [f64; 2])], stop: [f64; 2]) -> Option<f64> {
    let pass = |step: &[(f64, [f64; 2])]| {
        let ((left, from), (came, to)) = (step[0], step[1]);
        let [way, aim] = [to, stop].map(|it| [it[0] - from[0], it[1] - from[1]]);
        let along = (way[0] * aim[0] + way[1] * aim[1]) / (way[0] * way[0] + way[1] * way[1]);
        let share = if along.is_nan() { 0.0 } else { along.clamp(0.0, 1.0) };
        let miss = (aim[0] - share * way[0]).hypot(aim[1] - share * way[1]);
        (miss < 60.0).then_some((miss, left + share * (came - left), came - left))
    };
    match track.windows(2).filter_map(pass).collect::<Vec<_>>()[..] {
        [(miss, time, took)] if miss < 40.0 && took <= 300.0 => Some(time),
        _ => None,
    }
}

/// By vehicle, trip and stop, where that is beyond doubt: the trip calls there once, and one step
/// of the vehicle passes it. This uses nothing of the product.
fn plain_delays() -> HashMap<[String; 3], f64> {
    let place =
        |row: Vec<String>| (row[0].clone(), metres(&row[row.len() - 2], &row[row.len() - 1]));
    let stops: HashMap<String, [f64; 2]> = rows(AUSTIN_STOPS).into_iter().map(place).collect();
    let mut trips: HashMap<String, Vec<(String, f64)>> = HashMap::new();
    for row in rows(AUSTIN_TIMES) {
        trips.entry(row[0].clone()).or_default().push((row[2].clone(), seconds(&row[1])));
    }
    let mut tracks: HashMap<[String; 2], Vec<(f64, [f64; 2])>> = HashMap::new();
    for row in rows(AUSTIN_DAY) {
        let fix = (seconds(&row[1][11..19]), metres(&row[5], &row[6]));
        tracks.entry([row[0].clone(), row[4].clone()]).or_default().push(fix);
    }
    let mut delays = HashMap::new();
    for ([vehicle, trip], mut track) in tracks {
        track.sort_by(|a, b| a.0.total_cmp(&b.0));
        let Some(calls) = trips.get(&trip) else { continue };
        for (stop, due) in &calls[1..] {
            let is_single = calls.iter().filter(|call| call.0 == *stop).count() == 1;
            if let Some(time) = only_pass(&track, stops[stop]).filter(|_| is_single) {
                let delay = (time - due + 43_200.0).rem_euclid(86_400.0) - 43_200.0;
                delays.insert([vehicle.clone(), trip.clone(), stop.clone()], delay);
            }
        }
    }
    delays
}

#[test]
#[ignore = "needs ../shared"]
fn the_delays_of_a_day_agree_with_a_plain_calculation() {
    let rules = format!(
        "set timezone = \"America/Chicago\" zones stops from {:?} buffer 50 m
         table timetable from {:?} key trip_id, stop_id, visit use punctuality",
        data(AUSTIN_STOPS),
        data(AUSTIN_TIMES)
    );
    let (arrivals, plain) = (run(&rules, AUSTIN_DAY, &[]), plain_delays());
    let difference = |arrival: &Value| {
        let subject = |name: &str| arrival["subjects"][name].as_str().unwrap().to_string();
        let key = [subject("v"), arrival["values"]["trip"].to_string(), subject("z")];
        Some((arrival["values"]["delay"].as_f64().unwrap() - plain.get(&key)?).abs())
    };
    let differences: Vec<f64> = arrivals.iter().filter_map(difference).collect();
    let agreeing = differences.iter().filter(|it| **it < 1.0).count();
    let counts = [arrivals.len(), plain.len(), differences.len(), agreeing];
    println!("arrivals, plain delays, in both, within a second: {counts:?}");
    assert!(plain.len() > 10_000 && differences.len() * 100 > plain.len() * 90, "{counts:?}");
    assert_eq!(agreeing, differences.len());
}

#[test]
#[ignore = "needs ../shared"]
fn a_run_to_the_airport_has_its_arrivals_and_its_detour() {
    let feed = data("gtfs/wmata_5A");
    let rules = format!(
        "set timezone = \"America/New_York\" zones stops from {feed:?} buffer 50 m
         zones routes from {:?} table trips from {:?} key trip_id
         table timetable from {feed:?} key trip_id, stop_id, visit
         let run = \"868590120\" use punctuality with trip = run use off_route with trip = run",
        feed.join("shapes.txt"),
        feed.join("trips.txt")
    );
    let found = run(&rules, "gps/wmata_5A_8062.csv", &["--input-timezone", "America/New_York"]);
    // It comes no nearer than 50 m to the stop in Rosslyn.
    let zones: Vec<&Value> = found.iter().map(|it| &it["subjects"]["z"]).collect();
    assert_eq!(zones, ["4632", "5A:02", "13056", "13060", "14253"]);
    // It is first within 50 m of the terminal at 11:45:00, and is due at 11:47:16.
    assert_eq!(found[4]["values"]["delay"].as_f64(), Some(-136.0));
}

#[test]
#[ignore = "needs ../shared"]
fn the_alerts_do_not_flood() {
    let rules = format!(
        "zones stops from {:?} buffer 50 m use bunching use harsh_driving",
        data(AUSTIN_STOPS)
    );
    let found = run(&rules, AUSTIN_DAY, &[]);
    assert!(found.iter().all(|it| it["rule"] == "bunching"));
    assert_eq!(found.len(), 8);
    let harbour = data("gps/NYHarbor_2020_06_30_first_hour.csv");
    let folder = folder_with([("r", "use rendezvous use signal_lost")]);
    let counts = wayside(folder, &["run", "r", harbour.to_str().unwrap(), "--count"]).out;
    assert_eq!(counts, "rendezvous\t1\nsignal_lost\t5\n");
}
