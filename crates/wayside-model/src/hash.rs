//! Hashes that never change: match ids, key groups and stored state depend on them.

use xxhash_rust::xxh3::xxh3_64;

/// State is split into this many groups, which is also the most shards that can share it.
pub const KEY_GROUPS: usize = 1024;

#[inline(always)]
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    xxh3_64(bytes)
}

/// A hash of the pair, in this order.
#[inline]
pub fn combine(first: u64, second: u64) -> u64 {
    hash_bytes(&(u128::from(first) << 64 | u128::from(second)).to_le_bytes())
}

/// One of the [`KEY_GROUPS`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct KeyGroup(u16);

impl KeyGroup {
    /// Takes middle bits, because hash tables use the lowest and the highest.
    #[inline]
    pub fn of(hash: u64) -> KeyGroup {
        KeyGroup(((hash >> 32) as usize % KEY_GROUPS) as u16)
    }

    #[inline]
    pub fn owner(self, shards: usize) -> usize {
        usize::from(self.0) % KEY_GROUPS * shards / KEY_GROUPS
    }
}
