//! Matches as CSV, with one column for each subject and value of any rule.

use wayside_model::location::Location;
use wayside_model::matches::{Heading, Match};
use wayside_model::number::{is_json_number, write_number};
use wayside_model::schema::PlaceForm;
use wayside_model::time::TimeForm;

use super::text::{Printed, TimeWriter, cells_to_string, printed, write_id};

#[derive(Clone)]
struct Rule {
    heading: Heading,
    /// For each column of subjects and of values, the rule's variable or value that fills it.
    subjects: Vec<Option<usize>>,
    values: Vec<Option<usize>>,
}

#[derive(Clone)]
pub struct Csv {
    rules: Vec<Rule>,
    times: TimeWriter,
    place: PlaceForm,
    /// Empty once it is written.
    header: Vec<u8>,
}

/// Text that a spreadsheet would run as a formula gets an apostrophe before it. Semicolons and tabs
/// are quoted too, because some spreadsheets split at them, and a formula could begin there.
fn write_text(out: &mut Vec<u8>, text: &str) {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    let is_quoted =
        text.contains([',', '"', '\n', '\r', ';', '\t']) || text.trim().len() != text.len();
    out.extend(is_quoted.then_some(b'"'));
    out.extend((is_formula && !is_json_number(text)).then_some(b'\''));
    for byte in text.bytes() {
        out.extend((byte == b'"').then_some(b'"'));
        out.push(byte);
    }
    out.extend(is_quoted.then_some(b'"'));
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut seen = foldhash::HashSet::default();
    names.filter(|name| seen.insert(*name)).collect()
}

impl Csv {
    pub fn new(headings: Vec<Heading>, time: TimeForm, place: PlaceForm) -> Csv {
        let subjects = distinct(
            headings.iter().flat_map(|it| it.subjects.iter().map(|&index| &it.variables[index])),
        );
        let values =
            distinct(headings.iter().flat_map(|it| it.values.iter().map(|value| &value.name)));
        let place_names: &[&str] = match place {
            PlaceForm::Nowhere => &[],
            PlaceForm::Metres => &["x", "y"],
            PlaceForm::Degrees => &["lon", "lat"],
            PlaceForm::Cells => &["cells"],
        };
        let mut names: Vec<String> = ["id", "rule", "start", "end", "at"].map(String::from).into();
        let add = |names: &mut Vec<String>, group: &str, name: &String| {
            let is_taken = names.contains(name) || place_names.contains(&name.as_str());
            names.push(if is_taken { format!("{group}.{name}") } else { name.clone() });
        };
        subjects.iter().for_each(|name| add(&mut names, "subjects", name));
        names.extend(place_names.iter().map(|name| name.to_string()));
        values.iter().for_each(|name| add(&mut names, "values", name));
        let mut header = Vec::new();
        for (index, name) in names.iter().enumerate() {
            write_text(&mut header, name);
            header.push(if index + 1 == names.len() { b'\n' } else { b',' });
        }
        let rule = |it: &Heading| Rule {
            subjects: subjects
                .iter()
                .map(|&name| {
                    it.subjects.iter().copied().find(|&index| it.variables[index] == *name)
                })
                .collect(),
            values: values
                .iter()
                .map(|&name| it.values.iter().position(|value| value.name == *name))
                .collect(),
            heading: it.clone(),
        };
        Csv {
            rules: headings.iter().map(rule).collect(),
            times: TimeWriter::new(time),
            place,
            header,
        }
    }

    pub fn write(&mut self, found: &Match, out: &mut Vec<u8>) {
        out.append(&mut self.header);
        let rule = &self.rules[found.rule as usize];
        write_id(out, found.id(&rule.heading.name));
        out.push(b',');
        write_text(out, &rule.heading.name);
        for time in [found.stamp.start, found.stamp.end, found.at] {
            out.push(b',');
            self.times.write(out, time);
        }
        for &variable in &rule.subjects {
            out.push(b',');
            if let Some((_, id)) = found.subjects().find(|(index, _)| Some(*index) == variable) {
                write_text(out, id);
            }
        }
        match (&found.location, self.place) {
            (_, PlaceForm::Nowhere) => {}
            (Location::Cells(cells), PlaceForm::Cells) => {
                out.push(b',');
                write_text(out, &cells_to_string(cells));
            }
            (_, PlaceForm::Cells) => out.push(b','),
            (Location::Point(point), _) => {
                for number in [point.x, point.y] {
                    out.push(b',');
                    write_number(out, number);
                }
            }
            _ => out.extend_from_slice(b",,"),
        }
        for index in &rule.values {
            out.push(b',');
            match index
                .map_or(Printed::Missing, |it| printed(&found.values[it], &rule.heading.values[it]))
            {
                Printed::Missing => {}
                Printed::Bare(text) => out.extend_from_slice(text.as_bytes()),
                Printed::Number(number) => write_number(out, number),
                Printed::Time(time) => self.times.write(out, time),
                Printed::Text(text) => write_text(out, text),
            }
        }
        out.push(b'\n');
    }

    /// With no match, the header still says what the columns are.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        out.append(&mut self.header);
    }
}
