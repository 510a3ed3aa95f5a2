//! Cuts frames that lie back to back, and finds the next one after damage.
//!
//! UPER has no checksum and no mark between frames. A frame that was cut short may still decode,
//! with the start of the next as its end. It shows by a sound frame inside it, and none after it.

use super::frame::{Family, Frame, LONGEST_FRAME};

/// With this much to look at, a verdict is the same however the input arrives.
pub const LOOK_AHEAD: usize = 3 * LONGEST_FRAME;

/// How far into a file the first sound frames may lie.
const LATEST_START: usize = 4096;

/// The family of a file that begins so, if it holds frames.
pub fn family_of(head: &[u8]) -> Option<Family> {
    match head {
        // No text and no other format that is read begins with these.
        [0, 18..=20, 1..=0xbf, ..] | [1 | 2, 1 | 2 | 4 | 5, ..] => Family::of(head),
        [0x11, 0, _, _, 0 | 0x10 | 0x20, ..] => Family::of(head),
        _ => (0..head.len().min(LATEST_START)).find_map(|start| {
            let family = Family::of(&head[start..])?;
            let first = decode(family, &head[start..]).ok()?;
            let rest = &head[start + first.length..];
            let is_sure = match start {
                0 => rest.is_empty() || decode(family, rest).is_ok(),
                _ => first.is_proven() && decode(family, rest).is_ok_and(|it| it.is_proven()),
            };
            is_sure.then_some(family)
        }),
    }
}

fn decode(family: Family, bytes: &[u8]) -> Result<Frame, String> {
    match (family, bytes) {
        (Family::Etsi, [2, 1 | 2, ..] | [_, 4 | 5, ..])
        | (Family::J2735 | Family::Networked, _) => family.decode(bytes),
        _ => Err("no CAM, DENM, SPATEM or MAPEM begins here".into()),
    }
}

/// The first frame after the start of `bytes`, and before `end`, that `is_enough` at its place.
fn find(
    family: Family,
    bytes: &[u8],
    end: usize,
    is_enough: impl Fn(usize, &Frame) -> bool,
) -> Option<usize> {
    let mut starts = (1..end).filter(|&start| Family::of(&bytes[start..]) == Some(family));
    starts.find(|&start| decode(family, &bytes[start..]).is_ok_and(|it| is_enough(start, &it)))
}

/// What `bytes` begin with, and its length. `None` until that can be told. `is_all` says that they
/// are the rest of the input, or at least [`LOOK_AHEAD`].
pub fn cut(family: Family, bytes: &[u8], is_all: bool) -> Option<(Result<Frame, String>, usize)> {
    let bytes = &bytes[..bytes.len().min(LOOK_AHEAD)];
    let reach = bytes.len().min(LONGEST_FRAME);
    let inside = |start: usize, frame: &Frame| {
        find(family, &bytes[start..], frame.length, |_, inner| inner.is_proven())
    };
    let is_followed = |end: usize, is_enough: fn(&Frame) -> bool| {
        end == bytes.len() || decode(family, &bytes[end..]).is_ok_and(|it| is_enough(&it))
    };
    let fault = match decode(family, bytes) {
        Ok(frame) => {
            let length = frame.length;
            return Some(match inside(0, &frame) {
                Some(start) if !frame.is_proven() || !is_followed(length, Frame::is_proven) => {
                    (Err("the frame is cut short by the next".into()), start)
                }
                _ => (Ok(frame), length),
            });
        }
        Err(fault) => fault,
    };
    // On a live stream the rest of the frame may be on its way, unless a later one has just come.
    let is_last = |start, frame: &Frame| frame.is_proven() && start + frame.length == bytes.len();
    if !is_all && find(family, bytes, reach, is_last).is_none() {
        return None;
    }
    // Chance bytes can pass for a frame whose length and content do not check each other.
    let is_sure = |start: usize, frame: &Frame| match frame.is_proven() {
        true => family != Family::Etsi || is_followed(start + frame.length, |_| true),
        false => is_followed(start + frame.length, |_| true) && inside(start, frame).is_none(),
    };
    Some((Err(fault), find(family, bytes, reach, is_sure).unwrap_or(reach)))
}
