//! The files of a feed, and joins between them.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use wayside_model::Text;
use wayside_model::sheet::{Column, Sheet};
use wayside_model::suggest::{list, quote};

use crate::ReadError;
use crate::read::archive::exists;
use crate::read::decimal::any_number;
use crate::read::table::read_sheet;

pub const STOPS: &str = "stops.txt";
pub const STOP_TIMES: &str = "stop_times.txt";
pub const TRIPS: &str = "trips.txt";

pub struct Folder(PathBuf);

impl Folder {
    pub fn new(path: &Path) -> Folder {
        Folder(path.into())
    }

    /// The feed of which `path` is the file `name`.
    pub fn around(path: &Path, name: &str) -> Option<Folder> {
        let folder = path.parent().filter(|_| path.ends_with(name))?;
        [TRIPS, STOP_TIMES].iter().all(|it| exists(&folder.join(it))).then(|| Folder::new(folder))
    }

    /// `None` if the file is absent or has no rows, as feeds' optional files often have not.
    pub fn read(&self, name: &str) -> Result<Option<Sheet>, String> {
        let path = self.0.join(name);
        match exists(&path).then(|| read_sheet(&path)) {
            None => Ok(None),
            Some(Ok(sheet)) => Ok(Some(sheet).filter(|sheet| sheet.height() > 0)),
            Some(Err(ReadError::NotUnderstood { message, .. })) if message == "it is empty" => {
                Ok(None)
            }
            Some(Err(error)) => Err(blame(name, error)),
        }
    }

    /// The trips, each with the columns of its route.
    pub fn trips(&self) -> Result<Option<Sheet>, String> {
        self.read(TRIPS)?.map(|trips| self.with_routes(trips)).transpose()
    }

    pub fn with_routes(&self, mut trips: Sheet) -> Result<Sheet, String> {
        if let Some(routes) = self.read("routes.txt")? {
            join(&mut trips, "route_id", &routes, "routes.txt", |_| true)?;
        }
        Ok(trips)
    }

    /// All the agencies of a feed must have the same.
    pub fn timezone(&self) -> Result<Option<String>, String> {
        let zone = |agencies: Sheet| Some(agencies.column("agency_timezone")?.cell(0).to_string());
        Ok(self.read("agency.txt")?.and_then(zone).filter(|zone| !zone.is_empty()))
    }
}

fn blame(file: &str, error: ReadError) -> String {
    match error {
        ReadError::NotUnderstood { message, .. } => format!("in {file}, {message}"),
        other => other.to_string(),
    }
}

/// Makes the error of a file one of its feed, which is what the user named.
pub fn within(feed: &Path, file: &str) -> impl FnOnce(ReadError) -> ReadError {
    move |error| match error {
        ReadError::Io { .. } => error,
        _ => ReadError::not_understood(&feed.display().to_string(), blame(file, error)),
    }
}

pub fn required<'a>(sheet: &'a Sheet, file: &str, name: &str) -> Result<&'a Column, String> {
    sheet.column(name).ok_or_else(|| {
        let columns = list(sheet.columns.iter().map(|column| column.name.as_str()));
        format!("{file} has no column `{name}`; it has {columns}")
    })
}

/// For each value of `ours`, the first row of `theirs` that has it.
pub fn rows_for(ours: &Column, theirs: &Column) -> Vec<Option<usize>> {
    let rows: HashMap<&Text, usize> =
        (0..theirs.picks.len()).rev().map(|row| (theirs.cell(row), row)).collect();
    ours.values.iter().map(|value| rows.get(value).copied()).collect()
}

/// A column with one value for each of `parent`'s, which takes no memory for each row.
pub fn beside(parent: &Column, name: &str, values: impl IntoIterator<Item = Text>) -> Column {
    Column { name: name.into(), values: values.into_iter().collect(), picks: parent.picks.clone() }
}

/// Adds those `wanted` columns of `other` that `sheet` lacks, by the column `key` of both.
pub fn join(
    sheet: &mut Sheet,
    key: &str,
    other: &Sheet,
    file: &str,
    wanted: impl Fn(&str) -> bool,
) -> Result<(), String> {
    let Some(ours) = sheet.column(key) else { return Ok(()) };
    let rows = rows_for(ours, required(other, file, key)?);
    let joined = |column: &Column| {
        let cell = |row: &Option<usize>| row.map(|row| column.cell(row).clone());
        beside(ours, &column.name, rows.iter().map(|row| cell(row).unwrap_or_default()))
    };
    let is_new = |column: &&Column| wanted(&column.name) && sheet.column(&column.name).is_none();
    let joined: Vec<Column> = other.columns.iter().filter(is_new).map(joined).collect();
    let unknown = ours.values.iter().zip(&rows).filter(|(id, row)| row.is_none() && !id.is_empty());
    let warning = counted(&format!("{file} lacks a `{key}` that is used"), unknown.map(|it| it.0));
    sheet.warnings.extend(warning);
    sheet.columns.extend(joined);
    Ok(())
}

/// Says `what` of the first of these, and how many more there are.
pub fn counted<'a>(what: &str, ids: impl IntoIterator<Item = &'a Text>) -> Option<String> {
    let mut ids = ids.into_iter();
    let first = quote(ids.next()?);
    Some(match ids.count() {
        0 => format!("{what}: {first}"),
        more => format!("{what}: {first}, and {more} more"),
    })
}

/// The rows that have each of a column's values, in the order of the file.
pub fn rows_by_value(column: &Column) -> Vec<Vec<u32>> {
    let mut counts = vec![0; column.values.len()];
    column.picks.iter().for_each(|&pick| counts[pick as usize] += 1);
    let mut groups: Vec<Vec<u32>> = counts.into_iter().map(Vec::with_capacity).collect();
    for (row, &pick) in (0..).zip(column.picks.iter()) {
        groups[pick as usize].push(row);
    }
    groups
}

/// A column with each of its values parsed once.
pub struct Parsed<'a, T> {
    picks: &'a [u32],
    values: Vec<Option<T>>,
}

impl<'a, T: Copy> Parsed<'a, T> {
    /// An absent column is as one that is empty. The error is for a value that is not `what`.
    pub fn new(
        column: Option<&'a Column>,
        what: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Parsed<'a, T>, String> {
        let Some(column) = column else { return Ok(Parsed { picks: &[], values: Vec::new() }) };
        let parsed = |value: &Text| match value.trim() {
            "" => Ok(None),
            text => parse(text).map(Some).ok_or_else(|| {
                format!(
                    "the column {} has {}, which is not {what}",
                    quote(&column.name),
                    quote(text)
                )
            }),
        };
        let values = column.values.iter().map(parsed).collect::<Result<_, _>>()?;
        Ok(Parsed { picks: &column.picks, values })
    }

    pub fn is_all(&self, value: T) -> bool
    where
        T: PartialEq,
    {
        self.values.iter().all(|it| *it == Some(value))
    }

    pub fn at(&self, row: u32) -> Option<T> {
        self.values[*self.picks.get(row as usize)? as usize]
    }
}

pub fn numbers(column: Option<&Column>) -> Result<Parsed<'_, f64>, String> {
    Parsed::new(column, "a number", |text| any_number(text, false).filter(|it| it.is_finite()))
}
