//! The net as a picture: boxes for transitions, circles for places, and counts above those.

use super::arrange::{self, Arrangement, Frame};
use super::{Diagram, Line, Node};
use crate::markup::{LETTER_WIDTH, Paint, columns, escape, label, picture, wrap};
use crate::net::Class;
use crate::wording::grouped;

const LINE_HEIGHT: f64 = 16.0;
const PADDING: f64 = 8.0;
const MARGIN: f64 = 20.0;
const RADIUS: f64 = 9.0;
/// A text longer than this is cut short, and whole in the box's tooltip.
const MOST_LINES: usize = 5;
/// A line may be so many columns too long, to leave no short word by itself.
const SLACK: usize = 4;
/// An arrow's length.
const TIP: f64 = 7.0;

const PAINTS: [Paint<'static>; 15] = [
    (".arc", "stroke", "#78838f", "#7f8b99"),
    (".tip", "fill", "#78838f", "#7f8b99"),
    (".place", "fill", "#ffffff", "#14181d"),
    (".place", "stroke", "#39434f", "#c3ccd6"),
    (".input", "fill", "#f0f2f5", "#232a32"),
    (".input", "stroke", "#8a95a1", "#7f8b99"),
    (".start", "fill", "#e4effc", "#172f4d"),
    (".start", "stroke", "#3d7cc9", "#6ba6ee"),
    (".mid", "fill", "#f0f2f5", "#232a32"),
    (".mid", "stroke", "#6b7683", "#93a0ae"),
    (".parallel", "fill", "#f1e9fb", "#32244b"),
    (".parallel", "stroke", "#8657c5", "#b38ff0"),
    (".end", "fill", "#e1f4e7", "#15361f"),
    (".end", "stroke", "#2c8a4d", "#5fc684"),
    (".blamed", "stroke", "#c0271d", "#ff8d83"),
];

fn lines_of(line: &Line, width: usize) -> Vec<String> {
    // Our own labels have clauses, which read best on a line each.
    let clauses =
        line.text.replace(", for each ", "\nfor each ").replace("; a silence ", "\na silence ");
    let fit = |clause: &str| {
        wrap(clause, if columns(clause) <= width + SLACK { width + SLACK } else { width })
    };
    let mut lines = Vec::from_iter(clauses.split('\n').flat_map(fit));
    if lines.len() > MOST_LINES {
        lines.truncate(MOST_LINES);
        lines[MOST_LINES - 1] = "...".into();
    }
    lines
}

/// Each line of a node, wrapped, the title first.
fn wrapped(node: &Node) -> Vec<(&Line, Vec<String>)> {
    let width = if node.rows.is_empty() { 28 } else { 36 };
    node.lines().map(|line| (line, lines_of(line, width))).collect()
}

fn size(node: &Node) -> (f64, f64) {
    let lines = wrapped(node);
    let words = lines.iter().flat_map(|it| &it.1).map(|it| columns(it)).max().unwrap_or(0);
    let counts =
        node.rows.iter().filter_map(|row| row.passed).map(|it| grouped(it).len() + 2).max();
    let width = (words + counts.unwrap_or(0)) as f64 * LETTER_WIDTH + 2.0 * PADDING;
    let rule = if node.rows.is_empty() { 0.0 } else { PADDING };
    let text = lines.iter().map(|it| it.1.len()).sum::<usize>() as f64 * LINE_HEIGHT + rule;
    let marks = node.inputs.iter().filter(|it| !it.mark.is_empty()).count() as f64;
    // An input place has no box, and its name stands below it.
    match node.inputs.is_empty() {
        true => (0.0, 60.0),
        false => (width, (text + 2.0 * PADDING - 2.0).max(19.0 * (marks + 1.0))),
    }
}

pub fn arrange(diagram: &Diagram) -> Arrangement {
    arrange::arrange(&diagram.nodes, &Vec::from_iter(diagram.nodes.iter().map(size)))
}

/// A path that ends at the left edge of something, and its tip.
fn arrow(path: &str, (x, y): (f64, f64), is_no: bool) -> String {
    let tip = match is_no {
        true => format!("<circle class=\"place\" cx=\"{:.1}\" cy=\"{y:.1}\" r=\"3.5\"/>", x - 3.5),
        false => format!("<path class=\"tip\" d=\"M{x:.1} {y:.1}l-{TIP} -3.5v7z\"/>"),
    };
    format!("<path class=\"arc\" fill=\"none\" d=\"{path}\"/>{tip}\n")
}

fn curve(from: (f64, f64), to: (f64, f64)) -> String {
    let middle = from.0.midpoint(to.0);
    format!("C{middle:.1} {:.1} {middle:.1} {:.1} {:.1} {:.1}", from.1, to.1, to.0, to.1)
}

/// They enter in the order in which they come, so that they do not cross at the box.
fn arcs(node: &Node, frame: Frame, routes: &[Vec<usize>], frames: &[Frame]) -> String {
    let height = |route: &[usize]| frames[route[route.len() - 1]].y;
    let mut order = Vec::from_iter(node.inputs.iter().zip(routes));
    order.sort_by(|a, b| height(a.1).total_cmp(&height(b.1)));
    let (count, mut svg) = (order.len() as f64, String::new());
    for (index, (input, route)) in order.into_iter().enumerate() {
        let (x, y) = frames[input.from].place();
        let (mut at, mut path) = ((x + RADIUS, y), format!("M{:.1} {y:.1}", x + RADIUS));
        for lane in route[1..].iter().map(|&it| frames[it]) {
            path += &format!("{}H{:.1}", curve(at, (lane.left, lane.y)), lane.place().0 + RADIUS);
            at = (lane.place().0 + RADIUS, lane.y);
        }
        let end = (frame.left, frame.y + frame.height * ((index + 1) as f64 / (count + 1.0) - 0.5));
        let run_in = TIP + if input.mark.is_empty() { 0.0 } else { 18.0 };
        path += &format!("{}H{:.1}", curve(at, (end.0 - run_in, end.1)), end.0 - TIP);
        svg += &arrow(&path, end, input.is_no);
        if !input.mark.is_empty() {
            let style = "class=\"faint\" font-size=\"10\" text-anchor=\"end\"";
            svg += &label((end.0 - 4.0, end.1 - 5.0), style, &input.mark);
        }
    }
    svg
}

fn transition(node: &Node, Frame { left, width, y, height }: Frame) -> String {
    let (lines, top) = (wrapped(node), y - height / 2.0);
    let whole = Vec::from_iter(node.lines().map(|line| escape(&line.text))).join("\n");
    let blame = if node.is_blamed() { " blamed\" stroke-width=\"2.5" } else { "" };
    let mut svg = format!(
        "<g><title>{whole}</title><rect class=\"{}{blame}\" x=\"{left:.1}\" y=\"{top:.1}\" \
         width=\"{width:.1}\" height=\"{height:.1}\" rx=\"3\"/>\n",
        node.kind()
    );
    let rule = if node.rows.is_empty() { 0.0 } else { PADDING };
    let count = lines.iter().map(|it| it.1.len()).sum::<usize>() as f64;
    let mut baseline = y - (count * LINE_HEIGHT + rule) / 2.0 + 12.0;
    for (index, (line, parts)) in lines.iter().enumerate() {
        let is_heading = index == 0 && (rule > 0.0 || node.class == Some(Class::End));
        let style = match () {
            () if line.is_blamed => "class=\"bad\" font-weight=\"bold\"",
            () if is_heading => "font-weight=\"bold\"",
            () => "",
        };
        if let Some(passed) = line.passed.filter(|_| index > 0) {
            let at = (left + width - PADDING, baseline);
            svg += &label(at, &format!("text-anchor=\"end\" {style}"), &grouped(passed));
        }
        for (part, text) in parts.iter().enumerate() {
            let indent = if part > 0 && index > 0 { LETTER_WIDTH } else { 0.0 };
            svg += &label((left + PADDING + indent, baseline), style, text);
            baseline += LINE_HEIGHT;
        }
        if index == 0 && rule > 0.0 {
            let y = baseline - 9.0;
            svg += &format!(
                "<path class=\"arc\" stroke-width=\"0.5\" d=\"M{left:.1} {y:.1}h{width:.1}\"/>\n"
            );
            baseline += rule;
        }
    }
    svg + "</g>\n"
}

/// `right` is where its transition's box ends.
fn place(node: &Node, frame: Frame, right: f64) -> String {
    let (x, y) = frame.place();
    let circle =
        |radius| format!("<circle class=\"place\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\"/>\n");
    let mut svg = circle(RADIUS);
    if node.inputs.is_empty() {
        svg += &label((x + RADIUS, y + 24.0), "text-anchor=\"end\"", "events");
    } else {
        let path = format!("M{right:.1} {y:.1}H{:.1}", x - RADIUS - TIP);
        svg += &arrow(&path, (x - RADIUS, y), false);
    }
    if node.class == Some(Class::End) {
        svg += &circle(RADIUS - 3.0);
    }
    if let Some(passed) = node.title.passed {
        let colour = if passed == 0 { " class=\"bad\"" } else { "" };
        let style = format!("text-anchor=\"middle\" font-size=\"11\" font-weight=\"bold\"{colour}");
        svg += &label((x, y - RADIUS - 5.0), &style, &grouped(passed));
    }
    svg
}

/// Gives its width too.
fn legend(is_counted: bool, y: f64) -> (String, f64) {
    let (mut svg, mut x) = (String::new(), 0.0);
    for name in Class::ALL.map(Class::name) {
        svg += &format!(
            "<rect class=\"{name}\" x=\"{x}\" y=\"{:.1}\" width=\"16\" height=\"11\" rx=\"2\"/>\n",
            y - 10.0
        );
        svg += &label((x + 22.0, y), "class=\"faint\"", name);
        x += 38.0 + name.len() as f64 * LETTER_WIDTH;
    }
    let words = if is_counted { "place, with the tokens that reached it" } else { "place" };
    svg += &format!("<circle class=\"place\" cx=\"{}\" cy=\"{:.1}\" r=\"6\"/>\n", x + 8.0, y - 4.0);
    svg += &label((x + 22.0, y), "class=\"faint\"", words);
    (svg, x + 22.0 + words.len() as f64 * LETTER_WIDTH)
}

pub fn render(diagram: &Diagram) -> String {
    let Diagram { nodes, findings } = diagram;
    let Arrangement { frames, routes, size: (width, height) } = arrange(diagram);
    let mut body = format!("<g transform=\"translate({MARGIN} {})\">\n", MARGIN + 8.0);
    for ((node, &frame), routes) in nodes.iter().zip(&frames).zip(&routes) {
        body += &arcs(node, frame, routes, &frames);
    }
    for (node, &frame) in nodes.iter().zip(&frames) {
        // Boxes of about the same width are made to line up.
        let own = size(node).0;
        let width = if own < 0.6 * frame.width && node.class != Some(Class::Start) {
            own
        } else {
            frame.width
        };
        body.extend((!node.inputs.is_empty()).then(|| transition(node, Frame { width, ..frame })));
        body += &place(node, frame, frame.left + width);
    }
    let mut y = height + 2.0 * LINE_HEIGHT;
    let (legend, least_width) = legend(!findings.is_empty(), y);
    let width = width.max(least_width);
    body += &legend;
    y += PADDING;
    for finding in findings {
        for line in wrap(&finding.text, (width / LETTER_WIDTH) as usize) {
            y += LINE_HEIGHT;
            body += &label((0.0, y), if finding.is_stop { "class=\"bad\"" } else { "" }, &line);
        }
    }
    let size = (width + 2.0 * MARGIN, y + 2.0 * MARGIN);
    picture("The Petri net of these rules", size, &PAINTS, &(body + "</g>\n"))
}
