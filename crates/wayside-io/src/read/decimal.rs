//! Numbers in cells, in any spelling, and decimal commas.

use wayside_model::number::parse_number;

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
    let cell = cell.trim();
    cell.len() <= 4 && words.iter().any(|word| cell.eq_ignore_ascii_case(word))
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
