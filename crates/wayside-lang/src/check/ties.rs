//! Finds how the variables of a condition, and its zones in particular, are tied to the lead.

use wayside_geo::cells::PlaceRelation;
use wayside_geo::layer::Layer;
use wayside_model::value::ValueRef;
use wayside_model::vectors::Comparison;

use super::Checker;
use crate::content_hash;
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::program::{Among, Tie, Vars, Way};

use crate::term::{Place, Probe, Term, Var};

impl Checker<'_> {
    pub(super) fn ties(&mut self, condition: &Expr<Term>, span: Span) -> Checked<Vec<Tie>> {
        let mut loose: Vars = condition.vars().collect();
        let mut ties: Vec<Tie> = Vec::new();
        while let Some(&first) = loose.first() {
            let options = loose.iter().filter_map(|&var| match self.rule.layer_of(var) {
                Some(layer) => {
                    let ways = Search { var, layer, loose: &loose }.ways(condition)?;
                    Some((cost(&ways), Tie { var, among: Among::Zones(layer.clone(), ways) }))
                }
                None => self.partner_tie(var, condition, &loose),
            });
            let (_, tie) =
                options.min_by_key(|option| option.0).ok_or_else(|| self.untied(first, span))?;
            self.check_range(&tie, condition, span)?;
            self.expect_named_partners(&tie, span);
            loose.remove(&tie.var);
            ties.push(tie);
        }
        Ok(ties)
    }

    fn untied(&self, var: Var, span: Span) -> Diagnostic {
        let x = &self.rule.variables[var].name.text;
        let (what, ways) = match self.rule.layer_of(var) {
            Some(_) => (
                "zone",
                format!("`in {x}`, `enters {x}`, `exits {x}`, `crosses {x}`, `touches {x}`"),
            ),
            None => (
                "agent",
                format!(
                    "a test of `ahead({x})`, `aside({x})`, `closing({x})`, `ttc({x})` or `sector({x})`, `north {x}`"
                ),
            ),
        };
        Diagnostic::error(span, format!("nothing here says which {what} `{x}` is")).help(format!(
            "join one of these with `and`: `distance({x}) < 50 m`, {ways}, `{x}.id = VALUE`"
        ))
    }
}

/// Whether this term of a condition is the one that gave the first of `ties` its zones.
pub fn gives_zones(term: &Expr<Term>, ties: &[Tie]) -> bool {
    let Some(Tie { var, among: Among::Zones(layer, ways) }) = ties.first() else { return false };
    let loose = &ties.iter().map(|tie| tie.var).collect();
    let own = Search { var: *var, layer, loose }.ways(term);
    own.is_some_and(|own| content_hash(&own) == content_hash(ways))
}

/// Whether the condition can only be true when one of these probes is.
pub fn requires(condition: &Expr<Term>, probes: &[Probe]) -> bool {
    match condition {
        Expr::Leaf(Term::Place(place)) => place.probe().is_some_and(|it| probes.contains(&it)),
        Expr::Apply(Op::And, terms) => terms.iter().any(|term| requires(term, probes)),
        Expr::Apply(Op::Or, terms) => terms.iter().all(|term| requires(term, probes)),
        _ => false,
    }
}

fn cost(ways: &[Way]) -> u32 {
    let cost = |way: &Way| match way {
        Way::Probe(Probe::Enters | Probe::Exits) => 1,
        Way::Probe(Probe::In) | Way::Id(_) | Way::Cell(_) => 3,
        Way::Ahead(_) | Way::Touch => 8,
        Way::Probe(_) | Way::Near(_) => 10,
        Way::Every => 1000,
    };
    ways.iter().map(cost).fold(0, u32::saturating_add)
}

struct Search<'a> {
    var: Var,
    layer: &'a Layer,
    loose: &'a Vars,
}

impl Search<'_> {
    fn ways(&self, condition: &Expr<Term>) -> Option<Vec<Way>> {
        let way = match condition {
            Expr::Apply(Op::And, terms) => {
                return terms
                    .iter()
                    .filter_map(|term| self.ways(term))
                    .min_by_key(|ways| cost(ways));
            }
            Expr::Apply(Op::Or, terms) => {
                return Some(
                    terms.iter().map(|term| self.ways(term)).collect::<Option<Vec<_>>>()?.concat(),
                );
            }
            Expr::Leaf(Term::Place(place)) if place.var() == Some(self.var) => match place {
                Place::Cells { relation: PlaceRelation::In, grid, .. } => Way::Cell((*grid)?),
                _ => Way::Probe(place.probe()?),
            },
            Expr::Leaf(Term::Touches(_, var)) if *var == Some(self.var) => Way::Touch,
            Expr::Apply(Op::Compare(how, _), sides) => self
                .compared(&sides[0], *how, &sides[1])
                .or_else(|| self.compared(&sides[1], how.mirrored(), &sides[0]))?,
            _ => return None,
        };
        Some(vec![way])
    }

    fn compared(&self, subject: &Expr<Term>, how: Comparison, bound: &Expr<Term>) -> Option<Way> {
        let Expr::Leaf(term) = subject else { return None };
        let way = match (term, how) {
            _ if term.var() != Some(self.var) => return None,
            (Term::Subject(_), Comparison::Equal) => Way::Id,
            (Term::Ray(ray), Comparison::Less | Comparison::AtMost) => {
                return Some(Way::Ahead(
                    self.largest(bound).map_or(ray.range, |most| most.min(ray.range)),
                ));
            }
            (
                Term::Place(Place::Shapes { probe: Probe::Distance, .. }),
                Comparison::Less | Comparison::AtMost,
            ) => {
                if let Some(metres) = self.largest(bound) {
                    return Some(Way::Near(Expr::number(metres)));
                }
                Way::Near
            }
            _ => return None,
        };
        let is_known = !bound.vars().any(|var| self.loose.contains(&var));
        is_known.then(|| if bound.reads_other_steps() { Way::Every } else { way(bound.clone()) })
    }

    /// The most that a bound made of the zone's own properties comes to.
    fn largest(&self, bound: &Expr<Term>) -> Option<f64> {
        let is_own = |term: &&Term| matches!(term, Term::Property(it) if it.var == self.var);
        bound.leaves().iter().all(is_own).then(|| {
            let bounds = self.layer.zones.iter().map(|zone| {
                let read = |term: &Term| match term {
                    Term::Property(property) => ValueRef::text(&zone.properties[property.index]),
                    _ => ValueRef::Missing,
                };
                bound.evaluate(&read).as_number()
            });
            bounds.fold(0.0, f64::max)
        })
    }
}
