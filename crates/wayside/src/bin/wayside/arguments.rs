//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use encoding_rs::Encoding;
use jiff::tz::TimeZone;
use wayside_io::{Format, ReadOptions, Role, Source, TimeFormat, parse_encoding, parse_timezone};
use wayside_model::time::{Duration, Time};
use wayside_model::unit::{Dimension, Unit, parse_quantity};
use wayside_model::vectors::Vectors;

/// Finds events in streams of moving vehicles
#[derive(Parser)]
#[command(name = "wayside", version, max_term_width = 100)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run rules over files, or over standard input as a stream
    Run(Run),
    /// Compile rules, and check them against an input's columns
    Check(Subject),
    /// Show how an input is read, and what it holds
    Inspect(Inspect),
    /// List the ready rules that `use NAME` brings into a rules file, or show one
    Library {
        /// The rule to show, with what it needs and what can be set; or v2x, transit or fleets, to list those
        name: Option<String>,
    },
    /// Print the Petri net that rules compile to
    Explain(crate::explain::Explain),
    /// Show why a rule did or did not match an agent at some time
    Why(crate::why::Why),
    /// Predict delay and load, by the queue model or by measuring rules on a sample
    Capacity(crate::capacity::Capacity),
    /// Serve streams, subscriptions and matches over HTTP
    #[cfg(feature = "server")]
    Serve(crate::serve::Serve),
    /// Serve the console with a simulated town and example rules
    #[cfg(feature = "server")]
    Demo(crate::demo::Demo),
    /// Save all that a running server keeps in one file
    #[cfg(feature = "server")]
    Backup(crate::backup::Backup),
    /// Make a data folder from a backup
    #[cfg(feature = "server")]
    Restore(crate::backup::Restore),
}

#[derive(Clone, Copy, ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
}

#[derive(Args)]
pub struct Inspect {
    /// Files, folders or zip archives of events; `-` is standard input
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// How to print it
    #[arg(short, long, value_enum, default_value = "text")]
    pub format: ReportFormat,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub limit: SpeedLimit,
}

#[derive(Args)]
pub struct SpeedLimit {
    /// Drop a longitude and latitude that takes more than this to reach
    #[arg(long, value_name = "SPEED", default_value = "350 m/s", value_parser = speed, help_heading = "Dirty data")]
    pub max_speed: f64,
}

#[derive(Args)]
pub struct Subject {
    /// A file of rules
    pub rules: PathBuf,
    /// Events that the rules are meant for
    #[arg(value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: Reading,
}

#[derive(Args)]
pub struct Run {
    /// A file of rules
    pub rules: PathBuf,
    /// Files, folders or zip archives of events, in any order; `-` is standard input, as a stream
    #[arg(value_name = "INPUT", required = true)]
    pub inputs: Vec<PathBuf>,
    /// table, jsonl, csv or geojson [default: by the file's ending, else a table on a terminal and jsonl elsewhere]
    #[arg(short, long)]
    pub format: Option<Format>,
    /// Write the matches here; the file appears whole or not at all
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Also write one page with a map, a timeline and the matches; it needs no network
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Print only how many matches each rule has
    #[arg(long)]
    pub count: bool,
    /// How many threads to use; the output does not depend on it [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// Show no progress and no summary; warnings still show
    #[arg(short, long)]
    pub quiet: bool,
    #[command(flatten)]
    pub reading: Reading,
    #[command(flatten)]
    pub limit: SpeedLimit,
    /// On a stream, how long to wait for events that are out of order
    #[arg(long, value_name = "DURATION", default_value = "0 s", value_parser = duration, help_heading = "Dirty data")]
    pub lateness: Duration,
    /// Keep every skipped record here, with its line and reason, as JSON Lines
    #[arg(long, value_name = "FILE", help_heading = "Dirty data")]
    pub rejects: Option<PathBuf>,
    /// Stop at the first record that is unreadable or late
    #[arg(long, help_heading = "Dirty data")]
    pub strict: bool,
    #[cfg(feature = "cluster")]
    #[command(flatten)]
    pub cluster: crate::cluster::Flags,
}

#[derive(Args)]
#[command(next_help_heading = "Reading the input")]
pub struct Reading {
    /// Take a role from this column: a name, a number from 1, `a+b`, or a dotted path in JSON;
    /// `ROLE=` takes none.
    /// Roles: id kind time start end lon lat x y row col cells speed heading accel length width
    #[arg(long, value_name = "ROLE=NAME", value_parser = ReadOptions::parse_column)]
    column: Vec<(Role, String)>,
    /// The unit of a role, as in speed=km/h
    #[arg(long, value_name = "ROLE=UNIT", value_parser = ReadOptions::parse_unit)]
    unit: Vec<(Role, Unit)>,
    /// day-first, month-first, rfc3339, epoch-s, epoch-ms, epoch-us, epoch-ns, seconds,
    /// milliseconds, clock, or a strptime pattern
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<TimeFormat>,
    /// The zone of times that name none [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = parse_timezone, allow_hyphen_values = true)]
    input_timezone: Option<TimeZone>,
    /// The first line of the CSV is a record
    #[arg(long)]
    no_header: bool,
    /// The encoding of text that is not Unicode, such as windows-1250 or shift_jis
    #[arg(long, value_name = "NAME", value_parser = parse_encoding)]
    encoding: Option<&'static Encoding>,
    /// When the first message came, for V2X and NMEA logs that give only a part of their time
    #[arg(long, value_name = "TIME", value_parser = ReadOptions::parse_received)]
    received: Option<Time>,
}

impl Reading {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            columns: self.column.clone(),
            units: self.unit.clone(),
            time_format: self.time_format.clone(),
            timezone: self.input_timezone.clone(),
            no_header: self.no_header,
            encoding: self.encoding,
            received: self.received,
            vectors: vectors(),
        }
    }
}

pub fn vectors() -> Vectors {
    let is_portable =
        std::env::var_os("WAYSIDE_PORTABLE").is_some_and(|it| !it.is_empty() && it != "0");
    if is_portable { Vectors::PORTABLE } else { Vectors::fastest() }
}

pub fn sources(paths: &[PathBuf]) -> Vec<Source> {
    paths
        .iter()
        .map(
            |path| if path.as_os_str() == "-" { Source::Stdin } else { Source::Path(path.clone()) },
        )
        .collect()
}

fn speed(text: &str) -> Result<f64, String> {
    let speed = parse_quantity(text, Dimension::SPEED)?;
    if speed > 0.0 { Ok(speed) } else { Err("it must be more than 0".into()) }
}

fn duration(text: &str) -> Result<Duration, String> {
    parse_quantity(text, Dimension::DURATION).map(Duration::from_seconds)
}
