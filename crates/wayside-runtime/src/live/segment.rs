//! A numbered file of entries: a header, and then frames.
//!
//! A frame is its length in four bytes, four of a hash of those, eight of a hash of its body, all
//! little end first, and a body of [`Entry`]s in postcard. Each is synced before the next is
//! written, so only the very last can be torn. A bad frame anywhere else is damage, and an error.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde::Serialize;
use wayside_model::hash::hash_bytes;

use super::durable::{Header, failed, unusable, write_whole};
use super::entry::{Entry, Past};
use crate::RunError;

pub const HEADER: Header = Header { magic: b"wayside log\n", version: 1 };
const FRAME_HEAD: usize = 16;
/// The frame of [`Entry::Begin`] is no longer.
pub const BEGINNING_BYTES: u64 = 48;

pub fn path_of(folder: &Path, segment: u64) -> PathBuf {
    folder.join(format!("{segment:010}.log"))
}

/// In order.
pub fn numbers(folder: &Path) -> Result<Vec<u64>, RunError> {
    let names: io::Result<Vec<_>> =
        folder.read_dir().and_then(|all| all.map(|it| Ok(it?.file_name())).collect());
    let number = |name: &std::ffi::OsString| name.to_str()?.strip_suffix(".log")?.parse().ok();
    let mut numbers =
        Vec::from_iter(names.map_err(failed("list", folder))?.iter().filter_map(number));
    numbers.sort_unstable();
    Ok(numbers)
}

/// The body of the whole frame that `bytes` begin with.
pub fn frame(bytes: &[u8]) -> Option<&[u8]> {
    let (length, rest) = bytes.split_first_chunk::<4>()?;
    let (check, rest) = rest.split_first_chunk::<4>()?;
    let (hash, rest) = rest.split_first_chunk::<8>()?;
    let rest = (u32::from_le_bytes(*check) == hash_bytes(length) as u32).then_some(rest)?;
    let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
    (u64::from_le_bytes(*hash) == hash_bytes(body)).then_some(body)
}

pub type Visit<'a> = &'a mut dyn FnMut(Entry) -> Result<(), RunError>;

/// Gives where its whole frames end.
pub fn read(path: &Path, from: u64, is_last: bool, visit: Visit<'_>) -> Result<u64, RunError> {
    let bytes = fs::read(path).map_err(failed("read", path))?;
    let all = HEADER.strip(&bytes, path)?;
    let damaged = |rest: &[u8]| {
        unusable(
            path,
            &format!("it is damaged from byte {}; restore a backup", bytes.len() - rest.len()),
        )
    };
    let mut rest = all.get(from as usize..).ok_or_else(|| damaged(&[]))?;
    while let Some(body) = frame(rest) {
        let entries: Vec<Entry> = postcard::from_bytes(body).map_err(|_| damaged(rest))?;
        entries.into_iter().try_for_each(&mut *visit)?;
        rest = &rest[FRAME_HEAD + body.len()..];
    }
    let has_more = || (1..rest.len()).any(|start| frame(&rest[start..]).is_some());
    match rest.is_empty() || (is_last && !has_more()) {
        true => Ok((all.len() - rest.len()) as u64),
        false => Err(damaged(rest)),
    }
}

pub fn framed(body: &(impl Serialize + ?Sized)) -> io::Result<Vec<u8>> {
    let mut bytes = postcard::to_extend(body, vec![0; FRAME_HEAD]).map_err(io::Error::other)?;
    let (head, body) = bytes.split_at_mut(FRAME_HEAD);
    let length = u32::try_from(body.len()).map_err(io::Error::other)?.to_le_bytes();
    let check = (hash_bytes(&length) as u32).to_le_bytes();
    head.copy_from_slice(&[&length[..], &check, &hash_bytes(body).to_le_bytes()].concat());
    Ok(bytes)
}

/// Makes one that begins after `past`, and gives where its frames end.
pub fn make(path: &Path, past: Past, entries: &[Entry]) -> io::Result<u64> {
    let first = framed(&[Entry::Begin(past)][..])?;
    let rest = if entries.is_empty() { Vec::new() } else { framed(entries)? };
    write_whole(path, &[&HEADER.bytes(), &first, &rest])?;
    Ok((first.len() + rest.len()) as u64)
}

/// What had been settled when it began.
pub fn beginning(path: &Path) -> Option<Past> {
    let (mut bytes, length) = (Vec::new(), HEADER.bytes().len() as u64 + BEGINNING_BYTES);
    File::open(path).ok()?.take(length).read_to_end(&mut bytes).ok()?;
    match postcard::from_bytes::<Vec<Entry>>(frame(HEADER.strip(&bytes, path).ok()?)?).ok()?[..] {
        [Entry::Begin(past)] => Some(past),
        _ => None,
    }
}
