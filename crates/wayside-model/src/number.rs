//! Numbers as text, and sums that do not depend on their order.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The finite number that `text` spells, or NaN, which stands for "missing" in columns.
#[inline]
pub fn parse_number(text: &str) -> f64 {
    let number = fast_float2::parse::<f64, _>(text).ok().or_else(|| after_minus_sign(text));
    number.filter(|number| number.is_finite()).unwrap_or(f64::NAN)
}

/// Some locales write U+2212 for the hyphen.
fn after_minus_sign(text: &str) -> Option<f64> {
    let size = text.strip_prefix('\u{2212}').filter(|size| !size.starts_with(['-', '+']))?;
    fast_float2::parse::<f64, _>(size).ok().map(|size| -size)
}

/// Appends the shortest JSON number that reads back as the finite `number`.
pub fn write_number(out: &mut Vec<u8>, number: f64) {
    let whole = number as i64;
    if whole as f64 == number && whole.unsigned_abs() < 1 << 53 {
        out.extend_from_slice(itoa::Buffer::new().format(whole).as_bytes());
    } else {
        out.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes());
    }
}

pub fn number_to_string(number: f64) -> String {
    let mut text = Vec::new();
    write_number(&mut text, number);
    String::from_utf8_lossy(&text).into_owned()
}

/// Whether `text` follows the grammar of RFC 8259, section 6, and is within a double's range.
pub fn is_json_number(text: &str) -> bool {
    let all_digits =
        |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, "0"));
    all_digits(whole)
        && (whole == "0" || !whole.starts_with('0'))
        && all_digits(fraction)
        && all_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
        && !parse_number(text).is_nan()
}

/// A sum with no rounding until it is read (Shewchuk, 1997): doubles that do not overlap, smallest
/// first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExactSum(SmallVec<[f64; 2]>);

/// The rounded sum, and what the rounding lost.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_share = sum - a;
    (sum, (a - (sum - b_share)) + (b - b_share))
}

impl ExactSum {
    pub fn add(&mut self, term: f64) {
        let mut carry = term;
        self.0.retain(|part| {
            (carry, *part) = two_sum(carry, *part);
            *part != 0.0 && carry.is_finite()
        });
        self.0.push(carry);
    }

    pub fn merge(&mut self, other: &ExactSum) {
        other.0.iter().for_each(|&part| self.add(part));
    }

    /// The double nearest the true sum.
    pub fn total(&self) -> f64 {
        let mut parts = self.0.iter().rev().copied();
        let mut total = 0.0;
        while let Some(part) = parts.next() {
            let lost;
            (total, lost) = two_sum(total, part);
            if lost != 0.0 {
                // An apparent tie is broken by the parts that remain.
                let beyond = total + 2.0 * lost;
                let leans = parts.next().is_some_and(|next| (next < 0.0) == (lost < 0.0));
                return if leans && beyond - total == 2.0 * lost { beyond } else { total };
            }
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_sum_is_the_nearest_double_to_the_sum_of_integers() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for _ in 0..5000 {
            let terms: Vec<i128> = (0..6)
                .map(|_| random.random_range(-9i128..9) << random.random_range(0..110))
                .collect();
            let (mut left, mut right) = (ExactSum::default(), ExactSum::default());
            terms[..3].iter().for_each(|&term| left.add(term as f64));
            terms[3..].iter().for_each(|&term| right.add(term as f64));
            right.merge(&left);
            assert_eq!(right.total(), terms.iter().sum::<i128>() as f64, "{terms:?}");
        }
    }

    #[test]
    fn only_json_spellings_are_json_numbers() {
        assert!(["0", "-1.50", "2e-3", "10"].into_iter().all(is_json_number));
        assert!(!["007", "+1", "1.", ".5", "1e", "", "-", "1e999"].into_iter().any(is_json_number));
    }
}
