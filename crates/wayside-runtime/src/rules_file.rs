//! A rules file, and the zones and tables beside it.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use wayside_geo::geometry::Features;
use wayside_io::{ReadError, read_table, read_zones};
use wayside_lang::Files;
use wayside_model::sheet::Sheet;
use wayside_model::suggest::printable;

use crate::RunError;

const LARGEST_MEBIBYTES: u64 = 64;

/// Paths in a rules file are relative to this.
pub struct Folder(pub PathBuf);

impl Folder {
    pub fn beside(rules: &Path) -> Folder {
        Folder(rules.parent().unwrap_or(Path::new("")).into())
    }
}

/// The diagnostic around it names the file already.
fn reason(error: ReadError) -> String {
    match error {
        ReadError::NotUnderstood { message, .. } => message,
        other => other.to_string(),
    }
}

impl Files for Folder {
    fn zones(&self, path: &str) -> Result<Features, String> {
        read_zones(&self.0.join(path)).map_err(reason)
    }

    fn table(&self, path: &str) -> Result<Sheet, String> {
        read_table(&self.0.join(path)).map_err(reason)
    }
}

/// UTF-8, or UTF-16 with a byte order mark. Every line ends as `\n`.
pub fn read_rules(path: &Path) -> Result<String, RunError> {
    let name = printable(&path.display().to_string());
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take((LARGEST_MEBIBYTES << 20) + 1).read_to_end(&mut bytes))
        .map_err(RunError::io(format!("read {name}")))?;
    let refuse = |why: String| Err(RunError::NotUnderstood(format!("{name}: {why}")));
    if bytes.len() as u64 > LARGEST_MEBIBYTES << 20 {
        return refuse(format!(
            "a rules file is at most {LARGEST_MEBIBYTES} MiB; the rules come first, then the input"
        ));
    }
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
    let (text, is_malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
    let text = if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    };
    let malformed = is_malformed.then(|| text.find(char::REPLACEMENT_CHARACTER)).flatten();
    match text.find('\0').into_iter().chain(malformed).min() {
        Some(offset) => {
            let line = text[..offset].matches('\n').count() + 1;
            refuse(if text[offset..].starts_with('\0') {
                format!("line {line} has a NUL character; remove it, or save the file as UTF-8")
            } else {
                format!("line {line} is not {} text; save the file as UTF-8", encoding.name())
            })
        }
        None => Ok(text),
    }
}
