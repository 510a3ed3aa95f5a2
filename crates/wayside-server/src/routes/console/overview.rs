//! The event base at a glance: how many matches came when, and the latest of them.

use axum::Json;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use wayside_model::time::TimeForm;

use crate::refusal::Answer;
use crate::routes::caller::Caller;
use crate::routes::matches::{page_size, verbatim};
use crate::store::counts::Tally;
use crate::times::time_value;

#[derive(Serialize, ToSchema)]
pub struct WindowCount {
    start: Value,
    count: u64,
}

#[derive(Serialize, ToSchema)]
pub struct SubscriptionCount {
    number: u64,
    total: u64,
    /// Those with any matches, by their `at`, in order.
    windows: Vec<WindowCount>,
}

#[derive(Serialize, ToSchema)]
pub struct Counts {
    /// The length of a window in seconds. It is a round one, of which about 30 span the matches.
    every: f64,
    /// Those with any matches, removed ones too, by number.
    subscriptions: Vec<SubscriptionCount>,
    /// The matches up to this cursor are counted. Follow those after it to keep counting.
    next: u64,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Latest {
    /// Only matches with a lower cursor.
    before: Option<u64>,
    /// The most to give: 1,000 by default, and never more than 100,000.
    limit: Option<usize>,
    stream: Option<String>,
    /// A subscription's name.
    subscription: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct LatestMatches {
    /// Each in its envelope.
    #[schema(value_type = Vec<Object>)]
    matches: Vec<Box<RawValue>>,
}

/// Counts the caller's kept matches on a stream, by subscription and by time
#[utoipa::path(get, path = "/v1/streams/{stream}/counts", responses(
    (status = 200, description = "The counts", body = Counts),
))]
pub async fn counts(caller: Caller, Path(name): Path<String>) -> Answer<Json<Counts>> {
    let form = caller.visible_stream(&name)?.form().map_or(TimeForm::Calendar, |it| it.time);
    let count = caller.run(move |it| Ok(it.app.store.count_matches(it.user.number, &name)?));
    let Tally { every, windows, last_cursor } = count.await?;
    let subscriptions = windows.chunk_by(|a, b| a.0 == b.0).map(|own| SubscriptionCount {
        number: own[0].0,
        total: own.iter().map(|it| it.2).sum(),
        windows: Vec::from_iter(
            own.iter()
                .map(|&(_, start, count)| WindowCount { start: time_value(start, form), count }),
        ),
    });
    let subscriptions = subscriptions.collect();
    Ok(Json(Counts { every: every.seconds(), subscriptions, next: last_cursor }))
}

/// The caller's event base, with the latest first
#[utoipa::path(get, path = "/v1/matches/latest", params(Latest), responses(
    (status = 200, description = "By falling cursor", body = LatestMatches),
))]
pub async fn latest_matches(
    caller: Caller,
    Query(Latest { before, limit, stream, subscription }): Query<Latest>,
) -> Answer<Json<LatestMatches>> {
    let list = caller.run(move |Caller { app, user, .. }| {
        let (names, limit) = ([stream.as_deref(), subscription.as_deref()], page_size(limit)?);
        let found = app.store.latest_matches(user.number, before, limit, names)?;
        Ok(Json(LatestMatches { matches: verbatim(found.iter().map(|it| it.envelope()))? }))
    });
    list.await
}
