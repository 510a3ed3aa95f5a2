//! Chooses the column for a role: the one that the user named, or the one that its name and its
//! values best support.

mod agent;
mod dated;
pub mod forms;

use wayside_model::suggest::{list, nearest, quote};
use wayside_model::time::TimeForm;

use super::cells::parse_cells;
use super::decimal::any_number;
use super::names::{Fit, Name, Rank};
use super::options::{ReadOptions, Role};
use super::sample::{Doubt, Sample};
use super::times::TimeFormat;

/// How many values of a column are looked at to tell what it holds.
const LOOKED_AT: usize = 200;

#[derive(Clone, Debug)]
pub struct Choice {
    pub column: usize,
    /// A second column, whose text is joined to the first's.
    pub joined: Option<usize>,
    /// What the name says or implies.
    pub unit: Option<String>,
    pub unavailable: Option<&'static str>,
    /// Why it cannot be trusted. That stops only a run that reads it.
    pub doubt: Option<String>,
}

impl Choice {
    fn of(column: usize, fit: &Fit) -> Choice {
        let (unit, unavailable) = (fit.unit.clone(), fit.unavailable);
        Choice { column, joined: None, unit, unavailable, doubt: None }
    }
}

pub struct Chooser<'a> {
    sample: &'a Sample,
    options: &'a ReadOptions,
    parsed: Vec<Name>,
    /// The sample's names, then JSON paths that the user named and that may yet come.
    pub names: Vec<String>,
    said: Vec<(Role, Choice)>,
}

impl<'a> Chooser<'a> {
    pub fn new(sample: &'a Sample, options: &'a ReadOptions) -> Result<Chooser<'a>, Doubt> {
        let parsed = sample.names.iter().map(|name| Name::new(name)).collect();
        let mut chooser =
            Chooser { sample, options, parsed, names: sample.names.clone(), said: Vec::new() };
        for role in Role::ALL {
            if let Some(text) = options.column(role) {
                let choice = chooser.resolve(role, text)?;
                chooser.said.push((role, choice));
            }
        }
        Ok(chooser)
    }

    fn resolve(&mut self, role: Role, text: &str) -> Result<Choice, String> {
        let (column, joined) = match (self.named(role, text)?, text.split_once('+')) {
            (Some(column), _) => (column, None),
            (None, Some((first, second))) => {
                (self.required(role, first.trim())?, Some(self.required(role, second.trim())?))
            }
            (None, None) => (self.required(role, text)?, None),
        };
        let name = Name::new(&self.names[column]);
        let (unit, unavailable) =
            name.fit(role).map_or((name.unit(role), None), |fit| (fit.unit, fit.unavailable));
        Ok(Choice { column, joined, unit, unavailable, doubt: None })
    }

    fn named(&self, role: Role, name: &str) -> Result<Option<usize>, String> {
        let all = |is_same: &dyn Fn(&str) -> bool| -> Vec<usize> {
            (0..self.names.len()).filter(|&column| is_same(&self.names[column])).collect()
        };
        let (exact, lower) = (all(&|it| it == name), name.to_lowercase());
        match *if exact.is_empty() { all(&|it| it.to_lowercase() == lower) } else { exact } {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            [first, ..] => Err(format!(
                "several columns are named {}; choose one by its number, as in `--column {role}={}`",
                quote(name),
                first + 1
            )),
        }
    }

    fn required(&mut self, role: Role, name: &str) -> Result<usize, String> {
        let (count, is_json) = (self.names.len(), self.sample.dialect.is_none());
        match (self.named(role, name)?, name.parse::<usize>()) {
            (Some(column), _) => Ok(column),
            (None, Ok(number)) if !is_json => (1..=count).contains(&number).then(|| number - 1).ok_or_else(|| {
                format!("`--column {role}={number}` names no column: they are numbered from 1 to {count}")
            }),
            _ if is_json && !self.sample.is_whole => {
                self.names.push(name.into());
                Ok(count)
            }
            _ => {
                let names = || self.names.iter().map(String::as_str);
                let help = match nearest(name, names()) {
                    Some(near) => format!("did you mean {}?", quote(near)),
                    None => format!("the columns are {}", list(names())),
                };
                Err(format!("no column is named {}, which `--column {role}=` asks for; {help}", quote(name)))
            }
        }
    }

    pub fn is_said(&self, role: Role) -> bool {
        self.options.column(role).is_some()
    }

    pub fn is_unset(&self, role: Role) -> bool {
        self.options.is_unset(role)
    }

    fn is_taken(&self, column: usize) -> bool {
        self.said.iter().any(|(_, choice)| choice.column == column || choice.joined == Some(column))
    }

    pub fn choose(&self, role: Role) -> Option<Choice> {
        if let Some((_, choice)) = self.said.iter().find(|(it, _)| *it == role) {
            return Some(choice.clone());
        }
        if self.is_unset(role) {
            return None;
        }
        let mut candidates: Vec<(usize, Fit)> = (self.parsed.iter().enumerate())
            .filter_map(|(column, name)| Some((column, name.fit(role)?)))
            .filter(|(column, fit)| fit.rank < Rank::Foreign && !self.is_taken(*column))
            .collect();
        // A usual name keeps its role whatever it holds, so that bad values are reported.
        let supported = narrow(&mut candidates, |column, _| self.supports(role, column));
        if !supported {
            let is_empty = |column| self.sample.values(column).next().is_none();
            candidates.retain(|(column, fit)| {
                fit.rank == Rank::Usual || (is_empty(*column) && role != Role::Cells)
            });
        }
        if role == Role::Id {
            return self.choose_agent(candidates);
        }
        let best = candidates.iter().map(|(_, fit)| fit.rank).min()?;
        candidates.retain(|(_, fit)| fit.rank == best);
        if role == Role::Time {
            narrow(&mut candidates, |column, fit| {
                self.time_form(column, fit.unit.as_deref()) == Some(TimeForm::Calendar)
            });
        }
        narrow(&mut candidates, |column, _| self.parsed[column].is(role.name()));
        let (column, fit) = candidates.first()?;
        let differ = candidates.iter().any(|(other, _)| !self.are_equal(*column, *other));
        let doubt = differ.then(|| self.any_of(role, &candidates));
        let mut choice = Choice { doubt, ..Choice::of(*column, fit) };
        if role.is_time() {
            self.complete_time(role, &mut choice);
        }
        Some(choice)
    }

    fn any_of(&self, role: Role, candidates: &[(usize, Fit)]) -> String {
        let names = list(candidates.iter().map(|(column, _)| self.names[*column].as_str()));
        format!("the {role} could be any of {names}; choose one with `--column {role}=NAME`")
    }

    fn supports(&self, role: Role, column: usize) -> bool {
        let mut values = self.sample.values(column).take(LOOKED_AT);
        match role {
            Role::Id | Role::Kind => values.next().is_some(),
            Role::Cells => {
                values.any(|value| value.contains(['(', '[']) && parse_cells(value).is_some())
            }
            _ if role.is_time() => {
                self.options.time_format.is_some() || TimeFormat::guess(values, None).is_some()
            }
            _ => values.any(|value| any_number(value, true).is_some()),
        }
    }

    fn time_form(&self, column: usize, unit: Option<&str>) -> Option<TimeForm> {
        let values = self.sample.values(column).take(LOOKED_AT);
        TimeFormat::guess(values, unit).map(|format| format.form())
    }

    fn are_equal(&self, first: usize, second: usize) -> bool {
        first == second || self.sample.cells(first).eq(self.sample.cells(second))
    }

    /// The message for a role that must have a column and has none.
    pub fn missing(&self, role: Role) -> Doubt {
        let is_number = |name: &&String| any_number(name, false).is_some_and(|it| !it.is_nan());
        let is_data = self.sample.header_line > 0
            && self.names.iter().filter(is_number).count() * 3 >= self.names.len();
        let flag = if self.options.no_header || is_data { "NUMBER" } else { "NAME" };
        let mut message =
            format!("no column holds the {role}; name it with `--column {role}={flag}`");
        if is_data {
            message += ", and add `--no-header`, because the first line looks like data";
        } else if !self.options.no_header {
            message +=
                &format!(". The columns are {}", list(self.names.iter().map(String::as_str)));
        }
        let first = |column| self.sample.values(column).next().unwrap_or_default();
        let holds = |start: &str| (0..self.names.len()).find(|&it| first(it).starts_with(start));
        if let Some(column) = holds("[{") {
            let name = quote(&self.names[column]);
            message += &format!(
                "\n  if the records are in {name}, write each on a line with its id and time first, as `jq -c` can"
            );
        } else if holds("[[").is_some_and(|it| self.names[it].ends_with("coordinates")) {
            message += "\n  it holds shapes; if they are zones, name it in the rules with `zones NAME from`";
        }
        Doubt { message, may_pass: self.sample.dialect.is_none() }
    }
}

/// Keeps the candidates that pass `test`, if any does.
fn narrow(candidates: &mut Vec<(usize, Fit)>, test: impl Fn(usize, &Fit) -> bool) -> bool {
    let passed: Vec<_> =
        candidates.iter().filter(|(column, fit)| test(*column, fit)).cloned().collect();
    let any = !passed.is_empty();
    if any {
        *candidates = passed;
    }
    any
}
