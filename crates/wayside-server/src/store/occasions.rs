//! When matches happened and to whom, which is what finds their events.

use std::ops::RangeInclusive;

use wayside_model::time::Time;
use wayside_runtime::live::Occasion;

use super::{Json, Store, Stored, values};

/// Where a match's events are.
pub enum Source {
    /// In the folder of the stream with this name.
    Log(String, Occasion),
    /// They came with it, spelt as a reply.
    Edge(Option<String>),
}

fn occasion((Json(subjects), zones, start, at): (Json<Vec<String>>, u32, Time, Time)) -> Occasion {
    let is_agent = |position: usize| zones.unbounded_shr(position as u32) & 1 == 0;
    let agents = subjects.into_iter().enumerate().filter(|it| is_agent(it.0));
    Occasion { agents: agents.map(|it| it.1).collect(), start, at }
}

impl Store {
    pub fn source_of_match(&self, owner: u64, cursor: u64) -> Stored<Option<Source>> {
        let sql = "SELECT edge IS NULL, evidence, stream, agents, zones, start, at FROM matches
            WHERE owner = $1 AND cursor = $2";
        let cursor = i64::try_from(cursor).unwrap_or(0);
        let row = self.read(|db| db.row(sql, values![owner, cursor]))?;
        Ok(row.map(|(is_own, evidence, stream, agents, zones, start, at)| match is_own {
            true => Source::Log(stream, occasion((agents, zones, start, at))),
            false => Source::Edge(evidence),
        }))
    }

    /// Of all users' matches on the stream that overlap that time. It scans the event bases.
    pub fn occasions(&self, stream: &str, time: RangeInclusive<Time>) -> Stored<Vec<Occasion>> {
        let sql = "SELECT agents, zones, start, at FROM matches
            WHERE stream = $1 AND edge IS NULL AND at >= $2 AND start <= $3";
        let rows = self.read(|db| db.rows(sql, values![stream, time.start(), time.end()]))?;
        Ok(rows.into_iter().map(occasion).collect())
    }
}
