//! The four formats of output.

use serde_json::{Value as Json, json};
use wayside_io::{Format, MatchWriter};
use wayside_model::location::{Cell, Location, Point};
use wayside_model::matches::{Heading, Match, Turn, ValueHeading};
use wayside_model::schema::PlaceForm;
use wayside_model::time::{Stamp, Time, TimeForm};
use wayside_model::unit::{Dimension, Unit};
use wayside_model::value::{Type, Value};

const MORNING: i64 = 1_772_352_000_000;

fn headings() -> Vec<Heading> {
    let value = |name: &str, ty| ValueHeading { name: name.into(), ty, unit: None };
    let top = ValueHeading {
        unit: Some(Unit::KM_PER_HOUR),
        ..value("top", Type::Number(Dimension::SPEED))
    };
    let variables = vec!["v".to_string(), "z".to_string()];
    let others = vec![
        value("raw", Type::Raw),
        value("text", Type::Text),
        value("end", Type::Instant),
        value("ok", Type::Truth),
    ];
    vec![
        Heading {
            name: "speeding".into(),
            variables: variables.clone(),
            subjects: vec![0, 1],
            values: vec![top],
        },
        Heading { name: "other".into(), variables, subjects: vec![1], values: others },
    ]
}

fn speeding(id: &str) -> Match {
    Match {
        rule: 0,
        at: Time(MORNING + 20_000),
        stamp: Stamp { start: Time(MORNING + 5_000), end: Time(MORNING + 15_250) },
        binding: [Some(id.into()), Some("elm".into())].into_iter().collect(),
        variables: 2,
        location: Location::Point(Point { x: -97.74, y: 30.27 }),
        values: vec![Value::Number(Unit::KM_PER_HOUR.to_base(47.5))],
        parts: Box::new([]),
        last: Turn { time: Time(0), rank: 0 },
        digest: 1,
    }
}

fn other(raw: &str) -> Match {
    Match {
        rule: 1,
        binding: [None, Some("7".into()), Some("a group's value".into())].into_iter().collect(),
        location: Location::Missing,
        values: vec![
            Value::Text(raw.into()),
            Value::Text("12".into()),
            Value::Number(MORNING as f64),
            Value::Missing,
        ],
        ..speeding("")
    }
}

/// Also checks that dividing the matches among calls makes no difference.
fn print_as(format: Format, matches: &[Match], time: TimeForm, place: PlaceForm) -> String {
    let [whole, single] = [usize::MAX, 1].map(|size| {
        let (mut writer, mut out) = (MatchWriter::new(format, headings(), time, place), Vec::new());
        matches.chunks(size).for_each(|some| writer.write(&Vec::from_iter(some), &mut out));
        writer.finish(&mut out);
        String::from_utf8(out).unwrap()
    });
    assert_eq!(whole, single);
    whole
}

fn print(format: Format, matches: &[Match]) -> String {
    print_as(format, matches, TimeForm::Calendar, PlaceForm::Degrees)
}

#[test]
fn a_json_line_has_its_fields_in_order() {
    let id = speeding("bus-7").id("speeding");
    let rest = r#""rule":"speeding","start":"2026-03-01T08:00:05Z","end":"2026-03-01T08:00:15.25Z","at":"2026-03-01T08:00:20Z","subjects":{"v":"bus-7","z":"elm"},"location":[-97.74,30.27],"values":{"top":47.5}}"#;
    assert_eq!(
        print(Format::Jsonl, &[speeding("bus-7")]),
        format!("{{\"id\":\"{id:016x}\",{rest}\n")
    );
}

#[test]
fn json_values_follow_their_types() {
    let parsed = |raw| serde_json::from_str::<Json>(&print(Format::Jsonl, &[other(raw)])).unwrap();
    let line = parsed("-1.5");
    assert_eq!(
        line["values"],
        json!({"raw": -1.5, "text": "12", "end": "2026-03-01T08:00:00Z", "ok": null})
    );
    assert_eq!((&line["subjects"], &line["location"]), (&json!({"z": "7"}), &Json::Null));
    for raw in ["007", "true", "a\"\\\n\u{1}\u{e9},"] {
        assert_eq!(parsed(raw)["values"]["raw"], raw);
    }
}

#[test]
fn times_and_cells_come_out_as_they_came_in() {
    let location =
        Location::of_cells(vec![Cell { row: 3, column: 6 }, Cell { row: 3, column: -5 }]);
    let found = [Match { at: Time(2200), location, ..speeding("a") }];
    let line = |time| {
        serde_json::from_str::<Json>(&print_as(Format::Jsonl, &found, time, PlaceForm::Cells))
            .unwrap()
    };
    assert_eq!(line(TimeForm::Seconds)["at"], 2.2);
    assert_eq!(line(TimeForm::Clock)["at"], "00:00:02.2");
    assert_eq!(line(TimeForm::Clock)["location"], json!({"cells": [[3, -5], [3, 6]]}));
    assert!(
        print_as(Format::Csv, &found, TimeForm::Seconds, PlaceForm::Cells)
            .contains(",2.2,a,elm,\"(3,-5) (3,6)\",47.5,")
    );
}

#[test]
fn csv_has_a_column_for_every_subject_and_value() {
    let text = print(Format::Csv, &[speeding("bus-7"), other("a,\"b\"")]);
    let times = "2026-03-01T08:00:05Z,2026-03-01T08:00:15.25Z,2026-03-01T08:00:20Z";
    assert_eq!(
        text.lines().map(|line| line.split_once(',').unwrap().1).collect::<Vec<_>>(),
        [
            "rule,start,end,at,v,z,lon,lat,top,raw,text,values.end,ok".to_string(),
            format!("speeding,{times},bus-7,elm,-97.74,30.27,47.5,,,,"),
            format!("other,{times},,7,,,,\"a,\"\"b\"\"\",12,2026-03-01T08:00:00Z,"),
        ]
    );
    assert_eq!(print(Format::Csv, &[]).lines().count(), 1);
}

#[test]
fn csv_never_holds_a_formula() {
    for (id, cell) in [
        ("=1+1", "'=1+1"),
        ("+49", "'+49"),
        ("-a", "'-a"),
        ("@x", "'@x"),
        ("\tx", "\"'\tx\""),
        (" =1", "\"' =1\""),
        ("a;=1", "\"a;=1\""),
        ("-5", "-5"),
    ] {
        let text = print(Format::Csv, &[speeding(id)]);
        assert!(text.contains(&format!("Z,{cell},elm")), "{text}");
    }
}

#[test]
fn geojson_is_one_collection() {
    let parsed = |matches| serde_json::from_str::<Json>(&print(Format::Geojson, matches)).unwrap();
    assert_eq!(parsed(&[]), json!({"type": "FeatureCollection", "features": []}));
    let features = &parsed(&[speeding("a"), other("x")])["features"];
    assert_eq!(features[0]["geometry"], json!({"type": "Point", "coordinates": [-97.74, 30.27]}));
    assert_eq!(features[0]["properties"]["values"]["top"], 47.5);
    assert_eq!(
        (&features[1]["geometry"], &features[1]["properties"]["rule"]),
        (&Json::Null, &json!("other"))
    );
}

#[test]
fn the_table_lines_up_and_spells_out_control_characters() {
    assert_eq!(
        print(Format::Table, &[speeding("\u{30d0}\u{30b9}7"), other("\u{1b}[2J\n\u{202e}")]),
        "RULE      START                 END                      SUBJECTS       LOCATION               VALUES\n\
         speeding  2026-03-01T08:00:05Z  2026-03-01T08:00:15.25Z  v=\u{30d0}\u{30b9}7 z=elm  -97.74, 30.27          top=47.5 km/h\n\
         other     2026-03-01T08:00:05Z  2026-03-01T08:00:15.25Z  z=7            -                      \
         raw=\\u{1b}[2J\\n\\u{202e}  text=12  end=2026-03-01T08:00:00Z  ok=-\n"
    );
    assert_eq!(print(Format::Table, &[]), "");
}
