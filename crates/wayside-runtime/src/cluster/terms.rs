//! What the processes of a run must have in common, and a checkpoint with the run that resumes it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};
use wayside_io::Source;
use wayside_model::hash::{combine, hash_bytes};
use wayside_model::suggest::{printable, quote};

use crate::{Inputs, RunError};

const BLOCK: u64 = 16 << 10;
/// No process reads all of a large input, so that is known by its size and so many of its blocks.
const SAMPLED_BLOCKS: u64 = 64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Term {
    /// Completes "they differ in ...".
    name: String,
    hash: u64,
    /// Empty if it is too long to show.
    value: String,
}

impl Term {
    pub fn shown(name: &str, value: impl ToString) -> Term {
        let value = value.to_string();
        Term { name: name.into(), hash: hash_bytes(value.as_bytes()), value }
    }

    pub fn hashed(name: &str, text: &str) -> Term {
        Term { name: name.into(), hash: hash_bytes(text.as_bytes()), value: String::new() }
    }

    /// Of all that the zones or the table `name` are read from, which may be a folder or an archive.
    pub fn of_named_file(name: &str, path: &Path) -> Result<Term, RunError> {
        let path = path.ancestors().find(|it| it.exists()).unwrap_or(path);
        let mut files = vec![path.to_path_buf()];
        if path.is_dir() {
            let entries = path.read_dir().and_then(|it| it.map(|it| Ok(it?.path())).collect());
            files = entries.map_err(unreadable(path))?;
            files.sort();
        }
        let mut files = files.iter().filter(|it| it.is_file());
        let hash =
            files.try_fold(0, |hash, it| Ok::<_, RunError>(combine(hash, digest(it, None)?)))?;
        Ok(Term { name: format!("the zones or table {}", quote(name)), hash, value: String::new() })
    }

    /// Their paths may differ from one machine to the next.
    pub fn of_inputs(inputs: &Inputs) -> Result<Vec<Term>, RunError> {
        let mut files = Vec::from_iter(inputs.files());
        // The members of an archive.
        files.dedup();
        let mut terms = vec![Term::shown("the number of inputs", inputs.files().len())];
        for (index, path) in files.into_iter().enumerate() {
            let name = Source::Path(path.file_name().unwrap_or_default().into()).name();
            let hash = digest(path, Some(SAMPLED_BLOCKS))?;
            terms.push(Term {
                name: format!("input {}", index + 1),
                hash,
                value: printable(&name),
            });
        }
        Ok(terms)
    }
}

fn unreadable(path: &Path) -> impl FnOnce(io::Error) -> RunError {
    RunError::io(format!("read {}", printable(&path.display().to_string())))
}

fn digest(path: &Path, most_blocks: Option<u64>) -> Result<u64, RunError> {
    let read = || {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let blocks = size.div_ceil(BLOCK).min(most_blocks.unwrap_or(u64::MAX));
        let (mut hash, mut bytes) = (size, Vec::with_capacity(BLOCK as usize));
        for block in 0..blocks {
            let last = u128::from(size.saturating_sub(BLOCK));
            let start = last * u128::from(block) / u128::from(blocks - 1).max(1);
            file.seek(SeekFrom::Start(start as u64))?;
            bytes.clear();
            (&file).take(BLOCK).read_to_end(&mut bytes)?;
            hash = combine(hash, hash_bytes(&bytes));
        }
        Ok(hash)
    };
    read().map_err(unreadable(path))
}

/// The first term in which they differ, in words.
pub fn difference(ours: &[Term], theirs: &[Term]) -> Option<String> {
    let mut pairs = ours.iter().zip(theirs);
    match pairs.find(|(a, b)| (&a.name, a.hash) != (&b.name, b.hash)) {
        Some((a, b)) if a.name != b.name || a.value.is_empty() => Some(a.name.clone()),
        Some((a, b)) if a.value == b.value => Some(format!("{} ({})", a.name, a.value)),
        Some((a, b)) => Some(format!("{} ({} and {})", a.name, a.value, b.value)),
        None => ours.get(theirs.len()).or(theirs.get(ours.len())).map(|it| it.name.clone()),
    }
}
