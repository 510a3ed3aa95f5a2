//! Reads the segments that a stream has kept. It may be running meanwhile.

use std::ops::Range;
use std::path::{Path, PathBuf};

use wayside_model::time::Time;

use super::annex;
use super::entry::{Entry, Events, Past};
use super::log::folder_in;
use super::segment::{self, path_of};
use crate::RunError;

/// Where old segments are, with only the events that made matches.
pub fn thinned_in(stream: &Path) -> PathBuf {
    stream.join("evidence")
}

pub struct Kept {
    stream: PathBuf,
    /// A segment is looked for in each in turn, since retention may move it.
    folders: Vec<PathBuf>,
    pub numbers: Vec<u64>,
}

impl Kept {
    pub fn whole(stream: &Path) -> Result<Kept, RunError> {
        Ok(Kept {
            stream: stream.into(),
            numbers: segment::numbers(&folder_in(stream))?,
            folders: vec![folder_in(stream)],
        })
    }

    pub fn with_thinned(stream: &Path) -> Result<Kept, RunError> {
        let (mut kept, thinned) = (Kept::whole(stream)?, thinned_in(stream));
        if thinned.is_dir() {
            kept.numbers.extend(segment::numbers(&thinned)?);
            kept.numbers.sort_unstable();
            kept.numbers.dedup();
        }
        kept.folders.push(thinned);
        Ok(kept)
    }

    /// One that has just been deleted was the oldest.
    pub fn beginning(&self, number: u64) -> Past {
        self.folders
            .iter()
            .find_map(|it| segment::beginning(&path_of(it, number)))
            .unwrap_or_default()
    }

    /// The positions of the segments that may have events on time from `from` to `to`. Late ones may
    /// be in any after them too.
    pub fn around(&self, from: Time, to: Time) -> Range<usize> {
        let begun = |is_early: &dyn Fn(Past) -> bool| {
            self.numbers.partition_point(|&number| is_early(self.beginning(number)))
        };
        begun(&|past| past.seal.max(past.newest) < from).saturating_sub(1)..begun(&|past| {
            past.seal < to
        })
    }

    pub fn read(&self, position: usize) -> Result<Vec<Events>, RunError> {
        for path in self.folders.iter().map(|it| path_of(it, self.numbers[position])) {
            let mut all = Vec::new();
            let read = segment::read(&path, 0, position + 1 == self.numbers.len(), &mut |entry| {
                if let Entry::Events(mut events) = entry {
                    annex::fill(&mut events.rows, &self.stream)?;
                    all.push(events);
                }
                Ok(())
            });
            if read.is_ok() || path.exists() {
                return read.map(|_| all);
            }
        }
        Ok(Vec::new())
    }
}
