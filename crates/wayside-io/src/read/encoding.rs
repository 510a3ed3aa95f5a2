//! Makes text with `\n` line endings out of a file's bytes, and refuses what is not text.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};
use std::path::Path;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;
use wayside_model::vectors::Vectors;

use super::archive::open_file;
use super::packing::{has_mark, unpack};
use crate::ReadError;
use crate::limits::{LARGEST_WHOLE_FILE, LONGEST_RECORD};

pub type Bytes = Box<dyn Read + Send>;

/// Appends what one read gives, so it waits only while nothing has arrived. False at the end.
pub fn read_some(reader: &mut impl Read, buffer: &mut Vec<u8>) -> io::Result<bool> {
    let mut piece = [0; 1 << 16];
    loop {
        match reader.read(&mut piece) {
            Ok(count) => {
                buffer.extend_from_slice(&piece[..count]);
                return Ok(count > 0);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

pub fn put_back(head: Vec<u8>, rest: Bytes) -> Bytes {
    Box::new(PutBack(Cursor::new(head), rest))
}

/// Unlike a chain, it frees its head once that has been read.
struct PutBack(Cursor<Vec<u8>>, Bytes);

impl Read for PutBack {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.0.get_ref().is_empty() {
            return self.1.read(buffer);
        }
        let count = self.0.read(buffer)?;
        if self.0.position() == self.0.get_ref().len() as u64 {
            self.0 = Cursor::default();
        }
        Ok(count)
    }
}

/// Gives what [`String::from_utf8_lossy`] does, many times as fast where nothing is lost.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// The start of `reader`, read until it `is_enough` or ends, and the reader with that put back.
pub fn peek(mut reader: Bytes, is_enough: impl Fn(&[u8]) -> bool) -> io::Result<(Vec<u8>, Bytes)> {
    let mut head = Vec::new();
    while !is_enough(&head) {
        if !read_some(&mut reader, &mut head)? {
            // A terminal would wait for a second end of input.
            reader = Box::new(io::empty());
            break;
        }
    }
    Ok((head.clone(), put_back(head, reader)))
}

/// The text of `reader` without its byte order mark, and the encoding that it came in.
/// A mark overrules the encoding that was `said`.
pub fn open_text(
    name: &str,
    mut reader: Bytes,
    said: Option<&'static Encoding>,
) -> Result<(Bytes, &'static Encoding), ReadError> {
    let failed = |error| ReadError::io(name, error);
    let mut head = Vec::new();
    while !has_mark(&head) && read_some(&mut reader, &mut head).map_err(failed)? {}
    let (encoding, mark) = Encoding::for_bom(&head).unwrap_or(match head[..] {
        [1..=127, 0, 1..=127, 0, 1..=127, 0, ..] => (UTF_16LE, 0),
        [0, 1..=127, 0, 1..=127, 0, 1..=127, ..] => (UTF_16BE, 0),
        _ => (said.unwrap_or(UTF_8), 0),
    });
    head.drain(..mark);
    let encoding = if said.is_none() && mark == 0 && encoding == UTF_8 {
        guess_encoding(&head)
    } else {
        encoding
    };
    if encoding != UTF_8 {
        let wide = put_back(std::mem::take(&mut head), reader);
        reader = Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(wide));
    }
    while ends_lines_with_cr(&head).is_none()
        && head.len() <= LONGEST_RECORD
        && read_some(&mut reader, &mut head).map_err(failed)?
    {}
    if is_binary(&head) {
        return Err(ReadError::not_understood(
            name,
            "it is binary data, in no format that is read",
        ));
    }
    let has_cr_endings = ends_lines_with_cr(&head) == Some(true);
    let text = put_back(head, reader);
    Ok((if has_cr_endings { Box::new(CrToLf(text)) } else { text }, encoding))
}

/// UTF-8, unless `head` is plainly in an older encoding of a script other than Latin. Those of
/// Latin differ in so few letters that a guess would often be wrong.
fn guess_encoding(head: &[u8]) -> &'static Encoding {
    const TELLING_RUNS: usize = 4;
    let lines = &head[..memchr::memrchr(b'\n', head).unwrap_or(0)];
    if std::str::from_utf8(lines).is_ok() {
        return UTF_8;
    }
    let (good, bad): (Vec<&[u8]>, Vec<&[u8]>) = (lines.split(|&byte| byte == b'\n'))
        .filter(|line| !line.is_ascii())
        .partition(|line| std::str::from_utf8(line).is_ok());
    // Latin words have few such letters in a row.
    let runs =
        bad.iter().flat_map(|line| line.windows(3)).filter(|it| it.iter().all(|&byte| byte > 127));
    if good.len() >= bad.len() || runs.count() < TELLING_RUNS {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    bad.iter().for_each(|line| _ = detector.feed(&[line, &b"\n"[..]].concat(), false));
    let guess = detector.guess(None, Utf8Detection::Deny);
    let is_latin = [
        "windows-1250",
        "windows-1252",
        "windows-1254",
        "windows-1257",
        "windows-1258",
        "ISO-8859-2",
        "ISO-8859-4",
        "ISO-8859-13",
    ];
    if is_latin.contains(&guess.name()) { UTF_8 } else { guess }
}

/// `None` until the first line ending is whole.
pub fn ends_lines_with_cr(text: &[u8]) -> Option<bool> {
    let ending = &text[memchr::memchr2(b'\r', b'\n', text)?..];
    ending.iter().find(|&&byte| byte != b'\r').map(|&byte| byte != b'\n')
}

fn is_binary(head: &[u8]) -> bool {
    let head = &head[..head.len().min(1024)];
    let controls = head.iter().filter(|&&byte| byte < b' ' && !b"\t\n\r\x1b".contains(&byte));
    controls.count() * 16 > head.len()
}

struct CrToLf(Bytes);

impl Read for CrToLf {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        for byte in &mut buffer[..count] {
            *byte = if *byte == b'\r' { b'\n' } else { *byte };
        }
        Ok(count)
    }
}

/// The text, and how many of its lines were not UTF-8. Each line is judged by itself, so that the
/// result does not depend on where chunks are cut.
pub fn to_text(bytes: Vec<u8>) -> (String, u64) {
    let bytes = match Vectors::fastest().to_string(bytes) {
        Ok(text) => return (text, 0),
        Err(bytes) => bytes,
    };
    let (mut text, mut recoded) = (String::with_capacity(bytes.len()), 0);
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match std::str::from_utf8(line) {
            Ok(line) => text.push_str(line),
            Err(_) => {
                text.push_str(&WINDOWS_1252.decode_without_bom_handling(line).0);
                recoded += 1;
            }
        }
    }
    (text, recoded)
}

/// A file of zones or a table, unpacked.
pub fn read_whole_bytes(path: &Path) -> Result<Vec<u8>, ReadError> {
    let name = path.display().to_string();
    let too_large = || {
        let message = format!("it is larger than the limit of {} GiB", LARGEST_WHOLE_FILE >> 30);
        ReadError::not_understood(&name, message)
    };
    let (file, size) = open_file(path)?;
    if size.is_some_and(|size| size > LARGEST_WHOLE_FILE as u64) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    let read = unpack(&name, file)?.0.take(LARGEST_WHOLE_FILE as u64 + 1).read_to_end(&mut bytes);
    match read.map_err(|error| ReadError::io(&name, error))? > LARGEST_WHOLE_FILE {
        true => Err(too_large()),
        false => Ok(bytes),
    }
}

/// The text of a whole file, ending with a line ending.
pub fn whole_text(name: &str, file: Vec<u8>) -> Result<String, ReadError> {
    let mut bytes = Vec::with_capacity(file.len() + 1);
    let (mut text, _) = open_text(name, Box::new(Cursor::new(file)), None)?;
    text.read_to_end(&mut bytes).map_err(|error| ReadError::io(name, error))?;
    bytes.push(b'\n');
    Ok(to_text(bytes).0)
}
