//! Prints matches.
//!
//! Invariant: the bytes do not depend on how the matches are divided among the calls.

mod csv;
mod geojson;
mod jsonl;
mod table;
mod text;

use std::path::Path;
use std::str::FromStr;

use wayside_model::matches::{Heading, Match};
use wayside_model::schema::PlaceForm;
use wayside_model::suggest::quote;
use wayside_model::time::TimeForm;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Table,
    Jsonl,
    Csv,
    Geojson,
}

impl Format {
    /// The format that a file's ending asks for.
    pub fn of_path(path: &Path) -> Option<Format> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "txt" => Some(Format::Table),
            "jsonl" | "ndjson" => Some(Format::Jsonl),
            "csv" => Some(Format::Csv),
            "geojson" => Some(Format::Geojson),
            _ => None,
        }
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(text: &str) -> Result<Format, String> {
        match text.to_ascii_lowercase().as_str() {
            "table" => Ok(Format::Table),
            "jsonl" => Ok(Format::Jsonl),
            "csv" => Ok(Format::Csv),
            "geojson" => Ok(Format::Geojson),
            _ => Err(format!(
                "{} is not a format; expected table, jsonl, csv or geojson",
                quote(text)
            )),
        }
    }
}

#[derive(Clone)]
enum Writer {
    Table(table::Table),
    Jsonl(jsonl::Jsonl),
    Csv(csv::Csv),
    Geojson(geojson::Geojson),
}

/// JSON Lines has no header or separator, so clones of its writer may each print a part.
#[derive(Clone)]
pub struct MatchWriter(Writer);

impl MatchWriter {
    /// [`Match::rule`] indexes `headings`.
    pub fn new(
        format: Format,
        headings: Vec<Heading>,
        time: TimeForm,
        place: PlaceForm,
    ) -> MatchWriter {
        MatchWriter(match format {
            Format::Table => Writer::Table(table::Table::new(headings, time, place)),
            Format::Jsonl => Writer::Jsonl(jsonl::Jsonl::new(headings, time)),
            Format::Csv => Writer::Csv(csv::Csv::new(headings, time, place)),
            Format::Geojson => Writer::Geojson(geojson::Geojson::new(headings, time)),
        })
    }

    pub fn write(&mut self, matches: &[&Match], out: &mut Vec<u8>) {
        match &mut self.0 {
            Writer::Table(table) => table.write(matches, out),
            Writer::Jsonl(jsonl) => matches.iter().for_each(|found| jsonl.write(found, out)),
            Writer::Csv(csv) => matches.iter().for_each(|found| csv.write(found, out)),
            Writer::Geojson(geojson) => matches.iter().for_each(|found| geojson.write(found, out)),
        }
    }

    /// Appends what must follow the last match. Call it once.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        match &mut self.0 {
            Writer::Table(_) | Writer::Jsonl(_) => {}
            Writer::Csv(csv) => csv.finish(out),
            Writer::Geojson(geojson) => geojson.finish(out),
        }
    }
}
