//! The data folder: where things lie in it, its lock, and the files of uploads.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use wayside_model::suggest::printable;
use wayside_runtime::RunError;
use wayside_runtime::live::sync_name;

use crate::lock;
use crate::store::{Pairing, Place, Store};

const UNFINISHED: &str = ".unfinished-upload-";
const DATABASE: &str = "wayside.db";
/// In place of `wayside.db`, it says which database in PostgreSQL is this folder's.
const PAIRING: &str = "postgresql";
const RESTORING: &str = "unfinished-restore";

pub struct DataFolder {
    path: PathBuf,
    /// The system lets go of it however the process ends.
    _lock: File,
    sweeping: Mutex<()>,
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
            if path.join(RESTORING).exists() {
                return Err(io::Error::other("a restore broke off; empty it, and restore again"));
            }
            let folder = DataFolder { path: path.into(), _lock: lock, sweeping: Mutex::default() };
            folder.drop_pins();
            Ok(folder)
        };
        open().map_err(cannot_open(path))
    }

    pub fn open_existing(path: &Path) -> Result<DataFolder, RunError> {
        match path.join(DATABASE).exists() || path.join(PAIRING).exists() {
            true => DataFolder::open(path),
            false => Err(cannot_open(path)(io::Error::other("no server has used it"))),
        }
    }

    /// Lets `restore` fill an empty folder and pair it with a database. No server opens the folder
    /// until that has succeeded, and if it fails the folder is empty again.
    pub fn fill(
        path: &Path,
        remote: Option<Place>,
        restore: impl FnOnce(
            &DataFolder,
            Place,
            &dyn Fn(Pairing) -> io::Result<()>,
        ) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        if names_in(path).map_err(cannot_open(path))?.iter().any(|it| it != "lost+found") {
            return Err(cannot_open(path)(io::Error::other("it is not empty")));
        }
        let (folder, mark, is_remote) =
            (DataFolder::open(path)?, path.join(RESTORING), remote.is_some());
        let pair = |it: Pairing| if is_remote { folder.note_pairing(&it) } else { Ok(()) };
        let marked = touch(&mark).and_then(|_| sync_name(&mark)).map_err(cannot_open(path));
        if let Err(error) = marked.and_then(|()| restore(&folder, folder.place(remote)?, &pair)) {
            ["streams", "uploads"].iter().for_each(|it| _ = fs::remove_dir_all(path.join(it)));
            let files = [DATABASE, "wayside.db-wal", "wayside.db-shm", PAIRING, RESTORING, "lock"];
            files.iter().for_each(|it| _ = fs::remove_file(path.join(it)));
            return Err(error);
        }
        fs::remove_file(&mark).and_then(|()| sync_name(&mark)).map_err(cannot_open(path))
    }

    /// Opens its database, which is `remote` or else within it. Another would take the logs for
    /// those of its own streams, and is refused.
    pub fn store(&self, remote: Option<Place>) -> Result<Store, RunError> {
        let (place, is_remote) = (self.place(remote)?, !self.database().exists());
        let store = Store::open_at(place, |it| if is_remote { self.pair(&it) } else { Ok(()) })?;
        let known = HashSet::<u64>::from_iter(store.streams()?.iter().map(|it| it.number));
        let streams = self.streams().map_err(cannot_open(&self.path))?;
        match streams.into_iter().find(|it| !known.contains(it)) {
            Some(number) => Err(cannot_open(&self.path)(io::Error::other(format!(
                "its database is older than it, and lacks the stream in `streams/{number}`"
            )))),
            None => Ok(store),
        }
    }

    fn place(&self, remote: Option<Place>) -> Result<Place, RunError> {
        let choose = || match (remote, self.database().exists()) {
            (Some(_), true) => Err(io::Error::other(
                "its database is SQLite; move it with `wayside backup` and `wayside restore`",
            )),
            (Some(remote), false) => Ok(remote),
            (None, true) => Ok(Place::Sqlite(self.database())),
            (None, false) if self.path.join(PAIRING).exists() => Err(io::Error::other(
                "its database is in PostgreSQL; set `database` or WAYSIDE_DATABASE",
            )),
            (None, false) if !self.streams()?.is_empty() => {
                Err(io::Error::other("it has streams, but `wayside.db` is missing"))
            }
            (None, false) => {
                touch(&self.database())?;
                sync_name(&self.database()).map(|()| Place::Sqlite(self.database()))
            }
        };
        choose().map_err(cannot_open(&self.path))
    }

    fn pair(&self, pairing: &Pairing) -> io::Result<()> {
        if !pairing.is_new {
            return match fs::read_to_string(self.path.join(PAIRING)) {
                Ok(name) if name.trim() == pairing.name => Ok(()),
                Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
                _ => Err(io::Error::other("it belongs to another data folder")),
            };
        }
        if !self.streams()?.is_empty() || names_in(&self.uploads())?.iter().any(|it| is_upload(it))
        {
            return Err(io::Error::other("it is empty, and the data folder belongs to another"));
        }
        self.note_pairing(pairing)
    }

    fn note_pairing(&self, pairing: &Pairing) -> io::Result<()> {
        let path = self.path.join(PAIRING);
        let mut file = touch(&path)?;
        file.set_len(0)?;
        writeln!(file, "{}", pairing.name)?;
        file.sync_all().and_then(|()| sync_name(&path))
    }

    /// The numbers of those that have a folder.
    pub fn streams(&self) -> io::Result<Vec<u64>> {
        let names = names_in(&streams_in(&self.path))?;
        Ok(names.iter().filter_map(|it| it.parse().ok()).collect())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where a backup that is under way keeps its links.
    pub fn pins(&self) -> PathBuf {
        self.path.join("unfinished-backup")
    }

    pub fn drop_pins(&self) {
        match fs::remove_dir_all(self.pins()) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!(%error, "cannot remove the links of a backup");
            }
            _ => {}
        }
    }

    pub fn delay_sweeps(&self) -> MutexGuard<'_, ()> {
        lock(&self.sweeping)
    }

    pub fn database(&self) -> PathBuf {
        self.path.join(DATABASE)
    }

    pub fn uploads(&self) -> PathBuf {
        uploads_in(&self.path)
    }

    /// Makes it if need be.
    pub fn stream(&self, number: u64) -> Result<PathBuf, RunError> {
        let path = streams_in(&self.path).join(number.to_string());
        make_private(&path).map_err(RunError::io("make a stream's folder"))?;
        Ok(path)
    }

    /// Gives the file's name once it is on disk. Users share no file, so that what one uploads or
    /// removes cannot touch another.
    pub fn write_upload(&self, owner: u64, hash: &str, bytes: &[u8]) -> Result<String, RunError> {
        let (folder, name) = (self.uploads(), upload_file(owner, hash));
        let write = || {
            let mut file = tempfile::NamedTempFile::with_prefix_in(UNFINISHED, &folder)?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            file.persist(folder.join(&name))?;
            sync_name(&folder.join(&name))
        };
        write().map_err(RunError::io("store the upload"))?;
        Ok(name)
    }

    /// Removes the files of `owner` that are not `needed`, or with no owner all such files.
    pub fn sweep_uploads(&self, owner: Option<u64>, needed: &HashSet<String>) {
        let _sweeping = self.delay_sweeps();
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

pub fn streams_in(data: &Path) -> PathBuf {
    data.join("streams")
}

pub fn uploads_in(data: &Path) -> PathBuf {
    data.join("uploads")
}

fn cannot_open(path: &Path) -> impl FnOnce(io::Error) -> RunError {
    RunError::io(format!("open the data folder {}", printable(&path.display().to_string())))
}

/// In order. A folder that is not there has none.
pub fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let names = entries.map(|it| Ok(it?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

pub fn upload_file(owner: u64, sha256: &str) -> String {
    format!("{owner}-{sha256}")
}

/// The data folder may be one that held other things before, and those stay.
fn is_upload(file: &str) -> bool {
    file.starts_with(UNFINISHED) || is_stored_upload(file)
}

pub fn is_stored_upload(file: &str) -> bool {
    let is_hash = |text: &str| text.len() == 64 && text.bytes().all(|it| it.is_ascii_hexdigit());
    file.split_once('-').is_some_and(|(owner, hash)| owner.parse::<u64>().is_ok() && is_hash(hash))
}

/// Opens a file, which if it is new is for this account's eyes only.
pub fn touch(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).write(true).truncate(false).open(path)
}

/// Makes a folder and those above it, for this account's eyes only, so that they outlast a power cut.
pub fn make_private(path: &Path) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else { return Ok(()) };
    make_private(parent)?;
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(&path)?;
    sync_name(&path)
}
