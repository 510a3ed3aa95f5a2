//! How a step finds its partners, and the cheap bounds that spare most of them the condition.

use wayside_geo::cells::PlaceRelation;
use wayside_geo::grid::{Grid, with_cells};
use wayside_lang::expr::{Expr, Op};
use wayside_lang::term::{Attribute, Gauge, Term, Var};
use wayside_model::schema::Measure;
use wayside_model::time::Duration;
use wayside_model::value::Value;
use wayside_model::vectors::Comparison;

use super::frame::Frame;
use super::place::Zones;
use super::reading::{Reading, evaluate};
use super::scene::Scene;
use super::view::Neighbour;

type Range = (f64, f64);
const ANY: Range = (f64::NEG_INFINITY, f64::INFINITY);
/// Covers the rounding of positions to a micrometre.
const SLACK: f64 = 1e-5;

/// What the top-level terms of a condition ask of a neighbour at least.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub reach: f64,
    ahead: Range,
    aside: Range,
    angle: Range,
    soonest: f64,
}

impl Bounds {
    pub fn of(terms: &[&Expr<Term>], var: Var, reach: f64) -> Bounds {
        let mut bounds =
            Bounds { reach, ahead: ANY, aside: ANY, angle: ANY, soonest: f64::INFINITY };
        let narrow = |range: &mut Range, to: Range| {
            *range = (range.0.max(to.0 - SLACK), range.1.min(to.1 + SLACK))
        };
        for term in terms {
            if let Some([ahead, aside]) = extent(term, var) {
                narrow(&mut bounds.ahead, ahead);
                narrow(&mut bounds.aside, aside);
            }
            match term.bound().filter(|it| is_angle_between_headings(it.0, var)) {
                Some((_, Comparison::Less | Comparison::AtMost, most)) => {
                    narrow(&mut bounds.angle, (ANY.0, most))
                }
                Some((_, Comparison::Greater | Comparison::AtLeast, least)) => {
                    narrow(&mut bounds.angle, (least, ANY.1))
                }
                _ => {}
            }
            if let Some((value, Comparison::Less | Comparison::AtMost, most)) = term.bound()
                && gauge(value, var) == Some(Gauge::TimeToCollision)
            {
                bounds.soonest = bounds.soonest.min(most + SLACK);
            }
            bounds.reach = bounds.reach.min(farthest_allowed(term, var).unwrap_or(f64::INFINITY));
        }
        let farthest = |range: Range| range.0.abs().max(range.1.abs());
        bounds.reach = bounds.reach.min(farthest(bounds.ahead).hypot(farthest(bounds.aside)));
        bounds
    }

    pub fn wants_position(&self) -> bool {
        (self.ahead, self.aside) != (ANY, ANY)
    }

    pub fn wants_soonest(&self) -> bool {
        self.soonest.is_finite()
    }

    /// A lead with no heading gives NaN, which is left for the condition to judge.
    #[inline]
    fn excludes(&self, it: &Neighbour) -> bool {
        (it.distance > self.reach)
            | (it.ahead < self.ahead.0)
            | (it.ahead > self.ahead.1)
            | (it.aside < self.aside.0)
            | (it.aside > self.aside.1)
            | (it.angle < self.angle.0)
            | (it.angle > self.angle.1)
            | (it.soonest > self.soonest)
    }
}

fn gauge(value: &Expr<Term>, var: Var) -> Option<Gauge> {
    if let Expr::Leaf(Term::Gauge(of, gauge)) = value {
        (*of == var).then_some(*gauge)
    } else {
        None
    }
}

/// The greatest distance at which the term is true, if that is all that it asks. [`Bounds`] hold
/// a neighbour to it exactly, so it need not be tried again.
pub fn farthest_allowed(term: &Expr<Term>, var: Var) -> Option<f64> {
    let farthest = match term.bound().filter(|it| gauge(it.0, var) == Some(Gauge::Distance))? {
        (_, Comparison::Less, most) => most.next_down(),
        (_, Comparison::AtMost, most) => most,
        _ => return None,
    };
    (farthest >= 0.0).then_some(farthest)
}

fn is_angle_between_headings(value: &Expr<Term>, var: Var) -> bool {
    let is_heading =
        |term: &Term| matches!(term, Term::Attribute(Attribute::Measure(Measure::Heading)));
    let is_pair = |ours: &Term, theirs: &Term| {
        is_heading(ours) && matches!(theirs, Term::Partner(of, it) if *of == var && is_heading(it))
    };
    let Expr::Apply(Op::Angle, sides) = value else { return false };
    matches!(&sides[..], [Expr::Leaf(a), Expr::Leaf(b)] if is_pair(a, b) || is_pair(b, a))
}

/// The `ahead` and `aside` outside which the term cannot be true.
fn extent(term: &Expr<Term>, var: Var) -> Option<[Range; 2]> {
    let Expr::Apply(op, parts) = term else { return None };
    let each = || parts.iter().map(|part| extent(part, var).unwrap_or([ANY; 2]));
    match (op, &parts[..]) {
        (Op::Or, _) => {
            return each()
                .reduce(|a, b| [0, 1].map(|it| (a[it].0.min(b[it].0), a[it].1.max(b[it].1))));
        }
        (Op::And, _) => {
            return each()
                .reduce(|a, b| [0, 1].map(|it| (a[it].0.max(b[it].0), a[it].1.min(b[it].1))));
        }
        (Op::Compare(Comparison::Equal, _), [value, Expr::Const(Value::Text(name))]) => {
            return if let Some(Gauge::Sector(lanes)) = gauge(value, var) {
                lanes.extent(name)
            } else {
                None
            };
        }
        _ => {}
    }
    let (value, range) = match term.bound()? {
        (Expr::Apply(Op::Abs, inner), Comparison::Less | Comparison::AtMost, most) => {
            (&inner[0], (-most, most))
        }
        (value, Comparison::Less | Comparison::AtMost, most) => (value, (ANY.0, most)),
        (value, Comparison::Greater | Comparison::AtLeast, least) => (value, (least, ANY.1)),
        _ => return None,
    };
    match gauge(value, var)? {
        Gauge::Ahead => Some([range, ANY]),
        Gauge::Aside => Some([ANY, range]),
        _ => None,
    }
}

pub enum Sight {
    /// In this view of the scene, whose filter is this value.
    Near(usize, Option<usize>, Bounds),
    Id(Expr<Reading>),
    Cells(PlaceRelation, Option<Grid>),
    Every,
}

pub struct Partners {
    pub scene: usize,
    pub fresh: Option<Duration>,
    pub sights: Vec<Sight>,
}

/// Adds the neighbours of the lead at hand that pass the filter and the bounds.
#[inline(always)]
pub fn find_near(
    scene: &Scene,
    (view, filter, bounds): (usize, Option<usize>, &Bounds),
    found: &mut Zones,
) {
    let (near, is_filtered) = scene.near(view);
    for neighbour in near.iter().filter(|it| !bounds.excludes(it)) {
        if is_filtered || filter.is_none_or(|it| scene.value(neighbour.number, it).is_true()) {
            found.push(neighbour.number);
        }
    }
}

impl Partners {
    #[inline]
    pub fn find(&self, frame: &Frame<'_>, row: usize, picks: &[u32], found: &mut Zones) {
        let scene = &frame.scenes[self.scene];
        let is_seen = |number: &u32| scene.is_in_sight(*number, self.fresh);
        for sight in &self.sights {
            match sight {
                Sight::Near(view, filter, bounds) => {
                    find_near(scene, (*view, *filter, bounds), found)
                }
                Sight::Id(id) => {
                    found.extend(
                        evaluate(id, frame, row, picks)
                            .to_text()
                            .and_then(|id| scene.find(&id))
                            .filter(is_seen),
                    );
                }
                Sight::Cells(relation, grid) => {
                    let is_related = |number: &u32| {
                        scene.gauge(&Gauge::Cells(*relation, *grid), *number, frame, row).is_true()
                    };
                    let mut candidates = Zones::new();
                    if relation.is_direction() {
                        candidates.extend(scene.everyone());
                    } else {
                        let sharing = |ours: wayside_geo::cells::Cells<'_>| {
                            candidates.extend(ours.cells.iter().flat_map(|it| scene.in_cell(it)))
                        };
                        with_cells(&frame.location(row), grid.as_ref(), sharing);
                    }
                    found.extend(candidates.into_iter().filter(is_seen).filter(is_related));
                }
                Sight::Every => found.extend(scene.everyone().filter(is_seen)),
            }
        }
    }
}
