//! How an engine treats dirty data.

use std::time::Duration;

/// Settings for [`crate::Engine::with_options`]. The defaults are those of `wayside run`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Options {
    pub(crate) lateness: Duration,
    pub(crate) max_speed: f64,
}

impl Default for Options {
    fn default() -> Options {
        let max_speed = wayside_engine::Options::default().max_speed;
        Options { lateness: Duration::ZERO, max_speed }
    }
}

impl Options {
    /// Events may come this far behind the newest, and matches wait that long. Zero by default.
    pub fn lateness(self, lateness: Duration) -> Options {
        Options { lateness, ..self }
    }

    /// A longitude and latitude that takes more than this to reach is missing. It must be more
    /// than 0, and is 350 m/s by default.
    pub fn max_speed(self, metres_per_second: f64) -> Options {
        Options { max_speed: metres_per_second, ..self }
    }
}
