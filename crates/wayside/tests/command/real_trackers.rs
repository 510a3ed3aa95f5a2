//! Real feeds, trackers' logs and zones. Counts of fixes in zones were worked out with shapely.

use serde_json::Value;

use crate::{Outcome, folder_with, repository, wayside};

const NEW_YORK: &str = "gtfs-rt/nyc-vehicle-positions.pb.bz2";

fn data(path: &str) -> String {
    repository().join("../shared/data").join(path).display().to_string()
}

fn run(rules: &str, inputs: &[&str], flags: &[&str]) -> Outcome {
    let inputs: Vec<String> = inputs.iter().map(|path| data(path)).collect();
    let inputs: Vec<&str> = inputs.iter().map(String::as_str).collect();
    let ran = wayside(folder_with([("r", rules)]), &[&["run", "r"], &inputs[..], flags].concat());
    assert_eq!(ran.status, 0, "{}", ran.err);
    ran
}

/// How many events meet each condition.
fn counts<const N: usize>(declarations: &str, input: &str, conditions: [&str; N]) -> [u64; N] {
    let rule = |(index, it)| format!("\nrule r{index} each v when v({it})");
    let rules: String = conditions.into_iter().enumerate().map(rule).collect();
    let out = run(&format!("{declarations}{rules}"), &[input], &["--count"]).out;
    let counts = out.lines().map(|line| line.split('\t').nth(1).unwrap().parse().unwrap());
    counts.collect::<Vec<u64>>().try_into().unwrap()
}

fn layer(file: &str, options: &str) -> String {
    format!("zones Z from {:?} {options}", data(&format!("zones/{file}")))
}

#[test]
#[ignore = "needs ../shared"]
fn every_feed_and_log_opens_with_its_counts_and_box() {
    let louisville = [-85.860, 38.121, -85.567, 38.345];
    for (path, events, agents, last, bounds) in [
        (NEW_YORK, 3018, 3018, "2026-01-21T23:58", [-74.247, 40.505, -73.702, 40.933]),
        ("gtfs-rt/louisville-positions.pb.bz2", 78, 78, "2026-04-01T18:5", louisville),
        ("gtfs-rt/louisville-positions.json.gz", 78, 78, "2026-04-01T18:5", louisville),
        (
            "gtfs-rt/raba-vehicle-positions.pb",
            22,
            22,
            "2025-06-08T21:08",
            [-122.393, 40.494, -122.330, 40.610],
        ),
        (
            "gtfs-rt/bullrunner-vehicle-positions",
            10,
            10,
            "2017-09-13T14:52:55Z",
            [-82.418, 28.055, -82.408, 28.069],
        ),
        (
            "gtfs-rt/mbta_2022-07-05_VehiclePositions_enhanced.json.gz",
            683,
            683,
            "2022-07-05T12:35",
            [-71.796, 41.891, -70.721, 42.761],
        ),
        // 1,201 fixes have an RMC, and the last has only its GGA.
        ("nmea/gps.log", 1202, 1, "2014-04-03T09:14", [4.9096, 52.3718, 4.9098, 52.3722]),
        ("nmea/nmea1.log", 1307 - 314, 1, "2017-03-31T11:19", [38.879, 55.070, 38.983, 55.097]),
        ("nmea/plaka.log", 7250, 1, "14:03", [23.327, 59.856, 23.539, 60.085]),
        (
            "gpx/graphhopper_test1.gpx",
            264,
            1,
            "1970-01-01T00:13:16Z",
            [12.338, 51.323, 12.389, 51.378],
        ),
        (
            "mqtt/owntracks_demo-iphone.rec",
            23,
            1,
            "2015-08-24T08:40",
            [10.028, 51.059, 13.603, 52.379],
        ),
    ] {
        assert_eq!(counts("", path, [""]), [events], "{path}");
        let told = wayside(repository(), &["inspect", "--format", "json", &data(path)]).out;
        let told: Value = serde_json::from_str(&told).unwrap();
        assert!(told["agents"] == agents && told["skipped"] == 0, "{told}");
        assert!(told["end"].as_str().unwrap().starts_with(last), "{told}");
        let is_near =
            |side: usize| (told["box"][side].as_f64().unwrap() - bounds[side]).abs() < 6e-4;
        assert!((0..4).all(is_near), "{told}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn what_a_feed_leaves_out_is_missing() {
    assert_eq!(counts("", NEW_YORK, ["trip_id is not missing", "speed >= 0"]), [3008, 0]);
    let redding =
        counts("", "gtfs-rt/raba-vehicle-positions.pb", ["trip_id is not missing", "heading >= 0"]);
    assert_eq!(redding, [1, 2]);
    let boston = "gtfs-rt/mbta_2022-07-05_VehiclePositions_enhanced.json.gz";
    assert_eq!(counts("", boston, ["speed >= 0"]), [57]);
    assert_eq!(counts("", "mqtt/owntracks_demo-iphone.rec", ["accuracy >= 1000"]), [15]);
    let fastest = counts("", "nmea/nmea1.log", ["speed = 152.6 kn", "speed > 152.6 kn"]);
    assert_eq!(fastest, [1, 0]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_snapshot_is_the_same_in_json_and_counts_once_across_files() {
    let rules =
        "rule r each v when v() emit s = speed, h = heading, t = trip_id, c = current_status";
    let files = ["gtfs-rt/louisville-positions.pb.bz2", "gtfs-rt/louisville-positions.json.gz"];
    let [binary, json, both] = [&files[..1], &files[1..], &files].map(|it| run(rules, it, &[]).out);
    assert_eq!(binary.lines().count(), 78);
    assert_eq!([&json, &both], [&binary; 2]);
}

#[test]
#[ignore = "needs ../shared"]
fn every_file_of_zones_has_its_features() {
    for (file, features) in [
        ("austin.geojson", 70),
        ("washington.geojson", 34),
        ("new-york-city-boroughs.geojson", 5),
        ("nyc_congestion_zone_boundary.geojson", 1),
        ("manhattan_bus_segments_epsg2263.geojson", 2071),
        ("shanghai_busline.json", 2),
        ("ne_110m_admin_0_countries.json", 177),
        ("antimeridian_one-hole.json", 1),
    ] {
        let rules =
            format!("{} rule r each v, z: Z when v(distance(z) < 30000 km)", layer(file, ""));
        let folder = folder_with([("r", &*rules), ("in.csv", "id,time,lon,lat\na,0,-74,40.7\n")]);
        let ran = wayside(folder, &["run", "r", "in.csv", "--count"]);
        assert_eq!(ran.out, format!("r\t{features}\n"), "{file}: {}", ran.err);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn zones_hold_the_known_fixes() {
    for (file, options, input, held) in [
        ("austin.geojson", "", "gps/austin_capmetro_2016-12-16.csv", 27_025),
        ("washington.geojson", "", "gps/wmata_gtfsrt_021626.csv", 18_604),
        ("new-york-city-boroughs.geojson", "", NEW_YORK, 2985),
        ("nyc_congestion_zone_boundary.geojson", "", NEW_YORK, 293),
        ("ne_110m_admin_0_countries.json", "", NEW_YORK, 2509),
        ("manhattan_bus_segments_epsg2263.geojson", "buffer 10 m", NEW_YORK, 572),
    ] {
        let declarations = format!("{}\n", layer(file, options));
        assert_eq!(counts(&declarations, input, ["in Z"]), [held], "{file}");
    }
}

#[test]
fn projected_zones_match_degrees_and_their_own_metres() {
    let zones = r#"{"type": "Polygon", "crs": {"type": "name", "properties": {"name": "EPSG:25832"}},
        "coordinates": [[[690990, 5333990], [691010, 5334010], [691010, 5333990], [690990, 5334010]]]}"#;
    let rules = "zones Z from \"z\" rule r each v when v(in Z)";
    for input in [
        "id,time,x,y\na,0,691005,5334000\nb,0,691000,5334005\n",
        "id,time,lon,lat\na,0,11.56712,48.130569\nb,0,11.567055,48.130615\n",
    ] {
        let ran =
            wayside(folder_with([("r", rules), ("z", zones), ("in", input)]), &["run", "r", "in"]);
        assert!(ran.out.lines().count() == 1 && ran.out.contains(r#""v":"a""#), "{}", ran.out);
        assert!(ran.err.contains("these zones have edges that cross: `1`"), "{}", ran.err);
    }
}
