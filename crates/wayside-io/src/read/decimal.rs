//! Numbers in cells: a fast path for short decimals, and decimal commas.
//!
//! A decimal of at most 15 digits is a whole number that a double holds exactly, over a power of
//! ten that it holds exactly. One division then rounds correctly (Clinger, 1990), so the fast path
//! gives the same double as a full parse.

use wayside_model::batch::Span;
use wayside_model::number::parse_number;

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

/// The digits before and after the comma of a number such as `-48,1`.
pub fn split_at_comma(cell: &str) -> Option<(&str, &str)> {
    let (whole, fraction) =
        cell.strip_prefix(['-', '+', '\u{2212}']).unwrap_or(cell).split_once(',')?;
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let decimals = fraction.split_once(['e', 'E']).map_or(fraction, |(decimals, _)| decimals);
    (is_digits(whole) && is_digits(decimals)).then_some((whole, fraction))
}

/// Whether programs write this for "no value".
pub fn means_missing(cell: &str) -> bool {
    let words = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "\\n"];
    words.iter().any(|word| cell.trim().eq_ignore_ascii_case(word))
}

/// Any spelling of a number. NaN if it is missing, and `None` if it is garbled.
pub fn any_number(cell: &str, has_decimal_comma: bool) -> Option<f64> {
    let cell = cell.trim();
    let number = match has_decimal_comma && cell.contains(',') {
        true => parse_number(&cell.replacen(',', ".", 1)),
        false => parse_number(cell),
    };
    (!number.is_nan() || means_missing(cell)).then_some(number)
}

/// Whether these cells write decimals with a comma. `1,234` alone may be a thousand and more, so it
/// counts only where semicolons separate the fields, as they do in countries with decimal commas.
pub fn has_decimal_comma<'a>(cells: impl Iterator<Item = &'a str>, separator: u8) -> bool {
    let (mut sure, mut unsure, mut points) = (0, 0, 0);
    for cell in cells {
        match split_at_comma(cell) {
            Some((whole, fraction)) if whole.len() <= 3 && whole != "0" && fraction.len() == 3 => {
                unsure += 1
            }
            Some(_) => sure += 1,
            None => points += usize::from(cell.contains('.') && !parse_number(cell).is_nan()),
        }
    }
    match separator {
        b';' => sure > 0 || unsure >= points,
        _ => sure > points,
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::read::records::span;

    fn fast(cell: &str) -> Option<f64> {
        short_decimal(format!("9.9-\u{e9}.,{cell}-").as_bytes(), span(8, 8 + cell.len()), b'.')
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
}
