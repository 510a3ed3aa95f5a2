//! Event time, to the millisecond, and the relations between intervals of it.

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// An instant, in milliseconds from the zero of the input's [`TimeForm`].
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Time(pub i64);

/// A length of time in milliseconds. Arithmetic saturates, so `FOREVER` stays endless.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Duration(pub i64);

impl Time {
    pub const MIN: Time = Time(i64::MIN);
    pub const MAX: Time = Time(i64::MAX);

    /// Whether it lies in the years 1 to 9998, all of which the calendar can name.
    pub fn is_supported(self) -> bool {
        (-62_135_596_800_000..253_370_764_800_000).contains(&self.0)
    }

    /// The last instant before this one.
    pub fn just_before(self) -> Time {
        self - Duration(1)
    }
}

impl Duration {
    pub const ZERO: Duration = Duration(0);
    pub const SECOND: Duration = Duration(1_000);
    pub const MINUTE: Duration = Duration(60_000);
    pub const HOUR: Duration = Duration(3_600_000);
    pub const DAY: Duration = Duration(86_400_000);
    pub const FOREVER: Duration = Duration(i64::MAX);

    pub fn from_seconds(seconds: f64) -> Duration {
        Duration((seconds * 1000.0).round() as i64)
    }

    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl Add<Duration> for Time {
    type Output = Time;
    #[inline]
    fn add(self, later: Duration) -> Time {
        Time(self.0.saturating_add(later.0))
    }
}

impl Sub<Duration> for Time {
    type Output = Time;
    #[inline]
    fn sub(self, earlier: Duration) -> Time {
        Time(self.0.saturating_sub(earlier.0))
    }
}

impl Sub for Time {
    type Output = Duration;
    #[inline]
    fn sub(self, earlier: Time) -> Duration {
        Duration(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Duration {
    type Output = Duration;
    #[inline]
    fn add(self, more: Duration) -> Duration {
        Duration(self.0.saturating_add(more.0))
    }
}

/// As a rule would write it, in the largest unit that divides it.
impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(Duration::DAY, "d"), (Duration::HOUR, "h"), (Duration::MINUTE, "min")];
        match units.iter().find(|(unit, _)| self.0 != 0 && self.0 % unit.0 == 0) {
            Some((unit, name)) => write!(f, "{} {name}", self.0 / unit.0),
            None => write!(f, "{} s", self.seconds()),
        }
    }
}

/// How the input writes its times, and so how they are written back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TimeForm {
    /// Dates or epoch numbers. Zero is 1970-01-01T00:00:00Z.
    Calendar,
    /// Local times of day. Zero is midnight.
    Clock,
    /// Seconds from an arbitrary zero.
    Seconds,
}

/// A closed interval. An instant has both ends the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Stamp {
    pub start: Time,
    pub end: Time,
}

impl Stamp {
    pub fn follows(self, earlier: Stamp) -> bool {
        self.start >= earlier.end && self.end > earlier.end
    }

    pub fn is_concurrent_with(self, other: Stamp) -> bool {
        self.start == other.start || (self.start < other.end && other.start < self.end)
    }

    /// The time between the two; zero or less when they share an instant.
    pub fn gap_to(self, other: Stamp) -> Duration {
        self.start.max(other.start) - self.end.min(other.end)
    }

    pub fn hull(self, other: Stamp) -> Stamp {
        Stamp { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum TimeRelation {
    Before,
    After,
    Equal,
    Meets,
    During,
    Starts,
    Finishes,
    /// STeCEQL's OVERLAP: a shared instant.
    Overlap,
    /// STEIM's OVERLAP: the first begins earlier and ends inside the second.
    LeadsInto,
}

impl TimeRelation {
    pub const NAMED: [(&str, TimeRelation); 8] = [
        ("before", TimeRelation::Before),
        ("after", TimeRelation::After),
        ("equal", TimeRelation::Equal),
        ("meets", TimeRelation::Meets),
        ("during", TimeRelation::During),
        ("starts", TimeRelation::Starts),
        ("finishes", TimeRelation::Finishes),
        ("overlap", TimeRelation::Overlap),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|(_, it)| *it == self).map_or("overlap", |(name, _)| name)
    }

    pub fn holds(self, a: Stamp, b: Stamp) -> bool {
        match self {
            TimeRelation::Before => a.end < b.start,
            TimeRelation::After => a.start > b.end,
            TimeRelation::Equal => a == b,
            TimeRelation::Meets => a.end == b.start,
            TimeRelation::During => a.start >= b.start && a.end <= b.end,
            TimeRelation::Starts => a.start == b.start && a.end <= b.end,
            TimeRelation::Finishes => a.start >= b.start && a.end == b.end,
            TimeRelation::Overlap => a.start <= b.end && b.start <= a.end,
            TimeRelation::LeadsInto => a.start < b.start && b.start <= a.end && a.end < b.end,
        }
    }
}
