//! Signal phase and timing, from UPER and from a tree.

use super::bits::{Bits, Decoded};
use super::map::{name_of_bits, name_of_tree};
use super::message::{LAST_MINUTE, Stamp};
use super::tree::Tree;

/// The states of a signal group, in the standard's order.
pub const PHASES: [&str; 10] = [
    "unavailable",
    "dark",
    "stop-Then-Proceed",
    "stop-And-Remain",
    "pre-Movement",
    "permissive-Movement-Allowed",
    "protected-Movement-Allowed",
    "permissive-clearance",
    "protected-clearance",
    "caution-Conflicting-Traffic",
];

/// The flag of an intersection's status that says not to trust its states.
const NOT_VALID: usize = 13;

/// One intersection at one time.
pub struct Signals {
    pub intersection: String,
    pub stamp: Stamp,
    pub is_valid: bool,
    pub groups: Vec<(i64, Phase)>,
}

#[derive(Clone, Copy)]
pub struct Phase {
    /// In [`PHASES`].
    pub state: usize,
    /// The earliest, latest and likely end, in tenths of a second in the hour.
    pub ends: [Option<i64>; 3],
}

impl Phase {
    /// As for SUMO: one may go after stopping at a flashing red, and a flashing yellow is off.
    pub fn colour(self) -> Option<&'static str> {
        match self.state {
            1 | 9 => Some("off"),
            3 | 4 => Some("red"),
            2 | 5 | 6 => Some("green"),
            7 | 8 => Some("yellow"),
            _ => None,
        }
    }
}

fn minute(bits: &mut Bits) -> Decoded<i64> {
    bits.number(0, LAST_MINUTE)
}

/// An intersection's own minute comes before the message's.
fn stamp(minutes: [Option<i64>; 2], millisecond: Option<i64>) -> Stamp {
    Stamp::of_codes(minutes.into_iter().flatten().find(|&it| it < LAST_MINUTE), millisecond)
}

pub fn of_bits(bits: &mut Bits) -> Decoded<Vec<Signals>> {
    let [has_additions, has_minute, has_name, has_regions] = bits.flags()?;
    let minute = bits.option(has_minute, minute)?;
    bits.text(has_name, 63)?;
    let all = bits.list(true, 32, |bits| signals(bits, minute))?;
    bits.tail(has_regions, has_additions)?;
    Ok(all)
}

fn signals(bits: &mut Bits, shared_minute: Option<i64>) -> Decoded<Signals> {
    let [has_additions, has_name, has_minute, has_time, has_lanes, has_queues, has_regions] =
        bits.flags()?;
    bits.text(has_name, 63)?;
    let intersection = name_of_bits(bits)?;
    bits.skip(7)?;
    let is_valid = !bits.flags::<16>()?[NOT_VALID];
    let minute = bits.option(has_minute, minute)?;
    let stamp = stamp([minute, shared_minute], bits.option(has_time, |bits| bits.take(16))?);
    bits.list(has_lanes, 16, |bits| bits.skip(8))?;
    let groups = bits.list(true, 255, group)?;
    bits.list(has_queues, 16, skip_queue)?;
    bits.tail(has_regions, has_additions)?;
    Ok(Signals { intersection, stamp, is_valid, groups })
}

/// Its first phase is the present one.
fn group(bits: &mut Bits) -> Decoded<(i64, Phase)> {
    let [has_additions, has_name, has_queues, has_regions] = bits.flags()?;
    bits.text(has_name, 63)?;
    let group = (bits.take(8)?, bits.list(true, 16, phase)?[0]);
    bits.list(has_queues, 16, skip_queue)?;
    bits.tail(has_regions, has_additions)?;
    Ok(group)
}

fn phase(bits: &mut Bits) -> Decoded<Phase> {
    let [has_additions, has_timing, has_speeds, has_regions] = bits.flags()?;
    let state = bits.number(0, PHASES.len() as i64 - 1)? as usize;
    let mut ends = [None; 3];
    if has_timing {
        let [has_start, has_latest, has_likely, has_rest @ ..] = bits.flags::<5>()?;
        bits.skip_if(has_start, 16)?;
        for (end, is_present) in ends.iter_mut().zip([true, has_latest, has_likely]) {
            *end = bits.option(is_present, |bits| bits.take(16))?;
        }
        bits.skip_each(has_rest, [4, 16])?;
    }
    bits.list(has_speeds, 16, |bits| {
        let [has_additions, has_rest @ .., has_regions] = bits.flags::<6>()?;
        bits.variant(4)?;
        bits.skip_each(has_rest, [9, 3, 14, 8])?;
        bits.tail(has_regions, has_additions)
    })?;
    bits.tail(has_regions, has_additions)?;
    Ok(Phase { state, ends })
}

fn skip_queue(bits: &mut Bits) -> Decoded<()> {
    let [has_additions, has_rest @ .., has_regions] = bits.flags::<6>()?;
    bits.skip(8)?;
    bits.skip_each(has_rest, [14, 14, 1, 1])?;
    bits.tail(has_regions, has_additions)
}

pub fn of_tree(message: Tree) -> Result<Vec<Signals>, String> {
    let shared_minute = message.at("timeStamp").whole_if_there(0, LAST_MINUTE)?;
    message.at("intersections|intersectionStateList").each(|tree| {
        let minute = tree.at("moy").whole_if_there(0, LAST_MINUTE)?;
        let status = tree.at("status").there();
        let flag = status.map(|it| it.flag(NOT_VALID, "noValidSPATisAvailableAtThisTime", 16));
        Ok(Signals {
            intersection: name_of_tree(tree)?,
            stamp: stamp([minute, shared_minute], tree.at("timeStamp").whole_if_there(0, 65_535)?),
            is_valid: flag.transpose()? != Some(true),
            groups: tree.at("states").each(group_of_tree)?,
        })
    })
}

fn group_of_tree(group: Tree) -> Result<(i64, Phase), String> {
    let phase = group.at("state-time-speed|state_time_speed").each(Ok)?[0];
    let [earliest, latest, likely] =
        ["timing.minEndTime", "timing.maxEndTime", "timing.likelyTime"]
            .map(|path| phase.at(path).whole_if_there(0, 65_535));
    let state = phase.at("eventState").variant(&PHASES)?;
    Ok((
        group.at("signalGroup").whole(0, 255)?,
        Phase { state, ends: [earliest?, latest?, likely?] },
    ))
}
