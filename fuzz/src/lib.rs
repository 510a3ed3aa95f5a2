//! What each fuzz target does with its bytes. None may panic, hang or fill the memory.
//!
//! Each says how much it understood, so that a test can show that it reaches its parser.

use std::io::{Cursor, Write};
use std::sync::Arc;

use wayside_engine::{Options, Plan};
use wayside_io::{Input, Pace, ReadError, ReadOptions, read_table, read_zones};
use wayside_lang::NoFiles;
use wayside_lang::diagram::{Diagram, Format};
use wayside_model::schema::Layout;
use wayside_model::time::Time;

/// Compiles rules, as far as the net's picture and the engine's plan. Gives how many there are.
pub fn rules(bytes: &[u8]) -> usize {
    let text = String::from_utf8_lossy(bytes);
    let (diagnostics, count) = match wayside_lang::compile(&text, &NoFiles, None) {
        Ok(program) => {
            drop((
                Diagram::of(&program).render(Format::Svg),
                Plan::new(&program, Options::default()),
            ));
            (program.warnings, program.rules.len())
        }
        Err(diagnostics) => (diagnostics, 0),
    };
    diagnostics.iter().for_each(|it| drop(it.render(&text, "rules", false)));
    count
}

/// Reads an input in any format, and gives how many events it has. A first byte below 4 is no part
/// of it, and chooses the pace and the size of chunks.
pub fn events(bytes: &[u8]) -> usize {
    let (choice, bytes) = match bytes {
        [choice @ ..4, rest @ ..] => (*choice, rest),
        _ => (0, bytes),
    };
    let pace = if choice & 1 == 0 { Pace::Stored } else { Pace::Live };
    read(bytes.to_vec(), pace, if choice & 2 == 0 { 1 << 16 } else { 1 }).unwrap_or(0)
}

/// Reads the bytes as the content of a BSM, a SPaT and a MAP, in frames whose lengths are right.
pub fn j2735(bytes: &[u8]) -> usize {
    let content = &bytes[..bytes.len().min(0x3fff)];
    let length = (0x8000 | content.len() as u16).to_be_bytes();
    let length = if content.len() < 128 { &length[1..] } else { &length[..] };
    let frames = [20, 19, 18].map(|id| [&[0, id], length, content].concat());
    let as_hex =
        |frame: &Vec<u8>| frame.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
    let lines = frames.iter().map(as_hex).collect::<Vec<_>>().join("\n");
    let zones = in_a_file(&frames[2], |path| read_zones(path).map_or(0, |it| it.features.len()));
    zones
        + [frames.concat(), lines.into()]
            .map(|it| read(it, Pace::Stored, 1 << 16).unwrap_or(0))
            .iter()
            .sum::<usize>()
}

/// Reads a file as a table and as zones, and gives how many of the two it is.
pub fn tables(bytes: &[u8]) -> usize {
    in_a_file(bytes, |path| {
        usize::from(read_table(path).is_ok()) + usize::from(read_zones(path).is_ok())
    })
}

fn in_a_file(bytes: &[u8], work: impl Fn(&std::path::Path) -> usize) -> usize {
    let file = tempfile::NamedTempFile::new().and_then(|mut it| it.write_all(bytes).map(|()| it));
    file.map_or(0, |file| work(file.path()))
}

fn read(bytes: Vec<u8>, pace: Pace, chunk_size: usize) -> Result<usize, ReadError> {
    let options = ReadOptions { received: Some(Time(1_772_352_000_000)), ..ReadOptions::default() };
    let input = Input::of_reader("input", Cursor::new(bytes), pace, &options)?;
    let schema = input.schema();
    let layout = Layout {
        intervals: schema.intervals,
        place: schema.place,
        kinds: schema.kinds,
        measures: schema.reports,
        fields: schema.columns.iter().map(|column| column.name.to_lowercase()).collect(),
    };
    let (mut chunker, decoder) = input.start(Arc::new(layout));
    chunker.set_chunk_size(chunk_size);
    let mut count = 0;
    while let Some(chunk) = chunker.next_chunk()? {
        let batch = decoder.decode(chunk).batch;
        count +=
            (0..batch.len()).map(|row| batch.event(row)).filter(|it| !it.id.is_empty()).count();
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_target_reaches_its_parser() {
        assert_eq!(rules(b"use overtaking rule r each v when v(speed > 3 m/s)"), 2);
        assert_eq!([events(b"id,time\na,1\nb,2\n"), events(b"\x03{\"id\":1,\"time\":2}")], [2, 1]);
        assert_eq!(tables(b"id,lon,lat\na,1,2\n"), 2);
        // The core of a BSM with every field at its least, once in binary and once in hex.
        assert_eq!(j2735(&[0; 37]), 2);
    }
}
