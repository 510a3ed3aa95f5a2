//! One slot of a token: a fold over some values, which can be merged with another in any order.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use wayside_geo::space::Space;
use wayside_lang::term::Fold;
use wayside_model::Text;
use wayside_model::location::Point;
use wayside_model::matches::Turn;
use wayside_model::number::ExactSum;
use wayside_model::time::Time;
use wayside_model::value::{Value, ValueRef};

/// For values that are ordered only by when they are merged.
pub const ANY_TURN: Turn = Turn { time: Time(0), rank: 0 };

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Tally {
    #[default]
    Empty,
    First(Turn, Value),
    Last(Turn, Value),
    Min(f64),
    Max(f64),
    /// With how many terms it has.
    Sum(ExactSum, u64),
    /// Terms of a sum in the order of their events, so that no event counts twice.
    Listed(Vec<(Turn, f64)>),
    Distinct(BTreeSet<Text>),
    /// A run's first point, and the most metres that it got from there. Unlike the others it takes
    /// in one event at a time, in order, so the run leaves a plain value in its place.
    Spread(Space, Point, f64),
}

impl Tally {
    /// Roughly.
    pub fn bytes(&self) -> usize {
        size_of::<Tally>()
            + match self {
                Tally::Listed(terms) => size_of_val(&terms[..]),
                Tally::Distinct(texts) => 2 * texts.len() * size_of::<Text>(),
                _ => 0,
            }
    }

    pub fn of(fold: Fold, turn: Turn, value: ValueRef<'_>, may_repeat: bool) -> Tally {
        let term = if fold == Fold::Count { 0.0 } else { value.as_number() };
        match fold {
            Fold::Latest => Tally::Last(turn, value.to_value()),
            _ if value == ValueRef::Missing => Tally::Empty,
            Fold::First => Tally::First(turn, value.to_value()),
            Fold::Last => Tally::Last(turn, value.to_value()),
            Fold::Min => Tally::Min(term),
            Fold::Max => Tally::Max(term),
            Fold::Distinct => Tally::Distinct(value.to_text().into_iter().collect()),
            _ if may_repeat => Tally::Listed(vec![(turn, term)]),
            Fold::Sum | Fold::Average | Fold::Count => sum_of([term]),
        }
    }

    /// On a tie, `later` is the last and not the first.
    pub fn merge(&mut self, later: &Tally) {
        match (&mut *self, later) {
            (_, Tally::Empty) => {}
            (Tally::First(turn, _), Tally::First(other, _)) if *turn <= *other => {}
            (Tally::Last(turn, _), Tally::Last(other, _)) if *turn > *other => {}
            (Tally::Min(least), Tally::Min(other)) => *least = least.min(*other),
            (Tally::Max(most), Tally::Max(other)) => *most = most.max(*other),
            (Tally::Sum(sum, count), Tally::Sum(other, more)) => {
                sum.merge(other);
                *count += more;
            }
            (Tally::Listed(terms), Tally::Listed(more)) => {
                let is_in_order = terms.last().map(|it| it.0) < more.first().map(|it| it.0);
                terms.extend(more);
                if !is_in_order {
                    terms.sort_by_key(|term| term.0);
                    terms.dedup_by_key(|term| term.0);
                }
            }
            (Tally::Distinct(seen), Tally::Distinct(more)) => seen.extend(more.iter().cloned()),
            (Tally::Spread(space, first, most), Tally::Spread(_, point, _)) => {
                *most = most.max(space.distance(*first, *point))
            }
            _ => *self = later.clone(),
        }
    }

    /// Once a match is whole, its events are not compared with those of another.
    pub fn settle(&mut self) {
        if let Tally::Listed(terms) = self {
            *self = sum_of(terms.iter().map(|term| term.1));
        }
    }

    pub fn value(&self, fold: Fold) -> ValueRef<'_> {
        match self {
            Tally::First(_, value) | Tally::Last(_, value) => value.as_ref(),
            other => other.number(fold),
        }
    }

    fn number(&self, fold: Fold) -> ValueRef<'static> {
        ValueRef::number(match (self, fold) {
            (Tally::Min(number) | Tally::Max(number) | Tally::Spread(.., number), _) => *number,
            (Tally::Sum(_, count), Fold::Count) => *count as f64,
            (Tally::Sum(sum, count), Fold::Average) => sum.total() / *count as f64,
            (Tally::Sum(sum, _), _) => sum.total(),
            (Tally::Listed(terms), _) => {
                return sum_of(terms.iter().map(|term| term.1)).number(fold);
            }
            (Tally::Distinct(seen), _) => seen.len() as f64,
            (_, Fold::Count | Fold::Distinct) => 0.0,
            _ => f64::NAN,
        })
    }

    /// What merging them in this order would give.
    pub fn value_of_all<'a>(fold: Fold, tallies: impl Iterator<Item = &'a Tally>) -> ValueRef<'a> {
        let picks = |tally: &'a Tally| match tally {
            Tally::First(turn, value) | Tally::Last(turn, value) => Some((*turn, value.as_ref())),
            _ => None,
        };
        let picked = match fold {
            Fold::First => tallies.filter_map(picks).min_by_key(|pick| pick.0),
            Fold::Last | Fold::Latest => tallies.filter_map(picks).max_by_key(|pick| pick.0),
            _ => {
                let mut all = Tally::Empty;
                tallies.for_each(|tally| all.merge(tally));
                return all.number(fold);
            }
        };
        picked.map_or(ValueRef::Missing, |pick| pick.1)
    }
}

fn sum_of(terms: impl IntoIterator<Item = f64>) -> Tally {
    let (mut sum, mut count) = (ExactSum::default(), 0);
    for term in terms {
        sum.add(term);
        count += 1;
    }
    Tally::Sum(sum, count)
}
