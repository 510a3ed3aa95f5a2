//! Logs in which a time, a topic or both stand before each JSON message, as `mosquitto_sub -v`
//! writes them. What stands there becomes the keys `received`, `topic`, `topic.1` and so on.

use std::io::{self, Write};

use foldhash::HashMap;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use wayside_model::time::TimeForm;

use super::Rewriter;
use crate::limits::LONGEST_RECORD;
use crate::read::encoding::to_text;
use crate::read::times::TimeFormat;

const RECEIPT: &str = "{\"received\":\"";
const SEPARATORS: [char; 5] = [' ', '\t', ',', ';', '|'];
const MOST_LEVELS: usize = 32;

#[derive(Default)]
pub struct Log {
    /// The start of a line.
    held: Vec<u8>,
}

/// The prefix, and the message.
fn split(line: &str) -> Option<(&str, &str)> {
    let (prefix, message) = line.split_at(line.find('{')?);
    let is_prefix = prefix.ends_with(SEPARATORS) && !prefix.contains('"');
    is_prefix.then(|| (prefix.trim_matches(SEPARATORS), message.trim_end()))
}

/// A header above such lines makes them CSV, but a log may have other messages among them.
pub fn is_log(head: &str) -> bool {
    let is_message = |line: &&str| {
        split(line).is_some_and(|(_, it)| {
            it.contains('"') && serde_json::from_str::<IgnoredAny>(it).is_ok()
        })
    };
    let lines: Vec<&str> = head.lines().filter(|it| !it.trim().is_empty()).take(10).collect();
    let is_header =
        |line: &str| !line.contains('/') && !line.starts_with(|it: char| it.is_ascii_digit());
    lines.first().is_some_and(|first| is_message(first) || !is_header(first))
        && 2 * lines.iter().copied().filter(is_message).count() >= lines.len()
}

/// A message that is delivered twice is a repeat, though it came at two times.
pub fn without_receipt(record: &str) -> &str {
    record.strip_prefix(RECEIPT).and_then(|it| it.split_once('"')).map_or(record, |(_, rest)| rest)
}

/// The leading time, which may have a space between its date and its time of day, and the rest.
fn split_time(prefix: &str) -> (&str, &str) {
    let ends = prefix.match_indices(SEPARATORS).map(|(at, _)| at).chain([prefix.len()]);
    let splits: Vec<_> = ends.take(2).map(|end| prefix.split_at(end)).collect();
    let timed = splits.into_iter().rev().find_map(|(time, rest)| {
        let time = time.trim_matches(['[', ']']);
        let form = TimeFormat::guess([time].into_iter(), None)?.form();
        (form != TimeForm::Seconds).then(|| (time, rest.trim_matches(SEPARATORS)))
    });
    timed.unwrap_or(("", prefix))
}

/// The name and the content of an envelope such as `{"VP": {...}}`.
fn open_envelope(message: &str) -> Option<(&str, &str)> {
    let members: HashMap<&str, &RawValue> = serde_json::from_str(message).ok()?;
    let (name, content) = members.iter().next().filter(|_| members.len() == 1)?;
    content.get().starts_with('{').then_some((*name, content.get()))
}

fn write_line(line: &str, out: &mut Vec<u8>) -> io::Result<()> {
    let Some((prefix, message)) = split(line) else { return writeln!(out, "{}", line.trim_end()) };
    let (time, topic) = split_time(prefix);
    let (envelope, message) = open_envelope(message).unwrap_or(("", message));
    let mut opening = b'{';
    let mut add = |name: &str, value: &str| {
        if value.is_empty() || message.contains(&format!("\"{name}\":")) {
            return Ok(());
        }
        write!(out, "{}\"{name}\":", char::from(std::mem::replace(&mut opening, b',')))?;
        serde_json::to_writer(&mut *out, value).map_err(io::Error::from)
    };
    add("received", time)?;
    add("topic", topic)?;
    let levels = topic.strip_prefix('/').unwrap_or(topic).split('/').take(MOST_LEVELS);
    for (level, number) in levels.zip(1..).filter(|_| topic.contains('/')) {
        add(&format!("topic.{number}"), level)?;
    }
    add("message", envelope)?;
    match message[1..].trim_start() {
        "}" if opening == b',' => writeln!(out, "}}"),
        members => writeln!(out, "{}{members}", char::from(opening)),
    }
}

impl Rewriter for Log {
    fn rewrite(&mut self, piece: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        self.held.extend_from_slice(piece);
        let rest = self.held.split_off(memchr::memrchr(b'\n', &self.held).map_or(0, |at| at + 1));
        for line in std::mem::replace(&mut self.held, rest).split_inclusive(|&it| it == b'\n') {
            let start = out.len();
            let (text, recoded) = to_text(line.to_vec());
            write_line(&text, out)?;
            // It goes on in the encoding that it came in, to be counted with the others.
            if recoded > 0 {
                let written = String::from_utf8_lossy(&out[start..]).into_owned();
                out.truncate(start);
                out.extend(&*encoding_rs::WINDOWS_1252.encode(&written).0);
            }
        }
        // The reader refuses it.
        if self.held.len() > LONGEST_RECORD {
            out.append(&mut self.held);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        if !self.held.is_empty() {
            let _ = self.rewrite(b"\n", out);
        }
    }
}
