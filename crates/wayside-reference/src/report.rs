//! From the matches of a rule's pattern to its lines: `group by`, `emit`, `having`, `cooldown`.

use std::collections::BTreeMap;

use wayside_lang::program::Cooldown;
use wayside_lang::program::Grouping;
use wayside_model::matches::{Binding, Match};
use wayside_model::time::Stamp;

use crate::found::Found;
use crate::pattern::{Demands, Search};
use crate::value::Scope;

/// The rule's matches in line order.
pub fn report(search: &Search) -> Option<Vec<Match>> {
    let rule = search.rule;
    let demands = Demands { filter: rule.filter.as_ref(), ..Demands::default() };
    let found = search.matches(&rule.pattern, &demands)?;
    let mut lines: Vec<_> = found.into_iter().map(|it| (line(search, &it), it)).collect();
    lines.sort_by(|a, b| a.0.line_order(&b.0));
    search.note_tie(!lines.is_sorted_by(|a, b| a.0 == b.0 || a.0.line_order(&b.0).is_lt()));

    let (mut matches, mut found): (Vec<Match>, Vec<Found>) = lines.into_iter().unzip();
    if let Some(grouping) = &rule.grouping {
        found.sort_by_key(|it| (it.at, it.last));
        matches = groups(search, grouping, found);
        matches.sort_by(Match::line_order);
    }
    if let Some(having) = &rule.having {
        matches.retain(|it| Scope { matches: &[], event: None, emitted: &it.values }.holds(having));
    }
    if let Some(cooldown) = &rule.cooldown {
        cool_down(&mut matches, cooldown);
    }
    Some(matches)
}

fn line(search: &Search, found: &Found) -> Match {
    line_of(search, found, Scope::of_match(found))
}

fn line_of(search: &Search, found: &Found, scope: Scope) -> Match {
    Match {
        rule: search.position,
        at: found.at,
        stamp: found.stamp,
        binding: found.binding.clone(),
        variables: search.rule.variables.len() as u16,
        location: found.location.clone(),
        values: search.rule.emits.iter().map(|(_, value)| scope.value(value)).collect(),
        parts: found.parts.as_slice().into(),
        last: found.last,
        digest: 0,
    }
}

fn groups(search: &Search, grouping: &Grouping, in_order: Vec<Found>) -> Vec<Match> {
    let mut groups: BTreeMap<(Stamp, Binding), Vec<Found>> = BTreeMap::new();
    for found in in_order {
        let ids = found.binding.iter().enumerate();
        let ids = ids.map(|(var, id)| id.clone().filter(|_| grouping.vars.contains(&var)));
        let values = grouping.values.iter();
        let values = values.map(|value| Scope::of_match(&found).value(value).as_ref().to_text());
        let window = grouping.schedule.window_of(found.stamp, found.at);
        groups.entry((window, ids.chain(values).collect())).or_default().push(found);
    }
    let line = |((window, binding), members): ((Stamp, Binding), Vec<Found>)| {
        Some(Match {
            at: grouping.schedule.closing(window).min(search.input_end),
            stamp: window,
            binding,
            parts: Box::default(),
            ..line_of(search, members.last()?, Scope::of_group(&members))
        })
    };
    groups.into_iter().filter_map(line).collect()
}

fn cool_down(matches: &mut Vec<Match>, cooldown: &Cooldown) {
    let mut paused_at = BTreeMap::new();
    matches.retain(|it| {
        let key = cooldown.per.key(&it.binding);
        let is_due = paused_at.get(&key).is_none_or(|&last| it.at - last >= cooldown.pause);
        if is_due || cooldown.needs_quiet {
            paused_at.insert(key, it.at);
        }
        is_due
    });
}
