//! `wayside run` as one process of a cluster, or with checkpoints.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::Args;
use wayside_lang::program::Program;
use wayside_model::schema::Schema;
use wayside_model::suggest::printable;

use wayside_runtime::cluster::{Cluster, Outline, Share, Term, Traffic, USUAL_PIECE};
use wayside_runtime::{Folder, Inputs, RunError, Settings, counted};

use crate::arguments::{self, Run};
use crate::membership::{Hosts, time};
use crate::rules::RulesFile;
use crate::{Failure, run, terminal};

#[derive(Args)]
#[command(next_help_heading = "Cluster and checkpoints")]
pub struct Flags {
    #[command(flatten)]
    hosts: Hosts,
    /// Keep checkpoints in this folder, which all the processes share, and resume from the last
    #[arg(long, value_name = "DIR")]
    checkpoints: Option<PathBuf>,
    /// How often to take a checkpoint
    #[arg(long, value_name = "DURATION", default_value = "1 min", value_parser = time, requires = "checkpoints")]
    checkpoint_interval: Duration,
    /// How many bytes of the input a thread reads at a time
    #[arg(long, value_name = "BYTES", default_value_t = USUAL_PIECE as u64, value_parser = clap::value_parser!(u64).range(1..=USUAL_PIECE as u64))]
    piece_size: u64,
    /// At the end, show the bytes that each process received and the work of each shard
    #[arg(long, requires = "hosts")]
    traffic: bool,
}

impl Flags {
    pub fn are_given(&self) -> bool {
        self.hosts.are_given() || self.checkpoints.is_some()
    }
}

pub fn run(arguments: &Run) -> Result<(), Failure> {
    if arguments.report.is_some() {
        let message = "`--report` draws all the events, so it needs one process and no checkpoints";
        return Err(RunError::NotUnderstood(message.into()).into());
    }
    let mut cluster = arguments.cluster.hosts.join()?;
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
    let is_leader = cluster.process() == 0;
    let file = RulesFile::read(&arguments.rules, &arguments.inputs)?;
    let chunk_size = Some(flags.piece_size as usize);
    let own = Settings { chunk_size, ..run::settings(arguments.threads, &arguments.limit) };
    let mut terms = job_terms(arguments, &file);
    cluster.agree(&[cluster_terms(flags, &own), terms.clone()].concat())?;

    let is_pipe =
        |it: &PathBuf| it.as_os_str() == "-" || (it.exists() && !it.is_file() && !it.is_dir());
    let only_counts = arguments.count && flags.checkpoints.is_none();
    let (is_piped, only_counts) =
        cluster.announce(|| (arguments.inputs.iter().any(is_pipe), only_counts))?;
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
    let mut outline = outline.ok_or(RunError::NotUnderstood("there is no input".into()))?;
    outline.only_counts = only_counts;
    let program = compile(arguments, &file, &outline.schema, is_leader)?;
    let contents = content_terms(arguments, &program, inputs.as_ref().filter(|_| !is_piped))?;
    cluster.agree(&contents)?;
    terms.extend(contents);

    let checkpoints = flags.checkpoints.clone().map(|path| (path, flags.checkpoint_interval));
    let (format, inputs) = match (format, inputs) {
        (Some(format), Some(inputs)) => (format, inputs),
        (_, inputs) => {
            let share = Share { program: &program, settings: &own, outline, inputs, checkpoints };
            cluster.follow(share)?;
            // As process 0 does, since freeing thousands of rules takes a while.
            std::mem::forget(program);
            return Ok(());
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
    let checkpoints = if flags.checkpoints.is_some() { "given" } else { "not" };
    [flags.hosts.terms("run", settings.threads), vec![Term::shown("`--checkpoints`", checkpoints)]]
        .concat()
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
