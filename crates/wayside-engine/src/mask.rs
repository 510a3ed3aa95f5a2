//! Sets of rows, one bit each.

pub type Mask = Vec<u64>;

pub fn clear(mask: &mut Mask, rows: usize) {
    mask.clear();
    mask.resize(rows.div_ceil(64), 0);
}

#[inline]
pub fn set(mask: &mut [u64], row: usize) {
    mask[row / 64] |= 1 << (row % 64);
}

#[inline]
pub fn has(mask: &[u64], row: usize) -> bool {
    mask[row / 64] >> (row % 64) & 1 == 1
}

pub fn intersect(mask: &mut [u64], with: &[u64]) {
    mask.iter_mut().zip(with).for_each(|(word, other)| *word &= other);
}

pub fn subtract(mask: &mut [u64], taken: &[u64]) {
    mask.iter_mut().zip(taken).for_each(|(word, other)| *word &= !other);
}

pub fn unite(mask: &mut [u64], with: &[u64]) {
    mask.iter_mut().zip(with).for_each(|(word, other)| *word |= other);
}

pub fn is_empty(mask: &[u64]) -> bool {
    mask.iter().all(|&word| word == 0)
}

#[inline]
pub fn retain(mask: &mut [u64], mut keep: impl FnMut(usize) -> bool) {
    for (index, word) in mask.iter_mut().enumerate() {
        let mut left = *word;
        while left != 0 {
            let bit = left.trailing_zeros() as usize;
            *word ^= u64::from(!keep(index * 64 + bit)) << bit;
            left &= left - 1;
        }
    }
}
