//! The V2X samples, against the counts that were recorded with them.

use std::collections::BTreeSet;

use serde_json::json;

use crate::{Outcome, folder_with, repository, wayside};

const RECEIVED: &str = "--received=2026-03-01T08:00:00Z";
const REPLAY: &str = "ApproachAndStopAtLine-through.csv";

fn sample(name: &str) -> String {
    repository().join("../shared/data/v2x").join(name).to_str().unwrap().into()
}

fn run(rules: &str, input: &str, arguments: &[&str]) -> Outcome {
    let folder = folder_with([("r", rules), ("input", input)]);
    wayside(folder, &[&["run", "r", "--format=csv"], arguments].concat())
}

/// The numbers of records, of events without the exact repeats, and of agents.
fn counts(input: &str, arguments: &[&str]) -> [u64; 3] {
    let arguments = [&["inspect", "--format=json"], arguments].concat();
    let ran = wayside(folder_with([("input", input)]), &arguments);
    assert_eq!(ran.status, 0, "{}", ran.err);
    let report: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    ["records", "events", "agents"].map(|name| report[name].as_u64().unwrap())
}

/// Each line of the replay gives its offset in milliseconds. It begins 10 s before a new year.
fn replay() -> String {
    let fill = |line: &str| {
        let time = 50_000 + line.split(',').nth(1).unwrap().parse::<u32>().unwrap();
        let (minute, start) =
            if time < 60_000 { (525_599, "2025-12-31T23:59") } else { (0, "2026-01-01T00:00") };
        let seconds = f64::from(time % 60_000) / 1000.0;
        line.replace("@ISO_DATE_TIME@", &format!("{start}:{seconds:06.3}Z"))
            .replace("\"@MINUTE_OF_YEAR@\"", &minute.to_string())
            .replace("\"@MILLI_OF_MINUTE@\"", &(time % 60_000).to_string())
            .replace("@TEMP_ID@", "0A0B0C0D")
    };
    std::fs::read_to_string(sample(REPLAY)).unwrap().split_inclusive('\n').map(fill).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn every_file_of_events_gives_its_counts() {
    for (name, flag, expected) in [
        ("bsmLogDuringEvent.json", None, [222, 222, 2]),
        ("j2735.MessageFrame.128.bsms.uper", Some(RECEIVED), [128, 64, 2]),
        ("j2735.MessageFrame.128.bsms.xer", Some(RECEIVED), [128, 64, 2]),
        ("ode_valid.bsm.json", None, [1; 3]),
        ("vanetza_out_cam.json", None, [1; 3]),
        // One message of six signal groups.
        ("ode_valid.spat.json", None, [6; 3]),
        ("SPAT1_MF.hex", Some(RECEIVED), [6; 3]),
        ("SPAT_MF.xml", Some(RECEIVED), [6; 3]),
    ] {
        let path = sample(name);
        let arguments: Vec<&str> = [path.as_str()].into_iter().chain(flag).collect();
        assert_eq!(counts("", &arguments), expected, "{name}");
    }
    assert_eq!(counts(&replay(), &["input"]), [253 + 315 * 8, 253 + 315 * 8, 1 + 8]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_log_is_dated_by_when_it_was_made() {
    let ran = run("rule all each v when v()", "", &[&sample("bsmLogDuringEvent.json")]);
    let seconds: BTreeSet<&str> =
        ran.out.lines().skip(1).map(|line| &line.split(',').nth(2).unwrap()[..19]).collect();
    let span = [seconds.first(), seconds.last()].map(|it| *it.unwrap());
    assert_eq!(span, ["2018-05-01T16:04:10", "2018-05-01T16:04:23"]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_maps_give_their_stop_lines() {
    for (name, lanes) in [("ode_valid.map.json", 17), (REPLAY, 14)] {
        let rules = format!(
            "zones lines from {:?} rule near each v, z: lines when v(distance(z) < 50 km)",
            sample(name)
        );
        let ran = run(&rules, "id,time,lon,lat\na,0,-105.09,39.6\n", &["input", "--count"]);
        assert_eq!(ran.out, format!("near\t{lanes}\n"), "{name}: {}", ran.err);
    }
    // Its values are random, and pycrate also finds these lanes, none of them for traffic.
    let rules = format!("zones stop_lines from {:?} use red_light", sample("MAP_MF.hex"));
    let ran = run(&rules, "id,time,lon,lat\na,0,1,1\n", &["input"]);
    assert!(ran.err.contains("`33467:36540` (4 in all)"), "{}", ran.err);
    for name in ["ode_valid.map.json", "MAP_MF.hex"] {
        let ran = run("rule all each v when v()", "", &[&sample(name)]);
        assert!(ran.status == 2 && ran.err.contains("zones stop_lines from"), "{}", ran.err);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_replay_runs_one_red_light() {
    let rules = "zones stop_lines from \"input\" use red_light";
    let ran = run(rules, &replay(), &["input"]);
    let matches: Vec<&str> = ran.out.lines().skip(1).collect();
    assert_eq!((ran.status, matches.len()), (0, 1), "{}", ran.err);
    for part in ["0A0B0C0D", "12101/lane/12", "12101/4"] {
        assert!(matches[0].contains(part), "{}", matches[0]);
    }
    assert!(ran.err.contains("33 MAPs were left out"), "{}", ran.err);
    let green = replay().replace("STOP_AND_REMAIN", "PROTECTED_MOVEMENT_ALLOWED");
    assert_eq!(run(rules, &green, &["input", "--count"]).out, "red_light\t0\n");
}

#[test]
fn the_signal_rules_run_on_one_log() {
    let node = |y| json!({"delta": {"node-XY6": {"x": 0, "y": y}}});
    let map = json!({"messageId": 18, "value": {"MapData": {"intersections": [{
        "id": {"id": 7}, "refPoint": {"lat": 400000000, "long": -1050000000},
        "laneSet": [{"laneID": 1, "nodeList": {"nodes": [node(0), node(-9000)]},
            "laneAttributes": {"directionalUse": "80", "laneType": {"vehicle": "00"}},
            "connectsTo": [{"connectingLane": {"lane": 2}, "signalGroup": 4}]}]}]}}});
    let spat = json!({"messageId": 19, "value": {"SPAT": {"intersections": [{
        "id": {"id": 7}, "timeStamp": 0, "states": [{"signalGroup": 4, "state-time-speed":
            [{"eventState": "stop-And-Remain", "timing": {"minEndTime": 200}}]}]}]}}});
    // Northwards at 15 m/s, from 100 m before the line.
    let bsms = (1..9).map(|second| {
        json!({"messageId": 20, "value": {"BasicSafetyMessage": {"coreData": {
            "id": "0000000A", "secMark": second * 1000, "lat": 399_989_643 + second * 1351,
            "long": -1050000000, "speed": 750, "heading": 0}}}})
    });
    let log: String = [map, spat].into_iter().chain(bsms).map(|it| format!("{it}\n")).collect();
    let rules = "zones stop_lines from \"input\" use red_light use red_light_ahead use green_wave";
    let ran = run(rules, &log, &["input", RECEIVED, "--count"]);
    assert_eq!(ran.out, "red_light\t1\nred_light_ahead\t1\ngreen_wave\t1\n", "{}", ran.err);
}
