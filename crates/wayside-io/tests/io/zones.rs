//! Files of zones, and tables.

use wayside_geo::geometry::{Features, Geometry};
use wayside_io::{read_table, read_zones};
use wayside_model::location::Point;

use crate::common::*;

fn zones(text: &str) -> Features {
    read_zones(file(text).path()).unwrap()
}

fn points(pairs: &[(f64, f64)]) -> Vec<Point> {
    pairs.iter().map(|&(x, y)| Point { x, y }).collect()
}

fn properties(features: &Features, index: usize) -> Vec<String> {
    features.features[index]
        .properties
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect()
}

#[test]
fn geojson_gives_ids_properties_and_every_shape() {
    let read = zones(
        r#"{"features": [
          {"type": "Feature", "id": 7, "properties": {"name": "y\u00e4rd", "limit": 18.0, "a": {"b": null}},
           "geometry": {"coordinates": [[[0,0],[9,0],[9,9,120]], [[5,1],[6,1],[6,2]]], "type": "Polygon"}},
          {"type": "Feature", "id": "mix", "properties": null, "geometry": {"type": "GeometryCollection", "geometries": [
            {"type": "MultiPoint", "coordinates": [[1,2]]}, {"type": "MultiLineString", "coordinates": [[[1,2],[3,4]]]}]}},
          {"type": "Feature", "geometry": null}], "type": "FeatureCollection"}"#,
    );
    assert_eq!(
        read.features.iter().map(|it| it.id.as_deref()).collect::<Vec<_>>(),
        [Some("7"), Some("mix"), None]
    );
    assert_eq!(properties(&read, 0), ["name=y\u{e4}rd", "limit=18.0", "a.b="]);
    let rings =
        vec![points(&[(0., 0.), (9., 0.), (9., 9.)]), points(&[(5., 1.), (6., 1.), (6., 2.)])];
    assert_eq!(read.features[0].geometry, [Geometry::Polygon(rings)]);
    let line = Geometry::Line(points(&[(1., 2.), (3., 4.)]));
    assert_eq!(read.features[1].geometry, [Geometry::Point(Point { x: 1., y: 2. }), line]);
    assert!(read.features[2].geometry.is_empty() && !read.says_degrees);
    assert_eq!(zones("\u{feff}{\"type\":\"Point\",\"coordinates\":[1,2]}\n").features.len(), 1);
}

#[test]
fn a_csv_gives_points_or_wkt() {
    let stops = zones("stop_id;stop_lat;stop_lon\ns1;48,1;11,5\n");
    assert!(stops.says_degrees);
    assert_eq!(stops.features[0].id.as_deref(), Some("s1"));
    assert_eq!(stops.features[0].geometry, [Geometry::Point(Point { x: 11.5, y: 48.1 })]);
    assert_eq!(properties(&stops, 0), ["stop_id=s1", "stop_lat=48.1", "stop_lon=11.5"]);
    let gates = zones("id,shape\ngate,\"LINESTRING(0 0,\n 0 20)\"\n");
    assert_eq!(gates.features[0].geometry, [Geometry::Line(points(&[(0., 0.), (0., 20.)]))]);
    assert_eq!((properties(&gates, 0), gates.says_degrees), (vec!["id=gate".to_string()], false));
}

#[test]
fn a_mistake_in_zones_is_named_with_its_place() {
    let deep = "{\"type\":\"Feature\",\"geometry\":".repeat(10_000);
    for (text, cause) in [
        ("{\"type\": \"Feature\",\n \"geometry\": }", "line 2"),
        (
            r#"{"type":"Polygon","coordinates":[[0,0],[1,1]]}"#,
            "feature 1: the coordinates of its Polygon",
        ),
        (r#"{"type":"Topology"}"#, "`Topology` is not a type"),
        (&deep, "recursion limit"),
        ("id,x,y\na,1,2\nb,one,2\n", "line 3: `one` is not a number"),
        ("id,wkt\na,CIRCLE(1)\n", "line 2: `CIRCLE(1)` is not WKT"),
        ("from_lat,from_lon,to_lat,to_lon\n1,2,3,4\n", "could be `from_lon` or `to_lon`"),
        ("id,name\na,b\n", "zones need a column"),
    ] {
        assert_has(&read_zones(file(text).path()).unwrap_err().to_string(), cause);
    }
}

#[test]
fn a_table_is_text_and_must_be_right_throughout() {
    let table = |text: &str| read_table(file(text).path());
    let (header, rows) =
        table("\u{feff}route,note\r\n007,\"a;b, \"\"c\"\"\"\r\n\r\nB,\"1,5\"").unwrap();
    assert_eq!(header, ["route", "note"]);
    assert_eq!(rows, [["007", "a;b, \"c\""], ["B", "1,5"]]);
    assert_eq!(table("plate\nA 1\n").unwrap().1, [["A 1"]]);
    assert_has(&table("a,b\n1,2\n3\n").unwrap_err().to_string(), "line 3: it has 1 field, not 2");
    assert_has(&table("a,b\n1,\"2\n").unwrap_err().to_string(), "line 2: a quote is not closed");
}

#[test]
fn titles_may_stand_above_the_header() {
    for title in ["Depots\n\n", "Depots;;\n", "Depots, March\nby\nhand\nagain\n"] {
        let text = format!("{title}id;x;y\na;1,5;2\n");
        assert_eq!(read_table(file(&text).path()).unwrap().0, ["id", "x", "y"], "{title}");
        assert_eq!(properties(&zones(&text), 0), ["id=a", "x=1.5", "y=2"]);
    }
    let error = |text: &str| read_table(file(text).path()).unwrap_err().to_string();
    assert_has(&error("Title\na,b\n1,2\n3\n"), "line 4: it has 1 field, not 2");
    assert_has(&error("a,b\nx,2,3\ny,5,6\n"), "line 2: it has 3 fields, not 2");
}
