//! The events that made a match, as a reply spells them.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value};
use utoipa::ToSchema;
use wayside_model::event::Event;
use wayside_model::location::Location;
use wayside_model::schema::{Measure, PlaceForm};
use wayside_runtime::live::{self, Form, Occasion};

use crate::app::App;
use crate::refusal::{Answer, Refusal};
use crate::store::Source;
use crate::times::time_value;

#[derive(Default, Serialize, ToSchema)]
pub struct Evidence {
    /// Its agents' events as they were sent, in order, from just before its start to its `at`. Each
    /// has `id`, `time`, its location, its measures, and its other columns as `fields`.
    #[schema(value_type = Vec<Object>)]
    events: Vec<Map<String, Value>>,
    /// How many were left out of the middle of a long match.
    left_out: u64,
    /// The match spans so much of the log that its middle was not searched.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    has_gap: bool,
    /// Only for a match from an edge: the text of its subscription there.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    rules: Option<String>,
    /// Why a match came from an edge without its events, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    lost: Option<String>,
}

fn text(evidence: Evidence) -> String {
    serde_json::to_string(&evidence).unwrap_or_default()
}

/// The body for a match that an edge forwards without its events.
pub fn lost(why: &str) -> String {
    text(Evidence { lost: Some(why.into()), ..Evidence::default() })
}

fn spell(
    Event { id, kind, stamp, location, measures, fields }: Event,
    form: Form,
) -> Map<String, Value> {
    let mut event = Map::new();
    let mut put = |key: &str, value: Value| drop(event.insert(key.into(), value));
    put("id", id.as_str().into());
    put("time", time_value(stamp.end, form.time));
    if form.intervals {
        put("start", time_value(stamp.start, form.time));
    }
    if !kind.is_empty() {
        put("kind", kind.as_str().into());
    }
    match location {
        Location::Missing => {}
        Location::Point(point) => {
            let keys = if form.place == PlaceForm::Degrees { ["lon", "lat"] } else { ["x", "y"] };
            keys.into_iter().zip([point.x, point.y]).for_each(|(key, it)| put(key, it.into()));
        }
        Location::Cells(cells) => {
            put("cells", cells.iter().map(|it| vec![it.row, it.column]).collect())
        }
    }
    for (measure, value) in Measure::ALL.into_iter().zip(measures) {
        value.into_iter().for_each(|it| put(measure.name(), it.into()));
    }
    let fields = fields
        .into_iter()
        .filter(|it| !["id", "time", "kind"].contains(&it.0.as_str()))
        .map(|(name, text)| (name.into(), Value::from(text.as_str())));
    put("fields", Map::from_iter(fields).into());
    event
}

/// For each of the owner's cursors, the body of `/v1/matches/{cursor}/events`. It blocks.
pub fn evidence(app: &App, owner: u64, cursors: &[u64]) -> Answer<Vec<String>> {
    let mut bodies = vec![text(Evidence::default()); cursors.len()];
    let mut by_stream: BTreeMap<String, (Vec<usize>, Vec<Occasion>)> = BTreeMap::new();
    for (index, &cursor) in cursors.iter().enumerate() {
        match app.store.source_of_match(owner, cursor)? {
            None => return Err(Refusal::missing("match", &cursor.to_string())),
            Some(Source::Edge(body)) => body.into_iter().for_each(|it| bodies[index] = it),
            Some(Source::Log(stream, occasion)) => {
                let (indexes, occasions) = by_stream.entry(stream).or_default();
                indexes.push(index);
                occasions.push(occasion);
            }
        }
    }
    for (name, (indexes, occasions)) in by_stream {
        let Some((number, form)) = app.stream(&name).and_then(|it| Some((it.number, it.form()?)))
        else {
            continue;
        };
        let found = live::evidence(&app.folder.stream(number)?, &occasions)?;
        for (index, live::Evidence { events, left_out, has_gap }) in indexes.into_iter().zip(found)
        {
            let events = events.into_iter().map(|it| spell(it, form)).collect();
            bodies[index] = text(Evidence { events, left_out, has_gap, ..Evidence::default() });
        }
    }
    Ok(bodies)
}
