//! Decodes the one UPER frame that some bytes begin with.

use c_its_parser::standards::denm_2_2_1::denm_pdu_description::DENM;
use c_its_parser::standards::mapem_2_2_1::mapem_pdu_descriptions::MAPEM;
use c_its_parser::standards::spatem_2_2_1::spatem_pdu_descriptions::SPATEM;
use serde_json::Value;

use super::bits::{Bits, Decoded, ENDS_EARLY};
use super::message::Message;
use super::tree::Tree;
use super::{bsm, cam, denm, map, map_bits, spat};

/// UPER splits a value of 16 KiB or more, which no radio frame could hold.
pub const LONGEST_FRAME: usize = (16 << 10) + 4;

pub const MAP: i64 = 18;
pub const SPAT: i64 = 19;
pub const BSM: i64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    J2735,
    Etsi,
    /// ETSI's, behind GeoNetworking and BTP headers.
    Networked,
}

pub struct Frame {
    pub message: Message,
    pub length: usize,
}

impl Frame {
    /// Whether its content was decoded, which chance bytes hardly pass.
    pub fn is_proven(&self) -> bool {
        !matches!(self.message, Message::Other(_))
    }
}

pub fn other_j2735(id: i64) -> Message {
    Message::Other(format!("J2735 message {id}"))
}

impl Family {
    /// Of the frame that `bytes` seem to begin with, by the first two.
    pub fn of(bytes: &[u8]) -> Option<Family> {
        match bytes {
            [0, 18..=63 | 240..=255, ..] => Some(Family::J2735),
            [1 | 2, 1..=31, ..] => Some(Family::Etsi),
            [0x11, 0, ..] => Some(Family::Networked),
            _ => None,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Result<Frame, String> {
        let bytes = &bytes[..bytes.len().min(LONGEST_FRAME)];
        match self {
            _ if Family::of(bytes) != Some(self) => Err("no frame begins here".into()),
            Family::J2735 => j2735(bytes).map_err(damaged),
            Family::Etsi => etsi(bytes),
            Family::Networked => networked(&bytes[bytes.len().min(4)..])
                .map(|frame| Frame { length: frame.length + 4, ..frame }),
        }
    }
}

fn damaged(fault: &str) -> String {
    format!("the frame is damaged: {fault}")
}

fn j2735(bytes: &[u8]) -> Decoded<Frame> {
    let mut frame = Bits::new(bytes);
    let (id, mut bits) = (frame.take(16)?, frame.wrapped()?);
    let length = frame.bytes_read();
    let message = match id {
        MAP => Message::Map(map_bits::of_bits(&mut bits)?),
        SPAT => Message::Spat(spat::of_bits(&mut bits)?),
        BSM => Message::Vehicle(Box::new(bsm::of_bits(&mut bits)?)),
        _ => return bits.skip(32).map(|()| Frame { message: other_j2735(id), length }),
    };
    bits.finish()?;
    Ok(Frame { message, length })
}

/// A message that is not read has no length to tell, so it takes all of `bytes`.
fn etsi(bytes: &[u8]) -> Result<Frame, String> {
    let (message, length) = match *bytes {
        [2, 2, ..] => decode(bytes).map(|(it, length)| (cam::of_decoded(it), length))?,
        [2, 1, ..] => {
            through_tree::<DENM>(bytes, |it| denm::of_tree(it.at("denm")).map(Message::Hazard))?
        }
        [1 | 2, 4, ..] => {
            through_tree::<SPATEM>(bytes, |it| spat::of_tree(it.at("spat")).map(Message::Spat))?
        }
        [1 | 2, 5, ..] => {
            through_tree::<MAPEM>(bytes, |it| map::of_tree(it.at("map")).map(Message::Map))?
        }
        [version, id, _, _, _, _, ..] => {
            (Message::Other(format!("ETSI message {id} in version {version}")), bytes.len())
        }
        _ => return Err(damaged(ENDS_EARLY)),
    };
    Ok(Frame { message, length })
}

fn decode<T: rasn::Decode>(bytes: &[u8]) -> Result<(T, usize), String> {
    let (message, rest) = rasn::uper::decode_with_remainder(bytes)
        .map_err(|_| damaged("it is cut off, or a value is out of range"))?;
    Ok((message, bytes.len() - rest.len()))
}

/// By way of JER, so that one piece of code gives a message its meaning in every encoding.
fn through_tree<T: rasn::Decode + rasn::Encode>(
    bytes: &[u8],
    read: impl FnOnce(Tree) -> Result<Message, String>,
) -> Result<(Message, usize), String> {
    let (message, length) = decode::<T>(bytes)?;
    let text = rasn::jer::encode(&message).ok();
    let value: Option<Value> = text.and_then(|it| serde_json::from_str(&it).ok());
    Ok((read(Tree::new(&value.ok_or_else(|| damaged("a value is out of range"))?))?, length))
}

/// From the common header of EN 302 636-4-1 on. The crate's own reader of these headers panics on
/// some damaged signatures.
fn networked(bytes: &[u8]) -> Result<Frame, String> {
    let &[next, form, _, _, high, low, ..] = bytes else { return Err(damaged(ENDS_EARLY)) };
    let addresses = match form {
        0x10 => 24,
        0x20 | 0x61 => 48,
        0x30..=0x32 | 0x40..=0x42 => 44,
        0x50 | 0x51 => 28,
        0x60 => 36,
        _ => return Err(damaged("its GeoNetworking header is of no known type")),
    };
    let length = 8 + addresses + usize::from(u16::from_be_bytes([high, low]));
    let payload = bytes.get(8 + addresses..length).ok_or_else(|| damaged(ENDS_EARLY))?;
    let message = match (next >> 4, payload) {
        // BTP, with its ports.
        (1 | 2, [_, _, _, _, message @ ..]) => etsi(message)?.message,
        _ => Message::Other("GeoNetworking packet with no message".into()),
    };
    Ok(Frame { message, length })
}

/// The content of an envelope of IEEE 1609.2, plain or signed. The signature is not checked.
fn out_of_envelope(bytes: &[u8]) -> Option<&[u8]> {
    let plain = if let [3, 0x81, _, 0x40, inner @ ..] = bytes { inner } else { bytes };
    let (length, content) = match plain {
        [3, 0x80, 0x82, high, low, rest @ ..] => (u16::from_be_bytes([*high, *low]), rest),
        [3, 0x80, 0x81, length, rest @ ..] | [3, 0x80, length @ 0..=0x7f, rest @ ..] => {
            (u16::from(*length), rest)
        }
        _ => return None,
    };
    content.get(..length.into())
}

/// Decodes bytes that are known to be one packet, which may then be signed.
pub fn of_packet(bytes: &[u8]) -> Result<Frame, String> {
    if let [0x12, 0, _, _, secured @ ..] = bytes {
        return networked(out_of_envelope(secured).ok_or("it is encrypted, or damaged")?);
    }
    let bytes = out_of_envelope(bytes).unwrap_or(bytes);
    let family = Family::of(bytes).ok_or("it is not a frame of J2735 or ETSI")?;
    let frame = family.decode(bytes)?;
    // ETSI's later editions add to the end of a message.
    match family == Family::J2735 && bytes[frame.length..].iter().any(|&byte| byte != 0) {
        true => Err(damaged("it is longer than its length says")),
        false => Ok(frame),
    }
}
