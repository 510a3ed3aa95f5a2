//! What the log and the checkpoint share: a header with a version, and a file that appears whole.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::Path;

use wayside_model::suggest::printable;
use wayside_model::time::Duration;

use crate::RunError;

pub struct Header {
    pub magic: &'static [u8],
    pub version: u32,
}

impl Header {
    pub fn bytes(&self) -> Vec<u8> {
        [self.magic, &self.version.to_le_bytes()].concat()
    }

    /// What follows it.
    pub fn strip<'a>(&self, bytes: &'a [u8], path: &Path) -> Result<&'a [u8], RunError> {
        let rest = bytes.strip_prefix(self.magic).and_then(<[u8]>::split_first_chunk);
        match rest.map(|(version, rest)| (u32::from_le_bytes(*version), rest)) {
            Some((version, rest)) if version == self.version => Ok(rest),
            Some((version, _)) if version > self.version => Err(unusable(
                path,
                &format!("it has format {version}, which only a newer Wayside can read"),
            )),
            _ => Err(unusable(path, "it is damaged, or is not Wayside's")),
        }
    }
}

pub fn failed(action: &str, path: &Path) -> impl FnOnce(io::Error) -> RunError {
    move |cause| RunError::io(format!("{action} {}", printable(&path.display().to_string())))(cause)
}

pub fn unusable(path: &Path, why: &str) -> RunError {
    failed("use", path)(io::Error::new(io::ErrorKind::InvalidData, why))
}

/// Makes the entry that names `path` in its folder last through a crash.
pub fn sync_name(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Windows cannot open a folder as a file, and needs no such step.
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

pub fn make_folder(path: &Path) -> io::Result<()> {
    if path.as_os_str().is_empty() || path.is_dir() {
        return Ok(());
    }
    path.parent().map_or(Ok(()), make_folder)?;
    fs::create_dir_all(path).and_then(|()| sync_name(path))
}

pub fn write_whole(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let draft = path.with_extension("new");
    let written = File::create(&draft).and_then(|mut file| {
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.sync_all()?;
        fs::rename(&draft, path)
    });
    // On a full disk the draft would take the room that is left.
    written.inspect_err(|_| _ = fs::remove_file(&draft)).and_then(|()| sync_name(path))
}

/// A number that no other call gives, in any process.
pub fn unique() -> u64 {
    RandomState::new().hash_one(std::time::SystemTime::now())
}

pub fn is_older(time: io::Result<std::time::SystemTime>, age: Duration) -> bool {
    let elapsed = time.ok().and_then(|it| it.elapsed().ok());
    elapsed.is_some_and(|it| Duration::from_seconds(it.as_secs_f64()) >= age)
}
