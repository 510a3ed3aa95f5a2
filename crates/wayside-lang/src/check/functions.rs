//! The functions of one event.

use wayside_model::schema::PlaceForm;
use wayside_model::suggest::quote;
use wayside_model::time::TimeForm;
use wayside_model::unit::Dimension;
use wayside_model::value::Type;
use wayside_model::vectors::Comparison;

use super::Checker;
use super::aggregates::AGGREGATES;
use super::values::{Scope, Typed};
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::syntax::{Form, Name, Node};
use crate::term::{Attribute, Gauge, OfRun, Probe, Term};

/// Each function, and how it is called.
pub const FUNCTIONS: [(&str, &str); 19] = [
    ("abs", "abs(x)"),
    ("angle", "angle(a, b)"),
    ("turn", "turn(from, to)"),
    ("given", "given(x, default)"),
    ("prev", "prev(x)"),
    ("ago", "ago(x, 1 s)"),
    ("moved", "moved()"),
    ("sun", "sun()"),
    ("clock", "clock(time of day)"),
    ("passed", "passed(place)"),
    ("strayed", "strayed()"),
    ("ended", "ended()"),
    ("distance", "distance(place, agent or label)"),
    ("ahead", "ahead(place or agent)"),
    ("bearing", "bearing(place)"),
    ("aside", "aside(agent)"),
    ("closing", "closing(agent)"),
    ("ttc", "ttc(agent)"),
    ("sector", "sector(agent)"),
];
/// Those that take a place or an agent.
pub const MEASURES: [&str; 8] =
    ["distance", "ahead", "bearing", "aside", "closing", "ttc", "sector", "passed"];

const LENGTH: Type = Type::Number(Dimension::LENGTH);
const ANGLE: Type = Type::Number(Dimension::ANGLE);

impl Checker<'_> {
    pub(super) fn call(
        &mut self,
        node: &Node,
        name: &Name,
        arguments: &[Node],
        scope: Scope,
    ) -> Checked<Typed> {
        if let Some(place) = self.counted_place(node) {
            return self.headcount(node, place, scope);
        }
        if let Some(&(_, fold)) = AGGREGATES.iter().find(|it| name.is(it.0)) {
            return self.aggregate(node, fold, scope);
        }
        let Some(&(function, usage)) = FUNCTIONS.iter().find(|it| name.is(it.0)) else {
            let known = FUNCTIONS.iter().map(|it| it.0).chain(AGGREGATES.map(|it| it.0));
            let error =
                Diagnostic::error(name.span, format!("there is no function {}", quote(&name.text)));
            return Err(match self.rule.variable(&name.text) {
                Some(_) => error.help("an event goes after `when`, and not inside a condition"),
                None => error.suggest(&name.text, known, "the functions are"),
            });
        };
        let misuse =
            || Diagnostic::error(node.span, format!("`{function}` is called as `{usage}`"));
        if matches!(node.form, Form::Call { is_distinct: true, .. }) {
            return Err(misuse());
        }
        if let Some(label) = self.measured_label(node) {
            return self.distance_to_label(node, label, scope);
        }
        if !matches!(function, "abs" | "angle" | "turn" | "given" | "clock" | "strayed" | "ended")
            && let Some(elsewhere) = self.on_another_event(node, None, scope)?
        {
            return Ok(elsewhere);
        }
        Ok(match (function, arguments) {
            ("abs", [inner]) => {
                let (expr, dimension) = self.number(inner, scope)?;
                Typed::of(Op::Abs, [expr], Type::Number(dimension))
            }
            ("angle" | "turn", [a, b]) => {
                let headings = [
                    self.number_in(a, Dimension::ANGLE, scope)?,
                    self.number_in(b, Dimension::ANGLE, scope)?,
                ];
                Typed::of(if function == "turn" { Op::Turn } else { Op::Angle }, headings, ANGLE)
            }
            ("given", [value, default]) => self.given(value, default, scope)?,
            ("prev", [inner]) => earlier(self.value(inner, scope)?, inner.span, Term::Previous)?,
            ("ago", [inner, age]) => {
                let age = self.positive_duration(age)?;
                earlier(self.value(inner, scope)?, inner.span, |term| Term::Ago(age, term))?
            }
            ("moved", []) => self
                .need_points(node.span)
                .map(|()| Typed::leaf(Term::Attribute(Attribute::Moved), LENGTH))?,
            ("sun", []) => self.sun(node.span)?,
            ("clock", [text]) => self.clock(node, text, scope)?,
            ("passed", [place]) => self.passed(place, node.span)?,
            ("strayed", [] | [_]) => self.of_run(node, OfRun::Strayed, arguments.first(), scope)?,
            ("ended", [] | [_]) => self.of_run(node, OfRun::Ended, arguments.first(), scope)?,
            (_, [object]) if MEASURES.contains(&function) => {
                self.measure_to(function, object, node.span, scope)?.ok_or_else(misuse)?
            }
            _ => return Err(misuse()),
        })
    }

    /// `None` if the function does not take such a thing.
    fn measure_to(
        &mut self,
        function: &str,
        object: &Node,
        span: Span,
        scope: Scope,
    ) -> Checked<Option<Typed>> {
        let partner = self.partner(object, scope)?;
        let lead = if let Scope::Step { lead } | Scope::Event { lead, .. } = scope {
            Some(lead)
        } else {
            None
        };
        let moving = [
            lead.filter(|_| !matches!(function, "distance" | "bearing")),
            partner.filter(|_| matches!(function, "ttc" | "closing")),
        ];
        if let Some(rule) = moving.into_iter().flatten().find_map(|var| self.rule.source_of(var)) {
            return Err(Diagnostic::error(
                span,
                format!(
                    "the matches of `{}` have no speed or heading, which this needs",
                    rule.name
                ),
            ));
        }
        let Some(var) = partner else {
            return Ok(Some(match function {
                "distance" => {
                    Typed::leaf(Term::Place(self.probe(Probe::Distance, object, span)?), LENGTH)
                }
                "bearing" => {
                    Typed::leaf(Term::Place(self.probe(Probe::Bearing, object, span)?), ANGLE)
                }
                "ahead" => Typed::leaf(Term::Ray(self.ray(object, span)?), LENGTH),
                _ => return Ok(None),
            }));
        };
        self.need_points(span)?;
        let (gauge, ty) = match function {
            "distance" => (Gauge::Distance, LENGTH),
            "ahead" => (Gauge::Ahead, LENGTH),
            "aside" => (Gauge::Aside, LENGTH),
            "closing" => (Gauge::Closing, Type::Number(Dimension::SPEED)),
            "ttc" => (Gauge::TimeToCollision, Type::Number(Dimension::DURATION)),
            "sector" => (Gauge::Sector(self.settings.lanes), Type::Sector),
            _ => return Ok(None),
        };
        Ok(Some(Typed::leaf(Term::Gauge(var, gauge), ty)))
    }

    fn given(&mut self, node: &Node, default_node: &Node, scope: Scope) -> Checked<Typed> {
        let outer = std::mem::replace(&mut self.rule.is_optional, true);
        let value = self.value(node, scope);
        (self.rule.is_optional, self.rule.has_defaults) = (outer, true);
        let (value, default) = (value?, self.value(default_node, scope)?);
        let value = self.beside(node, value, default.ty, Comparison::Equal)?;
        let default = self.beside(default_node, default, value.ty, Comparison::Equal)?;
        let ty = match (value.ty, default.ty) {
            (Type::Number(_), Type::Number(_)) => {
                self.common_dimension((node, &value), (default_node, &default))?
            }
            (Type::Text | Type::Kind | Type::Raw, Type::Text | Type::Raw) => value.ty,
            (a, b) if a == b => a,
            _ => return Err(self.unlike((node, &value), (default_node, &default))),
        };
        Ok(Typed::of(Op::Otherwise, [value.expr, default.expr], ty))
    }

    fn sun(&self, span: Span) -> Checked<Typed> {
        if self.knows_input
            && (self.schema.place, self.schema.time) != (PlaceForm::Degrees, TimeForm::Calendar)
        {
            return Err(Diagnostic::error(
                span,
                "`sun` needs an input with dates, longitudes and latitudes",
            ));
        }
        Ok(Typed::of(
            Op::Sun,
            [Attribute::X, Attribute::Y, Attribute::End].map(Expr::attribute),
            ANGLE,
        ))
    }
}

/// Moves `prev` or `ago` down to the leaves, which is where the engine remembers values.
fn earlier(value: Typed, span: Span, wrap: impl Fn(Box<Term>) -> Term) -> Checked<Typed> {
    let linked = wrap(Term::Attribute(Attribute::End).into());
    let mut is_remembered = true;
    let expr = value.expr.map_leaves(&mut |term| {
        is_remembered &= match term {
            Term::Subject(_) | Term::Property(_) | Term::Over(..) => {
                return Expr::Leaf(term.clone());
            }
            Term::Place(place) if place.var().is_some() => {
                matches!(
                    (&linked, place.probe()),
                    (Term::Previous(_), Some(Probe::In | Probe::Distance | Probe::Bearing))
                )
            }
            Term::Headcount(..) => false,
            _ => term.var().is_none(),
        };
        Expr::Leaf(wrap(term.clone().into()))
    });
    if !is_remembered {
        return Err(Diagnostic::error(span, "this is not remembered from one event to the next")
            .help("of a zone variable, `prev` takes `in`, `distance` and `bearing`; `closing(b)` says if a partner nears")
            .help("for anything else, write a sequence"));
    }
    Ok(match expr {
        Expr::Leaf(Term::Previous(_) | Term::Ago(..)) => Typed { expr, ..value },
        _ => Typed::of(Op::Given, [Expr::Leaf(linked), expr], value.ty),
    })
}
