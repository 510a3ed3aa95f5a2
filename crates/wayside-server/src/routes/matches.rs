//! Reads the caller's event base.

use axum::Json;
use axum::extract::Query;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use wayside_model::suggest::quote;
use wayside_model::time::{Time, TimeForm};

use super::caller::Caller;
use crate::refusal::{Answer, Refusal};
use crate::store::{Filter, StoredMatch};
use crate::times::parse_time;

const USUAL_LIMIT: usize = 1000;
const GREATEST_LIMIT: usize = 100_000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Selection {
    /// A cursor, or `now`. By default 0, which is before all matches.
    pub after: Option<String>,
    /// The most matches in a reply: 1,000 by default, and never more than 100,000.
    pub limit: Option<usize>,
    stream: Option<String>,
    /// A subscription's name.
    subscription: Option<String>,
    rule: Option<String>,
    /// The id of any of a match's subjects.
    agent: Option<String>,
    /// The earliest `at`.
    from: Option<String>,
    /// The latest `at`.
    to: Option<String>,
    /// `WEST,SOUTH,EAST,NORTH`, which the match's point is in.
    #[serde(rename = "box")]
    bounds: Option<String>,
    /// Wraps each match as `{cursor, stream, subscription, number, version, match}`.
    envelope: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct Matches {
    /// Each as `wayside run` prints it.
    #[schema(value_type = Vec<Object>)]
    matches: Vec<Box<RawValue>>,
    /// What to give as `after` next time.
    next: u64,
    /// How many matches after `after` had expired, if any had.
    #[serde(skip_serializing_if = "Option::is_none")]
    missed: Option<u64>,
}

impl Selection {
    pub fn filter(&self) -> Answer<Filter> {
        Ok(Filter {
            stream: self.stream.clone(),
            subscription: self.subscription.clone(),
            rule: self.rule.clone(),
            agent: self.agent.clone(),
            from: optional_time(&self.from, None)?,
            to: optional_time(&self.to, None)?,
            bounds: self.bounds.as_deref().map(parse_box).transpose()?,
        })
    }

    /// A cursor that the event base has not reached would skip matches without a word.
    pub fn cursor(&self, caller: &Caller) -> Answer<u64> {
        let last = caller.app.store.last_cursor(caller.user.number)?;
        match self.after.as_deref().unwrap_or_default() {
            "" => Ok(0),
            "now" => Ok(last),
            text => text.parse().ok().filter(|&it| it <= last).ok_or_else(|| {
                let error =
                    format!("{} is no cursor of yours, which go from 0 to {last}", quote(text));
                Refusal::not_understood(error)
            }),
        }
    }

    pub fn spell(&self, it: StoredMatch) -> String {
        if self.envelope == Some(true) { it.envelope() } else { it.json }
    }
}

pub fn optional_time(text: &Option<String>, form: Option<TimeForm>) -> Answer<Option<Time>> {
    text.as_deref().map(|it| parse_time(it, form)).transpose().map_err(Refusal::not_understood)
}

pub fn page_size(limit: Option<usize>) -> Answer<usize> {
    match limit.unwrap_or(USUAL_LIMIT) {
        0 => Err(Refusal::not_understood("`limit` must be at least 1")),
        limit => Ok(limit.min(GREATEST_LIMIT)),
    }
}

/// To be put into a reply byte for byte.
pub fn verbatim(texts: impl Iterator<Item = String>) -> Answer<Vec<Box<RawValue>>> {
    let raw: Result<_, _> = texts.map(RawValue::from_string).collect();
    raw.map_err(|why| Refusal::unavailable(format!("a stored match is damaged: {why}")))
}

fn parse_box(text: &str) -> Answer<[f64; 4]> {
    let number = |it: &str| it.trim().parse().ok().filter(|it: &f64| it.is_finite());
    match Vec::from_iter(text.split(',').map(number))[..] {
        [Some(west), Some(south), Some(east), Some(north)] if south <= north => {
            Ok([west, south, east, north])
        }
        _ => {
            Err(Refusal::not_understood(format!("{} is not `WEST,SOUTH,EAST,NORTH`", quote(text))))
        }
    }
}

/// The caller's event base, in the order in which it was stored
#[utoipa::path(get, path = "/v1/matches", params(Selection), responses(
    (status = 200, description = "The matches after the cursor", body = Matches),
))]
pub async fn list_matches(
    caller: Caller,
    Query(selection): Query<Selection>,
) -> Answer<Json<Matches>> {
    let list = caller.run(move |caller| {
        let (after, limit) = (selection.cursor(caller)?, page_size(selection.limit)?);
        let page =
            caller.app.store.matches(caller.user.number, after, limit, &selection.filter()?)?;
        let matches = verbatim(page.matches.into_iter().map(|it| selection.spell(it)))?;
        Ok(Json(Matches {
            matches,
            next: page.next,
            missed: Some(page.missed).filter(|&it| it > 0),
        }))
    });
    list.await
}
