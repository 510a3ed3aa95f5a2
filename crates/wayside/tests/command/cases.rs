//! The cases in `tests/cases`. Each gives every match as `RULE START END [at=T] NAME=VALUE ...`,
//! where `at` is shown if it is not the end; or else words that its error must have.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::{folder_with, repository, wayside};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    #[serde(default)]
    input: String,
    #[serde(default)]
    files: BTreeMap<String, String>,
    case: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    rules: String,
    input: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    expect: Option<Vec<String>>,
    #[serde(default, alias = "warning")]
    error: Vec<String>,
}

pub fn brief(line: &str) -> String {
    let found: Value = serde_json::from_str(line).unwrap();
    let text = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let mut words = ["rule", "start", "end"].map(|key| text(&found[key])).to_vec();
    words.extend((found["at"] != found["end"]).then(|| format!("at={}", text(&found["at"]))));
    let named =
        ["subjects", "values"].into_iter().filter_map(|key| found[key].as_object()).flatten();
    words.extend(named.map(|(name, value)| format!("{name}={}", text(value))));
    words.join(" ")
}

fn fault(suite: &Suite, case: &Case, threads: &str) -> Option<String> {
    let own = [
        ("case.rules", case.rules.as_str()),
        ("input.csv", case.input.as_ref().unwrap_or(&suite.input)),
    ];
    let folder = folder_with(
        suite.files.iter().map(|(name, text)| (name.as_str(), text.as_str())).chain(own),
    );
    let arguments = ["run", "case.rules", "input.csv", "--threads", threads];
    let ran = wayside(
        &folder,
        &Vec::from_iter(arguments.into_iter().chain(case.args.iter().map(String::as_str))),
    );
    let found: Vec<String> = ran.out.lines().map(brief).collect();
    let is_right = ran.status == if case.expect.is_some() { 0 } else { 2 }
        && found == case.expect.clone().unwrap_or_default()
        && case.error.iter().all(|word| ran.err.contains(word));
    (!is_right).then(|| format!("{}: status {}, {found:#?}\n{}", case.name, ran.status, ran.err))
}

#[test]
fn every_case_gives_its_answer() {
    let (mut count, mut faults) = (0, Vec::new());
    for file in std::fs::read_dir(repository().join("crates/wayside/tests/cases")).unwrap() {
        let suite: Suite =
            toml::from_str(&std::fs::read_to_string(file.unwrap().path()).unwrap()).unwrap();
        count += suite.case.len();
        faults.extend(
            suite
                .case
                .iter()
                .filter_map(|it| fault(&suite, it, "1").or_else(|| fault(&suite, it, "3"))),
        );
    }
    assert!(count > 0 && faults.is_empty(), "{}", faults.join("\n"));
}
