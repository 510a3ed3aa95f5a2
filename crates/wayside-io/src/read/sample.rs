//! The first records of an input, split into all their columns, for the plan to be made from.

use foldhash::HashSet;

use super::csv::Dialect;
use super::cutter::{Body, Cut, whole_records};
use super::decimal::means_missing;
use super::dialect::find_header;
use super::encoding::to_text;
use super::jsonl::{self, Key};
use super::options::ReadOptions;
use super::records::Records;
use crate::limits::MOST_COLUMNS;

/// Keeps a sample of short JSON records with many different keys small.
const MOST_CELLS: usize = 1 << 21;

/// Fewer records than this may look alike, or all different, by chance.
pub const FEW_RECORDS: usize = 20;

/// Why no plan could be made.
#[derive(Clone, Debug)]
pub struct Doubt {
    pub message: String,
    /// More records might settle it.
    pub may_pass: bool,
}

impl Doubt {
    pub fn for_now(message: impl Into<String>) -> Doubt {
        Doubt { message: message.into(), may_pass: true }
    }
}

impl From<String> for Doubt {
    fn from(message: String) -> Doubt {
        Doubt { message, may_pass: false }
    }
}

pub struct Sample {
    /// `None` for JSON Lines.
    pub dialect: Option<Dialect>,
    pub names: Vec<String>,
    /// From 1, or 0 if there is no header.
    pub header_line: u64,
    pub body: Body,
    pub records: Records,
    /// It is all of the input.
    pub is_whole: bool,
}

/// The length of the first `count` lines.
fn length_of_lines(text: &[u8], count: usize) -> usize {
    memchr::memchr_iter(b'\n', text).take(count).last().map_or(0, |last| last + 1)
}

impl Sample {
    /// `head` is the start of the input, and ends with a line ending if it `is_whole`.
    pub fn of(
        head: &[u8],
        is_json: bool,
        is_whole: bool,
        may_wait: bool,
        options: &ReadOptions,
    ) -> Result<Sample, Doubt> {
        let head = &head[..whole_records(head, None, is_whole)];
        let (text, _) = to_text(head.to_vec());
        if is_json {
            return Sample::of_json(text, is_whole);
        }
        let header = find_header(&text, options, may_wait).ok_or(Doubt::for_now("it is empty"))?;
        if header.names.len() > MOST_COLUMNS {
            return Err(format!("it has more columns than the limit of {MOST_COLUMNS}").into());
        }
        let rest = &text[header.body.offset..];
        let text = rest.as_bytes()
            [..whole_records(rest.as_bytes(), Some(header.dialect), is_whole)]
            .to_vec();
        let lines_before = header.body.lines_before;
        let cut = Cut { survey: options.vectors.survey(&text), text, first_line: lines_before + 1 };
        let all: Vec<usize> = (0..header.names.len()).collect();

        Ok(Sample {
            records: header.dialect.split(cut, &all, options.vectors).0,
            dialect: Some(header.dialect),
            names: header.names,
            header_line: header.line,
            // Recoding may have changed the length of the header.
            body: Body { offset: length_of_lines(head, lines_before as usize), lines_before },
            is_whole,
        })
    }

    fn of_json(mut text: String, is_whole: bool) -> Result<Sample, Doubt> {
        let (mut names, mut seen, mut path) = (Vec::new(), HashSet::default(), String::new());
        for line in text.lines() {
            let known = names.len();
            let parsed = jsonl::flatten(line, &mut path, &mut |path, _| {
                if names.len() <= MOST_COLUMNS && !seen.contains(path) {
                    seen.insert(path.to_string());
                    names.push(path.to_string());
                }
            });
            // The rejected line is counted when it is decoded.
            if parsed.is_err() {
                names.drain(known..).for_each(|name| _ = seen.remove(&name));
            }
        }
        // Keys that differ only in case are one column.
        seen.clear();
        names.truncate(MOST_COLUMNS);
        names.retain(|name| seen.insert(name.to_lowercase()));
        let length = length_of_lines(text.as_bytes(), MOST_CELLS / names.len().max(1));
        let is_whole = is_whole && length == text.len();
        text.truncate(length);
        let keys: Vec<Key> = names.iter().map(|name| Key::Path(name.to_lowercase())).collect();
        let records = jsonl::split(text, 1, &keys);
        if let (0, Some(first)) = (records.len(), records.rejects.first()) {
            return Err(Doubt::for_now(format!(
                "no record could be read\n  line {}: {}",
                first.line, first.reason
            )));
        }
        Ok(Sample {
            dialect: None,
            names,
            header_line: 0,
            body: Body::default(),
            records,
            is_whole,
        })
    }

    /// Records, readable or not.
    pub fn seen(&self) -> usize {
        self.records.len() + self.records.rejects.len()
    }

    /// Every cell of a column. A JSON key that the sample lacks has none.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.records.columns.get(column).into_iter().flatten().map(|&cell| self.records.str(cell))
    }

    pub fn cell(&self, column: usize, row: usize) -> &str {
        self.records.columns.get(column).map_or("", |cells| self.records.str(cells[row]))
    }

    /// The cells of a column that are not missing.
    pub fn values(&self, column: usize) -> impl Iterator<Item = &str> {
        self.cells(column).filter(|cell| !means_missing(cell))
    }
}
