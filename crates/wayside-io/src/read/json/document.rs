//! Takes the records out of a JSON document as it streams by, in memory bounded by one record.
//!
//! It follows only strings and brackets. Whether a record is good JSON is for its reader to say.
//! A record keeps the number of the line that it began on, unless records shared lines.

use std::io;

use wayside_model::suggest::quote;

use super::wrapper::Wrapper;
use super::{RECORD_SEPARATOR, Rewriter};
use crate::limits::{DEEPEST_JSON, LONGEST_RECORD};
use crate::read::cutter::too_long;
use crate::read::packing::Damage;

/// An array or an object around the records, or beside them.
struct Level {
    is_array: bool,
    /// In an object: the key whose value is being read, as it is spelt.
    key: Vec<u8>,
}

pub struct Document {
    wrapper: Wrapper,
    levels: Vec<Level>,
    /// The string or other value that is being read outside any record.
    token: Vec<u8>,
    is_in_value: bool,
    /// The members that records take from around them, each as `"outer.key":value,`.
    inherited: Vec<(Vec<u8>, Vec<u8>)>,
    record: Vec<u8>,
    /// The brackets that are open in the record.
    depth: usize,
    record_line: u64,
    is_in_string: bool,
    is_escaped: bool,
    line: u64,
    lines_written: u64,
}

impl Document {
    pub fn new(wrapper: Wrapper) -> Document {
        Document {
            wrapper,
            levels: Vec::new(),
            token: Vec::new(),
            is_in_value: false,
            inherited: Vec::new(),
            record: Vec::new(),
            depth: 0,
            record_line: 1,
            is_in_string: false,
            is_escaped: false,
            line: 1,
            lines_written: 0,
        }
    }

    fn damage(&self, what: &str) -> io::Error {
        Damage::error(format!("the JSON is broken on line {}: {what}", self.line))
    }

    /// Whether a value that begins here is a record.
    fn is_among_records(&self) -> bool {
        let keys = self.levels.iter().filter(|it| !it.is_array).map(|it| it.key.as_slice());
        self.levels.last().is_none_or(|it| it.is_array)
            && keys.eq(self.wrapper.path.iter().map(String::as_bytes))
    }

    fn is_in_another_array(&self) -> bool {
        self.levels.last().is_some_and(|it| it.is_array)
            && self.levels.iter().any(|it| !it.is_array)
    }

    /// An item of another array counts if it has the keys of a record.
    fn end_record(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        let has = |mark: &String| memchr::memmem::find(&self.record, mark.as_bytes()).is_some();
        if self.is_among_records() {
            self.write_record(out);
        } else if self.wrapper.marks.is_empty() || !self.wrapper.marks.iter().all(has) {
            self.record.clear();
        } else if self.wrapper.has_own_time {
            self.write_record(out);
        } else {
            return Err(Damage::error(format!(
                "line {}: the records are in {}, but another array has items like them; take out those that are events first, as `jq -c` can",
                self.record_line,
                quote(&self.wrapper.path.join("."))
            )));
        }
        Ok(())
    }

    fn write_record(&mut self, out: &mut Vec<u8>) {
        let gap = self.record_line.saturating_sub(self.lines_written + 1);
        out.extend((0..gap).map(|_| b'\n'));
        match self.record.split_first() {
            Some((b'{', members)) if members != b"}" => {
                out.push(b'{');
                self.inherited.iter().for_each(|(_, member)| out.extend(member));
                out.extend(members);
            }
            _ => out.extend(&self.record),
        }
        out.push(b'\n');
        self.lines_written += gap + 1;
        self.record.clear();
    }

    /// What is no object but stands among the records is written too, so that it is counted.
    fn end_token(&mut self, out: &mut Vec<u8>) {
        let token = std::mem::take(&mut self.token);
        let is_stray = self.levels.is_empty() || self.is_among_records();
        match self.levels.last_mut() {
            _ if token.is_empty() => {}
            _ if is_stray => {
                (self.record, self.record_line) = (token, self.line);
                self.write_record(out);
            }
            Some(Level { is_array: false, key }) if !self.is_in_value => {
                *key = token.trim_ascii().iter().copied().filter(|&it| it != b'"').collect();
            }
            _ => {
                let keys = self.levels.iter().filter(|it| !it.is_array).map(|it| &it.key[..]);
                let name = keys.collect::<Vec<_>>().join(&b'.');
                if self.wrapper.inherited.iter().any(|it| it.as_bytes() == name) {
                    let member = [b"\"outer.", &name[..], b"\":", &token, b","].concat();
                    self.inherited.retain(|(it, _)| *it != name);
                    self.inherited.push((name, member));
                }
            }
        }
    }

    fn between_records(&mut self, byte: u8, out: &mut Vec<u8>) -> io::Result<()> {
        if !b"{}[]:,\n".contains(&byte) {
            self.token.push(byte);
            return Ok(());
        }
        self.end_token(out);
        match byte {
            b'{' if self.is_among_records() || self.is_in_another_array() => {
                self.begin_record(byte)
            }
            b'[' if self.is_among_records() && !self.levels.is_empty() => self.begin_record(byte),
            b'{' | b'[' if self.levels.len() == 2 * DEEPEST_JSON => {
                return Err(self.damage(&format!("it nests more than {} deep", 2 * DEEPEST_JSON)));
            }
            b'{' | b'[' => self.levels.push(Level { is_array: byte == b'[', key: Vec::new() }),
            b'}' | b']' => {
                if self.levels.pop().is_none_or(|it| it.is_array != (byte == b']')) {
                    return Err(self.damage(&format!("nothing matches its `{}`", char::from(byte))));
                }
                // What one wrapper said does not hold for the next.
                if self.levels.iter().all(|it| it.is_array) {
                    self.inherited.clear();
                }
            }
            _ => {}
        }
        self.is_in_value = byte == b':' || (byte == b'\n' && self.is_in_value);
        Ok(())
    }

    fn begin_record(&mut self, byte: u8) {
        (self.depth, self.record_line) = (1, self.line);
        self.record.push(byte);
    }
}

impl Rewriter for Document {
    fn rewrite(&mut self, piece: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        for &byte in piece {
            let was_in_string = self.is_in_string;
            self.is_in_string ^= byte == b'"' && !self.is_escaped;
            self.is_escaped = was_in_string && byte == b'\\' && !self.is_escaped;
            match (byte, self.depth) {
                (b'\n', _) if was_in_string => return Err(self.damage("a string is not closed")),
                (_, 0) if was_in_string => self.token.push(byte),
                _ if was_in_string => self.record.push(byte),
                (b' ' | b'\t' | b'\r' | RECORD_SEPARATOR, 0) => {}
                (_, 0) => self.between_records(byte, out)?,
                // One space is kept, or `1 2` would become a number.
                (b' ' | b'\t' | b'\r' | b'\n', _) => {
                    if self.record.last().is_some_and(u8::is_ascii_alphanumeric) {
                        self.record.push(b' ');
                    }
                }
                _ => {
                    if b",}]".contains(&byte) {
                        self.record.pop_if(|last| *last == b' ');
                    }
                    self.record.push(byte);
                    self.depth += usize::from(matches!(byte, b'{' | b'['));
                    self.depth -= usize::from(matches!(byte, b'}' | b']'));
                    if self.depth == 0 {
                        self.end_record(out)?;
                    }
                }
            }
            self.line += u64::from(byte == b'\n');
        }
        if self.record.len() > LONGEST_RECORD {
            return Err(Damage::error(too_long(self.record_line)));
        }
        if self.token.len() > LONGEST_RECORD {
            return Err(Damage::error(too_long(self.line)));
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        self.end_token(out);
        // A document that is cut off between two records lost something too.
        if self.depth == 0 && !self.levels.is_empty() {
            self.begin_record(b'{');
        }
        if !self.record.is_empty() {
            self.inherited.clear();
            self.write_record(out);
        }
    }
}
