//! What trackers write for the ignition, and their stray positions.

use crate::{folder_with, wayside};

/// The values of each match. It reports a speed of 0 from each place, starting at 22:00.
fn found(uses: &str, ignition: &str, minutes_apart: usize, places: &[u32]) -> Vec<String> {
    let row = |(index, x)| {
        format!("v,2026-03-02T22:{:02}:00Z,{x},0,0,{ignition}\n", index * minutes_apart)
    };
    let rows: String = places.iter().enumerate().map(row).collect();
    let events = format!("id,time,x,y,speed_kmh,ignition\n{rows}");
    let ran = wayside(folder_with([("r", uses), ("in.csv", &*events)]), &["run", "r", "in.csv"]);
    assert!(ran.status == 0 && !ran.err.contains("warning"), "{}", ran.err);
    ran.out.lines().map(|line| line.split_once("\"values\":").unwrap().1.into()).collect()
}

#[test]
fn the_ignition_has_many_spellings() {
    for (spellings, wanted) in [("1 1.0 true ON Yes y Running", 1), ("0 0.0 Off no Stopped", 0)] {
        for ignition in spellings.split(' ') {
            assert_eq!(found("use idling", ignition, 1, &[0; 9]).len(), wanted, "{ignition}");
        }
    }
}

const DRIVES: &str = "use after_hours use daily_distance";

#[test]
fn a_stray_position_of_a_parked_van_is_no_drive() {
    for (ignition, far) in [("off", 3000), ("off", 500), ("0.0", 500), ("on", 3000), ("", 3000)] {
        assert_eq!(found(DRIVES, ignition, 1, &[0, 0, far, 0, 0]), [""; 0], "{ignition} {far}");
    }
}

#[test]
fn a_van_that_stands_at_every_report_can_still_be_driven() {
    for (ignition, minutes_apart) in [("on", 1), ("off", 8)] {
        let found = found(DRIVES, ignition, minutes_apart, &[0, 500, 1000, 1500]);
        assert_eq!(found.len(), 2);
        assert!(found.iter().all(|it| it.contains("\"distance_km\":1.5")), "{found:?}");
    }
}
