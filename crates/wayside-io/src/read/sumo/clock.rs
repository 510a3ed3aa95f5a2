//! SUMO's times: seconds, or `[D:]HH:MM:SS` under `--human-readable-time`.

use std::borrow::Cow;

use wayside_model::number::number_to_string;
use wayside_model::time_text::parse_clock;

/// Text that is no such clock is left for the decoder to read or reject.
pub fn in_seconds(time: &str) -> Cow<'_, str> {
    let millis = || match time.matches(':').count() {
        2 => Some(parse_clock(time)?.0),
        3 => {
            let (days, clock) = time.split_once(':')?;
            Some(i64::from(days.parse::<u32>().ok()?) * 86_400_000 + parse_clock(clock)?.0)
        }
        _ => None,
    };
    millis().map_or(time.into(), |millis| number_to_string(millis as f64 / 1000.0).into())
}
