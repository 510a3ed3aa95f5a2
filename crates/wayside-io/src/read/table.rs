//! Reads a whole CSV file as text cells. Unlike a file of events, it must be right throughout.

use std::path::Path;

use super::csv::{BAD_QUOTE, Dialect, Scan, wrong_width};
use super::decimal::{has_decimal_comma, split_at_comma};
use super::dialect::find_table;
use super::encoding::read_whole;
use super::gtfs;
use crate::ReadError;

pub(crate) struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// Where each row begins.
    pub lines: Vec<usize>,
}

/// The header, and rows that are all as long as it. Decimal commas become points.
pub fn read_table(path: &Path) -> Result<(Vec<String>, Vec<Vec<String>>), ReadError> {
    if let Some(table) = gtfs::table(path)? {
        return Ok((table.header, table.rows));
    }
    let table = parse_table(&read_whole(path)?);
    let table =
        table.map_err(|message| ReadError::not_understood(&path.display().to_string(), message))?;
    Ok((table.header, table.rows))
}

/// `text` ends with a line ending.
pub(crate) fn parse_table(text: &str) -> Result<Table, String> {
    let (separator, top) = find_table(text);
    let dialect = Dialect { separator, width: 0, most_lines: usize::MAX };
    let mut table = Table { header: Vec::new(), rows: Vec::new(), lines: Vec::new() };
    let (mut start, mut line, mut fields) = (top.offset, top.lines_before as usize + 1, Vec::new());
    while start < text.len() {
        let Scan::Whole { end, lines } = dialect.scan(text.as_bytes(), start, &mut fields) else {
            return Err(format!("line {line}: {BAD_QUOTE}"));
        };
        let cells = fields.iter().map(|field| field.text(text));
        if dialect.is_blank(&text.as_bytes()[start..end]) {
            // Not a row.
        } else if table.header.is_empty() {
            table.header = cells.collect();
        } else if fields.len() == table.header.len() {
            table.rows.push(cells.collect());
            table.lines.push(line);
        } else {
            return Err(format!("line {line}: {}", wrong_width(fields.len(), table.header.len())));
        }
        (start, line) = (end + 1, line + lines);
    }
    if table.header.is_empty() {
        return Err("it is empty".into());
    }
    let cells = table.rows.iter().flatten().map(String::as_str);
    if dialect.separator != b',' && has_decimal_comma(cells, dialect.separator) {
        for cell in table.rows.iter_mut().flatten().filter(|cell| split_at_comma(cell).is_some()) {
            *cell = cell.replacen(',', ".", 1);
        }
    }
    Ok(table)
}
