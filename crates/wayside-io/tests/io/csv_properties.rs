//! The CSV splitter on generated files, against the `csv` crate and against itself.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wayside_io::{Input, Pace};
use wayside_model::vectors::Vectors;

use crate::common::*;

fn noise(random: &mut ChaCha8Rng, pieces: &[&str], longest: usize) -> String {
    (0..random.random_range(0..=longest)).map(|_| *pieces.choose(random).unwrap()).collect()
}

#[test]
fn well_formed_files_split_as_the_csv_crate_splits_them() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let pieces = ["a", "b", "word", "x y", "\u{e9}", "\"", ",", ";", "\t", "|", "\n", "\r\n", "'"];
    for _ in 0..400 {
        let separator = *b",;\t|".choose(&mut random).unwrap();
        let ending =
            *[csv::Terminator::CRLF, csv::Terminator::Any(b'\n')].choose(&mut random).unwrap();
        let style =
            *[csv::QuoteStyle::Always, csv::QuoteStyle::Necessary].choose(&mut random).unwrap();
        let mut writer = csv::WriterBuilder::new()
            .delimiter(separator)
            .terminator(ending)
            .quote_style(style)
            .from_writer(vec![]);
        writer.write_record(["p", "id", "q", "time", "r"]).unwrap();
        for row in 0..random.random_range(1..40) {
            let some = &pieces[..if random.random() { 5 } else { pieces.len() }];
            let [p, q, r] = [6, 30, 6].map(|longest| noise(&mut random, some, longest));
            writer.write_record([p, format!("v{row}"), q, row.to_string(), r]).unwrap();
        }
        let text = writer.into_inner().unwrap();
        let mut reader = csv::ReaderBuilder::new().delimiter(separator).from_reader(&text[..]);
        let expected: Vec<Vec<String>> =
            reader.records().map(|it| it.unwrap().iter().map(String::from).collect()).collect();

        let read = read_all(open(&text, &[]).unwrap(), random.random_range(1..600)).unwrap();
        let found: Vec<Vec<String>> = read
            .events
            .iter()
            .map(|it| it.fields.iter().map(|(_, cell)| cell.to_string()).collect())
            .collect();
        assert_eq!(found, expected, "{:?}", String::from_utf8_lossy(&text));
        assert_eq!((read.rejects.len(), read.bytes), (0, text.len() as u64));
    }
}

#[test]
fn any_text_reads_the_same_however_it_is_cut() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let pieces = [
        "a",
        "1",
        "1",
        ",",
        ",",
        "\"",
        "\"",
        "\n",
        "\r",
        " ",
        "\u{e9}",
        "\nb,2,",
        "\nb,3,x\n",
        "\nc,4,\"",
    ];
    let clean = format!("id,time,note\n{}", "a,0,x\n".repeat(120));
    for _ in 0..1500 {
        let mut text = (clean.clone() + &noise(&mut random, &pieces, 60)).into_bytes();
        if random.random_bool(0.2) {
            text.insert(random.random_range(clean.len()..=text.len()), 0xf6);
        }
        let whole = read_all(open(&text, &[]).unwrap(), usize::MAX).unwrap();
        let mut options = options(&[]);
        options.vectors = Vectors::PORTABLE;
        let pace = *[Pace::Live, Pace::Stored].choose(&mut random).unwrap();
        let input =
            Input::of_reader("in", std::io::Cursor::new(text.clone()), pace, &options).unwrap();
        let cut = read_all(input, random.random_range(1..40)).unwrap();
        assert!(whole == cut, "{:?}", String::from_utf8_lossy(&text[clean.len()..]));
        assert_eq!(whole.counts.events(), whole.events.len() as u64);
    }
}

#[test]
fn a_bad_quote_costs_only_its_own_line() {
    let read = read(
        "id,time,note\na,0,\"open\na,1,fine\na,2,\"x\"y\na,3,\"ok\"\na,4,5\" nail\na,5,\"again\na,6,last",
        &[],
    );
    assert_eq!(read.field("note"), ["fine", "ok", "5\" nail", "last"]);
    let rejected: Vec<_> = read.rejects.iter().map(|it| (it.line, it.record.as_str())).collect();
    assert_eq!(rejected, [(2, "a,0,\"open"), (4, "a,2,\"x\"y"), (7, "a,5,\"again")]);
}

#[test]
fn a_record_of_several_lines_keeps_the_count_of_lines() {
    let read = read("id,time,note\r\na,0,\"two\r\nlines\"\r\n\r\na,1,x\r\na,1,x", &[]);
    let lines: Vec<_> = read.origins.iter().map(|(line, text, _)| (*line, text.as_str())).collect();
    assert_eq!(lines, [(2, "a,0,\"two\r\nlines\""), (5, "a,1,x"), (6, "a,1,x")]);
    assert_ne!(read.origins[0].2, read.origins[1].2);
    assert_eq!(read.origins[1].2, read.origins[2].2);
}

#[test]
fn a_quote_stays_open_for_at_most_a_hundred_lines() {
    let read = read(format!("id,time,note\na,0,\"open\n{}a,2,5\"\n", "a,1,x\n".repeat(100)), &[]);
    assert_eq!((read.counts.records, read.counts.skipped), (102, 1));
}

#[test]
fn no_bytes_make_the_reader_panic() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let pieces = [
        "id,time,lat,lon\n",
        "id;date;time\n",
        "{\"id\":1,\"time\":",
        "\"coordinates\":[",
        "{",
        "}",
        "]",
        ":",
        ",",
        ",",
        ";",
        "\"",
        "\n",
        "\n",
        "\r",
        "a",
        "1",
        "-",
        ".",
        "e99",
        "\u{feff}",
        "\u{e9}",
        "03/04/2026",
        "(",
        ")",
        " ",
    ];
    for _ in 0..5000 {
        let text = noise(&mut random, &pieces, 25);
        if let Ok(read) = open(&text, &[]).and_then(|input| read_all(input, 16)) {
            assert_eq!(read.counts.events(), read.events.len() as u64, "{text:?}");
        }
    }
}
