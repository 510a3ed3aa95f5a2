//! The kernels in NEON. Their safe twins are in `portable`.
#![allow(unsafe_code)]

use std::arch::aarch64::*;

use super::Comparison;

/// Proof that the processor has NEON, with lanes in little-endian order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neon(());

impl Neon {
    pub fn detect() -> Option<Neon> {
        let present = std::arch::is_aarch64_feature_detected!("neon");
        (present && cfg!(target_endian = "little")).then_some(Neon(()))
    }

    pub fn compare(self, blocks: &[[f64; 64]], test: Comparison, bound: f64, mask: &mut Vec<u64>) {
        // SAFETY: `self` exists only where NEON was detected.
        unsafe { compare(blocks, test, bound, mask) }
    }

    pub fn find_either(self, blocks: &[[u8; 64]], wanted: [u8; 2], mask: &mut Vec<u64>) {
        // SAFETY: `self` exists only where NEON was detected.
        unsafe { find_either(blocks, wanted, mask) }
    }
}

#[target_feature(enable = "neon")]
fn compare(blocks: &[[f64; 64]], test: Comparison, bound: f64, mask: &mut Vec<u64>) {
    let bound = vdupq_n_f64(bound);
    let lane_bits = vcombine_u64(vcreate_u64(1), vcreate_u64(2));
    for block in blocks {
        let mut word = vdupq_n_u64(0);
        for two in block.as_chunks::<2>().0.iter().rev() {
            // SAFETY: `two` is two readable doubles.
            let values = unsafe { vld1q_f64(two.as_ptr()) };
            let passed = match test {
                Comparison::Equal => vceqq_f64(values, bound),
                Comparison::NotEqual => {
                    vorrq_u64(vcltq_f64(values, bound), vcgtq_f64(values, bound))
                }
                Comparison::Less => vcltq_f64(values, bound),
                Comparison::AtMost => vcleq_f64(values, bound),
                Comparison::Greater => vcgtq_f64(values, bound),
                Comparison::AtLeast => vcgeq_f64(values, bound),
            };
            word = vorrq_u64(vshlq_n_u64::<2>(word), vandq_u64(passed, lane_bits));
        }
        mask.push(vaddvq_u64(word));
    }
}

#[target_feature(enable = "neon")]
fn find_either(blocks: &[[u8; 64]], wanted: [u8; 2], mask: &mut Vec<u64>) {
    let (first, second) = (vdupq_n_u8(wanted[0]), vdupq_n_u8(wanted[1]));
    // NEON has no movemask: each lane keeps its own bit, and neighbours are added three times.
    let lane_bits = vreinterpretq_u8_u64(vdupq_n_u64(0x8040_2010_0804_0201));
    for block in blocks {
        let mut found = [vdupq_n_u8(0); 4];
        for (found, quarter) in found.iter_mut().zip(block.as_chunks::<16>().0) {
            // SAFETY: `quarter` is 16 readable bytes.
            let bytes = unsafe { vld1q_u8(quarter.as_ptr()) };
            *found = vandq_u8(vorrq_u8(vceqq_u8(bytes, first), vceqq_u8(bytes, second)), lane_bits);
        }
        let fours = vpaddq_u8(vpaddq_u8(found[0], found[1]), vpaddq_u8(found[2], found[3]));
        mask.push(vgetq_lane_u64::<0>(vreinterpretq_u64_u8(vpaddq_u8(fours, fours))));
    }
}
