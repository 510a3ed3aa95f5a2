//! Turns a chunk into a batch, one column at a time.
//!
//! Invariant: what becomes of a record depends on nothing but the record and the plan, so chunks
//! may be cut anywhere and decoded on any thread.

use std::sync::Arc;

use wayside_model::batch::{Batch, Digests, Span};
use wayside_model::hash::hash_bytes;
use wayside_model::id::IdKey;
use wayside_model::location::{Location, Point};
use wayside_model::number::parse_number;
use wayside_model::schema::{Layout, PlaceForm};
use wayside_model::suggest::quote;
use wayside_model::time::Time;
use wayside_model::unit::Unit;
use wayside_model::vectors::short_decimal;

use super::cells::{cell_at, parse_cells};
use super::chunker::{Chunk, Held};
use super::clock_changes::note_clock_changes;
use super::clues::with_hemisphere;
use super::counts::{Note, ReadCounts};
use super::decimal::{any_number, split_at_comma};
use super::encoding::to_text;
use super::json::without_receipt;
use super::jsonl::{self, Key};
use super::options::{Role, UNKNOWN_SPEED};
use super::plan::{Plan, Syntax, is_bad_latitude};
use super::records::{Records, repeats};
use super::reject::Reject;
use super::times::{TimeFormat, split_interval};

/// Stands for a time that could not be read. No supported time is this early.
const NO_TIME: Time = Time::MIN;

pub(crate) const SWALLOWING: Note = Note {
    noun: "record",
    fate: "read across lines that look like records of their own",
    advice: "a stray quote may have swallowed them; if so, remove it or double it",
};

pub struct Decoded {
    pub batch: Batch,
    pub origins: Origins,
    /// How much of the input the chunk accounts for.
    pub bytes: u64,
    /// In the order of their lines.
    pub rejects: Vec<Reject>,
    pub counts: ReadCounts,
}

/// Where each event of a batch came from.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    lines: Vec<u64>,
}

impl Origins {
    /// From 1.
    pub fn line(&self, row: usize) -> u64 {
        self.lines[row]
    }

    /// For an event that is set aside after it was read.
    pub fn reject(&self, batch: &Batch, row: usize, reason: String) -> Reject {
        Reject {
            line: self.line(row),
            reason,
            record: batch.str(batch.records[row]).into(),
            is_kept: false,
        }
    }
}

/// Where a role is among the columns of [`Records`].
#[derive(Clone, Copy, Debug)]
struct Slot {
    column: usize,
    joined: Option<usize>,
    unit: Option<Unit>,
    unavailable: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Decoder {
    plan: Plan,
    layout: Arc<Layout>,
    /// What fills each column of [`Records`]: an index for CSV, and a key for the rest.
    indexes: Vec<usize>,
    keys: Vec<Key>,
    /// By [`Role`].
    slots: [Option<Slot>; Role::ALL.len()],
    /// By the layout's fields.
    fields: Vec<Option<usize>>,
    header_digest: u64,
}

impl Decoder {
    /// Also gives the reason, if there is one, why the layout's columns cannot be trusted.
    pub(crate) fn new(plan: Plan, layout: Arc<Layout>) -> (Decoder, Option<String>) {
        let (mut indexes, mut keys, mut refusal) = (Vec::new(), Vec::new(), None);
        let mut add = |index: usize, key: Key| {
            indexes.push(index);
            keys.push(key);
            keys.len() - 1
        };
        let is_json = plan.syntax == Syntax::JsonLines;
        let path = |index: usize| Key::Path(plan.names[index].to_lowercase());
        let has_place = plan.taken.iter().any(|taken| taken.role.is_place());
        let slots = Role::ALL.map(|role| {
            let is_wanted = match role.measure() {
                Some(measure) => layout.measures[measure as usize],
                None if role == Role::Kind => layout.kinds,
                None => !role.is_place() || layout.place != PlaceForm::Nowhere,
            };
            let may_come_late = !role.is_coordinate()
                || (!has_place && matches!(role, Role::Lon | Role::Lat | Role::X));
            match plan.get(role) {
                Some(taken) if is_wanted => {
                    let choice = &taken.choice;
                    refusal = refusal.take().or(choice.doubt.clone());
                    let column = add(choice.column, path(choice.column));
                    let joined = choice.joined.map(|index| add(index, path(index)));
                    Some(Slot {
                        column,
                        joined,
                        unit: taken.unit,
                        unavailable: choice.unavailable.map(parse_number),
                    })
                }
                None if is_wanted && is_json && may_come_late && !plan.unset.contains(&role) => {
                    let unit = plan.said_units[role as usize];
                    let converts = unit.is_none() && role.measure().is_some();
                    Some(Slot {
                        column: add(0, Key::Late { role, converts }),
                        joined: None,
                        unit,
                        unavailable: None,
                    })
                }
                _ => None,
            }
        });
        let field = |name: &String| {
            if plan.dialect().is_none() {
                return Some(add(0, Key::Path(name.clone())));
            }
            let mut found =
                (0..plan.names.len()).filter(|&index| plan.names[index].to_lowercase() == *name);
            let index = found.next()?;
            if found.next().is_some() {
                refusal =
                    Some(format!("several columns are named {}; rename all but one", quote(name)));
            }
            Some(add(index, path(index)))
        };
        let fields = layout.fields.iter().map(field).collect();
        let header_digest = plan.header_digest();
        (Decoder { plan, layout, indexes, keys, slots, fields, header_digest }, refusal)
    }

    /// The names of the columns that a translator must fill, in lower case.
    pub(crate) fn wanted(&self) -> Vec<String> {
        let name = |key: &Key| if let Key::Path(name) = key { name.clone() } else { String::new() };
        self.keys.iter().map(name).collect()
    }

    fn split(&self, held: Held) -> (Records, ReadCounts) {
        let cut = match held {
            Held::Text(cut) => cut,
            Held::Translated(it) => return (it.records, it.counts),
        };
        let (records, recoded) = match self.plan.dialect() {
            Some(dialect) => dialect.split(cut, &self.indexes, self.plan.vectors),
            None => {
                let (text, recoded) = to_text(cut.text);
                (jsonl::split(text, cut.first_line, &self.keys), recoded)
            }
        };
        (records, ReadCounts { recoded, ..ReadCounts::default() })
    }

    pub fn decode(&self, chunk: Chunk) -> Decoded {
        let (bytes, (mut records, mut counts)) = (chunk.bytes, self.split(chunk.held));
        let skipped = records.rejects.iter().filter(|reject| !reject.is_kept).count();
        counts.records = (records.len() + skipped) as u64;
        let mut batch = Batch::new(self.layout.clone());

        for line in &records.swallowing {
            counts.notes.add(SWALLOWING, &format!("line {line}"));
        }
        self.read_ids_and_times(&mut records, &mut batch, &mut counts);
        (batch.id_hashes, batch.id_keys) = IdKey::of_column(records.text.as_bytes(), &batch.ids);
        let message = |&span: &Span| hash_bytes(without_receipt(records.str(span)).as_bytes());
        batch.digests = match self.plan.has_receipts {
            true => Digests::Listed(records.spans.iter().map(message).collect()),
            false => Digests::OfRecords(self.header_digest),
        };
        match self.layout.place {
            PlaceForm::Nowhere => {}
            PlaceForm::Metres => {
                batch.points = self.read_points(&mut records, Role::X, Role::Y, &mut counts)
            }
            PlaceForm::Degrees => batch.points = self.read_positions(&mut records, &mut counts),
            PlaceForm::Cells => batch.cells = self.read_cells(&mut records, &mut counts),
        }
        if self.layout.kinds {
            batch.kinds = self.take(&mut records, Role::Kind);
        }
        for (index, role) in Role::MEASURES.into_iter().enumerate() {
            if self.layout.measures[index] {
                batch.measures[index] = self.read_measure(&mut records, role, &mut counts);
            }
        }
        batch.fields =
            self.fields.iter().map(|&column| self.read_field(&mut records, column)).collect();

        let Records { text, spans, lines, mut rejects, .. } = records;
        (batch.text, batch.records) = (text, spans);
        rejects.sort_by(|a, b| (a.line, &a.reason).cmp(&(b.line, &b.reason)));
        counts.count_rejects(&rejects);
        Decoded { batch, origins: Origins { lines }, bytes, rejects, counts }
    }

    fn slot(&self, role: Role) -> Option<Slot> {
        self.slots[role as usize]
    }

    /// A role's cells, which are all missing if it has no column.
    fn take(&self, records: &mut Records, role: Role) -> Vec<Span> {
        match self.slot(role) {
            Some(slot) => records.take_joined(slot.column, slot.joined),
            None => vec![Span::default(); records.len()],
        }
    }

    fn point(&self) -> u8 {
        if self.plan.has_decimal_comma { b',' } else { b'.' }
    }

    /// Also removes the records in which either cannot be read.
    fn read_ids_and_times(
        &self,
        records: &mut Records,
        batch: &mut Batch,
        counts: &mut ReadCounts,
    ) {
        batch.ids = self.take(records, Role::Id);
        let has_start = self.slot(Role::Start).is_some();
        let end_cells = self.take(records, if has_start { Role::End } else { Role::Time });
        let own_start_cells = has_start.then(|| self.take(records, Role::Start));
        let start_cells = own_start_cells.as_ref().unwrap_or(&end_cells);
        batch.ends = self.read_times(records, &end_cells, |(_, end)| end, counts);
        if self.plan.intervals {
            batch.starts = self.read_times(records, start_cells, |(start, _)| start, counts);
        }

        let is_bad = |row: &usize| {
            let (id, stamp) = (batch.ids[*row], batch.stamp(*row));
            id.start == id.end || stamp.start == NO_TIME || stamp.start > stamp.end
        };
        let vectors = self.plan.vectors;
        let may_be_bad = self.plan.intervals
            || vectors.any(&batch.ids, |id| id.start == id.end)
            || vectors.any(&batch.ends, |end| end == NO_TIME);
        let bad: Vec<usize> =
            (0..if may_be_bad { records.len() } else { 0 }).filter(is_bad).collect();
        for &row in &bad {
            let unreadable = |cell: Span| match records.str(cell) {
                "" => "the time is missing".to_string(),
                text => self.not_a_time(text),
            };
            let reason = match batch.stamp(row) {
                stamp if stamp.end == NO_TIME => unreadable(end_cells[row]),
                stamp if stamp.start == NO_TIME => unreadable(start_cells[row]),
                stamp if stamp.start > stamp.end => "it ends before it starts".into(),
                _ => "the id is missing".into(),
            };
            records.reject(row, reason, false);
        }
        if !bad.is_empty() {
            for cells in records.columns.iter_mut().chain([&mut records.spans, &mut batch.ids]) {
                remove_rows(cells, &bad);
            }
            remove_rows(&mut records.lines, &bad);
            remove_rows(&mut batch.starts, &bad);
            remove_rows(&mut batch.ends, &bad);
        }
        match (self.layout.intervals, self.plan.intervals) {
            (true, false) => batch.starts = batch.ends.clone(),
            (false, true) => batch.starts = Vec::new(),
            _ => {}
        }
    }

    fn not_a_time(&self, cell: &str) -> String {
        let mut reason = format!("{} is not {}", quote(cell), self.plan.time_format.describe());
        if self.plan.time_format_is_early_guess
            && TimeFormat::guess([cell].into_iter(), None).is_some()
        {
            reason += ", as the first records had it; `--time-format` says which form is right";
        }
        reason
    }

    /// `side` picks from a cell that holds a whole interval.
    fn read_times(
        &self,
        records: &Records,
        cells: &[Span],
        side: for<'a> fn((&'a str, &'a str)) -> &'a str,
        counts: &mut ReadCounts,
    ) -> Vec<Time> {
        let Plan { time_format, zone, intervals, .. } = &self.plan;
        let (text, point) = (records.text.as_bytes(), self.point());
        let spelt = |cell: Span| {
            let cell = records.str(cell);
            split_interval(cell).filter(|_| *intervals).map_or(cell, side)
        };
        let mut times = Vec::with_capacity(cells.len());
        while let Some(&cell) = cells.get(times.len()) {
            let time = time_format
                .of_number(|| short_decimal(text, cell, point))
                .or_else(|| time_format.parse(spelt(cell), zone));
            // Many agents report in the same second.
            let count = 1 + repeats(text, cell, &cells[times.len() + 1..]);
            times.resize(times.len() + count, time.unwrap_or(NO_TIME));
        }
        note_clock_changes(&times, |row| spelt(cells[row]), time_format, zone, &mut counts.notes);
        times
    }

    /// In base units.
    fn read_numbers(&self, records: &mut Records, role: Role, counts: &mut ReadCounts) -> Vec<f64> {
        let Some(slot) = self.slot(role) else { return vec![f64::NAN; records.len()] };
        let cells = self.take(records, role);
        let (text, point) = (records.text.as_bytes(), self.point());
        let unknown = if role == Role::Speed { UNKNOWN_SPEED } else { f64::NAN };
        let vectors = self.plan.vectors;
        let mut numbers = vectors.decimals(text, &cells, point);
        let is_any_rare = vectors.any(&numbers, |number| number.is_nan() | (number == unknown));
        // A second pass keeps the rare cases out of the first.
        let checked = if is_any_rare { &cells[..] } else { &[] };
        for (row, (number, &cell)) in numbers.iter_mut().zip(checked).enumerate() {
            if number.is_nan() && cell.start != cell.end {
                let text = records.str(cell);
                match any_number(text, self.plan.has_decimal_comma)
                    .or_else(|| with_hemisphere(text, role))
                {
                    Some(parsed) => *number = parsed,
                    None => {
                        let reason =
                            format!("the {role} {} is not a number", quote(records.str(cell)));
                        records.reject(row, reason, true);
                        counts.garbled_roles[role as usize] += 1;
                    }
                }
            }
            if *number == unknown {
                *number = f64::NAN;
                counts.unknown_speeds += 1;
            }
        }
        if let Some(code) = slot.unavailable {
            counts.unavailable += drop_numbers(&mut numbers, |number| number == code);
        }
        if let Some(unit) = slot.unit {
            numbers.iter_mut().for_each(|number| *number = unit.to_base(*number));
            for (row, number) in numbers.iter_mut().enumerate().filter(|(_, it)| it.is_infinite()) {
                *number = f64::NAN;
                records.reject(row, format!("the {role} is too large"), true);
            }
        }
        numbers
    }

    fn read_measure(&self, records: &mut Records, role: Role, counts: &mut ReadCounts) -> Vec<f64> {
        let mut numbers = self.read_numbers(records, role, counts);
        let is_bad_heading = |it: f64| !(0.0..=360.0).contains(&it) & !it.is_nan();
        if role == Role::Heading && self.plan.vectors.any(&numbers, is_bad_heading) {
            counts.bad_headings += drop_numbers(&mut numbers, is_bad_heading);
        }
        numbers
    }

    fn read_points(
        &self,
        records: &mut Records,
        x: Role,
        y: Role,
        counts: &mut ReadCounts,
    ) -> Vec<Point> {
        let (xs, ys) =
            (self.read_numbers(records, x, counts), self.read_numbers(records, y, counts));
        let point = |(x, y): (f64, f64)| {
            if x.is_nan() | y.is_nan() { Point::NONE } else { Point { x, y } }
        };
        let mut points = Vec::with_capacity(xs.len());
        self.plan.vectors.run(
            #[inline(always)]
            || points.extend(xs.iter().copied().zip(ys.iter().copied()).map(point)),
        );
        points
    }

    fn read_positions(&self, records: &mut Records, counts: &mut ReadCounts) -> Vec<Point> {
        let mut points = self.read_points(records, Role::Lon, Role::Lat, counts);
        // JSON that began with no location was taken to be in degrees.
        if self.slot(Role::X).is_some() {
            for (row, cell) in self.take(records, Role::X).into_iter().enumerate() {
                if cell.start != cell.end && points[row].known().is_none() {
                    let reason = "the first records had no `x` and `y`; name them with `--column x=NAME --column y=NAME`";
                    records.reject(row, reason.into(), true);
                }
            }
        }
        let is_usual = |Point { x, y }| (x.abs() <= 180.0) & (y.abs() <= 90.0) & (y != 0.0);
        if !self.plan.vectors.any(&points, |point| !is_usual(point)) {
            counts.positions += points.len() as u64;
            return points;
        }
        for point in points.iter_mut().filter(|point| point.known().is_some()) {
            counts.positions += 1;
            if point.x == 0.0 && point.y == 0.0 {
                counts.at_zero += 1;
                *point = Point::NONE;
            } else if point.x.abs() > 180.0 || point.y.abs() > 90.0 {
                counts.out_of_range += 1;
                counts.bad_latitudes += u64::from(is_bad_latitude(point.y));
                *point = Point::NONE;
            }
        }
        points
    }

    fn read_cells(&self, records: &mut Records, counts: &mut ReadCounts) -> Vec<Location> {
        let read: Vec<Result<Location, String>> = if self.slot(Role::Cells).is_some() {
            let cells = self.take(records, Role::Cells).into_iter().map(|cell| records.str(cell));
            cells
                .map(|it| {
                    parse_cells(it).ok_or_else(|| {
                        format!("{} is not a set of cells such as `(3, 5) (3, 6)`", quote(it))
                    })
                })
                .collect()
        } else {
            let cell = |point: Point| match point.known() {
                Some(Point { x, y }) => {
                    cell_at(y, x).ok_or_else(|| "the row and column are not whole numbers".into())
                }
                None => Ok(Location::Missing),
            };
            self.read_points(records, Role::Col, Role::Row, counts).into_iter().map(cell).collect()
        };
        let role = if self.slot(Role::Cells).is_some() { Role::Cells } else { Role::Row };
        let or_missing = |(row, read): (usize, Result<Location, String>)| {
            counts.garbled_roles[role as usize] += u64::from(read.is_err());
            read.map_err(|reason| records.reject(row, reason, true)).unwrap_or_default()
        };
        read.into_iter().enumerate().map(or_missing).collect()
    }

    fn read_field(&self, records: &mut Records, column: Option<usize>) -> Vec<Span> {
        let Some(column) = column else { return vec![Span::default(); records.len()] };
        let mut cells = records.take_joined(column, None);
        if self.plan.has_decimal_comma {
            // Rules and writers know only the decimal point.
            for cell in &mut cells {
                if split_at_comma(records.str(*cell)).is_some() {
                    let number = records.str(*cell).replacen(',', ".", 1);
                    *cell = Span::append(&mut records.text, &number);
                }
            }
        }
        cells
    }
}

/// Makes the numbers that pass `test` missing, and counts them.
fn drop_numbers(numbers: &mut [f64], test: impl Fn(f64) -> bool) -> u64 {
    let dropped = numbers.iter_mut().filter(|number| test(**number));
    dropped.fold(0, |count, number| {
        *number = f64::NAN;
        count + 1
    })
}

/// `rows` are in order.
fn remove_rows<T>(column: &mut Vec<T>, rows: &[usize]) {
    let (mut rows, mut all) = (rows.iter().copied().peekable(), 0..);
    column.retain(|_| all.next().and_then(|row| rows.next_if_eq(&row)).is_none());
}
