//! Events that a process of a cluster has read, and keeps beside the log. The log has only their
//! times, so they never pass through process 0.
//!
//! An annex is a header and frames, as a segment is, each frame of [`Rows`]. It has one writer. What
//! the log does not name is never read.
//!
//! Invariant: only the segment that an annex is named after refers to it, so the two go together.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::delivery::Delivery;
use super::durable::{Header, failed, sync_name, unique, unusable};
use super::log::folder_in;
use super::rows::Rows;
use super::segment::{frame, framed};
use crate::RunError;

const HEADER: Header = Header { magic: b"wayside annex\n", version: 1 };

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Spot {
    pub segment: u64,
    writer: u64,
    /// The writer's, which has it in its cache.
    pub(crate) process: usize,
    pub(crate) offset: u64,
    pub(super) length: u64,
}

/// The segment of the annex that has this name.
pub fn annex_segment(file: &str) -> Option<u64> {
    let (segment, writer) = file.strip_suffix(".annex")?.split_once('-')?;
    let is_plain = segment.bytes().chain(writer.bytes()).all(|it| it.is_ascii_hexdigit());
    segment.parse().ok().filter(|_| is_plain)
}

impl Spot {
    fn path(self, stream: &Path) -> PathBuf {
        folder_in(stream).join(format!("{:010}-{:016x}.annex", self.segment, self.writer))
    }

    pub(crate) fn read(self, stream: &Path) -> Result<Rows, RunError> {
        let (path, mut head, mut bytes) = (self.path(stream), HEADER.bytes(), Vec::new());
        // It is opened anew each time, since a network's file system shows new bytes only then.
        let read = File::open(&path).and_then(|mut file| {
            file.read_exact(&mut head)?;
            file.seek(SeekFrom::Start(self.offset))?;
            bytes.reserve(self.length as usize);
            file.take(self.length).read_to_end(&mut bytes)
        });
        read.map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => {
                unusable(&path, "it is missing; put it back, or restore a backup")
            }
            _ => failed("read", &path)(cause),
        })?;
        HEADER.strip(&head, &path)?;
        frame(&bytes).and_then(|body| postcard::from_bytes(body).ok()).ok_or_else(|| {
            unusable(&path, &format!("it is damaged from byte {}; restore a backup", self.offset))
        })
    }
}

/// Puts the rows themselves in place of an outline.
pub fn fill(rows: &mut Arc<Rows>, stream: &Path) -> Result<(), RunError> {
    if let Some(spot) = rows.annexed {
        *rows = spot.read(stream)?.into();
    }
    Ok(())
}

pub fn remove_before(stream: &Path, segment: u64) -> Result<(), RunError> {
    let folder = folder_in(stream);
    for entry in folder.read_dir().map_err(failed("list", &folder))?.flatten() {
        if entry.file_name().to_str().and_then(annex_segment).is_some_and(|it| it < segment) {
            fs::remove_file(entry.path()).map_err(failed("delete", &entry.path()))?;
        }
    }
    Ok(())
}

/// Writes the annexes of one reader.
pub struct Annex {
    stream: PathBuf,
    /// Where the next frame goes.
    end: Spot,
    file: Option<File>,
}

impl Annex {
    pub fn new(stream: PathBuf, process: usize) -> Annex {
        let end = Spot { segment: 0, writer: unique(), process, offset: 0, length: 0 };
        Annex { stream, end, file: None }
    }

    /// Syncs its events. The stream takes [`Delivery::outline`] in their place for as long as its log is
    /// at `segment`, which never goes back.
    pub fn put(&mut self, segment: u64, delivery: &Delivery) -> Result<Spot, RunError> {
        if segment != self.end.segment {
            (self.end.segment, self.end.offset, self.file) = (segment, 0, None);
        }
        let path = self.end.path(&self.stream);
        self.append(&path, &delivery.rows).map_err(failed("write to", &path))
    }

    fn append(&mut self, path: &Path, rows: &Rows) -> io::Result<Spot> {
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let mut file = File::create(path)?;
                file.write_all(&HEADER.bytes()).and_then(|()| sync_name(path))?;
                self.end.offset = HEADER.bytes().len() as u64;
                self.file.insert(file)
            }
        };
        let bytes = framed(rows)?;
        file.seek(SeekFrom::Start(self.end.offset))?;
        file.write_all(&bytes).and_then(|()| file.sync_data())?;
        let spot = Spot { length: bytes.len() as u64, ..self.end };
        self.end.offset += spot.length;
        Ok(spot)
    }
}
