//! The bytes of an input that have arrived and are not used yet.

use crate::ReadError;
use crate::read::encoding::{Bytes, read_some};
use crate::read::feed::{Events, Step};
use crate::read::input::Pace;
use crate::read::recognise::Opened;

pub struct Intake {
    pub name: String,
    reader: Bytes,
    pace: Pace,
    buffer: Vec<u8>,
    at: usize,
    pub has_ended: bool,
}

impl Intake {
    pub fn new(input: Opened) -> Intake {
        let Opened { name, reader, pace, .. } = input;
        Intake { name, reader, pace, buffer: Vec::new(), at: 0, has_ended: false }
    }

    pub fn rest(&self) -> &[u8] {
        &self.buffer[self.at..]
    }

    pub fn advance(&mut self, length: usize) {
        self.at += length;
    }

    /// Reads on, unless that could hold back events that are ready.
    pub fn read_more(&mut self, events: &Events) -> Result<Step, ReadError> {
        if self.pace == Pace::Live && !events.is_empty() {
            return Ok(Step::Wait);
        }
        self.buffer.drain(..std::mem::take(&mut self.at));
        let read = read_some(&mut self.reader, &mut self.buffer);
        self.has_ended = !read.map_err(|error| ReadError::io(&self.name, error))?;
        Ok(Step::More)
    }
}
