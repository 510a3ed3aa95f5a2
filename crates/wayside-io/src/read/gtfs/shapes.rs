//! The paths that trips follow, as lines.

use std::path::Path;

use wayside_geo::geometry::{Feature, Features, Geometry};
use wayside_model::location::Point;
use wayside_model::sheet::Sheet;
use wayside_model::suggest::quote;

use super::folder::{Folder, numbers, required, rows_by_value};
use crate::ReadError;

pub const SEQUENCE: &str = "shape_pt_sequence";

/// What a shape takes from its trips, where they all agree.
const INHERITED: [&str; 5] =
    ["route_id", "route_short_name", "route_long_name", "route_type", "direction_id"];

pub fn lines(path: &Path, points: &Sheet, feed: Option<Folder>) -> Result<Features, ReadError> {
    let features = shapes(points).and_then(|mut features| {
        if let Some(trips) = feed.map(|feed| feed.trips()).transpose()?.flatten() {
            inherit(&mut features, &trips);
        }
        Ok(Features { features, says_degrees: true, warnings: Vec::new() })
    });
    features.map_err(|message| ReadError::not_understood(&path.display().to_string(), message))
}

fn shapes(points: &Sheet) -> Result<Vec<Feature>, String> {
    let ids = required(points, "it", "shape_id")?;
    let column = |name| numbers(Some(required(points, "it", name)?));
    let (order, lon, lat) = (column(SEQUENCE)?, column("shape_pt_lon")?, column("shape_pt_lat")?);
    let mut features = Vec::new();
    for (id, rows) in ids.values.iter().zip(rows_by_value(ids)) {
        let point = |row| Some((order.at(row)?, Point { x: lon.at(row)?, y: lat.at(row)? }));
        let mut path: Vec<_> =
            rows.into_iter().map(point).collect::<Option<_>>().ok_or_else(|| {
                format!("a point of the shape {} lacks a coordinate or its `{SEQUENCE}`", quote(id))
            })?;
        path.sort_by(|a, b| a.0.total_cmp(&b.0));
        path.dedup_by_key(|it| it.1);
        let geometry = match path[..] {
            [(_, only)] => Geometry::Point(only),
            _ => Geometry::Line(path.into_iter().map(|it| it.1).collect()),
        };
        let properties = vec![("shape_id".into(), id.to_string())];
        features.push(Feature { id: Some(id.to_string()), properties, geometry: vec![geometry] });
    }
    Ok(features)
}

fn inherit(shapes: &mut [Feature], trips: &Sheet) {
    let Some(ids) = trips.column("shape_id") else { return };
    let trips_of: foldhash::HashMap<&str, Vec<u32>> =
        ids.values.iter().map(|id| id.as_str()).zip(rows_by_value(ids)).collect();
    for shape in shapes {
        let rows = shape.id.as_deref().and_then(|id| trips_of.get(id));
        for column in INHERITED.iter().filter_map(|name| trips.column(name)) {
            let mut cells = rows.into_iter().flatten().map(|&row| column.cell(row as usize));
            let shared = cells.next().filter(|first| cells.all(|cell| cell == *first));
            let value = shared.map(ToString::to_string).unwrap_or_default();
            shape.properties.push((column.name.clone(), value));
        }
    }
}
