//! Makes events of many messages at once.
//!
//! Invariant: a message is rejected only for its own fault. What fails among others is tried again
//! in smaller groups, down to itself alone.

use std::io::Cursor;

use serde::{Deserialize, Serialize};
use wayside_io::{Input, Pace, ReadOptions};
use wayside_model::hash::{combine, hash_bytes};
use wayside_runtime::live::{Delivery, SetAside, Verdict};

use super::intake::MOST_CHARACTERS;
use super::parcel::Item;
use super::pieces::{self, Cut, Message, Piece, Sort};
use crate::refusal::Refusal;

const MOST_MEBIBYTES: usize = 16;
/// The events of many messages are in memory at once, so packed ones could otherwise fill it.
const MOST_GROWTH: usize = 200;

/// A file of nothing else is refused, but on a feed they are sound messages that give no event.
const ONLY_MAPS: &str = "it has MAPs, and no events";

#[derive(Default)]
pub struct Reading {
    pub items: Vec<Item>,
    /// Each with its message.
    pub rejects: Vec<(usize, SetAside)>,
}

impl Reading {
    /// Adds a whole input, as a request would bring it.
    pub fn add_body(
        &mut self,
        message: usize,
        body: Vec<u8>,
        options: &ReadOptions,
    ) -> Result<(), String> {
        if let Some(mut delivery) = read(body, options)? {
            self.rejects.extend(delivery.set_aside.drain(..).map(|it| (message, it)));
            self.items.extend(Item::unpack(delivery, message));
        }
        Ok(())
    }

    /// For a reading of so many messages.
    pub fn sum_up(self, messages: usize) -> (Vec<Item>, Heard) {
        let fruitful = self.items.iter().map(|it| it.message);
        let mut fruitful = Vec::from_iter(fruitful.chain(self.rejects.iter().map(|it| it.0)));
        fruitful.sort_unstable();
        fruitful.dedup();
        let (messages, without_events) = (messages as u64, (messages - fruitful.len()) as u64);
        let rejects = self.rejects.into_iter().map(|it| it.1).collect();
        (self.items, Heard { messages, without_events, rejects, dropped: 0 })
    }
}

/// What a source has brought besides events, as its feed counts that.
#[derive(Default, Serialize, Deserialize)]
pub struct Heard {
    pub messages: u64,
    pub without_events: u64,
    pub dropped: u64,
    pub rejects: Vec<SetAside>,
}

#[cfg(feature = "kafka")]
impl Heard {
    pub fn add(&mut self, mut more: Heard) {
        self.messages += more.messages;
        self.without_events += more.without_events;
        self.dropped += more.dropped;
        self.rejects.append(&mut more.rejects);
    }
}

/// `None` if it is sound, and has no events.
fn read(body: Vec<u8>, options: &ReadOptions) -> Result<Option<Delivery>, String> {
    match Delivery::read(body, options).map_err(|it| Refusal::of_body(it).error) {
        Ok(delivery) => Ok(Some(delivery)),
        Err(why) if why.contains(ONLY_MAPS) => Ok(None),
        Err(why) => Err(why.strip_prefix("the body: ").unwrap_or(&why).into()),
    }
}

/// What is not text is shown in hex.
pub fn unreadable(reason: &str, bytes: &[u8]) -> SetAside {
    let is_text = |it: &&str| !it.contains(|it: char| it.is_control() && !it.is_whitespace());
    let record = match str::from_utf8(bytes).ok().filter(is_text) {
        Some(text) => text.chars().take(MOST_CHARACTERS).collect(),
        None => crate::hex(&bytes[..bytes.len().min(MOST_CHARACTERS / 2)]),
    };
    SetAside { line: 1, verdict: Verdict::Unreadable, reason: reason.into(), record }
}

/// The events are in the order of their messages.
pub fn read_all(messages: &[Message], options: &ReadOptions) -> Reading {
    let mut reader = Reader { messages, options: options.clone(), reading: Reading::default() };
    let mut all = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let payload = &message.payload;
        if payload.len() > MOST_MEBIBYTES << 20 {
            reader.reject(index, &format!("it has more than {MOST_MEBIBYTES} MiB"), payload);
        } else if !payload.trim_ascii().is_empty() {
            match pieces::cut(index, message, options.no_header) {
                Cut::Pieces(pieces) => all.extend(pieces),
                Cut::Whole => reader.read_whole(index, payload),
                Cut::Refused(why) => reader.reject(index, &why, payload),
            }
        }
    }
    all.sort_by_key(|it| (it.sort, it.shape));
    for group in all.chunk_by(|a, b| (a.sort, a.shape) == (b.sort, b.shape)) {
        if holds_records(&group[0], options) {
            group.iter().for_each(|it| reader.read_whole(it.message, it.bytes));
        } else {
            reader.read_together(&Vec::from_iter(group));
        }
    }
    let mut reading = reader.reading;
    reading.items.sort_by_key(|it| it.message);
    reading.rejects.sort_by_key(|it| it.0);
    reading
}

/// Whether it is JSON whose records are in an array. In a log it would pass for one record.
fn holds_records(piece: &Piece<'_>, options: &ReadOptions) -> bool {
    let is_document = |input: Input| {
        ["JSON in", "GeoJSON", "GTFS"].iter().any(|it| input.describe_format().starts_with(it))
    };
    piece.sort == Sort::Json && piece.bytes.contains(&b'[') && {
        let line = Vec::from_iter(piece.bytes.iter().copied().filter(|it| !b"\r\n".contains(it)));
        Input::of_reader("", Cursor::new(line), Pace::Stored, options).is_ok_and(is_document)
    }
}

struct Reader<'a> {
    messages: &'a [Message],
    options: ReadOptions,
    reading: Reading,
}

impl Reader<'_> {
    fn reject(&mut self, message: usize, reason: &str, bytes: &[u8]) {
        self.reading.rejects.push((message, unreadable(reason, bytes)));
    }

    fn try_whole(&mut self, message: usize, bytes: &[u8]) -> Result<(), String> {
        self.options.received = Some(self.messages[message].received);
        let mut own = Reading::default();
        own.add_body(message, bytes.into(), &self.options)?;
        let records = own
            .items
            .iter()
            .map(|it| &it.sent.record)
            .chain(own.rejects.iter().map(|it| &it.1.record));
        if records.map(|it| size_of::<Item>() + it.len()).sum::<usize>() > MOST_GROWTH * bytes.len()
        {
            return Err(format!("its events take more than {MOST_GROWTH} times its size"));
        }
        self.reading.items.append(&mut own.items);
        self.reading.rejects.append(&mut own.rejects);
        Ok(())
    }

    fn read_whole(&mut self, message: usize, bytes: &[u8]) {
        if let Err(why) = self.try_whole(message, bytes) {
            self.reject(message, &why, bytes);
        }
    }

    /// For a piece that is no line of a log, for this reason. It may be an input of its own.
    fn read_apart(&mut self, piece: &Piece<'_>, reason: &str) {
        let may_be_input = matches!(piece.sort, Sort::Json | Sort::Frame);
        if !may_be_input || self.try_whole(piece.message, piece.bytes).is_err() {
            self.reject(piece.message, reason, piece.bytes);
        }
    }

    fn read_together(&mut self, pieces: &[&Piece<'_>]) {
        let Some(first) = pieces.first() else { return };
        let body = String::from_iter(pieces.iter().flat_map(|it| [&it.line, "\n"]));
        self.options.received = Some(self.messages[first.message].received);
        let options = ReadOptions { no_header: first.sort == Sort::Row, ..self.options.clone() };
        match read(body.into(), &options) {
            Ok(Some(delivery)) => self.add(pieces, delivery),
            Ok(None) => {}
            Err(_) if pieces.iter().any(|it| it.message != first.message) => {
                let middle = pieces[pieces.len() / 2].message.max(first.message + 1);
                let (earlier, later) =
                    pieces.split_at(pieces.partition_point(|it| it.message < middle));
                self.read_together(earlier);
                self.read_together(later);
            }
            Err(why) if pieces.len() > 1 => {
                pieces.iter().for_each(|it| self.reject(it.message, &why, it.bytes));
            }
            // The reader has then taken the line for some other format.
            Err(why) if first.sort == Sort::Frame && !why.contains("V2X") => {
                self.read_apart(first, "it is not a V2X frame that can be read");
            }
            Err(why) => self.read_apart(first, &why),
        }
    }

    fn add(&mut self, pieces: &[&Piece<'_>], mut delivery: Delivery) {
        let on_line = |line: u64| pieces[(line as usize).clamp(1, pieces.len()) - 1];
        let rejects = std::mem::take(&mut delivery.set_aside);
        for mut item in Item::unpack(delivery, 0) {
            let piece = on_line(item.sent.line);
            (item.message, item.sent.line) = (piece.message, 1);
            // A message that comes again is a repeat, though its line has another time of receipt.
            if matches!(piece.sort, Sort::Json | Sort::Frame) {
                let topic = self.messages[piece.message].topic.as_bytes();
                let topic = if piece.sort == Sort::Json { hash_bytes(topic) } else { 0 };
                item.sent.digest = combine(topic, hash_bytes(piece.bytes));
            }
            self.reading.items.push(item);
        }
        let (mut again, has_read_some) = (Vec::new(), rejects.len() < pieces.len());
        for reject in rejects {
            let piece = on_line(reject.line);
            match reject.verdict {
                Verdict::Garbled => {
                    self.reading.rejects.push((piece.message, SetAside { line: 1, ..reject }));
                }
                // It may only spell its time otherwise than the rest.
                _ if piece.sort == Sort::Json && has_read_some => again.push(piece),
                _ => self.read_apart(piece, &reject.reason),
            }
        }
        again.sort_by_key(|it| it.message);
        self.read_together(&again);
    }
}

#[cfg(test)]
#[path = "reader_tests.rs"]
mod tests;
