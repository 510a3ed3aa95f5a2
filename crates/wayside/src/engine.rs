//! Rules at work on one stream of events.

use std::time::SystemTime;

use wayside_engine::{Ensemble, Epoch, Plan};
use wayside_model::batch::Batch;
use wayside_model::suggest::quote;
use wayside_model::time::Duration;
use wayside_runtime::{Sequencer, counted, engine_warnings};

use crate::time::from_system;
use crate::{Error, ErrorKind, Event, Match, Options, Rules, Warning};

/// Events are matched in batches of this many, or when matches are asked for.
const BATCH_ROWS: usize = 4096;

/// Runs rules over one stream of events, on the caller's thread. It never reads the clock.
///
/// A match is ready once time has moved past its [`Match::at`]: by a later event, by
/// [`Engine::advance_to`] or by [`Engine::finish`].
pub struct Engine {
    rules: Rules,
    pushed: Batch,
    sequencer: Sequencer,
    shards: Ensemble,
    ready: Vec<Match>,
    bad_positions: u64,
    is_finished: bool,
}

impl Engine {
    /// For events that come in the order of their times.
    pub fn new(rules: &Rules) -> Engine {
        Engine::start(rules, &Options::default())
    }

    /// Fails if an option is out of range.
    pub fn with_options(rules: &Rules, options: Options) -> Result<Engine, Error> {
        if options.max_speed > 0.0 {
            Ok(Engine::start(rules, &options))
        } else {
            Err(Error::new(ErrorKind::InvalidOption, "`max_speed` must be more than 0"))
        }
    }

    fn start(rules: &Rules, &Options { lateness, max_speed }: &Options) -> Engine {
        let plan = Plan::new(
            &rules.0.program,
            wayside_engine::Options { max_speed, ..Default::default() },
        );
        Engine {
            rules: rules.clone(),
            pushed: Batch::new(plan.layout()),
            sequencer: Sequencer::new(Duration::from_seconds(lateness.as_secs_f64())),
            shards: Ensemble::new(plan, 1),
            ready: Vec::new(),
            bad_positions: 0,
            is_finished: false,
        }
    }

    /// Adds an event. After an error the event is left out, and the engine carries on.
    pub fn push(&mut self, event: Event) -> Result<(), Error> {
        if self.is_finished {
            return Err(Error::new(
                ErrorKind::Finished,
                "cannot use this event: the input has ended",
            ));
        }
        let (event, lost_position) =
            event.checked(&self.rules.0.program.schema).map_err(|why| {
                Error::new(ErrorKind::InvalidEvent, format!("cannot use this event: {why}"))
            })?;
        self.sequencer.judge(event.stamp.end).map_err(|behind| {
            Error::new(
                ErrorKind::LateEvent,
                format!("an event of {} is late by {behind}", quote(&event.id)),
            )
        })?;
        self.bad_positions += u64::from(lost_position);
        self.pushed.push_event(&event);
        if self.pushed.len() >= BATCH_ROWS {
            self.run(Sequencer::release);
        }
        Ok(())
    }

    /// Promises that no more events end before `time`, so that deadlines fire on an idle feed.
    pub fn advance_to(&mut self, time: SystemTime) {
        self.sequencer.advance_to(from_system(time));
    }

    /// The matches that have become ready, in order.
    pub fn take_matches(&mut self) -> Vec<Match> {
        self.run(Sequencer::release);
        std::mem::take(&mut self.ready)
    }

    /// Ends the input, which closes open episodes and groups, and gives the remaining matches.
    ///
    /// After it, [`Engine::warnings`] is complete and events are refused.
    pub fn finish(&mut self) -> Vec<Match> {
        self.run(Sequencer::finish);
        self.is_finished = true;
        std::mem::take(&mut self.ready)
    }

    /// What has been cleaned or dropped so far, and the names that no event has had yet.
    pub fn warnings(&mut self) -> Vec<Warning> {
        self.run(Sequencer::release);
        let plain = |message| Warning { message, position: None };
        let noticed =
            engine_warnings(&self.rules.0.program, &self.shards.stats()).into_iter().map(|it| {
                match it {
                    wayside_runtime::Warning::Plain(text) => {
                        plain(text.replace("`--max-speed`", "`max_speed`"))
                    }
                    wayside_runtime::Warning::Placed(diagnostic) => self.rules.warning(&diagnostic),
                }
            });
        let positions = counted(self.bad_positions, "position was", "positions were");
        let positions = (self.bad_positions > 0)
            .then(|| format!("{positions} 0, 0 or out of range, and taken as missing"));
        positions.into_iter().map(plain).chain(noticed).collect()
    }

    fn run(&mut self, cut: impl FnOnce(&mut Sequencer) -> Option<Epoch>) {
        if self.is_finished {
            return;
        }
        if !self.pushed.is_empty() {
            let empty = Batch::new(self.pushed.layout.clone());
            self.sequencer.add(std::mem::replace(&mut self.pushed, empty), &[]);
        }
        let found = cut(&mut self.sequencer).map_or(Vec::new(), |epoch| self.shards.run(&epoch));
        self.ready.extend(found.into_iter().map(|found| Match::new(found, self.rules.clone())));
    }
}
