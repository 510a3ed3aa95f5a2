//! Where a straight step comes nearest a shape.

use std::ops::ControlFlow;

use wayside_model::location::Point;

use crate::bounds::Bounds;
use crate::layer::Layer;
use crate::shape::{Shape, widening_reaches};
use crate::space::Space;

/// In metres. Distances closer together than this differ only by rounding.
pub(crate) const HAIR: f64 = 1e-6;

/// The nearer one is the lesser, and of two as near the earlier.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Approach {
    /// To a micrometre.
    pub metres: f64,
    /// How much of the step comes before, from 0 to 1.
    pub share: f64,
}

impl Approach {
    pub fn best(self, other: Approach) -> Approach {
        if other < self { other } else { self }
    }
}

impl Shape {
    /// The first point of the step that is nearest. The buffer plays no part.
    pub fn approach(&self, from: Point, to: Point) -> Option<Approach> {
        widening_reaches().find_map(|reach| self.approach_within(from, to, reach))
    }

    pub(crate) fn approach_within(&self, from: Point, to: Point, reach: f64) -> Option<Approach> {
        if self.covers(from) {
            return Some(Approach { metres: 0.0, share: 0.0 });
        }
        let step = [from, self.space.beside(from, to)];
        let around = Bounds::around(&step).grown(reach, self.space);
        let mut found = Vec::new();
        for &turn in self.space.turns() {
            let (step, window) =
                (step.map(|it| Point { x: it.x + turn, ..it }), around.shifted(turn));
            for path in self.parts.iter().flat_map(|part| &part.paths) {
                let _ = path.edges_near(&window, &mut |a, b| {
                    if Bounds::around(&[a, b]).meets(&window) {
                        let all = approaches(self.space, step, [a, b]);
                        found.extend(all.filter(|it| it.metres <= reach));
                    }
                    ControlFlow::Continue(())
                });
            }
        }
        let least = found.iter().map(|it| it.metres).reduce(f64::min)?;
        let nearest = found.iter().filter(|it| it.metres <= least + HAIR);
        let share = nearest.map(|it| it.share).reduce(f64::min)?;
        Some(Approach { metres: (least / HAIR).round() * HAIR, share })
    }
}

impl Layer {
    /// The best [`Shape::approach`] of all its zones.
    pub fn approach(&self, from: Point, to: Point) -> Option<Approach> {
        let mut near = Vec::new();
        widening_reaches().find_map(|reach| {
            self.near_step(from, to, reach, &mut near);
            near.sort_unstable();
            near.dedup();
            let all = near.iter().filter_map(|&zone| self.shape(zone).approach(from, to));
            all.filter(|it| it.metres <= reach).reduce(Approach::best)
        })
    }
}

/// Two edges are nearest where they cut each other, or else at an end of one of them.
fn approaches(space: Space, step: [Point; 2], edge: [Point; 2]) -> impl Iterator<Item = Approach> {
    let (per_x, per_y) = space.scale_at(step[0].y.midpoint(step[1].y));
    let offset = |from: Point, to: Point| ((to.x - from.x) * per_x, (to.y - from.y) * per_y);
    let foot = |[a, b]: [Point; 2], point| {
        let (along, toward) = (offset(a, b), offset(a, point));
        let squared = (along.0 * along.0 + along.1 * along.1).max(f64::MIN_POSITIVE);
        ((toward.0 * along.0 + toward.1 * along.1) / squared).clamp(0.0, 1.0)
    };
    let at = |[a, b]: [Point; 2], share: f64| Point {
        x: a.x + (b.x - a.x) * share,
        y: a.y + (b.y - a.y) * share,
    };
    let cross = |u: (f64, f64), v: (f64, f64)| u.0 * v.1 - u.1 * v.0;
    let (ours, theirs) = (offset(step[0], step[1]), offset(edge[0], edge[1]));
    let cut = [theirs, ours].map(|it| cross(offset(step[0], edge[0]), it) / cross(ours, theirs));
    let shares = [
        cut,
        [0.0, foot(edge, step[0])],
        [1.0, foot(edge, step[1])],
        [foot(step, edge[0]), 0.0],
        [foot(step, edge[1]), 1.0],
    ];
    let on_both = shares.into_iter().filter(|it| it.iter().all(|it| (0.0..=1.0).contains(it)));
    on_both.map(move |[share, on_edge]| Approach {
        metres: space.distance(at(step, share), at(edge, on_edge)),
        share,
    })
}
