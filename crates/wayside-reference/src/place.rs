//! Tests and measures of place, tried on one zone after another.

use wayside_geo::approach::Approach;
use wayside_geo::cells::CellSet;
use wayside_geo::footprint::Footprint;
use wayside_geo::grid::{Grid, with_cells};
use wayside_geo::layer::{Layer, Zone};
use wayside_geo::shape::Shape;
use wayside_lang::term::{Place, Probe, Ray, Var};
use wayside_model::location::Point;
use wayside_model::matches::Binding;
use wayside_model::schema::Measure;
use wayside_model::value::{Value, ValueRef};

use crate::motion;
use crate::track::Sighting;

/// `None` when it is unknown.
pub fn read(place: &Place, now: Sighting, binding: &Binding) -> Option<Value> {
    match place {
        Place::Shapes { probe, layer, var } => {
            let area = |zone: usize| Area {
                shape: &layer.zones[zone].shape,
                inside: Inside::Shape { margin: layer.margin },
            };
            let areas = match var {
                Some(var) => vec![area(zone_of(layer, *var, binding)?)],
                None => (0..layer.zones.len()).map(area).collect(),
            };
            probe_areas(*probe, &areas, now)
        }
        Place::Outline { probe, grid, set, outline } => {
            let area = Area { shape: outline.shape(0), inside: Inside::Cells(grid, set) };
            probe_areas(*probe, &[area], now)
        }
        Place::Cells { relation, grid, sets, var } => {
            let sets = match var {
                Some((var, layer)) => std::slice::from_ref(&sets[zone_of(layer, *var, binding)?]),
                None => sets,
            };
            with_cells(&now.event().location, grid.as_ref(), |cells| {
                Value::Truth(sets.iter().any(|set| relation.holds(cells, set.view())))
            })
        }
    }
}

/// The metres along the heading to the first zone that is met.
pub fn ahead(ray: &Ray, now: Sighting, binding: &Binding) -> Option<f64> {
    let (point, heading) = (now.point()?, motion::measure(now, Measure::Heading)?);
    zones_meant(&ray.layer, ray.var, binding)?
        .iter()
        .filter_map(|it| it.shape.distance_along(point, heading, ray.range))
        .reduce(f64::min)
}

pub fn touches(layer: &Layer, var: Option<Var>, now: Sighting, binding: &Binding) -> Option<bool> {
    let footprint = Footprint {
        centre: now.point()?,
        heading: motion::measure(now, Measure::Heading)?,
        length: motion::measure(now, Measure::Length)?,
        width: motion::measure(now, Measure::Width)?,
    };
    Some(zones_meant(layer, var, binding)?.iter().any(|zone| footprint.touches(&zone.shape)))
}

/// The variable's zone, or else all.
fn zones_meant<'a>(layer: &'a Layer, var: Option<Var>, binding: &Binding) -> Option<&'a [Zone]> {
    Some(match var {
        Some(var) => std::slice::from_ref(&layer.zones[zone_of(layer, var, binding)?]),
        None => &layer.zones,
    })
}

/// The position in `layer` of the zone that `var` took.
pub fn zone_of(layer: &Layer, var: Var, binding: &Binding) -> Option<usize> {
    layer.zones.iter().position(|zone| Some(&zone.id) == binding[var].as_ref())
}

fn probe_areas(probe: Probe, areas: &[Area], now: Sighting) -> Option<Value> {
    let point = now.point()?;
    let any = |test: &dyn Fn(&Area) -> bool| Some(Value::Truth(areas.iter().any(test)));
    let number = |number: f64| Some(ValueRef::number(number).to_value());
    match probe {
        Probe::In => any(&|area| area.holds(now)),
        Probe::Enters => any(&|area| area.held_before(now) == Some(false) && area.holds(now)),
        Probe::Exits => any(&|area| area.held_before(now) == Some(true) && !area.holds(now)),
        Probe::Crosses => any(&|area| area.is_crossed(now, point)),
        Probe::Distance => number(nearest(areas, point)?.1),
        Probe::Bearing => number(nearest(areas, point)?.0.bearing(point)?),
        Probe::Approach => {
            let from = now.linked_previous()?.point()?;
            let all = areas.iter().filter_map(|area| area.shape.approach(from, point));
            number(all.reduce(Approach::best)?.share)
        }
    }
}

/// The first of equals, and its distance.
fn nearest<'a>(areas: &[Area<'a>], point: Point) -> Option<(&'a Shape, f64)> {
    let measured = areas.iter().filter_map(|area| Some((area.shape, area.shape.distance(point)?)));
    measured.min_by(|a, b| a.1.total_cmp(&b.1))
}

struct Area<'a> {
    shape: &'a Shape,
    inside: Inside<'a>,
}

/// What says whether a point is in an area.
enum Inside<'a> {
    Shape { margin: f64 },
    Cells(&'a Grid, &'a CellSet),
}

impl Area<'_> {
    fn holds(&self, now: Sighting) -> bool {
        let Some(point) = now.point() else { return false };
        match self.inside {
            Inside::Cells(grid, set) => set.view().cells.contains(&grid.cell_of(point)),
            Inside::Shape { margin } => {
                self.shape.contains(point)
                    || (self.shape.is_within(point, margin) && self.held_before(now) == Some(true))
            }
        }
    }

    /// `None` at a first sighting.
    fn held_before(&self, now: Sighting) -> Option<bool> {
        now.last_located().map(|before| self.holds(before))
    }

    fn is_crossed(&self, now: Sighting, to: Point) -> bool {
        let Some(before) = now.linked_previous() else { return false };
        let crossed = |from| self.shape.is_crossed(from, to, self.holds(before), self.holds(now));
        before.point().is_some_and(crossed)
    }
}
