//! Decides, by the clock, which events are on time and how far time is sealed.

use std::collections::{HashSet, VecDeque};

use serde::{Deserialize, Serialize};
use wayside_model::schema::PlaceForm;
use wayside_model::time::{Duration, Time, TimeForm};

use super::delivery::{Delivery, Receipt, Verdict};
use super::entry::{Entry, Events, Form, Past};
use crate::inputs::{place_words, time_words};

/// So many deliveries are known when they come again. An older one is late or an exact repeat.
const REMEMBERED: usize = 4096;
/// Every sender with a backlog is taken to deliver at least this often.
const ROUND: Duration = Duration::SECOND;

/// Longer than a source that works takes between two looks, so that it delays no alert.
const LEEWAY: Duration = Duration(250);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// Time follows the wall clock, whether events come or not.
    Live,
    /// Time follows the newest event.
    Recorded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub clock: Clock,
    pub lateness: Duration,
    /// How far ahead of the wall clock an event may be.
    pub future: Duration,
    /// The longest that time waits for a backlog after a restart.
    pub catch_up: Duration,
}

impl Default for Timing {
    fn default() -> Timing {
        let (lateness, catch_up) = (Duration(2_000), Duration(30_000));
        Timing { clock: Clock::Live, lateness, future: Duration::MINUTE, catch_up }
    }
}

/// The digests of the latest deliveries. It is stored in checkpoints, as a list.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "VecDeque<u64>", into = "VecDeque<u64>")]
pub struct Recent {
    order: VecDeque<u64>,
    set: HashSet<u64>,
}

impl From<VecDeque<u64>> for Recent {
    fn from(order: VecDeque<u64>) -> Recent {
        Recent { set: order.iter().copied().collect(), order }
    }
}

impl From<Recent> for VecDeque<u64> {
    fn from(recent: Recent) -> VecDeque<u64> {
        recent.order
    }
}

impl Recent {
    pub fn has(&self, digest: u64) -> bool {
        self.set.contains(&digest)
    }

    pub fn note(&mut self, entry: &Entry) {
        if let Entry::Events(Events { digest: Some(digest), .. }) = entry {
            self.order.extend(self.set.insert(*digest).then_some(digest));
            for old in self.order.drain(..self.order.len().saturating_sub(REMEMBERED)) {
                self.set.remove(&old);
            }
        }
    }
}

/// Jumping to now after a restart would make the backlog late, and report a lost signal for the
/// whole fleet. So time follows the sender that is furthest behind.
#[derive(Clone, Copy)]
struct CatchUp {
    until: Time,
    /// When this round began, and the least that a delivery in it has reached.
    round: Option<(Time, Time)>,
    reached: Time,
}

#[derive(Clone, Copy)]
pub struct Judge {
    pub timing: Timing,
    pub past: Past,
    pub last_arrival: Option<Time>,
    /// By the wall clock, until when the slowest source has delivered all that it had.
    pub heard: Option<Time>,
    catch_up: Option<CatchUp>,
}

impl Judge {
    pub fn new(timing: Timing, past: Past, now: Time) -> Judge {
        let mut judge = Judge { timing, last_arrival: None, heard: None, catch_up: None, past };
        judge.begin_catch_up(now);
        judge
    }

    /// One that is under way keeps its deadline, so that a source that flaps cannot stop time.
    pub fn begin_catch_up(&mut self, now: Time) {
        let until = self.catch_up.map_or(now + self.timing.catch_up, |it| it.until);
        self.catch_up = self.past.form.map(|_| CatchUp { until, round: None, reached: Time::MIN });
    }

    pub fn is_catching_up(&self) -> bool {
        self.timing.clock == Clock::Live && self.catch_up.is_some()
    }

    /// The seal that is due, if it is later than the last.
    pub fn next_seal(&mut self, now: Time) -> Option<Time> {
        let front = match self.timing.clock {
            Clock::Recorded => self.past.newest,
            Clock::Live => self.reached(now).min(self.vouched(now)),
        };
        Some((front - self.timing.lateness).just_before()).filter(|&seal| seal > self.past.seal)
    }

    /// Time runs only a little ahead of a source that may have more to tell.
    fn vouched(&self, now: Time) -> Time {
        self.heard.map_or(now, |it| now.min(it + LEEWAY.min(Duration(self.timing.lateness.0 / 2))))
    }

    fn reached(&mut self, now: Time) -> Time {
        self.catch_up.take_if(|it| now >= it.until);
        let Some(catch_up) = &mut self.catch_up else { return now };
        if let Some((began, least)) = catch_up.round.take_if(|it| now - it.0 >= ROUND) {
            catch_up.reached = least;
            if least >= began - self.timing.lateness {
                self.catch_up = None;
                return now;
            }
        }
        catch_up.reached
    }

    /// Why time cannot be kept so on this stream.
    pub fn check(timing: Timing, form: Option<Form>) -> Result<(), String> {
        match form.map(|it| it.time).filter(|&it| it != TimeForm::Calendar) {
            Some(time) if timing.clock == Clock::Live => Err(format!(
                "a live clock needs dates or epoch times, and these are {}; use a recorded clock",
                time_words(time)
            )),
            _ => Ok(()),
        }
    }

    fn check_form(&self, form: Form) -> Result<(), String> {
        let differ =
            |theirs, ours| Err(format!("these events have {theirs}, but the stream has {ours}"));
        match self.past.form {
            None => Judge::check(self.timing, Some(form)),
            Some(ours) if ours.time != form.time => {
                differ(time_words(form.time), time_words(ours.time))
            }
            Some(ours) if ours.place != form.place && form.place != PlaceForm::Nowhere => {
                differ(place_words(form.place), place_words(ours.place))
            }
            Some(ours) if form.intervals && !ours.intervals => differ("intervals", "instants"),
            Some(_) => Ok(()),
        }
    }

    /// Gives what must be logged, which it has not yet noted.
    pub fn judge(
        &mut self,
        delivery: Delivery,
        is_repeat: bool,
        now: Time,
    ) -> Result<(Vec<Entry>, Receipt), String> {
        let Delivery { form, digest, rows, origins, mut set_aside } = delivery;
        if rows.len() == 0 {
            return Ok((Vec::new(), Receipt { set_aside, ..Receipt::default() }));
        }
        self.check_form(form)?;
        self.last_arrival = Some(now);
        if is_repeat {
            return Ok((Vec::new(), Receipt { is_repeat: true, ..Receipt::default() }));
        }
        let horizon =
            if form.time == TimeForm::Calendar { now + self.timing.future } else { Time::MAX };
        let after = |time: Time| rows.ends.partition_point(|&end| end <= time);
        let on_time = after(self.past.seal)..after(horizon.max(self.past.seal));
        for (row, end) in rows.ends[..on_time.start].iter().enumerate() {
            let reason = format!("it is late by {}", self.past.seal - end.just_before());
            set_aside.push(origins.set_aside(row, Verdict::Late, reason));
        }
        for (row, &end) in rows.ends.iter().enumerate().skip(on_time.end) {
            let reason = format!("it is {} ahead of the server's clock", end - now);
            set_aside.push(origins.set_aside(row, Verdict::Future, reason));
        }
        set_aside.sort_by_key(|it| it.line);
        let (accepted, lacks_records) = (on_time.len() as u64, rows.annexed.is_some());
        let receipt = Receipt { accepted, set_aside, lacks_records, ..Receipt::default() };
        let digest = (on_time.end == rows.len()).then_some(digest);
        let events = Events { digest, rows: rows.into(), on_time };
        if let Some((catch_up, newest)) = self.catch_up.as_mut().zip(events.newest()) {
            let round = catch_up.round.get_or_insert((now, Time::MAX));
            round.1 = round.1.min(newest);
        }
        let form = self.past.form.is_none().then_some(Entry::Form(form));
        Ok((form.into_iter().chain([Entry::Events(events)]).collect(), receipt))
    }
}
