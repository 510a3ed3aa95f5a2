//! Backups: one zip archive of the database, the uploads and the streams' files.
//!
//! Invariant: a backup is what a crash at one moment would have left, perhaps with older checkpoints.

mod archive;
mod download;
mod pin;

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Write};
use std::path::Path;

use wayside_model::suggest::printable;
use wayside_runtime::RunError;
use wayside_runtime::live::sync_name;

use self::archive::{Reader, Writer};
pub use self::download::download_backup;
use self::pin::Pins;
use crate::folder::DataFolder;
use crate::settings::Settings;
use crate::store::{Snapshot, Store};

/// Each fails only if retention has just removed a segment.
const ATTEMPTS: usize = 100;

/// The server may be running. Only one backup of a folder may be made at a time.
pub fn write(folder: &DataFolder, store: &Store, out: impl Write) -> io::Result<()> {
    let mut out = Some(out);
    for _ in 0..ATTEMPTS {
        // A checkpoint must be no later than the database, and the log no earlier. The log must be no
        // later either, or it might hold a subscription that the database lacks.
        let mut pins = Pins::of_checkpoints(folder)?;
        let dump = |snapshot: Snapshot<'_>, ends| {
            let is_whole = pins.add_the_rest(ends)?;
            out.take_if(|_| is_whole).map(|out| Writer::begin(out, &snapshot)).transpose()
        };
        if let Some(archive) = store.snapshot(|streams| pin::ends_of_logs(folder, streams), dump)? {
            return archive.finish(&pins);
        }
    }
    Err(io::Error::other("retention keeps removing the log that it needs"))
}

fn name_of(path: &Path) -> String {
    printable(&path.display().to_string())
}

/// `output` appears only once it is written, has been read again, and is on disk.
fn save(output: &Path, write: impl FnOnce(&File) -> Result<(), RunError>) -> Result<(), RunError> {
    let failed = || RunError::io(format!("write to {}", name_of(output)));
    if output.metadata().is_ok_and(|it| !it.is_file()) {
        return Err(failed()(io::Error::other("it is not a regular file")));
    }
    let beside = output.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let draft = tempfile::NamedTempFile::with_prefix_in(".wayside", beside).map_err(failed())?;
    write(draft.as_file())?;
    Reader::checked(draft.as_file()).map_err(|why| failed()(io::Error::other(why)))?;
    let synced = draft.as_file().sync_all();
    synced
        .and_then(|()| Ok(draft.persist(output)?))
        .and_then(|_| sync_name(output))
        .map_err(failed())
}

/// Of a server that is stopped.
pub fn back_up(settings: &Settings, output: &Path) -> Result<(), RunError> {
    let (remote, folder) = (settings.remote()?, DataFolder::open_existing(settings.data()?)?);
    let store = folder.store(remote)?;
    save(output, |file| {
        let mut out = BufWriter::new(file);
        write(&folder, &store, &mut out).and_then(|()| out.flush()).map_err(RunError::io("back up"))
    })
}

/// Into an empty folder and an empty database, which stay so if it fails.
pub fn restore(settings: &Settings, backup: &Path) -> Result<(), RunError> {
    let (remote, data, name) = (settings.remote()?, settings.data()?, name_of(backup));
    let file = File::open(backup).map_err(RunError::io(format!("read {name}")))?;
    let refuse = |why| RunError::NotUnderstood(format!("cannot restore {name}: {why}"));
    let mut archive = Reader::checked(BufReader::new(file)).map_err(refuse)?;
    DataFolder::fill(data, remote, |folder, place, pair| {
        let format = archive.database_format();
        let restored = Store::restore(place, format, |loader| archive.unpack(folder, loader), pair);
        restored.map_err(|why| RunError::io(format!("restore {name}"))(why.into()))
    })
}
