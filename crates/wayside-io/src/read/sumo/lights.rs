//! Makes events of the states of traffic lights: one agent for each link that a light controls.

use std::sync::Arc;

use wayside_model::schema::PlaceForm;
use wayside_model::suggest::quote;

use super::clock::in_seconds;
use super::report::Report;
use crate::read::recognise::Found;
use crate::read::translator::{Outline, Translated, Translator};
use crate::read::xml::{Piece, Xml};
use crate::{Definitions, ReadError, ReadOptions, Role, TimeFormat};

/// Each link repeats the light's fields, so this bounds a chunk. Real junctions have dozens.
const MOST_LINK_BYTES: usize = 64 << 20;

struct Lights {
    xml: Xml,
    columns: Vec<String>,
    /// `--write-metadata` lists the simulation's options before the first state.
    is_in_metadata: bool,
}

pub fn open_lights(xml: Xml, _: &ReadOptions) -> Result<Found, ReadError> {
    let outline = Outline {
        format: "SUMO's traffic-light states",
        place: PlaceForm::Nowhere,
        roles: vec![Role::Id, Role::Kind, Role::Time],
        fields: ["state", "letter", "tls", "link", "programID", "phase"].map(String::from).into(),
        is_open: true,
        time_format: TimeFormat::seconds(),
    };
    let lights = Lights { xml, columns: Vec::new(), is_in_metadata: false };
    Ok(Found::Translated(Box::new(lights), outline))
}

/// `u` is red with yellow, when none may go yet. At `s` one may go after stopping. `o` blinks.
fn colour(letter: char) -> Option<&'static str> {
    match letter {
        'r' | 'R' | 'u' => Some("red"),
        'y' | 'Y' => Some("yellow"),
        'g' | 'G' | 's' => Some("green"),
        'o' | 'O' => Some("off"),
        _ => None,
    }
}

impl Lights {
    fn read(&mut self, out: &mut Translated) -> Result<(), String> {
        match self.xml.tag() {
            "tlsState" => self.is_in_metadata = false,
            tag if tag == "metadata" || self.is_in_metadata => {
                self.is_in_metadata = true;
                return Ok(());
            }
            tag if tag == self.xml.root() => return Ok(()),
            tag => return Err(format!("{} is not a `tlsState`", quote(tag))),
        }
        let mut report = Report::default();
        for attribute in self.xml.attributes() {
            let (name, value) = attribute?;
            report.add(name, &value);
        }
        let (light, letters) = (report.get("id"), report.get("state"));
        if light.is_empty() || letters.is_empty() {
            return Err(format!(
                "the {} is missing",
                if light.is_empty() { "id" } else { "state" }
            ));
        }
        if letters.len().saturating_mul(self.xml.text.len()) > MOST_LINK_BYTES {
            return Err(format!("{} links are too many for one light", letters.len()));
        }
        let (time, record) = (in_seconds(report.get("time")), out.add_text(&self.xml.text));
        for (link, letter) in letters.chars().enumerate() {
            out.add_row(self.xml.line, record);
            let (link, state, letter) = (link.to_string(), colour(letter), letter.to_string());
            if state.is_none() {
                let reason = format!("{} is not the state of a signal", quote(&letter));
                out.records.reject(out.records.len() - 1, reason, true);
            }
            for (column, name) in self.columns.iter().enumerate() {
                let parts: &[&str] = match name.as_str() {
                    "id" => &[light, "/", &link],
                    "kind" => &["signal"],
                    "time" => &[&time],
                    "state" => &[state.unwrap_or("")],
                    "letter" => &[&letter],
                    "tls" => &[light],
                    "link" => &[&link],
                    name => &[report.get(name)],
                };
                out.add_cell(column, parts);
            }
        }
        Ok(())
    }
}

impl Translator for Lights {
    fn begin(&mut self, columns: &[String], _: Arc<Definitions>) {
        self.columns = columns.to_vec();
    }

    fn next_chunk(&mut self, size: usize) -> Result<Option<Translated>, ReadError> {
        let mut out = Translated::new(self.columns.len());
        while !out.is_full(size) {
            let read = match self.xml.next(out.is_empty())? {
                Piece::Open | Piece::Empty => self.read(&mut out),
                Piece::Close | Piece::Aside => Ok(()),
                Piece::Text => Err("it is text outside any tag".into()),
                Piece::Broken(reason) => Err(reason.into()),
                Piece::Wait | Piece::End => break,
            };
            if let Err(reason) = read {
                out.skip(self.xml.line, &self.xml.text, reason);
            }
        }
        out.counts.recoded = self.xml.take_recoded();
        Ok(out.finish())
    }
}
