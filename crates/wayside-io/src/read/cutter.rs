//! Cuts CSV and JSON Lines into whole records.
//!
//! This is the only part of reading that runs on one thread, so it does little: without quotes, a
//! record ends at every line ending.

use std::io::{ErrorKind, Read};

use wayside_model::vectors::{Survey, Vectors};

use super::csv::Dialect;
use super::encoding::{Bytes, read_some};
use super::input::Pace;
use crate::ReadError;
use crate::limits::LONGEST_RECORD;

pub const USUAL_SIZE: usize = 256 << 10;

/// Whole records, each with a line ending.
#[derive(Clone, Debug)]
pub struct Cut {
    pub text: Vec<u8>,
    pub first_line: u64,
    pub survey: Survey,
}

pub struct Cutter {
    name: String,
    reader: Bytes,
    pace: Pace,
    /// `None` where a record is always one line.
    dialect: Option<Dialect>,
    /// Read, but not yet handed out. It begins with a record.
    buffer: Vec<u8>,
    has_ended: bool,
    line: u64,
}

/// Where the records begin.
#[derive(Clone, Copy, Debug, Default)]
pub struct Body {
    pub offset: usize,
    pub lines_before: u64,
}

pub fn too_long(line: u64) -> String {
    format!("the record on line {line} is longer than the limit of {} MiB", LONGEST_RECORD >> 20)
}

impl Cutter {
    /// `reader` is at the start of `body`.
    pub fn new(
        name: &str,
        reader: Bytes,
        pace: Pace,
        dialect: Option<Dialect>,
        body: Body,
    ) -> Cutter {
        Cutter {
            name: name.into(),
            reader,
            pace,
            dialect,
            buffer: Vec::new(),
            has_ended: false,
            line: body.lines_before + 1,
        }
    }

    /// Whether a whole record has arrived, so that the next cut will not wait.
    pub fn is_ready(&self) -> bool {
        self.pace == Pace::Stored || whole_records(&self.buffer, self.dialect, self.has_ended) > 0
    }

    /// `None` at the end. On a live stream it waits only until one whole record has arrived.
    pub fn next_cut(&mut self, size: usize) -> Result<Option<Cut>, ReadError> {
        let mut wanted = size;
        loop {
            if self.pace == Pace::Stored {
                self.fill(wanted)?;
            }
            let window = &self.buffer[..self.buffer.len().min(wanted)];
            let is_all = window.len() == self.buffer.len();
            let mut length = whole_records(window, None, true);
            let mut survey = Vectors::fastest().survey(&window[..length]);
            if survey.has_quotes {
                let whole = whole_records(window, self.dialect, self.has_ended && is_all);
                survey.line_ends -= memchr::memchr_iter(b'\n', &window[whole..length]).count();
                length = whole;
            }
            if length > 0 {
                return Ok(Some(self.take(length, survey)));
            }
            if window.len() == LONGEST_RECORD {
                return Err(ReadError::not_understood(&self.name, too_long(self.line)));
            }
            if window.len() == wanted {
                wanted = (wanted * 2).min(LONGEST_RECORD);
            } else if self.has_ended {
                return Ok(None);
            } else if !read_some(&mut self.reader, &mut self.buffer)
                .map_err(|it| ReadError::io(&self.name, it))?
            {
                self.end();
            }
        }
    }

    fn fill(&mut self, wanted: usize) -> Result<(), ReadError> {
        let mut filled = self.buffer.len();
        if filled >= wanted || self.has_ended {
            return Ok(());
        }
        // `read_to_end` would begin with many small reads.
        self.buffer.reserve_exact(wanted - filled);
        self.buffer.resize(wanted, 0);
        while filled < wanted {
            match self.reader.read(&mut self.buffer[filled..]) {
                Ok(0) => {
                    self.buffer.truncate(filled);
                    self.end();
                    break;
                }
                Ok(count) => filled += count,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    self.buffer.truncate(filled);
                    return Err(ReadError::io(&self.name, error));
                }
            }
        }
        Ok(())
    }

    fn end(&mut self) {
        self.has_ended = true;
        if self.buffer.last().is_some_and(|&last| last != b'\n') {
            self.buffer.push(b'\n');
        }
    }

    fn take(&mut self, length: usize, survey: Survey) -> Cut {
        let rest = self.buffer.split_off(length);
        let mut text = std::mem::replace(&mut self.buffer, rest);
        // A batch owns this allocation, and may be held for long.
        if text.capacity() > 2 * length {
            text.shrink_to_fit();
        }
        let first_line = self.line;
        self.line += survey.line_ends as u64;
        Cut { text, first_line, survey }
    }
}

/// The length of the whole records that `text` begins with. `is_last` says that no more will come.
pub fn whole_records(text: &[u8], dialect: Option<Dialect>, is_last: bool) -> usize {
    let lines = &text[..memchr::memrchr(b'\n', text).map_or(0, |last| last + 1)];
    match dialect {
        Some(dialect) if !is_last => dialect.whole_records(lines),
        _ => lines.len(),
    }
}
