//! The web console's files.

use std::sync::Arc;

use crate::app::App;

#[derive(Default, serde::Deserialize)]
pub struct ConsoleSettings {}

pub fn files() -> axum::Router<Arc<App>> {
    axum::Router::new()
}
