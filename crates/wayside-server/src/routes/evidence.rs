//! The events that made a match.

use axum::extract::Path;
use axum::http::header;
use axum::response::IntoResponse;
use utoipa_axum::routes;

use super::caller::Caller;
use crate::evidence::{Evidence, evidence};
use crate::refusal::Answer;

pub fn routes() -> super::Routes {
    super::Routes::new().routes(routes!(match_events))
}

/// The events that made the caller's match with this cursor
#[utoipa::path(get, path = "/v1/matches/{cursor}/events", responses(
    (status = 200, description = "Its agents' events", body = Evidence),
))]
async fn match_events(caller: Caller, Path(cursor): Path<u64>) -> Answer<impl IntoResponse> {
    let bodies = caller.run(move |it| evidence(&it.app, it.user.number, &[cursor])).await?;
    Ok(([(header::CONTENT_TYPE, "application/json")], bodies.concat()))
}
