//! What `explain` counts and what `why` answers must agree with the interpreter and with a run.

use std::cell::RefCell;
use std::collections::BTreeMap;

use wayside_lang::diagram::{Diagram, Format};
use wayside_lang::net::Net;
use wayside_lang::probe::{Recording, Sink};
use wayside_lang::program::Program;
use wayside_lang::why::{Answer, Outcome, Question, ask};
use wayside_model::event::Event;
use wayside_model::matches::Match;
use wayside_model::time::Duration;
use wayside_reference::interpret_within;

use crate::dice::Dice;
use crate::drive;
use crate::engine::interpreted;
use crate::generate::{Case, MAX_SPEED};
use crate::seeds::{Verdict, hold};

/// Fails for a case that is too much work, or whose result a digest decides.
enum Runner<'a> {
    Engine(&'a [Event]),
    Interpreter(&'a [Event]),
}

impl Recording for Runner<'_> {
    type Error = ();

    fn run(&mut self, program: &Program, _: bool, sink: &mut dyn Sink) -> Result<(), ()> {
        let matches = match self {
            Runner::Engine(events) => {
                let (matches, stats) = drive::in_one_epoch(program, events, 7);
                stats.counted.into_iter().for_each(|(rule, count)| sink.count(rule, count));
                stats.abandoned.is_empty().then_some(matches)
            }
            Runner::Interpreter(events) => interpret_within(program, events, MAX_SPEED, 1_000_000)
                .filter(|it| it.unsettled.is_empty())
                .map(|it| it.matches),
        };
        matches.ok_or(())?.iter().for_each(|found| sink.take(found));
        Ok(())
    }
}

fn worded(case: &Case) -> Option<Program> {
    interpreted(case)?;
    Some(wayside_lang::compile_worded(&case.text(), &case.files, Some(&case.schema)).unwrap())
}

#[test]
fn words_change_no_transition() {
    hold(200, |case| {
        let (Ok(plain), Some(worded)) = (case.compile(), worded(case)) else { return Ok(()) };
        let ids = |it: &Program| Vec::from_iter(Net::of(it).transitions.iter().map(|it| it.id));
        if ids(&plain) == ids(&worded) { Ok(()) } else { Err("the nets differ".into()) }
    });
}

#[test]
fn the_engine_counts_the_tokens_that_the_interpreter_does() {
    hold(80, |case| {
        let Some(program) = worded(case) else { return Ok(()) };
        let [Ok(found), Ok(expected)] = [Runner::Engine, Runner::Interpreter]
            .map(|runner| Diagram::counted(&program, &mut runner(&case.events)))
        else {
            return Ok(());
        };
        for format in [Format::Svg, Format::Dot, Format::Pnml] {
            assert!(!found.render(format).contains("NaN"));
        }
        let (found, expected) = (found.render(Format::Text), expected.render(Format::Text));
        let has_no_cause = found.lines().any(|line| line.ends_with("has no match: "));
        if found == expected && !has_no_cause {
            Ok(())
        } else {
            Err(format!("expected\n{expected}but found\n{found}"))
        }
    });
}

/// `matches` are the rule's in a plain run.
fn agrees_with_run(answer: &Answer, with: Option<&str>, matches: &[Match]) -> Verdict {
    let times = |it: &Match| (it.stamp.start, it.stamp.end, it.at);
    let is_real = |told| matches.iter().any(|it| times(it) == told);
    let mut told = answer.matches.iter().chain(&answer.nearest_match);
    let is_matched = answer.outcome == Outcome::Matched;
    let is_due = matches.iter().any(|it| {
        (it.stamp.start..=it.at).contains(&answer.at.0)
            && it.subjects().filter(|own| own.1 == &*answer.agent).any(|own| {
                with.is_none_or(|id| it.subjects().any(|other| other.0 != own.0 && other.1 == id))
            })
    });
    let mut conditions =
        answer.steps.iter().flat_map(|it| &it.conditions).chain(&answer.conditions);
    let needs_failure =
        matches!(answer.outcome, Outcome::Condition | Outcome::Where | Outcome::Having);
    match () {
        () if !told.all(|it| is_real((it.start.0, it.end.0, it.at.0))) => Err("no such match"),
        () if is_matched == answer.matches.is_empty() => Err("a verdict without its matches"),
        () if is_due && !is_matched => Err("it did match"),
        () if needs_failure && conditions.all(|it| it.holds == Some(true)) => Err("nothing failed"),
        () => Ok(()),
    }
    .map_err(|fault| format!("{fault}:\n{answer}"))
}

#[test]
fn why_never_contradicts_a_run() {
    let outcomes = RefCell::new(BTreeMap::<Outcome, usize>::new());
    hold(80, |case| {
        let Some(program) = worded(case).filter(|_| !case.events.is_empty()) else { return Ok(()) };
        let (dice, all) = (Dice::new(case.seed, 9), drive::plainly(&program, &case.events));
        for (rule, position) in program.rules.iter().zip(0..).filter(|it| !it.0.is_hidden) {
            let event = &case.events[dice.below(case.events.len())];
            let at = event.stamp.end + Duration(dice.pick(&[0, 0, 0, 200]));
            let other = &case.events[dice.below(case.events.len())].id;
            let with = dice.percent(10).then(|| other.clone());
            let question = Question { agent: event.id.clone(), with: with.clone(), at };
            let alone = program.only(&rule.name).unwrap();
            let Ok(answer) = ask(&alone, question, &mut Runner::Engine(&case.events)) else {
                continue;
            };
            agrees_with_run(
                &answer,
                with.as_deref(),
                &Vec::from_iter(all.iter().filter(|it| it.rule == position).cloned()),
            )?;
            *outcomes.borrow_mut().entry(answer.outcome).or_default() += 1;
        }
        Ok(())
    });
    // That answer names no cause, so it must not be what the others fall back on.
    let outcomes = outcomes.into_inner();
    let vague = outcomes.get(&Outcome::Superseded).copied().unwrap_or(0);
    assert!(50 * vague <= outcomes.values().sum(), "{outcomes:?}");
}
