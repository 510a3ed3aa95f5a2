//! `wayside explain`.

use std::process::Command;

use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::{folder_with, outcome, repository, wayside};

const FORMATS: [&str; 4] = ["text", "svg", "dot", "pnml"];

/// The count on the line of the text that ends with these words.
#[track_caller]
fn count(text: &str, words: &str) -> usize {
    let line = text.lines().find_map(|line| line.strip_suffix(&format!("  {words}")));
    line.unwrap().split_whitespace().next_back().unwrap().replace(',', "").parse().unwrap()
}

/// Forty vehicles on a grid of 200 m, all reporting at each of 20 instants: x, y and speed.
fn traffic() -> (Vec<Vec<[i32; 3]>>, String) {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(8);
    let mut report = |_| [200, 200, 30].map(|most| random.random_range(0..most));
    let instants = Vec::from_iter((0..20).map(|_| Vec::from_iter((0..40).map(&mut report))));
    let mut csv = String::from("id,time,x,y,speed (m/s)\n");
    for (time, instant) in instants.iter().enumerate() {
        for (id, [x, y, speed]) in instant.iter().enumerate() {
            csv += &format!("v{id},{time},{x},{y},{speed}\n");
        }
    }
    (instants, csv)
}

#[test]
fn counts_are_those_of_plain_reckoning_whatever_the_engine_skips() {
    let (instants, csv) = traffic();
    // Enough thresholds for an index, a short chain, and a partner that bounds would pass over.
    let mut rules: String = (0..10)
        .map(|it| format!("rule r{it} each v when v(x < 50 and speed > {it}.5 m/s)\n"))
        .collect();
    rules += "rule chain each v when v(speed < 3 m/s) then v(y > 150) within 1 s
              rule near each v, b when v(b.speed > speed and distance(b) < 30.5 m and b.x > 100)";
    let folder = folder_with([("r.rules", &*rules), ("in.csv", &csv)]);
    let text = wayside(&folder, &["explain", "r.rules", "in.csv"]).out;
    let events = |passes: &dyn Fn(&[i32; 3]) -> bool| {
        instants.iter().flatten().filter(|it| passes(it)).count()
    };
    assert_eq!(count(&text, "the events"), 800);
    assert_eq!(count(&text, "x < 50"), events(&|it| it[0] < 50));
    assert_eq!(count(&text, "speed < 3 m/s"), events(&|it| it[2] < 3));
    assert_eq!(count(&text, "y > 150"), events(&|it| it[1] > 150));
    for limit in 0..10 {
        assert_eq!(count(&text, &format!("speed > {limit}.5 m/s")), events(&|it| it[2] > limit));
        assert_eq!(
            count(&text, &format!("rule r{limit}")),
            events(&|it| it[0] < 50 && it[2] > limit)
        );
    }
    let pairs = |passes: &dyn Fn(&[i32; 3], &[i32; 3]) -> bool| -> usize {
        let both = instants.iter().flat_map(|it| (0..1600).map(move |n| (n / 40, n % 40, it)));
        let is_near =
            |a: &[i32; 3], b: &[i32; 3]| (a[0] - b[0]).pow(2) + (a[1] - b[1]).pow(2) <= 930;
        both.filter(|&(a, b, it)| a != b && is_near(&it[a], &it[b]) && passes(&it[a], &it[b]))
            .count()
    };
    assert_eq!(count(&text, "b is seen within 30.5 m"), pairs(&|_, _| true));
    assert_eq!(count(&text, "b.speed > speed"), pairs(&|a, b| b[2] > a[2]));
    assert_eq!(count(&text, "b.x > 100"), pairs(&|a, b| b[2] > a[2] && b[0] > 100));
    for line in wayside(&folder, &["run", "r.rules", "in.csv", "--count"]).out.lines() {
        let (rule, matches) = line.split_once('\t').unwrap();
        assert_eq!(count(&text, &format!("rule {rule}")).to_string(), matches);
    }
}

#[test]
fn what_stopped_a_rule_is_said_in_every_format() {
    let input = "id,time,x,y,load\na,0,0,0,1\na,10,100,0,2\na,20,400,0,3\n";
    for (rule, cause) in [
        ("v(load > 0 and load > 5)", "never held (events tried: 3)"),
        ("v(load = 1 and x = 100)", "`x = 100` never held with the conditions before it"),
        (
            "v((x = 0 and load = 7) or load = 8)",
            "`load = 7` never held (events tried: 3), and `load = 8`",
        ),
        ("v(load > 1) for 1 min", "no run lasted 1 min"),
        ("v(load = 1) then v(load = 3) within 15 s", "never followed within 15 s"),
        ("v(load = 1) then no v(load = 2) within 15 s", "`no 2` was always broken"),
        ("p: v(load = 1) then v(load = p.load) within 1 min", "`load = p.load` never held"),
        ("episode v() where duration = 1 s", "`duration = 1 s` in `where` never held"),
        ("v() emit n = load + 0 having n = 9", "`n = 9` in `having` never held"),
        ("v(load = 1) equal v(load = 2)", "both sides had matches"),
    ] {
        let rules = format!("rule r each v when {rule}");
        let folder = folder_with([("r.rules", &*rules), ("in.csv", input)]);
        for format in FORMATS {
            let ran = wayside(&folder, &["explain", "r.rules", "in.csv", "--format", format]);
            // A picture wraps its caption.
            let words =
                ran.out.split(['<', '>']).filter(|it| format != "svg" || !it.contains("text"));
            let out = Vec::from_iter(words.flat_map(str::split_whitespace)).join(" ");
            assert!(out.contains(cause), "{rule} as {format}: {}{}", ran.out, ran.err);
        }
    }
}

#[test]
fn conditions_that_never_hold_together_stop_where_they_join() {
    let folder = folder_with([
        ("r.rules", "rule r each v when v(x = 1 and y = 2)"),
        ("in.csv", "id,time,x,y\na,0,1,1\na,1,2,2\n"),
    ]);
    let text = wayside(&folder, &["explain", "r.rules", "in.csv"]).out;
    assert_eq!(count(&text, "in series  <- stops here"), 0);
}

#[test]
fn an_ending_that_promises_another_format_is_refused() {
    let folder = folder_with([("r.rules", "rule r each v when v(x > 1)")]);
    for verb in ["explain", "capacity"] {
        let ran = wayside(&folder, &[verb, "r.rules", "-o", "n.PNG"]);
        assert!(ran.status == 2 && ran.err.contains("`svg`"), "{}", ran.err);
        assert!(!folder.path().join("n.PNG").exists());
        assert_eq!(wayside(&folder, &[verb, "r.rules", "-o", "n.html", "-fsvg"]).status, 0);
    }
}

#[test]
fn one_rule_comes_with_those_that_it_reads_and_no_other() {
    let rules = "rule fast each v when v(speed > 9 m/s)\nrule slow each v when v(speed < 1 m/s)
                 rule twice each f: fast when f() then f() within 1 min";
    let folder = folder_with([("r.rules", rules)]);
    let text = wayside(&folder, &["explain", "r.rules", "--rule", "twice"]).out;
    assert!(text.contains("rule fast") && text.contains("rule twice") && !text.contains("slow"));
    let ran = wayside(&folder, &["explain", "r.rules", "--rule", "twise"]);
    assert!(ran.status == 2 && ran.err.contains("did you mean `twice`"), "{}", ran.err);
}

#[test]
fn a_file_takes_the_format_of_its_ending_and_is_never_an_input() {
    let folder = folder_with([("r.rules", "rule r each v when v()")]);
    for (name, start) in
        [("n.svg", "<svg"), ("n.gv", "digraph"), ("n.pnml", "<?xml"), ("n", "input")]
    {
        assert_eq!(wayside(&folder, &["explain", "r.rules", "-o", name]).status, 0);
        assert!(std::fs::read_to_string(folder.path().join(name)).unwrap().starts_with(start));
    }
    let ran = wayside(&folder, &["explain", "r.rules", "-o", "./r.rules"]);
    assert!(ran.status == 2 && ran.err.contains("would overwrite"), "{}", ran.err);
}

const ODD: &str = "rule `<b>&\u{7}` each v when v(note = \"</text>\\\"\\\\N]]>&lt;\")";

#[test]
fn the_authors_text_stays_text() {
    let folder = folder_with([("r.rules", ODD)]);
    let out = FORMATS.map(|format| wayside(&folder, &["explain", "r.rules", "-f", format]).out);
    assert!(out.iter().all(|it| !it.contains('\u{7}')));
    for xml in [&out[1], &out[3]] {
        assert!(
            xml.contains("rule &lt;b&gt;&amp;") && xml.contains("&amp;lt;") && !xml.contains("]]>")
        );
    }
    assert!(out[2].contains(r#"note = \"</text>\\\"\\\\N]]>&amp;lt;\""#), "{}", out[2]);
}

#[test]
fn the_manuals_pictures_are_what_the_command_draws() {
    for (picture, arguments) in [
        ("net-statements", "explain examples/steim/users.rules examples/steim/vehicle.csv"),
        ("net-overtaking", "explain crates/wayside-lang/library/overtaking.rules"),
        ("capacity-curves", "capacity --paper"),
    ] {
        let drawn =
            wayside(repository(), &Vec::from_iter(arguments.split(' ').chain(["-fsvg"]))).out;
        let path = repository().join(format!("docs/{picture}.svg"));
        if std::env::var_os("WAYSIDE_BLESS").is_some() {
            std::fs::write(&path, &drawn).unwrap();
        }
        assert_eq!(std::fs::read_to_string(path).unwrap().replace("\r\n", "\n"), drawn);
    }
}

/// Loads a net, fires each transition in turn, and says what it saw.
const PLAY: &str = r#"
import json, sys
import snakes.nets, snakes.pnml
net = snakes.pnml.loads(open(sys.argv[1], encoding="utf-8").read())
transitions = sorted(net.transition(), key=lambda it: int(it.name[1:]))
arcs = sum(len(it.input()) + len(it.output()) for it in transitions)
for transition in transitions:
    transition.fire(transition.modes()[0])
left = sum(len(place.tokens) for place in net.place())
print(json.dumps([len(net.place()), len(transitions), arcs, left]))
"#;

#[test]
#[ignore = "needs Python with SNAKES, from .ci/requirements.txt"]
fn an_independent_library_loads_the_pnml_and_plays_it_to_the_end() {
    let folder = folder_with([("odd.rules", ODD)]);
    let (odd, file) = (folder.path().join("odd.rules"), folder.path().join("net.pnml"));
    for subject in [
        &["examples/steim/users.rules", "examples/steim/vehicle.csv"][..],
        &["examples/steceql/buses.rules"],
        &["examples/fleet/fleet.rules", "examples/fleet/buses.csv"],
        &["crates/wayside-lang/library/overtaking.rules"],
        &[odd.to_str().unwrap()],
    ] {
        let explain =
            |more: &[&str]| wayside(repository(), &[&["explain"], subject, more].concat());
        assert_eq!(explain(&["-o", file.to_str().unwrap()]).status, 0);
        let text = explain(&[]).out;
        let lines = Vec::from_iter(text.lines().filter_map(|line| line.split_once(" -> p")));
        let read: usize = lines.iter().map(|it| it.0.split_whitespace().count() - 1).sum();
        let ends = lines.iter().filter(|it| it.0.starts_with("end")).count();
        let from_events =
            lines.iter().flat_map(|it| it.0.split(' ')).filter(|it| *it == "p0").count();
        let played = outcome(Command::new("python3").args(["-c", PLAY]).arg(&file));
        assert_eq!(played.status, 0, "{}", played.err);
        // Each place is filled once and read once, but for the first and the last.
        let expected = json!([read + ends, lines.len(), 2 * read + ends - from_events, ends]);
        assert_eq!(serde_json::from_str::<Value>(&played.out).unwrap(), expected, "{subject:?}");
    }
}
