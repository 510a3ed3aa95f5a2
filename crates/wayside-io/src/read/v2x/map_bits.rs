//! Decodes J2735's MAP from UPER. It reads to the very end, since that is how damage shows.

use wayside_model::location::Point;

use super::bits::{Bits, Decoded};
use super::map::{Course, Junction, LANE_TYPES, Lane, Maneuvers, Node, Place, name_of_bits, point};

/// Among the marks of a node.
const STOP_LINE: i64 = 1;

pub fn of_bits(bits: &mut Bits) -> Decoded<Vec<Junction>> {
    let [has_additions, has_minute, has_type, has_layer, has_junctions] = bits.flags()?;
    let [has_roads, has_origins, has_restrictions, has_regions] = bits.flags()?;
    bits.skip_each([has_minute, true], [20, 7])?;
    bits.option(has_type, |bits| bits.variant(8))?;
    let layer = bits.option(has_layer, |bits| bits.number(0, 100))?;
    let junctions = bits.list(has_junctions, 32, |bits| junction(bits, layer, true))?;
    bits.list(has_roads, 32, |bits| junction(bits, layer, false))?;
    if has_origins {
        let [has_additions, has_texts @ ..] = bits.flags::<5>()?;
        has_texts.into_iter().try_for_each(|has_text| bits.text(has_text, 255))?;
        bits.tail(false, has_additions)?;
    }
    bits.list(has_restrictions, 254, |bits| {
        bits.skip(8)?;
        bits.list(true, 16, |bits| match bits.choice(2)? {
            Some(0) => bits.variant(14).map(drop),
            other => bits.tail(other.is_some(), false),
        })
    })?;
    bits.tail(has_regions, has_additions)?;
    Ok(junctions)
}

/// A stretch of road is laid out as an intersection is, but for the zones of priority.
fn junction(bits: &mut Bits, layer: Option<i64>, is_intersection: bool) -> Decoded<Junction> {
    let [has_additions, has_name, has_width, has_limits] = bits.flags()?;
    let (has_priorities, has_regions) = (is_intersection && bits.flag()?, bits.flag()?);
    bits.text(has_name, 63)?;
    let name = name_of_bits(bits)?;
    bits.skip(7)?;
    let origin = origin(bits)?;
    let lane_width = bits.option(has_width, |bits| bits.take(15))?;
    bits.option(has_limits, skip_limits)?;
    let lanes = bits.list(true, 255, lane)?;
    bits.list(has_priorities, 32, |bits| {
        let has_additions = bits.flag()?;
        bits.region()?;
        bits.tail(false, has_additions)
    })?;
    bits.tail(has_regions, has_additions)?;
    Ok(Junction { name, layer, origin, lane_width, lanes })
}

fn latitude(bits: &mut Bits) -> Decoded<i64> {
    bits.number(-900_000_000, 900_000_001)
}

fn longitude(bits: &mut Bits) -> Decoded<i64> {
    bits.number(-1_799_999_999, 1_800_000_001)
}

fn origin(bits: &mut Bits) -> Decoded<Option<Point>> {
    let [has_additions, has_elevation, has_regions] = bits.flags()?;
    let origin = point(latitude(bits)?, longitude(bits)?);
    bits.skip_if(has_elevation, 16)?;
    bits.tail(has_regions, has_additions)?;
    Ok(origin)
}

fn skip_limits(bits: &mut Bits) -> Decoded<()> {
    bits.list(true, 9, |bits| bits.variant(13).and_then(|_| bits.skip(13))).map(drop)
}

fn maneuvers(bits: &mut Bits, is_present: bool) -> Decoded<Maneuvers> {
    let allowed = bits.option(is_present, Bits::flags)?;
    bits.skip_if(is_present, 6)?;
    Ok(allowed.unwrap_or_default())
}

fn lane(bits: &mut Bits) -> Decoded<Lane> {
    let [has_additions, has_name, has_inward, has_outward] = bits.flags()?;
    let [has_maneuvers, has_connections, has_overlays, has_regions] = bits.flags()?;
    let id = bits.take(8)?;
    bits.text(has_name, 63)?;
    let mut approach = |is_present| bits.option(is_present, |bits| bits.take(4));
    let approaches = [approach(has_inward)?, approach(has_outward)?];
    let [has_region, directions @ ..] = bits.flags::<3>()?;
    bits.skip(10)?;
    let kind = bits.choice(LANE_TYPES.len() as i64)?.map_or("", |it| LANE_TYPES[it as usize]);
    match kind {
        "vehicle" => bits.growing_flags::<8>().map(drop)?,
        _ => bits.skip_if(!kind.is_empty(), 16)?,
    }
    bits.option(has_region, Bits::region)?;
    let maneuvers = maneuvers(bits, has_maneuvers)?;
    let course = match bits.choice(2)? {
        Some(0) => {
            let count = bits.number(2, 63)?;
            Course::Nodes((0..count).map(|_| node(bits)).collect::<Decoded<_>>()?)
        }
        Some(_) => copy(bits)?,
        None => Course::Unknown,
    };
    let connections = bits.list(has_connections, 16, connection)?;
    bits.list(has_overlays, 5, |bits| bits.skip(8))?;
    bits.tail(has_regions, has_additions)?;
    Ok(Lane { id, kind, approaches, directions, maneuvers, course, connections })
}

fn connection(bits: &mut Bits) -> Decoded<(Maneuvers, Option<i64>)> {
    let [has_remote, has_group, has_class, has_id, has_maneuvers] = bits.flags()?;
    bits.skip(8)?;
    let maneuvers = maneuvers(bits, has_maneuvers)?;
    bits.option(has_remote, name_of_bits)?;
    let group = bits.option(has_group, |bits| bits.take(8))?;
    bits.skip_each([has_class, has_id], [8, 8])?;
    Ok((maneuvers, group))
}

fn copy(bits: &mut Bits) -> Decoded<Course> {
    let [has_additions, has_turn, has_scale_x, has_scale_y, has_regions] = bits.flags()?;
    let of = bits.take(8)?;
    let mut offset = || {
        let most = if bits.flag()? { 32_767 } else { 2047 };
        bits.number(-most, most)
    };
    let offset = [offset()?, offset()?];
    let turn = bits.option(has_turn, |bits| bits.number(0, 28_800))?;
    let mut scale = |is_present| bits.option(is_present, |bits| signed(bits, 12));
    let scale = [scale(has_scale_x)?, scale(has_scale_y)?];
    bits.tail(has_regions, has_additions)?;
    Ok(Course::Copy { of, offset, scale, turn })
}

fn signed(bits: &mut Bits, width: usize) -> Decoded<i64> {
    Ok(bits.take(width)? - (1 << (width - 1)))
}

fn node(bits: &mut Bits) -> Decoded<Node> {
    let [has_additions, has_attributes] = bits.flags()?;
    let place = match bits.take(3)? {
        6 => {
            let lon = longitude(bits)?;
            point(latitude(bits)?, lon).map_or(Place::Unknown, Place::At)
        }
        7 => bits.region().map(|()| Place::Unknown)?,
        size => {
            let width = [10, 11, 12, 13, 14, 16][size as usize];
            Place::Step([signed(bits, width)?, signed(bits, width)?])
        }
    };
    let (is_stop_line, widening) = bits.option(has_attributes, attributes)?.unwrap_or_default();
    bits.tail(false, has_additions)?;
    Ok(Node { place, is_stop_line, widening })
}

/// Whether the node is at the stop line, and how much the lane widens there.
fn attributes(bits: &mut Bits) -> Decoded<(bool, i64)> {
    let [has_additions, has_marks, has_ended, has_begun] = bits.flags()?;
    let [has_data, has_widening, has_climb, has_regions] = bits.flags()?;
    let marks = bits.list(has_marks, 8, |bits| bits.variant(12))?;
    for has_list in [has_ended, has_begun] {
        bits.list(has_list, 8, |bits| bits.variant(38))?;
    }
    bits.list(has_data, 8, |bits| match bits.choice(7)? {
        Some(0 | 4) => bits.skip(9),
        Some(1..=3) => bits.skip(8),
        Some(5) => skip_limits(bits),
        other => bits.tail(other.is_some(), false),
    })?;
    let widening = bits.option(has_widening, |bits| signed(bits, 10))?;
    bits.skip_if(has_climb, 10)?;
    bits.tail(has_regions, has_additions)?;
    Ok((marks.contains(&Some(STOP_LINE)), widening.unwrap_or(0)))
}
