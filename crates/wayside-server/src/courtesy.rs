//! Work that can wait, and that must not take the processor from everybody's alerts.

use std::thread::Builder;

use wayside_runtime::RunError;

use crate::server::STACK_BYTES;

/// Lowers this thread's priority for good.
pub fn give_way() {
    // Only Linux has a priority for each thread: see setpriority(2). A refusal costs only time.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// Blocks until it is done. It gets a thread of its own, since a lowered priority cannot be raised.
pub fn courteously<T: Send>(
    work: impl FnOnce() -> Result<T, RunError> + Send,
) -> Result<T, RunError> {
    let lowered = || {
        give_way();
        work()
    };
    std::thread::scope(|scope| {
        let thread = Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, lowered);
        let outcome = thread.map_err(RunError::io("start a thread"))?.join();
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
