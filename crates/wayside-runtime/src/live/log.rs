//! The log: numbered segments, each a header and then frames.
//!
//! A frame is its length in four bytes, four of a hash of those, eight of a hash of its body, all
//! little end first, and a body of [`Entry`]s in postcard. Each is synced before the next is
//! written, so only the very last can be torn. A bad frame anywhere else is damage, and an error.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wayside_model::hash::hash_bytes;
use wayside_model::time::Duration;

use super::durable::{Header, failed, make_folder, unusable, write_whole};
use super::entry::Entry;
use crate::RunError;

const HEADER: Header = Header { magic: b"wayside log\n", version: 1 };
const FRAME_HEAD: usize = 16;
const SEGMENT_BYTES: u64 = 64 << 20;

/// An offset counts from the end of the header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    segment: u64,
    offset: u64,
}

pub struct Log {
    folder: PathBuf,
    file: File,
    end: Position,
    /// A write failed, and may have left bytes after the end.
    has_litter: bool,
}

fn folder_in(stream: &Path) -> PathBuf {
    stream.join("log")
}

fn path_of(folder: &Path, segment: u64) -> PathBuf {
    folder.join(format!("{segment:010}.log"))
}

/// In order.
fn segments(folder: &Path) -> Result<Vec<u64>, RunError> {
    let names: io::Result<Vec<_>> =
        folder.read_dir().and_then(|all| all.map(|it| Ok(it?.file_name())).collect());
    let number = |name: &std::ffi::OsString| name.to_str()?.strip_suffix(".log")?.parse().ok();
    let mut numbers =
        Vec::from_iter(names.map_err(failed("list", folder))?.iter().filter_map(number));
    numbers.sort_unstable();
    Ok(numbers)
}

/// The body of the whole frame that `bytes` begin with.
fn frame(bytes: &[u8]) -> Option<&[u8]> {
    let (length, rest) = bytes.split_first_chunk::<4>()?;
    let (check, rest) = rest.split_first_chunk::<4>()?;
    let (hash, rest) = rest.split_first_chunk::<8>()?;
    let rest = (u32::from_le_bytes(*check) == hash_bytes(length) as u32).then_some(rest)?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    (u64::from_le_bytes(*hash) == hash_bytes(body)).then_some(body)
}

type Visit<'a> = &'a mut dyn FnMut(Entry) -> Result<(), RunError>;

/// Gives where its whole frames end.
fn read_segment(path: &Path, from: u64, is_last: bool, visit: Visit<'_>) -> Result<u64, RunError> {
    let bytes = fs::read(path).map_err(failed("read", path))?;
    let all = HEADER.strip(&bytes, path)?;
    let damaged = |rest: &[u8]| {
        unusable(
            path,
            &format!("it is damaged from byte {}; restore a backup", bytes.len() - rest.len()),
        )
    };
    let mut rest = all.get(from as usize..).ok_or_else(|| damaged(&[]))?;
    while let Some(body) = frame(rest) {
        let entries: Vec<Entry> = postcard::from_bytes(body).map_err(|_| damaged(rest))?;
        entries.into_iter().try_for_each(&mut *visit)?;
        rest = &rest[FRAME_HEAD + body.len()..];
    }
    let has_more = || (1..rest.len()).any(|start| frame(&rest[start..]).is_some());
    match rest.is_empty() || (is_last && !has_more()) {
        true => Ok((all.len() - rest.len()) as u64),
        false => Err(damaged(rest)),
    }
}

/// Reads all that is kept. The stream may be running meanwhile.
pub fn read_kept(stream: &Path, visit: Visit<'_>) -> Result<(), RunError> {
    let folder = folder_in(stream);
    let segments = segments(&folder)?;
    for segment in &segments {
        let path = path_of(&folder, *segment);
        let read = read_segment(&path, 0, segments.last() == Some(segment), visit);
        // Retention may have deleted it since it was listed.
        if path.exists() {
            read?;
        }
    }
    Ok(())
}

impl Log {
    /// Visits every entry `from` a position on, and drops a torn frame at the end.
    pub fn open(stream: &Path, from: Position, visit: Visit<'_>) -> Result<Log, RunError> {
        let folder = folder_in(stream);
        make_folder(&folder).map_err(failed("make", &folder))?;
        let last = segments(&folder)?.pop();
        if last.is_none() && from == Position::default() {
            let path = path_of(&folder, 0);
            write_whole(&path, &[&HEADER.bytes()]).map_err(failed("make", &path))?;
        }
        let (last, mut end) = (last.unwrap_or(0).max(from.segment), from);
        for segment in from.segment..=last {
            let start = if segment == from.segment { from.offset } else { 0 };
            let offset = read_segment(&path_of(&folder, segment), start, segment == last, visit)?;
            end = Position { segment, offset };
        }
        let path = path_of(&folder, last);
        let file = File::options().write(true).open(&path).map_err(failed("open", &path))?;
        let mut log = Log { folder, file, end, has_litter: true };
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

    /// Writes and syncs one frame, and gives its size. After an error the log is as it was.
    pub fn append(&mut self, entries: &[Entry]) -> Result<u64, RunError> {
        let appended = self.try_append(entries);
        if appended.is_err() {
            // It is tried again before the next write.
            let _ = self.cut_litter();
        }
        appended.map_err(failed("write to", &self.folder))
    }

    fn try_append(&mut self, entries: &[Entry]) -> io::Result<u64> {
        let mut bytes =
            postcard::to_extend(entries, vec![0; FRAME_HEAD]).map_err(io::Error::other)?;
        let (head, body) = bytes.split_at_mut(FRAME_HEAD);
        let length = u32::try_from(body.len()).map_err(io::Error::other)?.to_le_bytes();
        let check = (hash_bytes(&length) as u32).to_le_bytes();
        head.copy_from_slice(&[&length[..], &check, &hash_bytes(body).to_le_bytes()].concat());
        self.cut_litter()?;
        if self.end.offset >= SEGMENT_BYTES {
            self.begin_segment()?;
        }
        self.has_litter = true;
        self.file.write_all(&bytes)?;
        self.file.sync_data()?;
        self.has_litter = false;
        self.end.offset += bytes.len() as u64;
        Ok(bytes.len() as u64)
    }

    fn begin_segment(&mut self) -> io::Result<()> {
        let path = path_of(&self.folder, self.end.segment + 1);
        let made = write_whole(&path, &[&HEADER.bytes()]).and_then(|()| {
            let mut file = File::options().write(true).open(&path)?;
            file.seek(SeekFrom::End(0)).map(|_| file)
        });
        // While a later segment exists, a torn frame in this one would be damage.
        self.file = made.inspect_err(|_| _ = fs::remove_file(&path))?;
        self.end = Position { segment: self.end.segment + 1, offset: 0 };
        Ok(())
    }

    /// Lets retention reach a stream that is too quiet to fill a segment.
    pub fn end_old_segment(&mut self, keep: Duration) -> Result<(), RunError> {
        let made = self.file.metadata().and_then(|it| it.created());
        if self.end.offset > 0 && is_older(made, keep.min(Duration::HOUR)) {
            let ended = self.cut_litter().and_then(|()| self.begin_segment());
            ended.map_err(failed("write to", &self.folder))?;
        }
        Ok(())
    }

    /// Deletes the segments before the last that have not been written to for `keep`.
    pub fn trim(&self, keep: Duration) -> Result<(), RunError> {
        for segment in segments(&self.folder)? {
            let path = path_of(&self.folder, segment);
            if segment >= self.end.segment
                || !is_older(path.metadata().and_then(|it| it.modified()), keep)
            {
                break;
            }
            fs::remove_file(&path).map_err(failed("delete", &path))?;
        }
        Ok(())
    }
}

fn is_older(time: io::Result<std::time::SystemTime>, age: Duration) -> bool {
    let elapsed = time.ok().and_then(|it| it.elapsed().ok());
    elapsed.is_some_and(|it| Duration::from_seconds(it.as_secs_f64()) >= age)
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
        read_kept(folder.path(), &mut |entry| {
            seals.extend(if let Entry::Seal(time) = entry { Some(time.0) } else { None });
            Ok(())
        })
        .unwrap();
        assert_eq!(seals, [1, 3]);
        let length = path_of(&log.folder, 0).metadata().unwrap().len();
        assert_eq!(length, HEADER.bytes().len() as u64 + log.end.offset);
    }
}
