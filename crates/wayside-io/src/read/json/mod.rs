//! Rewrites the other ways of saving JSON as JSON Lines, which is all that the readers know.
//!
//! A `document` has its records in an array, or over several lines. In a `log`, something stands
//! before each of them. `wrapper` finds the array, when it is inside an object.

mod document;
mod log;
mod wrapper;

use std::io::{self, Cursor, Read};

use serde::de::IgnoredAny;

use self::document::Document;
use self::log::Log;
pub use self::log::without_receipt;
use self::wrapper::Wrapper;
use super::encoding::{Bytes, read_some};
use super::options::ReadOptions;
use crate::limits::LONGEST_RECORD;

/// RFC 7464 puts it before each record.
const RECORD_SEPARATOR: u8 = 0x1e;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shape {
    Lines,
    Document(Wrapper),
    Log,
}

/// How the first value of a text stands.
enum First {
    /// It ends at this offset.
    Whole(usize),
    Unfinished,
    Broken,
}

fn first_value(text: &str) -> First {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    match values.next() {
        Some(Ok(_)) => First::Whole(values.byte_offset()),
        Some(Err(error)) if error.is_eof() => First::Unfinished,
        _ => First::Broken,
    }
}

fn is_array(start: &str) -> bool {
    let rest = start.strip_prefix('[').map(str::trim_start);
    rest.is_some_and(|it| it.is_empty() || it.starts_with(['{', '[', ']']))
}

/// Whether `head` has as much as [`Shape::of`] needs: the first record, if it is JSON.
pub fn is_telling(head: &[u8]) -> bool {
    let text = super::encoding::lossy(head);
    let start = text.trim_start_matches(|it: char| it.is_whitespace() || "[\x1e".contains(it));
    let is_open = start.is_empty()
        || (start.starts_with('{') && matches!(first_value(start), First::Unfinished));
    !is_open || head.len() > LONGEST_RECORD
}

impl Shape {
    /// `None` unless a text that begins with `head` is JSON.
    pub fn of(head: &str, options: &ReadOptions) -> Option<Shape> {
        let start = head.trim_start();
        if is_array(start) || start.starts_with(char::from(RECORD_SEPARATOR)) {
            return Some(Shape::Document(Wrapper::default()));
        }
        if !start.starts_with('{') {
            // A stream that is joined midway begins with the rest of a line.
            let is_midway =
                start.lines().nth(1).is_some_and(|it| it.trim_start().starts_with("{\""));
            let is_log = !options.no_header && log::is_log(start);
            return is_midway.then_some(Shape::Lines).or(is_log.then_some(Shape::Log));
        }
        let line = start.lines().next().unwrap_or_default().trim_end();
        Some(match first_value(start) {
            First::Whole(end) if end != line.len() && is_followed_by_json(&start[end..]) => {
                Shape::Document(Wrapper::default())
            }
            First::Unfinished if line.len() < start.trim_end().len() => {
                Shape::Document(Wrapper::default())
            }
            _ => Shape::Lines,
        })
    }

    /// The same, unless the records are in an array inside the first object.
    pub fn unwrapped(self, head: &str, options: &ReadOptions) -> Shape {
        match Wrapper::find(head, options) {
            Some(wrapper) if self != Shape::Log => Shape::Document(wrapper),
            _ => self,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Shape::Lines => "JSON Lines",
            Shape::Document(wrapper) if wrapper.is_geojson() => "GeoJSON",
            Shape::Document(_) => "JSON",
            Shape::Log => "a log of JSON messages",
        }
    }

    pub fn to_lines(&self, source: Bytes) -> Bytes {
        match self {
            Shape::Lines => source,
            Shape::Document(wrapper) => Rewritten::of(source, Document::new(wrapper.clone())),
            Shape::Log => Rewritten::of(source, Log::default()),
        }
    }

    /// The records that are whole in `head`.
    pub fn first_lines(&self, head: &str) -> String {
        let mut lines = Vec::new();
        // Damage is reported when it is reached again.
        let _ = self.to_lines(Box::new(Cursor::new(head.to_string()))).read_to_end(&mut lines);
        String::from_utf8_lossy(&lines).into()
    }
}

fn is_followed_by_json(rest: &str) -> bool {
    let rest = rest.trim_start().trim_start_matches(',').trim_start();
    rest.is_empty() || rest.starts_with('{')
}

trait Rewriter: Send + 'static {
    fn rewrite(&mut self, piece: &[u8], out: &mut Vec<u8>) -> io::Result<()>;
    fn finish(&mut self, out: &mut Vec<u8>);
}

struct Rewritten<R> {
    source: Option<Bytes>,
    rewriter: R,
    ready: Cursor<Vec<u8>>,
}

impl<R: Rewriter> Rewritten<R> {
    fn of(source: Bytes, rewriter: R) -> Bytes {
        Box::new(Rewritten { source: Some(source), rewriter, ready: Cursor::default() })
    }
}

impl<R: Rewriter> Read for Rewritten<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.ready.position() == self.ready.get_ref().len() as u64
            && let Some(source) = &mut self.source
        {
            let (mut piece, mut out) = (Vec::new(), Vec::new());
            if read_some(source, &mut piece)? {
                self.rewriter.rewrite(&piece, &mut out)?;
            } else {
                self.rewriter.finish(&mut out);
                self.source = None;
            }
            self.ready = Cursor::new(out);
        }
        self.ready.read(buffer)
    }
}
