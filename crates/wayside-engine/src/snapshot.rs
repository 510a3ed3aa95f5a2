//! A shard's state as bytes.
//!
//! The format is [`MAGIC`], the version as four bytes, an XXH3 of the rest as eight, both little
//! end first, and a [`Body`] in postcard. Entries name what they belong to by content, so they
//! can be restored to any number of shards, and to any net that still has that transition.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use wayside_model::hash::{KeyGroup, hash_bytes};
use wayside_model::time::Time;

const MAGIC: &[u8] = b"wayside state\n";
const VERSION: u32 = 1;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SnapshotError {
    #[error("this is not a snapshot of Wayside's state")]
    Foreign,
    #[error("this snapshot has format {0}, which only a newer Wayside can read")]
    TooNew(u32),
    #[error("this snapshot is damaged or cut short")]
    Damaged,
    #[error("these snapshots are not one from each shard, taken at the same time")]
    Incomplete,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Head {
    pub shard: usize,
    pub shards: usize,
    pub seal: Time,
    /// How many events have come, which ranks the next.
    pub arrived: u64,
}

/// Events wait while one is taken, so its entries share one buffer and are put in order only later.
pub struct Snapshot {
    head: Head,
    entries: Vec<(u128, Option<KeyGroup>, Range<usize>)>,
    bytes: Vec<u8>,
    /// The transitions that have been stopped, whose state is not worth saving.
    left_out: HashSet<u128>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Entry<'a> {
    owner: u128,
    /// `None` for what every shard needs.
    group: Option<KeyGroup>,
    #[serde(with = "serde_bytes")]
    bytes: &'a [u8],
}

#[derive(Serialize, Deserialize)]
struct Body<'a> {
    head: Head,
    #[serde(borrow)]
    entries: Vec<Entry<'a>>,
}

impl Snapshot {
    pub fn new(head: Head, left_out: HashSet<u128>) -> Snapshot {
        Snapshot { head, entries: Vec::new(), bytes: Vec::new(), left_out }
    }

    pub fn put(&mut self, owner: u128, group: KeyGroup, state: &impl Serialize) {
        self.add(owner, Some(group), state);
    }

    pub fn put_for_all(&mut self, owner: u128, state: &impl Serialize) {
        self.add(owner, None, state);
    }

    fn add(&mut self, owner: u128, group: Option<KeyGroup>, state: &impl Serialize) {
        if !self.left_out.contains(&owner) {
            let start = self.bytes.len();
            encode(state, &mut self.bytes);
            self.entries.push((owner, group, start..self.bytes.len()));
        }
    }

    fn body(&self) -> Body<'_> {
        let entries = self.entries.iter().cloned();
        let entry = |(owner, group, range)| Entry { owner, group, bytes: &self.bytes[range] };
        Body { head: self.head, entries: entries.map(entry).collect() }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.body().into_bytes()
    }

    /// For the next shard, of one that is the only one.
    pub fn bequeath(&self) -> Result<Inheritance<'_>, SnapshotError> {
        Inheritance::from(vec![self.body()], 0, 1)
    }
}

impl Body<'_> {
    fn into_bytes(mut self) -> Vec<u8> {
        // Hash tables have no fixed order, but equal states should give equal bytes.
        self.entries.sort_unstable();
        let mut body = Vec::new();
        encode(&self, &mut body);
        [MAGIC, &VERSION.to_le_bytes(), &hash_bytes(&body).to_le_bytes(), &body].concat()
    }

    fn read(bytes: &[u8]) -> Result<Body<'_>, SnapshotError> {
        let rest = bytes.strip_prefix(MAGIC).ok_or(SnapshotError::Foreign)?;
        let (version, rest) = rest.split_first_chunk().ok_or(SnapshotError::Damaged)?;
        let (checksum, body) = rest.split_first_chunk().ok_or(SnapshotError::Damaged)?;
        match u32::from_le_bytes(*version) {
            VERSION if u64::from_le_bytes(*checksum) == hash_bytes(body) => decode(body),
            0..=VERSION => Err(SnapshotError::Damaged),
            newer => Err(SnapshotError::TooNew(newer)),
        }
    }
}

/// For each of so many shards, a snapshot that stands in for this one with only what it would take.
pub fn deal_snapshot(bytes: &[u8], shards: usize) -> Result<Vec<Vec<u8>>, SnapshotError> {
    let (Body { head, entries }, mut parts) = (Body::read(bytes)?, vec![Vec::new(); shards]);
    for entry in entries {
        match entry.group {
            Some(group) => parts[group.owner(shards)].push(entry),
            None => parts.iter_mut().for_each(|part| part.push(entry)),
        }
    }
    Ok(parts.into_iter().map(|entries| Body { head, entries }.into_bytes()).collect())
}

/// The part of a set of snapshots that one shard takes.
pub struct Inheritance<'a> {
    pub seal: Time,
    pub arrived: u64,
    entries: HashMap<u128, Vec<&'a [u8]>>,
}

impl<'a> Inheritance<'a> {
    pub fn new(
        snapshots: &'a [Vec<u8>],
        shard: usize,
        shards: usize,
    ) -> Result<Self, SnapshotError> {
        let read = snapshots.iter().map(|it| Body::read(it)).collect::<Result<_, _>>()?;
        Inheritance::from(read, shard, shards)
    }

    fn from(mut read: Vec<Body<'a>>, shard: usize, shards: usize) -> Result<Self, SnapshotError> {
        let count = read.len();
        read.sort_by_key(|body| body.head.shard);
        let Head { seal, arrived, .. } = read.first().ok_or(SnapshotError::Incomplete)?.head;
        let mut entries: HashMap<u128, Vec<&[u8]>> = HashMap::default();
        for (index, Body { head, entries: all }) in read.into_iter().enumerate() {
            if (head.shard, head.shards, head.seal, head.arrived) != (index, count, seal, arrived) {
                return Err(SnapshotError::Incomplete);
            }
            let is_ours = |it: &Entry| it.group.is_none_or(|group| group.owner(shards) == shard);
            for entry in all.into_iter().filter(is_ours) {
                entries.entry(entry.owner).or_default().push(entry.bytes);
            }
        }
        Ok(Inheritance { seal, arrived, entries })
    }

    pub fn of<T: DeserializeOwned>(&self, owner: u128) -> Result<Vec<T>, SnapshotError> {
        self.entries.get(&owner).into_iter().flatten().map(|bytes| decode(bytes)).collect()
    }
}

fn encode(state: &impl Serialize, onto: &mut Vec<u8>) {
    // Only a sequence of unknown length can fail, and no state has one.
    let _ = postcard::to_io(state, onto);
}

fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, SnapshotError> {
    postcard::from_bytes(bytes).map_err(|_| SnapshotError::Damaged)
}
