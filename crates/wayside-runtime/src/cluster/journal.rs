//! The output so far, kept beside the checkpoints. A run that resumes writes it all again, so each
//! match is there once, whatever the format and wherever it goes.
//!
//! Each entry is its length and its hash, in eight bytes each, little end first, and an [`Entry`] in
//! postcard. The checkpoint gives the version, and says how much of the file counts.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wayside_model::hash::hash_bytes;
use wayside_model::matches::Match;

use super::source::Account;
use super::wire::encode;
use crate::RunError;
use crate::live::durable::{failed, unusable};

pub const DAMAGED: &str = "it is damaged or cut short; to start afresh, empty the folder";

#[derive(Serialize, Deserialize)]
pub enum Entry<M, A> {
    Matches(M),
    Account(A),
}

pub struct Journal {
    path: PathBuf,
    file: BufWriter<File>,
}

impl Journal {
    /// It is locked, so that a run which has not yet noticed its end cannot spoil the next one's.
    pub fn open(path: PathBuf) -> Result<Journal, RunError> {
        let file =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&path);
        let file = file.map_err(failed("open", &path))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Err(unusable(&path, "another run is using it")),
            // Some shared folders have no locks.
            _ => Ok(Journal { path, file: BufWriter::with_capacity(1 << 16, file) }),
        }
    }

    pub fn append(&mut self, entry: &impl Serialize) -> Result<(), RunError> {
        let body = encode(entry);
        let head = [body.len() as u64, hash_bytes(&body)].map(u64::to_le_bytes);
        let mut parts = [head.as_flattened(), &body].into_iter();
        parts.try_for_each(|it| self.file.write_all(it)).map_err(failed("write", &self.path))
    }

    /// Gives its length.
    pub fn sync(&mut self) -> Result<u64, RunError> {
        let length = self.file.flush().and_then(|()| self.file.stream_position());
        let synced = length.and_then(|length| self.file.get_ref().sync_data().map(|()| length));
        synced.map_err(failed("write", &self.path))
    }

    pub fn cut(&mut self, length: u64) -> Result<(), RunError> {
        let moved = self.file.seek(SeekFrom::Start(length));
        moved.and_then(|_| self.file.get_ref().set_len(length)).map_err(failed("write", &self.path))
    }

    /// Visits the entries in its first `length` bytes, and drops the rest. Only when it is just opened.
    pub fn replay(
        &mut self,
        length: u64,
        mut visit: impl FnMut(Entry<Vec<Match>, Account>) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let mut reader = BufReader::with_capacity(1 << 16, self.file.get_ref()).take(length);
        while reader.limit() > 0 {
            let entry = next_entry(&mut reader).map_err(failed("read", &self.path))?;
            visit(entry.ok_or_else(|| unusable(&self.path, DAMAGED))?)?;
        }
        self.cut(length)
    }
}

fn next_entry(reader: &mut impl Read) -> io::Result<Option<Entry<Vec<Match>, Account>>> {
    let (mut head, mut body) = (Vec::new(), Vec::new());
    reader.take(16).read_to_end(&mut head)?;
    let [length, hash] = head.as_chunks().0 else { return Ok(None) };
    reader.take(u64::from_le_bytes(*length)).read_to_end(&mut body)?;
    let is_whole = hash_bytes(&body) == u64::from_le_bytes(*hash);
    Ok(is_whole.then(|| postcard::from_bytes(&body).ok()).flatten())
}
