//! The kernels in safe code, for at most 64 items at a time.

use super::Comparison;

#[inline]
pub fn compare(values: &[f64], comparison: Comparison, bound: f64) -> u64 {
    values
        .iter()
        .rev()
        .fold(0, |word, &value| word << 1 | u64::from(comparison.holds(value, bound)))
}

#[inline]
pub fn find_either(text: &[u8], wanted: [u8; 2]) -> u64 {
    let (words, tail) = text.as_chunks::<8>();
    let tail = tail.iter().rev().fold(0, |word, byte| word << 1 | u64::from(wanted.contains(byte)));
    words.iter().rev().fold(tail, |mask, &word| {
        let word = u64::from_le_bytes(word);
        let high_bits = bytes_equal_to(word, wanted[0]) | bytes_equal_to(word, wanted[1]);
        // The product gathers the eight high bits into the top byte.
        mask << 8 | (high_bits >> 7).wrapping_mul(0x0102_0408_1020_4080) >> 56
    })
}

/// The high bit of each byte of `word` that equals `wanted`.
#[inline]
fn bytes_equal_to(word: u64, wanted: u8) -> u64 {
    const LOW_SEVEN: u64 = 0x7f7f_7f7f_7f7f_7f7f;
    let difference = word ^ u64::from_le_bytes([wanted; 8]);
    !(((difference & LOW_SEVEN) + LOW_SEVEN) | difference | LOW_SEVEN)
}
