//! `wayside inspect`, on small files and on the real tables.

use std::path::Path;

use serde_json::{Value, json};

use crate::{folder_with, repository, wayside};

pub fn inspected(folder: impl AsRef<Path>, arguments: &[&str]) -> Value {
    let ran = wayside(folder, &[&["inspect", "--format", "json"], arguments].concat());
    assert_eq!(ran.status, 0, "{arguments:?}: {}", ran.err);
    serde_json::from_str(&ran.out).unwrap()
}

const DIRTY: &str = "Vehicle;Type;Timestamp;Lon;Lat;Speed (km/h);Course;Bearing;Route\n\
                     a;bus;2026-03-01 08:00:30;179,9;-17,1;30;1;2;7\n\
                     a;bus;2026-03-01 08:00:00;179,9;-17,1;30;1;2;7\n\
                     a;bus;2026-03-01 08:00:00;179,9;-17,1;30;1;2;7\n\
                     a;bus;2026-03-01 08:01:00;100;-17;30;1;2;7\n\
                     b;ferry;2026-03-01 08:00:00;-179,5;-16,5;9;1;2;\n\
                     b;ferry;2026-03-01 08:05:00;0;0;9;1;2;\n\
                     b;ferry;soon;0;0;9;1;2;\n";

#[test]
fn it_tells_how_a_file_is_read_and_what_was_cleaned() {
    let ran = wayside(folder_with([("in.csv", DIRTY)]), &["inspect", "in.csv"]);
    let expected = "\
input     in.csv
format    CSV in UTF-8, separated by semicolons, with decimal commas
id        Vehicle
kind      Type
time      Timestamp (a date and time, with no zone, so UTC)
lon       Lon (deg)
lat       Lat (deg)
speed     Speed (km/h) (km/h)
heading   Course (in doubt: see below)
fields    Bearing, Route

records   7, 1 skipped, 1 repeated
events    5, 2 with no location
agents    2
kinds     bus (3), ferry (2)
span      2026-03-01T08:00:00Z to 2026-03-01T08:05:00Z, once sorted
box       lon 179.9 to -179.5, lat -17.1 to -16.5
interval  30 s (median)

warning: the heading could be any of `Course`, `Bearing`; choose one with `--column heading=NAME`
warning: in.csv: 1 record was skipped
  line 8: `soon` is not a date and time
warning: in.csv: 1 position was exactly 0, 0, and taken as missing
warning: 1 record repeated another exactly, and counted once
warning: 1 position was a jump beyond `--max-speed`, and taken as missing
";
    assert_eq!((ran.status, ran.out.as_str()), (0, expected));
}

#[test]
fn a_folder_is_one_input_and_its_warnings_do_not_flood() {
    let folder = folder_with([]);
    for day in 0..20 {
        let text = format!("id,time,x,y\na,{day},1,2\nb,{day},3,-4\nc,never,0,0\n");
        std::fs::write(folder.path().join(format!("{day}.csv")), text).unwrap();
    }
    let found = inspected(&folder, &["."]);
    let totals =
        ["records", "events", "agents", "start", "end", "box", "interval"].map(|it| &found[it]);
    assert_eq!(json!(totals), json!([60, 40, 2, 0.0, 19.0, [1.0, -4.0, 3.0, 2.0], 1.0]));
    assert_eq!(found["inputs"][0]["files"].as_array().unwrap().len(), 20);
    assert_eq!(
        found["inputs"][0]["roles"]["x"],
        json!({"column": "x", "unit": "m", "unit_is_assumed": true})
    );
    assert_eq!(found["warnings"][3], "17 other inputs: 17 records were skipped");
}

#[test]
fn output_does_not_replace_a_file_in_the_input_folder() {
    let folder = folder_with([("in.csv", "id,time\na,0\n"), (".rules", "rule r each v when v()")]);
    let ran = wayside(folder, &["run", ".rules", ".", "--output", "in.csv"]);
    assert!(ran.status == 2 && ran.err.contains("would overwrite `in.csv`"), "{}", ran.err);
}

#[test]
#[ignore = "needs ../shared"]
fn the_real_tables_open_with_their_published_counts() {
    let trains = "--no-header --column time=1 --column id=2 --column speed=12 --column lat=13 --column lon=14";
    // The records, the exact repeats among them, and the agents.
    for (file, flags, counts, day) in [
        ("gps/austin_capmetro_2016-12-16.csv", "", [34_501, 0, 279], "2016-12-16T06:39"),
        ("gps/austin_capmetro_2015-03-08.csv", "", [12_354, 6, 140], "2015-03-08T07:40"),
        ("gps/wmata_gtfsrt_021626.csv", "", [20_777, 0, 31], "2026-02-16T15:58"),
        ("gps/NYHarbor_2020_06_30_first_hour.csv", "", [8_689, 0, 295], "2020-06-30T00:00"),
        ("gps/suez_boat-positions.csv", "", [22_287, 213, 256], "2021-03-20T00:00"),
        ("gps/input_sncb.csv", trains, [37, 0, 3], "2024-08-01T13:52"),
        ("gps/wmata_5A_8062.csv", "", [145, 0, 1], "2016-05-05T10:45"),
        ("lanes/songdo_U_video_cut.csv", "", [19_787, 0, 144], "2022-10-07T17:52:13.5"),
        ("lanes/pneuma_data_sparsify.csv", "", [23_293, 0, 50], "1970-01-01T00:00"),
        ("mqtt/hfp-5000.txt", "--column id=topic.6+veh", [5_000, 44, 1_460], "2018-10-09T04:31"),
    ] {
        let arguments: Vec<&str> = [file].into_iter().chain(flags.split_whitespace()).collect();
        let found = inspected(repository().join("../shared/data"), &arguments);
        assert_eq!(
            json!(["records", "repeats", "agents"].map(|it| &found[it])),
            json!(counts),
            "{file}"
        );
        assert_eq!(found["events"], counts[0] - counts[1], "{file}");
        assert!(found["start"].as_str().unwrap().starts_with(day), "{file}: {}", found["start"]);
        assert!(found["located"].as_u64().unwrap() * 100 > 95 * counts[0], "{file}");
    }
}
