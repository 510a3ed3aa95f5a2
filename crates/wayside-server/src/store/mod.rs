//! Users, streams, subscriptions, uploads and the event bases, in SQLite.
//!
//! Invariant: a method that writes is one transaction, and is on disk when it returns. No SQL and
//! no type of SQLite's is seen outside this module, so another database has only these methods to
//! provide. All of them block.

pub mod counts;
pub mod edges;
pub mod feeds;
mod matches;
pub mod outlets;
mod set_aside;
mod streams;
mod subscriptions;
mod uploads;
mod users;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, Params, Row, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wayside_runtime::RunError;

pub use self::matches::{Filter, StoredMatch};
pub use self::set_aside::Aside;
pub use self::streams::StoredStream;
pub use self::subscriptions::{StoredSubscription, Version, Wanted};
pub use self::uploads::Upload;
pub use self::users::{Rights, Role, User};
use crate::lock;

/// Each takes the database from the format that is its index to the next. None may ever change.
const MIGRATIONS: [&str; 1] = [include_str!("format_1.sql")];

const MOST_IDLE_READERS: usize = 8;

#[derive(Debug)]
pub struct StoreError(String);

type Stored<T> = Result<T, StoreError>;

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> StoreError {
        StoreError(error.to_string())
    }
}

impl From<StoreError> for RunError {
    fn from(error: StoreError) -> RunError {
        RunError::io("use the database")(std::io::Error::other(error.0))
    }
}

pub struct Store {
    path: PathBuf,
    writer: Mutex<Connection>,
    /// Readers have connections of their own, and never wait for the writer or hold it up.
    readers: Mutex<Vec<Connection>>,
}

impl Store {
    pub fn open(path: &Path) -> Stored<Store> {
        let writer = Connection::open(path)?;
        let format: usize = writer.pragma_query_value(None, "user_version", |row| row.get(0))?;
        let Some(migrations) = MIGRATIONS.get(format..) else {
            return Err(StoreError(format!(
                "a newer Wayside wrote it: it has format {format}, and this one reads up to {}",
                MIGRATIONS.len()
            )));
        };
        writer.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
             PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 67108864;",
        )?;
        let store = Store { path: path.into(), writer: writer.into(), readers: Mutex::default() };
        for (migration, next) in migrations.iter().zip(format + 1..) {
            store.write(|db| {
                db.execute_batch(migration)?;
                db.pragma_update(None, "user_version", next)
            })?;
        }
        Ok(store)
    }

    /// Moves all that is stored into the one file, for whoever copies it after a shutdown.
    pub fn settle(&self) -> Stored<()> {
        Ok(lock(&self.writer).execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Stored<T> {
        let mut writer = lock(&self.writer);
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = work(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }

    /// All of `work` sees the database as it was at one moment.
    fn read<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Stored<T> {
        let idle = lock(&self.readers).pop();
        let mut reader = idle.map_or_else(|| Connection::open(&self.path), Ok)?;
        let result = work(&*reader.transaction()?)?;
        let mut readers = lock(&self.readers);
        if readers.len() < MOST_IDLE_READERS {
            readers.push(reader);
        }
        Ok(result)
    }
}

fn rows<T>(
    db: &Connection,
    sql: &str,
    values: impl Params,
    read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    db.prepare_cached(sql)?.query_map(values, read)?.collect()
}

/// The first column of the first row.
fn value<T: FromSql>(db: &Connection, sql: &str, values: impl Params) -> rusqlite::Result<T> {
    db.prepare_cached(sql)?.query_row(values, |row| row.get(0))
}

/// A column that holds JSON.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, to: Assign<'_>) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        to.assign_transient_text(
            text.map_err(|it| rusqlite::Error::ToSqlConversionFailure(it.into()))?,
        )
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Json<T>> {
        serde_json::from_str(value.as_str()?).map(Json).map_err(|it| FromSqlError::Other(it.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_newer_format_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("wayside.db");
        let newer = MIGRATIONS.len() + 1;
        Store::open(&path)
            .unwrap()
            .write(|db| db.pragma_update(None, "user_version", newer))
            .unwrap();
        let error = Store::open(&path).err().unwrap().to_string();
        assert!(error.starts_with(&format!("a newer Wayside wrote it: it has format {newer}")));
    }
}
