//! Builds a sequence up a demand at a time, so that the first to match nothing names the cause.

use wayside_model::time::Duration;

use super::Pieces;
use crate::program::{Condition, Part, Pattern};

/// What a rung asks that the one below it does not. Each holds the index of a part.
pub enum Added {
    Part(usize),
    /// A term that reads a label.
    Across(usize, Condition),
    Absence(usize),
}

pub struct Rung {
    pub added: Added,
    pub pattern: Pattern,
}

/// From the first two parts to the whole. Each `no` comes last, when all its variables are bound.
pub fn rungs(parts: &[Part], within: Duration) -> Vec<Rung> {
    let mut chosen: Vec<Option<Part>> = vec![None; parts.len()];
    chosen[0] = Some(parts[0].clone());
    let mut rungs = Vec::new();
    let mut add = |index: usize, added, pattern| {
        chosen[index] = Some(Part { pattern, is_no: parts[index].is_no });
        let parts = chosen.iter().flatten().cloned().collect();
        rungs.push(Rung { added, pattern: Pattern::Sequence { parts, within } });
    };
    for (index, part) in parts.iter().enumerate().skip(1).filter(|it| !it.1.is_no) {
        let Pattern::Base(step) = &part.pattern else {
            add(index, Added::Part(index), part.pattern.clone());
            continue;
        };
        let pieces = Pieces::of(step);
        let with = |across| Pattern::Base(pieces.step(step, usize::MAX, across));
        add(index, Added::Part(index), with(0));
        for (term, count) in pieces.across.iter().zip(1..) {
            add(index, Added::Across(index, term.clone()), with(count));
        }
    }
    for (index, part) in parts.iter().enumerate().filter(|it| it.1.is_no) {
        add(index, Added::Absence(index), part.pattern.clone());
    }
    rungs
}

impl Pattern {
    /// Without the terms that read another part's label, so that it can stand by itself.
    pub(crate) fn by_itself(&self) -> Pattern {
        match self {
            Pattern::Base(step) => Pattern::Base(Pieces::of(step).step(step, usize::MAX, 0)),
            _ => self.clone(),
        }
    }
}
