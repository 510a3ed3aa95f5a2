//! Why a run stopped.

use std::io;

use wayside_engine::SpeedDoubt;
use wayside_io::ReadError;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Read(#[from] ReadError),
    /// The message says what must change.
    #[error("{0}")]
    NotUnderstood(String),
    #[error("{}", doubt_message(.0))]
    SpeedUnit(SpeedDoubt),
    #[error("cannot {action}: {cause}")]
    Io { action: String, cause: io::Error },
    /// A file that was taken to be in order is not. [`crate::run`] starts again, and sorts it.
    #[error("the input is out of order")]
    OutOfOrder,
    /// Another process failed, or the link to it did.
    #[error("{message}")]
    Cluster { status: u8, message: String },
}

impl RunError {
    /// `action` completes "cannot ...".
    pub fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> RunError {
        |cause| RunError::Io { action: action.into(), cause }
    }

    pub fn exit_status(&self) -> u8 {
        match self {
            RunError::Read(error) => error.exit_status(),
            RunError::NotUnderstood(_) | RunError::SpeedUnit(_) => 2,
            RunError::Io { .. } | RunError::OutOfOrder => 1,
            RunError::Cluster { status, .. } => *status,
        }
    }
}

fn doubt_message(doubt: &SpeedDoubt) -> String {
    let flags: Vec<String> =
        doubt.units.iter().map(|unit| format!("`--unit speed={}`", unit.name)).collect();
    let likely = match flags.split_first() {
        None => "check which column is the speed (`--column speed=NAME`), and the units of times and positions".into(),
        Some((first, [])) => format!("the likely fix is {first}"),
        Some((first, others)) => format!("the likely fix is {first}, or else {}", others.join(" or ")),
    };
    format!(
        "the speeds do not look like m/s: the positions give {:.2} times as much, and {} moving steps clearly disagree\n  \
         {likely}\n  if they are m/s after all, say so with `--unit speed=m/s`",
        doubt.ratio, doubt.steps
    )
}
