//! Reads a file of zones: GeoJSON, or a CSV of points or WKT.

use std::path::Path;

use wayside_geo::geometry::{Feature, Features, Geometry, is_wgs_84, parse_wkt, split_srid};
use wayside_model::location::Point;
use wayside_model::suggest::{list, printable, quote};

use super::decimal::any_number;
use super::encoding::{read_whole_bytes, whole_text};
use super::geojson::parse_geojson;
use super::names::{Name, Rank};
use super::options::Role;
use super::table::{Table, parse_table};
use super::{gtfs, v2x};
use crate::ReadError;

/// A record with no shape gives a feature with no geometry, so that positions stay as they are.
pub fn read_zones(path: &Path) -> Result<Features, ReadError> {
    if let Some(features) = gtfs::zones(path)? {
        return Ok(features);
    }
    let (name, bytes) = (path.display().to_string(), read_whole_bytes(path)?);
    if let Some(features) = v2x::zones(&bytes) {
        return features.map_err(|message| ReadError::not_understood(&name, message));
    }
    let text = whole_text(&name, bytes)?;
    let features = match text.trim_start().as_bytes().first() {
        Some(b'{') => parse_geojson(&text),
        Some(b'[') => {
            Err("it is a JSON array, not a GeoJSON object such as a FeatureCollection".into())
        }
        Some(b'<') => Err("it is XML; zones are read from GeoJSON and CSV".into()),
        _ => parse_table(&text).and_then(of_table),
    };
    features.map_err(|message| ReadError::not_understood(&name, message))
}

fn of_table(table: Table) -> Result<Features, String> {
    let names: Vec<Name> = table.header.iter().map(|name| Name::new(name)).collect();
    if let Some(column) = (0..names.len()).find(|&column| holds_wkt(&table, &names[column], column))
    {
        let shape = |row: &[String]| match row[column].as_str() {
            "" => Ok(Vec::new()),
            wkt => parse_wkt(split_srid(wkt).1)
                .map_err(|cause| format!("{} is not WKT: {}", quote(wkt), printable(&cause))),
        };
        let mut found =
            Features { features: features(&table, Some(column), shape)?, ..Features::default() };
        for (feature, row) in found.features.iter_mut().zip(&table.rows) {
            if let (Some(system), _) = split_srid(&row[column]) {
                found.says_degrees |= is_wgs_84(&system);
                feature.declare_system(&system);
            }
        }
        return Ok(found);
    }
    for (roles, says_degrees) in [([Role::Lon, Role::Lat], true), ([Role::X, Role::Y], false)] {
        let (Some(x), Some(y)) = (axis(&table, &names, roles[0])?, axis(&table, &names, roles[1])?)
        else {
            continue;
        };
        let point = |row: &[String]| {
            let [x, y] = [x, y].map(|column| {
                any_number(&row[column], false)
                    .ok_or_else(|| format!("{} is not a number", quote(&row[column])))
            });
            match (x?, y?) {
                (x, y) if x.is_nan() && y.is_nan() => Ok(Vec::new()),
                (x, y) if x.is_nan() || y.is_nan() => {
                    Err("it has only one of its coordinates".into())
                }
                (x, y) => Ok(vec![Geometry::Point(Point { x, y })]),
            }
        };
        return Ok(Features {
            features: features(&table, None, point)?,
            says_degrees,
            warnings: Vec::new(),
        });
    }
    let columns = list(table.header.iter().map(String::as_str));
    Err(format!(
        "zones need a column `wkt`, or `lon` and `lat`, or `x` and `y`; the columns are {columns}"
    ))
}

fn holds_wkt(table: &Table, name: &Name, column: usize) -> bool {
    let first = table.rows.iter().map(|row| &row[column]).find(|cell| !cell.is_empty());
    name.is("wkt")
        || first.is_some_and(|cell| cell.contains('(') && parse_wkt(split_srid(cell).1).is_ok())
}

/// Any prefix will do for degrees, because `stop_lat` is here about the zone itself.
fn axis(table: &Table, names: &[Name], role: Role) -> Result<Option<usize>, String> {
    let mut fits: Vec<_> =
        (0..names.len()).filter_map(|it| Some((names[it].fit(role)?, it))).collect();
    fits.sort_by_key(|(fit, _)| fit.rank.min(Rank::UnknownPrefix));
    let name = |column: &usize| quote(&table.header[*column]);
    match &fits[..] {
        [(best, first), (next, second), ..] if best.rank >= next.rank.min(Rank::UnknownPrefix) => {
            Err(format!(
                "the {role} could be {} or {}; name one of them `{role}`",
                name(first),
                name(second)
            ))
        }
        [(fit, column), ..] => match fit.unit.as_deref().and_then(|unit| role.unit(unit).ok()) {
            Some(unit) if unit.to_base(1.0) != 1.0 => {
                Err(format!("{} must be in metres", name(column)))
            }
            _ => Ok(Some(*column)),
        },
        [] => Ok(None),
    }
}

/// Every column but `left_out` becomes a property.
fn features(
    table: &Table,
    left_out: Option<usize>,
    shape: impl Fn(&[String]) -> Result<Vec<Geometry>, String>,
) -> Result<Vec<Feature>, String> {
    // GTFS calls the id of a stop `stop_id`.
    let named = |name: &str| table.header.iter().position(|it| it.eq_ignore_ascii_case(name));
    let id = named("stop_id").filter(|_| named("id").is_none());
    let feature = |(row, line): (&Vec<String>, &usize)| {
        let geometry = shape(row).map_err(|cause| format!("line {line}: {cause}"))?;
        let columns = (0..row.len()).filter(|&column| Some(column) != left_out);
        let properties = columns.map(|it| (table.header[it].clone(), row[it].clone())).collect();
        Ok(Feature { id: id.map(|column| row[column].clone()), properties, geometry })
    };
    table.rows.iter().zip(&table.lines).map(feature).collect()
}
