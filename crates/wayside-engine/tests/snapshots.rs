//! Stored state: the fixture of each format, damage, and changes of program.
#![allow(clippy::unwrap_used)]

use std::ops::Range;
use std::sync::Arc;

use wayside_engine::{Ensemble, Epoch, Options, Plan, Slice, SnapshotError};
use wayside_geo::geometry::{Feature, Features, Geometry};
use wayside_lang::net::Net;
use wayside_lang::program::Program;
use wayside_lang::{Files, compile};
use wayside_model::batch::Batch;
use wayside_model::event::Event;
use wayside_model::location::{Location, Point};
use wayside_model::matches::Match;
use wayside_model::schema::{PlaceForm, Schema};
use wayside_model::sheet::Sheet;
use wayside_model::time::{Stamp, Time, TimeForm};
use wayside_model::value::Value;

/// Every kind of state. `fixtures/v1.snapshot` is of these rules after the first 50 seconds.
const RULES: &str = include_str!("fixtures/v1.rules");

struct OneZone;

impl Files for OneZone {
    fn zones(&self, _: &str) -> Result<Features, String> {
        let feature = Feature {
            geometry: vec![Geometry::Point(Point { x: 250.0, y: 0.0 })],
            ..Feature::default()
        };
        Ok(Features { features: vec![feature], ..Features::default() })
    }

    fn table(&self, _: &str) -> Result<Sheet, String> {
        Ok(Sheet::of(["id", "n"], &[["a", "3"]]))
    }
}

fn program(source: &str) -> Program {
    compile(source, &OneZone, Some(&Schema::open(TimeForm::Seconds, PlaceForm::Metres))).unwrap()
}

/// Three agents that drive east at 5 m/s, with `n` counting the seconds up to 6.
fn run(ensemble: &mut Ensemble, plan: &Plan, seconds: Range<i64>) -> Vec<Match> {
    let mut batch = Batch::new(plan.layout());
    for (second, id) in seconds.clone().flat_map(|second| ["a", "b", "c"].map(|id| (second, id))) {
        let time = Time(second * 1000);
        let location = Location::Point(Point { x: 5.0 * second as f64, y: 0.0 });
        let fields = vec![("n".into(), (second % 7).to_string().into())];
        batch.push_event(&Event {
            location,
            fields,
            ..Event::new(id.into(), Stamp { start: time, end: time })
        });
    }
    let slices = vec![Slice { rows: 0..batch.len(), batch: Arc::new(batch) }];
    ensemble.run(&Epoch {
        slices,
        seal: Time((seconds.end - 1) * 1000),
        is_last: seconds.end == 100,
    })
}

fn halfway(plan: &Arc<Plan>, shards: usize) -> Ensemble {
    let mut ensemble = Ensemble::new(plan.clone(), shards);
    run(&mut ensemble, plan, 0..50);
    ensemble
}

#[test]
fn a_snapshot_of_version_1_carries_on_as_if_nothing_had_happened() {
    let program = program(RULES);
    let plan = Plan::new(&program, Options::default());
    let stored = vec![include_bytes!("fixtures/v1.snapshot").to_vec()];
    let wanted = run(&mut halfway(&plan, 1), &plan, 50..100);
    assert_eq!(
        run(&mut Ensemble::restore(plan.clone(), 2, &stored).unwrap(), &plan, 50..100),
        wanted
    );

    // Each rule's matches depend on its state, so the fixture would notice if that were lost.
    let forgetful = run(&mut Ensemble::new(plan.clone(), 1), &plan, 50..100);
    for (rule, position) in program.rules.iter().zip(0..) {
        let of = |all: &[Match]| {
            Vec::from_iter(
                all.iter().filter(|it| it.rule == position).map(|it| (it.stamp, it.values.clone())),
            )
        };
        assert_ne!(of(&wanted), of(&forgetful), "{}", rule.name);
    }
}

#[test]
fn damage_is_refused() {
    let plan = Plan::new(&program(RULES), Options::default());
    let restore = |snapshots: &[Vec<u8>]| Ensemble::restore(plan.clone(), 1, snapshots).err();
    let pair = halfway(&plan, 2).snapshot();
    assert_eq!(restore(&pair[..1]), Some(SnapshotError::Incomplete));
    assert_eq!(restore(&[b"id,time\n".to_vec()]), Some(SnapshotError::Foreign));
    let whole = halfway(&plan, 1).snapshot().remove(0);
    for index in (0..whole.len()).step_by(7) {
        let mut flipped = whole.clone();
        flipped[index] ^= 0x10;
        assert!(restore(&[flipped]).is_some() && restore(&[whole[..index].to_vec()]).is_some());
    }
    let mut newer = whole;
    newer[14] = 2;
    assert_eq!(restore(&[newer]), Some(SnapshotError::TooNew(2)));
}

#[test]
fn a_rule_activated_later_sees_previous_events_and_leaves_the_others_alone() {
    let both = program(
        "rule old each v when episode v(n >= 0) emit events = count(v)
         rule twin each v when episode v(n >= 0) emit events = count(v)
         rule drop each v when v(n > prev(n)) cooldown 1 h",
    );
    let options = Options { keeps_previous: true, ..Options::default() };
    let plan_of = |activations: &[Time]| {
        let rules: Vec<_> = both.rules.iter().cloned().zip(activations.iter().copied()).collect();
        Plan::of_net(Net::new(&rules, false), &both, both.layout(), options)
    };
    let (before, after) =
        (plan_of(&[Time::MIN]), plan_of(&[Time::MIN, Time(49_000), Time(49_000)]));
    let mut ensemble =
        Ensemble::restore(after.clone(), 3, &halfway(&before, 2).snapshot()).unwrap();
    let found = run(&mut ensemble, &after, 50..100);
    let starts: Vec<(u32, i64)> =
        found.iter().step_by(3).map(|it| (it.rule, it.stamp.start.0)).collect();
    assert_eq!(starts, [(2, 50_000), (0, 0), (1, 50_000)]);
}

#[test]
fn a_count_that_is_activated_later_starts_from_the_previous_events() {
    let both = program(
        "rule old each v when v(n < 0)
         rule new each v when v(id = \"a\") emit inside = count(circle((0, 0), 1 km))",
    );
    let plan_of = |count: usize| {
        let rules = both.rules.iter().cloned().zip([Time::MIN, Time(49_000)]).take(count);
        let options = Options { keeps_previous: true, ..Options::default() };
        Plan::of_net(Net::new(&Vec::from_iter(rules), false), &both, both.layout(), options)
    };
    let (before, after) = (plan_of(1), plan_of(2));
    let restored = Ensemble::restore(after.clone(), 3, &halfway(&before, 2).snapshot()).unwrap();
    let mut ensemble = Ensemble::restore(after.clone(), 2, &restored.snapshot()).unwrap();
    let (mut batch, time) = (Batch::new(after.layout()), Time(50_000));
    batch.push_event(&Event::new("a".into(), Stamp { start: time, end: time }));
    let slices = vec![Slice { rows: 0..1, batch: Arc::new(batch) }];
    let found = ensemble.run(&Epoch { slices, seal: time, is_last: true });
    assert_eq!(found[0].values[..], [Value::Number(2.0)]);
}

#[test]
fn agents_that_come_and_go_leave_no_state_behind() {
    let fleet = "rule crowd each v when episode v(n > 0 and count(circle((0, 0), 9 m)) > 0)
                 allowing 1 min emit far = strayed()";
    let rules = format!("set forget = 2 min\n{RULES}\n{fleet}");
    let plan = Plan::new(&program(&rules), Options::default());
    let mut ensemble = Ensemble::new(plan.clone(), 1);
    let mut sizes = Vec::new();
    for minute in 0..400 {
        let mut batch = Batch::new(plan.layout());
        for second in 0..20 {
            let time = Time(minute * 60_000 + second * 1000);
            let fields = vec![("n".into(), (second % 7).to_string().into())];
            batch.push_event(&Event {
                fields,
                location: Location::Point(Point { x: 0.0, y: 0.0 }),
                ..Event::new(minute.to_string().into(), Stamp { start: time, end: time })
            });
        }
        let slices = vec![Slice { rows: 0..batch.len(), batch: Arc::new(batch) }];
        ensemble.run(&Epoch { slices, seal: Time(minute * 60_000 + 59_999), is_last: false });
        sizes.push(ensemble.snapshot()[0].len());
    }
    let (early, late) = (sizes[..100].iter().max().unwrap(), sizes[300..].iter().max().unwrap());
    assert!(*late < early * 5 / 4, "{early} bytes grew to {late}");
}
