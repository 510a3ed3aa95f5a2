//! Conditions and values, from the loosest operator to the tightest.

use wayside_geo::cells::PlaceRelation;
use wayside_model::time::TimeRelation;
use wayside_model::time_text::parse_clock;
use wayside_model::unit::Unit;
use wayside_model::vectors::Comparison;

use super::cursor::Cursor;
use super::declarations::{CLAUSES, DECLARATIONS};
use super::lexer::{Kind, Token};
use super::{Arithmetic, Form, Logic, Name, Node, Relation};
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::term::Probe;

const LOGIC: [(&str, Logic); 3] =
    [(";", Logic::Series), ("or", Logic::Choice), ("and", Logic::Series)];
const ARITHMETIC: [[(&str, Arithmetic); 2]; 2] = [
    [("+", Arithmetic::Add), ("-", Arithmetic::Subtract)],
    [("*", Arithmetic::Multiply), ("/", Arithmetic::Divide)],
];
pub const MOTIONS: [(&str, Probe); 3] =
    [("enters", Probe::Enters), ("exits", Probe::Exits), ("crosses", Probe::Crosses)];

impl Cursor<'_> {
    pub fn expression(&mut self) -> Checked<Node> {
        self.nested(|cursor| cursor.logic(0))
    }

    /// A value with no operators, such as `10 min`.
    pub fn operand(&mut self) -> Checked<Node> {
        let start = self.peek().span;
        if self.eat("-") {
            let inner = self.nested(Self::operand)?;
            return Ok(self.node(start, Form::Negate(inner.into())));
        }
        let mut node = self.primary()?;
        self.nested(|cursor| {
            while cursor.eat(".") {
                cursor.deepen()?;
                let name = cursor.name("an attribute's name")?;
                node = cursor.node(start, Form::Member(node.into(), name));
            }
            Ok(match cursor.unit()? {
                Some((unit, _)) => cursor.node(start, Form::WithUnit(node.into(), unit)),
                None => node,
            })
        })
    }

    pub fn node(&self, start: Span, form: Form) -> Node {
        Node { form, span: start.to(self.behind()) }
    }

    fn logic(&mut self, level: usize) -> Checked<Node> {
        let Some(&(word, logic)) = LOGIC.get(level) else { return self.negation() };
        let start = self.peek().span;
        let mut parts = self.separated(word, |cursor| cursor.logic(level + 1))?;
        Ok(if parts.len() == 1 {
            parts.remove(0)
        } else {
            self.node(start, Form::Logic(logic, parts))
        })
    }

    fn negation(&mut self) -> Checked<Node> {
        let start = self.peek().span;
        if self.eat("not") {
            let inner = self.nested(Self::negation)?;
            return Ok(self.node(start, Form::Not(inner.into())));
        }
        if let Some(relation) = self.touches_word() {
            return self.relation(start, None, relation, 1);
        }
        // These words are not reserved, so they are relations only when a place comes next.
        let leading = self.place_word().filter(|&(_, length)| {
            let next = self.ahead(length);
            self.peek().is("in") || next.is_name() || next.is("{") || next.is("(")
        });
        match leading {
            Some((relation, length)) => self.relation(start, None, relation, length),
            None => self.comparison(),
        }
    }

    /// `touches` may also be a column, before a unit or before the next part of the file.
    fn touches_word(&self) -> Option<Relation> {
        let [word, next, then] = [0, 1, 2].map(|count| self.ahead(count));
        if !word.is("touches") || !(next.is_name() || next.is("{") || next.is("(")) {
            return None;
        }
        let is_any = |token: Token<'_>, words: &[&str]| words.iter().any(|it| token.is(it));
        let ends_term = is_any(then, &[")", ",", ";", "and", "or"]);
        match Unit::named(next.text).filter(|_| next.kind == Kind::Word) {
            Some(unit) => {
                let goes_on = is_any(then, &["is", "in", "not"]) || then.kind == Kind::Sign;
                let is_plain = !self.is_let(word.text) && !self.is_let(next.text);
                (is_plain && (ends_term || !goes_on)).then_some(Relation::Touches(Some(unit)))
            }
            None => {
                let is_keyword = [&DECLARATIONS[..], &CLAUSES, &["as", "every"]]
                    .iter()
                    .any(|it| is_any(next, it));
                (ends_term || !is_keyword).then_some(Relation::Touches(None))
            }
        }
    }

    fn comparison(&mut self) -> Checked<Node> {
        let start = self.peek().span;
        let left = self.arithmetic(0)?;
        if let Some(comparison) = self.comparator() {
            let right = self.arithmetic(0)?;
            if self.comparator().is_some() {
                return Err(Diagnostic::error(self.behind(), "comparisons cannot be chained")
                    .help("join two of them with `and`"));
            }
            return Ok(self.node(start, Form::Compare(comparison, [left, right].into())));
        }
        let is_test_for_missing = self.eat("is");
        let is_negated = (is_test_for_missing || self.ahead(1).is("in")) && self.eat("not");
        let node = if is_test_for_missing {
            self.expect("missing")?;
            self.node(start, Form::IsMissing(left.into()))
        } else if let Some(owner) = owner_of(&left, "time") {
            let Some(relation) = self.time_word() else { return Ok(left) };
            self.relation(start, owner, Relation::Time(relation), 1)?
        } else if let Some(owner) = owner_of(&left, "loc") {
            let touches = self.peek().is("touches").then_some((Relation::Touches(None), 1));
            let Some((relation, length)) = touches.or(self.place_word()) else { return Ok(left) };
            self.relation(start, owner, relation, length)?
        } else if self.eat("in") {
            if !self.peek().is("(") && !self.is_let(self.peek().text) {
                return Err(self
                    .unexpected("a list such as `(1, 2)`")
                    .help("to test a place, write `in PLACE` or `v.loc in PLACE`"));
            }
            let choices = match self.primary()? {
                Node { form: Form::Tuple(choices), .. } => choices,
                one => vec![one],
            };
            self.node(start, Form::Among(left.into(), choices))
        } else {
            left
        };
        Ok(if is_negated { self.node(start, Form::Not(node.into())) } else { node })
    }

    pub fn comparator(&mut self) -> Option<Comparison> {
        let comparison = match self.peek().text {
            "=" => Comparison::Equal,
            "!=" | "≠" => Comparison::NotEqual,
            "<" => Comparison::Less,
            "<=" | "≤" => Comparison::AtMost,
            ">" => Comparison::Greater,
            ">=" | "≥" => Comparison::AtLeast,
            _ => return None,
        };
        self.skip(1);
        Some(comparison)
    }

    pub fn time_word(&self) -> Option<TimeRelation> {
        TimeRelation::NAMED.iter().find(|(word, _)| self.peek().is(word)).map(|it| it.1)
    }

    /// The relation to a place that starts here, and how many tokens it takes.
    pub fn place_word(&self) -> Option<(Relation, usize)> {
        let is_out = self.peek().is("out") && self.ahead(1).is("-");
        let (word, length) = if is_out { (self.ahead(2), 3) } else { (self.peek(), 1) };
        let places = PlaceRelation::NAMED.iter().filter(|it| !is_out || it.1.is_direction());
        let motions = MOTIONS.iter().filter(|_| !is_out).map(|it| (it.0, Relation::Motion(it.1)));
        let mut named = places.map(|it| (it.0, Relation::Place(it.1))).chain(motions);
        named.find(|(name, _)| word.is(name)).map(|(_, relation)| (relation, length))
    }

    pub fn relation(
        &mut self,
        start: Span,
        owner: Option<Name>,
        relation: Relation,
        length: usize,
    ) -> Checked<Node> {
        self.skip(length);
        let object = self.primary()?.into();
        Ok(self.node(start, Form::Relation { owner, relation, object }))
    }

    fn arithmetic(&mut self, level: usize) -> Checked<Node> {
        let Some(signs) = ARITHMETIC.get(level) else { return self.operand() };
        let start = self.peek().span;
        let mut left = self.arithmetic(level + 1)?;
        self.nested(|cursor| {
            while let Some(&(_, operator)) = signs.iter().find(|it| cursor.peek().is(it.0)) {
                if cursor.ahead(1).is("/") {
                    return Err(cursor.unexpected("a value"));
                }
                cursor.skip(1);
                cursor.deepen()?;
                let right = cursor.arithmetic(level + 1)?;
                left = cursor.node(start, Form::Arithmetic(operator, [left, right].into()));
            }
            Ok(left)
        })
    }

    /// `km/h` and its like are one unit only when written without spaces.
    pub fn unit(&mut self) -> Checked<Option<(Unit, Span)>> {
        let [first, slash, last] = [0, 1, 2].map(|count| self.ahead(count));
        if first.kind != Kind::Word {
            return Ok(None);
        }
        let joined = (slash.is("/") && first.touches(slash) && slash.touches(last))
            .then(|| (format!("{}/{}", first.text, last.text), 3));
        for (text, length) in joined.into_iter().chain([(first.text.into(), 1)]) {
            let span = first.span.to(self.ahead(length - 1).span);
            if let Some(unit) = Unit::named(&text) {
                self.skip(length);
                return Ok(Some((unit, span)));
            }
            if let Some(Unit { name, .. }) = Unit::loosely_named(&text) {
                let error = Diagnostic::error(span, format!("`{text}` is not a unit"));
                return Err(error.fix(span, name, format!("write `{name}`")));
            }
        }
        Ok(None)
    }

    pub fn primary(&mut self) -> Checked<Node> {
        let token = self.peek();
        let form = match token.kind {
            Kind::String => Form::Text(self.string("text")?.text),
            Kind::Number => {
                let number = self.take().text.parse().ok().filter(|it: &f64| it.is_finite());
                let too_large = || Diagnostic::error(token.span, "this number is too large");
                Form::Number(number.ok_or_else(too_large)?, token.text.into())
            }
            Kind::Clock => Form::Clock(parse_clock(self.take().text).ok_or_else(|| {
                Diagnostic::error(token.span, "this is not a time of day")
                    .help("write it as `9:05` or `9:05:30`")
            })?),
            Kind::Date => Form::Date(self.take().text.into()),
            _ if self.eat("true") => Form::Truth(true),
            _ if self.eat("false") => Form::Truth(false),
            _ if self.eat("{") => Form::Set(self.nested(Self::set_items)?),
            _ if self.eat("(") => {
                let mut items = self.list(")")?;
                if items.len() == 1 { items.remove(0).form } else { Form::Tuple(items) }
            }
            _ => self.named_thing()?,
        };
        Ok(self.node(token.span, form))
    }

    fn named_thing(&mut self) -> Checked<Form> {
        let name = self.name("a value")?;
        if self.eat("[") {
            return Ok(Form::Row(name, self.list("]")?));
        }
        if !self.eat("(") {
            return self.expand(name);
        }
        let is_distinct = self.ahead(1).is_name() && self.eat("distinct");
        let arguments = if self.eat(")") { Vec::new() } else { self.list(")")? };
        Ok(Form::Call { name, is_distinct, arguments })
    }

    fn set_items(&mut self) -> Checked<Vec<Node>> {
        let items = self.separated(",", |cursor| {
            let from = cursor.primary()?;
            Ok(match cursor.after("..", Self::primary)? {
                Some(to) => cursor.node(from.span, Form::Line([from, to].into())),
                None => from,
            })
        })?;
        self.expect("}")?;
        Ok(items)
    }

    fn list(&mut self, closing: &str) -> Checked<Vec<Node>> {
        let items = self.separated(",", Self::expression)?;
        self.expect(closing)?;
        Ok(items)
    }
}

/// If `node` is `attribute` or `x.attribute`, the `x`.
fn owner_of(node: &Node, attribute: &str) -> Option<Option<Name>> {
    match &node.form {
        Form::Name(name) if name.is(attribute) => Some(None),
        Form::Member(owner, name) if name.is(attribute) => Some(Some(owner.name()?.clone())),
        _ => None,
    }
}
