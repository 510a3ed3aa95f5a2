//! A file that has no name until it is whole, so that even a killed run leaves nothing behind.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::{Builder, TempPath};

/// So much is sent to the disk at a time, while the run goes on, that little is left for its end.
const STRETCH: u64 = 2 << 20;

pub struct Draft {
    path: PathBuf,
    file: File,
    length: u64,
    sent: u64,
}

impl Draft {
    /// It will replace `path`.
    pub fn new(path: PathBuf) -> io::Result<Draft> {
        let folder = folder_of(&path);
        let file = system::create(folder).or_else(|_| tempfile::tempfile_in(folder))?;
        Ok(Draft { path, file, length: 0, sent: 0 })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all(bytes)?;
        self.length += bytes.len() as u64;
        while self.length - self.sent >= STRETCH {
            system::begin_to_store(&self.file, self.sent);
            self.sent += STRETCH;
        }
        Ok(())
    }

    pub fn clear(&mut self) -> io::Result<()> {
        (self.length, self.sent) = (0, 0);
        self.file.set_len(0).and_then(|()| self.file.rewind())
    }

    /// The file gets the permissions of the old one, or else of any new file.
    pub fn commit(mut self) -> io::Result<()> {
        let (folder, old) = (folder_of(&self.path), fs::metadata(&self.path).ok());
        let settle =
            |file: &File| old.iter().try_for_each(|old| file.set_permissions(old.permissions()));
        let mut names = Builder::new();
        names.prefix(".wayside");
        let named: io::Result<TempPath> = settle(&self.file).and_then(|()| {
            self.file.sync_data()?;
            Ok(names.make_in(folder, |name| system::link(&self.file, name))?.into_temp_path())
        });
        let named = match named {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => {
                let mut copy = names.make_in(folder, |name| File::create_new(name))?;
                settle(copy.as_file())?;
                self.file.rewind()?;
                io::copy(&mut self.file, copy.as_file_mut())?;
                copy.as_file().sync_data()?;
                copy.into_temp_path()
            }
            named => named?,
        };
        named.persist(&self.path).map_err(|failure| failure.error)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(target_os = "linux")]
mod system {
    use std::num::NonZero;
    use std::os::fd::AsRawFd;

    use rustix::fs::{Advice, AtFlags, CWD, Mode, OFlags};

    use super::*;

    pub fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        Ok(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666))?.into())
    }

    /// As open(2) describes for `O_TMPFILE`.
    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let own = format!("/proc/self/fd/{}", file.as_raw_fd());
        match rustix::fs::linkat(CWD, own, CWD, name, AtFlags::SYMLINK_FOLLOW) {
            Err(rustix::io::Errno::EXIST) => Err(io::ErrorKind::AlreadyExists.into()),
            linked => linked.map_err(|_| io::ErrorKind::Unsupported.into()),
        }
    }

    /// This advice starts to write dirty pages, and does not wait for them.
    pub fn begin_to_store(file: &File, from: u64) {
        let _ = rustix::fs::fadvise(file, from, NonZero::new(STRETCH), Advice::DontNeed);
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::*;

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn begin_to_store(_: &File, _: u64) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_draft_replaces_its_file_whole_whether_or_not_it_can_be_linked() {
        for can_link in [true, false] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().join("out.jsonl");
            fs::write(&path, "old").unwrap();
            let mut draft = Draft::new(path.clone()).unwrap();
            if !can_link {
                let (file, name) =
                    tempfile::NamedTempFile::new_in(folder.path()).unwrap().into_parts();
                (draft.file, _) = (file, name.close());
            }
            let long = vec![b'x'; 2 * STRETCH as usize + 1];
            for bytes in [&long[..], b"dropped"] {
                draft.write(bytes).unwrap();
            }
            draft.clear().unwrap();
            draft.write(&long).unwrap();
            assert_eq!(fs::read(&path).unwrap(), b"old");
            draft.commit().unwrap();
            assert!(fs::read(&path).unwrap() == long);
            assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        }
    }
}
