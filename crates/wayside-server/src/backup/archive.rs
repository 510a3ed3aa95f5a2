//! The stored format of a backup: a zip archive of `tables/NAME.jsonl`, the data folder's files under
//! their own paths, and last of all `manifest.json`, which lists the others.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, Write};
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use wayside_model::suggest::{printable, quote};
use wayside_runtime::live::{annex_segment, sync_name};
use zip::write::{SimpleFileOptions, StreamWriter};
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::pin::Pins;
use crate::folder::{DataFolder, is_stored_upload, make_private, touch};
use crate::store::{Loader, Snapshot, Table};
use crate::times::{date_text, now};

const FORMAT: u64 = 1;
const MANIFEST: &str = "manifest.json";
const LONGEST_MANIFEST: u64 = 256 << 20;

#[derive(Serialize, Deserialize)]
struct Manifest {
    #[serde(flatten)]
    version: Version,
    made: String,
    tables: Vec<Table>,
    files: Vec<Entry>,
}

/// What every format's manifest has.
#[derive(Serialize, Deserialize)]
struct Version {
    format: u64,
    database_format: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    pub path: String,
    pub bytes: u64,
    /// In milliseconds since 1970. Retention goes by it.
    pub modified: u64,
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit())
}

pub fn segment_number(file: &str) -> Option<u64> {
    file.strip_suffix(".log").filter(|it| is_number(it))?.parse().ok()
}

/// No such path can leave the folder.
fn is_of_a_data_folder(path: &str) -> bool {
    match Vec::from_iter(path.split('/'))[..] {
        ["uploads", name] => is_stored_upload(name),
        ["streams", stream, "checkpoint"] => is_number(stream),
        ["streams", stream, "log", name] if annex_segment(name).is_some() => is_number(stream),
        ["streams", stream, "log" | "evidence", name] => {
            is_number(stream) && segment_number(name).is_some()
        }
        _ => false,
    }
}

fn path_of(table: &Table) -> String {
    format!("tables/{}.jsonl", table.name)
}

/// Fails only once. A `ZipWriter` that is dropped writes its end, and prints any failure of that.
struct Fused<W>(Option<W>);

impl<W: Write> Write for Fused<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.as_mut().map_or(Ok(()), |out| out.write_all(bytes));
        written.inspect_err(|_| self.0 = None).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Writer<W: Write> {
    zip: ZipWriter<StreamWriter<Fused<W>>>,
    tables: Vec<Table>,
}

fn options() -> SimpleFileOptions {
    let options = SimpleFileOptions::default().large_file(true).unix_permissions(0o600);
    options.compression_method(CompressionMethod::Deflated).compression_level(Some(1))
}

impl<W: Write> Writer<W> {
    /// With the tables. Whoever gave `out` flushes it.
    pub fn begin(out: W, snapshot: &Snapshot<'_>) -> io::Result<Writer<W>> {
        let (mut zip, mut tables) = (ZipWriter::new_stream(Fused(Some(out))), snapshot.tables()?);
        for table in &mut tables {
            zip.start_file(path_of(table), options())?;
            snapshot.dump(table, &mut zip)?;
        }
        Ok(Writer { zip, tables })
    }

    pub fn finish(self, pins: &Pins<'_>) -> io::Result<()> {
        let (Writer { mut zip, tables }, mut files) = (self, pins.files.clone());
        for (index, entry) in files.iter_mut().enumerate() {
            zip.start_file(&entry.path, options())?;
            // A log is cut back after a write that failed.
            entry.bytes = io::copy(&mut File::open(pins.path(index))?.take(entry.bytes), &mut zip)?;
        }
        zip.start_file(MANIFEST, options())?;
        let version = Version { format: FORMAT, database_format: Snapshot::FORMAT };
        let manifest = Manifest { version, made: date_text(now()), tables, files };
        zip.write_all(&serde_json::to_vec_pretty(&manifest)?)?;
        Ok(zip.finish().map(drop)?)
    }
}

pub struct Reader<R> {
    zip: ZipArchive<R>,
    manifest: Manifest,
}

fn damaged(part: &str, why: impl ToString) -> String {
    format!("it is damaged in {}: {}", quote(part), printable(&why.to_string()))
}

fn read_manifest(zip: &mut ZipArchive<impl Read + Seek>) -> Result<Manifest, String> {
    let no_manifest = |_| format!("it is no whole backup, since it has no `{MANIFEST}`");
    let (file, mut text) = (zip.by_name(MANIFEST).map_err(no_manifest)?, Vec::new());
    file.take(LONGEST_MANIFEST).read_to_end(&mut text).map_err(|why| damaged(MANIFEST, why))?;
    let Version { format, database_format } =
        serde_json::from_slice(&text).map_err(|why| damaged(MANIFEST, why))?;
    if format > FORMAT || database_format > Snapshot::FORMAT {
        return Err("a newer Wayside wrote it".into());
    }
    serde_json::from_slice(&text).map_err(|why| damaged(MANIFEST, why))
}

impl<R: Read + Seek> Reader<R> {
    /// Reads all of it. The error says what is wrong.
    pub fn checked(file: R) -> Result<Reader<R>, String> {
        let no_zip = |why| format!("it is cut short, or is no backup: {why}");
        let mut zip = ZipArchive::new(file).map_err(no_zip)?;
        let manifest = read_manifest(&mut zip)?;
        if let Some(Entry { path, .. }) =
            manifest.files.iter().find(|it| !is_of_a_data_folder(&it.path))
        {
            return Err(format!("{} is not a file of a data folder", quote(path)));
        }
        let tables = manifest.tables.iter().map(|it| (path_of(it), None));
        let files = manifest.files.iter().map(|it| (it.path.clone(), Some(it.bytes)));
        let mut seen = HashSet::new();
        for (path, bytes) in tables.chain(files) {
            let part = zip.by_name(&path).map_err(|why| damaged(&path, why))?;
            let bytes = bytes.unwrap_or(part.size());
            // Its checksum is compared once its end has been read.
            let read = io::copy(&mut part.take(bytes.saturating_add(1)), &mut io::sink());
            if read.map_err(|why| damaged(&path, why))? != bytes || !seen.insert(path.clone()) {
                return Err(damaged(&path, "it is not as the manifest says"));
            }
        }
        if zip.len() != seen.len() + 1 {
            return Err(damaged(MANIFEST, "the archive has files that it does not list"));
        }
        Ok(Reader { zip, manifest })
    }

    pub fn database_format(&self) -> usize {
        self.manifest.version.database_format
    }

    pub fn unpack(&mut self, folder: &DataFolder, loader: &mut Loader<'_>) -> io::Result<()> {
        for table in &self.manifest.tables {
            loader.load(table, BufReader::new(self.zip.by_name(&path_of(table))?))?;
        }
        for Entry { path, modified, .. } in &self.manifest.files {
            let target = folder.path().join(path);
            target.parent().map_or(Ok(()), make_private)?;
            let mut file = touch(&target)?;
            io::copy(&mut self.zip.by_name(path)?, &mut file)?;
            let modified = UNIX_EPOCH.checked_add(Duration::from_millis(*modified));
            file.set_modified(
                modified.ok_or_else(|| io::Error::other(damaged(path, "its time")))?,
            )?;
            file.sync_all().and_then(|()| sync_name(&target))?;
        }
        Ok(())
    }
}
