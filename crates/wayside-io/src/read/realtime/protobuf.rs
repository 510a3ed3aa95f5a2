//! Reads snapshots in protobuf one field at a time, so that a series of any length takes no memory.
//!
//! A snapshot is a header and then its entities. So in a series a header begins the next one,
//! whether or not a length stands before it, and reading can go on there after damage.

use prost::Message;
use prost::encoding::decode_varint;

use super::entity::{Entity, Vehicles, outline};
use super::intake::Intake;
use super::messages::{FeedEntity, FeedHeader};
use crate::ReadError;
use crate::limits::LONGEST_RECORD;
use crate::read::encoding::to_text;
use crate::read::feed::{Events, Feed, Record, Step, of_feed};
use crate::read::options::ReadOptions;
use crate::read::recognise::{Found, Opened};

/// The keys of the two fields of a snapshot.
const HEADER: u8 = 0x0a;
const ENTITY: u8 = 0x12;

/// Enough bytes to tell a length and the start of a header from a field.
const LOOKAHEAD: usize = 10;

const CUT_OFF: &str = "the snapshot is cut off here";
const DAMAGED: &str = "the snapshot is damaged here, so the rest of it is left out";

/// A varint at the start of `bytes`, and its length.
fn varint(bytes: &[u8]) -> Option<(u64, usize)> {
    let mut rest = bytes;
    decode_varint(&mut rest).ok().map(|number| (number, bytes.len() - rest.len()))
}

/// A header begins with its version, which is a short string such as `2.0`.
fn begins_header(bytes: &[u8]) -> bool {
    let inside = bytes.strip_prefix(&[HEADER]).and_then(|it| Some(&it[varint(it)?.1..]));
    matches!(inside, Some([0x0a, 1..=8, b'0'..=b'9', ..]))
}

/// The length that stands before a snapshot, as a varint or as four bytes, and its own length.
fn stated_length(bytes: &[u8]) -> Option<(u64, usize)> {
    let stated = match *bytes {
        [0, a, b, c, ..] => (u32::from_be_bytes([0, a, b, c]).into(), 4),
        _ => varint(bytes)?,
    };
    begins_header(&bytes[stated.1..]).then_some(stated)
}

pub fn begins_snapshot(bytes: &[u8]) -> bool {
    begins_header(bytes) || stated_length(bytes).is_some()
}

/// Stricter than [`begins_header`], which the trip in an entity would pass.
fn find_header(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(HEADER, bytes).find(|&at| {
        matches!(bytes[at..], [_, _, 0x0a, 3, b'1' | b'2', b'.', b'0', 0x10 | 0x18, ..])
    })
}

/// Where the content of the field at the start of `bytes` begins and ends, if it can be a field.
fn measure(bytes: &[u8]) -> Option<(usize, usize)> {
    let (key, start) = varint(bytes)?;
    // Any other field is an extension, and those are numbered from 1000.
    if ![HEADER, ENTITY].map(u64::from).contains(&key) && !(1000..10_000).contains(&(key >> 3)) {
        return None;
    }
    match key & 7 {
        0 => Some((start, start + varint(&bytes[start..])?.1)),
        1 => Some((start, start + 8)),
        5 => Some((start, start + 4)),
        2 => {
            let (length, used) = varint(&bytes[start..])?;
            (length <= LONGEST_RECORD as u64)
                .then(|| (start + used, start + used + length as usize))
        }
        _ => None,
    }
}

pub fn open(input: Opened, options: &ReadOptions) -> Result<Found, ReadError> {
    let (intake, vehicles) = (Intake::new(input), Vehicles::new(options));
    let feed = Snapshots { intake, vehicles, entities: 0, owed: 0, is_lost: false };
    Ok(of_feed(feed, outline("GTFS-Realtime in protobuf")))
}

struct Snapshots {
    intake: Intake,
    vehicles: Vehicles,
    /// How many have come. Their numbers stand in for lines.
    entities: u64,
    /// How much has yet to come of a snapshot that stated its length.
    owed: u64,
    /// After damage, until the next header.
    is_lost: bool,
}

impl Feed for Snapshots {
    fn step(&mut self, events: &mut Events) -> Result<Step, ReadError> {
        let (rest, has_ended) = (self.intake.rest(), self.intake.has_ended);
        if rest.len() < LOOKAHEAD && !has_ended {
            return self.intake.read_more(events);
        }
        if has_ended && rest.len() < LOOKAHEAD && rest.trim_ascii().is_empty() {
            self.end_snapshot(events);
            return self.vehicles.end(&self.intake.name);
        }
        if self.is_lost {
            let found = find_header(rest);
            let kept = if has_ended { 0 } else { LOOKAHEAD - 1 };
            self.is_lost = found.is_none();
            self.intake.advance(found.unwrap_or(rest.len() - kept));
            return Ok(Step::More);
        }
        if let Some((length, used)) = stated_length(rest) {
            self.end_snapshot(events);
            // A line ending between snapshots looks like a length of 10, which does no harm.
            self.owed = length;
            self.intake.advance(used);
            return Ok(Step::More);
        }
        match measure(rest) {
            None => self.lose_track(DAMAGED, events),
            Some((_, end)) if end > rest.len() && !has_ended => {
                return self.intake.read_more(events);
            }
            // A field that was cut short reaches into the next snapshot.
            Some((_, end)) if end > rest.len() || find_header(&rest[1..end]).is_some() => {
                self.lose_track(CUT_OFF, events)
            }
            Some((start, end)) => self.read_field(start, end, events),
        }
        Ok(Step::More)
    }
}

impl Snapshots {
    fn read_field(&mut self, start: usize, end: usize, events: &mut Events) {
        let rest = self.intake.rest();
        let content = &rest[start..end];
        match rest[0] {
            HEADER => match FeedHeader::decode(content).ok().filter(|_| begins_header(rest)) {
                Some(header) => self.vehicles.feed_time = header.timestamp.unwrap_or(0).to_string(),
                None => return self.lose_track(DAMAGED, events),
            },
            ENTITY => match FeedEntity::decode(content) {
                Ok(message) => {
                    self.entities += 1;
                    self.vehicles.add(&entity(message), self.entities, events);
                }
                Err(error) => self.skip(format!("the entity is damaged: {error}"), events),
            },
            _ => {}
        }
        self.owed = self.owed.saturating_sub(end as u64);
        self.intake.advance(end);
    }

    fn end_snapshot(&mut self, events: &mut Events) {
        if std::mem::take(&mut self.owed) > 0 {
            self.skip(CUT_OFF.into(), events);
        }
    }

    fn lose_track(&mut self, reason: &str, events: &mut Events) {
        self.skip(reason.into(), events);
        (self.owed, self.is_lost) = (0, true);
        self.intake.advance(1);
    }

    fn skip(&mut self, reason: String, events: &mut Events) {
        self.entities += 1;
        events.skip(Record { line: self.entities, text: "" }, reason);
    }
}

/// A 32-bit float is printed with the fewest digits that give it back, as its sender had it.
fn entity(message: FeedEntity) -> Entity {
    let text = |bytes: Vec<u8>| to_text(bytes).0;
    let mut entity = Entity {
        id: text(message.id),
        is_deleted: message.is_deleted,
        has_vehicle: message.vehicle.is_some(),
        has_trip_update: message.trip_update.is_some(),
        has_alert: message.alert.is_some(),
        ..Entity::default()
    };
    let report = message.vehicle.unwrap_or_default();
    let (trip, vehicle) = (report.trip.unwrap_or_default(), report.vehicle.unwrap_or_default());
    let position = report.position.unwrap_or_default();
    (entity.values)
        .set_some("lon", position.longitude)
        .set_some("lat", position.latitude)
        .set_some("speed", position.speed)
        .set_some("heading", position.bearing)
        .set_some("odometer", position.odometer)
        .set_some("timestamp", report.timestamp)
        .set("vehicle_id", text(vehicle.id))
        .set("label", text(vehicle.label))
        .set("license_plate", text(vehicle.license_plate))
        .set_some("wheelchair_accessible", vehicle.wheelchair_accessible)
        .set("trip_id", text(trip.trip_id))
        .set("route_id", text(trip.route_id))
        .set_some("direction_id", trip.direction_id)
        .set("start_date", text(trip.start_date))
        .set("start_time", text(trip.start_time))
        .set_some("schedule_relationship", trip.schedule_relationship)
        .set("stop_id", text(report.stop_id))
        .set_some("current_stop_sequence", report.current_stop_sequence)
        .set_some("current_status", report.current_status)
        .set_some("congestion_level", report.congestion_level)
        .set_some("occupancy_status", report.occupancy_status)
        .set_some("occupancy_percentage", report.occupancy_percentage);
    entity
}
