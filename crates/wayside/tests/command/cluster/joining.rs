//! Processes that differ, or never come.

use std::net::TcpStream;

use super::{Process, end, hosts};
use crate::{folder_with, wayside};

const FILES: [(&str, &str); 3] = [
    ("r.rules", "table t from \"t.csv\" key id\nrule r each v when v(x > t[id].limit)"),
    ("t.csv", "id,limit\na,3\n"),
    ("a.csv", "id,time,x,y\na,1,5,0\n"),
];
const RUN: [&str; 3] = ["run", "r.rules", "a.csv"];

#[test]
fn processes_that_differ_say_in_what() {
    let same = ("unused", "");
    for (changed, flags, what) in [
        (("r.rules", "rule r each v when v(x > 1 m)"), &[][..], "the rules"),
        (("t.csv", "id,limit\na,4\n"), &[], "the zones or table `t.csv`"),
        (("a.csv", "id,time,x,y\na,1,6,0\n"), &[], "input 1 (a.csv)"),
        (same, &["a.csv"], "the number of inputs (1 and 2)"),
        (same, &["--max-speed", "9 m/s"], "`--max-speed` (350 m/s and 9 m/s)"),
        (same, &["--column", "x=y", "--column", "y=x"], "`--column`"),
        (same, &["--input-timezone", "Europe/Oslo"], "`--input-timezone`"),
        (same, &["--threads", "1021"], "`--threads`"),
        (same, &["--checkpoints", "kept"], "`--checkpoints`"),
    ] {
        let (usual, odd) = (folder_with(FILES), folder_with(FILES.into_iter().chain([changed])));
        let hosts = hosts(3);
        let processes = vec![
            Process::start(usual.path(), &RUN, &hosts, 0),
            Process::start(usual.path(), &RUN, &hosts, 1),
            Process::start(odd.path(), &[&RUN[..], flags].concat(), &hosts, 2),
        ];
        for outcome in end(processes) {
            let says_why = outcome.err.contains(&format!("processes 0 and 2 differ in {what}"));
            assert!(outcome.status == 2 && says_why && outcome.out.is_empty(), "{}", outcome.err);
        }
    }
}

#[test]
fn so_do_those_with_other_hosts_or_folders() {
    let (folder, three) = (folder_with(FILES), hosts(3));
    let two = three.rsplit_once(',').unwrap().0;
    let start = |flags: &[&str], hosts, index| {
        Process::start(folder.path(), &[&RUN[..], flags].concat(), hosts, index)
    };
    for outcome in end(vec![start(&[], two, 0), start(&[], &three, 1)]) {
        assert!(outcome.status == 2 && outcome.err.contains("number of `--hosts`"));
    }
    let apart = [0, 1].map(|it| start(&["--checkpoints", ["here", "there"][it]], two, it));
    for outcome in end(apart.into()) {
        assert!(outcome.status == 2 && outcome.err.contains("must share one"), "{}", outcome.err);
    }
}

#[test]
fn another_version_is_refused_and_a_stranger_is_ignored() {
    use std::io::Write;
    let (folder, hosts) = (folder_with(FILES), hosts(2));
    let first = Process::start(folder.path(), &RUN, &hosts, 0);
    let call =
        || std::iter::repeat_with(|| TcpStream::connect(hosts.split(',').next().unwrap()).ok());
    let mut stranger = call().flatten().next().unwrap();
    stranger.write_all(b"GET /healthz HTTP/1.1\r\n\r\n").unwrap();
    let mut newer = call().flatten().next().unwrap();
    newer.write_all(b"wayside cluster\n\x63\0\0\0\x01\0\0\0\x02\0\0\0").unwrap();
    let outcome = first.end();
    assert!(outcome.status == 2 && outcome.err.contains("version of Wayside"), "{}", outcome.err);
}

#[test]
fn a_process_that_never_comes_is_named() {
    let (folder, hosts) = (folder_with(FILES), hosts(2));
    for (index, other) in [(0, 1), (1, 0)] {
        let arguments = [&RUN[..], &["--join-timeout", "0.2 s"]].concat();
        let outcome = Process::start(folder.path(), &arguments, &hosts, index).end();
        let host = hosts.split(',').nth(other).unwrap();
        let words = format!("process {other} at {host} did not join within 0.2 s");
        assert!(outcome.status == 1 && outcome.err.contains(&words), "{}", outcome.err);
    }
}

#[test]
fn flags_that_cannot_work_are_refused() {
    let folder = folder_with(FILES);
    for (flags, words) in [
        (&["--hosts", "127.0.0.1", "--process", "0"][..], "a host and a port"),
        (&["--hosts", "127.0.0.1:1"], "--process"),
        (&["--hosts", "127.0.0.1:1", "--process", "1"], "counts from 0"),
        (&["--hosts", "127.0.0.1:1,127.0.0.1:1", "--process", "1"], "twice"),
        (&["-", "--checkpoints", "kept"], "needs files"),
        (&["--report", "page.html", "--checkpoints", "kept"], "needs one process"),
    ] {
        let outcome = wayside(&folder, &[&RUN[..], flags].concat());
        assert!(outcome.status == 2 && outcome.err.contains(words), "{}", outcome.err);
    }
}
