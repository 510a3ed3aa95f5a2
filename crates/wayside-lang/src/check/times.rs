//! Times as they are written in a rule, against the form of the input's.

use std::sync::Arc;

use wayside_model::time::{Duration, Stamp, Time, TimeForm, TimeRelation};
use wayside_model::time_text::parse_date_time;
use wayside_model::unit::Dimension;

use super::Checker;
use crate::calendar::{Origin, Periods};
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::syntax::{Form, Node};
use crate::term::{Attribute, Term};

impl Checker<'_> {
    pub(super) fn time_test(
        &mut self,
        relation: TimeRelation,
        object: &Node,
    ) -> Checked<Expr<Term>> {
        let items =
            if let Form::Set(items) = &object.form { items } else { std::slice::from_ref(object) };
        let periods = items.iter().map(|item| self.period(item)).collect::<Checked<_>>()?;
        let ends = [Attribute::Start, Attribute::End].map(Expr::attribute);
        Ok(Expr::Apply(Op::Relates(Arc::new(Periods { relation, periods })), ends.into()))
    }

    fn period(&mut self, node: &Node) -> Checked<(Origin, Stamp)> {
        let (first, last) = match &node.form {
            Form::Tuple(ends) if ends.len() == 2 => (&ends[0], &ends[1]),
            Form::Clock(_) | Form::Date(_) | Form::Number(..) => (node, node),
            _ => {
                return Err(Diagnostic::error(
                    node.span,
                    "expected an interval, such as `(7:00, 9:30)`",
                )
                .help("several go in braces: `{(7:00, 9:30), (16:00, 18:30)}`"));
            }
        };
        let ((form, start), (last_form, end)) =
            (self.written_time(first)?, self.written_time(last)?);
        let origin = match form {
            _ if form != last_form => {
                return Err(Diagnostic::error(
                    node.span,
                    "both ends must be written in the same form",
                ));
            }
            TimeForm::Clock if self.schema.time == TimeForm::Clock => Origin::OnlyMidnight,
            TimeForm::Clock if self.schema.time == TimeForm::Calendar => {
                let whole_days = Duration(start.0 - start.0 % Duration::DAY.0);
                let end = if end >= start { end - whole_days } else { end };
                let origin = Origin::Midnight(self.settings.clock.clone());
                return Ok((origin, Stamp { start: start - whole_days, end }));
            }
            _ if form != TimeForm::Clock && end < start => {
                return Err(Diagnostic::error(node.span, "this interval ends before it starts"));
            }
            _ => self.need_time_form(form, node.span).map(|()| Origin::Zero)?,
        };
        Ok((origin, Stamp { start, end }))
    }

    pub(super) fn written_time(&mut self, node: &Node) -> Checked<(TimeForm, Time)> {
        Ok(match &node.form {
            Form::Clock(since_midnight) => (TimeForm::Clock, Time(since_midnight.0)),
            Form::Date(text) => {
                let time = parse_date_time(text, &self.settings.clock.zone);
                (
                    TimeForm::Calendar,
                    time.ok_or_else(|| {
                        Diagnostic::error(node.span, "there is no such date or time")
                    })?,
                )
            }
            _ => {
                let seconds = self.constant(node, Dimension::PLAIN)?;
                (TimeForm::Seconds, Time(Duration::from_seconds(seconds).0))
            }
        })
    }

    pub(super) fn need_time_form(&self, wanted: TimeForm, span: Span) -> Checked<()> {
        if !self.knows_input || self.schema.time == wanted {
            return Ok(());
        }
        let describe = |form| match form {
            TimeForm::Calendar => {
                ("dates", "(2026-03-01T08:00Z, 2026-03-01T09:00Z)` or `(8:00, 9:00)")
            }
            TimeForm::Clock => ("only times of day", "(8:00, 9:00)"),
            TimeForm::Seconds => ("plain seconds", "(10, 20)"),
        };
        let ((needed, _), (found, example)) = (describe(wanted), describe(self.schema.time));
        Err(Diagnostic::error(
            span,
            format!("this is for an input with {needed}, but this one has {found}"),
        )
        .help(format!("a test of its times looks like `time during {example}`")))
    }
}
