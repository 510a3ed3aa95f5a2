//! J2735's basic safety message, from UPER and from a tree.

use super::bits::{Bits, Decoded};
use super::bsm_extras::Extras;
use super::message::{Code, LATITUDE, LONGITUDE, Stamp, Vehicle, code, truth};
use super::tree::Tree;

/// A vehicle's class comes in few of its messages, and its id lasts for about five minutes.
const CLASS_HOLDS_FOR: i64 = 600_000;

const SWITCH: &[&str] = &["unavailable", "off", "on", "engaged"];
const GEARS: &[&str] = &[
    "neutral",
    "park",
    "forwardGears",
    "reverseGears",
    "reserved1",
    "reserved2",
    "reserved3",
    "unavailable",
];
const WHEELS: [&str; 5] = ["unavailable", "leftFront", "leftRear", "rightFront", "rightRear"];

enum Part {
    /// With the steps in one unit of the ODE's older JSON.
    Number(Code, f64),
    Word(&'static str, &'static [&'static str]),
    Wheels,
}

use Part::{Number, Wheels, Word};

/// The core after its count, id and time, in the order that it is sent, and where a tree has it.
const CORE: [(&str, Part); 22] = [
    ("lat|position.latitude", Number(LATITUDE, 1e7)),
    (
        "long|position.longitude",
        Number(Code { range: -1_799_999_999..=1_800_000_001, ..LONGITUDE }, 1e7),
    ),
    (
        "elev|position.elevation",
        Number(code("elevation", -4096..=61_439, &[-4096], (1.0, 10.0)), 10.0),
    ),
    ("accuracy.semiMajor", Number(code("accuracy_major", 0..=255, &[255], (1.0, 20.0)), 20.0)),
    ("accuracy.semiMinor", Number(code("accuracy_minor", 0..=255, &[255], (1.0, 20.0)), 20.0)),
    (
        "accuracy.orientation",
        Number(code("accuracy_angle", 0..=65_535, &[65_535], (360.0, 65_535.0)), 65_535.0 / 360.0),
    ),
    ("transmission", Word("transmission", GEARS)),
    ("speed", Number(code("speed", 0..=8191, &[8191], (1.0, 50.0)), 50.0)),
    ("heading", Number(code("heading", 0..=28_800, &[28_800], (1.0, 80.0)), 80.0)),
    ("angle", Number(code("steering", -126..=127, &[127], (3.0, 2.0)), 2.0 / 3.0)),
    ("accelSet.long|accelSet.accelLong", Number(acceleration("accel"), 100.0)),
    ("accelSet.lat|accelSet.accelLat", Number(acceleration("accel_across"), 100.0)),
    (
        "accelSet.vert|accelSet.accelVert",
        // Fiftieths of g.
        Number(code("accel_vertical", -127..=127, &[-127], (196_133.0, 1e6)), 50.0),
    ),
    (
        "accelSet.yaw|accelSet.accelYaw",
        Number(code("yaw_rate", -32_767..=32_767, &[], (1.0, 100.0)), 100.0),
    ),
    ("brakes.wheelBrakes", Wheels),
    ("brakes.traction", Word("traction_control", SWITCH)),
    ("brakes.abs", Word("antilock", SWITCH)),
    ("brakes.scs", Word("stability_control", SWITCH)),
    ("brakes.brakeBoost", Word("brake_boost", &["unavailable", "off", "on"])),
    ("brakes.auxBrakes", Word("aux_brakes", &["unavailable", "off", "on", "reserved"])),
    ("size.width", Number(code("width", 0..=1023, &[0], (1.0, 100.0)), 1.0)),
    ("size.length", Number(code("length", 0..=4095, &[0], (1.0, 100.0)), 1.0)),
];

const COUNT: Code = code("message_count", 0..=127, &[], (1.0, 1.0));

const fn acceleration(column: &'static str) -> Code {
    code(column, -2000..=2001, &[2001], (1.0, 100.0))
}

/// The columns of the core, some of which are roles.
pub fn columns() -> impl Iterator<Item = &'static str> {
    let column = |(_, part): (_, Part)| match part {
        Number(code, _) => code.column,
        Word(column, _) => column,
        Wheels => "brake_light",
    };
    CORE.into_iter().map(column).chain([COUNT.column])
}

fn begin(id: i64, millisecond: Option<i64>) -> Vehicle {
    Vehicle {
        message: "BSM",
        id: format!("{id:08X}"),
        stamp: Stamp::of_codes(None, millisecond),
        holds_for: CLASS_HOLDS_FOR,
        ..Vehicle::default()
    }
}

fn set_word(vehicle: &mut Vehicle, column: &'static str, word: &'static str) {
    match word {
        "unavailable" => vehicle.unavailable.push(column),
        word => vehicle.words.push((column, word)),
    }
}

fn set_wheels(vehicle: &mut Vehicle, [is_unknown, wheels @ ..]: [bool; 5]) {
    let word = if is_unknown { "unavailable" } else { truth(wheels.contains(&true)) };
    set_word(vehicle, "brake_light", word);
}

pub fn of_bits(bits: &mut Bits) -> Decoded<Vehicle> {
    let [has_additions, has_extras, has_regions] = bits.flags()?;
    let count = bits.take(7)?;
    let mut vehicle = begin(bits.take(32)?, Some(bits.take(16)?));
    vehicle.set(&COUNT, count);
    for (_, part) in &CORE {
        match part {
            Number(code, _) => {
                vehicle.set(code, bits.number(*code.range.start(), *code.range.end())?)
            }
            Word(column, words) => {
                let index = bits.number(0, words.len() as i64 - 1)?;
                set_word(&mut vehicle, column, words[index as usize]);
            }
            Wheels => set_wheels(&mut vehicle, bits.flags()?),
        }
    }
    let mut extras = Extras::default();
    for (id, mut part) in bits.list(has_extras, 8, |bits| Ok((bits.take(6)?, bits.wrapped()?)))? {
        if let Err(fault) = extras.add_bits(id, &mut part) {
            vehicle.garbled.push(format!("part II cannot be read: {fault}"));
        }
    }
    extras.give(&mut vehicle);
    bits.tail(has_regions, has_additions)?;
    Ok(vehicle)
}

pub fn of_tree(message: Tree) -> Result<Vehicle, String> {
    let (core, id) = (message.at("coreData"), message.at("coreData.id"));
    let digits = id.value.as_str().map(|it| it.replace([' ', '\n', '\t'], ""));
    let number = digits.and_then(|it| u32::from_str_radix(&it, 16).ok());
    let millisecond = core.at("secMark").whole_if_there(0, 65_535)?;
    let mut vehicle = begin(number.ok_or_else(|| id.fault())?.into(), millisecond);
    vehicle.set_from(&COUNT, core.at("msgCnt"), 1.0);
    let is_scaled = !core.at("lat").is_there();
    for (path, part) in &CORE {
        let tree = core.at(path);
        let read = match part {
            Number(code, steps) => {
                vehicle.set_from(code, tree, if is_scaled { *steps } else { 1.0 });
                Ok(())
            }
            _ if !tree.is_there() => Ok(()),
            Word(column, words) => {
                tree.variant(words).map(|index| set_word(&mut vehicle, column, words[index]))
            }
            Wheels => wheels(tree).map(|flags| set_wheels(&mut vehicle, flags)),
        };
        vehicle.garbled.extend(read.err());
    }
    let mut extras = Extras::default();
    for part in message.at("partII").items() {
        vehicle.garbled.extend(extras.add_tree(part.at("partII-Value|value")).err());
    }
    extras.give(&mut vehicle);
    Ok(vehicle)
}

fn wheels(tree: Tree) -> Result<[bool; 5], String> {
    let mut flags = [false; 5];
    for (index, name) in WHEELS.into_iter().enumerate() {
        flags[index] = tree.flag(index, name, WHEELS.len())?;
    }
    Ok(flags)
}
