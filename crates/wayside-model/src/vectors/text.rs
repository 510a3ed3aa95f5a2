//! Whole passes over text.

use super::Vectors;

/// What some text holds that matters to splitting it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Survey {
    pub line_ends: usize,
    pub has_quotes: bool,
    pub has_spaces: bool,
    pub has_returns: bool,
}

impl Survey {
    /// The safe twin of the kernel.
    fn of(text: &[u8]) -> Survey {
        Survey {
            line_ends: text.iter().filter(|&&byte| byte == b'\n').count(),
            has_quotes: text.contains(&b'"'),
            has_spaces: text.contains(&b' '),
            has_returns: text.contains(&b'\r'),
        }
    }
}

impl Vectors {
    pub fn survey(self, text: &[u8]) -> Survey {
        #[cfg(target_arch = "x86_64")]
        if let super::Path::Avx2(avx2) = self.0 {
            let (rows, tail) = text.as_chunks();
            return avx2.survey(rows, Survey::of(tail));
        }
        Survey::of(text)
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
            let expected = Survey::of(&text);
            for vectors in [Vectors::PORTABLE, Vectors::fastest()] {
                assert_eq!(vectors.survey(&text), expected);
                let plain = String::from_utf8(text.clone()).map_err(|it| it.into_bytes());
                assert_eq!(vectors.to_string(text.clone()), plain);
            }
        }
    }
}
