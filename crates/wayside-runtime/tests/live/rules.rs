use wayside_runtime::live::backtest;

use super::*;

#[test]
fn a_rule_sees_what_ends_after_its_activation_and_disturbs_no_other() {
    let mut rig = Rig::new(recorded(0), at(100));
    let slowing = "rule slowed each v when v(n > 5) then v(n < 2) within 1 min";
    rig.put(1, slowing);
    rig.work(events("x,y,n,door", &[("a", 0, "0,0,9,shut"), ("a", 1, "30,0,4,open")]));
    rig.put(2, slowing);
    rig.put(3, r#"rule fast each v when v(speed > 20 m/s and door = "open")"#);
    rig.work(events("door,n,x,y", &[("a", 2, "shut,1,31,0"), ("a", 3, "shut,9,32,0")]));
    rig.work(Work::Remove(1));
    rig.work(events("x,y,n", &[("a", 4, "33,0,0")]));
    rig.work(Work::Advance(at(4)));
    assert_eq!(rig.seen(), ["3 1 a", "1 2 a", "2 4 a"]);
    let vehicles = rig.stream.vehicles().unwrap();
    assert_eq!((vehicles.len(), vehicles[0].stamp.end), (1, at(4)));
}

#[test]
fn a_rule_that_does_not_suit_the_first_events_says_why_and_the_rest_run() {
    let mut rig = Rig::new(recorded(0), at(100));
    rig.put(1, "region far = circle((5000, 5000), 9 m) rule there each v when v(in far)");
    rig.put(2, "rule all each v when v()");
    rig.work(events("lon,lat", &[("a", 0, "8,50"), ("a", 1, "8,50")]));
    let failures = Vec::from_iter(rig.stream.subscriptions().map(|it| it.2));
    assert!(
        failures[0].unwrap().contains("is not a longitude and latitude") && failures[1].is_none()
    );
    assert_eq!(rig.seen(), ["2 0 a"]);
}

#[test]
fn rules_read_their_own_uploads_and_no_other_file() {
    let home = tempfile::tempdir().unwrap();
    for name in ["mine", "theirs"] {
        std::fs::write(home.path().join(name), "id,x,y\nstop,1,2\n").unwrap();
    }
    let compile = |path: &str| {
        let uploads =
            [("stops.csv", "mine"), ("spare.csv", "mine")].map(|(a, b)| (a.into(), b.into()));
        let source = format!("zones z from \"{path}\" buffer 5 m rule r each v when v(in z)");
        Subscription { number: 1, version: 1, source, uploads: uploads.into() }
            .compile(home.path(), None)
    };
    assert_eq!(compile("stops.csv").unwrap().uploads(), [("stops.csv".into(), "mine".into())]);
    let whole = home.path().join("theirs").display().to_string();
    for path in ["theirs", "mine", "stops.csv/../theirs", &whole] {
        assert!(
            compile(path).err().unwrap()[0].message.contains("no upload has that name"),
            "{path}"
        );
    }
    let inside = &compile("stops.csv/inner").err().unwrap()[0].message;
    assert!(!inside.contains(home.path().to_str().unwrap()), "{inside}");
}

#[test]
fn a_backtest_includes_late_events_once_and_leaves_out_future_ones() {
    let mut rig = Rig::new(recorded(0), at(100));
    rig.work(events("n", &[("a", 5, "5"), ("a", 9, "9"), ("a", 999, "0")]));
    rig.work(events("n", &[("a", 2, "2"), ("a", 5, "5")]));
    let draft = rig.compile(0, "rule all each v when v() emit n = v.n");
    let (matches, count) = backtest(&rig.folder(), &draft, Time::MIN..=Time::MAX, 2).unwrap();
    assert_eq!((Vec::from_iter(matches.iter().map(|it| it.at)), count), (vec![at(2), at(5)], 3));
    assert!(matches[0].json.ends_with(r#""values":{"n":2}}"#), "{}", matches[0].json);
    assert_eq!(backtest(&rig.folder(), &draft, at(3)..=at(8), 9).unwrap().1, 1);
}

#[test]
fn a_large_net_runs_on_while_the_next_is_planned_and_a_replay_agrees() {
    let timing = Timing { lateness: Duration::ZERO, catch_up: Duration::ZERO, ..Timing::default() };
    let (mut rig, long) = (Rig::new(timing, at(0)), "rule long each v when v(n = 1) for 2 s");
    let report = |rig: &mut Rig, seconds: std::ops::Range<i64>| {
        for second in seconds {
            rig.work(events("n", &[("a", second, "1")]));
            rig.wait_until(second + 1);
        }
    };
    rig.put(1, &String::from_iter((2..202).map(|n| format!("rule r{n} each v when v(n = {n})\n"))));
    rig.put(2, "rule long each v when v(n = 1) for 9 s");
    rig.put(3, "rule all each v when v()");
    report(&mut rig, 0..1);
    assert!(rig.stream.order().is_none());

    [4, 5].into_iter().for_each(|number| rig.put(number, long));
    let order = rig.stream.order().unwrap();
    report(&mut rig, 1..2);
    // These changes cross with the planning.
    [3, 5].into_iter().for_each(|number| drop(rig.work(Work::Remove(number))));
    rig.put(6, long);
    report(&mut rig, 2..3);
    for (order, seconds) in [(Some(order), 3..5), (None, 5..11)] {
        let order = order.or_else(|| rig.stream.order()).unwrap();
        rig.stream.adopt(order.plan().unwrap()).unwrap();
        report(&mut rig, seconds);
    }
    assert!(rig.stream.order().is_none());
    assert_eq!(rig.seen(), ["3 0 a", "3 1 a", "4 5 a", "6 7 a", "2 9 a"]);

    let live = std::mem::take(&mut rig.matches);
    rig.stored = Time::MIN;
    rig.reopen().unwrap();
    rig.fire();
    assert!(rig.matches == live);
}
