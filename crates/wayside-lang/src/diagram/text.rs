//! The net as text: a line for each transition, with the places that it reads and fills.

use wayside_model::suggest::printable;

use super::{Diagram, Line, Node};
use crate::net::Class;
use crate::wording::grouped;

pub fn render(Diagram { nodes, findings }: &Diagram) -> String {
    let arcs: Vec<String> = nodes.iter().enumerate().map(|(index, it)| arcs(index, it)).collect();
    let width = arcs.iter().map(String::len).filter(|&it| it <= 32).max().unwrap_or(0);
    let most = nodes.iter().flat_map(Node::lines).filter_map(|line| line.passed).max();
    let digits = most.map_or(0, |most| grouped(most).len() + 2);
    let count = |line: &Line| line.passed.map_or(String::new(), |it| format!("{}  ", grouped(it)));
    let words = |line: &Line| {
        format!("{}{}", printable(&line.text), if line.is_blamed { "  <- stops here" } else { "" })
    };
    let mut text = String::new();
    for (node, arcs) in nodes.iter().zip(&arcs) {
        let title = &node.title;
        text += &format!(
            "{:8}  {arcs:width$}  {:>digits$}{}\n",
            node.kind(),
            count(title),
            words(title)
        );
        let rows = node.rows.iter().map(|row| (count(row), words(row)));
        for (count, words) in rows.chain(node.notes.iter().map(|it| (String::new(), it.clone()))) {
            text += &format!("{:8}  {:width$}  {count:>digits$}  {words}\n", "", "");
        }
    }
    let of = |class| nodes.iter().filter(|it| it.class == Some(class)).count();
    let classes = Class::ALL.map(|it| format!("{} {}", of(it), it.name()));
    text += &format!("\ntransitions: {}\n", classes.join(", "));
    text.extend(findings.iter().map(|finding| format!("{}\n", finding.text)));
    text
}

fn arcs(index: usize, node: &Node) -> String {
    let inputs: Vec<String> = node.inputs.iter().map(|it| format!("p{}", it.from)).collect();
    if inputs.is_empty() {
        format!("p{index}")
    } else {
        format!("{} -> p{index}", inputs.join(" "))
    }
}
