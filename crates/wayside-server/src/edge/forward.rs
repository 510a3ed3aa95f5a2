//! Sends the event base on board to the cloud.
//!
//! Invariant: only the cloud says what it has. It names the last match by its cursor and its mark,
//! and is asked again after any failure, so a lost reply and a restored cloud need nothing more. If
//! that cursor has another mark here, or is yet to come, this database was restored. Then all that
//! is kept is sent, and the cloud leaves out what it has.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, StatusCode};
use serde_json::Value;
use serde_json::value::RawValue;
use tracing::warn;

use super::cloud::{Cloud, understood};
use super::wire::{Batch, Forwarded, GREATEST_BATCH, Position};
use crate::accounts::Member;
use crate::app::App;
use crate::evidence::{evidence, lost};
use crate::outbound::{Failure, attempt, whole_body};
use crate::refusal::{Answer, Refusal};
use crate::store::StoredMatch;
use crate::store::edges::Outgoing;
use crate::{lock, sha256};

const BATCH_BYTES: usize = 1 << 20;
/// As long as the cloud waits for a body.
const LONGEST: Duration = Duration::from_secs(120);
/// After so many failures to read a batch's evidence it goes without, since alerts matter more.
const EVIDENCE_TRIES: u32 = 3;

pub struct Forwarder {
    app: Arc<App>,
    cloud: Cloud,
    name: String,
    /// The cloud's, unless a request has failed since it said so.
    position: Option<Position>,
    size: Size,
    /// How often in a row a batch could not be read.
    unread: u32,
}

#[derive(Clone, Copy)]
struct Size {
    /// It doubles with each batch that arrives, so that a poor link still carries small ones.
    matches: usize,
    bytes: usize,
    /// The cursor of a match that the cloud finds too large with its evidence.
    oversized: u64,
}

/// It has the time at which the match was stored, so one that is found again after a restore
/// has another.
fn mark(it: &Outgoing) -> String {
    sha256(format!("{} {}", it.stored.0, it.found.envelope()).as_bytes())[..32].into()
}

/// The cursor after which the cloud may lack matches.
fn resumption(app: &App, owner: u64, position: &Position) -> Answer<u64> {
    let Some(before) = position.cursor.checked_sub(1) else { return Ok(0) };
    let is_ours = position.cursor <= app.store.last_cursor(owner)? && {
        let kept = app.store.outgoing(owner, before, 1)?.pop();
        kept.filter(|it| it.found.cursor == position.cursor)
            .is_none_or(|it| mark(&it) == position.mark)
    };
    Ok(if is_ours { position.cursor } else { 0 })
}

/// A match that came from another edge has its rules already.
fn with_rules(app: &App, owner: u64, found: &StoredMatch, evidence: String) -> Answer<String> {
    let version = app.store.version(owner, found.number, found.version)?;
    Ok(match (version.filter(|_| found.edge.is_none()), evidence.trim_end().strip_suffix('}')) {
        (Some(it), Some(open)) => format!("{open},\"rules\":{}}}", Value::from(it.source)),
        _ => evidence,
    })
}

fn read_batch(app: &App, owner: u64, after: u64, size: Size, insists: bool) -> Answer<Batch> {
    let (mut batch, mut bytes) = (Batch::default(), 0);
    let outgoing = app.store.outgoing(owner, after, size.matches)?;
    let cursors = Vec::from_iter(outgoing.iter().map(|it| it.found.cursor));
    let bodies = match evidence(app, owner, &cursors) {
        Err(refusal) if !insists => {
            warn!(after, cause = refusal.error, "matches go to the cloud without their events");
            vec![lost(&refusal.error); cursors.len()]
        }
        read => read?,
    };
    let raw = |text| {
        RawValue::from_string(text)
            .map_err(|why| Refusal::unavailable(format!("a stored match is damaged: {why}")))
    };
    for (it, body) in outgoing.into_iter().zip(bodies) {
        let evidence = if it.found.cursor == size.oversized {
            lost("it is over the limit `body_bytes` in the cloud")
        } else {
            with_rules(app, owner, &it.found, body)?
        };
        bytes += it.found.json.len() + evidence.len();
        if bytes > size.bytes && !batch.matches.is_empty() {
            break;
        }
        batch.mark = mark(&it);
        let StoredMatch { cursor, stream, subscription, number, version, json, .. } = it.found;
        let (start, at, found, evidence) = (it.start.0, it.at.0, raw(json)?, raw(evidence)?);
        batch.matches.push(Forwarded {
            cursor,
            stream,
            subscription,
            number,
            version,
            start,
            at,
            found,
            evidence,
        });
    }
    Ok(batch)
}

impl Forwarder {
    pub fn new(app: &Arc<App>, cloud: Cloud, name: &str) -> Forwarder {
        let size = Size { matches: 1, bytes: BATCH_BYTES, oversized: 0 };
        Forwarder { app: app.clone(), cloud, name: name.into(), position: None, size, unread: 0 }
    }

    /// Has the next step ask the cloud, which so also sees that the edge is there.
    pub fn forget_position(&mut self) {
        self.position = None;
    }

    /// Makes at most one request. Whether there may be more to do.
    pub async fn step(&mut self, member: &Member) -> Result<bool, Failure> {
        let (app, owner, size) = (self.app.clone(), member.user.number, self.size);
        let (position, insists) = (self.position.take(), self.unread < EVIDENCE_TRIES);
        let read = member.account.run(move || {
            let identity = format!("{}-{owner}", app.store.identity()?);
            let Some(position) = position else {
                return Ok((Batch { identity, ..Batch::default() }, None));
            };
            let after = resumption(&app, owner, &position)?;
            if app.edge.holds_back() != Some((owner, after)) {
                *lock(&app.edge.forwarded) = Some((owner, after));
                // A full disk must not stop the forwarding that lets matches expire.
                let _ = app.store.note_forwarded(owner, after);
            }
            let batch = read_batch(&app, owner, after, size, insists)?;
            Ok((Batch { identity, previous: position.mark.clone(), ..batch }, Some(position)))
        });
        let (batch, position) = read.await.inspect_err(|_| self.unread += 1)?;
        let count = batch.matches.len();
        if count == 0 && position.is_some() {
            self.position = position;
            return Ok(false);
        }
        let body = serde_json::to_vec(&batch).map_err(|why| why.to_string())?;
        let bytes = body.len();
        let request = self.cloud.request(Method::POST, &["edges", &self.name, "matches"]);
        let request = request.header("content-type", "application/json").body(body);
        let reply = attempt(if count > 0 { request.timeout(LONGEST) } else { request }).await;
        let reply = reply.inspect_err(|failure| {
            self.size.matches = 1;
            if failure.status == Some(StatusCode::PAYLOAD_TOO_LARGE) {
                match &batch.matches[..] {
                    [alone] => self.size.oversized = alone.cursor,
                    [] => {}
                    _ => self.size.bytes = self.size.bytes.min(bytes) / 2,
                }
            }
        })?;
        self.position = Some(understood(&whole_body(reply, 4096).await?)?);
        lock(&self.app.edge.forwarding).note_contact();
        if count > 0 {
            (self.size.matches, self.unread) = ((count * 2).min(GREATEST_BATCH), 0);
        }
        Ok(true)
    }
}
