//! A MAP's lanes give stop lines.

use wayside_geo::geometry::{Feature, Geometry};
use wayside_geo::space::Space;
use wayside_io::read_zones;
use wayside_model::location::Point;

use super::*;

fn zones(bytes: impl AsRef<[u8]>) -> Result<Vec<Feature>, String> {
    read_zones(file(bytes).path()).map(|it| it.features).map_err(|error| error.to_string())
}

/// Its id, its ends in decimetres from 48° N, 11° E, and some properties.
fn describe(line: &Feature) -> String {
    let [Geometry::Line(ends)] = &line.geometry[..] else { return "no line".into() };
    let offset = |end: &Point| {
        let (east, north) = Space::Degrees.offset(Point { x: 11.0, y: 48.0 }, *end);
        [east, north].map(|metres| (metres * 10.0 + 0.2).round() as i64)
    };
    let property = |name: &str| &line.properties.iter().find(|it| it.0 == name).unwrap().1[..];
    let properties = ["heading", "signal", "signals", "signal_right", "turn_on_red"].map(property);
    let ends: Vec<_> = ends.iter().map(offset).collect();
    format!("{} {ends:?} {}", line.id.as_ref().unwrap(), properties.join(","))
}

fn lines(bytes: impl AsRef<[u8]>) -> Vec<String> {
    zones(bytes).unwrap().iter().map(describe).collect()
}

#[test]
fn each_lane_that_leads_in_has_a_line_across_it() {
    let expected = [
        // Narrowed by the lanes on both sides.
        "3:42/lane/1 [[-15, -150], [15, -150]] 0,3:42/4,3:42/4,,false",
        // Computed, with two groups.
        "3:42/lane/2 [[15, -150], [48, -150]] 0,,3:42/4 3:42/6,3:42/6,true",
        // Computed and turned.
        "3:42/lane/3 [[-300, 18], [-300, -17]] 90,3:42/6,3:42/6,,false",
        // In degrees, and marked at its second node, where it narrows.
        "3:42/lane/4 [[13, 273], [-12, 273]] 180,3:42/7,3:42/7,,false",
        // For bicycles.
        "3:42/lane/6 [[300, -97], [300, -62]] 270,,3:42/9,,false",
    ];
    let map = j2735("mapem");
    let log = [bsm(1, 0), map.clone(), vec![9; 9], j2735("spatem"), map.clone()].concat();
    let warnings = read_zones(file(&log).path()).unwrap().warnings;
    assert_has(&warnings[0], "damaged records are passed over; the first is on line 3");
    assert_has(&warnings[1], "no `signal` for the ready rules to watch: `3:42/lane/");
    for bytes in [etsi("mapem"), networked(&etsi("mapem")), hex(&map).into_bytes(), map, log] {
        assert_eq!(lines(bytes), expected);
    }
}

fn xer(layer: u8, lane: u8, course: &str) -> String {
    format!(
        "<MessageFrame><messageId>18</messageId><value><MapData><layerID>{layer}</layerID>
        <intersections><IntersectionGeometry><id><id>7</id></id>
        <refPoint><lat>480000000</lat><long>110000000</long></refPoint>
        <laneSet><GenericLane><laneID>{lane}</laneID><laneAttributes>
        <directionalUse>10</directionalUse><laneType><vehicle>00000000</vehicle></laneType>
        </laneAttributes><nodeList>{course}</nodeList><connectsTo><Connection>
        <connectingLane><lane>9</lane><maneuver>001000000000</maneuver></connectingLane>
        <signalGroup>2</signalGroup></Connection></connectsTo></GenericLane></laneSet>
        </IntersectionGeometry></intersections></MapData></value></MessageFrame>\n"
    )
}

fn nodes(north: i64) -> String {
    let node =
        |y| format!("<NodeXY><delta><node-XY6><x>0</x><y>{y}</y></node-XY6></delta></NodeXY>");
    format!("<nodes>{}{}</nodes>", node(north), node(-900))
}

const COPY: &str = "<computed><referenceLaneId>1</referenceLaneId><offsetXaxis><small>900</small>
    </offsetXaxis><offsetYaxis><small>0</small></offsetYaxis></computed>";

#[test]
fn the_last_map_of_each_layer_holds() {
    let maps = [xer(21, 1, &nodes(-500)), xer(22, 2, COPY), xer(21, 1, &nodes(-1000))].concat();
    assert_eq!(
        lines(format!("<?xml version=\"1.0\"?>\n<log>{maps}</log>")),
        [
            "7/lane/1 [[-17, -100], [18, -100]] 0,7/2,7/2,7/2,false",
            "7/lane/2 [[73, -100], [108, -100]] 0,7/2,7/2,7/2,false"
        ]
    );
}

#[test]
fn what_gives_no_lines_says_why() {
    assert_has(&zones(bsm(1, 0)).unwrap_err(), "no MAP");
    assert_has(&zones(xer(0, 1, COPY)).unwrap_err(), "lane 1 of intersection 7 cannot be placed");
    assert_has(&zones(&j2735("mapem")[..200]).unwrap_err(), "it ends too early");
}
