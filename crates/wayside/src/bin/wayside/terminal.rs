//! Messages on standard error. If that is closed there is nobody left to tell, so failures pass.

use std::io::{IsTerminal, Write};

use wayside_runtime::Remarks;

pub fn is_coloured() -> bool {
    let is_unwanted = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty());
    std::io::stderr().is_terminal()
        && !is_unwanted
        && std::env::var_os("TERM").is_none_or(|it| it != "dumb")
}

pub fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

fn labelled(label: &str, colour: u8, text: &str) {
    match is_coloured() {
        true => say(&format!("\x1b[1;{colour}m{label}\x1b[0m: {text}")),
        false => say(&format!("{label}: {text}")),
    }
}

pub fn error(text: &str) {
    labelled("error", 91, text);
}

pub fn warning(text: &str) {
    labelled("warning", 93, text);
}

pub fn note(text: &str) {
    labelled("note", 92, text);
}

pub fn remarks(remarks: &Remarks, is_quiet: bool) {
    remarks.warnings.iter().for_each(|text| warning(text));
    remarks.notes.iter().filter(|_| !is_quiet).for_each(|text| note(text));
}
