//! What all formats print alike: ids, times, cells, and what a value is printed as.

use wayside_model::location::Cell;
use wayside_model::matches::ValueHeading;
use wayside_model::number::is_json_number;
use wayside_model::time::{Duration, Time, TimeForm};
use wayside_model::time_text::write_time;
use wayside_model::value::{Type, Value};

pub enum Printed<'a> {
    Missing,
    /// The same in every format: a truth, or a column's text that is spelt as a JSON number.
    Bare(&'a str),
    Number(f64),
    Time(Time),
    Text(&'a str),
}

pub fn printed<'a>(value: &'a Value, heading: &ValueHeading) -> Printed<'a> {
    match (value, heading.ty) {
        (Value::Missing, _) => Printed::Missing,
        (Value::Truth(truth), _) => Printed::Bare(if *truth { "true" } else { "false" }),
        (Value::Number(millis), Type::Instant) => Some(Time(millis.round() as i64))
            .filter(|time| time.is_supported())
            .map_or(Printed::Missing, Printed::Time),
        (Value::Number(number), _) => {
            let number = heading.unit.map_or(*number, |unit| unit.express(*number));
            if number.is_finite() { Printed::Number(number) } else { Printed::Missing }
        }
        (Value::Text(text), Type::Raw) if is_json_number(text) => Printed::Bare(text),
        (Value::Text(text), _) => Printed::Text(text),
    }
}

pub fn write_id(out: &mut Vec<u8>, id: u64) {
    let digits: [u8; 16] =
        std::array::from_fn(|index| b"0123456789abcdef"[(id >> (60 - 4 * index)) as usize & 15]);
    out.extend_from_slice(&digits);
}

/// As the reader takes them: `(3,5) (3,6)`.
pub fn cells_to_string(cells: &[Cell]) -> String {
    cells.iter().map(|cell| format!("({},{})", cell.row, cell.column)).collect::<Vec<_>>().join(" ")
}

/// Writes what [`write_time`] does, but works out the date only when the day changes.
#[derive(Clone)]
pub struct TimeWriter {
    pub form: TimeForm,
    day: Option<i64>,
    /// `2026-03-25T`.
    date: Vec<u8>,
}

impl TimeWriter {
    pub fn new(form: TimeForm) -> TimeWriter {
        TimeWriter { form, day: None, date: Vec::new() }
    }

    pub fn write(&mut self, out: &mut Vec<u8>, time: Time) {
        if self.form != TimeForm::Calendar || !time.is_supported() {
            return write_time(out, time, self.form);
        }
        let (day, millis) =
            (time.0.div_euclid(Duration::DAY.0), time.0.rem_euclid(Duration::DAY.0) as u32);
        if self.day.replace(day) != Some(day) {
            self.date.clear();
            write_time(&mut self.date, time, self.form);
            self.date.truncate("2026-03-25T".len());
        }
        let digit = |unit: u32, count: u32| b'0' + (millis / unit % count) as u8;
        let hours = (millis / 3_600_000) as u8;
        out.extend_from_slice(&self.date);
        out.extend_from_slice(&[
            b'0' + hours / 10,
            b'0' + hours % 10,
            b':',
            digit(600_000, 6),
            digit(60_000, 10),
            b':',
            digit(10_000, 6),
            digit(1000, 10),
        ]);
        if millis % 1000 != 0 {
            out.extend_from_slice(&[b'.', digit(100, 10), digit(10, 10), digit(1, 10)]);
            while out.pop_if(|digit| *digit == b'0').is_some() {}
        }
        out.push(b'Z');
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn the_cached_date_changes_no_time() {
        let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        let mut writer = TimeWriter::new(TimeForm::Calendar);
        for round in 0..20_000 {
            let reach = if round % 9 == 0 { 300_000_000_000_000 } else { 100_000_000 };
            let time = Time(
                random.random_range(-reach..reach) / 10i64.pow(round % 4) * 10i64.pow(round % 4),
            );
            let (mut fast, mut plain) = (Vec::new(), Vec::new());
            writer.write(&mut fast, time);
            write_time(&mut plain, time, TimeForm::Calendar);
            assert_eq!(String::from_utf8(fast), String::from_utf8(plain));
        }
    }
}
