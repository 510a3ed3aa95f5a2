//! A chain of edges with an index, and the exact tests on one edge.
//!
//! Neighbouring edges lie near each other, so boxes around runs of them make a tree that needs
//! no sorting and no second copy of the points.

use std::ops::ControlFlow;

use wayside_model::location::Point;

use crate::bounds::Bounds;

const FAN_OUT: usize = 16;
/// Below this many edges a scan is faster than the tree.
const WORTH_INDEXING: usize = 64;

#[derive(Debug)]
pub struct Path {
    /// At least two. A lone point is an edge of no length.
    pub points: Vec<Point>,
    pub bounds: Bounds,
    /// Box `i` of level `k` holds the edges from `i * FAN_OUT^(k + 1)`.
    levels: Vec<Vec<Bounds>>,
}

impl Path {
    pub fn new(mut points: Vec<Point>) -> Path {
        points.dedup();
        if let [only] = points[..] {
            points.push(only);
        }
        points.shrink_to_fit();
        let mut levels: Vec<Vec<Bounds>> = Vec::new();
        if points.len() > WORTH_INDEXING {
            let run = |first: usize| {
                Bounds::around(&points[first..points.len().min(first + FAN_OUT + 1)])
            };
            levels.push((0..points.len() - 1).step_by(FAN_OUT).map(run).collect());
        }
        while let Some(below) = levels.last().filter(|level| level.len() > FAN_OUT) {
            let merged =
                |boxes: &[Bounds]| boxes.iter().copied().fold(Bounds::EMPTY, Bounds::union);
            levels.push(below.chunks(FAN_OUT).map(merged).collect());
        }
        Path { bounds: Bounds::around(&points), points, levels }
    }

    /// Visits, in order, every edge that meets `window`, and perhaps others.
    #[inline]
    pub fn edges_near(
        &self,
        window: &Bounds,
        visit: &mut impl FnMut(Point, Point) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        match self.levels.last() {
            _ if !self.bounds.meets(window) => ControlFlow::Continue(()),
            None => self.points.windows(2).try_for_each(|edge| visit(edge[0], edge[1])),
            Some(_) => self.descend(self.levels.len() - 1, 0, window, visit),
        }
    }

    fn descend(
        &self,
        level: usize,
        first: usize,
        window: &Bounds,
        visit: &mut impl FnMut(Point, Point) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        for (index, bounds) in self.levels[level].iter().enumerate().skip(first).take(FAN_OUT) {
            if bounds.meets(window) && level > 0 {
                self.descend(level - 1, index * FAN_OUT, window, visit)?;
            } else if bounds.meets(window) {
                let mut edges = self.points[index * FAN_OUT..].windows(2).take(FAN_OUT);
                edges.try_for_each(|edge| visit(edge[0], edge[1]))?;
            }
        }
        ControlFlow::Continue(())
    }

    /// Whether a closed path goes round `point` an odd number of times; `None` on the path itself.
    pub fn encloses(&self, point: Point) -> Option<bool> {
        let ray = Bounds { low: point, high: Point { x: f64::INFINITY, y: point.y } };
        let mut inside = false;
        let walk = self.edges_near(&ray, &mut |a, b| {
            if (a.y > point.y) != (b.y > point.y) {
                let side = side_of(a, b, point);
                if side == 0.0 {
                    return ControlFlow::Break(());
                }
                inside ^= (side > 0.0) == (b.y > a.y);
            } else if (a.y == point.y || b.y == point.y) && is_on_edge(a, b, point) {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        walk.is_continue().then_some(inside)
    }

    /// Whether it has a point in common with the straight step between the two.
    pub fn touches(&self, from: Point, to: Point) -> bool {
        let mut test = |a, b| match edges_meet(a, b, from, to) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        };
        self.edges_near(&Bounds::around(&[from, to]), &mut test).is_break()
    }
}

/// Positive to the left of the line from `a` to `b`. The sign is exact.
#[inline]
fn side_of(a: Point, b: Point, point: Point) -> f64 {
    let coord = |point: Point| robust::Coord { x: point.x, y: point.y };
    robust::orient2d(coord(a), coord(b), coord(point))
}

fn is_on_edge(a: Point, b: Point, point: Point) -> bool {
    Bounds::around(&[a, b]).meets(&Bounds::around(&[point])) && side_of(a, b, point) == 0.0
}

fn edges_meet(a: Point, b: Point, c: Point, d: Point) -> bool {
    let apart = |p: f64, q: f64| (p > 0.0 && q > 0.0) || (p < 0.0 && q < 0.0);
    Bounds::around(&[a, b]).meets(&Bounds::around(&[c, d]))
        && !apart(side_of(a, b, c), side_of(a, b, d))
        && !apart(side_of(c, d, a), side_of(c, d, b))
}
