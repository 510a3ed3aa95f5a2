//! What depends on the wall clock: weekdays, periods of the day, and windows of whole days.

use jiff::tz::TimeZone;
use serde::Serialize;
use wayside_model::time::{Duration, Stamp, Time, TimeRelation};
use wayside_model::time_text::{from_wall_clock, parse_clock, to_wall_clock};

pub const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

#[derive(Clone, Debug, Serialize)]
pub struct WallClock {
    name: String,
    #[serde(skip)]
    pub zone: TimeZone,
}

impl WallClock {
    pub fn utc() -> WallClock {
        WallClock { name: "UTC".into(), zone: TimeZone::UTC }
    }

    pub fn named(name: &str) -> Option<WallClock> {
        let zone = TimeZone::get(name).ok().filter(|zone| !zone.is_unknown())?;
        Some(WallClock { name: zone.iana_name().unwrap_or(name).into(), zone })
    }

    pub fn weekday(&self, time: Time) -> &'static str {
        // The epoch was a Thursday.
        let day = to_wall_clock(time, &self.zone).0.div_euclid(Duration::DAY.0);
        WEEKDAYS[(day + 3).rem_euclid(7) as usize]
    }

    /// A timetable's time on the day that puts it nearest `time`, the earlier of two as near.
    /// As in GTFS a day counts from 12 h before its noon, which is midnight unless clocks change.
    pub fn nearest(&self, since_midnight: Duration, time: Time) -> Time {
        const HALF: Duration = Duration(Duration::DAY.0 / 2);
        let wall = to_wall_clock(time - since_midnight, &self.zone);
        let noon = wall - Duration(wall.0.rem_euclid(Duration::DAY.0)) + HALF;
        let noons = [noon - Duration::DAY, noon, noon + Duration::DAY];
        let due = noons.map(|noon| from_wall_clock(noon, &self.zone) - HALF + since_midnight);
        due.into_iter().min_by_key(|due| due.0.abs_diff(time.0)).unwrap_or(time)
    }
}

/// Timetables pad an hour of one digit with a space.
pub fn time_of_day(text: &str) -> Option<Duration> {
    parse_clock(text.trim())
}

/// What the ends of a period count from.
#[derive(Clone, Debug, Serialize)]
pub enum Origin {
    /// The zero of the input's times.
    Zero,
    /// Zero too, which is midnight, since the input has only times of day.
    OnlyMidnight,
    /// The midnight before the event starts.
    Midnight(WallClock),
}

/// The right-hand side of `time REL T`.
#[derive(Clone, Debug, Serialize)]
pub struct Periods {
    pub relation: TimeRelation,
    pub periods: Vec<(Origin, Stamp)>,
}

impl Periods {
    pub fn holds(&self, stamp: Stamp) -> bool {
        let holds = |(origin, period): &(Origin, Stamp)| {
            let (event, period) = side_by_side(origin, stamp, *period);
            self.relation.holds(event, period)
        };
        match self.relation {
            TimeRelation::Before | TimeRelation::After => self.periods.iter().all(holds),
            _ => self.periods.iter().any(holds),
        }
    }
}

/// The event and the day's period on one scale.
fn side_by_side(origin: &Origin, event: Stamp, period: Stamp) -> (Stamp, Stamp) {
    let wraps = period.end < period.start;
    let period =
        Stamp { end: if wraps { period.end + Duration::DAY } else { period.end }, ..period };
    let (event, spills) = match origin {
        Origin::Zero => return (event, period),
        Origin::OnlyMidnight => (event, wraps),
        Origin::Midnight(clock) => {
            let [start, end] = [event.start, event.end].map(|it| to_wall_clock(it, &clock.zone));
            let midnight = Duration(start.0 - start.0.rem_euclid(Duration::DAY.0));
            // The wall clock runs backwards once a year, but an event does not.
            let event = Stamp { start: start - midnight, end: end.max(start) - midnight };
            (event, wraps || period.end.0 > Duration::DAY.0)
        }
    };
    let yesterdays = Stamp { start: period.start - Duration::DAY, end: period.end - Duration::DAY };
    (event, if spills && event.start <= yesterdays.end { yesterdays } else { period })
}

/// The windows of `group by ... every`.
#[derive(Clone, Debug, Serialize)]
pub struct Windows {
    pub every: Duration,
    /// For whole days, which begin at local midnight.
    pub clock: Option<WallClock>,
}

impl Windows {
    /// The window that holds `time`. Its end belongs to the next.
    pub fn around(&self, time: Time) -> Stamp {
        let floor = |time: Time| time - Duration(time.0.rem_euclid(self.every.0));
        let Some(WallClock { zone, .. }) = &self.clock else {
            return Stamp { start: floor(time), end: floor(time) + self.every };
        };
        let beginning_at = |wall: Time| Stamp {
            start: from_wall_clock(wall, zone),
            end: from_wall_clock(wall + self.every, zone),
        };
        let wall = floor(to_wall_clock(time, zone));
        // Where clocks change at midnight, the wall clock can show the neighbouring day.
        let near = [wall, wall + self.every, wall - self.every].into_iter().map(beginning_at);
        near.into_iter().find(|it| it.start <= time && time < it.end).unwrap_or(beginning_at(wall))
    }
}

#[cfg(test)]
mod tests {
    use wayside_model::time_text::parse_date_time;

    use super::*;

    fn at(text: &str) -> Time {
        parse_date_time(text, &TimeZone::UTC).unwrap()
    }

    #[test]
    fn a_local_day_is_as_long_as_the_clocks_make_it() {
        let days = Windows { every: Duration::DAY, clock: WallClock::named("America/Chicago") };
        let short = days.around(at("2026-03-08T12:00Z"));
        assert_eq!(short, Stamp { start: at("2026-03-08T06:00Z"), end: at("2026-03-09T05:00Z") });
    }

    #[test]
    fn days_tile_time_where_clocks_change_at_midnight() {
        for zone in ["America/Havana", "America/Santiago", "America/St_Johns", "Pacific/Apia"] {
            let days = Windows { every: Duration::DAY, clock: WallClock::named(zone) };
            for half_hour in 0..2 * 366 * 48 {
                let time = at("2010-01-01T00:00:30Z") + Duration(half_hour * 1_800_000);
                let day = days.around(time);
                assert!(day.start <= time && time < day.end, "{zone} {time:?}");
                assert_eq!(days.around(day.start), day);
            }
        }
    }

    #[test]
    fn the_weekday_is_local() {
        let tokyo = WallClock::named("Asia/Tokyo").unwrap();
        assert_eq!(WallClock::utc().weekday(at("2026-12-25T20:00Z")), "fri");
        assert_eq!(tokyo.weekday(at("2026-12-25T20:00Z")), "sat");
    }
}
