//! Streams and their settings.

use wayside_model::time::Time;

use super::{Json, Store, Stored, values};
use crate::stream::StreamSettings;

pub struct StoredStream {
    pub number: u64,
    pub name: String,
    pub settings: StreamSettings,
    /// All matches up to here are stored.
    pub seal: Time,
}

type Row = (u64, String, Json<StreamSettings>, Time);

fn stream((number, name, Json(settings), seal): Row) -> StoredStream {
    StoredStream { number, name, settings, seal }
}

impl Store {
    pub fn streams(&self) -> Stored<Vec<StoredStream>> {
        let sql = "SELECT number, name, settings, seal FROM streams ORDER BY number";
        Ok(self.read(|db| db.rows(sql, &[]))?.into_iter().map(stream).collect())
    }

    pub fn put_stream(&self, name: &str, settings: &StreamSettings) -> Stored<StoredStream> {
        let sql = "INSERT INTO streams (name, settings, seal) VALUES ($1, $2, $3)
            ON CONFLICT (name) DO UPDATE SET settings = $2
            RETURNING number, name, settings, seal";
        self.write(|db| db.value(sql, values![name, Json(settings), Time::MIN])).map(stream)
    }
}
