//! Opens a file or stream of events, and settles from its first records how to read it.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use wayside_model::schema::{Layout, Schema};
use wayside_model::unit::Unit;

use super::chunker::{Body, Chunker, too_long};
use super::decoder::Decoder;
use super::encoding::{Bytes, open_text, put_back, read_some, to_text};
use super::jsonl::{self, Key};
use super::options::{ReadOptions, Role};
use super::plan::Plan;
use super::sample::Sample;
use super::times::split_interval;
use crate::ReadError;
use crate::limits::LONGEST_RECORD;

/// How much of a stored input is looked at, unless its first records need more.
const SAMPLE_SIZE: usize = 256 << 10;
const LARGEST_SAMPLE: usize = 4 * LONGEST_RECORD;

/// How many unusable records a live stream may begin with.
const PATIENCE: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Path(PathBuf),
    Stdin,
}

/// Whether it is worth waiting for more of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// All of it is there, so reads fill their buffers.
    Stored,
    /// Records are used as soon as they arrive.
    Live,
}

/// The column that was taken for a role.
#[derive(Clone, Debug, PartialEq)]
pub struct RoleColumn {
    pub role: Role,
    /// Two joined columns are `a+b`.
    pub column: String,
    /// `None` if nothing states one.
    pub unit: Option<Unit>,
}

pub struct Input {
    name: String,
    /// Known only for a regular file.
    size: Option<u64>,
    /// At the first record.
    reader: Bytes,
    pace: Pace,
    encoding: &'static Encoding,
    body: Body,
    plan: Plan,
    schema: Schema,
}

impl Input {
    /// Standard input and named pipes are live: this waits only for their first record.
    pub fn open(source: &Source, options: &ReadOptions) -> Result<Input, ReadError> {
        let Source::Path(path) = source else {
            return Input::of_reader("standard input", io::stdin(), Pace::Live, options);
        };
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| ReadError::io(&name, error))?;
        let metadata = file.metadata().map_err(|error| ReadError::io(&name, error))?;
        if metadata.is_dir() {
            return Err(ReadError::not_understood(
                &name,
                "it is a directory; name the files in it",
            ));
        }
        if !metadata.is_file() {
            return Input::of_reader(&name, file, Pace::Live, options);
        }
        let input = Input::new(&name, Box::new(file), Pace::Stored, Some(path), options)?;
        Ok(Input { size: Some(metadata.len()), ..input })
    }

    /// `name` is what messages call it.
    pub fn of_reader(
        name: &str,
        reader: impl Read + Send + 'static,
        pace: Pace,
        options: &ReadOptions,
    ) -> Result<Input, ReadError> {
        Input::new(name, Box::new(reader), pace, None, options)
    }

    fn new(
        name: &str,
        reader: Bytes,
        pace: Pace,
        path: Option<&Path>,
        options: &ReadOptions,
    ) -> Result<Input, ReadError> {
        let (mut reader, encoding) = open_text(name, reader)?;
        let (mut head, sample, mut plan) = take_sample(name, &mut reader, pace, options)?;
        let mut has_seen_all = sample.is_whole;
        if let Some(path) = path.filter(|_| plan.evidence.wants_more() && !has_seen_all) {
            look_for_date_order(name, path, sample.body, &mut plan)?;
            has_seen_all = true;
        }
        plan.settle_date_order(has_seen_all).map_err(|it| ReadError::not_understood(name, it))?;
        head.drain(..sample.body.offset.min(head.len()));
        // A terminal would wait for a second end of input.
        let reader = put_back(head, if sample.is_whole { Box::new(io::empty()) } else { reader });
        let schema = plan.schema();
        Ok(Input {
            name: name.into(),
            size: None,
            reader,
            pace,
            encoding,
            body: sample.body,
            plan,
            schema,
        })
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// In bytes, for a regular file.
    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// Whether opening its source again gives the same records.
    pub fn can_reopen(&self) -> bool {
        self.size.is_some()
    }

    /// Whether speeds may come, and neither a name nor a flag gives their unit. It is then m/s.
    pub fn speed_unit_is_assumed(&self) -> bool {
        match self.plan.get(Role::Speed) {
            Some(taken) => taken.unit.is_none(),
            None => self.schema.open && self.plan.said_units[Role::Speed as usize].is_none(),
        }
    }

    /// In the order of [`Role::ALL`].
    pub fn roles(&self) -> Vec<RoleColumn> {
        let taken = self.plan.taken.iter();
        taken
            .map(|it| RoleColumn {
                role: it.role,
                column: self.plan.name_of(&it.choice),
                unit: it.unit,
            })
            .collect()
    }

    /// Such as "CSV in UTF-8, separated by semicolons, with decimal commas".
    pub fn describe_format(&self) -> String {
        let encoding = self.encoding.name();
        let Some(dialect) = self.plan.dialect else { return format!("JSON Lines in {encoding}") };
        let separator = match dialect.separator {
            b';' => "semicolons",
            b'\t' => "tabs",
            b'|' => "bars",
            _ => "commas",
        };
        let decimals = if self.plan.has_decimal_comma { ", with decimal commas" } else { "" };
        format!("CSV in {encoding}, separated by {separator}{decimals}")
    }

    /// Such as "a time in epoch milliseconds".
    pub fn describe_time(&self) -> String {
        self.plan.time_format.describe()
    }

    /// Begins to read the columns that `layout` names. Those that the input lacks are missing.
    ///
    /// If one of them could be read in two ways, the first call for a chunk says so.
    pub fn start(self, layout: Arc<Layout>) -> (Chunker, Decoder) {
        let mut chunker =
            Chunker::new(&self.name, self.reader, self.pace, self.plan.dialect, self.body);
        chunker.bytes_per_letter = if self.encoding == UTF_8 { 1 } else { 2 };
        let (decoder, refusal) = Decoder::new(self.plan, layout);
        chunker.refusal = refusal;
        (chunker, decoder)
    }
}

/// Reads until a plan can be made, and gives back all that it read.
fn take_sample(
    name: &str,
    reader: &mut Bytes,
    pace: Pace,
    options: &ReadOptions,
) -> Result<(Vec<u8>, Sample, Plan), ReadError> {
    let failed = |error| ReadError::io(name, error);
    let mut head = Vec::new();
    loop {
        let before = head.len();
        let has_ended = match pace {
            Pace::Live => !read_some(reader, &mut head).map_err(failed)?,
            Pace::Stored => {
                let more = before.max(SAMPLE_SIZE);
                reader.take(more as u64).read_to_end(&mut head).map_err(failed)? < more
            }
        };
        let mut lines = head.split(|&byte| byte == b'\n');
        if head.len() >= LONGEST_RECORD
            && let Some(index) = lines.position(|line| line.len() >= LONGEST_RECORD)
        {
            return Err(ReadError::not_understood(name, too_long(index as u64 + 1)));
        }
        if !has_ended && !head[before..].contains(&b'\n') {
            continue;
        }
        let is_last_try = has_ended || head.len() >= LARGEST_SAMPLE;
        let ended = [&head[..], if has_ended { b"\n" } else { b"" }].concat();
        let (doubt, seen) = match Sample::of(&ended, has_ended, !is_last_try, options) {
            Ok(sample) if sample.seen() == 0 && !is_last_try => continue,
            Ok(sample) => match Plan::make(&sample, options) {
                Ok(plan) => return Ok((head, sample, plan)),
                Err(doubt) => (doubt, sample.seen()),
            },
            Err(doubt) => (doubt, memchr::memchr_iter(b'{', &head).count()),
        };
        if is_last_try || !doubt.may_pass || (pace == Pace::Live && seen >= PATIENCE) {
            return Err(ReadError::not_understood(name, doubt.message));
        }
    }
}

/// Reads the file's dates, apart from the main pass, until one shows whether the day comes first.
fn look_for_date_order(
    name: &str,
    path: &Path,
    body: Body,
    plan: &mut Plan,
) -> Result<(), ReadError> {
    let failed = |error| ReadError::io(name, error);
    let Some(column) = plan.get(Role::Time).or(plan.get(Role::End)).map(|it| it.choice.column)
    else {
        return Ok(());
    };
    let (mut reader, _) = open_text(name, Box::new(File::open(path).map_err(failed)?))?;
    io::copy(&mut (&mut reader).take(body.offset as u64), &mut io::sink()).map_err(failed)?;
    let mut chunker = Chunker::new(name, reader, Pace::Stored, plan.dialect, body);
    while plan.evidence.wants_more()
        && let Some(chunk) = chunker.next_chunk()?
    {
        let (text, _) = to_text(chunk.text);
        let records = match plan.dialect {
            Some(dialect) => dialect.split(text, chunk.first_line, &[column], plan.vectors),
            None => jsonl::split(
                text,
                chunk.first_line,
                &[Key::Path(plan.names[column].to_lowercase())],
            ),
        };
        for cell in records.columns[0].iter().map(|&cell| records.str(cell)) {
            plan.evidence.add(split_interval(cell).map_or(cell, |it| it.1));
        }
    }
    Ok(())
}
