//! A slow, plain interpreter of the rule language, which says what the engine must find.
//!
//! It holds the whole input in memory, tries every zone, partner and combination, and uses no index.
//! It shares with the engine only the checked program, the evaluator of expressions and the exact
//! geometry. It ignores `max_pending`, and leaves each match's `digest` 0.

mod clean;
mod found;
mod motion;
mod pair;
mod partner;
mod pattern;
mod place;
mod report;
mod sequence;
mod step;
mod track;
mod value;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use wayside_geo::space::Space;
use wayside_lang::program::Program;
use wayside_model::event::Event;
use wayside_model::matches::Match;

use crate::pattern::Search;
use crate::track::Tracks;

/// What a program finds in an input.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In the order of the output.
    pub matches: Vec<Match>,
    /// The rules whose output depends on the order of two matches that only a digest tells apart.
    pub unsettled: BTreeSet<u32>,
}

/// The matches in `events`, which are sorted by their ends. `max_speed` is in metres a second.
pub fn interpret(program: &Program, events: &[Event], max_speed: f64) -> Vec<Match> {
    interpret_within(program, events, max_speed, u64::MAX).unwrap_or_default().matches
}

/// `None` if it takes more than `budget` trials of one match or agent beside another.
pub fn interpret_within(
    program: &Program,
    events: &[Event],
    max_speed: f64,
    budget: u64,
) -> Option<Outcome> {
    let mut outcome = Outcome::default();
    let Some(input_end) = events.iter().map(|event| event.stamp.end).max() else {
        return Some(outcome);
    };
    let input = Tracks::new(clean::clean(program, events, max_speed));
    let (space, budget) = (Space::of(program.schema.place), Cell::new(budget));
    let mut earlier = BTreeMap::new();
    let mut unsettled = BTreeSet::new();
    for (rule, position) in program.rules.iter().zip(0..) {
        let steps = rule.pattern.steps(true);
        let partners = steps.iter().flat_map(|step| step.partners()).map(|(var, partners)| {
            (var, partners.source.as_ref().map_or(&input, |rule| &earlier[&rule.name]))
        });
        let search = Search {
            partners: &partners.collect(),
            rule,
            position,
            input: &input,
            earlier: &earlier,
            space,
            input_end,
            budget: &budget,
            has_tie: Cell::new(false),
        };
        let matches = report::report(&search)?;
        let mut sources = steps.iter().flat_map(|step| step.sources());
        if search.has_tie.get() || sources.any(|source| unsettled.contains(&source.name)) {
            unsettled.insert(&rule.name);
            outcome.unsettled.insert(position);
        }
        earlier.insert(rule.name.clone(), Tracks::of_matches(rule, &matches));
        if !rule.is_hidden {
            outcome.matches.extend(matches);
        }
    }
    outcome.matches.sort_by(Match::line_order);
    Some(outcome)
}
