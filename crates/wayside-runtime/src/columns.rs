//! Tells the user which columns a run reads, and which it may have been meant to read.

use wayside_io::{Input, Role, RoleColumn};
use wayside_lang::program::Program;
use wayside_model::schema::{Layout, Measure, PlaceForm, Schema};
use wayside_model::suggest::{list, printable, quote};
use wayside_model::value::same_letters;

use crate::counted;

/// What was chosen for one input.
pub struct Chosen {
    name: String,
    schema: Schema,
    roles: Vec<RoleColumn>,
    speed_is_unset: bool,
}

/// What to say before a run.
#[derive(Debug, Default)]
pub struct Remarks {
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
}

impl Chosen {
    /// `None` if its format leaves no choice.
    pub fn of(input: &Input) -> Option<Chosen> {
        (!input.has_fixed_roles()).then(|| Chosen {
            name: input.name().into(),
            schema: input.schema().clone(),
            roles: input.roles(),
            speed_is_unset: input.is_unset(Role::Speed),
        })
    }

    fn get(&self, role: Role) -> Option<&RoleColumn> {
        self.roles.iter().find(|it| it.role == role)
    }

    fn has_column(&self, name: &str) -> bool {
        self.schema.columns.iter().any(|it| same_letters(&it.name, name))
    }
}

fn is_read(role: Role, layout: &Layout) -> bool {
    match Role::MEASURES.iter().position(|&it| it == role) {
        Some(measure) => layout.measures[measure],
        None => role != Role::Kind || layout.kinds,
    }
}

/// Such as "id=vehicle, time=ts". Where inputs differ, `|` stands between their columns.
pub fn taken(inputs: &[Chosen], layout: &Layout) -> Option<String> {
    let of_role = |role: Role| {
        let mut names: Vec<String> =
            inputs.iter().filter_map(|it| Some(printable(&it.get(role)?.column))).collect();
        names.sort();
        names.dedup();
        (is_read(role, layout) && !names.is_empty()).then(|| format!("{role}={}", names.join("|")))
    };
    let roles: Vec<String> = Role::ALL.into_iter().filter_map(of_role).collect();
    (!roles.is_empty()).then(|| roles.join(", "))
}

pub fn remarks(inputs: &[Chosen], program: &Program) -> Remarks {
    let layout = program.layout();
    let mut warnings = absences(inputs, &layout);
    warnings.extend(overlooked_speed(inputs, program, &layout));
    let unchecked = inputs.iter().find_map(|input| {
        let has_points = input.get(Role::Lon).or(input.get(Role::X)).is_some();
        let speed = input.get(Role::Speed).filter(|it| it.unit.is_none() && !has_points)?;
        is_read(Role::Speed, &layout).then(|| {
            format!(
                "{} is taken as m/s, with no positions to check that against; state its unit with \
                 `--unit speed=UNIT`",
                quote(&speed.column)
            )
        })
    });
    Remarks { warnings, notes: unchecked.into_iter().collect() }
}

/// The rules compile if any input has a column, so the others may lack it unnoticed.
fn absences(inputs: &[Chosen], layout: &Layout) -> Vec<String> {
    let lacking = |what: String, fate: &str, has: &dyn Fn(&Chosen) -> bool| {
        let mut without = inputs.iter().filter(|input| !input.schema.open && !has(input));
        let first = printable(&without.next()?.name);
        let subject = match without.count() as u64 {
            0 => format!("{first} has"),
            more => format!("{first} and {} have", counted(more, "other input", "other inputs")),
        };
        Some(format!("{subject} no column {what}, so there it is {fate}"))
    };
    let field = |name: &String| lacking(quote(name), "missing", &|it| it.has_column(name));
    let role = |role: Role| {
        let fate = match role {
            Role::Kind => "missing",
            Role::Length | Role::Width => "the usual one for the kind",
            _ => "derived, where it can be",
        };
        lacking(format!("for the {role}"), fate, &|it| it.get(role).is_some())
    };
    let roles = Role::MEASURES.into_iter().chain([Role::Kind]).filter(|&it| is_read(it, layout));
    let place =
        lacking("for the location".into(), "missing", &|it| it.schema.place == layout.place)
            .filter(|_| layout.place != PlaceForm::Nowhere);
    layout.fields.iter().filter_map(field).chain(roles.filter_map(role)).chain(place).collect()
}

fn overlooked_speed(inputs: &[Chosen], program: &Program, layout: &Layout) -> Option<String> {
    // A layout leaves out a measure that the input does not report.
    let mut if_reported = program.clone();
    if_reported.schema.reports[Measure::Speed as usize] = true;
    let reads_speed = is_read(Role::Speed, &if_reported.layout());
    let is_derived =
        |it: &&Chosen| reads_speed && it.get(Role::Speed).is_none() && !it.speed_is_unset;
    inputs.iter().filter(is_derived).find_map(|input| {
        let is_unused = |name: &&str| {
            let lower = name.to_lowercase();
            lower.contains("speed") && !layout.fields.contains(&lower)
        };
        let names = list(input.schema.columns.iter().map(|it| it.name.as_str()).filter(is_unused));
        (!names.is_empty()).then(|| {
            format!(
                "{}: the speed is derived from positions, and not read from {names}\n  \
                 to read it, add `--column speed=NAME`; to derive it, `--column speed=`",
                printable(&input.name)
            )
        })
    })
}
