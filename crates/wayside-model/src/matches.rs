//! Matches, their order and their ids.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::Text;
use crate::hash::{combine, hash_bytes};
use crate::location::Location;
use crate::time::{Stamp, Time};
use crate::unit::Unit;
use crate::value::{Type, Value};

/// The id that each of a rule's variables took, then a group's values.
pub type Binding = SmallVec<[Option<Text>; 2]>;

/// An event's place in the order in which events take effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Turn {
    pub time: Time,
    pub rank: u64,
}

impl Turn {
    /// For a match that acts as an event: after the input, and after the matches of earlier rules.
    pub fn of_match(time: Time, rule_position: u32, line: u64) -> Turn {
        Turn { time, rank: 1 << 63 | u64::from(rule_position) << 36 | line }
    }
}

/// What a writer needs to know about a rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Heading {
    pub name: String,
    /// The name of each variable. A match's binding begins with these.
    pub variables: Vec<String>,
    /// The variables that its matches may bind.
    pub subjects: Vec<usize>,
    pub values: Vec<ValueHeading>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ValueHeading {
    pub name: String,
    pub ty: Type,
    pub unit: Option<Unit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Match {
    /// The rule's position among those that run.
    pub rule: u32,
    pub at: Time,
    pub stamp: Stamp,
    pub binding: Binding,
    /// How much of the binding is subjects.
    pub variables: u16,
    pub location: Location,
    pub values: Vec<Value>,
    /// The last event of each part of a complex event.
    pub parts: Box<[Turn]>,
    pub last: Turn,
    /// A hash of its events.
    pub digest: u64,
}

impl Match {
    /// Each bound variable's index, and its id.
    pub fn subjects(&self) -> impl Iterator<Item = (usize, &Text)> {
        let variables = self.binding.iter().take(self.variables.into()).enumerate();
        variables.filter_map(|(index, id)| Some((index, id.as_ref()?)))
    }

    /// The order of the output.
    pub fn line_order(&self, other: &Match) -> Ordering {
        (self.at, self.rule)
            .cmp(&(other.at, other.rule))
            .then_with(|| self.subjects().map(|it| it.1).cmp(other.subjects().map(|it| it.1)))
            .then_with(|| self.tie_break().cmp(&other.tie_break()))
    }

    /// In [`Match::line_order`]. Matches are large, so they stay where they are, and short keys
    /// settle most comparisons.
    pub fn sorted<'a>(matches: impl Iterator<Item = &'a Match>) -> Vec<&'a Match> {
        let key = |found: &Match| {
            let (first, mut key) = (found.subjects().next().map_or("", |it| it.1), [0; 16]);
            let head = &first.as_bytes()[..first.len().min(12)];
            key[..4].copy_from_slice(&found.rule.to_be_bytes());
            key[4..][..head.len()].copy_from_slice(head);
            u128::from_be_bytes(key)
        };
        let mut order = Vec::from_iter(matches.map(|found| (found.at, key(found), found)));
        order
            .sort_unstable_by(|a, b| (a.0, a.1).cmp(&(b.0, b.1)).then_with(|| a.2.line_order(b.2)));
        order.iter().map(|it| it.2).collect()
    }

    fn tie_break(&self) -> impl Ord {
        let parts =
            if self.parts.is_empty() { std::slice::from_ref(&self.last) } else { &self.parts };
        (self.stamp, &self.binding, parts, self.digest)
    }

    /// Depends only on the rule's name and on the match.
    pub fn id(&self, rule_name: &str) -> u64 {
        self.id_under(hash_bytes(rule_name.as_bytes()))
    }

    /// The same, from the hash of the name.
    pub fn id_under(&self, name_hash: u64) -> u64 {
        combine(name_hash, identity(&self.binding, self.stamp, self.at, self.digest))
    }
}

/// A hash that tells one match of a pattern from every other.
pub fn identity(binding: &Binding, stamp: Stamp, at: Time, digest: u64) -> u64 {
    let subjects = binding.iter().map(|id| id.as_ref().map_or(0, |id| hash_bytes(id.as_bytes())));
    subjects.chain([stamp.start, stamp.end, at].map(|time| time.0 as u64)).fold(digest, combine)
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn short_keys_give_the_order_of_the_output() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let ids = ["", "a", "a\0", "b", "\u{e9}", "bus-00000001", "bus-000000010", "bus-000000011"];
        let new = |digest| {
            let mut id = || ids.choose(&mut random).filter(|it| !it.is_empty()).map(Text::new);
            let (binding, at) = ([id(), id()].into(), Time(random.random_range(-1..2)));
            let (stamp, last) = (Stamp { start: at, end: at }, Turn { time: at, rank: 0 });
            let (location, values, parts) = Default::default();
            let rule = random.random_range(255..258);
            Match { rule, at, stamp, binding, variables: 2, location, values, parts, last, digest }
        };
        let matches: Vec<Match> = (0..2000).map(new).collect();
        let mut plain = Vec::from_iter(&matches);
        plain.sort_by(|a, b| a.line_order(b));
        assert!(Match::sorted(matches.iter()) == plain);
    }
}
