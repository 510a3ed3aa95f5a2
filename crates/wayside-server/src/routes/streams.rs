//! Streams: their settings, their health and their vehicles.

use axum::Json;
use axum::body::Body;
use axum::extract::Path;
use axum::http::StatusCode;
use serde::Serialize;
use serde_json::{Value, json};
use tracing::info;
use utoipa::ToSchema;
use wayside_model::event::Event;
use wayside_model::location::Location;
use wayside_model::schema::PlaceForm;
use wayside_model::time::TimeForm;
use wayside_runtime::live::{Form, Work};

use super::caller::Caller;
use super::{check_name, put_status};
use crate::refusal::{Answer, Refusal};
use crate::store::Role;
use crate::stream::{Health, Stream, StreamSettings};
use crate::times::time_value;

#[derive(Serialize, ToSchema)]
pub struct StreamView {
    name: String,
    settings: StreamSettings,
    health: Health,
    /// Null until its first events fix it.
    form: Option<FormView>,
    /// Those that its events have had lately, which rules can read as fields.
    columns: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct FormView {
    /// `calendar`, `clock` or `seconds`.
    time: &'static str,
    /// `degrees`, `metres`, `cells` or `nowhere`.
    place: &'static str,
}

impl From<Form> for FormView {
    fn from(form: Form) -> FormView {
        let time = match form.time {
            TimeForm::Calendar => "calendar",
            TimeForm::Clock => "clock",
            TimeForm::Seconds => "seconds",
        };
        let place = match form.place {
            PlaceForm::Degrees => "degrees",
            PlaceForm::Metres => "metres",
            PlaceForm::Cells => "cells",
            PlaceForm::Nowhere => "nowhere",
        };
        FormView { time, place }
    }
}

#[derive(Serialize, ToSchema)]
pub struct Streams {
    streams: Vec<StreamView>,
}

/// Measures are in metres, seconds and degrees. Speed and heading are derived if not reported.
#[derive(Serialize, ToSchema)]
pub struct Vehicle {
    id: String,
    kind: Option<String>,
    /// Of its latest event.
    time: Value,
    /// As in a match.
    location: Value,
    speed: Option<f64>,
    heading: Option<f64>,
    accel: Option<f64>,
    length: Option<f64>,
    width: Option<f64>,
}

#[derive(Serialize, ToSchema)]
pub struct Vehicles {
    vehicles: Vec<Vehicle>,
}

pub fn view(stream: &Stream) -> StreamView {
    let settings = stream.settings().clone();
    StreamView {
        name: stream.name.clone(),
        settings,
        health: stream.health(),
        form: stream.form().map(FormView::from),
        columns: stream.columns(),
    }
}

fn vehicle(event: &Event, form: TimeForm) -> Vehicle {
    let [speed, heading, accel, length, width] = event.measures;
    let location = match &event.location {
        Location::Missing => Value::Null,
        Location::Point(point) => json!([point.x, point.y]),
        Location::Cells(cells) => {
            json!({"cells": Vec::from_iter(cells.iter().map(|it| [it.row, it.column]))})
        }
    };
    let (id, kind) =
        (event.id.to_string(), Some(event.kind.to_string()).filter(|it| !it.is_empty()));
    let time = time_value(event.stamp.end, form);
    Vehicle { id, kind, time, location, speed, heading, accel, length, width }
}

/// Lists the streams that the caller may see
#[utoipa::path(get, path = "/v1/streams", responses((status = 200, description = "By name", body = Streams)))]
pub async fn list_streams(caller: Caller) -> Json<Streams> {
    let visible = caller.app.streams().into_iter().filter(|it| caller.user.rights.sees(&it.name));
    Json(Streams { streams: visible.map(|it| view(&it)).collect() })
}

/// Shows a stream's settings and health
#[utoipa::path(get, path = "/v1/streams/{stream}", responses(
    (status = 200, description = "The stream", body = StreamView),
))]
pub async fn get_stream(caller: Caller, Path(name): Path<String>) -> Answer<Json<StreamView>> {
    Ok(Json(view(&*caller.visible_stream(&name)?)))
}

/// Makes a stream, or replaces its settings; needs `administer`
#[utoipa::path(put, path = "/v1/streams/{stream}", request_body = StreamSettings, responses(
    (status = 201, description = "Made", body = StreamView),
    (status = 200, description = "Changed", body = StreamView),
))]
pub async fn put_stream(
    caller: Caller,
    Path(name): Path<String>,
    body: Body,
) -> Answer<(StatusCode, Json<StreamView>)> {
    caller.need(Role::Administer)?;
    let settings: StreamSettings = caller.json(body).await?;
    check_name(&name)?;
    settings.read_options().map_err(Refusal::not_understood)?;
    let put = caller.administer(move |app| {
        let known = app.stream(&name);
        if known.as_ref().is_some_and(|it| it.settings().clock != settings.clock) {
            return Err(Refusal::conflict("a stream's `clock` cannot change; make another stream"));
        }
        let (stored, status) =
            (app.store.put_stream(&name, &settings)?, put_status(known.is_none()));
        info!(stream = name, number = stored.number, "stored a stream's settings");
        let stream = match known {
            Some(stream) => {
                *stream.settings() = stored.settings;
                stream.apply(Work::Retime(settings.timing()))?;
                stream
            }
            None => app.start_stream(stored)?,
        };
        Ok((status, Json(view(&stream))))
    });
    put.await
}

/// The latest sealed event of each vehicle; needs `subscribe`
#[utoipa::path(get, path = "/v1/streams/{stream}/vehicles", responses(
    (status = 200, description = "By id", body = Vehicles),
))]
pub async fn vehicles(caller: Caller, Path(name): Path<String>) -> Answer<Json<Vehicles>> {
    let stream = caller.stream(&name, Role::Subscribe)?;
    // One at a time, so that a reader cannot take the senders' places.
    let _turn = caller.account.turns.lock().await;
    let mut events = stream.vehicles(stream.place(caller.user.number).await?).await?;
    let form = stream.form().map_or(TimeForm::Calendar, |form| form.time);
    let list = caller.run(move |_| {
        events.sort_by(|a, b| a.id.cmp(&b.id));
        Ok(Json(Vehicles { vehicles: events.iter().map(|it| vehicle(it, form)).collect() }))
    });
    list.await
}
