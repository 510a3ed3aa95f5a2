//! The event bases.
//!
//! Invariant: a user's cursors have no gaps, and only the oldest are ever removed. So a reader who
//! holds a cursor gets each later match once, or learns how many expired unread.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Mutex;

use wayside_model::time::Time;
use wayside_runtime::live::Fired;

use super::value::{FromRow, Value};
use super::{Db, Store, Stored, values};
use crate::lock;

/// Removed in one transaction, which holds up the streams.
const EXPIRED_AT_ONCE: u64 = 2000;

const MOST_ORIGINS: usize = 200_000;

/// By subscription, its owner, its stream's name and its own, none of which ever changes.
pub(super) type Origins = Mutex<HashMap<u64, (u64, String, String)>>;

/// A match on its way into an event base.
pub(super) struct NewMatch<'a> {
    pub owner: u64,
    pub edge: Option<&'a str>,
    pub stream: &'a str,
    pub name: &'a str,
    pub subscription: u64,
    pub version: u32,
    pub rule: &'a str,
    pub start: Time,
    pub at: Time,
    pub agents: Vec<&'a str>,
    /// As in [`wayside_runtime::live::Found`].
    pub zones: u32,
    pub point: Option<(f64, f64)>,
    pub json: &'a str,
    pub evidence: Option<&'a str>,
}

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

impl FromRow for StoredMatch {
    fn from_row(row: Vec<Value>) -> Stored<StoredMatch> {
        let (cursor, edge, stream, subscription, number, version, json) = FromRow::from_row(row)?;
        Ok(StoredMatch { cursor, edge, stream, subscription, number, version, json })
    }
}

impl StoredMatch {
    /// What a query selects to get one.
    pub(super) const COLUMNS: &str = "cursor, edge, stream, name, subscription, version, json";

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

const FILTERED: &str = "FROM matches
    WHERE owner = $1 AND cursor > $2
        AND ($4 IS NULL OR stream = $4)
        AND ($5 IS NULL OR name = $5)
        AND ($6 IS NULL OR rule = $6)
        AND ($7 IS NULL OR replace(agents, $7, '') != agents)
        AND ($8 IS NULL OR at >= $8) AND ($9 IS NULL OR at <= $9)
        AND ($10 IS NULL OR y BETWEEN $11 AND $13
            AND CASE WHEN $10 <= $12 THEN x BETWEEN $10 AND $12 ELSE x >= $10 OR x <= $12 END)
    ORDER BY cursor LIMIT $3";

/// An id as it stands in `agents`. JSON has no line break within a string, so to find this text is
/// to find the id, and neither database need parse anything.
fn listed(agent: &str) -> String {
    format!("\n{}", serde_json::Value::from(agent))
}

fn last_cursor(db: &Db, owner: u64) -> Stored<u64> {
    Ok(db.row("SELECT last_cursor FROM users WHERE number = $1", values![owner])?.unwrap_or(0))
}

fn first_cursor(db: &Db, owner: u64) -> Stored<Option<u64>> {
    db.value("SELECT min(cursor) FROM matches WHERE owner = $1", values![owner])
}

/// Gives each match its owner's next cursor. Those of a user who has just been removed are left out.
pub(super) fn append(db: &Db, matches: &[NewMatch<'_>], now: Time) -> Stored<()> {
    let mut counts: BTreeMap<u64, u64> = BTreeMap::new();
    matches.iter().for_each(|it| *counts.entry(it.owner).or_default() += 1);
    let sets = counts.iter().map(|(owner, count)| Ok(values![owner, count].to_vec()));
    let sql = "UPDATE users SET last_cursor = last_cursor + $2 WHERE number = $1
        RETURNING last_cursor - $2";
    let before: Vec<Option<u64>> = db.row_of_each(sql, &sets.collect::<Stored<Vec<_>>>()?)?;
    let mut cursors: HashMap<u64, Option<u64>> = counts.into_keys().zip(before).collect();

    let mut rows = Vec::with_capacity(matches.len());
    for it in matches {
        let Some(Some(cursor)) = cursors.get_mut(&it.owner) else { continue };
        *cursor += 1;
        let agents = Vec::from_iter(it.agents.iter().map(|id| listed(id))).join(",");
        let (agents, (x, y)) = (format!("[{agents}]"), it.point.unzip());
        let NewMatch { owner, edge, stream, name, subscription, version, rule, start, at, .. } = it;
        rows.push(
            values![
                owner,
                *cursor,
                now,
                edge,
                stream,
                name,
                subscription,
                version,
                rule,
                start,
                at,
                agents,
                it.zones,
                x,
                y,
                it.json,
                it.evidence
            ]
            .to_vec(),
        );
    }
    let columns = "owner, cursor, stored, edge, stream, name, subscription, version, rule, start, \
        at, agents, zones, x, y, json, evidence";
    db.insert("matches", columns, &rows)
}

impl Store {
    /// Stores the matches together with their seal, and gives the users who got any. If that seal is
    /// stored already, so are they: the reply to an earlier commit was lost.
    pub fn add_matches(&self, stream: u64, fired: &Fired, now: Time) -> Stored<Vec<u64>> {
        self.write(|db| {
            let mut origins = lock(&self.origins);
            if origins.len() > MOST_ORIGINS {
                origins.clear();
            }
            let numbers = fired.matches.iter().map(|it| it.subscription);
            let unknown = BTreeSet::from_iter(numbers.filter(|it| !origins.contains_key(it)));
            let sets = unknown.iter().map(|number| Ok(values![number].to_vec()));
            let sql = "SELECT owner, streams.name, it.name FROM subscriptions it
                JOIN streams ON streams.number = stream WHERE it.number = $1";
            let found = db.row_of_each(sql, &sets.collect::<Stored<Vec<_>>>()?)?;
            origins.extend(unknown.into_iter().zip(found).filter_map(|it| Some((it.0, it.1?))));

            let matches = Vec::from_iter(fired.matches.iter().filter_map(|found| {
                // Only a user who has just been removed leaves matches with no owner.
                let (owner, stream, name) = origins.get(&found.subscription)?;
                Some(NewMatch {
                    owner: *owner,
                    edge: None,
                    stream,
                    name,
                    subscription: found.subscription,
                    version: found.version,
                    rule: &found.rule,
                    start: found.stamp.start,
                    at: found.at,
                    agents: found.subjects.iter().map(|it| it.as_str()).collect(),
                    zones: found.zones,
                    point: found.point.map(|it| (it.x, it.y)),
                    json: &found.json,
                    evidence: None,
                })
            }));
            let sql = "UPDATE streams SET seal = $1 WHERE number = $2 AND seal < $1";
            if db.execute(sql, values![fired.seal, stream])? > 0 {
                append(db, &matches, now)?;
            }
            Ok(BTreeSet::from_iter(matches.iter().map(|it| it.owner)).into_iter().collect())
        })
    }

    pub fn last_cursor(&self, owner: u64) -> Stored<u64> {
        self.read(|db| last_cursor(db, owner))
    }

    /// `limit` is at least 1.
    pub fn matches(&self, owner: u64, after: u64, limit: usize, filter: &Filter) -> Stored<Page> {
        let Filter { stream, subscription, rule, agent, from, to, bounds } = filter;
        let agent = agent.as_deref().map(listed);
        let [west, south, east, north] = [0, 1, 2, 3].map(|side| bounds.map(|it| it[side]));
        let values = values![
            owner,
            after,
            limit,
            stream,
            subscription,
            rule,
            agent,
            from,
            to,
            west,
            south,
            east,
            north
        ];
        let sql = format!("SELECT {} {FILTERED}", StoredMatch::COLUMNS);
        self.read(|db| {
            let matches: Vec<StoredMatch> = db.rows(&sql, values)?;
            let last = last_cursor(db, owner)?;
            let next = matches.get(limit - 1).map_or(last, |it| it.cursor);
            let expired = first_cursor(db, owner)?.map_or(last, |first| first - 1);
            Ok(Page { matches, next, missed: expired.saturating_sub(after) })
        })
    }

    /// Removes what was stored before `cutoff`, in many short transactions. `held` is a user, and a
    /// cursor after which all their matches stay.
    pub fn expire_matches(&self, cutoff: Time, held: Option<(u64, u64)>) -> Stored<()> {
        let oldest =
            "SELECT cursor, stored < $1 FROM matches WHERE owner = $2 ORDER BY cursor LIMIT $3";
        for owner in self.users()?.iter().map(|user| user.number) {
            loop {
                let oldest: Vec<(u64, bool)> =
                    self.read(|db| db.rows(oldest, values![cutoff, owner, EXPIRED_AT_ONCE]))?;
                let is_free = |cursor| held.is_none_or(|it| it.0 != owner || cursor <= it.1);
                let expired = oldest.iter().take_while(|it| it.1 && is_free(it.0));
                let Some((last, _)) = expired.last() else { break };
                let sql = "DELETE FROM matches WHERE owner = $1 AND cursor <= $2";
                self.write(|db| db.execute(sql, values![owner, last]))?;
            }
        }
        Ok(())
    }
}
