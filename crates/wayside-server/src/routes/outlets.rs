//! The caller's outlets.

use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tracing::info;
use utoipa::ToSchema;
use utoipa_axum::routes;
use wayside_model::suggest::quote;

use super::caller::Caller;
use super::{Routes, check_name, put_status};
use crate::accounts::Member;
use crate::outlets::{self, Fault, Orders, Outlet, OutletSettings, Receiver, Secrets, Status};
use crate::refusal::{Answer, Refusal};
use crate::store::Role;
use crate::store::outlets::Progress;
use crate::times::now;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(list_outlets))
        .routes(routes!(get_outlet, put_outlet, delete_outlet))
        .routes(routes!(pause_outlet))
        .routes(routes!(activate_outlet))
        .routes(routes!(seek_outlet))
        .routes(routes!(renew_secret))
}

#[derive(Deserialize, ToSchema)]
struct OutletRequest {
    /// Where a new outlet begins: a cursor, or by default `now`. One that is there keeps its cursor.
    after: Option<Value>,
    /// By default a new outlet is active, and one that is there stays as it is.
    paused: Option<bool>,
    /// They are read in a second step, since flattening would let unknown keys pass.
    #[serde(flatten)]
    #[schema(value_type = OutletSettings)]
    settings: Map<String, Value>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Seek {
    /// A cursor, or `now`.
    after: Value,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum OutletState {
    Active,
    /// Its last try failed.
    Failing,
    Paused,
}

#[derive(Serialize, ToSchema)]
struct OutletView {
    name: String,
    /// The log names it by this.
    number: u64,
    /// Without its `headers`.
    #[serde(flatten)]
    settings: OutletSettings,
    header_names: Vec<String>,
    state: OutletState,
    #[serde(flatten)]
    progress: Progress,
    /// How many matches come after the cursor, whether or not they pass the filters.
    behind: u64,
    /// How many tries in a row have failed.
    failures: u32,
    /// The latest since the server started. It stays when the outlet recovers.
    fault: Option<Fault>,
    next_try: Option<String>,
    /// What a webhook is signed with, only in the reply that makes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    secret: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct OutletList {
    outlets: Vec<OutletView>,
}

type Viewed = Answer<Json<OutletView>>;

fn view(caller: &Caller, outlet: &Outlet) -> Answer<OutletView> {
    let Status { progress, failures, fault, next_try } = outlet.status();
    let mut settings = outlet.orders.settings.clone();
    Ok(OutletView {
        name: outlet.name.clone(),
        number: outlet.number,
        header_names: std::mem::take(&mut settings.headers).into_keys().collect(),
        settings,
        state: match failures {
            _ if progress.is_paused => OutletState::Paused,
            0 => OutletState::Active,
            _ => OutletState::Failing,
        },
        behind: caller.app.store.last_cursor(caller.user.number)?.saturating_sub(progress.cursor),
        progress,
        failures,
        fault,
        next_try,
        secret: None,
    })
}

fn own(caller: &Caller, name: &str) -> Answer<Arc<Outlet>> {
    let outlet = caller.app.outlets.named(caller.user.number, name);
    outlet.ok_or_else(|| Refusal::missing("outlet", name))
}

fn cursor(caller: &Caller, after: &Value) -> Answer<u64> {
    let last = caller.app.store.last_cursor(caller.user.number)?;
    let text = after.as_str().map_or_else(|| after.to_string(), String::from);
    let cursor = if text == "now" { Some(last) } else { text.parse().ok() };
    cursor.filter(|&it| it <= last).ok_or_else(|| {
        let given = quote(&text);
        Refusal::not_understood(format!("`after` is `now` or a cursor up to {last}, not {given}"))
    })
}

fn store(
    caller: &Caller,
    name: &str,
    orders: Orders,
    alter: impl FnOnce(&mut Progress),
) -> Answer<OutletView> {
    let owner = Member { user: caller.user.clone(), account: caller.account.clone() };
    let outlet = outlets::put(&caller.app, owner, name, orders, alter)?;
    info!(user = caller.user.name, outlet = outlet.number, "stored an outlet");
    view(caller, &outlet)
}

fn restart(caller: &Caller, name: &str, alter: impl FnOnce(&mut Progress)) -> Viewed {
    store(caller, name, own(caller, name)?.orders.clone(), alter).map(Json)
}

/// Lists the caller's outlets
#[utoipa::path(get, path = "/v1/outlets", responses((status = 200, description = "By name", body = OutletList)))]
async fn list_outlets(caller: Caller) -> Answer<Json<OutletList>> {
    let list = caller.run(|caller| {
        caller.app.outlets.of(caller.user.number).iter().map(|it| view(caller, it)).collect()
    });
    Ok(Json(OutletList { outlets: list.await? }))
}

/// Shows an outlet, and how it is doing
#[utoipa::path(get, path = "/v1/outlets/{name}", responses(
    (status = 200, description = "The outlet", body = OutletView),
))]
async fn get_outlet(caller: Caller, Path(name): Path<String>) -> Viewed {
    caller.run(move |caller| view(caller, &*own(caller, &name)?).map(Json)).await
}

/// Sends the caller's matches on to a webhook or a broker; needs `subscribe`
///
/// It replaces all settings of an outlet that is there, which keeps its cursor and its secret.
#[utoipa::path(put, path = "/v1/outlets/{name}", request_body = OutletRequest, responses(
    (status = 201, description = "Made; the secret is shown only here", body = OutletView),
    (status = 200, description = "Changed, or the same as before", body = OutletView),
))]
async fn put_outlet(
    caller: Caller,
    Path(name): Path<String>,
    body: Body,
) -> Answer<(StatusCode, Json<OutletView>)> {
    caller.need(Role::Subscribe)?;
    let OutletRequest { after, paused, settings } = caller.json(body).await?;
    let settings = OutletSettings::deserialize(Value::Object(settings))
        .map_err(|why| Refusal::not_understood(format!("the body's JSON: {why}")))?;
    check_name(&name)?;
    settings.check().map_err(Refusal::not_understood)?;
    let put = caller.change(move |caller| {
        let Caller { app, user, account } = caller;
        let (old, start) =
            (own(caller, &name).ok(), cursor(caller, &after.unwrap_or("now".into()))?);
        if old.is_none() {
            let wanted = app.outlets.of(user.number).len() as u64 + 1;
            Refusal::check_quota("outlets", wanted, account.limits.outlets)?;
        }
        let kept = old.as_ref().and_then(|it| it.orders.secrets.clone());
        let made = (settings.url.is_some() && kept.is_none()).then(|| Secrets::new(None, now()));
        let made = made.transpose().map_err(Refusal::unavailable)?;
        let secret = made.as_ref().map(|it| it.current.clone());
        let orders = Orders { settings, secrets: made.or(kept) };
        Receiver::open(app, &user.name, &orders.settings, orders.secrets.as_ref())
            .map_err(Refusal::not_understood)?;

        let is_paused = old.as_ref().is_some_and(|it| it.status().progress.is_paused);
        let view = match &old {
            Some(old) if old.orders == orders && paused.is_none_or(|it| it == is_paused) => {
                view(caller, old)
            }
            _ => store(caller, &name, orders, |progress| {
                progress.is_paused = paused.unwrap_or(is_paused);
                if old.is_none() {
                    progress.cursor = start;
                }
            }),
        };
        Ok((put_status(old.is_none()), Json(OutletView { secret, ..view? })))
    });
    put.await
}

/// Removes an outlet
#[utoipa::path(delete, path = "/v1/outlets/{name}", responses((status = 204, description = "Removed")))]
async fn delete_outlet(caller: Caller, Path(name): Path<String>) -> Answer<StatusCode> {
    let delete = caller.change(move |caller| outlets::remove(&caller.app, &*own(caller, &name)?));
    delete.await.map(|()| StatusCode::NO_CONTENT)
}

/// Pauses an outlet, which keeps its cursor
#[utoipa::path(post, path = "/v1/outlets/{name}/pause", responses(
    (status = 200, description = "Paused", body = OutletView),
))]
async fn pause_outlet(caller: Caller, Path(name): Path<String>) -> Viewed {
    caller.change(move |caller| restart(caller, &name, |it| it.is_paused = true)).await
}

/// Has a paused or failing outlet try at once; needs `subscribe`
#[utoipa::path(post, path = "/v1/outlets/{name}/activate", responses(
    (status = 200, description = "Active", body = OutletView),
))]
async fn activate_outlet(caller: Caller, Path(name): Path<String>) -> Viewed {
    caller.need(Role::Subscribe)?;
    caller.change(move |caller| restart(caller, &name, |it| it.is_paused = false)).await
}

/// Moves an outlet's cursor: back to send matches again, or on to skip them; needs `subscribe`
#[utoipa::path(post, path = "/v1/outlets/{name}/seek", request_body = Seek, responses(
    (status = 200, description = "Moved", body = OutletView),
))]
async fn seek_outlet(caller: Caller, Path(name): Path<String>, body: Body) -> Viewed {
    caller.need(Role::Subscribe)?;
    let Seek { after } = caller.json(body).await?;
    let seek = caller.change(move |caller| {
        let cursor = cursor(caller, &after)?;
        restart(caller, &name, |it| it.seek(cursor))
    });
    seek.await
}

/// Gives a webhook a new secret; the old one signs too for a day
#[utoipa::path(post, path = "/v1/outlets/{name}/secret", responses(
    (status = 200, description = "The secret is shown only here", body = OutletView),
))]
async fn renew_secret(caller: Caller, Path(name): Path<String>) -> Viewed {
    let renew = caller.change(move |caller| {
        let Orders { settings, secrets } = own(caller, &name)?.orders.clone();
        if settings.url.is_none() {
            return Err(Refusal::conflict("only an outlet with a `url` has a secret"));
        }
        let secrets = Secrets::new(secrets.as_ref(), now()).map_err(Refusal::unavailable)?;
        let secret = Some(secrets.current.clone());
        let view = store(caller, &name, Orders { settings, secrets: Some(secrets) }, |_| {})?;
        Ok(Json(OutletView { secret, ..view }))
    });
    renew.await
}
