//! Outlets, and how far each has come.

use serde::Serialize;
use utoipa::ToSchema;

use super::{Json, Store, Stored, values};
use crate::outlets::Orders;

const MOST_LISTED: usize = 100;

pub struct StoredOutlet {
    pub number: u64,
    pub owner: u64,
    pub name: String,
    pub orders: Orders,
    pub progress: Progress,
}

#[derive(Clone, Default, PartialEq, Serialize, ToSchema)]
pub struct Progress {
    #[serde(skip)]
    pub is_paused: bool,
    /// All matches up to here are done with.
    pub cursor: u64,
    /// How many matches expired before their turn, whether or not they would pass the filters.
    missed: u64,
    /// How many matches `seek` and `skip_after` have passed over.
    skipped: u64,
    /// The cursors of the latest 100 of those.
    skipped_cursors: Vec<u64>,
}

impl Progress {
    pub fn miss(&mut self, count: u64) {
        self.cursor += count;
        self.missed += count;
    }

    pub fn seek(&mut self, cursor: u64) {
        self.skipped += cursor.saturating_sub(self.cursor);
        let listed = &mut self.skipped_cursors;
        listed.extend(self.cursor.max(cursor.saturating_sub(MOST_LISTED as u64)) + 1..=cursor);
        listed.drain(..listed.len().saturating_sub(MOST_LISTED));
        self.cursor = cursor;
    }
}

fn advance(db: &super::Db, number: u64, it: &Progress) -> Stored<()> {
    let sql = "UPDATE outlets
        SET paused = $2, cursor = $3, missed = $4, skipped = $5, skipped_cursors = $6
        WHERE number = $1";
    let listed = Json(&it.skipped_cursors);
    db.execute(sql, values![number, it.is_paused, it.cursor, it.missed, it.skipped, listed])?;
    Ok(())
}

impl Store {
    pub fn outlets(&self) -> Stored<Vec<StoredOutlet>> {
        let sql = "SELECT number, owner, name, settings, paused, cursor, missed, skipped,
            skipped_cursors FROM outlets";
        let rows = self.read(|db| db.rows(sql, &[]))?.into_iter();
        Ok(Vec::from_iter(rows.map(
            |(
                number,
                owner,
                name,
                Json(orders),
                is_paused,
                cursor,
                missed,
                skipped,
                Json(list),
            )| {
                let progress =
                    Progress { is_paused, cursor, missed, skipped, skipped_cursors: list };
                StoredOutlet { number, owner, name, orders, progress }
            },
        )))
    }

    pub fn put_outlet(
        &self,
        owner: u64,
        name: &str,
        orders: Orders,
        progress: Progress,
    ) -> Stored<StoredOutlet> {
        let sql = "INSERT INTO outlets (owner, name, settings, cursor) VALUES ($1, $2, $3, 0)
            ON CONFLICT (owner, name) DO UPDATE SET settings = $3 RETURNING number";
        let number = self.write(|db| {
            let number = db.value(sql, values![owner, name, Json(&orders)])?;
            advance(db, number, &progress).map(|()| number)
        })?;
        Ok(StoredOutlet { number, owner, name: name.into(), orders, progress })
    }

    pub fn advance_outlets<'a>(
        &self,
        mut moved: impl Iterator<Item = (u64, &'a Progress)>,
    ) -> Stored<()> {
        self.write(|db| moved.try_for_each(|(number, progress)| advance(db, number, progress)))
    }

    pub fn remove_outlet(&self, number: u64) -> Stored<()> {
        self.write(|db| {
            db.execute("DELETE FROM outlets WHERE number = $1", values![number]).map(drop)
        })
    }
}
