//! Reads the reports of floating-car data in XML.

use wayside_model::suggest::quote;

use super::clock::in_seconds;
use super::report::{Element, Header, Report, Reports, Step};
use super::traffic;
use crate::read::recognise::Found;
use crate::read::xml::{Piece, Xml};
use crate::{ReadError, ReadOptions};

struct Tags {
    xml: Xml,
    /// Empty outside a timestep, so that no report takes the time of another.
    time: String,
    /// `--write-metadata` lists the options in an element, in place of a comment.
    is_in_metadata: bool,
}

pub fn open_traffic(xml: Xml, options: &ReadOptions) -> Result<Found, ReadError> {
    // SUMO lists its options in a comment.
    let option = |name: &str| {
        let (_, rest) = xml.preface.split_once(&format!("<{name} value=\""))?;
        rest.split('"').next()
    };
    let is_on =
        |value: &str| !["false", "no", "off", "0", "f", "-"].contains(&&*value.to_lowercase());
    let header = Header {
        name: xml.name().into(),
        format: "SUMO's floating-car data in XML",
        is_geo: option("fcd-output").map(|_| option("fcd-output.geo").is_some_and(is_on)),
        has_persons_apart: option("person-fcd-output").is_some(),
        ..Header::default()
    };
    let tags = Tags { xml, time: String::new(), is_in_metadata: false };
    traffic::open(Box::new(tags), header, options)
}

impl Tags {
    /// Whether the opening tag was a report.
    fn read(&mut self, piece: Piece, report: &mut Report) -> Result<bool, String> {
        let xml = &self.xml;
        match (xml.tag(), Element::named(xml.tag())) {
            ("timestep", _) => {
                self.is_in_metadata = false;
                self.time.clear();
                if let ([Some(time)], Piece::Open) = (xml.values(["time"])?, piece) {
                    self.time.push_str(&in_seconds(&time));
                }
            }
            ("metadata", _) => self.is_in_metadata = piece == Piece::Open,
            (_, Some(element)) => {
                report.reset(xml.line, &xml.text, &self.time, Some(element));
                for attribute in xml.attributes() {
                    let (name, value) = attribute?;
                    report.add(name, &value);
                }
                return Ok(true);
            }
            (tag, _) if self.is_in_metadata || tag == xml.root() => {}
            (tag, _) => {
                return Err(format!("{} is not a vehicle, person or container", quote(tag)));
            }
        }
        Ok(false)
    }
}

impl Reports for Tags {
    fn next(&mut self, report: &mut Report, may_wait: bool) -> Result<Step, ReadError> {
        loop {
            let piece = self.xml.next(may_wait)?;
            if matches!(piece, Piece::Close | Piece::Broken(_)) && self.xml.tag() == "timestep" {
                self.time.clear();
            }
            let reason = match piece {
                Piece::Open | Piece::Empty => match self.read(piece, report) {
                    Ok(true) => return Ok(Step::Report),
                    Ok(false) => continue,
                    Err(reason) => reason,
                },
                Piece::Close | Piece::Aside => continue,
                Piece::Text => "it is text outside any tag".into(),
                Piece::Broken(reason) => reason.into(),
                Piece::Wait => return Ok(Step::Wait),
                Piece::End => return Ok(Step::End),
            };
            return Ok(Step::skipped(self.xml.line, &self.xml.text, reason));
        }
    }

    fn take_recoded(&mut self) -> u64 {
        self.xml.take_recoded()
    }
}
