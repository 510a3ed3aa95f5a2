//! Reads the reports of floating-car data in CSV.
//!
//! SUMO writes one set of columns, named after whichever element came first, and puts every
//! element in them. Its `xml2csv.py` writes a set for each element.

use wayside_model::vectors::Vectors;

use super::clock::in_seconds;
use super::report::{Element, Header, Report, Reports, Step};
use super::traffic;
use crate::read::csv::Dialect;
use crate::read::cutter::{Cutter, USUAL_SIZE};
use crate::read::decimal::{has_decimal_comma, split_at_comma};
use crate::read::recognise::Found;
use crate::read::records::Records;
use crate::read::sample::Sample;
use crate::{ReadError, ReadOptions};

/// Under `--output.column-header plain`, only all of these together tell it from any other CSV.
const PLAIN: [&str; 9] = ["time", "id", "x", "y", "angle", "type", "speed", "pos", "slope"];

struct Column {
    element: Option<Element>,
    is_prefixed: bool,
    attribute: String,
}

impl Column {
    fn named(name: &str) -> Column {
        let (prefix, attribute) = name.split_once(['_', ' ', '.']).unwrap_or(("", name));
        let element = Element::named(&prefix.to_lowercase());
        let is_prefixed = element.is_some() || prefix.eq_ignore_ascii_case("timestep");
        Column {
            element,
            is_prefixed,
            attribute: if is_prefixed { attribute } else { name }.into(),
        }
    }

    fn is(&self, attribute: &str) -> bool {
        self.attribute.eq_ignore_ascii_case(attribute)
    }
}

struct Rows {
    cutter: Cutter,
    dialect: Dialect,
    vectors: Vectors,
    has_decimal_comma: bool,
    columns: Vec<Column>,
    time: usize,
    /// Each element's column of ids, if each has its own.
    ids: Vec<usize>,
    /// Its rejects are in reverse order.
    records: Records,
    row: usize,
    recoded: u64,
}

pub fn is_table(sample: &Sample) -> bool {
    let columns: Vec<Column> = sample.names.iter().map(|name| Column::named(name)).collect();
    let is_tagged =
        columns.iter().any(|it| it.is_prefixed && it.element.is_none() && it.is("time"))
            && columns.iter().any(|it| it.element.is_some() && it.is("id"));
    let has_plain = |name| columns.iter().any(|it| !it.is_prefixed && it.is(name));
    sample.dialect.is_some() && (is_tagged || PLAIN.into_iter().all(has_plain))
}

pub fn open_table(
    name: &str,
    cutter: Cutter,
    sample: &Sample,
    options: &ReadOptions,
) -> Result<Found, ReadError> {
    let columns: Vec<Column> = sample.names.iter().map(|name| Column::named(name)).collect();
    let (Some(dialect), Some(time)) = (sample.dialect, columns.iter().position(|it| it.is("time")))
    else {
        return Err(ReadError::not_understood(name, "no column holds the time"));
    };
    let mut ids: Vec<usize> = (0..columns.len()).filter(|&it| columns[it].is("id")).collect();
    let owner = ids.first().and_then(|&id| columns[id].element);
    ids.retain(|&id| columns[id].element.is_some());
    if ids.len() < 2 {
        ids.clear();
    }
    let header = Header {
        name: name.into(),
        format: "SUMO's floating-car data in CSV",
        columns: Some(columns.iter().map(|it| it.attribute.clone()).collect()),
        owner,
        ..Header::default()
    };
    let numeric =
        |column: &usize| ["time", "x", "y", "speed"].iter().any(|it| columns[*column].is(it));
    let numbers = (0..columns.len()).filter(numeric).flat_map(|it| sample.cells(it).take(1000));
    let rows = Rows {
        cutter,
        dialect,
        vectors: options.vectors,
        has_decimal_comma: has_decimal_comma(numbers, dialect.separator),
        columns,
        time,
        ids,
        records: Records::default(),
        row: 0,
        recoded: 0,
    };
    traffic::open(Box::new(rows), header, options)
}

impl Rows {
    /// False for a timestep with nobody in it, which is a row with only a time.
    fn read(&self, row: usize, report: &mut Report) -> bool {
        let cell = |column: usize| self.records.str(self.records.columns[column][row]);
        let others = || (0..self.columns.len()).filter(|&column| column != self.time);
        if others().all(|column| cell(column).is_empty()) {
            return false;
        }
        let with_point = |text: &str| {
            let has_comma = self.has_decimal_comma && split_at_comma(text).is_some();
            has_comma.then(|| text.replacen(',', ".", 1))
        };
        let id = self.ids.iter().find(|&&id| !cell(id).is_empty());
        let element = id.and_then(|&id| self.columns[id].element);
        let time = with_point(cell(self.time));
        let time = in_seconds(time.as_deref().unwrap_or(cell(self.time)));
        let record = self.records.str(self.records.spans[row]);
        report.reset(self.records.lines[row], record, &time, element);
        for index in others() {
            let (column, text) = (&self.columns[index], cell(index));
            if element.is_none() || column.element.is_none() || column.element == element {
                report.add(&column.attribute, with_point(text).as_deref().unwrap_or(text));
            }
        }
        true
    }
}

impl Reports for Rows {
    fn next(&mut self, report: &mut Report, may_wait: bool) -> Result<Step, ReadError> {
        loop {
            let line = self.records.lines.get(self.row).copied();
            let is_next = |reject: &mut crate::Reject| line.is_none_or(|line| reject.line < line);
            if let Some(reject) = self.records.rejects.pop_if(is_next) {
                return Ok(Step::Skipped(reject));
            }
            if line.is_some() {
                self.row += 1;
                if self.read(self.row - 1, report) {
                    return Ok(Step::Report);
                }
                continue;
            }
            if !may_wait && !self.cutter.is_ready() {
                return Ok(Step::Wait);
            }
            let Some(cut) = self.cutter.next_cut(USUAL_SIZE)? else { return Ok(Step::End) };
            let all: Vec<usize> = (0..self.columns.len()).collect();
            let (records, recoded) = self.dialect.split(cut, &all, self.vectors);
            (self.records, self.recoded) = (records, self.recoded + recoded);
            self.records.rejects.reverse();
            self.row = 0;
        }
    }

    fn take_recoded(&mut self) -> u64 {
        std::mem::take(&mut self.recoded)
    }
}
