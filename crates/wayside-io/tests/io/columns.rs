//! Which column takes which role.

use wayside_io::Role;
use wayside_model::location::{Cell, Location};
use wayside_model::schema::{Measure, PlaceForm};
use wayside_model::time::{Stamp, Time, TimeForm};

use crate::common::*;

fn roles(text: &str, flags: &[&str]) -> String {
    let roles = open(text, flags).unwrap().roles();
    roles.iter().map(|it| format!("{}={}", it.role, it.column)).collect::<Vec<_>>().join(" ")
}

#[test]
fn steim_columns_give_intervals_cells_and_km_per_hour() {
    let text = "VehicleID,VehicleTime,VehicleLoc,VehicleV,VehicleAcc\n\
                11109,\"(20:20:20, 20:20:30)\",\"(998, 120)\",72,1.5\n";
    let read = read(text, &[]);
    assert_eq!((read.schema.time, read.schema.place), (TimeForm::Clock, PlaceForm::Cells));
    let event = &read.events[0];
    assert_eq!(event.stamp, Stamp { start: Time(73_220_000), end: Time(73_230_000) });
    assert_eq!(event.location, Location::of_cells(vec![Cell { row: 998, column: 120 }]));
    assert_eq!(event.measures, [Some(20.0), None, Some(1.5), None, None]);
    assert_eq!(event.field("vehiclev"), "72");
    let coordinates: Vec<bool> = read.schema.columns.iter().map(|it| it.is_coordinate).collect();
    assert_eq!(coordinates, [true, true, true, false, false]);
    assert!(!open(text, &[]).unwrap().speed_unit_is_assumed());
}

#[test]
fn the_headers_of_public_feeds_need_no_flags() {
    let ais = "BaseDateTime,LON,LAT,MMSI,SOG,COG,Heading,VesselName,VesselType,Length,ETA\n\
               2020-06-30T00:00:00,-74.1,40.6,123,0.0,60.6,246,A,60,94,2020-06-30T12:01:00\n";
    assert_eq!(
        roles(ais, &[]),
        "id=MMSI kind=VesselType time=BaseDateTime lon=LON lat=LAT speed=SOG heading=Heading length=Length"
    );
    let transit = ",id,vehicle.trip.trip_id,vehicle.trip.start_time,vehicle.trip.start_date,\
                   vehicle.position.latitude,vehicle.position.longitude,vehicle.timestamp,vehicle.vehicle.id\n\
                   0,e1,77,10:30:00,20260216,38.9,-77.1,1771257515,b1\n\
                   1,e2,77,10:30:00,20260216,38.9,-77.1,1771257525,b1\n";
    assert_eq!(
        roles(transit, &[]),
        "id=vehicle.vehicle.id time=vehicle.timestamp lon=vehicle.position.longitude lat=vehicle.position.latitude"
    );
    let sumo = "timestep_time;vehicle_angle;vehicle_id;vehicle_lane;vehicle_speed;vehicle_type;vehicle_x;vehicle_y\n\
                0.00;90.00;f.0;a_0;1.50;car;5.10;-1.60\n";
    assert_eq!(
        roles(sumo, &[]),
        "id=id kind=kind time=time x=x y=y speed=speed heading=heading length=length width=width"
    );
}

#[test]
fn an_id_that_differs_on_every_row_is_a_row_number() {
    assert_eq!(read("id,taxi_id,time\n1,a,0\n2,a,1\n", &[]).ids(), ["a", "a"]);
    assert_eq!(read("id,vehicle_id,time\n1,a,0\n2,b,1\n", &[]).ids(), ["a", "b"]);
    assert_eq!(read("id,route_id,time\na,5,0\nb,5,1\n", &[]).ids(), ["a", "b"]);
    assert_eq!(read("id,depot_id,time\n1,5,0\n2,5,0\n", &[]).ids(), ["1", "2"]);
    assert_eq!(read("id,trip_id,time\na,5,0\nb,5,1\n", &[]).ids(), ["a", "b"]);
}

#[test]
fn two_ids_that_disagree_ask_for_a_flag() {
    let text = "vehicle_id,device_id,time\na,1,0\na,2,1\n";
    assert_has(
        &refusal(text, &[]),
        "`vehicle_id`, `device_id`; choose one with `--column id=NAME`",
    );
    assert_eq!(read(text, &["--column id=DEVICE_ID"]).ids(), ["1", "2"]);
    assert_eq!(read(text, &["--column id=vehicle_id+device_id"]).ids(), ["a 1", "a 2"]);
}

#[test]
fn a_doubtful_column_stops_only_a_run_that_reads_it() {
    for (text, help) in [
        ("id,time,gps_speed,vehicle_speed\na,0,1,2\n", "--column speed=NAME"),
        ("id,time,Speed (ft/s)\na,0,1\n", "--unit speed=UNIT"),
    ] {
        assert_has(&refusal(text, &[]), help);
        let input = open(text, &[]).unwrap();
        let mut layout = whole_layout(input.schema());
        layout.measures = [false; 5];
        assert_eq!(drain(input, layout, 100).unwrap().ids(), ["a"]);
    }
    assert_has(&refusal("id,time,n,N\na,0,1,2\n", &[]), "several columns are named `n`");
}

#[test]
fn a_role_with_no_column_names_its_flag() {
    assert_has(&refusal("id,lat,lon,speed\na,48.1,11.5,20\n", &[]), "--column time=NAME");
    assert_has(&refusal("time,speed\n0,20\n", &[]), "--column id=NAME");
    assert_has(&refusal("id,time,lat,east\na,0,48,11\n", &[]), "--column lon=NAME");
    assert_has(&refusal("plate,time\na,0\n", &["--column id=plat"]), "did you mean `plate`?");
    assert_has(&refusal("id,time\na,0\n", &["--column speed=3"]), "from 1 to 2");
    assert_has(
        &refusal("id,time,a,b\na,0,1,2\n", &["--column x=a", "--column lat=b"]),
        "one location",
    );
}

#[test]
fn a_file_with_no_header_is_read_by_numbers() {
    let text = "1774425600,a,20\n1774425601,a,21\n";
    let read = read(text, &["--no-header", "--column time=1", "--column id=2", "--column speed=3"]);
    assert_eq!(read.ends(), ["2026-03-25T08:00:00Z", "2026-03-25T08:00:01Z"]);
    assert_eq!(read.field("column3"), ["20", "21"]);
    assert_has(&refusal(text, &[]), "--no-header");
    assert_has(&refusal(text, &["--column time=1", "--column id=2"]), "--no-header");
}

#[test]
fn units_come_from_flags_then_headers() {
    let speed = |header: &str, flags| {
        read(format!("id,time,{header}\na,0,36\n"), flags).measure(Measure::Speed)[0]
    };
    assert_eq!(speed("speed", &[]), Some(36.0));
    assert_eq!(speed("speed_kmh", &[]), Some(10.0));
    assert_eq!(speed("Speed [mph]", &["--unit speed=km/h"]), Some(10.0));
    assert_eq!(speed("tacho_kph", &["--column speed=tacho_kph"]), Some(10.0));
    assert_eq!(speed("SOG", &[]), Some(18.52));
    assert_eq!(read("id,time,x,y\na,0,1,2\n", &["--unit x=km"]).points(), [Some((1000.0, 2000.0))]);
    assert!(open("id,time,speed\na,0,1\n", &[]).unwrap().speed_unit_is_assumed());
    assert_has(&Role::Speed.unit("m").unwrap_err(), "km/h, mph, m/s, kn");
}

#[test]
fn only_the_columns_of_the_layout_are_parsed() {
    let input = open("id,time,x,y,speed,note\na,0,?,?,?,hi\n", &[]).unwrap();
    let mut layout = whole_layout(input.schema());
    (layout.place, layout.measures) = (PlaceForm::Nowhere, [false, true, false, false, false]);
    layout.fields = vec!["note".into(), "absent".into()];
    let read = drain(input, layout, 100).unwrap();
    assert_eq!(read.reasons(), []);
    assert_eq!((read.field("note"), read.field("absent")), (vec!["hi"], vec![""]));
    assert_eq!(read.events[0].measures, [None; 5]);
}

#[test]
fn a_row_number_is_told_despite_repeats() {
    assert_eq!(read("id,vehicle,time\n1,a,0\n2,a,1\n2,a,1\n", &[]).ids(), ["a"; 3]);
    let rows: String = (0..30).map(|row| format!("{},a,{row}\n", row.max(1))).collect();
    assert_eq!(read(format!("id,vehicle,time\n{rows}"), &[]).ids(), ["a"; 30]);
    assert_eq!(read("id,name,time\n1,a,0\n1,a,1\n", &[]).ids(), ["1"; 2]);
}

#[test]
fn an_id_that_may_be_of_something_else_asks_for_a_flag() {
    for text in [
        "trip_id,bus_no,time\n1,a,0\n",
        "driver_id,truck,time\n1,a,0\n",
        "id,vehicle,time\ne1,a,0\ne2,a,1\n",
    ] {
        assert_has(&refusal(text, &[]), "--column id=NAME");
    }
    assert_eq!(read("taxi_id,time\na,0\n", &[]).ids(), ["a"]);
}

#[test]
fn a_role_can_be_left_without_a_column() {
    let text = "id,time,lon,lat,x,y,speed\na,0,1,2,3,4,5\n";
    assert_eq!(roles(text, &["--column lon=", "--column speed="]), "id=id time=time x=x y=y");
    let json = read(r#"{"id":"a","time":0,"speed":5}"#, &["--column speed="]);
    assert_eq!((json.schema.reports[0], json.measure(Measure::Speed)), (false, vec![None]));
    assert_has(&refusal(text, &["--column id="]), "--column id=NAME");
}

#[test]
fn units_of_speed_may_be_spelt_out() {
    for name in ["speed_kmhr", "speed_km_per_h", "Speed in km/h", "Speed (kilometers per hour)"] {
        let read = read(format!("id,time,{name}\na,0,36\n"), &[]);
        assert_eq!(read.measure(Measure::Speed), [Some(10.0)], "{name}");
    }
}

#[test]
fn equal_bytes_repeat_each_other_only_under_the_same_columns() {
    let digest = |header: &str| read(format!("{header}\na,1,5,7,9\n"), &[]).origins[0].2;
    assert_eq!(digest("id,time,speed,x,y"), digest("ID,Timestamp,Speed,X,Y"));
    for other in ["id,time,speed,y,x", "id,time,speed_mph,x,y", "id,time,load,x,y"] {
        assert_ne!(digest("id,time,speed,x,y"), digest(other));
    }
}

#[test]
fn the_id_of_a_large_fleet_is_not_a_row_number() {
    let row = |row: usize| format!("{0},name {0},{row}\n", row - usize::from(row % 100 == 1));
    let rows: String = (0..30_000).map(row).collect();
    assert_eq!(roles(&format!("id,name,time\n{rows}"), &[]), "id=id time=time");
}
