//! Between the times of the interface and the engine's whole milliseconds.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use wayside_model::time::Time;

/// Rounds to the nearest millisecond, as the command does.
pub(crate) fn from_system(time: SystemTime) -> Time {
    let nanos = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    let millis = (nanos + 500_000).div_euclid(1_000_000);
    Time(millis.clamp(i64::MIN.into(), i64::MAX.into()) as i64)
}

/// `None` if the platform cannot hold it.
pub(crate) fn to_system(time: Time) -> Option<SystemTime> {
    let distance = Duration::from_millis(time.0.unsigned_abs());
    if time.0 < 0 { UNIX_EPOCH.checked_sub(distance) } else { UNIX_EPOCH.checked_add(distance) }
}
