//! Draws a line across each lane that leads into an intersection.
//!
//! A rule counts a line whichever way it is crossed, and by whom. So a line keeps off the lanes
//! beside it, and names a `signal` only where that alone says whether a crossing was allowed.

use std::collections::{BTreeMap, BTreeSet};

use wayside_geo::geometry::{Feature, Geometry};
use wayside_geo::space::{Space, wrap_longitude};
use wayside_model::location::Point;

use super::map::{Course, Junction, Lane, Place};
use super::message::truth;

/// In centimetres, where a MAP gives none.
const USUAL_WIDTH: i64 = 350;

/// In metres: another lane is beside a line if it begins this far to the side, and this near.
const LEAST_ASIDE: f64 = 1.0;
const MOST_AHEAD: f64 = 15.0;

/// How many computed lanes may lie between a lane and the nodes that it comes from.
const LONGEST_CHAIN: usize = 8;

const UNKNOWN_GROUP: i64 = 0;
const ALWAYS_GREEN: i64 = 255;

/// Metres east and north.
type Offset = [f64; 2];

/// Where a lane meets the intersection.
#[derive(Clone, Copy)]
struct Mouth {
    /// The lane's first node, about which a copy is scaled and turned.
    first: Offset,
    at: Offset,
    /// The way that the lane runs on from there, at any length.
    outward: Offset,
    widening: i64,
}

fn minus(a: Offset, b: Offset) -> Offset {
    [a[0] - b[0], a[1] - b[1]]
}

fn mouth(lane: &Lane, lanes: &BTreeMap<i64, &Lane>, origin: Point, depth: usize) -> Option<Mouth> {
    match &lane.course {
        Course::Nodes(nodes) => {
            let mut points: Vec<Offset> = Vec::new();
            for node in nodes {
                let [east, north] = points.last().copied().unwrap_or_default();
                points.push(match node.place {
                    Place::Step([x, y]) => [east + x as f64 / 100.0, north + y as f64 / 100.0],
                    Place::At(point) => Space::Degrees.offset(origin, point).into(),
                    Place::Unknown => break,
                });
            }
            let stop = nodes.iter().position(|node| node.is_stop_line).unwrap_or(0);
            let at = *points.get(stop)?;
            let onward = points[stop..].iter().map(|&point| minus(point, at));
            let behind = points[..stop].iter().rev().map(|&point| minus(at, point));
            let outward = onward.chain(behind).find(|[x, y]| libm::hypot(*x, *y) > 0.1)?;
            let widening = nodes[..=stop].iter().map(|node| node.widening).sum();
            Some(Mouth { first: points[0], at, outward, widening })
        }
        Course::Copy { of, offset, scale, turn } if depth < LONGEST_CHAIN => {
            let model = mouth(lanes.get(of)?, lanes, origin, depth + 1)?;
            let scale = scale.map(|it| 1.0 + it.unwrap_or(0).max(-1999) as f64 / 2000.0);
            let (sine, cosine) = libm::sincos((turn.unwrap_or(0) as f64 / 80.0).to_radians());
            let change = |[x, y]: Offset| {
                let (x, y) = (x * scale[0], y * scale[1]);
                [x * cosine + y * sine, y * cosine - x * sine]
            };
            let first = minus(model.first, offset.map(|it| -it as f64 / 100.0));
            let at = minus(first, change(minus(model.first, model.at)));
            Some(Mouth { first, at, outward: change(model.outward), ..model })
        }
        _ => None,
    }
}

/// Some tools swap the two flags, so an approach's number comes first.
fn leads_in(lane: &Lane) -> bool {
    match lane.approaches.map(|number| number.is_some_and(|it| it != 0)) {
        _ if lane.directions == [true, true] => true,
        [inward, outward] if inward != outward => inward,
        _ => lane.directions[0],
    }
}

fn sort_of(lane: &Lane) -> Option<&'static str> {
    match lane.kind {
        "vehicle" => Some("vehicle"),
        "bikeLane" => Some("bicycle"),
        "trackedVehicle" => Some("tram"),
        _ => None,
    }
}

/// The lines of one intersection, from its layers.
pub fn of_layers(layers: &[&Junction]) -> Result<Vec<Feature>, String> {
    let Some(Junction { name, origin, .. }) = layers.first() else { return Ok(Vec::new()) };
    let origin = origin.ok_or_else(|| format!("intersection {name} has no reference point"))?;
    if layers.iter().any(|layer| layer.origin != Some(origin)) {
        let apart = layers.iter().map(|layer| of_layers(&[layer]));
        return Ok(apart.collect::<Result<Vec<_>, _>>()?.concat());
    }
    let lanes: BTreeMap<i64, &Lane> =
        layers.iter().flat_map(|layer| &layer.lanes).map(|lane| (lane.id, lane)).collect();
    let width = layers.iter().find_map(|it| it.lane_width.filter(|&width| width > 0));
    let roads = lanes.values().filter(|lane| lane.kind == "vehicle");
    let others: Vec<Mouth> = roads.filter_map(|lane| mouth(lane, &lanes, origin, 0)).collect();
    let mut features = Vec::new();
    for lane in lanes.values().filter(|lane| sort_of(lane).is_some() && leads_in(lane)) {
        let mouth = mouth(lane, &lanes, origin, 0).ok_or_else(|| {
            format!(
                "lane {} of intersection {name} cannot be placed: it needs two nodes that are \
                 apart, or such a lane to be computed from",
                lane.id
            )
        })?;
        let (ends, heading) = line(mouth, width.unwrap_or(USUAL_WIDTH), &others);
        let (per_x, per_y) = Space::Degrees.scale_at(origin.y);
        let ends = ends.map(|[east, north]| Point {
            x: wrap_longitude(origin.x + east / per_x),
            y: origin.y + north / per_y,
        });
        features.push(Feature {
            id: Some(format!("{name}/lane/{}", lane.id)),
            properties: properties(name, lane, heading),
            geometry: vec![Geometry::Line(ends.into())],
        });
    }
    Ok(features)
}

/// Its ends, from the driver's left to the right, and the heading of those who stop at it.
fn line(mouth: Mouth, width: i64, others: &[Mouth]) -> ([Offset; 2], f64) {
    let length = libm::hypot(mouth.outward[0], mouth.outward[1]);
    let [east, north] = mouth.outward.map(|it| -it / length);
    let half = ((width + mouth.widening) as f64 / 200.0).max(LEAST_ASIDE / 2.0);
    let (mut left, mut right) = (-half, half);
    for [x, y] in others.iter().map(|other| minus(other.at, mouth.at)) {
        let (ahead, aside) = (x * east + y * north, x * north - y * east);
        match aside {
            _ if ahead.abs() > MOST_AHEAD || aside.abs() < LEAST_ASIDE => {}
            ..0.0 => left = left.max(aside / 2.0),
            _ => right = right.min(aside / 2.0),
        }
    }
    let ends = [left, right].map(|it| [mouth.at[0] + it * north, mouth.at[1] - it * east]);
    let tenths = (libm::atan2(east, north).to_degrees() * 10.0).round() as i64;
    (ends, tenths.rem_euclid(3600) as f64 / 10.0)
}

fn properties(name: &str, lane: &Lane, heading: f64) -> Vec<(String, String)> {
    let groups = |maneuver: Option<usize>| -> BTreeSet<i64> {
        let fitting = lane.connections.iter().filter(|it| maneuver.is_none_or(|way| it.0[way]));
        fitting.filter_map(|(_, group)| group.filter(|&it| it != UNKNOWN_GROUP)).collect()
    };
    let id = |group: &i64| format!("{name}/{group}");
    let only = |groups: BTreeSet<i64>| {
        groups.first().filter(|&&it| groups.len() == 1 && it != ALWAYS_GREEN).map(id)
    };
    let is_one_way_road = lane.kind == "vehicle" && lane.directions != [true, true];
    let mut allowed = lane.connections.iter().map(|it| it.0).chain([lane.maneuvers]);
    let all: Vec<String> = groups(None).iter().filter(|&&it| it != ALWAYS_GREEN).map(id).collect();
    [
        ("signal", only(groups(None)).filter(|_| is_one_way_road)),
        ("signals", Some(all.join(" "))),
        ("signal_straight", only(groups(Some(0)))),
        ("signal_left", only(groups(Some(1)))),
        ("signal_right", only(groups(Some(2)))),
        ("turn_on_red", Some(truth(allowed.any(|it| it[4] || it[5])).into())),
        ("intersection", Some(name.into())),
        ("lane", Some(lane.id.to_string())),
        ("lane_type", sort_of(lane).map(String::from)),
        ("approach", lane.approaches[0].map(|it| it.to_string())),
        ("heading", Some(heading.to_string())),
    ]
    .map(|(property, value)| (property.into(), value.unwrap_or_default()))
    .into()
}
