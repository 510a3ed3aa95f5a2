//! PostgreSQL, whose client runs on a thread of its own while callers block.
//!
//! Invariant: only the connection that holds the advisory lock writes. So a database has one server,
//! and a write that was cut off has ended one way or the other before the next begins.

mod address;
mod dialect;

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error as _;
use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::try_join_all;
use tokio::runtime::{Builder, Runtime};
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error, Statement};
use wayside_model::suggest::printable;

pub use self::address::Address;
use self::dialect::{parameter, read, translate, type_of};
use super::db::{Db, Driver, Row};
use super::value::Value;
use super::{StoreError, Stored, values};
use crate::certificates::reworded;

/// How long to wait for a connection, and for a reply before asking whether one is being made.
const PATIENCE: Duration = Duration::from_secs(10);
const ROWS_AT_ONCE: usize = 1024;

/// With the keep-alives, PostgreSQL frees the lock of a server that it can no longer reach.
const SESSION: &str = "SET lock_timeout = '3s'; SET jit = off; SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false)
    WHERE current_setting('synchronous_commit') = 'off'";

/// Its first key is `Ways` in ASCII.
const LOCK: &str = "SELECT pg_advisory_lock(1466005875, CAST(oid AS INTEGER))
    FROM pg_namespace WHERE nspname = current_schema()";

static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build()
});

struct Postgres {
    runtime: &'static Runtime,
    address: Arc<Address>,
    client: Client,
    connection: AbortHandle,
    /// The process that serves this connection.
    backend: i32,
    statements: RefCell<HashMap<(String, Vec<Type>), Statement>>,
}

impl From<Error> for StoreError {
    /// Without PostgreSQL's detail, which quotes rows.
    fn from(error: Error) -> StoreError {
        let cause = match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().into(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        };
        StoreError(format!("PostgreSQL: {}", reworded(&printable(&cause))))
    }
}

fn no_answer() -> StoreError {
    StoreError::of("PostgreSQL does not answer")
}

async fn open(address: &Address) -> Stored<(Client, AbortHandle)> {
    let (client, connection) = address.config.connect(address.tls.clone()).await?;
    Ok((client, tokio::spawn(connection).abort_handle()))
}

pub fn connect(address: &Arc<Address>, writes: bool) -> Stored<Db> {
    let runtime = RUNTIME.as_ref().map_err(StoreError::of)?;
    let greet = async {
        let (client, connection) = open(address).await?;
        client.batch_execute(SESSION).await?;
        let sql = "SELECT pg_backend_pid(), current_setting('server_encoding')";
        let row = client.query_one(sql, &[]).await?;
        // Otherwise one match with a foreign letter would stop its stream for good.
        if !["UTF8", "SQL_ASCII"].contains(&row.try_get(1)?) {
            return Err(StoreError::of("its encoding must be UTF8"));
        }
        if writes {
            client.batch_execute(LOCK).await.map_err(|error| match error.code() {
                Some(&SqlState::LOCK_NOT_AVAILABLE) => StoreError::of("another server is using it"),
                _ => error.into(),
            })?;
        }
        let (address, backend, statements) = (address.clone(), row.try_get(0)?, RefCell::default());
        Ok(Db(Box::new(Postgres { runtime, address, client, connection, backend, statements })))
    };
    runtime.block_on(async { timeout(PATIENCE, greet).await.map_err(|_| no_answer())? })
}

impl Postgres {
    /// A scan may rightly take minutes, so it waits for as long as PostgreSQL says that it is at work.
    fn wait<T>(&self, work: impl Future<Output = Result<T, Error>>) -> Stored<T> {
        let watch = async {
            sleep(PATIENCE).await;
            while let Ok(Ok(true)) = timeout(PATIENCE, self.is_at_work()).await {
                sleep(PATIENCE).await;
            }
        };
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                result = work => Ok(result?),
                () = watch => {
                    self.connection.abort();
                    Err(no_answer())
                }
            }
        })
    }

    async fn is_at_work(&self) -> Stored<bool> {
        let sql = "SELECT 1 FROM pg_stat_activity
            WHERE pid = $1 AND (state = 'active' OR state_change > now() - interval '5 s')";
        Ok(open(&self.address).await?.0.query_opt(sql, &[&self.backend]).await?.is_some())
    }

    fn prepare(&self, sql: &str, values: &[Value]) -> Stored<Statement> {
        let key = (sql.to_owned(), Vec::from_iter(values.iter().map(type_of)));
        if let Some(statement) = self.statements.borrow().get(&key) {
            return Ok(statement.clone());
        }
        let statement = self.wait(self.client.prepare_typed(sql, &key.1))?;
        self.statements.borrow_mut().insert(key, statement.clone());
        Ok(statement)
    }

    fn number(&self, sql: &str, values: &[Value]) -> Stored<u64> {
        let rows = self.query_each(sql, &[values.into()])?;
        rows.into_iter().flatten().next().map_or(Ok(0), super::value::FromRow::from_row)
    }
}

impl Driver for Postgres {
    fn begin(&self, writes: bool) -> Stored<()> {
        self.script(match writes {
            true => "BEGIN ISOLATION LEVEL READ COMMITTED",
            false => "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY",
        })
    }

    fn script(&self, sql: &str) -> Stored<()> {
        self.wait(self.client.batch_execute(sql))
    }

    fn execute(&self, sql: &str, values: &[Value]) -> Stored<u64> {
        let statement = self.prepare(sql, values)?;
        self.wait(self.client.execute_raw(&statement, values.iter().map(parameter)))
    }

    fn query(
        &self,
        sql: &str,
        values: &[Value],
        take: &mut dyn FnMut(Row) -> Stored<()>,
    ) -> Stored<()> {
        let statement = self.prepare(sql, values)?;
        let rows = self.wait(self.client.query_raw(&statement, values.iter().map(parameter)))?;
        let mut chunks = pin!(rows.ready_chunks(ROWS_AT_ONCE));
        while let Some(chunk) = self.wait(async { Ok(chunks.next().await) })? {
            chunk.into_iter().try_for_each(|row| take(read(&row?)?))?;
        }
        Ok(())
    }

    fn query_each(&self, sql: &str, sets: &[Row]) -> Stored<Vec<Option<Row>>> {
        let Some(first) = sets.first() else { return Ok(Vec::new()) };
        let statement = &self.prepare(sql, first)?;
        // The client sends each query without waiting for the reply to the one before.
        let replies = sets.iter().map(|values| async move {
            let rows = self.client.query_raw(statement, values.iter().map(parameter)).await?;
            rows.fold(Ok(None), |_, row| async { row.map(Some) }).await
        });
        let rows = self.wait(try_join_all(replies))?;
        rows.iter().map(|row| row.as_ref().map(read).transpose()).collect()
    }

    fn insert(&self, table: &str, columns: &str, rows: &[Row]) -> Stored<()> {
        let statement =
            self.prepare(&format!("COPY {table} ({columns}) FROM STDIN BINARY"), &[])?;
        let types = Vec::from_iter(rows.first().into_iter().flatten().map(type_of));
        self.wait(async {
            let sink = self.client.copy_in(&statement).await?;
            let mut writer = pin!(BinaryCopyInWriter::new(sink, &types));
            for row in rows {
                writer.as_mut().write_raw(row.iter().map(parameter)).await?;
            }
            writer.finish().await.map(drop)
        })
    }

    fn format(&self) -> Stored<usize> {
        let sql = "SELECT count(*) FROM pg_tables
            WHERE schemaname = current_schema() AND tablename = 'wayside_format'";
        match self.number(sql, &[])? {
            0 => Ok(0),
            _ => Ok(self.number("SELECT max(number) FROM wayside_format", &[])? as usize),
        }
    }

    fn migrate(&self, sql: &str, format: usize) -> Stored<()> {
        self.script(&translate(sql))?;
        self.script("CREATE TABLE IF NOT EXISTS wayside_format (number BIGINT NOT NULL)")?;
        self.execute("INSERT INTO wayside_format (number) VALUES ($1)", values![format]).map(drop)
    }

    fn last_number(&self, table: &str) -> Stored<u64> {
        let sql =
            "SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence($1, 'number')), 0)";
        self.number(sql, values![table])
    }

    fn set_last_number(&self, table: &str, number: u64) -> Stored<()> {
        let sql = "SELECT setval(pg_get_serial_sequence($1, 'number'), $2)";
        self.number(sql, values![table, number]).map(drop)
    }
}
