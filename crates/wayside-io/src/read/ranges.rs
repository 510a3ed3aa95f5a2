//! Cuts a plain file by ranges of bytes, so that several readers can each take a share of it.
//!
//! A range has the lines that begin in it. Those are whole records if the range before it ended with
//! a whole record, so every range is right unless one of them says that it is not.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use wayside_model::vectors::Vectors;

use super::archive::Archive;
use super::chunker::{Chunk, Held};
use super::csv::Dialect;
use super::cutter::{Body, Cut, whole_records};
use super::decoder::{Decoded, Decoder, SWALLOWING};
use super::encoding::ends_lines_with_cr;
use crate::ReadError;
use crate::limits::LONGEST_RECORD;

const MARK: &[u8] = "\u{feff}".as_bytes();

/// A file of CSV or JSON Lines in UTF-8, whose records are on disk just as they are read.
#[derive(Clone, Debug)]
pub struct Ranges {
    path: PathBuf,
    /// Where the records begin, and where they end.
    body: std::ops::Range<u64>,
    lines_before: u64,
    dialect: Option<Dialect>,
}

impl Ranges {
    /// `body` counts from after any byte order mark.
    pub(crate) fn of(path: &Path, dialect: Option<Dialect>, body: Body) -> Option<Ranges> {
        let file = File::open(path).ok().filter(|_| matches!(Archive::open(path), Ok(None)))?;
        let (size, mut head) = (file.metadata().ok()?.len(), Vec::new());
        file.take(1 << 16).read_to_end(&mut head).ok()?;
        let start = (body.offset + if head.starts_with(MARK) { MARK.len() } else { 0 }) as u64;
        (ends_lines_with_cr(&head) == Some(false) && start < size).then(|| Ranges {
            path: path.into(),
            body: start..size,
            lines_before: body.lines_before,
            dialect,
        })
    }

    /// How many there are, with `size` bytes in each.
    pub fn count(&self, size: usize) -> u64 {
        (self.body.end - self.body.start).div_ceil(size as u64)
    }

    /// The records of one range, and how many lines it has. Only the first counts its lines from the
    /// top of the file: see [`Decoded::move_down`]. `None` if the file must be read from its start,
    /// as when a record goes on past the range's last line.
    pub fn read(
        &self,
        (number, size): (u64, usize),
        decoder: &Decoder,
    ) -> Result<Option<(Decoded, u64)>, ReadError> {
        let start = self.body.start + number * size as u64;
        let end = self.body.end.min(start + size as u64);
        let failed = |error| ReadError::io(&self.path.display().to_string(), error);
        let Some((text, is_last)) = self.lines(start, end).map_err(failed)? else {
            return Ok(None);
        };
        let survey = Vectors::fastest().survey(&text);
        if survey.has_quotes && whole_records(&text, self.dialect, is_last) < text.len() {
            return Ok(None);
        }
        let (lines_before, bytes) =
            if number == 0 { (self.lines_before, end) } else { (0, end - start) };
        let cut = Cut { text, first_line: lines_before + 1, survey };
        let decoded = decoder.decode(Chunk { held: Held::Text(cut), bytes });
        // That note names lines.
        let is_right = !decoded.counts.notes.has(SWALLOWING);
        Ok(is_right.then_some((decoded, lines_before + survey.line_ends as u64)))
    }

    /// The lines that begin from `start` up to `end`, and whether the file ends with them. `None` if
    /// one may be too long.
    fn lines(&self, start: u64, end: u64) -> io::Result<Option<(Vec<u8>, bool)>> {
        let mut file = File::open(&self.path)?;
        let is_first = start == self.body.start;
        let mut at = file.seek(SeekFrom::Start(start - u64::from(!is_first)))?;
        let mut file = BufReader::with_capacity(1024, file.take(self.body.end - at));
        if !is_first {
            at += (&mut file).take(end - at).skip_until(b'\n')? as u64;
        }
        if at >= end {
            return Ok(Some((Vec::new(), false)));
        }
        let mut text = Vec::with_capacity((end - at) as usize + 1024);
        text.resize((end - at) as usize, 0);
        file.read_exact(&mut text)?;
        if text.last() != Some(&b'\n') {
            file.take(LONGEST_RECORD as u64).read_until(b'\n', &mut text)?;
        }
        let is_last = at + text.len() as u64 == self.body.end;
        text.extend((text.last() != Some(&b'\n')).then_some(b'\n'));
        Ok((text.len() < LONGEST_RECORD).then_some((text, is_last)))
    }
}

impl Decoded {
    /// Adds the lines of the ranges before it to those that its rejects and counts name.
    pub fn move_down(&mut self, lines: u64) {
        self.rejects.iter_mut().for_each(|reject| reject.line += lines);
        let examples = self.counts.first_skipped.iter_mut().chain(&mut self.counts.first_garbled);
        examples.for_each(|example| example.0 += lines);
    }
}
