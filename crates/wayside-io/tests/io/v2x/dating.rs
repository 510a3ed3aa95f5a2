//! Whole times are rebuilt from the parts that messages give.

use super::*;

fn dated(milliseconds: &[i64]) -> Read {
    read(milliseconds.iter().flat_map(|&it| bsm(1, it)).collect::<Vec<u8>>(), RECEIVED)
}

fn spat(minute: i64, millisecond: i64) -> Vec<u8> {
    let mut parts = vec![(0, 9), (0b001_1000, 7), (0, 1), (42, 16), (0, 23), (minute, 20)];
    parts.extend([(millisecond, 16), (0, 12), (1, 8), (0, 8), (3, 4)]);
    frame(19, &packed(&parts))
}

#[test]
fn with_nothing_to_go_by_the_run_stops() {
    for bytes in [bsm(1, 0), spat(5, 0), etsi("cam")] {
        assert_has(&refusal(bytes, &[]), "--received");
    }
    assert_has(&refusal(format!("noon {}\n", hex(&bsm(1, 0))), &[]), "`noon` is not a date");
}

#[test]
fn a_stamp_lies_in_the_minute_nearest_its_receipt() {
    for (receipt, millisecond, time) in [
        ("2026-01-01T00:00:00.05Z", 59_950, "2025-12-31T23:59:59.95Z"),
        ("2025-12-31T23:59:59.95Z", 50, "2026-01-01T00:00:00.05Z"),
        ("2026-03-01T09:00:30+01:00", 29_000, "2026-03-01T08:00:29Z"),
        ("2016-12-31T23:59:59.9Z", 60_500, "2016-12-31T23:59:59.999Z"),
        ("1772352007250", 65_535, "2026-03-01T08:00:07.25Z"),
    ] {
        assert_eq!(
            read(format!("{receipt},{}", hex(&bsm(1, millisecond))), RECEIVED).ends(),
            [time]
        );
    }
}

#[test]
fn a_long_log_keeps_its_minutes() {
    for step in [700, 20_000, 30_000, 45_000] {
        let times: Vec<i64> = (0..400).map(|it| it * step).collect();
        let found = dated(&times.iter().map(|it| it % 60_000).collect::<Vec<_>>());
        let since = found.events.iter().map(|it| (it.stamp.end - found.events[0].stamp.end).0);
        assert_eq!(since.collect::<Vec<_>>(), times);
        assert_eq!(warnings(&found).contains("minutes of silence"), step > 10_000);
    }
}

#[test]
fn a_wrong_clock_does_not_move_the_others() {
    for wrong in (0..60_000).step_by(500) {
        let found = clocks(&dated(&[59_800, 59_900, wrong, wrong + 100, 100, 200]));
        assert_eq!(found[4..], ["08:00:00.1", "08:00:00.2"], "{wrong}");
    }
}

#[test]
fn a_minute_of_the_year_lies_in_the_year_of_its_receipt_or_the_one_beside() {
    for (receipt, minute, time) in [
        ("2026-01-01T00:00:01Z", 525_599, "2025-12-31T23:59:30Z"),
        ("2025-01-01T00:00:01Z", 527_039, "2024-12-31T23:59:30Z"),
        ("2025-12-31T23:59:59Z", 0, "2026-01-01T00:00:30Z"),
        ("2026-11-01T00:00:00Z", 1440, "2026-01-02T00:00:30Z"),
        ("2026-10-18T23:02:33Z", 0, "2026-10-18T23:02:30Z"),
        ("2026-10-18T23:02:33Z", 527_040, "2026-10-18T23:02:30Z"),
    ] {
        assert_eq!(read(format!("{receipt} {}", hex(&spat(minute, 30_000))), &[]).ends(), [time]);
    }
}

#[test]
fn a_spat_tells_the_minute_to_the_bsms_after_it() {
    let log = [spat(85_440, 0), bsm(1, 100), spat(85_500, 0), bsm(1, 200)].concat();
    let found = read(log, &["--received 2026-02-20"]);
    assert_eq!(clocks(&found), ["08:00:00", "08:00:00.1", "09:00:00", "09:00:00.2"]);
}
