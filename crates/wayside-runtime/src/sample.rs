//! The first events of some inputs, in memory, to measure rules with.

use std::fmt::Write;
use std::sync::Arc;
use std::time::Instant;

use wayside_engine::{Ensemble, Epoch, Options, Plan};
use wayside_io::{ReadOptions, Role};
use wayside_lang::net::Net;
use wayside_lang::program::Program;
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::location::Location;
use wayside_model::schema::{Layout, PlaceForm};
use wayside_model::time::{Duration, Time, TimeForm};
use wayside_model::time_text::time_to_string;

use crate::feed::{Feed, InTurn, Piece};
use crate::live::Form;
use crate::{Inputs, RunError, Sequencer};

const MOST_EVENTS: usize = 500_000;
const BATCH_ROWS: usize = 8192;

pub struct Sample {
    pub form: Form,
    layout: Arc<Layout>,
    /// In the order of their ends, and never empty.
    events: Vec<Event>,
}

impl Sample {
    /// With the columns that `program` reads, and all the others that a server would keep.
    pub fn read(inputs: Inputs, program: &Program) -> Result<Sample, RunError> {
        let (mut inputs, schema) = (inputs.stored(), &program.schema);
        let mut layout = Layout { kinds: schema.kinds, ..program.layout() };
        for reading in inputs.readings() {
            let is_clear =
                |role| reading.roles.iter().any(|it| it.role == role && it.doubt.is_none());
            layout
                .measures
                .iter_mut()
                .zip(Role::MEASURES)
                .for_each(|(it, role)| *it |= is_clear(role));
            layout.fields.extend(reading.fields.iter().map(|name| name.to_lowercase()));
        }
        layout.fields.sort();
        layout.fields.dedup();
        let (layout, mut events) = (Arc::new(layout), Vec::new());
        let mut feed = InTurn::new(&mut inputs, layout.clone(), None);
        while events.len() < MOST_EVENTS
            && let Piece::Read { decoded, .. } = feed.pull()?.decode()
        {
            events.extend((0..decoded.batch.len()).map(|row| decoded.batch.event(row)));
        }
        events.truncate(MOST_EVENTS);
        events.sort_by_key(|event| event.stamp.end);
        if events.is_empty() {
            return Err(RunError::NotUnderstood("the sample has no event that can be read".into()));
        }
        let form = Form { time: schema.time, place: schema.place, intervals: schema.intervals };
        Ok(Sample { form, layout, events })
    }

    pub fn events(&self) -> usize {
        self.events.len()
    }

    /// The median time from an event to its agent's next later one.
    pub fn interval(&self) -> Option<Duration> {
        let mut last = std::collections::HashMap::new();
        let steps = self
            .events
            .iter()
            .filter_map(|it| Some(it.stamp.end - last.insert(&it.id, it.stamp.end)?));
        let mut steps = Vec::from_iter(steps.filter(|step| *step > Duration::ZERO));
        steps.sort_unstable();
        steps.get(steps.len() / 2).copied()
    }

    fn roles(&self) -> Vec<Role> {
        let mut roles = vec![Role::Id];
        roles.extend(if self.form.intervals {
            &[Role::Start, Role::End][..]
        } else {
            &[Role::Time]
        });
        roles.extend(match self.form.place {
            PlaceForm::Degrees => &[Role::Lon, Role::Lat][..],
            PlaceForm::Metres => &[Role::X, Role::Y],
            PlaceForm::Cells => &[Role::Cells],
            PlaceForm::Nowhere => &[],
        });
        roles.extend(self.layout.kinds.then_some(Role::Kind));
        roles.extend(
            Role::MEASURES.into_iter().zip(self.layout.measures).filter(|it| it.1).map(|it| it.0),
        );
        roles
    }

    /// How to read its bodies. A server finds the roles by their names, unless a field might be
    /// taken for one.
    pub fn options(&self) -> ReadOptions {
        if self.layout.fields.is_empty() {
            return ReadOptions::default();
        }
        let columns = self
            .roles()
            .into_iter()
            .zip(1..)
            .map(|(role, number): (_, u32)| (role, number.to_string()));
        ReadOptions { columns: columns.collect(), ..ReadOptions::default() }
    }

    /// As CSV, with so many events in each. It is played again and again, each time later.
    pub fn bodies(&self, size: usize) -> impl Iterator<Item = Vec<u8>> {
        let (first, last) =
            (self.events[0].stamp.start, self.events[self.events.len() - 1].stamp.end);
        let period = (last - first) + self.interval().unwrap_or(Duration::SECOND);
        // Later times would be read as another form, or not at all.
        let horizon = match self.form.time {
            TimeForm::Calendar => last + Duration(36_500 * Duration::DAY.0),
            TimeForm::Clock => Time(0) + Duration(2 * Duration::DAY.0),
            TimeForm::Seconds => Time(0) + Duration(1000 * Duration::DAY.0),
        };
        let shifts = std::iter::successors(Some(Duration::ZERO), move |it| {
            Some(*it + period).filter(|it| last + *it < horizon)
        });
        let mut events =
            shifts.flat_map(|shift| self.events.iter().map(move |event| (event, shift))).peekable();
        let (roles, prefix) =
            (self.roles(), if self.layout.fields.is_empty() { "" } else { "its " });
        let names = roles
            .iter()
            .map(|role| format!("{prefix}{role}"))
            .chain(self.layout.fields.iter().map(|it| cell(it)));
        let header = Vec::from_iter(names).join(",");
        std::iter::from_fn(move || {
            events.peek()?;
            let mut body = header.clone();
            events
                .by_ref()
                .take(size)
                .for_each(|(event, shift)| self.write(event, shift, &roles, &mut body));
            Some((body + "\n").into_bytes())
        })
    }

    fn write(&self, event: &Event, shift: Duration, roles: &[Role], body: &mut String) {
        let number = |it: Option<f64>| it.map_or(String::new(), |it| it.to_string());
        let of_role = |role: &Role| match (role, &event.location) {
            (Role::Id, _) => cell(&event.id),
            (Role::Kind, _) => cell(&event.kind),
            (Role::Start, _) => time_to_string(event.stamp.start + shift, self.form.time),
            (Role::Time | Role::End, _) => time_to_string(event.stamp.end + shift, self.form.time),
            (Role::Lon | Role::X, place) => number(place.point().map(|it| it.x)),
            (Role::Lat | Role::Y, place) => number(place.point().map(|it| it.y)),
            (Role::Cells, Location::Cells(cells)) => cell(
                &Vec::from_iter(cells.iter().map(|it| format!("({},{})", it.row, it.column)))
                    .join(" "),
            ),
            _ => number(
                Role::MEASURES.iter().position(|it| it == role).and_then(|it| event.measures[it]),
            ),
        };
        let cells = roles.iter().map(of_role).chain(event.fields.iter().map(|it| cell(&it.1)));
        let _ = write!(body, "\n{}", Vec::from_iter(cells).join(","));
    }

    /// For [`Sample::time`].
    pub fn epochs(&self) -> Vec<Epoch> {
        let (mut sequencer, mut epochs) = (Sequencer::new(Duration::ZERO), Vec::new());
        for events in self.events.chunks(BATCH_ROWS) {
            let mut batch = Batch::new(self.layout.clone());
            events.iter().for_each(|event| batch.push_event(event));
            sequencer.advance_to(events[events.len() - 1].stamp.end);
            sequencer.add(batch, &[]);
            epochs.extend(sequencer.release());
        }
        epochs.extend(sequencer.finish());
        epochs
    }

    /// The seconds that the net alone takes over its epochs, and the matches of its last `own` rules.
    pub fn time(&self, program: &Program, own: usize, epochs: &[Epoch]) -> (f64, usize) {
        let first_own = (program.rules.len() - own) as u32;
        let plan = Plan::shared(
            Net::of(program),
            (*self.layout).clone(),
            program.forget,
            Options::default(),
        );
        let once = || {
            let (mut shards, began) = (Ensemble::new(plan.clone(), 1), Instant::now());
            let matches = epochs
                .iter()
                .map(|epoch| shards.run(epoch).iter().filter(|it| it.rule >= first_own).count())
                .sum();
            (began.elapsed().as_secs_f64(), matches)
        };
        // The first run builds the indexes of zones.
        let ((first, _), (second, matches)) = (once(), once());
        (first.min(second), matches)
    }
}

fn cell(text: &str) -> String {
    match text.contains([',', '"', '\n', '\r']) {
        true => format!("\"{}\"", text.replace('"', "\"\"")),
        false => text.into(),
    }
}
