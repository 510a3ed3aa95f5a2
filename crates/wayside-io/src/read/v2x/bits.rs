//! The building blocks of UPER, the unaligned packed encoding of ITU-T X.691.
//!
//! Every read moves forward or fails, so decoding takes time in proportion to the input.

/// An error says what is wrong with the message.
pub type Decoded<T> = Result<T, &'static str>;

pub const ENDS_EARLY: &str = "it ends too early";
const OUT_OF_RANGE: &str = "a value is out of range";

pub struct Bits<'a> {
    bytes: &'a [u8],
    at: usize,
    end: usize,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Bits<'a> {
        Bits { bytes, at: 0, end: bytes.len() * 8 }
    }

    pub fn skip(&mut self, count: usize) -> Decoded<()> {
        if count > self.end - self.at {
            return Err(ENDS_EARLY);
        }
        self.at += count;
        Ok(())
    }

    pub fn skip_if(&mut self, is_present: bool, count: usize) -> Decoded<()> {
        self.skip(if is_present { count } else { 0 })
    }

    /// Skips the optional fields that are present, of these widths.
    pub fn skip_each<const N: usize>(&mut self, has: [bool; N], widths: [usize; N]) -> Decoded<()> {
        has.into_iter().zip(widths).try_for_each(|(has, width)| self.skip_if(has, width))
    }

    /// At most 56 bits.
    pub fn take(&mut self, count: usize) -> Decoded<i64> {
        let first = self.at / 8;
        self.skip(count)?;
        let bytes = &self.bytes[first..self.at.div_ceil(8)];
        let window = bytes.iter().fold(0, |window, &byte| window << 8 | u64::from(byte));
        Ok(((window >> ((8 - self.at % 8) % 8)) & ((1 << count) - 1)) as i64)
    }

    pub fn flag(&mut self) -> Decoded<bool> {
        Ok(self.take(1)? == 1)
    }

    /// A sequence begins with a flag for additions, if it can have any, and one for each option.
    pub fn flags<const N: usize>(&mut self) -> Decoded<[bool; N]> {
        let all = self.take(N)?;
        Ok(std::array::from_fn(|index| (all >> (N - 1 - index)) & 1 == 1))
    }

    pub fn number(&mut self, least: i64, most: i64) -> Decoded<i64> {
        let number = least + self.take((i64::BITS - (most - least).leading_zeros()) as usize)?;
        if number > most { Err(OUT_OF_RANGE) } else { Ok(number) }
    }

    pub fn option<T>(
        &mut self,
        is_present: bool,
        read: impl FnOnce(&mut Self) -> Decoded<T>,
    ) -> Decoded<Option<T>> {
        is_present.then(|| read(self)).transpose()
    }

    /// A list of 1 to `most` items, or none if it is not present.
    pub fn list<T>(
        &mut self,
        is_present: bool,
        most: i64,
        mut read: impl FnMut(&mut Self) -> Decoded<T>,
    ) -> Decoded<Vec<T>> {
        let count = if is_present { self.number(1, most)? } else { 0 };
        (0..count).map(|_| read(self)).collect()
    }

    /// One of an enumeration of `count` that can grow. `None` for a later addition.
    pub fn variant(&mut self, count: i64) -> Decoded<Option<i64>> {
        match self.flag()? {
            true => self.small().map(|_| None),
            false => self.number(0, count - 1).map(Some),
        }
    }

    /// As [`Bits::variant`], for a choice. The content of a later addition is skipped.
    pub fn choice(&mut self, count: i64) -> Decoded<Option<i64>> {
        let variant = self.variant(count)?;
        self.option(variant.is_none(), Bits::wrapped)?;
        Ok(variant)
    }

    /// The first `N` of a string of flags that can grow.
    pub fn growing_flags<const N: usize>(&mut self) -> Decoded<[bool; N]> {
        let count = if self.flag()? { self.length()? } else { N };
        let mut flags = [false; N];
        for flag in flags.iter_mut().take(count) {
            *flag = self.flag()?;
        }
        self.skip(count.saturating_sub(N))?;
        Ok(flags)
    }

    fn small(&mut self) -> Decoded<usize> {
        if self.flag()? { Err(OUT_OF_RANGE) } else { Ok(self.take(6)? as usize) }
    }

    pub fn length(&mut self) -> Decoded<usize> {
        match self.take(8)? {
            short @ ..0x80 => Ok(short as usize),
            high @ ..0xc0 => Ok(((high & 0x3f) << 8 | self.take(8)?) as usize),
            _ => Err("it is longer than the limit of 16 KiB"),
        }
    }

    /// A value that comes after its length in bytes.
    pub fn wrapped(&mut self) -> Decoded<Bits<'a>> {
        let (count, at) = (self.length()? * 8, self.at);
        self.skip(count)?;
        Ok(Bits { bytes: self.bytes, at, end: self.at })
    }

    /// Skips a text of up to `most` letters.
    pub fn text(&mut self, is_present: bool, most: i64) -> Decoded<()> {
        self.list(is_present, most, |bits| bits.skip(7)).map(drop)
    }

    /// Skips what one region has added.
    pub fn region(&mut self) -> Decoded<()> {
        self.skip(8)?;
        self.wrapped().map(drop)
    }

    /// Skips the end of a sequence: what regions and later editions have added.
    pub fn tail(&mut self, has_regions: bool, has_additions: bool) -> Decoded<()> {
        self.list(has_regions, 4, Bits::region)?;
        if has_additions {
            let mut present = 0;
            for _ in 0..=self.small()? {
                present += self.take(1)?;
            }
            (0..present).try_for_each(|_| self.wrapped().map(drop))?;
        }
        Ok(())
    }

    /// The bytes that have been read, wholly or in part.
    pub fn bytes_read(&self) -> usize {
        self.at.div_ceil(8)
    }

    /// Fails if more is left than pads the last byte.
    pub fn finish(&self) -> Decoded<()> {
        if self.end - self.at < 8 { Ok(()) } else { Err("it is shorter than its length says") }
    }
}
