//! The events that made a match: those of its agents, from just before its start to its `at`.
//!
//! They are looked up in the log when somebody asks, so a match costs nothing more when it is made.
//! A segment that is too old to keep is thinned to such events, and those last as long as matches.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::ops::RangeInclusive;
use std::path::Path;

use wayside_lang::net::History;
use wayside_model::event::Event;
use wayside_model::time::{Duration, Time};

use super::annex;
use super::durable::{failed, is_older, make_folder};
use super::entry::{Entry, Events};
use super::kept::{Kept, thinned_in};
use super::log::folder_in;
use super::segment::{self, path_of};
use crate::RunError;

/// Before this, each agent has only its latest event, and only if that is within `PREVIOUS`.
const LEAD: Duration = Duration(5_000);
const PREVIOUS: Duration = History::usual().max_gap;
/// Of a longer match, there are the first and the last half of each.
const MOST_EVENTS: usize = 2000;
const MOST_SEGMENTS: usize = 64;
/// The matches of so many segments are asked for at once.
const THINNED_AT_ONCE: usize = 256;

/// When a match happened, and to whom.
pub struct Occasion {
    pub agents: Vec<String>,
    pub start: Time,
    pub at: Time,
}

/// Gives those of a stream's stored matches that overlap a time.
pub type Occasions<'a> = &'a dyn Fn(RangeInclusive<Time>) -> Result<Vec<Occasion>, RunError>;

#[derive(Debug, Default)]
pub struct Evidence {
    /// In order, as they were sent.
    pub events: Vec<Event>,
    /// How many were found but left out of the middle.
    pub left_out: u64,
    /// The middle of the log was not even searched.
    pub has_gap: bool,
}

#[derive(Clone, Copy)]
pub struct Keep {
    pub events: Duration,
    pub matches: Duration,
}

/// A row of one of a segment's deliveries.
#[derive(Clone, Copy)]
struct Spot {
    end: Time,
    delivery: usize,
    row: usize,
}

/// By agent, in order.
struct Tracks<'a>(HashMap<&'a str, Vec<Spot>>);

impl<'a> Tracks<'a> {
    fn new(segment: &[Events], occasions: impl Iterator<Item = &'a Occasion>) -> Tracks<'a> {
        let agents = occasions.flat_map(|it| &it.agents);
        let mut tracks: HashMap<&str, Vec<Spot>> =
            agents.map(|it| (it.as_str(), Vec::new())).collect();
        for (delivery, Events { rows, on_time, .. }) in segment.iter().enumerate() {
            for row in on_time.clone() {
                if let Some(track) = tracks.get_mut(rows.id(row)) {
                    track.push(Spot { end: rows.ends[row], delivery, row });
                }
            }
        }
        tracks.values_mut().for_each(|track| track.sort_by_key(|it| it.end));
        Tracks(tracks)
    }

    fn of(&self, occasion: &Occasion) -> Vec<Spot> {
        let mut spots: Vec<Spot> = Vec::new();
        for track in occasion.agents.iter().filter_map(|it| self.0.get(it.as_str())) {
            let lead = track.partition_point(|it| it.end < occasion.start - LEAD);
            let previous = track[..lead].last().filter(|it| it.end >= occasion.start - PREVIOUS);
            spots.extend(previous);
            spots.extend(track[lead..].iter().take_while(|it| it.end <= occasion.at));
        }
        spots.sort_by_key(|it| (it.end, it.delivery, it.row));
        spots
    }
}

/// The events so far, each with its digest.
#[derive(Default)]
struct Gathered {
    events: Vec<(Event, u64)>,
    left_out: u64,
    has_gap: bool,
}

impl Gathered {
    fn add(&mut self, more: impl Iterator<Item = (Event, u64)>, start: Time) {
        self.events.extend(more);
        self.events.sort_by_key(|it| it.0.stamp.end);
        let (mut seen, mut have_previous) = (HashSet::new(), HashSet::new());
        self.events.retain(|(event, digest)| seen.insert((event.stamp.end, *digest)));
        self.events.reverse();
        self.events
            .retain(|(it, _)| it.stamp.end >= start - LEAD || have_previous.insert(it.id.clone()));
        self.events.reverse();
        let excess = self.events.len().saturating_sub(MOST_EVENTS);
        if excess > 0 {
            self.events.drain(MOST_EVENTS / 2..MOST_EVENTS / 2 + excess);
            self.left_out += excess as u64;
        }
    }
}

/// Each segment is read once, however many of the occasions need it.
pub fn evidence(stream: &Path, occasions: &[Occasion]) -> Result<Vec<Evidence>, RunError> {
    let (kept, mut needs) = (Kept::with_thinned(stream)?, BTreeMap::<usize, Vec<usize>>::new());
    let mut gathered = Vec::from_iter(occasions.iter().map(|_| Gathered::default()));
    for (index, it) in occasions.iter().enumerate().filter(|it| !it.1.agents.is_empty()) {
        // One more segment has a previous event of each agent, unless the fleet is very large.
        let near = kept.around(it.start - LEAD, it.at);
        let first = kept.around(it.start - PREVIOUS, it.at).start.max(near.start.saturating_sub(1));
        let gap = first + MOST_SEGMENTS / 2..near.end.saturating_sub(MOST_SEGMENTS / 2);
        gathered[index].has_gap = !gap.is_empty();
        let positions = (first..near.end).filter(|it| !gap.contains(it));
        positions.for_each(|position| needs.entry(position).or_default().push(index));
    }
    for (position, indexes) in needs {
        let segment = kept.read(position)?;
        let tracks = Tracks::new(&segment, indexes.iter().map(|&it| &occasions[it]));
        for index in indexes {
            let spots = tracks.of(&occasions[index]).into_iter();
            let events = spots.filter_map(|it| segment[it.delivery].rows.event(it.row));
            gathered[index].add(events, occasions[index].start);
        }
    }
    let finish = |Gathered { events, left_out, has_gap }| Evidence {
        events: events.into_iter().map(|it| it.0).collect(),
        left_out,
        has_gap,
    };
    Ok(gathered.into_iter().map(finish).collect())
}

/// Thins the old segments before `needed`, and deletes thinned ones that have outlived all matches.
pub fn retire(
    stream: &Path,
    needed: u64,
    keep: Keep,
    occasions: Occasions<'_>,
) -> Result<(), RunError> {
    let (kept, log, thinned) = (Kept::whole(stream)?, folder_in(stream), thinned_in(stream));
    let is_old = |path: &Path, age| is_older(path.metadata().and_then(|it| it.modified()), age);
    let is_due = |number: u64, age| number < needed && is_old(&path_of(&log, number), age);
    // Finding the matches takes a scan of the event bases, so it waits until it is worth one.
    if kept
        .numbers
        .first()
        .is_some_and(|&it| is_due(it, keep.events + Duration(keep.events.0 / 24)))
    {
        let due = Vec::from_iter(
            (0..kept.numbers.len() - 1).take_while(|&it| is_due(kept.numbers[it], keep.events)),
        );
        for positions in due.chunks(THINNED_AT_ONCE) {
            let all = occasions(span(&kept, positions[0], positions[positions.len() - 1]))?;
            for &position in positions {
                thin(&kept, position, &all, &thinned)?;
                let path = path_of(&log, kept.numbers[position]);
                fs::remove_file(&path).map_err(failed("delete", &path))?;
            }
        }
        annex::remove_before(stream, kept.numbers[due.len()])?;
    }
    let numbers = if thinned.is_dir() { segment::numbers(&thinned)? } else { Vec::new() };
    let paths = numbers.into_iter().map(|it| path_of(&thinned, it));
    paths
        .take_while(|path| is_old(path, keep.matches))
        .try_for_each(|path| fs::remove_file(&path).map_err(failed("delete", &path)))
}

/// A match that needs an event of these segments overlaps this time.
fn span(kept: &Kept, first: usize, last: usize) -> RangeInclusive<Time> {
    kept.beginning(kept.numbers[first]).seal
        ..=kept.beginning(kept.numbers[last + 1]).newest + PREVIOUS
}

fn thin(
    kept: &Kept,
    position: usize,
    occasions: &[Occasion],
    folder: &Path,
) -> Result<(), RunError> {
    let span = span(kept, position, position);
    let near = || occasions.iter().filter(|it| it.at >= *span.start() && it.start <= *span.end());
    let segment = if near().next().is_some() { kept.read(position)? } else { Vec::new() };
    let (tracks, mut wanted) =
        (Tracks::new(&segment, near()), BTreeMap::<usize, BTreeSet<usize>>::new());
    for spot in near().flat_map(|it| tracks.of(it)) {
        wanted.entry(spot.delivery).or_default().insert(spot.row);
    }
    let entry = |(delivery, rows): (usize, BTreeSet<usize>)| {
        let rows = segment[delivery].rows.only(rows.into_iter());
        Entry::Events(Events { digest: None, on_time: 0..rows.len(), rows: rows.into() })
    };
    let (entries, number) = (Vec::from_iter(wanted.into_iter().map(entry)), kept.numbers[position]);
    if !entries.is_empty() {
        let path = path_of(folder, number);
        let made = make_folder(folder)
            .and_then(|()| segment::make(&path, kept.beginning(number), &entries));
        made.map_err(failed("write", &path))?;
    }
    Ok(())
}
