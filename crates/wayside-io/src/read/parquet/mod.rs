//! Reads Parquet by spelling it as CSV, so that its columns are chosen and checked as any table's.

mod spelling;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;
use wayside_model::batch::Span;
use wayside_model::suggest::printable;

use self::spelling::{Meaning, Spell, quote_from};
use super::encoding::Bytes;
use super::meter::Meter;
use super::packing::Damage;
use super::piped::piped;
use crate::limits::MOST_COLUMNS;

const ROWS_AT_ONCE: usize = 2048;

/// `reader` has the file's bytes. `path` spares a copy of them, if it is that very file.
pub fn to_csv(
    name: &str,
    mut reader: Bytes,
    path: Option<&Path>,
    meter: Meter,
) -> io::Result<Bytes> {
    let mut mark = [0; 4];
    let file = path.and_then(|path| File::open(path).ok());
    let file = file.filter(|mut it| it.read_exact(&mut mark).is_ok() && mark == *b"PAR1");
    // The index is at the end.
    let file = match file {
        Some(file) => file,
        None => {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut reader, &mut copy)?;
            copy
        }
    };
    let keys = partition_keys(name);
    piped(move |give| {
        write_table(file, keys, give, &meter).map_err(|error| {
            let cause = error.to_string();
            let cause = printable(cause.trim_start_matches("Parquet error: "));
            Damage::error(format!("its Parquet data cannot be read: {cause}"))
        })
    })
}

/// A partitioned table keeps some columns in the names of its folders, as `route=7`.
fn partition_keys(name: &str) -> Vec<(String, Vec<u8>)> {
    let folders = Path::new(name).parent().into_iter().flatten();
    let key = |(key, value): (&str, &str)| {
        let value = if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value };
        let mut parts = value.split('%');
        let mut bytes: Vec<u8> = parts.next().unwrap_or_default().into();
        for part in parts {
            match part
                .split_at_checked(2)
                .and_then(|it| Some((u8::from_str_radix(it.0, 16).ok()?, it.1)))
            {
                Some((byte, rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
                None => bytes.extend([b'%'].into_iter().chain(part.bytes())),
            }
        }
        (key.to_string(), bytes)
    };
    folders.filter_map(|folder| folder.to_str()?.split_once('=')).map(key).collect()
}

/// Each with a comma after it.
fn as_cells<'a>(values: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut text = Vec::new();
    for value in values {
        let start = text.len();
        text.extend(value);
        quote_from(&mut text, start);
        text.push(b',');
    }
    text
}

fn write_table(
    file: File,
    mut keys: Vec<(String, Vec<u8>)>,
    give: &dyn Fn(Vec<u8>) -> io::Result<()>,
    meter: &Meter,
) -> Result<()> {
    let size = file.metadata()?.len();
    let file = SerializedFileReader::new(file)?;
    let about = file.metadata().file_metadata();
    let leaves = about.schema_descr().columns();
    if leaves.len() > MOST_COLUMNS {
        return Err(ParquetError::General(format!(
            "it has more columns than the limit of {MOST_COLUMNS}"
        )));
    }
    let [geo, pandas] = ["geo", "pandas"].map(|key| {
        let found = about.key_value_metadata().into_iter().flatten().find(|it| it.key == key);
        found
            .and_then(|it| serde_json::from_str(it.value.as_ref()?).ok())
            .unwrap_or(serde_json::Value::Null)
    });
    let meaning = |leaf: &ColumnDescriptor| {
        let name = leaf.path().string();
        let frame =
            pandas["columns"].as_array().into_iter().flatten().find(|it| it["field_name"] == name);
        match frame.and_then(|it| it["numpy_type"].as_str()) {
            _ if geo["columns"][&name]["encoding"] == "WKB" => Meaning::Geometry,
            // Parquet has no type for a duration. It becomes seconds.
            Some("timedelta64[ms]") => Meaning::Decimal { scale: 3 },
            Some("timedelta64[us]") => Meaning::Decimal { scale: 6 },
            Some("timedelta64[ns]") => Meaning::Decimal { scale: 9 },
            _ => Meaning::of(leaf),
        }
    };
    let names: Vec<String> = leaves.iter().flat_map(|leaf| names(leaf, meaning(leaf))).collect();
    keys.retain(|(key, _)| !names.contains(key));
    let mut header = as_cells(keys.iter().map(|it| &it.0).chain(&names).map(String::as_bytes));
    header.pop();
    header.push(b'\n');
    give(header)?;
    let constants = as_cells(keys.iter().map(|it| &it.1[..]));
    let mut rows_done = 0;
    for index in 0..file.num_row_groups() {
        let group = file.get_row_group(index)?;
        let mut columns = Vec::new();
        for (index, leaf) in leaves.iter().enumerate() {
            columns.push((group.get_column_reader(index)?, Cells::new(leaf, meaning(leaf))));
        }
        let mut left = usize::try_from(group.metadata().num_rows())?;
        while left > 0 && !columns.is_empty() {
            let count = left.min(ROWS_AT_ONCE);
            columns.iter_mut().try_for_each(|(reader, cells)| cells.read_any(reader, count))?;
            let mut text = Vec::new();
            for row in 0..count {
                text.extend(&constants);
                for (_, cells) in &columns {
                    text.extend_from_slice(&cells.text[cells.spans[row].range()]);
                    text.push(b',');
                }
                text.pop();
                text.push(b'\n');
            }
            give(text)?;
            (left, rows_done) = (left - count, rows_done + count as u64);
            let share = (rows_done as f64 / about.num_rows() as f64).clamp(0.0, 1.0);
            meter.reach((share * size as f64) as u64);
        }
    }
    Ok(())
}

/// Fields of a struct have dotted names, and a geometry has those of a GeoJSON point.
fn names(leaf: &ColumnDescriptor, meaning: Meaning) -> Vec<String> {
    let name = leaf.path().string().replace(".list.element", "").replace(".list.item", "");
    match meaning == Meaning::Geometry && leaf.max_rep_level() == 0 {
        true => vec![format!("{name}.coordinates.0"), format!("{name}.coordinates.1")],
        false => vec![name],
    }
}

/// The next rows of one column, as cells of CSV.
struct Cells {
    meaning: Meaning,
    /// The definition level of a value that is there.
    present: i16,
    is_list: bool,
    text: Vec<u8>,
    spans: Vec<Span>,
}

impl Cells {
    fn new(leaf: &ColumnDescriptor, meaning: Meaning) -> Cells {
        let (present, is_list) = (leaf.max_def_level(), leaf.max_rep_level() > 0);
        Cells { meaning, present, is_list, text: Vec::new(), spans: Vec::new() }
    }

    fn read_any(&mut self, reader: &mut ColumnReader, count: usize) -> Result<()> {
        match reader {
            ColumnReader::BoolColumnReader(it) => self.read(it, count),
            ColumnReader::Int32ColumnReader(it) => self.read(it, count),
            ColumnReader::Int64ColumnReader(it) => self.read(it, count),
            ColumnReader::Int96ColumnReader(it) => self.read(it, count),
            ColumnReader::FloatColumnReader(it) => self.read(it, count),
            ColumnReader::DoubleColumnReader(it) => self.read(it, count),
            ColumnReader::ByteArrayColumnReader(it) => self.read(it, count),
            ColumnReader::FixedLenByteArrayColumnReader(it) => self.read(it, count),
        }
    }

    /// A list is spelt `[a,b]`, with the values that are there.
    fn read<T: DataType<T: Spell>>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        count: usize,
    ) -> Result<()> {
        let (mut defined, mut repeated, mut values) = (Vec::new(), Vec::new(), Vec::new());
        let (rows, _, levels) =
            reader.read_records(count, Some(&mut defined), Some(&mut repeated), &mut values)?;
        self.text.clear();
        self.spans.clear();
        let (mut values, mut start) = (values.iter(), 0);
        for level in 0..levels {
            let is_there = defined.get(level).is_none_or(|&it| it == self.present);
            if let Some(value) = is_there.then(|| values.next()).flatten() {
                self.text.extend(self.is_list.then_some(if self.text.len() == start {
                    b'['
                } else {
                    b','
                }));
                value.spell(self.meaning, &mut self.text);
            }
            if repeated.get(level + 1).is_none_or(|&it| it == 0) {
                self.end_cell(start)?;
                start = self.text.len();
            }
        }
        match rows == count && self.spans.len() == count {
            true => Ok(()),
            false => Err(ParquetError::General("a column is shorter than its table".into())),
        }
    }

    fn end_cell(&mut self, start: usize) -> Result<()> {
        let is_empty = self.text.len() == start;
        match (self.meaning, self.is_list) {
            (_, true) if !is_empty => {
                self.text.push(b']');
                quote_from(&mut self.text, start);
            }
            (Meaning::Geometry, false) if is_empty => self.text.push(b','),
            (Meaning::Plain, false) => quote_from(&mut self.text, start),
            _ => {}
        }
        if self.text.len() - start > crate::limits::LONGEST_RECORD || self.text.len() > 1 << 28 {
            return Err(ParquetError::General(
                "its values are longer than the limit for a record".into(),
            ));
        }
        self.spans.push(Span { start: start as u32, end: self.text.len() as u32 });
        Ok(())
    }
}
