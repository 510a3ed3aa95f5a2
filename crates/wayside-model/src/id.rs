//! An agent's id in a form that is compared without following a pointer.

use serde::{Deserialize, Serialize};

use crate::Text;
use crate::batch::Span;
use crate::hash::hash_bytes;

const LONGEST_WHOLE: usize = 15;
const LONG: u64 = 0xff << 56;

/// The bytes of a short id, padded with zeros, and last its length. A longer id has its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IdKey([u64; 2]);

/// By length, the bits that an id fills.
const FILLED: [[u64; 2]; LONGEST_WHOLE + 1] = {
    let (mut filled, mut length) = ([[0; 2]; LONGEST_WHOLE + 1], 0);
    while length <= LONGEST_WHOLE {
        let bits = (1_u128 << (8 * length)) - 1;
        filled[length] = [bits as u64, (bits >> 64) as u64];
        length += 1;
    }
    filled
};

impl IdKey {
    /// No id has this.
    pub const NONE: IdKey = IdKey([0, 0xfe << 56]);

    /// `hash` is the id's [`hash_bytes`].
    pub fn of(id: &[u8], hash: u64) -> IdKey {
        if id.len() > LONGEST_WHOLE {
            return IdKey([hash, LONG]);
        }
        let mut bytes = [0; 16];
        bytes[..id.len()].copy_from_slice(id);
        bytes[LONGEST_WHOLE] = id.len() as u8;
        IdKey::of_bytes(bytes)
    }

    /// The hash and the key of each of these ids in `text`.
    pub fn of_column(text: &[u8], ids: &[Span]) -> (Vec<u64>, Vec<IdKey>) {
        let (mut hashes, mut keys) = (vec![0; ids.len()], vec![IdKey::default(); ids.len()]);
        for ((hash, key), id) in hashes.iter_mut().zip(&mut keys).zip(ids) {
            let (start, length) = (id.start as usize, id.end.wrapping_sub(id.start) as usize);
            let window = text.get(start..start + 16).and_then(<[u8]>::first_chunk::<16>);
            if let (Some(bytes), Some(filled)) = (window, FILLED.get(length)) {
                let IdKey([low, high]) = IdKey::of_bytes(*bytes);
                *key = IdKey([low & filled[0], high & filled[1] | (length as u64) << 56]);
                *hash = hash_bytes(&bytes[..length]);
            } else {
                (*hash, *key) = IdKey::of_rare(&text[id.range()]);
            }
        }
        (hashes, keys)
    }

    #[inline(never)]
    fn of_rare(id: &[u8]) -> (u64, IdKey) {
        let hash = hash_bytes(id);
        (hash, IdKey::of(id, hash))
    }

    #[inline(always)]
    fn of_bytes(bytes: [u8; 16]) -> IdKey {
        let number = u128::from_le_bytes(bytes);
        IdKey([number as u64, (number >> 64) as u64])
    }

    /// If so, equal keys are of equal ids.
    #[inline(always)]
    pub fn is_whole(self) -> bool {
        self.0[1] != LONG
    }

    /// A hash that depends on the two secrets.
    #[inline(always)]
    pub fn mixed(self, secrets: [u64; 2]) -> u64 {
        let product = u128::from(self.0[0] ^ secrets[0]) * u128::from(self.0[1] ^ secrets[1]);
        (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    /// A short id's are small, since its length is moved to the low end.
    #[inline(always)]
    pub fn to_words(self) -> [u64; 2] {
        [self.0[0], self.0[1].rotate_left(8)]
    }

    #[inline(always)]
    pub fn of_words([low, high]: [u64; 2]) -> IdKey {
        IdKey([low, high.rotate_right(8)])
    }

    /// The id, if the key is whole.
    pub fn to_text(self) -> Text {
        let bytes = (u128::from(self.0[1]) << 64 | u128::from(self.0[0])).to_le_bytes();
        String::from_utf8_lossy(bytes.get(..bytes[15].into()).unwrap_or_default()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_whole_key_is_its_id_wherever_that_lies() {
        let text = b"a\0\0bus-04217\x7f\x0f,2023-11-14T22:13:20Z,\0";
        for start in 0..text.len() {
            for end in start..=text.len() {
                let (hashes, keys) =
                    IdKey::of_column(text, &[Span { start: start as u32, end: end as u32 }]);
                let (hash, key) = (hash_bytes(&text[start..end]), keys[0]);
                assert_eq!((hashes[0], key), (hash, IdKey::of(&text[start..end], hash)));
                assert_eq!(key.is_whole(), end - start <= 15);
                assert!(!key.is_whole() || key.to_text().as_bytes() == &text[start..end]);
            }
        }
    }
}
