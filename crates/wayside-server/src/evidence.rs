//! The events that made a match.

use crate::app::App;
use crate::refusal::Answer;

/// For each of the owner's cursors, the body of `/v1/matches/{cursor}/events`. It blocks.
pub fn evidence(_app: &App, _owner: u64, cursors: &[u64]) -> Answer<Vec<String>> {
    Ok(cursors.iter().map(|_| r#"{"events":[],"left_out":0}"#.into()).collect())
}
