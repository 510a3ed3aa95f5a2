//! Finds what a misspelt name probably meant.

/// The candidate nearest `name`, if it is near enough to be a slip.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let allowed = (name.chars().count() / 3).max(1);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let lower = candidate.to_lowercase();
        let edits = strsim::osa_distance(&name, &lower);
        let is_part = name.len() >= 4 && lower.contains(&name);
        (edits <= allowed || is_part).then_some((edits, candidate))
    });
    scored.min().map(|(_, candidate)| candidate)
}

/// The first few names in backticks, for a message.
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 20;
    let mut names = names.into_iter();
    let mut shown: Vec<String> = names.by_ref().take(SHOWN).map(quote).collect();
    match names.count() {
        0 => {}
        more => shown.push(format!("and {more} more")),
    }
    shown.join(", ")
}

/// A user's text in backticks: cut short, and with nothing that a terminal would act on.
pub fn quote(text: &str) -> String {
    const SHOWN: usize = 60;
    let shown = printable(&text.chars().take(SHOWN).collect::<String>());
    format!("`{shown}{}`", if text.chars().nth(SHOWN).is_some() { "..." } else { "" })
}

/// Spells out control characters.
pub fn printable(text: &str) -> String {
    let spell =
        |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    text.chars().map(spell).collect()
}
