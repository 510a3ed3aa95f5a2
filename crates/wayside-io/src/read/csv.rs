//! Splits CSV into cells, on bit masks of its separators and line endings.
//!
//! It follows RFC 4180, and also drops spaces around a cell and takes a quote inside an unquoted
//! cell as it stands. A record goes on past its first line only if that line has an odd number of
//! quotes, and the record then closes properly with the right number of fields. Otherwise that
//! line alone is rejected, so a stray quote cannot swallow the rest of the file.

use std::borrow::Cow;

use memchr::{memchr, memchr2, memrchr};
use wayside_model::batch::Span;
use wayside_model::vectors::{Survey, Vectors};

use super::cutter::Cut;
use super::encoding::to_text;
use super::records::{Records, Respelt, span, without_ending};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub separator: u8,
    /// The number of fields in a record. Zero while it is not known.
    pub width: usize,
    pub most_lines: usize,
}

/// What [`Dialect::scan`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scan {
    /// A record of `lines` lines, with its last `\n` at `end`.
    Whole {
        end: usize,
        lines: usize,
    },
    Malformed,
    /// The text ends inside quotes.
    Open,
}

/// A field without its quotes.
#[derive(Clone, Copy)]
pub struct Field {
    span: Span,
    has_doubled_quotes: bool,
}

impl Field {
    pub fn text(self, text: &str) -> String {
        self.cell(text).into_owned()
    }

    pub fn cell(self, text: &str) -> Cow<'_, str> {
        let raw = &text[self.span.range()];
        if self.has_doubled_quotes { raw.replace("\"\"", "\"").into() } else { raw.into() }
    }
}

pub const BAD_QUOTE: &str = "a quote is not closed, or text follows the closing quote";

pub fn wrong_width(found: usize, width: usize) -> String {
    format!("it has {found} field{}, not {width}", if found == 1 { "" } else { "s" })
}

#[inline]
fn trim(text: &[u8], mut start: usize, mut end: usize) -> Span {
    while start < end && text[start] == b' ' {
        start += 1;
    }
    while start < end && text[end - 1] == b' ' {
        end -= 1;
    }
    span(start, end)
}

fn has_odd_quotes(line: &[u8]) -> bool {
    line.iter().fold(0u8, |odd, &byte| odd ^ u8::from(byte == b'"')) == 1
}

impl Dialect {
    /// Spreadsheets save an empty row as its separators.
    #[inline]
    pub fn is_blank(self, line: &[u8]) -> bool {
        line.iter()
            .all(|&byte| byte == self.separator || matches!(byte, b' ' | b'\t' | b'\r' | 0x1a))
    }

    /// Reads the record at `start` into `fields`. `text` ends with a line ending.
    pub fn scan(self, text: &[u8], start: usize, fields: &mut Vec<Field>) -> Scan {
        fields.clear();
        let (mut at, mut lines) = (start, 1);
        loop {
            while text.get(at) == Some(&b' ') {
                at += 1;
            }
            if text.get(at) == Some(&b'"') {
                let (first, mut has_doubled_quotes) = (at + 1, false);
                at = first;
                loop {
                    let Some(step) = memchr2(b'"', b'\n', &text[at..]) else { return Scan::Open };
                    at += step + 1;
                    if text[at - 1] == b'\n' {
                        if lines == self.most_lines
                            || (lines == 1 && !has_odd_quotes(&text[start..at]))
                        {
                            return Scan::Malformed;
                        }
                        lines += 1;
                    } else if text.get(at) == Some(&b'"') {
                        has_doubled_quotes = true;
                        at += 1;
                    } else {
                        break;
                    }
                }
                fields.push(Field { span: span(first, at - 1), has_doubled_quotes });
                while matches!(text.get(at), Some(b' ' | b'\r')) {
                    at += 1;
                }
            } else {
                let first = at;
                while text.get(at).is_some_and(|&byte| byte != self.separator && byte != b'\n') {
                    at += 1;
                }
                let is_last = text.get(at) == Some(&b'\n');
                let end = if is_last { without_ending(text, first, at).end as usize } else { at };
                fields.push(Field { span: trim(text, first, end), has_doubled_quotes: false });
            }
            match text.get(at) {
                Some(&byte) if byte == self.separator => at += 1,
                Some(b'\n') if lines == 1 || self.width == 0 || fields.len() == self.width => {
                    return Scan::Whole { end: at, lines };
                }
                _ => return Scan::Malformed,
            }
        }
    }

    /// The length of the whole records that these whole lines begin with.
    pub fn whole_records(self, text: &[u8]) -> usize {
        let (mut at, mut fields) = (0, Vec::new());
        while let Some(step) = memchr(b'"', &text[at..]) {
            let quote = at + step;
            let mut end = memchr(b'\n', &text[quote..]).map_or(text.len() - 1, |it| quote + it);
            if has_odd_quotes(&text[quote..end]) {
                let start = memrchr(b'\n', &text[at..quote]).map_or(at, |it| at + it + 1);
                match self.scan(text, start, &mut fields) {
                    Scan::Whole { end: last, .. } => end = last,
                    Scan::Malformed => {}
                    Scan::Open => return start,
                }
            }
            at = end + 1;
        }
        text.len()
    }

    /// Whether several lines of one record would each be a whole record, but for the quotes.
    #[cold]
    fn looks_like_records(self, record: &[u8]) -> bool {
        let is_whole =
            |line: &&[u8]| line.split(|&byte| byte == self.separator).count() == self.width;
        record.split(|&byte| byte == b'\n').filter(is_whole).count() > 1
    }

    /// Splits whole records, keeping the `wanted` columns. Also counts the lines that were not UTF-8.
    pub fn split(self, cut: Cut, wanted: &[usize], vectors: Vectors) -> (Records, u64) {
        let (chunk, recoded) = to_text(cut.text);
        let mut bounds = positions(chunk.as_bytes(), [self.separator, b'\n'], vectors);
        let records = match self.regular_records(chunk.as_bytes(), &bounds, cut.survey) {
            Some(spans) => {
                bounds.resize(bounds.len() + self.width, 0);
                let cells = |&column: &usize| {
                    let mut cells =
                        every_row(&bounds[column..][..spans.len() * self.width], self.width);
                    self.tidy(&mut cells, column, chunk.as_bytes(), &spans, cut.survey);
                    cells
                };
                let columns = wanted.iter().map(cells).collect();
                let lines = (cut.first_line..cut.first_line + spans.len() as u64).collect();
                Records { text: chunk, columns, lines, spans, ..Records::default() }
            }
            None => self.split_any(chunk, cut.first_line, cut.survey, &bounds, wanted, vectors),
        };
        (records, recoded)
    }

    /// Each line, if all are records with the right number of fields and no quotes.
    fn regular_records(self, text: &[u8], bounds: &[u32], survey: Survey) -> Option<Vec<Span>> {
        if survey.has_quotes || self.width < 2 || bounds.len() != 1 + survey.line_ends * self.width
        {
            return None;
        }
        let ends = bounds[1..].chunks_exact(self.width).map(|row| row[row.len() - 1]);
        let starts = bounds.chunks_exact(self.width).map(|row| row[0]);
        let mut spans: Vec<Span> =
            starts.zip(ends).map(|(before, end)| between(before, end)).collect();
        let is_record = |line: &Span| {
            let first = text[line.start as usize];
            text[line.end as usize] == b'\n'
                && ((first > b' ' && first != self.separator)
                    || !self.is_blank(&text[line.range()]))
        };
        if !spans.iter().all(is_record) {
            return None;
        }
        if survey.has_returns {
            spans
                .iter_mut()
                .for_each(|it| *it = without_ending(text, it.start as usize, it.end as usize));
        }
        Some(spans)
    }

    /// Takes line endings and spaces off a column's cells.
    fn tidy(
        self,
        cells: &mut [Span],
        column: usize,
        text: &[u8],
        records: &[Span],
        survey: Survey,
    ) {
        if column + 1 == self.width && survey.has_returns {
            cells.iter_mut().zip(records).for_each(|(cell, record)| cell.end = record.end);
        }
        if survey.has_spaces {
            cells.iter_mut().for_each(|it| *it = trim(text, it.start as usize, it.end as usize));
        }
    }

    fn split_any(
        self,
        mut chunk: String,
        first_line: u64,
        survey: Survey,
        bounds: &[u32],
        wanted: &[usize],
        vectors: Vectors,
    ) -> Records {
        let text = chunk.as_bytes();
        let line_ends = positions(text, [b'\n', b'\n'], vectors);
        let find_quote =
            |from: usize| memchr(b'"', &text[from..]).map_or(usize::MAX, |it| from + it);

        let mut records = Records::new(0, line_ends.len());
        // For each record, the index of the bound before its first field.
        let mut firsts: Vec<u32> = Vec::with_capacity(line_ends.len());
        // The rows that have quotes, and their wanted cells. Bounds do not describe those.
        let (mut quoted_rows, mut quoted_cells) = (Vec::new(), Vec::new());
        let (mut respelt, mut fields) = (Respelt::after(&chunk), Vec::new());
        let (mut start, mut index, mut first, mut quote) = (0, 0, 0, find_quote(0));
        while let Some(&end) = line_ends.get(index + 1) {
            let (mut end, mut lines) = (end as usize, 1);
            let line = first_line + index as u64;
            let record = without_ending(text, start, end);
            if self.is_blank(&text[record.range()]) {
                // Not a record.
            } else if quote > end && bounds.get(first + self.width) == Some(&(end as u32)) {
                firsts.push(first as u32);
                records.spans.push(record);
                records.lines.push(line);
                (start, index, first) = (end + 1, index + 1, first + self.width);
                continue;
            } else {
                match self.scan(text, start, &mut fields) {
                    Scan::Whole { end: last, lines: count } if fields.len() == self.width => {
                        (end, lines) = (last, count);
                        if lines > 1 && self.looks_like_records(&text[start..end]) {
                            records.swallowing.push(line);
                        }
                        quoted_rows.push(firsts.len());
                        quoted_cells.extend(wanted.iter().map(|&column| match fields[column] {
                            field if field.has_doubled_quotes => respelt.add(&field.text(&chunk)),
                            field => field.span,
                        }));
                        firsts.push(first as u32);
                        records.spans.push(without_ending(text, start, end));
                        records.lines.push(line);
                    }
                    Scan::Whole { .. } => {
                        records.skip(
                            line,
                            &chunk[record.range()],
                            wrong_width(fields.len(), self.width),
                        );
                    }
                    _ => records.skip(line, &chunk[record.range()], BAD_QUOTE.into()),
                }
            }
            (start, index) = (end + 1, index + lines);
            first += bounds[first + 1..].iter().take_while(|&&it| it as usize <= end).count();
            if quote < start {
                quote = find_quote(start);
            }
        }

        for (slot, &column) in wanted.iter().enumerate() {
            let cell = |&first: &u32| {
                let pair = &bounds[first as usize + column..][..2];
                between(pair[0], pair[1])
            };
            let mut cells: Vec<Span> = firsts.iter().map(cell).collect();
            self.tidy(&mut cells, column, text, &records.spans, survey);
            for (&row, quoted) in quoted_rows.iter().zip(quoted_cells.chunks(wanted.len())) {
                cells[row] = quoted[slot];
            }
            records.columns.push(cells);
        }
        chunk.push_str(&respelt.text);
        records.text = chunk;
        records
    }
}

/// The cell after the first bound of each row.
#[inline(never)]
fn every_row(bounds: &[u32], width: usize) -> Vec<Span> {
    let width = width.max(2);
    bounds.chunks_exact(width).map(|row| between(row[0], row[1])).collect()
}

#[inline(always)]
fn between(bound: u32, next: u32) -> Span {
    Span { start: bound.wrapping_add(1), end: next }
}

/// Where either of two bytes is, after a first entry of -1 for the place before the text.
fn positions(text: &[u8], bytes: [u8; 2], vectors: Vectors) -> Vec<u32> {
    let (mut mask, mut found) = (Vec::new(), vec![u32::MAX]);
    vectors.find_either(text, bytes, &mut mask);
    vectors.list(&mask, &mut found, 1);
    found
}
