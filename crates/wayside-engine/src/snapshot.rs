//! A shard's state as bytes.
//!
//! The format is [`MAGIC`], the version as four bytes, an XXH3 of the rest as eight, both little
//! end first, and a [`Snapshot`] in postcard. Entries name what they belong to by content, so they
//! can be restored to any number of shards, and to any net that still has that transition.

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

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub shard: usize,
    pub shards: usize,
    pub seal: Time,
    /// How many events have come, which ranks the next.
    pub arrived: u64,
    pub entries: Vec<Entry>,
    /// The transitions that have been stopped, whose state is not worth saving.
    #[serde(skip)]
    pub left_out: HashSet<u128>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    owner: u128,
    /// `None` for what every shard needs.
    group: Option<KeyGroup>,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

impl Snapshot {
    pub fn put(&mut self, owner: u128, group: KeyGroup, state: &impl Serialize) {
        self.add(owner, Some(group), state);
    }

    pub fn put_for_all(&mut self, owner: u128, state: &impl Serialize) {
        self.add(owner, None, state);
    }

    fn add(&mut self, owner: u128, group: Option<KeyGroup>, state: &impl Serialize) {
        if !self.left_out.contains(&owner) {
            // Most are small, and a vector that grows would be moved several times.
            let bytes = postcard::to_slice(state, &mut [0; 256])
                .map_or_else(|_| encode(state), |it| it.to_vec());
            self.entries.push(Entry { owner, group, bytes });
        }
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        // Hash tables have no fixed order, but equal states should give equal bytes.
        self.entries.sort_unstable_by(|a, b| {
            (a.owner, a.group, &a.bytes).cmp(&(b.owner, b.group, &b.bytes))
        });
        let body = encode(&self);
        [MAGIC, &VERSION.to_le_bytes(), &hash_bytes(&body).to_le_bytes(), &body].concat()
    }

    fn read(bytes: &[u8]) -> Result<Snapshot, SnapshotError> {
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
    let (mut whole, mut parts) = (Snapshot::read(bytes)?, vec![Vec::new(); shards]);
    for entry in std::mem::take(&mut whole.entries) {
        match entry.group {
            Some(group) => parts[group.owner(shards)].push(entry),
            None => parts.iter_mut().for_each(|part| part.push(entry.clone())),
        }
    }
    let part = |entries| Snapshot { entries, left_out: HashSet::default(), ..whole }.into_bytes();
    Ok(parts.into_iter().map(part).collect())
}

/// The part of a set of snapshots that one shard takes.
pub struct Inheritance {
    pub seal: Time,
    pub arrived: u64,
    entries: HashMap<u128, Vec<Vec<u8>>>,
}

impl Inheritance {
    pub fn new(
        snapshots: &[Vec<u8>],
        shard: usize,
        shards: usize,
    ) -> Result<Inheritance, SnapshotError> {
        let read = snapshots.iter().map(|it| Snapshot::read(it)).collect::<Result<_, _>>()?;
        Inheritance::from(read, shard, shards)
    }

    pub fn from(
        mut read: Vec<Snapshot>,
        shard: usize,
        shards: usize,
    ) -> Result<Inheritance, SnapshotError> {
        let count = read.len();
        read.sort_by_key(|snapshot| snapshot.shard);
        let &Snapshot { seal, arrived, .. } = read.first().ok_or(SnapshotError::Incomplete)?;
        let mut entries: HashMap<u128, Vec<Vec<u8>>> = HashMap::default();
        for (index, it) in read.into_iter().enumerate() {
            if (it.shard, it.shards, it.seal, it.arrived) != (index, count, seal, arrived) {
                return Err(SnapshotError::Incomplete);
            }
            for entry in it
                .entries
                .into_iter()
                .filter(|entry| entry.group.is_none_or(|group| group.owner(shards) == shard))
            {
                entries.entry(entry.owner).or_default().push(entry.bytes);
            }
        }
        Ok(Inheritance { seal, arrived, entries })
    }

    pub fn of<T: DeserializeOwned>(&self, owner: u128) -> Result<Vec<T>, SnapshotError> {
        self.entries.get(&owner).into_iter().flatten().map(|bytes| decode(bytes)).collect()
    }
}

fn encode(state: &impl Serialize) -> Vec<u8> {
    // Only a sequence of unknown length can fail, and no state has one.
    postcard::to_stdvec(state).unwrap_or_default()
}

fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, SnapshotError> {
    postcard::from_bytes(bytes).map_err(|_| SnapshotError::Damaged)
}
