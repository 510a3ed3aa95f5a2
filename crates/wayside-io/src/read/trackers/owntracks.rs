//! The messages of the OwnTracks apps, as they are sent or as the Recorder keeps them.

use std::path::Path;

use foldhash::HashMap;
use wayside_model::number::parse_number;

use super::{KILOMETRE, outline, speed, stem, values};
use crate::ReadError;
use crate::read::counts::Note;
use crate::read::feed::{Events, Fields, LineReader, Record, of_lines};
use crate::read::options::ReadOptions;
use crate::read::recognise::{Found, Opened};

const OTHER_TYPES: [&str; 12] = [
    "beacon",
    "card",
    "cmd",
    "configuration",
    "dump",
    "encrypted",
    "lwt",
    "status",
    "steps",
    "transition",
    "waypoint",
    "waypoints",
];

/// How many tracker ids have their owners remembered.
const MOST_OWNERS: usize = 1 << 16;

const NOT_A_LOCATION: Note = Note {
    noun: "message",
    fate: "not a location, and left out",
    advice: "of OwnTracks, only messages of the type `location` are read, and not when encrypted",
};

const NO_COURSE: Note = Note {
    noun: "heading",
    fate: "-1, which means unknown, and taken as missing",
    advice: "a missing heading is derived instead, where it can be",
};

const SHARED_TID: Note = Note {
    noun: "message",
    fate: "from a device with the `tid` of another, and took its topic for an id",
    advice: "give each device its own tracker id",
};

/// A record with an `id` of its own is somebody's table, which only borrows the names.
pub fn is_message(values: &Fields) -> bool {
    let has = |name: &str| !values.get(name).is_empty();
    match values.get("_type") {
        _ if has("id") => false,
        "location" => has("tst"),
        other => OTHER_TYPES.contains(&other),
    }
}

pub fn open(input: Opened, _: &ReadOptions) -> Result<Found, ReadError> {
    let reader = Messages {
        recorded: recorded_device(&input.name),
        stem: stem(&input.name),
        owners: HashMap::default(),
    };
    let fields = ["accuracy", "altitude", "battery", "tid"];
    let mut outline = outline("OwnTracks", &fields);
    outline.time_format = "epoch-s".parse().unwrap_or(outline.time_format);
    Ok(of_lines(input, reader, outline))
}

/// The Recorder keeps each month in `USER/DEVICE/YYYY-MM.rec`.
fn recorded_device(input: &str) -> Option<String> {
    let month = stem(input);
    let (year, month) = month.split_once('-')?;
    let is_month = [(year, 4), (month, 2)]
        .iter()
        .all(|(text, length)| text.len() == *length && text.parse::<u16>().is_ok());
    let device = Path::new(input).parent().filter(|_| is_month && input.contains(".rec"))?;
    let user = device.parent()?.file_name()?;
    Some(format!("{}/{}", user.to_string_lossy(), device.file_name()?.to_string_lossy()))
}

struct Messages {
    recorded: Option<String>,
    stem: String,
    /// The device that first used each `tid`, which has only two letters.
    owners: HashMap<String, String>,
}

impl Messages {
    fn id(&mut self, values: &Fields, events: &mut Events) -> String {
        let topic = values.get("topic");
        let device = match (values.get("username"), values.get("device")) {
            ("", _) | (_, "") => topic
                .contains('/')
                .then(|| topic.strip_prefix("owntracks/").unwrap_or(topic).into()),
            (user, device) => Some(format!("{user}/{device}")),
        };
        // Only a topic that stood before the message has its levels as values.
        let is_addressed = !values.get("topic.2").is_empty();
        match (self.recorded.clone(), device, values.get("tid")) {
            (Some(device), ..) | (_, Some(device), "") => device,
            (_, Some(device), _) if is_addressed => device,
            (_, None, "") => self.stem.clone(),
            (_, None, tid) => tid.into(),
            (_, Some(device), tid) => {
                if self.owners.len() < MOST_OWNERS && !self.owners.contains_key(tid) {
                    self.owners.insert(tid.into(), device.clone());
                }
                if self.owners.get(tid) == Some(&device) {
                    return tid.into();
                }
                events.note(SHARED_TID, &device);
                device
            }
        }
    }
}

impl LineReader for Messages {
    fn read(&mut self, line: Record, events: &mut Events) -> Result<(), String> {
        let values = values(line.text)?;
        match values.get("_type").trim().to_lowercase().as_str() {
            "location" => {}
            "" => return Err("it has no `_type`, as every OwnTracks message has".into()),
            other => {
                events.note(NOT_A_LOCATION, other);
                return Ok(());
            }
        }
        let mut fields = Fields::default();
        fields.set("id", self.id(&values, events)).set("time", values.get("tst"));
        fields.set("speed", speed(values.get("vel"), KILOMETRE));
        match values.get("cog") {
            course if parse_number(course) == -1.0 => events.note(NO_COURSE, ""),
            course => _ = fields.set("heading", course),
        }
        let accuracy = Some(values.get("acc")).filter(|it| !it.starts_with('-'));
        fields.set_some("accuracy", accuracy);
        fields.set("altitude", values.get("alt")).set("battery", values.get("batt"));
        values.iter().for_each(|(name, value)| _ = fields.set(name, value));
        events.add(line, &fields);
        Ok(())
    }
}
