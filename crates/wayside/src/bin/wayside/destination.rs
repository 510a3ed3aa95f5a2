//! Where output goes. Unless it is live, it is held back until the run has succeeded.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::SpooledTempFile;
use wayside_model::suggest::printable;
use wayside_runtime::RunError;

/// More than this waits in an unnamed file, which even a killed run cannot leave behind.
const HELD_IN_MEMORY: usize = 4 << 20;

enum Target {
    /// Standard output, a pipe or a device.
    Open(Box<dyn Write + Send>),
    /// A regular file, which is replaced in one step.
    File(PathBuf),
}

pub struct Destination {
    name: String,
    target: Target,
    held: Option<SpooledTempFile>,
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
        let target = match path {
            None => Ok(Target::Open(Box::new(io::stdout()))),
            Some(path)
                if (is_live && !must_be_whole)
                    || fs::metadata(path).is_ok_and(|it| !it.is_file()) =>
            {
                File::create(path).map(|file| Target::Open(Box::new(file)))
            }
            Some(path) => {
                let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
                // Finding out now that the folder cannot be written saves the whole run.
                tempfile::tempfile_in(folder_of(&path)).map(|_| Target::File(path))
            }
        };
        let target = target.map_err(RunError::io(format!("write to {name}")))?;
        let held = match &target {
            Target::File(path) => Some(SpooledTempFile::new_in(HELD_IN_MEMORY, folder_of(path))),
            Target::Open(_) => (!is_live).then(|| SpooledTempFile::new(HELD_IN_MEMORY)),
        };
        Ok(Destination { name, target, held })
    }

    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        match (&mut self.held, &mut self.target) {
            (Some(held), Target::Open(_)) => {
                let failed = |cause| {
                    RunError::io(format!("hold the output in {}", std::env::temp_dir().display()))(
                        cause,
                    )
                };
                return held.write_all(bytes).map_err(failed);
            }
            (Some(held), Target::File(_)) => held.write_all(bytes),
            (None, Target::Open(out)) => out.write_all(bytes).and_then(|()| out.flush()),
            (None, Target::File(_)) => Ok(()),
        }
        .map_err(|cause| self.failed(cause))
    }

    pub fn clear(&mut self) -> Result<(), RunError> {
        let cleared =
            self.held.iter_mut().try_for_each(|held| held.set_len(0).and_then(|()| held.rewind()));
        cleared.map_err(|cause| self.failed(cause))
    }

    pub fn commit(mut self) -> Result<(), RunError> {
        let Some(mut held) = self.held.take() else { return Ok(()) };
        let committed = held.rewind().and_then(|()| match &mut self.target {
            Target::Open(out) => copy(held, out).and_then(|()| out.flush()),
            Target::File(path) => replace(path, held),
        });
        committed.map_err(|cause| self.failed(cause))
    }

    fn failed(&self, cause: io::Error) -> RunError {
        RunError::Io { action: format!("write to {}", self.name), cause }
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn copy(held: SpooledTempFile, out: &mut impl Write) -> io::Result<()> {
    io::copy(&mut io::BufReader::with_capacity(1 << 20, held), out).map(drop)
}

fn replace(path: &Path, held: SpooledTempFile) -> io::Result<()> {
    // Not a private temporary file: it gets the permissions of any new file, or of the old one.
    let mut file = tempfile::Builder::new()
        .prefix(".wayside")
        .make_in(folder_of(path), |it| File::create_new(it))?;
    if let Ok(old) = fs::metadata(path) {
        file.as_file().set_permissions(old.permissions())?;
    }
    copy(held, &mut file)?;
    file.as_file().sync_data()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
