//! Shapes as they are written down, before they are prepared for use.

use std::str::FromStr;

use wayside_model::location::Point;
use wkt::Wkt;
use wkt::types::{Coord, LineString, Polygon};

/// WKT with more levels of parentheses than this is refused before a parser recurses into it.
const DEEPEST_WKT: i32 = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Geometry {
    Point(Point),
    Line(Vec<Point>),
    /// The outline, then the holes. Rings may be open, and wind either way.
    Polygon(Vec<Vec<Point>>),
}

/// One record of a file of zones.
#[derive(Clone, Debug, Default)]
pub struct Feature {
    pub id: Option<String>,
    pub properties: Vec<(String, String)>,
    pub geometry: Vec<Geometry>,
}

/// A whole file of zones.
#[derive(Clone, Debug, Default)]
pub struct Features {
    pub features: Vec<Feature>,
    /// The file itself says that its coordinates are longitude and latitude.
    pub says_degrees: bool,
}

pub fn parse_wkt(text: &str) -> Result<Vec<Geometry>, String> {
    let mut depth = 0;
    for (index, byte) in text.bytes().enumerate() {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        if depth > DEEPEST_WKT {
            return Err(format!("it has more than {DEEPEST_WKT} levels of parentheses"));
        }
        // The parser would stop here and silently ignore the rest.
        if byte == b')' && depth == 0 && !text[index + 1..].trim().is_empty() {
            return Err("there is more text after the shape".into());
        }
    }
    let text = text.trim();
    let text = text.strip_prefix("SRID=4326;").unwrap_or(text);
    let mut found = Vec::new();
    flatten(&Wkt::from_str(text).map_err(|error| error.to_string())?, &mut found);
    Ok(found)
}

fn flatten(wkt: &Wkt<f64>, found: &mut Vec<Geometry>) {
    let point = |coord: &Coord<f64>| Point { x: coord.x, y: coord.y };
    let chain = |line: &LineString<f64>| line.coords().iter().map(point).collect();
    let area =
        |polygon: &Polygon<f64>| Geometry::Polygon(polygon.rings().iter().map(chain).collect());
    match wkt {
        Wkt::Point(one) => found.extend(one.coord().map(point).map(Geometry::Point)),
        Wkt::MultiPoint(many) => {
            found.extend(
                many.points().iter().filter_map(|one| one.coord().map(point)).map(Geometry::Point),
            );
        }
        Wkt::LineString(one) => found.push(Geometry::Line(chain(one))),
        Wkt::MultiLineString(many) => {
            found.extend(many.line_strings().iter().map(chain).map(Geometry::Line))
        }
        Wkt::Polygon(one) => found.push(area(one)),
        Wkt::MultiPolygon(many) => found.extend(many.polygons().iter().map(area)),
        Wkt::GeometryCollection(many) => {
            many.geometries().iter().for_each(|one| flatten(one, found))
        }
    }
}
