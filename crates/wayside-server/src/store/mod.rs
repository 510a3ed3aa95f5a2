//! Users, streams, subscriptions, uploads and the event bases, in SQLite or PostgreSQL.
//!
//! Invariant: a method that writes is one transaction, and is on disk when it returns. Writers take
//! turns, so they commit in the order in which they read. No SQL is seen outside this module. All
//! methods block, so none may be called from async code.
//!
//! # Writing a query for both
//!
//! Within `self.read(|db| ...)` or `self.write(|db| ...)`, call [`Db::execute`], [`Db::rows`],
//! [`Db::row`], [`Db::value`] or [`Db::insert`] with the SQL and `values![...]`. A row comes as a
//! tuple, or as one value. Integers, `f64`, text, `Time`, [`Json`] and `Option`s of them go both ways.
//!
//! - Parameters are `$1`, `$2` and so on. Use every one, and no `$` for anything else.
//! - Name the columns of an `INSERT`. For `INSERT OR REPLACE` write `ON CONFLICT (key) DO UPDATE`,
//!   and there name an old value with its table: `missed = edges.missed + $2`. `RETURNING` works.
//! - A `bool` goes in as 0 or 1, so test it with `$1 = 1`. A comparison may be read as a `bool`.
//! - Write `CAST(sum(x) AS BIGINT)`, `CASE` for `iif` and for `max` of two values, and an alias
//!   after a subquery in `FROM`. Take JSON apart in Rust. Only `ORDER BY` gives an order.
//! - After an error, return it: PostgreSQL does no more in that transaction.
//! - A write that fails may still have been committed, if the reply was lost. Make it safe to repeat.
//! - Migrations are written for SQLite, with `INTEGER`, `REAL` and `TEXT`, and are translated.

pub mod counts;
mod db;
mod dump;
pub mod edges;
pub mod feeds;
mod matches;
mod occasions;
pub mod outlets;
mod place;
#[cfg(feature = "postgres")]
mod postgres;
mod set_aside;
mod sqlite;
mod streams;
mod subscriptions;
mod uploads;
mod users;
mod value;

use std::path::Path;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use wayside_runtime::RunError;

use self::db::Db;
pub use self::dump::{Loader, Snapshot, Table};
pub use self::matches::{Filter, StoredMatch};
pub use self::occasions::Source;
pub use self::place::Place;
pub use self::set_aside::Aside;
pub use self::streams::StoredStream;
pub use self::subscriptions::{StoredSubscription, Version, Wanted};
pub use self::uploads::Upload;
pub use self::users::{Rights, Role, User};
use self::value::{Json, values};
use crate::{hex, lock};

/// Each takes the database from the format that is its index to the next. None may ever change.
const MIGRATIONS: [&str; 1] = [include_str!("format_1.sql")];

const MOST_IDLE_READERS: usize = 8;
const WAIT_FOR_READER: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub struct StoreError(String);

type Stored<T> = Result<T, StoreError>;

impl StoreError {
    fn of(cause: impl fmt::Display) -> StoreError {
        StoreError(cause.to_string())
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> StoreError {
        StoreError::of(error)
    }
}

impl From<StoreError> for io::Error {
    fn from(error: StoreError) -> io::Error {
        io::Error::other(error.0)
    }
}

impl From<StoreError> for RunError {
    fn from(error: StoreError) -> RunError {
        RunError::io("use the database")(error.into())
    }
}

pub struct Store {
    place: Place,
    /// It is taken out while it is used, so that a panic closes it and rolls its work back.
    writer: Mutex<Option<Db>>,
    /// Readers have connections of their own, and never wait for the writer or hold it up.
    readers: Mutex<Vec<Db>>,
    reading: (Mutex<usize>, Condvar),
    origins: matches::Origins,
}

/// A random name that a database shares with its data folder. Unlike its identity, a restored
/// database has another.
pub struct Pairing {
    pub name: String,
    pub is_new: bool,
}

/// One of the reads that may be under way at once.
struct Turn<'a>(&'a (Mutex<usize>, Condvar));

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.0) -= 1;
        self.0.1.notify_one();
    }
}

fn check_format(format: usize) -> Stored<()> {
    match MIGRATIONS.len() {
        newest if format <= newest => Ok(()),
        newest => Err(StoreError(format!(
            "a newer Wayside wrote it: it has format {format}, and this one reads up to {newest}"
        ))),
    }
}

fn migrate(db: &Db, wanted: usize) -> Stored<()> {
    let format = db.0.format()?;
    check_format(format.max(wanted))?;
    (format..wanted).try_for_each(|index| db.0.migrate(MIGRATIONS[index], index + 1))
}

fn random_name() -> Stored<String> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(StoreError::of)?;
    Ok(hex(&random))
}

fn prepare(db: &Db, pair: impl FnOnce(Pairing) -> io::Result<()>) -> Stored<()> {
    migrate(db, MIGRATIONS.len())?;
    let sql = "INSERT INTO facts (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING";
    db.execute(sql, values!["identity", random_name()?])?;
    let is_new = db.execute(sql, values!["folder", random_name()?])? > 0;
    let name = db.value("SELECT value FROM facts WHERE name = 'folder'", &[])?;
    Ok(pair(Pairing { name, is_new })?)
}

impl Store {
    /// In SQLite.
    pub fn open(path: &Path) -> Stored<Store> {
        Store::open_at(Place::Sqlite(path.into()), |_| Ok(()))
    }

    /// Nothing changes unless `pair` agrees, which is told how the database knows its data folder.
    pub fn open_at(place: Place, pair: impl FnOnce(Pairing) -> io::Result<()>) -> Stored<Store> {
        let store = Store::unopened(place);
        store.write(|db| prepare(db, pair))?;
        Ok(store)
    }

    fn unopened(place: Place) -> Store {
        let (writer, readers, reading, origins) = Default::default();
        Store { place, writer, readers, reading, origins }
    }

    /// 32 random hexadecimal digits, made with the database.
    pub fn identity(&self) -> Stored<String> {
        self.read(|db| db.value("SELECT value FROM facts WHERE name = 'identity'", &[]))
    }

    /// Before a shutdown.
    pub fn settle(&self) -> Stored<()> {
        lock(&self.writer).iter().try_for_each(|db| db.0.settle())
    }

    /// Takes the database's lock again, if a restart of PostgreSQL has freed it.
    pub fn hold(&self) -> Stored<()> {
        self.write(|_| Ok(()))
    }

    fn write<T>(&self, work: impl FnOnce(&Db) -> Stored<T>) -> Stored<T> {
        self.transact(&mut lock(&self.writer), true, work)
    }

    /// All of `work` sees the database as it was at one moment.
    fn read<T>(&self, work: impl FnOnce(&Db) -> Stored<T>) -> Stored<T> {
        let _turn = self.turn_to_read()?;
        let mut reader = lock(&self.readers).pop();
        let result = self.transact(&mut reader, false, work);
        let mut readers = lock(&self.readers);
        if readers.len() < MOST_IDLE_READERS {
            readers.extend(reader);
        }
        result
    }

    fn turn_to_read(&self) -> Stored<Turn<'_>> {
        let ((count, ended), most) = (&self.reading, self.place.most_readers());
        let waited = ended.wait_timeout_while(lock(count), WAIT_FOR_READER, |it| *it >= most);
        let (mut count, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if *count >= most {
            return Err(StoreError(format!("it is busy with {most} other queries")));
        }
        *count += 1;
        Ok(Turn(&self.reading))
    }

    /// Leaves the connection in `idle` if it is fit for more.
    fn transact<T>(
        &self,
        idle: &mut Option<Db>,
        writes: bool,
        work: impl FnOnce(&Db) -> Stored<T>,
    ) -> Stored<T> {
        let db = match idle.take() {
            Some(db) if db.0.begin(writes).is_ok() => db,
            // The database may have restarted since it was last used.
            broken => {
                drop(broken);
                self.place.connect(writes).and_then(|db| db.0.begin(writes).map(|()| db))?
            }
        };
        let result = work(&db).and_then(|it| db.0.script("COMMIT").map(|()| it));
        if result.is_ok() || db.0.script("ROLLBACK").is_ok() {
            *idle = Some(db);
        }
        result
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
        Store::open(&path).unwrap().write(|db| db.0.migrate("", newer)).unwrap();
        let error = Store::open(&path).err().unwrap().to_string();
        assert!(error.starts_with(&format!("a newer Wayside wrote it: it has format {newer}")));
    }
}
