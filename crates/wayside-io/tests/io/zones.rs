//! Files of zones, and tables.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use wayside_geo::geometry::{Features, Flaw, Geometry, flaws, parse_wkt};
use wayside_geo::shape::Shape;
use wayside_geo::space::Space;
use wayside_io::{read_table, read_zones};
use wayside_model::location::Point;

use crate::common::*;
use crate::realtime::damaged;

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
    let sheet = table("\u{feff}route,note\r\n007,\"a;b, \"\"c\"\"\"\r\n\r\nB,\"1,5\"").unwrap();
    assert_eq!((sheet.header(), sheet.height()), (vec!["route".into(), "note".into()], 2));
    assert_eq!([sheet.row(0), sheet.row(1)], [["007", "a;b, \"c\""], ["B", "1,5"]]);
    assert_eq!(table("plate\nA 1\n").unwrap().row(0), ["A 1"]);
    assert_has(&table("a,b\n1,2\n3\n").unwrap_err().to_string(), "line 3: it has 1 field, not 2");
    assert_has(&table("a,b\n1,\"2\n").unwrap_err().to_string(), "line 2: a quote is not closed");
}

#[test]
fn titles_may_stand_above_the_header() {
    for title in ["Depots\n\n", "Depots;;\n", "Depots, March\nby\nhand\nagain\n"] {
        let text = format!("{title}id;x;y\na;1,5;2\n");
        assert_eq!(read_table(file(&text).path()).unwrap().header(), ["id", "x", "y"], "{title}");
        assert_eq!(properties(&zones(&text), 0), ["id=a", "x=1.5", "y=2"]);
    }
    let error = |text: &str| read_table(file(text).path()).unwrap_err().to_string();
    assert_has(&error("Title\na,b\n1,2\n3\n"), "line 4: it has 1 field, not 2");
    assert_has(&error("a,b\nx,2,3\ny,5,6\n"), "line 2: it has 3 fields, not 2");
}

/// The geometry of a file's first feature beside an input in `space`, and the warnings.
fn settled(text: &str, space: Space) -> Result<(Vec<Geometry>, String), String> {
    let mut read = zones(text);
    let warnings = read.settle_systems(Some(space))?;
    assert!(read.features.iter().flat_map(|it| &it.properties).all(|it| it.0 == "id"));
    Ok((read.features.swap_remove(0).geometry, warnings.concat()))
}

fn ewkt(code: u32, wkt: &str) -> String {
    format!("id,shape\na,\"SRID={code};{wkt}\"\n")
}

#[track_caller]
fn assert_near(text: &str, (x, y): (f64, f64), metres: f64) {
    let (geometry, warnings) = settled(text, Space::Degrees).unwrap();
    let is_near = |it: &Point| Space::Degrees.distance(*it, Point { x, y }) < metres;
    assert!(matches!(&geometry[..], [Geometry::Point(it)] if is_near(it)), "{text} {geometry:?}");
    assert_eq!(warnings, "");
}

/// The expected values are from PROJ 9.5.1. On an old datum it may choose a more local shift.
#[test]
fn a_declared_system_is_converted_as_proj_does() {
    for (code, point, expected, metres) in [
        (2263, "988000 215000", (-73.9864643, 40.7568010), 0.02),
        (2277, "3114000 10070000", (-97.7438485, 30.2660156), 0.02),
        (2222, "700000 1000000", (-110.1666667, 33.7488586), 0.02),
        (3857, "1280000 6130000", (11.4984356, 48.1389358), 0.02),
        (900_913, "1280000 6130000", (11.4984356, 48.1389358), 0.02),
        (25832, "691000 5334000", (11.5670529, 48.1305704), 0.02),
        (32756, "334000 6252000", (151.2055147, -33.8592617), 0.02),
        (2154, "652000 6862000", (2.3458120, 48.8562481), 0.02),
        (3035, "4321000 3210000", (10.0, 52.0), 0.02),
        (27700, "530000 180000", (-0.1283539, 51.5039908), 0.02),
        (4277, "-0.12 51.5", (-0.1216069, 51.5005113), 0.02),
        (2056, "2683000 1248000", (8.5376903, 47.3776072), 0.02),
        (28992, "121000 487000", (4.8879708, 52.3698262), 1.0),
        (31468, "4468000 5333000", (11.5686274, 48.1342244), 3.0),
        (5514, "-743000 -1043000", (14.4185939, 50.0873466), 10.0),
    ] {
        assert_near(&ewkt(code, &format!("POINT({point})")), expected, metres);
    }
}

#[test]
fn a_system_may_be_spelt_in_any_usual_way_and_stand_on_any_object() {
    let named = |name| format!(r#"{{"type":"name","properties":{{"name":"{name}"}}}}"#);
    for crs in [
        named("urn:ogc:def:crs:EPSG::2263"),
        named("urn:ogc:def:crs:EPSG:6.6:2263"),
        named("urn:ogc:def:crs,crs:EPSG::2263,crs:EPSG::6360"),
        named("epsg:2263"),
        named("http://www.opengis.net/def/crs/EPSG/0/2263"),
        r#"{"type":"EPSG","properties":{"code":2263}}"#.into(),
        r#"{"type":"link","properties":{"href":"http://spatialreference.org/ref/epsg/2263/proj4/"}}"#.into(),
        r#""EPSG:2263""#.into(),
    ] {
        let point = r#""type":"Point","coordinates":[988000,215000]"#;
        for text in [
            format!(r#"{{{point},"crs":{crs}}}"#),
            format!(r#"{{"type":"Feature","geometry":{{"crs":{crs},{point}}}}}"#),
            format!(r#"{{"type":"FeatureCollection","features":[{{{point}}}],"crs":{crs}}}"#),
        ] {
            assert_near(&text, (-73.9864643, 40.7568010), 0.02);
        }
    }
    for crs in [named("urn:ogc:def:crs:OGC:1.3:CRS84"), named("EPSG:4269"), "null".into()] {
        assert_near(
            &format!(r#"{{"type":"Point","coordinates":[1,2],"crs":{crs}}}"#),
            (1., 2.),
            0.01,
        );
    }
    assert_near("id,wkt\na,srid=0;POINT(1 2)\n", (1., 2.), 0.01);
}

#[test]
fn a_system_that_cannot_be_converted_is_refused_by_name() {
    for (code, cause) in [
        (999_999, "`EPSG:999999` is not a known EPSG code"),
        (26718, "`EPSG:26718` is on a datum that cannot be shifted"),
        (31283, "`EPSG:31283` cannot be converted to within 10 m"),
        (4978, "`EPSG:4978` uses a projection that is not supported"),
        (4269, "is outside the area of `EPSG:4269`"),
    ] {
        assert_has(
            &settled(&ewkt(code, "POINT(500000 4500000)"), Space::Degrees).unwrap_err(),
            cause,
        );
    }
    let far = settled(&ewkt(25832, "POINT(1e9 1e9)"), Space::Degrees);
    assert_has(&far.unwrap_err(), "outside the area");
    assert_has(&parse_wkt("SRID=2263;POINT(1 2)").unwrap_err(), "it is in EPSG:2263");
}

#[test]
fn coordinates_that_already_suit_the_input_stay_as_they_are() {
    for (code, wkt, space, warning) in [
        (25832, "POINT(691000 5334000)", Space::Metres, ""),
        (999_999, "POINT(691000 5334000)", Space::Metres, ""),
        (2263, "POINT(988000 215000)", Space::Metres, "is not in metres"),
        (2263, "POINT(-74 40.7)", Space::Degrees, "is not in degrees"),
        (4267, "POINT(-74 40.7)", Space::Degrees, "is on a datum"),
    ] {
        let (geometry, warnings) = settled(&ewkt(code, wkt), space).unwrap();
        assert_eq!((geometry, warnings.is_empty()), (parse_wkt(wkt).unwrap(), warning.is_empty()));
        assert_has(&warnings, warning);
    }
}

#[test]
fn a_long_edge_stays_straight_on_its_own_map() {
    let square = "POLYGON((500000 5400000, 500000 5300000, 600000 5300000, 600000 5400000))";
    let line = "LINESTRING(500000 5300000, 600000 5300000)";
    for wkt in [square, line] {
        let (geometry, _) = settled(&ewkt(25832, wkt), Space::Degrees).unwrap();
        let shape = Shape::new(geometry, 0.0, Space::Degrees).unwrap();
        // PROJ puts (530000, 5300000) here. A straight line in degrees passes 180 m to the south.
        let [on, south] = [47.85264157, 47.85263257].map(|y| Point { x: 9.40102863, y });
        assert!(shape.is_within(on, 0.1) && !shape.is_within(south, 0.9));
    }
}

#[test]
fn rings_are_mended_or_their_flaws_are_named() {
    const SQUARE: &str = "0 0, 9 0, 9 9, 0 9";
    for (rings, expected, inside, outside) in [
        (format!("({SQUARE})"), None, (1., 5.), (10., 5.)),
        ("(0 0, 0 0, 0 9, 9 9, 9 9, 9 0, 0 0)".into(), None, (1., 5.), (10., 5.)),
        (format!("({SQUARE}, {SQUARE}, 0 0)"), None, (1., 5.), (10., 5.)),
        (format!("({SQUARE}), (9 9, 9 0, 0 0, 0 9, 9 9)"), None, (1., 5.), (10., 5.)),
        (format!("({SQUARE}), (0 0, 6 4, 4 6)"), None, (1., 5.), (4., 4.)),
        ("(0 0, 9 9, 9 0, 0 9)".into(), Some(Flaw::Crossing), (8., 5.), (4.5, 8.)),
        (format!("({SQUARE}), (5 5, 12 5, 12 6, 5 6)"), Some(Flaw::Crossing), (1., 5.), (6., 5.5)),
        (format!("({SQUARE}), (20 0, 29 0, 29 9)"), Some(Flaw::StrayRing), (28., 1.), (15., 5.)),
        ("(0 0, 9 9, 0 0)".into(), Some(Flaw::NoArea), (4., 4.), (4., 5.)),
    ] {
        let mut geometry = parse_wkt(&format!("POLYGON({rings})")).unwrap();
        geometry[0].drop_repeated_rings();
        let shape = Shape::new(geometry, 0.0, Space::Metres).unwrap();
        let holds = [inside, outside].map(|(x, y)| shape.contains(Point { x, y }));
        assert_eq!((flaws(&shape), holds), (Vec::from_iter(expected), [true, false]), "{rings}");
    }
}

#[test]
fn damaged_zones_never_panic() {
    let ring = "[[691000,5334000],[692000,5334000],[692000,5335000.5],[691000,5334000]]";
    let geojson =
        format!(r#"{{"type":"Polygon","crs":"EPSG:25832","coordinates":[{ring},{ring},[]]}}"#);
    let csv = ewkt(27700, "POLYGON((530000 180000, 531000 180000, 531000 181000))");
    let (mut random, mut built) = (ChaCha8Rng::seed_from_u64(4), 0);
    for sample in [&geojson, &csv].repeat(400) {
        let Ok(mut read) = read_zones(file(damaged(sample.as_bytes(), &mut random)).path()) else {
            continue;
        };
        let _ = read.settle_systems(Some(Space::Degrees));
        for mut feature in read.features {
            feature.geometry.iter_mut().for_each(Geometry::drop_repeated_rings);
            built += Shape::new(feature.geometry, 0.0, Space::Degrees)
                .map(|it| flaws(&it))
                .iter()
                .count();
        }
    }
    assert!(built > 10, "{built}");
}
