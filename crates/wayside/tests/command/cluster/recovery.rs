//! Kills processes, and resumes on another number of them.

use std::fs;
use std::path::Path;
use std::time::Duration;

use rand::{Rng, SeedableRng};

use super::{Process, RULES, end, out_of_order, seen, start, traffic};
use crate::{folder_with, repository, wayside};

const RUN: [&str; 7] = ["run", "r.rules", "a.csv", "--rejects", "rejects", "--format", "geojson"];
const KEPT: [&str; 6] =
    ["--checkpoints", "kept", "--checkpoint-interval", "0 s", "--piece-size", "300"];

fn start_kept(folder: &Path, count: usize) -> Vec<Process> {
    start(folder, &[&RUN[..], &KEPT, &["--threads", "1"]].concat(), count)
}

/// Kills one, `wait` after `checkpoints` more have been seen. False if the run ended first.
fn interrupt(
    folder: &Path,
    (count, victim): (usize, usize),
    checkpoints: u32,
    wait: Duration,
) -> bool {
    let latest = || fs::read(folder.join("kept/wayside.checkpoint")).ok();
    let mut before = latest();
    let mut processes = start_kept(folder, count);
    // Nobody reads its output yet, so a run that is done may wait for that.
    let is_done = || folder.join("rejects").exists();
    for _ in 0..checkpoints {
        while latest().is_none_or(|it| Some(it) == before) && !is_done() {
            std::thread::sleep(Duration::from_millis(1));
        }
        before = latest();
    }
    std::thread::sleep(wait);
    let _ = processes[victim].child().kill();
    let outcomes = end(processes);
    let _ = fs::remove_file(folder.join("rejects"));
    for outcome in outcomes.iter().filter(|it| it.status > 0) {
        let is_named = outcome.err.contains(&format!("process {victim} at 127.0.0.1"));
        assert!(outcome.status == 1 && is_named && outcome.out.is_empty(), "{}", outcome.err);
    }
    latest().is_some()
}

/// Resumes to the end.
fn assert_as_one(folder: &Path, count: usize) {
    let outcomes = end(start_kept(folder, count));
    assert!(outcomes[0].err.contains("resuming from the checkpoint"), "{}", outcomes[0].err);
    assert!(outcomes.iter().all(|it| it.status == 0), "{}", outcomes[0].err);
    assert_eq!(seen(folder, &outcomes[0]), seen(folder, &wayside(folder, &RUN)));
    assert_eq!(fs::read_dir(folder.join("kept")).unwrap().count(), 0);
}

#[test]
fn each_match_is_written_once_however_often_a_run_is_killed() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(3);
    let text = traffic(12, 120);
    let folder = folder_with([("r.rules", RULES), ("a.csv", &text)]);
    for count in [3, 1, 4] {
        let wait = Duration::from_micros(random.random_range(0..5000));
        interrupt(folder.path(), (count, random.random_range(0..count)), 2, wait);
    }
    // Process 0 cannot have ended, since nobody has read its output.
    assert!(interrupt(folder.path(), (2, 0), 1, Duration::ZERO));
    assert_as_one(folder.path(), 3);
}

#[test]
fn so_it_is_after_a_sort() {
    // The first piece is out of order, and there is more than one epoch's worth after it.
    let text = out_of_order(&traffic(100, 400)).replacen('\n', "\nv1,999,0,0,\n", 1);
    let rules = "rule stop each v when v(speed > 15 m/s) then v(speed < 7 m/s) within 2 s";
    let folder = folder_with([("r.rules", rules), ("a.csv", &text)]);
    let arguments = [&RUN[..], &KEPT[..4], &["--threads", "1"]].concat();
    let mut first = start(folder.path(), &arguments, 1);
    while !folder.path().join("kept/wayside.checkpoint").exists() {
        assert!(first[0].child().try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(1));
    }
    drop(first);
    let resumed = end(start(folder.path(), &arguments, 3)).remove(0);
    assert!(resumed.err.contains("resuming") && resumed.err.contains("sorted"), "{}", resumed.err);
    assert_eq!(seen(folder.path(), &resumed), seen(folder.path(), &wayside(&folder, &RUN)));
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => _ = fs::copy(entry.path(), to.join(entry.file_name())).unwrap(),
        }
    }
}

/// A copy of what a run of two processes left when it was killed.
fn fixture() -> tempfile::TempDir {
    let (fixture, folder) =
        (repository().join("crates/wayside/tests/fixtures/run-1"), folder_with([]));
    copy(&fixture, folder.path());
    folder
}

#[test]
fn a_checkpoint_of_format_1_resumes() {
    let path = repository().join("crates/wayside/tests/fixtures/run-1");
    if !path.exists() {
        let folder = folder_with([("r.rules", RULES), ("a.csv", &traffic(8, 40))]);
        assert!(interrupt(folder.path(), (2, 1), 4, Duration::ZERO));
        copy(folder.path(), &path);
    }
    assert_as_one(fixture().path(), 3);
}

#[test]
fn another_jobs_checkpoint_or_a_damaged_one_is_refused() {
    let add = |bytes: &mut Vec<u8>| bytes.push(b'\n');
    let cut = |bytes: &mut Vec<u8>| bytes.truncate(20);
    let newer = |bytes: &mut Vec<u8>| bytes[12] = 2;
    type Change<'a> = &'a dyn Fn(&mut Vec<u8>);
    let changes: [(&str, Change, i32, &str); 5] = [
        ("r.rules", &add, 2, "another job: the two differ in the rules"),
        ("a.csv", &add, 2, "another job: the two differ in input 1"),
        ("kept/wayside.checkpoint", &cut, 1, "damaged"),
        ("kept/wayside.output", &cut, 1, "damaged"),
        ("kept/wayside.checkpoint", &newer, 1, "only a newer Wayside"),
    ];
    for (name, change, status, words) in changes {
        let folder = fixture();
        let mut bytes = fs::read(folder.path().join(name)).unwrap();
        change(&mut bytes);
        fs::write(folder.path().join(name), bytes).unwrap();
        for outcome in end(start_kept(folder.path(), 2)) {
            assert!(outcome.status == status && outcome.err.contains(words), "{}", outcome.err);
        }
        assert!(folder.path().join("kept/wayside.checkpoint").exists());
    }
}
