//! Joins the sentences of one receiver into fixes, and dates them.
//!
//! Invariant: a fix gives one event. It is held until the next begins, since more of its sentences
//! may come.

use wayside_model::time::{Duration, Time, TimeForm};
use wayside_model::time_text::time_to_string;

use super::line::Sentence;
use super::report::{Clock, Report};
use crate::read::feed::{Events, Fields, Record};

/// A time of day that goes back further than this is on the next day.
const LONGEST_STEP_BACK: Duration = Duration::HOUR;

const HALF_A_DAY: Duration = Duration(Duration::DAY.0 / 2);

/// The first time at or after `earliest` at which it is `clock` o'clock.
fn next_at(clock: Clock, earliest: Time) -> Time {
    earliest + Duration((clock.since_midnight.0 - earliest.0).rem_euclid(Duration::DAY.0))
}

pub fn nearest_at(clock: Clock, time: Time) -> Time {
    next_at(clock, time - HALF_A_DAY)
}

struct Fix {
    line: u64,
    text: String,
    clock: Clock,
    time: Option<Time>,
    /// The address and point of each sentence that told it.
    told: Vec<(String, [f64; 2])>,
    values: Fields,
    motion: Option<Fields>,
    is_sent: bool,
}

impl Fix {
    fn point_of(&self, address: &str) -> Option<[f64; 2]> {
        self.told.iter().find(|(it, _)| it == address).map(|(_, point)| *point)
    }

    /// A receiver that counts whole seconds may have several fixes in each.
    fn is_told_by(&self, address: &str, clock: Clock, point: [f64; 2]) -> bool {
        self.clock.is_about(clock) && self.point_of(address).is_none_or(|it| it == point)
    }

    fn sentences(&self) -> usize {
        self.told.len() + usize::from(self.motion.is_some())
    }
}

/// What the start of a log settles for all its receivers.
#[derive(Clone, Copy)]
pub struct Settled {
    pub form: TimeForm,
    /// About when the first fix was taken.
    pub start: Option<Time>,
    /// The log has dates of its own, which are better than a logger's.
    pub has_dates: bool,
    pub is_live: bool,
}

pub struct Receiver {
    id: String,
    settled: Settled,
    latest: Option<Time>,
    fix: Option<Fix>,
    /// VTG has no time. It is taken to lead its fix if it came before the first one.
    motion_leads: bool,
    motion: Option<Fields>,
    /// The most sentences that any fix has had, and how many fixes there have been.
    fullest: usize,
    fixes: u64,
}

impl Receiver {
    pub fn new(id: String, settled: Settled) -> Receiver {
        let latest = settled.start;
        Receiver {
            id,
            settled,
            latest,
            fix: None,
            motion_leads: false,
            motion: None,
            fullest: 0,
            fixes: 0,
        }
    }

    /// `logged` is when a logger says that it came.
    pub fn hear(
        &mut self,
        (sentence, report): (&Sentence, Report),
        logged: Option<Time>,
        line: Record,
        events: &mut Events,
    ) -> Result<(), String> {
        let address = sentence.address;
        match report {
            Report::Position { clock, day, point, values } => {
                let open = self.fix.as_ref().filter(|fix| fix.point_of(address).is_none());
                let logged_clock = logged.map(|time| Clock {
                    since_midnight: Duration(time.0.rem_euclid(Duration::DAY.0)),
                    has_fraction: true,
                });
                let clock = (clock.or(open.map(|fix| fix.clock)).or(logged_clock))
                    .ok_or("the position has no time")?;
                if !self.fix.as_ref().is_some_and(|fix| fix.is_told_by(address, clock, point)) {
                    self.begin_fix(clock, logged, line, events);
                }
                if let Some(fix) = self.fix.as_mut().filter(|it| it.point_of(address).is_none()) {
                    fix.told.push((address.into(), point));
                    fix.clock = if clock.has_fraction && !fix.clock.has_fraction {
                        clock
                    } else {
                        fix.clock
                    };
                    add_given(&mut fix.values, &values);
                }
                day.into_iter().for_each(|day| self.set_date(clock, day));
            }
            Report::Date { clock, day } => self.set_date(clock, day),
            Report::Motion(values) => {
                self.motion_leads |= self.fixes == 0;
                match &mut self.fix {
                    Some(fix) if !self.motion_leads => _ = fix.motion.get_or_insert(values),
                    _ => self.motion = Some(values),
                }
            }
            Report::Void if self.fix.as_ref().is_none_or(|it| it.point_of(address).is_some()) => {
                self.motion = None;
                self.send(events);
            }
            Report::Void | Report::Nothing => {}
        }
        // A stream need not wait for the next fix once it knows how many sentences make one.
        let is_whole = self.fix.as_ref().is_some_and(|fix| fix.sentences() >= self.fullest);
        if self.settled.is_live && self.fixes > 2 && is_whole {
            self.send(events);
        }
        Ok(())
    }

    fn begin_fix(&mut self, clock: Clock, logged: Option<Time>, line: Record, events: &mut Events) {
        self.send(events);
        self.fullest = self.fullest.max(self.fix.as_ref().map_or(0, Fix::sentences));
        let is_dated = self.settled.form == TimeForm::Calendar;
        let time = match (logged.filter(|_| is_dated && !self.settled.has_dates), self.latest) {
            (Some(logged), _) => Some(nearest_at(clock, logged)),
            (None, Some(latest)) if self.fixes == 0 => Some(nearest_at(clock, latest)),
            (None, Some(latest)) => Some(next_at(clock, latest - LONGEST_STEP_BACK)),
            (None, None) => (!is_dated).then_some(Time(clock.since_midnight.0)),
        };
        (self.latest, self.fixes) = (time, self.fixes + 1);
        self.fix = Some(Fix {
            line: line.line,
            text: line.text.into(),
            clock,
            time,
            told: Vec::new(),
            values: Fields::default(),
            motion: self.motion.take(),
            is_sent: false,
        });
    }

    fn set_date(&mut self, clock: Clock, day: Time) {
        if self.settled.form == TimeForm::Calendar {
            let time = day + clock.since_midnight;
            self.latest = Some(time);
            if let Some(fix) =
                self.fix.as_mut().filter(|it| it.time.is_none() || it.clock.is_about(clock))
            {
                fix.time = Some(nearest_at(fix.clock, time));
            }
        }
    }

    /// Gives the event of the fix that is held, unless it has been given.
    pub fn send(&mut self, events: &mut Events) {
        let Some(fix) = self.fix.as_mut().filter(|fix| !fix.is_sent) else { return };
        fix.is_sent = true;
        let record = Record { line: fix.line, text: &fix.text };
        let (Some(time), Some((_, [lon, lat]))) = (fix.time, fix.told.first()) else {
            return events.skip(record, "no date has come yet; give one with `--received`".into());
        };
        let mut fields = Fields::default();
        fields.set("id", &self.id).set("lon", lon).set("lat", lat);
        fields.set("time", time_to_string(nearest_at(fix.clock, time), self.settled.form));
        [&fix.values].into_iter().chain(&fix.motion).for_each(|it| add_given(&mut fields, it));
        events.add(record, &fields);
    }
}

/// What one sentence leaves empty, another may give.
fn add_given(fields: &mut Fields, values: &Fields) {
    for (name, value) in values.iter().filter(|(_, value)| !value.is_empty()) {
        fields.set(name, value);
    }
}
