//! Runs the examples in the manual.
//!
//! A `rules` block starts an example, `csv` blocks give its input and named files, and `output` or
//! `error` what it prints. A `console` block is a command, and then its output. A block
//! labelled `text PATH` shows that file.

use crate::{folder_with, repository, wayside};

const PAGES: [&str; 10] = [
    "README.md",
    "docs/input.md",
    "docs/v2x.md",
    "docs/language.md",
    "docs/papers.md",
    "docs/explain.md",
    "docs/capacity.md",
    "docs/transit.md",
    "docs/fleet.md",
    "examples/README.md",
];

/// The page with every example's real output.
fn refreshed(page: &str) -> String {
    let mut files: Vec<(&str, &str)> = Vec::new();
    let mut pieces = Vec::new();
    for (index, piece) in page.split("```").enumerate() {
        let (label, body) = piece.split_once('\n').filter(|_| index % 2 == 1).unwrap_or_default();
        pieces.push(match label.split(' ').collect::<Vec<_>>()[..] {
            ["output"] => {
                let ran = wayside(
                    folder_with(files.drain(..)),
                    &["run", "my.rules", "input.csv", "--format=table", "-q"],
                );
                assert_eq!((ran.status, ran.err.as_str()), (0, ""));
                format!("output\n{}", ran.out)
            }
            ["error"] => format!(
                "error\n{}\n",
                wayside(folder_with(files.drain(..)), &["check", "my.rules"]).err.trim_end()
            ),
            ["console"] => {
                let line = body.lines().next().unwrap();
                let mut arguments: Vec<&str> =
                    line.strip_prefix("$ wayside ").unwrap().split(' ').collect();
                arguments.extend((arguments[0] == "run").then_some("--format=table"));
                let ran = wayside(repository(), &arguments);
                assert!(ran.status == 0 && !ran.err.contains("warning"), "{}", ran.err);
                format!("console\n{line}\n{}", ran.out)
            }
            ["text", path] => {
                let file = std::fs::read_to_string(repository().join(path)).unwrap();
                format!("{label}\n{}", file.replace("\r\n", "\n"))
            }
            ref label => {
                match *label {
                    ["rules"] => files.push(("my.rules", body)),
                    ["csv"] => files.push(("input.csv", body)),
                    ["csv", name] => files.push((name, body)),
                    _ => {}
                }
                piece.into()
            }
        });
    }
    pieces.join("```")
}

#[test]
fn the_manual_shows_what_its_examples_print() {
    for path in PAGES.map(|page| repository().join(page)) {
        let page = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        if std::env::var_os("WAYSIDE_BLESS").is_some() {
            std::fs::write(&path, refreshed(&page)).unwrap();
        } else {
            assert_eq!(refreshed(&page), page, "in {}", path.display());
        }
    }
}
