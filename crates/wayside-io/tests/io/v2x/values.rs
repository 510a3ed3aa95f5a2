//! What each message gives, in each encoding.

use serde_json::json;
use wayside_geo::space::Space;
use wayside_model::location::Point;
use wayside_model::schema::Measure;

use super::*;

fn measures(read: &Read, event: usize) -> [Option<f64>; 5] {
    Measure::ALL.map(|measure| read.measure(measure)[event])
}

fn kinds(read: &Read) -> Vec<&str> {
    read.events.iter().map(|event| event.kind.as_str()).collect()
}

/// A path with a first position and every option, the left blinker, a siren, and a police car.
fn extras() -> Vec<(i64, Parts)> {
    let mut safety = vec![(0b01111, 5), (0, 14), (0b011, 3), (0xff, 9), (0x7f, 7)];
    safety.extend([12, 4, 5, 5, 6, 16, 11, 32, 31, 16, 15, 16, 32, 6, 8, 8, 8].map(|it| (1, it)));
    safety.extend([
        (0, 5),
        (0b0111, 4),
        (1, 18),
        (1, 18),
        (1, 12),
        (1, 16),
        (1, 13),
        (1, 32),
        (1, 8),
    ]);
    safety.extend([(0, 25), (0b0_001_000_000, 10)]);
    let alerts = vec![(0b0100, 4), (0, 8), (2, 2), (1, 3), (0, 2)];
    let class = vec![(0b010_0000_0000, 11), (0, 8)];
    let police = [&[(0b001_0000_0000, 11), (0b01_1000_0000, 10), (10, 8)][..], &[(12, 6)]].concat();
    vec![(0, safety), (1, alerts), (2, class), (2, police)]
}

#[test]
fn a_bsm_comes_in_base_units() {
    let read =
        read([bsm_with(0xbea1, 100, &extras()), bsm(0xbea1, 200), bsm(7, 200)].concat(), RECEIVED);
    assert_eq!(read.ids(), ["0000BEA1", "0000BEA1", "00000007"]);
    assert_eq!(kinds(&read), ["emergency", "emergency", ""]);
    assert_eq!(read.points()[0], Some((-105.0, 40.0)));
    assert_eq!(measures(&read, 0), [12.5, 90.0125, -3.12, 4.7, 1.9].map(Some));
    for (name, value) in [
        ("elevation", "1500.5"),
        ("yaw_rate", "1.5"),
        ("steering", "-6"),
        ("accel_across", "0.5"),
        ("accel_vertical", "9.80665"),
        ("transmission", "forwardGears"),
        ("brake_light", "true"),
        ("antilock", "engaged"),
        ("brake_boost", ""),
        ("blinker_left", "true"),
        ("blinker_right", "false"),
        ("emergency_light", "true"),
    ] {
        assert_eq!(read.field(name)[0], value, "{name}");
    }
    assert_eq!((read.field("blinker_left")[1], read.reasons()), ("", vec![]));
    assert_has(
        &warnings(&read),
        "3 details were marked as unavailable, and taken as missing: `brake_boost`",
    );
}

#[test]
fn every_spelling_of_a_bsm_gives_the_same_event() {
    let older = json!({"metadata": {"odeReceivedAt": "2026-03-01T08:00:01Z[UTC]"}, "payload": {"data": {
        "coreData": {"msgCnt": 9, "id": "0000BEA1", "secMark": 100,
            "position": {"latitude": 40, "longitude": -105.0, "elevation": 1500.5},
            "accelSet": {"accelLat": 0.5, "accelLong": -3.12, "accelVert": 1, "accelYaw": 1.5},
            "accuracy": {"semiMajor": 2, "semiMinor": 1, "orientation": 0},
            "transmission": "FORWARDGEARS", "speed": 12.5, "heading": 90.0125, "angle": -6,
            "brakes": {"wheelBrakes": {"leftFront": true, "unavailable": false}, "traction": "on",
                "abs": "engaged", "scs": "off", "brakeBoost": "unavailable", "auxBrakes": "off"},
            "size": {"width": 190, "length": 470}},
        "partII": [{"id": "VehicleSafetyExtensions", "value": {"lights": {"leftTurnSignalOn": true}}},
            {"value": {"vehicleAlerts": {"sirenUse": "IN_USE"}}},
            {"value": {"classDetails": {"keyType": 10, "role": "police"}}}]}}});
    let newer = json!({"messageId": 20, "value": {"BasicSafetyMessage": {
        "coreData": {"msgCnt": 9, "id": "0000BEA1", "secMark": 100, "lat": 400000000,
            "long": -1050000000, "elev": 15005,
            "accelSet": {"lat": 50, "long": -312, "vert": 50, "yaw": 150},
            "accuracy": {"semiMajor": 40, "semiMinor": 20, "orientation": 0},
            "transmission": "forwardGears", "speed": 625, "heading": 7201, "angle": -4,
            "brakes": {"wheelBrakes": "50", "traction": "on", "abs": "engaged", "scs": "off",
                "brakeBoost": "unavailable", "auxBrakes": "off"},
            "size": {"width": 190, "length": 470}},
        "partII": [{"partII-Value": {"VehicleSafetyExtensions": {"lights": "2000"}}},
            {"partII-Value": {"SpecialVehicleExtensions": {"vehicleAlerts": {"lightsUse": "inUse"}}}},
            {"partII-Value": {"SupplementalVehicleExtensions": {"classification": 66}}}]}}});
    let bytes = bsm_with(0xbea1, 100, &extras());
    let spaced: Vec<String> = bytes.chunks(1).map(hex).collect();
    let signed = [&[3, 0x81, 0, 0x40, 3, 0x80, bytes.len() as u8], &bytes[..], &[9; 70]].concat();
    for text in [
        older.to_string(),
        format!("[{newer:#}]"),
        format!("1772352000100 : {newer}\n"),
        format!("0x{}\r\n", hex(&bytes).to_uppercase()),
        format!("time;frame\n2026-03-01 08:00:01;\"{}\"\n", hex(&bytes)),
        format!("# a log\n2026-03-01 08:00:01 {}\n", spaced.join(" ")),
        format!("1772352000.5\t{}", hex(&signed)),
    ] {
        let found = read(&text, RECEIVED);
        assert_eq!(
            (found.reasons(), &found.events),
            (vec![], &read(&bytes, RECEIVED).events),
            "{text}"
        );
    }
}

#[test]
fn each_signal_group_is_an_agent() {
    let read_one = |bytes| read(bytes, RECEIVED);
    let (ours, theirs) = (read_one(j2735("spatem")), read_one(etsi("spatem")));
    assert_eq!(ours.events, theirs.events);
    assert_eq!((ours.ids()[3], kinds(&ours)[3], ours.points()[3]), ("3:42/4", "signal", None));
    assert_eq!(clocks(&ours)[0], "07:59:58");
    assert_eq!(
        ours.field("state"),
        ["", "off", "green", "red", "red", "green", "green", "yellow", "yellow", "off"]
    );
    // Into the next hour, within this one with no latest end, and just past.
    let ends =
        |group| ["min_remaining", "remaining", "max_remaining"].map(|it| ours.field(it)[group]);
    assert_eq!([3, 5, 7].map(ends), [["12", "22", "32"], ["1", "1", ""], ["0", "0", ""]]);
    assert_has(&warnings(&ours), "2 details were marked as unavailable");
}

#[test]
fn a_cam_is_moved_to_its_centre_and_keeps_its_lights_for_a_moment() {
    let cams = ["cam_with_lights", "cam", "cam_reversing", "cam_unavailable"].map(etsi);
    let found = read(cams.concat(), RECEIVED);
    assert_eq!(found.ids(), ["4711"; 4]);
    assert_eq!(clocks(&found), ["08:00:00", "08:00:00.1", "08:00:03", "08:00:03.1"]);
    assert_eq!(kinds(&found), ["emergency", "emergency", "car", "car"]);
    assert_eq!(found.field("blinker_left"), ["true", "true", "", ""]);
    assert_eq!(found.field("emergency_light"), ["true", "true", "", ""]);
    assert_eq!((found.field("yaw_rate")[0], found.field("brake_light")[0]), ("-3.5", "true"));
    assert_eq!(measures(&found, 0), [13.89, 90.0, -2.5, 4.6, 1.8].map(Some));
    assert_eq!(measures(&found, 3), [None; 5]);
    for (point, east) in found.points().into_iter().zip([-2.3, -2.3, 2.3, 0.0]) {
        let (x, y) = point.unwrap();
        let offset = Space::Degrees.offset(Point { x: 11.0, y: 48.0 }, Point { x, y });
        assert!((offset.0 - east).hypot(offset.1) < 0.001, "{offset:?}");
    }
    assert_has(&warnings(&found), "5 values were the code for \"unavailable\"");
    assert_has(&warnings(&found), "1 position was left at the front");

    let packets = cams.map(|cam| networked(&cam));
    assert_eq!(read(packets.concat(), RECEIVED).events, found.events);
    let signed = packets.map(|it| {
        hex(&[&[0x12, 0, 5, 1, 3, 0x81, 0, 0x40, 3, 0x80, it.len() as u8 - 4], &it[4..], &[9; 80]]
            .concat())
    });
    assert_eq!(read(signed.join("\n"), RECEIVED).events, found.events);
}

#[test]
fn vanetza_writes_a_cam_nested_or_flat() {
    let nested = json!({"timestamp": 1772352000.104, "fields": {"header": {"stationId": 4711},
        "cam": {"generationDeltaTime": 0xabec, "camParameters": {
            "basicContainer": {"stationType": 5, "referencePosition":
                {"latitude": 48.0, "longitude": 11.0, "altitude": {"altitudeValue": 520.5}}},
            "highFrequencyContainer": {"basicVehicleContainerHighFrequency": {
                "heading": {"headingValue": 90.0}, "speed": {"speedValue": 13.89}, "driveDirection": 0,
                "vehicleLength": {"vehicleLengthValue": 4.6}, "vehicleWidth": 1.8,
                "longitudinalAcceleration": {"value": -2.5}, "yawRate": {"yawRateValue": 3.5},
                "accelerationControl": {"brakePedalEngaged": true}}}}}}});
    let flat = json!({"timestamp": 1772352000.1, "stationID": 4711, "stationType": 5,
        "latitude": 480000000, "longitude": 110000000, "altitude": 52050, "heading": 900,
        "headingConf": 10, "speed": 1389, "speedConf": 10, "driveDirection": "FORWARD", "length": 46,
        "width": 18, "acceleration": -25, "yawRate": 350, "brakePedal": true});
    for cam in [nested, flat] {
        assert_eq!(read(cam.to_string(), &[]).events, read(etsi("cam"), RECEIVED).events);
    }
}

#[test]
fn a_denm_is_a_hazard_until_it_is_cancelled_or_expires() {
    let (denm, cancelled) = (hex(&etsi("denm")), hex(&etsi("denm_cancelled")));
    let found = read(format!("{denm}\n1772352000 {denm}\n1772352241 {denm}\n{cancelled}\n"), &[]);
    assert_eq!((found.ids(), kinds(&found)), (vec!["hazard:99/7"; 4], vec!["hazard"; 4]));
    assert_eq!(clocks(&found), ["07:59:10", "08:00:00", "08:04:01", "08:00:02"]);
    assert_eq!(found.field("state"), ["active", "active", "expired", "cancelled"]);
    assert_eq!(found.field("remaining"), ["290", "240", "", ""]);
    assert_eq!(found.points(), [Some((11.0015, 48.0)), Some((11.0015, 48.0)), None, None]);
    let cause = ["cause", "cause_code", "sub_cause_code"].map(|it| found.field(it)[0]);
    assert_eq!(cause, ["roadworks", "3", "4"]);
}

#[test]
fn other_messages_are_counted() {
    let found = read(
        [frame(31, &[5; 40]), j2735("mapem"), bsm(1, 0), frame(32, &[5; 30])].concat(),
        RECEIVED,
    );
    assert_eq!((found.ids(), found.reasons()), (vec!["00000001"], vec![]));
    assert_has(&warnings(&found), "left out: `J2735 message 31`, `J2735 message 32`");
    assert_has(&warnings(&found), "1 MAP was left out");
    assert_has(&refusal(j2735("mapem"), &[]), "`zones stop_lines from \"FILE\"`");
}

#[test]
fn ordinary_tables_are_left_alone() {
    for text in [
        format!("id,time,frame\na,0,{}\n", hex(&bsm(1, 0))),
        "{\"id\":\"a\",\"time\":0,\"messageId\":20,\"value\":{\"speed\":3}}\n".into(),
    ] {
        assert_eq!(read(text, &[]).ids(), ["a"]);
    }
}
