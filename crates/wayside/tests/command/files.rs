//! Files in and out.

use std::fs::{read_dir, read_to_string};

use crate::cases::brief;
use crate::{command, folder_with, outcome, wayside};

const RULES: (&str, &str) = ("r", "rule hot each v when v(temp > 5)");
const DIRTY: (&str, &str) = ("dirty.csv", "id,time,temp\na,2,9\na,soon,9\na,1,7\na,3,1\n");

fn briefs(out: &str) -> Vec<String> {
    out.lines().map(brief).collect()
}

#[test]
fn inputs_of_different_formats_that_overlap_in_time_are_one_stream() {
    let json = r#"{"id":"b","time":2,"temp":8}"#;
    let folder = folder_with([RULES, ("1.csv", "id,time,temp\na,1,9\na,3,9\n"), ("2.jsonl", json)]);
    let ran = wayside(&folder, &["run", "r", "1.csv", "2.jsonl"]);
    assert_eq!(briefs(&ran.out), ["hot 1 1 v=a", "hot 2 2 v=b", "hot 3 3 v=a"]);
}

#[test]
fn inputs_with_different_forms_of_time_are_refused() {
    let folder = folder_with([RULES, DIRTY, ("clock.csv", "id,time,temp\na,8:00:00,9\n")]);
    let ran = wayside(&folder, &["run", "r", "dirty.csv", "clock.csv"]);
    assert_eq!(ran.status, 2);
    assert!(ran.err.contains("clock.csv has times of day"), "{}", ran.err);
}

#[test]
fn a_reject_is_kept_once_though_the_file_is_read_twice() {
    let folder = folder_with([RULES, DIRTY]);
    let ran = wayside(&folder, &["run", "r", "dirty.csv", "--rejects", "bad", "--count"]);
    assert_eq!(ran.out, "hot\t2\n");
    assert!(ran.err.contains("1 record was skipped\n  line 3"), "{}", ran.err);
    let rejects = read_to_string(folder.path().join("bad")).unwrap();
    assert!(rejects.lines().count() == 1 && rejects.contains("a,soon,9"), "{rejects}");
}

#[test]
fn a_failed_run_leaves_the_old_output_and_nothing_else() {
    let folder = folder_with([RULES, DIRTY, ("out.csv", "old")]);
    let ran = wayside(&folder, &["run", "r", "dirty.csv", "--strict", "--output", "out.csv"]);
    assert!(ran.status == 2 && ran.err.contains("line 3"), "{}", ran.err);
    assert_eq!(read_to_string(folder.path().join("out.csv")).unwrap(), "old");
    assert_eq!(read_dir(&folder).unwrap().count(), 3);

    assert_eq!(wayside(&folder, &["run", "r", "dirty.csv", "--output", "out.csv"]).status, 0);
    let written = read_to_string(folder.path().join("out.csv")).unwrap();
    assert!(
        written.starts_with("id,rule,start,end,at,v\n") && written.lines().count() == 3,
        "{written}"
    );
}

#[test]
fn output_never_replaces_what_the_run_reads() {
    let rules = "table t from \"t.csv\" key id rule r each v when v(t[id].on)";
    let folder = folder_with([("r", rules), DIRTY, ("t.csv", "id,on\na,true\n")]);
    for (flag, victim) in [("--output", "./dirty.csv"), ("--rejects", "r"), ("--output", "t.csv")] {
        let ran = wayside(&folder, &["run", "r", "dirty.csv", flag, victim]);
        assert!(ran.status == 2 && ran.err.contains("would overwrite"), "{}", ran.err);
    }
}

#[test]
fn a_missing_file_is_a_failure_and_not_a_misunderstanding() {
    let ran = wayside(folder_with([RULES]), &["run", "r", "nowhere.csv"]);
    assert!(ran.status == 1 && ran.err.contains("nowhere.csv"), "{}", ran.err);
}

#[test]
fn rules_saved_as_utf_16_are_read() {
    let folder = folder_with([DIRTY]);
    let bytes: Vec<u8> =
        "\u{feff}# é\r\nrule r each v when v()".encode_utf16().flat_map(u16::to_le_bytes).collect();
    std::fs::write(folder.path().join("r"), bytes).unwrap();
    assert_eq!(wayside(&folder, &["run", "r", "dirty.csv", "--count"]).out, "r\t3\n");
}

#[test]
fn check_tests_columns_only_when_it_has_an_input() {
    let folder = folder_with([("r", "rule r each v when v(tmep > 5)"), DIRTY]);
    assert_eq!(wayside(&folder, &["check", "r"]).status, 0);
    let ran = wayside(&folder, &["check", "r", "dirty.csv"]);
    assert!(ran.status == 2 && ran.err.contains("did you mean `temp`?"), "{}", ran.err);
}

#[test]
fn the_portable_path_gives_the_same_bytes() {
    let arguments = ["run", "examples/fleet/fleet.rules", "examples/fleet/buses.csv"];
    let portable = outcome(command(&crate::repository(), &arguments).env("WAYSIDE_PORTABLE", "1"));
    assert!(!portable.out.is_empty());
    assert_eq!(portable.out, wayside(crate::repository(), &arguments).out);
}

#[test]
fn an_id_does_not_depend_on_how_the_record_was_written() {
    let json = r#"{"temp": 9, "time": "2026-03-01T09:00:00+01:00", "id": "a", "other": 1}"#;
    let folder = folder_with([
        RULES,
        ("1.csv", "id,time,temp\na,2026-03-01T08:00:00Z,9\n"),
        ("2.jsonl", json),
    ]);
    let [first, second] =
        ["1.csv", "2.jsonl"].map(|input| wayside(&folder, &["run", "r", input]).out);
    assert!(!first.is_empty());
    assert_eq!(first, second);
}

#[test]
fn an_input_with_no_records_is_skipped_among_others() {
    let folder = folder_with([RULES, DIRTY, ("header", "id,time,temp\n"), ("none", "")]);
    let ran = wayside(&folder, &["run", "r", "header", "none", "dirty.csv", "--count"]);
    assert_eq!(ran.out, "hot\t2\n");
    assert_eq!(ran.err.matches("has no records, and is skipped").count(), 2, "{}", ran.err);
    assert_eq!(wayside(&folder, &["run", "r", "none", "header", "--count"]).out, "hot\t0\n");
    let ran = wayside(&folder, &["run", "r", "none"]);
    assert!(ran.status == 2 && ran.err.contains("none: it is empty"), "{}", ran.err);
}

#[test]
fn an_ending_that_is_not_written_is_refused() {
    let folder = folder_with([RULES, DIRTY]);
    let run =
        |flags: &[&str]| wayside(&folder, &[&["run", "r", "dirty.csv", "-o"], flags].concat());
    for name in ["x.json", "x.xlsx", "x.tsv"] {
        let ran = run(&[name]);
        assert!(ran.status == 2 && ran.err.contains("--format"), "{}", ran.err);
        assert!(!folder.path().join(name).exists());
    }
    for flags in [&["x"][..], &["x.json", "--format=jsonl"], &["x.tsv", "--count"]] {
        assert_eq!(run(flags).status, 0);
    }
}

#[test]
fn a_strict_run_keeps_the_record_that_stopped_it() {
    let folder = folder_with([RULES, DIRTY]);
    let ran = wayside(&folder, &["run", "r", "dirty.csv", "--strict", "--rejects", "bad"]);
    assert_eq!(ran.status, 2);
    assert!(read_to_string(folder.path().join("bad")).unwrap().contains("a,soon,9"));
}

#[test]
fn rules_and_input_in_the_wrong_order_are_noticed() {
    let folder = folder_with([RULES, DIRTY, ("my.rules", RULES.1), ("odd", "a,b\n1,2\n")]);
    for arguments in [["run", "dirty.csv", "r"], ["check", "odd", "my.rules"]] {
        let ran = wayside(&folder, &arguments);
        assert!(ran.status == 2 && ran.err.contains("the rules come first"), "{}", ran.err);
    }
}

#[test]
fn a_nul_in_rules_is_named() {
    let ran = wayside(folder_with([("r", "# fine\nrule\0")]), &["check", "r"]);
    assert!(ran.err.contains("line 2 has a NUL"), "{}", ran.err);
}

#[test]
fn silences_past_forget_are_no_steps_on_any_number_of_threads() {
    let rules = "set forget = 8 s set max_gap = 5 s rule r each v when v(speed > 1 m/s)";
    let reports = [(0, 0..50), (6, 0..50), (100, 0..50), (106, 0..10)];
    let rows =
        reports.map(|(time, ids)| String::from_iter(ids.map(|id| format!("v{id},{time},0,0\n"))));
    let folder = folder_with([("r", rules), ("e.csv", &format!("id,time,x,y\n{}", rows.concat()))]);
    for threads in ["1", "5"] {
        let said = wayside(&folder, &["run", "r", "e.csv", "--threads", threads]).err;
        assert!(said.contains("60 of 60 steps"), "{said}");
    }
}
