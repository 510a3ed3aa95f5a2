//! JSON that is not one object a line: arrays, pretty print, wrappers, GeoJSON and logs.

use wayside_model::schema::Measure;

use crate::common::*;

const A: &str = r#"{"id":"a}\"","time":1,"lon":11.5,"lat":48.1,"tags":[1,{"k":true}]}"#;
const B: &str = r#"{"id":"b ]","time":2,"lon":11.6,"lat":48.2,"tags":[]}"#;

fn pretty(text: &str) -> String {
    format!("{:#}", serde_json::from_str::<serde_json::Value>(text).unwrap())
}

#[test]
fn every_layout_of_json_gives_the_same_events_and_digests() {
    let plain = read(format!("{A}\n{B}\n"), &[]);
    let digests = |read: &Read| read.origins.iter().map(|it| it.2).collect::<Vec<_>>();
    let (array, wrapped) = (
        format!("[{A},{B}]"),
        format!(r#"{{"ok":1,"errors":[],"data":{{"buses":[{A},{B}]}},"n":2}}"#),
    );
    for text in [
        pretty(&array),
        pretty(&array).replace('\n', "\r\n"),
        pretty(&wrapped),
        format!("[{wrapped}]"),
        array,
        wrapped,
        format!("{A}{B}"),
        format!("{A},\n{B},\n"),
        format!("[{A}]\n[{B}]\n"),
        format!("{}\n{}", pretty(A), pretty(B)),
        format!("\x1e{A}\n\x1e{B}\n"),
        format!("{{\"buses\":[{A}]}}\n{{\"buses\":[{B}]}}\n"),
    ] {
        let read = read(&text, &[]);
        assert_eq!((&read.events, read.reasons()), (&plain.events, vec![]), "{text}");
        assert_eq!((digests(&read), read.bytes), (digests(&plain), text.len() as u64), "{text}");
    }
}

#[test]
fn a_record_keeps_its_line_and_what_is_no_record_is_counted() {
    let text = format!(
        "[\n\n{A},\n null,\n{{\"id\": \"c\",\n\"time\": 1 2}},\n{B},\n{B}, {B},\n{{\"id\":"
    );
    let read = read(text, &[]);
    assert_eq!(read.origins.iter().map(|it| it.0).collect::<Vec<_>>(), [3, 7, 8, 9]);
    assert_eq!(read.reasons().iter().map(|it| it.0).collect::<Vec<_>>(), [4, 5, 10]);
}

#[test]
fn a_document_that_is_cut_between_records_says_so() {
    let read = read(format!("[{A},{B},"), &[]);
    assert_eq!((read.events.len(), read.counts.skipped), (2, 1));
    assert_has(read.reasons()[0].1, "EOF");
}

#[test]
fn broken_structure_and_excess_stop_the_run() {
    assert_has(
        &refusal(format!("[{A},\n{{\"id\":\"b\n}}]"), &[]),
        "broken on line 2: a string is not closed",
    );
    assert_has(&refusal(format!("[{A}\n\n}}"), &[]), "line 3: nothing matches its `}`");
    assert_has(
        &refusal(format!("[{A},\n{}", "[".repeat(3 << 20)), &[]),
        "line 2 is longer than the limit",
    );
    let deep = format!(r#"{{"buses":[{A}],"more":{}"#, "[".repeat(100));
    assert_has(&refusal(deep, &[]), "nests more than 64 deep");
}

#[test]
fn a_document_may_be_far_longer_than_a_record() {
    let text = format!(r#"{{"buses":[{}{B}]}}"#, format!("{A},").repeat(20_000));
    assert!(text.len() > 1 << 20);
    assert_eq!(read_all(open(text, &[]).unwrap(), 1 << 16).unwrap().events.len(), 20_001);
}

#[test]
fn an_event_that_holds_an_array_of_places_is_still_one_event() {
    let read = read(format!(r#"{{"id":"bus","time":9,"next_stops":[{A},{B}]}}"#), &[]);
    assert_eq!(read.ids(), ["bus"]);
}

#[test]
fn records_take_a_time_that_only_their_wrapper_has() {
    let poll =
        |time| format!(r#"{{"timestamp":{time},"vehicles":[{{"id":"a","lon":1,"lat":2}}]}}"#);
    assert_eq!(read([poll(5), poll(9)].join("\n"), &[]).ends(), ["5", "9"]);
    let own = format!(r#"{{"timestamp":77,"vehicles":[{A},{B}]}}"#);
    assert_eq!(read(own, &[]).ends(), ["1", "2"]);
    let track =
        r#"{"vehicle_id":"bus","fixes":[{"time":1,"lon":1,"lat":2},{"time":2,"lon":1,"lat":2}]}"#;
    assert_eq!(read(track, &[]).ids(), ["bus", "bus"]);
}

#[test]
fn a_collection_of_geojson_points_is_events() {
    let feature = |id, geometry| {
        format!(
            r#"{{"type":"Feature","geometry":{geometry},"properties":{{"vehicle":"{id}","time":5,"speed_kmh":36}}}}"#
        )
    };
    let features = [
        feature("a", r#"{"type":"Point","coordinates":[11.5,48.1,500]}"#),
        feature("b", "null"),
        feature("c", r#"{"type":"LineString","coordinates":[[1,2],[3,4]]}"#),
    ];
    let text = format!(
        r#"{{"type":"FeatureCollection","bbox":[0,0,1,1],"features":[{}]}}"#,
        features.join(",")
    );
    let read = read(&text, &[]);
    assert_eq!(
        (read.ids(), read.points()),
        (vec!["a", "b", "c"], vec![Some((11.5, 48.1)), None, None])
    );
    assert_eq!(read.measure(Measure::Speed), [Some(10.0); 3]);
    assert_eq!(read.reasons(), [(3, "its geometry is a `LineString`, not a Point")]);
    assert_eq!(open(text, &[]).unwrap().describe_format(), "GeoJSON in UTF-8");
}

#[test]
fn what_stands_before_a_message_becomes_its_keys() {
    let text = "2026-03-01 08:00:01 /fleet/north side/7 {\"VP\":{\"tst\":1772352000,\"long\":1,\"lat\":2}}\n\
                2026-03-01 08:00:02 /fleet/north side/7 {\"VP\":{\"tst\":1772352000,\"long\":1,\"lat\":2}}\n\
                2026-03-01 08:00:03 /fleet/status offline\n\
                2026-03-01T08:00:04Z\tfleet/south/7\t{\"tst\":1772352003}\n";
    let read = read(text, &["--column id=topic.2+topic.3"]);
    assert_eq!(read.ids(), ["north side 7", "north side 7", "south 7"]);
    assert_eq!(
        read.field("received"),
        ["2026-03-01 08:00:01", "2026-03-01 08:00:02", "2026-03-01T08:00:04Z"]
    );
    assert_eq!((read.field("message"), read.points()[0]), (vec!["VP", "VP", ""], Some((1.0, 2.0))));
    assert_eq!(read.origins[0].2, read.origins[1].2, "a second delivery is a repeat");
    assert_eq!(read.reasons().iter().map(|it| it.0).collect::<Vec<_>>(), [3]);
}

#[test]
fn a_table_with_json_in_its_last_column_is_still_a_table() {
    let rows = "a,1,{\"k\":1}\nb,2,{\"k\":2}\n";
    assert_eq!(
        read(format!("id,time,extra\n{rows}"), &[]).field("extra"),
        ["{\"k\":1}", "{\"k\":2}"]
    );
    assert_eq!(read(rows, &["--no-header", "--column id=1", "--column time=2"]).ids(), ["a", "b"]);
}

#[test]
fn records_in_other_arrays_are_read_too_or_stop_the_run() {
    for text in [
        format!(r#"{{"buses":[{A}],"notes":[{{"id":1}}],"trams":[{B}]}}"#),
        format!("{{\"buses\":[]}}\n{{\"buses\":[{A}]}}\n{{\"data\":{{\"cars\":[{B}]}}}}"),
        format!(r#"{{"id":"export","time":9,"vehicles":[{A},{B}]}}"#),
    ] {
        assert_eq!(read(&text, &[]).ids(), ["a}\"", "b ]"], "{text}");
    }
    let place = r#"[{"id":"a","lon":1,"lat":2}]"#;
    let text = format!(r#"{{"time":1,"buses":{place},"stops":{place}}}"#);
    assert_has(
        &refusal(text, &[]),
        "the records are in `buses`, but another array has items like them",
    );
}

#[test]
fn json_that_is_no_events_says_what_it_may_be() {
    assert_has(
        &refusal(r#"{"data":[{"id":"a","gps":[{"time":1}]}]}"#, &[]),
        "if the records are in `data`",
    );
    let zone = r#"{"type":"Feature","geometry":{"type":"LineString","coordinates":[[1,2],[3,4]]}}"#;
    assert_has(&refusal(zone, &[]), "`zones NAME from`");
}
