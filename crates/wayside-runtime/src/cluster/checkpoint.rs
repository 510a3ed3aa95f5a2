//! The folder of checkpoints, which all the processes share.
//!
//! Each worker writes a [`Part`]. Once all have, worker 0 syncs the journal and replaces the
//! [`Checkpoint`] that names them, so the folder always holds one that is whole, or none. Both kinds
//! of file are a header, eight bytes of a hash of the rest, little end first, and postcard.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wayside_engine::{Shard, Slice};
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::hash::{KeyGroup, hash_bytes};
use wayside_model::suggest::printable;

use super::job::{Seat, Way};
use super::journal::{DAMAGED, Journal};
use super::source::Mark;
use super::terms::{Term, difference};
use super::wire::{Bytes, encode};
use super::worker::Tally;
use crate::RunError;
use crate::live::durable::{Header, failed, make_folder, unique, unusable, write_whole};

const HEADER: Header = Header { magic: b"wayside run\n", version: 1 };
const LATEST: &str = "wayside.checkpoint";
const JOURNAL: &str = "wayside.output";
const PART: &str = "wayside-part-";

#[derive(Clone, Serialize, Deserialize)]
pub struct Checkpoint {
    terms: Vec<Term>,
    /// These three name its parts.
    run: u64,
    number: u64,
    workers: usize,
    pub way: Way,
    pub mark: Mark,
    /// How much of the journal came before it.
    pub output: u64,
    pub tally: Tally,
}

#[derive(Serialize, Deserialize)]
struct Part {
    snapshot: Bytes,
    /// The events after the seal, each with its rank and the digest of its record.
    waiting: Vec<(u64, u64, Event)>,
}

fn write(path: &Path, value: &impl Serialize) -> Result<(), RunError> {
    let body = encode(value);
    write_whole(path, &[&HEADER.bytes(), &hash_bytes(&body).to_le_bytes(), &body])
        .map_err(failed("write", path))
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T, RunError> {
    let bytes = fs::read(path).map_err(failed("read", path))?;
    let parts = HEADER.strip(&bytes, path)?.split_first_chunk();
    let whole = parts.filter(|(hash, body)| u64::from_le_bytes(**hash) == hash_bytes(body));
    whole.and_then(|it| postcard::from_bytes(it.1).ok()).ok_or_else(|| unusable(path, DAMAGED))
}

/// As one run uses it.
#[derive(Clone)]
pub struct Folder {
    pub path: PathBuf,
    pub interval: Duration,
    /// Sets its parts apart from those of a run that is still dying.
    pub run: u64,
}

impl Folder {
    fn part(&self, run: u64, number: u64, worker: usize) -> PathBuf {
        self.path.join(format!("{PART}{run:016x}-{number}-{worker}"))
    }

    /// Fails unless it has the empty part that process 0 has just made.
    pub fn check_shared(&self) -> Result<(), RunError> {
        self.part(self.run, 0, 0).exists().then_some(()).ok_or_else(|| {
            RunError::NotUnderstood(format!(
                "{} is not the folder that process 0 has for `--checkpoints`; all must share one",
                printable(&self.path.display().to_string())
            ))
        })
    }

    pub fn write_part(
        &self,
        seat: Seat<'_>,
        number: u64,
        snapshot: Vec<u8>,
        slices: &[Slice],
    ) -> Result<(), RunError> {
        let mut waiting = Vec::new();
        for Slice { batch, rows } in slices {
            let own = rows.clone().filter(|&row| seat.owns(KeyGroup::of(batch.id_hashes[row])));
            waiting.extend(own.map(|row| (batch.ranks[row], batch.digest(row), batch.event(row))));
        }
        write(
            &self.part(self.run, number, seat.index),
            &Part { snapshot: Bytes(snapshot), waiting },
        )
    }

    pub fn load(&self, checkpoint: Checkpoint) -> Result<Saved, RunError> {
        let (mut snapshots, mut waiting) = (Vec::new(), Vec::new());
        for worker in 0..checkpoint.workers {
            let mut part: Part = read(&self.part(checkpoint.run, checkpoint.number, worker))?;
            snapshots.push(part.snapshot.0);
            waiting.append(&mut part.waiting);
        }
        waiting.sort_by_key(|it| it.0);
        Ok(Saved { checkpoint, path: self.path.join(LATEST), snapshots, waiting })
    }
}

/// A checkpoint with all its parts.
pub struct Saved {
    pub checkpoint: Checkpoint,
    path: PathBuf,
    snapshots: Vec<Vec<u8>>,
    waiting: Vec<(u64, u64, Event)>,
}

impl Saved {
    /// One worker's shard, and its events after the seal.
    pub fn share(&self, seat: Seat<'_>) -> Result<(Shard, Batch), RunError> {
        let (plan, layout) = (seat.job.plan.clone(), seat.job.plan.layout());
        let shard = Shard::restore(plan, seat.index, seat.workers, &self.snapshots);
        let mut batch = Batch::new(layout.clone());
        for (rank, digest, event) in &self.waiting {
            if seat.owns(KeyGroup::of(hash_bytes(event.id.as_bytes()))) {
                batch.push_with(event, *digest, layout.fields.iter().map(|it| event.field(it)));
                batch.ranks.push(*rank);
            }
        }
        Ok((shard.map_err(|error| unusable(&self.path, &error.to_string()))?, batch))
    }
}

/// Process 0's hold on the folder.
pub struct Keeper {
    pub folder: Folder,
    terms: Vec<Term>,
    pub journal: Journal,
}

impl Keeper {
    /// Also gives the checkpoint to resume from. It must have been made on the same `terms`.
    pub fn open(
        (path, interval): (PathBuf, Duration),
        terms: Vec<Term>,
    ) -> Result<(Keeper, Option<Checkpoint>), RunError> {
        make_folder(&path).map_err(failed("make", &path))?;
        let (journal, latest) = (Journal::open(path.join(JOURNAL))?, path.join(LATEST));
        let exists = latest.try_exists().map_err(failed("read", &latest))?;
        let checkpoint = exists.then(|| read::<Checkpoint>(&latest)).transpose()?;
        if let Some(what) = checkpoint.as_ref().and_then(|it| difference(&it.terms, &terms)) {
            return Err(RunError::NotUnderstood(format!(
                "the checkpoint in {} is of another job: the two differ in {what}\n  \
                 to start afresh, empty that folder or name another",
                printable(&path.display().to_string())
            )));
        }
        let run = unique();
        let folder = Folder { path, interval, run };
        let sign = folder.part(run, 0, 0);
        write_whole(&sign, &[]).map_err(failed("write", &sign))?;
        Ok((Keeper { folder, terms, journal }, checkpoint))
    }

    pub fn commit(
        &mut self,
        (number, workers): (u64, usize),
        (way, mark): (Way, Mark),
        tally: Tally,
    ) -> Result<(), RunError> {
        let (terms, run, output) = (self.terms.clone(), self.folder.run, self.journal.sync()?);
        let checkpoint = Checkpoint { terms, run, number, workers, way, mark, output, tally };
        write(&self.folder.path.join(LATEST), &checkpoint)?;
        self.remove_parts_before(number);
        Ok(())
    }

    /// One that stays only takes room.
    fn remove_parts_before(&self, number: u64) {
        let ours = format!("{PART}{:016x}-", self.folder.run);
        for entry in self.folder.path.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let its = name.strip_prefix(&ours).and_then(|it| it.split('-').next()?.parse().ok());
            if name.starts_with(PART) && its.is_none_or(|its: u64| its < number) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    /// Leaves no checkpoint.
    pub fn reset(&mut self) -> Result<(), RunError> {
        let latest = self.folder.path.join(LATEST);
        if latest.exists() {
            let removed = fs::remove_file(&latest).and_then(|()| crate::live::sync_name(&latest));
            removed.map_err(failed("remove", &latest))?;
        }
        self.journal.cut(0)
    }

    /// Leaves nothing.
    pub fn clear(mut self) -> Result<(), RunError> {
        self.reset()?;
        self.remove_parts_before(u64::MAX);
        let journal = self.folder.path.join(JOURNAL);
        fs::remove_file(&journal).map_err(failed("remove", &journal))
    }
}
