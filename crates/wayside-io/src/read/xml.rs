//! Reads XML one tag at a time, in bounded memory, and goes on after damage.
//!
//! A `<` cannot stand inside a tag, so a broken tag ends at the next one and costs only itself.
//! Nesting, and the text between tags, are left to the formats.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memmem};
use quick_xml::XmlVersion;
use quick_xml::events::attributes::{AttrError, Attributes};
use quick_xml::parser::{ElementParser, Parser};
use wayside_model::suggest::quote;

use super::cutter::too_long;
use super::encoding::{Bytes, read_some, to_text};
use super::input::Pace;
use crate::ReadError;
use crate::limits::LONGEST_RECORD;

/// How markup that is not a tag begins and ends.
const ASIDES: [(&[u8], &[u8]); 4] =
    [(b"<!--", b"-->"), (b"<![CDATA[", b"]]>"), (b"<?", b"?>"), (b"<!", b">")];

const CUT_OFF: &str = "the input ends inside a tag or comment, so it was cut off";

/// What [`Xml::next`] came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Open,
    /// A tag that closes itself.
    Empty,
    Close,
    /// A comment or a declaration.
    Aside,
    Text,
    Broken(&'static str),
    /// No more has arrived yet.
    Wait,
    End,
}

pub struct Xml {
    name: String,
    reader: Bytes,
    pace: Pace,
    buffer: Vec<u8>,
    at: usize,
    has_ended: bool,
    /// The line at `at`.
    next_line: u64,
    root: String,
    /// The root is open, and no cut has been reported.
    is_inside: bool,

    recoded: u64,
    /// The last comment before the root.
    pub preface: String,
    /// The last piece as it came, and the line that it began on.
    pub text: String,
    pub line: u64,
}

impl Xml {
    /// Reads as far as the root's opening tag.
    pub fn open(name: &str, reader: Bytes, pace: Pace) -> Result<Xml, ReadError> {
        let mut xml = Xml {
            name: name.into(),
            reader,
            pace,
            buffer: Vec::new(),
            at: 0,
            has_ended: false,
            next_line: 1,
            root: String::new(),
            is_inside: false,

            recoded: 0,
            preface: String::new(),
            text: String::new(),
            line: 1,
        };
        loop {
            match xml.next(true)? {
                piece @ (Piece::Open | Piece::Empty) => {
                    (xml.root, xml.is_inside) = (xml.tag().into(), piece == Piece::Open);
                    return Ok(xml);
                }
                Piece::Aside if xml.text.starts_with("<!--") => xml.preface = xml.text.clone(),
                Piece::Broken(reason) => return Err(xml.refuse_line(reason)),
                Piece::End => return Err(xml.refuse_line("the XML ends before its first element")),
                _ => {}
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn root(&self) -> &str {
        &self.root
    }

    pub fn refuse(&self, message: String) -> ReadError {
        ReadError::not_understood(&self.name, message)
    }

    pub fn refuse_line(&self, reason: &str) -> ReadError {
        self.refuse(format!("line {}: {reason}", self.line))
    }

    /// The lines that were not UTF-8, since the last call.
    pub fn take_recoded(&mut self) -> u64 {
        std::mem::take(&mut self.recoded)
    }

    /// Gives [`Piece::Wait`] only on a live stream, and unless it `may_wait`.
    pub fn next(&mut self, may_wait: bool) -> Result<Piece, ReadError> {
        loop {
            let rest = &self.buffer[self.at..];
            self.advance(rest.len() - rest.trim_ascii_start().len());
            let rest = &self.buffer[self.at..];
            let found = measure(rest);
            if found.map_or(rest.len(), |(_, length)| length) > LONGEST_RECORD {
                return Err(self.refuse(too_long(self.next_line)));
            }
            match found {
                Some((piece, length)) => return Ok(self.take(piece, length)),
                None if self.has_ended => return Ok(self.end()),
                None if self.pace == Pace::Live && !may_wait => return Ok(Piece::Wait),
                None => {}
            }
            self.buffer.drain(..std::mem::take(&mut self.at));
            let read = read_some(&mut self.reader, &mut self.buffer);
            self.has_ended = !read.map_err(|error| ReadError::io(&self.name, error))?;
        }
    }

    fn advance(&mut self, length: usize) {
        self.next_line += memchr_iter(b'\n', &self.buffer[self.at..][..length]).count() as u64;
        self.at += length;
    }

    fn take(&mut self, piece: Piece, length: usize) -> Piece {
        let bytes = self.buffer[self.at..][..length].trim_ascii_end();
        self.text.clear();
        match std::str::from_utf8(bytes) {
            Ok(text) => self.text.push_str(text),
            Err(_) => {
                let (text, lines) = to_text(bytes.to_vec());
                (self.text, self.recoded) = (text, self.recoded + lines);
            }
        }
        self.line = self.next_line;
        self.advance(length);
        if matches!(piece, Piece::Open | Piece::Close) && self.tag() == self.root {
            self.is_inside = piece == Piece::Open;
        }
        piece
    }

    fn end(&mut self) -> Piece {
        let was_inside = std::mem::take(&mut self.is_inside);
        match &self.buffer[self.at..] {
            [] if was_inside => {
                self.text.clear();
                Piece::Broken("the input ends before its last closing tag, so it was cut off")
            }
            [] => Piece::End,
            rest @ [b'<', ..] => self.take(Piece::Broken(CUT_OFF), rest.len()),
            rest => self.take(Piece::Text, rest.len()),
        }
    }

    /// The name of the last tag, even a broken one.
    pub fn tag(&self) -> &str {
        let text = self.text.trim_start_matches(['<', '/']);
        let is_past = |byte: u8| byte.is_ascii_whitespace() || matches!(byte, b'/' | b'>');
        &text[..text.bytes().position(is_past).unwrap_or(text.len())]
    }

    /// The names and values in the last opening tag, or why one cannot be read.
    pub fn attributes(&self) -> impl Iterator<Item = Result<(&str, Cow<'_, str>), String>> {
        let inside = self.text.trim_start_matches('<').trim_end_matches(['/', '>']);
        Attributes::new(inside, self.tag().len().min(inside.len())).map(|attribute| {
            let attribute = attribute.map_err(|error| match error {
                AttrError::Duplicated(..) => "an attribute is given twice",
                _ => "an attribute is not of the form name=\"value\"",
            })?;
            let name = attribute.key.into_inner();
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            Ok((name, value.map_err(|_| format!("{} has an `&` that is no escape", quote(name)))?))
        })
    }

    /// The values of these attributes in the last opening tag.
    pub fn values<const N: usize>(&self, names: [&str; N]) -> Result<[Option<String>; N], String> {
        let mut values = [const { None }; N];
        for attribute in self.attributes() {
            let (name, value) = attribute?;
            if let Some(index) = names.iter().position(|it| *it == name) {
                values[index] = Some(value.into_owned());
            }
        }
        Ok(values)
    }
}

/// The piece that `text` begins with, and its length. `None` until it is whole.
fn measure(text: &[u8]) -> Option<(Piece, usize)> {
    if *text.first()? != b'<' {
        // Each line of it may be a record that lost its `<`.
        return memchr::memchr2(b'<', b'\n', text).map(|length| (Piece::Text, length));
    }
    if let Some((start, end)) = ASIDES.iter().find(|(start, _)| text.starts_with(start)) {
        let length = memmem::find(&text[start.len()..], end)?;
        return Some((Piece::Aside, start.len() + length + end.len()));
    }
    let next = memchr(b'<', &text[1..]).map(|at| at + 1);
    let Some(end) = ElementParser::default().feed(&text[..next.unwrap_or(text.len())]) else {
        return next.map(|length| (Piece::Broken("a tag or a quote in it is not closed"), length));
    };
    let piece = match text[..end] {
        [_, b'/', ..] => Piece::Close,
        [.., b'/'] => Piece::Empty,
        _ => Piece::Open,
    };
    Some((piece, end + 1))
}
