//! `wayside run` as one process of a cluster, or with checkpoints.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use wayside_lang::program::Program;
use wayside_model::schema::Schema;
use wayside_model::suggest::{printable, quote};
use wayside_model::unit::{Dimension, parse_quantity};
use wayside_runtime::cluster::{Cluster, Membership, Outline, Share, Term, Traffic, USUAL_PIECE};
use wayside_runtime::{Folder, Inputs, RunError, Settings, counted};

use crate::arguments::{self, Run};
use crate::rules::RulesFile;
use crate::{Failure, run, terminal};

#[derive(Args)]
#[command(next_help_heading = "Cluster and checkpoints")]
pub struct Flags {
    /// Run as one of these processes; the links between them are not encrypted
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',', value_parser = host, requires = "process")]
    hosts: Vec<String>,
    /// Which of `--hosts` this is, from 0; process 0 writes the output
    #[arg(long, value_name = "I", requires = "hosts")]
    process: Option<usize>,
    /// Keep checkpoints in this folder, which all the processes share, and resume from the last
    #[arg(long, value_name = "DIR")]
    checkpoints: Option<PathBuf>,
    /// How often to take a checkpoint
    #[arg(long, value_name = "DURATION", default_value = "1 min", value_parser = time, requires = "checkpoints")]
    checkpoint_interval: Duration,
    /// How long to wait for the other processes to start
    #[arg(long, value_name = "DURATION", default_value = "1 min", value_parser = timeout, requires = "hosts")]
    join_timeout: Duration,
    /// Stop when another process has been silent for this long
    #[arg(long, value_name = "DURATION", default_value = "20 s", value_parser = timeout, requires = "hosts")]
    peer_timeout: Duration,
    /// How many bytes of the input a thread reads at a time
    #[arg(long, value_name = "BYTES", default_value_t = USUAL_PIECE as u64, value_parser = clap::value_parser!(u64).range(1..=USUAL_PIECE as u64))]
    piece_size: u64,
    /// At the end, show the bytes that each process received and the work of each shard
    #[arg(long, requires = "hosts")]
    traffic: bool,
}

fn host(text: &str) -> Result<String, String> {
    match text.trim().rsplit_once(':').map(|(name, port)| (name, port.parse::<u16>())) {
        Some((name, Ok(1..))) if !name.is_empty() => Ok(text.trim().into()),
        _ => Err("expected a host and a port, as in `a.example:7000` or `[::1]:7000`".into()),
    }
}

fn time(text: &str) -> Result<Duration, String> {
    let seconds = parse_quantity(text, Dimension::DURATION)?;
    Duration::try_from_secs_f64(seconds).map_err(|_| "it is out of range".into())
}

fn timeout(text: &str) -> Result<Duration, String> {
    Some(time(text)?).filter(|it| it.as_millis() >= 100).ok_or("it must be at least 0.1 s".into())
}

impl Flags {
    pub fn are_given(&self) -> bool {
        !self.hosts.is_empty() || self.checkpoints.is_some()
    }

    fn membership(&self) -> Result<Membership, RunError> {
        let Flags { hosts, join_timeout, peer_timeout, .. } = self;
        let process = self.process.unwrap_or(0);
        let refuse = |message| Err(RunError::NotUnderstood(message));
        if process >= hosts.len().max(1) {
            let named = counted(hosts.len() as u64, "process", "processes");
            return refuse(format!("`--process` counts from 0, and `--hosts` names only {named}"));
        }
        if let Some(twice) = (1..hosts.len()).find(|&it| hosts[..it].contains(&hosts[it])) {
            return refuse(format!("`--hosts` names {} twice", quote(&hosts[twice])));
        }
        let (join_timeout, peer_timeout) = (*join_timeout, *peer_timeout);
        Ok(Membership { hosts: hosts.clone(), process, join_timeout, peer_timeout })
    }
}

pub fn run(arguments: &Run) -> Result<(), Failure> {
    if arguments.report.is_some() {
        let message = "`--report` draws all the events, so it needs one process and no checkpoints";
        return Err(RunError::NotUnderstood(message.into()).into());
    }
    let mut cluster = Cluster::join(&arguments.cluster.membership()?)?;
    let result = take_part(arguments, &mut cluster);
    match &result {
        Err(Failure::Run(error)) => cluster.fail(error),
        Err(Failure::Rules) => {
            cluster.fail(&RunError::NotUnderstood("its rules do not compile".into()));
        }
        Ok(()) | Err(Failure::Signal(_)) => {}
    }
    let failure = cluster.part();
    let mut result = result.and(failure.map_or(Ok(()), |error| Err(error.into())));
    if let Err(Failure::Run(RunError::Cluster { status: 1, message })) = &mut result
        && arguments.cluster.checkpoints.is_some()
        && !message.contains('\n')
    {
        message.push_str("\n  start the processes again to resume from the last checkpoint");
    }
    result
}

fn take_part(arguments: &Run, cluster: &mut Cluster) -> Result<(), Failure> {
    let (started, flags) = (Instant::now(), &arguments.cluster);
    let is_leader = flags.process.unwrap_or(0) == 0;
    let file = RulesFile::read(&arguments.rules, &arguments.inputs)?;
    let chunk_size = Some(flags.piece_size as usize);
    let own = Settings { chunk_size, ..run::settings(arguments.threads, &arguments.limit) };
    let mut terms = job_terms(arguments, &file);
    cluster.agree(&[cluster_terms(flags, &own), terms.clone()].concat())?;

    let is_pipe =
        |it: &PathBuf| it.as_os_str() == "-" || (it.exists() && !it.is_file() && !it.is_dir());
    let is_piped = cluster.announce(|| arguments.inputs.iter().any(is_pipe))?;
    if is_piped && flags.checkpoints.is_some() {
        let message = "`--checkpoints` needs files, since a pipe cannot be read again";
        return Err(RunError::NotUnderstood(message.into()).into());
    }
    let format = is_leader.then(|| run::format(arguments)).transpose()?;
    let open = || Inputs::open(arguments::sources(&arguments.inputs), arguments.reading.options());
    let inputs = (is_leader || !is_piped).then(open).transpose()?;
    let mut outline = inputs.as_ref().map(|inputs| Outline::of(inputs, is_piped));
    if is_piped {
        outline = cluster.announce(|| outline)?;
    }
    let outline = outline.ok_or(RunError::NotUnderstood("there is no input".into()))?;
    let program = compile(arguments, &file, &outline.schema, is_leader)?;
    let contents = content_terms(arguments, &program, inputs.as_ref().filter(|_| !is_piped))?;
    cluster.agree(&contents)?;
    terms.extend(contents);

    let checkpoints = flags.checkpoints.clone().map(|path| (path, flags.checkpoint_interval));
    let (format, inputs) = match (format, inputs) {
        (Some(format), Some(inputs)) => (format, inputs),
        (_, inputs) => {
            let share = Share { program: &program, settings: &own, outline, inputs, checkpoints };
            return Ok(cluster.follow(share)?);
        }
    };
    let mut traffic = Vec::new();
    let result = run::write(arguments, (started, &file, format), program, inputs, |it| {
        if let Some(folder) = checkpoints.clone() {
            let name = printable(&folder.0.display().to_string());
            if let Some(done) =
                cluster.keep_checkpoints(folder, terms)?.filter(|_| !arguments.quiet)
            {
                let done = counted(done, "event", "events");
                terminal::note(&format!("resuming from the checkpoint in {name}, after {done}"));
            }
        }
        let (settings, inputs) = (&Settings { chunk_size, ..it.settings.clone() }, Some(it.inputs));
        let share = Share { program: it.program, settings, outline, inputs, checkpoints };
        let summary;
        (summary, traffic) = cluster.lead(share, it.sink, it.observer)?;
        Ok(summary)
    });
    if matches!(result, Ok(()) | Err(Failure::Signal(_))) {
        cluster.succeed()?;
        traffic.iter().enumerate().filter(|_| flags.traffic).for_each(show_traffic);
    }
    result
}

/// Only process 0 shows warnings.
fn compile(
    arguments: &Run,
    file: &RulesFile<'_>,
    schema: &Schema,
    is_leader: bool,
) -> Result<Program, Failure> {
    let quietly =
        || wayside_lang::compile(file.source(), &Folder::beside(&arguments.rules), Some(schema));
    (!is_leader).then(quietly).and_then(Result::ok).map_or_else(|| file.compile(Some(schema)), Ok)
}

/// What may change when a run resumes.
fn cluster_terms(flags: &Flags, settings: &Settings) -> Vec<Term> {
    vec![
        Term::shown("the version of Wayside", env!("CARGO_PKG_VERSION")),
        Term::shown("`--threads`", settings.threads),
        Term::shown("`--peer-timeout`", format!("{} s", flags.peer_timeout.as_secs_f64())),
        Term::shown("`--checkpoints`", if flags.checkpoints.is_some() { "given" } else { "not" }),
    ]
}

/// Checkpoints keep these, in this order.
fn job_terms(arguments: &Run, file: &RulesFile<'_>) -> Vec<Term> {
    let options = arguments.reading.options();
    let list = |items: Vec<String>| items.join("\n");
    let columns = options.columns.iter().map(|(role, name)| format!("{role}={name}"));
    let units = options.units.iter().map(|(role, unit)| format!("{role}={}", unit.name));
    let is_stdin = arguments.inputs.iter().enumerate().filter(|it| it.1.as_os_str() == "-");
    vec![
        Term::hashed("the rules", file.source()),
        Term::hashed("`--column`", &list(columns.collect())),
        Term::hashed("`--unit`", &list(units.collect())),
        Term::hashed("`--time-format`", &format!("{:?}", options.time_format)),
        Term::hashed("`--input-timezone`", &format!("{:?}", options.timezone)),
        Term::shown("`--no-header`", options.no_header),
        Term::shown("`--encoding`", options.encoding.map_or("none", |it| it.name())),
        Term::hashed("`--received`", &format!("{:?}", options.received.map(|it| it.0))),
        Term::shown("`--max-speed`", format!("{} m/s", arguments.limit.max_speed)),
        Term::shown("`--lateness`", format!("{} s", arguments.lateness.seconds())),
        Term::shown("`--strict`", arguments.strict),
        Term::shown("`--piece-size`", arguments.cluster.piece_size),
        Term::hashed("the inputs", &list(is_stdin.map(|it| it.0.to_string()).collect())),
    ]
}

fn content_terms(
    arguments: &Run,
    program: &Program,
    inputs: Option<&Inputs>,
) -> Result<Vec<Term>, RunError> {
    let named = |name: &String| Term::of_named_file(name, &arguments.rules.with_file_name(name));
    let mut terms = program.files.iter().map(named).collect::<Result<Vec<_>, _>>()?;
    terms.extend(inputs.map(Term::of_inputs).transpose()?.into_iter().flatten());
    Ok(terms)
}

fn show_traffic((process, traffic): (usize, &Traffic)) {
    terminal::say(&format!("process {process}: bytes_received={}", traffic.bytes_received));
    for (thread, load) in traffic.shards.iter().enumerate() {
        let sum = |count: fn(&wayside_engine::TileCounts) -> u64| {
            load.tiles.iter().map(count).sum::<u64>()
        };
        terminal::say(&format!(
            "  shard {}: events={} tile_sightings={} tile_leads={} partners_sent={}",
            process * traffic.shards.len() + thread,
            load.events,
            sum(|it| it.sightings),
            sum(|it| it.leads),
            sum(|it| it.partners)
        ));
    }
}
