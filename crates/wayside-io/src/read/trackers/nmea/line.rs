//! Finds the sentences in a line, and what a logger wrote before them.

use jiff::tz::TimeZone;
use wayside_model::time::{Time, TimeForm};

use crate::read::times::TimeFormat;

/// A longer prefix is not searched for a time.
const LONGEST_PREFIX: usize = 200;

const SEPARATORS: [char; 7] = [' ', '\t', ',', ';', '|', '[', ']'];

/// The length of the address, if `text` begins with a sentence such as `$GPRMC,`.
fn address_length(text: &[u8]) -> Option<usize> {
    let [b'$' | b'!', b'A'..=b'Z', ..] = text else { return None };
    let is_letter = |it: &&u8| it.is_ascii_uppercase() || it.is_ascii_digit();
    let length = text[1..].iter().take(12).take_while(is_letter).count();
    // Only a maker's own sentences, which begin with `P`, may have another length.
    let is_usual = length == 5 || (text[1] == b'P' && length >= 4);
    (is_usual && matches!(text.get(length + 1), Some(b',' | b'*'))).then_some(length)
}

fn find_sentence(text: &str, from: usize) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut starts = memchr::memchr2_iter(b'$', b'!', &bytes[from..]).map(|at| at + from);
    starts.find(|&at| address_length(&bytes[at..]).is_some())
}

pub struct Line<'a> {
    pub prefix: &'a str,
    rest: &'a str,
}

/// What a tag block or a logger says of a line.
#[derive(Default)]
pub struct Logged<'a> {
    pub time: Option<Time>,
    pub source: Option<&'a str>,
}

impl<'a> Line<'a> {
    pub fn of(text: &'a str) -> Option<Line<'a>> {
        let (prefix, rest) = text.split_at(find_sentence(text, 0)?);
        Some(Line { prefix, rest })
    }

    /// Several, if a line ending was lost.
    pub fn sentences(&self) -> impl Iterator<Item = Sentence<'a>> + use<'a> {
        let mut rest = self.rest;
        std::iter::from_fn(move || {
            let length = address_length(rest.as_bytes())?;
            let text;
            (text, rest) = rest.split_at(find_sentence(rest, 1).unwrap_or(rest.len()));
            let (body, checksum) = text.split_once('*').map_or((text, None), |(a, b)| (a, Some(b)));
            Some(Sentence { address: &text[1..=length], body: &body[1..], checksum })
        })
    }

    pub fn logged(&self, zone: &TimeZone) -> Logged<'a> {
        if self.prefix.is_empty() || self.prefix.len() > LONGEST_PREFIX {
            return Logged::default();
        }
        let (words, tags) = self.prefix.split_once('\\').unwrap_or((self.prefix, ""));
        let tag = |name: &str| tags.split([',', '*', '\\']).find_map(|it| it.strip_prefix(name));
        // Bytes that run straight into a sentence are noise on the wire.
        let is_set_off = words.ends_with(SEPARATORS) || words.ends_with(':');
        let words = words.trim_start_matches(SEPARATORS);
        let ends = words.match_indices(SEPARATORS).map(|(at, _)| at).chain([words.len()]);
        let timed = ends.rev().find_map(|at| {
            Some((parse_time(words[..at].trim_end_matches(':'), zone)?, &words[at..]))
        });
        let word =
            timed.map_or(words, |(_, rest)| rest).trim_matches(SEPARATORS).trim_end_matches(':');
        Logged {
            time: tag("c:").and_then(|it| parse_time(it, zone)).or(timed.map(|(time, _)| time)),
            source: tag("s:")
                .filter(|it| !it.is_empty())
                .or((is_set_off && is_name(word)).then_some(word)),
        }
    }
}

fn parse_time(text: &str, zone: &TimeZone) -> Option<Time> {
    // An IMEI would pass for microseconds.
    let format = TimeFormat::guess([text].into_iter().filter(|it| !is_imei(it)), None)?;
    format.parse(text, zone).filter(|_| format.form() == TimeForm::Calendar)
}

fn is_imei(word: &str) -> bool {
    word.len() == 15 && word.bytes().all(|it| it.is_ascii_digit())
}

/// Not a counter or a time, nor the word with which some loggers name the format.
fn is_name(word: &str) -> bool {
    let is_plain = word.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-./".contains(&it));
    let is_word = word.starts_with(|it: char| it.is_ascii_alphabetic() || it == '/');
    is_imei(word) || (is_plain && is_word && !matches!(word, "N" | "NMEA"))
}

pub struct Sentence<'a> {
    /// The talker and the type, such as `GPRMC`.
    pub address: &'a str,
    /// From the address to the checksum.
    pub body: &'a str,
    /// With whatever follows it.
    pub checksum: Option<&'a str>,
}

impl<'a> Sentence<'a> {
    pub fn kind(&self) -> &'a str {
        if self.address.starts_with('P') { self.address } else { &self.address[2..] }
    }

    /// False only if it has a checksum, and that is wrong.
    pub fn is_sound(&self) -> bool {
        self.checksum.is_none_or(|text| {
            let stated = text.get(..2).and_then(|it| u8::from_str_radix(it, 16).ok());
            stated == Some(self.body.bytes().fold(0, |sum, byte| sum ^ byte))
        })
    }
}
