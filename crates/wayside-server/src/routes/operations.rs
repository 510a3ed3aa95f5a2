//! For whoever watches over the server.

use axum::Json;
use axum::http::header;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::caller::Caller;
use crate::refusal::Answer;
use crate::store::Role;
use crate::stream::State;

/// Answers once every stream has replayed its log
#[utoipa::path(get, path = "/healthz", responses((status = 200, description = "Ready")))]
pub async fn healthz() -> Json<Value> {
    Json(json!({"status": "ok"}))
}

/// Metrics for Prometheus; needs `administer`
#[utoipa::path(get, path = "/metrics", responses(
    (status = 200, description = "OpenMetrics text", body = String, content_type = "application/openmetrics-text"),
))]
pub async fn metrics(caller: Caller) -> Answer<impl IntoResponse> {
    caller.need(Role::Administer)?;
    let metrics = &caller.app.metrics;
    for stream in caller.app.streams() {
        let (health, name) = (stream.health(), &stream.name);
        metrics.failing.of(name).set((health.state == State::Failing).into());
        metrics.silent.of(name).set((health.state == State::Silent).into());
        metrics.queued.of(name).set(health.queued as i64);
        metrics.waiting.of(name).set(health.waiting as i64);
    }
    let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(([(header::CONTENT_TYPE, kind)], metrics.text()))
}
