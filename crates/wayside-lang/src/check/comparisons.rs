//! Comparisons, which settle whether a column is a number or text.

use wayside_geo::sector::SECTORS;
use wayside_model::suggest::{list, quote};
use wayside_model::unit::Dimension;
use wayside_model::value::{Type, Value};
use wayside_model::vectors::Comparison;

use super::Checker;
use super::fleet::check_ending;
use super::values::{Scope, Typed, describe, offer_unit};
use crate::calendar::WEEKDAYS;
use crate::diagnostic::{Checked, Diagnostic};
use crate::expr::{Collation, DIRECTIONS, Expr, Op};
use crate::program::Expectation;
use crate::syntax::{Form, Node};
use crate::term::{Attribute, Term};

type Side<'a> = (&'a Node, &'a Typed);

impl Checker<'_> {
    pub(super) fn among(&mut self, item: &Node, choices: &[Node], scope: Scope) -> Checked<Typed> {
        let tests =
            choices.iter().map(|it| Ok(self.compare(Comparison::Equal, item, it, scope)?.expr));
        Ok(Typed::of(Op::Or, tests.collect::<Checked<Vec<_>>>()?, Type::Truth))
    }

    pub(super) fn compare(
        &mut self,
        how: Comparison,
        left: &Node,
        right: &Node,
        scope: Scope,
    ) -> Checked<Typed> {
        // A word such as `north` can only be read once the other side's type is known.
        if is_known_word(left) && !is_known_word(right) {
            return self.compare(how.mirrored(), right, left, scope);
        }
        let a = self.value(left, scope)?;
        let b = match self.word_for(a.ty, right)? {
            Some(constant) => constant,
            None => self.value(right, scope).map_err(|error| quotes_hint(error, right, a.ty))?,
        };
        let (a, b) = (self.beside(left, a, b.ty, how)?, b);
        let b = self.beside(right, b, a.ty, how)?;
        check_ending(&a, (right, &b))?;
        let is_text = |ty| matches!(ty, Type::Text | Type::Raw);
        let is_word =
            |ty| matches!(ty, Type::Kind | Type::Direction | Type::Weekday | Type::Sector);
        let collation = match (a.ty, b.ty) {
            (Type::Number(_), Type::Number(_)) => {
                self.common_dimension((left, &a), (right, &b))?;
                Collation::Numbers
            }
            (Type::Instant, Type::Instant) => Collation::Numbers,
            (Type::Truth, Type::Truth) => Collation::Truths,
            (Type::Raw, Type::Raw) => Collation::Raw,
            (a, b) if is_text(a) && is_text(b) => Collation::Text,
            (a, b) if (is_word(a) && (a == b || is_text(b))) || (is_word(b) && is_text(a)) => {
                Collation::Letters
            }
            _ => return Err(self.unlike((left, &a), (right, &b))),
        };
        if how.is_ordering() && matches!(collation, Collation::Letters | Collation::Truths) {
            let message = format!("{} has no order", quote(self.text(left.span)));
            return Err(Diagnostic::error(left.span.to(right.span), message)
                .help("use `=`, `!=` or `in (...)`"));
        }
        if how == Comparison::Equal {
            self.confirm_name(&a.expr, (right, &b));
            self.confirm_name(&b.expr, (left, &a));
        }
        Ok(Typed::of(Op::Compare(how, collation), [a.expr, b.expr], Type::Truth))
    }

    /// Converts a value as the type of the other side asks.
    pub(super) fn beside(
        &self,
        node: &Node,
        value: Typed,
        other: Type,
        how: Comparison,
    ) -> Checked<Typed> {
        if matches!(&node.form, Form::Text(text) if text.is_empty()) {
            return Err(Diagnostic::error(
                node.span,
                "an empty value is missing, and equals nothing",
            )
            .help("test for it with `is missing` or `is not missing`"));
        }
        Ok(match (value.ty, other, Self::spelling(node)) {
            (Type::Raw, Type::Number(_), _) => value.parsed(),
            (Type::Raw, Type::Truth, _) => Typed::of(Op::ParseTruth, [value.expr], Type::Truth),
            (_, Type::Text | Type::Kind, Some(expr)) if !how.is_ordering() => {
                Typed { expr, ty: Type::Text }
            }
            _ => value,
        })
    }

    /// A number as it was written, for where ids and keys are meant: `007` is not `7`.
    pub(super) fn spelling(node: &Node) -> Option<Expr<Term>> {
        if let Form::Number(_, text) = &node.form { Some(Expr::text(text)) } else { None }
    }

    /// The constant that a word stands for beside a direction or a weekday.
    fn word_for(&self, ty: Type, node: &Node) -> Checked<Option<Typed>> {
        let Some(words) = words_of(ty) else { return Ok(None) };
        let written = match &node.form {
            Form::Name(name) if name.is("direction") || name.is("weekday") => return Ok(None),
            Form::Name(name) if !name.is_quoted => &name.text,
            Form::Text(text) => text,
            _ => return Ok(None),
        };
        if let Some(word) = words.iter().find(|word| word.eq_ignore_ascii_case(written)) {
            return Ok(Some(Typed { expr: Expr::text(word), ty }));
        }
        let error =
            Diagnostic::error(node.span, format!("{} is not {}", quote(written), describe(ty)));
        Err(error.suggest(written, words.iter().copied(), "it is one of"))
    }

    /// Notes a kind that the input should have, and warns of a zone that its layer lacks.
    fn confirm_name(&mut self, subject: &Expr<Term>, (node, value): Side<'_>) {
        let (Expr::Leaf(term), Expr::Const(Value::Text(text))) = (subject, &value.expr) else {
            return;
        };
        match term.inner().unwrap_or(term) {
            Term::Attribute(Attribute::Kind) => {
                self.expect(Expectation::Kind(text.clone()), node.span)
            }
            Term::Attribute(Attribute::Id) if self.rule.reads_only_input() => {
                self.expect(Expectation::Agent(text.clone()), node.span)
            }
            Term::Subject(var)
                if self.rule.layer_of(*var).is_some_and(|it| it.find(text).is_none()) =>
            {
                self.report(Diagnostic::warning(
                    node.span,
                    format!("no zone has the id {}", quote(text)),
                ));
            }
            Term::Property(it)
                if it.layer.zones.iter().all(|zone| zone.properties[it.index] != *text) =>
            {
                let values = it.layer.zones.iter().map(|zone| zone.properties[it.index].as_str());
                let warning = Diagnostic::warning(
                    node.span,
                    format!("no zone has the value {}", quote(text)),
                );
                self.report(warning.help(format!("they have {}", list(values))));
            }
            _ => {}
        }
    }

    pub(super) fn common_dimension(&self, a: Side<'_>, b: Side<'_>) -> Checked<Type> {
        match () {
            () if a.1.ty == b.1.ty || b.1.is_zero() => Ok(a.1.ty),
            () if a.1.is_zero() => Ok(b.1.ty),
            () => Err(self.unlike(a, b)),
        }
    }

    pub(super) fn unlike(&self, a: Side<'_>, b: Side<'_>) -> Diagnostic {
        let say = |(node, value): Side<'_>| {
            format!("{} is {}", quote(self.text(node.span)), describe(value.ty))
        };
        let error = Diagnostic::error(a.0.span.to(b.0.span), format!("{}, but {}", say(a), say(b)));
        let error = offer_unit(offer_unit(error, a.0, a.1.ty, b.1.ty), b.0, b.1.ty, a.1.ty);
        match (a.1.ty, b.1.ty) {
            _ if !error.advice.is_empty() => error,
            (Type::Number(dimension), Type::Number(_)) if dimension.units().next().is_some() => {
                error.help(format!("{dimension} is in one of {}", dimension.unit_names()))
            }
            (Type::Instant, _) => {
                error.help("test a time with a relation, as in `time after 9:00`")
            }
            (Type::Text, Type::Number(Dimension::PLAIN)) => {
                error.help("ids are text: write the other side in quotes")
            }
            _ => error,
        }
    }
}

fn words_of(ty: Type) -> Option<&'static [&'static str]> {
    match ty {
        Type::Direction => Some(&DIRECTIONS),
        Type::Weekday => Some(&WEEKDAYS),
        Type::Sector => Some(&SECTORS),
        _ => None,
    }
}

fn is_known_word(node: &Node) -> bool {
    let mut words = DIRECTIONS.iter().chain(&WEEKDAYS).chain(&SECTORS);
    match &node.form {
        Form::Name(name) => words.any(|word| name.is(word)),
        form => matches!(form, Form::Text(_)),
    }
}

fn quotes_hint(error: Diagnostic, node: &Node, beside: Type) -> Diagnostic {
    match node.name() {
        Some(name) if ["null", "none", "nil", "missing"].iter().any(|it| name.is(it)) => {
            error.help("to test for a missing value, write `is missing` or `is not missing`")
        }
        Some(name) if matches!(beside, Type::Raw | Type::Text | Type::Kind) && !name.is_quoted => {
            error.fix(node.span, format!("\"{}\"", name.text), "if it is text, write it in quotes")
        }
        _ => error,
    }
}
