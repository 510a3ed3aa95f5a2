//! Cuts J2735's frames out of XML, which needs no single root, and makes a tree of each.

use memchr::memmem;
use quick_xml::Reader;
use quick_xml::events::Event;
use serde_json::{Map, Value};

use crate::limits::DEEPEST_JSON;

const OPENING: &str = "<MessageFrame";
const CLOSING: &str = "</MessageFrame>";

/// Whether the first element is a frame, or the first in a root.
pub fn is_in(head: &str) -> bool {
    let is_frame = |tag: &str| {
        tag.strip_prefix(&OPENING[1..]).is_some_and(|rest| rest.starts_with(['>', ' ', '\n']))
    };
    let Some(tags) = head.trim_start().strip_prefix('<') else { return false };
    tags.split('<').filter(|tag| !tag.starts_with(['?', '!'])).take(2).any(is_frame)
}

/// The length of the frame, or of what lies between frames, that `text` begins with.
pub fn cut(text: &[u8]) -> Option<usize> {
    let end = memmem::find(text, CLOSING.as_bytes()).map(|at| at + CLOSING.len());
    let next = memmem::find(text.get(1..end.unwrap_or(text.len()))?, OPENING.as_bytes());
    next.map(|at| at + 1).or(end)
}

/// False for declarations, comments and a root around the frames.
pub fn is_record(text: &str) -> bool {
    is_in(text) || text.contains("<messageId") || text.ends_with(CLOSING)
}

/// An element becomes its text or an object, and elements with one name become an array.
pub fn parse(text: &str) -> Result<Value, String> {
    let mut reader = Reader::from_str(text);
    let mut open: Vec<(Map<String, Value>, String)> = vec![Default::default()];
    loop {
        let event = reader.read_event().map_err(|_| "its tags do not match")?;
        let (name, value) = match &event {
            Event::Start(_) if open.len() > DEEPEST_JSON => {
                return Err(format!("it has more than {DEEPEST_JSON} levels of elements"));
            }
            Event::Start(_) => {
                open.push(Default::default());
                continue;
            }
            Event::Text(text) => {
                open.last_mut().into_iter().for_each(|(_, all)| all.push_str(text.trim()));
                continue;
            }
            Event::Empty(tag) => (tag.name(), "".into()),
            Event::End(tag) => match open.pop().unwrap_or_default() {
                (children, text) if children.is_empty() => (tag.name(), Value::String(text)),
                (children, _) => (tag.name(), Value::Object(children)),
            },
            Event::Eof => break,
            _ => continue,
        };
        let (siblings, _) = open.last_mut().ok_or("its tags do not match")?;
        match siblings.get_mut(name.into_inner()) {
            Some(Value::Array(all)) => all.push(value),
            Some(first) => *first = Value::Array(vec![first.take(), value]),
            None => drop(siblings.insert(name.into_inner().into(), value)),
        }
    }
    match open.pop() {
        Some((root, _)) if open.is_empty() => Ok(Value::Object(root)),
        _ => Err("the frame is cut off".into()),
    }
}
