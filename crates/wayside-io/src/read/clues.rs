//! What a table says about a role outside that role's cells, and what its values give away.

use jiff::tz::TimeZone;

use wayside_model::schema::PlaceForm;
use wayside_model::suggest::quote;
use wayside_model::time::TimeForm;

use super::decimal::any_number;
use super::names::Name;
use super::options::{ReadOptions, Role, parse_timezone};
use super::plan::Plan;
use super::sample::Sample;

const SAY_THE_ZONE: &str = "name the zone of the times with `--input-timezone`, which may be `UTC`";

/// Applies what is plain, stops at what could be meant in two ways, and remarks on what is odd.
pub fn heed(plan: &mut Plan, sample: &Sample, options: &ReadOptions) -> Result<(), String> {
    if plan.zone_is_assumed {
        heed_zone(plan, sample)?;
    }
    join_hemispheres(plan, sample);
    doubt_speed_unit(plan, sample);
    let remarks =
        [mixed_zones(plan, sample), day_numbers(plan, sample), degrees(plan, sample, options)];
    plan.remarks.extend(remarks.into_iter().flatten());
    Ok(())
}

fn column_named(sample: &Sample, names: &[&str]) -> Option<usize> {
    sample.names.iter().map(|it| Name::new(it)).position(|it| names.iter().any(|name| it.is(name)))
}

fn values<'a>(plan: &Plan, sample: &'a Sample, role: Role) -> Vec<&'a str> {
    plan.get(role).map_or(Vec::new(), |it| sample.values(it.choice.column).collect())
}

fn decimals(number: &str) -> usize {
    number.split_once(['.', ',']).map_or(0, |(_, fraction)| fraction.len())
}

/// Such as `UTC+2`, `GMT-05:30` or `Europe/Berlin`. An abbreviation means several.
fn stated_zone(text: &str) -> Option<TimeZone> {
    let offset = ["UTC", "GMT"].iter().find_map(|it| text.strip_prefix(it)).unwrap_or(text).trim();
    match offset.split_at_checked(1) {
        _ if ["", "Z", "0"].contains(&offset) => Some(TimeZone::UTC),
        Some((sign @ ("+" | "-"), rest)) => {
            let (hours, minutes) = rest.split_once(':').unwrap_or((rest, "00"));
            parse_timezone(&format!("{sign}{hours:0>2}:{minutes}")).or(parse_timezone(offset)).ok()
        }
        _ => parse_timezone(text).ok().filter(|_| text.contains('/')),
    }
}

fn heed_zone(plan: &mut Plan, sample: &Sample) -> Result<(), String> {
    let Some(time) = plan.get(Role::Time).or(plan.get(Role::End)) else { return Ok(()) };
    let columns = [time.choice.column].into_iter().chain(time.choice.joined);
    for name in columns.map(|it| plan.names[it].clone()).collect::<Vec<_>>() {
        let Some(note) = Name::new(&name).note else { continue };
        if let Some(zone) = stated_zone(&note) {
            (plan.zone, plan.zone_is_assumed) = (zone, false);
            return Ok(());
        }
        let is_abbreviation =
            (3..=5).contains(&note.len()) && note.bytes().all(|it| it.is_ascii_uppercase());
        if is_abbreviation && note.ends_with('T') {
            return Err(format!("{} may mean several zones; {SAY_THE_ZONE}", quote(&name)));
        }
    }
    let Some(column) = column_named(sample, &["timezone", "tz", "utcoffset"]) else {
        return Ok(());
    };
    let is_utc = |zone: TimeZone| zone.to_fixed_offset().is_ok_and(|it| it.is_zero());
    match sample.values(column).find(|it| !stated_zone(it).is_some_and(is_utc)) {
        Some(zone) => Err(format!(
            "the column {} says {}, and the times may or may not be local; {SAY_THE_ZONE}",
            quote(&sample.names[column]),
            quote(zone)
        )),
        None => Ok(()),
    }
}

/// GPS loggers write `55.0,S`.
fn join_hemispheres(plan: &mut Plan, sample: &Sample) {
    for taken in plan.taken.iter_mut().filter(|it| it.choice.joined.is_none()) {
        let (letters, stems) = match taken.role {
            Role::Lat => ("ns", ["lat", "latitude"]),
            Role::Lon => ("ew", ["lon", "longitude"]),
            _ => continue,
        };
        let endings = [letters, "dir", "direction", "ref", "hemisphere"];
        let names = stems.map(|stem| endings.map(|ending| format!("{stem}{ending}")));
        let names: Vec<&str> =
            names.iter().flatten().map(String::as_str).chain([letters]).collect();
        let is_letter = |cell: &str| cell.len() == 1 && letters.contains(&cell.to_lowercase());
        taken.choice.joined = column_named(sample, &names).filter(|&column| {
            let mut cells = sample.values(column).peekable();
            cells.peek().is_some() && cells.all(is_letter)
        });
    }
}

/// Degrees with the letter of their hemisphere, as in `55.0 S` and `W12.5°`.
pub fn with_hemisphere(cell: &str, role: Role) -> Option<f64> {
    let letters = match role {
        Role::Lat => [['N', 'n'], ['S', 's']],
        Role::Lon => [['E', 'e'], ['W', 'w']],
        _ => return None,
    };
    letters.into_iter().zip([1.0, -1.0]).find_map(|(letter, sign)| {
        let number = cell.strip_suffix(letter).or(cell.strip_prefix(letter))?;
        let number = any_number(number.trim_matches([' ', '°']), true)?;
        (number >= 0.0 || (number < 0.0 && sign < 0.0)).then(|| number.abs() * sign)
    })
}

fn doubt_speed_unit(plan: &mut Plan, sample: &Sample) {
    let Some(column) = column_named(sample, &["speedunit", "speedunits"]) else { return };
    let is_base = |text: &&str| Role::Speed.unit(text).is_ok_and(|unit| unit.to_base(1.0) == 1.0);
    let speed = plan.taken.iter_mut().find(|it| it.role == Role::Speed && it.unit.is_none());
    if let Some((speed, unit)) = speed.zip(sample.values(column).find(|it| !is_base(it))) {
        speed.choice.doubt.get_or_insert(format!(
            "the column {} says {}; if that holds for every row, say so with `--unit speed=UNIT`",
            quote(&sample.names[column]),
            quote(unit)
        ));
    }
}

fn mixed_zones(plan: &Plan, sample: &Sample) -> Option<String> {
    let format = &plan.time_format;
    let has_offset =
        |cell: &&str| format.parse(cell, &TimeZone::UTC).is_some() && !format.lacks_zone(cell);
    let is_away_from_utc = |cell: &&str| !cell.ends_with(['Z', 'z']) && !cell.ends_with("00:00");
    let mut times = plan.zone_is_assumed.then(|| values(plan, sample, Role::Time))?.into_iter();
    let example = times.find(|it| is_away_from_utc(it) && has_offset(it))?;
    Some(format!(
        "some times have an offset, as {} does, and those with none are read as UTC\n  \
         if they are local, give the zone with `--input-timezone`",
        quote(example)
    ))
}

/// A spreadsheet counts days from 1900, so the years from 1982 to 2064 have these numbers.
fn day_numbers(plan: &Plan, sample: &Sample) -> Option<String> {
    let is_guess = plan.time_format.is_guess() && plan.time_format.form() == TimeForm::Seconds;
    let times = is_guess.then(|| values(plan, sample, Role::Time))?;
    let is_day =
        |it: &&str| any_number(it, true).is_some_and(|day| (30_000.0..60_000.0).contains(&day));
    let example = times.iter().find(|it| decimals(it) > 4).filter(|_| times.iter().all(is_day))?;
    Some(format!(
        "times such as {} are read as seconds, but may be a spreadsheet's days\n  \
         if so, save them as dates; if not, say `--time-format seconds`",
        quote(example)
    ))
}

/// Metres are seldom given to a tenth of a millimetre, and all within two of one another.
fn degrees(plan: &Plan, sample: &Sample, options: &ReadOptions) -> Option<String> {
    let looks_so = |role: Role, most: f64| {
        let first =
            sample.values(plan.get(role)?.choice.column).find_map(|it| any_number(it, true));
        let cells =
            first.filter(|it| it.abs() > most).is_none().then(|| values(plan, sample, role))?;
        let numbers = || cells.iter().filter_map(|it| any_number(it, true));
        let (low, high) = (numbers().fold(most, f64::min), numbers().fold(-most, f64::max));
        let is_stated =
            options.column(role).is_some() || plan.get(role).is_some_and(|it| it.unit.is_some());
        let finest = cells.iter().map(|it| decimals(it)).max();
        (!is_stated && -most <= low && high <= most && high - low < 2.0).then_some(finest)?
    };
    let finest = (plan.place == PlaceForm::Metres)
        .then(|| looks_so(Role::X, 180.0).zip(looks_so(Role::Y, 90.0)))??;
    let [x, y] = [Role::X, Role::Y].map(|role| plan.get(role).map(|it| plan.name_of(&it.choice)));
    let (x, y) = x.zip(y).filter(|_| finest.0.max(finest.1) >= 4)?;
    let flags = |first, second| quote(&format!("--column {first}={x} --column {second}={y}"));
    Some(format!(
        "x and y are read as metres, but look like degrees\n  say which with {} or {}",
        flags("lon", "lat"),
        flags("x", "y")
    ))
}
