//! A vehicle's 14 sectors and its neighbours, measured by the code that rules use.

use axum::Json;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use wayside_geo::encounter::{Body, Encounter, FARTHEST_CARRY, LONGEST_CARRY};
use wayside_geo::sector::Lanes;
use wayside_geo::space::Space;
use wayside_lang::atlas::usual_sight;
use wayside_lang::program::freshness;
use wayside_model::event::Event;
use wayside_model::location::Location;
use wayside_model::schema::usual_size;
use wayside_model::time::Duration;

use crate::refusal::{Answer, Refusal};
use crate::routes::caller::Caller;
use crate::store::Role;
use crate::times::Period;

const MOST_NEIGHBOURS: usize = 200;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Lead {
    /// The vehicle's id.
    agent: String,
    /// How far in time another's latest event may be from this one's: `2 s` by default.
    #[param(value_type = Option<String>)]
    fresh: Option<Period>,
}

/// A rectangle that is wholly in one sector, by its least and most metres ahead and to the left.
#[derive(Serialize, ToSchema)]
pub struct SectorPart {
    sector: &'static str,
    ahead: [f64; 2],
    aside: [f64; 2],
}

/// The measures are those of the functions of these names, and are null where those are missing.
#[derive(Serialize, ToSchema)]
pub struct Neighbour {
    id: String,
    distance: f64,
    ahead: Option<f64>,
    aside: Option<f64>,
    closing: Option<f64>,
    ttc: Option<f64>,
    sector: Option<&'static str>,
}

#[derive(Serialize, ToSchema)]
pub struct Neighbours {
    sectors: Vec<SectorPart>,
    /// The nearest 200 within 300 m, nearest first.
    neighbours: Vec<Neighbour>,
}

fn sectors(lanes: Lanes, range: f64) -> Vec<SectorPart> {
    let Lanes { width, alongside, near } = lanes;
    let along = [-range, -near, -alongside, 0.0, alongside, near, range];
    let across = [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5].map(|it| it * width);
    let part = |a: &[f64], b: &[f64]| {
        let sector = lanes.sector(a[0].midpoint(a[1]), b[0].midpoint(b[1]))?;
        Some(SectorPart { sector, ahead: [a[0], a[1]], aside: [b[0], b[1]] })
    };
    along.windows(2).flat_map(|a| across.windows(2).filter_map(move |b| part(a, b))).collect()
}

fn body(event: &Event) -> Option<Body> {
    let Location::Point(point) = event.location else { return None };
    let ([speed, heading, _, length, width], usual) = (event.measures, usual_size(&event.kind));
    let size = (length.unwrap_or(usual.0), width.unwrap_or(usual.1));
    Some(Body::new(point, speed.unwrap_or(f64::NAN), heading.unwrap_or(f64::NAN), size))
}

/// Whichever of the two reported earlier is carried forward to the other's time.
fn neighbour(space: Space, lanes: Lanes, lead: &Event, other: &Event) -> Option<Neighbour> {
    let (mut ours, theirs) = (body(lead)?, body(other)?);
    let lag = (other.stamp.end - lead.stamp.end).min(LONGEST_CARRY);
    if lag > Duration::ZERO && ours.carry_speed() != 0.0 {
        let metres = (ours.speed * lag.seconds()).clamp(-FARTHEST_CARRY, FARTHEST_CARRY);
        ours.point = space.along(ours.point, ours.heading(), metres);
    }
    let seen = Encounter::new(space, &ours, &theirs, lead.stamp.end - other.stamp.end)?;
    let ((ahead, aside), known) = (seen.position(), |it: f64| it.is_finite().then_some(it));
    Some(Neighbour {
        id: other.id.to_string(),
        distance: seen.distance(),
        ahead: known(ahead),
        aside: known(aside),
        closing: known(seen.closing()),
        ttc: seen.time_to_collision().and_then(known),
        sector: lanes.sector(ahead, aside),
    })
}

/// A vehicle's sectors, and how the others lie in them, by their latest events; needs `subscribe`
#[utoipa::path(get, path = "/v1/streams/{stream}/neighbours", params(Lead), responses(
    (status = 200, description = "With the default sizes of the sectors", body = Neighbours),
))]
pub async fn neighbours(
    caller: Caller,
    Path(name): Path<String>,
    Query(Lead { agent, fresh }): Query<Lead>,
) -> Answer<Json<Neighbours>> {
    let stream = caller.stream(&name, Role::Subscribe)?;
    // One at a time, so that a reader cannot take the senders' places.
    let _turn = caller.account.turns.lock().await;
    let events = stream.vehicles(stream.place(caller.user.number).await?).await?;
    let measure = caller.run(move |_| {
        let lead = events.iter().find(|it| it.id.as_str() == agent);
        let lead = lead.ok_or_else(|| Refusal::missing("vehicle", &agent))?;
        let place = stream.form().map(|it| it.place).filter(|it| it.has_points());
        let space =
            Space::of(place.ok_or(Refusal::conflict("the stream's events have no points"))?);
        let fresh = freshness(fresh.map(|it| it.0), None, Duration::ZERO);
        let (lanes, range) = usual_sight();
        let is_fresh = |it: &&Event| (it.stamp.end - lead.stamp.end).0.abs() <= fresh.0;
        let others = events.iter().filter(|it| it.id != lead.id).filter(is_fresh);
        let measured = others.filter_map(|it| neighbour(space, lanes, lead, it));
        let mut neighbours = Vec::from_iter(measured.filter(|it| it.distance <= range));
        neighbours.sort_by(|a, b| a.distance.total_cmp(&b.distance).then_with(|| a.id.cmp(&b.id)));
        neighbours.truncate(MOST_NEIGHBOURS);
        Ok(Json(Neighbours { sectors: sectors(lanes, range), neighbours }))
    });
    measure.await
}
