//! Holds the nearest point of a step, and the overlap of a footprint, to a fine sampling of each.
#![allow(clippy::unwrap_used)]

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_geo::footprint::Footprint;
use wayside_geo::geometry::Geometry;
use wayside_geo::shape::Shape;
use wayside_geo::space::{Space, wrap_longitude};
use wayside_model::location::Point;

const ORIGINS: [(Space, Point); 3] = [
    (Space::Metres, Point { x: 0.0, y: 0.0 }),
    (Space::Degrees, Point { x: -97.7, y: 30.2 }),
    (Space::Degrees, Point { x: 180.0, y: -65.0 }),
];

/// The point so many metres east and north.
fn shifted(space: Space, from: Point, east: f64, north: f64) -> Point {
    let (per_x, per_y) = space.scale_at(from.y);
    let x = from.x + east / per_x;
    Point {
        x: if space == Space::Degrees { wrap_longitude(x) } else { x },
        y: from.y + north / per_y,
    }
}

/// A point, a line or a triangle within `reach` metres each way.
fn some_shape(
    random: &mut ChaCha8Rng,
    (space, origin): (Space, Point),
    reach: f64,
    buffer: f64,
) -> Shape {
    let form = random.random_range(0..3);
    let mut offset = || random.random_range(-reach..reach);
    let points: Vec<Point> = (0..3).map(|_| shifted(space, origin, offset(), offset())).collect();
    let geometry = match form {
        0 => Geometry::Point(points[0]),
        1 => Geometry::Line(points),
        _ => Geometry::Polygon(vec![points]),
    };
    Shape::new(vec![geometry], buffer, space).unwrap()
}

#[test]
fn no_point_of_a_step_is_nearer_than_its_approach() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (space, origin) in ORIGINS.into_iter().cycle().take(300) {
        let shape = some_shape(&mut random, (space, origin), 200.0, 0.0);
        let [a, b, c, d] = [(); 4].map(|()| random.random_range(-400.0..400.0));
        let at = |share: f64| shifted(space, origin, a + (c - a) * share, b + (d - b) * share);
        let metres = |share| shape.distance(at(share)).unwrap();
        let found = shape.approach(at(0.0), at(1.0)).unwrap();
        assert!((metres(found.share) - found.metres).abs() < 0.001, "{found:?} {shape:?}");
        for share in (0..=100).map(|it| f64::from(it) / 100.0) {
            assert!(metres(share) > found.metres - 0.001, "{found:?} {share} {shape:?}");
            assert!(metres(share) > 0.0 || share >= found.share, "{found:?} {share} {shape:?}");
        }
    }
}

#[test]
fn a_footprint_touches_what_one_of_its_points_is_in() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let mut counts = [0, 0];
    for (space, origin) in ORIGINS.into_iter().cycle().take(300) {
        let buffer = if random.random() { 0.0 } else { 1.5 };
        let shape = some_shape(&mut random, (space, origin), 10.0, buffer);
        let heading: f64 = random.random_range(0.0..360.0);
        let (sine, cosine) = heading.to_radians().sin_cos();
        // No point of the footprint is more than 0.18 m from one of these.
        let samples = (-16..=16).flat_map(|ahead| (-4..=4).map(move |aside| [ahead, aside]));
        let distances = samples.map(|it| it.map(|it| f64::from(it) / 4.0)).map(|[ahead, aside]| {
            let (east, north) = (ahead * sine + aside * cosine, ahead * cosine - aside * sine);
            shape.distance(shifted(space, origin, east, north)).unwrap()
        });
        let least = distances.fold(f64::INFINITY, f64::min);
        let touches =
            Footprint { centre: origin, heading, length: 8.0, width: 2.0 }.touches(&shape);
        assert!(if touches { least < 0.18 } else { least > 0.0 }, "{heading} {least} {shape:?}");
        counts[usize::from(touches)] += 1;
    }
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}
