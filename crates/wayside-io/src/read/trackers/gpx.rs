//! The track points of GPX 1.0 and 1.1. Routes and waypoints are plans, not fixes.

use quick_xml::escape::unescape;

use super::{outline, stem};
use crate::ReadError;
use crate::limits::LONGEST_RECORD;
use crate::read::counts::Note;
use crate::read::cutter::too_long;
use crate::read::feed::{Events, Feed, Fields, Record, Step, of_feed};
use crate::read::options::ReadOptions;
use crate::read::recognise::{Found, Opened};
use crate::read::xml::{Piece, Xml};

const NOT_ON_A_TRACK: Note = Note {
    noun: "point",
    fate: "not on a track, and left out",
    advice: "of GPX, only track points are fixes",
};

/// A name without the prefix of its namespace.
fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

pub fn is_gpx(head: &str) -> bool {
    let mut rest = head.trim_start();
    while rest.starts_with("<?") || rest.starts_with("<!") {
        let end = if rest.starts_with("<!--") { "-->" } else { ">" };
        rest = rest.split_once(end).map_or("", |(_, after)| after.trim_start());
    }
    let root =
        rest.strip_prefix('<').and_then(|it| it.split([' ', '\t', '\r', '\n', '>', '/']).next());
    root.is_some_and(|root| local(root) == "gpx")
}

pub fn open(input: Opened, options: &ReadOptions) -> Result<Found, ReadError> {
    of_xml(Xml::open(&input.name, input.reader, input.pace)?, options)
}

pub fn of_xml(xml: Xml, _: &ReadOptions) -> Result<Found, ReadError> {
    let tracks = Tracks {
        stem: stem(xml.name()),
        xml,
        track: None,
        unnamed: 0,
        depth: 0,
        content: String::new(),
        point: None,
        has_fixes: false,
        has_plans: false,
    };
    Ok(of_feed(tracks, outline("GPX", &["altitude"])))
}

struct Point {
    line: u64,
    text: String,
    values: Fields,
    /// Why it cannot be read.
    fault: Option<String>,
}

struct Tracks {
    xml: Xml,
    stem: String,
    /// The id of the track that is open, once it is known.
    track: Option<String>,
    unnamed: u64,
    /// Levels of elements inside the open track, and 0 outside one.
    depth: usize,
    /// The text since the last tag.
    content: String,
    point: Option<Point>,
    has_fixes: bool,
    has_plans: bool,
}

impl Feed for Tracks {
    fn step(&mut self, events: &mut Events) -> Result<Step, ReadError> {
        let piece = self.xml.next(events.is_empty())?;
        match piece {
            Piece::Wait => return Ok(Step::Wait),
            Piece::End if self.has_plans && !self.has_fixes => {
                let message = "it is GPX with routes or waypoints, but no track points; only a \
                               track tells where something has been";
                return Err(self.xml.refuse(message.into()));
            }
            Piece::End => return Ok(Step::End),
            _ => {}
        }
        let text = &self.xml.text;
        if let Some(point) = &mut self.point {
            point.text.push_str(text);
        }
        match piece {
            Piece::Open => self.open_element(events),
            Piece::Close => self.close_element(events),
            Piece::Empty => {
                self.open_element(events);
                self.close_element(events);
            }
            Piece::Broken(reason) => match self.point.take() {
                Some(Point { line, text, .. }) => {
                    events.skip(Record { line, text: &text }, reason.into())
                }
                None => events.skip(Record { line: self.xml.line, text }, reason.into()),
            },
            Piece::Text => {
                self.content.push(' ');
                self.content.push_str(&unescape(text).unwrap_or(text.into()));
            }
            _ => self
                .content
                .extend(text.strip_prefix("<![CDATA[").and_then(|it| it.strip_suffix("]]>"))),
        }
        let held = self.point.as_ref().map_or(self.content.len(), |point| point.text.len());
        match held > LONGEST_RECORD {
            true => Err(self.xml.refuse(too_long(self.xml.line))),
            false => Ok(Step::More),
        }
    }
}

impl Tracks {
    fn open_element(&mut self, events: &mut Events) {
        self.content.clear();
        self.depth += usize::from(self.depth > 0);
        match local(self.xml.tag()) {
            "trk" => (self.track, self.depth) = (None, 1),
            name @ ("rtept" | "wpt") => {
                self.has_plans = true;
                events.note(NOT_ON_A_TRACK, name);
            }
            "trkpt" => {
                if let Some(Point { line, text, .. }) = self.point.take() {
                    events
                        .skip(Record { line, text: &text }, "the track point is not closed".into());
                }
                let mut values = Fields::default();
                let fault = match self.xml.values(["lon", "lat"]) {
                    Ok([Some(lon), Some(lat)]) => {
                        values.set("lon", lon.trim()).set("lat", lat.trim());
                        None
                    }
                    Ok(_) => Some("the track point lacks `lat` or `lon`".into()),
                    Err(reason) => Some(reason),
                };
                let (line, text) = (self.xml.line, self.xml.text.clone());
                (self.point, self.has_fixes) = (Some(Point { line, text, values, fault }), true);
            }
            _ => {}
        }
    }

    fn close_element(&mut self, events: &mut Events) {
        let (name, content) = (local(self.xml.tag()), self.content.trim());
        match (name, &mut self.point) {
            ("trkpt", _) => self.add_point(events),
            ("trk", _) => self.depth = 0,
            _ if content.is_empty() => {}
            ("name", None) if self.depth == 2 => _ = self.track.get_or_insert(content.into()),
            (_, Some(Point { values, .. })) => {
                let meaning = match name.to_ascii_lowercase().as_str() {
                    "course" | "bearing" => Some("heading"),
                    "ele" => Some("altitude"),
                    _ => None,
                };
                for name in meaning.into_iter().chain([name]) {
                    values.set(name, content);
                }
            }
            _ => {}
        }
        self.content.clear();
        self.depth = self.depth.saturating_sub(1);
    }

    fn add_point(&mut self, events: &mut Events) {
        let Some(Point { line, text, values, fault }) = self.point.take() else { return };
        let record = Record { line, text: &text };
        if let Some(reason) = fault {
            return events.skip(record, reason);
        }
        // Tracks without names may be of different vehicles, at the same time.
        let id = self.track.get_or_insert_with(|| {
            self.unnamed += 1;
            match self.unnamed {
                1 => self.stem.clone(),
                number => format!("{}#{number}", self.stem),
            }
        });
        let mut fields = Fields::default();
        fields.set("id", id);
        values.iter().for_each(|(name, value)| _ = fields.set(name, value));
        events.add(record, &fields);
    }
}
