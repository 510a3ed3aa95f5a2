//! On board, what is to be forwarded. In the cloud, what has come from each edge.
//!
//! Invariant: an edge's position moves in the transaction that stores its matches, and only from
//! where the edge believed it to be. An edge that was wiped or restored cannot go on from there, and
//! may send matches that came before. Those are known by their digests.

use serde::Serialize;
use utoipa::ToSchema;
use wayside_model::time::{Duration, Time};

use super::matches::{NewMatch, append};
use super::value::{FromRow, Value};
use super::{Db, Store, Stored, StoredMatch, values};
use crate::edge::wire::{Batch, Gist, Position};
use crate::sha256;
use crate::times::date_text;

pub const MOST_EDGES: u64 = 100_000;
const DIGESTS_KEPT: Duration = Duration(90 * Duration::DAY.0);

pub struct Outgoing {
    pub found: StoredMatch,
    pub stored: Time,
    pub start: Time,
    pub at: Time,
}

impl FromRow for Outgoing {
    fn from_row(mut row: Vec<Value>) -> Stored<Outgoing> {
        let found = StoredMatch::from_row(row.split_off(row.len().min(3)))?;
        let (stored, start, at) = FromRow::from_row(row)?;
        Ok(Outgoing { found, stored, start, at })
    }
}

#[derive(Serialize, ToSchema)]
pub struct KnownEdge {
    name: String,
    /// Of its event base. One that was wiped has another, and is listed again.
    identity: String,
    last_seen: String,
    /// The last of its own cursors that has come.
    cursor: u64,
    /// How many of its matches expired on board before they came.
    missed: u64,
    /// How many came again after it was wiped or restored, and were left out.
    repeats: u64,
}

pub enum Arrival {
    At(Position),
    /// The batch goes on from another position than the stored one.
    OutOfStep,
    TooManyEdges,
}

/// Stores the matches but those that had come by the owner's cursor `resumed`, and counts those.
/// Later ones are not compared, since a rule can match twice to the same text.
fn add_new(
    db: &Db,
    (owner, edge): (u64, &str),
    (batch, gists): (&Batch, &[Gist]),
    (resumed, last): (u64, u64),
    now: Time,
) -> Stored<usize> {
    let digests = Vec::from_iter(batch.matches.iter().map(|it| {
        let content = format!("{edge} {} {} {}", it.stream, it.subscription, it.found.get());
        sha256(content.as_bytes())[..32].to_string()
    }));
    let sets = digests.iter().map(|digest| Ok(values![owner, digest, resumed].to_vec()));
    let sql = "SELECT cursor FROM edge_digests
        WHERE owner = $1 AND digest = $2 AND cursor <= $3 LIMIT 1";
    let earlier: Vec<Option<u64>> = db.row_of_each(sql, &sets.collect::<Stored<Vec<_>>>()?)?;

    let (mut matches, mut rows) = (Vec::new(), Vec::new());
    for index in (0..digests.len()).filter(|&index| earlier[index].is_none()) {
        let (it, gist) = (&batch.matches[index], &gists[index]);
        matches.push(NewMatch {
            owner,
            edge: Some(edge),
            stream: &it.stream,
            name: &it.subscription,
            subscription: it.number,
            version: it.version,
            rule: &gist.rule,
            start: Time(it.start),
            at: Time(it.at),
            agents: gist.agents.iter().map(String::as_str).collect(),
            zones: 0,
            point: gist.point,
            json: it.found.get(),
            evidence: Some(it.evidence.get()),
        });
        rows.push(values![owner, digests[index], last + matches.len() as u64, now].to_vec());
    }
    append(db, &matches, now)?;
    db.insert("edge_digests", "owner, digest, cursor, stored", &rows)?;
    // More go than any batch brings, and yet so few that no stream waits long.
    let sql = "DELETE FROM edge_digests WHERE (owner, digest, cursor) IN
        (SELECT owner, digest, cursor FROM edge_digests WHERE stored < $1 LIMIT 1000)";
    db.execute(sql, values![now - DIGESTS_KEPT])?;
    Ok(digests.len() - matches.len())
}

impl Store {
    pub fn outgoing(&self, owner: u64, after: u64, limit: usize) -> Stored<Vec<Outgoing>> {
        let sql = format!(
            "SELECT stored, start, at, {} FROM matches
            WHERE owner = $1 AND cursor > $2 ORDER BY cursor LIMIT $3",
            StoredMatch::COLUMNS
        );
        self.read(|db| db.rows(&sql, values![owner, after, limit]))
    }

    /// The cursor up to which the cloud had the owner's matches when it last said so.
    pub fn forwarded(&self, owner: u64) -> Stored<u64> {
        let (sql, name) = ("SELECT value FROM facts WHERE name = $1", format!("forwarded {owner}"));
        let text: Option<String> = self.read(|db| db.row(sql, values![name]))?;
        Ok(text.and_then(|it| it.parse().ok()).unwrap_or(0))
    }

    pub fn note_forwarded(&self, owner: u64, cursor: u64) -> Stored<()> {
        let sql = "INSERT INTO facts (name, value) VALUES ($1, $2)
            ON CONFLICT (name) DO UPDATE SET value = $2";
        let (name, value) = (format!("forwarded {owner}"), cursor.to_string());
        self.write(|db| db.execute(sql, values![name, value]).map(drop))
    }

    /// `gists` are those of the batch, which so has been checked.
    pub fn add_from_edge(
        &self,
        owner: u64,
        name: &str,
        batch: &Batch,
        gists: &[Gist],
        now: Time,
    ) -> Stored<Arrival> {
        self.write(|db| {
            let sql = "SELECT cursor, mark, resumed FROM edges
                WHERE owner = $1 AND name = $2 AND identity = $3";
            let known = db.row(sql, values![owner, name, batch.identity])?;
            let count = "SELECT count(*) FROM edges WHERE owner = $1";
            if known.is_none() && db.value::<u64>(count, values![owner])? >= MOST_EDGES {
                return Ok(Arrival::TooManyEdges);
            }
            let (mut cursor, mut mark, mut resumed): (u64, String, u64) = known.unwrap_or_default();
            let (mut missed, mut repeats) = (0, 0);
            if let Some((first, newest)) = batch.matches.first().zip(batch.matches.last()) {
                if batch.previous != mark {
                    return Ok(Arrival::OutOfStep);
                }
                let last = db.value("SELECT last_cursor FROM users WHERE number = $1", values![owner])?;
                if cursor == 0 || first.cursor <= cursor {
                    resumed = last;
                }
                missed = first.cursor.saturating_sub(cursor + 1);
                repeats = add_new(db, (owner, name), (batch, gists), (resumed, last), now)?;
                (cursor, mark) = (newest.cursor, batch.mark.clone());
            }
            let sql = "INSERT INTO edges (owner, name, identity, cursor, mark, resumed, seen, missed, repeats)
                VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
                ON CONFLICT (owner, name, identity) DO UPDATE SET cursor = $4, mark = $5, resumed = $6,
                    seen = $7, missed = edges.missed + $8, repeats = edges.repeats + $9";
            let identity = &batch.identity;
            db.execute(sql, values![owner, name, identity, cursor, mark, resumed, now, missed, repeats])?;
            Ok(Arrival::At(Position { cursor, mark }))
        })
    }

    pub fn edges(&self, owner: u64) -> Stored<Vec<KnownEdge>> {
        let sql = "SELECT name, identity, seen, cursor, missed, repeats FROM edges
            WHERE owner = $1 ORDER BY name, seen";
        let rows = self.read(|db| db.rows(sql, values![owner]))?.into_iter();
        Ok(Vec::from_iter(rows.map(|(name, identity, seen, cursor, missed, repeats)| KnownEdge {
            name,
            identity,
            last_seen: date_text(seen),
            cursor,
            missed,
            repeats,
        })))
    }

    /// Whether there was one. Its matches stay.
    pub fn remove_edge(&self, owner: u64, name: &str) -> Stored<bool> {
        let sql = "DELETE FROM edges WHERE owner = $1 AND name = $2";
        self.write(|db| Ok(db.execute(sql, values![owner, name])? > 0))
    }
}
