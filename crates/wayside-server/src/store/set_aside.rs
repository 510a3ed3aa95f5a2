//! The latest records of each stream that were late, early or unreadable.

use rusqlite::params;
use serde::Serialize;
use utoipa::ToSchema;
use wayside_model::time::Time;

use super::{Store, Stored, rows, value};

#[derive(Serialize, ToSchema)]
pub struct Aside {
    /// Within the body that brought it.
    pub line: u64,
    /// `late`, `future`, `unreadable`, or `garbled` if it was kept without one of its values.
    pub verdict: String,
    pub reason: String,
    pub record: String,
}

impl Store {
    /// Only the stream's latest `keep` stay.
    pub fn add_set_aside(
        &self,
        stream: u64,
        sender: u64,
        received: Time,
        records: &[Aside],
        keep: u32,
    ) -> Stored<()> {
        self.write(|db| {
            let sql = "SELECT coalesce(max(number), 0) FROM set_aside WHERE stream = ?";
            let mut number: i64 = value(db, sql, [stream])?;
            let mut insert =
                db.prepare_cached("INSERT INTO set_aside VALUES (?, ?, ?, ?, ?, ?, ?, ?)")?;
            for Aside { line, verdict, reason, record } in records {
                number += 1;
                let at = received.0;
                insert
                    .execute(params![stream, number, sender, at, line, verdict, reason, record])?;
            }
            let sql = "DELETE FROM set_aside WHERE stream = ? AND number <= ?";
            db.execute(sql, params![stream, number - i64::from(keep)]).map(drop)
        })
    }

    /// Oldest first, each with when it came.
    pub fn set_aside(&self, stream: u64, sender: Option<u64>) -> Stored<Vec<(Time, Aside)>> {
        let sql = "SELECT received, line, verdict, reason, record FROM set_aside
            WHERE stream = ?1 AND (?2 IS NULL OR sender = ?2) ORDER BY number";
        self.read(|db| {
            rows(db, sql, params![stream, sender], |row| {
                let (received, line, verdict, reason, record) = row.try_into()?;
                Ok((Time(received), Aside { line, verdict, reason, record }))
            })
        })
    }
}
