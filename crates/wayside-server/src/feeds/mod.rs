//! Events that the server fetches or listens for.

use std::sync::Arc;

use wayside_runtime::RunError;

use crate::app::App;

#[derive(Default)]
pub struct Feeds {}

/// Called once, within the runtime, where it may block.
pub fn start(_app: &Arc<App>) -> Result<(), RunError> {
    Ok(())
}
