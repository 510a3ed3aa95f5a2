//! How a stream is doing, so that a feed's outage is not taken for a quiet road.

use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use wayside_model::time::TimeForm;

use super::{Clock, Stream, StreamSettings};
use crate::lock;
use crate::times::{date_text, now, time_value};

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = StreamState)]
pub enum State {
    /// No event has ever come.
    Empty,
    Ok,
    /// After a restart, time waits for the senders' backlog.
    CatchingUp,
    /// A live feed has sent nothing for `outage_after`.
    Silent,
    Failing,
}

#[derive(Serialize, ToSchema)]
pub struct Health {
    pub state: State,
    /// Why it is failing.
    pub fault: Option<String>,
    /// When events last came, if any have since the server started.
    last_arrival: Option<String>,
    /// Every match up to this time has been found.
    seal: Value,
    /// The time of the newest event.
    newest: Value,
    /// The events after the seal.
    pub waiting: usize,
    /// The requests in its queue.
    pub queued: usize,
}

impl Stream {
    pub fn health(&self) -> Health {
        let StreamSettings { clock, outage_after, .. } = *self.settings();
        let status = self.status();
        let has_ended = lock(&self.thread).as_ref().is_some_and(|it| it.is_finished());
        let fault = has_ended.then(|| self.ended().error).or(lock(&self.report).fault.clone());
        let fault = fault.or(self.backlog.fault()).or(self.backlog.checkpoint_fault());
        let silence = now() - status.last_arrival.unwrap_or(self.opened);
        let state = match status.form {
            _ if fault.is_some() => State::Failing,
            None => State::Empty,
            _ if clock == Clock::Live && silence > outage_after.0 => State::Silent,
            _ if status.is_catching_up => State::CatchingUp,
            _ => State::Ok,
        };
        let form = status.form.map_or(TimeForm::Calendar, |form| form.time);
        Health {
            state,
            fault,
            last_arrival: status.last_arrival.map(date_text),
            seal: time_value(status.seal, form),
            newest: time_value(status.newest, form),
            waiting: status.waiting,
            queued: lock(&self.places)
                .values()
                .map(|it| self.capacity - it.available_permits())
                .sum(),
        }
    }
}
