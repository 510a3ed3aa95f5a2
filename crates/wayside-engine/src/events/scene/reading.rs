//! What a rule reads of a partner, and of where that is from the lead at hand.

use wayside_geo::encounter::{Body, Encounter};
use wayside_geo::grid::with_cells;
use wayside_lang::term::Gauge;
use wayside_model::Text;
use wayside_model::location::Location;
use wayside_model::value::ValueRef;

use super::Scene;
use crate::events::frame::Frame;

impl Scene {
    pub fn id(&self, number: u32) -> &Text {
        self.register.id(number)
    }

    pub fn body(&self, number: u32) -> &Body {
        &self.seen[number as usize].body
    }

    pub fn value(&self, number: u32, index: usize) -> ValueRef<'_> {
        self.values[number as usize * self.values_each + index].as_ref()
    }

    pub fn location(&self, number: u32) -> Location {
        let point = || self.body(number).point.known().map_or(Location::Missing, Location::Point);
        self.cells.get(number as usize).cloned().unwrap_or_else(point)
    }

    #[inline]
    pub fn gauge(
        &self,
        gauge: &Gauge,
        number: u32,
        frame: &Frame<'_>,
        row: usize,
    ) -> ValueRef<'static> {
        let seen = &self.seen[number as usize];
        ValueRef::number(
            match (gauge, Encounter::new(self.space, &self.lead, &seen.body, self.now - seen.at)) {
                (Gauge::Cells(relation, grid), _) => {
                    let (ours, theirs, grid) =
                        (frame.location(row), self.location(number), grid.as_ref());
                    return ValueRef::truth(
                        with_cells(&ours, grid, |a| {
                            with_cells(&theirs, grid, |b| relation.holds(a, b))
                        })
                        .flatten(),
                    );
                }
                (_, None) => f64::NAN,
                (Gauge::Distance, Some(it)) => it.distance(),
                (Gauge::Ahead, Some(it)) => it.position().0,
                (Gauge::Aside, Some(it)) => it.position().1,
                (Gauge::Closing, Some(it)) => it.closing(),
                (Gauge::TimeToCollision, Some(it)) => it.time_to_collision().unwrap_or(f64::NAN),
                (Gauge::Sector(lanes), Some(it)) => {
                    let (ahead, aside) = it.position();
                    return lanes.sector(ahead, aside).map_or(ValueRef::Missing, ValueRef::Text);
                }
            },
        )
    }
}
