//! What an edge and its cloud tell each other.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use utoipa::ToSchema;

use crate::routes::check_name;

pub const GREATEST_BATCH: usize = 200;
/// So that sums of cursors fit in the database.
const GREATEST_NUMBER: u64 = 1 << 53;

/// With no matches, it only asks for the position.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Batch {
    /// Of the event base on board.
    pub identity: String,
    /// The `mark` of the position that this goes on from.
    #[serde(default)]
    pub previous: String,
    /// What the edge will know the last of these matches by.
    #[serde(default)]
    pub mark: String,
    /// Up to 200, whose cursors count on with no gap.
    #[serde(default)]
    pub matches: Vec<Forwarded>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Forwarded {
    pub cursor: u64,
    pub stream: String,
    pub subscription: String,
    pub number: u64,
    pub version: u32,
    /// Those of the match, in milliseconds.
    pub start: i64,
    pub at: i64,
    #[serde(rename = "match")]
    #[schema(value_type = Object)]
    pub found: Box<RawValue>,
    #[schema(value_type = Object)]
    pub evidence: Box<RawValue>,
}

/// The last match of an edge's that the cloud has.
#[derive(Default, Serialize, Deserialize, ToSchema)]
pub struct Position {
    pub cursor: u64,
    pub mark: String,
}

/// A user's subscriptions on a stream, as an edge copies them.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Rulebook {
    /// The stream's, for an edge that does not have it yet.
    #[schema(value_type = Object)]
    pub settings: Value,
    pub subscriptions: Vec<Copied>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct Copied {
    pub name: String,
    pub paused: bool,
    pub text: String,
    /// By name, the SHA-256 of the content that it was put with.
    pub uploads: std::collections::BTreeMap<String, String>,
}

/// What queries go by. It is read from the match itself, so that the two cannot disagree.
pub struct Gist {
    pub rule: String,
    pub agents: Vec<String>,
    pub point: Option<(f64, f64)>,
}

#[derive(Deserialize)]
struct MatchForm<'a> {
    rule: String,
    subjects: Map<String, Value>,
    #[serde(borrow)]
    location: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct EvidenceForm<'a> {
    #[serde(borrow)]
    events: Vec<&'a RawValue>,
    #[serde(rename = "left_out")]
    _left_out: u64,
    #[serde(rename = "rules")]
    _rules: Option<String>,
}

fn is_object(json: &RawValue) -> bool {
    json.get().starts_with('{')
}

impl Forwarded {
    fn gist(&self) -> Result<Gist, String> {
        [&self.stream, &self.subscription]
            .into_iter()
            .try_for_each(|it| check_name(it))
            .map_err(|it| it.error)?;
        if ![self.cursor, self.number].iter().all(|it| (1..GREATEST_NUMBER).contains(it)) {
            return Err("its `cursor` or `number` is out of range".into());
        }
        // It is passed on byte for byte, also as a line of server-sent events.
        if !is_object(&self.found) || self.found.get().contains(['\n', '\r']) {
            return Err("`match` must be an object on one line".into());
        }
        let MatchForm { rule, subjects, location } =
            serde_json::from_str(self.found.get()).map_err(|why| format!("`match`: {why}"))?;
        let agents = subjects.values().map(|it| it.as_str().map(String::from));
        let agents = agents.collect::<Option<_>>().ok_or("`subjects` must be strings")?;
        if rule.is_empty() || rule.contains('\0') {
            return Err("`rule` must be a name".into());
        }
        let EvidenceForm { events, .. } = serde_json::from_str(self.evidence.get())
            .map_err(|why| format!("`evidence`: {why}"))?;
        if !is_object(&self.evidence) || !events.into_iter().all(is_object) {
            return Err("`evidence` and each of its `events` must be an object".into());
        }
        Ok(Gist {
            rule,
            agents,
            point: location.and_then(|it| serde_json::from_str(it.get()).ok()),
        })
    }
}

impl Batch {
    /// Checks it all, and gives the gist of each match.
    pub fn gists(&self) -> Result<Vec<Gist>, String> {
        let is_word = |it: &str| {
            (1..=64).contains(&it.len())
                && it.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
        };
        if !is_word(&self.identity) || !(self.matches.is_empty() || is_word(&self.mark)) {
            return Err("`identity` and `mark` must be 1 to 64 letters, digits and dashes".into());
        }
        if self.matches.len() > GREATEST_BATCH {
            return Err(format!("a batch has up to {GREATEST_BATCH} matches"));
        }
        if self.matches.windows(2).any(|it| it[0].cursor.checked_add(1) != Some(it[1].cursor)) {
            return Err("the cursors of a batch must count on with no gap".into());
        }
        let gist = |it: &Forwarded| it.gist().map_err(|why| format!("match {}: {why}", it.cursor));
        self.matches.iter().map(gist).collect()
    }
}
