use wayside_runtime::live::{backtest, evidence};

use super::*;

impl Rig {
    /// For each match, the id and the second of each event.
    fn evidence(&self) -> Vec<String> {
        let all = evidence(&self.folder(), &self.occasions()).unwrap().into_iter();
        let brief = |it: &wayside_model::event::Event| {
            format!("{}{}", it.id, it.stamp.end.0 / 1000 - START)
        };
        all.map(|it| Vec::from_iter(it.events.iter().map(brief)).join(" ")).collect()
    }
}

#[test]
fn a_match_keeps_its_events_after_the_log_has_gone() {
    let mut rig = Rig::new(recorded(0), at(10_000));
    rig.put(1, "rule twice each v when v(n = 1) then v(n = 2) within 1 min");
    let reports =
        [(0, "0"), (30, "0"), (57, "0"), (60, "1"), (70, "0"), (80, "2"), (90, "0"), (2000, "0")];
    for (second, n) in reports {
        let rows = [("a", second, n), ("b", second, "0"), ("a", second, n)];
        rig.work(events("n", &rows));
        rig.work(events("n", &[("a", second - 1, "late")]));
        // Each report gets a segment of its own.
        rig.stream.checkpoint(Duration::ZERO).unwrap();
    }
    assert_eq!(rig.evidence(), ["a30 a57 a60 a70 a80"]);
    let whole = evidence(&rig.folder(), &rig.occasions()).unwrap().remove(0).events;
    assert_eq!(whole[3].field("n"), "0");

    rig.checkpoint(Duration::ZERO);
    let all = rig.compile(0, "rule all each v when v()");
    assert_eq!(backtest(&rig.folder(), &all, Time::MIN..=Time::MAX, 1).unwrap().1, 0);
    assert_eq!(evidence(&rig.folder(), &rig.occasions()).unwrap().remove(0).events, whole);
    let other = Occasion { agents: vec!["b".into()], start: at(0), at: at(2000) };
    assert_eq!(evidence(&rig.folder(), &[other]).unwrap()[0].events, []);

    let keep = Keep { events: Duration::ZERO, matches: Duration::ZERO };
    rig.stream
        .checkpoint(Duration::ZERO)
        .unwrap()
        .unwrap()
        .write(keep, &|_| Ok(Vec::new()))
        .unwrap();
    assert_eq!(rig.evidence(), [""]);
}

#[test]
fn a_partner_has_events_and_a_zone_of_the_same_name_has_none() {
    let mut rig = Rig::new(recorded(0), at(100));
    std::fs::write(rig.home.path().join("file"), "id,x,y\nb,0,0\n").unwrap();
    let source = r#"zones stops from "stops.csv" buffer 5 m
        rule stop each v, z: stops when v(in z)
        rule near each v, w when v(x = 0 and distance(w) < 50 m)"#;
    let uploads = vec![("stops.csv".into(), "file".into())];
    let subscription = Subscription { number: 1, version: 1, source: source.into(), uploads };
    rig.work(Work::Put(subscription.compile(rig.home.path(), None).unwrap()));
    rig.work(events("x,y", &[("b", 0, "20,0"), ("a", 1, "0,0"), ("c", 2, "900,0")]));
    assert_eq!(rig.seen(), ["1 1 a b", "1 1 a b"]);
    assert_eq!(rig.evidence(), ["a1", "b0 a1"]);
}

#[test]
fn a_long_match_has_its_first_and_last_events() {
    let mut rig = Rig::new(recorded(0), at(10_000));
    rig.put(1, "rule long each v when episode v(n = 1)");
    let rows = (0..2502).map(|second| ("a", second, if second < 2500 { "1" } else { "0" }));
    rig.work(events("n", &Vec::from_iter(rows)));
    let found = evidence(&rig.folder(), &rig.occasions()).unwrap().remove(0);
    let ends = [0, 999, 1000, 1999].map(|it| found.events[it].stamp.end);
    assert_eq!((ends, found.left_out), ([0, 999, 1501, 2500].map(at), 501));
}
