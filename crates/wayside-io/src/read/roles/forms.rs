//! Chooses among the ways to give a time (an instant or an interval), and a location.

use wayside_model::schema::PlaceForm;

use super::{Choice, Chooser};
use crate::read::options::Role;
use crate::read::sample::Doubt;

/// In order of preference.
const PLACES: [(&[Role], PlaceForm); 4] = [
    (&[Role::Lon, Role::Lat], PlaceForm::Degrees),
    (&[Role::X, Role::Y], PlaceForm::Metres),
    (&[Role::Row, Role::Col], PlaceForm::Cells),
    (&[Role::Cells], PlaceForm::Cells),
];

pub fn choose_times(chooser: &Chooser) -> Result<Vec<(Role, Choice)>, Doubt> {
    let [time, start, end] = [Role::Time, Role::Start, Role::End].map(|role| chooser.choose(role));
    let [says_time, says_start, says_end] =
        [Role::Time, Role::Start, Role::End].map(|role| chooser.is_said(role));
    if says_time && says_end {
        return Err(
            "`time` is the end of an event, so `--column` can name only one of `time` and `end`"
                .to_string()
                .into(),
        );
    }
    // A column of dates that serves the start and the end is not a time of its own.
    let serves = |time: &Choice| match (&start, &end) {
        (_, Some(end)) if end.column == time.column => true,
        (Some(_), Some(_)) => time.joined.is_none() && chooser.holds_only_dates(time.column),
        _ => false,
    };
    let time = time.filter(|time| says_time || !serves(time));
    match (time, start, end) {
        (Some(time), Some(start), _) if says_start && says_time => {
            Ok(vec![(Role::Start, start), (Role::End, time)])
        }
        (time, Some(start), Some(end)) if says_start || says_end || time.is_none() => {
            Ok(vec![(Role::Start, start), (Role::End, end)])
        }
        (Some(time), Some(start), None) if says_start => {
            Ok(vec![(Role::Start, start), (Role::End, time)])
        }
        (Some(time), None, Some(end)) if says_end => {
            Ok(vec![(Role::Start, time), (Role::End, end)])
        }
        (Some(time), ..) => Ok(vec![(Role::Time, time)]),
        (None, Some(_), None) if says_start => Err(chooser.missing(Role::End)),
        (None, None, Some(_)) if says_end => Err(chooser.missing(Role::Start)),
        _ => Err(chooser.missing(Role::Time)),
    }
}

pub fn choose_place(
    chooser: &Chooser,
    chosen: &mut Vec<(Role, Choice)>,
) -> Result<PlaceForm, Doubt> {
    let said: Vec<_> = PLACES
        .into_iter()
        .filter(|(roles, _)| roles.iter().any(|&it| chooser.is_said(it)))
        .collect();
    if let [(first, _), (second, _), ..] = said[..] {
        return Err(format!(
            "an event has one location, but `--column` names both `{}` and `{}`",
            first[0], second[0]
        )
        .into());
    }
    let mut lacking = None;
    for &(roles, form) in if said.is_empty() { &PLACES[..] } else { &said } {
        if chooser.is_unset(roles[0]) {
            continue;
        }
        let found: Vec<_> =
            roles.iter().filter_map(|&role| Some((role, chooser.choose(role)?))).collect();
        match roles.iter().find(|role| found.iter().all(|(it, _)| it != *role)) {
            None => {
                chosen.extend(found);
                return Ok(form);
            }
            // A lone `x` or `row` can be anything, but a latitude has a longitude somewhere.
            Some(&role) if !said.is_empty() || found.iter().any(|(it, _)| *it == Role::Lat) => {
                lacking = Some(role)
            }
            Some(_) => {}
        }
    }
    lacking.map_or(Ok(PlaceForm::Nowhere), |role| Err(chooser.missing(role)))
}
