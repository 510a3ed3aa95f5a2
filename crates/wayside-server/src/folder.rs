//! The data folder: where things lie in it, its lock, and the files of uploads.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use wayside_model::suggest::printable;
use wayside_runtime::RunError;

pub struct DataFolder {
    path: PathBuf,
    /// The system lets go of it however the process ends.
    _lock: File,
}

impl DataFolder {
    pub fn open(path: &Path) -> Result<DataFolder, RunError> {
        let open = || {
            for part in ["uploads", "streams"] {
                make_private(&path.join(part))?;
            }
            let lock = File::create(path.join("lock"))?;
            lock.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::other("another server is using it"),
                TryLockError::Error(cause) => cause,
            })?;
            Ok(DataFolder { path: path.into(), _lock: lock })
        };
        let name = printable(&path.display().to_string());
        open().map_err(RunError::io(format!("open the data folder {name}")))
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("wayside.db")
    }

    pub fn uploads(&self) -> PathBuf {
        self.path.join("uploads")
    }

    /// Makes it if need be.
    pub fn stream(&self, number: u64) -> Result<PathBuf, RunError> {
        let path = self.path.join("streams").join(number.to_string());
        make_private(&path).map_err(RunError::io("make a stream's folder"))?;
        Ok(path)
    }

    /// Gives the file's name once it is on disk. Users share no file, so that what one uploads or
    /// removes cannot touch another.
    pub fn write_upload(&self, owner: u64, hash: &str, bytes: &[u8]) -> Result<String, RunError> {
        let (folder, name) = (self.uploads(), format!("{owner}-{hash}"));
        let write = || {
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            file.persist(folder.join(&name))?;
            sync_folder(&folder)
        };
        write().map_err(RunError::io("store the upload"))?;
        Ok(name)
    }

    /// Removes the files of `owner` that are not `needed`, or with no owner all such files.
    pub fn sweep_uploads(&self, owner: Option<u64>, needed: &HashSet<String>) {
        let prefix = owner.map(|owner| format!("{owner}-")).unwrap_or_default();
        for entry in fs::read_dir(self.uploads()).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(&prefix)
                && !needed.contains(&name)
                && let Err(error) = fs::remove_file(entry.path())
            {
                tracing::warn!(file = name, %error, "cannot remove an unused upload");
            }
        }
    }
}

/// Makes a folder and those above it, for this account's eyes only, so that they outlast a power cut.
fn make_private(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    make_private(parent)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&path)?;
    sync_folder(parent)
}

fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}
