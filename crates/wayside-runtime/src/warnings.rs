//! Puts into words what the engine noticed.

use wayside_engine::Stats;
use wayside_lang::diagnostic::Diagnostic;
use wayside_lang::program::{Expectation, Program};
use wayside_model::suggest::quote;

#[derive(Clone, Debug)]
pub enum Warning {
    Plain(String),
    /// About a place in the rules.
    Placed(Diagnostic),
}

/// Such as "1 match" and "12,858 matches".
pub fn counted(count: u64, one: &str, many: &str) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{} {}", groups.join(","), if count == 1 { one } else { many })
}

pub fn engine_warnings(program: &Program, stats: &Stats) -> Vec<Warning> {
    let mut texts = Vec::new();
    if stats.repeats > 0 {
        texts.push(format!(
            "{} another exactly, and counted once",
            counted(stats.repeats, "record repeated", "records repeated")
        ));
    }
    if stats.jumps > 0 {
        let jumps = counted(stats.jumps, "position was", "positions were");
        texts.push(format!("{jumps} a jump beyond `--max-speed`, and taken as missing"));
    }
    for (gap, &count) in stats.long_steps.iter().filter(|(_, count)| 10 * **count > stats.steps) {
        texts.push(format!(
            "{count} of {} from an event to its agent's next took longer than `max_gap`, which is {gap}\n  \
             runs break there, and nothing is derived across them; if that is usual, raise it with `set max_gap = ...`",
            counted(stats.steps, "step", "steps")
        ));
    }
    for (&rule, &count) in &stats.overflows {
        let rule = &program.rules[rule as usize];
        texts.push(format!(
            "rule {} dropped {}, so it may have missed matches\n  raise `set max_pending = {}`, or shorten its `within`",
            quote(&rule.name),
            counted(count, "waiting candidate", "waiting candidates"),
            rule.max_pending
        ));
    }
    let unmet = program
        .expectations
        .iter()
        .filter(|it| stats.events > 0 && !stats.confirmed.contains(&it.0));
    let placed =
        unmet.map(|(expectation, span)| match expectation {
            Expectation::Kind(kind) => {
                let warning =
                    Diagnostic::warning(*span, format!("no event was of the kind {}", quote(kind)));
                let seen = wayside_model::suggest::list(stats.kinds.iter().map(|it| it.as_str()));
                if seen.is_empty() {
                    warning.help("no event had a kind at all")
                } else {
                    warning.help(format!("the kinds seen were {seen}"))
                }
            }
            Expectation::Field(name) => {
                let columns = program.schema.columns.iter().map(|column| column.name.as_str());
                let others = columns.filter(|it| !it.eq_ignore_ascii_case(name));
                Diagnostic::warning(*span, format!("no event had a value for {}", quote(name)))
                    .suggest(name, others, "the first records have")
            }
            Expectation::Agent(id) => {
                Diagnostic::warning(*span, format!("no event had the id {}", quote(id)))
            }
        });
    texts.into_iter().map(Warning::Plain).chain(placed.map(Warning::Placed)).collect()
}
