//! A connection to either database, and the few ways to run a query on it.

use super::value::{FromRow, Value};
use super::{StoreError, Stored};

pub type Row = Vec<Value>;

/// What a database provides.
pub trait Driver: Send {
    /// One that does not write sees the database as it was at one moment.
    fn begin(&self, writes: bool) -> Stored<()>;

    /// Statements without parameters.
    fn script(&self, sql: &str) -> Stored<()>;

    fn execute(&self, sql: &str, values: &[Value]) -> Stored<u64>;

    /// Hands over the rows as they come, so that they need not fit in memory.
    fn query(
        &self,
        sql: &str,
        values: &[Value],
        take: &mut dyn FnMut(Row) -> Stored<()>,
    ) -> Stored<()>;

    /// For each set of values, the row that it gives, if any.
    fn query_each(&self, sql: &str, sets: &[Row]) -> Stored<Vec<Option<Row>>>;

    fn insert(&self, table: &str, columns: &str, rows: &[Row]) -> Stored<()>;

    /// 0 if the database is empty.
    fn format(&self) -> Stored<usize>;

    /// Runs a migration, which is written for SQLite, and notes the format that it leads to.
    fn migrate(&self, sql: &str, format: usize) -> Stored<()>;

    /// The greatest that a table with `AUTOINCREMENT` has given out, or 0.
    fn last_number(&self, table: &str) -> Stored<u64>;

    fn set_last_number(&self, table: &str, number: u64) -> Stored<()>;

    /// Before a shutdown.
    fn settle(&self) -> Stored<()> {
        Ok(())
    }
}

pub struct Db(pub(super) Box<dyn Driver>);

impl Db {
    /// How many rows it changed.
    pub fn execute(&self, sql: &str, values: &[Value]) -> Stored<u64> {
        self.0.execute(sql, values)
    }

    pub fn rows<T: FromRow>(&self, sql: &str, values: &[Value]) -> Stored<Vec<T>> {
        let mut rows = Vec::new();
        self.0.query(sql, values, &mut |row| T::from_row(row).map(|it| rows.push(it)))?;
        Ok(rows)
    }

    /// Of a query that gives one row or none.
    pub fn row<T: FromRow>(&self, sql: &str, values: &[Value]) -> Stored<Option<T>> {
        Ok(self.rows(sql, values)?.pop())
    }

    /// Of a query that always gives one row.
    pub fn value<T: FromRow>(&self, sql: &str, values: &[Value]) -> Stored<T> {
        self.row(sql, values)?.ok_or_else(|| StoreError("a row is missing".into()))
    }

    /// [`Db::row`] for each set of values, in one round trip.
    pub fn row_of_each<T: FromRow>(&self, sql: &str, sets: &[Row]) -> Stored<Vec<Option<T>>> {
        let rows = self.0.query_each(sql, sets)?;
        rows.into_iter().map(|row| row.map(T::from_row).transpose()).collect()
    }

    /// Many rows in one round trip. `columns` are names with commas between them.
    pub fn insert(&self, table: &str, columns: &str, rows: &[Row]) -> Stored<()> {
        if rows.is_empty() { Ok(()) } else { self.0.insert(table, columns, rows) }
    }
}
