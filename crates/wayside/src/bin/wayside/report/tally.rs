//! Exact counts by series and time, in the narrowest bins of which there is room for all.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wayside_model::time::Time;

/// From a millisecond to a day, and then by twos. Each width is a multiple of the one before, so
/// the result does not depend on when the bins were widened.
const WIDENINGS: [i64; 11] = [10, 10, 10, 5, 3, 4, 5, 3, 4, 3, 8];

pub struct Tally {
    /// At least two for each series, since no bin spans the time 0.
    room: usize,
    widenings: usize,
    /// In milliseconds.
    width: i64,
    counts: BTreeMap<(u32, i64), u64>,
}

impl Tally {
    pub fn new(room: usize) -> Tally {
        Tally { room, widenings: 0, width: 1, counts: BTreeMap::new() }
    }

    pub fn add(&mut self, series: u32, time: Time, count: u64) {
        *self.counts.entry((series, time.0.div_euclid(self.width))).or_default() += count;
        while self.counts.len() > self.room {
            let factor = WIDENINGS.get(self.widenings).copied().unwrap_or(2);
            let Some(width) = self.width.checked_mul(factor) else { return };
            (self.width, self.widenings) = (width, self.widenings + 1);
            for ((series, bin), count) in std::mem::take(&mut self.counts) {
                *self.counts.entry((series, bin.div_euclid(factor))).or_default() += count;
            }
        }
    }

    pub fn finish(self) -> Value {
        let bins = self.counts.iter().map(|(&(series, bin), count)| json!([series, bin, count]));
        json!({"width": self.width, "bins": Vec::from_iter(bins)})
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_widen_alike_in_any_order_and_lose_nothing() {
        let tally = |seconds: Vec<i64>| {
            let mut tally = Tally::new(3);
            seconds.into_iter().for_each(|it| tally.add(7, Time(it * 1000), 2));
            tally.finish()
        };
        let minutes = json!({"width": 60_000, "bins": [[7, -1, 2], [7, 0, 120], [7, 1, 20]]});
        assert_eq!(tally((-1..70).collect()), minutes);
        assert_eq!(tally((-1..70).rev().collect()), minutes);
    }
}
