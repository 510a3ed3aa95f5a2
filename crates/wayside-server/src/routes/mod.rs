//! The HTTP interface. A route is described beside its handler, and `/openapi.json` is made of that.

mod backtest;
mod backup;
mod body;
mod caller;
mod console;
mod edge;
mod events;
mod evidence;
mod feeds;
mod follow;
mod matches;
mod nets;
mod openapi;
mod operations;
mod outlets;
mod rules;
mod streams;
mod uploads;
mod users;

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;
use wayside_model::suggest::quote;

use crate::app::App;
use crate::refusal::{Answer, Refusal};

type Routes = OpenApiRouter<Arc<App>>;

pub fn router(app: Arc<App>) -> Router {
    let (router, described) = OpenApiRouter::with_openapi(openapi::base())
        .routes(routes!(operations::healthz))
        .routes(routes!(operations::metrics))
        .routes(routes!(users::me))
        .routes(routes!(users::list_users))
        .routes(routes!(users::get_user, users::put_user, users::delete_user))
        .routes(routes!(users::renew_token))
        .routes(routes!(streams::list_streams))
        .routes(routes!(streams::get_stream, streams::put_stream))
        .routes(routes!(streams::vehicles))
        .routes(routes!(events::send_events))
        .routes(routes!(events::seal))
        .routes(routes!(events::rejects))
        .routes(routes!(rules::list_rules))
        .routes(routes!(rules::get_rules, rules::put_rules, rules::delete_rules))
        .routes(routes!(rules::pause))
        .routes(routes!(rules::activate))
        .routes(routes!(rules::list_subscriptions))
        .routes(routes!(rules::get_version))
        .routes(routes!(backtest::backtest))
        .routes(routes!(uploads::list_uploads))
        .routes(routes!(uploads::put_upload, uploads::delete_upload))
        .routes(routes!(matches::list_matches))
        .routes(routes!(follow::follow_matches))
        .merge(backup::routes())
        .merge(console::routes())
        .merge(edge::routes())
        .merge(evidence::routes())
        .merge(feeds::routes())
        .merge(nets::routes())
        .merge(outlets::routes())
        .split_for_parts();
    let document = Json(openapi::completed(&described));
    router
        .route("/openapi.json", get(document))
        .merge(crate::console::files())
        .layer(from_fn_with_state(app.clone(), observe))
        .with_state(app)
}

/// Counts and logs each request, and makes the framework's own refusals JSON too.
async fn observe(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (began, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let route = request.extensions().get::<MatchedPath>().cloned();
    let mut response = next.run(request).await;
    let (status, seconds, path) = (response.status(), began.elapsed().as_secs_f64(), uri.path());
    app.metrics.count_request(route.as_ref().map_or("", |it| it.as_str()), status.into(), seconds);
    if app.settings.log.requests {
        tracing::info!(%method, path, status = status.as_u16(), seconds, "request");
    }
    let is_json =
        response.headers().get(header::CONTENT_TYPE).is_some_and(|it| it == "application/json");
    if status.is_client_error() && !is_json {
        let text = axum::body::to_bytes(response.into_body(), 1 << 20).await.unwrap_or_default();
        let error = match status {
            StatusCode::NOT_FOUND => format!("{} is no route; see /openapi.json", quote(path)),
            StatusCode::METHOD_NOT_ALLOWED => format!("{} takes no {method}", quote(path)),
            _ => String::from_utf8_lossy(&text).into(),
        };
        response = Refusal::new(status, error).into_response();
    }
    response
}

/// Runs `work` off the threads that serve requests, and to its end even if the client hangs up.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Answer<T> + Send + 'static,
) -> Answer<T> {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|_| {
        Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "the server failed; see its log"))
    })
}

fn put_status(is_new: bool) -> StatusCode {
    if is_new { StatusCode::CREATED } else { StatusCode::OK }
}

pub fn check_name(name: &str) -> Answer<()> {
    let is_allowed = |it: char| it.is_alphanumeric() || "._-@".contains(it);
    if (1..=128).contains(&name.len()) && !name.starts_with('.') && name.chars().all(is_allowed) {
        return Ok(());
    }
    Err(Refusal::not_understood(format!(
        "{} is not a name: use up to 128 bytes of letters, digits and `._-@`, with no dot first",
        quote(name)
    )))
}
