//! What the formats of messages share: they give events as named values, one message at a time.

use std::fmt::{Display, Write};
use std::sync::Arc;

use wayside_model::batch::Span;

use super::counts::Note;
use super::cutter::{Body, Cutter, USUAL_SIZE};
use super::definitions::Definitions;
use super::encoding::to_text;
use super::recognise::{Found, Opened};
use super::translator::{Outline, Translated, Translator};
use crate::ReadError;

/// The values of one event, in base units. Roles go by their names, and case does not matter.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    text: String,
    values: Vec<(Span, Span)>,
}

impl Fields {
    /// Of two values with one name, the first holds.
    pub fn set(&mut self, name: &str, value: impl Display) -> &mut Fields {
        let name = Span::append(&mut self.text, name);
        let _ = write!(self.text, "{value}");
        self.values.push((name, Span { start: name.end, end: self.text.len() as u32 }));
        self
    }

    pub fn set_some(&mut self, name: &str, value: Option<impl Display>) -> &mut Fields {
        match value {
            Some(value) => self.set(name, value),
            None => self,
        }
    }

    /// Empty if it is missing.
    pub fn get(&self, name: &str) -> &str {
        let found = self.iter().find(|(it, _)| it.eq_ignore_ascii_case(name));
        found.map_or("", |(_, value)| value)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .iter()
            .map(|(name, value)| (&self.text[name.range()], &self.text[value.range()]))
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.values.clear();
    }
}

/// Where a message stands in its input, and its text for the rejects.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// From 1. In a binary format, the number of the message.
    pub line: u64,
    /// An event is dropped as a repeat if its agent already has one with this time and text.
    pub text: &'a str,
}

/// The chunk that is being filled.
pub struct Events<'a> {
    out: Translated,
    columns: &'a [String],
}

impl Events<'_> {
    pub fn add(&mut self, record: Record, fields: &Fields) {
        // The many events of one message share its text.
        let records = &self.out.records;
        let last = records.spans.last().zip(records.lines.last());
        let shared =
            last.filter(|(it, line)| **line == record.line && records.str(**it) == record.text);
        let text = shared.map(|(it, _)| *it).unwrap_or_else(|| self.out.add_text(record.text));
        self.out.add_row(record.line, text);
        for (column, name) in self.columns.iter().enumerate() {
            self.out.add_cell(column, &[fields.get(name)]);
        }
    }

    /// Counts a message that cannot be read, and sends it to the rejects.
    pub fn skip(&mut self, record: Record, reason: String) {
        self.out.skip(record.line, record.text, reason);
    }

    /// Counts a value that cannot be read, in the event that was added last.
    pub fn garble(&mut self, reason: String) {
        if let Some(row) = self.out.records.len().checked_sub(1) {
            self.out.records.reject(row, reason, true);
        }
    }

    /// Counts something that was assumed or left out. `example` may be empty.
    pub fn note(&mut self, note: Note, example: &str) {
        self.out.counts.notes.add(note, example);
    }

    pub fn is_empty(&self) -> bool {
        self.out.is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    More,
    /// The next message has not arrived.
    Wait,
    End,
}

pub trait Feed: Send {
    /// Reads one message. On a live stream, it waits for one only if `events` is empty.
    fn step(&mut self, events: &mut Events) -> Result<Step, ReadError>;
}

struct Stepper<F> {
    feed: F,
    columns: Vec<String>,
    has_ended: bool,
}

impl<F: Feed> Translator for Stepper<F> {
    fn begin(&mut self, columns: &[String], _: Arc<Definitions>) {
        self.columns = columns.to_vec();
    }

    fn next_chunk(&mut self, size: usize) -> Result<Option<Translated>, ReadError> {
        let mut events =
            Events { out: Translated::new(self.columns.len()), columns: &self.columns };
        while !self.has_ended && !events.out.is_full(size) {
            match self.feed.step(&mut events)? {
                Step::More => {}
                Step::Wait => break,
                Step::End => self.has_ended = true,
            }
        }
        Ok(events.out.finish())
    }
}

pub fn of_feed(feed: impl Feed + 'static, outline: Outline) -> Found {
    Found::Translated(Box::new(Stepper { feed, columns: Vec::new(), has_ended: false }), outline)
}

/// A format with one message on each line.
pub trait LineReader: Send {
    /// The line is not blank. An error is the reason to skip it.
    fn read(&mut self, line: Record, events: &mut Events) -> Result<(), String>;

    /// For what was held back until the end of the input.
    fn finish(&mut self, _: &mut Events) {}
}

struct Lines<R> {
    reader: R,
    cutter: Cutter,
    text: String,
    offset: usize,
    line: u64,
}

impl<R: LineReader> Feed for Lines<R> {
    fn step(&mut self, events: &mut Events) -> Result<Step, ReadError> {
        if self.offset == self.text.len() {
            if !events.is_empty() && !self.cutter.is_ready() {
                return Ok(Step::Wait);
            }
            let Some(cut) = self.cutter.next_cut(USUAL_SIZE)? else {
                self.reader.finish(events);
                return Ok(Step::End);
            };
            let (text, recoded) = to_text(cut.text);
            events.out.counts.recoded += recoded;
            (self.text, self.offset, self.line) = (text, 0, cut.first_line);
        }
        let line = self.text[self.offset..].split_inclusive('\n').next().unwrap_or_default();
        let record = Record { line: self.line, text: line.trim_ascii() };
        (self.offset, self.line) = (self.offset + line.len(), self.line + 1);
        if !record.text.is_empty()
            && let Err(reason) = self.reader.read(record, events)
        {
            events.skip(record, reason);
        }
        Ok(Step::More)
    }
}

pub fn of_lines(input: Opened, reader: impl LineReader + 'static, outline: Outline) -> Found {
    let cutter = Cutter::new(&input.name, input.reader, input.pace, None, Body::default());
    of_feed(Lines { reader, cutter, text: String::new(), offset: 0, line: 1 }, outline)
}
