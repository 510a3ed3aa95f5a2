//! Drops exact repeats, and takes the location from a point that no agent could have reached.

use std::collections::{BTreeMap, BTreeSet};

use wayside_geo::space::Space;
use wayside_lang::program::Program;
use wayside_model::event::Event;
use wayside_model::location::{Location, Point};
use wayside_model::matches::Turn;
use wayside_model::schema::PlaceForm;
use wayside_model::time::{Duration, Time};

use crate::track::Report;

#[derive(Default)]
struct Whereabouts {
    good: Option<(Point, Time)>,
    has_just_jumped: bool,
}

pub fn clean(program: &Program, events: &[Event], max_speed: f64) -> Vec<Report> {
    let mut seen = BTreeSet::new();
    let mut agents: BTreeMap<_, Whereabouts> = BTreeMap::new();
    let mut reports = Vec::new();
    for (event, rank) in events.iter().zip(0..) {
        if !seen.insert((&event.id, event.digest())) {
            continue;
        }
        let time = event.stamp.end;
        let mut report =
            Report { event: event.clone(), turn: Turn { time, rank }, is_match: false };
        if let (PlaceForm::Degrees, Some(point)) = (program.schema.place, event.location.point()) {
            let agent = agents.entry(&event.id).or_default();
            let is_too_far = agent.good.is_some_and(|(good, then)| {
                let reach = max_speed * (time - then).max(Duration::SECOND).seconds();
                time - then <= program.forget && Space::Degrees.distance(good, point) > reach
            });
            // Two jumps in a row mean that the agent really is elsewhere.
            agent.has_just_jumped = is_too_far && !agent.has_just_jumped;
            if agent.has_just_jumped {
                report.event.location = Location::Missing;
            } else {
                agent.good = Some((point, time));
            }
        }
        reports.push(report);
    }
    reports
}
