//! Traccar's positions, as it forwards them with their device, or bare as its API gives them.

use jiff::tz::TimeZone;
use wayside_model::time::TimeForm;
use wayside_model::time_text::time_to_string;

use super::{NAUTICAL_MILE, outline, speed, values};
use crate::ReadError;
use crate::read::counts::Note;
use crate::read::feed::{Events, Fields, LineReader, Record, of_lines};
use crate::read::options::ReadOptions;
use crate::read::recognise::{Found, Opened};
use crate::read::times::TimeFormat;

const NO_POSITION: Note = Note {
    noun: "message",
    fate: "without a position, and left out",
    advice: "of Traccar's messages, only those with a position are read",
};

const NOT_VALID: Note = Note {
    noun: "position",
    fate: "marked as not valid or as outdated, and taken as missing",
    advice: "the rest of each message is kept, at the time of its device",
};

/// What the paths of a position's values begin with.
fn position(values: &Fields) -> Option<&'static str> {
    ["position.", ""].into_iter().find(|it| !values.get(&format!("{it}fixTime")).is_empty())
}

pub fn is_message(values: &Fields) -> bool {
    let has = |name: &str| !values.get(name).is_empty();
    match position(values) {
        Some("") => ["deviceId", "valid", "protocol"].into_iter().all(has),
        Some(_) => has("position.deviceId"),
        None => has("event.deviceId") && has("device.uniqueId"),
    }
}

pub fn open(input: Opened, options: &ReadOptions) -> Result<Found, ReadError> {
    let fields = ["name", "valid", "accuracy", "altitude", "protocol"];
    Ok(of_lines(input, Messages { zone: options.zone() }, outline("Traccar's JSON", &fields)))
}

struct Messages {
    zone: TimeZone,
}

impl Messages {
    /// Some of Traccar's forwarders write milliseconds.
    fn time(&self, text: &str) -> String {
        let time = TimeFormat::guess([text].into_iter(), None)
            .filter(|format| format.form() == TimeForm::Calendar)
            .and_then(|format| format.parse(text, &self.zone));
        time.map_or(text.into(), |time| time_to_string(time, TimeForm::Calendar))
    }
}

impl LineReader for Messages {
    fn read(&mut self, line: Record, events: &mut Events) -> Result<(), String> {
        let values = values(line.text)?;
        let Some(prefix) = position(&values) else {
            if values.get("device.uniqueId").is_empty() || !values.get("position.id").is_empty() {
                return Err("it has no `fixTime`".into());
            }
            events.note(NO_POSITION, values.get("event.type"));
            return Ok(());
        };
        let own = |name: &str| values.get(&format!("{prefix}{name}"));
        let either =
            |first: &str, second: &str| (if first.is_empty() { second } else { first }).to_string();
        let mut fields = Fields::default();
        fields.set("id", either(values.get("device.uniqueId"), own("deviceId")));
        // Without a fix, Traccar repeats the last one, with its old time.
        if own("valid") == "false" || own("outdated") == "true" {
            events.note(NOT_VALID, "");
            fields.set("time", self.time(&either(own("deviceTime"), own("fixTime"))));
            fields.set("lon", "").set("lat", "").set("speed", "").set("heading", "");
        } else {
            fields.set("time", self.time(own("fixTime")));
            fields.set("lon", own("longitude")).set("lat", own("latitude"));
            fields.set("speed", speed(own("speed"), NAUTICAL_MILE)).set("heading", own("course"));
        }
        // Traccar writes 0 for an accuracy that it does not know.
        fields
            .set("accuracy", if own("accuracy").parse() == Ok(0.0) { "" } else { own("accuracy") });
        fields.set("name", values.get("device.name"));
        for start in ["", prefix, &format!("{prefix}attributes.")] {
            for (path, value) in values.iter() {
                if let Some(name) = path.strip_prefix(start) {
                    fields.set(name, value);
                }
            }
        }
        events.add(line, &fields);
        Ok(())
    }
}
