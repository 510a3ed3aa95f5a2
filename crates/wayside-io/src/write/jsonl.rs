//! Matches as JSON Lines. All that is the same for every match of a rule is escaped once.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;
use wayside_model::hash::hash_bytes;
use wayside_model::location::{Location, Point};
use wayside_model::matches::{Heading, Match, ValueHeading};
use wayside_model::number::write_number;
use wayside_model::time::{Time, TimeForm};

use super::text::{Printed, TimeWriter, printed, write_id};

#[derive(Clone)]
struct Rule {
    name_hash: u64,
    /// From the end of the id to the start's value.
    name: SmallVec<[u8; 36]>,
    /// Shared by the rules that have the same variables and no values, to stay in the cache.
    keys: Arc<Keys>,
}

struct Keys {
    /// Each `"name":`.
    variables: Vec<Vec<u8>>,
    values: Vec<(ValueHeading, Vec<u8>)>,
}

#[derive(Clone)]
pub struct Jsonl {
    rules: Arc<[Rule]>,
    times: Times,
}

/// Matches come in order, so most have the times of the one before.
#[derive(Clone)]
struct Times {
    writer: TimeWriter,
    last: Option<Time>,
    spelt: Vec<u8>,
}

fn write_string(out: &mut Vec<u8>, text: &str) {
    if text.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
    } else {
        // Writing to a vector cannot fail.
        let _ = serde_json::to_writer(out, text);
    }
}

pub fn write_point(out: &mut Vec<u8>, point: Point) {
    out.push(b'[');
    write_number(out, point.x);
    out.push(b',');
    write_number(out, point.y);
    out.push(b']');
}

/// Ends a list whose items are each followed by a comma.
fn close(out: &mut Vec<u8>, bracket: u8) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}

#[inline]
fn write_time(out: &mut Vec<u8>, Times { writer, last, spelt }: &mut Times, time: Time) {
    if last.replace(time) != Some(time) {
        let quote = (writer.form != TimeForm::Seconds).then_some(b'"');
        spelt.clear();
        spelt.extend(quote);
        writer.write(spelt, time);
        spelt.extend(quote);
    }
    out.extend_from_slice(spelt);
}

impl Jsonl {
    pub fn new(headings: Vec<Heading>, time: TimeForm) -> Jsonl {
        let between = |before: &str, text: &str, after: &str| {
            let mut out = before.as_bytes().to_vec();
            write_string(&mut out, text);
            out.extend_from_slice(after.as_bytes());
            out
        };
        let mut known: HashMap<Vec<String>, Arc<Keys>> = HashMap::default();
        let rule = |Heading { name, variables, values, .. }: Heading| {
            let keys = |variables: &Vec<String>| {
                Arc::new(Keys {
                    variables: variables.iter().map(|name| between("", name, ":")).collect(),
                    values: values
                        .iter()
                        .map(|it| (it.clone(), between("", &it.name, ":")))
                        .collect(),
                })
            };
            Rule {
                name_hash: hash_bytes(name.as_bytes()),
                name: SmallVec::from_slice(&between("\",\"rule\":", &name, ",\"start\":")),
                keys: if values.is_empty() {
                    known.entry(variables).or_insert_with_key(keys).clone()
                } else {
                    keys(&variables)
                },
            }
        };
        let times = Times { writer: TimeWriter::new(time), last: None, spelt: Vec::new() };
        Jsonl { rules: headings.into_iter().map(rule).collect(), times }
    }

    pub fn write(&mut self, found: &Match, out: &mut Vec<u8>) {
        self.write_object(found, out);
        out.push(b'\n');
    }

    pub fn write_object(&mut self, found: &Match, out: &mut Vec<u8>) {
        let (rule, times) = (&self.rules[found.rule as usize], &mut self.times);
        out.extend_from_slice(b"{\"id\":\"");
        write_id(out, found.id_under(rule.name_hash));
        out.extend_from_slice(&rule.name);
        write_time(out, times, found.stamp.start);
        out.extend_from_slice(b",\"end\":");
        write_time(out, times, found.stamp.end);
        out.extend_from_slice(b",\"at\":");
        write_time(out, times, found.at);

        out.extend_from_slice(b",\"subjects\":{");
        for (index, id) in found.subjects() {
            out.extend_from_slice(&rule.keys.variables[index]);
            write_string(out, id);
            out.push(b',');
        }
        close(out, b'}');

        out.extend_from_slice(b",\"location\":");
        match &found.location {
            Location::Missing => out.extend_from_slice(b"null"),
            Location::Point(point) => write_point(out, *point),
            Location::Cells(cells) => {
                out.extend_from_slice(b"{\"cells\":[");
                for cell in cells.iter() {
                    write_point(out, Point { x: cell.row.into(), y: cell.column.into() });
                    out.push(b',');
                }
                close(out, b']');
                out.push(b'}');
            }
        }

        out.extend_from_slice(b",\"values\":{");
        for (value, (heading, key)) in found.values.iter().zip(&rule.keys.values) {
            out.extend_from_slice(key);
            match printed(value, heading) {
                Printed::Missing => out.extend_from_slice(b"null"),
                Printed::Bare(text) => out.extend_from_slice(text.as_bytes()),
                Printed::Number(number) => write_number(out, number),
                Printed::Time(time) => write_time(out, times, time),
                Printed::Text(text) => write_string(out, text),
            }
            out.push(b',');
        }
        close(out, b'}');
        out.push(b'}');
    }
}
