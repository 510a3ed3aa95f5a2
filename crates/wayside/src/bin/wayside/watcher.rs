//! Follows a run as it reads: the progress bar, and the records that it leaves out.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use wayside_io::{Reject, RejectWriter};
use wayside_model::suggest::printable;
use wayside_runtime::{Observer, Phase, RunError};

use crate::arguments::Run;
use crate::destination::Destination;
use crate::terminal;

/// Work that is over sooner than this shows no bar.
const SHORT_WORK: Duration = Duration::from_millis(500);
/// A stream may never reach its summary, so it shows this many rejects as they come.
const SHOWN_LIVE: usize = 3;

pub struct Watcher {
    started: Instant,
    shows_progress: bool,
    phase: (Phase, Option<u64>),
    bar: Option<ProgressBar>,
    rejects: Option<Destination>,
    left_to_show: usize,
}

impl Watcher {
    pub fn of_progress(shows_progress: bool) -> Watcher {
        let (started, phase) = (Instant::now(), (Phase::Reading, None));
        Watcher { started, shows_progress, phase, bar: None, rejects: None, left_to_show: 0 }
    }

    pub fn new(rejects: Option<Destination>, is_stream: bool, arguments: &Run) -> Watcher {
        Watcher {
            rejects,
            // A strict run names its one reject as it fails.
            left_to_show: if is_stream && !arguments.strict { SHOWN_LIVE } else { 0 },
            ..Watcher::of_progress(!is_stream && !arguments.quiet)
        }
    }

    pub fn finish(mut self) -> Result<(), RunError> {
        self.clear_bar();
        self.rejects.map_or(Ok(()), Destination::commit)
    }

    fn clear_bar(&mut self) {
        self.bar.take().iter().for_each(ProgressBar::finish_and_clear);
    }
}

fn new_bar((phase, total): (Phase, Option<u64>)) -> ProgressBar {
    let template = match (phase, total) {
        (_, None) => "{msg} {spinner} {decimal_bytes}",
        (Phase::Matching, _) => "{msg} {wide_bar} {human_pos}/{human_len} events, {eta} left",
        _ => "{msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes}, {eta} left",
    };
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
    bar.with_message(if phase == Phase::Sorting { "sorting" } else { "matching" })
}

impl Observer for Watcher {
    fn begin(&mut self, phase: Phase, total: Option<u64>) -> Result<(), RunError> {
        self.clear_bar();
        self.phase = (phase, total);
        self.rejects
            .iter_mut()
            .filter(|_| phase != Phase::Matching)
            .try_for_each(Destination::clear)
    }

    fn progress(&mut self, done: u64) {
        if self.shows_progress && self.started.elapsed() > SHORT_WORK {
            self.bar.get_or_insert_with(|| new_bar(self.phase)).set_position(done);
        }
    }

    fn rejects(&mut self, input: &str, rejects: &[Reject]) -> Result<(), RunError> {
        for reject in rejects.iter().take(self.left_to_show) {
            self.left_to_show -= 1;
            let rest = if self.left_to_show == 0 {
                "\n  any more are only counted; `--rejects FILE` keeps them all"
            } else {
                ""
            };
            terminal::warning(&format!(
                "{}: line {}: {}{rest}",
                printable(input),
                reject.line,
                reject.reason
            ));
        }
        let Some(destination) = &mut self.rejects else { return Ok(()) };
        let mut lines = RejectWriter::new(Vec::new());
        let lines = rejects
            .iter()
            .try_for_each(|reject| lines.write(input, reject))
            .and_then(|()| lines.finish());
        destination.write(&lines.map_err(RunError::io("write the rejects"))?)
    }
}
