//! Users, their rights and their tokens.

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::Serialize;
use tracing::info;
use utoipa::ToSchema;

use super::caller::Caller;
use super::{check_name, put_status};
use crate::accounts::{ADMIN, Member, new_token, token_hash};
use crate::app::App;
use crate::refusal::{Answer, Refusal};
use crate::settings::Limits;
use crate::store::{Rights, Role, Wanted};
use crate::{lock, outlets, subscriptions};

#[derive(Serialize, ToSchema)]
pub struct UserView {
    name: String,
    #[serde(flatten)]
    rights: Rights,
    limits: Limits,
    /// Only in the reply that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Users {
    users: Vec<UserView>,
}

fn view(Member { user, account }: &Member, token: Option<String>) -> UserView {
    UserView { name: user.name.clone(), rights: user.rights.clone(), limits: account.limits, token }
}

fn named(app: &App, name: &str) -> Answer<Member> {
    app.accounts.named(name).ok_or_else(|| Refusal::missing("user", name))
}

fn check_changeable(name: &str) -> Answer<()> {
    let fixed = "the first administrator keeps every right, so that one always has them";
    if name == ADMIN { Err(Refusal::conflict(fixed)) } else { Ok(()) }
}

fn store(app: &App, name: &str, rights: &Rights, token_hash: &str) -> Answer<Member> {
    Ok(app.accounts.put(app.store.put_user(name, rights, token_hash)?, &app.settings))
}

/// Pauses the user's subscriptions on the streams that `is_lost`. A stream that fails does not
/// spare the others.
fn pause_lost(app: &App, user: u64, is_lost: impl Fn(&str) -> bool) -> Answer<()> {
    let mut outcome = Ok(());
    for mut it in app.store.subscriptions_of(user)? {
        if !it.is_paused && is_lost(&it.stream) {
            outcome = outcome.and(subscriptions::withdraw(app, &mut it, Wanted::Paused));
        }
    }
    outcome
}

/// The caller's rights and limits
#[utoipa::path(get, path = "/v1/me", responses((status = 200, description = "The caller", body = UserView)))]
pub async fn me(Caller { user, account, .. }: Caller) -> Json<UserView> {
    Json(view(&Member { user, account }, None))
}

/// Lists the users; needs `administer`
#[utoipa::path(get, path = "/v1/users", responses((status = 200, description = "By name", body = Users)))]
pub async fn list_users(caller: Caller) -> Answer<Json<Users>> {
    caller.need(Role::Administer)?;
    Ok(Json(Users { users: caller.app.accounts.all().iter().map(|it| view(it, None)).collect() }))
}

/// Shows a user; needs `administer`
#[utoipa::path(get, path = "/v1/users/{user}", responses((status = 200, description = "The user", body = UserView)))]
pub async fn get_user(caller: Caller, Path(name): Path<String>) -> Answer<Json<UserView>> {
    caller.need(Role::Administer)?;
    Ok(Json(view(&named(&caller.app, &name)?, None)))
}

/// Makes a user, or replaces their rights; needs `administer`
///
/// Subscriptions that the new rights do not allow are paused.
#[utoipa::path(put, path = "/v1/users/{user}", request_body = Rights, responses(
    (status = 201, description = "Made; the token is shown only here", body = UserView),
    (status = 200, description = "Changed", body = UserView),
))]
pub async fn put_user(
    caller: Caller,
    Path(name): Path<String>,
    body: Body,
) -> Answer<(StatusCode, Json<UserView>)> {
    caller.need(Role::Administer)?;
    let rights: Rights = caller.json(body).await?;
    let streams = rights.streams.iter().filter(|it| *it != Rights::EVERY_STREAM);
    streams.chain([&name]).try_for_each(|it| check_name(it))?;
    check_changeable(&name)?;
    let put = caller.administer(move |app| {
        let Some(Member { user, account }) = app.accounts.named(&name) else {
            let token = new_token()?;
            let member = store(app, &name, &rights, &token_hash(&token))?;
            info!(user = name, "made a user");
            return Ok(view(&member, Some(token)));
        };
        let _changes = lock(&account.changes);
        let member = store(app, &name, &rights, &user.token_hash)?;
        info!(user = name, "changed a user's rights");
        pause_lost(app, user.number, |stream| !rights.may(Role::Subscribe, stream))?;
        Ok(view(&member, None))
    });
    put.await.map(|view| (put_status(view.token.is_some()), Json(view)))
}

/// Removes a user with their subscriptions, uploads, outlets and matches; needs `administer`
#[utoipa::path(delete, path = "/v1/users/{user}", responses((status = 204, description = "Removed")))]
pub async fn delete_user(caller: Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    let delete = caller.administer(move |app| {
        check_changeable(&name)?;
        let Member { user, account } = named(app, &name)?;
        let _changes = lock(&account.changes);
        pause_lost(app, user.number, |_| true)?;
        app.store.remove_user(user.number)?;
        outlets::end_all_of(app, user.number);
        app.accounts.remove(user.number);
        info!(user = name, "removed a user");
        Ok(StatusCode::NO_CONTENT)
    });
    delete.await
}

/// Gives a user a new token in place of the old; needs `administer`
#[utoipa::path(post, path = "/v1/users/{user}/token", responses(
    (status = 200, description = "The token is shown only here", body = UserView),
))]
pub async fn renew_token(caller: Caller, Path(name): Path<String>) -> Answer<Json<UserView>> {
    let renew = caller.administer(move |app| {
        let (old, token) = (named(app, &name)?, new_token()?);
        let member = store(app, &name, &old.user.rights, &token_hash(&token))?;
        info!(user = name, "renewed a user's token");
        Ok(Json(view(&member, Some(token))))
    });
    renew.await
}
