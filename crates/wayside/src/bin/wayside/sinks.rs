//! Counts the matches, and prints them unless only the counts are wanted.

use std::fmt::Write;

use wayside_engine::Epoch;
use wayside_io::MatchWriter;
use wayside_lang::program::Program;
use wayside_model::matches::Match;
use wayside_model::suggest::printable;
use wayside_runtime::{MatchSink, RunError};

use crate::destination::Destination;

/// Unless output is live, the first this many are written together, so that a table lines up.
const TOGETHER: usize = 1024;

pub struct Printer {
    destination: Destination,
    /// The writer, and a fresh one for a restart.
    writers: Option<(MatchWriter, MatchWriter)>,
    first: Option<Vec<Match>>,
    bytes: Vec<u8>,
    /// By rule.
    counts: Vec<u64>,
}

impl Printer {
    pub fn new(destination: Destination, writer: Option<MatchWriter>, rules: usize) -> Printer {
        Printer {
            first: destination.is_held().then(Vec::new),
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
            writer.write(&Vec::from_iter(self.first.iter().flatten()), &mut self.bytes);
            writer.finish(&mut self.bytes);
        } else {
            let mut lines = String::new();
            for (rule, count) in program.rules.iter().zip(&self.counts).filter(|it| !it.0.is_hidden)
            {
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
    fn write(&mut self, matches: &[&Match]) -> Result<(), RunError> {
        matches.iter().for_each(|found| self.counts[found.rule as usize] += 1);
        let Some((writer, _)) = &mut self.writers else { return Ok(()) };
        self.first.iter_mut().for_each(|first| first.extend(matches.iter().copied().cloned()));
        if self.first.as_ref().is_some_and(|first| first.len() < TOGETHER) {
            return Ok(());
        }
        let first = self.first.take();
        let first = first.as_ref().map(Vec::from_iter);
        first.as_deref().unwrap_or(matches).chunks(TOGETHER).try_for_each(|part| {
            self.bytes.clear();
            writer.write(part, &mut self.bytes);
            self.destination.write(&self.bytes)
        })
    }

    fn restart(&mut self) -> Result<(), RunError> {
        self.counts.fill(0);
        self.first = Some(Vec::new());
        self.writers.iter_mut().for_each(|(writer, fresh)| *writer = fresh.clone());
        self.destination.clear()
    }

    fn needs_order(&self) -> bool {
        self.writers.is_some()
    }
}

/// Gives all to the first, and to the second if there is one.
pub struct Both<'a, A, B>(pub &'a mut A, pub Option<&'a mut B>);

impl<A: MatchSink, B: MatchSink> MatchSink for Both<'_, A, B> {
    fn write(&mut self, matches: &[&Match]) -> Result<(), RunError> {
        self.0.write(matches)?;
        self.1.iter_mut().try_for_each(|second| second.write(matches))
    }

    fn pass(&mut self, epoch: &Epoch) {
        self.0.pass(epoch);
        self.1.iter_mut().for_each(|second| second.pass(epoch));
    }

    fn restart(&mut self) -> Result<(), RunError> {
        self.0.restart()?;
        self.1.iter_mut().try_for_each(|second| second.restart())
    }

    fn needs_order(&self) -> bool {
        self.0.needs_order() || self.1.as_ref().is_some_and(|second| second.needs_order())
    }
}
