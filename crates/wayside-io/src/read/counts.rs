//! What was read, skipped and cleaned, and whether that adds up to a usable input.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Deserializer, Serialize};
use wayside_model::suggest::quote;

use super::options::Role;
use super::reject::Reject;
use crate::ReadError;

/// How many rejects of each sort are kept as examples.
const EXAMPLES: usize = 5;

pub(crate) const SWAPPED: &str = "most latitudes are beyond 90 degrees, so latitude and longitude \
    may be swapped; name them with `--column lat=NAME --column lon=NAME`, or, if they are metres, \
    with `--column x=NAME --column y=NAME`";

/// Something that a format had to assume or leave out: "N {noun}s were {fate}", then the advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) struct Note {
    pub noun: &'static str,
    pub fate: &'static str,
    pub advice: &'static str,
}

impl<'de> Deserialize<'de> for Note {
    /// There are only a few notes, so the words of each are kept for good.
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Note, D::Error> {
        static WORDS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let mut words = WORDS.lock().unwrap_or_else(PoisonError::into_inner);
        let [noun, fate, advice] = <[String; 3]>::deserialize(from)?.map(|text| {
            let kept = words.get(&*text).copied().unwrap_or_else(|| text.leak());
            words.insert(kept);
            kept
        });
        Ok(Note { noun, fate, advice })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Noted {
    count: u64,
    /// The first few in the alphabet, and one more to show that there are others.
    names: BTreeSet<String>,
}

impl Noted {
    fn add_name(&mut self, name: &str) {
        if !name.is_empty() && !self.names.contains(name) {
            self.names.insert(name.into());
            if self.names.len() > EXAMPLES + 1 {
                self.names.pop_last();
            }
        }
    }

    fn warning(&self, Note { noun, fate, advice }: &Note) -> String {
        let mut names: Vec<String> = self.names.iter().take(EXAMPLES).map(|it| quote(it)).collect();
        names.extend((self.names.len() > EXAMPLES).then(|| "and others".into()));
        let colon = if names.is_empty() { "" } else { ": " };
        let verb = if self.count == 1 { " was" } else { "s were" };
        format!("{} {noun}{verb} {fate}{colon}{}\n  {advice}", self.count, names.join(", "))
    }
}

/// What a format had to assume or leave out. [`ReadCounts::warnings`] tells it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notes(BTreeMap<Note, Noted>);

impl Notes {
    /// `name` is an example, or empty.
    pub(crate) fn add(&mut self, note: Note, name: &str) {
        let noted = self.0.entry(note).or_default();
        noted.count += 1;
        noted.add_name(name);
    }

    pub(crate) fn has(&self, note: Note) -> bool {
        self.0.contains_key(&note)
    }

    fn merge(&mut self, other: &Notes) {
        for (note, theirs) in &other.0 {
            let ours = self.0.entry(*note).or_default();
            ours.count += theirs.count;
            theirs.names.iter().for_each(|name| ours.add_name(name));
        }
    }
}

/// Merging gives the same result in any order, and for any cut of the input into chunks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReadCounts {
    /// All records, readable or not. Titles, the header and blank lines are not records.
    pub records: u64,
    pub skipped: u64,
    /// Values that could not be read, in records that were kept.
    pub garbled: u64,
    /// By [`Role`], those of `garbled` that were in its column.
    pub garbled_roles: [u64; Role::ALL.len()],
    /// Lines that were not UTF-8, and were read as Windows-1252.
    pub recoded: u64,
    /// Records with both a longitude and a latitude, good or bad.
    pub positions: u64,
    /// Positions dropped for being exactly 0, 0.
    pub at_zero: u64,
    /// Positions dropped for being off the globe.
    pub out_of_range: u64,
    /// Those of `out_of_range` whose latitude is at fault, and is not the code for "unavailable".
    pub bad_latitudes: u64,
    /// Headings dropped for being outside 0 to 360.
    pub bad_headings: u64,
    /// Speeds and courses dropped for being the AIS code for "unavailable".
    pub unavailable: u64,
    /// Speeds dropped for being exactly -1.
    pub unknown_speeds: u64,
    /// The line and reason of the first few skipped records.
    pub first_skipped: Vec<(u64, String)>,
    /// The line and reason of the first few garbled values.
    pub first_garbled: Vec<(u64, String)>,
    pub notes: Notes,
}

impl ReadCounts {
    pub fn events(&self) -> u64 {
        self.records - self.skipped
    }

    pub fn merge(&mut self, other: &ReadCounts) {
        self.records += other.records;
        self.skipped += other.skipped;
        self.garbled += other.garbled;
        self.garbled_roles.iter_mut().zip(other.garbled_roles).for_each(|(ours, it)| *ours += it);
        self.unknown_speeds += other.unknown_speeds;
        self.recoded += other.recoded;
        self.positions += other.positions;
        self.at_zero += other.at_zero;
        self.out_of_range += other.out_of_range;
        self.bad_latitudes += other.bad_latitudes;
        self.bad_headings += other.bad_headings;
        self.unavailable += other.unavailable;
        self.notes.merge(&other.notes);
        keep_first(&mut self.first_skipped, &other.first_skipped);
        keep_first(&mut self.first_garbled, &other.first_garbled);
    }

    /// `rejects` are in the order of their lines and reasons.
    pub(crate) fn count_rejects(&mut self, rejects: &[Reject]) {
        for reject in rejects {
            let (count, examples) = match reject.is_kept {
                true => (&mut self.garbled, &mut self.first_garbled),
                false => (&mut self.skipped, &mut self.first_skipped),
            };
            *count += 1;
            if examples.len() < EXAMPLES {
                examples.push((reject.line, reject.reason.clone()));
            }
        }
    }

    /// For the end of the input called `input`: fails if most of it was not usable.
    pub fn check(&self, input: &str) -> Result<(), ReadError> {
        if self.skipped * 2 > self.records {
            let message = match self.events() {
                0 => "no record could be read".to_string(),
                _ => format!("{} of {} records could not be read", self.skipped, self.records),
            };
            return Err(ReadError::not_understood(input, message + &lines(&self.first_skipped)));
        }
        let mut roles = Role::ALL.into_iter().zip(self.garbled_roles);
        if let Some((role, count)) = roles.find(|(_, count)| count * 2 > self.events()) {
            return Err(ReadError::not_understood(
                input,
                format!(
                    "the {role} could not be read in {count} of {} records{}\n  \
                 name another column with `--column {role}=NAME`, or do without by `--column {role}=`",
                    self.events(),
                    lines(&self.first_garbled)
                ),
            ));
        }
        if self.bad_latitudes * 2 > self.positions - self.at_zero {
            return Err(ReadError::not_understood(input, SWAPPED));
        }
        Ok(())
    }

    /// A sentence for each thing that was dropped or changed, for the closing summary.
    pub fn warnings(&self) -> Vec<String> {
        const DERIVED: &str =
            "\n  a missing speed, heading or acceleration is derived instead, where it can be";
        let derivable = [Role::Speed, Role::Heading, Role::Accel];
        let mut garbled = lines(&self.first_garbled);
        garbled.extend(
            derivable.iter().any(|&it| self.garbled_roles[it as usize] > 0).then_some(DERIVED),
        );
        let none = "";
        [
            (self.skipped, "record", "skipped", &*lines(&self.first_skipped)),
            (self.garbled, "value", "unreadable, and taken as missing", &garbled),
            (
                self.recoded,
                "line",
                "not UTF-8, and read as Windows-1252",
                "\n  if that is wrong, name the encoding with `--encoding`",
            ),
            (self.at_zero, "position", "exactly 0, 0, and taken as missing", none),
            (self.out_of_range, "position", "out of range, and taken as missing", none),
            (self.bad_headings, "heading", "outside 0 to 360, and taken as missing", DERIVED),
            (
                self.unknown_speeds,
                "speed",
                "-1, which means unknown, and taken as missing",
                DERIVED,
            ),
            (
                self.unavailable,
                "value",
                "the AIS code for \"unavailable\", and taken as missing",
                DERIVED,
            ),
        ]
        .into_iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, fate, details)| {
            let verb = if count == 1 { " was" } else { "s were" };
            format!("{count} {noun}{verb} {fate}{details}")
        })
        .chain(self.notes.0.iter().map(|(note, noted)| noted.warning(note)))
        .collect()
    }
}

fn lines(examples: &[(u64, String)]) -> String {
    examples.iter().map(|(line, reason)| format!("\n  line {line}: {reason}")).collect()
}

fn keep_first(examples: &mut Vec<(u64, String)>, more: &[(u64, String)]) {
    examples.extend_from_slice(more);
    examples.sort();
    examples.truncate(EXAMPLES);
}
