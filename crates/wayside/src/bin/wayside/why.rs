//! `wayside why`.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use clap::Args;
use jiff::tz::TimeZone;
use tempfile::NamedTempFile;
use wayside_lang::why::{Question, ask};
use wayside_model::suggest::{printable, quote};
use wayside_model::time::{Duration, Time, TimeForm};
use wayside_model::time_text::{parse_clock, parse_date_time};
use wayside_runtime::RunError;

use crate::arguments::{Reading, ReportFormat, SpeedLimit};
use crate::recording::InputFiles;
use crate::rules::RulesFile;
use crate::{Failure, print};

#[derive(Args)]
pub struct Why {
    /// A file of rules
    rules: PathBuf,
    /// Files, folders or zip archives of events; `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The rule to ask about, if there are several
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// The id of the vehicle or other agent
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    agent: String,
    /// The time, written as matches write theirs; the agent's nearest event is taken
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    at: String,
    /// Only an attempt with this zone or other agent
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    with: Option<String>,
    /// How to print it
    #[arg(short, long, value_enum, default_value = "text")]
    format: ReportFormat,
    #[command(flatten)]
    reading: Reading,
    #[command(flatten)]
    limit: SpeedLimit,
}

pub fn why(arguments: Why) -> Result<(), Failure> {
    let Why { rules, mut inputs, rule, agent, at, with, format, reading, limit } = arguments;
    let file = RulesFile::read(&rules, &inputs)?;
    let _copies = inputs.iter_mut().map(store_if_piped).collect::<Result<Vec<_>, _>>()?;
    let (mut events, program) = InputFiles::open(&file, &inputs, (&reading, &limit))?;
    let zone = reading.options().timezone.unwrap_or(TimeZone::UTC);
    let at = time(&at, program.schema.time, &zone).map_err(RunError::NotUnderstood)?;
    let program =
        program.asked_about(rule.as_deref(), "--rule").map_err(RunError::NotUnderstood)?;
    let question = Question { agent: agent.into(), with: with.map(Into::into), at };
    question.check(&program, "--with").map_err(RunError::NotUnderstood)?;
    let answer = ask(&program, question, &mut events)?;
    match format {
        ReportFormat::Text => print(format_args!("{answer}")),
        ReportFormat::Json => print(format_args!("{:#}\n", serde_json::json!(answer))),
    }
}

/// The input is read several times, so what can be read only once is copied to a file.
fn store_if_piped(path: &mut PathBuf) -> Result<Option<NamedTempFile>, RunError> {
    let is_stdin = path == Path::new("-");
    if !is_stdin && !path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
        return Ok(None);
    }
    let copy = NamedTempFile::with_prefix("piped-input-").and_then(|mut copy| {
        match is_stdin {
            true => io::copy(&mut io::stdin(), &mut copy)?,
            false => io::copy(&mut File::open(&path)?, &mut copy)?,
        };
        Ok(copy)
    });
    let copy = copy.map_err(RunError::io(format!(
        "keep a copy of {}",
        printable(&path.display().to_string())
    )))?;
    *path = copy.path().into();
    Ok(Some(copy))
}

fn time(text: &str, form: TimeForm, zone: &TimeZone) -> Result<Time, String> {
    let seconds = text.parse().ok().filter(|it: &f64| it.is_finite()).map(Duration::from_seconds);
    let (own, example) = match form {
        TimeForm::Calendar => {
            (parse_date_time(text, zone), "`2026-03-01T08:00:00Z`, or in epoch seconds")
        }
        TimeForm::Clock => (parse_clock(text).map(|it| Time(it.0)), "`08:00:00`"),
        TimeForm::Seconds => (None, "`90`, in seconds"),
    };
    let time = seconds.map(|it| Time(it.0)).or(own).filter(|it| it.is_supported());
    time.ok_or_else(|| {
        format!("`--at` {} is not a time like this input's; write it as {example}", quote(text))
    })
}
