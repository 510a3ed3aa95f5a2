//! Rows of plain words in few bytes, for another process. Nothing stored has this form.
//!
//! Rows are cut into blocks, and each column of a block keeps only the low bytes in which its words
//! differ. Numbers that were read from short decimals are first made whole, where that loses no bit.

use serde::{Deserialize, Serialize};

use crate::vectors::Vectors;

/// Few enough that a block stays in the nearest cache.
const BLOCK_ROWS: usize = 256;
/// A column begins with the index of its scale or else [`UNSCALED`], its width, and its first word.
const HEAD: usize = 10;
const SCALES: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
const UNSCALED: u8 = u8::MAX;
/// Adding it rounds a number to a whole one, which the sum has in its low bits. Those of either sign
/// within 2^31 differ in just four bytes.
const ROUNDER: f64 = ((3_u64 << 51) + (1 << 31)) as f64;

/// What a column's words are. Either kind comes back bit for bit.
#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    Whole,
    /// The bits of an `f64`.
    Number,
}

/// One that is unpacked at once need not own its bytes.
#[derive(Default, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<B>")]
#[serde(bound(serialize = "B: serde_bytes::Serialize"))]
#[serde(bound(deserialize = "B: serde_bytes::Deserialize<'de> + AsRef<[u8]>"))]
pub struct Terse<const N: usize, B = Vec<u8>> {
    rows: usize,
    #[serde(with = "serde_bytes")]
    bytes: B,
}

#[derive(Deserialize)]
#[serde(bound = "B: serde_bytes::Deserialize<'de>")]
struct Unchecked<B>(usize, #[serde(with = "serde_bytes")] B);

impl<const N: usize, B: AsRef<[u8]>> TryFrom<Unchecked<B>> for Terse<N, B> {
    type Error = &'static str;

    fn try_from(Unchecked(rows, bytes): Unchecked<B>) -> Result<Terse<N, B>, &'static str> {
        let mut counts = blocks(rows).flat_map(|count| [count; N]);
        let rest = counts.try_fold(bytes.as_ref(), |rest, count| {
            let width = rest.get(1).filter(|it| matches!(it, 0 | 1 | 2 | 4 | 8))?;
            rest.get(HEAD + usize::from(*width) * count..)
        });
        if rest == Some(&[]) { Ok(Terse { rows, bytes }) } else { Err("its columns are damaged") }
    }
}

/// How many rows each has.
fn blocks(rows: usize) -> impl Iterator<Item = usize> {
    (0..rows).step_by(BLOCK_ROWS).map(move |start| BLOCK_ROWS.min(rows - start))
}

impl<const N: usize> Terse<N> {
    /// A row for each of `items`, in turn.
    #[inline(always)]
    pub fn of<T>(items: &[T], kinds: [Word; N], mut row: impl FnMut(&T) -> [u64; N]) -> Terse<N> {
        let (mut bytes, mut columns) = (Vec::new(), [[0; BLOCK_ROWS]; N]);
        let mut whole = [0; BLOCK_ROWS];
        for (number, block) in items.chunks(BLOCK_ROWS).enumerate() {
            if number == 1 {
                // The others are likely to be as long as the first.
                bytes.reserve(bytes.len() * (items.len() / BLOCK_ROWS + 1));
            }
            for (index, item) in (0..BLOCK_ROWS).zip(block) {
                let words = row(item);
                for column in 0..N {
                    columns[column][index] = words[column];
                }
            }
            for (column, kind) in columns.iter().zip(kinds) {
                put(&column[..block.len()], kind, &mut whole[..block.len()], &mut bytes);
            }
        }
        Terse { rows: items.len(), bytes }
    }
}

impl<const N: usize, B: AsRef<[u8]>> Terse<N, B> {
    #[inline(always)]
    pub fn to_vec<T>(&self, mut item: impl FnMut([u64; N]) -> T) -> Vec<T> {
        let (mut items, mut columns) = (Vec::with_capacity(self.rows), [[0; BLOCK_ROWS]; N]);
        let mut rest = self.bytes.as_ref();
        for count in blocks(self.rows) {
            columns.iter_mut().for_each(|column| rest = take(rest, &mut column[..count]));
            items.extend((0..count.min(BLOCK_ROWS)).map(
                #[inline(always)]
                |index| item(std::array::from_fn(|column| columns[column][index])),
            ));
        }
        items
    }
}

/// In how many low bytes they differ.
#[inline(always)]
fn width(words: &[u64]) -> u8 {
    let first = words[0];
    match words.iter().fold(0, |differing, word| differing | (word ^ first)) {
        0 => 0,
        differing => (differing.ilog2() as u8 / 8 + 1).next_power_of_two(),
    }
}

#[inline(always)]
fn unscaled(word: u64, scale: f64) -> f64 {
    (f64::from_bits(word) - ROUNDER) / scale
}

/// Fills `whole`, and says whether all can be had back from it.
#[inline(always)]
fn scale_all(numbers: &[u64], scale: f64, whole: &mut [u64]) -> bool {
    let mut lost = 0;
    for (&bits, word) in numbers.iter().zip(whole) {
        *word = (f64::from_bits(bits) * scale + ROUNDER).to_bits();
        let back = unscaled(*word, scale);
        // Another machine's arithmetic may give another NaN.
        lost |= (back.to_bits() ^ bits) | u64::from(back.is_nan());
    }
    lost == 0
}

/// `whole` is room for as many words.
fn put(words: &[u64], kind: Word, whole: &mut [u64], onto: &mut Vec<u8>) {
    #[inline(always)]
    fn put_low<const WIDTH: usize>(
        words: &[u64],
        onto: &mut Vec<u8>,
        low: impl Fn(u64) -> [u8; WIDTH],
    ) {
        let start = onto.len();
        onto.resize(start + WIDTH * words.len(), 0);
        for (bytes, &word) in onto[start..].as_chunks_mut().0.iter_mut().zip(words) {
            *bytes = low(word);
        }
    }
    Vectors::fastest().run(
        #[inline(always)]
        || {
            let (mut words, mut bytes_each, mut scaling) = (words, width(words), UNSCALED);
            if kind == Word::Number && bytes_each > 0 {
                let first = &words[..words.len().min(8)];
                if let Some(index) = SCALES.iter().position(|&it| scale_all(first, it, whole))
                    && scale_all(words, SCALES[index], whole)
                {
                    (bytes_each, scaling) = (width(whole), index as u8);
                    words = whole;
                }
            }
            onto.extend([scaling, bytes_each]);
            onto.extend(words[0].to_le_bytes());
            match bytes_each {
                0 => {}
                1 => put_low(words, onto, |it| [it as u8]),
                2 => put_low(words, onto, |it| (it as u16).to_le_bytes()),
                4 => put_low(words, onto, |it| (it as u32).to_le_bytes()),
                _ => put_low(words, onto, u64::to_le_bytes),
            }
        },
    );
}

/// Gives the bytes after the column.
fn take<'a>(bytes: &'a [u8], words: &mut [u64]) -> &'a [u8] {
    #[inline(always)]
    fn take_low<const WIDTH: usize>(
        bytes: &[u8],
        first: u64,
        words: &mut [u64],
        low: impl Fn([u8; WIDTH]) -> u64,
    ) {
        let high = first & !(u64::MAX >> (64 - 8 * WIDTH));
        for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
            *word = high | low(*bytes);
        }
    }
    let Some((&[scaling, width, first @ ..], rest)) = bytes.split_first_chunk::<HEAD>() else {
        return bytes;
    };
    let (lows, rest) = rest.split_at(usize::from(width) * words.len());
    let first = u64::from_le_bytes(first);
    Vectors::fastest().run(
        #[inline(always)]
        || {
            let words = &mut *words;
            match width {
                0 => words.fill(first),
                1 => take_low(lows, first, words, |[it]| it.into()),
                2 => take_low(lows, first, words, |it| u16::from_le_bytes(it).into()),
                4 => take_low(lows, first, words, |it| u32::from_le_bytes(it).into()),
                _ => take_low(lows, first, words, u64::from_le_bytes),
            }
            if let Some(&scale) = SCALES.get(usize::from(scaling)) {
                for word in words {
                    *word = unscaled(*word, scale).to_bits();
                }
            }
        },
    );
    rest
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    /// How many whole bytes each row takes.
    fn there_and_back(words: &[u64], kind: Word) -> usize {
        let Terse { rows, bytes } = Terse::of(words, [kind, Word::Whole], |&it| [it, 7]);
        let each = bytes.len() / rows.max(1);
        let back = Terse::<2>::try_from(Unchecked(rows, bytes)).unwrap().to_vec(|row| row);
        assert_eq!(back, Vec::from_iter(words.iter().map(|&it| [it, 7])));
        each
    }

    #[test]
    fn words_take_the_bytes_in_which_they_differ() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for (bits, bytes) in [(0, 0), (8, 1), (9, 2), (16, 2), (17, 4), (32, 4), (33, 8), (64, 8)] {
            let low = u64::MAX.unbounded_shr(64 - bits);
            let words = Vec::from_iter((0..1000).map(|_| !(random.random::<u64>() & low)));
            for kind in [Word::Whole, Word::Number] {
                assert_eq!(there_and_back(&words, kind), bytes, "{bits} bits");
                for count in [0, 1, 255, 256, 257] {
                    there_and_back(&words[..count], kind);
                }
            }
        }
    }

    #[test]
    fn short_decimals_take_fewer_and_any_number_comes_back() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        for (range, places, bytes) in [(0.0..360.0, 1, 2), (0.0..2e4, 2, 4), (-180.0..180.0, 7, 4)]
        {
            let text = |_| format!("{:.places$}", random.random_range(range.clone()));
            let numbers = (0..1000).map(text).map(|it| it.parse::<f64>().unwrap().to_bits());
            let numbers = Vec::from_iter(numbers);
            assert_eq!(there_and_back(&numbers, Word::Number), bytes);
            for odd in [-0.0, f64::NAN, -f64::NAN, f64::INFINITY, 1e300, 5e-324, 0.1 + 0.2, 1e15] {
                for row in [0, 300] {
                    let mut numbers = numbers.clone();
                    numbers[row] = odd.to_bits();
                    there_and_back(&numbers, Word::Number);
                }
            }
        }
    }

    #[test]
    fn bytes_that_do_not_fit_the_rows_are_refused() {
        let Terse { rows, bytes } = Terse::of(&[1, 2, 3], [Word::Whole], |&it| [it]);
        let is_taken = |rows, bytes: &[u8]| Terse::<1, _>::try_from(Unchecked(rows, bytes)).is_ok();
        assert!(is_taken(rows, &bytes));
        assert!(![0, 2, 4, usize::MAX].iter().any(|&rows| is_taken(rows, &bytes)));
        assert!(!(0..bytes.len()).any(|length| is_taken(rows, &bytes[..length])));
    }
}
