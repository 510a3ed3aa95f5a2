//! The leaves of an expression about one event, resolved to columns.

use std::sync::Arc;

use wayside_geo::layer::Layer;
use wayside_lang::expr::Expr;
use wayside_lang::term::{Gauge, Property, Ray, Var};
use wayside_model::location::Location;
use wayside_model::schema::Measure;
use wayside_model::value::ValueRef;

use super::frame::{Frame, Numbers};
use super::place::{PlaceReading, read_ray, read_touch};

#[derive(Clone, Debug)]
pub enum Reading {
    Id,
    Kind,
    Start,
    End,
    X,
    Y,
    Located,
    /// Length or width.
    Size(Measure),
    Number(Numbers),
    /// With this trail.
    Moved(usize),
    Field(usize),
    /// From this tracker.
    Lagged(usize),
    /// A zone's id, or else one of its properties.
    ZoneId(Var, Arc<Layer>),
    Property(Property),
    Place(PlaceReading),
    /// With the column of headings.
    Ray(Ray, Numbers),
    /// Of the partner that this variable took, in this scene.
    Partner(Var, usize, OfPartner),
    /// No value: a step captures the point with it, for its run to measure from.
    Spread,
    /// With the column of headings.
    Touches(Arc<Layer>, Option<Var>, Numbers),
    /// One of the stream's, for the zone that the variable took.
    Headcount(usize, Option<Var>),
}

#[derive(Clone, Debug)]
pub enum OfPartner {
    Id,
    Speed,
    Heading,
    /// One of the watch's.
    Value(usize),
    Gauge(Gauge),
    /// Whether it is in the zone that this variable took.
    In(Var, Arc<Layer>),
}

impl Reading {
    /// `zones` has the number of the zone or partner that each variable took.
    #[inline]
    pub fn read<'a>(&'a self, frame: &Frame<'a>, row: usize, zones: &[u32]) -> ValueRef<'a> {
        let (batch, index) = (frame.block.batch, frame.block.offset + row);
        match self {
            Reading::Spread => ValueRef::Missing,
            Reading::Id => ValueRef::text(batch.id(index)),
            Reading::Kind => ValueRef::text(batch.kind(index)),
            Reading::Start => ValueRef::Number(batch.stamp(index).start.0 as f64),
            Reading::End => ValueRef::Number(batch.ends[index].0 as f64),
            Reading::X => {
                frame.point(row).map_or(ValueRef::Missing, |point| ValueRef::number(point.x))
            }
            Reading::Y => {
                frame.point(row).map_or(ValueRef::Missing, |point| ValueRef::number(point.y))
            }
            Reading::Located => {
                ValueRef::truth((frame.location(row) != Location::Missing).then_some(true))
            }
            Reading::Size(measure) => ValueRef::number(frame.size(row, *measure)),
            Reading::Number(numbers) => ValueRef::number(frame.numbers(*numbers)[row]),
            Reading::Moved(trail) => {
                let step = frame.columns[*trail].from[row].known().zip(frame.point(row));
                step.map_or(ValueRef::Missing, |(from, to)| {
                    ValueRef::number(frame.space.distance(from, to))
                })
            }
            Reading::Field(field) => ValueRef::text(batch.str(batch.fields[*field][index])),
            Reading::Lagged(tracker) => frame.columns[*tracker].values[row].as_ref(),
            Reading::ZoneId(var, layer) => ValueRef::text(&layer.zones[zones[*var] as usize].id),
            Reading::Property(Property { var, layer, index }) => {
                ValueRef::text(&layer.zones[zones[*var] as usize].properties[*index])
            }
            Reading::Place(place) => place.read(frame, row, zones),
            Reading::Ray(ray, headings) => {
                read_ray(ray, frame.point(row), frame.numbers(*headings)[row], zones)
            }
            Reading::Touches(layer, var, headings) => {
                read_touch(layer, var.map(|var| zones[var]), frame.footprint(row, *headings))
            }
            Reading::Headcount(index, var) => {
                let zone = var.map_or(0, |var| zones[var]);
                ValueRef::Number(frame.totals[*index].at(zone, frame.block.ats[row]) as f64)
            }
            Reading::Partner(var, scene, what) => {
                let (scene, number) = (&frame.scenes[*scene], zones[*var]);
                match what {
                    OfPartner::Id => ValueRef::text(scene.id(number)),
                    OfPartner::Speed => ValueRef::number(scene.body(number).speed),
                    OfPartner::Heading => ValueRef::number(scene.body(number).heading()),
                    OfPartner::Value(index) => scene.value(number, *index),
                    OfPartner::Gauge(gauge) => scene.gauge(gauge, number, frame, row),
                    OfPartner::In(zone, layer) => ValueRef::truth(
                        scene
                            .body(number)
                            .point
                            .known()
                            .map(|it| layer.shape(zones[*zone]).contains(it)),
                    ),
                }
            }
        }
    }
}

#[inline]
pub fn evaluate<'a>(
    expr: &'a Expr<Reading>,
    frame: &Frame<'a>,
    row: usize,
    zones: &[u32],
) -> ValueRef<'a> {
    expr.evaluate(&|reading| reading.read(frame, row, zones))
}
