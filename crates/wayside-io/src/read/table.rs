//! Reads a whole CSV file as text cells. Unlike a file of events, it must be right throughout.

use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
use wayside_model::Text;
use wayside_model::sheet::{Column, Sheet};

use super::archive::open_file;
use super::csv::{BAD_QUOTE, Dialect, Field, Scan, wrong_width};
use super::decimal::{has_decimal_comma, split_at_comma};
use super::dialect::find_table;
use super::encoding::{open_text, to_text};
use super::gtfs;
use super::packing::unpack;
use crate::ReadError;
use crate::limits::LARGEST_WHOLE_FILE;

/// How much text is held at a time, unless one record is longer.
const PIECE: usize = 1 << 20;

pub(crate) struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Where each row begins.
    pub lines: Vec<usize>,
}

/// A CSV file, or a GTFS feed. Decimal commas become points.
pub fn read_table(path: &Path) -> Result<Sheet, ReadError> {
    gtfs::table(path)
}

/// `text` ends with a line ending.
pub(crate) fn parse_table(text: &str) -> Result<Table, String> {
    let (mut parser, mut lines) = (Parser::default(), Vec::new());
    parser.take(text, true, |line| lines.push(line))?;
    let sheet = parser.finish()?;
    let row = |row| sheet.row(row).into_iter().map(String::from).collect();
    Ok(Table { header: sheet.header(), rows: (0..sheet.height()).map(row).collect(), lines })
}

/// Just what the file holds. In each column the values are distinct.
pub(super) fn read_sheet(path: &Path) -> Result<Sheet, ReadError> {
    let name = path.display().to_string();
    let refuse = |message| ReadError::not_understood(&name, message);
    let too_large =
        || refuse(format!("it is larger than the limit of {} GiB", LARGEST_WHOLE_FILE >> 30));
    let (file, size) = open_file(path)?;
    if size.is_some_and(|size| size > LARGEST_WHOLE_FILE as u64) {
        return Err(too_large());
    }
    let (mut reader, _) = open_text(&name, unpack(&name, file)?.0, None)?;
    let (mut parser, mut total) = (Parser::default(), 0);
    let (mut bytes, mut text) = (Vec::new(), String::new());
    loop {
        // Doubling keeps a record of any length from being scanned over and over.
        let wanted = PIECE.max(bytes.len() + text.len()).min(LARGEST_WHOLE_FILE + 1 - total);
        let read = (&mut reader).take(wanted as u64).read_to_end(&mut bytes);
        let count = read.map_err(|error| ReadError::io(&name, error))?;
        total += count;
        if total > LARGEST_WHOLE_FILE {
            return Err(too_large());
        }
        let is_last = count < wanted;
        bytes.extend(is_last.then_some(b'\n'));
        let Some(end) = memchr::memrchr(b'\n', &bytes) else { continue };
        let unfinished = bytes.split_off(end + 1);
        text.push_str(&to_text(std::mem::replace(&mut bytes, unfinished)).0);
        let taken = parser.take(&text, is_last, |_| {}).map_err(refuse)?;
        if is_last {
            return parser.finish().map_err(refuse);
        }
        text.drain(..taken);
    }
}

/// Gathers a column, keeping each value once.
#[derive(Default)]
struct Gatherer {
    name: String,
    positions: HashMap<Text, u32>,
    values: Vec<Text>,
    picks: Vec<u32>,
}

impl Gatherer {
    fn push(&mut self, cell: &str) {
        let above = self.picks.last().filter(|&&pick| self.values[pick as usize] == cell);
        let pick = above.or_else(|| self.positions.get(cell)).copied().unwrap_or_else(|| {
            let (value, pick) = (Text::new(cell), self.values.len() as u32);
            self.positions.insert(value.clone(), pick);
            self.values.push(value);
            pick
        });
        self.picks.push(pick);
    }
}

#[derive(Default)]
struct Parser {
    separator: Option<u8>,
    lines_before: usize,
    columns: Vec<Gatherer>,
}

impl Parser {
    /// Takes the whole records that these lines begin with, and gives their length.
    fn take(
        &mut self,
        text: &str,
        is_last: bool,
        mut on_row: impl FnMut(usize),
    ) -> Result<usize, String> {
        let (mut start, mut fields) = (0, Vec::<Field>::new());
        let separator = *self.separator.get_or_insert_with(|| {
            let (separator, top) = find_table(text);
            (start, self.lines_before) = (top.offset, top.lines_before as usize);
            separator
        });
        let dialect = Dialect { separator, width: 0, most_lines: usize::MAX };
        while start < text.len() {
            let line = self.lines_before + 1;
            let (end, lines) = match dialect.scan(text.as_bytes(), start, &mut fields) {
                Scan::Whole { end, lines } => (end, lines),
                Scan::Open if !is_last => break,
                _ => return Err(format!("line {line}: {BAD_QUOTE}")),
            };
            if dialect.is_blank(&text.as_bytes()[start..end]) {
                // Not a row.
            } else if self.columns.is_empty() {
                let named = |it: &Field| Gatherer { name: it.text(text), ..Gatherer::default() };
                self.columns = fields.iter().map(named).collect();
            } else if fields.len() == self.columns.len() {
                for (column, field) in self.columns.iter_mut().zip(&fields) {
                    column.push(&field.cell(text));
                }
                on_row(line);
            } else {
                let cause = wrong_width(fields.len(), self.columns.len());
                return Err(format!("line {line}: {cause}"));
            }
            (start, self.lines_before) = (end + 1, self.lines_before + lines);
        }
        Ok(start)
    }

    fn finish(self) -> Result<Sheet, String> {
        let Some(separator) = self.separator.filter(|_| !self.columns.is_empty()) else {
            return Err("it is empty".into());
        };
        let column = |Gatherer { name, values, mut picks, .. }| {
            picks.shrink_to_fit();
            Column { name, values, picks: Arc::new(picks) }
        };
        let mut columns: Vec<Column> = self.columns.into_iter().map(column).collect();
        let cells = columns.iter().flat_map(|it| (0..it.picks.len()).map(|row| &**it.cell(row)));
        if separator != b',' && has_decimal_comma(cells, separator) {
            let values = columns.iter_mut().flat_map(|column| &mut column.values);
            for value in values.filter(|value| split_at_comma(value).is_some()) {
                *value = value.replacen(',', ".", 1).into();
            }
        }
        Ok(Sheet { columns, ..Sheet::default() })
    }
}
