//! Forwards matches from a server on board to another's event base.

use std::sync::Arc;

use wayside_runtime::RunError;

use crate::app::App;

#[derive(Default)]
pub struct Edge {}

#[derive(serde::Deserialize)]
pub struct EdgeSettings {}

/// Called once, within the runtime, where it may block.
pub fn start(_app: &Arc<App>) -> Result<(), RunError> {
    Ok(())
}
