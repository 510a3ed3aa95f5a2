//! One run of a program over its inputs.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use wayside_engine::{Epoch, Options, Plan, Stats};
use wayside_io::{ReadCounts, Reject};
use wayside_lang::program::Program;
use wayside_model::matches::Match;
use wayside_model::suggest::printable;
use wayside_model::time::Duration;

use crate::feed::{InTurn, Live};
use crate::intake::{Intake, Lateness, Order, WAIT_FOR_THEM};
use crate::pool::drive;
use crate::sort::Sorter;
use crate::warnings::{Warning, counted, engine_warnings, first_and_others, grouped};
use crate::{Inputs, RunError, Sequencer};

#[derive(Clone, Debug)]
pub struct Settings {
    /// From 1 to [`wayside_model::hash::KEY_GROUPS`].
    pub threads: usize,
    pub lateness: Duration,
    pub is_strict: bool,
    pub engine: Options,
    /// In bytes.
    pub sort_memory: usize,
    pub chunk_size: Option<usize>,
    /// Once it is set, a stream is left unfinished: only what is already certain is matched.
    pub stop: Arc<AtomicBool>,
}

impl Default for Settings {
    fn default() -> Settings {
        let (lateness, engine) = (Duration::ZERO, Options::default());
        Settings {
            threads: 1,
            lateness,
            is_strict: false,
            engine,
            sort_memory: 64 << 20,
            chunk_size: None,
            stop: Arc::default(),
        }
    }
}

/// Unless the input is a stream, it must hold back what it gets until the run has succeeded.
pub trait MatchSink: Send {
    fn write(&mut self, matches: &[&Match]) -> Result<(), RunError>;

    /// Shows it events, in order, before the matches that they complete.
    fn pass(&mut self, _epoch: &Epoch) {}

    /// Drops all that it has got, because the run starts again.
    fn restart(&mut self) -> Result<(), RunError>;

    fn needs_order(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Reading and matching at once. Progress is in bytes.
    Reading,
    /// In bytes.
    Sorting,
    /// After a sort. In events.
    Matching,
}

pub trait Observer: Send {
    /// A phase other than `Matching` starts from the first record, so rejects come again.
    fn begin(&mut self, phase: Phase, total: Option<u64>) -> Result<(), RunError>;
    fn progress(&mut self, done: u64);
    fn rejects(&mut self, input: &str, rejects: &[Reject]) -> Result<(), RunError>;
}

#[derive(Debug)]
pub struct Summary {
    pub stats: Stats,
    /// Of all the inputs together.
    pub counts: ReadCounts,
    pub was_sorted: bool,
    pub warnings: Vec<Warning>,
    /// The plan, which a process that is about to end need not spend time on freeing.
    pub spent: Box<dyn Any + Send>,
}

pub fn run(
    program: &Program,
    inputs: Inputs,
    settings: &Settings,
    sink: &mut dyn MatchSink,
    observer: &mut dyn Observer,
) -> Result<Summary, RunError> {
    let summary = run_whatever_the_speeds(program, inputs, settings, sink, observer)?;
    summary.stats.speed_doubt().map_or(Ok(summary), |doubt| Err(RunError::SpeedUnit(doubt)))
}

pub(crate) fn run_whatever_the_speeds(
    program: &Program,
    mut inputs: Inputs,
    settings: &Settings,
    sink: &mut dyn MatchSink,
    observer: &mut dyn Observer,
) -> Result<Summary, RunError> {
    let checks_speed_unit = inputs.speed_unit_is_assumed;
    let plan = Plan::new(program, Options { checks_speed_unit, ..settings.engine });
    let (names, threads, size) = (inputs.names.clone(), settings.threads, inputs.size);
    let no_counts = vec![ReadCounts::default(); names.len()];
    let in_order = || Order::Assumed(Sequencer::new(Duration::ZERO));
    let mut intake = Intake {
        names: &names,
        observer,
        is_strict: settings.is_strict,
        order: in_order(),
        counts: no_counts.clone(),
        late: Lateness::default(),
        done: 0,
        was_stopped: false,
    };
    let read_in_turn = |inputs: &mut Inputs, intake: &mut Intake, sink: &mut dyn MatchSink| {
        let mut feed = InTurn::new(inputs, plan.layout(), settings.chunk_size);
        drive(&plan, threads, false, &mut feed, intake, sink)
    };
    intake.observer.begin(Phase::Reading, size)?;
    let mut result = if inputs.is_stream() {
        intake.order = Order::Stream(Sequencer::new(settings.lateness));
        let (chunker, decoder) = inputs.start(0, &plan.layout())?;
        drive(
            &plan,
            threads,
            checks_speed_unit,
            &mut Live::new(chunker, decoder, settings.stop.clone())?,
            &mut intake,
            sink,
        )
    } else if size.is_some() {
        read_in_turn(&mut inputs, &mut intake, sink)
    } else {
        // A pipe cannot be read twice.
        Err(RunError::OutOfOrder)
    };
    let was_sorted = matches!(result, Err(RunError::OutOfOrder));
    if was_sorted {
        sink.restart()?;
        intake.observer.begin(Phase::Sorting, size)?;
        (intake.order, intake.counts, intake.done) =
            (Order::Sorting(Sorter::new(settings.sort_memory)), no_counts, 0);
        read_in_turn(&mut inputs, &mut intake, sink)?;
        if let Order::Sorting(sorter) = std::mem::replace(&mut intake.order, in_order()) {
            intake
                .observer
                .begin(Phase::Matching, Some(intake.counts.iter().map(ReadCounts::events).sum()))?;
            intake.done = 0;
            result = drive(&plan, threads, false, &mut sorter.finish()?, &mut intake, sink);
        }
    }
    Ok(summary(program, &intake, result?, was_sorted, plan))
}

pub(crate) fn summary(
    program: &Program,
    intake: &Intake<'_>,
    stats: Stats,
    was_sorted: bool,
    plan: Arc<Plan>,
) -> Summary {
    let mut warnings = intake_warnings(intake);
    warnings.extend(engine_warnings(program, &stats));
    Summary { stats, counts: total(&intake.counts), was_sorted, warnings, spent: Box::new(plan) }
}

fn total<'a>(counts: impl IntoIterator<Item = &'a ReadCounts>) -> ReadCounts {
    let mut total = ReadCounts::default();
    counts.into_iter().for_each(|counts| total.merge(counts));
    total
}

fn reading_warnings(intake: &Intake<'_>) -> Vec<String> {
    let of = |name: String, counts: &ReadCounts| {
        counts.warnings().into_iter().map(move |text| format!("{name}: {text}"))
    };
    let inputs = intake.names.iter().zip(&intake.counts);
    let (single, others) =
        first_and_others(inputs.filter(|it| !it.1.warnings().is_empty()).collect());
    let (first_skipped, first_garbled) = Default::default();
    let together =
        ReadCounts { first_skipped, first_garbled, ..total(others.iter().map(|it| it.1)) };
    let single = single.into_iter().flat_map(|(name, counts)| of(printable(name), counts));
    single.chain(of(format!("{} other inputs", grouped(others.len() as u64)), &together)).collect()
}

fn intake_warnings(intake: &Intake<'_>) -> Vec<Warning> {
    let Lateness { events, worst } = intake.late;
    let late = (events > 0).then(|| {
        format!(
            "{} late, by up to {worst}, and left out\n  {WAIT_FOR_THEM}",
            counted(events, "event was", "events were")
        )
    });
    let stopped = intake.was_stopped.then(|| {
        "stopped before the end of the input, so only what was already certain is matched\n  \
         open episodes and groups are not closed, and the newest events still waited for their instant to end"
            .to_string()
    });
    reading_warnings(intake).into_iter().chain(late).chain(stopped).map(Warning::Plain).collect()
}
