//! Shapes written as WKT.

use std::str::FromStr;

use wayside_model::location::Point;
use wkt::Wkt;
use wkt::types::{Coord, LineString, Polygon};

use super::{Geometry, is_wgs_84};

/// WKT with more levels of parentheses than this is refused before a parser recurses into it.
const DEEPEST_WKT: i32 = 16;

/// The system that EWKT declares by `SRID=2263;`, and the plain WKT. SRID 0 declares none.
pub fn split_srid(text: &str) -> (Option<String>, &str) {
    let declared = text.split_once(';').and_then(|(start, wkt)| {
        let (key, code) = start.split_once('=')?;
        Some((code.trim().parse::<i32>().ok()?, wkt))
            .filter(|_| key.trim().eq_ignore_ascii_case("SRID"))
    });
    declared.map_or((None, text), |(code, wkt)| ((code > 0).then(|| format!("EPSG:{code}")), wkt))
}

pub fn parse_wkt(text: &str) -> Result<Vec<Geometry>, String> {
    plain_polygon(text).map_or_else(|| any_wkt(text), |polygon| Ok(vec![polygon]))
}

/// The usual spelling of a polygon, without the library's allocation for each number.
fn plain_polygon(text: &str) -> Option<Geometry> {
    let inner = text.strip_prefix("POLYGON")?.trim_start_matches(' ').strip_prefix("((")?;
    let (mut rest, mut rings) = (inner.as_bytes(), vec![Vec::new()]);
    fn number(text: &[u8]) -> Option<(f64, &[u8])> {
        text.first().filter(|first| first.is_ascii_digit() || **first == b'-')?;
        let (number, length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
        number.is_finite().then(|| (number, &text[length..]))
    }
    loop {
        let (x, after) = number(rest)?;
        let (y, after) = number(after.strip_prefix(b" ")?)?;
        rings.last_mut()?.push(Point { x, y });
        rest = match after {
            [b',', b' ', rest @ ..] | [b',', rest @ ..] => rest,
            [b')', b',', b' ', b'(', rest @ ..] | [b')', b',', b'(', rest @ ..] => {
                rings.push(Vec::new());
                rest
            }
            b"))" => return Some(Geometry::Polygon(rings)),
            _ => return None,
        };
    }
}

fn any_wkt(text: &str) -> Result<Vec<Geometry>, String> {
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
    let (system, text) = split_srid(text);
    if let Some(system) = system.filter(|it| !is_wgs_84(it)) {
        return Err(format!("it is in {system}, and only a file of zones is converted"));
    }
    let mut found = Vec::new();
    flatten(&Wkt::from_str(text.trim()).map_err(|error| error.to_string())?, &mut found);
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

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_plain_polygon_is_what_the_library_reads() {
        let (mut random, mut taken) = (rand_chacha::ChaCha8Rng::seed_from_u64(1), 0);
        for _ in 0..20_000 {
            let mut text = b"POLYGON ((0 -1.5, 10.25 3e2,7 8), (1 2, 3 4),(5. 6))".to_vec();
            for _ in 0..random.random_range(0..3) {
                let at = random.random_range(0..text.len());
                let new = b"(), -.e+19".get(random.random_range(0..12));
                text.splice(at..at + random.random_range(0..2), new.copied());
            }
            let text = String::from_utf8(text).unwrap();
            if let Some(polygon) = plain_polygon(&text) {
                assert_eq!(any_wkt(&text), Ok(vec![polygon]), "{text}");
                taken += 1;
            }
        }
        assert!((7000..15_000).contains(&taken), "{taken}");
    }
}
