//! The forms of time.

use wayside_io::{Input, ReadOptions, Source, TimeFormat};
use wayside_model::time::{Stamp, Time, TimeForm};

use crate::common::*;

fn ends(cells: &[&str], flags: &[&str]) -> Vec<String> {
    let rows: String = cells.iter().map(|cell| format!("a,\"{cell}\"\n")).collect();
    read(format!("id,time\n{rows}"), flags).ends()
}

#[test]
fn many_spellings_name_one_instant() {
    for cell in [
        "2026-03-25T09:00:00+01:00",
        "2026/3/25 8:00 AM",
        "1774425600",
        "1774425600.0",
        "1.7744256e9",
        "1774425600000",
        "1774425600000000",
        "1774425600000000400",
        "25/03/2026 08:00",
        "3/25/2026 8:00:00 AM",
        "25-Mar-2026 08:00:00",
        "Wed, 25 Mar 2026 08:00:00 GMT",
        "March 25, 2026 8:00 AM",
        "20260325T080000Z",
        "20260325080000",
        "202603250800",
        "20260325 08:00",
    ] {
        assert_eq!(ends(&[cell], &[]), ["2026-03-25T08:00:00Z"], "{cell}");
    }
}

#[test]
fn small_numbers_are_seconds_and_clocks_may_pass_midnight() {
    assert_eq!(
        ends(&["0", "2.2", "2.2", "-1", "0.0996", "99999999"], &[]),
        ["0", "2.2", "2.2", "-1", "0.1", "99999999"]
    );
    assert_eq!(ends(&["9:05", "25:00:00.5"], &[]), ["09:05:00", "25:00:00.5"]);
    assert_eq!(read("id,time (ms)\na,1500\n", &[]).ends(), ["1.5"]);
    assert_eq!(ends(&["2"], &["--unit time=min"]), ["120"]);
}

#[test]
fn a_number_of_another_magnitude_is_not_a_time() {
    let read =
        read("id,time\na,0\na,1774425600000\na,17744256\na,1774425601000\na,1774425602000\n", &[]);
    assert_eq!(read.schema.time, TimeForm::Calendar);
    assert_eq!(
        read.reasons(),
        [
            (2, "`0` is not a time in epoch milliseconds"),
            (4, "`17744256` is not a time in epoch milliseconds")
        ]
    );
}

#[test]
fn flags_say_what_the_file_does_not() {
    assert_eq!(
        ends(&["2026-07-01 10:00:00"], &["--input-timezone Europe/Berlin"]),
        ["2026-07-01T08:00:00Z"]
    );
    assert_eq!(
        ends(&["2026-07-01 10:00:00"], &["--input-timezone -03:30"]),
        ["2026-07-01T13:30:00Z"]
    );
    assert_eq!(ends(&["03/04/26 08:00"], &["--time-format month-first"]), ["2026-03-04T08:00:00Z"]);
    assert_eq!(ends(&["5"], &["--time-format epoch-s"]), ["1970-01-01T00:00:05Z"]);
    assert_eq!(ends(&["1774425600"], &["--time-format seconds"]), ["1774425600"]);
    assert_eq!(ends(&["081500"], &["--time-format %H%M%S"]), ["08:15:00"]);
    let pattern = ["--time-format %d|%m|%y %Hh%M", "--input-timezone Europe/Berlin"];
    assert_eq!(ends(&["01|07|26 10h00"], &pattern), ["2026-07-01T08:00:00Z"]);
    assert_has(&"sometime".parse::<TimeFormat>().unwrap_err(), "day-first");
}

#[test]
fn the_order_of_day_and_month_is_settled_or_asked_for() {
    assert_eq!(ends(&["03/04/2026", "13/04/2026"], &[])[0], "2026-04-03T00:00:00Z");
    assert_eq!(ends(&["03/04/2026", "03/14/2026"], &[])[0], "2026-03-04T00:00:00Z");
    assert_eq!(ends(&["03.04.2026"], &[]), ["2026-04-03T00:00:00Z"]);
    assert_eq!(ends(&["04/04/2026"], &[]), ["2026-04-04T00:00:00Z"]);
    for rows in ["a,03/04/2026 08:00\n", "a,13/04/2026\na,04/13/2026\n", "a,25/03/26 08:00\n"] {
        assert_has(&refusal(format!("id,time\n{rows}"), &[]), "--time-format");
    }
}

#[test]
fn the_last_row_of_a_long_file_can_settle_the_order() {
    let rows = format!("Title\nid,time\n{}", "a,03/04/2026 08:00\n".repeat(30_000));
    let open =
        |text: &str| Input::open(&Source::Path(file(text).path().into()), &ReadOptions::default());
    assert_has(&open(&rows).err().unwrap().to_string(), "--time-format day-first");
    let read = read_all(open(&(rows + "a,03/14/2026 08:00")).unwrap(), 1 << 16).unwrap();
    assert_eq!((read.events.len(), read.ends()[0].as_str()), (30_001, "2026-03-04T08:00:00Z"));
}

#[test]
fn separate_dates_and_times_are_joined() {
    let read_ends = |text: &str, flags| read(text, flags).ends();
    assert_eq!(
        read_ends("id,Date,Time\na,25/03/2026,08:00:00\na,25/03/2026,\n", &[]),
        ["2026-03-25T08:00:00Z"]
    );
    assert_eq!(read_ends("id,date,time\na,20260325,08:00:00\n", &[]), ["2026-03-25T08:00:00Z"]);
    assert_eq!(
        read_ends("id,d,c\na,2026-03-25,8:00\n", &["--column time=d+c"]),
        ["2026-03-25T08:00:00Z"]
    );
    let trip = read("id,date,start,end\na,1970-01-02,00:00,00:01\n", &[]);
    assert_eq!(trip.events[0].stamp, Stamp { start: Time(86_400_000), end: Time(86_460_000) });
}

#[test]
fn an_interval_must_not_run_backwards() {
    let read = read("id,start,end\na,1,2\na,5,4\na,,4\na,3,3\n", &[]);
    assert!(read.schema.intervals);
    assert_eq!(read.ends(), ["2", "3"]);
    assert_eq!(read.reasons(), [(3, "it ends before it starts"), (4, "the time is missing")]);
}

#[test]
fn dates_alone_never_win_over_a_column_of_times() {
    for name in ["event_time", "ping_time", "report_time", "last_update"] {
        let read = read(format!("id,date,{name}\na,2026-03-01,2026-03-01 08:30:00\n"), &[]);
        assert_eq!(read.ends(), ["2026-03-01T08:30:00Z"], "{name}");
    }
    for text in [
        "id,Date,Hour\na,2026-03-01,08:30:00\n",
        "id,date,time\na,20260301,083000\n",
        "id,date,event_time\na,2026-03-01,1772353800\n",
        "id,time,timestamp\na,2026-03-01,2026-03-01T08:30:00Z\n",
        "id,date,start,end\na,2026-03-01,2026-03-01 08:00,2026-03-01 08:30\n",
    ] {
        assert_eq!(read(text, &[]).ends(), ["2026-03-01T08:30:00Z"], "{text}");
    }
    for (text, flag) in [
        ("id,date,arrival_time\na,2026-03-01,08:30\n", "--column time="),
        ("id,date,zeit\na,2026-03-01,08:30\n", "--column time="),
        ("id,date,hour\na,2026-03-01,8\n", "--column time="),
        ("id,date,time\na,20260301,83000\n", "--time-format"),
        ("id,date\na,20260301\n", "--time-format"),
    ] {
        assert_has(&refusal(text, &[]), flag);
    }
    let pattern = read("id,date,time\na,20260301,0830\n", &["--time-format %Y%m%d %H%M"]);
    assert_eq!(pattern.ends(), ["2026-03-01T08:30:00Z"]);
    assert_eq!(read("id,date,n\na,2026-03-01,8\n", &[]).ends(), ["2026-03-01T00:00:00Z"]);
}

#[test]
fn local_times_that_the_clocks_repeat_or_skip_are_counted() {
    let text = "id,time\na,2026-03-29 02:30\na,2026-03-29 03:30\na,2026-10-25 02:00\n\
                a,2026-10-25 02:59\na,2026-10-25 03:00\na,2026-10-25 02:30+02:00\n";
    let warnings = read(text, &["--input-timezone Europe/Berlin"]).counts.warnings();
    assert_has(&warnings[0], "2 local times were in an hour that the clocks repeat");
    assert_has(&warnings[1], "1 local time was in an hour that the clocks skip");
}

#[test]
fn dates_with_no_offset_and_no_flag_are_known_to_lack_a_zone() {
    let lacks = |cell: &str, flags| {
        open(format!("id,time\na,{cell}\n"), flags).unwrap().has_times_without_zone()
    };
    assert!(lacks("2026-03-01 08:00", &[]) && lacks("3/25/2026 08:00", &[]));
    assert!(!lacks("2026-03-01 08:00", &["--input-timezone UTC"]));
    assert!(!lacks("2026-03-01 08:00Z", &[]) && !lacks("1774425600", &[]) && !lacks("8:00", &[]));
}
