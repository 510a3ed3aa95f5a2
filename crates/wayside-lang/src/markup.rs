//! What every picture shares: users' text as XML, the width of text, and the two colour schemes.

use wayside_model::suggest::printable;

/// Pictures use a fixed-width font of 12 px, so that text can be measured without one.
pub const LETTER_WIDTH: f64 = 7.25;

/// Safe in an element and in a quoted attribute.
pub fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for letter in printable(text).chars() {
        match letter {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '"' => escaped.push_str("&quot;"),
            '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(letter),
        }
    }
    escaped
}

/// Scripts from the Hangul block on may take two columns, and are given them.
pub fn columns(text: &str) -> usize {
    text.chars().map(|letter| if letter < '\u{1100}' { 1 } else { 2 }).sum()
}

/// Lines of at most `width` columns, broken at spaces where possible.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for word in printable(text).split_whitespace() {
        let mut line = lines.pop().unwrap_or_default();
        if !line.is_empty() && columns(&line) + 1 + columns(word) > width {
            lines.push(std::mem::take(&mut line));
        }
        line.extend((!line.is_empty()).then_some(' '));
        for letter in word.chars() {
            if columns(&line) >= width {
                lines.push(std::mem::take(&mut line));
            }
            line.push(letter);
        }
        lines.push(line);
    }
    lines
}

/// A selector, a property, and its colour in the light and in the dark.
pub type Paint<'a> = (&'a str, &'a str, &'a str, &'a str);

const PAINTS: [Paint<'static>; 4] = [
    (".paper", "fill", "#ffffff", "#14181d"),
    ("text", "fill", "#1c232b", "#e6eaef"),
    (".faint", "fill", "#5a6573", "#9ba7b5"),
    (".bad", "fill", "#c0271d", "#ff8d83"),
];

/// A whole SVG. Its styles reach only its own elements, so it can stand inside a page.
pub fn picture(
    title: &str,
    (width, height): (f64, f64),
    paints: &[Paint<'_>],
    body: &str,
) -> String {
    let scheme = |is_dark: bool| -> String {
        let paint = |&(selector, property, light, dark): &Paint<'_>| {
            format!(".wayside {selector}{{{property}:{}}}", if is_dark { dark } else { light })
        };
        PAINTS.iter().chain(paints).map(paint).collect()
    };
    let (title, light, dark) = (escape(title), scheme(false), scheme(true));
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"wayside\" role=\"img\" \
         width=\"{width:.0}\" height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" \
         font-family=\"ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace\" font-size=\"12\">\n\
         <title>{title}</title>\n\
         <style>{light}\n@media (prefers-color-scheme: dark){{{dark}}}</style>\n\
         <rect class=\"paper\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{body}</svg>\n"
    )
}

/// `attributes` are ours, and `text` anyone's.
pub fn label((x, y): (f64, f64), attributes: &str, text: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {attributes}>{}</text>\n", escape(text))
}
