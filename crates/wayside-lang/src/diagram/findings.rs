//! Says in words what stopped a rule that matched nothing.

use wayside_model::suggest::quote;

use super::{Finding, Line, Node};
use crate::wording::{counted, grouped};

/// A node's title, or one of its rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Spot {
    pub node: usize,
    pub row: Option<usize>,
}

impl Spot {
    pub fn title(node: usize) -> Spot {
        Spot { node, row: None }
    }

    pub fn of(self, nodes: &mut [Node]) -> &mut Line {
        let node = &mut nodes[self.node];
        match self.row {
            Some(row) => &mut node.rows[row],
            None => &mut node.title,
        }
    }
}

/// Something that a match needs at least one token to pass.
pub struct Gate {
    pub spot: Spot,
    /// The position of the probe that counts what passed.
    pub passed: usize,
    /// What it means if that is nothing.
    pub words: String,
    /// The probe that counts what came to it, and what those are.
    pub tried: Option<(usize, &'static str)>,
}

pub enum Flow {
    Gate(Gate),
    /// In the order in which they are blamed.
    All(Vec<Flow>),
    Any(Vec<Flow>),
}

pub struct RuleFlow {
    pub name: String,
    pub matches: usize,
    pub flow: Flow,
}

pub fn gate(
    spot: Spot,
    passed: usize,
    words: String,
    tried: Option<(usize, &'static str)>,
) -> Flow {
    Flow::Gate(Gate { spot, passed, words, tried })
}

impl Flow {
    fn closed(&self, counts: &[u64]) -> Vec<&Gate> {
        match self {
            Flow::Gate(gate) => Vec::from_iter((counts[gate.passed] == 0).then_some(gate)),
            Flow::All(flows) => flows
                .iter()
                .map(|it| it.closed(counts))
                .find(|it| !it.is_empty())
                .unwrap_or_default(),
            Flow::Any(flows) => {
                let closed: Vec<_> = flows.iter().map(|it| it.closed(counts)).collect();
                if closed.iter().any(Vec::is_empty) { Vec::new() } else { closed.concat() }
            }
        }
    }
}

impl RuleFlow {
    pub fn finding(&self, counts: &[u64], nodes: &mut [Node]) -> Finding {
        let (name, matches) = (quote(&self.name), counts[self.matches]);
        if matches > 0 {
            let text = format!("rule {name} has {}", counted(matches, "match", "matches"));
            return Finding { text, is_stop: false };
        }
        let mut causes = Vec::new();
        for Gate { spot, words, tried, .. } in self.flow.closed(counts) {
            spot.of(nodes).is_blamed = true;
            causes.push(match tried {
                Some((tried, what)) => {
                    format!("{words} ({what}: {})", grouped(counts[*tried]))
                }
                None => words.clone(),
            });
        }
        causes.dedup();
        let text = format!("rule {name} has no match: {}", causes.join(", and "));
        Finding { text, is_stop: true }
    }
}
