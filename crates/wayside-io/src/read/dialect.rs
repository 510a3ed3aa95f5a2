//! Finds the separator and the header of a CSV file, below any title lines.

use std::cmp::Reverse;

use wayside_model::number::parse_number;

use super::csv::{Dialect, Scan};
use super::cutter::Body;
use super::names::Name;
use super::options::{ReadOptions, Role};
use crate::limits::{MOST_COLUMNS, MOST_LINES_IN_RECORD, MOST_TITLE_LINES};

/// The comma is last, because it is the likeliest to be there for another reason.
const SEPARATORS: [u8; 4] = *b"\t;|,";

pub struct Header {
    pub dialect: Dialect,
    /// One for each field.
    pub names: Vec<String>,
    /// The line it is on, from 1.
    pub line: u64,
    pub body: Body,
}

/// A record that is not blank, as one separator would split it.
struct Row {
    fields: Vec<String>,
    line: u64,
    after: Body,
}

fn first_rows(text: &str, separator: u8) -> Vec<Row> {
    let dialect = Dialect { separator, width: 0, most_lines: MOST_LINES_IN_RECORD };
    let (mut rows, mut fields, mut at) = (Vec::new(), Vec::new(), Body::default());
    while let Some(length) =
        text[at.offset..].find('\n').filter(|_| rows.len() <= MOST_TITLE_LINES + 1)
    {
        let (start, line) = (at.offset, at.lines_before + 1);
        at = Body { offset: start + length + 1, lines_before: line };
        if !dialect.is_blank(&text.as_bytes()[start..start + length])
            && let Scan::Whole { end, lines } = dialect.scan(text.as_bytes(), start, &mut fields)
        {
            at = Body { offset: end + 1, lines_before: line + lines as u64 - 1 };
            let fields =
                fields.iter().take(MOST_COLUMNS + 1).map(|it| it.text(text).trim().to_string());
            rows.push(Row { fields: fields.collect(), line, after: at });
        }
    }
    rows
}

/// How many roles the row seems to name, and whether a time is among them.
fn named_roles(row: &Row, options: &ReadOptions) -> (usize, bool) {
    let mut roles: Vec<Role> = Vec::new();
    for field in row.fields.iter().filter(|field| !field.is_empty() && field.len() <= 200) {
        let said = options.columns.iter().find(|(_, name)| {
            name.split('+').any(|it| it.parse::<usize>().is_err() && it.eq_ignore_ascii_case(field))
        });
        let name = Name::new(field);
        let found = || Role::ALL.into_iter().find(|&role| name.fit(role).is_some());
        roles.extend(said.map(|(role, _)| *role).or_else(found));
    }
    roles.sort();
    roles.dedup();
    (roles.len(), roles.iter().any(|role| role.is_time()))
}

/// The commonest number of fields, the larger of two, and how many rows have it.
fn usual_width(rows: &[Row]) -> (usize, usize) {
    let count = |width| rows.iter().filter(|row| row.fields.len() == width).count();
    let widths = rows.iter().map(|row| (count(row.fields.len()), row.fields.len()));
    widths.max().map_or((0, 0), |(count, width)| (width, count))
}

/// `text` is whole lines. `None` if there is nothing in them, or if `may_wait` and more lines are
/// needed to tell.
pub fn find_header(text: &str, options: &ReadOptions, may_wait: bool) -> Option<Header> {
    let splits = SEPARATORS.map(|separator| (separator, first_rows(text, separator)));
    if !options.no_header {
        let mut named = Vec::new();
        for (separator, rows) in &splits {
            // A title may name roles too, but the rows below it have another width.
            let found = rows.iter().enumerate().find(|(index, row)| {
                let below = &rows[index + 1..];
                let fits = |other: &Row| other.fields.len().abs_diff(row.fields.len()) <= 1;
                row.fields.len() >= 2
                    && (below.is_empty()
                        || below.iter().filter(|it| fits(it)).count() * 2 >= below.len())
                    && matches!(named_roles(row, options), (2.., true) | (3.., _))
            });
            named.extend(found.map(|(index, _)| (*separator, &rows[index..])));
        }
        let best = named
            .into_iter()
            .min_by_key(|(_, rows)| (rows[0].line, usize::MAX - rows[0].fields.len()));
        if let Some((separator, rows)) = best {
            return Some(header(separator, rows));
        }
    }
    let is_split = |rows: &[Row]| {
        let (width, count) = usual_width(rows);
        width >= 2 && count * 2 >= rows.len() && (count >= 2 || options.no_header || !may_wait)
    };
    let (separator, rows) = match splits.iter().find(|(_, rows)| is_split(rows)) {
        Some(split) => split,
        None if may_wait && splits[0].1.len() <= MOST_TITLE_LINES => return None,
        None => splits.iter().max_by_key(|(_, rows)| rows.first().map(|row| row.fields.len()))?,
    };
    let (width, _) = usual_width(rows);
    if options.no_header {
        let dialect = Dialect { separator: *separator, width, most_lines: MOST_LINES_IN_RECORD };
        let names = (1..=width).map(|number| format!("column{number}")).collect();
        return (width > 0).then_some(Header { dialect, names, line: 0, body: Body::default() });
    }
    // Names that are known make a header even when the rows below disagree with it.
    let is_named = |row: &Row| named_roles(row, options).0 >= 2;
    let index = rows.iter().position(|row| row.fields.len() == width || is_named(row))?;
    Some(header(*separator, &rows[index..]))
}

/// `rows` begin with the header.
fn header(separator: u8, rows: &[Row]) -> Header {
    let (first, below) = (&rows[0], &rows[1..]);
    let mut names = first.fields.clone();
    // Some programs end every row with a separator, but not the header, or the reverse.
    let (width, _) = usual_width(below);
    let ends_empty = |fields: &[String]| fields.last().is_some_and(String::is_empty);
    if width + 1 == names.len() && ends_empty(&names) {
        names.pop();
    } else if width == names.len() + 1
        && below.iter().all(|it| it.fields.len() != width || ends_empty(&it.fields))
    {
        names.push(String::new());
    }
    let dialect = Dialect { separator, width: names.len(), most_lines: MOST_LINES_IN_RECORD };
    Header { dialect, names, line: first.line, body: first.after }
}

/// The separator of a table, and where its header begins, below any title lines.
pub fn find_table(text: &str) -> (u8, Body) {
    let found = |separator: u8| {
        let rows = first_rows(text, separator);
        let index = table_header(&rows);
        let width = rows.get(index.unwrap_or(0)).map_or(0, |row| row.fields.len());
        let start =
            index.and_then(|it| it.checked_sub(1)).map_or(Body::default(), |it| rows[it].after);
        ((index.is_some(), Reverse(start.offset), width), (separator, start))
    };
    let best = SEPARATORS.map(found).into_iter().max_by_key(|(merit, _)| *merit);
    best.map_or((b',', Body::default()), |(_, it)| it)
}

/// A table's names are not known, so its header is the first row of the usual width.
fn table_header(rows: &[Row]) -> Option<usize> {
    // Spreadsheets pad a title with separators.
    let is_title =
        |row: &Row| row.fields.len() != 2 && row.fields[1..].iter().all(String::is_empty);
    let first = rows.iter().position(|row| !is_title(row))?;
    let (width, count) = usual_width(&rows[first..]);
    let index = first + rows[first..].iter().position(|row| row.fields.len() == width)?;
    // Otherwise a header with a name too few would give way to the first record.
    let is_names = rows[index].fields.iter().all(|it| parse_number(it).is_nan());
    (width > 1 && (index == 0 || (is_names && count > 1))).then_some(index)
}
