//! Spells Parquet's values as a person would write them in a table.

use std::io::Write;

use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;
use wayside_model::number::write_number;
use wayside_model::time::{Duration, Time, TimeForm};
use wayside_model::time_text::write_time;

/// What the stored number or bytes stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Plain,
    Unsigned,
    Decimal {
        scale: usize,
    },
    Date,
    Clock {
        per_millisecond: i64,
    },
    /// One that is not UTC is on a wall clock, which `--input-timezone` places.
    Instant {
        per_millisecond: i64,
        is_utc: bool,
    },
    Uuid,
    Half,
    Geometry,
}

impl Meaning {
    pub fn of(leaf: &ColumnDescriptor) -> Meaning {
        use ConvertedType::*;
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1,
            TimeUnit::MICROS => 1_000,
            TimeUnit::NANOS => 1_000_000,
        };
        // Older writers give only the converted type.
        match (leaf.logical_type_ref(), leaf.converted_type()) {
            (Some(LogicalType::Timestamp(it)), _) => Meaning::Instant {
                per_millisecond: ticks(&it.unit),
                is_utc: it.is_adjusted_to_u_t_c,
            },
            (Some(LogicalType::Time(it)), _) => Meaning::Clock { per_millisecond: ticks(&it.unit) },
            (Some(LogicalType::Uuid), _) => Meaning::Uuid,
            (Some(LogicalType::Float16), _) => Meaning::Half,
            (Some(LogicalType::Geometry(_) | LogicalType::Geography(_)), _) => Meaning::Geometry,
            (_, TIMESTAMP_MILLIS) => Meaning::Instant { per_millisecond: 1, is_utc: true },
            (_, TIMESTAMP_MICROS) => Meaning::Instant { per_millisecond: 1_000, is_utc: true },
            (_, TIME_MILLIS) => Meaning::Clock { per_millisecond: 1 },
            (_, TIME_MICROS) => Meaning::Clock { per_millisecond: 1_000 },
            (_, DATE) => Meaning::Date,
            (_, DECIMAL) => Meaning::Decimal { scale: leaf.type_scale().clamp(0, 76) as usize },
            (_, UINT_8 | UINT_16 | UINT_32 | UINT_64) => Meaning::Unsigned,
            _ => Meaning::Plain,
        }
    }
}

pub trait Spell {
    fn spell(&self, meaning: Meaning, out: &mut Vec<u8>);
}

/// Puts the end of `text` in quotes, if CSV needs them there.
pub fn quote_from(text: &mut Vec<u8>, start: usize) {
    if text[start..].iter().any(|byte| b",;|\t\"\r\n".contains(byte)) {
        let cell = text.split_off(start);
        text.push(b'"');
        text.extend(
            cell.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == b'"'))),
        );
        text.push(b'"');
    }
}

fn spell_whole(number: i128, meaning: Meaning, out: &mut Vec<u8>) {
    let rounded = |ticks: i64| (number + i128::from(ticks / 2)).div_euclid(ticks.into());
    let (millis, form) = match meaning {
        Meaning::Instant { per_millisecond, .. } => (rounded(per_millisecond), TimeForm::Calendar),
        Meaning::Clock { per_millisecond } => (rounded(per_millisecond), TimeForm::Clock),
        Meaning::Date => (number * i128::from(Duration::DAY.0), TimeForm::Calendar),
        Meaning::Decimal { scale: scale @ 1.. } => {
            let digits = format!("{:0width$}", number.unsigned_abs(), width = scale + 1);
            let (whole, fraction) = digits.split_at(digits.len() - scale);
            let _ = write!(out, "{}{whole}.{fraction}", if number < 0 { "-" } else { "" });
            return;
        }
        _ => return out.extend(itoa::Buffer::new().format(number).bytes()),
    };
    let Some(time) = i64::try_from(millis).ok().map(Time).filter(|it| it.is_supported()) else {
        return out.extend(b"out of range");
    };
    write_time(out, time, form);
    let unwanted = match meaning {
        Meaning::Date => "T00:00:00Z",
        Meaning::Instant { is_utc: false, .. } => "Z",
        _ => "",
    };
    out.truncate(out.len() - unwanted.len());
}

impl Spell for bool {
    fn spell(&self, _: Meaning, out: &mut Vec<u8>) {
        out.extend(if *self { "true" } else { "false" }.bytes());
    }
}

impl Spell for i32 {
    fn spell(&self, meaning: Meaning, out: &mut Vec<u8>) {
        let is_unsigned = meaning == Meaning::Unsigned;
        spell_whole(
            if is_unsigned { self.cast_unsigned().into() } else { (*self).into() },
            meaning,
            out,
        );
    }
}

impl Spell for i64 {
    fn spell(&self, meaning: Meaning, out: &mut Vec<u8>) {
        let is_unsigned = meaning == Meaning::Unsigned;
        spell_whole(
            if is_unsigned { self.cast_unsigned().into() } else { (*self).into() },
            meaning,
            out,
        );
    }
}

/// Spark's and Impala's timestamps: nanoseconds of the day, then the Julian day.
impl Spell for Int96 {
    fn spell(&self, _: Meaning, out: &mut Vec<u8>) {
        let &[low, high, day] = self.data() else { return };
        let days = i128::from(day) - 2_440_588;
        let nanoseconds = days * 86_400_000_000_000 + (i128::from(high) << 32 | i128::from(low));
        spell_whole(
            nanoseconds,
            Meaning::Instant { per_millisecond: 1_000_000, is_utc: true },
            out,
        );
    }
}

/// With the fewest digits that give it, so that 0.1 stays 0.1.
impl Spell for f32 {
    fn spell(&self, _: Meaning, out: &mut Vec<u8>) {
        if !self.is_nan() {
            let _ = write!(out, "{self}");
        }
    }
}

impl Spell for f64 {
    fn spell(&self, _: Meaning, out: &mut Vec<u8>) {
        match self {
            _ if self.is_finite() => write_number(out, *self),
            _ => (*self as f32).spell(Meaning::Plain, out),
        }
    }
}

impl Spell for FixedLenByteArray {
    fn spell(&self, meaning: Meaning, out: &mut Vec<u8>) {
        ByteArray::spell(self, meaning, out);
    }
}

impl Spell for ByteArray {
    fn spell(&self, meaning: Meaning, out: &mut Vec<u8>) {
        match (meaning, self.data()) {
            (Meaning::Geometry, bytes) => match point(bytes) {
                Some([x, y]) => {
                    x.spell(meaning, out);
                    out.push(b',');
                    y.spell(meaning, out);
                }
                None => out.extend(b"other than a point,"),
            },
            (Meaning::Decimal { .. }, bytes @ [first, ..]) => {
                let sign = -i128::from(first >> 7);
                let widen =
                    |number: i128, &byte: &u8| number.checked_mul(256)?.checked_add(byte.into());
                match bytes.iter().try_fold(sign, widen) {
                    Some(number) => spell_whole(number, meaning, out),
                    None => out.extend(b"out of range"),
                }
            }
            (Meaning::Half, &[low, high]) => {
                half::f16::from_le_bytes([low, high]).to_f32().spell(meaning, out)
            }
            (Meaning::Plain, bytes) if is_text(bytes) => out.extend(bytes),
            (_, bytes) => {
                for (index, byte) in bytes.iter().enumerate() {
                    let has_hyphen = meaning == Meaning::Uuid && [4, 6, 8, 10].contains(&index);
                    let _ = write!(out, "{}{byte:02x}", if has_hyphen { "-" } else { "" });
                }
            }
        }
    }
}

fn is_text(bytes: &[u8]) -> bool {
    !bytes.contains(&0) && std::str::from_utf8(bytes).is_ok()
}

/// Of a point in ISO's or PostGIS's well-known binary.
fn point(bytes: &[u8]) -> Option<[f64; 2]> {
    let (&order, rest) = bytes.split_first()?;
    let (&kind, rest) = rest.split_first_chunk()?;
    let kind = if order == 0 { u32::from_be_bytes(kind) } else { u32::from_le_bytes(kind) };
    let has_system = kind & 0x2000_0000 != 0;
    let (numbers, _) = rest.get(if has_system { 4 } else { 0 }..)?.as_chunks();
    let number = if order == 0 { f64::from_be_bytes } else { f64::from_le_bytes };
    numbers.first_chunk().filter(|_| (kind & 0xffff) % 1000 == 1).map(|pair| pair.map(number))
}
