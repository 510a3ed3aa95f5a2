//! Streams and their settings.

use rusqlite::{Row, params};
use wayside_model::time::Time;

use super::{Json, Store, Stored, rows};
use crate::stream::StreamSettings;

pub struct StoredStream {
    pub number: u64,
    pub name: String,
    pub settings: StreamSettings,
    /// All matches up to here are stored.
    pub seal: Time,
}

fn stream(row: &Row<'_>) -> rusqlite::Result<StoredStream> {
    let Json(settings) = row.get(2)?;
    Ok(StoredStream { number: row.get(0)?, name: row.get(1)?, settings, seal: Time(row.get(3)?) })
}

impl Store {
    pub fn streams(&self) -> Stored<Vec<StoredStream>> {
        self.read(|db| rows(db, "SELECT number, name, settings, seal FROM streams", [], stream))
    }

    pub fn put_stream(&self, name: &str, settings: &StreamSettings) -> Stored<StoredStream> {
        let sql = "INSERT INTO streams (name, settings, seal) VALUES (?1, ?2, ?3)
            ON CONFLICT (name) DO UPDATE SET settings = ?2
            RETURNING number, name, settings, seal";
        self.write(|db| db.query_row(sql, params![name, Json(settings), Time::MIN.0], stream))
    }
}
