//! Lets a stream shut down in good order on Ctrl-C or SIGTERM.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use wayside_runtime::RunError;

#[derive(Default)]
pub struct Signals {
    pub stop: Arc<AtomicBool>,
    number: Arc<AtomicUsize>,
}

impl Signals {
    /// From now on, the first signal sets `stop` and a second kills the process.
    pub fn listen(&self) -> Result<(), RunError> {
        // Actions run in this order, so the first sees `stop` as the signal before left it.
        let register = |signal| {
            flag::register_conditional_default(signal, self.stop.clone())?;
            flag::register_usize(signal, self.number.clone(), signal as usize)?;
            flag::register(signal, self.stop.clone()).map(drop)
        };
        [SIGINT, SIGTERM].into_iter().try_for_each(register).map_err(RunError::io("handle signals"))
    }

    /// What shells report for the signal that came, if one did.
    pub fn exit_status(&self) -> Option<u8> {
        let number = self.number.load(Ordering::SeqCst);
        (number > 0).then_some(128 + number as u8)
    }
}
