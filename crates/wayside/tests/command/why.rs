//! `wayside why`.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{command, folder_with, wayside};

/// `a` is fast from 10 to 30, and silent from 40 to 1000. `b` reports twice, 50 m from it.
const INPUT: &str = "id,time,x,y,speed (km/h),load
a,0,0,0,20,1\nb,0,0,50,0,\na,10,100,0,60,2\nb,10,100,50,0,\na,20,200,0,70,3\na,30,300,0,65,
a,40,400,0,30,5\na,1000,500,0,80,6\na,1010,600,0,80,7\n";
const ZONES: &str = "id,x,y,limit\nschool,200,30,40\n";

fn ask(rules: &str, input: &str, question: &[&str]) -> Value {
    let folder = folder_with([("r.rules", rules), ("in.csv", input), ("z.csv", ZONES)]);
    let ran = wayside(&folder, &[&["why", "r.rules", "in.csv", "-fjson"], question].concat());
    assert_eq!(ran.status, 0, "{}", ran.err);
    serde_json::from_str(&ran.out).unwrap()
}

#[test]
fn each_way_for_an_attempt_to_end_is_told() {
    let mut faults = Vec::new();
    for (rule, at, outcome, words) in [
        ("each v when v(speed > 50 km/h)", "21", "matched", "the match is at 20 (v = a)"),
        ("each v when v(speed > 50 km/h)", "40", "condition", "was false (speed = 30 km/h)"),
        (
            "each v when v(load > 2)",
            "30",
            "condition",
            "unknown (load is missing: the event's field is empty)",
        ),
        ("each v when v(prev(load) > 2)", "1000", "condition", "no earlier event within `max_gap`"),
        ("each v when v()", "5000", "no_event", "its nearest is at 1010"),
        ("each v, z: Z when v(in z)", "20", "condition", "`in z` was false (distance = 20 m)"),
        ("each v, b when v(distance(b) < 40 m)", "10", "condition", "distance(b) = 50 m"),
        (
            "set fresh = 5 s each v, b when v(distance(b) < 200 m)",
            "20",
            "condition",
            "10 s; stale, since `fresh` is 5 s",
        ),
        (
            "each v when v(speed > 50 km/h) for 30 s",
            "20",
            "cut_short",
            "20 s of the 30 s needed, from 10 to 30: at 40",
        ),
        ("each v when v(speed < 50 km/h) for 5 s", "40", "cut_short", "a silence of over 10 min"),
        ("each v when v(speed > 75 km/h) for 1 min", "1000", "unfinished", "the input ended"),
        ("each v when v(speed > 50 km/h) for 10 s", "30", "matched", "at 20, from 10 to 20"),
        (
            "each v when v(load = 1) then v(load = 5) within 30 s",
            "0",
            "window",
            "ran out at 30 before step 2 came, which it did 10 s too late",
        ),
        (
            "each v when v(load = 1) then v(load = 2) then v(load = 9) within 30 s",
            "20",
            "window",
            "before step 3",
        ),
        (
            "each v when v(load = 9) then v(load = 3) within 30 s",
            "20",
            "condition",
            "nothing passed step 1",
        ),
        (
            "each v when p: v(load = 1) then v(load = p.load) within 15 s",
            "10",
            "condition",
            "(load = 2; p.load = 1)",
        ),
        (
            "each v when v(load = 1) then no v(load = 3) within 30 s",
            "0",
            "absence",
            "step 2 must not happen, but did at 20",
        ),
        (
            "each v when v(load = 7) then no v() within 30 s",
            "1010",
            "unfinished",
            "the input ended before 1040",
        ),
        ("each v when v(load = 5) then no v() within 5 min", "300", "matched", "at 340"),
        (
            "each v, b when v(load = 2) equal b(speed > 5 km/h)",
            "10",
            "condition",
            "one side matched at 10, but not the other",
        ),
        (
            "each v when v(load = 3) before v(load = 2) within 1 min",
            "20",
            "relation",
            "the first at 20 and the second at 10",
        ),
        (
            "each v when episode v(speed > 50 km/h) where max(v.speed) > 75 km/h",
            "20",
            "where",
            "max(v.speed) = 70 km/h",
        ),
        (
            "each v when v(speed > 50 km/h) group by v every 1 min emit n = count() having n > 3",
            "20",
            "having",
            "(n = 3)",
        ),
        ("each v when v(speed > 50 km/h) cooldown 15 s", "20", "cooldown", "from the match at 10"),
        ("each f: fast when f()", "40", "source", "rule `fast` has no match of `a` at 40"),
    ] {
        let rules = format!(
            "zones Z from \"z.csv\" buffer 10 m\nhidden rule fast each v when v(speed > 50 km/h)\nrule r {rule}"
        );
        let answer = ask(&rules, INPUT, &["--agent", "a", "--at", at]);
        if answer["outcome"] != outcome || !answer["reason"].as_str().unwrap().contains(words) {
            faults.push(format!("{rule} at {at}: {} {}", answer["outcome"], answer["reason"]));
        }
        assert_eq!(answer["source"]["outcome"] == "condition", outcome == "source");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_condition_comes_with_its_values_and_their_units() {
    let rules = "zones Z from \"z.csv\" buffer 50 m let margin = 35 km/h
                 rule r each v, z: Z when v(in z and speed > z.limit km/h + margin and load > 2)";
    let answer = ask(rules, INPUT, &["--agent", "a", "--at", "19", "--with", "school"]);
    let speed = |name, value| json!({"name": name, "value": value, "unit": "km/h"});
    let limit = json!({"name": "z.limit", "value": "40"});
    let conditions = json!([
        {"text": "in z", "holds": true, "values": [{"name": "distance", "value": 0.0, "unit": "m"}]},
        {"text": "speed > z.limit km/h + margin", "holds": false, "values":
            [speed("speed", 70.0), limit, speed("margin", 35.0), speed("z.limit km/h + margin", 75.0)]},
        {"text": "load > 2", "holds": true, "values": [{"name": "load", "value": "3"}]},
    ]);
    let subjects = json!({"v": "a", "z": "school"});
    let step = json!({"step": 1, "reached": true, "time": 20, "subjects": subjects, "conditions": conditions});
    assert_eq!(
        (&answer["steps"], &answer["step"], &answer["event"]),
        (&json!([step]), &json!(1), &json!(20))
    );
}

#[test]
fn a_group_is_shown_by_its_member_that_is_nearest_the_time() {
    for (pattern, group, at, member, start) in [
        ("v(speed > 50 km/h)", "v every 1 min", "20", 20, 0),
        ("v(speed > 50 km/h)", "v every 1 min", "40", 30, 0),
        ("v(speed > 50 km/h)", "v every 20 s", "20", 20, 20),
        ("v() where v.load = 2", "v every 1 min", "30", 10, 0),
        ("v(load > 1)", "v, v.load every 1 min", "40", 40, 0),
    ] {
        let rules = format!("rule r each v when {pattern} group by {group}");
        let answer = ask(&rules, INPUT, &["--agent", "a", "--at", at]);
        let (step, found) = (&answer["steps"][0], &answer["matches"][0]);
        let shown = json!([answer["outcome"], step["reached"], step["time"], found["start"]]);
        assert_eq!(shown, json!(["matched", true, member, start]), "{rules} at {at}");
    }
    let rules = "rule r each v, b when v(distance(b) < 60 m) group by v, b every 1 min";
    let input = "id,time,x,y\na,0,0,0\nb,0,0,50\na,30,900,0\nc,30,900,50\n";
    let answer = ask(rules, input, &["--agent", "a", "--at", "30"]);
    assert_eq!(answer["steps"][0]["reached"], true);
    assert_eq!(answer["steps"][0]["subjects"], answer["matches"][0]["subjects"]);
    assert!(answer["steps"][0]["subjects"].to_string().contains("\"c\""), "{answer}");
}

#[test]
fn a_dropped_position_is_told_from_one_that_never_came() {
    let input = "id,time,lon,lat\na,2026-03-01T08:00:00Z,10,50\na,2026-03-01T08:00:10Z,11,50
a,2026-03-01T08:00:20Z,,\na,2026-03-01T08:00:30Z,10,50\n";
    let rules = "region R = circle((11, 50), 1 km) rule r each v when v(in R)";
    let at =
        |time| ask(rules, input, &["--agent", "a", "--at", time, "--input-timezone", "+01:00"]);
    assert_eq!(at("2026-03-01T08:00:10Z")["outcome"], "cleaned");
    assert!(at("2026-03-01 09:00:20")["reason"].as_str().unwrap().contains("has no position"));
}

#[test]
fn standard_input_is_read_as_a_file_is() {
    let folder =
        folder_with([("r.rules", "rule r each v when v(load > 2) for 1 min"), ("in.csv", INPUT)]);
    let arguments = |input| ["why", "r.rules", input, "--agent", "a", "--at", "20"];
    let mut piped = command(folder.path(), &arguments("-"));
    let mut child =
        piped.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(INPUT.as_bytes()).unwrap();
    let out = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert!(out.starts_with("rule `r` did not match `a` at 20\n"), "{out}");
    assert_eq!(out, wayside(&folder, &arguments("in.csv")).out);
}

#[test]
fn a_question_that_cannot_be_understood_names_its_fault() {
    let folder = folder_with([
        ("r.rules", "rule one each v when v() rule two each v when v()"),
        ("in.csv", INPUT),
    ]);
    for (question, cause) in [
        ("--at 20", "say with `--rule` which rule is meant: `one`, `two`"),
        ("--at 20 --rule three", "no rule is named `three`"),
        ("--at 08:00 --rule one", "is not a time like this input's"),
    ] {
        let ran = wayside(
            &folder,
            &Vec::from_iter("why r.rules in.csv --agent a".split(' ').chain(question.split(' '))),
        );
        assert!(ran.status == 2 && ran.err.contains(cause), "{}", ran.err);
    }
    let answer = ask("rule r each v when v()", INPUT, &["--agent", "nobody", "--at", "0"]);
    assert_eq!(answer["reason"], "no event has the id `nobody`");
}

#[test]
fn a_partner_that_is_not_shown_is_not_said_to_be_silent_unless_it_was() {
    let (rules, input) =
        ("rule r each v, b when v(distance(b) < 30 m)", "id,time,x,y\na,0,0,0\nb,0,900,0\n");
    let reason = |with: &[&str]| {
        ask(rules, input, &[&["--agent", "a", "--at", "0"], with].concat())["reason"].to_string()
    };
    for (with, words) in [
        (&[][..], "none within even 160 m"),
        (&["--with", "b"], "distance(b) = 900 m"),
        (&["--with", "c"], "no agent `c`"),
    ] {
        assert!(reason(with).contains(words), "{}", reason(with));
    }
}

#[test]
fn a_zone_with_the_agents_own_id_is_told_from_other_zones() {
    let folder = folder_with([
        ("r.rules", "zones Z from \"z.csv\" buffer 10 m rule r each v, z: Z when v(in z)"),
        ("z.csv", "id,x,y\n1,500,0\n2,0,0\n"),
        ("in.csv", "id,time,x,y\n1,0,0,0\n"),
    ]);
    for (zone, verdict) in [("1", "rule `r` did not match"), ("2", "rule `r` matched")] {
        let ran =
            wayside(&folder, &["why", "r.rules", "in.csv", "--agent=1", "--at=0", "--with", zone]);
        assert!(ran.out.starts_with(verdict), "{}{}", ran.out, ran.err);
    }
}

#[test]
fn a_zone_or_partner_that_the_rule_cannot_have_is_refused() {
    for (rule, with, cause) in [
        ("each v when v()", "b", "has no zone or second agent"),
        ("each v, z: Z when v(in z)", "shcool", "has no zone with that id"),
        ("each v, b when v(distance(b) < 90 m)", "a", "needs another agent"),
    ] {
        let rules = format!("zones Z from \"z.csv\" buffer 10 m rule r {rule}");
        let folder = folder_with([("r.rules", &*rules), ("in.csv", INPUT), ("z.csv", ZONES)]);
        let ran =
            wayside(&folder, &["why", "r.rules", "in.csv", "--agent=a", "--at=0", "--with", with]);
        assert!(ran.status == 2 && ran.err.contains(cause), "{}{}", ran.out, ran.err);
    }
}

#[test]
fn relations_of_times_and_of_cells_show_what_they_saw() {
    let (cells, points) = ("id,start,end,row,col\na,5,10,3,4\n", "id,time,x,y\na,10,450,-350\n");
    for (rules, input, words) in [
        ("rule r each v when v(time during (6, 20))", cells, "(time.start = 5; time.end = 10)"),
        ("rule r each v when v(loc eq {(1, 1)})", cells, "(loc = {(3, 4)})"),
        (
            "grid 100 m origin (0, 0) rule r each v when v(loc eq {(1, 1)})",
            points,
            "(loc = {(3, 4)})",
        ),
    ] {
        let answer = ask(rules, input, &["--agent", "a", "--at", "10"]);
        assert!(answer["reason"].as_str().unwrap().contains(words), "{}", answer["reason"]);
    }
}
