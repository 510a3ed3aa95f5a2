//! The caller's subscriptions.

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::caller::Caller;
use super::{check_name, put_status};
use crate::app::App;
use crate::refusal::{Answer, Refusal, Remark};
use crate::store::{Role, StoredSubscription, Wanted};
use crate::stream::Stream;
use crate::subscriptions::{self, Put};
use crate::times::date_text;

/// A stream, and a subscription on it.
type Names = Path<(String, String)>;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum SubscriptionState {
    Active,
    Paused,
    /// It went past its owner's limits, or does not compile for the events that came after it.
    Stopped,
}

#[derive(Serialize, ToSchema)]
pub struct SubscriptionView {
    number: u64,
    stream: String,
    name: String,
    version: u32,
    /// How many rules it has.
    rules: u64,
    state: SubscriptionState,
    /// Why it has stopped.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// In the reply to `GET` of one.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// In the reply to `PUT`.
    #[serde(skip_serializing_if = "Option::is_none")]
    warnings: Option<Vec<Remark>>,
}

#[derive(Serialize, ToSchema)]
pub struct Subscriptions {
    subscriptions: Vec<SubscriptionView>,
}

#[derive(Serialize, ToSchema)]
pub struct VersionView {
    made: String,
    text: String,
    /// The names of those that it uses.
    uploads: Vec<String>,
}

fn view(app: &App, it: StoredSubscription) -> SubscriptionView {
    let StoredSubscription { number, stream, name, is_paused, stopped, version, rules, .. } = it;
    let reason = app.stream(&stream).filter(|_| !is_paused).and_then(|it| it.why_stopped(number));
    let reason = stopped.or(reason);
    let state = match reason {
        Some(_) => SubscriptionState::Stopped,
        None if is_paused => SubscriptionState::Paused,
        None => SubscriptionState::Active,
    };
    let (text, warnings) = (None, None);
    SubscriptionView { number, stream, name, version, rules, state, reason, text, warnings }
}

fn list(caller: &Caller, stream: Option<&str>) -> Answer<Json<Subscriptions>> {
    let own = caller.app.store.subscriptions_of(caller.user.number)?.into_iter();
    let chosen = own.filter(|it| stream.is_none_or(|name| it.stream == name));
    Ok(Json(Subscriptions { subscriptions: chosen.map(|it| view(&caller.app, it)).collect() }))
}

/// Owners may read and remove a subscription even on a stream that they have lost.
fn own(caller: &Caller, stream: &str, name: &str) -> Answer<StoredSubscription> {
    let find = |it: &Stream| caller.app.store.subscription(caller.user.number, it.number, name);
    let found = caller.app.stream(stream).as_deref().map(find).transpose()?.flatten();
    found.ok_or_else(|| Refusal::missing("subscription", &format!("{stream}/{name}")))
}

/// Lists the caller's subscriptions on all streams
#[utoipa::path(get, path = "/v1/subscriptions", responses(
    (status = 200, description = "By number", body = Subscriptions),
))]
pub async fn list_subscriptions(caller: Caller) -> Answer<Json<Subscriptions>> {
    caller.run(|caller| list(caller, None)).await
}

/// Lists the caller's subscriptions on a stream
#[utoipa::path(get, path = "/v1/streams/{stream}/rules", responses(
    (status = 200, description = "By number", body = Subscriptions),
))]
pub async fn list_rules(caller: Caller, Path(stream): Path<String>) -> Answer<Json<Subscriptions>> {
    caller.visible_stream(&stream)?;
    caller.run(move |caller| list(caller, Some(&stream))).await
}

/// Shows a subscription, with its text
#[utoipa::path(get, path = "/v1/streams/{stream}/rules/{name}", responses(
    (status = 200, description = "The subscription", body = SubscriptionView),
))]
pub async fn get_rules(
    caller: Caller,
    Path((stream, name)): Names,
) -> Answer<Json<SubscriptionView>> {
    let get = caller.run(move |caller| {
        let it = own(caller, &stream, &name)?;
        let text = caller.app.store.version(it.owner, it.number, it.version)?.map(|it| it.source);
        Ok(Json(SubscriptionView { text, ..view(&caller.app, it) }))
    });
    get.await
}

/// Makes a subscription of the text of a rules file, or edits it; needs `subscribe`
///
/// Its paths name the caller's uploads.
#[utoipa::path(put, path = "/v1/streams/{stream}/rules/{name}",
    request_body(content = String, content_type = "text/plain"),
    responses(
        (status = 201, description = "Made and active", body = SubscriptionView),
        (status = 200, description = "Edited, or the same as before", body = SubscriptionView),
    ),
)]
pub async fn put_rules(
    caller: Caller,
    Path((stream, name)): Names,
    body: Body,
) -> Answer<(StatusCode, Json<SubscriptionView>)> {
    caller.stream(&stream, Role::Subscribe)?;
    let source = caller.rules_text(body).await?;
    check_name(&name)?;
    let put = caller.change(move |caller| {
        let (app, stream) = (&caller.app, caller.stream(&stream, Role::Subscribe)?);
        let Put { subscription, is_new, warnings } = subscriptions::put(
            app,
            caller.user.number,
            &caller.account.limits,
            &stream,
            &name,
            source,
        )?;
        let view = SubscriptionView { warnings: Some(warnings), ..view(app, subscription) };
        Ok((put_status(is_new), Json(view)))
    });
    put.await
}

/// Removes a subscription; its matches and the texts of its versions stay
#[utoipa::path(delete, path = "/v1/streams/{stream}/rules/{name}", responses(
    (status = 204, description = "Removed"),
))]
pub async fn delete_rules(caller: Caller, Path((stream, name)): Names) -> Answer<StatusCode> {
    let delete = caller.change(move |caller| {
        subscriptions::withdraw(&caller.app, &mut own(caller, &stream, &name)?, Wanted::Removed)
    });
    delete.await.map(|()| StatusCode::NO_CONTENT)
}

/// Pauses a subscription, which drops its partial matches
#[utoipa::path(post, path = "/v1/streams/{stream}/rules/{name}/pause", responses(
    (status = 200, description = "Paused", body = SubscriptionView),
))]
pub async fn pause(caller: Caller, Path((stream, name)): Names) -> Answer<Json<SubscriptionView>> {
    let pause = caller.change(move |caller| {
        let mut it = own(caller, &stream, &name)?;
        subscriptions::withdraw(&caller.app, &mut it, Wanted::Paused)?;
        Ok(Json(view(&caller.app, it)))
    });
    pause.await
}

/// Activates a paused subscription; needs `subscribe`
#[utoipa::path(post, path = "/v1/streams/{stream}/rules/{name}/activate", responses(
    (status = 200, description = "Active", body = SubscriptionView),
))]
pub async fn activate(
    caller: Caller,
    Path((stream, name)): Names,
) -> Answer<Json<SubscriptionView>> {
    let activate = caller.change(move |caller| {
        let stream = caller.stream(&stream, Role::Subscribe)?;
        let mut it = own(caller, &stream.name, &name)?;
        subscriptions::activate(&caller.app, &stream, &mut it)?;
        Ok(Json(view(&caller.app, it)))
    });
    activate.await
}

/// The text of any version of the caller's subscription with this number, even a removed one
#[utoipa::path(get, path = "/v1/subscriptions/{number}/versions/{version}", responses(
    (status = 200, description = "The version", body = VersionView),
))]
pub async fn get_version(
    caller: Caller,
    Path((number, version)): Path<(u64, u32)>,
) -> Answer<Json<VersionView>> {
    let found = caller.run(move |it| Ok(it.app.store.version(it.user.number, number, version)?));
    let missing = || Refusal::missing("version", &format!("{number}/{version}"));
    let it = found.await?.ok_or_else(missing)?;
    let uploads = it.uploads.into_iter().map(|(name, _)| name).collect();
    Ok(Json(VersionView { made: date_text(it.made), text: it.source, uploads }))
}
