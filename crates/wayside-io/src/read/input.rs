//! Opens a file or stream of events, and settles from its first records how to read it.

use std::io::Read;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use wayside_model::schema::{Layout, Measure, Schema};
use wayside_model::unit::Unit;

use super::chunker::{Chunker, Supply};
use super::cutter::{Body, USUAL_SIZE};
use super::decoder::Decoder;
use super::definitions::Definitions;
use super::encoding::to_text;
use super::json::Shape;
use super::jsonl::{self, Key};
use super::meter::Meter;
use super::options::{ReadOptions, Role};
use super::plan::Plan;
use super::ranges::Ranges;
use super::recognise::{Found, Opened, Plain, Saved, recognise};
use super::source::Source;
use super::times::split_interval;
use crate::ReadError;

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
    /// Why a run that reads it would stop.
    pub doubt: Option<String>,
}

/// What a source turned out to hold.
pub enum Content {
    Events(Box<Input>),
    Definitions(Definitions),
}

pub struct Input {
    name: String,
    /// Known only for a regular file.
    size: Option<u64>,
    format: String,

    meter: Meter,
    is_empty: bool,
    /// At the first record.
    supply: Supply,
    plan: Plan,
    schema: Schema,
    definitions: Arc<Definitions>,
    /// Where the records begin, if nothing is done to its bytes before they are cut.
    plain_body: Option<Body>,
}

impl Content {
    /// Standard input and named pipes are live: this waits only for their first records.
    pub fn open(source: &Source, options: &ReadOptions) -> Result<Content, ReadError> {
        let (input, size) = Opened::of(source)?;
        let mut content = Content::new(input, size.and(Some(source)), options)?;
        if let Content::Events(input) = &mut content {
            input.size = size;
        }
        Ok(content)
    }

    /// `source` is given if it can be opened again.
    fn new(
        input: Opened,
        source: Option<&Source>,
        options: &ReadOptions,
    ) -> Result<Content, ReadError> {
        let name = input.name.clone();
        let refuse = |message: String| ReadError::not_understood(&name, message);
        let (mut is_empty, mut plain_body) = (false, None);
        let (found, saved) = recognise(input, source.and_then(Source::file), options)?;
        let (mut format, supply, mut plan) = match found {
            Found::Definitions(definitions) => return Ok(Content::Definitions(definitions)),
            Found::Translated(translator, outline) => {
                let format = outline.format.into();
                let plan = Plan::of_outline(outline, options).map_err(refuse)?;
                (format, Supply::Translated(translator), plan)
            }
            Found::Plain(plain) => {
                let Plain { cutter, sample, mut plan } = *plain;
                is_empty = sample.is_whole && sample.seen() == 0;
                let is_as_saved = saved.packings.is_empty()
                    && saved.encoding == Some(UTF_8)
                    && saved.form.is_none_or(|form| form == Shape::Lines.name());
                plain_body = is_as_saved.then_some(sample.body);
                let mut has_seen_all = sample.is_whole;
                if let Some(source) = source.filter(|_| plan.evidence.wants_more() && !has_seen_all)
                {
                    look_for_date_order(source, options, &mut plan)?;
                    has_seen_all = true;
                }
                plan.settle_date_order(has_seen_all).map_err(refuse)?;
                (describe_table(&plan, &saved), Supply::Text(cutter), plan)
            }
        };
        format.extend(saved.packings.iter().map(|it| format!(", packed with {}", it.name())));
        let is_guess =
            |it: &&'static Encoding| options.encoding.is_none() && it.output_encoding() != UTF_8;
        plan.remarks.extend(saved.encoding.filter(is_guess).map(|it| {
format!("text that is not UTF-8 looks like {}, and is read as that\n  if that is wrong, name the encoding with `--encoding`", it.name())
}));
        Ok(Content::Events(Box::new(Input {
            name,
            size: None,
            format,

            meter: saved.meter,
            is_empty,
            supply,
            schema: plan.schema(),
            plan,
            definitions: Arc::default(),
            plain_body,
        })))
    }

    fn events(self, name: &str) -> Result<Input, ReadError> {
        match self {
            Content::Events(input) => Ok(*input),
            Content::Definitions(_) => Err(Definitions::unused(name)),
        }
    }
}

impl Input {
    /// As [`Content::open`], for a source that must hold events.
    pub fn open(source: &Source, options: &ReadOptions) -> Result<Input, ReadError> {
        Content::open(source, options)?.events(&source.name())
    }

    /// `name` is what messages call it.
    pub fn of_reader(
        name: &str,
        reader: impl Read + Send + 'static,
        pace: Pace,
        options: &ReadOptions,
    ) -> Result<Input, ReadError> {
        Content::new(Opened { name: name.into(), reader: Box::new(reader), pace }, None, options)?
            .events(name)
    }

    /// Gives it what the run's other inputs define.
    pub fn with_definitions(self, definitions: Arc<Definitions>) -> Input {
        Input { definitions, ..self }
    }

    pub fn uses_definitions(&self) -> bool {
        matches!(&self.supply, Supply::Translated(translator) if translator.uses_definitions())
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

    /// If it can be read from anywhere. `source` is what it was opened from.
    pub fn ranges(&self, source: &Source) -> Option<Ranges> {
        let Source::Path(path) = source else { return None };
        Ranges::of(path, self.plan.dialect(), self.plain_body.filter(|_| self.can_reopen())?)
    }

    /// Whether opening its source again gives the same records.
    pub fn can_reopen(&self) -> bool {
        self.size.is_some()
    }

    /// Whether speeds may come, and neither a name nor a flag gives their unit. It is then m/s.
    pub fn speed_unit_is_assumed(&self) -> bool {
        match self.plan.get(Role::Speed) {
            _ if self.has_fixed_roles() => false,
            Some(taken) => taken.unit.is_none(),
            None => {
                self.schema.reports[Measure::Speed as usize]
                    && self.plan.said_units[Role::Speed as usize].is_none()
            }
        }
    }

    /// What it was taken to mean, where that may be wrong.
    pub fn remarks(&self) -> &[String] {
        &self.plan.remarks
    }

    /// Whether it has a header and nothing else.
    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    /// Whether its format fixes its roles, so that no column was chosen.
    pub fn has_fixed_roles(&self) -> bool {
        matches!(self.supply, Supply::Translated(_))
    }

    /// Whether a flag leaves `role` without a column.
    pub fn is_unset(&self, role: Role) -> bool {
        self.plan.unset.contains(&role)
    }

    /// Whether its first dates give no offset, and no flag gives their zone. It is then UTC.
    pub fn has_times_without_zone(&self) -> bool {
        self.plan.zone_is_assumed
    }

    /// In the order of [`Role::ALL`].
    pub fn roles(&self) -> Vec<RoleColumn> {
        let taken = self.plan.taken.iter();
        taken
            .map(|it| RoleColumn {
                role: it.role,
                column: self.plan.name_of(&it.choice),
                unit: it.unit,
                doubt: it.choice.doubt.clone(),
            })
            .collect()
    }

    /// Such as "CSV in UTF-8, separated by semicolons, with decimal commas".
    pub fn describe_format(&self) -> String {
        self.format.clone()
    }

    /// Such as "a time in epoch milliseconds".
    pub fn describe_time(&self) -> String {
        self.plan.time_format.describe()
    }

    /// Begins to read the columns that `layout` names. Those that the input lacks are missing.
    ///
    /// If one of them could be read in two ways, the first call for a chunk says so.
    pub fn start(self, layout: Arc<Layout>) -> (Chunker, Decoder) {
        let (decoder, refusal) = Decoder::new(self.plan, layout);
        let mut supply = self.supply;
        if let Supply::Translated(translator) = &mut supply {
            translator.begin(&decoder.wanted(), self.definitions);
        }
        (Chunker::new(self.name, supply, self.meter, refusal), decoder)
    }
}

impl Opened {
    fn of(source: &Source) -> Result<(Opened, Option<u64>), ReadError> {
        let (reader, size) = source.open()?;
        let pace = if size.is_some() { Pace::Stored } else { Pace::Live };
        Ok((Opened { name: source.name(), reader, pace }, size))
    }
}

fn describe_table(plan: &Plan, saved: &Saved) -> String {
    let form = saved.form.unwrap_or("JSON Lines");
    let Some(encoding) = saved.encoding.map(Encoding::name) else { return form.into() };
    let Some(dialect) = plan.dialect() else { return format!("{form} in {encoding}") };
    let separator = match dialect.separator {
        b';' => "semicolons",
        b'\t' => "tabs",
        b'|' => "bars",
        _ => "commas",
    };
    let decimals = if plan.has_decimal_comma { ", with decimal commas" } else { "" };
    format!("CSV in {encoding}, separated by {separator}{decimals}")
}

/// Reads the file's dates, apart from the main pass, until one shows whether the day comes first.
fn look_for_date_order(
    source: &Source,
    options: &ReadOptions,
    plan: &mut Plan,
) -> Result<(), ReadError> {
    let Some(column) = plan.get(Role::Time).or(plan.get(Role::End)).map(|it| it.choice.column)
    else {
        return Ok(());
    };
    let (found, _) = recognise(Opened::of(source)?.0, source.file(), options)?;
    let Found::Plain(mut plain) = found else { return Ok(()) };
    while plan.evidence.wants_more()
        && let Some(chunk) = plain.cutter.next_cut(USUAL_SIZE)?
    {
        let records = match plan.dialect() {
            Some(dialect) => dialect.split(chunk, &[column], plan.vectors).0,
            None => jsonl::split(
                to_text(chunk.text).0,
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
