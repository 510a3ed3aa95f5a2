//! Puts each trip's stop times in order, and fills in the times that a feed leaves out.

use wayside_geo::space::Space;
use wayside_model::location::Point;
use wayside_model::sheet::{Column, Sheet};
use wayside_model::suggest::quote;
use wayside_model::time_text::parse_clock;

use super::folder::{Parsed, STOP_TIMES, STOPS, numbers, required, rows_by_value, rows_for};

const DAY: u32 = 86_400;

/// In seconds from the start of the service day.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Times {
    pub arrival: u32,
    pub departure: u32,
}

/// A trip's stay at a stop.
#[derive(Clone, Copy)]
pub struct Call {
    pub row: u32,
    pub times: Option<Times>,
    /// The feed gives its times, and does not call them approximate.
    pub is_timepoint: bool,
}

pub fn seconds(text: &str) -> Option<u32> {
    u32::try_from(parse_clock(text)?.0 / 1000).ok()
}

fn time_columns(sheet: &Sheet) -> [Option<&Column>; 2] {
    ["arrival_time", "departure_time"].map(|name| sheet.column(name))
}

/// A log of arrivals may have the same columns, but has dates in them.
pub fn are_stop_times(sheet: &Sheet) -> bool {
    let mut times = time_columns(sheet).into_iter().flatten().flat_map(|column| &column.values);
    ["trip_id", "stop_id"].iter().all(|name| sheet.column(name).is_some())
        && times.any(|time| seconds(time.trim()).is_some())
}

pub struct StopTimes<'a> {
    pub trips: &'a Column,
    pub stops: &'a Column,
    sequence: Option<Parsed<'a, f64>>,
    arrivals: Parsed<'a, u32>,
    departures: Parsed<'a, u32>,
    is_exact: Option<Parsed<'a, f64>>,
    travelled: Parsed<'a, f64>,
    /// Of each value of `stops`, where it is known.
    points: Vec<Option<Point>>,
}

impl<'a> StopTimes<'a> {
    pub fn new(sheet: &'a Sheet, places: Option<&Sheet>) -> Result<StopTimes<'a>, String> {
        let [arrivals, departures] =
            time_columns(sheet).map(|it| Parsed::new(it, "a time such as 25:10:00", seconds));
        let stops = required(sheet, STOP_TIMES, "stop_id")?;
        let mut points = vec![None; stops.values.len()];
        if let Some(places) = places {
            let [lon, lat] = ["stop_lon", "stop_lat"].map(|name| {
                numbers(places.column(name)).map_err(|cause| format!("in {STOPS}, {cause}"))
            });
            let (lon, lat) = (lon?, lat?);
            let point = |row: usize| Some(Point { x: lon.at(row as u32)?, y: lat.at(row as u32)? });
            let rows = rows_for(stops, required(places, STOPS, "stop_id")?);
            points = rows.into_iter().map(|row| point(row?)).collect();
        }
        Ok(StopTimes {
            trips: required(sheet, STOP_TIMES, "trip_id")?,
            stops,
            sequence: sheet.column("stop_sequence").map(|it| numbers(Some(it))).transpose()?,
            arrivals: arrivals?,
            departures: departures?,
            // Where every time is marked as approximate, the column tells no stop from another.
            is_exact: Some(numbers(sheet.column("timepoint"))?).filter(|it| !it.is_all(0.0)),
            travelled: numbers(sheet.column("shape_dist_traveled"))?,
            points,
        })
    }

    /// The calls of each value of `trips`, in order.
    pub fn by_trip(&self) -> impl Iterator<Item = Result<Vec<Call>, String>> {
        rows_by_value(self.trips).into_iter().map(|rows| {
            let mut calls = self.in_order(rows)?;
            carry_past_midnight(&mut calls);
            self.doubt_repeated_times(&mut calls);
            self.interpolate(&mut calls);
            Ok(calls)
        })
    }

    /// Which value of `stops` it has.
    pub fn stop(&self, call: &Call) -> u32 {
        self.stops.picks[call.row as usize]
    }

    /// Where its stop is, if that is known.
    pub fn point(&self, call: &Call) -> Option<Point> {
        self.points[self.stop(call) as usize]
    }

    fn mark(&self, row: u32) -> Option<f64> {
        self.is_exact.as_ref()?.at(row)
    }

    /// Some feeds copy the time of a timed stop to the stops after it.
    fn doubt_repeated_times(&self, calls: &mut [Call]) {
        for index in 1..calls.len() {
            if calls[index].times == calls[index - 1].times && self.mark(calls[index].row).is_none()
            {
                calls[index].is_timepoint = false;
            }
        }
    }

    fn call(&self, row: u32) -> Call {
        let (arrival, departure) = (self.arrivals.at(row), self.departures.at(row));
        let times = arrival.or(departure).zip(departure.or(arrival));
        Call {
            row,
            times: times.map(|(arrival, departure)| Times { arrival, departure }),
            is_timepoint: times.is_some() && self.mark(row) != Some(0.0),
        }
    }

    fn in_order(&self, rows: Vec<u32>) -> Result<Vec<Call>, String> {
        let mut calls: Vec<Call> = rows.into_iter().map(|row| self.call(row)).collect();
        if let Some(sequence) = &self.sequence {
            if let Some(call) = calls.iter().find(|call| sequence.at(call.row).is_none()) {
                let trip = quote(self.trips.cell(call.row as usize));
                return Err(format!("a stop of the trip {trip} has no `stop_sequence`"));
            }
            let place = |call: &Call| sequence.at(call.row).unwrap_or_default();
            calls.sort_by(|a, b| place(a).total_cmp(&place(b)));
        } else if calls.iter().all(|call| call.times.is_some()) {
            let arrival = |call: &Call| call.times.map_or(0, |times| times.arrival);
            let (early, late) = (calls.iter().map(arrival).min(), calls.iter().map(arrival).max());
            // No trip is that long: this one runs through midnight, and its clock starts again.
            let wraps = late.zip(early).is_some_and(|(late, early)| late - early > DAY * 3 / 4);
            let is_next_day = |call: &Call| wraps && late < Some(DAY) && arrival(call) < DAY / 2;
            if !calls.is_sorted_by_key(arrival) {
                calls.sort_by_key(|call| (is_next_day(call), arrival(call)));
            }
        }
        Ok(calls)
    }

    /// Shares out the time between two timed calls by distance: along the shape if that is given,
    /// else from stop to stop, else evenly.
    fn interpolate(&self, calls: &mut [Call]) {
        let mut last_timed = None;
        for index in 0..calls.len() {
            let Some(Times { arrival: to, .. }) = calls[index].times else { continue };
            if let Some((first, from)) = last_timed.filter(|&(first, _)| index > first + 1) {
                let stretch = &mut calls[first..=index];
                let along_shape = |a: &Call, b: &Call| {
                    Some(self.travelled.at(b.row)? - self.travelled.at(a.row)?)
                };
                let straight = |a: &Call, b: &Call| {
                    Some(Space::Degrees.distance(self.point(a)?, self.point(b)?))
                };
                let shares = shares(stretch, along_shape)
                    .or_else(|| shares(stretch, straight))
                    .or_else(|| shares(stretch, |_, _| Some(1.0)));
                for (call, share) in
                    stretch[1..index - first].iter_mut().zip(shares.unwrap_or_default())
                {
                    let time = f64::from(from) + share * (f64::from(to) - f64::from(from));
                    let time = time.round() as u32;
                    call.times = Some(Times { arrival: time, departure: time });
                }
            }
            last_timed = calls[index].times.map(|times| (index, times.departure));
        }
    }
}

/// How much of the whole way lies before each call after the first, if all its legs have a length.
fn shares(calls: &[Call], length: impl Fn(&Call, &Call) -> Option<f64>) -> Option<Vec<f64>> {
    let mut total = 0.0;
    let so_far = calls.windows(2).map(|leg| {
        total += length(&leg[0], &leg[1]).filter(|length| *length >= 0.0)?;
        Some(total)
    });
    let so_far: Vec<f64> = so_far.collect::<Option<_>>()?;
    (total > 0.0 && total.is_finite()).then(|| so_far.iter().map(|it| it / total).collect())
}

/// Some feeds write 0:05 after 23:55, where GTFS asks for 24:05.
fn carry_past_midnight(calls: &mut [Call]) {
    let mut latest = 0;
    for times in calls.iter_mut().filter_map(|call| call.times.as_mut()) {
        for time in [&mut times.arrival, &mut times.departure] {
            if *time + DAY / 2 < latest {
                *time += DAY;
            }
            latest = *time;
        }
    }
}

pub fn goes_back(calls: &[Call]) -> bool {
    !calls
        .iter()
        .filter_map(|call| call.times)
        .flat_map(|it| [it.arrival, it.departure])
        .is_sorted()
}
