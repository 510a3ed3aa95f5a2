//! Events on their way in, and those that were set aside.

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use wayside_io::ReadOptions;
use wayside_runtime::live::{Delivery, Work};

use super::blocking;
use super::caller::Caller;
use super::streams::{StreamView, view};
use crate::refusal::{Answer, Refusal};
use crate::store::{Aside, Role};
use crate::stream::{Clock, Outcome};
use crate::times::{date_text, now, parse_time};

const SMALL_BODY: u64 = 64 << 10;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Sending {
    /// When the first message came, for V2X and NMEA that give only a part of their time. On a
    /// live stream it is now by default.
    received: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Sealing {
    /// Spelt as the stream's times are. By default, that of the newest event.
    time: Option<Value>,
}

#[derive(Serialize, ToSchema)]
pub struct Reject {
    received: String,
    #[serde(flatten)]
    record: Aside,
}

#[derive(Serialize, ToSchema)]
pub struct Rejects {
    rejects: Vec<Reject>,
}

/// Takes events in any format that `wayside run` reads; needs `send`
///
/// The format is told from the content. Sending the same events again adds nothing.
#[utoipa::path(post, path = "/v1/streams/{stream}/events", params(Sending),
    request_body(content = String, content_type = "*/*"),
    responses((status = 200, description = "They are on disk", body = Outcome)),
)]
pub async fn send_events(
    caller: Caller,
    Path(name): Path<String>,
    Query(sending): Query<Sending>,
    body: Body,
) -> Answer<Json<Outcome>> {
    let stream = caller.stream(&name, Role::Send)?;
    let settings = stream.settings().clone();
    let received = sending.received.as_deref().map(ReadOptions::parse_received).transpose();
    let received = received.map_err(Refusal::not_understood)?;
    // A fleet may share one token, and its trackers on poor links must not keep out the others.
    let (place, bytes) = if body.size_hint().upper().is_some_and(|it| it <= SMALL_BODY) {
        let bytes = caller.bytes(body).await?;
        (stream.place(caller.user.number).await?, bytes)
    } else {
        (stream.place(caller.user.number).await?, caller.bytes(body).await?)
    };
    let read = blocking(move || {
        let mut options = settings.read_options().map_err(Refusal::not_understood)?;
        options.received = received.or((settings.clock == Clock::Live).then(now));
        // The place goes along, so that it is held even if the client hangs up.
        Ok((Delivery::read(bytes, &options).map_err(Refusal::of_body)?, place))
    });
    let (delivery, place) = read.await?;
    Ok(Json(Outcome::of(&stream.commit(Work::Events(delivery), place).await?)))
}

/// Moves a recorded stream's time on; needs `send`
///
/// Events up to and including that time are late from then on.
#[utoipa::path(post, path = "/v1/streams/{stream}/seal", request_body = Sealing, responses(
    (status = 200, description = "The matches up to that time are stored", body = StreamView),
))]
pub async fn seal(
    caller: Caller,
    Path(name): Path<String>,
    body: Body,
) -> Answer<Json<StreamView>> {
    let stream = caller.stream(&name, Role::Send)?;
    let (Sealing { time }, status) = (caller.json(body).await?, stream.status());
    if stream.settings().clock == Clock::Live {
        return Err(Refusal::conflict("only the wall clock moves a live stream's time"));
    }
    let Some(form) = status.form.filter(|_| status.newest.is_supported()) else {
        return Err(Refusal::conflict("the stream has had no events yet"));
    };
    let text = time.map(|it| it.as_str().map_or_else(|| it.to_string(), String::from));
    let time = text.map_or(Ok(status.newest), |text| parse_time(&text, Some(form.time)));
    let advance = Work::Advance(time.map_err(Refusal::not_understood)?);
    stream.commit(advance, stream.place(caller.user.number).await?).await?;
    Ok(Json(view(&stream)))
}

/// The latest records that were late, early or unreadable, with reasons
///
/// A caller who may only send sees only their own.
#[utoipa::path(get, path = "/v1/streams/{stream}/rejects", responses(
    (status = 200, description = "Oldest first", body = Rejects),
))]
pub async fn rejects(caller: Caller, Path(name): Path<String>) -> Answer<Json<Rejects>> {
    let stream = caller.visible_stream(&name)?;
    let list = caller.run(move |Caller { app, user, .. }| {
        let sees_all = user.rights.has(Role::Administer) || user.rights.has(Role::Subscribe);
        let records = app.store.set_aside(stream.number, (!sees_all).then_some(user.number))?;
        let reject = |(received, record)| Reject { received: date_text(received), record };
        Ok(Json(Rejects { rejects: records.into_iter().map(reject).collect() }))
    });
    list.await
}
