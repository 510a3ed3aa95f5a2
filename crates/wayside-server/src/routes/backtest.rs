//! Tries draft rules on the events that a stream has kept.

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use wayside_model::time::Time;
use wayside_runtime::live;

use super::caller::Caller;
use super::matches::{optional_time, page_size, verbatim};
use crate::courtesy::courteously;
use crate::refusal::{Answer, Refusal, Remark};
use crate::store::Role;
use crate::subscriptions::{compile_new, warnings};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Extent {
    /// The time of the earliest events to use.
    from: Option<String>,
    /// The time of the latest.
    to: Option<String>,
    /// The most matches to give: 1,000 by default, and never more than 100,000.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct Backtest {
    /// The first ones, each as `wayside run` prints it.
    #[schema(value_type = Vec<Object>)]
    matches: Vec<Box<RawValue>>,
    total: u64,
    warnings: Vec<Remark>,
}

/// Runs rules over a stream's kept events, late ones included, and stores nothing; needs `subscribe`
#[utoipa::path(post, path = "/v1/streams/{stream}/backtest", params(Extent),
    request_body(content = String, content_type = "text/plain"),
    responses((status = 200, description = "What they would have found", body = Backtest)),
)]
pub async fn backtest(
    caller: Caller,
    Path(name): Path<String>,
    Query(extent): Query<Extent>,
    body: Body,
) -> Answer<Json<Backtest>> {
    let stream = caller.stream(&name, Role::Subscribe)?;
    let (source, form) = (caller.rules_text(body).await?, stream.form());
    let time = |text| optional_time(text, form.map(|it| it.time));
    let range = time(&extent.from)?.unwrap_or(Time::MIN)..=time(&extent.to)?.unwrap_or(Time::MAX);
    let (limit, permit) = (page_size(extent.limit)?, caller.account.admit_backtest()?);
    let run = caller.run(move |Caller { app, user, account }| {
        let (_permit, draft) = (permit, compile_new(app, user.number, (0, 0), &source, form)?);
        Refusal::check_quota("rules", draft.rules() as u64, account.limits.rules)?;
        let (found, total) = courteously(|| {
            live::backtest(&app.folder.stream(stream.number)?, &draft, range, limit)
        })?;
        let matches = verbatim(found.into_iter().map(|it| it.json))?;
        Ok(Json(Backtest { matches, total, warnings: warnings(&draft, &stream, &source) }))
    });
    run.await
}
