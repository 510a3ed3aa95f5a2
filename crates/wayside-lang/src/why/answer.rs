//! The answer to "why", as data and as text.

use std::fmt;

use serde::{Serialize, Serializer};
use wayside_model::suggest::{printable, quote};
use wayside_model::time::{Time, TimeForm};
use wayside_model::time_text::time_to_string;
use wayside_model::value::Value;

use crate::wording::rounded;

const LINE_WIDTH: usize = 110;

#[derive(Debug, Serialize)]
pub struct Answer {
    pub rule: String,
    pub agent: String,
    pub at: Moment,
    /// When the agent's nearest event ended.
    pub event: Option<Moment>,
    pub outcome: Outcome,
    pub reason: String,
    /// The number of the step at which the attempt ended, from 1.
    pub step: Option<usize>,
    pub steps: Vec<StepSeen>,
    /// The terms that are about the whole attempt.
    pub conditions: Vec<Judged>,
    /// Those that the time belongs to.
    pub matches: Vec<Found>,
    /// Otherwise, the agent's nearest.
    pub nearest_match: Option<Found>,
    /// The same question, of a rule that this one reads and that did not match.
    pub source: Option<Box<Answer>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Matched,
    NoEvent,
    Condition,
    /// A condition needed a position that was dropped as a jump.
    Cleaned,
    CutShort,
    Window,
    /// The input ended while the attempt was under way.
    Unfinished,
    Absence,
    Relation,
    Where,
    Having,
    Cooldown,
    /// One incident gives one match, and another attempt was chosen.
    Superseded,
    Source,
}

/// Spelt as a match spells it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment(pub Time, pub TimeForm);

#[derive(Debug, Serialize)]
pub struct Found {
    pub start: Moment,
    pub end: Moment,
    pub at: Moment,
    pub subjects: Subjects,
}

/// Each variable's name and id.
#[derive(Debug)]
pub struct Subjects(pub Vec<(String, String)>);

/// One event, as one step saw it.
#[derive(Debug, Serialize)]
pub struct StepSeen {
    pub step: usize,
    /// If not, this is only what the step would have made of the agent's event.
    pub reached: bool,
    pub time: Moment,
    pub subjects: Subjects,
    pub conditions: Vec<Judged>,
}

#[derive(Debug, Serialize)]
pub struct Judged {
    pub text: String,
    /// `None` if it is unknown, which does not match.
    pub holds: Option<bool>,
    pub values: Vec<Seen>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Seen {
    pub name: String,
    #[serde(serialize_with = "plainly")]
    pub value: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<&'static str>,
    /// Why, if it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing: Option<&'static str>,
}

fn plainly<S: Serializer>(value: &Value, to: S) -> Result<S::Ok, S::Error> {
    match value {
        Value::Missing => to.serialize_none(),
        Value::Truth(truth) => to.serialize_bool(*truth),
        Value::Number(number) => to.serialize_f64(*number),
        Value::Text(text) => to.serialize_str(text),
    }
}

impl Serialize for Moment {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match *self {
            Moment(Time(millis), TimeForm::Seconds) if millis % 1000 == 0 => {
                to.serialize_i64(millis / 1000)
            }
            Moment(Time(millis), TimeForm::Seconds) => to.serialize_f64(millis as f64 / 1000.0),
            _ => to.collect_str(self),
        }
    }
}

impl Serialize for Subjects {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|(name, id)| (name, id)))
    }
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&time_to_string(self.0, self.1))
    }
}

impl fmt::Display for Subjects {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = Vec::from_iter(self.0.iter().map(|(name, id)| format!("{name} = {id}")));
        f.write_str(&printable(&each.join(", ")))
    }
}

impl fmt::Display for Found {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "at {}", self.at)?;
        if self.start != self.at {
            write!(f, ", from {} to {}", self.start, self.end)?;
        }
        if self.subjects.0.is_empty() { Ok(()) } else { write!(f, " ({})", self.subjects) }
    }
}

impl fmt::Display for Seen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = printable(&self.name);
        match &self.value {
            Value::Missing => write!(f, "{name} is missing: {}", self.missing.unwrap_or_default()),
            Value::Number(number) => {
                write!(f, "{name} = {}", rounded(*number, 6))?;
                self.unit.map_or(Ok(()), |unit| write!(f, " {unit}"))
            }
            other => {
                write!(f, "{name} = {}", printable(&other.as_ref().to_text().unwrap_or_default()))
            }
        }
    }
}

impl Judged {
    /// Its values and its note.
    fn items(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(Seen::to_string).chain(self.note.clone())
    }

    pub(super) fn evidence(&self) -> String {
        Vec::from_iter(self.items()).join("; ")
    }
}

fn table(f: &mut fmt::Formatter<'_>, conditions: &[Judged]) -> fmt::Result {
    let widths = conditions.iter().map(|it| it.text.chars().count());
    let width = widths.filter(|&it| it <= 44).max().unwrap_or(0);
    conditions.iter().try_for_each(|it| {
        let verdict = it.holds.map_or("unknown", |holds| if holds { "yes" } else { "no" });
        let mut line = format!("  {verdict:7}  {:width$}", printable(&it.text));
        for (index, item) in it.items().enumerate() {
            if line.chars().count() + item.chars().count() > LINE_WIDTH
                || (index == 0 && it.text.chars().count() > width)
            {
                writeln!(f, "{}", line.trim_end())?;
                line = " ".repeat(11 + width);
            } else if index > 0 {
                line += ";";
            }
            line += if line.ends_with(';') && index > 0 { " " } else { "  " };
            line += &item;
        }
        writeln!(f, "{}", line.trim_end())
    })
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.outcome == Outcome::Matched { "matched" } else { "did not match" };
        let (rule, agent) = (quote(&self.rule), quote(&self.agent));
        writeln!(f, "rule {rule} {verb} {agent} at {}\n{}", self.at, self.reason)?;
        for step in &self.steps {
            let remark = match () {
                () if self.step == Some(step.step) => "  <- the attempt ended here",
                () if !step.reached => ", not reached",
                () => "",
            };
            writeln!(f, "\nstep {} at {} ({}){remark}", step.step, step.time, step.subjects)?;
            table(f, &step.conditions)?;
        }
        if !self.conditions.is_empty() {
            writeln!(f, "\nthe whole attempt")?;
            table(f, &self.conditions)?;
        }
        if let Some(found) = &self.nearest_match {
            writeln!(f, "\nits nearest match is {found}")?;
        }
        self.source.as_ref().map_or(Ok(()), |source| write!(f, "\n{source}"))
    }
}
