//! Runs real processes on loopback, and holds them to what one process gives.

mod joining;
mod recovery;

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use rand::{Rng, SeedableRng};

use crate::{Outcome, command, folder_with, wayside};

const RULES: &str = "
rule close each a, b when a(distance(b) < 60 m and id < b.id)
rule follows each a, b when a(distance(b) < 150 m) for 3 s
rule stop each v when v(speed > 12 m/s) then v(speed < 8 m/s) within 4 s
rule parked each v when v(note = \"parked\")
";

/// Vehicles that cross tiles, with repeats, two reports at one instant, and bad records.
fn traffic(vehicles: usize, seconds: u32) -> String {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(9);
    let mut spots = vec![[0.0; 2]; vehicles];
    spots.as_flattened_mut().fill_with(|| random.random_range(1000.0..1400.0));
    let mut text = String::from("id,time,x,y,note\n");
    for second in 0..seconds {
        for (id, [x, y]) in spots.iter_mut().enumerate() {
            *x += random.random_range(-15.0..15.0);
            *y += random.random_range(-15.0..15.0);
            let name = if id % 5 == 0 { "a-vehicle-with-a-long-name-" } else { "v" };
            let line = format!("{name}{id},{second},{x:.1},{y:.1},");
            let _ = match random.random_range(0..60) {
                0 => writeln!(text, "{line}\n{line}"),
                1 => writeln!(text, "{line}parked\n{line}\"parked\""),
                2 => writeln!(text, "{name}{id},soon,1,1,"),
                3 => writeln!(text, "{name}{id},{second},east,1,"),
                4 => writeln!(text),
                _ => writeln!(text, "{line}"),
            };
        }
    }
    text
}

/// The same records, with the later half first.
fn out_of_order(text: &str) -> String {
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));
    let half = lines.len() / 2;
    lines[1..].rotate_left(half);
    lines.concat()
}

/// Their ports are below those that the system gives to callers.
fn hosts(count: usize) -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let next = || {
        let port =
            10_000 + (std::process::id() * 500 + NEXT.fetch_add(1, Ordering::SeqCst)) % 20_000;
        format!("127.0.0.1:{port}")
    };
    let free = std::iter::repeat_with(next).filter(|host| TcpListener::bind(host).is_ok());
    Vec::from_iter(free.take(count)).join(",")
}

/// It is killed if a test fails.
struct Process(Option<Child>);

impl Process {
    fn start(folder: &Path, arguments: &[&str], hosts: &str, index: usize) -> Process {
        let mut command = command(folder, arguments);
        command.args(["--hosts", hosts, "--process", &index.to_string()]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Process(Some(command.spawn().unwrap()))
    }

    fn child(&mut self) -> &mut Child {
        self.0.as_mut().unwrap()
    }

    /// The status is -1 if it was killed.
    fn end(mut self) -> Outcome {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert!(!err.contains("panicked"), "{err}");
        Outcome { status: output.status.code().unwrap_or(-1), out, err }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| _ = child.kill().and_then(|()| child.wait()));
    }
}

fn start(folder: &Path, arguments: &[&str], count: usize) -> Vec<Process> {
    let hosts = hosts(count);
    (0..count).map(|index| Process::start(folder, arguments, &hosts, index)).collect()
}

fn end(processes: Vec<Process>) -> Vec<Outcome> {
    processes.into_iter().map(Process::end).collect()
}

/// All that a run gave, but for its time and the note that it resumed.
fn seen(folder: &Path, outcome: &Outcome) -> (i32, String, String, Option<String>) {
    let lines = outcome.err.lines().filter(|line| !line.starts_with("note: resuming"));
    let untimed =
        lines.map(|it| it.strip_suffix(" s)").and(it.rsplit_once(" (")).map_or(it, |it| it.0));
    let rejects = std::fs::read_to_string(folder.join("rejects")).ok();
    let _ = std::fs::remove_file(folder.join("rejects"));
    (outcome.status, outcome.out.clone(), Vec::from_iter(untimed).join("\n"), rejects)
}

/// Gives what one process gave.
fn assert_as_one(folder: &Path, arguments: &[&str], input: &str) -> Outcome {
    let arguments = [&["run", "r.rules", "--rejects", "rejects"], arguments].concat();
    std::fs::write(folder.join("stdin"), input).unwrap();
    let stdin = std::fs::File::open(folder.join("stdin")).unwrap();
    let one = crate::outcome(command(folder, &arguments).stdin(stdin));
    let expected = seen(folder, &one);
    for (count, threads, piece) in [(2, "2", "700"), (3, "1", "2500")] {
        let flags = ["--threads", threads, "--piece-size", piece];
        let mut processes = start(folder, &[&arguments[..], &flags].concat(), count);
        let _ = processes[0].child().stdin.take().unwrap().write_all(input.as_bytes());
        let outcomes = end(processes);
        assert_eq!(seen(folder, &outcomes[0]), expected, "{arguments:?} on {count}");
        for other in &outcomes[1..] {
            assert_eq!((other.status, &*other.out), (one.status, ""), "{}", other.err);
            assert_eq!(other.err.is_empty(), one.status == 0, "{}", other.err);
        }
    }
    one
}

#[test]
fn ranges_of_a_file_give_what_one_process_does() {
    let text = traffic(20, 20);
    let windows = format!("\u{feff}A title\n{}", text.trim_end()).replace('\n', "\r\n");
    let folder = folder_with([("r.rules", RULES), ("a.csv", &text), ("b.csv", &windows)]);
    let one = assert_as_one(folder.path(), &["a.csv"], "");
    for word in ["close", "follows", "stop", "parked"] {
        assert!(one.out.contains(&format!("\"rule\":\"{word}\"")), "{word}: {}", one.err);
    }
    assert!(["skipped", "repeated", "unreadable"].iter().all(|it| one.err.contains(it)));
    assert_eq!(assert_as_one(folder.path(), &["b.csv", "--format", "table"], "").status, 0);
    assert_eq!(assert_as_one(folder.path(), &["a.csv", "--strict"], "").status, 2);
}

#[test]
fn so_do_inputs_that_must_be_sorted_or_read_whole() {
    let text = traffic(20, 20);
    let (early, late) = text.split_at(text.find("\nv1,10,").unwrap() + 1);
    let late = format!("id,time,x,y,note\n{late}");
    let quoted = text.replace(",\n", ",\"two\nlines\"\n");
    let folder = folder_with([
        ("r.rules", RULES),
        ("unsorted.csv", &out_of_order(&text)),
        ("quoted.csv", &quoted),
        ("late.csv", &late),
    ]);
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(early.as_bytes()).unwrap();
    std::fs::write(folder.path().join("early.gz"), packer.finish().unwrap()).unwrap();
    for (inputs, is_sorted) in [
        (&["unsorted.csv"][..], true),
        (&["quoted.csv"], false),
        (&["early.gz", "late.csv"], false),
        (&["late.csv", "early.gz"], true),
        (&["late.csv", "-"], true),
    ] {
        let one = assert_as_one(folder.path(), inputs, early);
        assert!(!one.out.is_empty() && one.err.contains("sorted") == is_sorted, "{}", one.err);
    }
}

#[test]
fn so_do_json_lines_tables_and_doubtful_speeds() {
    let line = |it| {
        format!("{{\"id\":\"v{}\",\"time\":{it},\"x\":{},\"y\":0,\"speed\":36}}\n", it % 2, it * 10)
    };
    let rules = "table t from \"t.csv\" key id\nrule r each v when v(speed > t[id].limit m/s)";
    let lines = String::from_iter((0..300).map(line));
    let folder =
        folder_with([("r.rules", rules), ("t.csv", "id,limit\nv0,3\n"), ("a.jsonl", &lines)]);
    let one = assert_as_one(folder.path(), &["a.jsonl", "--unit", "speed=km/h"], "");
    assert_eq!(one.out.lines().count(), 150, "{}", one.err);
    assert!(assert_as_one(folder.path(), &["a.jsonl"], "").err.contains("speed=km/h"));
}

#[test]
fn so_does_a_stream_whose_matches_come_before_it_ends() {
    let folder = folder_with([("r.rules", RULES)]);
    let late = traffic(10, 20).replace("v3,12,", "v3,11,").replace("\nv4,1", "\nv4,");
    let one = assert_as_one(folder.path(), &["-", "--lateness", "2 s"], &late);
    assert!(one.err.contains("late, by up to"), "{}", one.err);

    let mut processes = start(folder.path(), &["run", "r.rules", "-"], 2);
    let mut input = processes[0].child().stdin.take().unwrap();
    input.write_all(b"id,time,x,y,note\na,1,0,0,\nb,1,5,0,\na,2,0,0,\n").unwrap();
    let mut first = String::new();
    BufReader::new(processes[0].child().stdout.as_mut().unwrap()).read_line(&mut first).unwrap();
    assert!(first.contains("\"rule\":\"close\""), "{first}");
    drop(input);
    assert!(end(processes).iter().all(|it| it.status == 0));
}

#[test]
fn a_sighting_goes_to_few_shards() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut far = || random.random_range(0..20_000);
    let lines = (0..2000).map(|id| format!("{id},0,{},{}\n", far(), far()));
    let text = format!("id,time,x,y\n{}", String::from_iter(lines));
    let rules = "rule close each a, b when a(distance(b) < 30 m)";
    let folder = folder_with([("r.rules", rules), ("a.csv", &text)]);
    let arguments = ["run", "r.rules", "a.csv", "--threads", "4", "--traffic"];
    let first = end(start(folder.path(), &arguments, 2)).remove(0);
    assert_eq!(first.out, wayside(&folder, &arguments[..3]).out);
    let total = |name: &str| -> u64 {
        let counts = first.err.split_whitespace().filter_map(|it| it.strip_prefix(name));
        counts.map(|it| it.parse::<u64>().unwrap()).sum()
    };
    assert_eq!((total("events="), total("tile_leads=")), (2000, 2000));
    assert!((2000..2600).contains(&total("tile_sightings=")), "{}", first.err);
}
