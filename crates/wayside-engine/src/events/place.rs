//! Tests and measures of place, for one event.

use smallvec::SmallVec;
use wayside_geo::footprint::Footprint;
use wayside_geo::grid::with_cells;
use wayside_geo::layer::{Hits, Layer};
use wayside_geo::shape::Shape;
use wayside_lang::term::{Place, Probe, Ray};
use wayside_model::location::Point;
use wayside_model::value::ValueRef;
use wayside_model::vectors::Vectors;

use super::frame::Frame;

pub type Zones = SmallVec<[u32; 8]>;

#[derive(Clone, Debug)]
pub struct PlaceReading {
    pub place: Place,
    /// It is about the linked previous event.
    pub is_previous: bool,
    /// The tracker of the agent's last point, if that is needed.
    pub trail: Option<usize>,
    /// The tracker that knows which zones the agent is in. Without one, geometry says.
    pub presence: Option<usize>,
}

impl PlaceReading {
    pub fn read(&self, frame: &Frame<'_>, row: usize, zones: &[u32]) -> ValueRef<'static> {
        let point = if self.is_previous { self.from(frame, row) } else { frame.point(row) };
        match (&self.place, point) {
            (Place::Cells { relation, grid, sets, var }, _) => {
                let sets = var.as_ref().map_or(&sets[..], |(var, _)| {
                    std::slice::from_ref(&sets[zones[*var] as usize])
                });
                let holds = |cells: wayside_geo::cells::Cells<'_>| {
                    sets.iter().any(|set| relation.holds(cells, set.view()))
                };
                ValueRef::truth(with_cells(&frame.location(row), grid.as_ref(), holds))
            }
            (_, None) => ValueRef::Missing,
            (Place::Outline { probe, grid, set, outline }, Some(point)) => {
                let contains = |point| set.view().cells.binary_search(&grid.cell_of(point)).is_ok();
                self.of_shape(*probe, outline.shape(0), contains, frame, row, point)
            }
            (Place::Shapes { probe, layer, var }, Some(point)) => {
                let zone = var.map(|var| zones[var]).or((layer.zones.len() == 1).then_some(0));
                match (zone, self.presence) {
                    (Some(zone), None) => {
                        let shape = layer.shape(zone);
                        self.of_shape(
                            *probe,
                            shape,
                            |point| shape.contains(point),
                            frame,
                            row,
                            point,
                        )
                    }
                    (_, Some(presence)) => {
                        ValueRef::Truth(self.is_visited(*probe, layer, zone, presence, frame, row))
                    }
                    (None, None) if *probe == Probe::Approach => {
                        let approach =
                            self.from(frame, row).and_then(|it| layer.approach(it, point));
                        number(approach.map(|it| it.share))
                    }
                    (None, None) => of_layer(*probe, layer, point),
                }
            }
        }
    }

    fn from(&self, frame: &Frame<'_>, row: usize) -> Option<Point> {
        frame.columns[self.trail?].from[row].known()
    }

    fn of_shape(
        &self,
        probe: Probe,
        shape: &Shape,
        contains: impl Fn(Point) -> bool,
        frame: &Frame<'_>,
        row: usize,
        point: Point,
    ) -> ValueRef<'static> {
        let seen = || frame.columns[self.trail?].seen[row].known();
        ValueRef::Truth(match probe {
            Probe::In => contains(point),
            Probe::Enters => seen().is_some_and(|seen| contains(point) && !contains(seen)),
            Probe::Exits => seen().is_some_and(|seen| contains(seen) && !contains(point)),
            Probe::Crosses => self
                .from(frame, row)
                .is_some_and(|from| shape.is_crossed(from, point, contains(from), contains(point))),
            Probe::Distance => return number(shape.distance(point)),
            Probe::Bearing => return number(shape.bearing(point)),
            Probe::Approach => {
                let approach = self.from(frame, row).and_then(|from| shape.approach(from, point));
                return number(approach.map(|it| it.share));
            }
        })
    }

    fn is_visited(
        &self,
        probe: Probe,
        layer: &Layer,
        zone: Option<u32>,
        presence: usize,
        frame: &Frame<'_>,
        row: usize,
    ) -> bool {
        let visits = &frame.columns[presence].visits;
        if probe != Probe::Crosses {
            return match zone {
                Some(zone) => visits
                    .find(row, zone)
                    .is_some_and(|it| if self.is_previous { it.was_in } else { it.passes(probe) }),
                None => visits.of(row).iter().any(|visit| visit.passes(probe)),
            };
        }
        let Some((from, to)) = self.from(frame, row).zip(frame.point(row)) else { return false };
        let mut near = Zones::from_iter(zone);
        if zone.is_none() {
            layer.near_step(from, to, 0.0, &mut near);
        }
        near.into_iter().any(|zone| {
            let (was_in, is_in) =
                visits.find(row, zone).map_or((false, false), |it| (it.was_in, it.is_in));
            layer.shape(zone).is_crossed(from, to, was_in, is_in)
        })
    }
}

/// For what needs no memory: `in`, `distance` and `bearing`.
fn of_layer(probe: Probe, layer: &Layer, point: Point) -> ValueRef<'static> {
    match probe {
        Probe::Distance => number(layer.nearest(point).map(|(_, metres)| metres)),
        Probe::Bearing => {
            number(layer.nearest(point).and_then(|(zone, _)| layer.shape(zone).bearing(point)))
        }
        _ => ValueRef::Truth(
            !layer.holding(&[point], &[0], &mut Hits::new(Vectors::PORTABLE)).is_empty(),
        ),
    }
}

pub fn read_ray(ray: &Ray, point: Option<Point>, heading: f64, zones: &[u32]) -> ValueRef<'static> {
    let Some(point) = point.filter(|_| !heading.is_nan()) else { return ValueRef::Missing };
    let mut near = Zones::from_iter(ray.var.map(|var| zones[var]));
    if ray.var.is_none() {
        ray.layer.near_step(
            point,
            ray.layer.space.along(point, heading, ray.range),
            0.0,
            &mut near,
        );
    }
    number(
        near.into_iter()
            .filter_map(|zone| ray.layer.shape(zone).distance_along(point, heading, ray.range))
            .reduce(f64::min),
    )
}

/// Of one zone, or else of any.
pub fn read_touch(
    layer: &Layer,
    zone: Option<u32>,
    footprint: Option<Footprint>,
) -> ValueRef<'static> {
    ValueRef::truth(footprint.map(|footprint| {
        let mut near = Zones::from_iter(zone);
        if zone.is_none() {
            layer.near_footprint(&footprint, &mut near);
        }
        near.into_iter().any(|zone| footprint.touches(layer.shape(zone)))
    }))
}

fn number(number: Option<f64>) -> ValueRef<'static> {
    number.map_or(ValueRef::Missing, ValueRef::number)
}
