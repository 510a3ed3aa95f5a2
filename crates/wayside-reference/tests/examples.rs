//! Holds the interpreter itself to examples worked out from the language's definition.

#![allow(clippy::unwrap_used)]

use wayside_geo::geometry::{Feature, Features, parse_wkt};
use wayside_lang::Files;
use wayside_model::event::Event;
use wayside_model::location::{Location, Point};
use wayside_model::matches::Match;
use wayside_model::schema::{PlaceForm, Schema};
use wayside_model::sheet::Sheet;
use wayside_model::time::{Stamp, Time, TimeForm};

/// Two zones along the x axis: `west` from 0 to 10, and `east` from 20 to 30.
struct TwoZones;

impl Files for TwoZones {
    fn zones(&self, _: &str) -> Result<Features, String> {
        let zone = |(id, a, b): (&str, i32, i32)| Feature {
            id: Some(id.into()),
            properties: Vec::new(),
            geometry: parse_wkt(&format!("POLYGON(({a} -5, {b} -5, {b} 5, {a} 5))")).unwrap(),
        };
        let features = [("west", 0, 10), ("east", 20, 30)].map(zone).into();
        Ok(Features { features, ..Features::default() })
    }

    fn table(&self, _: &str) -> Result<Sheet, String> {
        Err("there are no tables".into())
    }
}

/// Events are an id, a second and an x. Lines are `rule start..end @at subjects values`.
fn lines_on(place: PlaceForm, rules: &str, events: &[(&str, i64, f64)]) -> Vec<String> {
    let schema = Schema::open(TimeForm::Seconds, place);
    let program = wayside_lang::compile(rules, &TwoZones, Some(&schema)).unwrap();
    let event = |&(id, second, x): &(&str, i64, f64)| Event {
        location: Location::Point(Point { x, y: 0.0 }),
        ..Event::new(id.into(), Stamp { start: Time(second * 1000), end: Time(second * 1000) })
    };
    let line = |it: &Match| {
        let [start, end, at] = [it.stamp.start, it.stamp.end, it.at].map(|time| time.0 / 1000);
        let values = it.values.iter().map(|value| value.as_ref().to_text().unwrap_or("-".into()));
        let words: Vec<_> = it.subjects().map(|(_, id)| id.clone()).chain(values).collect();
        format!("{} {start}..{end} @{at} {}", program.rules[it.rule as usize].name, words.join(" "))
    };
    let events: Vec<Event> = events.iter().map(event).collect();
    wayside_reference::interpret(&program, &events, 100.0).iter().map(line).collect()
}

fn lines(rules: &str, events: &[(&str, i64, f64)]) -> Vec<String> {
    lines_on(PlaceForm::Metres, rules, events)
}

#[test]
fn leaving_restarts_the_dwell_clock() {
    let rules = "region bay = circle((0, 0), 50 m) rule dwell each v when v(in bay) for 10 min";
    let events = [("a", 0, 0.0), ("a", 540, 90.0), ("a", 600, 0.0), ("a", 1200, 0.0)];
    assert_eq!(lines(rules, &events), ["dwell 600..1200 @1200 a"]);
}

#[test]
fn an_episode_ends_by_its_condition_a_silence_or_the_input() {
    let rules = "set max_gap = 5 s rule r each v when episode v(x > 0) emit top = max(x)";
    let events = [(0, 1.0), (1, 3.0), (2, 0.0), (3, 2.0), (20, 4.0), (21, 1.0)];
    let found = lines(rules, &events.map(|(second, x)| ("a", second, x)));
    assert_eq!(found, ["r 0..1 @2 a 3", "r 3..3 @8 a 2", "r 20..21 @21 a 4"]);
}

#[test]
fn a_margin_holds_an_agent_that_is_in_but_admits_none() {
    let rules = "zones Z from \"z\" margin 3 m rule r each v, z: Z when episode v(in z)";
    let events = [("a", 0, 12.0), ("a", 1, 10.0), ("a", 2, 13.0), ("a", 3, 14.0), ("a", 4, 12.0)];
    assert_eq!(lines(rules, &events), ["r 1..2 @3 a west"]);
}

#[test]
fn one_event_can_leave_a_zone_and_enter_the_next() {
    let rules =
        "zones Z from \"z\" rule r each v, p: Z, q: Z when v(exits p) then v(enters q) within 9 s";
    assert_eq!(lines(rules, &[("a", 0, 5.0), ("a", 1, 25.0)]), ["r 1..1 @1 a west east"]);
}

#[test]
fn one_incident_gives_one_match_with_the_latest_steps() {
    let rules = "rule r each v when v(x = 1) then v(x = 2) within 9 s";
    let xs = [1.0, 1.0, 2.0, 2.0, 1.0, 2.0];
    let events: Vec<_> = (0..).zip(xs).map(|(second, x)| ("a", second, x)).collect();
    assert_eq!(lines(rules, &events), ["r 1..2 @2 a", "r 4..5 @5 a"]);
}

#[test]
fn any_agent_moves_a_deadline_but_the_end_of_the_input_does_not() {
    let rules = "rule lost each v when v() then no v() within 10 s";
    let events = [("a", 0, 0.0), ("a", 10, 0.0), ("b", 25, 0.0)];
    assert_eq!(lines(rules, &events), ["lost 10..20 @20 a"]);
}

#[test]
fn a_pair_of_the_same_two_events_is_one_match_but_each_binding_has_its_own() {
    let rules = "rule one each v when v(x > 0) and v(x > 0) within 1 s where duration > 0
                 rule two each p, q when p() and q()";
    let events = [("a", 0, 1.0), ("a", 1, 1.0), ("b", 1, 0.0)];
    assert_eq!(lines(rules, &events), ["one 0..1 @1 a", "two 1..1 @1 a b", "two 1..1 @1 b a"]);
}

#[test]
fn a_later_rule_groups_what_a_cooldown_lets_through() {
    let rules = "rule fast each v when v(speed > 5 m/s) emit pace = speed cooldown 2 s
                 rule tally each f: fast when f() group by f every 5 s
                 emit n = count(), mean = avg(pace)";
    let events = [(0, 0.0), (1, 10.0), (2, 20.0), (3, 40.0), (6, 70.0)];
    let found = lines(rules, &events.map(|(second, x)| ("a", second, x)));
    let fast = ["fast 1..1 @1 a 10", "fast 3..3 @3 a 20"];
    let rest = ["tally 0..5 @5 a 2 15", "fast 6..6 @6 a 10", "tally 5..10 @6 a 1 10"];
    assert_eq!(found, [&fast[..], &rest].concat());
}

#[test]
fn a_repeat_is_dropped_and_only_a_second_jump_is_believed() {
    let events = [("a", 0, 0.0), ("a", 0, 0.0), ("a", 1, 5.0), ("a", 2, 5.0)];
    let found = lines_on(PlaceForm::Degrees, "rule r each v when v() emit east = lon", &events);
    assert_eq!(found, ["r 0..0 @0 a 0", "r 1..1 @1 a -", "r 2..2 @2 a 5"]);
}

#[test]
fn a_partner_is_seen_at_the_same_instant_and_until_it_is_stale() {
    let rules = "rule r each v, b when v(distance(b) <= 10 m) emit gap = distance(b)";
    let events = [("a", 0, 0.0), ("b", 0, 10.0), ("a", 2, 4.0), ("a", 3, 5.0)];
    assert_eq!(lines(rules, &events), ["r 0..0 @0 a b 10", "r 0..0 @0 b a 10", "r 2..2 @2 a b 6"]);
}

#[test]
fn a_partner_is_carried_forward_for_two_seconds_but_read_as_reported() {
    let rules = "rule r each v, b when v(b.id = \"b\") emit gap = distance(b), east = b.x";
    let events = [("b", 0, 0.0), ("b", 1, 10.0), ("a", 2, 0.0), ("a", 4, 0.0), ("a", 5, 0.0)];
    assert_eq!(lines(rules, &events), ["r 2..2 @2 a b 20 10", "r 4..4 @4 a b 30 10"]);
}

#[test]
fn a_pair_cools_down_as_one_and_a_hidden_rule_only_feeds_others() {
    let rules = "hidden rule seen each v when v()
                 rule r each p: seen, q: seen when p(distance(q) < 5 m) cooldown 2 s per pair";
    let events: Vec<_> = (0..3).flat_map(|at| [("b", at, 0.0), ("a", at, 1.0)]).collect();
    assert_eq!(lines(rules, &events), ["r 0..0 @0 a b", "r 2..2 @2 a b"]);
}

#[test]
fn ago_stays_in_its_series_and_a_ray_meets_the_first_zone() {
    let rules = "set max_gap = 5 s zones Z from \"z\"
                 rule r each v when v(x > 11) emit was = ago(x, 2 s), room = ahead(Z)";
    let events = [("a", 0, 8.0), ("a", 1, 11.0), ("a", 2, 14.0), ("a", 9, 17.0)];
    assert_eq!(lines(rules, &events), ["r 2..2 @2 a 8 6", "r 9..9 @9 a - -"]);
}
