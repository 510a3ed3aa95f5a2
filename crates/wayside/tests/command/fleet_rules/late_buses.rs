//! Buses that are late, or that come to a stop by another way.

use super::{Vehicle, Waypoint, arrivals, bus, matches};

/// It waits at the first stop, and then drives the path `late` minutes late.
fn delayed(trip: &'static str, late: f64, path: &[Waypoint]) -> Vehicle {
    let mut all = vec![(-9.0, 0.0, 0.0), (late, 0.0, 0.0)];
    all.extend(path.iter().map(|&(minute, east, north)| (minute + late, east, north)));
    bus("v", trip, &all)
}

const RING: [Waypoint; 4] =
    [(4.0, 2000.0, 0.0), (6.0, 2000.0, 1000.0), (8.0, 1100.0, 500.0), (10.0, 0.0, 0.0)];

#[test]
fn a_loop_has_all_its_arrivals_however_late() {
    let spur = [(4.0, 2000.0, 0.0), (8.0, 0.0, 0.0)];
    let again = [(10.5, 1100.0, 0.0), (13.0, 2000.0, 0.0), (15.0, 3000.0, 0.0)];
    let lasso = [&RING[..2], &[(7.0, 1500.0, 1000.0), (9.0, 1100.0, 500.0)], &again].concat();
    for (trip, path, stops) in [
        ("spur", &spur[..], "b c b a"),
        ("ring", &RING, "b c north_1 north_3 a"),
        ("lasso", &lasso, "b c north_1 north_2 north_3 later_1 later_2 c d"),
    ] {
        for late in [-3, 0, 4, 7, 25] {
            let wanted = Vec::from_iter(stops.split(' ').map(|it| format!("{it} {late}")));
            for seconds_between_reports in [5, 30] {
                let bus = Vehicle { seconds_between_reports, ..delayed(trip, late.into(), path) };
                assert_eq!(arrivals(bus), wanted.join(", "), "{trip}, {seconds_between_reports} s");
            }
        }
    }
}

#[test]
fn a_wait_at_the_start_of_a_loop_is_not_early() {
    for late in [0.0, 7.0] {
        assert_eq!(matches("use early_departure", &[delayed("ring", late, &RING)]).len(), 0);
    }
}

#[test]
fn the_laps_before_and_after_a_loop_neither_end_nor_begin_it() {
    let before = [(-6.0, 1100.0, 500.0), (-4.0, 0.0, 0.0), (0.0, 0.0, 0.0)];
    let after = [(12.0, 0.0, 0.0), (15.0, 1500.0, 0.0)];
    let path = [&[(-7.0, 1550.0, 750.0)], &before[..], &RING, &after].concat();
    assert_eq!(arrivals(bus("v", "ring", &path)), "b 0, c 0, north_1 0, north_3 0, a 0");
}

#[test]
fn the_very_next_stop_may_be_entered_from_any_side() {
    let bend = [(2.0, 1000.0, 0.0), (3.5, 2000.0, 300.0), (4.0, 2000.0, 0.0), (6.0, 3000.0, 0.0)];
    let hook = [(7.0, 4200.0, 200.0), (7.5, 4200.0, 0.0), (8.0, 4000.0, 0.0), (10.0, 4000.0, 0.0)];
    let bus =
        Vehicle { seconds_between_reports: 5, ..delayed("line", 0.0, &[bend, hook].concat()) };
    assert_eq!(arrivals(bus), "b 0, c 0, d 0, e 0");
}

#[test]
fn the_very_next_stop_is_not_served_from_across_the_road() {
    let path = [(4.0, 2000.0, 0.0), (6.0, 3000.0, 0.0), (10.0, 1000.0, 0.0)];
    let bus = Vehicle { seconds_between_reports: 5, ..delayed("turn", 0.0, &path) };
    assert_eq!(arrivals(bus), "b 0, c 0, c_across 0, b_across 0");
}

#[test]
fn a_stop_that_was_left_out_is_not_served_on_the_way_back() {
    let round = [(2.0, 1000.0, 0.0), (4.0, 2000.0, 300.0), (5.0, 2500.0, 0.0), (8.0, 4000.0, 0.0)];
    let back = [(10.0, 3000.0, 300.0), (11.0, 2500.0, 0.0), (13.0, 1500.0, 0.0)];
    assert_eq!(arrivals(delayed("line", 0.0, &[&round[..], &back].concat())), "b 0, d 0, e 0");
}

#[test]
fn a_late_bus_is_off_route_until_it_has_reached_its_last_stop() {
    let detour = [(2.0, 1000.0, 0.0), (2.5, 1000.0, 300.0), (6.0, 3000.0, 300.0)];
    let to_depot = [(8.0, 4000.0, 0.0), (20.0, 0.0, 3000.0)];
    let back_first = [(8.0, 4000.0, 0.0), (12.0, 2000.0, 0.0), (16.0, 2000.0, 2000.0)];
    for late in [0.0, 10.0, 45.0] {
        let found = |path| matches("use off_route", &[delayed("line", late, path)]).len();
        assert_eq!([found(&detour), found(&to_depot), found(&back_first)], [1, 0, 0], "{late}");
    }
}
