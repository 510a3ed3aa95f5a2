//! What was read, skipped and cleaned, and whether that adds up to a usable input.

use super::reject::Reject;
use crate::ReadError;

/// How many rejects of each sort are kept as examples.
const EXAMPLES: usize = 5;

pub(crate) const SWAPPED: &str = "most latitudes are beyond 90 degrees, so latitude and longitude \
    may be swapped; name them with `--column lat=NAME --column lon=NAME`, or, if they are metres, \
    with `--column x=NAME --column y=NAME`";

/// Merging gives the same result in any order, and for any cut of the input into chunks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReadCounts {
    /// All records, readable or not. Titles, the header and blank lines are not records.
    pub records: u64,
    pub skipped: u64,
    /// Values that could not be read, in records that were kept.
    pub garbled: u64,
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
    /// The line and reason of the first few skipped records.
    pub first_skipped: Vec<(u64, String)>,
    /// The line and reason of the first few garbled values.
    pub first_garbled: Vec<(u64, String)>,
}

impl ReadCounts {
    pub fn events(&self) -> u64 {
        self.records - self.skipped
    }

    pub fn merge(&mut self, other: &ReadCounts) {
        self.records += other.records;
        self.skipped += other.skipped;
        self.garbled += other.garbled;
        self.recoded += other.recoded;
        self.positions += other.positions;
        self.at_zero += other.at_zero;
        self.out_of_range += other.out_of_range;
        self.bad_latitudes += other.bad_latitudes;
        self.bad_headings += other.bad_headings;
        self.unavailable += other.unavailable;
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
            let mut message = match self.events() {
                0 => "no record could be read".to_string(),
                _ => format!("{} of {} records could not be read", self.skipped, self.records),
            };
            for (line, reason) in &self.first_skipped {
                message += &format!("\n  line {line}: {reason}");
            }
            return Err(ReadError::not_understood(input, message));
        }
        if self.bad_latitudes * 2 > self.positions - self.at_zero {
            return Err(ReadError::not_understood(input, SWAPPED));
        }
        Ok(())
    }

    /// A sentence for each thing that was dropped or changed, for the closing summary.
    pub fn warnings(&self) -> Vec<String> {
        let none = &Vec::new();
        [
            (self.skipped, "record", "skipped", &self.first_skipped),
            (self.garbled, "value", "unreadable, and taken as missing", &self.first_garbled),
            (self.recoded, "line", "not UTF-8, and read as Windows-1252", none),
            (self.at_zero, "position", "exactly 0, 0, and taken as missing", none),
            (self.out_of_range, "position", "out of range, and taken as missing", none),
            (self.bad_headings, "heading", "outside 0 to 360, and taken as missing", none),
            (
                self.unavailable,
                "value",
                "the AIS code for \"unavailable\", and taken as missing",
                none,
            ),
        ]
        .into_iter()
        .filter(|(count, ..)| *count > 0)
        .map(|(count, noun, fate, examples)| {
            let verb = if count == 1 { " was" } else { "s were" };
            let examples =
                examples.iter().map(|(line, reason)| format!("\n  line {line}: {reason}"));
            format!("{count} {noun}{verb} {fate}{}", examples.collect::<String>())
        })
        .collect()
    }
}

fn keep_first(examples: &mut Vec<(u64, String)>, more: &[(u64, String)]) {
    examples.extend_from_slice(more);
    examples.sort();
    examples.truncate(EXAMPLES);
}
