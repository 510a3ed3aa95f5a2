//! What one account's rules may take. A [`crate::Meter`] holds them to it.

use serde::{Deserialize, Serialize};

/// So many seconds' worth may come at once, as when a whole fleet falls silent.
const MATCH_SECONDS: f64 = 5.0;
/// One event may take this part of a second's work, and at least so many steps. Others wait for it.
const EVENT_SHARE: u64 = 20;
pub(crate) const EVENT_STEPS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// Tenants with the same account share it.
    pub account: u64,
    pub work_per_second: u64,
    pub matches_per_second: u64,
    pub state_bytes: u64,
}

/// Rules that are stopped together. They follow those of the tenant before.
#[derive(Clone, Copy)]
pub struct Tenant {
    pub rules: usize,
    pub budget: Budget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Excess {
    Work,
    /// Of one step of a rule, on one event.
    Event,
    Matches,
    State,
}

impl Budget {
    pub const UNLIMITED: Budget = Budget {
        account: 0,
        work_per_second: u64::MAX,
        matches_per_second: u64::MAX,
        state_bytes: u64::MAX,
    };

    /// In the words of the server's settings.
    pub fn complaint(&self, excess: Excess) -> String {
        let (what, limit, most) = match excess {
            Excess::Work => ("took too much work", "work_per_second", self.work_per_second),
            Excess::Event => {
                return format!(
                    "these rules took over {} steps on one event, which is the most when your limit `work_per_second` is {}",
                    self.most_for_event(),
                    self.work_per_second
                );
            }
            Excess::Matches => {
                ("gave too many matches", "matches_per_second", self.matches_per_second)
            }
            Excess::State => ("held too much state", "state_bytes", self.state_bytes),
        };
        format!("your rules {what}, and these the most: your limit `{limit}` is {most}")
    }

    pub(crate) fn most_work(&self) -> f64 {
        self.work_per_second as f64
    }

    pub(crate) fn most_for_event(&self) -> u64 {
        EVENT_STEPS.max(self.work_per_second / EVENT_SHARE)
    }

    pub(crate) fn most_matches(&self) -> f64 {
        self.matches_per_second as f64 * MATCH_SECONDS
    }
}
