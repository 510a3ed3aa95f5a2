//! The public interface.
#![allow(clippy::unwrap_used)]

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use wayside::{Engine, ErrorKind, Event, EventForm, Options, Rules, Value};

fn ms(millis: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_millis(millis)
}

fn rules(source: &str) -> Rules {
    Rules::compile(source, EventForm::metres()).unwrap()
}

#[test]
fn a_deadline_fires_on_an_idle_feed_once_time_has_passed_it() {
    let mut engine = Engine::new(&rules("rule lost each v when v() then no v() within 10 s"));
    engine.push(Event::new("a", ms(1_000)).point(3.0, 4.0)).unwrap();
    engine.advance_to(ms(11_000));
    assert!(engine.take_matches().is_empty(), "an event at the deadline may still come");
    engine.advance_to(ms(11_001));
    let found = engine.take_matches().remove(0);
    assert_eq!(
        (found.rule(), found.start(), found.at(), found.point()),
        ("lost", ms(1_000), ms(11_000), Some((3.0, 4.0)))
    );
    assert!(
        found.to_string().starts_with(&format!(r#"{{"id":"{:016x}","rule":"lost""#, found.id()))
    );
}

#[test]
fn a_refused_event_leaves_the_engine_working() {
    let mut engine = Engine::with_options(
        &rules("rule r each v when v()"),
        Options::default().lateness(Duration::from_secs(1)),
    )
    .unwrap();
    let kinds = [
        Event::new("a", ms(5_000)),
        Event::new("a", ms(3_999)),
        Event::new("a", ms(4_000)),
        Event::new("", ms(6_000)),
        Event::new("a", ms(300_000_000_000_000)),
        Event::new("a", ms(7_000)).since(ms(0)),
        Event::new("a", ms(7_000)).cells([(1, 1)]),
    ]
    .map(|event| engine.push(event).err().map(|error| error.kind()));
    assert_eq!(kinds[..3], [None, Some(ErrorKind::LateEvent), None]);
    assert_eq!(kinds[3..], [Some(ErrorKind::InvalidEvent); 4]);
    assert_eq!(Vec::from_iter(engine.finish().iter().map(|it| it.at())), [ms(4_000), ms(5_000)]);
}

#[test]
fn values_keep_their_types() {
    let source = "rule r each v: bus when v() emit n = seats + 1, raw = seats, t = time.end, big = length > 10 m, gone = nope";
    let mut engine = Engine::new(&rules(source));
    engine.push(Event::new("a", ms(7)).kind("Bus").size(12.0, 2.5).field("Seats", 40)).unwrap();
    engine.advance_to(ms(8));
    assert!(engine.warnings()[0].to_string().contains("`nope`"));
    let found = engine.finish().remove(0);
    let values: Vec<Value> = found.values().map(|(_, value)| value).collect();
    assert_eq!(
        values,
        [
            Value::Number(41.0),
            Value::Text("40"),
            Value::Time(ms(7)),
            Value::Bool(true),
            Value::Missing
        ]
    );
}

#[test]
fn only_loaded_rules_read_files() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/fleet/fleet.rules");
    assert!(Rules::load(path, EventForm::lon_lat()).unwrap().warnings().is_empty());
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
    engine.push(Event::new("a", ms(0))).unwrap();
    assert_eq!(std::thread::spawn(move || engine.finish()).join().unwrap().len(), 1);
}

#[test]
fn the_last_warnings_can_be_read_and_say_where_they_are() {
    let mut engine = Engine::new(&rules("rule r each v\n  when v(nope > 1)"));
    engine.push(Event::new("a", ms(0))).unwrap();
    engine.finish();
    let warning = engine.warnings().remove(0);
    assert_eq!((warning.line(), warning.column()), (Some(2), Some(10)));
    assert_eq!(engine.push(Event::new("a", ms(1))).unwrap_err().kind(), ErrorKind::Finished);
    assert!(engine.finish().is_empty());

    let error = Rules::compile("rule r each v\n  when w()", EventForm::metres()).unwrap_err();
    assert_eq!((error.line(), error.column()), (Some(2), Some(8)));
}

#[test]
fn a_built_in_name_is_not_a_field() {
    let mut engine = Engine::new(&rules("rule r each v when v()"));
    for (name, method) in [("Speed", "Event::speed"), ("x", "Event::point"), ("id", "Event::new")] {
        let error = engine.push(Event::new("a", ms(0)).field(name, 1)).unwrap_err();
        assert!(error.to_string().contains(method), "{error}");
    }
}

#[test]
fn times_round_to_the_millisecond_on_both_sides_of_the_epoch() {
    let mut engine = Engine::new(&rules("rule r each v when v()"));
    let near = Duration::from_micros(1600);
    engine.push(Event::new("a", UNIX_EPOCH - near)).unwrap();
    engine.push(Event::new("a", UNIX_EPOCH + near)).unwrap();
    let ends = Vec::from_iter(engine.finish().iter().map(|it| it.end()));
    assert_eq!(ends, [UNIX_EPOCH - Duration::from_millis(2), ms(2)]);
}

#[test]
fn max_speed_decides_what_is_a_jump() {
    let rules = Rules::compile("rule r each v when v()", EventForm::lon_lat()).unwrap();
    let last_point = |options| {
        let mut engine = Engine::with_options(&rules, options)?;
        engine.push(Event::new("a", ms(0)).point(11.0, 48.0))?;
        engine.push(Event::new("a", ms(10_000)).point(11.0, 48.01))?;
        Ok::<_, wayside::Error>(engine.finish()[1].point())
    };
    assert_eq!(last_point(Options::default()).unwrap(), Some((11.0, 48.01)));
    assert_eq!(last_point(Options::default().max_speed(50.0)).unwrap(), None);
    let error = last_point(Options::default().max_speed(f64::NAN)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidOption);
}
