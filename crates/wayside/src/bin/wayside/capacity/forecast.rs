//! A stream's highest rate and its delay, from what its stages were measured to take.
//!
//! A stage serves all that waits as one batch, for a fixed time and a time for each event. So a sync
//! delays events but hardly limits their rate, and the batches grow as the load does.

/// Times are in seconds, and rates in events a second.
pub struct Forecast {
    /// For each event: reading, the log and the net, and storing.
    pub stages: [f64; 3],
    /// The rate of all three at once, if that was measured.
    pub together: Option<f64>,
    pub sync: f64,
    /// The most bodies in a batch.
    pub queue: f64,
    pub body_events: f64,
    pub cores: f64,
}

pub const STAGES: [&str; 3] = ["reading", "log and net", "storing"];

impl Forecast {
    /// The highest rate of each stage. Bodies are read on any core, and the others have one thread.
    pub fn rates(&self) -> [f64; 3] {
        let [reading, stream, storing] = self.stages;
        let shared_sync = self.sync / (self.queue * self.body_events);
        [self.cores / reading, 1.0 / (stream + shared_sync), 1.0 / storing]
    }

    /// With what sets it: the slowest stage, or the cores that all share.
    pub fn highest_rate(&self) -> (f64, &'static str) {
        let limits = self.rates().into_iter().zip(STAGES);
        let slowest = limits.fold((f64::INFINITY, ""), |a, b| if b.0 < a.0 { b } else { a });
        let of_cores = self.cores / self.stages.iter().sum::<f64>();
        let estimate = if of_cores < slowest.0 { (of_cores, "cores") } else { slowest };
        (self.together.unwrap_or(estimate.0), estimate.1)
    }

    /// The mean time from a body's arrival until its matches are stored, if bodies come at random.
    pub fn delay(&self, rate: f64) -> f64 {
        let (highest, limit) = self.highest_rate();
        let of_stage = |(((each, own), fixed), name): (((f64, f64), f64), &str)| {
            let is_limit = limit == name || limit == "cores";
            let load = rate / if is_limit { highest } else { own.max(highest) };
            let service = each * self.body_events;
            // A body that finds the stage busy waits out half a batch's fixed time, before its own.
            let busy = (load + rate / self.body_events * fixed).min(1.0);
            service * (1.0 + load / (2.0 * (1.0 - load)))
                + fixed * (1.0 + busy / 2.0) / (1.0 - load)
        };
        let fixed = [0.0, self.sync, if self.stages[2] > 0.0 { self.sync } else { 0.0 }];
        match rate < highest {
            true => {
                self.stages.into_iter().zip(self.rates()).zip(fixed).zip(STAGES).map(of_stage).sum()
            }
            false => f64::INFINITY,
        }
    }

    /// The highest at which the mean delay is at most this. Zero if even an idle stream takes longer.
    pub fn rate_within(&self, delay: f64) -> f64 {
        let halve = |(low, high): (f64, f64), _| {
            let middle = low.midpoint(high);
            if self.delay(middle) <= delay { (middle, high) } else { (low, middle) }
        };
        (0..50).fold((0.0, self.highest_rate().0), halve).0
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::Forecast;

    /// Only the stream's thread takes time.
    fn forecast(sync: f64) -> Forecast {
        Forecast {
            stages: [0.0, 1e-6, 0.0],
            together: None,
            sync,
            queue: f64::INFINITY,
            body_events: 1000.0,
            cores: 2.0,
        }
    }

    /// A stage that takes all that waits as one batch. Bodies are done one by one after its sync.
    fn simulated_delay(rate: f64, sync: f64) -> f64 {
        let (mut random, mut now) = (rand_chacha::ChaCha8Rng::seed_from_u64(3), 0.0);
        let mut arrival = |_| {
            now -= (1.0 - random.random::<f64>()).ln() * 1000.0 / rate;
            now
        };
        let arrivals = Vec::from_iter((0..100_000).map(&mut arrival));
        let (mut done, mut free, mut delays) = (0, 0.0_f64, 0.0);
        while done < arrivals.len() {
            let start = free.max(arrivals[done]);
            free = start + sync;
            for came in &arrivals[done..arrivals.partition_point(|it| *it <= start)] {
                (free, done) = (free + 1e-3, done + 1);
                delays += free - came;
            }
        }
        delays / arrivals.len() as f64
    }

    #[test]
    fn the_delay_is_near_that_of_a_simulated_stage() {
        for (rate, sync) in [(1e5, 0.0), (7e5, 0.0), (1e5, 2e-3), (5e5, 2e-3), (8e5, 2e-3)] {
            let ratio = forecast(sync).delay(rate) / simulated_delay(rate, sync);
            assert!((0.8..1.35).contains(&ratio), "{ratio} at {rate} with {sync}");
        }
    }

    #[test]
    fn stages_that_slow_each_other_hold_only_what_they_did_together() {
        let alone = Forecast { stages: [1e-6, 1e-6, 1e-6], ..forecast(0.0) };
        let shared = Forecast { together: Some(4e5), ..alone };
        assert_eq!(shared.highest_rate(), (4e5, "cores"));
        assert!(alone.delay(4e5).is_finite() && shared.delay(4e5).is_infinite());
        assert!(shared.delay(3e5) > alone.delay(3e5));
    }

    #[test]
    fn the_rate_within_a_delay_has_that_delay() {
        let forecast = forecast(2e-3);
        assert_eq!(forecast.highest_rate(), (1e6, "log and net"));
        assert!((forecast.delay(forecast.rate_within(0.01)) - 0.01).abs() < 1e-9);
        assert_eq!(forecast.rate_within(0.002), 0.0);
    }
}
