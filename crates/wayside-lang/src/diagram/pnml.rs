//! The net as a place/transition net of ISO/IEC 15909-2.
//!
//! There a transition takes its tokens away, while here all the readers of a place see each token.
//! So a place is written once for each arc that reads it, and the marking of one event can reach
//! the end of every rule. Colour, time and what a `no` means have no form in such a net.

use super::arrange::Arrangement;
use super::{Diagram, Line, svg};
use crate::markup::escape;
use crate::net::Class;

const HEAD: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<pnml xmlns="http://www.pnml.org/version-2009/grammar/pnml">
<net id="net" type="http://www.pnml.org/version-2009/grammar/ptnet">
<page id="page">
"#;

fn name(text: &str) -> String {
    format!("<name><text>{}</text></name>", escape(text))
}

fn position((x, y): (f64, f64)) -> String {
    format!("<graphics><position x=\"{x:.0}\" y=\"{y:.0}\"/></graphics>")
}

fn ours(content: &str) -> String {
    format!("<toolspecific tool=\"wayside\" version=\"1\">{content}</toolspecific>")
}

fn passed(line: &Line) -> String {
    line.passed.map_or(String::new(), |count| format!(" passed=\"{count}\""))
}

pub fn render(diagram: &Diagram) -> String {
    let Diagram { nodes, findings } = diagram;
    let Arrangement { frames, .. } = svg::arrange(diagram);
    let (mut places, mut transitions, mut arcs) = (String::new(), String::new(), Vec::new());
    let mut copies = vec![0; nodes.len()];
    // The copy of a place for one more reader.
    let mut place = |of: usize, arcs: &mut Vec<(String, String)>| {
        let (id, node) = (format!("p{of}_{}", copies[of]), &nodes[of]);
        let (x, y) = frames[of].place();
        let at = position((x, y + 12.0 * f64::from(copies[of])));
        copies[of] += 1;
        let marking = if of == 0 { "<initialMarking><text>1</text></initialMarking>" } else { "" };
        let text = match node.class {
            None => node.title.text.clone(),
            Some(Class::End) => format!("the matches of {}", node.title.text),
            Some(_) => format!("p{of}"),
        };
        places += &format!("<place id=\"{id}\">{}{at}{marking}</place>\n", name(&text));
        arcs.extend((of > 0).then(|| (format!("t{of}"), id.clone())));
        id
    };
    for (index, node) in nodes.iter().enumerate().skip(1) {
        for input in &node.inputs {
            let from = place(input.from, &mut arcs);
            arcs.push((from, format!("t{index}")));
        }
        if node.class == Some(Class::End) {
            place(index, &mut arcs);
        }
        let row = |it: &Line| format!("<condition{}>{}</condition>", passed(it), escape(&it.text));
        let rows: String = node.rows.iter().map(row).collect();
        let words = Vec::from_iter(node.lines().map(|line| line.text.as_str())).join("; ");
        let details = format!("<firing class=\"{}\"{}/>{rows}", node.kind(), passed(&node.title));
        let (name, at) = (name(&words), position(frames[index].middle()));
        transitions +=
            &format!("<transition id=\"t{index}\">{name}{at}{}</transition>\n", ours(&details));
    }
    let arc = |((from, to), id): (&(String, String), usize)| {
        format!("<arc id=\"a{id}\" source=\"{from}\" target=\"{to}\"/>\n")
    };
    let arcs: String = arcs.iter().zip(1..).map(arc).collect();
    let found: String =
        findings.iter().map(|it| format!("<finding>{}</finding>", escape(&it.text))).collect();
    let summary = ours(&format!("<events{}/>{found}", passed(&nodes[0].title)));
    format!("{HEAD}{places}{transitions}{arcs}</page>\n{summary}\n</net>\n</pnml>\n")
}
