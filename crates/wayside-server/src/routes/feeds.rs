//! The feeds of a stream.

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::Serialize;
use tracing::info;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::caller::Caller;
use super::{Routes, check_name, put_status};
use crate::feeds::{self, FeedSettings, FeedView};
use crate::refusal::{Answer, Refusal};
use crate::store::Role;

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list_feeds)).routes(routes!(get_feed, put_feed, delete_feed))
}

#[derive(Serialize, ToSchema)]
struct FeedList {
    feeds: Vec<FeedView>,
}

/// Lists a stream's feeds, and how they are doing
#[utoipa::path(get, path = "/v1/streams/{stream}/feeds", responses(
    (status = 200, description = "By name", body = FeedList),
))]
async fn list_feeds(caller: Caller, Path(stream): Path<String>) -> Answer<Json<FeedList>> {
    let feeds = caller.app.feeds.of(&*caller.visible_stream(&stream)?);
    let is_admin = caller.user.rights.has(Role::Administer);
    Ok(Json(FeedList { feeds: feeds.iter().map(|it| it.view(is_admin)).collect() }))
}

/// Shows a feed's settings, without secrets; needs `administer`
#[utoipa::path(get, path = "/v1/streams/{stream}/feeds/{name}", responses(
    (status = 200, description = "The feed", body = FeedView),
))]
async fn get_feed(
    caller: Caller,
    Path((stream, name)): Path<(String, String)>,
) -> Answer<Json<FeedView>> {
    caller.need(Role::Administer)?;
    let feed = caller.app.feeds.named(&*caller.visible_stream(&stream)?, &name);
    Ok(Json(feed.ok_or_else(|| Refusal::missing("feed", &name))?.view(true)))
}

/// Makes a feed, or replaces its settings; needs `administer`
///
/// It connects afterwards, so look at its `state`.
#[utoipa::path(put, path = "/v1/streams/{stream}/feeds/{name}", request_body = FeedSettings, responses(
    (status = 201, description = "Made", body = FeedView),
    (status = 200, description = "Changed", body = FeedView),
))]
async fn put_feed(
    caller: Caller,
    Path((stream, name)): Path<(String, String)>,
    body: Body,
) -> Answer<(StatusCode, Json<FeedView>)> {
    caller.need(Role::Administer)?;
    let stream = caller.visible_stream(&stream)?;
    let settings: FeedSettings = caller.json(body).await?;
    check_name(&name)?;
    let put = caller.administer(move |app| {
        let (feed, is_new) = feeds::put(app, &stream, &name, &settings)?;
        info!(stream = stream.name, feed = name, kind = settings.kind(), "stored a feed");
        Ok((put_status(is_new), Json(feed.view(true))))
    });
    put.await
}

/// Stops a feed, and forgets how far it had got; needs `administer`
#[utoipa::path(delete, path = "/v1/streams/{stream}/feeds/{name}", responses(
    (status = 204, description = "Removed"),
))]
async fn delete_feed(
    caller: Caller,
    Path((stream, name)): Path<(String, String)>,
) -> Answer<StatusCode> {
    caller.need(Role::Administer)?;
    let stream = caller.visible_stream(&stream)?;
    let remove = caller.administer(move |app| {
        feeds::remove(app, &stream, &name)?;
        info!(stream = stream.name, feed = name, "removed a feed");
        Ok(StatusCode::NO_CONTENT)
    });
    remove.await
}
