//! Other agents inside a condition: what is read from them, and which of them a step sees.

use wayside_model::suggest::quote;
use wayside_model::vectors::Comparison;

use super::Checker;
use super::rules::Domain;
use super::values::{Scope, Typed};
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::program::{Among, Partners, Sight, Tie, Vars};
use crate::syntax::Node;
use crate::term::{Gauge, Place, Probe, Term, Var};

impl Checker<'_> {
    /// The agent that `node` names, if it names one.
    pub(super) fn partner(&self, node: &Node, scope: Scope) -> Checked<Option<Var>> {
        let var = node.name().and_then(|name| self.rule.variable(&name.text));
        match (var.filter(|&var| self.rule.layer_of(var).is_none()), scope) {
            (Some(var), Scope::Step { lead } | Scope::Event { lead, .. }) if var == lead => {
                Err(Diagnostic::error(
                    node.span,
                    format!("{} is the agent whose event this is", quote(self.text(node.span))),
                )
                .help("name the other agent"))
            }
            (var, _) => Ok(var),
        }
    }

    /// `node` as read from a partner's latest event.
    pub(super) fn of_partner(&mut self, var: Var, node: &Node) -> Checked<Typed> {
        let value = self.value(node, Scope::Event { lead: var, label: None })?;
        let is_seen = |term: &&Term| match term {
            Term::Place(Place::Shapes { probe: Probe::In, .. }) => true,
            other => other.var().is_none(),
        };
        if !value.expr.leaves().iter().all(is_seen) {
            return Err(Diagnostic::error(
                node.span,
                "a partner can be compared only with the lead, or be `in` a zone",
            )
            .help("write the relation from the lead's side, as in `south b`"));
        }
        let expr =
            value.expr.map_leaves(&mut |term| Expr::Leaf(Term::Partner(var, term.clone().into())));
        Ok(Typed { expr, ..value })
    }

    /// Zones that name agents, as stop lines name their signals, may name none of this input's.
    pub(super) fn expect_named_partners(&mut self, tie: &Tie, span: Span) {
        if let Among::Partners(Partners { source: None, sights, .. }) = &tie.among
            && let [Sight::Id(Expr::Leaf(Term::Property(property)))] = &sights[..]
        {
            let ids =
                property.layer.zones.iter().map(|zone| zone.properties[property.index].clone());
            let ids: std::collections::BTreeSet<_> = ids.filter(|id| !id.is_empty()).collect();
            self.expect(crate::program::Expectation::AnyAgent(ids.into_iter().collect()), span);
        }
    }

    /// With its cost beside other ties.
    pub(super) fn partner_tie(
        &self,
        var: Var,
        condition: &Expr<Term>,
        loose: &Vars,
    ) -> Option<(u32, Tie)> {
        let sights = match &self.rule.variables[var].domain {
            Domain::Named(id) => vec![Sight::Id(Expr::text(id))],
            _ => Search { var, loose, range: self.settings.range }.sights(condition)?.1,
        };
        let cost = if sights.iter().all(|sight| matches!(sight, Sight::Id(_))) { 3 } else { 2000 };
        let fresh = self.settings.fresh.map(|fresh| fresh.min(self.settings.forget));
        Some((
            cost,
            Tie {
                var,
                among: Among::Partners(Partners {
                    source: self.rule.source_of(var),
                    fresh,
                    sights,
                }),
            },
        ))
    }

    /// Refuses a condition that asks for a partner farther away than any is seen.
    pub(super) fn check_range(&self, tie: &Tie, condition: &Expr<Term>, span: Span) -> Checked<()> {
        let (Among::Partners(partners), range) = (&tie.among, self.settings.range) else {
            return Ok(());
        };
        let is_beyond = |term: &&Expr<Term>| {
            matches!(
                term.bound(),
                Some((Expr::Leaf(Term::Gauge(var, Gauge::Distance | Gauge::Ahead)), Comparison::Greater | Comparison::AtLeast | Comparison::Equal, least))
                    if *var == tie.var && least >= range
            )
        };
        if matches!(partners.sights[..], [Sight::Within(metres)] if metres == range)
            && condition.conjuncts().iter().any(is_beyond)
        {
            let b = &self.rule.variables[tie.var].name.text;
            return Err(Diagnostic::error(span, format!("`{b}` is seen only within `range`, which is {range} m, so this could never match"))
                .help(format!("give an upper bound too, as in `distance({b}) < 10 km`, or say which one with `{b}.id = VALUE`"))
                .help("or raise it with `set range = ...`"));
        }
        Ok(())
    }
}

/// Which tie a step takes when it has several: the first of these. Only the last hides anyone.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Id,
    Distance,
    Cells,
    Label,
    Range,
}

struct Search<'a> {
    var: Var,
    loose: &'a Vars,
    range: f64,
}

impl Search<'_> {
    fn sights(&self, condition: &Expr<Term>) -> Option<(Rank, Vec<Sight>)> {
        let reach = |sights: &[Sight]| {
            sights
                .iter()
                .map(|it| if let Sight::Within(metres) = it { *metres } else { 0.0 })
                .fold(0.0, f64::max)
        };
        match condition {
            Expr::Apply(Op::And, terms) => {
                let found = terms.iter().filter_map(|term| self.sights(term));
                found.min_by(|a, b| a.0.cmp(&b.0).then(reach(&a.1).total_cmp(&reach(&b.1))))
            }
            Expr::Apply(Op::Or, terms) => {
                let found =
                    terms.iter().map(|term| self.sights(term)).collect::<Option<Vec<_>>>()?;
                let rank = found.iter().map(|it| it.0).max()?;
                let (near, mut sights): (Vec<_>, Vec<_>) = found
                    .into_iter()
                    .flat_map(|it| it.1)
                    .partition(|it| matches!(it, Sight::Within(_)));
                sights.extend((!near.is_empty()).then(|| Sight::Within(reach(&near))));
                Some((rank, sights))
            }
            _ => self.sight(condition).map(|(rank, sight)| (rank, vec![sight])),
        }
    }

    fn sight(&self, term: &Expr<Term>) -> Option<(Rank, Sight)> {
        if let Expr::Apply(Op::Compare(Comparison::Equal, _), sides) = term {
            for (subject, id) in [(&sides[0], &sides[1]), (&sides[1], &sides[0])] {
                if matches!(subject, Expr::Leaf(Term::Subject(var)) if *var == self.var)
                    && !id.vars().any(|it| self.loose.contains(&it))
                {
                    return Some(if id.reads_other_steps() {
                        (Rank::Label, Sight::Every)
                    } else {
                        (Rank::Id, Sight::Id(id.clone()))
                    });
                }
            }
        }
        let is_measure = |leaf: &&Term| matches!(leaf, Term::Gauge(var, gauge) if *var == self.var && !matches!(gauge, Gauge::Cells(..)));
        match (term, term.bound()) {
            (Expr::Leaf(Term::Gauge(var, Gauge::Cells(relation, grid))), _) if *var == self.var => {
                Some((Rank::Cells, Sight::Cells(*relation, *grid)))
            }
            (
                _,
                Some((
                    Expr::Leaf(Term::Gauge(var, Gauge::Distance)),
                    Comparison::Less | Comparison::AtMost,
                    metres,
                )),
            ) if *var == self.var => Some((Rank::Distance, Sight::Within(metres.max(0.0)))),
            _ => term
                .leaves()
                .iter()
                .any(is_measure)
                .then_some((Rank::Range, Sight::Within(self.range))),
        }
    }
}
