//! Has a probe emit terms with their operands, and reads its matches back as verdicts.

use wayside_model::location::Location;
use wayside_model::matches::ValueHeading;
use wayside_model::schema::Measure;
use wayside_model::time::{Time, TimeForm};
use wayside_model::time_text::time_to_string;
use wayside_model::unit::{Dimension, Unit};
use wayside_model::value::{Type, Value};

use super::answer::{Judged, Seen};
use crate::expr::{Expr, Op};
use crate::program::Condition;
use crate::term::{Attribute, Fold, Gauge, Place, Probe, StepId, Term};
use crate::wording::Operand;

pub const NO_LOCATION: &str = "the event has no location";
const MOST_CELLS: usize = 12;

/// Terms, each with what it reads.
#[derive(Default)]
pub struct Checklist(pub Vec<(Condition, Vec<Operand>)>);

pub fn emits(values: impl IntoIterator<Item = Expr<Term>>) -> Vec<(ValueHeading, Expr<Term>)> {
    let heading = ValueHeading { name: String::new(), ty: Type::Raw, unit: None };
    values.into_iter().map(|value| (heading.clone(), value)).collect()
}

/// As a value of the match, read at that step's last event.
pub fn at_step(step: StepId, expr: &Expr<Term>) -> Expr<Term> {
    let latest = |expr: Expr<Term>| Expr::Leaf(Term::Over(Fold::Latest, vec![(step, expr)]));
    match expr {
        Expr::Const(_) => expr.clone(),
        _ if expr.reads_other_steps() => expr.map_leaves(&mut |term| match term {
            Term::Over(..) => Expr::Leaf(term.clone()),
            _ => latest(Expr::Leaf(term.clone())),
        }),
        _ => latest(expr.clone()),
    }
}

pub fn quantity(text: String, expr: Expr<Term>, dimension: Dimension) -> Operand {
    Operand { text, expr, ty: Type::Number(dimension), unit: None }
}

fn add_operands(condition: &Condition, has_points: bool, found: &mut Vec<Operand>) {
    let (expr, operands) = match condition {
        Condition::Test { expr, operands, .. } => (expr, operands),
        Condition::Series(parts) | Condition::Parallel(parts) | Condition::Choice(parts) => {
            return parts.iter().for_each(|part| add_operands(part, has_points, found));
        }
    };
    let instant = |name: &str, attribute| Operand {
        text: name.into(),
        expr: Expr::attribute(attribute),
        ty: Type::Instant,
        unit: None,
    };
    let implied = match expr.leaves()[..] {
        // A test of a place reads no value, but how far away the place was tells as much.
        [Term::Place(Place::Shapes { layer, var, .. })] if has_points && operands.is_empty() => {
            let place = Place::Shapes { probe: Probe::Distance, layer: layer.clone(), var: *var };
            vec![quantity("distance".into(), Expr::Leaf(Term::Place(place)), Dimension::LENGTH)]
        }
        [Term::Attribute(Attribute::Start), Term::Attribute(Attribute::End)]
            if operands.is_empty() =>
        {
            vec![instant("time.start", Attribute::Start), instant("time.end", Attribute::End)]
        }
        _ => Vec::new(),
    };
    for operand in operands.iter().cloned().chain(implied) {
        if found.iter().all(|it| it.text != operand.text) {
            found.push(operand);
        }
    }
}

impl Checklist {
    pub fn of<'a>(terms: impl IntoIterator<Item = &'a Condition>, has_points: bool) -> Checklist {
        let item = |term: &Condition| {
            let mut operands = Vec::new();
            add_operands(term, has_points, &mut operands);
            (term.clone(), operands)
        };
        Checklist(terms.into_iter().map(item).collect())
    }

    /// Each term, and then its operands.
    pub fn exprs(&self) -> impl Iterator<Item = Expr<Term>> {
        self.0.iter().flat_map(|(term, operands)| {
            [term.to_expr()].into_iter().chain(operands.iter().map(|it| it.expr.clone()))
        })
    }

    /// `values` begin with those of [`Checklist::exprs`].
    pub fn verdicts<'a>(&'a self, mut values: &'a [Value]) -> impl Iterator<Item = Option<bool>> {
        self.0.iter().map(move |(_, operands)| {
            let own = values.split_off(..=operands.len()).unwrap_or_default();
            if let Some(Value::Truth(holds)) = own.first() { Some(*holds) } else { None }
        })
    }

    pub fn judge(&self, values: &[Value], form: TimeForm, is_located: bool) -> Vec<Judged> {
        let mut rest = values.iter();
        let judge = |((term, operands), holds): (&(Condition, Vec<Operand>), Option<bool>)| {
            rest.next();
            let seen = |(operand, value)| seen(operand, value, form, is_located);
            let values: Vec<Seen> = operands.iter().zip(&mut rest).map(seen).collect();
            let is_unexplained = holds.is_none() && values.iter().all(|it| it.missing.is_none());
            let note = is_unexplained.then(|| match values.is_empty() {
                true => why_missing(&term.to_expr(), is_located).into(),
                false => "a value is not of the form that it needs, such as a number".into(),
            });
            Judged { text: term.to_text(), holds, values, note }
        };
        self.0.iter().zip(self.verdicts(values)).map(judge).collect()
    }
}

pub fn seen(operand: &Operand, value: &Value, form: TimeForm, is_located: bool) -> Seen {
    let base = |dimension: Dimension| dimension.units().find(|unit| unit.to_base(1.0) == 1.0);
    let unit: Option<Unit> = match operand.ty {
        Type::Number(dimension) => operand.unit.or_else(|| base(dimension)),
        _ => None,
    };
    let value = match (value, unit) {
        (Value::Number(number), Some(unit)) => Value::Number(unit.express(*number)),
        (Value::Number(millis), _) if operand.ty == Type::Instant => {
            Value::Text(time_to_string(Time(*millis as i64), form).into())
        }
        _ => value.clone(),
    };
    let missing = (value == Value::Missing).then(|| why_missing(&operand.expr, is_located));
    Seen { name: operand.text.clone(), value, unit: unit.map(|it| it.name), missing }
}

/// The event's cells, if the term tests them. They are no value that a probe could emit.
pub fn cells_seen(term: &Condition, location: &Location) -> Option<Seen> {
    let grid = term.to_expr().leaves().into_iter().find_map(|leaf| match leaf {
        Term::Place(Place::Cells { grid, .. }) | Term::Gauge(_, Gauge::Cells(_, grid)) => {
            Some(*grid)
        }
        Term::Place(Place::Outline { grid, .. }) => Some(Some(*grid)),
        _ => None,
    })?;
    let cells = match location {
        Location::Cells(cells) => cells.to_vec(),
        _ => vec![grid?.cell_of(location.point()?)],
    };
    let shown = cells.iter().take(MOST_CELLS).map(|it| format!("({}, {})", it.row, it.column));
    let more = (cells.len() > MOST_CELLS).then(|| format!("and {} more", cells.len() - MOST_CELLS));
    let text = format!("{{{}}}", Vec::from_iter(shown.chain(more)).join(", "));
    Some(Seen { name: "loc".into(), value: Value::Text(text.into()), unit: None, missing: None })
}

fn why_missing(expr: &Expr<Term>, is_located: bool) -> &'static str {
    match (expr, &expr.leaves()[..]) {
        (Expr::Apply(Op::LookUp(..), _), _) => "the table has no such row, or its cell is empty",
        (_, [term]) => why_term_is_missing(term, is_located),
        _ => "a value that it needs is missing",
    }
}

fn why_term_is_missing(term: &Term, is_located: bool) -> &'static str {
    match term {
        Term::Previous(_) | Term::Ago(..) => "no earlier event within `max_gap` had it",
        Term::Partner(_, inner) => why_term_is_missing(inner, false),
        Term::Over(_, readings) if let [(_, value), ..] = &readings[..] => {
            why_missing(value, false)
        }
        Term::Place(_) | Term::Gauge(..) | Term::Ray(_) | Term::Touches(..) if !is_located => {
            NO_LOCATION
        }
        Term::Attribute(Attribute::X | Attribute::Y | Attribute::Located) => NO_LOCATION,
        Term::Attribute(Attribute::Measure(Measure::Heading)) => {
            "it was not reported, and the agent had not been seen to move 2 m"
        }
        Term::Attribute(Attribute::Measure(_)) => {
            "it was not reported, nor could it be derived from an event 1 s to `max_gap` earlier"
        }
        Term::Attribute(Attribute::Moved) | Term::Place(_) => {
            "there was no step from a linked earlier point"
        }
        Term::Attribute(_) => "the event's field is empty",
        Term::Property(_) => "the zone does not have this property",
        Term::Gauge(_, Gauge::TimeToCollision) => {
            "they would never touch, or a speed or a heading is unknown"
        }
        Term::Gauge(_, Gauge::Sector(_)) => "it is too far to the side, or the lead has no heading",
        Term::Gauge(..) => "a position, a heading or a speed of the two is unknown",
        Term::Ray(_) => "no zone lies ahead within `range`, or the heading is unknown",
        Term::Touches(..) => "the heading is unknown",
        _ => "a value that it needs is missing",
    }
}
