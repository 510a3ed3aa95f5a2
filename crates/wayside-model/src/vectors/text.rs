//! Whole passes over text, in plain code that the compiler turns into vector instructions.

use super::Vectors;

/// What some text holds that matters to splitting it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    pub line_ends: usize,
    pub has_quotes: bool,
    pub has_spaces: bool,
    pub has_returns: bool,
}

const LANES: usize = 32;

impl Vectors {
    pub fn survey(self, text: &[u8]) -> Survey {
        let (rows, tail) = text.as_chunks::<LANES>();
        let mut last = [0; LANES];
        last[..tail.len()].copy_from_slice(tail);
        let mut survey = Survey::default();
        // A lane counts in a byte.
        for rows in rows.chunks(255).chain([&[last][..]]) {
            let [ends, quotes, spaces, returns] = self.run(
                #[inline(always)]
                || count_in_lanes(rows, *b"\n\" \r"),
            );
            survey.line_ends += ends.into_iter().map(usize::from).sum::<usize>();
            survey.has_quotes |= quotes != [0; LANES];
            survey.has_spaces |= spaces != [0; LANES];
            survey.has_returns |= returns != [0; LANES];
        }
        survey
    }

    /// Gives what [`String::from_utf8`] does, which is its safe twin.
    #[allow(unsafe_code)]
    pub fn to_string(self, bytes: Vec<u8>) -> Result<String, Vec<u8>> {
        let all_bits = self.run(
            #[inline(always)]
            || bytes.iter().fold(0, |all, byte| all | byte),
        );
        if all_bits.is_ascii() {
            // SAFETY: no byte has its top bit set, and ASCII is UTF-8.
            return Ok(unsafe { String::from_utf8_unchecked(bytes) });
        }
        String::from_utf8(bytes).map_err(|error| error.into_bytes())
    }
}

#[inline(always)]
fn count_in_lanes(rows: &[[u8; LANES]], wanted: [u8; 4]) -> [[u8; LANES]; 4] {
    let mut counts = [[0_u8; LANES]; 4];
    for row in rows {
        for (counts, wanted) in counts.iter_mut().zip(wanted) {
            for (count, &byte) in counts.iter_mut().zip(row) {
                *count = count.wrapping_add(u8::from(byte == wanted));
            }
        }
    }
    counts
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_pass_finds_what_a_plain_loop_finds() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for round in 0..300 {
            let mut text = vec![b"a\n"[round % 2]; random.random_range(1..20_000)];
            for _ in 0..round % 4 {
                let at = random.random_range(0..text.len());
                text[at] = b"\n\" \r\xc3\xa9"[random.random_range(0..6)];
            }
            let expected = Survey {
                line_ends: text.iter().filter(|&&byte| byte == b'\n').count(),
                has_quotes: text.contains(&b'"'),
                has_spaces: text.contains(&b' '),
                has_returns: text.contains(&b'\r'),
            };
            for vectors in [Vectors::PORTABLE, Vectors::fastest()] {
                assert_eq!(vectors.survey(&text), expected);
                let plain = String::from_utf8(text.clone()).map_err(|it| it.into_bytes());
                assert_eq!(vectors.to_string(text.clone()), plain);
            }
        }
    }
}
