//! From bit masks to positions.

use super::Vectors;

/// Calls `visit` with the position of each set bit, in order.
#[inline]
pub fn for_each_set_bit(mask: &[u64], mut visit: impl FnMut(usize)) {
    for (index, &word) in mask.iter().enumerate() {
        let mut left = word;
        while left != 0 {
            visit(index * 64 + left.trailing_zeros() as usize);
            left &= left - 1;
        }
    }
}

const LONGEST_STRIDE: usize = 16;

impl Vectors {
    /// Makes `found` the position of each set bit, in order, after its first `kept` entries.
    pub fn list(self, mask: &[u64], found: &mut Vec<u32>, kept: usize) {
        self.run(
            #[inline(always)]
            || {
                let total: usize = mask.iter().map(|word| word.count_ones() as usize).sum();
                // With room for the caller to add a little.
                found.reserve((kept + total + 256).saturating_sub(found.len()));
                found.resize(kept + total + LONGEST_STRIDE, 0);
                let room = &mut found[kept..];
                match total / mask.len().max(1) {
                    0..3 => list_in_strides::<4>(mask, room),
                    3..7 => list_in_strides::<8>(mask, room),
                    7..9 => list_in_strides::<10>(mask, room),
                    9..11 => list_in_strides::<12>(mask, room),
                    _ => list_in_strides::<LONGEST_STRIDE>(mask, room),
                }
                found.truncate(kept + total);
            },
        );
    }
}

/// A whole stride is written, needed or not: a branch for each bit would often be mispredicted.
#[inline(always)]
fn list_in_strides<const STRIDE: usize>(mask: &[u64], found: &mut [u32]) {
    let mut count = 0;
    for (index, mut word) in mask.iter().copied().enumerate() {
        let (base, mut at) = (index as u32 * 64, count);
        count += word.count_ones() as usize;
        loop {
            for slot in &mut found[at..at + STRIDE] {
                *slot = base + word.trailing_zeros();
                word &= word.wrapping_sub(1);
            }
            at += STRIDE;
            if at >= count {
                break;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_list_has_each_set_bit_at_any_density() {
        let (mut random, mut found) = (rand_chacha::ChaCha8Rng::seed_from_u64(1), vec![7]);
        for round in 0..650 {
            let word = |_| {
                (0..64).fold(0, |it, _| it << 1 | u64::from(random.random_ratio(round % 65, 64)))
            };
            let (mask, mut expected): (Vec<u64>, _) =
                ((0..round / 65).map(word).collect(), vec![7]);
            for_each_set_bit(&mask, |position| expected.push(position as u32));
            for vectors in [Vectors::PORTABLE, Vectors::fastest()] {
                vectors.list(&mask, &mut found, 1);
                assert_eq!(found, expected);
            }
        }
    }
}
