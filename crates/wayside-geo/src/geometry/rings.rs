//! Mends the rings that have one clear meaning, and finds those that may not mean what was meant.

use std::ops::ControlFlow;

use foldhash::HashSet;
use wayside_model::location::Point;

use super::Geometry;
use crate::bounds::Bounds;
use crate::path::Path;
use crate::shape::Shape;

/// The search for crossings gives up after this many tests for each point, since a scribble
/// could take the square of its length.
const TESTS_FOR_A_POINT: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// A ring has all its points on one line.
    NoArea,
    /// A ring crosses itself, or another of its polygon.
    Crossing,
    /// A ring after the first is not a hole in it.
    StrayRing,
}

impl Geometry {
    /// Drops a second lap of a ring, and a second copy of one, which would cancel the first.
    pub fn drop_repeated_rings(&mut self) {
        let Geometry::Polygon(rings) = self else { return };
        rings.iter_mut().for_each(keep_one_lap);
        if rings.len() > 1 {
            let mut seen = HashSet::default();
            rings.retain(|ring| seen.insert(edges(ring)));
        }
    }
}

fn keep_one_lap(ring: &mut Vec<Point>) {
    let mut points = ring.clone();
    points.dedup();
    let Some(lap) = points.iter().skip(1).position(|it| *it == points[0]).map(|at| at + 1) else {
        return;
    };
    if points.len() >= 2 * lap
        && points.len() % lap <= 1
        && points[lap..] == points[..points.len() - lap]
    {
        *ring = points[..=lap].to_vec();
    }
}

/// The same for a ring wherever it starts, and whichever way it winds.
fn edges(ring: &[Point]) -> Vec<[(u64, u64); 2]> {
    let bits = ring.iter().map(|it| (it.x.to_bits(), it.y.to_bits()));
    let pairs = bits.clone().zip(bits.cycle().skip(1)).filter(|(a, b)| a != b);
    let mut edges: Vec<_> = pairs.map(|(a, b)| [a.min(b), a.max(b)]).collect();
    edges.sort_unstable();
    edges
}

/// Each at most once, in order.
pub fn flaws(shape: &Shape) -> Vec<Flaw> {
    let mut found = Vec::new();
    for rings in shape.parts.iter().filter(|part| part.is_area).map(|part| &part.paths) {
        let is_flat = |ring: &Path| {
            ring.points.iter().all(|&it| side(ring.points[0], ring.points[1], it) == 0)
        };
        let is_stray = |ring: &Path| {
            let known = ring.points.iter().take(3).find_map(|&it| rings[0].encloses(it));
            known == Some(false)
        };
        found.extend(rings.iter().any(is_flat).then_some(Flaw::NoArea));
        match has_crossing(rings) {
            true => found.push(Flaw::Crossing),
            false => found.extend(rings[1..].iter().any(is_stray).then_some(Flaw::StrayRing)),
        }
    }
    found.sort();
    found.dedup();
    found
}

/// -1, 0 or 1, exactly.
fn side(a: Point, b: Point, point: Point) -> i8 {
    let [a, b, point] = [a, b, point].map(|it| robust::Coord { x: it.x, y: it.y });
    robust::orient2d(a, b, point).partial_cmp(&0.0).map_or(0, |it| it as i8)
}

/// Edges that only touch are no crossing.
fn cross(a: Point, b: Point, c: Point, d: Point) -> bool {
    side(a, b, c) * side(a, b, d) < 0 && side(c, d, a) * side(c, d, b) < 0
}

/// Each edge is tried against the earlier ones but its neighbour.
fn small_ring_crosses(points: &[Point]) -> bool {
    let boxes = Vec::from_iter(points.windows(2).map(Bounds::around));
    (2..boxes.len()).any(|edge| {
        let near = boxes[..edge - 1].iter().enumerate().filter(|it| it.1.meets(&boxes[edge]));
        near.map(|it| it.0)
            .any(|it| cross(points[edge], points[edge + 1], points[it], points[it + 1]))
    })
}

fn has_crossing(rings: &[Path]) -> bool {
    if let [ring] = rings
        && ring.points.len() <= 64
    {
        return small_ring_crosses(&ring.points);
    }
    let mut tests = TESTS_FOR_A_POINT * rings.iter().map(|ring| ring.points.len()).sum::<usize>();
    for (index, ring) in rings.iter().enumerate() {
        for edge in ring.points.windows(2) {
            let (window, a, b) = (Bounds::around(edge), edge[0], edge[1]);
            for other in &rings[..=index] {
                let search = other.edges_near(&window, &mut |c, d| {
                    tests = tests.saturating_sub(1);
                    let crosses = window.meets(&Bounds::around(&[c, d])) && cross(a, b, c, d);
                    if crosses { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
                });
                tests = tests.saturating_sub(1);
                if search.is_break() || tests == 0 {
                    return search.is_break();
                }
            }
        }
    }
    false
}
