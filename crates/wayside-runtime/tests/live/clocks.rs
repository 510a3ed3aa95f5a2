use wayside_runtime::live::Verdict;

use super::*;

const LOST: &str = "rule lost each v when v() then no v() within 5 s";

fn report(id: &str, second: i64) -> Work {
    events("n", &[(id, second, "1")])
}

#[test]
fn an_absence_fires_on_a_silent_feed_once_its_lateness_has_passed() {
    let mut rig = Rig::new(Timing::default(), at(0));
    rig.put(1, LOST);
    rig.work(report("a", 0));
    rig.wait_until(7);
    assert_eq!(rig.seen(), [""; 0]);
    rig.now = rig.now + Duration(1);
    rig.fire();
    assert_eq!(rig.seen(), ["1 5 a"]);
}

#[test]
fn late_and_future_events_are_set_aside_and_move_no_time() {
    for timing in [Timing::default(), recorded(2)] {
        let mut rig = Rig::new(timing, at(10));
        rig.put(1, LOST);
        rig.work(report("a", 10));
        let receipt = rig.work(events(
            "n",
            &[("ahead", 86_410, "1"), ("b", 9, "1"), ("slow", 5, "1"), ("", 9, "1")],
        ));
        let aside = Vec::from_iter(
            receipt.set_aside.iter().map(|it| (it.line, it.verdict, &it.record[..2])),
        );
        assert_eq!(
            aside,
            [(2, Verdict::Future, "ah"), (4, Verdict::Late, "sl"), (5, Verdict::Unreadable, ",1")]
        );
        assert_eq!(receipt.set_aside[1].reason, "it is late by 3 s");
        assert_eq!((receipt.accepted, rig.stream.status().seal), (1, at(8).just_before()));
        assert_eq!(rig.work(report("c", 10)).accepted, 1);
    }
}

#[test]
fn a_restart_waits_for_the_slowest_backlog_and_reports_no_false_loss() {
    let mut rig = Rig::new(Timing::default(), at(0));
    rig.put(1, LOST);
    rig.work(events("n", &[("a", 0, "1"), ("b", 0, "1"), ("gone", 0, "1")]));
    rig.now = at(60);
    rig.reopen().unwrap();
    rig.wait_until(62);
    let backlog = |id, seconds: std::ops::Range<i64>| {
        events("n", &Vec::from_iter(seconds.map(|it| (id, it, "1"))))
    };
    rig.work(backlog("a", 1..62));
    for second in 62..72 {
        let from = (1 + 10 * (second - 62)).min(second);
        let until = (from + 10).min(second + 1);
        assert_eq!(rig.work(backlog("b", from..until)).set_aside, []);
        rig.work(report("a", second));
        rig.wait_until(second + 1);
    }
    assert_eq!(rig.seen(), ["1 5 gone"]);
    assert!(!rig.stream.status().is_catching_up);
}

#[test]
fn a_feed_that_stays_silent_after_a_restart_is_not_waited_for_forever() {
    let mut rig = Rig::new(Timing::default(), at(0));
    rig.put(1, LOST);
    rig.work(report("a", 0));
    rig.reopen().unwrap();
    rig.wait_until(29);
    assert!(rig.matches.is_empty() && rig.stream.status().is_catching_up);
    rig.wait_until(30);
    assert_eq!(rig.seen(), ["1 5 a"]);
}

#[test]
fn events_of_another_form_are_refused_and_leave_the_stream_as_it_was() {
    let mut rig = Rig::new(Timing::default(), at(0));
    let seconds =
        || Work::Events(Delivery::read(b"id,time\na,5\n".into(), &ReadOptions::default()).unwrap());
    assert!(rig.commit(seconds()).unwrap_err().contains("a live clock needs dates"));
    rig.work(events("x,y", &[("a", 0, "1,2")]));
    let refusal = rig.commit(events("lon,lat", &[("a", 1, "1,2")])).unwrap_err();
    assert_eq!(refusal, "these events have longitude and latitude, but the stream has x and y");
    assert!(rig.commit(Work::Advance(at(9))).is_err());
    assert_eq!(rig.stream.status().newest, at(0));
}

#[test]
fn events_that_came_too_early_are_taken_when_they_come_again() {
    let mut rig = Rig::new(Timing::default(), at(0));
    rig.put(1, "rule seen each v when v()");
    assert_eq!(rig.work(events("n", &[("a", 100, "1")])).accepted, 0);
    rig.wait_until(99);
    assert_eq!(rig.work(events("n", &[("a", 100, "1")])).accepted, 1);
    assert!(rig.work(events("n", &[("a", 100, "1")])).is_repeat);
}

#[test]
fn what_is_before_the_stored_matches_is_late_after_a_restart() {
    let mut rig = Rig::new(Timing::default(), at(0));
    rig.put(1, "rule lost each v when v() then no v() within 10 s");
    rig.work(events("n", &[("a", 0, "1")]));
    rig.wait_until(20);
    rig.reopen().unwrap();
    assert_eq!(rig.work(events("n", &[("a", 5, "1")])).accepted, 0);
    assert_eq!(rig.seen(), ["1 10 a"]);
}

#[test]
fn time_waits_for_a_source_that_may_have_more() {
    let mut rig = Rig::new(Timing::default(), at(0));
    rig.put(1, LOST);
    rig.work(report("a", 0));
    rig.stream.set_heard(Some(at(3)));
    rig.wait_until(20);
    assert_eq!(rig.stream.status().seal, at(1) + Duration(249));
    assert_eq!(rig.work(report("a", 4)).accepted, 1);
    rig.stream.set_heard(Some(at(20)));
    rig.fire();
    assert_eq!(
        (rig.seen(), rig.stream.status().seal),
        (vec!["1 9 a".into()], at(18).just_before())
    );
}
