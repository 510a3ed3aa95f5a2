//! The data folder: where things lie in it, its lock, and the files of uploads.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use wayside_model::suggest::printable;
use wayside_runtime::RunError;

const UNFINISHED: &str = ".unfinished-upload-";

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
            let lock = touch(&path.join("lock"))?;
            lock.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::other("another server is using it"),
                TryLockError::Error(cause) => cause,
            })?;
            let folder = DataFolder { path: path.into(), _lock: lock };
            if !folder.database().exists() {
                // A new database would take the old logs for those of its own streams.
                if fs::read_dir(path.join("streams"))?.next().is_some() {
                    return Err(io::Error::other("it has streams, but `wayside.db` is missing"));
                }
                touch(&folder.database())?;
                sync_folder(path)?;
            }
            Ok(folder)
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
            let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED, &folder)?;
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
                && is_upload(&name)
                && !needed.contains(&name)
                && let Err(error) = fs::remove_file(entry.path())
            {
                tracing::warn!(file = name, %error, "cannot remove an unused upload");
            }
        }
    }
}

/// The data folder may be one that held other things before, and those stay.
fn is_upload(file: &str) -> bool {
    let is_stored = |(owner, hash): (&str, &str)| owner.parse::<u64>().is_ok() && hash.len() == 64;
    file.starts_with(UNFINISHED) || file.split_once('-').is_some_and(is_stored)
}

/// Opens a file, which if it is new is for this account's eyes only.
fn touch(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).write(true).truncate(false).open(path)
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
