//! Checks that the generated cases give the other properties something to bite on.

use std::collections::BTreeMap;

use crate::engine::interpreted;
use crate::generate::Case;

const CASES: u64 = 600;
/// Each must be in several rules that match something and are compared.
const FORMS: [&str; 31] = [
    " then ",
    "then no ",
    " times",
    "p0.",
    "episode ",
    ") for ",
    ") or ",
    ") and ",
    " before ",
    " overlap ",
    " op ",
    "enters ",
    "exits ",
    "crosses ",
    "distance(",
    "bearing(",
    "z.id",
    "w: ",
    "prev(",
    "T[",
    "moved()",
    "accel",
    "direction",
    "where ",
    "group by ",
    "having ",
    "cooldown ",
    "count(distinct",
    ": rule",
    "First(",
    "steim",
];

#[test]
fn most_cases_compile_and_every_form_finds_matches() {
    let (mut errors, mut compared) = (Vec::new(), 0);
    let (mut rules, mut fruitful) = (0, 0);
    let mut forms = BTreeMap::from(FORMS.map(|form| (form, 0)));
    for case in (0..CASES).map(Case::new) {
        errors.extend(case.compile().err());
        let Some((_, outcome)) = interpreted(&case) else { continue };
        compared += 1;
        for (text, rule) in case.rules.iter().zip(0..) {
            rules += 1;
            if !outcome.unsettled.contains(&rule)
                && outcome.matches.iter().any(|it| it.rule == rule)
            {
                fruitful += 1;
                forms.iter_mut().for_each(|(form, count)| *count += u32::from(text.contains(form)));
            }
        }
    }
    println!("{compared} of {CASES} cases ran, and {fruitful} of {rules} rules matched: {forms:?}");
    assert!(errors.len() as u64 <= CASES / 20, "{} failed:\n{}", errors.len(), errors.concat());
    assert!(compared >= CASES * 9 / 10);
    assert!(fruitful >= rules / 3);
    assert!(forms.values().all(|&count| count >= 5));
}
