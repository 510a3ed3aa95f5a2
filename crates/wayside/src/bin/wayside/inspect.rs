//! `wayside inspect`.

use serde_json::{Value, json};
use wayside_io::{Role, RoleColumn};
use wayside_model::number::number_to_string;
use wayside_model::schema::PlaceForm;
use wayside_model::suggest::printable;
use wayside_model::time::{Time, TimeForm};
use wayside_model::time_text::time_to_string;
use wayside_runtime::{Inputs, Inspection, Reading, counted, grouped};

use crate::arguments::{self, Inspect, ReportFormat};
use crate::watcher::Watcher;
use crate::{Failure, print, run};

const MOST_NAMES: usize = 3;
const MOST_KINDS: usize = 12;

pub fn inspect(arguments: &Inspect) -> Result<(), Failure> {
    let inputs = Inputs::open(arguments::sources(&arguments.inputs), arguments.reading.options())?;
    let mut watcher = Watcher::of_progress(true);
    let found =
        wayside_runtime::inspect(inputs, &run::settings(None, &arguments.limit), &mut watcher);
    watcher.finish()?;
    match arguments.format {
        ReportFormat::Text => print(format_args!("{}", as_text(&found?))),
        ReportFormat::Json => print(format_args!("{:#}\n", as_json(&found?))),
    }
}

/// The unit that a role is read in, and whether nothing stated it.
fn unit(column: &RoleColumn, reading: &Reading) -> Option<(&'static str, bool)> {
    let usual = match column.role {
        Role::X | Role::Y | Role::Length | Role::Width => "m",
        Role::Speed => "m/s",
        Role::Accel => "m/s2",
        Role::Lon | Role::Lat | Role::Heading => "deg",
        _ => return None,
    };
    let is_assumed = usual != "deg" && !reading.has_fixed_roles;
    Some(column.unit.map_or((usual, is_assumed), |unit| (unit.name, false)))
}

fn first_few(names: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let others = names.len().saturating_sub(most) as u64;
    let shown = names.take(most).map(|name| printable(&name)).collect::<Vec<_>>().join(", ");
    if others == 0 { shown } else { format!("{shown} and {}", counted(others, "other", "others")) }
}

fn reading_rows(reading: &Reading) -> Vec<(&'static str, String)> {
    let mut rows = vec![
        ("input", first_few(reading.inputs.iter().cloned(), MOST_NAMES)),
        ("format", reading.format.clone()),
    ];
    let of_role = |column: &RoleColumn| {
        let detail = match (column.role, unit(column, reading)) {
            _ if column.doubt.is_some() => " (in doubt: see below)".into(),
            (Role::Time | Role::Start | Role::End, _) => {
                let zone = if reading.zone_is_assumed { ", with no zone, so UTC" } else { "" };
                format!(" ({}{zone})", reading.time)
            }
            (_, Some((unit, true))) => format!(" ({unit}, assumed)"),
            (_, Some((unit, false))) => format!(" ({unit})"),
            (_, None) => String::new(),
        };
        (column.role.name(), printable(&column.column) + &detail)
    };
    if reading.has_fixed_roles {
        rows.push((
            "gives",
            first_few(reading.roles.iter().map(|it| it.role.to_string()), usize::MAX),
        ));
    } else {
        rows.extend(reading.roles.iter().map(of_role));
    }
    rows.push(("fields", first_few(reading.fields.iter().cloned(), usize::MAX)));
    rows
}

fn total_rows(found: &Inspection) -> Vec<(&'static str, String)> {
    let less = [(found.counts.skipped, "skipped"), (found.repeats, "repeated")];
    let less = less
        .iter()
        .filter(|it| it.0 > 0)
        .map(|(count, what)| format!(", {} {what}", grouped(*count)));
    let unlocated = match found.events - found.located {
        count @ 1.. if found.place != PlaceForm::Nowhere => {
            format!(", {} with no location", grouped(count))
        }
        _ => String::new(),
    };
    let time = |time| time_to_string(time, found.time);
    let order = if found.was_sorted { ", once sorted" } else { "" };
    let span = found.span.map(|it| format!("{} to {}{order}", time(it.start), time(it.end)));
    let [x, y] = match found.place {
        PlaceForm::Degrees => ["lon", "lat"],
        PlaceForm::Cells => ["col", "row"],
        _ => ["x", "y"],
    };
    let corners = found.corners.map(|(low, high)| {
        let [west, east, south, north] = [low.x, high.x, low.y, high.y].map(number_to_string);
        format!("{x} {west} to {east}, {y} {south} to {north}")
    });
    let kinds = found.kinds.iter().map(|(kind, count)| format!("{kind} ({})", grouped(*count)));
    vec![
        ("records", grouped(found.counts.records) + &less.collect::<String>()),
        ("events", grouped(found.events) + &unlocated),
        ("agents", grouped(found.agents)),
        ("kinds", first_few(kinds, MOST_KINDS)),
        ("span", span.unwrap_or_default()),
        ("box", corners.unwrap_or_default()),
        ("interval", found.interval.map(|it| format!("{it} (median)")).unwrap_or_default()),
    ]
}

fn as_text(found: &Inspection) -> String {
    let table = |rows: Vec<(&str, String)>| -> String {
        let rows = rows.into_iter().filter(|(_, value)| !value.is_empty());
        rows.map(|(label, value)| format!("{label:10}{value}\n")).collect()
    };
    let mut parts: Vec<String> = found.readings.iter().map(reading_rows).map(table).collect();
    parts.push(table(total_rows(found)));
    parts.push(found.warnings.iter().map(|text| format!("warning: {text}\n")).collect());
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

fn as_json(found: &Inspection) -> Value {
    let of_reading = |reading: &Reading| {
        let of_role = |column: &RoleColumn| {
            let (unit, is_assumed) = unit(column, reading).unzip();
            let about =
                json!({"column": column.column, "unit": unit, "unit_is_assumed": is_assumed});
            (column.role.name(), about)
        };
        json!({
            "files": reading.inputs,
            "format": reading.format,
            "roles": reading.roles.iter().map(of_role).collect::<Value>(),
            "fields": reading.fields,
        })
    };
    let time = |time: Time| match found.time {
        TimeForm::Seconds => json!(time.0 as f64 / 1000.0),
        form => json!(time_to_string(time, form)),
    };
    json!({
        "inputs": found.readings.iter().map(of_reading).collect::<Value>(),
        "records": found.counts.records,
        "skipped": found.counts.skipped,
        "repeats": found.repeats,
        "events": found.events,
        "located": found.located,
        "jumps": found.jumps,
        "agents": found.agents,
        "kinds": found.kinds.iter().map(|(kind, count)| (kind.as_str(), *count)).collect::<Value>(),
        "start": found.span.map(|it| time(it.start)),
        "end": found.span.map(|it| time(it.end)),
        "box": found.corners.map(|(low, high)| [low.x, low.y, high.x, high.y]),
        "interval": found.interval.map(|it| it.seconds()),
        "warnings": found.warnings,
    })
}
