//! Files as people save them: encodings, line endings, separators and titles.

use wayside_io::{Input, ReadOptions, RejectWriter, Source};
use wayside_model::schema::Measure;

use crate::common::*;

#[test]
fn a_european_spreadsheet_just_works() {
    let text = "\u{feff}Fleet export\r\n\r\nVehicle ID;Timestamp;Latitude;Longitude;Speed (km/h);Temp\r\n\
                L\u{f6}we 1;25.03.2026 08:00:00;48,1;11,5;36,0;-1,5\r\n;;;;\r\n\
                L\u{f6}we2;25.03.2026 08:00:10;48,2;11,6;4,5;a,b\r\n";
    let read = read(text, &[]);
    assert_eq!(read.ids(), ["L\u{f6}we 1", "L\u{f6}we2"]);
    assert_eq!(read.ends(), ["2026-03-25T08:00:00Z", "2026-03-25T08:00:10Z"]);
    assert_eq!(read.points(), [Some((11.5, 48.1)), Some((11.6, 48.2))]);
    assert_eq!(read.measure(Measure::Speed), [Some(10.0), Some(1.25)]);
    assert_eq!(read.field("temp"), ["-1.5", "a,b"]);
    assert_eq!((read.origins[1].0, read.counts.records), (6, 2));
    assert_eq!(
        open(text, &[]).unwrap().describe_format(),
        "CSV in UTF-8, separated by semicolons, with decimal commas"
    );
}

#[test]
fn every_dress_of_one_file_gives_the_same_events() {
    let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        format!("{mark}id\ttime\r\n\u{f6}\t1\r\nb\t2\r\n").encode_utf16().flat_map(bytes).collect()
    };
    let texts = [
        "id,time\r\u{f6},1\rb,2".into(),
        "id,time\r\r\n\u{f6},1\r\r\nb,2\r\r\n".into(),
        "sep=|\nid|time\n\u{f6}|1\n\n  \nb|2\n".into(),
        "id, time\n\u{f6} , 1\n \"b\", 2\n".into(),
        "id,time\n\u{f6},1,\nb,2,\n".into(),
        "id,time,\n\u{f6},1\nb,2\n".into(),
        "Report,,\nVehicle,all,\n,,\nid,time,n\n\u{f6},1,\nb,2,\n".into(),
        "# made by a logger, \"v2\n# id,time\n\u{f6},1\nb,2\n".into(),
        b"Z\xfcge\nid,time\n\xf6,1\nb,2\n".to_vec(),
        utf16("\u{feff}", u16::to_le_bytes),
        utf16("\u{feff}", u16::to_be_bytes),
        utf16("", u16::to_le_bytes),
    ];
    for text in texts {
        let (read, text) = (read(&text, &[]), String::from_utf8_lossy(&text));
        assert_eq!(read.ids(), ["\u{f6}", "b"], "{text:?}");
        assert_eq!(read.ends(), ["1", "2"], "{text:?}");
        assert_eq!(read.reasons(), [], "{text:?}");
    }
}

#[test]
fn only_the_lines_that_are_not_utf8_are_recoded() {
    let read = read(b"id,time\n\xc3\xb6,0\n\x80\xf6,1\n", &[]);
    assert_eq!(read.ids(), ["\u{f6}", "\u{20ac}\u{f6}"]);
    assert_eq!(
        read.counts.warnings(),
        [
            "1 line was not UTF-8, and read as Windows-1252\n  if that is wrong, name the encoding with `--encoding`"
        ]
    );
}

#[test]
fn what_is_not_read_is_refused_by_name() {
    for (text, cause) in [
        (&b"\x1f\x8b\x08\0\0\0\0\0"[..], "gzip data is cut short"),
        (b"\xfd7zXZ\0\0\x04", "xz"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "spreadsheet"),
        (b"PK\x03\x04abc", "zip"),
        (b"PAR1\x15\x04\x15\0\0\0", "Parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"<?xml version=\"1.0\"?>\n<svg/>", "XML"),
        (b"[]", "empty"),
        (b"", "empty"),
        (b"\n\n", "empty"),
    ] {
        assert_has(&refusal(text, &[]), cause);
    }
}

#[test]
fn a_header_alone_is_an_input_with_no_events() {
    let read = read("id,time,speed", &[]);
    assert_eq!((read.counts.records, read.schema.reports[0]), (0, true));
    assert!(read.counts.check("in").is_ok());
}

#[test]
fn a_line_past_the_limit_stops_the_run() {
    let long = "x".repeat(1 << 20);
    assert_has(&refusal(&long, &[]), "line 1 is longer than the limit of 1 MiB");
    assert_has(&refusal("\n".repeat(2 << 20), &[]), "more than 1 MiB of blank space");
    let late = format!("id,time\n{}{long},1\n", "a,0\n".repeat(100_000));
    assert_has(&refusal(late, &[]), "line 100002 is longer");
    assert_eq!(read(format!("id,time\n{},1\nb,2\n", &long[3..]), &[]).ends(), ["1", "2"]);
    assert_has(
        &refusal(format!("id,time{0}\na,0{0}\n", ",c".repeat(5000)), &[]),
        "more columns than the limit",
    );
}

#[test]
fn a_file_knows_its_size_and_a_missing_one_is_another_failure() {
    let file = file("id,time\na,0\n");
    let open = |path| Input::open(&Source::Path(path), &ReadOptions::default());
    let input = open(file.path().into()).unwrap();
    assert_eq!((input.size(), input.can_reopen()), (Some(12), true));
    assert_eq!(open(file.path().with_extension("absent")).err().unwrap().exit_status(), 1);
}

#[test]
fn rejects_are_kept_as_json_lines() {
    let mut writer = RejectWriter::new(Vec::new());
    for reject in read("id,time,speed\na,\"soon\",1\na,1,fast\n", &[]).rejects {
        writer.write("in.csv", &reject).unwrap();
    }
    assert_eq!(
        String::from_utf8(writer.finish().unwrap()).unwrap(),
        r#"{"file":"in.csv","line":2,"reason":"`soon` is not a time in plain seconds","record":"a,\"soon\",1"}
{"file":"in.csv","line":3,"reason":"the speed `fast` is not a number","record":"a,1,fast","kept":true}
"#
    );
}
