//! Kernels that turn columns and text into bit masks, with instructions chosen at run time.
//!
//! Every path gives the same bits as the portable one, which is safe code. Bit `i % 64` of word
//! `i / 64` stands for item `i`, and bits past the end are clear.

use serde::Serialize;

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx2_decimals;
mod bits;
mod decimal;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
mod prefetch;
mod spots;
mod text;

pub use bits::for_each_set_bit;
pub use decimal::short_decimal;
pub use prefetch::{LOOKAHEAD, prefetch, prefetch_at};
pub use spots::{Spots, in_square};
pub use text::Survey;

use crate::batch::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    /// False when either is NaN, even for `NotEqual`.
    #[inline]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Comparison::Equal => a == b,
            Comparison::NotEqual => a.partial_cmp(&b).is_some_and(|order| order.is_ne()),
            Comparison::Less => a < b,
            Comparison::AtMost => a <= b,
            Comparison::Greater => a > b,
            Comparison::AtLeast => a >= b,
        }
    }

    /// The same test with its sides swapped.
    pub fn mirrored(self) -> Comparison {
        match self {
            Comparison::Less => Comparison::Greater,
            Comparison::AtMost => Comparison::AtLeast,
            Comparison::Greater => Comparison::Less,
            Comparison::AtLeast => Comparison::AtMost,
            symmetric => symmetric,
        }
    }

    pub fn is_ordering(self) -> bool {
        !matches!(self, Comparison::Equal | Comparison::NotEqual)
    }
}

/// A set of instructions that this processor is known to have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vectors(Path);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Path {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
}

impl Vectors {
    pub const PORTABLE: Vectors = Vectors(Path::Portable);

    pub fn fastest() -> Vectors {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = avx2::Avx2::detect() {
            return Vectors(Path::Avx2(avx2));
        }
        #[cfg(target_arch = "aarch64")]
        if let Some(neon) = neon::Neon::detect() {
            return Vectors(Path::Neon(neon));
        }
        Vectors::PORTABLE
    }

    /// Runs plain code, compiled a second time for these instructions. That reaches only what is
    /// inlined, so mark `work` `#[inline(always)]`.
    #[inline(always)]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        #[cfg(target_arch = "x86_64")]
        if let Path::Avx2(avx2) = self.0 {
            return avx2.run(work);
        }
        work()
    }

    /// Replaces `mask` with which of `values` pass the comparison with `bound`.
    pub fn compare(self, values: &[f64], comparison: Comparison, bound: f64, mask: &mut Vec<u64>) {
        mask.clear();
        let (blocks, tail) = values.as_chunks::<64>();
        match self.0 {
            Path::Portable => {
                mask.extend(blocks.iter().map(|block| portable::compare(block, comparison, bound)));
            }
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(avx2) => avx2.compare(blocks, comparison, bound, mask),
            #[cfg(target_arch = "aarch64")]
            Path::Neon(neon) => neon.compare(blocks, comparison, bound, mask),
        }
        if !tail.is_empty() {
            mask.push(portable::compare(tail, comparison, bound));
        }
    }

    /// Each cell as a [`short_decimal`], or else NaN.
    pub fn decimals(self, text: &[u8], cells: &[Span], point: u8) -> Vec<f64> {
        let mut numbers = vec![0.0; cells.len()];
        let done = match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(avx2) => {
                avx2.decimals(text, cells.as_chunks().0, point, numbers.as_chunks_mut().0);
                cells.len() / 4 * 4
            }
            _ => 0,
        };
        for (number, &cell) in numbers[done..].iter_mut().zip(&cells[done..]) {
            *number = short_decimal(text, cell, point).unwrap_or(f64::NAN);
        }
        numbers
    }

    /// Whether any item passes. It tests them all, so that it can test several at once.
    #[inline(always)]
    pub fn any<T: Copy>(self, items: &[T], test: impl Fn(T) -> bool) -> bool {
        self.run(
            #[inline(always)]
            || items.iter().fold(false, |any, &item| any | test(item)),
        )
    }

    /// Replaces `mask` with which bytes of `text` are one of the two `wanted`.
    pub fn find_either(self, text: &[u8], wanted: [u8; 2], mask: &mut Vec<u64>) {
        mask.clear();
        let (blocks, tail) = text.as_chunks::<64>();
        match self.0 {
            Path::Portable => {
                mask.extend(blocks.iter().map(|it| portable::find_either(it, wanted)))
            }
            #[cfg(target_arch = "x86_64")]
            Path::Avx2(avx2) => avx2.find_either(blocks, wanted, mask),
            #[cfg(target_arch = "aarch64")]
            Path::Neon(neon) => neon.find_either(blocks, wanted, mask),
        }
        if !tail.is_empty() {
            mask.push(portable::find_either(tail, wanted));
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::Comparison::*;
    use super::*;

    fn positions(mask: &[u64]) -> Vec<usize> {
        let mut found = Vec::new();
        for_each_set_bit(mask, |position| found.push(position));
        found
    }

    #[test]
    fn every_path_marks_what_a_plain_loop_finds() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let numbers = [f64::NAN, -1.0, -0.0, 0.0, 1.0, 1e300];
        let mut mask = Vec::new();
        for length in 0..200 {
            let values: Vec<f64> =
                (0..length).map(|_| *numbers.choose(&mut random).unwrap()).collect();
            let text: Vec<u8> = (0..length).map(|_| random.random::<u8>() & 0x83).collect();
            for vectors in [Vectors::PORTABLE, Vectors::fastest()] {
                for test in [Equal, NotEqual, Less, AtMost, Greater, AtLeast] {
                    vectors.compare(&values, test, 0.0, &mut mask);
                    let expected: Vec<_> =
                        (0..length).filter(|&i| test.holds(values[i], 0.0)).collect();
                    assert_eq!(positions(&mask), expected);
                }
                vectors.find_either(&text, [0, 0x81], &mut mask);
                let expected: Vec<_> =
                    (0..length).filter(|&i| [0, 0x81].contains(&text[i])).collect();
                assert_eq!(positions(&mask), expected);
            }
        }
    }
}
