//! What a user may name as input, and the files that it stands for.

use std::io;
use std::path::{Path, PathBuf};

use super::archive::{Archive, is_litter, open_file};
use super::encoding::Bytes;
use crate::ReadError;

/// Deeper than this, links probably lead in a circle.
const DEEPEST_FOLDER: usize = 32;

#[derive(Clone, Debug)]
pub enum Source {
    Path(PathBuf),
    Stdin,
    /// A file in a zip archive whose index has been read.
    Member(Archive, String),
}

impl Source {
    /// What messages call it.
    pub fn name(&self) -> String {
        match self {
            Source::Path(path) => path.display().to_string(),
            Source::Stdin => "standard input".into(),
            Source::Member(archive, name) => archive.path().join(name).display().to_string(),
        }
    }

    /// The file on disk that holds it.
    pub fn file(&self) -> Option<&Path> {
        match self {
            Source::Path(path) => Some(path),
            Source::Stdin => None,
            Source::Member(archive, _) => Some(archive.path()),
        }
    }

    /// Its bytes, and their number unless it is a pipe.
    pub(crate) fn open(&self) -> Result<(Bytes, Option<u64>), ReadError> {
        match self {
            Source::Path(path) => open_file(path),
            Source::Stdin => Ok((Box::new(io::stdin()), None)),
            Source::Member(archive, name) => {
                archive.clone().read(name).map(|it| (it.0, Some(it.1)))
            }
        }
    }

    /// The files in a folder or a zip archive, by name and at any depth. Otherwise just itself.
    pub fn files(self) -> Result<Vec<Source>, ReadError> {
        let Source::Path(path) = &self else { return Ok(vec![self]) };
        let mut files = Vec::new();
        add_files(path, 0, &mut files)?;
        match files.is_empty() {
            true => Err(ReadError::not_understood(&self.name(), "it holds no files")),
            false => Ok(files),
        }
    }
}

fn add_files(path: &Path, depth: usize, files: &mut Vec<Source>) -> Result<(), ReadError> {
    let name = path.display().to_string();
    let refuse_timetable = |has: &dyn Fn(&str) -> bool| match has("stop_times.txt")
        && has("trips.txt")
    {
        true => Err(ReadError::not_understood(
            &name,
            "it is a GTFS timetable, which has no events; name it in the rules, with `zones ... from` \
             and `table ... from`",
        )),
        false => Ok(()),
    };
    if let Some(archive) = Archive::open(path)? {
        refuse_timetable(&|file| archive.has(file))?;
        files.extend(archive.members().into_iter().map(|it| Source::Member(archive.clone(), it)));
    } else if !path.is_dir() {
        files.push(Source::Path(path.into()));
    } else if depth == DEEPEST_FOLDER {
        let message =
            format!("it is more than {DEEPEST_FOLDER} folders deep; do links lead in a circle?");
        return Err(ReadError::not_understood(&name, message));
    } else {
        refuse_timetable(&|file| path.join(file).is_file())?;
        let entries =
            path.read_dir().and_then(|it| it.map(|entry| Ok(entry?.file_name())).collect());
        let mut entries: Vec<_> = entries.map_err(|error| ReadError::io(&name, error))?;
        entries.retain(|entry| !is_litter(&entry.to_string_lossy()));
        entries.sort();
        entries.iter().try_for_each(|entry| add_files(&path.join(entry), depth + 1, files))?;
    }
    Ok(())
}
