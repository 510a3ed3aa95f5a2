//! The lanes of intersections as a MAP gives them, and how to read them from a tree.

use wayside_model::location::Point;

use super::bits::{Bits, Decoded};
use super::message::{Code, LATITUDE, LONGITUDE};
use super::tree::Tree;

/// In the standard's order.
pub const LANE_TYPES: [&str; 8] = [
    "vehicle",
    "crosswalk",
    "bikeLane",
    "sidewalk",
    "median",
    "striping",
    "trackedVehicle",
    "parking",
];

/// The first of the flags that say what a lane or connection allows.
const MANEUVERS: [&str; 6] = [
    "maneuverStraightAllowed",
    "maneuverLeftAllowed",
    "maneuverRightAllowed",
    "maneuverUTurnAllowed",
    "maneuverLeftTurnOnRedAllowed",
    "maneuverRightTurnOnRedAllowed",
];

/// By [`MANEUVERS`].
pub type Maneuvers = [bool; 6];

/// All lengths are in centimetres.
pub struct Junction {
    pub name: String,
    /// A large intersection is split over several messages, each with its own layer.
    pub layer: Option<i64>,
    pub origin: Option<Point>,
    pub lane_width: Option<i64>,
    pub lanes: Vec<Lane>,
}

pub struct Lane {
    pub id: i64,
    /// One of [`LANE_TYPES`], or empty.
    pub kind: &'static str,
    /// The numbers of its approaches, inwards and outwards.
    pub approaches: [Option<i64>; 2],
    /// Whether it leads inwards, and outwards.
    pub directions: [bool; 2],
    pub maneuvers: Maneuvers,
    pub course: Course,
    /// What each allows, and its signal group.
    pub connections: Vec<(Maneuvers, Option<i64>)>,
}

pub enum Course {
    /// From the intersection outwards.
    Nodes(Vec<Node>),
    /// Another lane's, moved east and north, scaled and turned, all in the standard's codes.
    Copy {
        of: i64,
        offset: [i64; 2],
        scale: [Option<i64>; 2],
        turn: Option<i64>,
    },
    Unknown,
}

pub struct Node {
    pub place: Place,
    pub is_stop_line: bool,
    /// From here on.
    pub widening: i64,
}

pub enum Place {
    /// East and north of the node before, or of the origin.
    Step([i64; 2]),
    At(Point),
    Unknown,
}

/// Tools write region 0 where none was sent.
fn name(region: Option<i64>, id: i64) -> String {
    region.filter(|&it| it != 0).map_or(id.to_string(), |region| format!("{region}:{id}"))
}

pub fn name_of_bits(bits: &mut Bits) -> Decoded<String> {
    let has_region = bits.flag()?;
    Ok(name(bits.option(has_region, |bits| bits.take(16))?, bits.take(16)?))
}

pub fn name_of_tree(intersection: Tree) -> Result<String, String> {
    let region = intersection.at("id.region").whole_if_there(0, 65_535)?;
    Ok(name(region, intersection.at("id.id").whole(0, 65_535)?))
}

pub fn point(lat: i64, lon: i64) -> Option<Point> {
    Some(Point { x: LONGITUDE.value(lon)?, y: LATITUDE.value(lat)? })
}

/// In degrees or in codes. As codes, numbers that small would lie in the ocean.
pub fn point_of_tree(tree: Tree) -> Result<Option<Point>, String> {
    let (lat, lon) = (tree.at("lat|latitude"), tree.at("long|lon|longitude"));
    let is_degrees = lat.number()?.abs() <= 90.0 && lon.number()?.abs() <= 180.0;
    let code = |code: Code, tree| code.of_tree(tree, if is_degrees { 1e7 } else { 1.0 });
    Ok(point(code(LATITUDE, lat)?, code(LONGITUDE, lon)?))
}

pub fn of_tree(message: Tree) -> Result<Vec<Junction>, String> {
    let layer = message.at("layerID").whole_if_there(0, 100)?;
    let junction = |tree: Tree| {
        Ok(Junction {
            name: name_of_tree(tree)?,
            layer,
            origin: point_of_tree(tree.at("refPoint"))?,
            lane_width: tree.at("laneWidth").whole_if_there(0, 32_767)?,
            lanes: tree.at("laneSet").each(lane)?,
        })
    };
    message.at("intersections").items().map(junction).collect()
}

fn lane(tree: Tree) -> Result<Lane, String> {
    let (kind, ways) =
        (tree.at("laneAttributes.laneType"), tree.at("laneAttributes.directionalUse"));
    let approach = |name| tree.at(name).whole_if_there(0, 15);
    let connection = |tree: Tree| {
        let group = tree.at("signalGroup").whole_if_there(0, 255)?;
        Ok::<_, String>((maneuvers(tree.at("connectingLane.maneuver"))?, group))
    };
    Ok(Lane {
        id: tree.at("laneID").whole(0, 255)?,
        kind: LANE_TYPES[kind.variant(&LANE_TYPES)?],
        approaches: [approach("ingressApproach")?, approach("egressApproach")?],
        directions: [ways.flag(0, "ingressPath", 2)?, ways.flag(1, "egressPath", 2)?],
        maneuvers: maneuvers(tree.at("maneuvers"))?,
        course: match tree.at("nodeList.computed").there() {
            Some(computed) => copy(computed)?,
            None => Course::Nodes(tree.at("nodeList.nodes").each(node)?),
        },
        connections: tree.at("connectsTo").items().map(connection).collect::<Result<_, _>>()?,
    })
}

fn maneuvers(tree: Tree) -> Result<Maneuvers, String> {
    let mut allowed = Maneuvers::default();
    for (index, name) in MANEUVERS.into_iter().enumerate().filter(|_| tree.is_there()) {
        allowed[index] = tree.flag(index, name, 12)?;
    }
    Ok(allowed)
}

fn copy(tree: Tree) -> Result<Course, String> {
    let offset = |name| {
        let offset = tree.at(name);
        offset.chosen().map_or(offset, |(_, size)| size).whole(-32_767, 32_767)
    };
    let scale = |name| tree.at(name).whole_if_there(-2048, 2047);
    Ok(Course::Copy {
        of: tree.at("referenceLaneId").whole(0, 255)?,
        offset: [offset("offsetXaxis")?, offset("offsetYaxis")?],
        scale: [scale("scaleXaxis")?, scale("scaleYaxis")?],
        turn: tree.at("rotateXY").whole_if_there(0, 28_800)?,
    })
}

fn node(tree: Tree) -> Result<Node, String> {
    let (form, delta) = tree.at("delta").chosen().ok_or_else(|| tree.at("delta").fault())?;
    let step = |axis| delta.at(axis).whole(-32_768, 32_767);
    let place = match form {
        "regional" => Place::Unknown,
        _ if form.ends_with("LatLon") => point_of_tree(delta)?.map_or(Place::Unknown, Place::At),
        _ => Place::Step([step("x")?, step("y")?]),
    };
    let marks = tree.at("attributes.localNode");
    Ok(Node {
        place,
        is_stop_line: marks.at("stopLine").is_there() || marks.items().any(|it| it.is("stopLine")),
        widening: tree.at("attributes.dWidth").whole_if_there(-512, 511)?.unwrap_or(0),
    })
}
