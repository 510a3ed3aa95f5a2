//! Has a large net planned on another thread, so that no user's change holds up the others' alerts.

use std::thread::{Builder, JoinHandle};

use wayside_model::time::{Duration, Time};
use wayside_runtime::RunError;
use wayside_runtime::live::{Blueprint, LiveStream};

use super::Ticket;
use crate::server::STACK_BYTES;
use crate::times::now;

#[derive(Default)]
pub(super) struct Planner {
    /// With when it began.
    planning: Option<(JoinHandle<Result<Blueprint, RunError>>, Time)>,
    /// How long the last took.
    took: Option<Duration>,
    /// Why the last failed, on a cluster. The stream is failing until one succeeds or none is needed.
    fault: Option<String>,
    /// By subscription, the changes that are answered only once they are in force.
    pub held: Vec<(u64, Ticket)>,
}

impl Planner {
    /// Whether a change will be in force before the events that are sent now are sealed. It may have
    /// to wait for the net that is being planned, and then for its own.
    pub fn is_quicker_than(&self, lateness: Duration) -> bool {
        self.took.is_some_and(|took| Duration::SECOND + Duration(3 * took.0) <= lateness)
    }

    pub fn is_busy(&self) -> bool {
        self.planning.is_some()
    }

    pub fn replace_net(&mut self, live: &mut LiveStream) -> Result<(), RunError> {
        let thread = || Builder::new().stack_size(STACK_BYTES);
        if let Some((planning, began)) = self.planning.take_if(|it| it.0.is_finished())
            && let Ok(blueprint) = planning.join()
        {
            self.fault = blueprint.as_ref().err().map(RunError::to_string);
            if let Ok(blueprint) = blueprint {
                let old = live.adopt(blueprint)?;
                self.took = Some(now() - began);
                // If no thread can be had, it is dropped here.
                let _ = thread().spawn(move || drop(old));
            }
        }
        if self.planning.is_none() {
            let planning = live.order().map(|order| thread().spawn(|| order.plan()));
            let planning = planning.transpose().map_err(RunError::io("start a thread"))?;
            self.planning = planning.map(|it| (it, now()));
        }
        self.fault.take_if(|_| self.planning.is_none());
        self.fault.clone().map_or(Ok(()), |message| Err(RunError::Cluster { status: 1, message }))
    }
}
