//! Warns of rules that compile, but would never match, or not as their author thinks.

use wayside_model::Text;

use wayside_model::schema::Measure;
use wayside_model::suggest::quote;
use wayside_model::time::Duration;

use super::Checker;
use super::ties::requires;
use crate::diagnostic::{Diagnostic, Span};
use crate::expr::{Expr, Op};
use crate::program::{Expectation, Parsing, Pattern, Rule};
use crate::syntax;
use crate::term::{Attribute, Fold, Probe, Term};

pub(super) const CLOCK_HELP: &str = "it is written as `8:05` or `25:10:30`";

impl Checker<'_> {
    /// Looks at the conversions at the top of an expression, or just under it.
    pub(super) fn note_parsing(&mut self, expr: &Expr<Term>, span: Span) {
        let under: Vec<&Expr<Term>> = match expr {
            Expr::Apply(_, arguments) => arguments.iter().collect(),
            Expr::Leaf(Term::Over(_, readings)) => readings.iter().map(|it| &it.1).collect(),
            _ => Vec::new(),
        };
        for converted in under.into_iter().chain([expr]) {
            let Expr::Apply(op, text) = converted else { continue };
            match op {
                Op::ParseNumber => self.expect_to_parse(&text[0], Parsing::Number, span),
                Op::ParseTruth => self.expect_to_parse(&text[0], Parsing::Truth, span),
                _ => {}
            }
        }
    }

    pub(super) fn expect_to_parse(&mut self, text: &Expr<Term>, parsing: Parsing, span: Span) {
        match text {
            Expr::Leaf(Term::Property(_)) => {}
            Expr::Leaf(Term::Over(_, readings)) => {
                return readings.iter().for_each(|it| self.expect_to_parse(&it.1, parsing, span));
            }
            Expr::Leaf(term) => {
                // The fields of matches are numbered, and are no columns of the input.
                if let Term::Attribute(Attribute::Field(name)) = term.inner().unwrap_or(term)
                    && (self.rule.reads_only_input() || name.parse::<usize>().is_err())
                {
                    self.expect(Expectation::Parses(parsing, name.clone()), span);
                }
                return;
            }
            _ => {}
        }
        if let Some(example) = unreadable(text, parsing) {
            self.report(unparsed(span, parsing, example));
        }
    }

    pub(super) fn warn_of_silence(&mut self, written: &syntax::Rule, rule: &Rule) {
        self.warn_of_pattern(&rule.pattern, written.pattern.span);
        let is_across = |filter: &Expr<Term>| {
            filter.leaves().iter().any(|term| matches!(term, Term::Across(..)))
        };
        if let Some(node) =
            written.filter.as_ref().filter(|_| rule.filter.as_ref().is_some_and(is_across))
        {
            let warning = Diagnostic::warning(
                node.span,
                "`where` sees one match at a time, so this is not over a group",
            );
            self.report(warning.help("`group by`, emit the value, and test it with `having`"));
        }
        let is_heading = |it: &(_, Expr<Term>)| {
            matches!(it.1, Expr::Leaf(Term::Attribute(Attribute::Measure(Measure::Heading))))
        };
        for (emit, (_, value)) in written.emits.iter().zip(&rule.emits) {
            if matches!(value, Expr::Leaf(Term::Over(Fold::Average, readings)) if readings.iter().any(is_heading))
            {
                let message = "this is a plain mean, in which headings of 350 and 10 deg give 180";
                self.report(Diagnostic::warning(emit.value.span, message));
            }
            let is_once =
                |term: &&Term| matches!(term, Term::Across(_, it) if measures_to_label(it));
            if rule.grouping.is_none() && value.leaves().iter().any(is_once) {
                let message = "the distance to a label is taken once, at the match's last event";
                let warning = Diagnostic::warning(emit.value.span, message);
                self.report(warning.help("for the farthest that a run got, write `strayed()`"));
            }
        }
    }

    fn warn_of_pattern(&mut self, pattern: &Pattern, span: Span) {
        let mut warn =
            |message: &str, help: &str| self.report(Diagnostic::warning(span, message).help(help));
        match pattern {
            Pattern::Base(_) => {}
            Pattern::Run { allowing: Some(_), .. } => {}
            Pattern::Run { step, lasting, .. } => {
                if *lasting > Duration::ZERO
                    && requires(&step.condition.to_expr(), &[Probe::Enters, Probe::Exits])
                {
                    warn(
                        "`enters` and `exits` are true of one event, so they do not last",
                        "for a stay, write `in`",
                    );
                }
            }
            Pattern::Sequence { parts, within } => {
                let ends_late = |part: &crate::program::Part| {
                    part.is_no && matches!(part.pattern, Pattern::Run { is_episode: true, .. })
                };
                if parts.last().is_some_and(ends_late) {
                    warn(
                        "an episode that is still under way at the deadline does not count for `no`",
                        "write `no v(...) for` a time instead",
                    );
                }
                let are_instants =
                    pattern.steps(true).iter().all(|step| step.source.is_none() && !step.leaves);
                let are_events = parts
                    .iter()
                    .all(|part| !part.is_no && matches!(part.pattern, Pattern::Base(_)));
                if *within == Duration::ZERO
                    && are_events
                    && are_instants
                    && self.knows_input
                    && !self.schema.intervals
                {
                    let warning =
                        Diagnostic::warning(span, "no instant follows another within 0 s");
                    self.report(warning.help("for events at the same instant, write `and`"));
                }
                parts.iter().for_each(|part| self.warn_of_pattern(&part.pattern, span));
            }
            Pattern::Pair { sides, .. } | Pattern::Either(sides) => {
                sides.iter().for_each(|side| self.warn_of_pattern(side, span))
            }
        }
    }
}

fn measures_to_label(expr: &Expr<Term>) -> bool {
    matches!(expr, Expr::Apply(op, inner) if matches!(op, Op::Distance(_)) || inner.iter().any(measures_to_label))
}

/// One value of a table's column or a layer's property, if it has some and none parses.
fn unreadable(text: &Expr<Term>, parsing: Parsing) -> Option<&Text> {
    let cells: Vec<&Text> = match text {
        Expr::Apply(Op::LookUp(table, column), _) => table.cells(*column).collect(),
        Expr::Leaf(Term::Property(it)) => {
            it.layer.zones.iter().map(|zone| &zone.properties[it.index]).collect()
        }
        _ => return None,
    };
    let is_readable = cells.iter().any(|cell| parsing.reads(cell));
    cells.into_iter().filter(|cell| !is_readable && !cell.is_empty()).min()
}

/// For text of which no value could be read as the rule needs.
pub fn unparsed(span: Span, parsing: Parsing, example: &str) -> Diagnostic {
    let (wanted, help) = match parsing {
        Parsing::Clock => ("a time of day", CLOCK_HELP),
        Parsing::Number => (
            "a number",
            "a number has no unit or other text beside it; to compare text, use quotes",
        ),
        Parsing::Truth => (
            "`true` or `false`",
            "compare it with what it holds, as in `door = 1` or `door = \"open\"`",
        ),
    };
    Diagnostic::warning(span, format!("no value here is {wanted}; one is {}", quote(example)))
        .help(help)
}
