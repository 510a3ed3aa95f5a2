//! What can go wrong.

use std::fmt;

/// A failure, which displays as a message that names its cause.
pub struct Error {
    kind: ErrorKind,
    message: String,
    position: Option<(usize, usize)>,
}

/// What an [`Error`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The rules, or a file that they name, cannot be read or do not compile.
    Rules,
    /// An event does not fit the [`crate::EventForm`], or is not an event at all. It was left out.
    InvalidEvent,
    /// An event ends before the time that the engine has moved past. It was left out.
    LateEvent,
    /// An event came after [`crate::Engine::finish`]. It was left out.
    Finished,
    /// One of the [`crate::Options`] is out of range.
    InvalidOption,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { kind, message: message.into(), position: None }
    }

    pub(crate) fn at(self, position: Option<(usize, usize)>) -> Error {
        Error { position, ..self }
    }

    /// What it is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The line of the first mistake in rules that do not compile, from 1.
    pub fn line(&self) -> Option<usize> {
        self.position.map(|(line, _)| line)
    }

    /// Where in that line, in characters from 1.
    pub fn column(&self) -> Option<usize> {
        self.position.map(|(_, column)| column)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// The message too, since this is what `?` in `main` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
