//! Where output goes. Unless it is live, it is held back until the run has succeeded.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;

use tempfile::SpooledTempFile;
use wayside_model::suggest::printable;
use wayside_runtime::RunError;

use crate::draft::Draft;

/// More than this waits in an unnamed file, which even a killed run cannot leave behind.
const HELD_IN_MEMORY: usize = 4 << 20;

/// Standard output, a pipe or a device.
type Open = Box<dyn Write + Send>;

enum Target {
    Live(Open),
    Held(Open, SpooledTempFile),
    /// A regular file, which is replaced in one step.
    File(Draft),
}

pub struct Destination {
    name: String,
    target: Target,
}

impl Destination {
    /// Standard output if there is no `path`. A live destination gets everything at once, unless
    /// it is a regular file that must be `whole`.
    pub fn new(
        path: Option<&Path>,
        is_live: bool,
        must_be_whole: bool,
    ) -> Result<Destination, RunError> {
        let path = path.filter(|path| path.as_os_str() != "-");
        let name =
            path.map_or("standard output".into(), |path| printable(&path.display().to_string()));
        let open = |out: Open| match is_live {
            true => Target::Live(out),
            false => Target::Held(out, SpooledTempFile::new(HELD_IN_MEMORY)),
        };
        let target = match path {
            None => Ok(open(Box::new(io::stdout()))),
            Some(path)
                if (is_live && !must_be_whole)
                    || fs::metadata(path).is_ok_and(|it| !it.is_file()) =>
            {
                File::create(path).map(|file| open(Box::new(file)))
            }
            Some(path) => {
                Draft::new(fs::canonicalize(path).unwrap_or_else(|_| path.into())).map(Target::File)
            }
        };
        Ok(Destination { target: target.map_err(failed(&name))?, name })
    }

    pub fn is_held(&self) -> bool {
        !matches!(self.target, Target::Live(_))
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        match &mut self.target {
            Target::Live(out) => {
                out.write_all(bytes).and_then(|()| out.flush()).map_err(failed(&self.name))
            }
            Target::Held(_, held) => held.write_all(bytes).map_err(|cause| {
                RunError::io(format!("hold the output in {}", std::env::temp_dir().display()))(
                    cause,
                )
            }),
            Target::File(draft) => draft.write(bytes).map_err(failed(&self.name)),
        }
    }

    pub fn clear(&mut self) -> Result<(), RunError> {
        let cleared = match &mut self.target {
            Target::Live(_) => Ok(()),
            Target::Held(_, held) => held.set_len(0).and_then(|()| held.rewind()),
            Target::File(draft) => draft.clear(),
        };
        cleared.map_err(failed(&self.name))
    }

    pub fn commit(self) -> Result<(), RunError> {
        let committed = match self.target {
            Target::Live(_) => Ok(()),
            Target::Held(mut out, mut held) => held.rewind().and_then(|()| {
                io::copy(&mut io::BufReader::with_capacity(1 << 20, held), &mut out)?;
                out.flush()
            }),
            Target::File(draft) => draft.commit(),
        };
        committed.map_err(failed(&self.name))
    }
}

fn failed(name: &str) -> impl FnOnce(io::Error) -> RunError {
    move |cause| RunError::Io { action: format!("write to {name}"), cause }
}
