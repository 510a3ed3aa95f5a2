//! Matches as a GeoJSON FeatureCollection. A feature's properties are its line of JSON Lines.

use wayside_model::matches::{Heading, Match};
use wayside_model::time::TimeForm;

use super::jsonl::{Jsonl, write_point};

const OPENING: &[u8] = b"{\"type\":\"FeatureCollection\",\"features\":[";

#[derive(Clone)]
pub struct Geojson {
    properties: Jsonl,
    has_begun: bool,
}

impl Geojson {
    pub fn new(headings: Vec<Heading>, time: TimeForm) -> Geojson {
        Geojson { properties: Jsonl::new(headings, time), has_begun: false }
    }

    pub fn write(&mut self, found: &Match, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.has_begun { b"," } else { OPENING });
        self.has_begun = true;
        out.extend_from_slice(b"\n{\"type\":\"Feature\",\"geometry\":");
        match found.location.point() {
            Some(point) => {
                out.extend_from_slice(b"{\"type\":\"Point\",\"coordinates\":");
                write_point(out, point);
                out.push(b'}');
            }
            None => out.extend_from_slice(b"null"),
        }
        out.extend_from_slice(b",\"properties\":");
        self.properties.write_object(found, out);
        out.push(b'}');
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.has_begun { b"\n" } else { OPENING });
        out.extend_from_slice(b"]}\n");
    }
}
