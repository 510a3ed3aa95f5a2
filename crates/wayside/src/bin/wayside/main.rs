//! The `wayside` command.

mod arguments;
#[cfg(feature = "server")]
mod backup;
mod capacity;
#[cfg(feature = "cluster")]
mod cluster;
#[cfg(feature = "server")]
mod demo;
mod destination;
mod draft;
mod explain;
mod inspect;
mod library;
#[cfg(feature = "cluster")]
mod membership;
mod recording;
mod report;
mod rules;
mod run;
#[cfg(feature = "server")]
mod serve;
mod signals;
mod sinks;
mod terminal;
mod watcher;
mod why;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use wayside_runtime::{Inputs, RunError, counted};

use self::arguments::{Arguments, Command, Subject};
use self::rules::RulesFile;

pub enum Failure {
    /// Their diagnostics have been shown.
    Rules,
    Run(RunError),
    /// A signal stopped a stream, which has shut down. It ends with this status.
    Signal(u8),
}

impl From<RunError> for Failure {
    fn from(error: RunError) -> Failure {
        Failure::Run(error)
    }
}

/// Another's decoder may panic on a damaged file, and the reader then reports the damage.
fn keep_decoders_quiet() {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(wayside_io::DECODING_THREAD) {
            report(panic);
        }
    }));
}

fn main() -> ExitCode {
    keep_decoders_quiet();
    let result = match Arguments::parse().command {
        Command::Run(arguments) => run::run(&arguments),
        Command::Check(subject) => check(&subject),
        Command::Inspect(arguments) => inspect::inspect(&arguments),
        Command::Library { name } => library::show(name.as_deref()),
        Command::Explain(arguments) => explain::explain(arguments),
        Command::Why(arguments) => why::why(arguments),
        Command::Capacity(arguments) => capacity::capacity(arguments),
        #[cfg(feature = "server")]
        Command::Serve(arguments) => serve::serve(arguments),
        #[cfg(feature = "server")]
        Command::Demo(arguments) => demo::demo(arguments),
        #[cfg(feature = "server")]
        Command::Backup(arguments) => backup::backup(arguments),
        #[cfg(feature = "server")]
        Command::Restore(arguments) => backup::restore(arguments),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(Failure::Rules) => ExitCode::from(2),
        Err(Failure::Signal(status)) => ExitCode::from(status),
        // Whoever reads the output has had enough, as `head` does.
        Err(Failure::Run(RunError::Io { cause, .. })) if cause.kind() == ErrorKind::BrokenPipe => {
            ExitCode::SUCCESS
        }
        Err(Failure::Run(error)) => {
            terminal::error(&error.to_string());
            ExitCode::from(error.exit_status())
        }
    }
}

fn compile(subject: &Subject) -> Result<wayside_lang::program::Program, Failure> {
    let file = RulesFile::read(&subject.rules, &subject.inputs)?;
    let open = || Inputs::open(arguments::sources(&subject.inputs), subject.reading.options());
    let inputs = (!subject.inputs.is_empty()).then(open).transpose()?;
    let program = file.compile(inputs.as_ref().map(Inputs::schema))?;
    inputs.iter().for_each(|inputs| terminal::remarks(&inputs.remarks(&program), false));
    inputs.map_or(Ok(()), |inputs| inputs.check(program.layout()))?;
    Ok(program)
}

fn print(text: std::fmt::Arguments<'_>) -> Result<(), Failure> {
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    Ok(out
        .write_fmt(text)
        .and_then(|()| out.flush())
        .map_err(RunError::io("write to standard output"))?)
}

fn check(subject: &Subject) -> Result<(), Failure> {
    let rules = counted(compile(subject)?.rules.len() as u64, "rule compiles", "rules compile");
    let caveat = if subject.inputs.is_empty() {
        "; name an input to check its columns too"
    } else {
        " for this input"
    };
    print(format_args!("{rules}{caveat}\n"))
}
