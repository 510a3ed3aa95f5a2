//! Two days of Austin's buses, against counts that were worked out with shapely.

use crate::{Outcome, repository, wayside};

fn austin(day: &str, flags: &[&str]) -> Outcome {
    let input = format!("data/gps/austin_capmetro_{day}.csv");
    wayside(
        repository().join("../shared"),
        &[&["run", "bench/austin.rules", &input], flags].concat(),
    )
}

#[test]
#[ignore = "needs ../shared"]
fn both_days_give_the_known_counts() {
    let counts = austin("2016-12-16", &["--count"]).out;
    assert_eq!(counts, "inside\t27032\nentered\t7393\nspeeding\t169\nsilent\t327\n");
    let counts = austin("2015-03-08", &["--count", "--unit", "speed=mph"]).out;
    assert_eq!(counts, "inside\t10355\nentered\t3146\nspeeding\t3\nsilent\t146\n");
}

#[test]
#[ignore = "needs ../shared"]
fn miles_an_hour_are_not_taken_for_metres_a_second() {
    let ran = austin("2015-03-08", &[]);
    assert_eq!((ran.status, ran.out.as_str()), (2, ""));
    assert!(ran.err.contains("the likely fix is `--unit speed=mph`"), "{}", ran.err);
}

#[test]
#[ignore = "needs ../shared"]
fn threads_do_not_change_a_byte() {
    let [one, several] =
        ["1", "5"].map(|threads| austin("2016-12-16", &["--threads", threads]).out);
    assert_eq!(one.lines().count(), 34_921);
    assert!(one == several);
}

#[test]
#[ignore = "needs ../shared"]
fn the_warnings_do_not_flood_on_drone_tracks() {
    let rules = "use forward_collision use intersection_collision use emergency_brake_light
                 use blind_spot use loss_of_control use turn_across_traffic
                 use forward_collision as eager with braking = 0 m/s2";
    let input = repository().join("../shared/data/lanes/songdo_U_video_cut.csv");
    let arguments = ["run", "r", input.to_str().unwrap(), "--unit", "speed=km/h", "--count"];
    let counts = wayside(crate::folder_with([("r", rules)]), &arguments).out;
    let counts: Vec<&str> = counts.lines().map(|line| line.split('\t').nth(1).unwrap()).collect();
    assert_eq!(counts, ["0", "0", "0", "0", "0", "0", "5"]);
}
