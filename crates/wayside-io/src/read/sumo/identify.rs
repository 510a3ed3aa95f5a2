//! Tells what a report is about: a vehicle, a person or a container, of which class, and whether
//! it rides in a vehicle.

use super::classes::{CAR, CONTAINER, Class, PEDESTRIAN};
use super::report::{Element, Header, Report};
use super::types::VehicleTypes;
use crate::Notes;
use crate::read::counts::Note;

/// The attributes that SUMO's CSV puts in the same columns for every element.
const SHARED: [&str; 12] = [
    "id",
    "x",
    "y",
    "z",
    "angle",
    "type",
    "speed",
    "speedRelative",
    "pos",
    "lane",
    "edge",
    "slope",
];

const UNKNOWN_TYPE: Note = Note {
    noun: "record",
    fate: "given an assumed kind and size, for want of a definition of the type",
    advice: "name the route or additional files that hold the `vType`s as further inputs",
};
const NO_TYPE: Note = Note {
    noun: "record",
    fate: "given an assumed kind and size, for want of a type",
    advice: "add `type` to SUMO's `--fcd-output.attributes`",
};
const MISPLACED: Note = Note {
    noun: "value",
    fate: "left out, as SUMO's CSV mixes the attributes of vehicles and persons in",
    advice: "its XML keeps them apart",
};
const MAY_RIDE: Note = Note {
    noun: "record",
    fate: "taken to be of a person on foot, who may be in a vehicle",
    advice: "with `--person-fcd-output`, add `vehicle` to SUMO's `--fcd-output.attributes`",
};

pub struct Identity {
    pub element: Element,
    pub class: Class,
    /// The id of the vehicle that it is in.
    pub carrier: Option<String>,
}

pub struct Identifier {
    owner: Option<Element>,
    has_persons_apart: bool,
    /// A mesoscopic simulation has no lanes. In any other, every vehicle is on one.
    has_seen_lane: bool,
    /// The type in the first row, which is the row that the columns are named after.
    first_type: Option<String>,
    /// The time, x, y and id of the last vehicle. SUMO writes its riders next, at the same point.
    last_vehicle: [String; 4],
}

impl Identifier {
    pub fn new(header: &Header) -> Identifier {
        Identifier {
            owner: header.owner,
            has_persons_apart: header.has_persons_apart,
            has_seen_lane: false,
            first_type: None,
            last_vehicle: Default::default(),
        }
    }

    /// Reports must come in order. Takes out of `report` the values that are in the wrong column.
    pub fn identify(
        &mut self,
        report: &mut Report,
        types: &VehicleTypes,
        notes: &mut Notes,
    ) -> Identity {
        let known = types.get(report.get("type"));
        let element = report.element.unwrap_or_else(|| self.element_of_row(report, known));
        if report.element.is_none() && *self.owner.get_or_insert(element) != element {
            report.retain(|name, value| {
                let is_shared = SHARED.iter().any(|it| it.eq_ignore_ascii_case(name));
                if !is_shared && !value.is_empty() {
                    notes.add(MISPLACED, name);
                }
                is_shared
            });
        }
        let class = known.unwrap_or_else(|| {
            let name = report.get("type").split('@').next().unwrap_or("");
            notes.add(if name.is_empty() { NO_TYPE } else { UNKNOWN_TYPE }, name);
            match element {
                Element::Vehicle => Class::named(&name.to_lowercase()).unwrap_or(CAR),
                Element::Person => PEDESTRIAN,
                Element::Container => CONTAINER,
            }
        });
        Identity { element, class, carrier: self.carrier(report, element, notes) }
    }

    fn element_of_row(&mut self, report: &Report, class: Option<Class>) -> Element {
        let name = report.get("type");
        let is_like_first = self.first_type.get_or_insert_with(|| name.into()) == name;
        if !report.get("lane").is_empty() {
            self.has_seen_lane = true;
            return Element::Vehicle;
        }
        // The tag of another element than the header's is in some other column.
        let tag = report.find("tag").and_then(|tag| {
            let mut others = report.attributes().filter(|(name, _)| !SHARED.contains(name));
            Element::named(tag).or_else(|| others.find_map(|(_, value)| Element::named(value)))
        });
        tag.unwrap_or(match class.map(|class| class.kind) {
            Some("container") => Element::Container,
            Some("pedestrian") => Element::Person,
            _ if self.has_seen_lane || name == "DEFAULT_PEDTYPE" => Element::Person,
            Some(_) if !is_like_first => Element::Vehicle,
            _ => self.owner.unwrap_or(Element::Vehicle),
        })
    }

    fn carrier(&mut self, report: &Report, element: Element, notes: &mut Notes) -> Option<String> {
        let here = [&report.time, report.get("x"), report.get("y"), report.get("id")];
        if element == Element::Vehicle {
            here.iter().zip(&mut self.last_vehicle).for_each(|(new, old)| (*new).clone_into(old));
            return None;
        }
        if let Some(said) = report.find("vehicle") {
            return (!said.is_empty()).then(|| said.into());
        }
        if self.has_persons_apart && element == Element::Person {
            notes.add(MAY_RIDE, "");
        }
        let is_with_it = !here[1].is_empty() && self.last_vehicle[..3] == here[..3];
        is_with_it.then(|| self.last_vehicle[3].clone())
    }
}
