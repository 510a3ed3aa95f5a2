//! V2X messages, and the frames that the tests are made of.

mod damage;
mod dating;
mod lanes;
mod published;
mod values;

use crate::common::*;

const RECEIVED: &[&str] = &["--received 2026-03-01T08:00:00Z"];

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// One of the frames that another encoder made.
fn etsi(name: &str) -> Vec<u8> {
    let mut lines = include_str!("v2x/frames.txt").lines().filter_map(|line| line.split_once(' '));
    let (_, digits) = lines.find(|(it, _)| *it == name).unwrap();
    let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    (0..digits.len()).step_by(2).map(byte).collect()
}

fn frame(id: u8, content: &[u8]) -> Vec<u8> {
    let length = (content.len() as u16 | 0x8000).to_be_bytes();
    [&[0, id], &length[usize::from(content.len() < 128)..], content].concat()
}

/// After their headers, J2735's SPaT and MAP are encoded as ETSI's, but that longitudes come out
/// one step (7 mm) further east.
fn j2735(name: &str) -> Vec<u8> {
    frame(if name == "mapem" { 18 } else { 19 }, &etsi(name)[6..])
}

/// Values and their widths in bits.
type Parts = Vec<(i64, usize)>;

fn packed(parts: &[(i64, usize)]) -> Vec<u8> {
    let bits =
        parts.iter().flat_map(|&(value, width)| (0..width).rev().map(move |it| value >> it & 1));
    let byte =
        |bits: &[i64]| bits.iter().zip((0..8).rev()).map(|(bit, at)| (bit << at) as u8).sum();
    bits.collect::<Vec<_>>().chunks(8).map(byte).collect()
}

/// At 40° N, 105° W, braking, with these sections of part II.
fn bsm_with(id: i64, millisecond: i64, extras: &[(i64, Parts)]) -> Vec<u8> {
    let mut parts =
        vec![(2 * i64::from(!extras.is_empty()), 3), (9, 7), (id, 32), (millisecond, 16)];
    parts.extend([(1_300_000_000, 31), (749_999_999, 32), (4096 + 15_005, 16)]);
    parts.extend([(40, 8), (20, 8), (0, 16), (2, 3), (625, 13), (7201, 15), (126 - 4, 8)]);
    parts.extend([(2000 - 312, 12), (2000 + 50, 12), (127 + 50, 8), (32_767 + 150, 16)]);
    parts.extend([(0b01010, 5), (2, 2), (3, 2), (1, 2), (0, 2), (1, 2), (190, 10), (470, 12)]);
    parts.extend(extras.len().checked_sub(1).map(|count| (count as i64, 3)));
    for (id, content) in extras {
        let content = packed(content);
        parts.extend([(*id, 6), (content.len() as i64, 8)]);
        parts.extend(content.into_iter().map(|byte| (byte.into(), 8)));
    }
    frame(20, &packed(&parts))
}

fn bsm(id: i64, millisecond: i64) -> Vec<u8> {
    bsm_with(id, millisecond, &[])
}

/// A single-hop broadcast, with BTP.
fn networked(message: &[u8]) -> Vec<u8> {
    let [high, low] = (message.len() as u16 + 4).to_be_bytes();
    let headers = [0x11, 0, 0x1a, 1, 0x20, 0x50, 2, 0x80, high, low, 1, 0];
    [&headers[..], &[7; 28], &[0x07, 0xd1, 0, 0], message].concat()
}

/// The time of day of each event.
fn clocks(read: &Read) -> Vec<String> {
    read.ends().iter().map(|end| end[11..].trim_end_matches('Z').into()).collect()
}

fn warnings(read: &Read) -> String {
    read.counts.warnings().join("\n")
}
