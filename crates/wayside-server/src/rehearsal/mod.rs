//! Times a stream's stages, first in turn and then together, in a data folder that is thrown away.

mod together;

use std::path::Path;
use std::time::Instant;

use wayside_lang::program::Program;
use wayside_model::time::{Duration, Time};
use wayside_runtime::live::{Clock, Delivery, LiveStream, Subscription, Timing, Work};
use wayside_runtime::{RunError, Sample};

use crate::folder::DataFolder;
use crate::settings::Streams;
use crate::store::{Rights, Store, StoredSubscription, Version};
use crate::stream::StreamSettings;
use crate::times::now;

/// A busy stream logs all the bodies that wait with one sync.
const BODIES_AT_ONCE: usize = 4;
/// It goes on for the first of these, and for the second if the sample is not through by then.
const SECONDS: (f64, f64) = (1.5, 20.0);
const SYNCS: i64 = 15;
/// The stages together get the bodies that would take them this long in turn, but only so many bytes.
const TOGETHER: (f64, usize) = (6.0, 192 << 20);

/// Times are in seconds.
pub struct Rehearsal {
    pub events: u64,
    pub matches: u64,
    /// In all, but for the fixed time of syncs: reading bodies, the log and the net, storing matches.
    pub stages: [f64; 3],
    /// The events a second of all three at once. None if the sample cannot be played long enough.
    pub together: Option<f64>,
    pub cores: usize,
    /// For a commit with nothing in it.
    pub sync: f64,
    /// The most bodies that one sync can serve.
    pub queue: usize,
}

#[derive(Default)]
struct Tally {
    events: u64,
    matches: u64,
    stages: [Stopwatch; 3],
}

#[derive(Default)]
struct Stopwatch {
    passed: f64,
    busy: f64,
    syncs: u32,
}

pub struct Script<'a> {
    pub source: &'a str,
    pub program: &'a Program,
    /// Where its zones and tables are.
    pub beside: &'a Path,
    pub sample: &'a Sample,
    pub body_events: usize,
    /// On the disk that is to be measured.
    pub scratch: &'a Path,
}

struct Bench {
    live: LiveStream,
    store: Store,
    stream: u64,
}

/// The seconds that this thread has run, where the system says.
fn thread_time() -> Option<f64> {
    let figures = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
    let nanos: u64 = figures.split(' ').next()?.parse().ok()?;
    (nanos > 0).then_some(nanos as f64 / 1e9)
}

impl Stopwatch {
    fn time<T>(&mut self, syncs: u32, work: impl FnOnce() -> T) -> T {
        let (ran, began, result) = (thread_time(), Instant::now(), work());
        let passed = began.elapsed().as_secs_f64();
        self.passed += passed;
        self.busy += thread_time().zip(ran).map_or(passed, |(now, then)| now - then);
        self.syncs += syncs;
        result
    }

    fn without_syncs(&self, sync: f64) -> f64 {
        (self.passed - sync * f64::from(self.syncs)).max(self.busy.min(self.passed))
    }
}

impl Bench {
    fn set_up(script: &Script<'_>, folder: &DataFolder) -> Result<Bench, RunError> {
        let store = Store::open(&folder.database())?;
        let owner = store.put_user("rehearsal", &Rights::all(), "")?.number;
        let stream = store.put_stream("rehearsal", &StreamSettings::default())?;
        let uploads =
            Vec::from_iter(script.program.files.iter().map(|it| (it.clone(), it.clone())));
        let text = Version { made: now(), source: script.source.into(), uploads };
        let (number, version, rules) = (1, 1, script.program.rules.len() as u64);
        let (name, is_paused, stopped) = (stream.name.clone(), false, None);
        let stored = StoredSubscription {
            number,
            owner,
            stream: stream.name,
            name,
            is_paused,
            stopped,
            version,
            rules,
        };
        store.put_subscription(&stored, &text)?;

        let (clock, lateness, future) = (Clock::Recorded, Duration::ZERO, Duration::FOREVER);
        let timing = Timing { clock, lateness, future, ..Timing::default() };
        let live = LiveStream::open(
            &folder.stream(stream.number)?,
            script.beside,
            timing,
            Time::MIN,
            now(),
        )?;
        let mut bench = Bench { live, store, stream: stream.number };
        let draft = Subscription { number, version, source: text.source, uploads: text.uploads };
        let compiled =
            draft.compile(script.beside, Some(script.sample.form)).map_err(|errors| {
                let why = errors.iter().find(|it| it.is_error).map_or("", |it| &it.message);
                RunError::NotUnderstood(format!("a server would refuse these rules: {why}"))
            })?;
        bench.take(vec![Work::Put(compiled)], &mut Tally::default())?;
        Ok(bench)
    }

    fn take(&mut self, work: Vec<Work>, times: &mut Tally) -> Result<(), RunError> {
        for receipt in times.stages[1].time(1, || self.live.commit(work, now()))? {
            times.events += receipt.map_err(RunError::NotUnderstood)?.accepted;
        }
        if let Some(fired) = times.stages[1].time(0, || self.live.fire(now()))? {
            times.matches += fired.matches.len() as u64;
            times.stages[2].time(1, || {
                self.store.add_matches(self.stream, &fired, now()).map(|_| drop(fired))
            })?;
        }
        Ok(())
    }

    fn median_sync(&mut self) -> Result<f64, RunError> {
        let mut times = Vec::new();
        for _ in 0..SYNCS {
            let (seal, began) = (self.live.status().seal + Duration(1), Instant::now());
            self.live.commit(vec![Work::Advance(seal)], now())?;
            times.push(began.elapsed().as_secs_f64());
        }
        times.sort_by(f64::total_cmp);
        Ok(times[times.len() / 2])
    }
}

pub fn rehearse(script: &Script<'_>) -> Result<Rehearsal, RunError> {
    let made = tempfile::TempDir::with_prefix_in("wayside-capacity-", script.scratch);
    let scratch = made.map_err(RunError::io("make a folder to measure in"))?;
    let folder = DataFolder::open(scratch.path())?;
    let mut bench = Bench::set_up(script, &folder)?;
    let (options, mut bodies) =
        (script.sample.options(), script.sample.bodies(script.body_events).peekable());
    let (mut times, mut is_warm, began) = (Tally::default(), false, Instant::now());
    while bodies.peek().is_some() {
        let mut work = Vec::new();
        for body in bodies.by_ref().take(BODIES_AT_ONCE) {
            work.push(Work::Events(times.stages[0].time(0, || Delivery::read(body, &options))?));
        }
        bench.take(work, &mut times)?;
        // The first events that are sealed build the net and its indexes.
        let is_first = !is_warm && bench.live.status().waiting < times.events as usize;
        let (seconds, is_through) =
            (began.elapsed().as_secs_f64(), times.events as usize >= script.sample.events());
        if is_first && bodies.peek().is_some() {
            (times, is_warm) = (Tally::default(), true);
        } else if seconds > if is_through { SECONDS.0 } else { SECONDS.1 } {
            break;
        }
    }
    let (Tally { events, matches, stages }, queue) = (times, Streams::default().queue.get().into());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let in_turn = events as f64 / stages.iter().map(|it| it.passed).sum::<f64>();
    let (wanted, mut bytes) = ((TOGETHER.0 * in_turn) as usize / script.body_events, 0);
    let rest =
        Vec::from_iter(bodies.by_ref().take(wanted.max(BODIES_AT_ONCE)).take_while(|body| {
            bytes += body.len();
            bytes <= TOGETHER.1
        }));
    let together = (bodies.peek().is_some() && !rest.is_empty())
        .then(|| bench.together(rest, &options, queue));
    let (together, sync) = (together.transpose()?, bench.median_sync()?);
    let stages = stages.map(|it| it.without_syncs(sync));
    Ok(Rehearsal { events, matches, stages, together, cores, sync, queue })
}
