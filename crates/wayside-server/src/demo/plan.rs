//! The street plan of an invented town.

use super::path::{Path, Spot};

pub const LANE_WIDTH: f64 = 3.5;

const WEST_GATE: Spot = Spot(-380.0, 0.0);
const CENTRE: Spot = Spot(-40.0, 0.0);
const EAST_GATE: Spot = Spot(300.0, 0.0);
const ORCHARD: Spot = Spot(-350.0, 150.0);
const MARKET: Spot = Spot(-70.0, 190.0);
const STATION: Spot = Spot(290.0, 170.0);
const HILL: Spot = Spot(-93.0, 335.0);
const BRIDGE_END: Spot = Spot(-20.0, -215.0);
const MEADOW: Spot = Spot(190.0, -200.0);

/// By name, the junctions that have signals.
pub const SIGNALLED: [(&str, Spot); 3] =
    [("west-gate", WEST_GATE), ("centre", CENTRE), ("east-gate", EAST_GATE)];
/// Crossroads with no signals.
pub const CROSSROADS: [Spot; 2] = [MARKET, BRIDGE_END];

/// From one junction to the next.
pub struct Street {
    pub name: &'static str,
    /// Each way. Traffic keeps to the outermost.
    pub lanes: u8,
    pub limit_kmh: f64,
    pub guides: &'static [Spot],
}

impl Street {
    pub fn width(&self) -> f64 {
        2.0 * LANE_WIDTH * f64::from(self.lanes)
    }

    pub fn path(&self) -> Path {
        Path::curve(self.guides)
    }
}

const fn street(name: &'static str, lanes: u8, limit_kmh: f64, guides: &'static [Spot]) -> Street {
    Street { name, lanes, limit_kmh, guides }
}

// Positions in `STREETS`.
pub const AVENUE: [usize; 2] = [0, 1];
pub const MARKET_STREET: usize = 2;
pub const SCHOOL_LANE: usize = 3;
const BRIDGE_STREET: usize = 4;
const RIVER_ROAD: usize = 5;

#[rustfmt::skip]
pub const STREETS: [Street; 15] = [
    street("Harbour Avenue", 2, 50.0, &[WEST_GATE, CENTRE]),
    street("Harbour Avenue", 2, 50.0, &[CENTRE, EAST_GATE]),
    street("Market Street", 1, 40.0, &[CENTRE, MARKET]),
    street("School Lane", 1, 30.0, &[ORCHARD, Spot(-270.0, 140.0), Spot(-190.0, 172.0), MARKET]),
    street("Bridge Street", 1, 40.0, &[CENTRE, BRIDGE_END]),
    street("River Road", 1, 50.0, &[BRIDGE_END, Spot(-220.0, -235.0), Spot(-350.0, -195.0), Spot(-388.0, -90.0), WEST_GATE]),
    street("River Road", 1, 50.0, &[BRIDGE_END, Spot(100.0, -203.0), MEADOW]),
    street("River Road", 1, 50.0, &[MEADOW, Spot(265.0, -190.0), Spot(304.0, -110.0), EAST_GATE]),
    street("Market Street", 1, 40.0, &[MARKET, HILL]),
    street("Garden Street", 1, 40.0, &[MARKET, Spot(70.0, 211.0), Spot(180.0, 160.0), STATION]),
    street("Orchard Road", 1, 40.0, &[WEST_GATE, Spot(-375.0, 80.0), ORCHARD]),
    street("Hill Crescent", 1, 50.0, &[ORCHARD, Spot(-318.0, 250.0), Spot(-225.0, 320.0), HILL]),
    street("Hill Crescent", 1, 50.0, &[HILL, Spot(50.0, 352.0), Spot(200.0, 325.0), Spot(280.0, 255.0), STATION]),
    street("Station Road", 1, 40.0, &[STATION, Spot(301.0, 85.0), EAST_GATE]),
    street("Meadow Loop", 1, 30.0, &[BRIDGE_END, Spot(-11.0, -310.0), Spot(80.0, -350.0), Spot(194.0, -315.0), MEADOW]),
];

/// They are drawn, and have no traffic.
#[rustfmt::skip]
pub const QUIET_STREETS: [Street; 8] = [
    street("Ferry Road", 1, 30.0, &[WEST_GATE, Spot(-450.0, 0.0), Spot(-540.0, 35.0)]),
    street("Quay Road", 1, 30.0, &[EAST_GATE, Spot(390.0, 0.0), Spot(470.0, 45.0)]),
    street("Railway Walk", 1, 30.0, &[STATION, Spot(360.0, 178.0), Spot(430.0, 230.0)]),
    street("Chapel Row", 1, 30.0, &[Spot(-250.0, 0.0), Spot(-250.0, 72.0), Spot(-170.0, 86.0), Spot(-55.0, 95.0)]),
    street("Mill Lane", 1, 30.0, &[Spot(150.0, 0.0), Spot(150.0, 90.0), Spot(172.0, 169.0)]),
    street("Linden Close", 1, 30.0, &[Spot(-81.0, 260.0), Spot(30.0, 280.0), Spot(170.0, 250.0)]),
    street("Willow Close", 1, 30.0, &[Spot(-140.0, -227.0), Spot(-140.0, -300.0), Spot(-270.0, -310.0)]),
    street("Barn Yard", 1, 30.0, &[Spot(90.0, -205.0), Spot(92.0, -285.0)]),
];

/// The buses go round these streets, each from its first guide to its last. Each has a stop, so
/// many metres along its lane.
pub const BUS_ROUTE: [(usize, &str, f64); 3] =
    [(AVENUE[0], "harbour", 170.0), (BRIDGE_STREET, "bridge", 55.0), (RIVER_ROAD, "river", 160.0)];

/// How far along Market Street its crossing is.
pub const CROSSING: f64 = 112.0;
/// From where to where along School Lane its zone reaches.
pub const SCHOOL_ZONE: (f64, f64) = (85.0, 205.0);
pub const SCHOOL: Spot = Spot(-215.0, 200.0);

#[rustfmt::skip]
pub const RIVER: [Spot; 8] = [
    Spot(-600.0, -150.0), Spot(-420.0, -85.0), Spot(-260.0, -100.0), Spot(-130.0, -150.0),
    Spot(30.0, -125.0), Spot(170.0, -85.0), Spot(340.0, -100.0), Spot(540.0, -170.0),
];

/// An ellipse, as its name, its middle, and its radii east and north.
pub type Oval = (&'static str, Spot, Spot);

pub const PARKS: [Oval; 3] = [
    ("Town Park", Spot(50.0, 105.0), Spot(82.0, 62.0)),
    ("Playing Field", Spot(-190.0, 258.0), Spot(62.0, 32.0)),
    ("River Meadow", Spot(-265.0, -162.0), Spot(72.0, 30.0)),
];
pub const POND: Oval = ("Mill Pond", Spot(62.0, 100.0), Spot(30.0, 18.0));

/// Its outline at `scale`, counterclockwise, and a little out of true.
pub fn outline((_, middle, radii): Oval, scale: f64) -> Vec<Spot> {
    let spot = |step: u32| {
        let angle = f64::from(step * 9).to_radians();
        let wobble = 0.95 + 0.05 * (3.0 * angle + middle.0).sin();
        middle + Spot(radii.0 * angle.cos(), radii.1 * angle.sin()) * (scale * wobble)
    };
    (0..40).map(spot).collect()
}
