//! `wayside capacity`.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::{folder_with, repository, wayside};

fn report(arguments: &[&str]) -> Value {
    let ran = wayside(repository(), &[&["capacity", "--format", "json"], arguments].concat());
    assert_eq!(ran.status, 0, "{}", ran.err);
    serde_json::from_str(&ran.out).unwrap()
}

fn column(report: &Value, name: &str) -> Vec<f64> {
    report["nets"].as_array().unwrap().iter().map(|net| net[name].as_f64().unwrap()).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found / expected - 1.0).abs() <= share, "{found} is not near {expected}");
}

fn exponential(random: &mut ChaCha8Rng, rate: f64) -> f64 {
    -(1.0 - random.random::<f64>()).ln() / rate
}

#[test]
fn the_papers_nets_give_its_table() {
    let paper = report(&["--paper", "--arrival-rate", "50"]);
    assert_eq!(column(&paper, "service_rate"), [88.0, 183.0, 129.0, 106.0]);
    for figure in ["utilisation", "in_system", "residence", "wait"] {
        let values = column(&paper, figure);
        assert!(values[0] > values[3] && values[3] > values[2] && values[2] > values[1]);
    }
    assert_near(column(&paper, "wait")[0], 50.0 / (88.0 * 38.0), 1e-12);
}

#[test]
fn the_formulas_agree_with_a_simulation_of_the_net() {
    type Pass = fn(&mut dyn FnMut(f64) -> f64, f64) -> f64;
    let many = Vec::from_iter((1..=20).map(|it| it.to_string())).join("||");
    let nets: [(&str, Pass); 7] = [
        ("3;6;12;20;26", |t, _| t(3.0) + t(6.0) + t(12.0) + t(20.0) + t(26.0)),
        ("3 || 6", |t, _| t(3.0).max(t(6.0))),
        ("3‖6‖12‖20‖26", |t, _| {
            [3.0, 6.0, 12.0, 20.0, 26.0].map(t).into_iter().fold(0.0, f64::max)
        }),
        (&many, |t, _| (1..=20).map(|it| t(it.into())).fold(0.0, f64::max)),
        ("3 + 26", |t, coin| t(if coin < 0.5 { 3.0 } else { 26.0 })),
        ("0.9: 20 ; 6 + 0.1: 3", |t, coin| if coin < 0.9 { t(20.0) + t(6.0) } else { t(3.0) }),
        ("26 ; (3 || 6 || 12) ; (20 + 12)", |t, coin| {
            t(26.0) + t(3.0).max(t(6.0)).max(t(12.0)) + t(if coin < 0.5 { 20.0 } else { 12.0 })
        }),
    ];
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for (net, pass) in nets {
        let mut time = 0.0;
        for _ in 0..50_000 {
            let coin = random.random();
            time += pass(&mut |rate| exponential(&mut random, rate), coin);
        }
        assert_near(report(&["--net", net])["rate"].as_f64().unwrap(), 50_000.0 / time, 0.02);
    }
}

#[test]
fn the_queues_figures_agree_with_a_simulated_queue() {
    const EVENTS: u32 = 400_000;
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let (mut now, mut free, mut waited, mut served) = (0.0, 0.0, 0.0, 0.0);
    for _ in 0..EVENTS {
        now += exponential(&mut random, 44.0);
        let (start, service) = (f64::max(now, free), exponential(&mut random, 88.0));
        (free, waited, served) = (start + service, waited + start - now, served + service);
    }
    let queue = report(&["--service-rate", "88", "--arrival-rate", "44"]);
    let (stayed, events) = (waited + served, f64::from(EVENTS));
    for (figure, simulated) in [
        ("utilisation", served / now),
        ("in_system", stayed / now),
        ("residence", stayed / events),
        ("wait", waited / events),
    ] {
        assert_near(queue[figure].as_f64().unwrap(), simulated, 0.02);
    }
}

#[test]
fn an_unstable_queue_is_said_to_be_so() {
    for arrivals in ["88", "100"] {
        let arguments = ["capacity", "--service-rate", "88", "--arrival-rate", arrivals];
        let queue = report(&arguments[1..]);
        assert_eq!((&queue["stable"], &queue["wait"]), (&json!(false), &Value::Null));
        assert!(wayside(".", &arguments).out.contains("is unstable"));
    }
}

#[test]
fn a_statement_has_the_rate_of_its_own_net() {
    let statements = report(&["examples/steim/users.rules", "--rate", "speed=10", "--speed", "2"]);
    let nets = report(&["--net", "26;6;3;10", "--net", "26||3||(10+10)", "--speed", "2"]);
    for (found, expected) in
        column(&statements, "service_rate").into_iter().zip(column(&nets, "service_rate"))
    {
        assert_near(found, expected, 1e-12);
    }
}

#[test]
fn what_the_model_cannot_take_is_refused_with_its_cause() {
    let folder = folder_with([("r.rules", "rule r each v when v() for 1 min")]);
    let deep = "(".repeat(100_000);
    for (arguments, cause) in [
        (&["r.rules"][..], "leaves out `r`"),
        (&["--service-rate", "0"], "above 0"),
        (&["--service-rate", "nan"], "above 0"),
        (&["--service-rate", "1", "--arrival-rate", "-1"], "above 0"),
        (&["--net", "3 ; (6"], "expected `)` at the end"),
        (&["--net", "1: 3 + 6"], "every branch"),
        (&["--net", &deep], "nests at most"),
        (&["--paper", "--rate", "colour=3"], "one of place"),
        (&[], "required"),
    ] {
        let ran = wayside(&folder, &[&["capacity"], arguments].concat());
        assert!(ran.status == 2 && ran.err.contains(cause), "{cause}: {}", ran.err);
    }
}

#[cfg(feature = "server")]
#[test]
fn a_sample_in_any_form_is_measured_and_its_figures_add_up() {
    for (rules, sample, every, matches) in [
        ("examples/fleet/fleet.rules", "examples/fleet/buses.csv", 5.0, 5),
        ("examples/steim/users.rules", "examples/steim/vehicle.csv", 10.0, 5),
    ] {
        let report = report(&[rules, sample, "--delay", "1 h", "--body-events", "200"]);
        let number = |name: &str| report[name].as_f64().unwrap();
        assert_eq!(number("every"), every);
        assert!(0.0 < number("rate") && number("rate") < number("highest_rate"));
        // Times of day soon run out, and then the stages cannot be tried together.
        if sample.contains("fleet") {
            assert_eq!(number("highest_rate"), number("together"));
        }
        assert_eq!(number("vehicles"), (number("rate") * every).floor());
        // The stream found matches too, so the bodies held what the sample does.
        assert!(number("matches_per_event") > 0.0, "{report}");
        let costs = report["costliest"].as_array().unwrap();
        assert_eq!(costs.iter().map(|it| it["matches"].as_u64().unwrap()).sum::<u64>(), matches);
    }
}

#[cfg(feature = "server")]
#[test]
fn a_rule_that_reads_another_has_only_its_own_matches() {
    let rules = "rule all each v when v() rule late each a: all when a(time after 15)";
    let folder =
        folder_with([("r.rules", rules), ("in.csv", "id,time,x,y\na,0,0,0\na,10,0,0\na,20,0,0\n")]);
    let [rules, sample] =
        ["r.rules", "in.csv"].map(|it| folder.path().join(it).display().to_string());
    let report = report(&[&rules, &sample]);
    let costs = report["costliest"].as_array().unwrap().iter();
    let mut matches = Vec::from_iter(costs.map(|it| format!("{} {}", it["rules"], it["matches"])));
    matches.sort();
    assert_eq!(matches, [r#"["all"] 3"#, r#"["late"] 1"#]);
}
