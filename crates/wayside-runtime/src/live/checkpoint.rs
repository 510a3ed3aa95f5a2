//! A stream's whole state at one position of its log.
//!
//! The file is a header, eight bytes of a hash of the rest, little end first, and a [`Checkpoint`]
//! in postcard.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wayside_engine::Budget;
use wayside_model::hash::hash_bytes;
use wayside_model::time::Time;

use super::durable::{Header, failed, unusable, write_whole};
use super::entry::{Past, Subscription};
use super::evidence::{Keep, Occasions, retire};
use super::host::Later;
use super::judge::Recent;
use super::log::Position;
use super::waiting::Waiting;
use crate::RunError;

const HEADER: Header = Header { magic: b"wayside checkpoint\n", version: 1 };
const NAME: &str = "checkpoint";

#[derive(Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub position: Position,
    pub past: Past,
    pub recent: Recent,
    /// Each with the seal at which it was activated.
    pub subscriptions: Vec<(Subscription, Time, Budget)>,
    pub waiting: Waiting,
    /// The engine's. Empty before the first events.
    pub snapshots: Vec<Vec<u8>>,
}

impl Checkpoint {
    /// That of a new stream if there is none.
    pub fn read(folder: &Path) -> Result<Checkpoint, RunError> {
        let path = folder.join(NAME);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Checkpoint::default()),
            read => read.map_err(failed("read", &path))?,
        };
        let parts = HEADER.strip(&bytes, &path)?.split_first_chunk();
        let whole = parts.filter(|(hash, body)| u64::from_le_bytes(**hash) == hash_bytes(body));
        whole.and_then(|(_, body)| postcard::from_bytes(body).ok()).ok_or_else(|| {
            unusable(
                &path,
                "it is damaged; restore a backup, or delete it if the log is kept from its start",
            )
        })
    }
}

/// A checkpoint that is not on disk yet. Any thread may write it, but only in its turn, and once
/// all the matches that were given before it are stored.
pub struct Draft {
    pub(super) folder: PathBuf,
    pub(super) checkpoint: Later<Checkpoint>,
}

impl Draft {
    /// It then clears away what of the log is too old, but for the events of `occasions`.
    pub fn write(self, keep: Keep, occasions: Occasions<'_>) -> Result<(), RunError> {
        let (path, checkpoint) = (self.folder.join(NAME), (self.checkpoint)());
        let body = postcard::to_stdvec(&checkpoint).map_err(std::io::Error::other);
        body.and_then(|body| {
            write_whole(&path, &[&HEADER.bytes(), &hash_bytes(&body).to_le_bytes(), &body])
        })
        .map_err(failed("write", &path))?;
        let Checkpoint { position, waiting, .. } = &checkpoint;
        let needed = waiting.annexed().map(|it| it.segment).fold(position.segment, u64::min);
        retire(&self.folder, needed, keep, occasions)
    }
}
