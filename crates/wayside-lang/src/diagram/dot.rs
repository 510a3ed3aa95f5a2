//! The net for Graphviz.

use super::{Diagram, Line};
use crate::markup::wrap;
use crate::wording::grouped;

/// Left-aligned lines inside a quoted string. Graphviz would read `&` as the start of an entity.
fn lines(text: &str, width: usize) -> String {
    let escape =
        |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    wrap(text, width).iter().map(|line| escape(line) + "\\l").collect()
}

fn row(line: &Line) -> String {
    let count = line.passed.map_or(String::new(), |it| format!(" → {}", grouped(it)));
    lines(&format!("{}{count}", line.text), 44)
}

pub fn render(Diagram { nodes, findings }: &Diagram) -> String {
    let mut dot = String::from("digraph net {\n  rankdir=LR\n");
    if !findings.is_empty() {
        let caption: String = findings.iter().map(|it| lines(&it.text, 120)).collect();
        dot += &format!("  label=\"{caption}\"\n");
    }
    for (index, node) in nodes.iter().enumerate() {
        let (title, count) = (lines(&node.title.text, 44), node.title.passed.map(grouped));
        let count = count.unwrap_or_default();
        if node.inputs.is_empty() {
            dot += &format!("  p{index} [shape=circle, label=\"{count}\", xlabel=\"{title}\"]\n");
            continue;
        }
        let rows: String = node.rows.iter().map(row).collect();
        let (class, colour) = (node.kind(), if node.is_blamed() { ", color=red" } else { "" });
        dot += &format!("  t{index} [shape=box, class={class}, label=\"{title}{rows}\"{colour}]\n");
        dot += &format!("  p{index} [shape=circle, label=\"{count}\"]\n");
        for input in &node.inputs {
            let head = if input.is_no { ", arrowhead=odot" } else { "" };
            dot += &match &*input.mark {
                "" => format!("  p{} -> t{index}\n", input.from),
                mark => format!("  p{} -> t{index} [label=\"{mark}\"{head}]\n", input.from),
            };
        }
        dot += &format!("  t{index} -> p{index}\n");
    }
    dot + "}\n"
}
