//! Makes tokens of an event that passed a step's guard: one for each choice of zones and partners.

use std::sync::Arc;

use smallvec::SmallVec;
use wayside_geo::grid::Grid;
use wayside_geo::layer::Layer;
use wayside_lang::expr::Expr;
use wayside_lang::term::{Fold, Probe, Var};
use wayside_model::location::Location;
use wayside_model::matches::Binding;
use wayside_model::value::ValueRef;

use super::frame::{Frame, Numbers};
use super::place::Zones;
use super::reading::{Reading, evaluate};
use super::sight::Partners;
use crate::mask;
use crate::meter::Meter;
use crate::places::Ending;
use crate::tally::Tally;
use crate::token::{Signal, Token};

/// One step, as its stream runs it.
pub struct Site {
    pub transition: usize,
    pub guard: Option<usize>,
    pub lead: Var,
    pub variables: usize,
    pub ties: Vec<Tie>,
    pub apart: Vec<(Var, Var)>,
    pub condition: Option<Expr<Reading>>,
    pub captures: Vec<Capture>,
    /// The run transitions that take its tokens.
    pub runs: Vec<usize>,
    /// The short chains of its stage that take its events, and as which step.
    pub chains: Vec<(usize, usize)>,
    pub outlet: Outlet,
    /// What it costs to try its condition, and to make a token.
    pub trial_steps: usize,
    pub token_steps: usize,
}

/// Where a step's tokens go, besides its runs and short chains.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outlet {
    None,
    Place,
    /// Only the end of a rule takes them, so they are its matches at once.
    Rule(Ending),
    /// Only probes that are counted take them, so none is kept.
    Count,
}

pub struct Capture {
    pub slot: usize,
    pub fold: Fold,
    pub may_repeat: bool,
    pub value: Expr<Reading>,
}

pub struct Tie {
    pub var: Var,
    pub among: Among,
}

pub enum Among {
    Zones(Arc<Layer>, Vec<Way>),
    Partners(Partners),
}

/// Finds at least the zones for which one branch of the condition can hold.
pub enum Way {
    /// With this presence tracker.
    Visit(usize, Probe),
    /// With this trail.
    Crossing(usize),
    Cell(Grid),
    Near(Expr<Reading>),
    Id(Expr<Reading>),
    Every,
    /// With the column of headings.
    Ahead(f64, Numbers),
    Touch(Numbers),
}

impl Site {
    /// Takes out the rows that the presence trackers already know to have no zone for a tie.
    pub fn keep_tied(&self, frame: &Frame<'_>, rows: &mut [u64]) {
        for tie in &self.ties {
            if let Among::Zones(_, ways) = &tie.among
                && let [Way::Visit(presence, probe)] = ways[..]
            {
                mask::intersect(rows, frame.columns[presence].visits.mask(probe));
            }
        }
    }

    #[inline]
    pub fn bind(
        &self,
        frame: &Frame<'_>,
        row: usize,
        meter: &mut Meter,
        made: &mut impl FnMut(Token),
    ) {
        if self.ties.is_empty() && self.condition.is_none() {
            if meter.spend(self.transition, self.token_steps) {
                made(self.token(frame, row, &[]));
            }
            return;
        }
        if !meter.spend(self.transition, self.trial_steps) {
            return;
        }
        let mut zones: SmallVec<[u32; 8]> = SmallVec::from_buf([0; 8]);
        zones.resize(self.variables.max(8), 0);
        meter.begin_event();
        self.tie(0, frame, row, &mut zones, meter, made);
    }

    fn tie(
        &self,
        index: usize,
        frame: &Frame<'_>,
        row: usize,
        zones: &mut [u32],
        meter: &mut Meter,
        made: &mut impl FnMut(Token),
    ) {
        let Some(tie) = self.ties.get(index) else {
            let are_apart = self.apart.iter().all(|&(a, b)| zones[a] != zones[b]);
            if are_apart
                && self
                    .condition
                    .as_ref()
                    .is_none_or(|it| evaluate(it, frame, row, zones).is_true())
                && meter.spend_on_event(self.transition, self.token_steps)
            {
                made(self.token(frame, row, zones));
            }
            return;
        };
        let mut found = Zones::new();
        match &tie.among {
            Among::Zones(layer, ways) => {
                ways.iter().for_each(|way| way.find(layer, frame, row, zones, &mut found))
            }
            Among::Partners(partners) => partners.find(frame, row, zones, &mut found),
        }
        if found.len() > 1 {
            found.sort_unstable();
            found.dedup();
        }
        for &zone in &found {
            if !meter.spend_on_event(self.transition, 2 + self.trial_steps) {
                return;
            }
            zones[tie.var] = zone;
            self.tie(index + 1, frame, row, zones, meter, made);
        }
    }

    #[inline]
    fn token(&self, frame: &Frame<'_>, row: usize, zones: &[u32]) -> Token {
        let (batch, index, last) =
            (frame.block.batch, frame.block.offset + row, frame.block.turn(row));
        let mut binding = Binding::new();
        (0..self.variables)
            .for_each(|var| binding.push((var == self.lead).then(|| batch.id(index).into())));
        for tie in &self.ties {
            binding[tie.var] = Some(match &tie.among {
                Among::Zones(layer, _) => layer.zones[zones[tie.var] as usize].id.clone(),
                Among::Partners(partners) => {
                    frame.scenes[partners.scene].id(zones[tie.var]).clone()
                }
            });
        }
        let mut slots =
            Vec::with_capacity(self.captures.last().map_or(0, |capture| capture.slot + 1));
        for Capture { slot, fold, may_repeat, value } in &self.captures {
            slots.resize(*slot, Tally::Empty);
            slots.push(match value {
                Expr::Leaf(Reading::Spread) => {
                    frame.point(row).map_or(Tally::Empty, |it| Tally::Spread(frame.space, it, 0.0))
                }
                _ => Tally::of(*fold, last, evaluate(value, frame, row, zones), *may_repeat),
            });
        }
        Token {
            signal: Signal::Match,
            stamp: batch.stamp(index),
            at: last.time,
            last,
            digest: frame.digest(row),
            binding,
            location: frame.location(row),
            slots,
            parts: Box::default(),
        }
    }
}

impl Way {
    pub fn find(
        &self,
        layer: &Layer,
        frame: &Frame<'_>,
        row: usize,
        zones: &[u32],
        found: &mut Zones,
    ) {
        match self {
            Way::Visit(presence, probe) => {
                let visits = frame.columns[*presence].visits.of(row);
                found.extend(
                    visits.iter().filter(|visit| visit.passes(*probe)).map(|visit| visit.zone),
                );
            }
            Way::Crossing(trail) => {
                if let Some((from, to)) =
                    frame.columns[*trail].from[row].known().zip(frame.point(row))
                {
                    layer.near_step(from, to, 0.0, found);
                }
            }
            Way::Cell(grid) => {
                if let Location::Cells(cells) = frame.location(row) {
                    layer.near_step(grid.centre(cells[0]), grid.centre(cells[0]), 0.0, found);
                }
            }
            Way::Near(reach) => {
                if let (ValueRef::Number(metres), Some(point)) =
                    (evaluate(reach, frame, row, zones), frame.point(row))
                {
                    layer.near_step(point, point, metres, found);
                }
            }
            Way::Id(id) => found
                .extend(evaluate(id, frame, row, zones).to_text().and_then(|id| layer.find(&id))),
            Way::Ahead(metres, headings) => {
                let heading = frame.numbers(*headings)[row];
                if let Some(point) = frame.point(row).filter(|_| !heading.is_nan()) {
                    // A little farther, since the distance is rounded.
                    layer.near_step(
                        point,
                        frame.space.along(point, heading, metres + 0.01),
                        0.0,
                        found,
                    );
                }
            }
            Way::Touch(headings) => {
                if let Some(footprint) = frame.footprint(row, *headings) {
                    layer.near_footprint(&footprint, found);
                }
            }
            Way::Every => found.extend(0..layer.zones.len() as u32),
        }
    }
}
