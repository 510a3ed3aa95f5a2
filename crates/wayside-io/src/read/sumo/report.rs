//! What floating-car data says of one agent at one time, whether it came as XML or as CSV.

use wayside_model::batch::Span;
use wayside_model::number::parse_number;

use crate::{ReadError, Reject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Vehicle,
    Person,
    Container,
}

impl Element {
    pub fn named(name: &str) -> Option<Element> {
        match name {
            "vehicle" => Some(Element::Vehicle),
            "person" => Some(Element::Person),
            "container" => Some(Element::Container),
            _ => None,
        }
    }
}

/// One is used again and again, to keep its allocations.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub line: u64,
    /// As it came.
    pub record: String,
    /// In seconds.
    pub time: String,
    /// `None` for a row of SUMO's own CSV, which does not say.
    pub element: Option<Element>,
    text: String,
    attributes: Vec<(Span, Span)>,
}

impl Report {
    pub fn reset(&mut self, line: u64, record: &str, time: &str, element: Option<Element>) {
        (self.line, self.element) = (line, element);
        record.clone_into(&mut self.record);
        time.clone_into(&mut self.time);
        self.text.clear();
        self.attributes.clear();
    }

    pub fn add(&mut self, name: &str, value: &str) {
        let name = Span::append(&mut self.text, name);
        self.attributes.push((name, Span::append(&mut self.text, value)));
    }

    pub fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        let text = |span: &Span| &self.text[span.range()];
        self.attributes.iter().map(move |(name, value)| (text(name), text(value)))
    }

    pub fn retain(&mut self, mut keeps: impl FnMut(&str, &str) -> bool) {
        let text = &self.text;
        self.attributes.retain(|(name, value)| keeps(&text[name.range()], &text[value.range()]));
    }

    pub fn find(&self, name: &str) -> Option<&str> {
        let (text, name) = (self.text.as_bytes(), name.as_bytes());
        let found = self.attributes.iter().find(|it| text[it.0.range()].eq_ignore_ascii_case(name));
        found.map(|(_, value)| &self.text[value.range()])
    }

    /// Empty if it is missing.
    pub fn get(&self, name: &str) -> &str {
        self.find(name).unwrap_or("")
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        Some(parse_number(self.get(name).trim())).filter(|number| number.is_finite())
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    /// The report has been filled.
    Report,
    Skipped(Reject),
    /// No more has arrived yet.
    Wait,
    End,
}

impl Step {
    pub fn skipped(line: u64, record: &str, reason: String) -> Step {
        Step::Skipped(Reject { line, reason, record: record.into(), is_kept: false })
    }
}

pub trait Reports: Send {
    /// Gives [`Step::Wait`] only on a live stream, and unless it `may_wait`.
    fn next(&mut self, report: &mut Report, may_wait: bool) -> Result<Step, ReadError>;

    /// The lines that were not UTF-8, since the last call.
    fn take_recoded(&mut self) -> u64;
}

/// What is known of an input before its first report.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub name: String,
    pub format: &'static str,
    /// Whether `--fcd-output.geo` was set, if the input lists the simulation's options.
    pub is_geo: Option<bool>,
    /// `--person-fcd-output` was set, so riders do not follow their vehicles.
    pub has_persons_apart: bool,
    /// The attributes that a CSV has columns for.
    pub columns: Option<Vec<String>>,
    /// The element that those columns are named after.
    pub owner: Option<Element>,
}
