//! Lets a path go on into a zip archive, as if that were a folder: `feed.zip/stops.txt`.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use wayside_model::suggest::{list, quote};
use zip::ZipArchive;
use zip::result::ZipError;

use super::encoding::Bytes;
use super::meter::Meter;
use super::packing::{Packing, Unpacked};
use super::piped::piped;
use crate::ReadError;

/// Clones share the index, and read on their own.
#[derive(Clone, Debug)]
pub struct Archive {
    path: Arc<Path>,
    zip: ZipArchive<Reopened>,
}

/// A file that each clone opens when it first reads, so that thousands of clones hold none open.
#[derive(Debug)]
struct Reopened {
    path: Arc<Path>,
    file: Option<BufReader<File>>,
}

impl Clone for Reopened {
    fn clone(&self) -> Reopened {
        Reopened { path: self.path.clone(), file: None }
    }
}

impl Reopened {
    fn file(&mut self) -> io::Result<&mut BufReader<File>> {
        let file =
            self.file.take().map_or_else(|| File::open(&self.path).map(BufReader::new), Ok)?;
        Ok(self.file.insert(file))
    }
}

impl Read for Reopened {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file()?.read(buffer)
    }
}

impl Seek for Reopened {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file()?.seek(to)
    }
}

/// What is left beside files of data, such as `.DS_Store`, `_SUCCESS` and `README.md`.
pub fn is_litter(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_uppercase();
    name.starts_with(['.', '_'])
        || ["Thumbs.db", "desktop.ini"].contains(&name)
        || ["README", "LICENSE", "LICENCE"].contains(&stem.as_str())
}

fn unreadable(path: &Path, error: ZipError) -> ReadError {
    let name = path.display().to_string();
    match error {
        ZipError::Io(error) if error.raw_os_error().is_some() => ReadError::io(&name, error),
        error => {
            ReadError::not_understood(&name, format!("the zip archive cannot be read: {error}"))
        }
    }
}

impl Archive {
    /// `None` unless `path` is a regular file that begins as a zip archive does.
    pub fn open(path: &Path) -> Result<Option<Archive>, ReadError> {
        let mut mark = [0; 4];
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        let Some(mut file) = file else { return Ok(None) };
        if file.read_exact(&mut mark).is_err() || Packing::of(&mark) != Some(Packing::Zip) {
            return Ok(None);
        }
        let zip = ZipArchive::new(Reopened { path: path.into(), file: None })
            .map_err(|error| unreadable(path, error))?;
        if ["xl/workbook.xml", "META-INF/manifest.xml"]
            .iter()
            .any(|it| zip.index_for_name(it).is_some())
        {
            let name = path.display().to_string();
            return Err(ReadError::not_understood(&name, "it is a spreadsheet; save it as CSV"));
        }
        Ok(Some(Archive { path: path.into(), zip }))
    }

    /// The archive that `path` leads into, and the rest of the path.
    pub fn around(path: &Path) -> Result<Option<(Archive, String)>, ReadError> {
        let Some(outer) = path.ancestors().skip(1).find(|it| it.is_file()) else { return Ok(None) };
        let inner = path.strip_prefix(outer).unwrap_or(path).iter();
        let inner = inner.map(|it| it.to_string_lossy()).collect::<Vec<_>>().join("/");
        Ok(Archive::open(outer)?.map(|archive| (archive, inner)))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Its files, in the order of their names.
    pub fn members(&self) -> Vec<String> {
        let names = self.zip.file_names().filter_map(|it| it.ok()).map(String::from);
        let is_wanted = |name: &String| !name.ends_with('/') && !name.split('/').any(is_litter);
        let mut names: Vec<String> = names.filter(is_wanted).collect();
        names.sort();
        names
    }

    /// A folder around everything need not be named, since zipping a folder adds one.
    fn find(&self, name: &str) -> Option<usize> {
        self.zip.index_for_name(name).or_else(|| {
            let members = self.members();
            let (folder, _) = members.first()?.split_once('/')?;
            let is_around_all = members.iter().all(|it| it.split('/').next() == Some(folder));
            self.zip.index_for_name(&format!("{folder}/{name}")).filter(|_| is_around_all)
        })
    }

    /// The content of a member, and its size.
    pub fn read(mut self, name: &str) -> Result<(Bytes, u64), ReadError> {
        let Some(index) = self.find(name) else {
            let members = self.members();
            let members = list(members.iter().take(20).map(String::as_str));
            let message = format!("it has no file {}; it has {members}", quote(name));
            return Err(ReadError::not_understood(&self.path.display().to_string(), message));
        };
        let member = self.zip.by_index(index).map_err(|error| unreadable(&self.path, error))?;
        let (size, packed) = (member.size(), member.compressed_size());
        drop(member);
        let name = self.path.display().to_string();
        // A member borrows its archive, so a thread holds both.
        let content = piped(move |give| {
            let mut content =
                Unpacked::new(self.zip.by_index(index)?, Packing::Zip, Meter::at(packed));
            loop {
                let mut piece = Vec::new();
                match (&mut content).take(1 << 16).read_to_end(&mut piece)? {
                    0 => return Ok(()),
                    _ => give(piece)?,
                }
            }
        });
        Ok((content.map_err(|error| ReadError::io(&name, error))?, size))
    }
}

/// Whether `path` is a file, on disk or in an archive.
pub fn exists(path: &Path) -> bool {
    let is_member = || matches!(Archive::around(path), Ok(Some((it, name))) if it.has(&name));
    path.is_file() || is_member()
}

/// The bytes of a file, on disk or in an archive, and their number unless it is a pipe. An archive
/// of one file stands for that file.
pub fn open_file(path: &Path) -> Result<(Bytes, Option<u64>), ReadError> {
    let name = path.display().to_string();
    let member = match Archive::open(path)? {
        Some(archive) => match &archive.members()[..] {
            [only] => Some((archive, only.clone())),
            [] => return Err(ReadError::Empty { input: name }),
            several @ [first, ..] => {
                let message = format!(
                    "it is a zip archive of {} files; name one, as in {}",
                    several.len(),
                    quote(&path.join(first).display().to_string())
                );
                return Err(ReadError::not_understood(&name, message));
            }
        },
        None => Archive::around(path)?,
    };
    if let Some((archive, member)) = member {
        return archive.read(&member).map(|(bytes, size)| (bytes, Some(size)));
    }
    let file = File::open(path).map_err(|error| ReadError::io(&name, error))?;
    let metadata = file.metadata().map_err(|error| ReadError::io(&name, error))?;
    if metadata.is_dir() {
        return Err(ReadError::not_understood(&name, "it is a folder; name a file in it"));
    }
    Ok((Box::new(file), metadata.is_file().then_some(metadata.len())))
}
