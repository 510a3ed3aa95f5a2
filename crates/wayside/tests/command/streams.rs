//! Standard input.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::channel;
use std::time::Duration;

use crate::cases::brief;
use crate::{Outcome, command, folder_with, outcome};

const RULES: (&str, &str) = ("r", "rule rise each v when v(n > prev(n))");

fn streamed(flags: &[&str]) -> Outcome {
    let folder = folder_with([RULES, ("in", "id,time,n\na,0,1\na,10,2\na,7,3\na,11,4\n")]);
    let input = File::open(folder.path().join("in")).unwrap();
    outcome(command(folder.path(), &[&["run", "r", "-"], flags].concat()).stdin(input))
}

#[test]
fn a_late_event_is_counted_and_left_out() {
    let ran = streamed(&["--lateness", "2s"]);
    assert_eq!(Vec::from_iter(ran.out.lines().map(brief)), ["rise 10 10 v=a", "rise 11 11 v=a"]);
    assert!(
        ran.err.contains("line 4: it is late: 3 s behind") && ran.err.contains("1 event was late"),
        "{}",
        ran.err
    );
}

#[test]
fn an_event_within_the_lateness_takes_its_place() {
    let ran = streamed(&["--lateness", "3s"]);
    assert_eq!(Vec::from_iter(ran.out.lines().map(brief)), ["rise 7 7 v=a", "rise 11 11 v=a"]);
}

#[test]
fn a_match_comes_while_the_stream_is_open_and_a_failure_does_not_wait_for_its_end() {
    for threads in ["1", "3"] {
        let folder = folder_with([RULES]);
        let mut command =
            command(folder.path(), &["run", "r", "-", "--strict", "--threads", threads]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (mut input, output) =
            (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
        let (sender, lines) = channel();
        std::thread::spawn(move || {
            output.lines().map(|line| line.ok()).chain([None]).try_for_each(|it| sender.send(it))
        });
        let next = || lines.recv_timeout(Duration::from_secs(60)).unwrap();

        input.write_all(b"id,time,n\na,0,1\na,1,2\na,2,0\n").unwrap();
        assert_eq!(brief(&next().unwrap()), "rise 1 1 v=a");
        input.write_all(b"a,never,1\n").unwrap();
        assert_eq!(next(), None);
        assert_eq!(child.wait().unwrap().code(), Some(2));
    }
}

#[test]
fn a_stream_that_is_mostly_late_fails() {
    let folder = folder_with([RULES, ("in", "id,time,n\na,9,1\na,2,2\na,1,3\n")]);
    let input = File::open(folder.path().join("in")).unwrap();
    let ran = outcome(command(folder.path(), &["run", "r", "-"]).stdin(input));
    assert!(ran.status == 2 && ran.err.contains("2 of 3 events were late"), "{}", ran.err);
}

#[test]
#[cfg(unix)]
fn a_signal_keeps_what_was_certain_and_closes_nothing() {
    for (signal, status) in [("INT", 130), ("TERM", 143)] {
        let rules = "rule high each v when episode v(n > 0)";
        let folder = folder_with([("r", rules)]);
        let mut child = command(folder.path(), &["run", "r", "-", "-o", "out.geojson"])
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(b"id,time,n\na,0,1\na,1,0\na,2,1\na,3,1\na,never,1\n").unwrap();
        // The warning about the last line shows that all of them have been read.
        let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(said.any(|line| line.contains("`never`")));
        let kill = format!("kill -s {signal} {}", child.id());
        assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());

        let said: String = said.collect();
        assert_eq!(child.wait().unwrap().code(), Some(status));
        assert!(said.contains("are not closed") && said.contains("1 match in"), "{said}");
        let written = std::fs::read(folder.path().join("out.geojson")).unwrap();
        let written: serde_json::Value = serde_json::from_slice(&written).unwrap();
        assert_eq!(written["features"].as_array().unwrap().len(), 1);
    }
}
