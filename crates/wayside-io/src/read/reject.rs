//! Records that were skipped or read only in part, and the file that keeps them.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reject {
    /// Where the record begins, from 1.
    pub line: u64,
    /// Safe to print on a terminal.
    pub reason: String,
    /// As it came, without its line ending.
    pub record: String,
    /// The event was read, and only the value that `reason` names is missing.
    pub is_kept: bool,
}

/// Writes rejects as JSON Lines.
pub struct RejectWriter<W> {
    out: W,
}

#[derive(Serialize)]
struct Line<'a> {
    file: &'a str,
    line: u64,
    reason: &'a str,
    record: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    kept: bool,
}

impl<W: Write> RejectWriter<W> {
    /// It makes many small writes, so `out` should be buffered.
    pub fn new(out: W) -> RejectWriter<W> {
        RejectWriter { out }
    }

    pub fn write(&mut self, file: &str, reject: &Reject) -> io::Result<()> {
        let Reject { line, reason, record, is_kept } = reject;
        serde_json::to_writer(
            &mut self.out,
            &Line { file, line: *line, reason, record, kept: *is_kept },
        )?;
        self.out.write_all(b"\n")
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Flushes, and gives the output back.
    pub fn finish(mut self) -> io::Result<W> {
        self.out.flush()?;
        Ok(self.out)
    }
}
