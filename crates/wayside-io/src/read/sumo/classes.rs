//! SUMO's vehicle classes and built-in types, with the sizes that SUMO 1.29 reports for them.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Class {
    /// The `vClass`.
    pub name: &'static str,
    pub kind: &'static str,
    pub length: f64,
    pub width: f64,
}

const fn class(name: &'static str, kind: &'static str, length: f64, width: f64) -> Class {
    Class { name, kind, length, width }
}

const fn car(name: &'static str) -> Class {
    class(name, "car", 5.0, 1.8)
}

pub const CAR: Class = car("passenger");
pub const PEDESTRIAN: Class = class("pedestrian", "pedestrian", 0.215, 0.478);
pub const CONTAINER: Class = class("container", "container", 6.096, 2.438);

const CLASSES: [Class; 34] = [
    CAR,
    PEDESTRIAN,
    CONTAINER,
    car("private"),
    car("taxi"),
    car("hov"),
    car("vip"),
    car("evehicle"),
    car("authority"),
    car("army"),
    car("ignoring"),
    car("custom1"),
    car("custom2"),
    class("emergency", "emergency", 6.5, 2.16),
    class("bus", "bus", 12.0, 2.5),
    class("coach", "bus", 14.0, 2.6),
    class("delivery", "truck", 6.5, 2.16),
    class("truck", "truck", 7.1, 2.4),
    class("trailer", "truck", 16.5, 2.55),
    class("motorcycle", "motorcycle", 2.2, 0.9),
    class("moped", "motorcycle", 2.1, 0.78),
    class("bicycle", "bicycle", 1.6, 0.65),
    class("scooter", "scooter", 1.2, 0.5),
    class("wheelchair", "pedestrian", 1.2, 0.72),
    class("tram", "tram", 22.0, 2.4),
    class("rail", "train", 135.0, 2.84),
    class("rail_urban", "train", 109.5, 3.0),
    class("rail_electric", "train", 200.0, 2.95),
    class("rail_fast", "train", 200.0, 2.95),
    class("subway", "train", 109.5, 3.0),
    class("ship", "ship", 17.0, 4.0),
    class("cable_car", "cable_car", 2.4, 1.5),
    class("aircraft", "aircraft", 72.7, 79.8),
    class("drone", "drone", 0.5, 0.5),
];

impl Class {
    /// Also by the older names that SUMO still takes.
    pub fn named(name: &str) -> Option<Class> {
        let name = match name {
            "cityrail" => "rail_urban",
            "lightrail" => "tram",
            "public_army" => "army",
            "public_authority" => "authority",
            "public_emergency" => "emergency",
            "public_transport" => "bus",
            "rail_slow" => "rail",
            "transport" => "truck",
            name => name,
        };
        CLASSES.iter().find(|class| class.name == name).copied()
    }

    pub fn of_built_in_type(id: &str) -> Option<Class> {
        Class::named(match id {
            "DEFAULT_VEHTYPE" => "passenger",
            "DEFAULT_PEDTYPE" => "pedestrian",
            "DEFAULT_BIKETYPE" => "bicycle",
            "DEFAULT_TAXITYPE" => "taxi",
            "DEFAULT_RAILTYPE" => "rail",
            "DEFAULT_CONTAINERTYPE" => "container",
            _ => return None,
        })
    }
}
