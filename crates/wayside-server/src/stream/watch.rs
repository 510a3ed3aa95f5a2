//! Reads the wall clock for a stream, so that a pause of the server's own makes no event late.

use tracing::warn;
use wayside_model::time::{Duration, Time};
use wayside_runtime::live::LiveStream;

use super::{Clock, Stream};
use crate::lock;
use crate::times::now;

/// After a shorter pause, waiting for the senders' backlog would cost more than the pause did.
const SHORTEST_STALL: Duration = Duration::SECOND;

#[derive(Default)]
pub(super) struct Watch {
    last: Option<Time>,
}

impl Watch {
    /// Gives the time, once the stream knows what it must wait for.
    pub fn look(&mut self, stream: &Stream, live: &mut LiveStream) -> Time {
        let (now, settings) = (now(), stream.settings());
        let (is_live, timing) = (settings.clock == Clock::Live, settings.timing());
        drop(settings);
        let pause = now - self.last.replace(now).unwrap_or(now);
        if is_live && pause > timing.lateness.max(SHORTEST_STALL) {
            warn!(stream = stream.name, %pause, "the stream stood still, and waits for its senders");
            live.catch_up(now);
        }
        // A feed that stays away must not stop time for good.
        let heard = lock(&stream.heard);
        live.set_heard(heard.values().copied().filter(|&it| now - it < timing.catch_up).min());
        now
    }
}
