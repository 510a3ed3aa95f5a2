//! Reads one message that is written as text, and the time of receipt that comes with it.

use jiff::tz::TimeZone;
use serde_json::Value;
use wayside_model::suggest::quote;
use wayside_model::time::TimeForm;

use super::frame::{self, BSM, Family, MAP, SPAT, other_j2735};
use super::message::Message;
use super::tree::Tree;
use super::{bsm, cam, map, spat};
use crate::TimeFormat;

/// What stands around a time and a frame on a line.
const MARKS: [char; 9] = [' ', '\t', ',', ';', '|', ':', '"', '[', ']'];

pub struct Received {
    pub message: Message,
    /// When, in milliseconds since 1970, or why that cannot be read. Zones need no time.
    pub at: Result<Option<i64>, String>,
}

/// A date, or a count since 1970 in any usual unit.
fn parse_time(text: &str, zone: &TimeZone) -> Result<i64, String> {
    let time = TimeFormat::dates().parse(text, zone).or_else(|| {
        let format = TimeFormat::guess([text].into_iter(), None)?;
        format.parse(text, zone).filter(|_| format.form() == TimeForm::Calendar)
    });
    time.map(|it| it.0).ok_or_else(|| format!("the time of receipt {} is not a date", quote(text)))
}

/// What stands before the hex digits that end a line, and their bytes.
fn split_hex(line: &str) -> Option<(&str, Vec<u8>)> {
    let mut before = line.trim_end_matches(MARKS);
    let mut words = Vec::new();
    loop {
        let word = before.rsplit(MARKS).next().unwrap_or(before);
        let rest = &before[..before.len() - word.len()];
        // Bytes may have spaces between them, and then the last pair after a colon is a time's.
        if !words.is_empty() && (word.len() != 2 || rest.ends_with(':')) {
            break;
        }
        words.push(word.strip_prefix("0x").unwrap_or(word));
        before = rest.trim_end_matches(MARKS);
        if word.len() != 2 {
            break;
        }
    }
    let digits = words.iter().rev().flat_map(|word| word.chars()).map(|it| it.to_digit(16));
    let digits: Vec<u32> = digits.collect::<Option<_>>()?;
    let (pairs, []) = digits.as_chunks::<2>() else { return None };
    let bytes = pairs.iter().map(|[high, low]| (high * 16 + low) as u8).collect();
    Some((before.trim_start_matches(MARKS), bytes))
}

pub fn of_hex(line: &str, zone: &TimeZone) -> Result<Received, String> {
    let (time, bytes) = split_hex(line).ok_or("it does not end with a frame in hex")?;
    let message = frame::of_packet(&bytes)?.message;
    Ok(Received { message, at: (!time.is_empty()).then(|| parse_time(time, zone)).transpose() })
}

/// Whether it surely is a frame, with at most a time before it.
pub fn is_hex(line: &str) -> bool {
    split_hex(line).is_some_and(|(time, bytes)| {
        let has_length = bytes.len() >= 16 && Family::of(&bytes) == Some(Family::J2735);
        // A time that cannot be read is better refused by this reader.
        let is_time = time.is_empty()
            || parse_time(time, &TimeZone::UTC).is_ok()
            || !time.contains([',', ';', '\t', '|']);
        frame::of_packet(&bytes).is_ok_and(|frame| frame.is_proven() || has_length) && is_time
    })
}

/// A quick test that spares other JSON the parsing.
pub fn may_be_json(text: &str) -> bool {
    ["odeReceivedAt", "messageId", "camParameters", "headingConf"]
        .iter()
        .any(|it| text.contains(it))
}

/// Whether it surely is the JSON of a message.
pub fn is_json(line: &str) -> bool {
    let parsed = may_be_json(line).then(|| serde_json::from_str::<Value>(line));
    let Some(Ok(record)) = &parsed else { return false };
    let record = Tree::new(record);
    let frame = record.at("MessageFrame").there().unwrap_or(record);
    let has = |tree: Tree, path| tree.at(path).is_there();
    (has(record, "metadata.odeReceivedAt") && has(record, "payload.data"))
        || (has(frame, "messageId")
            && has(frame.at("value"), "BasicSafetyMessage|SPAT|MapData|coreData|intersections"))
        || cam::is_in(record)
        || (has(record, "fields.header.messageId") && has(record, "stationID"))
}

pub fn of_tree(record: &Value, zone: &TimeZone) -> Result<Received, String> {
    let record = Tree::new(record);
    // The ODE may get a vehicle's log months after the vehicle made it.
    let times = ["metadata.recordGeneratedAt", "metadata.odeReceivedAt", "timestamp", "received"];
    let time = times.into_iter().find_map(|path| match record.at(path).value {
        Value::String(text) if !text.is_empty() => Some(text.trim_end_matches("[UTC]").to_string()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    });
    let at = time.map(|time| parse_time(&time, zone)).transpose();
    Ok(Received { message: message(record)?, at })
}

fn message(record: Tree) -> Result<Message, String> {
    if cam::is_in(record) {
        return cam::of_tree(record);
    }
    if let Ok(id) = record.at("fields.header").at("messageId|messageID").whole(0, 255) {
        return Ok(Message::Other(format!("ETSI message {id} as JSON")));
    }
    let data = record.at("payload.data").there().unwrap_or(record);
    let frame = data.at("MessageFrame").there().unwrap_or(data);
    let (id, content) = match frame.at("messageId").whole_if_there(0, 32_767)? {
        Some(id) => (id, frame.at("value.BasicSafetyMessage|value.SPAT|value.MapData|value")),
        None if data.at("coreData").is_there() => (BSM, data),
        None if data.at("intersectionStateList").is_there() => (SPAT, data),
        None if data.at("intersections|msgIssueRevision").is_there() => (MAP, data),
        None => {
            let name = record.at("metadata.payloadType").word().ok_or("it is no V2X message")?;
            return Ok(Message::Other(name.rsplit('.').next().unwrap_or(name).into()));
        }
    };
    match id {
        BSM => bsm::of_tree(content).map(Box::new).map(Message::Vehicle),
        SPAT => spat::of_tree(content).map(Message::Spat),
        MAP => map::of_tree(content).map(Message::Map),
        _ => Ok(other_j2735(id)),
    }
}
