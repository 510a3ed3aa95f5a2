//! Reads a whole input into plain values.

use std::io::{Cursor, Write};
use std::sync::Arc;

use tempfile::NamedTempFile;
use wayside_io::{Input, Pace, ReadCounts, ReadError, ReadOptions, Reject, parse_timezone};
use wayside_model::event::Event;
use wayside_model::schema::{Layout, Measure, Schema};
use wayside_model::time_text::time_to_string;

#[derive(Debug, PartialEq)]
pub struct Read {
    pub schema: Schema,
    pub events: Vec<Event>,
    /// The line, text and digest of each event.
    pub origins: Vec<(u64, String, u64)>,
    pub rejects: Vec<Reject>,
    pub counts: ReadCounts,
    pub bytes: u64,
}

impl Read {
    pub fn ids(&self) -> Vec<&str> {
        self.events.iter().map(|event| event.id.as_str()).collect()
    }

    pub fn ends(&self) -> Vec<String> {
        self.events.iter().map(|event| time_to_string(event.stamp.end, self.schema.time)).collect()
    }

    pub fn measure(&self, measure: Measure) -> Vec<Option<f64>> {
        self.events.iter().map(|event| event.measures[measure as usize]).collect()
    }

    pub fn points(&self) -> Vec<Option<(f64, f64)>> {
        self.events.iter().map(|event| event.location.point().map(|it| (it.x, it.y))).collect()
    }

    pub fn field(&self, name: &str) -> Vec<&str> {
        self.events.iter().map(|event| event.field(name)).collect()
    }

    pub fn reasons(&self) -> Vec<(u64, &str)> {
        self.rejects.iter().map(|reject| (reject.line, reject.reason.as_str())).collect()
    }
}

/// Flags as on the command line, each with its value after a space.
pub fn options(flags: &[&str]) -> ReadOptions {
    let mut options = ReadOptions::default();
    for flag in flags {
        match flag.split_once(' ').unwrap_or((flag, "")) {
            ("--column", value) => options.columns.push(ReadOptions::parse_column(value).unwrap()),
            ("--unit", value) => options.units.push(ReadOptions::parse_unit(value).unwrap()),
            ("--time-format", value) => options.time_format = Some(value.parse().unwrap()),
            ("--input-timezone", value) => options.timezone = Some(parse_timezone(value).unwrap()),
            ("--received", value) => {
                options.received = Some(ReadOptions::parse_received(value).unwrap())
            }
            ("--encoding", value) => {
                options.encoding = Some(wayside_io::parse_encoding(value).unwrap())
            }
            (flag, _) => {
                assert_eq!(flag, "--no-header");
                options.no_header = true;
            }
        }
    }
    options
}

pub fn open(text: impl AsRef<[u8]>, flags: &[&str]) -> Result<Input, ReadError> {
    Input::of_reader("in", Cursor::new(text.as_ref().to_vec()), Pace::Stored, &options(flags))
}

pub fn whole_layout(schema: &Schema) -> Layout {
    Layout {
        intervals: schema.intervals,
        place: schema.place,
        kinds: schema.kinds,
        measures: schema.reports,
        fields: schema.columns.iter().map(|column| column.name.to_lowercase()).collect(),
    }
}

pub fn drain(input: Input, layout: Layout, chunk_size: usize) -> Result<Read, ReadError> {
    let (schema, counts) = (input.schema().clone(), ReadCounts::default());
    let mut read =
        Read { schema, events: vec![], origins: vec![], rejects: vec![], counts, bytes: 0 };
    let (mut chunker, decoder) = input.start(Arc::new(layout));
    chunker.set_chunk_size(chunk_size);
    while let Some(chunk) = chunker.next_chunk()? {
        let decoded = decoder.decode(chunk);
        let (batch, origins) = (&decoded.batch, &decoded.origins);
        for row in 0..batch.len() {
            read.events.push(batch.event(row));
            read.origins.push((
                origins.line(row),
                batch.str(batch.records[row]).into(),
                batch.digest(row),
            ));
        }
        read.rejects.extend(decoded.rejects);
        read.counts.merge(&decoded.counts);
        read.bytes += decoded.bytes;
    }
    Ok(read)
}

pub fn read_all(input: Input, chunk_size: usize) -> Result<Read, ReadError> {
    let layout = whole_layout(input.schema());
    drain(input, layout, chunk_size)
}

/// Also checks that the cut into chunks makes no difference.
pub fn read(text: impl AsRef<[u8]>, flags: &[&str]) -> Read {
    let [whole, cut] =
        [usize::MAX, 1].map(|size| read_all(open(&text, flags).unwrap(), size).unwrap());
    assert_eq!(whole, cut);
    whole
}

/// The message that stops the run, at its start, middle or end.
pub fn refusal(text: impl AsRef<[u8]>, flags: &[&str]) -> String {
    let read = open(text, flags).and_then(|input| read_all(input, 1 << 16));
    let error = read.and_then(|read| read.counts.check("in")).unwrap_err();
    assert_eq!(error.exit_status(), 2);
    error.to_string()
}

#[track_caller]
pub fn assert_has(message: &str, part: &str) {
    assert!(message.contains(part), "{message:?} lacks {part:?}");
}

pub fn file(text: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(text.as_ref()).unwrap();
    file
}
