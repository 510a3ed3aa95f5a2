//! Reads zones from GeoJSON (RFC 7946): a collection, a feature, a geometry, or a series of them.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, IgnoredAny, SeqAccess, Visitor};
use serde_json::value::RawValue;
use wayside_geo::geometry::{Feature, Features, Geometry, is_wgs_84};
use wayside_model::location::Point;
use wayside_model::suggest::{printable, quote};

use super::jsonl::{cause, flatten};

/// Any GeoJSON object. Its coordinates wait for its type, which may come after them.
#[derive(Deserialize)]
#[serde(expecting = "a GeoJSON object")]
struct Object<'a> {
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    properties: Option<&'a RawValue>,
    coordinates: Option<&'a RawValue>,
    crs: Option<&'a RawValue>,
    geometry: Option<Box<Object<'a>>>,
    geometries: Option<Vec<Object<'a>>>,
    features: Option<Vec<Object<'a>>>,
}

/// Two numbers, and perhaps a height that is not used.
struct Position(Point);

impl<'de> Deserialize<'de> for Position {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Position, D::Error> {
        struct Numbers;

        impl<'de> Visitor<'de> for Numbers {
            type Value = Position;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a position of two or more numbers")
            }

            fn visit_seq<S: SeqAccess<'de>>(self, mut numbers: S) -> Result<Position, S::Error> {
                let x = numbers.next_element()?.ok_or_else(|| Error::invalid_length(0, &self))?;
                let y = numbers.next_element()?.ok_or_else(|| Error::invalid_length(1, &self))?;
                while numbers.next_element::<IgnoredAny>()?.is_some() {}
                Ok(Position(Point { x, y }))
            }
        }

        deserializer.deserialize_seq(Numbers)
    }
}

pub fn parse_geojson(text: &str) -> Result<Features, String> {
    let mut found = Features::default();
    for object in serde_json::Deserializer::from_str(text).into_iter::<Object>() {
        let mut object = object.map_err(|error| {
            format!(
                "it is not GeoJSON: {} on line {}, column {}",
                cause(&error),
                error.line(),
                error.column()
            )
        })?;
        let shared = object.crs.and_then(system_name);
        // Plain GeoJSON is often drawn in metres, so only a named system counts as saying degrees.
        found.says_degrees |=
            shared.as_ref().is_some_and(|it| it.contains("CRS84") || it.ends_with(":4326"));
        let members = match object.kind.as_str() {
            "FeatureCollection" => {
                object.features.take().ok_or("its FeatureCollection has no `features`")?
            }
            _ => vec![object],
        };
        for member in &members {
            let position = found.features.len() + 1;
            let read = feature(member, shared.as_deref());
            found.features.push(read.map_err(|cause| format!("feature {position}: {cause}"))?);
        }
    }
    Ok(found)
}

/// The name in a `crs` member, which GeoJSON had before RFC 7946. In a form that is not known it
/// is the member's own text, for a message to show.
fn system_name(crs: &RawValue) -> Option<String> {
    if let Ok(name) = serde_json::from_str::<String>(crs.get()) {
        return Some(shortened(&name)).filter(|it| !it.is_empty());
    }
    let (mut name, mut is_empty) = (None, true);
    let read = flatten(crs.get(), &mut String::new(), &mut |path, value| {
        is_empty &= value.is_empty();
        let key = path.strip_prefix("properties.").unwrap_or(path);
        if matches!(key, "name" | "code" | "href" | "urn" | "wkid" | "init") && !value.is_empty() {
            name.get_or_insert(shortened(&value));
        }
    });
    name.or_else(|| (read.is_err() || !is_empty).then(|| shortened(crs.get())))
}

/// Every feature keeps a copy, and no known name is this long.
fn shortened(name: &str) -> String {
    name.trim().chars().take(120).collect()
}

/// The system of each geometry in `object`: its own, or else that of the nearest object around it.
fn add_systems(object: &Object, outer: Option<&str>, systems: &mut Vec<Option<String>>) {
    let own = object.crs.and_then(system_name);
    let system = own.as_deref().or(outer);
    for inner in object.geometry.as_deref().into_iter().chain(object.geometries.iter().flatten()) {
        add_systems(inner, system, systems);
    }
    if object.coordinates.is_some() {
        systems.push(system.map(String::from));
    }
}

fn feature(object: &Object, shared_system: Option<&str>) -> Result<Feature, String> {
    let mut feature = Feature::default();
    if let Some(id) = object.id {
        feature.id = Some(serde_json::from_str(id.get()).unwrap_or_else(|_| id.get().into()));
    }
    if let Some(properties) = object.properties.filter(|it| it.get() != "[]") {
        let mut add = |name: &str, value: std::borrow::Cow<str>| {
            feature.properties.push((name.into(), value.into()))
        };
        flatten(properties.get(), &mut String::new(), &mut add)
            .map_err(|error| format!("its properties cannot be read: {}", cause(&error)))?;
    }
    let geometry = if object.kind == "Feature" { object.geometry.as_deref() } else { Some(object) };
    geometry.map_or(Ok(()), |geometry| add_shapes(geometry, &mut feature.geometry))?;
    let mut systems = Vec::new();
    add_systems(object, shared_system, &mut systems);
    systems.dedup_by(|a, b| a == b || [a, b].iter().all(|it| it.as_deref().is_none_or(is_wgs_84)));
    match &systems[..] {
        [Some(system)] => feature.declare_system(system),
        [_, _, ..] => return Err("its geometries are in different coordinate systems".into()),
        _ => {}
    }
    Ok(feature)
}

fn add_shapes(object: &Object, shapes: &mut Vec<Geometry>) -> Result<(), String> {
    fn coordinates<'a, T: Deserialize<'a>>(object: &Object<'a>) -> Result<T, String> {
        let kind = printable(&object.kind);
        let raw = object.coordinates.ok_or_else(|| format!("its {kind} has no `coordinates`"))?;
        serde_json::from_str(raw.get())
            .map_err(|error| format!("the coordinates of its {kind} are wrong: {}", cause(&error)))
    }
    let point = |position: Position| Geometry::Point(position.0);
    let chain = |positions: Vec<Position>| positions.into_iter().map(|it| it.0).collect();
    let line = |positions| Geometry::Line(chain(positions));
    let polygon =
        |rings: Vec<Vec<Position>>| Geometry::Polygon(rings.into_iter().map(chain).collect());
    match object.kind.as_str() {
        "Point" => shapes.push(point(coordinates(object)?)),
        "LineString" => shapes.push(line(coordinates(object)?)),
        "Polygon" => shapes.push(polygon(coordinates(object)?)),
        "MultiPoint" => shapes.extend(coordinates::<Vec<_>>(object)?.into_iter().map(point)),
        "MultiLineString" => shapes.extend(coordinates::<Vec<_>>(object)?.into_iter().map(line)),
        "MultiPolygon" => shapes.extend(coordinates::<Vec<_>>(object)?.into_iter().map(polygon)),
        "GeometryCollection" => {
            let members =
                object.geometries.as_ref().ok_or("its GeometryCollection has no `geometries`")?;
            members.iter().try_for_each(|member| add_shapes(member, shapes))?;
        }
        other => return Err(format!("{} is not a type of GeoJSON geometry", quote(other))),
    }
    Ok(())
}
