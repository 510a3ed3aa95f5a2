//! Counts the local times that a change of the clocks repeats or skips.

use jiff::Timestamp;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use wayside_model::time::{Duration, Time};

use super::counts::{Note, Notes};
use super::times::TimeFormat;

const REPEATED: Note = Note {
    noun: "local time",
    fate: "in an hour that the clocks repeat, and taken as its first pass",
    advice: "only an offset from UTC in the input can tell the two passes apart",
};

const SKIPPED: Note = Note {
    noun: "local time",
    fate: "in an hour that the clocks skip, and moved forward by that much",
    advice: "check that `--input-timezone` is the zone that wrote them",
};

/// `times` are what `format` made of each row's `cell`.
pub fn note_clock_changes<'a>(
    times: &[Time],
    cell: impl Fn(usize) -> &'a str,
    format: &TimeFormat,
    zone: &TimeZone,
    notes: &mut Notes,
) {
    if *zone == TimeZone::UTC || !format.spells_dates() {
        return;
    }
    // Only the times near a change are worth reading again.
    let changes = changes_around(times, zone);
    for (row, &time) in times.iter().enumerate() {
        let next = changes.partition_point(|&(_, until)| until < time);
        if changes.get(next).is_some_and(|&(from, _)| from <= time)
            && format.lacks_zone(cell(row))
            && let Some(wall) = format.parse(cell(row), &TimeZone::UTC).and_then(timestamp)
        {
            match zone.to_ambiguous_timestamp(Offset::UTC.to_datetime(wall)).offset() {
                AmbiguousOffset::Fold { .. } => notes.add(REPEATED, cell(row)),
                AmbiguousOffset::Gap { .. } => notes.add(SKIPPED, cell(row)),
                AmbiguousOffset::Unambiguous { .. } => {}
            }
        }
    }
}

fn timestamp(time: Time) -> Option<Timestamp> {
    Timestamp::from_millisecond(time.0).ok()
}

/// For each change, the stretch that reaches as far to each side of it as the clocks moved.
fn changes_around(times: &[Time], zone: &TimeZone) -> Vec<(Time, Time)> {
    let known = || times.iter().copied().filter(|time| time.is_supported());
    let first = known().min().and_then(|first| timestamp(first - Duration::DAY));
    let Some((first, last)) = first.zip(known().max()) else { return Vec::new() };
    let mut offset = zone.to_offset(first);
    let stretches = zone.following(first).map(|change| {
        let before = std::mem::replace(&mut offset, change.offset());
        let shift = Duration(i64::from((offset.seconds() - before.seconds()).abs()) * 1000);
        let at = Time(change.timestamp().as_millisecond());
        (at - shift, at + shift)
    });
    stretches.take_while(|&(from, _)| from <= last).collect()
}
