//! JSON Lines: paths, types, and keys that come late.

use wayside_model::schema::{Measure, PlaceForm};

use crate::common::*;

/// More records than a sample holds, all without the optional keys.
fn after_the_sample(last: &str) -> String {
    "{\"id\":\"a\",\"time\":0}\n".repeat(15_000) + last
}

#[test]
fn nested_keys_are_dotted_paths_and_values_keep_their_spelling() {
    let text = r#"{"vehicle":{"id":12345678901234567890,"position":{"latitude":48.1,"longitude":"11.5"}},"timestamp":"2026-03-25T08:00:00Z","Fare":1.50,"tags":["a", 1],"note":"\"\u00e9\"","ok":true}

{"timestamp":"2026-03-25T08:00:01Z","vehicle":{"position":null,"id":"b"},"fare":null}"#;
    let read = read(text, &[]);
    assert!(read.schema.open && read.schema.kinds && read.schema.reports == [true; 5]);
    assert_eq!(read.ids(), ["12345678901234567890", "b"]);
    assert_eq!(read.points(), [Some((11.5, 48.1)), None]);
    assert_eq!(read.field("fare"), ["1.50", ""]);
    assert_eq!(read.field("tags"), ["[\"a\", 1]", ""]);
    assert_eq!(read.field("note"), ["\"\u{e9}\"", ""]);
    assert_eq!(read.field("ok"), ["true", ""]);
    assert_eq!(read.origins[1].0, 3);
}

#[test]
fn geojson_features_and_arrays_of_cells_are_locations() {
    let feature = r#"{"type":"Feature","geometry":{"type":"Point","coordinates":[11.5, 48.1]},"properties":{"id":"a","time":5}}"#;
    let points = read(feature, &[]);
    assert_eq!((points.points(), points.events[0].kind.as_str()), (vec![Some((11.5, 48.1))], ""));
    let cells = read(r#"{"id":"a","time":[1,2.5],"cells":[[3,6],[3,5]]}"#, &[]);
    let plain = read("id,start,end,cells\na,1,2.5,\"(3,5) (3,6)\"", &[]);
    assert_eq!(
        (cells.events[0].stamp, &cells.events[0].location),
        (plain.events[0].stamp, &plain.events[0].location)
    );
}

#[test]
fn roles_and_fields_that_first_appear_late_are_read() {
    let text = after_the_sample(
        r#"{"id":"b","time":1,"Kind":"bus","gps":{"speed_kmh":36,"lat":48,"lng":11},"alarm":"sos"}"#,
    );
    let input = open(text, &[]).unwrap();
    assert_eq!(input.schema().place, PlaceForm::Degrees);
    let mut layout = whole_layout(input.schema());
    layout.fields = vec!["alarm".into()];
    let read = drain(input, layout, 4096).unwrap();
    let last = read.events.last().unwrap();
    assert_eq!(
        (last.kind.as_str(), last.measures[0], last.field("alarm")),
        ("bus", Some(10.0), "sos")
    );
    assert_eq!(read.points().last(), Some(&Some((11.0, 48.0))));
}

#[test]
fn late_metres_are_reported_and_a_flag_settles_them() {
    let text = after_the_sample(r#"{"id":"b","time":1,"x":3,"y":4,"v":{"fast":18}}"#);
    assert_has(&read(&text, &[]).rejects[0].reason, "--column x=NAME");
    let read = read(
        &text,
        &["--column x=x", "--column y=y", "--column speed=v.fast", "--unit speed=km/h"],
    );
    assert_eq!(read.points().last(), Some(&Some((3.0, 4.0))));
    assert_eq!(read.measure(Measure::Speed).last(), Some(&Some(5.0)));
}

#[test]
fn a_broken_line_is_skipped() {
    let good = "{\"id\":\"a\",\"time\":0}\n";
    let deep = format!(
        "{{\"id\":\"a\",\"time\":0,\"d\":{}1{}}}\n",
        "{\"d\":".repeat(5000),
        "}".repeat(5000)
    );
    let read = read(
        format!("me\":3}}\n{good}{{\"id\":\"a\",\"time\":1\n[1]\n{{\"time\":2}}\n{deep}{good}"),
        &[],
    );
    assert_eq!(read.ids(), ["a", "a"]);
    assert_eq!(
        read.reasons(),
        [
            (1, "it is not a JSON object: expected value"),
            (3, "it is not a JSON object: EOF while parsing an object"),
            (4, "it is not a JSON object: invalid type: sequence, expected an object"),
            (5, "the id is missing"),
            (6, "it is not a JSON object: objects nest more than 32 deep"),
        ]
    );
}

#[test]
fn a_late_key_in_an_unknown_unit_is_reported() {
    let read = read(after_the_sample(r#"{"id":"b","time":1,"speed (ft/s)":3}"#), &[]);
    assert_eq!(read.reasons(), [(15_001, "the speed `3 ft/s` is not a number")]);
}
