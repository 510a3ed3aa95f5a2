//! Matches as a table for a person at a terminal.
//!
//! Columns fit the rows that are written together, and widen when later ones need more.

use unicode_width::UnicodeWidthStr;
use wayside_model::location::Location;
use wayside_model::matches::{Heading, Match};
use wayside_model::number::number_to_string;
use wayside_model::schema::PlaceForm;
use wayside_model::time::TimeForm;
use wayside_model::time_text::time_to_string;

use super::text::{Printed, cells_to_string, printed};

const TITLES: [&str; 6] = ["RULE", "START", "END", "SUBJECTS", "LOCATION", "VALUES"];

/// One long cell does not widen its column beyond this.
const WIDEST: usize = 40;
const CELLS_SHOWN: usize = 3;

#[derive(Clone)]
pub struct Table {
    headings: Vec<Heading>,
    time: TimeForm,
    place: PlaceForm,
    /// Zero for a column that is left out.
    widths: [usize; 6],
    has_begun: bool,
}

/// Spells out what a terminal would act on, and the marks that reorder text.
fn harmless(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control()
            || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            safe.extend(letter.escape_default());
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// To so many decimals, or for a small number to so many digits.
fn rounded(number: f64, decimals: usize) -> String {
    let text = match number.abs() < 0.1 {
        true => format!("{number:.*e}", decimals - 1),
        false => format!("{number:.decimals$}"),
    };
    number_to_string(text.parse().unwrap_or(number))
}

impl Table {
    pub fn new(headings: Vec<Heading>, time: TimeForm, place: PlaceForm) -> Table {
        let rule =
            headings.iter().map(|it| harmless(&it.name).width()).fold(TITLES[0].len(), usize::max);
        let location = match place {
            PlaceForm::Nowhere => 0,
            PlaceForm::Metres => "-1234.56, -1234.56".len(),
            PlaceForm::Degrees => "-123.45678, -12.34567".len(),
            PlaceForm::Cells => "(1234,1234)".len(),
        };
        let values = usize::from(headings.iter().any(|it| !it.values.is_empty()));
        Table {
            headings,
            time,
            place,
            widths: [rule, 8, 8, 12, location, values],
            has_begun: false,
        }
    }

    pub fn write(&mut self, matches: &[&Match], out: &mut Vec<u8>) {
        let rows: Vec<_> =
            matches.iter().map(|it| self.row(it).map(|cell| harmless(&cell))).collect();
        for (column, width) in self.widths.iter_mut().enumerate().filter(|(_, width)| **width > 0) {
            *width =
                rows.iter().map(|row| row[column].width().min(WIDEST)).fold(*width, usize::max);
        }
        for row in &rows {
            if !std::mem::replace(&mut self.has_begun, true) {
                self.write_row(TITLES, out);
            }
            self.write_row(row.each_ref().map(String::as_str), out);
        }
    }

    fn write_row(&self, row: [&str; 6], out: &mut Vec<u8>) {
        for (cell, width) in row.into_iter().zip(self.widths).filter(|(_, width)| *width > 0) {
            out.extend_from_slice(cell.as_bytes());
            out.resize(out.len() + width.saturating_sub(cell.width()) + 2, b' ');
        }
        while out.pop_if(|last| *last == b' ').is_some() {}
        out.push(b'\n');
    }

    fn row(&self, found: &Match) -> [String; 6] {
        let heading = &self.headings[found.rule as usize];
        let subjects =
            found.subjects().map(|(index, id)| format!("{}={id}", heading.variables[index]));
        let location = match &found.location {
            Location::Missing => "-".into(),
            Location::Point(point) => {
                let decimals = if self.place == PlaceForm::Degrees { 5 } else { 2 };
                format!("{}, {}", rounded(point.x, decimals), rounded(point.y, decimals))
            }
            Location::Cells(cells) if cells.len() > CELLS_SHOWN => {
                format!(
                    "{} and {} more",
                    cells_to_string(&cells[..CELLS_SHOWN]),
                    cells.len() - CELLS_SHOWN
                )
            }
            Location::Cells(cells) => cells_to_string(cells),
        };
        let values = found.values.iter().zip(&heading.values).map(|(value, heading)| {
            let text = match (printed(value, heading), heading.unit) {
                (Printed::Missing, _) => "-".into(),
                (Printed::Bare(text) | Printed::Text(text), _) => text.into(),
                (Printed::Number(number), None) => rounded(number, 3),
                (Printed::Number(number), Some(unit)) => {
                    format!("{} {}", rounded(number, 3), unit.name)
                }
                (Printed::Time(time), _) => time_to_string(time, self.time),
            };
            format!("{}={text}", heading.name)
        });
        [
            heading.name.clone(),
            time_to_string(found.stamp.start, self.time),
            time_to_string(found.stamp.end, self.time),
            subjects.collect::<Vec<_>>().join(" "),
            location,
            values.collect::<Vec<_>>().join("  "),
        ]
    }
}
