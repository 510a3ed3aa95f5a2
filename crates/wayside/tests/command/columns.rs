//! What a run says about the columns that it reads.

use crate::{folder_with, wayside};

const FAST: &str = "rule fast each v when v(speed > 5 m/s)";

#[track_caller]
fn said(rules: &str, inputs: &[(&str, &str)], flags: &[&str]) -> String {
    let folder = folder_with(inputs.iter().copied().chain([("r", rules)]));
    let names: Vec<&str> = inputs.iter().map(|(name, _)| *name).collect();
    let ran = wayside(&folder, &[&["run", "r"], &names[..], flags].concat());
    assert_eq!(ran.status, 0, "{}", ran.err);
    ran.err
}

#[test]
fn the_summary_names_the_columns_that_were_read() {
    let err = said(FAST, &[("in", "plate,ts,speed_kmh,course\na,0,9,1\n")], &[]);
    assert!(err.starts_with("columns: id=plate, time=ts, speed=speed_kmh\n"), "{err}");
}

#[test]
fn a_unit_of_speed_that_nothing_can_check_is_noted() {
    let is_noted = |text, flags| said(FAST, &[("in", text)], flags).contains("taken as m/s");
    assert!(is_noted("id,time,speed\na,0,9\n", &[]));
    assert!(!is_noted("id,time,speed\na,0,9\n", &["--unit", "speed=m/s"]));
    assert!(!is_noted("id,time,speed,x,y\na,0,9,1,1\n", &[]));
}

#[test]
fn a_speed_that_is_derived_beside_a_likely_column_gets_a_warning() {
    let input = [("in", "id,time,x,y,speedometer\na,0,1,1,9\n")];
    assert!(said(FAST, &input, &[]).contains("not read from `speedometer`"));
    assert!(!said(FAST, &input, &["--column", "speed="]).contains("warning"));
    assert!(!said("rule r each v when v()", &input, &[]).contains("warning"));
}

#[test]
fn a_column_that_only_some_inputs_have_gets_a_warning() {
    let inputs = [("1", "id,time,speed,temp\na,0,1,1\n"), ("2", "id,time\na,1\n")];
    let err = said("rule r each v when v(speed > 5 m/s or temp > 1)", &inputs, &[]);
    assert!(err.contains("2 has no column `temp`"), "{err}");
    assert!(err.contains("2 has no column for the speed"), "{err}");
}
