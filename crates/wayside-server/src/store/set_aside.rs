//! The latest records of each stream that were late, early or unreadable.

use serde::Serialize;
use utoipa::ToSchema;
use wayside_model::time::Time;

use super::{Store, Stored, values};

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
            let sql = "SELECT coalesce(max(number), 0) FROM set_aside WHERE stream = $1";
            let mut number: i64 = db.value(sql, values![stream])?;
            let mut rows = Vec::new();
            for Aside { line, verdict, reason, record } in records {
                number += 1;
                let row = values![stream, number, sender, received, line, verdict, reason, record];
                rows.push(row.to_vec());
            }
            let columns = "stream, number, sender, received, line, verdict, reason, record";
            db.insert("set_aside", columns, &rows)?;
            let sql = "DELETE FROM set_aside WHERE stream = $1 AND number <= $2";
            db.execute(sql, values![stream, number - i64::from(keep)]).map(drop)
        })
    }

    /// Oldest first, each with when it came.
    pub fn set_aside(&self, stream: u64, sender: Option<u64>) -> Stored<Vec<(Time, Aside)>> {
        let sql = "SELECT received, line, verdict, reason, record FROM set_aside
            WHERE stream = $1 AND ($2 IS NULL OR sender = $2) ORDER BY number";
        let rows = self.read(|db| db.rows(sql, values![stream, sender]))?.into_iter();
        let aside = |(received, line, verdict, reason, record)| {
            (received, Aside { line, verdict, reason, record })
        };
        Ok(rows.map(aside).collect())
    }
}
