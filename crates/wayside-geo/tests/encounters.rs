//! Encounters and the grid of neighbours, against slower ways to the same answers.
#![allow(clippy::unwrap_used)]

use geographiclib_rs::{DirectGeodesic, Geodesic};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_geo::crowd::Crowd;
use wayside_geo::encounter::{Body, Encounter};
use wayside_geo::geometry::Geometry;
use wayside_geo::sector::Lanes;
use wayside_geo::shape::Shape;
use wayside_geo::space::Space;
use wayside_model::location::Point;
use wayside_model::time::Duration;

const PLACES: [(f64, f64); 6] = [
    (11.5, 48.1),
    (179.9995, -17.0),
    (-180.0, 65.0),
    (0.0, 0.001),
    (40.0, 89.9995),
    (-70.0, -89.99),
];

fn corners(body: &Body, seconds: f64) -> Vec<Point> {
    let (east, north) = body.heading().to_radians().sin_cos();
    let corner = |(along, across): (f64, f64)| {
        let (along, across) =
            (along * body.length / 2.0 + body.speed * seconds, across * body.width / 2.0);
        Point {
            x: body.point.x + east * along - north * across,
            y: body.point.y + north * along + east * across,
        }
    };
    [(1.0, 1.0), (1.0, -1.0), (-1.0, -1.0), (-1.0, 1.0)].map(corner).to_vec()
}

fn overlap(a: &Body, b: &Body, seconds: f64) -> bool {
    let (ours, theirs) = (corners(a, seconds), corners(b, seconds));
    let shape = |ring: &[Point]| {
        Shape::new(vec![Geometry::Polygon(vec![ring.to_vec()])], 0.0, Space::Metres).unwrap()
    };
    let (first, second) = (shape(&ours), shape(&theirs));
    first.contains(theirs[0])
        || second.contains(ours[0])
        || (0..4).any(|it| first.is_crossed(theirs[it], theirs[(it + 1) % 4], false, false))
}

fn any_body(random: &mut ChaCha8Rng) -> Body {
    let point = Point { x: random.random_range(-20.0..20.0), y: random.random_range(-20.0..20.0) };
    let size = (random.random_range(0.5..14.0), random.random_range(0.5..3.0));
    Body::new(point, random.random_range(-2.0..15.0), random.random_range(0.0..360.0), size)
}

#[test]
fn time_to_collision_is_when_the_polygons_first_overlap() {
    let (random, mut collisions) = (&mut ChaCha8Rng::seed_from_u64(1), 0);
    for _ in 0..1500 {
        let (a, b) = (any_body(random), any_body(random));
        let encounter = Encounter::new(Space::Metres, &a, &b, Duration::ZERO).unwrap();
        let found = encounter.time_to_collision();
        let before = found.map_or(8.0, |seconds| seconds - 1e-6);
        assert!(
            found == Some(0.0)
                || (0..=60).all(|step| !overlap(&a, &b, before * f64::from(step) / 60.0)),
            "{a:?} {b:?}"
        );
        if let Some(seconds) = found {
            assert!(
                overlap(&a, &b, seconds + 1e-6) && encounter.soonest() <= seconds,
                "{a:?} {b:?}"
            );
            collisions += 1;
        }
    }
    assert!(collisions > 150);
}

#[test]
fn an_encounter_on_the_ellipsoid_is_the_same_as_on_a_plane() {
    let (random, earth) = (&mut ChaCha8Rng::seed_from_u64(2), Geodesic::wgs84());
    for (lon, lat) in PLACES.into_iter().cycle().take(600) {
        let (bearing, metres, heading) = (
            random.random_range(0.0..360.0_f64),
            random.random_range(10.0..200.0),
            random.random_range(0.0..360.0),
        );
        let (y, x, bearing_there): (f64, f64, f64) = earth.direct(lat, lon, bearing, metres);
        let flat_point = Point {
            x: metres * bearing.to_radians().sin(),
            y: metres * bearing.to_radians().cos(),
        };
        // The other drives straight at the lead's point.
        let bodies = [
            (Point { x: lon, y: lat }, Point { x, y }, bearing_there),
            (Point { x: 0.0, y: 0.0 }, flat_point, bearing),
        ]
        .map(|(ours, theirs, away)| {
            (
                Body::new(ours, 0.0, heading, (4.5, 1.8)),
                Body::new(theirs, 10.0, away + 180.0, (4.5, 1.8)),
            )
        });
        let round =
            Encounter::new(Space::Degrees, &bodies[0].0, &bodies[0].1, Duration(300)).unwrap();
        let flat =
            Encounter::new(Space::Metres, &bodies[1].0, &bodies[1].1, Duration(300)).unwrap();
        let measures = |it: Encounter<'_>| {
            [it.position().0, it.position().1, it.closing(), 10.0 * it.time_to_collision().unwrap()]
        };
        for (found, wanted) in measures(round).into_iter().zip(measures(flat)) {
            assert!(
                (found - wanted).abs() < 0.01 + metres * 1e-3,
                "at {lon}, {lat}: {found} is not {wanted}"
            );
        }
    }
}

#[test]
fn every_sector_lies_within_its_extent() {
    let lanes = Lanes { width: 4.0, alongside: 5.0, near: 20.0 };
    let mut seen = std::collections::BTreeSet::new();
    for (ahead, aside) in (-25..=25)
        .flat_map(|ahead| (-11..=11).map(move |aside| (f64::from(ahead), f64::from(aside))))
    {
        let sector = lanes.sector(ahead, aside);
        assert_eq!(sector.is_some(), aside.abs() <= 10.0);
        if let Some([along, across]) = sector.and_then(|it| lanes.extent(it)) {
            assert!(
                (along.0..=along.1).contains(&ahead) && (across.0..=across.1).contains(&aside),
                "{sector:?}"
            );
            seen.insert(sector);
        }
    }
    assert_eq!(seen.len(), 14);
    let borders = [(0.0, 2.0), (20.0, 0.0), (-5.0, 6.0), (-20.0, -6.0), (0.0, -7.0)]
        .map(|(a, b)| lanes.sector(a, b).unwrap());
    assert_eq!(borders, ["front", "front", "left", "right_rear", "far_front_right"]);
}

#[test]
fn the_crowd_finds_everyone_near_exactly_once() {
    let (random, earth) = (&mut ChaCha8Rng::seed_from_u64(3), Geodesic::wgs84());
    for (space, (lon, lat)) in
        PLACES.map(|it| (Space::Degrees, it)).into_iter().chain([(Space::Metres, (0.0, 0.0))])
    {
        let any_point = |random: &mut ChaCha8Rng| match (
            space,
            random.random_range(0.0..360.0),
            random.random_range(0.0..900.0),
        ) {
            (Space::Metres, a, b) => Point { x: 5.0 * a - 900.0, y: b - 450.0 },
            (Space::Degrees, bearing, metres) => {
                let (y, x): (f64, f64) = earth.direct(lat, lon, bearing, metres);
                Point { x, y }
            }
        };
        let (mut crowd, mut points) = (Crowd::new(space, 100.0), vec![None; 400]);
        for _ in 0..2000 {
            let number = random.random_range(0..400);
            points[number] = random.random_bool(0.9).then(|| any_point(random));
            match points[number] {
                Some(point) => crowd.place(number as u32, point, ()),
                None => crowd.remove(number as u32),
            }

            // It is searched while linked, loose and packed.
            if random.random_bool(0.5) {
                crowd.expect(400);
            }
            if random.random_bool(0.8) {
                crowd.settle();
            }
            let (centre, metres) =
                (any_point(random), [0.0, 30.0, 48.0, 49.8, 300.0, 1e7][random.random_range(0..6)]);
            let mut visits = [0; 400];
            let reach = crowd.reach(metres);
            crowd.for_each_near((centre, reach), crowd.shortlist(centre, reach), |number, ()| {
                visits[number as usize] += 1
            });
            let near =
                points.iter().flatten().filter(|&&point| space.distance(centre, point) <= metres);
            if let Some(others) = near.count().checked_sub(1) {
                let mut lists = Vec::new();
                crowd.keep_accompanied((&mut [centre], &mut lists), |it| it, (reach, others));
                assert_eq!(lists.len(), 1, "{centre:?} {metres}");
            }
            for (point, visits) in points.iter().zip(visits) {
                let is_near = point.is_some_and(|point| space.distance(centre, point) <= metres);
                assert!(
                    visits <= i32::from(point.is_some()) && visits >= i32::from(is_near),
                    "{centre:?} {point:?} {metres}"
                );
            }
        }
    }
}
