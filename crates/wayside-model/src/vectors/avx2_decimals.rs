//! Four short decimals at a time in AVX2, each in a lane of 64 bits. The safe twin is `decimal`.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::avx2::Avx2;
use super::short_decimal;
use crate::batch::Span;

impl Avx2 {
    pub fn decimals(self, text: &[u8], cells: &[[Span; 4]], point: u8, out: &mut [[f64; 4]]) {
        // The kernel reads the 16 bytes before each cell's end.
        let first = cells.iter().take_while(|four| four.iter().any(|cell| cell.end < 16)).count();
        let (nearest, farthest, longest) = self.run(
            #[inline(always)]
            || {
                cells[first..].as_flattened().iter().fold(
                    (u32::MAX, 0, 0),
                    |(near, far, long), cell| {
                        (
                            cell.end.min(near),
                            cell.end.max(far),
                            cell.end.wrapping_sub(cell.start).max(long),
                        )
                    },
                )
            },
        );
        let first =
            if nearest >= 16 && farthest as usize <= text.len() { first } else { cells.len() };
        for (number, &cell) in out.as_flattened_mut().iter_mut().zip(cells[..first].as_flattened())
        {
            *number = short_decimal(text, cell, point).unwrap_or(f64::NAN);
        }
        let kernel = if longest > 8 { decimals::<true> } else { decimals::<false> };
        // SAFETY: `self` exists only where AVX2 was detected, and the ends have been checked.
        unsafe { kernel(text, &cells[first..], point, &mut out[first..]) }
    }
}

/// What up to eight bytes of a cell hold.
struct Word {
    /// Without the point.
    value: __m256d,
    /// Ten to the number of digits after the point, or 0 with no point.
    power: __m256d,
    /// All ones or zero.
    lacks_point: __m256i,
    /// These three are true if they are not zero.
    minus: __m256i,
    digits: __m256i,
    faults: __m256i,
}

/// The number that the eight digits of each lane spell, the first in the lowest byte.
#[inline]
#[target_feature(enable = "avx2")]
fn spelt(digits: __m256i) -> __m256d {
    let pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(1 << 8 | 10));
    let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
    let first = _mm256_mul_epu32(fours, _mm256_set1_epi64x(10_000));
    let whole = _mm256_add_epi64(first, _mm256_srli_epi64::<32>(fours));
    // The low bits of 2^52 are a whole number.
    let offset = _mm256_set1_pd((1_u64 << 52) as f64);
    _mm256_sub_pd(_mm256_or_pd(_mm256_castsi256_pd(whole), offset), offset)
}

#[inline]
#[target_feature(enable = "avx2")]
fn is_zero(lanes: __m256i) -> __m256i {
    _mm256_cmpeq_epi64(lanes, _mm256_setzero_si256())
}

/// The cell begins `skipped` bits into `bytes`: before them if negative, and after them from 64.
#[inline]
#[target_feature(enable = "avx2")]
fn word(bytes: __m256i, skipped: __m256i, point: u8) -> Word {
    let first = _mm256_sllv_epi64(_mm256_set1_epi64x(0xff), skipped);
    let skipped = _mm256_max_epi32(skipped, _mm256_setzero_si256());
    let kept = _mm256_sllv_epi64(_mm256_set1_epi8(-1), skipped);
    let values = _mm256_and_si256(_mm256_xor_si256(bytes, _mm256_set1_epi8(0x30)), kept);
    let equal_to = |byte: u8| _mm256_cmpeq_epi8(values, _mm256_set1_epi8((byte ^ 0x30) as i8));
    let (minus, points) = (_mm256_and_si256(equal_to(b'-'), first), equal_to(point));
    let digits = _mm256_andnot_si256(_mm256_or_si256(minus, points), kept);
    let values = _mm256_and_si256(values, digits);

    let one_at_point = _mm256_and_si256(points, _mm256_set1_epi8(1));
    let less_one = _mm256_add_epi64(one_at_point, _mm256_set1_epi8(-1));
    let lacks_point = is_zero(points);
    let before = _mm256_andnot_si256(lacks_point, less_one);
    let moved = _mm256_slli_epi64::<8>(_mm256_and_si256(values, before));
    let second_point = _mm256_and_si256(one_at_point, less_one);
    Word {
        value: spelt(_mm256_or_si256(moved, _mm256_andnot_si256(before, values))),
        power: spelt(one_at_point),
        lacks_point,
        minus,
        digits,
        faults: _mm256_or_si256(_mm256_subs_epu8(values, _mm256_set1_epi8(9)), second_point),
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn joined(high: Word, low: Word, lengths: __m256i) -> Word {
    let [narrow, wide] = [_mm256_set1_pd(1e7), _mm256_set1_pd(1e8)];
    let shift = _mm256_blendv_pd(narrow, wide, _mm256_castsi256_pd(low.lacks_point));
    let minus = _mm256_or_si256(high.minus, low.minus);
    let longest = _mm256_add_epi64(_mm256_set1_epi64x(16), is_zero(minus));
    let two_points = is_zero(_mm256_or_si256(high.lacks_point, low.lacks_point));
    let faults = _mm256_or_si256(_mm256_cmpgt_epi64(lengths, longest), two_points);
    Word {
        value: _mm256_add_pd(_mm256_mul_pd(high.value, shift), low.value),
        power: _mm256_max_pd(_mm256_mul_pd(high.power, wide), low.power),
        lacks_point: _mm256_and_si256(high.lacks_point, low.lacks_point),
        minus,
        digits: _mm256_or_si256(high.digits, low.digits),
        faults: _mm256_or_si256(_mm256_or_si256(high.faults, low.faults), faults),
    }
}

/// Unless `IS_LONG`, no cell has more than eight bytes.
///
/// # Safety
///
/// Every cell ends at least 16 bytes into `text`, and within it.
#[target_feature(enable = "avx2")]
unsafe fn decimals<const IS_LONG: bool>(
    text: &[u8],
    cells: &[[Span; 4]],
    point: u8,
    out: &mut [[f64; 4]],
) {
    for (four, numbers) in cells.iter().zip(out) {
        // SAFETY: 16 bytes of `text` lie before each end, four spans are 32 bytes of plain numbers,
        // and these loads need no alignment.
        let (even, odd, spans) = unsafe {
            let at = |index: usize| text.as_ptr().add(four[index].end as usize - 16).cast();
            let spans = _mm256_loadu_si256(four.as_ptr().cast());
            (_mm256_loadu2_m128i(at(2), at(0)), _mm256_loadu2_m128i(at(3), at(1)), spans)
        };
        let firsts = _mm256_blend_epi32::<0b1010_1010>(spans, _mm256_setzero_si256());
        let lengths = _mm256_sub_epi64(_mm256_srli_epi64::<32>(spans), firsts);
        let skipped =
            |bits| _mm256_sub_epi64(_mm256_set1_epi64x(bits), _mm256_slli_epi64::<3>(lengths));
        let mut all = word(_mm256_unpackhi_epi64(even, odd), skipped(64), point);
        if IS_LONG {
            all = joined(word(_mm256_unpacklo_epi64(even, odd), skipped(128), point), all, lengths);
        }
        let size = _mm256_div_pd(all.value, _mm256_max_pd(all.power, _mm256_set1_pd(1.0)));
        let sign = _mm256_andnot_pd(_mm256_castsi256_pd(is_zero(all.minus)), _mm256_set1_pd(-0.0));
        let is_good =
            _mm256_castsi256_pd(_mm256_andnot_si256(is_zero(all.digits), is_zero(all.faults)));
        let read = _mm256_blendv_pd(_mm256_set1_pd(f64::NAN), _mm256_or_pd(size, sign), is_good);
        // SAFETY: `numbers` is 32 writable bytes, and the store needs no alignment.
        unsafe { _mm256_storeu_pd(numbers.as_mut_ptr(), read) }
    }
}
