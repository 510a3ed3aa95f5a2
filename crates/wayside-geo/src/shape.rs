//! One zone's geometry, prepared for exact tests.
//!
//! On WGS 84 a path is unwrapped, so that it may run past ±180°, and every test tries the point
//! one turn east and west as well.

use std::ops::ControlFlow;

use wayside_model::hash::combine;
use wayside_model::location::Point;

use crate::bounds::Bounds;
use crate::geometry::Geometry;
use crate::path::Path;
use crate::space::Space;

/// Coordinates in metres beyond this are surely a mistake, and would overflow the index.
const FARTHEST_METRES: f64 = 1e12;

/// A polygon with its holes, a line or a point.
#[derive(Debug)]
pub(crate) struct Part {
    pub paths: Vec<Path>,
    pub is_area: bool,
    pub bounds: Bounds,
}

#[derive(Debug)]
pub struct Shape {
    pub(crate) parts: Vec<Part>,
    pub(crate) space: Space,
    /// The shape is all that lies within this many metres of its parts.
    pub(crate) buffer: f64,
}

/// The point of an edge that is nearest some other point.
#[derive(Clone, Copy)]
struct Nearest {
    metres: f64,
    edge: (Point, Point),
}

impl Shape {
    pub fn new(geometry: Vec<Geometry>, buffer: f64, space: Space) -> Result<Shape, String> {
        let mut parts = Vec::with_capacity(geometry.len());
        for one in geometry {
            let (chains, is_area) = match one {
                Geometry::Point(point) => (vec![vec![point]], false),
                Geometry::Line(points) => (vec![points], false),
                Geometry::Polygon(rings) => (rings, true),
            };
            let mut paths: Vec<Path> = Vec::with_capacity(chains.len());
            for mut points in chains.into_iter().filter(|points| !points.is_empty()) {
                points.iter().try_for_each(|&point| check_range(point, space))?;
                if is_area {
                    points.reserve_exact(1);
                    points.push(points[0]);
                }
                if space == Space::Degrees {
                    unwrap(&mut points, is_area, paths.first());
                }
                paths.push(Path::new(points));
            }
            if let Some(bounds) = paths.iter().map(|path| path.bounds).reduce(Bounds::union) {
                parts.push(Part { paths, is_area, bounds });
            }
        }
        Ok(Shape { parts, space, buffer })
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// Whether a point can be in it other than by chance.
    pub fn has_area(&self) -> bool {
        self.buffer > 0.0 || self.parts.iter().any(|part| part.is_area)
    }

    pub fn has_line(&self) -> bool {
        self.parts.iter().any(|part| !part.is_area && part.bounds.longer_side() > 0.0)
    }

    pub fn digest(&self) -> u64 {
        let paths =
            self.parts.iter().flat_map(|part| part.paths.iter().map(move |path| (part, path)));
        paths.fold(combine(self.buffer.to_bits(), self.space as u64), |digest, (part, path)| {
            let opening = combine(digest, 2 * part.paths.len() as u64 + u64::from(part.is_area));
            path.points
                .iter()
                .flat_map(|point| [point.x.to_bits(), point.y.to_bits()])
                .fold(opening, combine)
        })
    }

    pub(crate) fn bounds(&self) -> Bounds {
        let parts = self.parts.iter().map(|part| part.bounds.grown(self.buffer, self.space));
        parts.fold(Bounds::EMPTY, Bounds::union)
    }

    /// The border is inside and holes are outside.
    #[inline]
    pub fn contains(&self, point: Point) -> bool {
        self.is_within(point, 0.0)
    }

    /// Whether `point` is at most `metres` from it.
    pub fn is_within(&self, point: Point, metres: f64) -> bool {
        let reach = self.buffer + metres;
        self.covers(point) || (reach > 0.0 && self.nearest_within(point, reach, |_| true).is_some())
    }

    /// In metres, and 0 inside. `None` for an empty shape.
    pub fn distance(&self, point: Point) -> Option<f64> {
        if self.covers(point) {
            return Some(0.0);
        }
        self.nearest(point, |_| true).map(|nearest| (nearest.metres - self.buffer).max(0.0))
    }

    /// The way that its nearest line runs; the first such edge on a tie.
    pub fn bearing(&self, point: Point) -> Option<f64> {
        let is_line = |part: &Part| !part.is_area && part.bounds.longer_side() > 0.0;
        let (a, b) = self.nearest(point, is_line)?.edge;
        let (per_x, per_y) = self.space.scale_at(point.y);
        let along = Point { x: (b.x - a.x) * per_x, y: (b.y - a.y) * per_y };
        Some(Space::Metres.bearing(Point { x: 0.0, y: 0.0 }, along))
    }

    /// Whether the straight step crosses it, given which of the step's ends are in it.
    pub fn is_crossed(&self, from: Point, to: Point, from_is_in: bool, to_is_in: bool) -> bool {
        if from_is_in || (to_is_in && self.has_area()) {
            return false;
        }
        let to = self.space.beside(from, to);
        self.space.turns().iter().any(|&turn| {
            let (from, to) = (Point { x: from.x + turn, ..from }, Point { x: to.x + turn, ..to });
            let mut paths = self.parts.iter().flat_map(|part| &part.paths);
            paths.any(|path| path.touches(from, to) || self.passes_a_corner(path, from, to))
        })
    }

    /// The metres from `point` along `heading` until it is met, to a millimetre, if that is at most
    /// `farthest`. It is 0 inside.
    pub fn distance_along(&self, point: Point, heading: f64, farthest: f64) -> Option<f64> {
        if self.contains(point) {
            return Some(0.0);
        }
        let end = self.space.along(point, heading, farthest);
        let is_met = |share: f64| {
            let to = Point {
                x: point.x + (end.x - point.x) * share,
                y: point.y + (end.y - point.y) * share,
            };
            self.is_crossed(point, to, false, false) || (self.buffer > 0.0 && self.contains(to))
        };
        let (mut short, mut long) = (0.0, is_met(1.0).then_some(1.0)?);
        if let Some(share) = self.first_edge_met(point, end).filter(|_| self.buffer == 0.0) {
            (short, long) = (share, share);
        }
        while (long - short) * farthest > 1e-4 {
            let middle = short.midpoint(long);
            (short, long) = if is_met(middle) { (short, middle) } else { (middle, long) };
        }
        Some((long * farthest * 1000.0).round() / 1000.0)
    }

    /// How much of the step comes before it cuts an edge. Edges along it, and points, are missed.
    fn first_edge_met(&self, from: Point, to: Point) -> Option<f64> {
        let (step, mut first) = ((to.x - from.x, to.y - from.y), None::<f64>);
        for &turn in self.space.turns() {
            let window = Bounds::around(&[from, to]).shifted(turn);
            for path in self.parts.iter().flat_map(|part| &part.paths) {
                let _ = path.edges_near(&window, &mut |a, b| {
                    let (edge, offset) =
                        ((b.x - a.x, b.y - a.y), (a.x - from.x - turn, a.y - from.y));
                    let cross = |u: (f64, f64), v: (f64, f64)| u.0 * v.1 - u.1 * v.0;
                    let [share, on_edge] =
                        [edge, step].map(|it| cross(offset, it) / cross(step, edge));
                    if (0.0..=1.0).contains(&share) && (0.0..=1.0).contains(&on_edge) {
                        first = Some(first.map_or(share, |first| first.min(share)));
                    }
                    ControlFlow::Continue(())
                });
            }
        }
        first
    }

    /// A step with both ends outside the buffer that meets no edge can only graze a corner.
    fn passes_a_corner(&self, path: &Path, from: Point, to: Point) -> bool {
        let window = Bounds::around(&[from, to]).grown(self.buffer, self.space);
        let is_near = |corner: Point| distance_to_edge(self.space, corner, from, to) <= self.buffer;
        let mut test = |a, b| match is_near(a) || is_near(b) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        self.buffer > 0.0 && path.edges_near(&window, &mut test).is_break()
    }

    /// Containment without the buffer.
    pub(crate) fn covers(&self, point: Point) -> bool {
        self.space.turns().iter().any(|&turn| {
            let point = Point { x: point.x + turn, ..point };
            let here = Bounds { low: point, high: point };
            self.parts.iter().any(|part| part.bounds.meets(&here) && part.covers(point))
        })
    }

    fn nearest(&self, point: Point, wanted: impl Fn(&Part) -> bool + Copy) -> Option<Nearest> {
        widening_reaches().find_map(|reach| self.nearest_within(point, reach, wanted))
    }

    fn nearest_within(
        &self,
        point: Point,
        reach: f64,
        wanted: impl Fn(&Part) -> bool,
    ) -> Option<Nearest> {
        let around = Bounds { low: point, high: point }.grown(reach, self.space);
        let mut best: Option<Nearest> = None;
        for &turn in self.space.turns() {
            let (point, window) = (Point { x: point.x + turn, ..point }, around.shifted(turn));
            for path in self.parts.iter().filter(|part| wanted(part)).flat_map(|part| &part.paths) {
                let _ = path.edges_near(&window, &mut |a, b| {
                    if Bounds::around(&[a, b]).meets(&window) {
                        let metres = distance_to_edge(self.space, point, a, b);
                        if metres <= reach && best.is_none_or(|best| metres < best.metres) {
                            best = Some(Nearest { metres, edge: (a, b) });
                        }
                    }
                    ControlFlow::Continue(())
                });
            }
        }
        best
    }
}

/// Search radii for the nearest thing: near things are cheap to find, and the last finds all.
pub(crate) fn widening_reaches() -> impl Iterator<Item = f64> {
    (0..10).map(|step| f64::from(64 << (2 * step))).chain([f64::MAX])
}

impl Part {
    fn covers(&self, point: Point) -> bool {
        if !self.is_area {
            return self.paths.iter().any(|path| path.touches(point, point));
        }
        let mut inside = false;
        for ring in &self.paths {
            match ring.encloses(point) {
                Some(encloses) => inside ^= encloses,
                None => return true,
            }
        }
        inside
    }
}

fn check_range(point: Point, space: Space) -> Result<(), String> {
    let Point { x, y } = point;
    match space {
        // Published outlines overshoot by a rounding error, and some count longitude up to 360.
        Space::Degrees if x.abs() <= 360.0 && y.abs() <= 90.000_001 => Ok(()),
        Space::Degrees if y.abs() <= 180.0 && x.abs() <= 90.0 => {
            Err(format!("({x}, {y}) has no such latitude: longitude comes first, so swap the two"))
        }
        Space::Degrees => {
            Err(format!("({x}, {y}) is not a longitude and latitude, as the input's points are"))
        }
        Space::Metres if x.abs() <= FARTHEST_METRES && y.abs() <= FARTHEST_METRES => Ok(()),
        Space::Metres => Err(format!("({x:e}, {y:e}) is too far away to be a point in metres")),
    }
}

/// Makes edges go the short way round. A ring that then circles the Earth is closed over its pole.
fn unwrap(points: &mut Vec<Point>, is_ring: bool, outline: Option<&Path>) {
    let (mut shift, mut previous) = (0.0, points[0].x);
    for point in points.iter_mut() {
        let step = point.x - previous;
        if step.abs() > 180.0 && (step.abs() - 360.0).abs() > 1e-9 {
            shift -= 360.0 * step.signum();
        }
        previous = point.x;
        point.x += shift;
    }
    if is_ring && shift != 0.0 {
        let (first, last) = (points[0], points[points.len() - 1]);
        let y = 90.0_f64.copysign(points.iter().map(|point| point.y).sum());
        points.extend([Point { x: last.x, y }, Point { x: first.x, y }, first]);
    }
    let middle = |bounds: Bounds| (bounds.low.x + bounds.high.x) / 2.0;
    let wanted = outline.map_or(0.0, |outline| middle(outline.bounds));
    let astray = middle(Bounds::around(points)) - wanted;
    if astray.abs() > 180.0 {
        points.iter_mut().for_each(|point| point.x -= 360.0 * (astray / 360.0).round());
    }
}

fn distance_to_edge(space: Space, point: Point, a: Point, b: Point) -> f64 {
    if a == b {
        return space.distance(point, a);
    }
    let (per_x, per_y) = space.scale_at(point.y);
    let (along_x, along_y) = ((b.x - a.x) * per_x, (b.y - a.y) * per_y);
    let toward = (point.x - a.x) * per_x * along_x + (point.y - a.y) * per_y * along_y;
    let share = toward / (along_x * along_x + along_y * along_y).max(f64::MIN_POSITIVE);
    let at = |share: f64| match share {
        ..=0.0 => space.distance(point, a),
        1.0.. => space.distance(point, b),
        _ => space
            .distance(point, Point { x: a.x + (b.x - a.x) * share, y: a.y + (b.y - a.y) * share }),
    };
    let metres = at(share);
    // The flat map misplaces the nearest point once meridians converge much over the distance.
    if space == Space::Metres || metres < per_x {
        return metres;
    }
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..30 {
        let (left, right) = (low + (high - low) * 0.45, low + (high - low) * 0.55);
        (low, high) = if at(left) < at(right) { (low, right) } else { (left, high) };
    }
    metres.min(at(low))
}
