//! The functions for timetables and trips: when a stop was due and passed, and how a run went.

use wayside_model::suggest::quote;
use wayside_model::time::TimeForm;
use wayside_model::unit::Dimension;
use wayside_model::value::{Type, Value};

use super::Checker;
use super::attributes::out_of_scope;
use super::silence::CLOCK_HELP;
use super::values::{Scope, Typed};
use crate::calendar::{WallClock, time_of_day};
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::program::Parsing;
use crate::syntax::{Form, Name, Node};
use crate::term::{Attribute, Ending, Fold, OfRun, Probe, Term};

const LENGTH: Type = Type::Number(Dimension::LENGTH);

impl Checker<'_> {
    pub(super) fn clock(&mut self, node: &Node, text: &Node, scope: Scope) -> Checked<Typed> {
        let clock = match self.schema.time {
            _ if matches!(scope, Scope::Constant | Scope::Having) => {
                return Err(out_of_scope(node, scope));
            }
            TimeForm::Calendar => self.settings.clock.clone(),
            TimeForm::Clock => WallClock::utc(),
            TimeForm::Seconds => {
                let message =
                    "`clock` needs dates or times of day, but the input has plain seconds";
                return Err(Diagnostic::error(node.span, message));
            }
        };
        let end = match scope {
            Scope::Match => self.last_end(text),
            _ => Expr::attribute(Attribute::End),
        };
        Ok(Typed::of(Op::Nearest(clock), [self.since_midnight(text, scope)?, end], Type::Instant))
    }

    fn since_midnight(&mut self, node: &Node, scope: Scope) -> Checked<Expr<Term>> {
        if let Form::Clock(written) = node.form {
            return Ok(Expr::number(written.0 as f64));
        }
        let text = self.value(node, scope)?;
        if !matches!(text.ty, Type::Text | Type::Raw) {
            return Err(self.expected(node.span, "a time of day, such as \"8:05:00\"", text.ty));
        }

        if matches!(&text.expr, Expr::Const(Value::Text(it)) if time_of_day(it).is_none()) {
            return Err(Diagnostic::error(node.span, "this is not a time of day").help(CLOCK_HELP));
        }
        self.expect_to_parse(&text.expr, Parsing::Clock, node.span);
        Ok(Expr::apply(Op::ParseClock, vec![text.expr]))
    }

    pub(super) fn passed(&mut self, place: &Node, span: Span) -> Checked<Typed> {
        let share = Expr::Leaf(Term::Place(self.probe(Probe::Approach, place, span)?));
        let left = Expr::Leaf(Term::Previous(Term::Attribute(Attribute::End).into()));
        let took = Expr::Apply(Op::Subtract, vec![Expr::attribute(Attribute::End), left.clone()]);
        let seconds = Expr::Apply(Op::Divide, vec![took, Expr::number(1000.0)]);
        let on_the_way = Expr::Apply(Op::Multiply, vec![share, seconds]);
        Ok(Typed::of(
            Op::Add,
            [left, Expr::Apply(Op::Milliseconds, vec![on_the_way])],
            Type::Instant,
        ))
    }

    /// The label in `distance(x)`. A place of the same name goes first.
    pub(super) fn measured_label<'n>(&self, node: &'n Node) -> Option<&'n Name> {
        let name = node.only_argument_of("distance")?.name()?;
        (self.rule.label(&name.text).is_some() && !self.areas.contains_key(&name.text))
            .then_some(name)
    }

    pub(super) fn distance_to_label(
        &mut self,
        node: &Node,
        label: &Name,
        scope: Scope,
    ) -> Checked<Typed> {
        self.need_points(node.span)?;
        let index = self.rule.label(&label.text);
        let here = |attribute| match scope {
            Scope::Match => self.latest(None, attribute),
            _ => Expr::attribute(attribute),
        };
        match scope {
            Scope::Constant | Scope::Having => return Err(out_of_scope(node, scope)),
            Scope::Match => {}
            Scope::Step { .. } => self.need_visible(label)?,
            Scope::Event { .. } => return Err(super::aggregates::not_of_one_event(node)),
        }
        let ends = [
            self.latest(index, Attribute::X),
            self.latest(index, Attribute::Y),
            here(Attribute::X),
            here(Attribute::Y),
        ];
        Ok(Typed::of(Op::Distance(self.space()), ends, LENGTH))
    }

    /// `strayed` or `ended`, of the match's last run or of a label's.
    pub(super) fn of_run(
        &mut self,
        node: &Node,
        what: OfRun,
        label: Option<&Node>,
        scope: Scope,
    ) -> Checked<Typed> {
        let (name, run, example) = match what {
            OfRun::Strayed => ("strayed", "a run", "`v(...) for 5 min` or `episode v(...)`"),
            OfRun::Ended => ("ended", "an episode", "`episode v(...)`"),
        };
        match scope {
            Scope::Match => {}
            Scope::Constant | Scope::Having => return Err(out_of_scope(node, scope)),
            _ => {
                let message = format!("`{name}` is about the whole of {run}, and not one event");
                return Err(
                    Diagnostic::error(node.span, message).help("use it in `where` or `emit`")
                );
            }
        }
        let index = |label: &Node| {
            label.name().and_then(|it| self.rule.label(&it.text)).ok_or_else(|| {
                Diagnostic::error(
                    label.span,
                    format!("`{name}` takes nothing, or the label of {run}"),
                )
            })
        };
        let mut steps = self.steps_under(label.map(index).transpose()?);
        steps.retain(|&id| match what {
            OfRun::Strayed => self.rule.steps[id].is_run,
            OfRun::Ended => self.rule.steps[id].is_episode,
        });
        if steps.is_empty() {
            let whose = if label.is_some() { "this step" } else { "this match" };
            return Err(Diagnostic::error(
                node.span,
                format!("`{name}` is about {run}, and {whose} has none"),
            )
            .help(format!("{run} is written {example}")));
        }
        let ty = match what {
            OfRun::Strayed => self.need_points(node.span).map(|()| LENGTH)?,
            OfRun::Ended => Type::Text,
        };
        let readings = steps.into_iter().map(|id| (id, Expr::Leaf(Term::OfRun(id, what))));
        Ok(Typed::leaf(Term::Over(Fold::Latest, readings.collect()), ty))
    }
}

/// Refuses to compare `ended()` with what it never is.
pub fn check_ending(subject: &Typed, (node, value): (&Node, &Typed)) -> Checked<()> {
    let names = Ending::ALL.map(Ending::name);
    match (&subject.expr, &value.expr) {
        (Expr::Leaf(Term::Over(_, readings)), Expr::Const(Value::Text(text)))
            if matches!(readings[..], [(_, Expr::Leaf(Term::OfRun(_, OfRun::Ended))), ..])
                && !names.contains(&text.as_str()) =>
        {
            let error = Diagnostic::error(node.span, format!("`ended()` is never {}", quote(text)));
            Err(error.help("it is \"condition\", \"silence\" or \"input\""))
        }
        _ => Ok(()),
    }
}
