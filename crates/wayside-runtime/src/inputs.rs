//! The inputs of one run, and the schema that they have together.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use wayside_io::{Chunker, Content, Decoder, Definitions, Input, ReadError, ReadOptions, Source};
use wayside_lang::program::Program;
use wayside_model::schema::{Layout, PlaceForm, Schema};
use wayside_model::suggest::printable;
use wayside_model::time::TimeForm;
use wayside_model::value::same_letters;

use crate::columns::{self, Chosen, Remarks};
use crate::warnings::first_and_others;
use crate::{Reading, RunError};

pub struct Inputs {
    pub(crate) names: Vec<String>,
    /// Those that hold events.
    pub(crate) sources: Vec<Source>,
    /// Pipes must stay open. Files are opened again in turn, so that there may be thousands.
    open: Mutex<Vec<Option<Input>>>,
    /// For those that several readers can share.
    #[cfg(feature = "cluster")]
    pub(crate) ranges: Vec<Option<wayside_io::Ranges>>,
    options: ReadOptions,
    definitions: Arc<Definitions>,
    schema: Schema,
    /// `None` if some input is a pipe.
    pub(crate) size: Option<u64>,
    pub(crate) speed_unit_is_assumed: bool,
    readings: Vec<Reading>,
    /// Each with the name of its input.
    oddities: Vec<String>,
    /// On disk, whatever they hold.
    files: Vec<PathBuf>,
    is_stream: bool,
    chosen: Vec<Chosen>,
    /// The names of those that were left out for having no records.
    empty: Vec<String>,
}

impl Inputs {
    pub fn open(sources: Vec<Source>, options: ReadOptions) -> Result<Inputs, RunError> {
        if sources.iter().filter(|source| matches!(source, Source::Stdin)).count() > 1 {
            return Err(RunError::NotUnderstood(
                "standard input (`-`) can be named only once".into(),
            ));
        }
        let sources =
            sources.into_iter().map(Source::files).collect::<Result<Vec<_>, _>>()?.concat();
        let files = sources.iter().filter_map(Source::file).map(PathBuf::from).collect();
        let (mut readings, mut oddities) = (Vec::new(), Vec::new());
        let (mut names, mut open) = (Vec::new(), Vec::new());
        let (mut schema, mut size, mut speed_unit_is_assumed) = (None::<Schema>, Some(0), false);
        let (mut of_events, mut definitions) = (Vec::new(), Definitions::default());
        let (mut definer, mut uses_definitions) = (None, false);
        #[cfg(feature = "cluster")]
        let mut ranges = Vec::new();
        let (mut chosen, mut empty) = (Vec::new(), Vec::new());
        // A header alone cannot show its form of time, so it stands in only if there is no more.
        let (mut sources, mut stand_in) = (sources.into_iter(), None);
        loop {
            let (source, input) = match sources.next() {
                Some(source) => match Content::open(&source, &options) {
                    Ok(Content::Events(input)) if !input.is_empty() => (source, *input),
                    Ok(Content::Events(input)) => {
                        empty.push(source.name());
                        stand_in.get_or_insert((source, *input));
                        continue;
                    }
                    Ok(Content::Definitions(more)) => {
                        definitions.merge(more, &source.name())?;
                        definer = Some(source);
                        continue;
                    }
                    Err(ReadError::Empty { input }) => {
                        empty.push(input);
                        continue;
                    }
                    Err(error) => return Err(error.into()),
                },
                None => match stand_in.take().filter(|_| schema.is_none()) {
                    Some(stand_in) => stand_in,
                    None => break,
                },
            };
            chosen.extend(Chosen::of(&input));
            Reading::add(&mut readings, &input);
            oddities.extend(
                input.remarks().iter().map(|it| format!("{}: {it}", printable(input.name()))),
            );
            #[cfg(feature = "cluster")]
            ranges.push(input.ranges(&source));
            of_events.push(source);
            uses_definitions |= input.uses_definitions();
            match &mut schema {
                None => schema = Some(input.schema().clone()),
                Some(schema) => widen(schema, input.schema()).map_err(|why| {
                    RunError::NotUnderstood(format!(
                        "{} {why}; run them separately",
                        printable(input.name())
                    ))
                })?,
            }
            size = size.zip(input.size()).map(|(so_far, more)| so_far + more);
            speed_unit_is_assumed |= input.speed_unit_is_assumed();
            names.push(input.name().to_string());
            open.push((open.is_empty() || !input.can_reopen()).then_some(input));
        }
        if let Some(input) = empty.first().filter(|_| schema.is_none()) {
            return Err(ReadError::Empty { input: input.clone() }.into());
        }
        empty.retain(|name| !names.contains(name));
        if let Some(definer) = definer.filter(|_| !uses_definitions) {
            return Err(Definitions::unused(&definer.name()).into());
        }
        let (sources, definitions) = (of_events, Arc::new(definitions));
        let schema = schema.ok_or_else(|| RunError::NotUnderstood("there is no input".into()))?;

        Ok(Inputs {
            is_stream: matches!(sources[..], [Source::Stdin]) && empty.is_empty(),
            names,
            sources,
            open: Mutex::new(open),
            #[cfg(feature = "cluster")]
            ranges,
            options,
            definitions,
            schema,
            size,
            speed_unit_is_assumed,
            readings,
            oddities,
            files,
            chosen,
            empty,
        })
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// Whether matches come as the events do. Any other input is as good as sorted first.
    pub fn is_stream(&self) -> bool {
        self.is_stream
    }

    /// The same, with standard input read to its end and sorted, as a file is.
    pub(crate) fn stored(self) -> Inputs {
        Inputs { is_stream: false, ..self }
    }

    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    pub(crate) fn readings(&self) -> &[Reading] {
        &self.readings
    }

    /// The column of each role that `program` reads, on one line. `None` if there was no choice.
    pub fn describe_columns(&self, program: &Program) -> Option<String> {
        columns::taken(&self.chosen, &program.layout())
    }

    /// What the user should know about `program` over these inputs, before it runs.
    pub fn remarks(&self, program: &Program) -> Remarks {
        let mut remarks = columns::remarks(&self.chosen, program);
        let (first, others) = first_and_others(self.empty.iter().collect());
        let skipped = |name: &String| format!("{} has no records, and is skipped", printable(name));
        remarks.warnings.extend(first.into_iter().map(skipped));
        let more = others.len();
        remarks.warnings.extend(
            (more > 0).then(|| format!("{more} other inputs have no records, and are skipped")),
        );
        let (first, others) = first_and_others(self.oddities.clone());
        remarks.warnings.extend(first);
        let more = others.len();
        remarks
            .warnings
            .extend((more > 0).then(|| format!("{more} more such warnings are not shown")));
        if program.names_timezone && self.readings.iter().any(|it| it.zone_is_assumed) {
            remarks.warnings.push(
                "the input's times name no zone, so they were read as UTC, whatever `set timezone` says\n  \
                 if they are local, give the zone with `--input-timezone`"
                    .into(),
            );
        }
        remarks
    }

    pub(crate) fn start(
        &self,
        index: usize,
        layout: &Arc<Layout>,
    ) -> Result<(Chunker, Decoder), RunError> {
        let open = self.open.lock().unwrap_or_else(PoisonError::into_inner)[index].take();
        let input = open.map_or_else(|| Input::open(&self.sources[index], &self.options), Ok)?;
        Ok(input.with_definitions(self.definitions.clone()).start(layout.clone()))
    }

    /// Fails as a run would if one of these columns could be read in two ways.
    pub fn check(self, layout: Layout) -> Result<(), RunError> {
        let layout = Arc::new(layout);
        for index in 0..self.sources.len() {
            self.start(index, &layout)?.0.next_chunk()?;
        }
        Ok(())
    }
}

pub(crate) fn time_words(form: TimeForm) -> &'static str {
    match form {
        TimeForm::Calendar => "dates",
        TimeForm::Clock => "times of day",
        TimeForm::Seconds => "plain seconds",
    }
}

pub(crate) fn place_words(form: PlaceForm) -> &'static str {
    match form {
        PlaceForm::Degrees => "longitude and latitude",
        PlaceForm::Metres => "x and y",
        PlaceForm::Cells => "cells",
        PlaceForm::Nowhere => "no location",
    }
}

fn widen(schema: &mut Schema, other: &Schema) -> Result<(), String> {
    let (time, place) = (time_words, place_words);
    if schema.time != other.time {
        return Err(format!(
            "has {}, but an earlier input has {}",
            time(other.time),
            time(schema.time)
        ));
    }
    match (schema.place, other.place) {
        (PlaceForm::Nowhere, form) => schema.place = form,
        (ours, theirs) if ours == theirs || theirs == PlaceForm::Nowhere => {}
        (ours, theirs) => {
            return Err(format!("has {}, but an earlier input has {}", place(theirs), place(ours)));
        }
    }
    schema.intervals |= other.intervals;
    schema.kinds |= other.kinds;
    schema.open |= other.open;
    schema.reports.iter_mut().zip(other.reports).for_each(|(ours, theirs)| *ours |= theirs);
    for column in &other.columns {
        if !schema.columns.iter().any(|it| same_letters(&it.name, &column.name)) {
            schema.columns.push(column.clone());
        }
    }
    Ok(())
}
