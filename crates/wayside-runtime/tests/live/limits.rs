use super::*;

const BUDGET: Budget = Budget {
    account: 1,
    work_per_second: 200_000,
    matches_per_second: 1000,
    state_bytes: 2_000_000,
};
const MODEST: &str = "rule near each a, b when a(distance(b) < 15 m and n = 3)";

impl Rig {
    fn put_within(&mut self, budget: Budget, number: u64, source: &str) {
        let mut compiled = self.compile(number, source);
        compiled.budget = budget;
        self.work(Work::Put(compiled));
    }

    /// A line of 200 cars, 10 m apart.
    fn drive(&mut self, seconds: std::ops::Range<i64>) {
        for second in seconds {
            let row = |it: i64| {
                (format!("c{it}"), format!("{},0,{}", 10 * it + second, (it + second) % 50))
            };
            let rows = Vec::from_iter((0..200).map(row));
            self.work(events(
                "x,y,n",
                &Vec::from_iter(rows.iter().map(|it| (&*it.0, second, &*it.1))),
            ));
        }
    }

    fn of(&self, subscription: u64) -> Vec<&Found> {
        self.matches.iter().filter(|it| it.subscription == subscription).collect()
    }
}

#[test]
fn a_ruinous_subscription_is_stopped_and_no_other_is_changed() {
    let far = |it| format!("distance({it}) < 5 km");
    let many = String::from_iter(
        (0..500).map(|it| format!("rule r{it} each v when v(n * n = {})\n", 5000 + it)),
    );
    let ruins = [
        (
            format!(
                "rule r each a, b, c, d when a({} and {} and {} and b.n + c.n + d.n < 0)",
                far("b"),
                far("c"),
                far("d")
            ),
            "work",
        ),
        ("rule r each a, b when a() and b() where a.n + b.n < 0".into(), "work"),
        ("rule r each a, b when a() then b() within 1 h where a.n + b.n < 0".into(), "work"),
        (many, "work"),
        (
            String::from_iter((0..10).map(|it| format!("rule r{it} each v when v(n != {it})\n"))),
            "matches",
        ),
        (format!("rule r each v when v(n = 3) emit t = \"{}\"", "t".repeat(500_000)), "matches"),
        ("rule r each v when p: v() then v(n = 99 and x > p.x) within 1 d".into(), "state"),
    ];
    let mut calm = Rig::new(recorded(0), at(1000));
    calm.drive(0..2);
    [1, 2].into_iter().for_each(|number| calm.put(number, MODEST));
    calm.drive(2..50);
    assert!(calm.of(1).len() > 100);
    for (ruin, limit) in ruins {
        let mut rig = Rig::new(recorded(0), at(1000));
        rig.drive(0..2);
        rig.put_within(Budget { account: 2, ..BUDGET }, 1, MODEST);
        rig.put_within(BUDGET, 2, MODEST);
        rig.put_within(BUDGET, 3, &ruin);
        rig.drive(2..50);
        let [Stop { number: 3, reason, .. }] = &rig.stops[..] else {
            panic!("{ruin:.80} {:?}", rig.stops)
        };
        assert!(reason.contains(&format!("`{limit}_")), "{ruin:.80}: {reason}");
        assert!(rig.of(1) == calm.of(1) && rig.of(2) == calm.of(2), "{ruin:.80}");
        assert_eq!(rig.stream.subscriptions().count(), 2);
    }
}

#[test]
fn what_is_shared_goes_on_for_whoever_can_pay() {
    let wide = "rule r each a, b when episode a(distance(b) < 500 m and n < 25)";
    let [mut alone, mut rig] = [(); 2].map(|()| Rig::new(recorded(0), at(1000)));
    rig.put_within(BUDGET, 1, wide);
    for rig in [&mut alone, &mut rig] {
        rig.put(2, wide);
        rig.drive(0..3);
    }
    assert_eq!(Vec::from_iter(rig.stops.iter().map(|it| it.number)), [1]);
    assert!(!alone.matches.is_empty() && rig.of(2) == alone.of(2));
}

#[test]
fn a_replay_and_a_backtest_are_held_to_the_budget_too() {
    let ruin = "rule r each a, b, c when a(distance(b) < 5 km and distance(c) < 5 km)";
    let mut rig = Rig::new(recorded(0), at(1000));
    rig.put_within(BUDGET, 1, ruin);
    rig.drive(0..2);
    rig.reopen().unwrap();
    rig.fire();
    assert_eq!((rig.stops.len(), rig.matches.len()), (2, 0));

    let mut draft = rig.compile(0, ruin);
    draft.budget = BUDGET;
    let refusal = wayside_runtime::live::backtest(&rig.folder(), &draft, Time::MIN..=Time::MAX, 1);
    assert!(refusal.unwrap_err().to_string().contains("`work_per_second` is 200000"));
}

#[test]
fn a_rule_that_is_within_its_limits_is_so_however_its_events_come() {
    let rows = Vec::from_iter(
        (0..40).flat_map(|second| ["a", "b", "c", "d", "e"].map(|id| (id, second, "1"))),
    );
    for size in [5, 200] {
        let mut rig = Rig::new(recorded(0), at(1000));
        let budget = Budget { work_per_second: 400, matches_per_second: 6, ..BUDGET };
        rig.put_within(budget, 1, "rule all each v when v()");
        rows.chunks(size).for_each(|rows| drop(rig.work(events("n", rows))));
        assert_eq!((rig.stops.len(), rig.matches.len()), (0, 195));
    }
}

#[test]
fn the_first_events_earn_only_the_time_that_they_span() {
    let mut rig = Rig::new(recorded(0), at(1000));
    rig.put_within(Budget { matches_per_second: 1, ..BUDGET }, 1, "rule all each v when v()");
    let rows = (0..10).flat_map(|second| ["a", "b", "c", "d"].map(|id| (id, second, "1")));
    rig.work(events("n", &Vec::from_iter(rows)));
    assert_eq!((rig.stops.len(), rig.matches.len()), (1, 0));
}

#[test]
fn one_event_may_take_only_a_part_of_a_seconds_work() {
    let costly =
        "rule r each a, b, c when a(id = \"c7\" and distance(b) < 5 km and distance(c) < 5 km)";
    let mut rig = Rig::new(recorded(0), at(1000));
    for (account, work_per_second) in [(1, 20_000_000), (2, 100_000_000)] {
        rig.put_within(Budget { account, work_per_second, ..Budget::UNLIMITED }, account, costly);
    }
    rig.drive(0..2);
    let [Stop { number: 1, reason, .. }] = &rig.stops[..] else { panic!("{:?}", rig.stops) };
    assert!(reason.contains("over 1000000 steps on one event"), "{reason}");
    assert_eq!((rig.of(1).len(), rig.of(2).len()), (0, 199 * 198));
}
