//! Finds the rules that cost most, by timing ever smaller groups of the costliest.

use std::ops::Range;

use wayside_lang::program::Program;
use wayside_runtime::Sample;

/// Up to this many rules are each timed alone.
const FEW: usize = 16;
const MOST_TIMINGS: usize = 48;
const MOST_SHOWN: usize = 10;

pub struct Cost {
    /// Positions in the program.
    pub rules: Range<usize>,
    /// For each event, with the rules that they read and the storing of their matches.
    pub seconds: f64,
    /// Their own.
    pub matches: usize,
}

/// The costliest first. `storing` is the seconds for each match.
pub fn costliest(program: &Program, sample: &Sample, storing: f64) -> Vec<Cost> {
    let epochs = sample.epochs();
    let (idle, _) = sample.time(&program.with_only(0..0), 0, &epochs);
    let cost = |rules: Range<usize>| {
        let (seconds, matches) =
            sample.time(&program.with_only(rules.clone()), rules.len(), &epochs);
        let seconds =
            ((seconds - idle).max(0.0) + storing * matches as f64) / sample.events() as f64;
        Cost { rules, seconds, matches }
    };
    let (count, size) = (program.rules.len(), program.rules.len().div_ceil(FEW));
    let mut costs =
        Vec::from_iter((0..count).step_by(size).map(|it| cost(it..count.min(it + size))));
    for _ in 0..=(MOST_TIMINGS - FEW) / 2 {
        costs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
        let Some(group) = costs.iter().take(MOST_SHOWN).position(|it| it.rules.len() > 1) else {
            break;
        };
        let Range { start, end } = costs.remove(group).rules;
        costs.extend([start..start.midpoint(end), start.midpoint(end)..end].map(cost));
    }
    costs.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    costs.truncate(MOST_SHOWN);
    costs
}
