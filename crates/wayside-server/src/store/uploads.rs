//! The names that users give their zones and tables. The files are in the data folder.

use std::collections::HashSet;

use rusqlite::params;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Store, Stored, rows};

#[derive(Serialize, ToSchema)]
pub struct Upload {
    /// As rules write it.
    pub name: String,
    #[serde(skip)]
    pub file: String,
    pub sha256: String,
    pub bytes: u64,
}

impl Store {
    pub fn uploads(&self, owner: u64) -> Stored<Vec<Upload>> {
        let sql = "SELECT name, file, sha256, bytes FROM uploads WHERE owner = ? ORDER BY name";
        self.read(|db| {
            rows(db, sql, [owner], |row| {
                let (name, file, sha256, bytes) = row.try_into()?;
                Ok(Upload { name, file, sha256, bytes })
            })
        })
    }

    pub fn put_upload(&self, owner: u64, upload: &Upload) -> Stored<()> {
        let sql = "INSERT OR REPLACE INTO uploads VALUES (?, ?, ?, ?, ?)";
        let values = params![owner, upload.name, upload.file, upload.sha256, upload.bytes];
        self.write(|db| db.execute(sql, values).map(drop))
    }

    /// Whether there was one.
    pub fn remove_upload(&self, owner: u64, name: &str) -> Stored<bool> {
        let sql = "DELETE FROM uploads WHERE owner = ? AND name = ?";
        self.write(|db| Ok(db.execute(sql, params![owner, name])? > 0))
    }

    /// The files that have a name, or that any version of a subscription has used.
    pub fn needed_files(&self, owner: Option<u64>) -> Stored<HashSet<String>> {
        let sql = "SELECT file FROM uploads WHERE ?1 IS NULL OR owner = ?1
            UNION SELECT used.value ->> 1
            FROM subscriptions JOIN versions ON subscription = number, json_each(versions.uploads) used
            WHERE ?1 IS NULL OR owner = ?1";
        self.read(|db| rows(db, sql, [owner], |row| row.get(0))).map(HashSet::from_iter)
    }
}
