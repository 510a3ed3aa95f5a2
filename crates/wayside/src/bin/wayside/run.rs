//! `wayside run`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Instant;

use wayside_engine::Options;
use wayside_io::{Format, MatchWriter};
use wayside_lang::program::Program;
use wayside_model::hash::KEY_GROUPS;
use wayside_model::suggest::quote;
use wayside_runtime::{Inputs, MatchSink, Observer, RunError, Settings, Summary, Warning, counted};

use crate::arguments::{self, Run, SpeedLimit};
use crate::destination::Destination;
use crate::report::{Account, Report};
use crate::rules::RulesFile;
use crate::signals::Signals;
use crate::sinks::{Both, Printer};
use crate::watcher::Watcher;
use crate::{Failure, terminal};

/// What it takes to find the matches.
pub struct Matching<'a> {
    pub program: &'a Program,
    pub inputs: Inputs,
    pub settings: &'a Settings,
    pub sink: &'a mut dyn MatchSink,
    pub observer: &'a mut dyn Observer,
}

pub fn run(arguments: &Run) -> Result<(), Failure> {
    #[cfg(feature = "cluster")]
    if arguments.cluster.are_given() {
        return crate::cluster::run(arguments);
    }
    let started = Instant::now();
    let file = RulesFile::read(&arguments.rules, &arguments.inputs)?;
    let format = format(arguments)?;
    let inputs = Inputs::open(arguments::sources(&arguments.inputs), arguments.reading.options())?;
    let program = file.compile(Some(inputs.schema()))?;
    write(arguments, (started, &file, format), program, inputs, |it| {
        wayside_runtime::run(it.program, it.inputs, it.settings, it.sink, it.observer)
    })
}

/// Writes what `find` finds, and then the warnings and the summary.
pub fn write(
    arguments: &Run,
    (started, file, format): (Instant, &RulesFile<'_>, Format),
    program: Program,
    inputs: Inputs,
    find: impl FnOnce(Matching<'_>) -> Result<Summary, RunError>,
) -> Result<(), Failure> {
    let named = program.files.iter().map(|name| arguments.rules.with_file_name(name));
    refuse_to_overwrite(arguments, named.chain(inputs.files().iter().cloned()))?;

    let mut report = arguments.report.as_deref().map(|it| Report::new(it, &program)).transpose()?;
    let is_stream = inputs.is_stream();
    let destination = Destination::new(arguments.output.as_deref(), is_stream, true)?;
    if is_stream && destination.is_held() && !arguments.quiet {
        terminal::note(
            "the output file appears when the stream ends; to follow it live, use `>` instead",
        );
    }
    let writer =
        MatchWriter::new(format, program.headings(), program.schema.time, program.schema.place);
    let mut printer =
        Printer::new(destination, (!arguments.count).then_some(writer), program.rules.len());
    let rejects =
        arguments.rejects.as_deref().map(|path| Destination::new(Some(path), is_stream, false));
    let mut watcher = Watcher::new(rejects.transpose()?, is_stream, arguments);
    let columns = inputs.describe_columns(&program);
    let remarks = inputs.remarks(&program);
    terminal::remarks(&remarks, arguments.quiet);
    // A run over files can be repeated, but what a stream has brought cannot.
    let signals = Signals::default();
    if is_stream {
        signals.listen()?;
    }
    let settings = Settings {
        stop: signals.stop.clone(),
        lateness: arguments.lateness,
        is_strict: arguments.strict,
        ..settings(arguments.threads, &arguments.limit)
    };

    let (sink, observer) = (&mut Both(&mut printer, report.as_mut()), &mut watcher);
    let result = find(Matching { program: &program, inputs, settings: &settings, sink, observer });
    // The rejects matter most when the run has failed.
    let kept_rejects = watcher.finish();
    let summary = result.and_then(|summary| kept_rejects.map(|()| summary)).inspect_err(|_| {
        // A stream whose reader has had enough ends with no other word.
        if is_stream && report.is_some() {
            terminal::note("no report is written, because the run was cut short");
        }
    })?;
    // Neither is lost if the other cannot be written.
    let printed = printer.finish(&program);
    if let Some(report) = report {
        let (source, columns, remarks) = (file.source(), columns.as_deref(), &remarks);
        report.finish(&Account { arguments, source, columns, remarks, summary: &summary })?;
    }
    let matches = printed?;

    let mut placed = Vec::new();
    for warning in summary.warnings {
        match warning {
            Warning::Plain(text) => terminal::warning(&text),
            Warning::Placed(diagnostic) => placed.push(diagnostic),
        }
    }
    file.show(&placed);
    if !arguments.quiet {
        columns.inspect(|columns| terminal::say(&format!("columns: {columns}")));
        let events = counted(summary.stats.events - summary.stats.repeats, "event", "events");
        let sorted = if summary.was_sorted { ", sorted by time" } else { "" };
        let seconds = started.elapsed().as_secs_f64();
        terminal::say(&format!(
            "{} in {events}{sorted} ({seconds:.2} s)",
            counted(matches, "match", "matches")
        ));
    }
    // Freeing thousands of rules takes longer than leaving them to the system.
    std::mem::forget((program, summary.spent));
    signals.exit_status().map_or(Ok(()), |status| Err(Failure::Signal(status)))
}

/// All cores, unless it is given.
pub fn threads(given: Option<u16>) -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from).min(KEY_GROUPS);
    given.map_or_else(cores, usize::from)
}

pub fn settings(given: Option<u16>, limit: &SpeedLimit) -> Settings {
    Settings {
        threads: threads(given),
        engine: Options {
            vectors: arguments::vectors(),
            max_speed: limit.max_speed,
            ..Options::default()
        },
        ..Settings::default()
    }
}

pub fn format(arguments: &Run) -> Result<Format, RunError> {
    let Some(path) = &arguments.output else {
        let usual = if std::io::stdout().is_terminal() { Format::Table } else { Format::Jsonl };
        return Ok(arguments.format.unwrap_or(usual));
    };
    let is_device = path.exists() && !path.is_file();
    match (arguments.format.or(Format::of_path(path)), path.extension()) {
        (Some(format), _) => Ok(format),
        (None, Some(ending)) if !is_device && !arguments.count => {
            Err(RunError::NotUnderstood(format!(
                "no format is written for the ending {}; use `.jsonl`, `.csv`, `.geojson` or `.txt`, \
             or choose one with `--format`",
                quote(&format!(".{}", ending.display()))
            )))
        }
        (None, _) => Ok(Format::Jsonl),
    }
}

/// `named` are the inputs, and the zones and tables that the rules read.
fn refuse_to_overwrite(
    arguments: &Run,
    named: impl Iterator<Item = PathBuf>,
) -> Result<(), RunError> {
    let resolve = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    // Zones in a zip archive have a path that goes on into it.
    let read = named.chain([arguments.rules.clone()]);
    let mut in_use: Vec<_> =
        read.filter_map(|path| resolve(path.ancestors().find(|it| it.exists())?)).collect();
    let Run { output, rejects, report, .. } = arguments;
    for (flag, path) in [("--output", output), ("--rejects", rejects), ("--report", report)] {
        let Some(path) = path.as_deref().filter(|path| path.is_file() || !path.exists()) else {
            continue;
        };
        if resolve(path).is_some_and(|it| in_use.contains(&it)) {
            let name = quote(&path.display().to_string());
            return Err(RunError::NotUnderstood(format!(
                "`{flag}` would overwrite {name}, which this run also uses"
            )));
        }
        in_use.extend(resolve(path));
    }
    Ok(())
}
