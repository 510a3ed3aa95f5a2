//! The event bases.
//!
//! Invariant: a user's cursors have no gaps, and only the oldest are ever removed. So a reader who
//! holds a cursor gets each later match once, or learns how many expired unread.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, named_params, params};
use wayside_model::time::Time;
use wayside_runtime::live::Fired;

use super::{Json, Store, Stored, rows, value};

/// Removed in one transaction, which holds up the streams.
const EXPIRED_AT_ONCE: u64 = 2000;

#[derive(Default)]
pub struct Filter {
    pub stream: Option<String>,
    pub subscription: Option<String>,
    pub rule: Option<String>,
    pub agent: Option<String>,
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// West, south, east and north. Across the antimeridian, west is the greater.
    pub bounds: Option<[f64; 4]>,
}

pub struct StoredMatch {
    pub cursor: u64,
    pub edge: Option<String>,
    pub stream: String,
    pub subscription: String,
    pub number: u64,
    pub version: u32,
    pub json: String,
}

impl StoredMatch {
    /// The match, with where it came from.
    pub fn envelope(&self) -> String {
        let StoredMatch { cursor, edge, stream, subscription, number, version, json } = self;
        let quoted = |text: &String| serde_json::Value::from(text.as_str());
        let (stream, subscription) = (quoted(stream), quoted(subscription));
        let edge = edge.as_ref().map(|it| format!("\"edge\":{},", quoted(it))).unwrap_or_default();
        format!(
            "{{\"cursor\":{cursor},{edge}\"stream\":{stream},\"subscription\":{subscription},\
            \"number\":{number},\"version\":{version},\"match\":{json}}}"
        )
    }
}

pub struct Page {
    pub matches: Vec<StoredMatch>,
    /// All up to this cursor have been looked at.
    pub next: u64,
    /// How many had expired between the cursor that was given and the oldest that is kept.
    pub missed: u64,
}

const QUERY: &str = "
    SELECT cursor, edge, stream, name, subscription, version, json FROM matches
    WHERE owner = :owner AND cursor > :after
        AND (:stream IS NULL OR stream = :stream)
        AND (:subscription IS NULL OR name = :subscription)
        AND (:rule IS NULL OR rule = :rule)
        AND at BETWEEN :from AND :to
        AND (:west IS NULL OR y BETWEEN :south AND :north
            AND iif(:west <= :east, x BETWEEN :west AND :east, x >= :west OR x <= :east))
        AND (:agent IS NULL OR EXISTS (SELECT 1 FROM json_each(agents) WHERE value = :agent))
    ORDER BY cursor LIMIT :limit";

fn last_cursor(db: &Connection, owner: u64) -> rusqlite::Result<u64> {
    let last = value(db, "SELECT last_cursor FROM users WHERE number = ?", [owner]);
    Ok(last.optional()?.unwrap_or(0))
}

fn first_cursor(db: &Connection, owner: u64) -> rusqlite::Result<Option<u64>> {
    value(db, "SELECT min(cursor) FROM matches WHERE owner = ?", [owner])
}

impl Store {
    /// Stores the matches together with their seal, and gives the users who got any.
    pub fn add_matches(&self, stream: u64, fired: &Fired, now: Time) -> Stored<Vec<u64>> {
        self.write(|db| {
            let mut owner_of = db.prepare_cached(
                "SELECT owner, streams.name, it.name FROM subscriptions it
                JOIN streams ON streams.number = stream WHERE it.number = ?",
            )?;
            let mut insert = db.prepare_cached(
                "INSERT INTO matches VALUES (?, ?, ?, NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)",
            )?;
            let mut cursors: HashMap<u64, u64> = HashMap::new();
            for found in &fired.matches {
                let owner = owner_of
                    .query_row([found.subscription], |row| <(u64, String, String)>::try_from(row));
                // Only a user who has just been removed leaves matches with no owner.
                let Some((owner, stream, name)) = owner.optional()? else { continue };
                let last = cursors.get(&owner).copied();
                let cursor = last.map_or_else(|| last_cursor(db, owner), Ok)? + 1;
                cursors.insert(owner, cursor);
                insert.execute(params![
                    owner,
                    cursor,
                    now.0,
                    stream,
                    name,
                    found.subscription,
                    found.version,
                    found.rule,
                    found.stamp.start.0,
                    found.at.0,
                    Json(&found.subjects),
                    found.point.map(|it| it.x),
                    found.point.map(|it| it.y),
                    found.json,
                ])?;
            }
            let mut advance =
                db.prepare_cached("UPDATE users SET last_cursor = ? WHERE number = ?")?;
            for (owner, cursor) in &cursors {
                advance.execute([cursor, owner])?;
            }
            let mut seal = db.prepare_cached("UPDATE streams SET seal = ? WHERE number = ?")?;
            seal.execute(params![fired.seal.0, stream])?;
            Ok(cursors.into_keys().collect())
        })
    }

    pub fn last_cursor(&self, owner: u64) -> Stored<u64> {
        self.read(|db| last_cursor(db, owner))
    }

    /// `limit` is at least 1.
    pub fn matches(&self, owner: u64, after: u64, limit: usize, filter: &Filter) -> Stored<Page> {
        let edge = |index: usize| filter.bounds.map(|bounds| bounds[index]);
        let values = named_params! {
            ":owner": owner, ":after": after, ":limit": limit,
            ":stream": filter.stream, ":subscription": filter.subscription,
            ":rule": filter.rule, ":agent": filter.agent,
            ":from": filter.from.unwrap_or(Time::MIN).0, ":to": filter.to.unwrap_or(Time::MAX).0,
            ":west": edge(0), ":south": edge(1), ":east": edge(2), ":north": edge(3),
        };
        self.read(|db| {
            let matches = rows(db, QUERY, values, |row| {
                let (cursor, edge, stream, subscription, number, version, json) = row.try_into()?;
                Ok(StoredMatch { cursor, edge, stream, subscription, number, version, json })
            })?;
            let last = last_cursor(db, owner)?;
            let next = matches.get(limit - 1).map_or(last, |it| it.cursor);
            let expired = first_cursor(db, owner)?.map_or(last, |first| first - 1);
            Ok(Page { matches, next, missed: expired.saturating_sub(after) })
        })
    }

    /// Removes what was stored before `cutoff`, in many short transactions.
    pub fn expire_matches(&self, cutoff: Time) -> Stored<()> {
        let oldest =
            "SELECT cursor, stored < ? FROM matches WHERE owner = ? ORDER BY cursor LIMIT ?";
        for owner in self.users()?.iter().map(|user| user.number) {
            loop {
                let values = params![cutoff.0, owner, EXPIRED_AT_ONCE];
                let oldest: Vec<(u64, bool)> =
                    self.read(|db| rows(db, oldest, values, |row| row.try_into()))?;
                let Some((last, _)) = oldest.iter().take_while(|it| it.1).last() else { break };
                let sql = "DELETE FROM matches WHERE owner = ? AND cursor <= ?";
                self.write(|db| db.execute(sql, [owner, *last]))?;
            }
        }
        Ok(())
    }
}
