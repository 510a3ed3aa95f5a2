//! Holds on to a running server's files, by hard links that neither retention nor a new checkpoint
//! disturbs. Those files are replaced whole or appended to, and never changed.

use std::collections::HashMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::sync::MutexGuard;
use std::time::UNIX_EPOCH;

use wayside_runtime::live::annex_segment;

use super::archive::{Entry, segment_number};
use crate::folder::{DataFolder, is_stored_upload, make_private, names_in};

pub struct Pins<'a> {
    folder: &'a DataFolder,
    /// Until the uploads are pinned.
    no_sweeps: Option<MutexGuard<'a, ()>>,
    /// By stream, a segment no later than that of its checkpoint.
    oldest: HashMap<u64, u64>,
    pub files: Vec<Entry>,
}

/// A stream, and its last segment with its length, if it has begun its log.
type End = (u64, Option<(u64, u64)>);

fn segments(folder: &DataFolder, within: &str) -> io::Result<Vec<u64>> {
    Ok(names_in(&folder.path().join(within))?.iter().filter_map(|it| segment_number(it)).collect())
}

fn segment(stream: u64, part: &str, number: u64) -> String {
    format!("streams/{stream}/{part}/{number:010}.log")
}

pub fn ends_of_logs(folder: &DataFolder, streams: Vec<u64>) -> io::Result<Vec<End>> {
    let end = |stream| {
        let Some(last) = segments(folder, &format!("streams/{stream}/log"))?.pop() else {
            return Ok((stream, None));
        };
        // If it has gone already, pinning it will tell.
        let file = folder.path().join(segment(stream, "log", last)).metadata();
        Ok((stream, Some((last, file.map_or(u64::MAX, |it| it.len())))))
    };
    streams.into_iter().map(end).collect()
}

impl<'a> Pins<'a> {
    pub fn of_checkpoints(folder: &'a DataFolder) -> io::Result<Pins<'a>> {
        make_private(&folder.pins())?;
        // A copy to an old link would overwrite the file itself.
        if !names_in(&folder.pins())?.is_empty() {
            return Err(io::Error::other("remove `unfinished-backup` from the data folder"));
        }
        let no_sweeps = Some(folder.delay_sweeps());
        let mut pins = Pins { folder, no_sweeps, oldest: HashMap::new(), files: Vec::new() };
        for stream in folder.streams()? {
            let log = segments(folder, &format!("streams/{stream}/log"))?;
            pins.oldest.extend(log.first().map(|it| (stream, *it)));
            pins.add(format!("streams/{stream}/checkpoint"), u64::MAX)?;
        }
        Ok(pins)
    }

    /// False if retention has removed a segment since the checkpoints were pinned.
    pub fn add_the_rest(&mut self, ends: Vec<End>) -> io::Result<bool> {
        for (stream, (last, length)) in ends.into_iter().filter_map(|it| Some((it.0, it.1?))) {
            let oldest = self.oldest.get(&stream).copied().unwrap_or(0);
            // Retention removes a segment before its annexes, so the loss of one of these shows below.
            for name in names_in(&self.folder.path().join(format!("streams/{stream}/log")))? {
                if annex_segment(&name).is_some_and(|it| (oldest..=last).contains(&it)) {
                    self.add(format!("streams/{stream}/log/{name}"), u64::MAX)?;
                }
            }
            for number in oldest..=last {
                let most = if number == last { length } else { u64::MAX };
                if !self.add(segment(stream, "log", number), most)?
                    && self.is_retired(stream, number)?
                {
                    return Ok(false);
                }
            }
            let thinned = segments(self.folder, &format!("streams/{stream}/evidence"))?;
            for number in thinned.into_iter().filter(|it| *it < oldest) {
                self.add(segment(stream, "evidence", number), u64::MAX)?;
            }
        }
        for name in names_in(&self.folder.uploads())?.iter().filter(|it| is_stored_upload(it)) {
            self.add(format!("uploads/{name}"), u64::MAX)?;
        }
        self.no_sweeps = None;
        Ok(true)
    }

    /// Retention removes the oldest first. A gap is somebody else's work, and the backup has it too.
    fn is_retired(&self, stream: u64, number: u64) -> io::Result<bool> {
        let log = segments(self.folder, &format!("streams/{stream}/log"))?;
        Ok(log.first().is_some_and(|it| *it > number))
    }

    /// Whether it was there.
    fn add(&mut self, path: String, most_bytes: u64) -> io::Result<bool> {
        let (original, pin) = (self.folder.path().join(&path), self.path(self.files.len()));
        let pinned = original.metadata().and_then(|before| {
            // Some file systems have no links.
            fs::hard_link(&original, &pin).or_else(|_| fs::copy(&original, &pin).map(drop))?;
            Ok((before.modified()?, pin.metadata()?.len()))
        });
        let (modified, bytes) = match pinned {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(false),
            pinned => pinned?,
        };
        let modified = modified.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        self.files.push(Entry { path, bytes: bytes.min(most_bytes), modified });
        Ok(true)
    }

    /// Of the file with that index.
    pub fn path(&self, index: usize) -> PathBuf {
        self.folder.pins().join(index.to_string())
    }
}

impl Drop for Pins<'_> {
    fn drop(&mut self) {
        self.folder.drop_pins();
    }
}
