//! The columns that stop times and trips gain. `docs/transit.md` lists them for users.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::HashMap;
use wayside_model::Text;
use wayside_model::sheet::{Column, Sheet};

use super::calls::{Call, StopTimes, Times, goes_back};
use super::folder::{
    Folder, STOP_TIMES, STOPS, TRIPS, beside, counted, join, numbers, required, rows_for,
};

const FREQUENCIES: &str = "frequencies.txt";

/// The shortest headway in seconds of each trip that runs on one.
type Headways = HashMap<Text, f64>;

/// Where a call comes in its trip. Trips repeat a few patterns, so there are few of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    call: usize,
    visit: u32,
    previous_stop: Option<u32>,
    next_stop: Option<u32>,
    is_timepoint: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Due {
    Unknown,
    OnTheClock(Times),
    /// The times of a trip that runs on a headway say only how long it takes.
    AfterStart(Times),
}

impl Due {
    fn of(call: &Call, calls: &[Call], has_headway: bool) -> Due {
        match (call.times, calls[0].times) {
            (Some(times), _) if !has_headway => Due::OnTheClock(times),
            (Some(times), Some(start)) => Due::AfterStart(Times {
                arrival: times.arrival.saturating_sub(start.departure),
                departure: times.departure.saturating_sub(start.departure),
            }),
            _ => Due::Unknown,
        }
    }

    fn clock(self, which: fn(Times) -> u32) -> Text {
        let Due::OnTheClock(times) = self else { return Text::default() };
        let time = which(times);
        format!("{:02}:{:02}:{:02}", time / 3600, time / 60 % 60, time % 60).into()
    }

    fn offset(self, which: fn(Times) -> u32) -> Text {
        if let Due::AfterStart(times) = self { text(which(times)) } else { Text::default() }
    }
}

fn text(value: impl ToString) -> Text {
    value.to_string().into()
}

/// A value for each row, from which several columns are made.
struct Facts<T> {
    positions: HashMap<T, u32>,
    values: Vec<T>,
    picks: Vec<u32>,
}

impl<T: Copy + Eq + Hash> Facts<T> {
    fn new(height: usize) -> Facts<T> {
        Facts { positions: HashMap::default(), values: Vec::new(), picks: vec![0; height] }
    }

    fn set(&mut self, row: u32, value: T) {
        self.picks[row as usize] = *self.positions.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        });
    }

    fn columns(self, spellings: &[(&str, &dyn Fn(T) -> Text)]) -> Vec<Column> {
        let picks = Arc::new(self.picks);
        let column = |(name, spell): &(&str, &dyn Fn(T) -> Text)| Column {
            name: name.to_string(),
            values: self.values.iter().copied().map(spell).collect(),
            picks: picks.clone(),
        };
        spellings.iter().map(column).collect()
    }
}

pub fn of_feed(mut times: Sheet, feed: &Folder) -> Result<Sheet, String> {
    let stops = feed.read(STOPS)?;
    derive(&mut times, stops.as_ref(), &headways(feed)?)?;
    if let Some(mut trips) = feed.trips()? {
        join(&mut times, "trip_id", &trips, TRIPS, |_| true)?;
        times.warnings.append(&mut trips.warnings);
    }
    if let Some(stops) = stops {
        let is_wanted = |name: &str| {
            ["stop_name", "parent_station"].iter().any(|it| it.eq_ignore_ascii_case(name))
        };
        join(&mut times, "stop_id", &stops, STOPS, is_wanted)?;
    }
    ensure_route(&mut times);
    Ok(Sheet { timezone: feed.timezone()?, ..times })
}

/// It never said that it is GTFS, so a fault leaves it a plain table.
pub fn of_lone_file(mut times: Sheet) -> Sheet {
    match derive(&mut times, None, &Headways::default()) {
        Ok(()) => ensure_route(&mut times),
        Err(cause) => {
            times.warnings.push(format!("{cause}; so it is a plain table, and not a timetable"))
        }
    }
    times
}

/// So that a rule can ask any timetable for the route.
fn ensure_route(times: &mut Sheet) {
    if let (None, Some(trips)) = (times.column("route_id"), times.column("trip_id")) {
        times.columns.push(beside(trips, "route_id", vec![Text::default(); trips.values.len()]));
    }
}

fn headways(feed: &Folder) -> Result<Headways, String> {
    let mut headways = Headways::default();
    let Some(periods) = feed.read(FREQUENCIES)? else { return Ok(headways) };
    let trips = required(&periods, FREQUENCIES, "trip_id")?;
    let seconds = numbers(Some(required(&periods, FREQUENCIES, "headway_secs")?))?;
    for row in 0..periods.height() {
        let headway = seconds.at(row as u32);
        let headway = headway.ok_or(format!("a row of {FREQUENCIES} has no `headway_secs`"))?;
        let shortest = headways.entry(trips.cell(row).clone()).or_insert(headway);
        *shortest = shortest.min(headway);
    }
    Ok(headways)
}

fn derive(sheet: &mut Sheet, stops: Option<&Sheet>, headways: &Headways) -> Result<(), String> {
    let times = StopTimes::new(sheet, stops)?;
    let (mut places, mut dues) = (Facts::new(sheet.height()), Facts::new(sheet.height()));
    let (mut lengths, mut backward, mut untimed) = (Vec::new(), Vec::new(), Vec::new());
    let mut visits = vec![0; times.stops.values.len()];
    for (trip, calls) in times.trips.values.iter().zip(times.by_trip()) {
        let (calls, has_headway) = (calls?, headways.contains_key(trip));
        let stop_at = |index: usize| calls.get(index).map(|call| times.stop(call));
        for (index, call) in calls.iter().enumerate() {
            let visit = &mut visits[times.stop(call) as usize];
            *visit += 1;
            let place = Place {
                call: index + 1,
                visit: *visit,
                previous_stop: index.checked_sub(1).and_then(stop_at),
                next_stop: stop_at(index + 1),
                is_timepoint: call.is_timepoint,
            };
            places.set(call.row, place);
            dues.set(call.row, Due::of(call, &calls, has_headway));
        }
        calls.iter().for_each(|call| visits[times.stop(call) as usize] = 0);
        lengths.push(text(calls.len()));
        backward.extend(goes_back(&calls).then_some(trip));
        untimed.extend(calls.iter().any(|call| call.times.is_none()).then_some(trip));
    }

    let stop = |it: Option<u32>| it.map(|it| times.stops.values[it as usize].clone());
    let mut columns = places.columns(&[
        ("call", &|it| text(it.call)),
        ("visit", &|it| text(it.visit)),
        ("previous_stop", &|it| stop(it.previous_stop).unwrap_or_default()),
        ("next_stop", &|it| stop(it.next_stop).unwrap_or_default()),
        ("is_first", &|it| text(it.previous_stop.is_none())),
        ("is_last", &|it| text(it.next_stop.is_none())),
        ("is_timepoint", &|it| text(it.is_timepoint)),
    ]);
    columns.extend(dues.columns(&[
        ("arrival", &|due| due.clock(|it| it.arrival)),
        ("departure", &|due| due.clock(|it| it.departure)),
        ("arrival_offset", &|due| due.offset(|it| it.arrival)),
        ("departure_offset", &|due| due.offset(|it| it.departure)),
    ]));
    columns.push(beside(times.trips, "calls", lengths));
    columns.push(headway_column(times.trips, headways));
    let warnings = [
        counted("the times of a trip go backwards", backward),
        counted("a trip has no time at its first or last stop, so that some stay empty", untimed),
    ];
    sheet.warnings.extend(warnings.into_iter().flatten());
    add(sheet, columns);
    Ok(())
}

fn headway_column(trips: &Column, headways: &Headways) -> Column {
    let headway = |trip| headways.get(trip).map(text).unwrap_or_default();
    beside(trips, "headway", trips.values.iter().map(headway))
}

fn add(sheet: &mut Sheet, columns: Vec<Column>) {
    sheet.is_derived = true;
    for column in columns {
        match sheet.column(&column.name) {
            None => sheet.columns.push(column),
            Some(_) => sheet.warnings.push(format!(
                "the column `{}` hides the one of that name that is derived for the ready rules",
                column.name
            )),
        }
    }
}

/// Each trip with its route, and where and when it begins and ends.
pub fn trips(trips: Sheet, feed: &Folder) -> Result<Sheet, String> {
    let (mut trips, headways) = (feed.with_routes(trips)?, headways(feed)?);
    let Some(sheet) = feed.read(STOP_TIMES)? else { return Ok(trips) };
    let blame = |cause| format!("in {STOP_TIMES}, {cause}");
    let stops = feed.read(STOPS)?;
    let times = StopTimes::new(&sheet, stops.as_ref()).map_err(blame)?;
    let mut ends = Vec::new();
    for (trip, calls) in times.trips.values.iter().zip(times.by_trip()) {
        let calls = calls.map_err(blame)?;
        let (first, last) = (&calls[0], &calls[calls.len() - 1]);
        let due = |call| Due::of(call, &calls, headways.contains_key(trip));
        let stop = |call: &Call| times.stops.cell(call.row as usize).clone();
        let (leaves, arrives) =
            (due(first).clock(|it| it.departure), due(last).clock(|it| it.arrival));
        let [lon, lat] = times.point(last).map(|it| [it.x, it.y].map(text)).unwrap_or_default();
        ends.push([stop(first), stop(last), leaves, arrives, lon, lat]);
    }
    let ids = required(&trips, TRIPS, "trip_id")?;
    let rows = rows_for(ids, times.trips);
    let column = |(index, name): (usize, &str)| {
        let cell = |row: usize| ends[times.trips.picks[row] as usize][index].clone();
        beside(ids, name, rows.iter().map(|row| row.map(cell).unwrap_or_default()))
    };
    let names =
        ["first_stop", "last_stop", "departure", "arrival", "last_stop_lon", "last_stop_lat"];
    let mut columns: Vec<Column> = names.into_iter().enumerate().map(column).collect();
    columns.push(headway_column(ids, &headways));
    add(&mut trips, columns);
    Ok(Sheet { timezone: feed.timezone()?, ..trips })
}
