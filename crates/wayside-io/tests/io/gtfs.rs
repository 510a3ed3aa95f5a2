//! Static GTFS, as zones and as tables.

use std::io::Write;
use std::path::Path;

use tempfile::TempDir;
use wayside_geo::geometry::Geometry;
use wayside_io::{read_table, read_zones};
use wayside_model::location::Point;
use wayside_model::sheet::Sheet;

use crate::common::{assert_has, file};

const HEADER: &str = "trip_id,arrival_time,departure_time,stop_id,stop_sequence";
const FILES: [(&str, &str); 6] = [
    ("agency.txt", "agency_name,agency_timezone\nBuses,Europe/Oslo\n"),
    ("routes.txt", "route_id,route_short_name\nr,7\nq,8\n"),
    ("trips.txt", "route_id,trip_id,direction_id,shape_id\nr,t,0,s\nr,u,1,s\nq,w,0,other\n"),
    (
        "stops.txt",
        "\u{feff}stop_id,stop_name,stop_lat,stop_lon,location_type\r\n\
         a,\"Quay, north\",0,10,\r\nb,B,0,10.01,0\r\nc,C,0,10.04,0\r\nhall,Hall,0,10,1\r\nnode,,,,3\r\n",
    ),
    (
        "stop_times.txt",
        "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n\
         t,24:10:00,24:10:00,a,100\nu,9:00:00,,c,1\nt,23:50:00,23:52:00,a,2\nt,,,b,9\n\
         t, 24:00:00,24:01:00,c,10\nu,,9:07:30,a,2\n",
    ),
    (
        "shapes.txt",
        "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\n\
         s,0,10.2,10\ns,0,10,1\ndot,1,2,1\ns,0,10.1,9\ns,0,10.1,8\n",
    ),
];

fn feed(changes: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in FILES.iter().chain(changes) {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    folder
}

fn timetable(changes: &[(&str, &str)]) -> Sheet {
    read_table(feed(changes).path()).unwrap()
}

/// For each row, these columns.
fn cells(sheet: &Sheet, names: &str) -> Vec<String> {
    let cell = |row, name| sheet.column(name).unwrap().cell(row).as_str();
    let row = |row| Vec::from_iter(names.split(' ').map(|name| cell(row, name))).join("|");
    (0..sheet.height()).map(row).collect()
}

fn ids(path: &Path) -> Vec<String> {
    read_zones(path).unwrap().features.into_iter().map(|it| it.id.unwrap()).collect()
}

#[test]
fn stop_times_gain_their_order_and_their_trip() {
    let sheet = timetable(&[]);
    assert_eq!(
        cells(&sheet, "trip_id stop_id call calls visit previous_stop next_stop is_first is_last"),
        [
            "t|a|4|4|2|c||false|true",
            "u|c|1|2|1||a|true|false",
            "t|a|1|4|1||b|true|false",
            "t|b|2|4|1|a|c|false|false",
            "t|c|3|4|1|b|a|false|false",
            "u|a|2|2|1|c||false|true",
        ]
    );
    let joined = cells(&sheet, "route_id route_short_name direction_id shape_id stop_name");
    assert_eq!(joined[..2], ["r|7|0|s|Quay, north", "r|7|1|s|C"]);
    assert_eq!((sheet.timezone.as_deref(), sheet.warnings.len()), (Some("Europe/Oslo"), 0));
}

#[test]
fn empty_times_are_filled_beside_those_that_are_written() {
    let times = cells(&timetable(&[]), "arrival_time arrival departure is_timepoint");
    assert_eq!(times[1], "9:00:00|09:00:00|09:00:00|true");
    assert_eq!(times[3], "|23:54:00|23:54:00|false");
    assert_eq!(times[5], "|09:07:30|09:07:30|true");

    let middle = |distances: [&str; 3], stop: &str| {
        let [first, second, third] = distances;
        let times = format!(
            "{HEADER},shape_dist_traveled\n\
             t,23:56:00,,a,1,{first}\nt,,,{stop},2,{second}\nt,0:04:00,,c,3,{third}\n"
        );
        cells(&timetable(&[("stop_times.txt", &times)]), "arrival")[1].clone()
    };
    assert_eq!(middle(["1", "7", "9"], "b"), "24:02:00");
    assert_eq!(middle(["1", "", "9"], "b"), "23:58:00");
    assert_eq!(middle(["0", "0", "0"], "node"), "24:00:00");
}

#[test]
fn only_times_that_are_meant_are_timepoints() {
    let timepoints = |marks: [&str; 3]| {
        let [a, b, c] = marks;
        let times =
            format!("{HEADER},timepoint\nt,8:00,,a,1,{a}\nt,8:00,,b,2,{b}\nt,8:09,,c,3,{c}\n");
        cells(&timetable(&[("stop_times.txt", &times)]), "is_timepoint").join(" ")
    };
    assert_eq!(timepoints(["1", "1", "0"]), "true true false");
    assert_eq!(timepoints(["", "", ""]), "true false true");
    assert_eq!(timepoints(["0", "0", "0"]), "true false true");
}

#[test]
fn a_trip_on_a_headway_has_offsets_and_no_times() {
    let periods =
        "trip_id,start_time,end_time,headway_secs\nt,6:00:00,9:00:00,900\nt,9:00:00,20:00:00,600\n";
    let sheet = timetable(&[("frequencies.txt", periods)]);
    let rows = cells(&sheet, "arrival arrival_offset departure_offset headway");
    assert_eq!([&rows[1], &rows[4]], ["09:00:00|||", "|480|540|600"]);
    assert_eq!(cells(&timetable(&[("frequencies.txt", "")]), "headway")[0], "");
}

#[test]
fn trips_gain_their_route_and_their_ends() {
    let trips = read_table(&feed(&[]).path().join("trips.txt")).unwrap();
    assert_eq!(
        cells(&trips, "trip_id route_short_name first_stop departure last_stop arrival"),
        ["t|7|a|23:52:00|a|24:10:00", "u|7|c|09:00:00|a|09:07:30", "w|8||||"]
    );
    assert_eq!(cells(&trips, "last_stop_lon last_stop_lat"), ["10|0", "10|0", "|"]);
}

#[test]
fn a_feed_gives_its_stops_and_its_shapes() {
    let folder = feed(&[]);
    assert_eq!(ids(folder.path()), ["a", "b", "c"]);
    assert_eq!(ids(&folder.path().join("stops.txt")).len(), 5);

    let shapes = read_zones(&folder.path().join("shapes.txt")).unwrap().features;
    let line = [10.0, 10.1, 10.2].map(|x| Point { x, y: 0.0 });
    assert_eq!(shapes[0].geometry, [Geometry::Line(line.into())]);
    assert_eq!(shapes[1].geometry, [Geometry::Point(Point { x: 2.0, y: 1.0 })]);
    let properties = shapes[0].properties.iter().map(|(name, value)| format!("{name}={value}"));
    assert_eq!(
        Vec::from_iter(properties),
        ["shape_id=s", "route_id=r", "route_short_name=7", "direction_id="]
    );
    assert_eq!(ids(file(FILES[5].1).path()), ["s", "dot"]);
}

#[test]
fn a_zip_is_as_its_folder() {
    for inner in ["", "export/"] {
        let archive = file("");
        let mut zip = zip::ZipWriter::new(archive.reopen().unwrap());
        for (name, text) in FILES {
            zip.start_file(format!("{inner}{name}"), zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
        let (path, columns) = (archive.path(), "trip_id call arrival route_short_name");
        for table in [path.into(), path.join("stop_times.txt")] {
            assert_eq!(
                cells(&read_table(&table).unwrap(), columns),
                cells(&timetable(&[]), columns)
            );
        }
        assert_eq!(ids(path), ["a", "b", "c"]);
        assert_eq!(ids(&path.join("shapes.txt")), ["s", "dot"]);
    }
}

#[test]
fn a_lone_file_is_a_timetable_by_its_content() {
    let table = |rows: &str| {
        read_table(file(format!("Trip_ID;Arrival_Time;Stop_ID\n{rows}")).path()).unwrap()
    };
    let calls = |rows| cells(&table(rows), "call arrival").join(" ");
    assert_eq!(calls("t;10:05:00;b\nt;9:55:00;a\n"), "2|10:05:00 1|09:55:00");
    assert_eq!(calls("t;23:55:00;a\nt;0:05:00;b\n"), "1|23:55:00 2|24:05:00");
    assert_eq!(calls("t;8:00:00;a\nt;;b\nt;8:10:00;c\n"), "1|08:00:00 2|08:05:00 3|08:10:00");

    let log = table("t;2026-03-01 08:00:00;a\n");
    assert_eq!((log.columns.len(), log.warnings.len()), (3, 0));
    let faulty = table("t;8:00:00;a\nt;soon;b\n");
    assert_eq!(faulty.columns.len(), 3);
    assert_has(&faulty.warnings[0], "`soon`, which is not a time");
}

#[test]
fn faults_are_named() {
    let error =
        |name, text: &str| read_table(feed(&[(name, text)]).path()).unwrap_err().to_string();
    let times = |rows: &str| error("stop_times.txt", &format!("{HEADER}\n{rows}"));
    assert_has(&times("t,8h,,a,1\n"), "`arrival_time` has `8h`, which is not a time");
    assert_has(&times("t,8:00:00,,a,\n"), "the trip `t` has no `stop_sequence`");
    assert_has(&times("t,8:00:00,,a\n"), "in stop_times.txt, line 2: it has 4 fields, not 5");
    assert_has(&error("trips.txt", "trip,route_id\nt,r\n"), "trips.txt has no column `trip_id`");
    let shapes = file("shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\ns,1,,1\n");
    assert_has(
        &read_zones(shapes.path()).unwrap_err().to_string(),
        "the shape `s` lacks a coordinate",
    );

    let odd = format!(
        "{HEADER}\nt,8:10:00,,a,1\nt,8:00:00,,z,2\nx,8:00:00,,a,1\nx,,,b,2\ny,8:00:00,,a,1\n"
    );
    assert_eq!(
        timetable(&[("stop_times.txt", &odd)]).warnings,
        [
            "the times of a trip go backwards: `t`",
            "a trip has no time at its first or last stop, so that some stay empty: `x`",
            "trips.txt lacks a `trip_id` that is used: `x`, and 1 more",
            "stops.txt lacks a `stop_id` that is used: `z`",
        ]
    );
}

#[test]
fn a_table_of_several_pieces_is_read_whole() {
    let note = format!("{}\n{}", "é".repeat(300), "x".repeat(101));
    let rows: String = (0..4000).map(|row| format!("{row},\"{note}\"\n")).collect();
    let sheet = read_table(file(format!("n,note\n{rows}")).path()).unwrap();
    assert_eq!(sheet.height(), 4000);
    assert!((0..4000).all(|row| sheet.row(row) == [&row.to_string(), &note]));
    let error = read_table(file(format!("n,note\n{rows}1\n")).path()).unwrap_err();
    assert_has(&error.to_string(), "line 8002: it has 1 field, not 2");
}
