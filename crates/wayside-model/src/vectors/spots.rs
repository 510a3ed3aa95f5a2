//! Which of eight points of 16 bits an axis lie in a square. Every x86-64 processor has SSE2, so
//! this needs no detection and can be inlined anywhere.
#![allow(unsafe_code)]

/// An x in the low half and a y in the high, both modulo 2^16.
pub type Spots = u32;

/// A bit for each of the two fours whose x and y are both at most `side` past its `corners`.
#[inline(always)]
pub fn in_square(fours: [&[Spots; 4]; 2], corners: [Spots; 2], side: u16) -> u8 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is always there, four spots are 16 bytes, and the load needs no alignment.
    unsafe {
        use std::arch::x86_64::*;
        let near = |four: &[Spots; 4], corner: Spots| {
            let past =
                _mm_sub_epi16(_mm_loadu_si128(four.as_ptr().cast()), _mm_set1_epi32(corner as i32));
            _mm_cmpeq_epi32(_mm_subs_epu16(past, _mm_set1_epi16(side as i16)), _mm_setzero_si128())
        };
        let both = _mm_packs_epi32(near(fours[0], corners[0]), near(fours[1], corners[1]));
        _mm_movemask_epi8(_mm_packs_epi16(both, both)) as u8
    }
    #[cfg(not(target_arch = "x86_64"))]
    portable(fours, corners, side)
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn portable(fours: [&[Spots; 4]; 2], corners: [Spots; 2], side: u16) -> u8 {
    (0..8).fold(0, |bits, lane| {
        let (spots, corner) = (fours[lane / 4][lane % 4], corners[lane / 4]);
        let is_near = |by: u32| ((spots >> by) as u16).wrapping_sub((corner >> by) as u16) <= side;
        bits | u8::from(is_near(0) & is_near(16)) << lane
    })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn the_kernel_agrees_with_its_twin_where_spots_wrap() {
        let (mut random, mut seen) = (rand_chacha::ChaCha8Rng::seed_from_u64(1), [false; 256]);
        let mut near = |by: i16| {
            [0, 16]
                .map(|shift| u32::from((random.random_range(-4..4) + by) as u16) << shift)
                .iter()
                .sum()
        };
        for _ in 0..20_000 {
            let (fours, corners) =
                ([[0; 4]; 2].map(|it| it.map(|_| near(0))), [near(-4), near(-4)]);
            let bits = in_square([&fours[0], &fours[1]], corners, 6);
            assert_eq!(bits, portable([&fours[0], &fours[1]], corners, 6));
            seen[usize::from(bits)] = true;
        }
        assert_eq!(seen, [true; 256]);
    }
}
