//! What inputs hold, as rules would see it: a rule that matches every event runs over them.

use std::collections::{BTreeMap, HashMap};

use wayside_io::{ReadCounts, Role};
use wayside_lang::NoFiles;
use wayside_model::Text;
use wayside_model::location::{Location, Point};
use wayside_model::matches::Match;
use wayside_model::schema::PlaceForm;
use wayside_model::time::{Duration, Stamp, Time, TimeForm};
use wayside_model::value::Value;

use crate::reading::Reading;
use crate::run::run_whatever_the_speeds;
use crate::{Inputs, MatchSink, Observer, RunError, Settings, Warning};

/// A column of kinds with more values than this holds something else.
const MOST_KINDS: usize = 1000;

#[derive(Debug)]
pub struct Inspection {
    pub readings: Vec<Reading>,
    pub time: TimeForm,
    pub place: PlaceForm,
    pub counts: ReadCounts,
    pub repeats: u64,
    pub jumps: u64,
    pub was_sorted: bool,
    pub events: u64,
    /// The events that have a location.
    pub located: u64,
    pub agents: u64,
    /// The events of each kind, the commonest first.
    pub kinds: Vec<(Text, u64)>,
    pub span: Option<Stamp>,
    /// The least and greatest `x` and `y`, or column and row. As in GeoJSON, the first longitude is
    /// the greater if the box crosses the antimeridian.
    pub corners: Option<(Point, Point)>,
    /// The median time from an event to its agent's next later one.
    pub interval: Option<Duration>,
    pub warnings: Vec<String>,
}

#[derive(Default)]
struct Tally {
    events: u64,
    located: u64,
    last_seen: HashMap<Text, Time>,
    /// How often each occurred. Long ones are rounded, so that they are few.
    intervals: BTreeMap<Duration, u64>,
    kinds: HashMap<Text, u64>,
    span: Option<Stamp>,
    /// The boxes around the points with a negative `x`, and around the others.
    halves: [Option<(Point, Point)>; 2],
}

fn hull(a: (Point, Point), b: (Point, Point)) -> (Point, Point) {
    let low = Point { x: a.0.x.min(b.0.x), y: a.0.y.min(b.0.y) };
    (low, Point { x: a.1.x.max(b.1.x), y: a.1.y.max(b.1.y) })
}

impl Tally {
    fn add_point(&mut self, point: Point) {
        let half = &mut self.halves[usize::from(point.x >= 0.0)];
        *half = Some(hull(half.unwrap_or((point, point)), (point, point)));
    }

    fn add(&mut self, event: &Match) {
        self.events += 1;
        self.located += u64::from(event.location != Location::Missing);
        self.span = Some(self.span.unwrap_or(event.stamp).hull(event.stamp));
        match &event.location {
            Location::Missing => {}
            Location::Point(point) => self.add_point(*point),
            Location::Cells(cells) => cells
                .iter()
                .for_each(|it| self.add_point(Point { x: it.column.into(), y: it.row.into() })),
        }
        if let Some(Value::Text(kind)) = event.values.first()
            && (self.kinds.len() < MOST_KINDS || self.kinds.contains_key(kind))
        {
            *self.kinds.entry(kind.clone()).or_default() += 1;
        }
        if let Some((_, id)) = event.subjects().next()
            && let Some(before) = self.last_seen.insert(id.clone(), event.at)
            && before < event.at
        {
            let millis = (event.at - before).0;
            let rounded = if millis > 10_000 { (millis + 500) / 1000 * 1000 } else { millis };
            *self.intervals.entry(Duration(rounded)).or_default() += 1;
        }
    }

    fn median_interval(&self) -> Option<Duration> {
        let (all, mut so_far) = (self.intervals.values().sum::<u64>(), 0);
        self.intervals.iter().find_map(|(&interval, count)| {
            so_far += count;
            (2 * so_far >= all).then_some(interval)
        })
    }

    fn corners(&self, place: PlaceForm) -> Option<(Point, Point)> {
        let (mut low, mut high) = self.halves.into_iter().flatten().reduce(hull)?;
        if let (PlaceForm::Degrees, [Some(west), Some(east)]) = (place, self.halves)
            && west.1.x + 360.0 - east.0.x < high.x - low.x
        {
            (low.x, high.x) = (east.0.x, west.1.x);
        }
        Some((low, high))
    }
}

impl MatchSink for Tally {
    fn write(&mut self, matches: &[&Match]) -> Result<(), RunError> {
        matches.iter().for_each(|event| self.add(event));
        Ok(())
    }

    fn restart(&mut self) -> Result<(), RunError> {
        *self = Tally::default();
        Ok(())
    }
}

/// It reads every role, so that all are checked, unless that would stop the run.
fn rule_for(inputs: &Inputs) -> String {
    let roles = || inputs.readings().iter().flat_map(|reading| &reading.roles);
    let is_clear = |role: &Role| {
        roles().any(|it| it.role == *role)
            && roles().all(|it| it.role != *role || it.doubt.is_none())
    };
    let read = [Role::Kind].into_iter().chain(Role::MEASURES).filter(is_clear);
    let values: Vec<String> = read.map(|role| format!("its_{role} = {role}")).collect();
    let emit = if values.is_empty() { "" } else { "emit" };
    format!("set max_gap = 24 h rule event each v when v() {emit} {}", values.join(", "))
}

pub fn inspect(
    inputs: Inputs,
    settings: &Settings,
    observer: &mut dyn Observer,
) -> Result<Inspection, RunError> {
    let program = wayside_lang::compile(&rule_for(&inputs), &NoFiles, Some(inputs.schema()))
        .map_err(|_| RunError::NotUnderstood("its columns cannot be inspected".into()))?;
    let (readings, mut tally) = (inputs.readings().to_vec(), Tally::default());
    let mut warnings = inputs.remarks(&program).warnings;
    warnings.extend(readings.iter().flat_map(|it| &it.roles).filter_map(|it| it.doubt.clone()));
    let summary =
        run_whatever_the_speeds(&program, inputs.stored(), settings, &mut tally, observer)?;
    warnings
        .extend(summary.stats.speed_doubt().map(|doubt| RunError::SpeedUnit(doubt).to_string()));
    warnings.extend(summary.warnings.into_iter().filter_map(|warning| match warning {
        Warning::Plain(text) => Some(text),
        Warning::Placed(_) => None,
    }));
    let (time, place) = (program.schema.time, program.schema.place);
    let mut kinds: Vec<_> = tally.kinds.drain().collect();
    kinds.sort_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
    Ok(Inspection {
        readings,
        time,
        place,
        counts: summary.counts,
        repeats: summary.stats.repeats,
        jumps: summary.stats.jumps,
        was_sorted: summary.was_sorted,
        events: tally.events,
        located: tally.located,
        agents: tally.last_seen.len() as u64,
        kinds,
        span: tally.span,
        corners: tally.corners(place),
        interval: tally.median_interval(),
        warnings,
    })
}
