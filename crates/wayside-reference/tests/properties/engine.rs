//! What must be true of the engine on every generated case.

use std::collections::BTreeSet;

use wayside_lang::program::Program;
use wayside_model::event::Event;
use wayside_model::matches::{Match, Turn};
use wayside_model::time::{Duration, Stamp};
use wayside_reference::{Outcome, interpret_within};

use crate::dice::Dice;
use crate::drive;
use crate::generate::{Case, MAX_SPEED};
use crate::seeds::{Verdict, hold, seeds};

/// Keeps a case quick, and its waiting candidates below the usual `max_pending`.
const BUDGET: u64 = 200_000;

/// `None` for a case that does not compile or is too much work.
pub fn interpreted(case: &Case) -> Option<(Program, Outcome)> {
    let program = case.compile().ok()?;
    let outcome = interpret_within(&program, &case.events, MAX_SPEED, BUDGET)?;
    Some((program, outcome))
}

fn same(expected: &[Match], found: &[Match]) -> Verdict {
    let Some(first) =
        (0..expected.len().max(found.len())).find(|&it| expected.get(it) != found.get(it))
    else {
        return Ok(());
    };
    let show = |matches: &[Match]| -> String {
        matches.iter().skip(first).take(4).map(|it| format!("  {it:?}\n")).collect()
    };
    Err(format!("from line {first}, expected\n{}but found\n{}", show(expected), show(found)))
}

#[test]
fn the_engine_finds_what_the_interpreter_does() {
    hold(1600, |case| {
        let Some((program, Outcome { matches, unsettled })) = interpreted(case) else {
            return Ok(());
        };
        let comparable = |matches: Vec<Match>| -> Vec<Match> {
            let settled = matches.into_iter().filter(|it| !unsettled.contains(&it.rule));
            settled.map(|it| Match { digest: 0, ..it }).collect()
        };
        let Some(found) = drive::thoroughly(&program, &case.events) else { return Ok(()) };
        same(&comparable(matches), &comparable(found))
    });
}

fn is_steady(case: &Case, program: &Program) -> Verdict {
    let expected = drive::plainly(program, &case.events);
    (1..=3).try_for_each(|purpose| {
        same(&expected, &drive::erratically(program, &case.events, &Dice::new(case.seed, purpose)))
    })
}

#[test]
fn epochs_shards_and_restores_change_nothing() {
    hold(500, |case| interpreted(case).map_or(Ok(()), |(program, _)| is_steady(case, &program)));
}

#[test]
fn nor_do_they_when_candidates_overflow() {
    hold(250, |case| {
        let mut case = case.clone();
        case.declarations.push(format!("set max_pending = {}", 1 + case.seed % 3));
        interpreted(&case).map_or(Ok(()), |(program, _)| is_steady(&case, &program))
    });
}

#[test]
fn nor_does_a_slice_longer_than_the_engines_blocks() {
    for case in seeds(480).step_by(60).map(Case::new) {
        let Some((program, _)) = interpreted(&case) else { continue };
        // Copies lie further apart than anything is remembered, which keeps the work linear.
        let copy = |index: i64| {
            let shift = Duration(index * 56 * Duration::DAY.0);
            case.events.iter().map(move |it| {
                let stamp = Stamp { start: it.stamp.start + shift, end: it.stamp.end + shift };
                Event { stamp, ..it.clone() }
            })
        };
        let events: Vec<Event> = (0..).flat_map(copy).take(9000).collect();
        let (short, long) =
            (drive::in_slices(&program, &events, 100), drive::plainly(&program, &events));
        assert_eq!(same(&short, &long), Ok(()), "WAYSIDE_SEED={}", case.seed);
    }
}

#[test]
fn unrelated_rules_change_nothing() {
    hold(250, |case| {
        let both = Case { rules: [&case.unrelated[..], &case.rules].concat(), ..case.clone() };
        let (Ok(alone), Some((together, _))) = (case.compile(), interpreted(&both)) else {
            return Ok(());
        };
        // A turn holds its rule's position, so turns differ here even when the events do not.
        let from = |first_rule: usize, program: &Program| -> Vec<Match> {
            let own = drive::plainly(program, &case.events).into_iter().filter_map(|it| {
                let rule = it.rule.checked_sub(first_rule as u32)?;
                Some(Match { rule, last: Turn { rank: 0, ..it.last }, parts: Box::default(), ..it })
            });
            own.collect()
        };
        same(&from(0, &alone), &from(case.unrelated.len(), &together))
    });
}

#[test]
fn every_match_has_its_own_id() {
    hold(400, |case| {
        let Some((program, _)) = interpreted(case) else { return Ok(()) };
        let mut ids = BTreeSet::new();
        let mut matches = drive::plainly(&program, &case.events).into_iter();
        let repeated = matches.find(|it| !ids.insert(it.id(&program.rules[it.rule as usize].name)));
        repeated.map_or(Ok(()), |it| Err(format!("an earlier line has the id of {it:?}")))
    });
}
