//! What a cloud offers to the caller's edges, and what an edge shows of itself.

use std::sync::OnceLock;

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::json;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wayside_runtime::RunError;

use super::caller::Caller;
use super::{Routes, check_name};
use crate::edge::Link;
use crate::edge::wire::{Batch, Copied, Position, Rulebook};
use crate::folder::upload_file;
use crate::refusal::{Answer, Refusal};
use crate::store::edges::{Arrival, KnownEdge, MOST_EDGES};
use crate::store::{Role, StoredSubscription};
use crate::times::now;
use crate::{lock, sha256};

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(get_edge))
        .routes(routes!(list_edges))
        .routes(routes!(delete_edge))
        .routes(routes!(take_matches))
        .routes(routes!(get_rulebook))
        .routes(routes!(get_content))
}

#[derive(Serialize, ToSchema)]
struct Edges {
    edges: Vec<KnownEdge>,
}

#[derive(Serialize, ToSchema)]
struct EdgeView {
    name: String,
    /// The cloud has the matches up to here.
    cursor: u64,
    /// How many come after that.
    behind: u64,
    #[serde(flatten)]
    forwarding: Link,
    /// How the copying of rules is doing, if the edge follows a stream.
    follow: Option<Link>,
}

/// How this server is doing as an edge; needs `administer`, unless the matches are the caller's
#[utoipa::path(get, path = "/v1/edge", responses((status = 200, description = "The edge", body = EdgeView)))]
async fn get_edge(caller: Caller) -> Answer<Json<EdgeView>> {
    let get = caller.run(|caller| {
        let (app, none) = (&caller.app, "this server is no edge: its settings have no `[edge]`");
        let settings =
            app.settings.edge.as_ref().ok_or(Refusal::new(StatusCode::NOT_FOUND, none))?;
        if caller.user.name != settings.user() {
            caller.need(Role::Administer)?;
        }
        let (owner, cursor) = app.edge.holds_back().unwrap_or_default();
        let behind = app.store.last_cursor(owner)?.saturating_sub(cursor);
        let forwarding = lock(&app.edge.forwarding).clone();
        let follow = settings.follow.as_ref().map(|_| lock(&app.edge.following).clone());
        Ok(Json(EdgeView { name: settings.name.clone(), cursor, behind, forwarding, follow }))
    });
    get.await
}

/// Lists the edges that forward to the caller's event base
#[utoipa::path(get, path = "/v1/edges", responses((status = 200, description = "By name", body = Edges)))]
async fn list_edges(caller: Caller) -> Answer<Json<Edges>> {
    caller.run(|it| Ok(Json(Edges { edges: it.app.store.edges(it.user.number)? }))).await
}

/// Takes an edge off the list until it calls again; its matches stay
#[utoipa::path(delete, path = "/v1/edges/{name}", responses((status = 204, description = "Removed")))]
async fn delete_edge(caller: Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    check_name(&name)?;
    let delete = caller.run(move |caller| {
        let was_there = caller.app.store.remove_edge(caller.user.number, &name)?;
        if was_there { Ok(StatusCode::NO_CONTENT) } else { Err(Refusal::missing("edge", &name)) }
    });
    delete.await
}

/// Stores an edge's matches in the caller's event base, each once; needs `subscribe`
#[utoipa::path(post, path = "/v1/edges/{name}/matches", request_body = Batch, responses(
    (status = 200, description = "They are on disk", body = Position),
))]
async fn take_matches(
    caller: Caller,
    Path(name): Path<String>,
    body: Body,
) -> Answer<Json<Position>> {
    caller.need(Role::Subscribe)?;
    let batch: Batch = caller.json(body).await?;
    check_name(&name)?;
    let take = caller.run(move |Caller { app, user, account }| {
        let gists = batch.gists().map_err(Refusal::not_understood)?;
        if app.settings.edge.as_ref().is_some_and(|it| it.name == name) {
            return Err(Refusal::conflict("this server is itself the edge of that name"));
        }
        let arrival = app.store.add_from_edge(user.number, &name, &batch, &gists, now());
        // Also after a failure, which may have been only that of the database's reply.
        if !gists.is_empty() {
            account.news.send_replace(());
        }
        match arrival? {
            Arrival::At(position) => Ok(Json(position)),
            Arrival::OutOfStep => Err(Refusal::conflict(
                "`previous` is not this edge's last mark; a batch with no matches asks for that",
            )),
            Arrival::TooManyEdges => Err(Refusal::conflict(format!(
                "you have {MOST_EDGES} edges; remove those that are gone"
            ))),
        }
    });
    take.await
}

/// One that the cloud's own traffic has stopped may well be within the limits on board.
fn is_paused(it: &StoredSubscription) -> bool {
    it.is_paused && it.stopped.is_none()
}

/// The caller's subscriptions on a stream with their texts, for an edge to copy; needs `subscribe`
#[utoipa::path(get, path = "/v1/streams/{stream}/rulebook", responses(
    (status = 200, description = "With an `ETag`", body = Rulebook),
    (status = 304, description = "It is as `If-None-Match` has it"),
))]
async fn get_rulebook(
    caller: Caller,
    Path(stream): Path<String>,
    headers: HeaderMap,
) -> Answer<Response> {
    let stream = caller.stream(&stream, Role::Subscribe)?;
    let get = caller.run(move |Caller { app, user, .. }| {
        let mut own = app.store.subscriptions_of(user.number)?;
        own.retain(|it| it.stream == stream.name);
        // Versions never change, so a fleet that asks all the time costs no reading of texts.
        let versions = own.iter().map(|it| (it.number, it.version, is_paused(it)));
        // After a restore their numbers are used again, so a tag lasts only as long as the process.
        static PROCESS: OnceLock<i64> = OnceLock::new();
        let state = json!([PROCESS.get_or_init(|| now().0), Vec::from_iter(versions)]);
        let tag = [(header::ETAG, format!("\"{}\"", &sha256(state.to_string().as_bytes())[..32]))];
        if headers.get(header::IF_NONE_MATCH).is_some_and(|it| *it == tag[0].1) {
            return Ok((StatusCode::NOT_MODIFIED, tag).into_response());
        }
        let (mut subscriptions, prefix) = (Vec::new(), upload_file(user.number, ""));
        for it in own {
            let version = app.store.version(user.number, it.number, it.version)?;
            let version = version.ok_or_else(|| Refusal::missing("subscription", &it.name))?;
            let uploads = version.uploads.into_iter();
            let uploads =
                uploads.map(|(name, file)| (name, file.replacen(&prefix, "", 1))).collect();
            subscriptions.push(Copied {
                paused: is_paused(&it),
                name: it.name,
                text: version.source,
                uploads,
            });
        }
        let settings = json!(*stream.settings());
        Ok((tag, Json(Rulebook { settings, subscriptions })).into_response())
    });
    get.await
}

/// The content of one of the caller's uploads, or of one that a version of their rules has used
#[utoipa::path(get, path = "/v1/contents/{sha256}", responses(
    (status = 200, description = "As it was uploaded", body = String, content_type = "application/octet-stream"),
))]
async fn get_content(caller: Caller, Path(sha256): Path<String>) -> Answer<Vec<u8>> {
    let get = caller.run(move |Caller { app, user, .. }| {
        let file = upload_file(user.number, &sha256);
        if !app.store.needed_files(Some(user.number))?.contains(&file) {
            return Err(Refusal::missing("upload with the SHA-256", &sha256));
        }
        Ok(std::fs::read(app.folder.uploads().join(file))
            .map_err(RunError::io("read the upload"))?)
    });
    get.await
}
