//! STEIM statements, read into the same tree as any other rule.

use wayside_geo::cells::PlaceRelation;
use wayside_model::time::TimeRelation;
use wayside_model::unit::Unit;

use super::cursor::Cursor;
use super::lexer::{Kind, Token, tokenize, unescape};
use super::{Form, Logic, Name, Node, Pattern, Relation, Rule, Setting, Shape, Variable};
use crate::diagnostic::{Checked, Diagnostic};

/// From the loosest to the tightest.
const OPERATORS: [(&[&str], Logic); 3] =
    [(&["+"], Logic::Choice), (&["||", "‖"], Logic::Parallel), (&[";"], Logic::Series)];

/// STEIM's name, ours, and the unit of a bare number beside it.
pub const BUILT_IN: [(&str, &str, &str); 3] =
    [("VehicleID", "id", ""), ("VehicleV", "speed", "km/h"), ("VehicleAcc", "accel", "m/s2")];

pub fn parse(name: Name, settings: Vec<Setting>, string: Token<'_>) -> Checked<Rule> {
    let (text, offsets) = unescape(string)?;
    let mut cursor = Cursor::new(tokenize(&text, &|offset| offsets[offset])?);
    let condition = cursor.statement(0)?;
    if cursor.peek().kind != Kind::End {
        return Err(cursor
            .unexpected("`;`, `||` or `+`")
            .help("numbers in a statement take no unit"));
    }
    let lead = Name { text: "vehicle".into(), span: string.span, is_quoted: false };
    let variables = vec![Variable { name: lead.clone(), sources: Vec::new() }];
    let shape = Shape::Event {
        lead,
        condition: Some(condition),
        lasting: None,
        allowing: None,
        is_episode: false,
    };
    Ok(Rule {
        name,
        settings,
        variables,
        pattern: Pattern { shape, span: string.span, label: None },
        filter: None,
        grouping: None,
        emits: Vec::new(),
        having: None,
        cooldown: None,

        is_hidden: false,
        is_statement: true,
    })
}

impl Cursor<'_> {
    fn statement(&mut self, level: usize) -> Checked<Node> {
        let Some(&(signs, logic)) = OPERATORS.get(level) else { return self.constraint() };
        let start = self.peek().span;
        let mut parts = vec![self.statement(level + 1)?];
        while signs.iter().any(|sign| self.eat(sign)) {
            parts.push(self.statement(level + 1)?);
        }
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            self.node(start, Form::Logic(logic, parts))
        })
    }

    fn constraint(&mut self) -> Checked<Node> {
        if self.eat("(") {
            let inner = self.nested(|cursor| cursor.statement(0))?;
            self.expect(")")?;
            return Ok(inner);
        }
        let mut name = self.name("an attribute such as `VehicleV`")?;
        let start = name.span;
        if name.is("VehicleTime") {
            let relation = match self.time_word() {
                Some(TimeRelation::Overlap) => TimeRelation::LeadsInto,
                Some(relation) => relation,
                None => return Err(self.unexpected("a relation of times, such as DURING")),
            };
            return self.relation(start, None, Relation::Time(relation), 1);
        }
        if name.is("VehicleLoc") {
            let (relation, length) = match self.place_word() {
                _ if self.peek().is("equal") => (PlaceRelation::Same, 1),
                _ if self.peek().is("overlap") => (PlaceRelation::Shares, 1),
                Some((Relation::Place(relation), length)) => (relation, length),
                _ => return Err(self.unexpected("a relation of places, such as IN")),
            };
            return self.relation(start, None, Relation::Place(relation), length);
        }
        let comparison =
            self.comparator().ok_or_else(|| self.unexpected("a comparison such as `>`"))?;
        let mut value = self.bare_value()?;
        let attribute = match BUILT_IN.iter().find(|it| name.is(it.0)) {
            Some((_, ours, unit)) => {
                name.text = (*ours).into();
                if let (Some(unit), Form::Number(..)) = (Unit::named(unit), &value.form) {
                    value = Node { span: value.span, form: Form::WithUnit(value.into(), unit) };
                }
                Form::Name(name)
            }
            None => Form::Column(name),
        };
        let sides = [Node { form: attribute, span: start }, value];
        Ok(self.node(start, Form::Compare(comparison, sides.into())))
    }

    /// A number, a string, or text with no spaces such as `bus-7`.
    fn bare_value(&mut self) -> Checked<Node> {
        let first = self.peek();
        if first.kind == Kind::String {
            return self.primary();
        }
        let is_part = |token: Token<'_>| match token.kind {
            Kind::Sign => ["-", ".", ":", "/"].contains(&token.text),
            kind => !matches!(kind, Kind::End | Kind::String | Kind::Quoted),
        };
        if !is_part(first) {
            return Err(self.unexpected("a value"));
        }
        let mut text = String::new();
        loop {
            let token = self.take();
            text.push_str(token.text);
            if !token.touches(self.peek()) || !is_part(self.peek()) {
                break;
            }
        }
        let form = match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Form::Number(number, text),
            _ if text == "-" => {
                return Err(Diagnostic::error(first.span, "expected a number right after `-`"));
            }
            _ => Form::Text(text),
        };
        Ok(self.node(first.span, form))
    }
}
