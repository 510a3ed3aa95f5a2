//! What is worth telling, and stops nothing.

use std::fmt;

/// Something that may not be what was meant. It displays as a message, whose wording may change.
#[derive(Clone, Debug)]
pub struct Warning {
    pub(crate) message: String,
    pub(crate) position: Option<(usize, usize)>,
}

impl Warning {
    /// The line of the rules that it is about, from 1.
    pub fn line(&self) -> Option<usize> {
        self.position.map(|(line, _)| line)
    }

    /// Where in that line, in characters from 1.
    pub fn column(&self) -> Option<usize> {
        self.position.map(|(_, column)| column)
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
