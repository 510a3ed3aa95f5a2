//! Takes messages from an input one at a time, in bounded memory, as soon as each has arrived.

use jiff::tz::TimeZone;
use memchr::{memchr, memchr_iter};

use super::binary::{self, LOOK_AHEAD};
use super::frame::Family;
use super::text::{self, Received};
use super::xer;
use crate::limits::LONGEST_RECORD;
use crate::read::cutter::too_long;
use crate::read::encoding::read_some;
use crate::read::recognise::Opened;
use crate::{Pace, ReadError};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Binary(Family),
    Hex,
    Xer,
    Json,
}

impl Encoding {
    pub fn name(self) -> &'static str {
        match self {
            Encoding::Binary(Family::J2735) => "SAE J2735 frames in UPER",
            Encoding::Binary(Family::Etsi) => "ETSI messages in UPER",
            Encoding::Binary(Family::Networked) => "ETSI messages in GeoNetworking packets",
            Encoding::Hex => "V2X frames in hex",
            Encoding::Xer => "SAE J2735 frames in XER",
            Encoding::Json => "V2X messages in JSON",
        }
    }
}

pub enum Next {
    /// A message, or why a record is none.
    Record(Result<Received, String>),
    Wait,
    End,
}

pub struct Source {
    input: Opened,
    encoding: Encoding,
    zone: TimeZone,
    buffer: Vec<u8>,
    at: usize,
    has_ended: bool,
    next_line: u64,
    /// The last record as it came, or in hex, and its line, or its number among frames.
    pub text: String,
    pub line: u64,
}

impl Source {
    /// `zone` is for times of receipt that give no offset.
    pub fn new(input: Opened, encoding: Encoding, zone: TimeZone) -> Source {
        let (buffer, text) = (Vec::new(), String::new());
        Source {
            input,
            encoding,
            zone,
            buffer,
            at: 0,
            has_ended: false,
            next_line: 1,
            text,
            line: 0,
        }
    }

    pub fn refuse(&self, message: impl Into<String>) -> ReadError {
        ReadError::not_understood(&self.input.name, message)
    }

    /// Gives [`Next::Wait`] only on a live stream, and unless it `may_wait`.
    pub fn next(&mut self, may_wait: bool) -> Result<Next, ReadError> {
        loop {
            let record = match self.encoding {
                Encoding::Binary(family) => self.take_frame(family),
                _ => self.take_text()?,
            };
            match record {
                Some(record) => return Ok(Next::Record(record)),
                None if self.has_ended => return Ok(Next::End),
                None if self.input.pace == Pace::Live && !may_wait => return Ok(Next::Wait),
                None => {}
            }
            self.buffer.drain(..std::mem::take(&mut self.at));
            let read = read_some(&mut self.input.reader, &mut self.buffer);
            self.has_ended = !read.map_err(|error| ReadError::io(&self.input.name, error))?;
        }
    }

    fn take_frame(&mut self, family: Family) -> Option<Result<Received, String>> {
        let rest = &self.buffer[self.at..];
        let is_all = self.has_ended || rest.len() >= LOOK_AHEAD;
        if rest.is_empty() || (!is_all && self.input.pace == Pace::Stored) {
            return None;
        }
        let (frame, length) = binary::cut(family, rest, is_all)?;
        self.text.clear();
        let digits = rest[..length].iter().flat_map(|byte| [byte >> 4, byte & 15]);
        self.text.extend(digits.filter_map(|digit| char::from_digit(digit.into(), 16)));
        (self.at, self.line) = (self.at + length, self.line + 1);
        Some(match frame {
            Ok(frame) => Ok(Received { message: frame.message, at: Ok(None) }),
            Err(fault) => Err(format!("{fault}; the bytes left out number {length}")),
        })
    }

    fn take_text(&mut self) -> Result<Option<Result<Received, String>>, ReadError> {
        loop {
            let rest = &self.buffer[self.at..];
            let length = match self.encoding {
                Encoding::Xer => xer::cut(rest),
                _ => memchr(b'\n', rest).map(|at| at + 1),
            };
            if length.unwrap_or(rest.len()) > LONGEST_RECORD {
                return Err(self.refuse(too_long(self.next_line)));
            }
            let last = (self.has_ended && !rest.is_empty()).then_some(rest.len());
            let Some(length) = length.or(last) else { return Ok(None) };
            self.text.clear();
            self.text.push_str(&String::from_utf8_lossy(rest[..length].trim_ascii()));
            (self.at, self.line) = (self.at + length, self.next_line);
            self.next_line += memchr_iter(b'\n', &rest[..length]).count() as u64;
            let tree = match self.encoding {
                _ if self.text.is_empty() || self.text.starts_with('#') => continue,
                // A header.
                Encoding::Hex if self.line == 1 && !self.text.contains(char::is_numeric) => {
                    continue;
                }
                Encoding::Xer if !xer::is_record(&self.text) => continue,
                Encoding::Xer => xer::parse(&self.text),
                Encoding::Json => serde_json::from_str(&self.text).map_err(|error| {
                    format!("it is not whole JSON, from column {}", error.column())
                }),
                _ => return Ok(Some(text::of_hex(&self.text, &self.zone))),
            };
            return Ok(Some(tree.and_then(|tree| text::of_tree(&tree, &self.zone))));
        }
    }
}
