//! The names that users give their zones and tables. The files are in the data folder.

use std::collections::HashSet;

use serde::Serialize;
use utoipa::ToSchema;

use super::{Db, Json, Store, Stored, values};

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
        let sql = "SELECT name, file, sha256, bytes FROM uploads WHERE owner = $1 ORDER BY name";
        let rows = self.read(|db| db.rows(sql, values![owner]))?.into_iter();
        Ok(rows.map(|(name, file, sha256, bytes)| Upload { name, file, sha256, bytes }).collect())
    }

    pub fn put_upload(&self, owner: u64, upload: &Upload) -> Stored<()> {
        let sql =
            "INSERT INTO uploads (owner, name, file, sha256, bytes) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (owner, name) DO UPDATE SET file = $3, sha256 = $4, bytes = $5";
        let values = values![owner, upload.name, upload.file, upload.sha256, upload.bytes];
        self.write(|db| db.execute(sql, values).map(drop))
    }

    /// Whether there was one.
    pub fn remove_upload(&self, owner: u64, name: &str) -> Stored<bool> {
        let sql = "DELETE FROM uploads WHERE owner = $1 AND name = $2";
        self.write(|db| Ok(db.execute(sql, values![owner, name])? > 0))
    }

    /// The files that have a name, or that any version of a subscription has used.
    pub fn needed_files(&self, owner: Option<u64>) -> Stored<HashSet<String>> {
        self.read(|db| needed_files(db, owner))
    }
}

pub(super) fn needed_files(db: &Db, owner: Option<u64>) -> Stored<HashSet<String>> {
    let sql = "SELECT file FROM uploads WHERE $1 IS NULL OR owner = $1";
    let named: Vec<String> = db.rows(sql, values![owner])?;
    let sql = "SELECT DISTINCT uploads FROM subscriptions JOIN versions ON subscription = number
        WHERE $1 IS NULL OR owner = $1";
    let used: Vec<Json<Vec<(String, String)>>> = db.rows(sql, values![owner])?;
    Ok(used.into_iter().flat_map(|it| it.0).map(|(_, file)| file).chain(named).collect())
}
