//! Notes what each test reads, in its author's words, if the program is to be explained.

use wayside_model::unit::Unit;
use wayside_model::value::Type;

use super::Checker;
use super::values::{Scope, Typed};
use crate::diagnostic::Checked;
use crate::expr::Expr;
use crate::program::Condition;
use crate::syntax::{self, Form, Node};
use crate::term::{Attribute, Term, Var};
use crate::wording::{Clauses, Operand};

const MOST_OPERANDS: usize = 12;

#[derive(Default)]
pub struct Notes {
    /// Of the test being checked. What is read in another scope is part of a larger operand.
    scope: Option<Scope>,
    operands: Vec<Operand>,
    /// One for each dimension.
    units: Vec<Unit>,
}

impl Checker<'_> {
    fn words(&self, node: &Node) -> String {
        self.text(node.span).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(super) fn test(&mut self, node: &Node, scope: Scope) -> Checked<Condition> {
        self.rule.notes.scope = self.is_worded.then_some(scope);
        let expr = self.truth(node, scope);
        let Notes { scope, operands, units } = &mut self.rule.notes;
        *scope = None;
        let in_unit = |it: Operand| {
            let unit = units.iter().copied().find(|unit| it.ty == Type::Number(unit.dimension));
            Operand { unit, ..it }
        };
        let operands = operands.drain(..).map(in_unit).collect();
        Ok(Condition::Test { expr: expr?, text: self.words(node), operands })
    }

    #[inline]
    pub(super) fn note_operand(&mut self, node: &Node, typed: &Typed, scope: Scope) {
        if self.rule.notes.scope != Some(scope) {
            return;
        }
        if let Form::WithUnit(_, unit) = node.form {
            self.rule.notes.units.retain(|it| it.dimension != unit.dimension);
            self.rule.notes.units.push(unit);
        }
        let text = self.words(node);
        let is_telling = match (&typed.expr, &node.form) {
            _ if typed.ty == Type::Truth => false,
            // A `let` hides its value behind a name.
            (Expr::Const(_), _) => {
                matches!(typed.ty, Type::Number(_)) && text.starts_with(char::is_alphabetic)
            }
            (_, form) => !matches!(form, Form::WithUnit(..) | Form::Negate(_)),
        };
        let known = &mut self.rule.notes.operands;
        if is_telling && known.len() < MOST_OPERANDS && known.iter().all(|it| it.text != text) {
            known.push(Operand { text, expr: typed.expr.clone(), ty: typed.ty, unit: None });
        }
    }

    /// What the test of a variable's kind or id reads.
    pub(super) fn subject_of(&self, var: Var, test: &Expr<Term>) -> Box<[Operand]> {
        let Some(term) = self.is_worded.then(|| test.leaves().pop()).flatten() else {
            return Box::default();
        };
        let is_kind = matches!(term.inner().unwrap_or(term), Term::Attribute(Attribute::Kind));
        let name = &self.rule.variables[var].name.text;
        let text = format!("{name}.{}", if is_kind { "kind" } else { "id" });
        [Operand { text, expr: Expr::Leaf(term.clone()), ty: Type::Text, unit: None }].into()
    }

    pub(super) fn clauses(&mut self, rule: &syntax::Rule) -> Checked<Option<Box<Clauses>>> {
        if !self.is_worded {
            return Ok(None);
        }
        // They have been checked once, and counted as work.
        let work = std::mem::take(&mut self.rule.work);
        let mut clause =
            |node: &Option<Node>, scope| node.as_ref().map(|it| self.condition(it, scope));
        let filter = clause(&rule.filter, Scope::Match).transpose()?;
        let having = clause(&rule.having, Scope::Having).transpose()?;
        self.rule.work = work;
        Ok(Some(Box::new(Clauses { filter, having })))
    }
}
