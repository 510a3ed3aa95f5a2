//! Regions as they are written: sets of cells, circles and WKT.

use std::sync::Arc;

use wayside_geo::cells::{self, CellSet, MOST_CELLS};
use wayside_geo::geometry::{Geometry, parse_wkt};
use wayside_geo::layer::Layer;
use wayside_geo::shape::Shape;
use wayside_model::location::{Cell, Point};
use wayside_model::unit::Dimension;

use super::{Area, Checker};
use crate::diagnostic::{Checked, Diagnostic, Span};
use crate::syntax::{Form, Node};

impl Checker<'_> {
    pub(super) fn region(&mut self, node: &Node) -> Checked<Area> {
        let Form::Call { name, arguments, .. } = &node.form else { return self.cell_region(node) };
        let (geometry, radius) = match &arguments[..] {
            [centre, radius] if name.is("circle") => {
                (vec![Geometry::Point(self.point(centre)?)], self.length(radius)?)
            }
            [Node { form: Form::Text(text), span }] if name.is("wkt") => {
                let failed = |why| Diagnostic::error(*span, format!("this is not WKT: {why}"));
                (parse_wkt(text).map_err(failed)?, 0.0)
            }
            _ => return self.cell_region(node),
        };
        Ok(Area::Region(self.shape(geometry, radius, node.span)?))
    }

    pub(super) fn shape(
        &self,
        geometry: Vec<Geometry>,
        buffer: f64,
        span: Span,
    ) -> Checked<Arc<Layer>> {
        match Shape::new(geometry, buffer, self.space()) {
            Ok(shape) if shape.is_empty() => Err(Diagnostic::error(span, "this shape is empty")),
            Ok(shape) => Ok(Arc::new(Layer::of_shapes([Arc::new(shape)], self.space()))),
            Err(why) => Err(Diagnostic::error(span, why)),
        }
    }

    fn cell_region(&mut self, node: &Node) -> Checked<Area> {
        let mut found = Vec::new();
        self.gather_cells(node, &mut found)?;
        Ok(Area::Cells(Arc::new(CellSet::new(found))))
    }

    fn gather_cells(&mut self, node: &Node, found: &mut Vec<Cell>) -> Checked<()> {
        let room = MOST_CELLS.saturating_sub(found.len() as u64);
        let too_many =
            || Diagnostic::error(node.span, format!("a region has at most {MOST_CELLS} cells"));
        match &node.form {
            Form::Set(items) => items.iter().try_for_each(|item| self.gather_cells(item, found))?,
            Form::Tuple(_) => found.push(self.cell(node)?),
            Form::Line(ends) => {
                let line = cells::line(self.cell(&ends[0])?, self.cell(&ends[1])?);
                found.extend((line.len() as u64 <= room).then_some(line).ok_or_else(too_many)?);
            }
            Form::Call { name, arguments, .. } if name.is("box") && arguments.len() == 2 => {
                let (count, block) =
                    cells::block(self.cell(&arguments[0])?, self.cell(&arguments[1])?);
                found.extend((count <= room).then_some(block).ok_or_else(too_many)?);
            }
            _ => {
                return Err(Diagnostic::error(node.span, "this is not a region")
                    .help("a shape is `circle((x, y), 200 m)` or `wkt(\"POLYGON(...)\")`")
                    .help("cells are `{(1, 2), (3, 4)..(3, 9)}` or `box((1, 1), (4, 9))`"));
            }
        }
        Ok(())
    }

    pub(super) fn point(&mut self, node: &Node) -> Checked<Point> {
        match &node.form {
            Form::Tuple(pair) if pair.len() == 2 => Ok(Point {
                x: self.constant(&pair[0], Dimension::PLAIN)?,
                y: self.constant(&pair[1], Dimension::PLAIN)?,
            }),
            _ => Err(Diagnostic::error(
                node.span,
                "expected two numbers in parentheses, such as `(3, 4)`",
            )),
        }
    }

    fn cell(&mut self, node: &Node) -> Checked<Cell> {
        let Point { x: row, y: column } = self.point(node)?;
        if [row, column].iter().any(|number| number.fract() != 0.0 || number.abs() > 2e9) {
            return Err(Diagnostic::error(
                node.span,
                "a cell is two whole numbers: its row and its column",
            )
            .help("for a place around a point, write `circle((x, y), 50 m)`"));
        }
        Ok(Cell { row: row as i32, column: column as i32 })
    }
}
