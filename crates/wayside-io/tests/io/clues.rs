//! What a table says about a role outside that role's own cells.

use crate::common::*;

#[test]
fn a_zone_in_the_header_is_applied_or_asked_for() {
    let text = |zone: &str| format!("id,Time ({zone})\na,2026-03-02 09:00:00\n");
    for (zone, hour) in
        [("UTC+2", "07:00"), ("GMT-05:30", "14:30"), ("Europe/Berlin", "08:00"), ("UTC", "09:00")]
    {
        assert_eq!(read(text(zone), &[]).ends(), [format!("2026-03-02T{hour}:00Z")], "{zone}");
    }
    assert_has(&refusal(text("CST"), &[]), "`Time (CST)` may mean several zones");
    assert_eq!(read(text("CST"), &["--input-timezone -06:00"]).ends(), ["2026-03-02T15:00:00Z"]);
}

#[test]
fn a_column_of_zones_or_units_is_not_passed_over() {
    let text = |zone, unit| {
        format!("id,time,Time Zone,speed,Speed Unit\na,2026-03-02 09:00,{zone},1,{unit}\n")
    };
    assert_has(&refusal(text("America/Chicago", "m/s"), &[]), "says `America/Chicago`");
    assert_has(&refusal(text("UTC", "mph"), &[]), "`Speed Unit` says `mph`");
    assert_eq!(read(text("+00:00", "m/s"), &[]).events.len(), 1);
    assert_eq!(
        read(text("CST", "mph"), &["--input-timezone UTC", "--unit speed=mph"]).events.len(),
        1
    );
}

#[test]
fn hemispheres_give_the_sign() {
    let points = [Some((-12.5, -55.0)), Some((12.5, 55.0))];
    for text in [
        "id,time,Latitude,N/S,Longitude,E/W\na,1,55.0,S,12.5,W\na,2,55.0,N,12.5,E\n",
        "id;time;lat;lat_dir;lon;lon_dir\na;1;-55,0;S;12,5;w\na;2;55;N;12,5;E\n",
        "id,time,lat,lon\na,1,55.0° S,W12.5\na,2,55N,12.5 E\n",
    ] {
        assert_eq!(read(text, &[]).points(), points, "{text}");
    }
}

#[test]
fn what_looks_like_something_else_gets_a_remark() {
    for (text, flags, remark) in [
        (
            "id,time\na,46083.375\na,46083.37511574\n",
            &["--time-format seconds"][..],
            "a spreadsheet's days",
        ),
        (
            "id,time,x,y\na,1,12.5,55.0\na,2,12.5,55.0009\n",
            &["--column x=x", "--column y=y"],
            "look like degrees",
        ),
        (
            "id,time\na,2026-03-02T09:00:00+01:00\na,2026-03-02T09:00:10\n",
            &["--input-timezone +01:00"],
            "some times have an offset",
        ),
    ] {
        assert_has(&open(text, &[]).unwrap().remarks().concat(), remark);
        assert_eq!(open(text, flags).unwrap().remarks().concat(), "");
    }
    assert_eq!(
        open("id,time,x,y\na,46083.375,1.00001,2\na,46084,9,2\n", &[]).unwrap().remarks().concat(),
        ""
    );
}
