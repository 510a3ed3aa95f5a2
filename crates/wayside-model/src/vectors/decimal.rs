//! The fast path for short decimals, in safe code.
//!
//! A decimal of at most 15 digits is a whole number that a double holds exactly, over a power of
//! ten that it holds exactly. One division then rounds correctly (Clinger, 1990), so the fast path
//! gives the same double as a full parse.

use crate::batch::Span;

const POWERS_OF_TEN: [f64; 16] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

const ONES: u64 = 0x0101_0101_0101_0101;

/// The `length` bytes before `end`, from 1 to 8 of them, as digits with at most one `point`. Gives
/// their value without the point, and how many digits follow it.
#[inline(always)]
fn digits(text: &[u8], end: usize, length: usize, point: u8) -> Option<(u64, Option<usize>)> {
    let word = u64::from_le_bytes(*text.get(..end)?.last_chunk::<8>()?);
    let mut word = (word ^ (ONES * 0x30)) & (u64::MAX << (64 - 8 * length));
    // The top bit of each byte that is not a digit. A carry comes only from such a byte.
    let others = (word.wrapping_add(ONES * 0x76) | word) & (ONES * 0x80);
    let mut decimals = None;
    if others != 0 {
        let shift = others.trailing_zeros() & 56;
        if others & (others - 1) != 0 || (word >> shift) as u8 != point ^ 0x30 {
            return None;
        }
        word = (word & ((1 << shift) - 1)) << 8 | word & (!0xff << shift);
        decimals = Some(7 - shift as usize / 8);
    }
    let pairs = (word.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32, decimals))
}

/// `None` for anything but a short plain decimal, and near the start of `text`.
#[inline(always)]
pub fn short_decimal(text: &[u8], cell: Span, point: u8) -> Option<f64> {
    let end = cell.end as usize;
    let is_negative = *text.get(cell.start as usize)? == b'-';
    let length = (end - cell.start as usize).wrapping_sub(usize::from(is_negative));
    let (whole, decimals) = match length {
        1..=8 => match digits(text, end, length, point)? {
            (_, Some(_)) if length == 1 => return None,
            (whole, decimals) => (whole, decimals.unwrap_or(0)),
        },
        9..=15 => match (digits(text, end - 8, length - 8, point)?, digits(text, end, 8, point)?) {
            ((high, None), (low, Some(decimals))) => (high * 10_000_000 + low, decimals),
            ((high, decimals), (low, None)) => {
                (high * 100_000_000 + low, decimals.map_or(0, |it| it + 8))
            }
            _ => return None,
        },
        _ => return None,
    };
    let number = whole as i64 as f64 / POWERS_OF_TEN[decimals & 15];
    Some(if is_negative { -number } else { number })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::vectors::Vectors;

    fn fast(cell: &str) -> Option<f64> {
        let span = Span { start: 8, end: 8 + cell.len() as u32 };
        short_decimal(format!("9.9-\u{e9}.,{cell}-").as_bytes(), span, b'.')
    }

    #[test]
    fn the_fast_path_gives_the_double_of_a_full_parse() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..200_000 {
            let length = random.random_range(1..=14);
            let mut cell: String = (0..length).map(|_| random.random_range('0'..='9')).collect();
            if random.random_bool(0.8) {
                cell.insert(random.random_range(0..=length), '.');
            }
            if random.random() {
                cell.insert(0, '-');
            }
            assert_eq!(
                fast(&cell).map(f64::to_bits),
                Some(cell.parse::<f64>().unwrap().to_bits()),
                "{cell}"
            );
        }
    }

    #[test]
    fn the_fast_path_takes_nothing_that_a_full_parse_refuses() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(2);
        let letters: Vec<char> =
            "0123456789012345678901234..--+e /:,\u{ff}\u{20ac}".chars().collect();
        for _ in 0..200_000 {
            let length = random.random_range(0..=17);
            let cell: String =
                (0..length).map(|_| letters[random.random_range(0..letters.len())]).collect();
            if let Some(number) = fast(&cell) {
                assert_eq!(Ok(number), cell.parse::<f64>(), "{cell}");
            }
        }
    }

    #[test]
    fn every_path_reads_a_column_alike() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(3);
        let (mut read, mut refused) = (0, 0);
        for round in 0..4000 {
            let (mut text, longest) = (String::new(), [4, 8, 12, 18][round % 4]);
            let cell = |_| {
                let length = random.random_range(0..=longest);
                let mut cell: Vec<u8> =
                    (0..length).map(|_| random.random_range(b'0'..=b'9')).collect();
                for _ in 0..random.random_range(0..3).min(length) {
                    cell[random.random_range(0..length)] = b"...,-/:e"[random.random_range(0..8)];
                }
                if let Some(first) = cell.first_mut().filter(|_| random.random_bool(0.3)) {
                    *first = b'-';
                }
                Span::append(&mut text, std::str::from_utf8(&cell).unwrap())
            };
            let cells: Vec<Span> = (0..round % 43).map(cell).collect();
            let point = b".,"[usize::from(round % 5 == 0)];
            let [plain, fast] = [Vectors::PORTABLE, Vectors::fastest()].map(|vectors| {
                let numbers = vectors.decimals(text.as_bytes(), &cells, point);
                Vec::from_iter(numbers.into_iter().map(f64::to_bits))
            });
            assert_eq!(fast, plain, "{text} {cells:?}");
            refused += plain.iter().filter(|&&it| it == f64::NAN.to_bits()).count();
            read += plain.len();
        }
        assert!(refused > read / 4 && refused < read * 3 / 4, "{refused} of {read}");
    }
}
