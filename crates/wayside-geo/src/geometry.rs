//! Shapes as they are written down, before they are prepared for use.

mod projection;
mod rings;
mod text;

use std::collections::BTreeMap;

use wayside_model::location::Point;
use wayside_model::suggest::quote;

pub use self::projection::is_wgs_84;
use self::projection::{Projection, is_not_in_metres};
pub use self::rings::{Flaw, flaws};
pub use self::text::{parse_wkt, split_srid};
use crate::space::Space;

/// The property that holds the name of a feature's coordinate system, until it is settled.
const SYSTEM: &str = "geometry.crs";

const CONVERT: &str = "convert the file first, as with `ogr2ogr -t_srs EPSG:4326`";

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
    /// What its reader left out or assumed.
    pub warnings: Vec<String>,
}

impl Geometry {
    fn could_be_degrees(&self) -> bool {
        let fits = |point: &Point| point.x.abs() <= 360.0 && point.y.abs() <= 90.000_001;
        match self {
            Geometry::Point(point) => fits(point),
            Geometry::Line(points) => points.iter().all(fits),
            Geometry::Polygon(rings) => rings.iter().flatten().all(fits),
        }
    }
}

impl Feature {
    /// Notes that its coordinates are in `system`, such as `EPSG:2263`.
    pub fn declare_system(&mut self, system: &str) {
        self.properties.push((SYSTEM.into(), system.into()));
    }
}

impl Features {
    /// Brings features that declare a system into the input's `space`, and gives any warnings.
    ///
    /// An input in metres declares no system, so it is taken to share that of its zones. Without
    /// an input nothing can be settled.
    pub fn settle_systems(&mut self, space: Option<Space>) -> Result<Vec<String>, String> {
        let mut declared: BTreeMap<String, Vec<&mut Geometry>> = BTreeMap::new();
        for Feature { properties, geometry, .. } in &mut self.features {
            if let Some((_, system)) = properties.pop_if(|(name, _)| name == SYSTEM) {
                declared.entry(system).or_default().extend(geometry);
            }
        }
        let mut warnings = Vec::new();
        for (system, shapes) in declared {
            match space {
                Some(Space::Degrees) if !is_wgs_84(&system) => {
                    warnings.extend(to_degrees(&system, shapes)?)
                }
                Some(Space::Metres) if is_not_in_metres(&system) => warnings.push(format!(
                    "its system {} is not in metres, and its coordinates are used as they are",
                    quote(&system)
                )),
                _ => {}
            }
        }
        Ok(warnings)
    }
}

/// Files that were converted to degrees often keep their old declaration, so degrees are believed.
fn to_degrees(system: &str, shapes: Vec<&mut Geometry>) -> Result<Option<String>, String> {
    let (name, could_be_degrees) = (quote(system), shapes.iter().all(|it| it.could_be_degrees()));
    let doubt = match Projection::named(system) {
        Ok(projection) if could_be_degrees && !projection.is_in_degrees() => "is not in degrees",
        Ok(mut projection) => {
            return shapes.into_iter().try_for_each(|it| projection.convert(it)).map(|()| None);
        }
        Err(why) if could_be_degrees => why,
        Err(why) => return Err(format!("its system {name} {why}; {CONVERT}")),
    };
    Ok(Some(format!(
        "its system {name} {doubt}; its coordinates look like longitude and latitude, and are \
         taken as those of WGS 84"
    )))
}
