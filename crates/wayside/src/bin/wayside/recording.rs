//! The inputs of `explain` and `why`, over which probes run just as `run` would run rules.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use wayside_lang::probe::{Recording, Sink};
use wayside_lang::program::Program;
use wayside_model::matches::Match;
use wayside_model::suggest::{list, quote};
use wayside_runtime::{Inputs, MatchSink, RunError, Warning};

use crate::arguments::{self, Reading, SpeedLimit};
use crate::destination::Destination;
use crate::rules::RulesFile;
use crate::watcher::Watcher;
use crate::{Failure, run, terminal};

pub struct InputFiles<'a> {
    rules: &'a RulesFile<'a>,
    paths: &'a [PathBuf],
    reading: &'a Reading,
    limit: &'a SpeedLimit,
    /// Until the first run, which is the one that shows warnings.
    unread: Option<Inputs>,
}

struct Unordered<'a>(&'a mut dyn Sink);

impl MatchSink for Unordered<'_> {
    fn write(&mut self, matches: &[&Match]) -> Result<(), RunError> {
        matches.iter().for_each(|found| self.0.take(found));
        Ok(())
    }

    fn restart(&mut self) -> Result<(), RunError> {
        self.0.restart();
        Ok(())
    }

    fn needs_order(&self) -> bool {
        false
    }
}

/// With just that rule and those that it reads, if one is named.
pub fn choose(program: Program, rule: Option<&str>) -> Result<Program, RunError> {
    match rule {
        Some(name) => program.only(name).map_err(RunError::NotUnderstood),
        None => Ok(program),
    }
}

impl<'a> InputFiles<'a> {
    /// Compiles the rules for them too.
    pub fn open(
        rules: &'a RulesFile<'a>,
        paths: &'a [PathBuf],
        (reading, limit): (&'a Reading, &'a SpeedLimit),
    ) -> Result<(InputFiles<'a>, Program), Failure> {
        let inputs = Inputs::open(arguments::sources(paths), reading.options())?;
        let program = rules.compile_worded(Some(inputs.schema()))?;
        terminal::remarks(&inputs.remarks(&program), false);
        Ok((InputFiles { rules, paths, reading, limit, unread: Some(inputs) }, program))
    }
}

impl Recording for InputFiles<'_> {
    type Error = RunError;

    fn run(
        &mut self,
        program: &Program,
        keeps_jumps: bool,
        sink: &mut dyn Sink,
    ) -> Result<(), RunError> {
        let is_first = self.unread.is_some();
        let again = || Inputs::open(arguments::sources(self.paths), self.reading.options());
        let inputs = self.unread.take().map_or_else(again, Ok)?;
        let (mut settings, mut watcher) =
            (run::settings(None, self.limit), Watcher::of_progress(true));
        if keeps_jumps {
            settings.engine.max_speed = f64::MAX;
        }
        let summary =
            wayside_runtime::run(program, inputs, &settings, &mut Unordered(sink), &mut watcher);
        watcher.finish()?;
        let summary = summary?;
        summary.stats.counted.iter().for_each(|(&rule, &count)| sink.count(rule, count));
        for warning in summary.warnings.into_iter().filter(|_| is_first) {
            match warning {
                Warning::Plain(text) => terminal::warning(&text),
                Warning::Placed(diagnostic) => self.rules.show(&[diagnostic]),
            }
        }
        Ok(())
    }
}

/// The one that is given, or else that of the file's ending. None stands for text.
pub fn format_of<F: ValueEnum>(
    given: Option<F>,
    output: Option<&Path>,
) -> Result<Option<F>, RunError> {
    const NO_TEXT: [&str; 10] =
        ["png", "jpg", "jpeg", "gif", "webp", "pdf", "html", "json", "xml", "csv"];
    let ending = output.and_then(|it| it.extension()?.to_str()).unwrap_or_default().to_lowercase();
    match given.or_else(|| F::from_str(&ending, true).ok()) {
        None if NO_TEXT.contains(&&*ending) => {
            let known = Vec::from_iter(F::value_variants().iter().filter_map(F::to_possible_value));
            Err(RunError::NotUnderstood(format!(
                "`--output` ends in `.{ending}`, which is no format of this command; they are {}",
                list(known.iter().map(|it| it.get_name()))
            )))
        }
        format => Ok(format),
    }
}

/// To a file, which appears whole and is none of those that were `read`, or to standard output.
pub fn deliver(
    text: &str,
    output: Option<&Path>,
    read: impl IntoIterator<Item = PathBuf>,
) -> Result<(), RunError> {
    if let Some(path) = output.and_then(|path| path.canonicalize().ok()).filter(|it| it.is_file())
        && read.into_iter().any(|it| it.canonicalize().is_ok_and(|it| it == path))
    {
        let name = quote(&output.unwrap_or(&path).display().to_string());
        return Err(RunError::NotUnderstood(format!(
            "`--output` would overwrite {name}, which was just read"
        )));
    }
    let mut destination = Destination::new(output, false, true)?;
    destination.write(text.as_bytes())?;
    destination.commit()
}
