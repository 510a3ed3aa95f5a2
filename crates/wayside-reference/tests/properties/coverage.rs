//! Checks that the generated cases give the other properties something to bite on.

use std::collections::BTreeMap;

use wayside_lang::program::{Among, Pattern, Rule, Sight};

use crate::engine::interpreted;
use crate::generate::Case;

const CASES: u64 = 2000;
/// Each must be in several rules that match something and are compared.
const FORMS: [&str; 60] = [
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
    "ago(",
    "given(",
    "turn(",
    "sun(",
    "ahead(z",
    "close",
    "per pair",
    "distance(b",
    "ahead(b",
    "abs(aside(",
    "ttc(",
    "closing(",
    "sector(",
    "b.loc in z",
    "b.id = p",
    "set fresh",
    "(Second)",
    "clock(",
    "passed(",
    "distance(p",
    "strayed()",
    "ended()",
    " allowing ",
    "touches z",
    "touches R",
    "count(z)",
    "count(R",
    "count(C",
    "(count(",
];

const USES: [&str; 16] = [
    "by id",
    "by distance",
    "by cells",
    "by a label",
    "in several ways",
    "two partners",
    "with a zone",
    "among matches",
    "led by matches",
    "among hidden matches",
    "in a base event",
    "in a run",
    "in a sequence",
    "under a no",
    "in a pair",
    "in a group",
];

/// Which of [`USES`] the rule makes of partners.
fn uses(rule: &Rule) -> Vec<&'static str> {
    let mut uses = Vec::new();
    let kept: Vec<_> = rule.pattern.steps(false).iter().map(|step| step.id).collect();
    for step in rule.pattern.steps(true) {
        for (_, partners) in step.partners() {
            uses.extend(partners.sights.iter().map(|sight| match sight {
                Sight::Id(_) => "by id",
                Sight::Within(_) => "by distance",
                Sight::Cells(..) => "by cells",
                Sight::Every => "by a label",
            }));
            uses.push(match rule.pattern {
                Pattern::Base(_) => "in a base event",
                Pattern::Run { .. } => "in a run",
                Pattern::Sequence { .. } => "in a sequence",
                Pattern::Pair { .. } | Pattern::Either(_) => "in a pair",
            });
            let others = [
                ("in several ways", partners.sights.len() > 1),
                ("two partners", step.partners().count() > 1),
                ("with a zone", step.ties.iter().any(|it| matches!(it.among, Among::Zones(..)))),
                ("among matches", partners.source.is_some()),
                ("among hidden matches", partners.source.as_ref().is_some_and(|it| it.is_hidden)),
                ("led by matches", step.source.is_some()),
                ("under a no", !kept.contains(&step.id)),
                ("in a group", rule.grouping.is_some()),
            ];
            uses.extend(others.into_iter().filter(|it| it.1).map(|it| it.0));
        }
    }
    uses
}

#[test]
fn most_cases_compile_and_every_form_finds_matches() {
    let (mut errors, mut compared) = (Vec::new(), 0);
    let (mut rules, mut fruitful) = (0, 0);
    let mut forms = BTreeMap::from(FORMS.map(|form| (form, 0)));
    let (mut social, mut fruitful_social) = (0, 0);
    let mut partner_uses = BTreeMap::from(USES.map(|it| (it, 0)));
    for case in (0..CASES).map(Case::new) {
        errors.extend(case.compile().err());
        let Some((program, outcome)) = interpreted(&case) else { continue };
        compared += 1;
        for (text, rule) in case.rules.iter().zip(0..) {
            let checked = &program.rules[rule as usize];
            if checked.is_hidden {
                continue;
            }
            let uses = uses(checked);
            rules += 1;
            social += u32::from(!uses.is_empty());
            if !outcome.unsettled.contains(&rule)
                && outcome.matches.iter().any(|it| it.rule == rule)
            {
                fruitful += 1;
                fruitful_social += u32::from(!uses.is_empty());
                partner_uses
                    .iter_mut()
                    .for_each(|(it, count)| *count += u32::from(uses.contains(it)));
                forms.iter_mut().for_each(|(form, count)| *count += u32::from(text.contains(form)));
            }
        }
    }
    println!("{compared} of {CASES} cases ran, and {fruitful} of {rules} rules matched: {forms:?}");
    println!("{fruitful_social} of {social} rules with partners matched: {partner_uses:?}");
    assert!(errors.len() as u64 <= CASES / 20, "{} failed:\n{}", errors.len(), errors.concat());
    assert!(compared >= CASES * 9 / 10);
    assert!(fruitful >= rules / 3);
    assert!(social >= rules / 5 && fruitful_social >= social / 4);
    assert!(forms.values().chain(partner_uses.values()).all(|&count| count >= 5));
}
