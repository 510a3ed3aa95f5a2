//! Hands out an input in chunks, on one thread, for any thread to decode.

use super::cutter::{Cut, Cutter, USUAL_SIZE};
use super::meter::Meter;
use super::translator::{Translated, Translator};
use crate::ReadError;
use crate::limits::LONGEST_RECORD;

/// Whole records.
#[derive(Clone, Debug)]
pub struct Chunk {
    pub(crate) held: Held,
    /// How much of the source was taken since the chunk before.
    pub(crate) bytes: u64,
}

#[derive(Clone, Debug)]
pub(crate) enum Held {
    Text(Cut),
    Translated(Box<Translated>),
}

pub(crate) enum Supply {
    Text(Cutter),
    Translated(Box<dyn Translator>),
}

pub struct Chunker {
    name: String,
    supply: Supply,
    size: usize,
    meter: Meter,
    bytes_told: u64,
    /// Why the columns that were asked for cannot be read.
    refusal: Option<String>,
}

impl Chunker {
    pub(crate) fn new(
        name: String,
        supply: Supply,
        meter: Meter,
        refusal: Option<String>,
    ) -> Chunker {
        Chunker { name, supply, size: USUAL_SIZE, meter, bytes_told: 0, refusal }
    }

    /// The most bytes in a chunk, unless one record needs more.
    pub fn set_chunk_size(&mut self, bytes: usize) {
        self.size = bytes.clamp(1, LONGEST_RECORD);
    }

    /// Fails if one of the columns that were asked for could be read in two ways.
    pub fn check(&self) -> Result<(), ReadError> {
        self.refusal.as_ref().map_or(Ok(()), |it| Err(ReadError::not_understood(&self.name, it)))
    }

    /// `None` at the end. On a live stream it waits only until one whole record has arrived.
    pub fn next_chunk(&mut self) -> Result<Option<Chunk>, ReadError> {
        self.check()?;
        let held = match &mut self.supply {
            Supply::Text(cutter) => cutter.next_cut(self.size)?.map(Held::Text),
            Supply::Translated(translator) => {
                translator.next_chunk(self.size)?.map(|it| Held::Translated(Box::new(it)))
            }
        };
        let taken = self.meter.bytes();
        let bytes = taken - std::mem::replace(&mut self.bytes_told, taken);
        Ok(held.map(|held| Chunk { held, bytes }))
    }
}
