//! Tests and measures of place, on points and on cells.

use std::sync::Arc;

use wayside_geo::cells::{CellSet, MOST_CELLS, PlaceRelation};
use wayside_geo::grid::Grid;
use wayside_geo::layer::Layer;
use wayside_model::schema::PlaceForm;
use wayside_model::suggest::quote;

use super::rules::Domain;
use super::{Area, Checker};
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::syntax::Node;
use crate::term::{Place, Probe, Ray, Var};

impl Checker<'_> {
    pub(super) fn relate(
        &mut self,
        relation: PlaceRelation,
        object: &Node,
        span: Span,
    ) -> Checked<Place> {
        let (area, var) = self.area(object, span)?;
        let (sets, var) = match area {
            Area::Cells(set) => (Arc::from([set]), None),
            Area::Region(layer) | Area::Layer(layer) => {
                if relation == PlaceRelation::In && self.schema.place.has_points() {
                    return self.probe(Probe::In, object, span);
                }
                (self.cover(&layer, object.span)?, var.map(|var| (var, layer)))
            }
        };
        Ok(Place::Cells { relation, grid: self.grid_for_cells(span)?, sets, var })
    }

    pub(super) fn probe(&mut self, probe: Probe, object: &Node, span: Span) -> Checked<Place> {
        let (area, var) = self.area(object, span)?;
        self.need_points(span)?;
        let layer = match area {
            Area::Region(layer) | Area::Layer(layer) => layer,
            Area::Cells(set) => {
                let grid = self
                    .grid
                    .ok_or_else(|| needs_grid(span, "cells have no size or place here"))?;
                if probe == Probe::Bearing {
                    return Err(no_lines(object.span));
                }
                let outline = self.shape(grid.outline(&set), 0.0, object.span)?;
                return Ok(Place::Outline { probe, grid, set, outline });
            }
        };
        let shapes = || layer.zones.iter().map(|zone| &zone.shape);
        match probe {
            Probe::Bearing if !shapes().any(|shape| shape.has_line()) => {
                return Err(no_lines(object.span));
            }
            Probe::In | Probe::Enters | Probe::Exits if !shapes().any(|shape| shape.has_area()) => {
                let message = "this has only points and lines, so a position is hardly ever in it";
                self.report(
                    Diagnostic::warning(object.span, message).help(
                        "give a layer a `buffer`, or test `distance(...) < 25 m` or `crosses`",
                    ),
                );
            }
            _ => {}
        }
        Ok(Place::Shapes { probe, layer, var })
    }

    /// `ahead` of a zone.
    pub(super) fn ray(&mut self, object: &Node, span: Span) -> Checked<Ray> {
        let range = self.settings.range;
        match self.probe(Probe::Distance, object, span)? {
            Place::Shapes { layer, var, .. } => Ok(Ray { layer, var, range }),
            _ => Err(Diagnostic::error(
                object.span,
                "`ahead` needs a shape or an agent, and these are cells",
            )),
        }
    }

    fn area(&mut self, node: &Node, span: Span) -> Checked<(Area, Option<Var>)> {
        self.need_places(span)?;
        let Some(name) = node.name() else { return Ok((self.region(node)?, None)) };
        if let Some(var) = self.rule.variable(&name.text) {
            return match &self.rule.variables[var].domain {
                Domain::Zones(layer) => Ok((Area::Layer(layer.clone()), Some(var))),
                _ => Err(Diagnostic::error(
                    name.span,
                    format!("{} is an agent, and this needs a place", quote(&name.text)),
                )
                .help(format!("to test how near it is, write `distance({}) < 50 m`", name.text))),
            };
        }
        let area = self.areas.get(&name.text).ok_or_else(|| {
            if self.rule.label(&name.text).is_some() {
                let message = format!("{} is a label, and this needs a place", quote(&name.text));
                return Diagnostic::error(name.span, message)
                    .help(format!("`distance({})` is how far away that step was", name.text));
            }
            let variables =
                self.rule.variables.iter().filter(|it| matches!(it.domain, Domain::Zones(_)));
            let known = self.areas.keys().chain(variables.map(|it| &it.name.text));
            Diagnostic::error(
                name.span,
                format!("no region or layer is named {}", quote(&name.text)),
            )
            .suggest(&name.text, known.map(String::as_str), "the places here are")
        })?;
        Ok((area.clone(), None))
    }

    fn cover(&mut self, layer: &Layer, span: Span) -> Checked<Arc<[Arc<CellSet>]>> {
        if let Some(sets) = self.covers.get(&layer.digest) {
            return Ok(sets.clone());
        }
        let grid = self
            .grid
            .ok_or_else(|| needs_grid(span, "this is a shape, and the test is on cells"))?;
        if layer.margin > 0.0 && self.schema.place == PlaceForm::Cells {
            return Err(Diagnostic::error(
                span,
                "a `margin` needs points, but the input has only cells",
            ));
        }
        let mut budget = MOST_CELLS;
        let sets =
            layer.zones.iter().map(|zone| grid.cover(&zone.shape, &mut budget).map(Arc::new));
        let sets: Arc<[Arc<CellSet>]> = sets.collect::<Option<_>>().ok_or_else(|| {
            Diagnostic::error(span, format!("this spans more than {MOST_CELLS} cells"))
                .help("use larger cells")
        })?;
        if sets.iter().all(|set| set.view().cells.is_empty()) {
            let message = "this holds the centre of no cell, so the test could never be true";
            return Err(Diagnostic::error(span, message).help("use smaller cells"));
        }
        self.covers.insert(layer.digest, sets.clone());
        Ok(sets)
    }

    /// What turns the input's locations into cells, where they are not cells already.
    pub(super) fn grid_for_cells(&self, span: Span) -> Checked<Option<Grid>> {
        self.need_places(span)?;
        if self.grid.is_none() && self.knows_input && self.schema.place.has_points() {
            return Err(needs_grid(span, "this compares cells, but the input has points"));
        }
        Ok(self.grid)
    }

    fn need_places(&self, span: Span) -> Checked<()> {
        match self.schema.place {
            PlaceForm::Nowhere => {
                Err(Diagnostic::error(span, "this needs positions, but the input has none").help(
                    "name its columns with `--column lon=NAME --column lat=NAME`, or `x` and `y`",
                ))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn need_points(&self, span: Span) -> Checked<()> {
        self.need_places(span)?;
        match self.schema.place {
            PlaceForm::Cells => Err(Diagnostic::error(
                span,
                "this needs points, but the input has only cells",
            )
            .help(
                "cells give no distance or motion; test them with `in`, `op`, `eq` or a direction",
            )),
            _ => Ok(()),
        }
    }
}

fn needs_grid(span: Span, why: &str) -> Diagnostic {
    Diagnostic::error(span, why).help("declare the raster, as in `grid 100 m origin (0, 0)`")
}

fn no_lines(span: Span) -> Diagnostic {
    Diagnostic::error(span, "`bearing` is the way that a line runs, and this has no lines")
}
