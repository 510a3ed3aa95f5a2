//! Makes an event of each vehicle in a feed, once.

use std::mem::take;

use foldhash::HashSet;
use wayside_model::hash::hash_bytes;
use wayside_model::number::parse_number;
use wayside_model::schema::PlaceForm;
use wayside_model::suggest::quote;
use wayside_model::time::{Time, TimeForm};
use wayside_model::time_text::time_to_string;

use crate::ReadError;
use crate::read::counts::Note;
use crate::read::feed::{Events, Fields, Record, Step};
use crate::read::options::{ReadOptions, Role};
use crate::read::times::TimeFormat;
use crate::read::translator::Outline;

/// Each value's name, and its path in an entity, in lower case and without underscores.
pub const VALUES: [(&str, &str); 22] = [
    ("lon", "vehicle.position.longitude"),
    ("lat", "vehicle.position.latitude"),
    ("speed", "vehicle.position.speed"),
    ("heading", "vehicle.position.bearing"),
    ("timestamp", "vehicle.timestamp"),
    ("vehicle_id", "vehicle.vehicle.id"),
    ("trip_id", "vehicle.trip.tripid"),
    ("route_id", "vehicle.trip.routeid"),
    ("direction_id", "vehicle.trip.directionid"),
    ("start_date", "vehicle.trip.startdate"),
    ("start_time", "vehicle.trip.starttime"),
    ("schedule_relationship", "vehicle.trip.schedulerelationship"),
    ("stop_id", "vehicle.stopid"),
    ("current_stop_sequence", "vehicle.currentstopsequence"),
    ("current_status", "vehicle.currentstatus"),
    ("label", "vehicle.vehicle.label"),
    ("license_plate", "vehicle.vehicle.licenseplate"),
    ("wheelchair_accessible", "vehicle.vehicle.wheelchairaccessible"),
    ("odometer", "vehicle.position.odometer"),
    ("congestion_level", "vehicle.congestionlevel"),
    ("occupancy_status", "vehicle.occupancystatus"),
    ("occupancy_percentage", "vehicle.occupancypercentage"),
];

/// Those at the start of [`VALUES`] that fill roles.
const NOT_FIELDS: usize = 6;

/// The names of each enum, by number. A number that has none is `-`.
const ENUMS: [(&str, &str); 5] = [
    ("current_status", "INCOMING_AT STOPPED_AT IN_TRANSIT_TO"),
    (
        "schedule_relationship",
        "SCHEDULED ADDED UNSCHEDULED CANCELED - REPLACEMENT DUPLICATED DELETED NEW",
    ),
    (
        "congestion_level",
        "UNKNOWN_CONGESTION_LEVEL RUNNING_SMOOTHLY STOP_AND_GO CONGESTION SEVERE_CONGESTION",
    ),
    (
        "occupancy_status",
        "EMPTY MANY_SEATS_AVAILABLE FEW_SEATS_AVAILABLE STANDING_ROOM_ONLY \
         CRUSHED_STANDING_ROOM_ONLY FULL NOT_ACCEPTING_PASSENGERS NO_DATA_AVAILABLE NOT_BOARDABLE",
    ),
    ("wheelchair_accessible", "NO_VALUE UNKNOWN WHEELCHAIR_ACCESSIBLE WHEELCHAIR_INACCESSIBLE"),
];

/// As seconds this is after the year 5000, and as milliseconds it is in 1973.
const FIRST_MILLISECOND: f64 = 1e11;

/// At least this many fixes are remembered, and at most twice as many.
const REMEMBERED: usize = 1 << 18;

const NOT_A_VEHICLE: Note = Note {
    noun: "record",
    fate: "not about a vehicle's position, and left out",
    advice: "of GTFS-Realtime, only vehicle positions are read",
};

const REPEATED: Note = Note {
    noun: "position",
    fate: "repeated, and read once",
    advice: "a feed repeats a vehicle's last fix until it has a newer one",
};

const NO_ID: Note = Note {
    noun: "position",
    fate: "without a vehicle id, and took another value for it",
    advice: "if that is not one for each vehicle, or changes, vehicles are mixed up",
};

const NO_TIME: Note = Note {
    noun: "position",
    fate: "without a timestamp, and took that of the feed",
    advice: "a fix may be older than its feed, so derived speeds are rough",
};

const MILLISECONDS: Note = Note {
    noun: "timestamp",
    fate: "too large for seconds, and read as milliseconds",
    advice: "GTFS-Realtime counts seconds",
};

#[derive(Default)]
pub struct Entity {
    pub id: String,
    pub is_deleted: bool,
    pub has_vehicle: bool,
    pub has_trip_update: bool,
    pub has_alert: bool,
    /// By the names in [`VALUES`].
    pub values: Fields,
}

pub fn outline(format: &'static str) -> Outline {
    let fields = VALUES[NOT_FIELDS..].iter().map(|(name, _)| *name).chain(["entity_id"]);
    Outline {
        format,
        place: PlaceForm::Degrees,
        roles: vec![Role::Id, Role::Time, Role::Lon, Role::Lat, Role::Speed, Role::Heading],
        fields: fields.map(String::from).collect(),
        is_open: false,
        time_format: TimeFormat::dates(),
    }
}

/// The letters of a key or an enum's name, whatever its style.
pub fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|it| !matches!(it, '_' | '-' | ' ')).map(|it| it.to_ascii_lowercase())
}

pub struct Vehicles {
    /// The timestamp of the snapshot that is being read, as written.
    pub feed_time: String,
    received: Option<Time>,
    /// The engine would drop repeats too, but on a stream it would first report them as late.
    seen: [HashSet<u64>; 2],
    has_vehicles: bool,
    others: Vec<&'static str>,
}

impl Vehicles {
    pub fn new(options: &ReadOptions) -> Vehicles {
        Vehicles {
            feed_time: String::new(),
            received: options.received,
            seen: Default::default(),
            has_vehicles: false,
            others: Vec::new(),
        }
    }

    pub fn add(&mut self, entity: &Entity, line: u64, events: &mut Events) {
        self.has_vehicles |= entity.has_vehicle || entity.is_deleted;
        let other = match entity {
            Entity { is_deleted: true, .. } => "deletions",
            Entity { has_vehicle: true, .. } => return self.add_vehicle(entity, line, events),
            Entity { has_trip_update: true, .. } => "trip updates",
            Entity { has_alert: true, .. } => "alerts",
            _ => "other entities",
        };
        events.note(NOT_A_VEHICLE, other);
        if !self.others.contains(&other) {
            self.others.push(other);
        }
    }

    /// Refuses a feed that was all about something else.
    pub fn end(&self, input: &str) -> Result<Step, ReadError> {
        if self.has_vehicles || self.others.is_empty() {
            return Ok(Step::End);
        }
        let message = format!(
            "it is a GTFS-Realtime feed of {}, with no vehicle positions; agencies usually publish \
             those as a feed of their own",
            self.others.join(" and ")
        );
        Err(ReadError::not_understood(input, message))
    }

    fn add_vehicle(&mut self, entity: &Entity, line: u64, events: &mut Events) {
        let values = &entity.values;
        let names = ["vehicle_id", "label", "license_plate"].map(|it| (it, values.get(it)));
        let (source, id) =
            names.into_iter().find(|(_, id)| !id.is_empty()).unwrap_or(("entity_id", &entity.id));
        let time = match self.time(values.get("timestamp"), events) {
            Ok(time) => time_to_string(time, TimeForm::Calendar),
            Err(reason) => return events.skip(Record { line, text: id }, reason),
        };
        // This tells repeats, so it has only what makes a fix, at the precision of protobuf.
        let [lon, lat] = ["lon", "lat"].map(|axis| parse_number(values.get(axis)) as f32);
        let text = match lon.is_nan() || lat.is_nan() {
            true => format!("{id} at {time}"),
            false => format!("{id} at {time}: {lon}, {lat}"),
        };
        if !id.is_empty() && self.is_repeat(hash_bytes(text.as_bytes())) {
            return events.note(REPEATED, "");
        }
        if source != "vehicle_id" && !id.is_empty() {
            events.note(NO_ID, source);
        }
        let mut fields = Fields::default();
        fields.set("id", id).set("time", time).set("entity_id", &entity.id);
        for (name, value) in values.iter() {
            fields.set(name, enum_name(name, value).unwrap_or(value));
        }
        events.add(Record { line, text: &text }, &fields);
    }

    fn time(&self, own: &str, events: &mut Events) -> Result<Time, String> {
        // Libraries that print defaults write 0 for a timestamp that is absent.
        let is_given = |text: &&str| !matches!(*text, "" | "0");
        let Some(text) = [own, &self.feed_time].into_iter().find(is_given) else {
            let reason = "neither the vehicle nor the feed has a timestamp; give `--received`";
            return self.received.ok_or_else(|| reason.into());
        };
        let number = parse_number(text);
        let is_millis = number >= FIRST_MILLISECOND;
        let time = Time(if is_millis { number } else { number * 1000.0 }.round() as i64);
        if !(number > 0.0 && time.is_supported()) {
            return Err(format!("the timestamp {} is not in epoch seconds", quote(text)));
        }
        for (applies, note) in [(is_millis, MILLISECONDS), (!is_given(&own), NO_TIME)] {
            if applies {
                events.note(note, "");
            }
        }
        Ok(time)
    }

    fn is_repeat(&mut self, fix: u64) -> bool {
        let [newer, older] = &mut self.seen;
        if newer.len() == REMEMBERED {
            *older = take(newer);
        }
        !newer.insert(fix) || older.contains(&fix)
    }
}

/// The standard name of a value, if `field` is an enum that has it.
fn enum_name(field: &str, value: &str) -> Option<&'static str> {
    let mut names = ENUMS.iter().find(|(it, _)| *it == field)?.1.split(' ');
    let found = match value.parse() {
        Ok(number) => names.nth(number),
        Err(_) => names.find(|name| letters(name).eq(letters(value))),
    };
    found.filter(|name| *name != "-")
}
