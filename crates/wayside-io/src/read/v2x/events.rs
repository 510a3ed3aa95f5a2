//! Makes events of messages: one for a vehicle or a hazard, and one for each signal group.

use foldhash::HashMap;
use wayside_model::schema::PlaceForm;

use super::bsm;
use super::clock::{Clock, seconds_to_mark};
use super::denm::Hazard;
use super::message::{Message, Stamp, Vehicle};
use super::source::{Encoding, Next, Source};
use super::spat::{PHASES, Signals};
use super::text::Received;
use crate::read::counts::Note;
use crate::read::feed::{Events, Feed, Fields, Record, Step, of_feed};
use crate::read::recognise::{Found, Opened};
use crate::read::translator::Outline;
use crate::{ReadError, ReadOptions, Role};

/// At least so many vehicles' lights and classes are remembered, and at most twice as many.
const REMEMBERED: usize = 100_000;

const ROLES: [Role; 10] = {
    use Role::*;
    [Id, Kind, Time, Lon, Lat, Speed, Heading, Accel, Length, Width]
};

/// Besides those of a BSM's core.
const FIELDS: [&str; 15] = [
    "message",
    "blinker_left",
    "blinker_right",
    "hazard_lights",
    "emergency_light",
    "state",
    "remaining",
    "min_remaining",
    "max_remaining",
    "phase",
    "intersection",
    "signal_group",
    "cause",
    "cause_code",
    "sub_cause_code",
];

const MAP_ADVICE: &str =
    "for a MAP's stop lines, name its file in the rules: `zones stop_lines from \"FILE\"`";

const MAP: Note = Note { noun: "MAP", fate: "left out of the events", advice: MAP_ADVICE };
const OTHER: Note = Note {
    noun: "message",
    fate: "of a sort that is not read, and left out",
    advice: "those read are BSM, SPaT and MAP, and a vehicle's CAM, DENM, SPATEM and MAPEM",
};
const NO_MEASURE: Note = Note {
    noun: "value",
    fate: "the code for \"unavailable\", and taken as missing",
    advice: "a missing speed, heading or acceleration is derived instead, where it can be",
};
const NO_DETAIL: Note = Note {
    noun: "detail",
    fate: "marked as unavailable, and taken as missing",
    advice: "a comparison with a missing value does not hold",
};
const NOT_VALID: Note = Note {
    noun: "signal state",
    fate: "taken as missing, since the intersection says that it has no valid SPaT",
    advice: "no signal rule fires there meanwhile",
};
const AT_FRONT: Note = Note {
    noun: "position",
    fate: "left at the front of the vehicle, for want of a heading or a length",
    advice: "other positions are of the centre",
};

/// By column, a value and the time of the message that gave it.
type Memory = HashMap<String, Vec<(&'static str, &'static str, i64)>>;

struct Messages {
    source: Source,
    clock: Clock,
    fields: Fields,
    /// The newer, and the older.
    memory: [Memory; 2],
    has_events: bool,
    has_maps: bool,
}

pub fn open(input: Opened, encoding: Encoding, options: &ReadOptions) -> Result<Found, ReadError> {
    let (format, source) = (encoding.name(), Source::new(input, encoding, options.zone()));
    let fields = FIELDS.into_iter().chain(bsm::columns()).filter(|it| it.parse::<Role>().is_err());
    let outline = Outline {
        format,
        place: PlaceForm::Degrees,
        roles: ROLES.into(),
        fields: fields.map(String::from).collect(),
        is_open: false,
        time_format: "epoch-ms".parse().map_err(|message: String| source.refuse(message))?,
    };
    let messages = Messages {
        source,
        clock: Clock::new(options.received.map(|time| time.0)),
        fields: Fields::default(),
        memory: Default::default(),
        has_events: false,
        has_maps: false,
    };
    Ok(of_feed(messages, outline))
}

impl Messages {
    fn record(&self) -> Record<'_> {
        Record { line: self.source.line, text: &self.source.text }
    }

    fn date(&mut self, stamp: Stamp, at: Option<i64>, out: &mut Events) -> Result<i64, ReadError> {
        let (time, doubt) = self.clock.place(stamp, at).ok_or_else(|| {
            self.source.refuse(
                "its messages give only a part of their time, and no time of receipt\n  say when \
                 the first one came, as in `--received 2026-03-01T08:00:00Z`",
            )
        })?;
        doubt.into_iter().for_each(|doubt| out.note(doubt, ""));
        Ok(time)
    }

    /// Adds the event in `fields`.
    fn add(&mut self, id: &str, time: i64, message: &str, out: &mut Events) {
        self.fields.set("id", id).set("time", time).set("message", message);
        out.add(self.record(), &self.fields);
        self.fields.clear();
        self.has_events = true;
    }

    /// Sets what the vehicle says seldom, now or lately.
    fn recall(&mut self, vehicle: &Vehicle, time: i64) {
        let [newer, older] = &mut self.memory;
        if !newer.contains_key(&vehicle.id) {
            let known = older.remove(&vehicle.id);
            if known.is_none() && vehicle.seldom.is_empty() {
                return;
            }
            if newer.len() >= REMEMBERED {
                *older = std::mem::take(newer);
            }
            newer.insert(vehicle.id.clone(), known.unwrap_or_default());
        }
        let Some(known) = newer.get_mut(&vehicle.id) else { return };
        known.retain(|(column, _, since)| {
            (time - since).abs() <= vehicle.holds_for
                && vehicle.seldom.iter().all(|(said, _)| said != column)
        });
        known.extend(vehicle.seldom.iter().map(|&(column, word)| (column, word, time)));
        for (column, word, _) in known {
            self.fields.set(column, word);
        }
    }

    fn add_vehicle(&mut self, vehicle: Vehicle, time: i64, out: &mut Events) {
        self.recall(&vehicle, time);
        let has_point = vehicle.number("lon").and(vehicle.number("lat")).is_some();
        for (column, number) in &vehicle.numbers {
            if has_point || !matches!(*column, "lon" | "lat") {
                self.fields.set(column, number);
            }
        }
        for (column, word) in &vehicle.words {
            self.fields.set(column, word);
        }
        self.add(&vehicle.id, time, vehicle.message, out);
        for column in vehicle.unavailable {
            let is_role = ROLES.iter().any(|role| role.name() == column);
            out.note(if is_role { NO_MEASURE } else { NO_DETAIL }, column);
        }
        if vehicle.is_at_front {
            out.note(AT_FRONT, "");
        }
        vehicle.garbled.into_iter().for_each(|reason| out.garble(reason));
    }

    fn add_signals(&mut self, signals: &Signals, time: i64, out: &mut Events) {
        let intersection = &signals.intersection;
        for &(group, phase) in &signals.groups {
            let fields = &mut self.fields;
            fields.set("kind", "signal").set("intersection", intersection);
            fields.set("signal_group", group);
            match phase.colour() {
                _ if !signals.is_valid => out.note(NOT_VALID, intersection),
                None => out.note(NO_DETAIL, "state"),
                Some(colour) => {
                    let ends = phase.ends.map(|mark| mark.map(|it| seconds_to_mark(time, it)));
                    let unknown = ends.iter().filter(|end| **end == Some(None));
                    unknown.for_each(|_| out.note(NO_DETAIL, "remaining"));
                    let [earliest, latest, likely] = ends.map(Option::flatten);
                    fields.set("state", colour).set("phase", PHASES[phase.state]);
                    fields.set_some("remaining", likely.or(earliest));
                    fields.set_some("min_remaining", earliest).set_some("max_remaining", latest);
                }
            }
            self.add(&format!("{intersection}/{group}"), time, "SPaT", out);
        }
    }

    /// A DENM is repeated unchanged for as long as it holds, so each counts from its receipt. One
    /// that no longer holds has no location, so that no vehicle nears it.
    fn add_hazard(&mut self, hazard: Hazard, receipt: Option<i64>, out: &mut Events) {
        let time = receipt.unwrap_or(hazard.updated.max(self.clock.now.unwrap_or(0)));
        let state = match hazard.is_cancelled {
            true => "cancelled",
            false if time > hazard.expires => "expired",
            false => "active",
        };
        let fields = self.fields.set("kind", "hazard").set("state", state);
        if state == "active" {
            fields.set("remaining", (hazard.expires - time) as f64 / 1000.0);
            match hazard.point {
                Some(point) => _ = fields.set("lon", point.x).set("lat", point.y),
                None => ["lat", "lon"].into_iter().for_each(|it| out.note(NO_MEASURE, it)),
            }
        }
        if let Some((name, code, further)) = hazard.cause {
            fields.set("cause", name).set("cause_code", code).set("sub_cause_code", further);
        }
        self.add(&hazard.id, time, "DENM", out);
    }
}

impl Feed for Messages {
    fn step(&mut self, out: &mut Events) -> Result<Step, ReadError> {
        let (message, at) = match self.source.next(out.is_empty())? {
            Next::Record(Ok(Received { message, at: Ok(at) })) => (message, at),
            Next::Record(Err(reason) | Ok(Received { at: Err(reason), .. })) => {
                out.skip(self.record(), reason);
                return Ok(Step::More);
            }
            Next::Wait => return Ok(Step::Wait),
            Next::End if self.has_maps && !self.has_events => {
                return Err(self
                    .source
                    .refuse(format!("it has MAPs, and no events\n  {MAP_ADVICE}")));
            }
            Next::End => return Ok(Step::End),
        };
        match message {
            Message::Vehicle(vehicle) => {
                let time = self.date(vehicle.stamp, at, out)?;
                self.add_vehicle(*vehicle, time, out);
            }
            Message::Spat(all) => {
                for signals in all {
                    let time = self.date(signals.stamp, at, out)?;
                    self.add_signals(&signals, time, out);
                }
            }
            Message::Hazard(hazard) => self.add_hazard(hazard, at, out),
            Message::Map(_) => {
                self.has_maps = true;
                out.note(MAP, "");
            }
            Message::Other(name) => out.note(OTHER, &name),
        }
        Ok(Step::More)
    }
}
