//! The compiler answers any text with a program or with errors that can be shown.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::dice::Dice;
use crate::generate::Case;
use crate::seeds::seeds;

const STRAYS: [&str; 40] = [
    "(",
    ")",
    "{",
    "}",
    "[",
    "]",
    "\"",
    "`",
    "\\",
    "#",
    "\n",
    "\r\n",
    "\t",
    ".",
    "..",
    ",",
    ":",
    "-",
    "‖",
    "é",
    "時",
    "\u{feff}",
    "\0",
    "0",
    "1e999",
    "99999999999999999999",
    "-1",
    "0.0001",
    "25:61",
    "2026-02-30T08:00Z",
    "no",
    "not",
    "in",
    "then",
    "times",
    "prev",
    "loc",
    "time",
    "rule",
    "km/h",
];

/// Words, and every other character by itself.
fn pieces(text: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    for (at, sign) in text.match_indices(|it: char| !it.is_alphanumeric()) {
        pieces.extend([&text[start..at], sign]);
        start = at + sign.len();
    }
    pieces.push(&text[start..]);
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

fn mutate(text: &str, dice: &Dice) -> String {
    let mut pieces = pieces(text);
    for _ in 0..dice.pick(&[1, 1, 1, 2, 4]) {
        let (here, there) = (dice.below(pieces.len()), dice.below(pieces.len()));
        match dice.below(10) {
            0 if pieces.len() > 1 => drop(pieces.remove(here)),
            1 => pieces.insert(here, dice.pick(&STRAYS)),
            2 => pieces[here] = dice.pick(&STRAYS),
            3 => pieces.truncate(here + 1),
            // One word for another mostly parses, and so reaches the checker.
            _ => {
                let is_word = |piece: &&str| piece.starts_with(char::is_alphanumeric);
                let word = pieces[there..].iter().copied().find(is_word).unwrap_or("a");
                pieces[here..]
                    .iter_mut()
                    .filter(|it| is_word(it))
                    .take(1)
                    .for_each(|it| *it = word);
            }
        }
    }
    pieces.concat()
}

#[test]
fn mutated_rules_compile_or_give_diagnostics_that_render() {
    for case in seeds(400).map(Case::new) {
        let dice = Dice::new(case.seed, 1);
        let (declarations, rules) = (case.declarations.join("\n"), &case.rules);
        let rules = rules[..rules.len().min(4)].join("\n");
        for _ in 0..10 {
            let text = match dice.percent(20) {
                true => format!("{}\n{rules}", mutate(&declarations, &dice)),
                false => format!("{declarations}\n{}", mutate(&rules, &dice)),
            };
            let schema = dice.percent(80).then_some(&case.schema);
            let check = || {
                let result = wayside_lang::compile(&text, &case.files, schema);
                let has_failed = result.is_err();
                let diagnostics = result.map_or_else(|all| all, |program| program.warnings);
                assert_eq!(diagnostics.iter().any(|it| it.is_error), has_failed);
                for diagnostic in diagnostics {
                    assert!(text.get(diagnostic.span.range()).is_some(), "{diagnostic:?}");
                    assert!(diagnostic.render(&text, "mutated", false).contains("mutated"));
                }
            };
            let outcome = catch_unwind(AssertUnwindSafe(check));
            assert!(outcome.is_ok(), "WAYSIDE_SEED={}\n{text}", case.seed);
        }
    }
}
