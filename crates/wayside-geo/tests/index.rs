//! The indexes against a plain scan, and shapes against answers worked out another way.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_geo::cells::line;
use wayside_geo::geometry::{Geometry, parse_wkt};
use wayside_geo::layer::{Hits, Layer};
use wayside_geo::shape::Shape;
use wayside_geo::space::{Space, wrap_longitude};
use wayside_model::location::{Cell, Point};
use wayside_model::vectors::Vectors;

fn at(x: f64, y: f64) -> Point {
    Point { x, y }
}

fn shape(wkt: &str, buffer: f64, space: Space) -> Shape {
    Shape::new(parse_wkt(wkt).unwrap(), buffer, space).unwrap()
}

/// Corners lie on a lattice, so that points often fall exactly on borders.
fn scatter(
    random: &mut ChaCha8Rng,
    centre: Point,
    size: f64,
    count: usize,
    space: Space,
) -> Vec<Point> {
    let mut offset = || f64::from(random.random_range(-8..=8)) * size / 8.0;
    let point = |_| at(centre.x + offset(), centre.y + offset());
    let wrapped = |it: Point| {
        if space == Space::Degrees { at(wrap_longitude(it.x), it.y.min(90.0)) } else { it }
    };
    (0..count).map(point).map(wrapped).collect()
}

#[test]
fn the_indexes_find_what_a_scan_finds() {
    let mut random = ChaCha8Rng::seed_from_u64(4);
    let mut inside = 0;
    for round in 0..60 {
        let (space, home, unit) = match round % 3 {
            0 => (Space::Metres, at(500_000.0, -4_000_000.0), 1024.0),
            1 => (Space::Degrees, at(179.5, -15.0), 1.0),
            _ => (Space::Degrees, at(10.0, 80.0), 0.5),
        };
        let (mut shapes, mut points) = (Vec::new(), vec![Point::NONE]);
        for _ in 0..random.random_range(1..25) {
            let centre = scatter(&mut random, home, unit, 1, space)[0];
            let size = unit / f64::from(1 << random.random_range(0..12));
            let geometry = (0..random.random_range(1..3)).map(|_| {
                let count = if random.random_ratio(1, 10) { 100 } else { 5 };
                let corners = scatter(&mut random, centre, size, count, space);
                match random.random_range(0..5) {
                    0 => Geometry::Point(corners[0]),
                    1 => Geometry::Line(corners),
                    2 => Geometry::Polygon(vec![
                        corners,
                        scatter(&mut random, centre, size / 2.0, 3, space),
                    ]),
                    _ => Geometry::Polygon(vec![corners]),
                }
            });
            let geometry = geometry.collect();
            let buffer = f64::from(random.random_range(0..2)) * size * space.scale_at(0.0).0 / 5.0;
            shapes.push(Arc::new(Shape::new(geometry, buffer, space).unwrap()));
            points.extend(scatter(&mut random, centre, size, 20, space));
            points.extend(scatter(&mut random, centre, size * 1.37, 20, space));
        }
        let layer = Layer::of_shapes(shapes.clone(), space);
        let rows: Vec<u32> = (0..points.len() as u32).collect();
        let pairs =
            rows[1..].iter().flat_map(|&row| (0..shapes.len() as u32).map(move |zone| (row, zone)));
        let scanned: Vec<_> =
            pairs.filter(|&(row, zone)| layer.shape(zone).contains(points[row as usize])).collect();
        for mut hits in [Vectors::PORTABLE, Vectors::fastest()].map(Hits::new) {
            let found = layer.holding(&points, &rows, &mut hits).iter().map(|it| (it.row, it.zone));
            assert_eq!(found.collect::<Vec<_>>(), scanned, "round {round}");
        }
        inside += scanned.len();

        let outside = at(home.x - 1.5 * unit, home.y);
        let nearest = shapes.iter().filter_map(|shape| shape.distance(outside)).reduce(f64::min);
        assert_eq!(layer.nearest(outside).map(|it| it.1), nearest);
    }
    assert!(inside > 5000);
}

#[test]
fn points_a_hair_from_an_edge_are_on_its_true_side() {
    let (mut random, mut hits) = (ChaCha8Rng::seed_from_u64(6), Hits::new(Vectors::fastest()));
    for round in 0..40 {
        let (space, home, size) = match round % 2 {
            0 => (Space::Metres, at(500_000.0, -4_000_000.0), 300.0),
            _ => (Space::Degrees, at(-73.9, 40.7), 0.003),
        };
        let mut near = |size: f64| {
            at(home.x + random.random_range(-size..size), home.y + random.random_range(-size..size))
        };
        // The second ring is too small for a sketch to show.
        let sizes = [size, size * 1e-7].into_iter().take(1 + round % 3 / 2);
        let rings: Vec<Vec<Point>> =
            sizes.map(|it| (0..3 + round).map(|_| near(it)).collect()).collect();
        let mut points = Vec::new();
        for edge in rings.iter().flat_map(|ring| ring.windows(2)) {
            for _ in 0..100 {
                let (share, hair) = (
                    random.random_range(0.0..1.0),
                    size / 10f64.powf(random.random_range(2.0..9.0)),
                );
                let mut along =
                    |a: f64, b: f64| a + (b - a) * share + random.random_range(-hair..hair);
                points.push(at(along(edge[0].x, edge[1].x), along(edge[0].y, edge[1].y)));
            }
        }
        let shape = Arc::new(Shape::new(vec![Geometry::Polygon(rings)], 0.0, space).unwrap());
        let mut rows: Vec<u32> = (0..points.len() as u32).collect();
        let layer = Layer::of_shapes([shape.clone()], space);
        let found =
            Vec::from_iter(layer.holding(&points, &rows, &mut hits).iter().map(|it| it.row));
        rows.retain(|&row| shape.contains(points[row as usize]));
        assert!(found == rows && rows.len() > points.len() / 4, "round {round}");
    }
}

#[test]
fn a_long_outline_agrees_with_the_circle_that_it_follows() {
    let on_circle = |step: i32| (f64::from(step) * std::f64::consts::TAU / 5000.0).sin_cos();
    let ring = (0..5000).map(on_circle).map(|(x, y)| at(x * 100.0, y * 100.0)).collect();
    let disc = Shape::new(vec![Geometry::Polygon(vec![ring])], 0.0, Space::Metres).unwrap();
    for (x, y) in (0..5000).step_by(7).map(on_circle) {
        assert!(disc.contains(at(x * 99.9, y * 99.9)));
        assert!((disc.distance(at(x * 130.0, y * 130.0)).unwrap() - 30.0).abs() < 1e-6);
    }
}

#[test]
fn distance_to_an_edge_is_the_least_over_its_points_even_near_a_pole() {
    let mut random = ChaCha8Rng::seed_from_u64(5);
    for _ in 0..200 {
        let y = 89.0 - 10f64.powf(random.random_range(-1.0..1.9));
        let mut near = || at(random.random_range(-9.0..9.0), y + random.random_range(-0.9..0.9));
        let (a, b, point) = (near(), near(), near());
        let along = |share: f64| at(a.x + (b.x - a.x) * share, a.y + (b.y - a.y) * share);
        let samples =
            (0..=5000).map(|step| Space::Degrees.distance(point, along(f64::from(step) / 5000.0)));
        let least = samples.fold(f64::MAX, f64::min);
        let found = Shape::new(vec![Geometry::Line(vec![a, b])], 0.0, Space::Degrees)
            .unwrap()
            .distance(point)
            .unwrap();
        assert!(found <= least * 1.0005 && found >= least - 250.0, "{found} for {least}");
    }
}

#[test]
fn rings_round_a_pole_and_round_the_world() {
    let cap = shape("POLYGON((0 80, 120 80, -120 80, 0 80))", 0.0, Space::Degrees);
    assert!(
        cap.contains(at(-60.0, 85.0))
            && cap.contains(at(180.0, 81.0))
            && !cap.contains(at(60.0, 79.0))
    );
    // Its first corner counts as often as it is written, and once more.
    let tilted = shape("POLYGON((0 25, 120 -30, -120 -30, 0 25))", 0.0, Space::Degrees);
    assert!(tilted.contains(at(10.0, 85.0)) && !tilted.contains(at(10.0, -85.0)));
    let belt =
        shape("POLYGON((-180 -10, 180 -10, 180 10, -180 10, -180 -10))", 0.0, Space::Degrees);
    assert!(belt.contains(at(0.0, 0.0)) && !belt.contains(at(0.0, 11.0)));
}

#[test]
fn a_step_crosses_a_buffer_and_the_antimeridian() {
    let stop = shape("POINT(0 0)", 10.0, Space::Metres);
    assert!(stop.is_crossed(at(-50.0, 10.0), at(50.0, 10.0), false, false));
    assert!(!stop.is_crossed(at(-50.0, 10.1), at(50.0, 10.1), false, false));
    let step = (at(179.9, 0.0), at(-179.8, 0.0));
    assert!(
        shape("LINESTRING(-179.9 -1, -179.9 1)", 0.0, Space::Degrees)
            .is_crossed(step.0, step.1, false, false)
    );
    assert!(
        !shape("LINESTRING(0 -1, 0 1)", 0.0, Space::Degrees)
            .is_crossed(step.0, step.1, false, false)
    );
}

#[test]
fn a_line_of_cells_rounds_halves_up_in_both_directions() {
    let cell = |row, column| Cell { row, column };
    assert_eq!(
        line(cell(0, 0), cell(1, 2)).collect::<Vec<_>>(),
        [cell(0, 0), cell(1, 1), cell(1, 2)]
    );
    assert_eq!(
        line(cell(1, 2), cell(0, 0)).collect::<Vec<_>>(),
        [cell(1, 2), cell(1, 1), cell(0, 0)]
    );
}
