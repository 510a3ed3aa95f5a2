//! Whole tables as lines of JSON, out of either database and into either.
//!
//! The tables are whatever the migrations make, so a new one needs nothing here.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::db::Row;
use super::value::{Kind, Value};
use super::{Db, MIGRATIONS, Pairing, Place, Store, StoreError, Stored, migrate, sqlite, values};
use crate::lock;

const LOADED_AT_ONCE: usize = 4 << 20;
/// Neither database holds a longer one.
const LONGEST_ROW: u64 = 2 << 30;

#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    columns: Vec<String>,
    pub rows: u64,
    /// The greatest that it has given out, if it numbers its rows by itself.
    last_number: Option<u64>,
}

/// Those of a format, empty, and each after those that it refers to.
fn tables(format: usize) -> Stored<Vec<(Table, Vec<Kind>)>> {
    let model = sqlite::connect(Path::new(":memory:"), false)?;
    migrate(&model, format)?;
    let sql = "SELECT name, sql LIKE '%AUTOINCREMENT%' FROM sqlite_schema
        WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid";
    let table = |(name, is_numbered): (String, bool)| {
        let sql = "SELECT name, type FROM pragma_table_info($1) ORDER BY cid";
        let (columns, types): (_, Vec<String>) =
            model.rows(sql, values![name])?.into_iter().unzip();
        let kinds = types.iter().map(|it| match it.as_str() {
            "INTEGER" => Kind::Integer,
            "REAL" => Kind::Real,
            _ => Kind::Text,
        });
        Ok((
            Table { name, columns, rows: 0, last_number: is_numbered.then_some(0) },
            kinds.collect(),
        ))
    };
    model.rows(sql, &[])?.into_iter().map(table).collect()
}

fn spell(value: Value) -> Json {
    match value {
        Value::Null(_) => Json::Null,
        Value::Integer(it) => it.into(),
        Value::Real(it) if it.is_finite() => it.into(),
        Value::Real(it) => it.to_string().into(),
        Value::Text(it) => it.into(),
    }
}

fn parse(line: &[u8], kinds: &[Kind]) -> Option<Row> {
    let cells =
        serde_json::from_slice::<Vec<Json>>(line).ok().filter(|it| it.len() == kinds.len())?;
    let value = |cell: (Json, &Kind)| match cell {
        (Json::Null, kind) => Some(Value::Null(*kind)),
        (Json::Number(it), Kind::Integer) => it.as_i64().map(Value::Integer),
        (Json::Number(it), Kind::Real) => it.as_f64().map(Value::Real),
        (Json::String(it), Kind::Real) => it.parse().ok().map(Value::Real),
        (Json::String(it), Kind::Text) => Some(Value::Text(it)),
        _ => None,
    };
    cells.into_iter().zip(kinds).map(value).collect()
}

/// The database at one moment.
pub struct Snapshot<'a>(&'a Db);

impl Snapshot<'_> {
    pub const FORMAT: usize = MIGRATIONS.len();

    pub fn tables(&self) -> Stored<Vec<Table>> {
        Ok(tables(Snapshot::FORMAT)?.into_iter().map(|it| it.0).collect())
    }

    /// Writes its rows, and notes in it what there was.
    pub fn dump(&self, table: &mut Table, out: impl Write) -> Stored<()> {
        let (driver, mut out) = (&self.0.0, io::BufWriter::with_capacity(1 << 16, out));
        let sql = format!("SELECT {} FROM {}", table.columns.join(", "), table.name);
        driver.query(&sql, &[], &mut |row| {
            table.rows += 1;
            let cells = Vec::from_iter(row.into_iter().map(spell));
            serde_json::to_writer(&mut out, &cells).map_err(StoreError::of)?;
            Ok(out.write_all(b"\n")?)
        })?;
        table.last_number =
            table.last_number.map(|_| driver.last_number(&table.name)).transpose()?;
        Ok(out.flush()?)
    }
}

/// An empty database, which keeps nothing unless all goes well.
pub struct Loader<'a> {
    db: &'a Db,
    missing: Vec<(Table, Vec<Kind>)>,
}

impl Loader<'_> {
    /// In the order of [`Snapshot::tables`].
    pub fn load(&mut self, table: &Table, mut lines: impl BufRead) -> Stored<()> {
        let Table { name, columns, .. } = table;
        let unfit =
            || StoreError::of("a table of the backup does not fit the format that it states");
        let index =
            self.missing.iter().position(|(it, _)| it.name == *name && it.columns == *columns);
        let (_, kinds) = self.missing.remove(index.ok_or_else(unfit)?);
        let (mut line, mut rows, mut bytes, mut count) = (Vec::new(), Vec::new(), 0, 0);
        while lines.by_ref().take(LONGEST_ROW).read_until(b'\n', &mut line)? > 0 {
            rows.push(parse(&line, &kinds).ok_or_else(unfit)?);
            (bytes, count) = (bytes + line.len(), count + 1);
            line.clear();
            if bytes >= LOADED_AT_ONCE {
                self.db.insert(name, &columns.join(", "), &std::mem::take(&mut rows))?;
                bytes = 0;
            }
        }
        self.db.insert(name, &columns.join(", "), &rows)?;
        match table.last_number {
            _ if count != table.rows => Err(unfit()),
            Some(number @ 1..) => self.db.0.set_last_number(name, number),
            _ => Ok(()),
        }
    }
}

impl Store {
    /// Nothing is written between the snapshot's moment and the end of `frozen`, which must be quick.
    /// It is given the numbers of the streams.
    pub fn snapshot<F, T>(
        &self,
        frozen: impl FnOnce(Vec<u64>) -> io::Result<F>,
        work: impl FnOnce(Snapshot<'_>, F) -> io::Result<T>,
    ) -> Stored<T> {
        self.read(|db| {
            let writer = lock(&self.writer);
            // Both databases take their moment from the first query.
            let noted = frozen(db.rows("SELECT number FROM streams ORDER BY number", &[])?)?;
            drop(writer);
            Ok(work(Snapshot(db), noted)?)
        })
    }

    /// Fills an empty database with tables of that format, and brings it up to date.
    pub fn restore(
        place: Place,
        format: usize,
        fill: impl FnOnce(&mut Loader<'_>) -> io::Result<()>,
        pair: impl FnOnce(Pairing) -> io::Result<()>,
    ) -> Stored<()> {
        let store = Store::unopened(place);
        store.write(|db| {
            if db.0.format()? > 0 {
                return Err(StoreError::of("the database is not empty"));
            }
            migrate(db, format)?;
            let mut loader = Loader { db, missing: tables(format)? };
            fill(&mut loader)?;
            if let Some((table, _)) = loader.missing.first() {
                return Err(StoreError(format!("the backup lacks the table `{}`", table.name)));
            }
            db.execute("DELETE FROM facts WHERE name = 'folder'", &[])?;
            super::prepare(db, pair)
        })?;
        store.settle()
    }
}
