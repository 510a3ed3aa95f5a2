//! Compressed files, archives, folders and older encodings.

use std::io::{Cursor, Write};

use flate2::Compression;
use tempfile::TempDir;
use wayside_io::{Input, ReadOptions, Source};

use crate::common::*;

const TEXT: &[u8] = b"id,time\na,1\nb,2\n";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn bzip2(bytes: &[u8]) -> Vec<u8> {
    let mut packer = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut packer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in members {
        packer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        packer.write_all(bytes).unwrap();
    }
    packer.finish().unwrap().into_inner()
}

fn ids(source: Source) -> Result<Vec<String>, String> {
    let read = |file: &Source| read_all(Input::open(file, &ReadOptions::default())?, 1 << 16);
    let reads =
        source.files().and_then(|files| files.iter().map(read).collect::<Result<Vec<_>, _>>());
    Ok(reads
        .map_err(|error| error.to_string())?
        .iter()
        .flat_map(Read::ids)
        .map(String::from)
        .collect())
}

#[test]
fn packed_files_are_read_whole_even_when_joined() {
    for pack in [gzip, bzip2, zstd] {
        for packed in
            [pack(TEXT), [pack(&TEXT[..10]), pack(&TEXT[10..])].concat(), gzip(&pack(TEXT))]
        {
            let read = read(&packed, &[]);
            assert_eq!((read.ids(), read.bytes), (vec!["a", "b"], packed.len() as u64));
        }
        assert_has(&refusal(&pack(TEXT)[..pack(TEXT).len() - 3], &[]), "data is cut short");
    }
    assert_eq!(
        open(zstd(TEXT), &[]).unwrap().describe_format(),
        "CSV in UTF-8, separated by commas, packed with zstd"
    );
}

#[test]
fn a_wrong_checksum_stops_the_run() {
    let mut packed = gzip(TEXT);
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    assert_has(&refusal(packed, &[]), "its gzip data is damaged");
}

#[test]
fn packing_past_the_limits_is_refused() {
    assert_has(
        &refusal(gzip(&gzip(&gzip(&gzip(TEXT)))), &[]),
        "packed more than the limit of 3 times",
    );
    let bomb = file(zstd(&vec![b'\n'; 1 << 20]).repeat(2000));
    assert_has(
        &wayside_io::read_table(bomb.path()).err().unwrap().to_string(),
        "2000 times its size",
    );
}

#[test]
fn the_order_of_day_and_month_is_looked_for_in_a_packed_file_too() {
    let text = format!("id,time\n{}a,13/02/2026 08:00\n", "a,01/02/2026 08:00\n".repeat(20_000));
    let packed = file(gzip(text.as_bytes()));
    let input = Input::open(&Source::Path(packed.path().into()), &ReadOptions::default()).unwrap();
    assert_eq!(input.describe_time(), "a date with the day first");
}

#[test]
fn a_folder_or_an_archive_is_its_files_by_name() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join(name);
    let archive = zip(&[
        ("d/2.csv.gz", &gzip(b"id,time\nd,1")),
        ("d/1.csv", b"id,time\nc,1"),
        ("__MACOSX/d/._1.csv", b"\0"),
    ]);
    std::fs::create_dir(path("a")).unwrap();
    for (name, bytes) in [
        ("b.zip", &archive[..]),
        ("a/day", TEXT),
        (".DS_Store", b"\0"),
        ("_SUCCESS", b""),
        ("ReadMe.md", b"Buses"),
    ] {
        std::fs::write(path(name), bytes).unwrap();
    }
    assert_eq!(ids(Source::Path(path(""))).unwrap(), ["a", "b", "c", "d"]);
    assert_eq!(ids(Source::Path(path("b.zip/1.csv"))).unwrap(), ["c"]);
    assert_has(
        &ids(Source::Path(path("b.zip/3.csv"))).unwrap_err(),
        "it has no file `3.csv`; it has `d/1.csv`",
    );
}

#[test]
fn archives_that_hold_no_events_say_what_they_are() {
    for (members, cause) in [
        (&[("xl/workbook.xml", TEXT)][..], "spreadsheet"),
        (&[("trips.txt", TEXT), ("stop_times.txt", TEXT)], "GTFS timetable"),
        (&[], "holds no files"),
    ] {
        assert_has(&ids(Source::Path(file(zip(members)).path().into())).unwrap_err(), cause);
    }
}

#[test]
fn older_encodings_are_told_by_their_letters_or_by_a_flag() {
    for (label, id, flags) in [
        ("shift_jis", "東京駅行きの都営バス", &[][..]),
        ("gbk", "北京公交车一号线路", &[]),
        ("euc-kr", "서울 시내버스 간선 노선", &[]),
        ("windows-1251", "Автобус до вокзала", &[]),
        ("windows-1252", "Größe à Señor", &[]),
        ("windows-1250", "Łódź żółć", &["--encoding windows-1250"]),
    ] {
        let text = format!("id,time\n{id},1\n{id},2\n");
        let (bytes, ..) = wayside_io::parse_encoding(label).unwrap().encode(&text);
        assert_eq!(read(&bytes, flags).ids(), [id, id], "{label}");
        let is_guess = !["windows-1250", "windows-1252"].contains(&label);
        assert_eq!(open(&bytes, flags).unwrap().remarks().len(), usize::from(is_guess), "{label}");
    }
}
