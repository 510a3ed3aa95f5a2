//! What timely carries from one worker to another: one value's bytes, which are copied once into
//! timely's buffer, and read where they arrive.

use std::io::Write;

use serde::Serialize;
use serde::de::DeserializeOwned;
use timely::Accountable;
use timely::bytes::arc::Bytes;
use timely::communication::Push;
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::dataflow::channels::{ContainerBytes, Message};
use timely::progress::Stamp;

use super::wire::{decode, encode_onto};
use crate::RunError;

/// Its bytes are its turn in eight, little end first, and then its value.
#[derive(Clone, Default)]
pub struct Letter {
    to: usize,
    written: Vec<u8>,
    /// In place of `written`, if it is from another process.
    received: Option<Bytes>,
}

impl Letter {
    /// Uses the room that it had before.
    pub fn write(&mut self, to: usize, turn: u64, value: &impl Serialize) {
        self.to = to;
        self.written.clear();
        self.written.extend(turn.to_le_bytes());
        encode_onto(value, &mut self.written);
    }

    fn bytes(&self) -> &[u8] {
        self.received.as_deref().unwrap_or(&self.written)
    }

    pub fn turn(&self) -> u64 {
        self.bytes().first_chunk().map_or(0, |it| u64::from_le_bytes(*it))
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T, RunError> {
        decode(self.bytes().get(size_of::<u64>()..).unwrap_or_default())
    }
}

impl Accountable for Letter {
    fn record_count(&self) -> i64 {
        (!self.bytes().is_empty()).into()
    }
}

impl ContainerBytes for Letter {
    fn from_bytes(bytes: Bytes) -> Letter {
        Letter { received: Some(bytes), ..Letter::default() }
    }

    fn length_in_bytes(&self) -> usize {
        self.bytes().len()
    }

    fn into_bytes<W: Write>(&self, to: &mut W) {
        // timely has made room for it in memory.
        let _ = to.write_all(self.bytes());
    }
}

pub struct ByAddress;

impl Distributor<Letter> for ByAddress {
    fn partition<T: Clone, P: Push<Message<T, Letter>>>(
        &mut self,
        letter: &mut Letter,
        stamp: &Stamp<T>,
        workers: &mut [P],
    ) {
        let to = &mut workers[letter.to];
        Message::push_at(letter, stamp.clone(), to);
    }

    fn flush<T: Clone, P: Push<Message<T, Letter>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}
