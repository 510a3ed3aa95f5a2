//! Expressions: their types and dimensions, arithmetic and functions.

use wayside_model::suggest::quote;
use wayside_model::unit::Dimension;
use wayside_model::value::{Type, Value};

use super::Checker;

use super::declarations::find_column;
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::syntax::{Arithmetic, Form, Logic, Name, Node, Relation};
use crate::term::{Gauge, Term, Var};

const DEEPEST: usize = 128;
/// `times` and `in (...)` repeat what they hold, so a short text can stand for a huge one.
const MOST_WORK: usize = 1_000_000;

/// What an expression can read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Constant,
    /// A step's condition.
    Step {
        lead: Var,
    },
    /// One event of a match, reached through its lead or through the label with this index.
    Event {
        lead: Var,
        label: Option<usize>,
    },
    Match,
    Having,
}

#[derive(Clone, Debug)]
pub struct Typed {
    pub expr: Expr<Term>,
    pub ty: Type,
}

impl Typed {
    pub fn leaf(term: Term, ty: Type) -> Typed {
        Typed { expr: Expr::Leaf(term), ty }
    }

    pub fn of(op: Op, arguments: impl Into<Vec<Expr<Term>>>, ty: Type) -> Typed {
        Typed { expr: Expr::apply(op, arguments.into()), ty }
    }

    pub fn missing(ty: Type) -> Typed {
        Typed { expr: Expr::Const(Value::Missing), ty }
    }

    /// Zero needs no unit.
    pub fn is_zero(&self) -> bool {
        matches!(
            (&self.expr, self.ty),
            (Expr::Const(Value::Number(0.0)), Type::Number(Dimension::PLAIN))
        )
    }

    /// Text from a file, read as a number. Anything else stays as it is.
    pub fn parsed(self) -> Typed {
        match self.ty {
            Type::Raw => Typed::of(Op::ParseNumber, [self.expr], Type::Number(Dimension::PLAIN)),
            _ => self,
        }
    }
}

pub fn describe(ty: Type) -> String {
    match ty {
        Type::Truth => "true or false".into(),
        Type::Number(dimension) => dimension.to_string(),
        Type::Instant => "an instant".into(),
        Type::Text | Type::Kind => "text".into(),
        Type::Raw => "a column with no unit".into(),
        Type::Direction => "a direction".into(),
        Type::Weekday => "a weekday".into(),
        Type::Sector => "a sector".into(),
    }
}

impl Checker<'_> {
    pub(super) fn value(&mut self, node: &Node, scope: Scope) -> Checked<Typed> {
        self.rule.work += 1;
        if self.rule.depth >= DEEPEST || self.rule.work > MOST_WORK {
            return Err(Diagnostic::error(node.span, "this rule is too large")
                .help("split it into several"));
        }
        self.rule.depth += 1;
        let typed = self.value_by_form(node, scope);
        self.rule.depth -= 1;
        typed.inspect(|typed| {
            self.note_parsing(&typed.expr, node.span);
            self.note_operand(node, typed, scope);
        })
    }

    fn value_by_form(&mut self, node: &Node, scope: Scope) -> Checked<Typed> {
        let truth = |op, arguments: Vec<_>| Typed::of(op, arguments, Type::Truth);
        Ok(match &node.form {
            Form::Number(number, _) => {
                Typed { expr: Expr::number(*number), ty: Type::Number(Dimension::PLAIN) }
            }
            Form::Text(text) => Typed { expr: Expr::text(text), ty: Type::Text },
            Form::Truth(it) => Typed { expr: Expr::Const(Value::Truth(*it)), ty: Type::Truth },
            Form::Clock(_) | Form::Date(_) => {
                let (form, time) = self.written_time(node)?;
                self.need_time_form(form, node.span)?;
                Typed { expr: Expr::number(time.0 as f64), ty: Type::Instant }
            }
            Form::Name(name) => self.bare_name(node, name, scope)?,
            Form::Column(name) => self.column(name)?,
            Form::Member(owner, name) => match &owner.form {
                Form::Row(table, key) => self.look_up(table, key, name, scope)?,
                _ => self.member(node, owner, name, scope)?,
            },
            Form::Row(..) => {
                return Err(Diagnostic::error(node.span, "this is a whole row")
                    .help("name a column: `T[key].column`"));
            }
            Form::Call { name, arguments, .. } => self.call(node, name, arguments, scope)?,
            Form::WithUnit(amount, unit) => {
                let amount = self.number_in(amount, Dimension::PLAIN, scope)?;
                Typed::of(Op::FromUnit(*unit), [amount], Type::Number(unit.dimension))
            }
            Form::Negate(inner) => {
                let (expr, dimension) = self.number(inner, scope)?;
                Typed::of(Op::Subtract, [Expr::number(0.0), expr], Type::Number(dimension))
            }
            Form::Arithmetic(operator, sides) => self.arithmetic(*operator, sides, scope)?,
            Form::Compare(how, sides) => self.compare(*how, &sides[0], &sides[1], scope)?,
            Form::Among(item, choices) => self.among(item, choices, scope)?,
            Form::IsMissing(inner) => truth(Op::IsMissing, vec![self.anything(inner, scope)?]),
            Form::Not(inner) => truth(Op::Not, vec![self.truth(inner, scope)?]),
            Form::Logic(logic, parts) => {
                let parts =
                    parts.iter().map(|part| self.truth(part, scope)).collect::<Checked<_>>()?;
                truth(if *logic == Logic::Choice { Op::Or } else { Op::And }, parts)
            }
            Form::Tuple(_) | Form::Set(_) | Form::Line(_) => {
                return Err(Diagnostic::error(node.span, "expected one value").help(
                    "a list goes after `in`, cells after `loc in`, and times after `time during`",
                ));
            }
            Form::Relation { .. } if let Some(column) = self.column_named_touches(node) => {
                self.value_by_form(&column, scope)?
            }
            Form::Relation { owner, relation, object } => {
                if let Some(elsewhere) = self.on_another_event(node, owner.as_ref(), scope)? {
                    return Ok(elsewhere);
                }
                let place = match *relation {
                    Relation::Time(it) => {
                        return Ok(Typed { expr: self.time_test(it, object)?, ty: Type::Truth });
                    }
                    Relation::Place(relation) if let Some(var) = self.partner(object, scope)? => {
                        let gauge = Gauge::Cells(relation, self.grid_for_cells(node.span)?);
                        return Ok(Typed::leaf(Term::Gauge(var, gauge), Type::Truth));
                    }
                    Relation::Place(relation) => self.relate(relation, object, node.span)?,
                    Relation::Touches(_) => return self.touches(object, node.span, scope),
                    Relation::Motion(probe) => self.probe(probe, object, node.span)?,
                };
                Typed::leaf(Term::Place(place), Type::Truth)
            }
        })
    }

    /// A value, or for `loc` something that is missing just when the location is.
    fn anything(&mut self, node: &Node, scope: Scope) -> Checked<Expr<Term>> {
        self.rule.allows_loc = node.children().iter().all(|it| it.name().is_some());
        let value = self.value(node, scope);
        self.rule.allows_loc = false;
        Ok(value?.expr)
    }

    pub(super) fn truth(&mut self, node: &Node, scope: Scope) -> Checked<Expr<Term>> {
        let value = match &node.form {
            // A quantity is no condition, so this is not a column with its unit.
            Form::Relation { relation: Relation::Touches(Some(_)), object, .. } => {
                let (relation, object) = (Relation::Touches(None), object.clone());
                let form = Form::Relation { owner: None, relation, object };
                self.value(&Node { form, span: node.span }, scope)?
            }
            _ => self.value(node, scope)?,
        };
        match value.ty {
            Type::Truth => Ok(value.expr),
            Type::Raw => {
                let truth = Expr::apply(Op::ParseTruth, vec![value.expr]);
                self.note_parsing(&truth, node.span);
                Ok(truth)
            }
            _ => Err(self.wrong_type(node, &value, Type::Truth).help("compare it with something")),
        }
    }

    pub(super) fn number(&mut self, node: &Node, scope: Scope) -> Checked<(Expr<Term>, Dimension)> {
        let value = self.value(node, scope)?.parsed();
        match value.ty {
            Type::Number(dimension) => Ok((value.expr, dimension)),
            ty => Err(self.expected(node.span, "a number", ty)),
        }
    }

    pub(super) fn number_in(
        &mut self,
        node: &Node,
        wanted: Dimension,
        scope: Scope,
    ) -> Checked<Expr<Term>> {
        let value = self.value(node, scope)?.parsed();
        if value.ty == Type::Number(wanted) || value.is_zero() {
            return Ok(value.expr);
        }
        Err(self.wrong_type(node, &value, Type::Number(wanted)))
    }

    pub(super) fn expected(&self, span: Span, wanted: &str, found: Type) -> Diagnostic {
        let text = quote(self.text(span));
        Diagnostic::error(span, format!("expected {wanted}, but {text} is {}", describe(found)))
    }

    pub(super) fn wrong_type(&self, node: &Node, found: &Typed, wanted: Type) -> Diagnostic {
        let error = offer_unit(
            self.expected(node.span, &describe(wanted), found.ty),
            node,
            found.ty,
            wanted,
        );
        match wanted {
            Type::Number(it) if error.advice.is_empty() && it.units().next().is_some() => {
                error.help(format!("{it} is in one of {}", it.unit_names()))
            }
            _ => error,
        }
    }

    fn arithmetic(
        &mut self,
        operator: Arithmetic,
        sides: &[Node; 2],
        scope: Scope,
    ) -> Checked<Typed> {
        const SECONDS: Type = Type::Number(Dimension::DURATION);
        if matches!(operator, Arithmetic::Multiply | Arithmetic::Divide) {
            let ((a, first), (b, second)) =
                (self.number(&sides[0], scope)?, self.number(&sides[1], scope)?);
            return Ok(match operator {
                Arithmetic::Multiply => {
                    Typed::of(Op::Multiply, [a, b], Type::Number(first.times(second)))
                }
                _ => Typed::of(Op::Divide, [a, b], Type::Number(first.per(second))),
            });
        }
        let is_sum = operator == Arithmetic::Add;
        let op = if is_sum { Op::Add } else { Op::Subtract };
        let (a, b) =
            (self.value(&sides[0], scope)?.parsed(), self.value(&sides[1], scope)?.parsed());
        let millis = |seconds: Typed| Expr::apply(Op::Milliseconds, vec![seconds.expr]);
        Ok(match (a.ty, b.ty) {
            (Type::Instant, Type::Instant) if !is_sum => {
                let difference = Expr::apply(op, vec![a.expr, b.expr]);
                Typed::of(Op::Divide, [difference, Expr::number(1000.0)], SECONDS)
            }
            (Type::Instant, SECONDS) => Typed::of(op, [a.expr, millis(b)], Type::Instant),
            (SECONDS, Type::Instant) if is_sum => Typed::of(op, [millis(a), b.expr], Type::Instant),
            (Type::Instant, _) => return Err(self.wrong_type(&sides[1], &b, SECONDS)),
            (Type::Number(_), Type::Number(_)) => {
                let ty = self.common_dimension((&sides[0], &a), (&sides[1], &b))?;
                Typed::of(op, [a.expr, b.expr], ty)
            }
            (Type::Number(_), ty) => return Err(self.expected(sides[1].span, "a number", ty)),
            (ty, _) => return Err(self.expected(sides[0].span, "a number", ty)),
        })
    }

    fn look_up(
        &mut self,
        name: &Name,
        key: &[Node],
        column: &Name,
        scope: Scope,
    ) -> Checked<Typed> {
        let table = self.tables.get(&name.text).cloned().ok_or_else(|| {
            Diagnostic::error(name.span, format!("no table is named {}", quote(&name.text)))
                .suggest(&name.text, self.tables.keys().map(String::as_str), "the tables are")
        })?;
        if key.len() != table.key.len() {
            let columns: Vec<&str> =
                table.key.iter().map(|&it| table.columns[it].as_str()).collect();
            let message = format!("the key of this table is [{}]", columns.join(", "));
            return Err(Diagnostic::error(name.span, message)
                .help("give one value for each of its columns"));
        }
        let column = find_column(&table.columns, column, "column")?;
        let mut parts = Vec::new();
        for node in key {
            let part = self.value(node, scope)?.expr;
            parts.push(Self::spelling(node).unwrap_or(part));
        }
        Ok(Typed::of(Op::LookUp(table, column), parts, Type::Raw))
    }
}

/// Adds the fix for a plain number where a quantity belongs.
pub fn offer_unit(error: Diagnostic, node: &Node, found: Type, wanted: Type) -> Diagnostic {
    let (Type::Number(Dimension::PLAIN) | Type::Raw, Type::Number(wanted)) = (found, wanted) else {
        return error;
    };
    let Some(usual) = wanted.units().next() else { return error };
    let advice = format!("give it a unit, one of {}", wanted.unit_names());
    match node.form {
        Form::Arithmetic(..) => error.help(advice),
        _ => error.fix(node.span.just_after(), format!(" {}", usual.name), advice),
    }
}
