//! SQLite, in a file of the data folder.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection};

use super::db::{Db, Driver, Row};
use super::value::{Kind, Value};
use super::{StoreError, Stored, values};

/// More than the store has.
const PREPARED_STATEMENTS: usize = 128;

struct Sqlite(Connection);

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> StoreError {
        StoreError::of(error)
    }
}

pub fn connect(path: &Path, writes: bool) -> Stored<Db> {
    let connection = Connection::open(path)?;
    connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
    if writes {
        // Alerts wait while the write-ahead log is emptied, so that is done in small steps.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 67108864;
             PRAGMA wal_autocheckpoint = 200;",
        )?;
    }
    Ok(Db(Box::new(Sqlite(connection))))
}

impl Sqlite {
    /// SQLite would take `$2` for a name, and number it by where it first stands.
    fn prepare(&self, sql: &str) -> Stored<CachedStatement<'_>> {
        Ok(self.0.prepare_cached(&sql.replace('$', "?"))?)
    }
}

fn bind(statement: &mut CachedStatement<'_>, values: &[Value]) -> Stored<()> {
    if statement.parameter_count() != values.len() {
        return Err(StoreError("a query has the wrong number of values".into()));
    }
    for (value, index) in values.iter().zip(1_usize..) {
        let value = match value {
            Value::Null(_) => ValueRef::Null,
            Value::Integer(it) => ValueRef::Integer(*it),
            Value::Real(it) => ValueRef::Real(*it),
            Value::Text(it) => ValueRef::Text(it.as_bytes()),
        };
        statement.raw_bind_parameter(index, value)?;
    }
    Ok(())
}

fn read(value: ValueRef<'_>) -> Stored<Value> {
    Ok(match value {
        ValueRef::Null => Value::Null(Kind::Text),
        ValueRef::Integer(it) => Value::Integer(it),
        ValueRef::Real(it) => Value::Real(it),
        ValueRef::Text(it) | ValueRef::Blob(it) => {
            Value::Text(String::from_utf8(it.into()).map_err(StoreError::of)?)
        }
    })
}

impl Driver for Sqlite {
    fn begin(&self, writes: bool) -> Stored<()> {
        self.execute(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" }, &[]).map(drop)
    }

    fn script(&self, sql: &str) -> Stored<()> {
        Ok(self.0.execute_batch(sql)?)
    }

    fn execute(&self, sql: &str, values: &[Value]) -> Stored<u64> {
        let mut statement = self.prepare(sql)?;
        bind(&mut statement, values)?;
        Ok(statement.raw_execute()? as u64)
    }

    fn query(
        &self,
        sql: &str,
        values: &[Value],
        take: &mut dyn FnMut(Row) -> Stored<()>,
    ) -> Stored<()> {
        let mut statement = self.prepare(sql)?;
        bind(&mut statement, values)?;
        let (width, mut rows) = (statement.column_count(), statement.raw_query());
        while let Some(row) = rows.next()? {
            take((0..width).map(|index| read(row.get_ref(index)?)).collect::<Stored<_>>()?)?;
        }
        Ok(())
    }

    fn query_each(&self, sql: &str, sets: &[Row]) -> Stored<Vec<Option<Row>>> {
        let row_of = |values: &Row| {
            let mut last = None;
            self.query(sql, values, &mut |row| {
                last = Some(row);
                Ok(())
            })?;
            Ok(last)
        };
        sets.iter().map(row_of).collect()
    }

    fn insert(&self, table: &str, columns: &str, rows: &[Row]) -> Stored<()> {
        let marks = Vec::from_iter(columns.split(',').map(|_| "?")).join(", ");
        let mut insert =
            self.prepare(&format!("INSERT INTO {table} ({columns}) VALUES ({marks})"))?;
        for row in rows {
            bind(&mut insert, row)?;
            insert.raw_execute()?;
        }
        Ok(())
    }

    fn format(&self) -> Stored<usize> {
        Ok(self.0.pragma_query_value(None, "user_version", |row| row.get(0))?)
    }

    fn migrate(&self, sql: &str, format: usize) -> Stored<()> {
        self.script(sql)?;
        Ok(self.0.pragma_update(None, "user_version", format)?)
    }

    fn last_number(&self, table: &str) -> Stored<u64> {
        let sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?";
        Ok(self.0.query_row(sql, [table], |row| row.get(0))?)
    }

    fn set_last_number(&self, table: &str, number: u64) -> Stored<()> {
        self.execute("DELETE FROM sqlite_sequence WHERE name = $1", values![table])?;
        let sql = "INSERT INTO sqlite_sequence (name, seq) VALUES ($1, $2)";
        self.execute(sql, values![table, number]).map(drop)
    }

    /// Moves all that is stored into the one file, for whoever copies it.
    fn settle(&self) -> Stored<()> {
        self.script("PRAGMA wal_checkpoint(TRUNCATE)")
    }
}
