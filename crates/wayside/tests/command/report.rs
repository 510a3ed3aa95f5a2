//! What `--report` writes. How a browser shows it is tested in `web/tests/report.test.ts`.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::{command, folder_with, outcome, wayside};

const RULES: &str =
    "rule fast each v when v(speed > 20 m/s)\nrule rare each v when v(speed > 90 m/s)\n";
const EVENTS: &str = "id,time,x,y,speed (m/s)\na,1,0,0,25\nb,2,10,-1,5\na,3,50,0,95\n";
const RUN: [&str; 5] = ["run", "a.rules", "a.csv", "--report", "a.html"];

/// The page's facts, and its matches as JSON Lines.
fn read(folder: impl AsRef<Path>) -> (Value, String) {
    let page = fs::read_to_string(folder.as_ref().join("a.html")).unwrap();
    let element = |start| page.split_once(start).unwrap().1.split_once("</script").unwrap().0;
    (serde_json::from_str(element("id=\"facts\">")).unwrap(), element("id=\"matches\">\n").into())
}

fn numbers(list: &Value) -> Vec<i64> {
    list.as_array().unwrap().iter().map(|it| it.as_i64().unwrap()).collect()
}

#[test]
fn it_goes_beside_the_output_and_the_counts() {
    let folder = folder_with([("a.rules", RULES), ("a.csv", EVENTS)]);
    let plain = wayside(&folder, &RUN[..3]);
    assert_eq!((plain.out.lines().count(), &wayside(&folder, &RUN).out), (3, &plain.out));
    let (facts, lines) = read(&folder);
    assert_eq!(lines, plain.out);
    assert_eq!(facts["listed"], json!([0, 1000, 0, 3000, 1, 3000]));
    assert_eq!((&facts["events"], &facts["span"]), (&json!(3), &json!([1000, 3000])));
    assert_eq!((&facts["source"], &facts["place"]), (&json!(RULES), &json!("metres")));
    let squares = json!([-4, 40, 1, 4, -40, 1, 0, 200, 1]);
    assert_eq!(facts["backdrop"], json!({"side": 0.25, "squares": squares}));

    fs::remove_file(folder.path().join("a.html")).unwrap();
    assert_eq!(wayside(&folder, &[&RUN[..], &["--count"]].concat()).out, "fast\t2\nrare\t1\n");
    assert_eq!(read(&folder), (facts, lines));
}

#[test]
fn values_have_their_units() {
    let rules = "rule all each v when v() emit a = v.speed, b = v.speed as mph, c = 2\n";
    let folder = folder_with([("a.rules", rules), ("a.csv", EVENTS)]);
    assert_eq!(wayside(&folder, &RUN).status, 0);
    assert_eq!(read(&folder).0["rules"][0]["units"], json!({"a": "m/s", "b": "mph"}));
}

#[test]
fn a_stream_has_one_when_it_ends() {
    let folder =
        folder_with([("a.rules", RULES), ("a.csv", format!("{EVENTS}c,1,0,0,99\n").as_str())]);
    let mut run = command(folder.path(), &["run", "a.rules", "-", "--report", "a.html"]);
    let run = outcome(run.stdin(fs::File::open(folder.path().join("a.csv")).unwrap()));
    let (facts, lines) = read(&folder);
    assert_eq!((run.status, lines.lines().count(), &lines), (0, 3, &run.out));
    assert!(facts["warnings"].to_string().contains("1 event was late"), "{facts}");
}

#[test]
fn too_many_matches_are_sampled_alike_on_any_threads_and_counted_exactly() {
    let mut events = String::from("id,time,x,y,speed (m/s)\n");
    // The last is out of order, so the run starts again.
    for index in (1..60_000).chain([0]) {
        let speed = if index % 1000 == 0 { 95 } else { 25 };
        writeln!(events, "v{},{index},{},{},{speed}", index % 50, index % 97, index % 89).unwrap();
    }
    let folder = folder_with([("a.rules", RULES), ("a.csv", events.as_str())]);
    let pages = ["1", "3"].map(|threads| {
        let run = wayside(&folder, &[&RUN[..], &["--count", "--threads", threads]].concat());
        assert_eq!(run.out, "fast\t60000\nrare\t60\n");
        fs::read(folder.path().join("a.html")).unwrap()
    });
    assert!(pages[0] == pages[1]);

    let (facts, lines) = read(&folder);
    assert_eq!((lines.lines().count(), lines.matches("\"rare\"").count()), (50_000, 60));
    assert_eq!([&facts["rules"][0]["count"], &facts["rules"][1]["count"]], [60_000, 60]);
    let total = |name: &str| -> i64 {
        facts[name]["bins"].as_array().unwrap().iter().map(|bin| numbers(bin)[2]).sum()
    };
    assert_eq!((total("left_out"), total("activity")), (10_060, 60_000));
    let early = numbers(&facts["listed"]).chunks(2).filter(|it| it[1] < 30_000_000).count();
    assert!((24_500..25_500).contains(&early), "{early}");
}

#[test]
fn long_matches_do_not_swell_the_page() {
    let rows = (0..40).map(|time| format!("a,{time},{}\n", "<".repeat(100_000)));
    let events = format!("id,time,note\n{}", String::from_iter(rows));
    let rules = "rule all each v when v() emit note = v.note\n";
    let folder = folder_with([("a.rules", rules), ("a.csv", events.as_str())]);
    let run = wayside(&folder, &[&RUN[..], &["--count"]].concat());
    assert_eq!(run.out, "all\t40\n", "{}", run.err);
    let (facts, lines) = read(&folder);
    assert_eq!((lines.lines().count(), &facts["rules"][0]["count"]), (27, &json!(40)));
}

#[test]
fn markup_in_the_input_or_the_rules_cannot_end_its_element() {
    let id = "</script><!--<script>";
    let (rules, events) = (format!("{RULES}# {id}\n"), EVENTS.replace("\na,", &format!("\n{id},")));
    let folder = folder_with([("a.rules", rules.as_str()), ("a.csv", events.as_str())]);
    assert_eq!(wayside(&folder, &RUN).status, 0);
    let (facts, lines) = read(&folder);
    let first: Value = serde_json::from_str(lines.lines().next().unwrap()).unwrap();
    assert_eq!(first["subjects"].as_object().unwrap().values().next().unwrap(), id);
    assert_eq!(facts["source"], rules);
}

#[test]
fn it_replaces_nothing_that_the_run_uses_and_nothing_if_the_run_fails() {
    let broken = format!("{EVENTS}a,never,0,0,1\n");
    let folder = folder_with([("a.rules", RULES), ("a.csv", broken.as_str()), ("a.html", EVENTS)]);
    let refusals: [(&[&str], &str); 5] = [
        (&["a.html", "--report", "./a.html"], "`--report` would overwrite"),
        (&["a.csv", "--report", "b.html", "--rejects", "b.html"], "`--report` would overwrite"),
        (&["--report", "a.csv", "a.html"], "ends in `.html`"),
        (&["a.csv", "--report", "absent/b.html"], "absent/b.html"),
        (&["a.csv", "--report", "a.html", "--strict"], "`--strict` stops"),
    ];
    for (arguments, cause) in refusals {
        let run = wayside(&folder, &[&RUN[..2], arguments].concat());
        assert!(run.status != 0 && run.err.contains(cause), "{arguments:?}: {}", run.err);
        assert_eq!(fs::read_to_string(folder.path().join("a.html")).unwrap(), EVENTS);
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
    }
}
