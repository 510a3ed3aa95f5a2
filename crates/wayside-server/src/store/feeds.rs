//! The feeds of each stream, and how far each has got.

use super::{Json, Store, Stored, values};
use crate::feeds::{FeedSettings, Position};

pub struct StoredFeed {
    pub number: u64,
    pub name: String,
    pub settings: FeedSettings,
    pub position: Option<Position>,
}

type Row = (u64, String, Json<FeedSettings>, Option<Json<Position>>);

fn feed((number, name, Json(settings), position): Row) -> StoredFeed {
    StoredFeed { number, name, settings, position: position.map(|it| it.0) }
}

impl Store {
    pub fn feeds(&self, stream: u64) -> Stored<Vec<StoredFeed>> {
        let sql = "SELECT number, name, settings, position FROM feeds WHERE stream = $1";
        Ok(self.read(|db| db.rows(sql, values![stream]))?.into_iter().map(feed).collect())
    }

    /// It gets a new number, even in place of one with its name.
    pub fn put_feed(
        &self,
        stream: u64,
        name: &str,
        settings: &FeedSettings,
        keeps_position: bool,
    ) -> Stored<StoredFeed> {
        let stored = self.write(|db| {
            let sql = "DELETE FROM feeds WHERE stream = $1 AND name = $2 RETURNING position";
            let old: Option<Option<String>> = db.row(sql, values![stream, name])?;
            let position = old.flatten().filter(|_| keeps_position);
            let sql = "INSERT INTO feeds (stream, name, settings, position) VALUES ($1, $2, $3, $4)
                RETURNING number, name, settings, position";
            db.value(sql, values![stream, name, Json(settings), position])
        });
        stored.map(feed)
    }

    pub fn remove_feed(&self, stream: u64, name: &str) -> Stored<()> {
        let sql = "DELETE FROM feeds WHERE stream = $1 AND name = $2";
        self.write(|db| db.execute(sql, values![stream, name]).map(drop))
    }

    /// Does nothing if the feed has been replaced or removed.
    pub fn put_position(&self, number: u64, position: &Position) -> Stored<()> {
        let sql = "UPDATE feeds SET position = $2 WHERE number = $1";
        self.write(|db| db.execute(sql, values![number, Json(position)]).map(drop))
    }
}
