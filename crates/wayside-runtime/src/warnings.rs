//! Puts into words what the engine noticed.

use wayside_engine::Stats;
use wayside_lang::diagnostic::{Diagnostic, Span};
use wayside_lang::program::{Expectation, Program};
use wayside_lang::unparsed;
pub use wayside_lang::wording::{counted, grouped};
use wayside_model::location::Point;
use wayside_model::suggest::{list, quote};

#[derive(Clone, Debug)]
pub enum Warning {
    Plain(String),
    /// About a place in the rules.
    Placed(Diagnostic),
}

/// A folder may have thousands of files, so all but the first few are told together. The others
/// are none, or at least two.
pub fn first_and_others<T>(mut inputs: Vec<T>) -> (Vec<T>, Vec<T>) {
    const TOLD_SINGLY: usize = 3;
    let others =
        inputs.split_off(if inputs.len() > TOLD_SINGLY + 1 { TOLD_SINGLY } else { inputs.len() });
    (inputs, others)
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
    for (&rule, &count) in &stats.abandoned {
        texts.push(format!(
            "rule {} gave up {} as too long, so it may have missed matches\n  \
             its `where` compares too many steps; use fewer, a shorter `within`, or `group by`",
            quote(&program.rules[rule as usize].name),
            counted(count, "search", "searches")
        ));
    }
    if 2 * stats.sparse_steps > stats.steps {
        texts.push(
            "most agents report less often than every 2 s, so `ttc` and `sector` will miss much"
                .into(),
        );
    }
    let unmet = program
        .expectations
        .iter()
        .filter(|it| stats.events > 0 && !stats.confirmed.contains(&it.0));
    let placed =
        unmet.filter_map(|(expectation, span)| never_met(expectation, *span, program, stats));
    let placed = placed.chain(never_reached(program, stats));
    texts.into_iter().map(Warning::Plain).chain(placed.map(Warning::Placed)).collect()
}

fn never_met(
    expectation: &Expectation,
    span: Span,
    program: &Program,
    stats: &Stats,
) -> Option<Diagnostic> {
    let warning = |what: &str, name: &str| {
        Diagnostic::warning(span, format!("no event {what} {}", quote(name)))
    };
    Some(match expectation {
        Expectation::Kind(kind) => warning("was of the kind", kind).help(
            match list(stats.kinds.iter().map(|it| it.as_str())) {
                none if none.is_empty() => "no event had a kind at all".into(),
                seen => format!("the kinds seen were {seen}"),
            },
        ),
        Expectation::Field(name) => {
            let columns = program.schema.columns.iter().map(|column| column.name.as_str());
            let others = columns.filter(|it| !it.eq_ignore_ascii_case(name));
            warning("had a value for", name).suggest(name, others, "the first records have")
        }
        Expectation::Agent(id) => warning("had the id", id),
        Expectation::AnyAgent(ids) => {
            let help = match list(ids.iter().map(|id| id.as_str())) {
                none if none.is_empty() => "that property is empty in every zone".into(),
                ids => format!("they name {ids}"),
            };
            Diagnostic::warning(span, "no event had an id that these zones name").help(help)
        }
        Expectation::Parses(parsing, name) => unparsed(span, *parsing, stats.unparsed.get(name)?),
    })
}

/// Tables in which nothing was found, and layers that are far from all the agents.
fn never_reached(program: &Program, stats: &Stats) -> Vec<Diagnostic> {
    const FAR_KILOMETRES: f64 = 500.0;
    let tables = program.tables.iter().filter_map(|(table, span)| {
        let message = format!(
            "no look-up in this table found a row; one was for {}",
            quote(table.key_never_found()?)
        );
        Some(Diagnostic::warning(*span, message).help("keys are text, so `1.0` is not `1`"))
    });
    let layers = program.layers.iter().filter_map(|(layer, span)| {
        let ((low, high), mut near) = (stats.starts?, Vec::new());
        // In two halves, because a step goes the short way round the Earth.
        for (from, to) in [low, high].map(|corner| {
            (corner, Point { x: low.x.midpoint(high.x), y: low.y + high.y - corner.y })
        }) {
            layer.near_step(from, to, FAR_KILOMETRES * 1000.0, &mut near);
        }
        let message = format!("every agent began over {FAR_KILOMETRES} km from all of these zones");
        let help = "check that the zones are in the input's coordinates, with longitude first";
        near.is_empty().then(|| Diagnostic::warning(*span, message).help(help))
    });
    tables.chain(layers).collect()
}
