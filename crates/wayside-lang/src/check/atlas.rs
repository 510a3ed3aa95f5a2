//! The places that a rules file declares, for drawing on a map.

use std::collections::BTreeMap;

use serde::Serialize;
use wayside_geo::cells::CellSet;
use wayside_geo::geometry::Geometry;
use wayside_geo::grid::Grid;
use wayside_geo::layer::Zone;
use wayside_geo::sector::Lanes;
use wayside_model::location::{Cell, Point};

use super::Area;
use super::settings::Settings;

type Position = [f64; 2];

#[derive(Clone, Debug)]
pub struct Atlas {
    pub(super) areas: BTreeMap<String, Area>,
    pub(super) grid: Option<Grid>,
}

/// As `web/src/map/scene.ts` reads it.
#[derive(Serialize)]
pub struct Drawing {
    pub zones: Vec<DrawnZone>,
    pub grid: Option<DrawnGrid>,
    /// How many zones there was no room for.
    pub left_out: usize,
}

#[derive(Default, Serialize)]
pub struct DrawnZone {
    /// Of the region or the layer.
    name: String,
    /// Within a layer.
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<String>,
    buffer: f64,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    points: Vec<Position>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lines: Vec<Vec<Position>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    polygons: Vec<Vec<Vec<Position>>>,
    /// Each stretch's row, and its first and last column.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cells: Vec<[i32; 3]>,
}

#[derive(Serialize)]
pub struct DrawnGrid {
    origin: Position,
    step: Position,
}

impl Atlas {
    /// With zones of at most `room` points and stretches of cells in all.
    pub fn drawing(&self, mut room: usize) -> Drawing {
        let (mut zones, mut left_out) = (Vec::new(), 0);
        let mut add =
            |size: usize, zone: &dyn Fn() -> DrawnZone| match room.checked_sub(size.max(1)) {
                Some(left) => {
                    room = left;
                    zones.push(zone());
                }
                None => left_out += 1,
            };
        for (name, area) in &self.areas {
            match area {
                Area::Cells(set) => add(stretches(set).count(), &|| DrawnZone {
                    name: name.clone(),
                    cells: stretches(set).collect(),
                    ..DrawnZone::default()
                }),
                Area::Region(layer) | Area::Layer(layer) => {
                    layer.zones.iter().for_each(|it| add(it.shape.corners(), &|| drawn(name, it)))
                }
            }
        }
        Drawing { zones, grid: self.grid.map(drawn_grid), left_out }
    }
}

/// The sizes of the sectors, and how far partners are seen, where rules set neither.
pub fn usual_sight() -> (Lanes, f64) {
    let Settings { lanes, range, .. } = Settings::default();
    (lanes, range)
}

fn stretches(set: &CellSet) -> impl Iterator<Item = [i32; 3]> {
    let stretches = set.view().cells.chunk_by(|a, b| a.row == b.row && a.column + 1 == b.column);
    stretches.map(|it| [it[0].row, it[0].column, it[it.len() - 1].column])
}

fn drawn(name: &str, Zone { id, shape, .. }: &Zone) -> DrawnZone {
    let id = Some(id.to_string()).filter(|it| !it.is_empty());
    let mut zone =
        DrawnZone { name: name.into(), id, buffer: shape.buffer(), ..DrawnZone::default() };
    let chain = |points: Vec<Point>| points.iter().map(|it| [it.x, it.y]).collect();
    for part in shape.outline() {
        match part {
            Geometry::Point(point) => zone.points.push([point.x, point.y]),
            Geometry::Line(points) => zone.lines.push(chain(points)),
            Geometry::Polygon(rings) => zone.polygons.push(rings.into_iter().map(chain).collect()),
        }
    }
    zone
}

fn drawn_grid(grid: Grid) -> DrawnGrid {
    // Far apart, so that rounding leaves little in the step.
    const APART: i32 = 1 << 20;
    let [first, far] = [0, APART].map(|it| grid.centre(Cell { row: it, column: it }));
    let step = [far.x - first.x, first.y - far.y].map(|it| it / f64::from(APART));
    DrawnGrid { origin: [first.x - step[0] / 2.0, first.y + step[1] / 2.0], step }
}
