//! The kernels in AVX2. Their safe twins are in `portable`.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::{Comparison, Survey};

/// Proof that the processor has AVX2, and the bit instructions that came with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Avx2> {
        let has_bit_instructions = is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        (is_x86_feature_detected!("avx2") && has_bit_instructions).then_some(Avx2(()))
    }

    #[inline]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn with_features<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: `self` exists only where all of these were detected.
        unsafe { with_features(work) }
    }

    pub fn compare(self, blocks: &[[f64; 64]], test: Comparison, bound: f64, mask: &mut Vec<u64>) {
        let kernel = match test {
            Comparison::Equal => compare::<_CMP_EQ_OQ>,
            Comparison::NotEqual => compare::<_CMP_NEQ_OQ>,
            Comparison::Less => compare::<_CMP_LT_OQ>,
            Comparison::AtMost => compare::<_CMP_LE_OQ>,
            Comparison::Greater => compare::<_CMP_GT_OQ>,
            Comparison::AtLeast => compare::<_CMP_GE_OQ>,
        };
        // SAFETY: `self` exists only where AVX2 was detected.
        unsafe { kernel(blocks, bound, mask) }
    }

    /// Adds `rows` to what has been found.
    pub fn survey(self, rows: &[[u8; 32]], found: Survey) -> Survey {
        // SAFETY: `self` exists only where AVX2 was detected.
        unsafe { survey(rows, found) }
    }

    pub fn find_either(self, blocks: &[[u8; 64]], wanted: [u8; 2], mask: &mut Vec<u64>) {
        // SAFETY: `self` exists only where AVX2 was detected.
        unsafe { find_either(blocks, wanted, mask) }
    }
}

#[target_feature(enable = "avx2")]
fn compare<const TEST: i32>(blocks: &[[f64; 64]], bound: f64, mask: &mut Vec<u64>) {
    let bound = _mm256_set1_pd(bound);
    for block in blocks {
        let mut word = 0;
        for (index, four) in block.as_chunks::<4>().0.iter().enumerate() {
            let values = _mm256_setr_pd(four[0], four[1], four[2], four[3]);
            word |=
                (_mm256_movemask_pd(_mm256_cmp_pd::<TEST>(values, bound)) as u64) << (4 * index);
        }
        mask.push(word);
    }
}

#[target_feature(enable = "avx2")]
fn find_either(blocks: &[[u8; 64]], wanted: [u8; 2], mask: &mut Vec<u64>) {
    let (first, second) = (_mm256_set1_epi8(wanted[0] as i8), _mm256_set1_epi8(wanted[1] as i8));
    mask.resize(blocks.len(), 0);
    for (block, slot) in blocks.iter().zip(mask) {
        let mut word = 0;
        for (index, half) in block.as_chunks::<32>().0.iter().enumerate() {
            // SAFETY: `half` is 32 readable bytes, and the load needs no alignment.
            let bytes = unsafe { _mm256_loadu_si256(half.as_ptr().cast()) };
            let found =
                _mm256_or_si256(_mm256_cmpeq_epi8(bytes, first), _mm256_cmpeq_epi8(bytes, second));
            word |= u64::from(_mm256_movemask_epi8(found) as u32) << (32 * index);
        }
        *slot = word;
    }
}

#[target_feature(enable = "avx2,popcnt")]
fn survey(rows: &[[u8; 32]], mut found: Survey) -> Survey {
    let [mut quotes, mut spaces, mut returns] = [_mm256_setzero_si256(); 3];
    for row in rows {
        // SAFETY: `row` is 32 readable bytes, and the load needs no alignment.
        let bytes = unsafe { _mm256_loadu_si256(row.as_ptr().cast()) };
        let equal_to = |byte: u8| _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(byte as i8));
        found.line_ends += _mm256_movemask_epi8(equal_to(b'\n')).count_ones() as usize;
        quotes = _mm256_or_si256(quotes, equal_to(b'"'));
        spaces = _mm256_or_si256(spaces, equal_to(b' '));
        returns = _mm256_or_si256(returns, equal_to(b'\r'));
    }
    found.has_quotes |= _mm256_movemask_epi8(quotes) != 0;
    found.has_spaces |= _mm256_movemask_epi8(spaces) != 0;
    found.has_returns |= _mm256_movemask_epi8(returns) != 0;
    found
}
