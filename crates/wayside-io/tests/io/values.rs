//! What is skipped, what is cleaned, and when that is too much.

use wayside_model::location::{Cell, Location};
use wayside_model::schema::Measure;

use crate::common::*;

#[test]
fn only_the_id_the_time_and_the_number_of_fields_skip_a_record() {
    let read = read(
        "id,time,speed\na,0,20\na,soon,x\n,1,1\na,2\na,3,1,1\na,4,fast\na,5,NaN\na,6,+1e1\na,7,\n",
        &[],
    );
    assert_eq!(read.ends(), ["0", "4", "5", "6", "7"]);
    assert_eq!(read.measure(Measure::Speed), [Some(20.0), None, None, Some(10.0), None]);
    assert_eq!(
        read.counts.warnings(),
        [
            "4 records were skipped\n  line 3: `soon` is not a time in plain seconds\n  line 4: the id is missing\n  \
             line 5: it has 2 fields, not 3\n  line 6: it has 4 fields, not 3",
            "1 value was unreadable, and taken as missing\n  line 7: the speed `fast` is not a number\n  \
             a missing speed, heading or acceleration is derived instead, where it can be",
        ]
    );
    assert_eq!(
        read.rejects.iter().map(|it| it.is_kept).collect::<Vec<_>>(),
        [false, false, false, false, true]
    );
    assert!(read.counts.check("in").is_ok());
}

#[test]
fn an_input_that_is_mostly_unreadable_fails() {
    assert_has(
        &refusal("id,time\na,0\na,x\na,y\n", &[]),
        "2 of 3 records could not be read\n  line 3: `x`",
    );
    assert_has(
        &refusal("id,time\n,0\n", &[]),
        "no record could be read\n  line 2: the id is missing",
    );
    assert_has(&refusal("id,time,speed\na\nb\n", &[]), "line 2: it has 1 field, not 3");
    assert_has(&refusal("id,time\na,soon\n", &[]), "`soon` in the column `time` is not a time");
}

#[test]
fn bad_positions_lose_only_their_location() {
    let read = read(
        "id,time,lon,lat\na,0,11.5,48.1\na,1,0,0\na,2,181,91\na,3,11.5,\na,4,0,-90\na,5,11,95\n",
        &[],
    );
    assert_eq!(read.points(), [Some((11.5, 48.1)), None, None, None, Some((0.0, -90.0)), None]);
    let counts = &read.counts;
    assert_eq!(
        (counts.positions, counts.at_zero, counts.out_of_range, counts.bad_latitudes),
        (5, 1, 2, 1)
    );
    assert_eq!(crate::common::read("id,time,x,y\na,0,0,0\n", &[]).points(), [Some((0.0, 0.0))]);
}

#[test]
fn latitudes_that_are_mostly_out_of_range_suggest_a_swap() {
    for rows in [2, 30_000] {
        assert_has(
            &refusal(format!("id,time,lat,lon\n{}", "a,0,101.38,3.04\n".repeat(rows)), &[]),
            "swapped",
        );
    }
}

#[test]
fn headings_out_of_range_and_ais_codes_are_missing() {
    let headings = read("id,time,heading\na,0,0\na,1,360\na,2,511\na,3,-1\n", &[]);
    assert_eq!(headings.measure(Measure::Heading), [Some(0.0), Some(360.0), None, None]);
    assert_eq!(headings.counts.bad_headings, 2);
    let ais = read("mmsi,time,sog,cog\na,0,102.3,360.0\n", &[]);
    assert_eq!((ais.events[0].measures, ais.counts.unavailable), ([None; 5], 2));
}

#[test]
fn a_comma_that_may_mark_thousands_is_not_a_decimal_comma() {
    let x = |text: &str| read(text, &[]).points()[0].map(|(x, _)| x);
    assert_eq!(x("id,time,x,y\na,0,\"1,234\",5\n"), None);
    assert_eq!(x("id,time,x,y\na,0,\"1,234\",\"5,5\"\n"), Some(1.234));
    assert_eq!(x("id;time;x;y\na;0;1,234;5\n"), Some(1.234));
    assert_eq!(x("id;time;x;y\na;0;1.5;5\n"), Some(1.5));
}

#[test]
fn cells_are_sorted_and_must_be_whole() {
    let cells = |pairs: &[(i32, i32)]| {
        Location::of_cells(pairs.iter().map(|&(row, column)| Cell { row, column }).collect())
    };
    let locations =
        |read: &Read| read.events.iter().map(|it| it.location.clone()).collect::<Vec<_>>();
    let sets = read("id,time,cells\na,0,\"{(6, 7), (-5, 5)}\"\na,1,\na,2,\"(1,2,3)\"\n", &[]);
    assert_eq!(
        (locations(&sets), sets.counts.garbled),
        (vec![cells(&[(-5, 5), (6, 7)]), cells(&[]), cells(&[])], 1)
    );
    let pairs = read("id,time,row,col\na,0,25,10\na,1,2.5,1\n", &[]);
    assert_eq!(
        (locations(&pairs), pairs.counts.garbled),
        (vec![cells(&[(25, 10)]), cells(&[])], 1)
    );
}

#[test]
fn a_role_that_is_mostly_unreadable_fails() {
    let text = "id,time,lon,lat\na,0,11 N,48\na,1,east,48\na,2,13,48\n";
    assert_has(&refusal(text, &[]), "the lon could not be read in 2 of 3 records\n  line 2");
}

#[test]
fn a_true_minus_sign_is_read() {
    let read = read("id;time;x;y\na;0;\u{2212}97,5;\u{2212}3\na;1;\u{2212}-1;0\n", &[]);
    assert_eq!(read.points(), [Some((-97.5, -3.0)), None]);
}

#[test]
fn a_speed_of_minus_one_is_unknown() {
    let read = read("id,time,speed_kmh\na,0,-1\na,1,-1.0\na,2,-3.6\n", &[]);
    assert_eq!(read.measure(Measure::Speed), [None, None, Some(-1.0)]);
    assert_has(&read.counts.warnings()[0], "2 speeds were -1");
}

#[test]
fn a_quote_that_swallows_records_is_noticed() {
    let warnings = |rows: &str| read(format!("id,time,note\n{rows}"), &[]).counts.warnings();
    assert_has(&warnings("a,0,\"x\na,1,y\na,2,5\"\n")[0], "records of their own: `line 2`");
    assert!(warnings("a,0,\"dear all,\nhello\"\n").is_empty());
}
