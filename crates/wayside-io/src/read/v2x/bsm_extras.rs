//! What rules need of part II of a BSM: the vehicle's lights, and its class.

use super::bits::{Bits, Decoded};
use super::message::{Vehicle, blinkers, truth};
use super::tree::Tree;

/// How many roles there are, and those that give a kind, by number and name.
const ROLE_COUNT: i64 = 23;
const ROLES: [(i64, &str, &str); 10] = [
    (1, "publicTransport", "bus"),
    (6, "emergency", "emergency"),
    (9, "truck", "truck"),
    (10, "motorcycle", "motorcycle"),
    (12, "police", "emergency"),
    (13, "fire", "emergency"),
    (14, "ambulance", "emergency"),
    (16, "transit", "bus"),
    (19, "cyclist", "bicycle"),
    (20, "pedestrian", "pedestrian"),
];

#[derive(Default)]
pub struct Extras {
    /// Left, right and hazard.
    lights: Option<[bool; 3]>,
    has_hazard_event: bool,
    is_on_call: Option<bool>,
    class: Option<i64>,
    kind_of_role: Option<&'static str>,
}

fn kind_of_class(class: i64) -> Option<&'static str> {
    Some(match class {
        10 | 11 => "car",
        20..=35 => "truck",
        40..=48 => "motorcycle",
        56 => "tram",
        50..=58 => "bus",
        60..=69 => "emergency",
        82..=84 => "pedestrian",
        85 => "bicycle",
        _ => return None,
    })
}

impl Extras {
    pub fn add_bits(&mut self, id: i64, bits: &mut Bits) -> Decoded<()> {
        match id {
            0 => self.add_safety(bits),
            1 => self.add_alerts(bits),
            2 => self.add_class(bits),
            _ => Ok(()),
        }
    }

    fn add_safety(&mut self, bits: &mut Bits) -> Decoded<()> {
        let [has_additions, has_events, has_path, has_prediction, has_lights] = bits.flags()?;
        let events = bits.option(has_events, Bits::growing_flags::<13>)?;
        bits.option(has_path, skip_path)?;
        if has_prediction {
            let has_additions = bits.flag()?;
            bits.skip(24)?;
            bits.tail(false, has_additions)?;
        }
        let lights = bits.option(has_lights, Bits::growing_flags::<9>)?;
        bits.tail(false, has_additions)?;
        bits.finish()?;
        self.has_hazard_event = events.is_some_and(|events| events[0]);
        self.lights = lights.map(|lights| [lights[2], lights[3], lights[4]]);
        Ok(())
    }

    fn add_alerts(&mut self, bits: &mut Bits) -> Decoded<()> {
        if let [_, true, _, _] = bits.flags()? {
            bits.skip(3 + 5)?;
            // Of siren and light bar, 0 is unavailable, and 2 is in use.
            let uses = [bits.take(2)?, bits.take(3)?];
            self.is_on_call = (uses != [0, 0]).then_some(uses.contains(&2));
        }
        Ok(())
    }

    fn add_class(&mut self, bits: &mut Bits) -> Decoded<()> {
        let [_, has_class, has_details, ..] = bits.flags::<11>()?;
        self.class = bits.option(has_class, |bits| bits.take(8))?;
        if has_details {
            let [_, has_class, has_role, ..] = bits.flags::<10>()?;
            self.class = self.class.or(bits.option(has_class, |bits| bits.take(8))?);
            let role = bits.option(has_role, |bits| bits.variant(ROLE_COUNT))?.flatten();
            self.kind_of_role = ROLES.iter().find(|it| Some(it.0) == role).map(|it| it.2);
        }
        Ok(())
    }

    pub fn add_tree(&mut self, part: Tree) -> Result<(), String> {
        let named = part.chosen().filter(|(name, _)| name.ends_with("Extensions"));
        let part = named.map_or(part, |(_, content)| content);
        if let Some(lights) = part.at("lights").there() {
            self.lights = Some([
                lights.flag(2, "leftTurnSignalOn", 9)?,
                lights.flag(3, "rightTurnSignalOn", 9)?,
                lights.flag(4, "hazardSignalOn", 9)?,
            ]);
        }
        if let Some(events) = part.at("events").there() {
            self.has_hazard_event = events.flag(0, "eventHazardLights", 13)?;
        }
        let uses = ["vehicleAlerts.sirenUse", "vehicleAlerts.lightsUse"].map(|it| part.at(it));
        if uses.iter().any(|it| it.is_there() && !it.is("unavailable")) {
            self.is_on_call = Some(uses.iter().any(|it| it.is("inUse")));
        }
        let class = part.at("classification|classDetails.keyType").whole_if_there(0, 255)?;
        self.class = self.class.or(class);
        let role = ROLES.iter().find(|it| part.at("classDetails.role").is(it.1));
        self.kind_of_role = self.kind_of_role.or(role.map(|it| it.2));
        Ok(())
    }

    pub fn give(self, vehicle: &mut Vehicle) {
        if self.lights.is_some() || self.has_hazard_event {
            let [left, right, hazard] = self.lights.unwrap_or_default();
            vehicle.words.extend(blinkers(left, right, hazard || self.has_hazard_event));
        }
        vehicle.words.extend(self.is_on_call.map(|it| ("emergency_light", truth(it))));
        let kind = (self.kind_of_role.filter(|&kind| kind == "emergency"))
            .or(self.class.and_then(kind_of_class))
            .or(self.kind_of_role);
        vehicle.seldom.extend(kind.map(|kind| ("kind", kind)));
    }
}

/// The lights come after the path, which has no length of its own.
fn skip_path(bits: &mut Bits) -> Decoded<()> {
    let [has_additions, has_start, has_status] = bits.flags()?;
    if has_start {
        let [has_additions, has_date, has_rest @ ..] = bits.flags::<9>()?;
        if has_date {
            let has_parts = bits.flags()?;
            bits.skip_each(has_parts, [12, 4, 5, 5, 6, 16, 11])?;
        }
        bits.skip(32 + 31)?;
        bits.skip_each(has_rest, [16, 15, 16, 32, 6, 8, 8])?;
        bits.tail(false, has_additions)?;
    }
    bits.skip_if(has_status, 8)?;
    bits.list(true, 23, |bits| {
        let [has_additions, has_rest @ ..] = bits.flags::<4>()?;
        bits.skip(18 + 18 + 12 + 16)?;
        bits.skip_each(has_rest, [13, 32, 8])?;
        bits.tail(false, has_additions)
    })?;
    bits.tail(false, has_additions)
}
