//! The matches that the page lists: all, or as fair a sample as there is room for.
//!
//! The rule that takes most room gives up the match with the greatest id, which is a hash. So a
//! rare rule keeps all its matches, and a common one is thinned evenly over the whole run.

use std::collections::{BTreeSet, BinaryHeap};

use wayside_io::{Format, MatchWriter};
use wayside_lang::program::Program;
use wayside_model::hash::hash_bytes;
use wayside_model::matches::Match;
use wayside_model::time::Time;

use super::page::inert;
use super::tally::Tally;

const MOST_MATCHES: usize = 50_000;
const MOST_BYTES: usize = 16 << 20;
/// A longer match is only counted, so that it does not push out thousands.
const LONGEST: usize = 1 << 20;
const LEFT_OUT_BINS: usize = 20_000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kept {
    id: u64,
    /// Its place in the output.
    number: u64,
    rule: u32,
    at: Time,
    line: Vec<u8>,
}

#[derive(Default)]
struct Share {
    name_hash: u64,
    count: u64,
    kept: BinaryHeap<Kept>,
    bytes: usize,
    /// The least id that it has given up.
    ceiling: Option<u64>,
}

pub struct Listing {
    writer: MatchWriter,
    /// By rule.
    shares: Vec<Share>,
    /// Each share's bytes, and its rule.
    by_size: BTreeSet<(usize, u32)>,
    seen: u64,
    kept: usize,
    bytes: usize,
    left_out: Tally,
}

pub struct Listed {
    /// By rule, of all matches.
    pub counts: Vec<u64>,
    /// As JSON Lines, in the order of the output.
    pub lines: Vec<u8>,
    /// For each line, its rule and then its `at`.
    pub keys: Vec<i64>,
    pub left_out: Tally,
}

impl Listing {
    pub fn new(program: &Program) -> Listing {
        let (time, place) = (program.schema.time, program.schema.place);
        let hashes = program.rules.iter().map(|rule| hash_bytes(rule.name.as_bytes()));
        Listing {
            writer: MatchWriter::new(Format::Jsonl, program.headings(), time, place),
            shares: hashes.map(|name_hash| Share { name_hash, ..Share::default() }).collect(),
            by_size: BTreeSet::new(),
            seen: 0,
            kept: 0,
            bytes: 0,
            left_out: Tally::new(LEFT_OUT_BINS + 2 * program.rules.len()),
        }
    }

    pub fn add(&mut self, found: &Match) {
        let (rule, at) = (found.rule, found.at);
        let share = &mut self.shares[rule as usize];
        let id = found.id_under(share.name_hash);
        share.count += 1;
        self.seen += 1;
        if share.ceiling.is_some_and(|ceiling| id >= ceiling) {
            return self.left_out.add(rule, at, 1);
        }
        let mut line = Vec::with_capacity(256);
        self.writer.write(&[found], &mut line);
        let line = inert(&line);
        let size = line.len();
        if size > LONGEST {
            return self.left_out.add(rule, at, 1);
        }
        share.kept.push(Kept { id, number: self.seen, rule, at, line });
        self.kept += 1;
        self.resize(rule, size, 0);
        while (self.kept > MOST_MATCHES || self.bytes > MOST_BYTES) && self.give_up().is_some() {}
    }

    fn give_up(&mut self) -> Option<()> {
        let share = &mut self.shares[self.by_size.last()?.1 as usize];
        let Kept { id, rule, at, line, .. } = share.kept.pop()?;
        share.ceiling = Some(id);
        if share.kept.len() < share.kept.capacity() / 4 {
            share.kept.shrink_to_fit();
        }
        self.kept -= 1;
        self.resize(rule, 0, line.len());
        self.left_out.add(rule, at, 1);
        Some(())
    }

    fn resize(&mut self, rule: u32, gained: usize, lost: usize) {
        let bytes = &mut self.shares[rule as usize].bytes;
        self.by_size.remove(&(*bytes, rule));
        *bytes = *bytes + gained - lost;
        self.by_size.insert((*bytes, rule));
        self.bytes = self.bytes + gained - lost;
    }

    pub fn finish(self) -> Listed {
        let counts = self.shares.iter().map(|it| it.count).collect();
        let mut kept = Vec::from_iter(self.shares.into_iter().flat_map(|it| it.kept));
        kept.sort_unstable_by_key(|it| it.number);
        let keys = kept.iter().flat_map(|it| [it.rule.into(), it.at.0]).collect();
        let mut lines = Vec::with_capacity(self.bytes);
        kept.into_iter().for_each(|it| lines.extend(it.line));
        Listed { counts, lines, keys, left_out: self.left_out }
    }
}
