//! The public interface.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use wayside::{Engine, ErrorKind, Event, EventForm, Rules, Value};

fn rules(source: &str) -> Rules {
    Rules::compile(source, EventForm::metres()).unwrap()
}

#[test]
fn a_deadline_fires_on_an_idle_feed_once_time_has_passed_it() {
    let mut engine = Engine::new(&rules("rule lost each v when v() then no v() within 10 s"));
    engine.push(Event::new("a", 1_000).point(3.0, 4.0)).unwrap();
    engine.advance_to(11_000);
    assert!(engine.take_matches().is_empty(), "an event at the deadline may still come");
    engine.advance_to(11_001);
    let found = engine.take_matches().remove(0);
    assert_eq!(
        (found.rule(), found.start(), found.at(), found.point()),
        ("lost", 1_000, 11_000, Some((3.0, 4.0)))
    );
    assert!(
        found.to_string().starts_with(&format!(r#"{{"id":"{:016x}","rule":"lost""#, found.id()))
    );
}

#[test]
fn a_refused_event_leaves_the_engine_working() {
    let mut engine =
        Engine::with_lateness(&rules("rule r each v when v()"), Duration::from_secs(1));
    let kinds = [
        Event::new("a", 5_000),
        Event::new("a", 3_999),
        Event::new("a", 4_000),
        Event::new("", 6_000),
        Event::new("a", i64::MAX),
        Event::new("a", 7_000).since(0),
        Event::new("a", 7_000).cells([(1, 1)]),
    ]
    .map(|event| engine.push(event).err().map(|error| error.kind()));
    assert_eq!(kinds[..3], [None, Some(ErrorKind::LateEvent), None]);
    assert_eq!(kinds[3..], [Some(ErrorKind::InvalidEvent); 4]);
    assert_eq!(Vec::from_iter(engine.finish().iter().map(|it| it.at())), [4_000, 5_000]);
}

#[test]
fn values_keep_their_types() {
    let source = "rule r each v: bus when v() emit n = seats + 1, raw = seats, t = time.end, big = length > 10 m, gone = nope";
    let mut engine = Engine::new(&rules(source));
    engine.push(Event::new("a", 7).kind("Bus").size(12.0, 2.5).field("Seats", 40)).unwrap();
    engine.advance_to(8);
    assert!(engine.warnings()[0].contains("`nope`"));
    let found = engine.finish().remove(0);
    let values: Vec<Value> = found.values().map(|(_, value)| value).collect();
    assert_eq!(
        values,
        [Value::Number(41.0), Value::Text("40"), Value::Time(7), Value::Bool(true), Value::Missing]
    );
}

#[test]
fn only_loaded_rules_read_files() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/fleet/fleet.rules");
    assert_eq!(Rules::load(path, EventForm::lon_lat()).unwrap().warnings(), Vec::<String>::new());
    let error =
        Rules::compile(&std::fs::read_to_string(path).unwrap(), EventForm::lon_lat()).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Rules && error.to_string().contains("cannot read files"),
        "{error}"
    );
}

#[test]
fn an_engine_can_move_to_another_thread() {
    let mut engine = Engine::new(&rules("rule r each v when v()"));
    engine.push(Event::new("a", 0)).unwrap();
    assert_eq!(std::thread::spawn(|| engine.finish()).join().unwrap().len(), 1);
}
