//! Other agents as a lead sees them: which can be partners, and what is read from them.

use wayside_geo::encounter::{Body, Encounter};
use wayside_geo::grid::with_cells;
use wayside_lang::program::{Partners, Sight, freshness};
use wayside_lang::term::{Counted, Gauge, Var};
use wayside_model::Text;
use wayside_model::location::Point;
use wayside_model::matches::Binding;
use wayside_model::schema::Measure;
use wayside_model::value::{Value, ValueRef};

use crate::found::Found;
use crate::motion;
use crate::track::{Report, Sighting};
use crate::value::Scope;

/// The last event of the agent that `var` took, up to and including the lead's instant.
pub fn last_seen<'a>(lead: Sighting<'a>, var: Var, binding: &Binding) -> Option<Sighting<'a>> {
    latest(lead.partners.get(&var)?.of(binding[var].as_ref()?)?, lead)
}

/// The agents of the lead's source, itself too, whose latest event is recent and counts.
pub fn headcount(counted: &Counted, zone: Option<Text>, lead: Sighting) -> usize {
    let counts = |other: &Sighting| {
        let found = Found::of_event(0, *other, Binding::from_elem(zone.clone(), 1));
        lead.time() - other.time() <= lead.max_gap
            && Scope::of_match(&found).at(*other).holds(&counted.condition)
    };
    lead.peers.iter().filter_map(|(_, track)| latest(track, lead)).filter(counts).count()
}

fn latest<'a>(track: &'a [Report], lead: Sighting<'a>) -> Option<Sighting<'a>> {
    let index = track.iter().rposition(|report| report.turn.time <= lead.time())?;
    Some(Sighting { track, index, ..lead })
}

/// Whether the agent that `var` took can be a partner at the trial's event.
pub fn is_in_sight(trial: &Found, var: Var, partners: &Partners) -> bool {
    let lead = trial.event();
    let Some(other) = last_seen(lead, var, &trial.binding) else { return false };
    let finds = |sight: &Sight| match sight {
        Sight::Id(id) => {
            let id = Scope::of_match(trial).at(lead).value(id);
            id.as_ref().to_text() == trial.binding[var]
        }
        Sight::Within(metres) => gauge(Gauge::Distance, lead, other)
            .is_some_and(|distance| distance.as_ref().as_number() <= *metres),
        Sight::Cells(relation, grid) => {
            gauge(Gauge::Cells(*relation, *grid), lead, other) == Some(Value::Truth(true))
        }
        Sight::Every => true,
    };
    other.event().id != lead.event().id
        && lead.time() - other.time() <= freshness(partners.fresh, other.silence(), lead.max_gap)
        && partners.sights.iter().any(finds)
}

/// `None` when it is unknown.
pub fn gauge(gauge: Gauge, lead: Sighting, other: Sighting) -> Option<Value> {
    let (ours, theirs) = (body(lead), body(other));
    let encounter = Encounter::new(lead.space, &ours, &theirs, lead.time() - other.time());
    let value = match gauge {
        Gauge::Distance => ValueRef::number(encounter?.distance()),
        Gauge::Ahead => ValueRef::number(encounter?.position().0),
        Gauge::Aside => ValueRef::number(encounter?.position().1),
        Gauge::Closing => ValueRef::number(encounter?.closing()),
        Gauge::TimeToCollision => ValueRef::number(encounter?.time_to_collision()?),
        Gauge::Sector(lanes) => {
            let (ahead, aside) = encounter?.position();
            ValueRef::Text(lanes.sector(ahead, aside)?)
        }
        Gauge::Cells(relation, grid) => {
            let (a, b, grid) = (&lead.event().location, &other.event().location, grid.as_ref());
            let holds = with_cells(a, grid, |a| with_cells(b, grid, |b| relation.holds(a, b)));
            ValueRef::Truth(holds??)
        }
    };
    Some(value.to_value())
}

fn body(now: Sighting) -> Body {
    let measure = |it| motion::measure(now, it).unwrap_or(f64::NAN);
    let size = (measure(Measure::Length), measure(Measure::Width));
    let point = now.point().unwrap_or(Point::NONE);
    Body::new(point, measure(Measure::Speed), measure(Measure::Heading), size)
}
