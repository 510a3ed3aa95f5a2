//! What takes up a place: the footprint that touches it, and the agents that are in it.

use std::sync::Arc;

use wayside_geo::cells::PlaceRelation;
use wayside_model::unit::Dimension;
use wayside_model::value::Type;

use super::Checker;
use super::attributes::out_of_scope;
use super::rules::Domain;
use super::values::{Scope, Typed};
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::program::Way;
use crate::syntax::{Form, Name, Node, Relation};
use crate::term::{Counted, Place, Probe, Term};

impl Checker<'_> {
    pub(super) fn touches(&mut self, object: &Node, span: Span, scope: Scope) -> Checked<Typed> {
        if let Scope::Step { lead } | Scope::Event { lead, .. } = scope
            && let Some(rule) = self.rule.source_of(lead)
        {
            let message =
                format!("the matches of `{}` have no heading or size, which this needs", rule.name);
            return Err(Diagnostic::error(span, message).help("test their point with `in`"));
        }
        let (layer, var) = match self.probe(Probe::Distance, object, span)? {
            Place::Shapes { layer, var, .. } => (layer, var),
            Place::Outline { outline, .. } => (outline, None),
            Place::Cells { .. } => return Ok(Typed::missing(Type::Truth)),
        };
        Ok(Typed::leaf(Term::Touches(layer, var), Type::Truth))
    }

    /// `touches s` as a column in seconds, unless `s` is a place and there is no such column.
    pub(super) fn column_named_touches(&self, node: &Node) -> Option<Node> {
        let Form::Relation { relation: Relation::Touches(Some(unit)), object, .. } = &node.form
        else {
            return None;
        };
        let mut sources = (0..self.rule.variables.len()).filter_map(|var| self.rule.source_of(var));
        let is_emitted = sources
            .any(|rule| rule.emits.iter().any(|it| it.0.name.eq_ignore_ascii_case("touches")));
        let is_column = is_emitted || self.has_column("touches") || !self.is_place(object.name()?);
        let name = Name { text: "touches".into(), span: node.span, is_quoted: false };
        let column = Node { form: Form::Name(name), span: node.span };
        is_column.then(|| Node { form: Form::WithUnit(column.into(), *unit), span: node.span })
    }

    fn is_place(&self, name: &Name) -> bool {
        match self.rule.variable(&name.text) {
            Some(var) => self.rule.layer_of(var).is_some(),
            None => self.areas.contains_key(&name.text),
        }
    }

    /// The place in `count(z)`. A label of the same name goes first.
    pub(super) fn counted_place<'n>(&self, node: &'n Node) -> Option<&'n Node> {
        node.only_argument_of("count").filter(|place| match &place.form {
            Form::Name(name) => self.is_place(name) && self.rule.label(&name.text).is_none(),
            Form::Call { name, .. } => ["circle", "wkt", "box"].iter().any(|it| name.is(it)),
            form => matches!(form, Form::Set(_)),
        })
    }

    pub(super) fn headcount(&mut self, node: &Node, place: &Node, scope: Scope) -> Checked<Typed> {
        let lead = match scope {
            Scope::Step { lead } | Scope::Event { lead, .. } => lead,
            Scope::Match => return self.at_last_event(node),
            Scope::Constant | Scope::Having => return Err(out_of_scope(node, scope)),
        };
        let mut inside = self.relate(PlaceRelation::In, place, node.span)?;
        let var = inside.var();
        let zones = match &mut inside {
            Place::Shapes { layer, var: Some(var), .. } => {
                *var = 0;
                Some((layer.clone(), Way::Probe(Probe::In)))
            }
            Place::Cells { grid, var: Some((var, layer)), .. } => {
                *var = 0;
                Some((layer.clone(), grid.map_or(Way::Every, Way::Cell)))
            }
            _ => None,
        };
        // A named agent is one among all the others.
        let (kinds, who) = match &self.rule.variables[lead].domain {
            Domain::Agents(kinds) if !kinds.is_empty() => {
                (self.membership(lead, |term| term), format!("{} agents", kinds.join(" | ")))
            }
            _ => (None, "agents".into()),
        };
        let tests =
            kinds.map(|it| it.to_expr()).into_iter().chain([Expr::Leaf(Term::Place(inside))]);
        let name = place.name().map_or("a region", |name| &name.text);
        let counted = Counted {
            condition: Expr::Apply(Op::And, tests.collect()),
            zones,
            text: format!("{who} in {}{name}", if var.is_some() { "each " } else { "" }),
        };
        Ok(Typed::leaf(Term::Headcount(Arc::new(counted), var), Type::Number(Dimension::PLAIN)))
    }
}
