//! Why an input could not be read.

use wayside_model::suggest::printable;

use crate::read::packing::Damage;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// The input or the flags must change. The message says how.
    #[error("{}: {message}", printable(.input))]
    NotUnderstood { input: String, message: String },
    #[error("{}: it is empty", printable(.input))]
    Empty { input: String },
    #[error("cannot read {}: {cause}", printable(.input))]
    Io { input: String, cause: std::io::Error },
}

impl ReadError {
    pub(crate) fn not_understood(input: &str, message: impl Into<String>) -> ReadError {
        ReadError::NotUnderstood { input: input.into(), message: message.into() }
    }

    pub(crate) fn io(input: &str, cause: std::io::Error) -> ReadError {
        match Damage::of(&cause) {
            Some(damage) => ReadError::not_understood(input, &damage.0),
            None => ReadError::Io { input: input.into(), cause },
        }
    }

    /// 2 when the input cannot be understood, and 1 for any other failure.
    pub fn exit_status(&self) -> u8 {
        match self {
            ReadError::NotUnderstood { .. } | ReadError::Empty { .. } => 2,
            ReadError::Io { .. } => 1,
        }
    }
}
