//! Appends to a stream's log, whose segments never change once the next has begun.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wayside_model::time::Duration;

use super::durable::{failed, is_older, make_folder};
use super::entry::{Entry, Past};
use super::segment::{self, BEGINNING_BYTES, HEADER, Visit, path_of};
use crate::RunError;

/// Small enough to be searched at once for a match's events.
const SEGMENT_BYTES: u64 = 16 << 20;

/// An offset counts from the end of the header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub segment: u64,
    offset: u64,
}

pub struct Log {
    folder: PathBuf,
    file: File,
    end: Position,
    /// The bytes in annexes that this segment has named since it was opened.
    annexed: u64,
    /// A write failed, and may have left bytes after the end.
    has_litter: bool,
}

pub fn folder_in(stream: &Path) -> PathBuf {
    stream.join("log")
}

impl Log {
    /// Visits every entry `from` a position on, and drops a torn frame at the end.
    pub fn open(stream: &Path, from: Position, visit: Visit<'_>) -> Result<Log, RunError> {
        let folder = folder_in(stream);
        make_folder(&folder).map_err(failed("make", &folder))?;
        let last = segment::numbers(&folder)?.pop();
        if last.is_none() && from == Position::default() {
            let path = path_of(&folder, 0);
            segment::make(&path, Past::default(), &[]).map_err(failed("make", &path))?;
        }
        let (last, mut end) = (last.unwrap_or(0).max(from.segment), from);
        for segment in from.segment..=last {
            let start = if segment == from.segment { from.offset } else { 0 };
            let offset = segment::read(&path_of(&folder, segment), start, segment == last, visit)?;
            end = Position { segment, offset };
        }
        let path = path_of(&folder, last);
        let file = File::options().write(true).open(&path).map_err(failed("open", &path))?;
        let mut log = Log { folder, file, end, annexed: 0, has_litter: true };
        // This also syncs a last frame that was written but never synced, and so is now relied on.
        log.cut_litter().map_err(failed("write to", &path))?;
        Ok(log)
    }

    pub fn end(&self) -> Position {
        self.end
    }

    fn cut_litter(&mut self) -> io::Result<()> {
        if self.has_litter {
            let length = HEADER.bytes().len() as u64 + self.end.offset;
            self.file.set_len(length)?;
            self.file.seek(SeekFrom::Start(length))?;
            self.file.sync_data()?;
            self.has_litter = false;
        }
        Ok(())
    }

    /// Writes and syncs one frame, and gives its size with that of the events that it names. After an
    /// error the log is as it was.
    pub fn append(&mut self, entries: &[Entry]) -> Result<u64, RunError> {
        let appended = self.try_append(entries);
        if appended.is_err() {
            // It is tried again before the next write.
            let _ = self.cut_litter();
        }
        appended.map_err(failed("write to", &self.folder))
    }

    fn try_append(&mut self, entries: &[Entry]) -> io::Result<u64> {
        let bytes = segment::framed(entries)?;
        self.cut_litter()?;

        self.has_litter = true;
        self.file.write_all(&bytes)?;
        self.file.sync_data()?;
        self.has_litter = false;
        self.end.offset += bytes.len() as u64;
        let annexed: u64 = entries.iter().filter_map(Entry::annexed).map(|it| it.length).sum();
        self.annexed += annexed;
        Ok(bytes.len() as u64 + annexed)
    }

    /// If that fails the segment grows, until a later call succeeds.
    pub fn end_full_segment(&mut self, past: Past) {
        if self.end.offset + self.annexed >= SEGMENT_BYTES && !self.has_litter {
            let _ = self.begin_segment(past);
        }
    }

    fn begin_segment(&mut self, past: Past) -> io::Result<()> {
        let path = path_of(&self.folder, self.end.segment + 1);
        let made = segment::make(&path, past, &[]).and_then(|offset| {
            let mut file = File::options().write(true).open(&path)?;
            file.seek(SeekFrom::End(0)).map(|_| (file, offset))
        });
        // While a later segment exists, a torn frame in this one would be damage.
        (self.file, self.end.offset) = made.inspect_err(|_| _ = fs::remove_file(&path))?;
        (self.end.segment, self.annexed) = (self.end.segment + 1, 0);
        Ok(())
    }

    /// Lets retention reach a stream that is too quiet to fill a segment.
    pub fn end_old_segment(&mut self, past: Past, keep: Duration) -> Result<(), RunError> {
        let made = self.file.metadata().and_then(|it| it.created());
        if self.end.offset > BEGINNING_BYTES && is_older(made, keep.min(Duration::HOUR)) {
            let ended = self.cut_litter().and_then(|()| self.begin_segment(past));
            ended.map_err(failed("write to", &self.folder))?;
        }
        Ok(())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use wayside_model::time::Time;

    use super::*;

    #[test]
    fn a_write_to_a_full_disk_leaves_the_log_as_it_was() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = Log::open(folder.path(), Position::default(), &mut |_| Ok(())).unwrap();
        log.append(&[Entry::Seal(Time(1))]).unwrap();
        let full = File::options().write(true).open("/dev/full").unwrap();
        let mut real = std::mem::replace(&mut log.file, full);
        let error = log.append(&[Entry::Seal(Time(2))]).unwrap_err();
        assert!(error.to_string().contains("No space left"), "{error}");
        real.write_all(b"the part of a frame that still had room on the disk").unwrap();
        log.file = real;
        log.append(&[Entry::Seal(Time(3))]).unwrap();

        let mut seals = Vec::new();
        segment::read(&path_of(&log.folder, 0), 0, true, &mut |entry| {
            seals.extend(if let Entry::Seal(time) = entry { Some(time.0) } else { None });
            Ok(())
        })
        .unwrap();
        assert_eq!(seals, [1, 3]);
        let length = path_of(&log.folder, 0).metadata().unwrap().len();
        assert_eq!(length, HEADER.bytes().len() as u64 + log.end.offset);
    }
}
