//! Subscriptions, and every version of their text.

use rusqlite::{Params, params};
use wayside_model::time::Time;

use super::{Json, Store, Stored, rows, value};

#[derive(Clone, Copy, Debug)]
pub enum Wanted {
    Active,
    Paused,
    Removed,
}

pub struct StoredSubscription {
    pub number: u64,
    pub owner: u64,
    pub stream: String,
    pub name: String,
    pub is_paused: bool,
    pub version: u32,
    pub rules: u64,
}

pub struct Version {
    pub made: Time,
    pub source: String,
    /// The name and the file of each upload that it uses.
    pub uploads: Vec<(String, String)>,
}

impl Store {
    fn subscriptions(&self, test: &str, values: impl Params) -> Stored<Vec<StoredSubscription>> {
        let sql = format!(
            "SELECT it.number, owner, streams.name, it.name, state = 'paused', version, rules
            FROM subscriptions it JOIN streams ON streams.number = stream
            WHERE state != 'removed' AND {test} ORDER BY it.number"
        );
        self.read(|db| {
            rows(db, &sql, values, |row| {
                let (number, owner, stream, name, is_paused, version, rules) = row.try_into()?;
                Ok(StoredSubscription { number, owner, stream, name, is_paused, version, rules })
            })
        })
    }

    pub fn subscriptions_of(&self, owner: u64) -> Stored<Vec<StoredSubscription>> {
        self.subscriptions("owner = ?", [owner])
    }

    pub fn active_subscriptions(&self, stream: u64) -> Stored<Vec<StoredSubscription>> {
        self.subscriptions("stream = ? AND state = 'active'", [stream])
    }

    pub fn subscription(
        &self,
        owner: u64,
        stream: u64,
        name: &str,
    ) -> Stored<Option<StoredSubscription>> {
        let test = "owner = ? AND stream = ? AND it.name = ?";
        Ok(self.subscriptions(test, params![owner, stream, name])?.pop())
    }

    /// How many subscriptions a user has, and how many rules are in them.
    pub fn usage(&self, owner: u64) -> Stored<(u64, u64)> {
        let sql = "SELECT count(*), coalesce(sum(rules), 0) FROM subscriptions
            WHERE owner = ? AND state != 'removed'";
        self.read(|db| db.prepare_cached(sql)?.query_row([owner], |row| row.try_into()))
    }

    /// The greatest that any subscription has had.
    pub fn last_subscription_number(&self) -> Stored<u64> {
        let sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'subscriptions'";
        self.read(|db| value(db, sql, []))
    }

    /// Stores a new subscription, or the next version of one.
    pub fn put_subscription(&self, it: &StoredSubscription, text: &Version) -> Stored<()> {
        self.write(|db| {
            db.execute(
                "INSERT INTO subscriptions
                VALUES (?1, ?2, (SELECT number FROM streams WHERE name = ?3), ?4, 'active', ?5, ?6, NULL)
                ON CONFLICT (number) DO UPDATE SET version = ?5, rules = ?6",
                params![it.number, it.owner, it.stream, it.name, it.version, it.rules],
            )?;
            let values =
                params![it.number, it.version, text.made.0, text.source, Json(&text.uploads)];
            db.execute("INSERT INTO versions VALUES (?, ?, ?, ?, ?)", values).map(drop)
        })
    }

    pub fn want_subscription(&self, number: u64, wanted: Wanted) -> Stored<()> {
        let state = match wanted {
            Wanted::Active => "active",
            Wanted::Paused => "paused",
            Wanted::Removed => "removed",
        };
        let sql = "UPDATE subscriptions SET state = ? WHERE number = ?";
        self.write(|db| db.execute(sql, params![state, number]).map(drop))
    }

    /// Also of a subscription that has been removed.
    pub fn version(&self, owner: u64, number: u64, version: u32) -> Stored<Option<Version>> {
        let sql =
            "SELECT made, source, uploads FROM versions JOIN subscriptions ON number = subscription
            WHERE owner = ? AND number = ? AND versions.version = ?";
        let number = i64::try_from(number).unwrap_or(0);
        let found = self.read(|db| {
            rows(db, sql, params![owner, number, version], |row| {
                let (made, source, Json(uploads)) = row.try_into()?;
                Ok(Version { made: Time(made), source, uploads })
            })
        });
        Ok(found?.pop())
    }
}
