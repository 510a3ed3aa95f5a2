//! Times, matches and failed conditions as an answer words them.

use wayside_model::matches::Match;
use wayside_model::suggest::quote;
use wayside_model::time::{Stamp, Time};

use super::Inquiry;
use super::answer::{Found, Judged, Moment, Subjects};

/// The first of them that does not hold, with what it saw.
pub fn failure(conditions: &[Judged]) -> Option<String> {
    let failed = conditions.iter().find(|it| it.holds != Some(true))?;
    let verdict = if failed.holds.is_some() { "false" } else { "unknown" };
    Some(match failed.evidence() {
        none if none.is_empty() => format!("{} was {verdict}", quote(&failed.text)),
        evidence => format!("{} was {verdict} ({evidence})", quote(&failed.text)),
    })
}

impl<R> Inquiry<'_, R> {
    pub(super) fn has_points(&self) -> bool {
        self.program.schema.place.has_points()
    }

    pub(super) fn moment(&self, time: Time) -> Moment {
        Moment(time, self.program.schema.time)
    }

    pub(super) fn during(&self, Stamp { start, end }: Stamp) -> String {
        match start == end {
            true => format!("at {}", self.moment(end)),
            false => format!("from {} to {}", self.moment(start), self.moment(end)),
        }
    }

    pub(super) fn subjects(&self, found: &Match) -> Subjects {
        Subjects(
            found
                .subjects()
                .map(|(var, id)| (self.rule.variables[var].clone(), id.to_string()))
                .collect(),
        )
    }

    pub(super) fn found(&self, found: &Match) -> Found {
        let [start, end, at] =
            [found.stamp.start, found.stamp.end, found.at].map(|it| self.moment(it));
        Found { start, end, at, subjects: self.subjects(found) }
    }
}
