//! Finds the columns of the input that a program reads, so that no others are parsed.

use std::collections::BTreeSet;

use wayside_model::schema::{Layout, Measure};

use crate::expr::Expr;
use crate::program::{Program, Rule};
use crate::term::{Attribute, Gauge, StepId, Term};

impl Rule {
    /// Calls `visit` on each term that is read from an event, and says if that is of the input.
    fn each_reading(&self, visit: &mut impl FnMut(&Term, bool)) {
        let steps = self.pattern.steps(true);
        let conditions: Vec<_> = steps.iter().map(|step| step.condition.tests()).collect();
        let mut readings: Vec<(StepId, Expr<Term>)> = Vec::new();
        let grouped = self.grouping.iter().flat_map(|grouping| &grouping.values);
        let emitted = self.emits.iter().map(|(_, value)| value);
        for expr in
            conditions.iter().flatten().copied().chain(&self.filter).chain(grouped).chain(emitted)
        {
            expr.each_term(&mut |term| {
                if let Term::Over(_, values) = term {
                    readings.extend(values.iter().cloned());
                }
            });
        }
        for (step, condition) in steps.iter().zip(&conditions) {
            let own = readings.iter().filter(|(id, _)| *id == step.id).map(|(_, value)| value);
            for mut term in own.chain(condition.iter().copied()).flat_map(Expr::leaves) {
                let mut is_of_input = step.source.is_none();
                while let Some(inner) = term.inner() {
                    if let Term::Partner(var, _) = term {
                        is_of_input =
                            step.partners().any(|it| it.0 == *var && it.1.source.is_none());
                    }
                    term = inner;
                }
                visit(term, is_of_input);
            }
        }
    }
}

impl Program {
    /// The columns of the input that the rules read.
    pub fn layout(&self) -> Layout {
        let (mut kinds, mut measures, mut fields) = (false, [false; 5], BTreeSet::new());
        for rule in &self.rules {
            rule.each_reading(&mut |term, is_of_input| match term {
                Term::Gauge(_, Gauge::Cells(..)) => {}
                Term::Gauge(_, gauge) => {
                    let needs_size = *gauge == Gauge::TimeToCollision;
                    kinds |= needs_size;
                    let needs = [true, true, false, needs_size, needs_size];
                    measures
                        .iter_mut()
                        .zip(needs)
                        .for_each(|(is_read, is_needed)| *is_read |= is_needed);
                }
                _ if !is_of_input => {}
                Term::Ray(_) => measures[Measure::Heading as usize] = true,
                Term::Touches(..) => {
                    kinds = true;
                    for measure in [Measure::Heading, Measure::Length, Measure::Width] {
                        measures[measure as usize] = true;
                    }
                }
                Term::Attribute(Attribute::Kind) => kinds = true,
                Term::Attribute(Attribute::Field(name)) => drop(fields.insert(name.to_string())),
                Term::Attribute(Attribute::Measure(measure)) => {
                    measures[*measure as usize] = true;
                    measures[Measure::Speed as usize] |= *measure == Measure::Accel;
                    kinds |= matches!(measure, Measure::Length | Measure::Width);
                }
                _ => {}
            });
        }
        Layout {
            intervals: self.schema.intervals,
            place: self.schema.place,
            kinds: kinds && self.schema.kinds,
            measures: std::array::from_fn(|index| measures[index] && self.schema.reports[index]),
            fields: fields.into_iter().collect(),
        }
    }
}
