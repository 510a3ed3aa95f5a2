//! The language's words, gathered from the compiler's tables, for an editor to offer.

use std::collections::BTreeSet;

use serde::Serialize;
use wayside_geo::cells::PlaceRelation;
use wayside_geo::sector::SECTORS;
use wayside_model::time::TimeRelation;
use wayside_model::unit::Unit;

use super::{BUILT_IN, aggregates, functions, settings};
use crate::calendar::WEEKDAYS;
use crate::expr::DIRECTIONS;
use crate::syntax::{CLAUSES, DECLARATIONS, MOTIONS, RESERVED, STEIM_NAMES};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum WordKind {
    Keyword,
    Relation,
    Function,
    Attribute,
    Value,
    Unit,
    Setting,
    /// An attribute in a STEIM statement.
    Steim,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Word {
    pub kind: WordKind,
    pub word: &'static str,
    /// How a function is called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<&'static str>,
}

/// Those that the compiler asks for by name, and so has in no table. A test holds the keywords to
/// the parser.
const BY_NAME: [(WordKind, &str); 5] = [
    (
        WordKind::Keyword,
        "allowing as buffer by distinct episode every for from key margin missing no origin per \
        quiet steim times with within",
    ),
    (WordKind::Relation, "touches"),
    (WordKind::Function, "box circle wkt"),
    (WordKind::Attribute, "time loc lon lat x y"),
    (WordKind::Steim, "VehicleTime VehicleLoc"),
];

/// By kind, and then by spelling.
pub fn words() -> Vec<Word> {
    let mut words = BTreeSet::new();
    let mut add = |kind, list: &[&'static str]| {
        words.extend(list.iter().map(|word| Word { kind, word, usage: None }));
    };
    add(WordKind::Keyword, &[&DECLARATIONS[..], &CLAUSES, &RESERVED].concat());
    add(WordKind::Relation, &MOTIONS.map(|it| it.0));
    add(WordKind::Relation, &TimeRelation::NAMED.map(|it| it.0));
    add(WordKind::Relation, &PlaceRelation::NAMED.map(|it| it.0));
    add(WordKind::Function, &aggregates::AGGREGATES.map(|it| it.0));
    add(WordKind::Attribute, &BUILT_IN);
    add(WordKind::Value, &[&SECTORS[..], &DIRECTIONS, &WEEKDAYS].concat());
    add(WordKind::Unit, &Unit::ALL.map(|it| it.name));
    add(WordKind::Setting, &settings::NAMES);
    add(WordKind::Steim, &STEIM_NAMES.map(|it| it.0));
    for (kind, list) in BY_NAME {
        add(kind, &Vec::from_iter(list.split_whitespace()));
    }
    let function = |(word, usage)| Word { kind: WordKind::Function, word, usage: Some(usage) };
    words.extend(functions::FUNCTIONS.map(function));
    words.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARSER: &str = concat!(
        include_str!("../syntax/declarations.rs"),
        include_str!("../syntax/expressions.rs"),
        include_str!("../syntax/patterns.rs"),
        include_str!("../syntax/reuse.rs"),
    );

    #[test]
    fn the_keywords_are_those_that_the_parser_asks_for() {
        let known = BTreeSet::from_iter(words().into_iter().map(|it| it.word));
        for call in [".eat(\"", ".expect(\"", ".after(\""] {
            let asked = PARSER.split(call).skip(1).filter_map(|it| it.split('"').next());
            for word in asked.filter(|it| it.chars().all(char::is_alphabetic)) {
                assert!(known.contains(word), "`{word}` is missing");
            }
        }
        for word in BY_NAME[0].1.split_whitespace() {
            assert!(PARSER.contains(&format!("\"{word}\"")), "`{word}` is no keyword");
        }
    }
}
