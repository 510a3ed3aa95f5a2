//! Counts the matches, and prints them unless only the counts are wanted.

use std::fmt::Write;

use wayside_io::MatchWriter;
use wayside_lang::program::Program;
use wayside_model::matches::Match;
use wayside_model::suggest::printable;
use wayside_runtime::{MatchSink, RunError};

use crate::destination::Destination;

pub struct Printer {
    destination: Destination,
    /// The writer, and a fresh one for a restart.
    writers: Option<(MatchWriter, MatchWriter)>,
    bytes: Vec<u8>,
    /// By rule.
    counts: Vec<u64>,
}

impl Printer {
    pub fn new(destination: Destination, writer: Option<MatchWriter>, rules: usize) -> Printer {
        Printer {
            destination,
            writers: writer.map(|it| (it.clone(), it)),
            bytes: Vec::new(),
            counts: vec![0; rules],
        }
    }

    /// Gives how many matches there were.
    pub fn finish(mut self, program: &Program) -> Result<u64, RunError> {
        self.bytes.clear();
        if let Some((writer, _)) = &mut self.writers {
            writer.finish(&mut self.bytes);
        } else {
            let mut lines = String::new();
            for (rule, count) in program.rules.iter().zip(&self.counts) {
                let _ = writeln!(lines, "{}\t{count}", printable(&rule.name));
            }
            self.bytes = lines.into_bytes();
        }
        self.destination.write(&self.bytes)?;
        self.destination.commit()?;
        Ok(self.counts.iter().sum())
    }
}

impl MatchSink for Printer {
    fn write(&mut self, matches: &[Match]) -> Result<(), RunError> {
        matches.iter().for_each(|found| self.counts[found.rule as usize] += 1);
        let Some((writer, _)) = &mut self.writers else { return Ok(()) };
        matches.chunks(1024).try_for_each(|part| {
            self.bytes.clear();
            writer.write(part, &mut self.bytes);
            self.destination.write(&self.bytes)
        })
    }

    fn restart(&mut self) -> Result<(), RunError> {
        self.counts.fill(0);
        self.writers.iter_mut().for_each(|(writer, fresh)| *writer = fresh.clone());
        self.destination.clear()
    }

    fn needs_order(&self) -> bool {
        self.writers.is_some()
    }
}
