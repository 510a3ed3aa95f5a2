//! The net as people see it: in its author's words, with how many tokens passed, in four formats.

mod arrange;
mod dot;
mod findings;
mod pnml;
mod steps;
mod svg;
mod text;
mod trace;

use serde::Deserialize;
use wayside_model::matches::Match;

use self::trace::Trace;
use crate::net::Class;
use crate::probe::{Recording, Sink};
use crate::program::Program;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Text,
    #[default]
    Svg,
    Dot,
    Pnml,
}

pub struct Diagram {
    /// Those of the net, in its order.
    nodes: Vec<Node>,
    /// For each rule, how often it matched or what stopped it. None without events.
    findings: Vec<Finding>,
}

struct Finding {
    text: String,
    is_stop: bool,
}

/// A transition, and the place that it fills.
struct Node {
    /// `None` for an input place.
    class: Option<Class>,
    title: Line,
    /// The conditions inside it. Each count is of what passed that one and all above it.
    rows: Vec<Line>,
    notes: Vec<String>,
    inputs: Vec<Input>,
}

struct Line {
    text: String,
    passed: Option<u64>,
    /// It is why some rule matched nothing.
    is_blamed: bool,
}

struct Input {
    from: usize,
    /// Which step it is, or which partner.
    mark: String,
    /// Its tokens keep the transition from firing.
    is_no: bool,
}

impl Line {
    fn new(text: String) -> Line {
        Line { text, passed: None, is_blamed: false }
    }
}

impl Node {
    fn lines(&self) -> impl Iterator<Item = &Line> {
        [&self.title].into_iter().chain(&self.rows)
    }

    fn is_blamed(&self) -> bool {
        self.lines().any(|line| line.is_blamed)
    }

    fn kind(&self) -> &'static str {
        self.class.map_or("input", Class::name)
    }
}

/// By a rule's position.
struct Counts(Vec<u64>);

impl Sink for Counts {
    fn take(&mut self, found: &Match) {
        self.0[found.rule as usize] += 1;
    }

    fn count(&mut self, rule: u32, matches: u64) {
        self.0[rule as usize] += matches;
    }

    fn restart(&mut self) {
        self.0.fill(0);
    }
}

impl Diagram {
    pub fn of(program: &Program) -> Diagram {
        Diagram { nodes: Trace::of(program, false).nodes, findings: Vec::new() }
    }

    /// Runs over the events once.
    pub fn counted<R: Recording>(program: &Program, events: &mut R) -> Result<Diagram, R::Error> {
        let Trace { mut nodes, probes, shown, flows } = Trace::of(program, true);
        let probing = program.with_probes(probes);
        let mut counts = Counts(vec![0; probing.rules.len()]);
        events.run(&probing, false, &mut counts)?;
        for (spot, probe) in shown {
            spot.of(&mut nodes).passed = Some(counts.0[probe]);
        }
        let findings = flows.iter().map(|it| it.finding(&counts.0, &mut nodes)).collect();
        Ok(Diagram { nodes, findings })
    }

    /// Says which events were counted.
    pub fn of_events(mut self, text: String) -> Diagram {
        self.findings.insert(0, Finding { text, is_stop: false });
        self
    }

    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => text::render(self),
            Format::Svg => svg::render(self),
            Format::Dot => dot::render(self),
            Format::Pnml => pnml::render(self),
        }
    }
}
