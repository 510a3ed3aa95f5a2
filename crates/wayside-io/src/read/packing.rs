//! Unpacks compressed input, whatever it is called.

use std::io::{self, Read};

use super::encoding::{Bytes, peek};
use super::meter::Meter;
use crate::ReadError;
use crate::limits::{ALWAYS_UNPACKED, DEEPEST_PACKING, GREATEST_PACKING_RATIO};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    Gzip,
    Zstd,
    Bzip2,
    Zip,
}

impl Packing {
    pub fn name(self) -> &'static str {
        match self {
            Packing::Gzip => "gzip",
            Packing::Zstd => "zstd",
            Packing::Bzip2 => "bzip2",
            Packing::Zip => "zip",
        }
    }

    pub fn of(head: &[u8]) -> Option<Packing> {
        match head {
            [0x1f, 0x8b, ..] => Some(Packing::Gzip),
            // The second is a skippable frame, with which `pzstd` begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Some(Packing::Zstd)
            }
            [b'B', b'Z', b'h', b'1'..=b'9', 0x31, 0x41, 0x59, ..]
            | [b'B', b'Z', b'h', b'1'..=b'9', 0x17, 0x72, 0x45, ..] => Some(Packing::Bzip2),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Packing::Zip),
            _ => None,
        }
    }
}

/// How a file that is not read begins, what it is, and what to do.
const REFUSED: [(&[u8], &str); 5] = [
    (b"\xfd7zXZ", "it is compressed with xz; unpack it first, for example with `xz -dc`"),
    (b"\x04\x22\x4d\x18", "it is compressed with lz4; unpack it first, for example with `lz4 -dc`"),
    (b"7z\xbc\xaf", "it is a 7-Zip archive; unpack it first"),
    (b"\xd0\xcf\x11\xe0", "it is a spreadsheet; save it as CSV"),
    (b"SQLite ", "it is an SQLite database or a GeoPackage; export it as CSV or GeoJSON"),
];

/// Enough for every mark, unless a whole line is shorter than that.
pub fn has_mark(head: &[u8]) -> bool {
    head.len() >= 7 || head.contains(&b'\n')
}

/// The content of `reader`, and its packings from the outside in.
pub fn unpack(name: &str, mut reader: Bytes) -> Result<(Bytes, Vec<Packing>), ReadError> {
    let refuse = |message: &str| Err(ReadError::not_understood(name, message));
    let (meter, mut packings) = (Meter::default(), Vec::new());
    loop {
        let head;
        (head, reader) = peek(reader, has_mark).map_err(|error| ReadError::io(name, error))?;
        if let Some((_, why)) = REFUSED.iter().find(|(mark, _)| head.starts_with(mark)) {
            return refuse(why);
        }
        if head.get(257..262) == Some(b"ustar") && head[99] == 0 {
            return refuse("it is a tar archive; unpack it, and name the folder");
        }
        let Some(packing) = Packing::of(&head) else { return Ok((reader, packings)) };
        if packings.len() == DEEPEST_PACKING {
            return refuse(&format!("it is packed more than the limit of {DEEPEST_PACKING} times"));
        }
        if packings.is_empty() {
            reader = meter.count(reader);
        }
        let content: Bytes = match packing {
            Packing::Gzip => Box::new(flate2::read::MultiGzDecoder::new(reader)),
            Packing::Bzip2 => Box::new(bzip2::read::MultiBzDecoder::new(reader)),
            Packing::Zstd => {
                Box::new(zstd::Decoder::new(reader).map_err(|error| ReadError::io(name, error))?)
            }
            Packing::Zip => {
                return refuse(
                    "it is a zip archive, which is read only as a file of its own; name the file, \
                     or unpack it first",
                );
            }
        };
        reader = Box::new(Unpacked::new(content, packing, meter.clone()));
        packings.push(packing);
    }
}

/// Names the packing in errors, and refuses content that is out of all proportion to its file.
pub struct Unpacked<R> {
    content: R,
    packing: Packing,
    packed: Meter,
    given: u64,
}

impl<R> Unpacked<R> {
    pub fn new(content: R, packing: Packing, packed: Meter) -> Unpacked<R> {
        Unpacked { content, packing, packed, given: 0 }
    }
}

impl<R: Read> Read for Unpacked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let name = self.packing.name();

        let count = self.content.read(buffer).map_err(|error| match error.kind() {
            _ if error.raw_os_error().is_some() || Damage::of(&error).is_some() => error,
            io::ErrorKind::Interrupted => error,
            io::ErrorKind::UnexpectedEof => Damage::error(format!(
                "its {name} data is cut short; to use what is there, unpack it in a pipe"
            )),
            _ => Damage::error(format!("its {name} data is damaged: {error}")),
        })?;
        self.given += count as u64;
        if self.given > ALWAYS_UNPACKED.max(self.packed.bytes() * GREATEST_PACKING_RATIO) {
            return Err(Damage::error(format!(
                "it unpacks to more than the limit of {GREATEST_PACKING_RATIO} times its size; if \
                 that is right, unpack it first"
            )));
        }
        Ok(count)
    }
}

/// A fault of the input that shows only as it is read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Damage(pub String);

impl Damage {
    pub fn error(message: String) -> io::Error {
        io::Error::new(io::ErrorKind::InvalidData, Damage(message))
    }

    pub fn of(error: &io::Error) -> Option<&Damage> {
        error.get_ref()?.downcast_ref()
    }
}
