//! What each term of an expression comes to, for an event, a match or a group.

use std::collections::{BTreeMap, BTreeSet};

use wayside_lang::expr::Expr;
use wayside_lang::term::{Attribute, Fold, OfRun, Place, StepId, Term};
use wayside_model::location::Location;
use wayside_model::matches::Turn;
use wayside_model::number::ExactSum;
use wayside_model::value::{Value, ValueRef};

use crate::found::Found;
use crate::track::Sighting;
use crate::{motion, partner, place};

/// All that an expression can read.
#[derive(Clone, Copy)]
pub struct Scope<'s, 'a> {
    /// The matches of a group in order, or else the one match.
    pub matches: &'s [Found<'a>],
    pub event: Option<Sighting<'a>>,
    pub emitted: &'s [Value],
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn of_group(matches: &'s [Found<'a>]) -> Self {
        Scope { matches, event: None, emitted: &[] }
    }

    pub fn of_match(found: &'s Found<'a>) -> Self {
        Scope::of_group(std::slice::from_ref(found))
    }

    pub fn at(self, event: Sighting<'a>) -> Self {
        Scope { event: Some(event), ..self }
    }

    pub fn holds(self, condition: &Expr<Term>) -> bool {
        self.value(condition) == Value::Truth(true)
    }

    pub fn value(self, expr: &Expr<Term>) -> Value {
        let filled: Expr<()> =
            expr.map_leaves(&mut |term| Expr::Const(self.read(term).unwrap_or_default()));
        filled.evaluate(&|_| ValueRef::Missing).to_value()
    }

    /// `None` is missing too.
    fn read(self, term: &Term) -> Option<Value> {
        let last = || self.matches.last();
        let seen = |var| partner::last_seen(self.event?, var, &last()?.binding);
        match term {
            Term::Attribute(attribute) => read_attribute(attribute, self.event?),
            Term::Place(place) => place::read(place, self.event?, &last()?.binding),
            Term::Previous(term) => self.at(self.event?.linked_previous()?).read(term),
            Term::Ago(age, term) => self.at(self.event?.ago(*age)?).read(term),
            Term::Ray(ray) => number(place::ahead(ray, self.event?, &last()?.binding)?),
            Term::Touches(layer, var) => {
                Some(Value::Truth(place::touches(layer, *var, self.event?, &last()?.binding)?))
            }
            Term::Headcount(counted, var) => {
                let zone = var.and_then(|var| last()?.binding[var].clone());
                number(partner::headcount(counted, zone, self.event?) as f64)
            }
            Term::Partner(var, term) => match &**term {
                Term::Place(Place::Shapes { layer, var: Some(zone), .. }) => {
                    let zone = &layer.zones[place::zone_of(layer, *zone, &last()?.binding)?];
                    Some(Value::Truth(zone.shape.contains(seen(*var)?.point()?)))
                }
                term => self.at(seen(*var)?).read(term),
            },
            Term::Gauge(var, gauge) => partner::gauge(*gauge, self.event?, seen(*var)?),
            Term::Subject(var) => text(last()?.binding[*var].as_ref()?),
            Term::Property(it) => {
                let zone = place::zone_of(&it.layer, it.var, &last()?.binding)?;
                text(&it.layer.zones[zone].properties[it.index])
            }
            Term::Over(Fold::Latest, readings) => Some(each_event(last()?, readings).pop_last()?.1),
            Term::Over(how, readings) => {
                let mut all: Vec<_> =
                    self.matches.iter().flat_map(|it| each_event(it, readings)).collect();
                // The matches of a group can overlap. Only for one event does their order decide.
                all.sort_by_key(|(turn, _)| *turn);
                fold(*how, all.into_iter().map(|(_, value)| value).collect())
            }
            Term::Across(how, expr) => {
                fold(*how, self.matches.iter().map(|it| Scope::of_match(it).value(expr)).collect())
            }
            Term::OfRun(step, OfRun::Strayed) => {
                let events = last()?.events.iter().filter(|(served, _)| served == step);
                let points: Vec<_> = events.filter_map(|(_, event)| event.point()).collect();
                let space = self.event?.space;
                number(points.iter().map(|it| space.distance(points[0], *it)).reduce(f64::max)?)
            }
            Term::OfRun(step, OfRun::Ended) => {
                text(last()?.endings.iter().find(|(of, _)| of == step)?.1.name())
            }
            Term::Duration => number((last()?.stamp.end - last()?.stamp.start).seconds()),
            Term::Emitted(index) => self.emitted.get(*index).cloned(),
        }
    }
}

fn read_attribute(attribute: &Attribute, now: Sighting) -> Option<Value> {
    let event = now.event();
    match attribute {
        Attribute::Id => text(&event.id),
        Attribute::Kind => text(&event.kind),
        Attribute::Start => number(event.stamp.start.0 as f64),
        Attribute::End => number(event.stamp.end.0 as f64),
        Attribute::X => number(now.point()?.x),
        Attribute::Y => number(now.point()?.y),
        Attribute::Located => (event.location != Location::Missing).then_some(Value::Truth(true)),
        Attribute::Measure(measure) => number(motion::measure(now, *measure)?),
        Attribute::Moved => number(motion::moved(now)?),
        Attribute::Field(name) => text(event.field(name)),
    }
}

/// One value for each event of the listed steps, in the order in which they took effect.
fn each_event(found: &Found, readings: &[(StepId, Expr<Term>)]) -> BTreeMap<Turn, Value> {
    let mut values = BTreeMap::new();
    for (step, expr) in readings {
        for (_, event) in found.events.iter().filter(|(served, _)| served == step) {
            values.insert(event.turn(), Scope::of_match(found).at(*event).value(expr));
        }
    }
    values
}

fn fold(how: Fold, values: Vec<Value>) -> Option<Value> {
    let mut present = values.iter().filter(|value| **value != Value::Missing);
    let numbers = present.clone().map(|value| value.as_ref().as_number());
    let count = present.clone().count() as f64;
    let mut sum = ExactSum::default();
    numbers.clone().for_each(|number| sum.add(number));
    match how {
        Fold::Latest => values.last().cloned(),
        Fold::First => present.next().cloned(),
        Fold::Last => present.next_back().cloned(),
        Fold::Min => number(numbers.reduce(f64::min)?),
        Fold::Max => number(numbers.reduce(f64::max)?),
        Fold::Sum if count == 0.0 => None,
        Fold::Sum => number(sum.total()),
        Fold::Average => number(sum.total() / count),
        Fold::Count => number(count),
        Fold::Distinct => {
            let texts: BTreeSet<_> = present.map(|value| value.as_ref().to_text()).collect();
            number(texts.len() as f64)
        }
    }
}

fn number(number: f64) -> Option<Value> {
    Some(ValueRef::number(number).to_value())
}

fn text(text: &str) -> Option<Value> {
    Some(ValueRef::text(text).to_value())
}
