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
