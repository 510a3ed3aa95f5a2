//! What follows `when`: base events, runs, sequences and complex events.

use wayside_model::time::TimeRelation;

use super::cursor::Cursor;
use super::lexer::Kind;
use super::{Operator, Part, Pattern, Relation, Shape};
use crate::diagnostic::{Checked, Diagnostic, Span};

const MOST_TIMES: usize = 100;

impl Cursor<'_> {
    pub fn pattern(&mut self) -> Checked<Pattern> {
        let start = self.peek().span;
        let mut parts = vec![self.part()?];
        let mut chosen: Option<(Operator, Span)> = None;
        while let Some((operator, span)) = self.operator() {
            if chosen.is_some_and(|(first, _)| first != operator) {
                return Err(mixed(span));
            }
            if operator != Operator::Then {
                self.deepen()?;
            }
            chosen.get_or_insert((operator, span));
            parts.push(self.part()?);
        }
        let within = self.after("within", Self::operand)?;
        if let Some((_, span)) = self.operator() {
            return Err(mixed(span));
        }
        let span = start.to(self.behind());
        let is_sequence = chosen.map_or(parts[0].times > 1, |it| it.0 == Operator::Then);
        let misplaced = |(index, part): &(usize, &Part)| {
            if is_sequence { part.is_no && *index == 0 } else { part.is_no || part.times > 1 }
        };
        if let Some((_, part)) = parts.iter().enumerate().find(misplaced) {
            return Err(match part.is_no {
                true => Diagnostic::error(part.pattern.span, "a `no` must come after `then`")
                    .help("say what it follows, as in `v() then no v() within 10 min`"),
                false => {
                    Diagnostic::error(part.pattern.span, "`times` makes a sequence of its own")
                        .help("put it in parentheses, with its `within`")
                }
            });
        }
        let shape = match (chosen, within) {
            (_, Some(within)) if is_sequence => Shape::Sequence { parts, within },
            (_, None) if is_sequence => {
                return Err(Diagnostic::error(span, "a sequence needs `within`").fix(
                    span.just_after(),
                    " within 1 min",
                    "say how long after the first step the last may come",
                ));
            }
            (Some((operator, operator_span)), within) => {
                let takes_within = match operator {
                    Operator::Time(it) => matches!(it, TimeRelation::Before | TimeRelation::After),
                    other => other != Operator::Or,
                };
                if let Some(within) = within.as_ref().filter(|_| !takes_within) {
                    return Err(Diagnostic::error(within.span, "this operator takes no `within`")
                        .help("only `then`, `before`, `after`, `and` and the place operators do"));
                }
                let parts = parts.into_iter().map(|part| part.pattern).collect();
                Shape::Chain { operator, operator_span, parts, within }
            }
            (None, Some(within)) => {
                return Err(Diagnostic::error(within.span, "`within` needs two steps or more")
                    .help("for a condition that lasts, write `for` in its place"));
            }
            (None, None) => return Ok(parts.remove(0).pattern),
        };
        Ok(Pattern { shape, span, label: None })
    }

    fn operator(&mut self) -> Option<(Operator, Span)> {
        let token = self.peek();
        let (operator, length) = match (self.time_word(), self.place_word()) {
            _ if token.is("then") => (Operator::Then, 1),
            _ if token.is("and") => (Operator::And, 1),
            _ if token.is("or") => (Operator::Or, 1),
            (Some(relation), _) => (Operator::Time(relation), 1),
            (_, Some((Relation::Place(relation), length))) => (Operator::Place(relation), length),
            _ => return None,
        };
        self.skip(length);
        Some((operator, token.span.to(self.behind())))
    }

    fn part(&mut self) -> Checked<Part> {
        let start = self.peek().span;
        let mut is_no = !self.ahead(1).is(":") && self.eat("no");
        let label = self.ahead(1).is(":").then(|| self.name("a label")).transpose()?;
        self.skip(usize::from(label.is_some()));
        is_no |= self.eat("no");
        let shape = if self.eat("(") {
            let inner = self.nested(Self::pattern)?;
            self.expect(")")?;
            Shape::Enclosed(inner.into())
        } else {
            self.event()?
        };
        let times = self.times()?;
        let span = start.to(self.behind());
        if is_no && (label.is_some() || times > 1) {
            return Err(Diagnostic::error(span, "a `no` step takes no label or `times`")
                .help("it stands for something that did not happen"));
        }
        Ok(Part { pattern: Pattern { shape, span, label }, is_no, times })
    }

    fn event(&mut self) -> Checked<Shape> {
        let is_episode = !self.ahead(1).is("(") && self.eat("episode");
        let lead = self.name("an event such as `v(speed > 50 km/h)`")?;
        self.expect("(").map_err(|error| {
            error.help("a condition goes inside its agent's parentheses: `v(speed > 50 km/h)`")
        })?;
        let condition = (!self.peek().is(")")).then(|| self.expression()).transpose()?;
        if self.peek().is(",") {
            let span = self.peek().span;
            let error = self.unexpected("`)`");
            return Err(
                match self.peek().touches(self.ahead(1)) && self.ahead(1).kind == Kind::Number {
                    true => error.fix(span, ".", "a number has a decimal point"),
                    false => error.fix(span, " and ", "join conditions with `and`"),
                },
            );
        }
        self.expect(")")?;
        let lasting = self.after("for", Self::operand)?;
        let word = self.peek().span;
        let allowing = self.after("allowing", Self::operand)?;
        if allowing.is_some() && self.peek().is("for") {
            return Err(Diagnostic::error(self.peek().span, "`for` goes before `allowing`"));
        }
        if allowing.is_some() && lasting.is_none() && !is_episode {
            return Err(Diagnostic::error(
                word,
                "`allowing` belongs to a run, and this is one event",
            )
            .help("write `v(...) for 5 min allowing 20 s` or `episode v(...) allowing 20 s`"));
        }
        Ok(Shape::Event { lead, condition, lasting, allowing: allowing.map(Box::new), is_episode })
    }

    fn times(&mut self) -> Checked<usize> {
        if self.peek().kind != Kind::Number {
            return Ok(1);
        }
        let token = self.take();
        self.expect("times")?;
        token.text.parse().ok().filter(|times| (1..=MOST_TIMES).contains(times)).ok_or_else(|| {
            Diagnostic::error(
                token.span,
                format!("`times` takes a whole number from 1 to {MOST_TIMES}"),
            )
            .help("to count more than that, use `group by` with `count()` and `having`")
        })
    }
}

fn mixed(span: Span) -> Diagnostic {
    Diagnostic::error(span, "different operators mix only with parentheses")
        .help("put parentheses around the part that goes together, with its own `within`")
}
