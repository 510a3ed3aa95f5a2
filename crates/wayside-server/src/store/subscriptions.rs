//! Subscriptions, and every version of their text.

use wayside_model::time::Time;

use super::value::Value;
use super::{Db, Json, Store, Stored, values};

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
    /// Why the server paused it, if it did.
    pub stopped: Option<String>,
    pub version: u32,
    pub rules: u64,
}

pub struct Version {
    pub made: Time,
    pub source: String,
    /// The name and the file of each upload that it uses.
    pub uploads: Vec<(String, String)>,
}

/// Those that went with their user count too, which is why removing a user notes the number.
pub(super) fn last_number(db: &Db) -> Stored<u64> {
    let sql =
        "SELECT coalesce(max(number), 0) FROM (SELECT max(number) AS number FROM subscriptions
        UNION SELECT CAST(value AS BIGINT) FROM facts WHERE name = 'last_subscription') AS numbers";
    db.value(sql, &[])
}

impl Store {
    fn subscriptions(&self, test: &str, values: &[Value]) -> Stored<Vec<StoredSubscription>> {
        let sql = format!(
            "SELECT it.number, owner, streams.name, it.name, state = 'paused', stopped, version, rules
            FROM subscriptions it JOIN streams ON streams.number = stream
            WHERE state != 'removed' AND {test} ORDER BY it.number"
        );
        let rows = self.read(|db| db.rows(&sql, values))?.into_iter();
        let subscription = |(number, owner, stream, name, is_paused, stopped, version, rules)| {
            StoredSubscription { number, owner, stream, name, is_paused, stopped, version, rules }
        };
        Ok(rows.map(subscription).collect())
    }

    pub fn subscriptions_of(&self, owner: u64) -> Stored<Vec<StoredSubscription>> {
        self.subscriptions("owner = $1", values![owner])
    }

    pub fn active_subscriptions(&self, stream: u64) -> Stored<Vec<StoredSubscription>> {
        self.subscriptions("stream = $1 AND state = 'active'", values![stream])
    }

    pub fn subscription(
        &self,
        owner: u64,
        stream: u64,
        name: &str,
    ) -> Stored<Option<StoredSubscription>> {
        let test = "owner = $1 AND stream = $2 AND it.name = $3";
        Ok(self.subscriptions(test, values![owner, stream, name])?.pop())
    }

    /// How many subscriptions a user has, and how many rules are in them.
    pub fn usage(&self, owner: u64) -> Stored<(u64, u64)> {
        let sql = "SELECT count(*), CAST(coalesce(sum(rules), 0) AS BIGINT) FROM subscriptions
            WHERE owner = $1 AND state != 'removed'";
        self.read(|db| db.value(sql, values![owner]))
    }

    /// The greatest that any subscription has had.
    pub fn last_subscription_number(&self) -> Stored<u64> {
        self.read(last_number)
    }

    /// Stores a new subscription, or the next version of one.
    pub fn put_subscription(&self, it: &StoredSubscription, text: &Version) -> Stored<()> {
        self.write(|db| {
            db.execute(
                "INSERT INTO subscriptions (number, owner, stream, name, state, version, rules)
                VALUES ($1, $2, (SELECT number FROM streams WHERE name = $3), $4, 'active', $5, $6)
                ON CONFLICT (number) DO UPDATE SET version = $5, rules = $6, stopped = NULL,
                    state = CASE WHEN $7 = 1 THEN 'paused' ELSE 'active' END",
                values![
                    it.number,
                    it.owner,
                    it.stream,
                    it.name,
                    it.version,
                    it.rules,
                    it.is_paused
                ],
            )?;
            let values =
                values![it.number, it.version, text.made, text.source, Json(&text.uploads)];
            let sql = "INSERT INTO versions (subscription, version, made, source, uploads)
                VALUES ($1, $2, $3, $4, $5)";
            db.execute(sql, values).map(drop)
        })
    }

    pub fn want_subscription(&self, number: u64, wanted: Wanted) -> Stored<()> {
        let state = match wanted {
            Wanted::Active => "active",
            Wanted::Paused => "paused",
            Wanted::Removed => "removed",
        };
        let sql = "UPDATE subscriptions SET state = $1, stopped = NULL WHERE number = $2";
        self.write(|db| db.execute(sql, values![state, number]).map(drop))
    }

    /// Unless its owner has changed it meanwhile.
    pub fn stop_subscription(&self, number: u64, version: u32, reason: &str) -> Stored<()> {
        let sql = "UPDATE subscriptions SET state = 'paused', stopped = $3
            WHERE number = $1 AND version = $2 AND state = 'active'";
        self.write(|db| db.execute(sql, values![number, version, reason]).map(drop))
    }

    /// Also of a subscription that has been removed.
    pub fn version(&self, owner: u64, number: u64, version: u32) -> Stored<Option<Version>> {
        let sql =
            "SELECT made, source, uploads FROM versions JOIN subscriptions ON number = subscription
            WHERE owner = $1 AND number = $2 AND versions.version = $3";
        let number = i64::try_from(number).unwrap_or(0);
        let found = self.read(|db| db.row(sql, values![owner, number, version]))?;
        Ok(found.map(|(made, source, Json(uploads))| Version { made, source, uploads }))
    }
}
