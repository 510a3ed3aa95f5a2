//! Typed expressions and their one evaluator.
//!
//! The leaves are a parameter, because what can be read differs between a step, a match and the
//! engine's columns. The checker has put in every conversion, so no operator looks at a type.

use std::sync::Arc;

use serde::Serialize;
use wayside_geo::space::Space;
use wayside_model::Text;
use wayside_model::location::Point;
use wayside_model::number::parse_number;
use wayside_model::time::{Duration, Stamp, Time};
use wayside_model::unit::Unit;
use wayside_model::value::{Value, ValueRef, same_letters};
use wayside_model::vectors::Comparison;

use crate::calendar::{Periods, WallClock, time_of_day};
use crate::table::Table;

pub const DIRECTIONS: [&str; 8] =
    ["north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest"];

#[derive(Clone, Debug, Serialize)]
pub enum Expr<L> {
    Const(Value),
    Leaf(L),
    Apply(Op, Vec<Expr<L>>),
}

/// How two values are compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Collation {
    Numbers,
    Truths,
    Text,
    /// Text, ignoring letter case.
    Letters,
    /// Equal when spelt alike, and ordered as numbers if both parse.
    Raw,
}

/// A missing argument gives a missing result, except where a variant says otherwise.
#[derive(Clone, Debug, Serialize)]
pub enum Op {
    /// Three-valued, over any number of arguments.
    And,
    Or,
    Not,
    /// Never missing.
    IsMissing,
    /// 0 if the argument is missing, else 1.
    Occurs,
    /// The second argument, unless the first is missing.
    Given,
    Compare(Comparison, Collation),
    Add,
    Subtract,
    Multiply,
    Divide,
    Abs,
    /// The angle between two headings.
    Angle,
    /// A plain number taken in this unit.
    FromUnit(Unit),
    /// Seconds to whole milliseconds.
    Milliseconds,
    ParseNumber,
    ParseTruth,
    /// The compass sector of a heading.
    Direction,
    Weekday(WallClock),
    /// Of a start and an end.
    Relates(Arc<Periods>),
    /// This column of the row with the arguments as its key.
    LookUp(Arc<Table>, usize),
    /// The first argument, or the second if that is missing.
    Otherwise,
    /// The angle from one heading to another, clockwise.
    Turn,
    /// The sun's elevation at a longitude, a latitude and an instant.
    Sun,
    /// A time of day, to the milliseconds since midnight.
    ParseClock,
    /// The instant with such a time of day that is nearest another.
    Nearest(WallClock),
    /// Between two points, each as x and y.
    Distance(Space),
}

impl<L> Expr<L> {
    pub fn number(number: f64) -> Expr<L> {
        Expr::Const(ValueRef::number(number).to_value())
    }

    pub fn text(text: &str) -> Expr<L> {
        Expr::Const(ValueRef::text(text).to_value())
    }

    /// Works out the result at once if every argument is a constant.
    pub fn apply(op: Op, arguments: Vec<Expr<L>>) -> Expr<L> {
        let is_constant = arguments.iter().all(|it| matches!(it, Expr::Const(_)));
        let expr = Expr::Apply(op, arguments);
        if is_constant {
            Expr::Const(expr.evaluate(&|_| ValueRef::Missing).to_value())
        } else {
            expr
        }
    }

    pub fn leaves(&self) -> Vec<&L> {
        let mut leaves = Vec::new();
        self.add_leaves(&mut leaves);
        leaves
    }

    fn add_leaves<'a>(&'a self, leaves: &mut Vec<&'a L>) {
        match self {
            Expr::Const(_) => {}
            Expr::Leaf(leaf) => leaves.push(leaf),
            Expr::Apply(_, arguments) => arguments.iter().for_each(|it| it.add_leaves(leaves)),
        }
    }

    pub fn map_leaves<M>(&self, replace: &mut impl FnMut(&L) -> Expr<M>) -> Expr<M> {
        match self {
            Expr::Const(value) => Expr::Const(value.clone()),
            Expr::Leaf(leaf) => replace(leaf),
            Expr::Apply(op, arguments) => {
                Expr::Apply(op.clone(), arguments.iter().map(|it| it.map_leaves(replace)).collect())
            }
        }
    }

    /// A comparison with a constant number, turned so that the number is on the right.
    pub fn bound(&self) -> Option<(&Expr<L>, Comparison, f64)> {
        let Expr::Apply(Op::Compare(how, _), sides) = self else { return None };
        match &sides[..] {
            [value, Expr::Const(Value::Number(bound))] => Some((value, *how, *bound)),
            [Expr::Const(Value::Number(bound)), value] => Some((value, how.mirrored(), *bound)),
            _ => None,
        }
    }

    /// The terms that must all be true.
    pub fn conjuncts(&self) -> Vec<&Expr<L>> {
        match self {
            Expr::Apply(Op::And, terms) => terms.iter().flat_map(Expr::conjuncts).collect(),
            _ => vec![self],
        }
    }

    #[inline]
    pub fn evaluate<'a>(&'a self, read: &impl Fn(&'a L) -> ValueRef<'a>) -> ValueRef<'a> {
        match self {
            Expr::Const(value) => value.as_ref(),
            Expr::Leaf(leaf) => read(leaf),
            Expr::Apply(op, arguments) => op.evaluate(arguments, read),
        }
    }
}

impl Op {
    fn evaluate<'a, L>(
        &'a self,
        arguments: &'a [Expr<L>],
        read: &impl Fn(&'a L) -> ValueRef<'a>,
    ) -> ValueRef<'a> {
        let value = |index: usize| arguments[index].evaluate(read);
        let number = |index: usize| value(index).as_number();
        match self {
            Op::And | Op::Or => {
                let deciding = matches!(self, Op::Or);
                let mut result = ValueRef::Truth(!deciding);
                for argument in arguments {
                    match argument.evaluate(read) {
                        ValueRef::Truth(truth) if truth == deciding => {
                            return ValueRef::Truth(truth);
                        }
                        ValueRef::Truth(_) => {}
                        _ => result = ValueRef::Missing,
                    }
                }
                result
            }
            Op::Not => match value(0) {
                ValueRef::Truth(truth) => ValueRef::Truth(!truth),
                _ => ValueRef::Missing,
            },
            Op::IsMissing => ValueRef::Truth(value(0) == ValueRef::Missing),
            Op::Occurs => ValueRef::Number(f64::from(value(0) != ValueRef::Missing)),
            Op::Given if value(0) == ValueRef::Missing => ValueRef::Missing,
            Op::Given => value(1),
            Op::Compare(comparison, collation) => {
                ValueRef::truth(compare(*comparison, *collation, value(0), value(1)))
            }
            Op::Add => ValueRef::number(number(0) + number(1)),
            Op::Subtract => ValueRef::number(number(0) - number(1)),
            Op::Multiply => ValueRef::number(number(0) * number(1)),
            Op::Divide => ValueRef::number(number(0) / number(1)),
            Op::Abs => ValueRef::number(number(0).abs()),
            Op::Angle => {
                let turn = (number(0) - number(1)).abs() % 360.0;
                ValueRef::number(if turn > 180.0 { 360.0 - turn } else { turn })
            }
            Op::Otherwise => match value(0) {
                ValueRef::Missing => value(1),
                given => given,
            },
            Op::Turn => ValueRef::number(180.0 - (180.0 - number(1) + number(0)).rem_euclid(360.0)),
            Op::Sun => instant(value(2)).map_or(ValueRef::Missing, |time| {
                ValueRef::number(wayside_geo::sun::elevation(
                    Point { x: number(0), y: number(1) },
                    time,
                ))
            }),
            Op::ParseClock => match value(0) {
                ValueRef::Text(text) => {
                    time_of_day(text).map_or(ValueRef::Missing, |it| ValueRef::Number(it.0 as f64))
                }
                _ => ValueRef::Missing,
            },
            Op::Nearest(clock) => match (instant(value(0)), instant(value(1))) {
                (Some(due), Some(time)) => {
                    ValueRef::Number(clock.nearest(Duration(due.0), time).0 as f64)
                }
                _ => ValueRef::Missing,
            },
            Op::Distance(space) => {
                let [from, to] =
                    [0, 2].map(|it| Point { x: number(it), y: number(it + 1) }.known());
                ValueRef::number(
                    from.zip(to).map_or(f64::NAN, |(from, to)| space.distance(from, to)),
                )
            }
            Op::FromUnit(unit) => ValueRef::number(unit.to_base(number(0))),
            Op::Milliseconds => ValueRef::number((number(0) * 1000.0).round()),
            Op::ParseNumber => match value(0) {
                ValueRef::Text(text) => ValueRef::number(parse_number(text)),
                _ => ValueRef::Missing,
            },
            Op::ParseTruth => match value(0) {
                ValueRef::Text(text) => ValueRef::truth(parse_truth(text)),
                _ => ValueRef::Missing,
            },
            Op::Direction => match value(0) {
                ValueRef::Number(heading) => {
                    let borders = (0..8).filter(|&at| heading >= 22.5 + 45.0 * f64::from(at));
                    ValueRef::Text(DIRECTIONS[borders.count() % 8])
                }
                _ => ValueRef::Missing,
            },
            Op::Weekday(clock) => {
                instant(value(0)).map_or(ValueRef::Missing, |at| ValueRef::Text(clock.weekday(at)))
            }
            Op::Relates(periods) => {
                let ends = instant(value(0)).zip(instant(value(1)));
                ValueRef::truth(ends.map(|(start, end)| periods.holds(Stamp { start, end })))
            }
            Op::LookUp(table, column) => {
                let key: Option<Vec<Text>> =
                    (0..arguments.len()).map(|it| value(it).to_text()).collect();
                let cell = key.and_then(|key| table.cell(&key, *column));
                cell.map_or(ValueRef::Missing, |cell| ValueRef::text(cell))
            }
        }
    }
}

pub fn parse_truth(text: &str) -> Option<bool> {
    [false, true]
        .into_iter()
        .find(|truth| text.eq_ignore_ascii_case(if *truth { "true" } else { "false" }))
}

fn instant(value: ValueRef<'_>) -> Option<Time> {
    if let ValueRef::Number(millis) = value { Some(Time(millis as i64)) } else { None }
}

#[inline]
fn compare(
    how: Comparison,
    collation: Collation,
    a: ValueRef<'_>,
    b: ValueRef<'_>,
) -> Option<bool> {
    Some(match (a, b) {
        (ValueRef::Number(a), ValueRef::Number(b)) => how.holds(a, b),
        (ValueRef::Truth(a), ValueRef::Truth(b)) => how.holds(a, b),
        (ValueRef::Text(a), ValueRef::Text(b)) => match collation {
            Collation::Letters => how.holds(same_letters(a, b), true),
            Collation::Raw if how.is_ordering() => match (parse_number(a), parse_number(b)) {
                (x, y) if x.is_nan() || y.is_nan() => how.holds(a, b),
                (x, y) => how.holds(x, y),
            },
            _ => how.holds(a, b),
        },
        _ => return None,
    })
}
