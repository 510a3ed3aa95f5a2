//! Runs a property over seeds, and reports the first failure with its case made small.
//!
//! `WAYSIDE_SEED=n` starts at seed n, and alone runs only that one. `WAYSIDE_SEEDS=k` runs k seeds.

use std::fmt::Write;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use wayside_model::event::Event;

use crate::generate::Case;

pub type Verdict = Result<(), String>;

pub fn seeds(usual_count: u64) -> Range<u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let first = number("WAYSIDE_SEED");
    let count = number("WAYSIDE_SEEDS").unwrap_or(if first.is_some() { 1 } else { usual_count });
    first.unwrap_or(0)..first.unwrap_or(0) + count
}

pub fn hold(usual_count: u64, property: impl Fn(&Case) -> Verdict) {
    let judge = |case: &Case| {
        catch_unwind(AssertUnwindSafe(|| property(case))).unwrap_or(Err("it panicked".into()))
    };
    for case in seeds(usual_count).map(Case::new) {
        if judge(&case).is_err() {
            let small = shrink(case, |case| judge(case).is_err());
            panic!("{}\n{}", describe(&small), judge(&small).err().unwrap_or_default());
        }
    }
}

/// Takes out one rule, declaration or event after another while the case still fails.
fn shrink(mut case: Case, fails: impl Fn(&Case) -> bool) -> Case {
    loop {
        let removed = thin(&mut case, |it| &mut it.rules, &fails)
            + thin(&mut case, |it| &mut it.unrelated, &fails)
            + thin(&mut case, |it| &mut it.events, &fails)
            + thin(&mut case, |it| &mut it.declarations, &fails);
        if removed == 0 {
            return case;
        }
    }
}

fn thin<T>(
    case: &mut Case,
    list: impl Fn(&mut Case) -> &mut Vec<T>,
    fails: impl Fn(&Case) -> bool,
) -> usize {
    let before = list(case).len();
    for index in (0..before).rev() {
        let item = list(case).remove(index);
        if !fails(case) {
            list(case).insert(index, item);
        }
    }
    before - list(case).len()
}

fn describe(case: &Case) -> String {
    let schema = &case.schema;
    let mut text = format!("WAYSIDE_SEED={}\n{:?}, {:?}\n", case.seed, schema.time, schema.place);
    writeln!(text, "{}", [&[case.text()][..], &case.unrelated].concat().join("\n")).unwrap();
    for (path, features) in case.files.0.iter().filter(|it| case.text().contains(it.0.as_str())) {
        for it in features {
            writeln!(text, "{path} {:?} {:?} {:?}", it.id, it.properties, it.geometry).unwrap();
        }
    }
    for (index, event) in case.events.iter().enumerate() {
        let Event { id, kind, stamp, location, measures, fields } = event;
        let (start, end) = (stamp.start.0, stamp.end.0);
        writeln!(text, "{index}: {id} {kind} {start}..{end} {location:?} {measures:?} {fields:?}")
            .unwrap();
    }
    text
}
