//! NMEA 0183, as GPS receivers write it.
//!
//! `line` finds sentences, `report` reads each, and `receiver` joins those of one fix.

mod line;
mod receiver;
mod report;

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use wayside_model::time::{Duration, Time, TimeForm};

use self::line::{Line, Sentence};
use self::receiver::{Receiver, Settled, nearest_at};
use self::report::{Clock, KINDS, Report};
use super::{outline, stem};
use crate::ReadError;
use crate::read::counts::Note;
use crate::read::encoding::peek;
use crate::read::feed::{Events, LineReader, Record, of_lines};
use crate::read::input::Pace;
use crate::read::options::ReadOptions;
use crate::read::recognise::{Found, Opened};

/// How many lines tell the format.
const TELLING_LINES: usize = 20;

/// How far a date is looked for in a file, and on a stream.
const SURVEYED: usize = 1 << 20;
const SURVEYED_LIVE: usize = 64 << 10;

/// A stream that has given this many times of day and no date has none.
const UNDATED_FIXES: usize = 3;

/// `docs/feeds.md` states it.
const MOST_RECEIVERS: usize = 100_000;

const NOT_READ: Note = Note {
    noun: "sentence",
    fate: "of a type that is not read",
    advice: "fixes come from RMC, GGA, GNS and GLL, with VTG and ZDA",
};

const AIS: Note = Note {
    noun: "sentence",
    fate: "AIS, which is not read",
    advice: "decode AIS to a table first",
};

const VOID: Note = Note {
    noun: "sentence",
    fate: "void, and left out",
    advice: "the receiver had no fix at the time",
};

const LATE_DATE: Note = Note {
    noun: "date",
    fate: "not used, since the log began with only times of day",
    advice: "give the date of its start with `--received`",
};

/// A table with a column of sentences has a header, or quotes them.
pub fn is_log(head: &str) -> bool {
    let lines = head.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    let lines: Vec<&str> = lines.take(TELLING_LINES).collect();
    let prefix =
        |text| Line::of(text).map(|it| it.prefix).filter(|it| !it.contains(['"', '{', '<']));
    let prefixes: Vec<&str> = lines.iter().copied().filter_map(prefix).collect();
    let Some(&first) = lines.first() else { return false };
    // A serial port is usually opened in the middle of a sentence.
    let is_tail = first.rsplit_once('*').is_some_and(|(body, sum)| {
        let is_usual =
            |it: u8| it.is_ascii_uppercase() || it.is_ascii_digit() || b",.-".contains(&it);
        sum.len() == 2 && u8::from_str_radix(sum, 16).is_ok() && body.bytes().all(is_usual)
    });
    let may_be_header =
        !is_tail && prefix(first).is_none() && first.contains([',', ';', '\t', '|']);
    let count = prefixes.iter().filter(|it| !may_be_header || it.is_empty()).count();
    (count + usize::from(is_tail && prefix(first).is_none())) * 2
        > lines.len() - usize::from(count > 0)
}

/// What the start of a log shows.
#[derive(Default)]
struct Survey {
    first_clock: Option<Clock>,
    clocks: usize,
    date: Option<Time>,
    logged: Option<Time>,
    /// A date will come once there is a fix.
    has_void_rmc: bool,
    has_ais: bool,
    has_own: bool,
}

impl Survey {
    fn of(head: &[u8], zone: &TimeZone) -> Survey {
        let (mut survey, mut last) = (Survey::default(), None);
        for line in crate::read::encoding::lossy(head).lines().filter_map(Line::of) {
            for sentence in line.sentences().filter(Sentence::is_sound) {
                survey.has_ais |= is_ais(&sentence);
                let Some(fewest) = fewest_fields(&sentence) else { continue };
                survey.has_own = true;
                match Report::of(&sentence, fewest) {
                    Ok(Report::Position { clock, day, .. }) => {
                        survey.logged = survey.logged.or_else(|| line.logged(zone).time);
                        survey.first_clock = survey.first_clock.or(clock);
                        let time = clock.map(|it| it.since_midnight);
                        survey.clocks += usize::from(time.is_none() || last != time);
                        last = time;
                        survey.date = day.zip(time).map(|(day, time)| day + time).or(survey.date);
                    }
                    Ok(Report::Date { clock, day }) => {
                        survey.date = Some(day + clock.since_midnight)
                    }
                    Ok(Report::Void) => survey.has_void_rmc |= sentence.kind() == "RMC",
                    _ => {}
                }
                if survey.is_dated() {
                    return survey;
                }
            }
        }
        survey
    }

    fn is_dated(&self) -> bool {
        self.date.is_some() && self.clocks > 0
    }

    fn settle(&self, received: Option<Time>, is_live: bool) -> Settled {
        // A date alone names the day of the first fix.
        let received = received.map(|time| match self.first_clock {
            Some(clock) if time.0 % Duration::DAY.0 == 0 => time + clock.since_midnight,
            Some(clock) => nearest_at(clock, time),
            None => time,
        });
        let start = self.date.or(received).or(self.logged);
        let is_dated = start.is_some() || (self.has_void_rmc && self.clocks == 0);
        let form = if is_dated { TimeForm::Calendar } else { TimeForm::Clock };
        Settled { form, start, has_dates: self.date.or(received).is_some(), is_live }
    }
}

fn is_ais(sentence: &Sentence) -> bool {
    matches!(sentence.kind(), "VDM" | "VDO")
}

/// `None` for a type that is not read.
fn fewest_fields(sentence: &Sentence) -> Option<usize> {
    KINDS.iter().find(|(kind, _)| *kind == sentence.kind()).map(|(_, fewest)| *fewest)
}

pub fn open(mut input: Opened, options: &ReadOptions) -> Result<Found, ReadError> {
    let (zone, is_live) = (options.zone(), input.pace == Pace::Live);
    let is_enough = |head: &[u8]| match is_live {
        true if head.len() < SURVEYED_LIVE => {
            let survey = Survey::of(head, &zone);
            survey.is_dated() || survey.clocks >= UNDATED_FIXES
        }
        _ => is_live || head.len() >= SURVEYED,
    };
    let head;
    (head, input.reader) =
        peek(input.reader, is_enough).map_err(|it| ReadError::io(&input.name, it))?;
    let survey = Survey::of(&head, &zone);
    if survey.has_ais && !survey.has_own {
        let message = "it is AIS in NMEA sentences such as `!AIVDM`, which are not read; decode it to a table first";
        return Err(ReadError::not_understood(&input.name, message));
    }
    let settled = survey.settle(options.received, is_live);
    let mut outline = outline("NMEA 0183", &["altitude", "satellites", "hdop", "quality"]);
    outline.is_open = false;
    if settled.form == TimeForm::Clock {
        outline.time_format = "clock".parse().unwrap_or(outline.time_format);
    }
    let log = Log {
        stem: stem(&input.name),
        zone,
        settled,
        receivers: BTreeMap::new(),
        checked: BTreeSet::new(),
    };
    Ok(of_lines(input, log, outline))
}

struct Log {
    stem: String,
    zone: TimeZone,
    settled: Settled,
    receivers: BTreeMap<String, Receiver>,
    /// The addresses that have come with a checksum, so that one without it was cut short.
    checked: BTreeSet<String>,
}

impl Log {
    fn report(&mut self, sentence: &Sentence, fewest: usize) -> Result<Report, String> {
        if !sentence.is_sound() {
            return Err("its checksum is wrong".into());
        }
        match (sentence.checksum, self.checked.contains(sentence.address)) {
            (None, true) => return Err("it is cut short before its checksum".into()),
            (Some(_), false) => _ = self.checked.insert(sentence.address.into()),
            _ => {}
        }
        Report::of(sentence, fewest)
    }

    fn hear(
        &mut self,
        sentence: &Sentence,
        line: &Line,
        record: Record,
        events: &mut Events,
    ) -> Result<(), String> {
        let Some(fewest) = fewest_fields(sentence) else {
            match is_ais(sentence) {
                true => events.note(AIS, &format!("!{}", sentence.address)),
                false => events.note(NOT_READ, sentence.kind()),
            }
            return Ok(());
        };
        let report = self.report(sentence, fewest)?;
        match report {
            Report::Void => events.note(VOID, sentence.kind()),
            Report::Date { .. } | Report::Position { day: Some(_), .. }
                if self.settled.form == TimeForm::Clock =>
            {
                events.note(LATE_DATE, "")
            }
            _ => {}
        }
        let logged = line.logged(&self.zone);
        let id = logged.source.unwrap_or(&self.stem);
        if self.receivers.len() == MOST_RECEIVERS && !self.receivers.contains_key(id) {
            return Err(format!("the log has more than the limit of {MOST_RECEIVERS} sources"));
        }
        let receiver = self
            .receivers
            .entry(id.into())
            .or_insert_with(|| Receiver::new(id.into(), self.settled));
        receiver.hear((sentence, report), logged.time, record, events)
    }
}

impl LineReader for Log {
    fn read(&mut self, record: Record, events: &mut Events) -> Result<(), String> {
        if record.text.starts_with('#') {
            return Ok(());
        }
        let line = Line::of(record.text).ok_or("it holds no NMEA sentence")?;
        let has_several = line.sentences().nth(1).is_some();
        for sentence in line.sentences() {
            let text = if has_several { sentence.body } else { record.text };
            let record = Record { text, ..record };
            if let Err(reason) = self.hear(&sentence, &line, record, events) {
                events.skip(record, reason);
            }
        }
        Ok(())
    }

    fn finish(&mut self, events: &mut Events) {
        self.receivers.values_mut().for_each(|receiver| receiver.send(events));
    }
}
