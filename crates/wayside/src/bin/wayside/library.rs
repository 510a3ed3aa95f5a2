//! `wayside library`.

use wayside_lang::library::{ENTRIES, find};
use wayside_model::suggest::{nearest, quote};
use wayside_runtime::RunError;

use crate::{Failure, print};

pub fn show(name: Option<&str>) -> Result<(), Failure> {
    let Some(name) = name else {
        let width = ENTRIES.iter().map(|entry| entry.name.len()).max().unwrap_or(0);
        return ENTRIES
            .iter()
            .try_for_each(|it| print(format_args!("{:width$}  {}\n", it.name, it.summary())));
    };
    let entry = find(name).ok_or_else(|| {
        let hint = nearest(name, ENTRIES.iter().map(|entry| entry.name))
            .map_or("`wayside library` lists them".into(), |near| {
                format!("did you mean `{near}`?")
            });
        RunError::NotUnderstood(format!("the library has no rule {}; {hint}", quote(name)))
    })?;
    print(format_args!("{}", entry.text))
}
