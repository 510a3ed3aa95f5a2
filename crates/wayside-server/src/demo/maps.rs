//! The town as GeoJSON: what the console draws, and the zones that the example rules read.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use super::buses::lane_of;
use super::path::{Path, Pose, Spot};
use super::plan::{
    BUS_ROUTE, LANE_WIDTH, PARKS, POND, QUIET_STREETS, RIVER, SCHOOL, SCHOOL_LANE, SCHOOL_ZONE,
    STREETS, Street, outline,
};
use super::roads::Way;

/// Each with the name that it is uploaded under.
pub fn all(ways: &[Way]) -> [(&'static str, String); 4] {
    let school = &STREETS[SCHOOL_LANE];
    let zone = polygon(&school.path().band(SCHOOL_ZONE.0, SCHOOL_ZONE.1, |_| 26.0));
    let school = feature(zone, json!({"id": "school", "limit": school.limit_kmh}));
    let stop_lines = ways.iter().filter_map(|way| {
        let (id, end) = (&way.signal.as_ref()?.id, way.path.pose(way.path.length()));
        let across = line([-0.5, 0.5].map(|side| end.beside(0.0, side * LANE_WIDTH)));
        Some(feature(across, json!({"id": id, "signal": id})))
    });
    let stops = BUS_ROUTE.iter().enumerate().map(|(stop, (_, id, mark))| {
        let bay = ways[lane_of(stop)].path.pose(*mark).beside(0.0, -3.0);
        feature(json!({"type": "Point", "coordinates": bay.degrees()}), json!({"id": id}))
    });
    [
        ("basemap.geojson", basemap()),
        ("school.geojson", vec![school]),
        ("stop_lines.geojson", stop_lines.collect()),
        ("stops.geojson", stops.collect()),
    ]
    .map(|(name, all)| (name, json!({"type": "FeatureCollection", "features": all}).to_string()))
}

fn feature(geometry: Value, properties: Value) -> Value {
    json!({"type": "Feature", "properties": properties, "geometry": geometry})
}

fn line(spots: impl IntoIterator<Item = Spot>) -> Value {
    json!({"type": "LineString", "coordinates": Vec::from_iter(spots.into_iter().map(Spot::degrees))})
}

fn polygon(ring: &[Spot]) -> Value {
    let closed = Vec::from_iter(ring.iter().chain(ring.first()).map(|it| it.degrees()));
    json!({"type": "Polygon", "coordinates": [closed]})
}

fn streets() -> impl Iterator<Item = &'static Street> {
    STREETS.iter().chain(&QUIET_STREETS)
}

/// It widens towards its mouth.
fn river_width(spot: Spot) -> f64 {
    34.0 + 5.0 * (spot.0 / 70.0).sin() + (spot.0 - 250.0).max(0.0) / 4.0
}

/// In the order in which it is drawn.
fn basemap() -> Vec<Value> {
    let area =
        |kind, name, ring: &[Spot]| feature(polygon(ring), json!({"kind": kind, "name": name}));
    let river = Path::curve(&RIVER);
    let school = Pose { spot: SCHOOL, facing: Spot(0.96, 0.28) };
    let wings =
        [(-32, -10), (32, -10), (32, 20), (17, 20), (17, 4), (-17, 4), (-17, 20), (-32, 20)];
    let wings = wings.map(|(ahead, left)| school.beside(ahead.into(), left.into()));

    let mut features = Vec::from(PARKS.map(|park| area("park", park.0, &outline(park, 1.0))));
    features.push(area("water", POND.0, &outline(POND, 1.0)));
    features.push(area("water", "Slow River", &river.band(0.0, river.length(), river_width)));
    features.extend(streets().map(|street| {
        let properties = json!({"kind": "street", "name": street.name, "width": street.width()});
        feature(line(street.path().every(8.0).map(|it| it.spot)), properties)
    }));
    features.push(area("building", "School", &wings));
    let houses = houses(&river);
    features.extend(houses.iter().map(|it| feature(polygon(it), json!({"kind": "building"}))));
    features
}

/// Lines both sides of every street, with larger buildings towards the middle of the town.
fn houses(river: &Path) -> Vec<[Spot; 4]> {
    // Circles that no corner or middle of a house may be in.
    let mut taken = vec![(SCHOOL, 42.0)];
    taken.extend(river.every(10.0).map(|it| (it.spot, river_width(it.spot) / 2.0 + 8.0)));
    taken.extend(PARKS.iter().flat_map(|it| outline(*it, 0.85)).map(|spot| (spot, 15.0)));
    for street in streets() {
        taken.extend(street.path().every(5.0).map(|it| (it.spot, street.width() / 2.0 + 5.0)));
    }
    let (mut houses, mut dice) = (Vec::new(), ChaCha8Rng::seed_from_u64(0));
    for (street, side) in streets().flat_map(|street| [(street, -1.0), (street, 1.0)]) {
        let (path, mut along) = (street.path(), 8.0);
        while along < path.length() {
            let bustle = (1.0 - path.pose(along).spot.distance(Spot(-40.0, 30.0)) / 380.0).max(0.0);
            let length = dice.random_range(11.0..17.0 + 22.0 * bustle);
            let depth = dice.random_range(9.0..13.0) + 12.0 * bustle;
            let front = path.pose(along + length / 2.0);
            let back = street.width() / 2.0 + 7.0 + dice.random_range(0.0..4.0) * (1.0 - bustle);
            let plot = Pose { spot: front.beside(0.0, side * (back + depth / 2.0)), ..front };
            let corners = plot.rectangle(length, depth);
            let edges = [0, 1, 2, 3].map(|it| (corners[it] + corners[(it + 1) % 4]) * 0.5);
            let marks = [&corners[..], &edges, &[plot.spot]].concat();
            let is_near = |(spot, radius): &(Spot, f64)| {
                (spot.0 - plot.spot.0).abs() < radius + length + depth
                    && (spot.1 - plot.spot.1).abs() < radius + length + depth
                    && marks.iter().any(|it| it.distance(*spot) < *radius)
            };
            if taken.iter().any(is_near) {
                along += 5.0;
                continue;
            }
            let spine =
                Path::new(vec![plot.beside(-length / 4.0, 0.0), plot.beside(length / 4.0, 0.0)]);
            taken.extend(spine.every(6.0).map(|it| (it.spot, depth.min(length) / 2.0)));
            taken.extend(marks.iter().map(|it| (*it, 3.0)));
            houses.push(corners);
            along += length + 3.5 + dice.random_range(0.0..12.0) * (1.0 - bustle);
        }
    }
    houses
}
