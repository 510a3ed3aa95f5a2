//! Rebuilds whole times from the parts that messages give. Times are milliseconds since 1970.
//!
//! A message with a time of receipt is placed by that alone. Any other is placed by the one before
//! it, so the clock must not let one wrong message put all that follow into another minute.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::message::Stamp;
use crate::read::counts::Note;

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// ETSI's time counts from 2004, leap seconds included, and a CAM gives it modulo a cycle.
const ITS_EPOCH: i64 = 1_072_915_200_000;
const CYCLE: i64 = 65_536;

/// The ends of the leap seconds since then, in seconds.
const LEAPS: [i64; 5] = [1_136_073_600, 1_230_768_000, 1_341_100_800, 1_435_708_800, 1_483_228_800];

/// How far a message may lie before the last one. A greater step, either way, is a jump.
const SLACK: i64 = 10_000;

const UNDATED: Note = Note {
    noun: "message",
    fate: "dated by receipt, for want of a whole time",
    advice: "a sender with no satellite fix does not know the time",
};
const MINUTE_ZERO: Note = Note {
    noun: "SPaT minute",
    fate: "0, far from the new year, and taken as missing",
    advice: "the minute was taken from the time of receipt",
};
const FAR_FROM_RECEIPT: Note = Note {
    noun: "message",
    fate: "stamped more than 10 s from the time of receipt",
    advice: "the sender's time was kept; check the clocks of sender and receiver",
};
const AFTER_JUMP: Note = Note {
    noun: "message",
    fate: "stamped more than 10 s from the one before",
    advice: "the stamps repeat about every minute, so whole minutes of silence may have been lost; \
             log each frame in hex after its time of receipt",
};

fn leaps_before(time: i64) -> i64 {
    LEAPS.iter().filter(|&&leap| leap * 1000 <= time).count() as i64 * 1000
}

pub fn of_its_time(its: i64) -> i64 {
    let rough = ITS_EPOCH + its;
    rough - leaps_before(rough - leaps_before(rough))
}

/// Seconds from `now` to a mark in tenths of a second in this hour or the next. A mark in the last
/// minute is one that has just passed.
pub fn seconds_to_mark(now: i64, mark: i64) -> Option<f64> {
    let ahead = (mark * 100 - now + MINUTE).rem_euclid(HOUR) - MINUTE;
    (mark < 36_000).then_some(ahead.max(0) as f64 / 1000.0)
}

/// The times that are `phase` past a multiple of `period`.
#[derive(Clone, Copy)]
struct Recurring {
    phase: i64,
    period: i64,
}

impl Recurring {
    fn first_from(self, start: i64) -> i64 {
        start + (self.phase - start).rem_euclid(self.period)
    }

    fn nearest(self, time: i64) -> i64 {
        self.first_from(time - self.period / 2)
    }

    fn close_to(self, time: i64) -> Option<i64> {
        Some(self.nearest(time)).filter(|it| (it - time).abs() <= SLACK / 2)
    }
}

/// The starts of this minute of the year, in the years around `time`.
fn minutes_around(time: i64, minute: i64) -> impl Iterator<Item = i64> {
    let start = |year: i16| {
        let new_year = Date::new(year, 1, 1).ok()?.at(0, 0, 0, 0);
        Some(Offset::UTC.to_timestamp(new_year).ok()?.as_millisecond())
    };
    let year = Timestamp::from_millisecond(time).map(|it| Offset::UTC.to_datetime(it).year());
    year.into_iter().flat_map(|year| year - 1..=year + 1).filter_map(move |year| {
        Some(start(year)? + minute * MINUTE).filter(|&it| Some(it) < start(year + 1))
    })
}

#[derive(Default)]
pub struct Clock {
    /// What the user says of the first message.
    start: Option<i64>,
    /// That of the last message.
    pub now: Option<i64>,
    /// The last step was no jump.
    is_steady: bool,
    /// Where a steady clock jumped from and to, until the jump has proved true.
    jump: Option<(i64, i64)>,
}

impl Clock {
    pub fn new(start: Option<i64>) -> Clock {
        Clock { start, ..Clock::default() }
    }

    /// The time of a message, and any doubt about it. `None` if there is nothing to go by.
    pub fn place(&mut self, stamp: Stamp, receipt: Option<i64>) -> Option<(i64, Option<Note>)> {
        let near = receipt.or(self.now).or(self.start)?;
        let (time, doubt) = match stamp {
            Stamp::Unknown => (near, Some(UNDATED)),
            Stamp::InMinute(phase) => self.pick(Recurring { phase, period: MINUTE }, near, receipt),
            Stamp::InCycle(its) => {
                let phase = ITS_EPOCH + its - leaps_before(near);
                self.pick(Recurring { phase, period: CYCLE }, near, receipt)
            }
            Stamp::InYear(minute, millisecond) => {
                // Nothing is received long before it is sent, but a log may be uploaded late.
                let starts = minutes_around(near, minute)
                    .filter(|&start| receipt.is_none() || start < near + 2 * DAY);
                let start = starts.min_by_key(|start| (start - near).abs());
                match (start.filter(|it| minute != 0 || (it - near).abs() < DAY), millisecond) {
                    (Some(start), Some(millisecond)) => (start + millisecond, None),
                    (Some(start), None) => (near.clamp(start, start + MINUTE - 1), Some(UNDATED)),
                    (None, _) => {
                        let (time, _) = self.place(Stamp::of_codes(None, millisecond), receipt)?;
                        return Some((time, Some(if minute == 0 { MINUTE_ZERO } else { UNDATED })));
                    }
                }
            }
        };
        self.follow(time);
        Some((time, doubt))
    }

    fn pick(&self, times: Recurring, near: i64, receipt: Option<i64>) -> (i64, Option<Note>) {
        let (time, doubt) = match (receipt, self.now) {
            (Some(_), _) => (times.nearest(near), FAR_FROM_RECEIPT),
            (None, None) => return (times.nearest(near), None),
            (None, Some(now)) => {
                let resumed = self.jump.and_then(|(from, _)| times.close_to(from));
                if let Some(time) = times.close_to(now).or(resumed) {
                    return (time, None);
                }
                (times.first_from(now - SLACK), AFTER_JUMP)
            }
        };
        (time, ((time - near).abs() > SLACK).then_some(doubt))
    }

    fn follow(&mut self, time: i64) {
        let Some(before) = self.now.replace(time) else { return };
        let is_jump = (time - before).abs() > SLACK;
        let is_back = self.jump.is_some_and(|(from, _)| (time - from).abs() <= SLACK / 2);
        self.jump = match self.jump {
            _ if is_back => None,
            None if is_jump && self.is_steady => Some((before, time)),
            jump => jump.filter(|(_, to)| (time - to).abs() <= SLACK / 2),
        };
        self.is_steady = !is_jump || is_back;
    }
}
