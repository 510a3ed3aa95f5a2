//! ETSI's cooperative awareness message, as `c-its-parser` decodes it and as Vanetza writes it.

use c_its_parser::standards::cam_1_4_1::cam_pdu_descriptions::{
    CAM, HighFrequencyContainer, LowFrequencyContainer, SpecialVehicleContainer,
};
use wayside_geo::space::{Space, wrap_longitude};
use wayside_model::location::Point;

use super::message::{Code, LATITUDE, LONGITUDE, Message, Stamp, Vehicle, blinkers, code, truth};
use super::tree::Tree;

/// Lights and role come twice a second, or in every message if those are rarer.
const LIGHTS_HOLD_FOR: i64 = 2000;

const ROADSIDE_UNIT: i64 = 15;
const BACKWARD: usize = 1;
const ROLES: [&str; 7] = [
    "default",
    "publicTransport",
    "specialTransport",
    "dangerousGoods",
    "roadWork",
    "rescue",
    "emergency",
];
const EMERGENCY: usize = 6;

/// With where a tree has each: nested as in the standard, or in Vanetza's flat form.
const PLACE: [(&str, Code); 3] = [
    ("referencePosition.latitude|latitude", LATITUDE),
    ("referencePosition.longitude|longitude", LONGITUDE),
    (
        "referencePosition.altitude.altitudeValue|altitude",
        code("elevation", -100_000..=800_001, &[800_001], (1.0, 100.0)),
    ),
];
const MOTION: [(&str, Code); 6] = [
    ("speed.speedValue|speed", code("speed", 0..=16_383, &[16_383], (1.0, 100.0))),
    ("heading.headingValue|heading", code("heading", 0..=3601, &[3601], (1.0, 10.0))),
    (
        "longitudinalAcceleration.value|longitudinalAcceleration.longitudinalAccelerationValue|\
         acceleration",
        code("accel", -160..=161, &[161], (1.0, 10.0)),
    ),
    (
        "vehicleLength.vehicleLengthValue|length",
        code("length", 1..=1023, &[1022, 1023], (1.0, 10.0)),
    ),
    ("vehicleWidth|width", code("width", 1..=62, &[61, 62], (1.0, 10.0))),
    // ETSI counts anticlockwise, and a heading grows clockwise.
    ("yawRate.yawRateValue|yawRate", code("yaw_rate", -32_766..=32_767, &[32_767], (-1.0, 100.0))),
];

/// What a CAM says besides its numbers.
#[derive(Default)]
struct Status {
    station_type: i64,
    is_reversing: bool,
    is_braking: Option<bool>,
    /// The left blinker, the right, and whether its role is that of an emergency vehicle.
    lights_and_role: Option<[bool; 3]>,
    is_on_call: Option<bool>,
}

fn begin(station: i64, stamp: Stamp) -> Vehicle {
    let id = station.to_string();
    Vehicle { message: "CAM", id, stamp, holds_for: LIGHTS_HOLD_FOR, ..Vehicle::default() }
}

fn kind_of(station_type: i64) -> &'static str {
    match station_type {
        1 => "pedestrian",
        2 => "bicycle",
        3 | 4 => "motorcycle",
        5 => "car",
        6 => "bus",
        7..=9 => "truck",
        11 => "tram",
        12 => "scooter",
        _ => "",
    }
}

fn finish(mut vehicle: Vehicle, status: Status) -> Message {
    if status.station_type == ROADSIDE_UNIT {
        return Message::Other("CAM of a roadside unit".into());
    }
    let kind = kind_of(status.station_type);
    vehicle.words.push(("kind", kind));
    vehicle.words.extend(status.is_braking.map(|it| ("brake_light", truth(it))));
    if let Some([left, right, is_emergency]) = status.lights_and_role {
        vehicle.seldom.extend(blinkers(left, right, false));
        vehicle.seldom.push(("kind", if is_emergency { "emergency" } else { kind }));
    }
    vehicle.seldom.extend(status.is_on_call.map(|it| ("emergency_light", truth(it))));
    move_to_centre(&mut vehicle, status.is_reversing);
    Message::Vehicle(Box::new(vehicle))
}

/// The heading is that of the motion, so the body of a reversing vehicle lies ahead of its front.
fn move_to_centre(vehicle: &mut Vehicle, is_reversing: bool) {
    let (Some(x), Some(y)) = (vehicle.number("lon"), vehicle.number("lat")) else { return };
    if x == 0.0 && y == 0.0 {
        return;
    }
    let (Some(heading), Some(length)) = (vehicle.number("heading"), vehicle.number("length"))
    else {
        vehicle.is_at_front = true;
        return;
    };
    let metres = if is_reversing { length / 2.0 } else { -length / 2.0 };
    let centre = Space::Degrees.along(Point { x, y }, heading, metres);
    for (column, value) in &mut vehicle.numbers {
        let moved = match *column {
            "lon" => wrap_longitude(centre.x),
            "lat" => centre.y,
            _ => continue,
        };
        *value = (moved * 1e9).round() / 1e9;
    }
}

pub fn of_decoded(message: CAM) -> Message {
    let stamp = Stamp::InCycle(message.cam.generation_delta_time.0.into());
    let mut vehicle = begin(message.header.station_id.0.into(), stamp);
    let parts = message.cam.cam_parameters;
    let mut status =
        Status { station_type: parts.basic_container.station_type.0.into(), ..Status::default() };
    let at = parts.basic_container.reference_position;
    let place = [at.latitude.0, at.longitude.0, at.altitude.altitude_value.0];
    PLACE.iter().zip(place).for_each(|((_, coding), code)| vehicle.set(coding, code.into()));
    if let HighFrequencyContainer::basicVehicleContainerHighFrequency(it) =
        parts.high_frequency_container
    {
        let motion: [i64; 6] = [
            it.speed.speed_value.0.into(),
            it.heading.heading_value.0.into(),
            it.longitudinal_acceleration.longitudinal_acceleration_value.0.into(),
            it.vehicle_length.vehicle_length_value.0.into(),
            it.vehicle_width.0.into(),
            it.yaw_rate.yaw_rate_value.0.into(),
        ];
        MOTION.iter().zip(motion).for_each(|((_, coding), code)| vehicle.set(coding, code));
        status.is_reversing = it.drive_direction as usize == BACKWARD;
        status.is_braking = it.acceleration_control.map(|flags| flags.0[0] || flags.0[2]);
    }
    if let Some(LowFrequencyContainer::basicVehicleContainerLowFrequency(it)) =
        parts.low_frequency_container
    {
        let lights = it.exterior_lights.0;
        status.lights_and_role =
            Some([lights[2], lights[3], it.vehicle_role as usize == EMERGENCY]);
    }
    let alerts = match parts.special_vehicle_container {
        Some(SpecialVehicleContainer::emergencyContainer(it)) => Some(it.light_bar_siren_in_use),
        Some(SpecialVehicleContainer::rescueContainer(it)) => Some(it.light_bar_siren_in_use),
        Some(SpecialVehicleContainer::safetyCarContainer(it)) => Some(it.light_bar_siren_in_use),
        _ => None,
    };
    status.is_on_call = alerts.map(|flags| flags.0[0] || flags.0[1]);
    finish(vehicle, status)
}

pub fn is_in(record: Tree) -> bool {
    let has = |path| record.at(path).is_there();
    has("fields.cam.camParameters|cam.camParameters")
        || ["stationID", "stationType", "headingConf", "speedConf"].into_iter().all(has)
}

pub fn of_tree(record: Tree) -> Result<Message, String> {
    let message = record.at("fields").there().unwrap_or(record);
    let station = message.at("header.stationId|header.stationID|stationID");
    let cycle = message.at("cam.generationDeltaTime|generationDeltaTime");
    let stamp = cycle.whole_if_there(0, 65_535)?.map_or(Stamp::Unknown, Stamp::InCycle);
    let mut vehicle = begin(station.whole(0, u32::MAX.into())?, stamp);
    let parts = message.at("cam.camParameters");
    let part = |path| if parts.is_there() { parts.at(path) } else { message };
    let basic = part("basicContainer");
    let motion = part("highFrequencyContainer.basicVehicleContainerHighFrequency");
    // Older versions write the standard's codes, and newer ones degrees and metres.
    let latitude = basic.at(PLACE[0].0).number()?;
    let is_coded = match LATITUDE.value(latitude as i64) {
        Some(_) => latitude.abs() > 90.0,
        None => {
            motion.at("longitudinalAcceleration.longitudinalAccelerationValue").is_there()
                || motion.at("width").number().is_ok_and(|it| (6.2..61.0).contains(&it))
        }
    };
    let all = (PLACE.iter().map(|it| (basic, it))).chain(MOTION.iter().map(|it| (motion, it)));
    for (tree, (path, coding)) in all {
        vehicle.set_from(
            coding,
            tree.at(path),
            if is_coded { 1.0 } else { coding.steps_in_unit() },
        );
    }
    let direction = motion.at("driveDirection").variant(&["forward", "backward"]);
    let mut status = Status {
        station_type: basic.at("stationType").whole(0, 255)?,
        is_reversing: direction == Ok(BACKWARD),
        is_braking: motion.at("brakePedal").value.as_bool(),
        ..Status::default()
    };
    if let Some(flags) = motion.at("accelerationControl").there() {
        status.is_braking = Some(
            flags.flag(0, "brakePedalEngaged", 7)? || flags.flag(2, "emergencyBrakeEngaged", 7)?,
        );
    }
    if let Some(it) = parts.at("lowFrequencyContainer.basicVehicleContainerLowFrequency").there() {
        status.lights_and_role = Some([
            it.at("exteriorLights").flag(2, "leftTurnSignalOn", 8)?,
            it.at("exteriorLights").flag(3, "rightTurnSignalOn", 8)?,
            it.at("vehicleRole").variant(&ROLES) == Ok(EMERGENCY),
        ]);
    }
    let alerts = parts
        .at("specialVehicleContainer")
        .at("emergencyContainer.lightBarSirenInUse|rescueContainer.lightBarSirenInUse|\
         safetyCarContainer.lightBarSirenInUse");
    if alerts.is_there() {
        status.is_on_call =
            Some(alerts.flag(0, "lightBarActivated", 2)? || alerts.flag(1, "sirenActivated", 2)?);
    }
    Ok(finish(vehicle, status))
}
