//! `wayside library`.

use wayside_lang::library::{ENTRIES, Entry, find};
use wayside_model::suggest::{nearest, quote};
use wayside_runtime::RunError;

use crate::{Failure, print};

/// `name` is that of a rule, or a heading.
pub fn show(name: Option<&str>) -> Result<(), Failure> {
    let mut groups = ENTRIES.chunk_by(|a, b| a.heading == b.heading);
    let Some(name) = name else {
        return groups.enumerate().try_for_each(|(index, group)| {
            print(format_args!("{}{}:\n", if index == 0 { "" } else { "\n" }, group[0].heading))?;
            list(group)
        });
    };
    if let Some(group) = groups.find(|group| group[0].heading.eq_ignore_ascii_case(name)) {
        return list(group);
    }
    let entry = find(name).ok_or_else(|| {
        let hint = nearest(name, ENTRIES.iter().flat_map(|entry| [entry.name, entry.heading]))
            .map_or("`wayside library` lists them".into(), |near| {
                format!("did you mean `{near}`?")
            });
        RunError::NotUnderstood(format!("the library has no rule {}; {hint}", quote(name)))
    })?;
    print(format_args!("{}", entry.text))
}

fn list(entries: &[Entry]) -> Result<(), Failure> {
    let width = entries.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
    entries.iter().try_for_each(|it| print(format_args!("{:width$}  {}\n", it.name, it.summary())))
}
