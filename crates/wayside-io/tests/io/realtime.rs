//! GTFS-Realtime, as protobuf and as JSON.

use std::io::Write;
use std::sync::Arc;

use prost::encoding::encode_varint;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_io::{Input, Pace};
use wayside_model::schema::Measure;

use crate::common::*;

/// 2026-03-01T08:00:00Z
const EIGHT: u64 = 1_772_352_000;

fn varint(number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_varint(number, &mut bytes);
    bytes
}

fn whole(tag: u64, number: u64) -> Vec<u8> {
    [varint(tag << 3), varint(number)].concat()
}

fn float(tag: u64, number: f32) -> Vec<u8> {
    [varint(tag << 3 | 5), number.to_le_bytes().into()].concat()
}

fn text(tag: u64, content: impl AsRef<[u8]>) -> Vec<u8> {
    let content = content.as_ref();
    [varint(tag << 3 | 2), varint(content.len() as u64), content.into()].concat()
}

fn message(tag: u64, fields: &[Vec<u8>]) -> Vec<u8> {
    text(tag, fields.concat())
}

fn snapshot(time: u64, entities: &[Vec<u8>]) -> Vec<u8> {
    [message(1, &[text(1, "2.0"), whole(3, time)]), entities.concat()].concat()
}

fn bus(id: &str, time: u64) -> Vec<u8> {
    let position = message(2, &[float(1, 38.245445), float(2, -85.70106)]);
    let trip = message(1, &[text(1, "123")]);
    message(
        2,
        &[text(1, "e"), message(4, &[trip, position, whole(5, time), message(8, &[text(1, id)])])],
    )
}

fn json_bus(id: &str, time: u64) -> String {
    format!(
        r#"{{"id":"e","vehicle":{{"vehicle":{{"id":"{id}"}},"timestamp":{time},"position":{{"latitude":38.2454453,"longitude":-85.70106}}}}}}"#
    )
}

fn json_snapshot(entities: &[String]) -> String {
    format!(r#"{{"header":{{"gtfs_realtime_version":"2.0"}},"entity":[{}]}}"#, entities.join(","))
}

fn series() -> [Vec<u8>; 2] {
    [
        snapshot(EIGHT, &[bus("a", EIGHT), bus("b", EIGHT)]),
        snapshot(EIGHT + 9, &[bus("a", EIGHT), bus("b", EIGHT + 9)]),
    ]
}

fn json_series() -> [String; 2] {
    [EIGHT, EIGHT + 9].map(|time| json_snapshot(&[json_bus("a", EIGHT), json_bus("b", time)]))
}

pub fn warnings(read: &Read) -> String {
    read.counts.warnings().join("\n")
}

/// The ids of the events that `first` gives on a stream that then stays open.
pub fn ids_at_once(first: impl AsRef<[u8]>) -> Vec<String> {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(first.as_ref()).unwrap();
    let input = Input::of_reader("in", reader, Pace::Live, &options(&[])).unwrap();
    let layout = Arc::new(whole_layout(input.schema()));
    let (mut chunker, decoder) = input.start(layout);
    let batch = decoder.decode(chunker.next_chunk().unwrap().unwrap()).batch;
    (0..batch.len()).map(|row| batch.event(row).id.to_string()).collect()
}

/// Damages `sample` in many ways. Each must be read or refused, and most must still give events.
pub fn survives_damage(sample: &[u8]) {
    let (mut random, mut with_events) = (ChaCha8Rng::seed_from_u64(4), 0);
    for _ in 0..400 {
        let bytes = damaged(sample, &mut random);
        match open(&bytes, &[]).and_then(|input| read_all(input, 64)) {
            Ok(read) => with_events += usize::from(!read.events.is_empty()),
            Err(error) => assert_eq!(error.exit_status(), 2, "{error}"),
        }
    }
    assert!(with_events > 100, "{with_events}");
}

pub fn damaged(sample: &[u8], random: &mut ChaCha8Rng) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..random.random_range(1..4) {
        let [at, from] = [(); 2].map(|()| random.random_range(0..bytes.len()));
        let end = bytes.len().min(from + random.random_range(1..30));
        match random.random_range(0..6) {
            0 => bytes[at] = random.random(),
            1 => bytes[at] = bytes[from],
            2 => bytes.truncate(at + 1),
            3 => drop(bytes.splice(at..at, "\u{e9}99999999999999999999".bytes().skip(from % 4))),
            4 => drop(bytes.splice(at..at, bytes[from..end].to_vec())),
            _ => drop(bytes.drain(from + 1..end)),
        }
    }
    bytes
}

#[test]
fn protobuf_and_any_style_of_json_give_the_same_event() {
    let trip = [text(1, "t"), text(2, "25:10:00"), text(3, "20260228"), whole(4, 5), text(5, "07")];
    let report = [
        message(1, &[trip.concat(), whole(6, 0)]),
        message(2, &[float(1, 38.245445), float(2, -85.7), float(3, 0.0), float(5, 4.1)]),
        [whole(3, 12), whole(4, 1), whole(5, EIGHT), text(7, "s"), whole(9, 77)].concat(),
        message(8, &[text(1, "v"), text(2, b"S\xfcd")]),
        text(1001, "an extension"),
    ];
    let entity = message(2, &[text(1, "e"), message(4, &report)]);
    let binary = read(snapshot(EIGHT + 5, &[entity, text(1000, "another")]), &[]);
    assert_eq!((binary.ids(), binary.ends()), (vec!["v"], vec!["2026-03-01T08:00:00Z".into()]));
    assert_eq!(binary.points(), [Some((-85.7, 38.245445))]);
    assert_eq!(binary.measure(Measure::Speed), [Some(4.1)]);
    assert_eq!(binary.measure(Measure::Heading), [Some(0.0)]);
    for (name, value) in [
        ("route_id", "07"),
        ("direction_id", "0"),
        ("schedule_relationship", "REPLACEMENT"),
        ("current_status", "STOPPED_AT"),
        ("occupancy_status", "77"),
        ("congestion_level", ""),
        ("label", "S\u{fc}d"),
    ] {
        assert_eq!(binary.field(name), [value], "{name}");
    }
    let json = r#"{
      "Entities": [{"Id": "e", "TripUpdate": null, "Vehicle": {
        "trip": {"tripId": "t", "start_time": "25:10:00", "StartDate": "20260228", "route_id": "07",
                 "schedule_relationship": 5, "directionId": 0},
        "position": {"latitude": 38.2454453, "longitude": -85.7, "bearing": 0, "speed": 4.099999904632568},
        "currentStopSequence": 12, "currentStatus": "StoppedAt", "timestamp": "1772352000", "stopId": "s",
        "occupancyStatus": 77, "vehicle": {"id": "v", "label": "S\u00fcd"}}}],
      "Header": {"GtfsRealtimeVersion": "2.0"}}"#;
    for json in [json.to_string(), format!("\u{feff}{json}")] {
        let json = read(json, &[]);
        assert_eq!((&json.events, json.origins[0].2), (&binary.events, binary.origins[0].2));
    }
}

#[test]
fn what_is_absent_is_missing_or_taken_from_the_feed() {
    let labelled = message(2, &[text(1, "1"), message(4, &[message(8, &[text(2, "tram")])])]);
    let bare = message(2, &[text(1, "2"), message(4, &[])]);
    let read = read(snapshot(EIGHT, &[labelled, bare, bus("a", EIGHT * 1000 + 500)]), &[]);
    assert_eq!(read.ids(), ["tram", "2", "a"]);
    assert_eq!(read.ends()[1..], ["2026-03-01T08:00:00Z", "2026-03-01T08:00:00.5Z"]);
    assert_eq!((read.points()[0], read.measure(Measure::Speed)), (None, vec![None; 3]));
    assert_has(&warnings(&read), "2 positions were without a timestamp");
    assert_has(&warnings(&read), "took another value for it: `entity_id`, `label`");
    assert_has(&warnings(&read), "1 timestamp was too large for seconds");
}

#[test]
fn json_keeps_the_digits_that_no_float_explains() {
    for (written, read_as) in [
        ("3.82454453e1", 38.245445),
        ("38.245445251464844", 38.245445),
        ("42.350590789", 42.350590789),
    ] {
        let json = json_snapshot(&[json_bus("a", EIGHT).replace("38.2454453", written)]);
        assert_eq!(read(json, &[]).points(), [Some((-85.70106, read_as))]);
    }
}

#[test]
fn a_header_may_follow_its_entities_and_a_flag_may_stand_in_for_it() {
    let late = format!(r#"{{"entity":[{}],"header":{{"timestamp":{EIGHT}}}}}"#, json_bus("a", 0));
    assert_eq!(read(late, &[]).ends(), ["2026-03-01T08:00:00Z"]);
    let timeless = json_snapshot(&[json_bus("a", 0)]);
    assert_has(&refusal(&timeless, &[]), "give `--received`");
    assert_eq!(read(timeless, &["--received 2026-03-02"]).ends(), ["2026-03-02T00:00:00Z"]);
}

#[test]
fn a_fix_counts_once_however_a_series_is_framed() {
    let framed = |frame: fn(&[u8]) -> Vec<u8>| series().map(|it| frame(&it)).concat();
    for input in [
        series().concat(),
        framed(|it| [&varint(it.len() as u64), it].concat()),
        framed(|it| [&(it.len() as u32).to_be_bytes(), it].concat()),
        framed(|it| [it, b"\n"].concat()),
        json_series().concat().into(),
        json_series().join("\r\n").into(),
        format!("[{}]", json_series().join(",\n")).into(),
    ] {
        let read = read(input, &[]);
        assert_eq!((read.ids(), read.counts.skipped), (vec!["a", "b", "b"], 0));
        assert_has(&warnings(&read), "1 position was repeated");
    }
}

#[test]
fn reading_goes_on_after_a_snapshot_that_was_cut_off() {
    let [first, second] = series();
    let cut = read([&first[..first.len() - 20], &second].concat(), &[]);
    assert_eq!(cut.ids(), ["a", "b"]);
    assert_eq!(cut.reasons(), [(2, "the snapshot is cut off here")]);
    let short = [&varint(first.len() as u64), &first[..first.len() - bus("b", EIGHT).len()]];
    assert_eq!(read(short.concat(), &[]).counts.skipped, 1);
    let [first, second] = json_series();
    for length in 50..first.len() {
        let cut = read(format!("{}\n{second}", &first[..length]), &[]);
        assert_eq!((cut.ids(), cut.counts.skipped), (vec!["a", "b"], 1), "{length}");
    }
    let read = read(format!("{first}\n<h1>Bad Gateway</h1>\n{{\"error\":1}}{second}"), &[]);
    assert_eq!((read.events.len(), read.counts.skipped, read.rejects[1].line), (3, 2, 3));
}

#[test]
fn other_entities_are_counted_and_a_feed_of_nothing_else_is_refused() {
    let others = [3, 5].map(|tag| message(2, &[text(1, "e"), message(tag, &[text(1, "")])]));
    let refused = refusal(snapshot(EIGHT, &others), &[]);
    assert_has(&refused, "feed of trip updates and alerts, with no vehicle positions");
    let json = json_snapshot(&[r#"{"id":"1","tripUpdate":{"trip":{"tripId":"t"}}}"#.into()]);
    assert_has(&refusal(json, &[]), "feed of trip updates,");
    let deleted = message(2, &[text(1, "e"), whole(2, 1), message(4, &[])]);
    let mixed = read(snapshot(EIGHT, &[others.concat(), deleted, bus("a", EIGHT)]), &[]);
    assert_has(&warnings(&mixed), "3 records were not about a vehicle's position");
    assert!(read(snapshot(EIGHT, &[]), &[]).events.is_empty());
    assert_has(&refusal("header {\n  gtfs_realtime_version: \"2.0\"\n}\n", &[]), "printed as text");
}

#[test]
fn a_snapshot_may_be_longer_than_any_line_of_json() {
    let buses: Vec<String> = (0..10_000).map(|id| json_bus(&id.to_string(), EIGHT)).collect();
    let input = open(json_snapshot(&buses), &[]).unwrap();
    assert_eq!(read_all(input, 1 << 16).unwrap().events.len(), 10_000);
}

#[test]
fn a_stream_gives_each_snapshot_as_it_arrives() {
    assert_eq!(ids_at_once(&series()[0]), ["a", "b"]);
    assert_eq!(ids_at_once(&json_series()[0]), ["a", "b"]);
}

#[test]
fn json_lines_that_mention_a_header_stay_plain() {
    let line = r#"{"header":{"gtfs_realtime_version":"2.0"},"entity":{"n":1},"id":"a","time":5}"#;
    assert_eq!(read(line, &[]).ends(), ["5"]);
}

#[test]
fn damage_never_panics() {
    survives_damage(&series().concat());
    survives_damage(json_series().join("\n").as_bytes());
}
