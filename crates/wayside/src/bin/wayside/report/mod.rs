//! `wayside run --report`: one page that shows a run.
//!
//! Invariant: the page depends only on the events and the matches, not on how they were batched,
//! and what is held for it does not grow with them.

mod backdrop;
mod listing;
mod page;
mod tally;

use std::path::Path;

use serde_json::{Value, json};
use wayside_engine::Epoch;
use wayside_lang::diagnostic::Diagnostic;
use wayside_lang::program::Program;
use wayside_model::matches::{Match, ValueHeading};
use wayside_model::schema::PlaceForm;
use wayside_model::suggest::{printable, quote};
use wayside_model::time::{Time, TimeForm};
use wayside_model::value::Type;
use wayside_runtime::{MatchSink, Remarks, RunError, Summary, Warning, grouped};

use self::backdrop::Backdrop;
use self::listing::Listing;
use self::tally::Tally;
use crate::arguments::Run;
use crate::destination::Destination;

const MOST_ZONE_POINTS: usize = 100_000;
const MOST_SOURCE_BYTES: usize = 1 << 20;
const MOST_INPUTS: usize = 20;
const MOST_WARNINGS: usize = 100;
const MOST_WARNING_BYTES: usize = 4096;
const ACTIVITY_BINS: usize = 4000;

pub struct Report<'a> {
    destination: Destination,
    program: &'a Program,
    seen: Seen,
}

struct Seen {
    listing: Listing,
    backdrop: Backdrop,
    /// Events by time.
    activity: Tally,
    span: Option<(Time, Time)>,
}

/// What the terminal is told of a run.
pub struct Account<'a> {
    pub arguments: &'a Run,
    pub source: &'a str,
    pub columns: Option<&'a str>,
    pub remarks: &'a Remarks,
    pub summary: &'a Summary,
}

impl Seen {
    fn new(program: &Program) -> Seen {
        Seen {
            listing: Listing::new(program),
            backdrop: Backdrop::new(program.schema.place),
            activity: Tally::new(ACTIVITY_BINS),
            span: None,
        }
    }
}

impl<'a> Report<'a> {
    pub fn new(path: &Path, program: &'a Program) -> Result<Report<'a>, RunError> {
        // Or `--report *.csv` would replace the first of the inputs.
        let ending = path.extension().map(|it| it.to_ascii_lowercase());
        if !ending.is_some_and(|it| it == "html" || it == "htm") {
            return Err(RunError::NotUnderstood(format!(
                "`--report` takes the name of the page to write, which ends in `.html`, not {}",
                quote(&path.display().to_string())
            )));
        }
        let destination = Destination::new(Some(path), false, true)?;
        Ok(Report { destination, program, seen: Seen::new(program) })
    }

    pub fn finish(self, account: &Account<'_>) -> Result<(), RunError> {
        let Report { mut destination, program, seen } = self;
        let Account { arguments, source, columns, remarks, summary } = account;
        let listed = seen.listing.finish();
        let shown = &source[..source.floor_char_boundary(MOST_SOURCE_BYTES)];
        let name = |path: &Path| printable(&path.display().to_string());
        let inputs = arguments.inputs.iter().map(|it| name(it));
        let rules = program.headings().into_iter().zip(&program.rules).zip(&listed.counts);
        let rules = rules.map(|((heading, rule), count)| {
            let units = Value::Object(heading.values.iter().filter_map(named_unit).collect());
            json!({"name": heading.name, "is_hidden": rule.is_hidden, "count": count, "units": units})
        });
        // As `web/src/report/data.ts` reads it.
        let facts = json!({
            "version": env!("CARGO_PKG_VERSION"),
            "rules_file": name(&arguments.rules),
            "source": shown,
            "is_source_cut": shown.len() < source.len(),
            "inputs": first_of(inputs.collect(), MOST_INPUTS),
            "columns": columns,
            "time": match program.schema.time {
                TimeForm::Calendar => "calendar",
                TimeForm::Clock => "clock",
                TimeForm::Seconds => "seconds",
            },
            "place": match program.schema.place {
                PlaceForm::Nowhere => None,
                PlaceForm::Metres => Some("metres"),
                PlaceForm::Degrees => Some("degrees"),
                PlaceForm::Cells => Some("cells"),
            },
            "events": summary.stats.events - summary.stats.repeats,
            "was_sorted": summary.was_sorted,
            "span": seen.span.map(|(first, last)| [first.0, last.0]),
            "warnings": warnings(program, account),
            "notes": remarks.notes,
            "rules": Vec::from_iter(rules),
            "map": program.atlas.drawing(MOST_ZONE_POINTS),
            "backdrop": seen.backdrop.finish(),
            "activity": seen.activity.finish(),
            "left_out": listed.left_out.finish(),
            "listed": listed.keys,
        });
        page::write(&facts, &listed.lines, &mut destination)?;
        destination.commit()
    }
}

/// A value with no `as` is in the base unit of its dimension.
fn named_unit(value: &ValueHeading) -> Option<(String, Value)> {
    let Type::Number(dimension) = value.ty else { return None };
    let unit = value.unit.or_else(|| dimension.units().find(|it| it.to_base(1.0) == 1.0))?;
    Some((value.name.clone(), unit.name.into()))
}

fn first_of(mut texts: Vec<String>, most: usize) -> Vec<String> {
    let others = texts.split_off(most.min(texts.len())).len() as u64;
    texts.extend((others > 0).then(|| format!("and {} more", grouped(others))));
    texts
}

fn warnings(program: &Program, account: &Account<'_>) -> Vec<String> {
    let file = printable(&account.arguments.rules.display().to_string());
    let placed = |it: &Diagnostic| {
        let (line, column) = it.position(account.source);
        let advice = String::from_iter(it.advice.iter().map(|it| format!("\n  {}", it.text)));
        format!("{file}:{line}:{column}: {}{advice}", it.message)
    };
    let of_run = account.summary.warnings.iter().map(|warning| match warning {
        Warning::Plain(text) => text.clone(),
        Warning::Placed(diagnostic) => placed(diagnostic),
    });
    let all = account.remarks.warnings.iter().cloned().chain(of_run);
    let all = all.chain(program.warnings.iter().map(placed)).map(|mut text| {
        if text.len() > MOST_WARNING_BYTES {
            text.replace_range(text.floor_char_boundary(MOST_WARNING_BYTES).., "…");
        }
        text
    });
    first_of(all.collect(), MOST_WARNINGS)
}

impl MatchSink for Report<'_> {
    fn write(&mut self, matches: &[&Match]) -> Result<(), RunError> {
        matches.iter().for_each(|found| self.seen.listing.add(found));
        Ok(())
    }

    fn pass(&mut self, epoch: &Epoch) {
        let Seen { backdrop, activity, span, .. } = &mut self.seen;
        for slice in &epoch.slices {
            backdrop.add(&slice.batch, slice.rows.clone());
            for instant in slice.batch.ends[slice.rows.clone()].chunk_by(|a, b| a == b) {
                activity.add(0, instant[0], instant.len() as u64);
                span.get_or_insert((instant[0], instant[0])).1 = instant[0];
            }
        }
    }

    fn restart(&mut self) -> Result<(), RunError> {
        self.seen = Seen::new(self.program);
        Ok(())
    }
}
