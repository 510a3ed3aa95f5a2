//! The net as text: a line for each transition, with the places that it reads and fills.

use std::fmt;

use wayside_model::suggest::printable;
use wayside_model::time::Duration;

use super::{Action, Class, Net, Transition, Waiting};

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Class::Start => "start",
            Class::Mid => "mid",
            Class::Parallel => "parallel",
            Class::End => "end",
        })
    }
}

impl fmt::Display for Net {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arcs: Vec<String> =
            self.transitions.iter().enumerate().map(|(index, it)| arcs(index, it)).collect();
        let width = arcs.iter().map(String::len).filter(|&it| it <= 32).max().unwrap_or(0);
        for (transition, arcs) in self.transitions.iter().zip(&arcs) {
            let class = transition.class().map_or("input".into(), |class| class.to_string());
            writeln!(f, "{class:8}  {arcs:width$}  {}", printable(&transition.label))?;
            for note in waits(transition) {
                writeln!(f, "{:8}  {:width$}    {note}", "", "")?;
            }
        }
        let count = |class| self.transitions.iter().filter(|it| it.class() == Some(class)).count();
        let counts = [Class::Start, Class::Mid, Class::Parallel, Class::End]
            .map(|it| format!("{} {it}", count(it)));
        writeln!(f, "\ntransitions: {}", counts.join(", "))
    }
}

fn arcs(index: usize, transition: &Transition) -> String {
    let inputs: Vec<String> = transition.inputs.iter().map(|input| format!("p{input}")).collect();
    if inputs.is_empty() {
        format!("p{index}")
    } else {
        format!("{} -> p{index}", inputs.join(" "))
    }
}

fn waits(transition: &Transition) -> Vec<String> {
    let (waiting, is_chain): (&Waiting, bool) = match &transition.action {
        Action::Sequence(sequence) => (&sequence.waiting, sequence.is_chain),
        Action::Pair(pair) => (&pair.waiting, false),
        _ => return Vec::new(),
    };
    if is_chain {
        return vec!["only the best token of each step waits".into()];
    }
    let stays = transition
        .inputs
        .iter()
        .zip(&waiting.stays)
        .filter(|(_, stay)| stay.at_least > Duration::ZERO);
    stays
        .map(|(input, stay)| {
            format!("tokens of p{input} wait {}", stay.at_least.min(waiting.forget))
        })
        .collect()
}
